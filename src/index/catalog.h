/* A table's global indexes, as its index manifest's entries add up to them. */
#ifndef FM_INDEX_CATALOG_H
#define FM_INDEX_CATALOG_H

#include "index/index_file.h"
#include "index/stamp.h"
#include "meta/group.h"

/* The sibling entries that cover the same rows. They are judged, kept and replaced together. */
typedef struct fm_index_range {
    const fm_partition *partition;
    fm_range rows;
    const fm_index_entry *const *entries;
    size_t entry_count;
    fm_stamp stamp; /* the lowest snapshot and schema among the entries */
} fm_index_range;

typedef struct fm_index {
    const char *type;
    const char *label;       /* the columns' current names */
    const fm_field **fields; /* of the current schema; several for a composite index */
    size_t field_count;
    bool is_native;    /* we can read and build it, in `format`; any other we carry and re-stamp */
    bool has_overlaps; /* among its ranges, which no correct writer leaves */
    fm_index_format format;
    FM_LIST(fm_index_range) ranges; /* in row-id order */
} fm_index;

typedef FM_LIST(fm_index) fm_indexes;

/* Entries on columns that have been dropped are left out. */
fm_status fm_indexes_collect(fm_indexes *out, const fm_index_entries *entries,
                             fm_partitions *partitions, const fm_schema *schema, fm_error *err);

/* An index on one column that has no ranges yet. */
fm_status fm_index_define(fm_index *out, fm_arena *arena, const fm_field *field,
                          fm_index_format format, fm_error *err);

bool fm_index_has_field(const fm_index *index, int32_t field_id);

/* Where the range's files are; `folder` is the table's index/. */
fm_status fm_index_range_files(fm_index_files *out, fm_arena *arena, const fm_index *index,
                               const fm_index_range *range, fm_storage *storage, const char *folder,
                               fm_error *err);

/* Consecutive rows of one partition. */
typedef struct fm_span {
    const fm_partition *partition;
    fm_range rows;
} fm_span;

typedef FM_LIST(fm_span) fm_spans;

/* The live rows that the index does not cover, in row-id order. */
fm_status fm_index_gaps(fm_spans *out, fm_arena *arena, const fm_index *index,
                        const fm_groups *groups, fm_error *err);

#endif

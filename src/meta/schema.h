/* One version of a table's schema: the JSON of schema/schema-<id>. */
#ifndef FM_META_SCHEMA_H
#define FM_META_SCHEMA_H

#include "base/map.h"
#include "base/options.h"
#include "column/type.h"

#define FM_SCHEMA_VERSION 3

typedef struct fm_schema {
    int64_t id;
    fm_type row;
    fm_type partition; /* the partition columns, in key order */
    size_t primary_key_count;
    fm_options options;
    const char **defaults; /* per field: the text of the value that replaces NULL, or null */
    int32_t highest_field_id;
    fm_map positions; /* of the fields, by name */
    fm_map positions_by_id;
    fm_bytes json; /* that it was parsed from; empty after fm_schema_new() */
} fm_schema;

/* A table's schemas by id, from 0. One that is missing from the table is null. */
typedef FM_LIST(const fm_schema *) fm_schemas;

fm_status fm_schema_parse(const fm_schema **out, fm_arena *arena, fm_bytes json, fm_error *err);

/* Schema 0 of a new table. It numbers the columns, and refuses what Paimon would. */
fm_status fm_schema_new(const fm_schema **out, fm_arena *arena, const fm_type *columns,
                        const fm_names *partition_keys, const fm_options *options, fm_error *err);

fm_status fm_schema_format(fm_buf *out, const fm_schema *schema, int64_t time_ms, fm_error *err);

/* Null if there is none. Both take constant time. */
const fm_field *fm_schema_field_named(const fm_schema *schema, const char *name);
const fm_field *fm_schema_field_with_id(const fm_schema *schema, int32_t id);

/* Whether the name is one of Paimon's own columns, which no schema lists. */
bool fm_is_system_column(const char *name);

/* Whether the column's values live in blob or vector files of their own. */
bool fm_schema_is_dedicated(const fm_schema *schema, const fm_field *field);

/* Whether a file that lists no columns leaves those out. */
static inline bool fm_schema_omits_dedicated(const fm_schema *schema)
{
    return fm_options_is_true(&schema->options, "data-evolution.write-cols-optimization.enabled");
}

#endif

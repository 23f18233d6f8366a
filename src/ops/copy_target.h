/* The table that a copy goes to: the schema of a new one, and whether an old one fits. */
#ifndef FM_OPS_COPY_TARGET_H
#define FM_OPS_COPY_TARGET_H

#include "ops/run.h"
#include "table/file_writer.h"

typedef struct fm_copy_target {
    const fm_schema *created; /* null if the table exists */
    /* Per column of the target: the source's, or one with the id -1, which reads as null. */
    fm_field *sources;
    fm_write_target writing;
} fm_copy_target;

/* Gives the run its view, with the files loaded. It writes nothing. The table's file.format is not
 * checked, since files that are copied whole keep theirs. */
fm_status fm_copy_target_open(fm_copy_target *out, fm_run *run, const fm_view *source,
                              fm_error *err);

/* Publishes a new table's schema. If a rival has just done so, `created` becomes null. */
fm_status fm_copy_target_create(fm_copy_target *target, fm_run *run, fm_error *err);

/* Like fm_type_equal(), for types of two tables, whose members have other ids. */
bool fm_types_match(const fm_type *a, const fm_type *b);

#endif

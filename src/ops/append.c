#include "ops/append.h"

#include "meta/blob_reference.h"
#include "ops/create.h"
#include "table/commit.h"
#include "table/dedicated_writer.h"
#include "table/group_reader.h"
#include "table/numbering.h"
#include "table/row_writer.h"

static fm_status check_partitioning(const fm_schema *schema, const fm_names *partition_by,
                                    fm_error *err)
{
    bool same = partition_by->count == schema->partition.field_count;
    for (size_t i = 0; same && i < partition_by->count; i++)
        same = fm_bytes_equal_folded(fm_bytes_of(partition_by->items[i]),
                                     schema->partition.fields[i].name);
    if (same || !partition_by->count)
        return FM_OK;
    return FM_FAIL(err, FM_INVALID,
                   "the table exists, and is not partitioned that way; leave --partition-by out");
}

static fm_status open_or_plan_table(fm_append_result *out, fm_run *run, fm_input *input,
                                    const fm_names *partition_by, fm_error *err)
{
    fm_longs schema_ids;
    const fm_type *columns;
    FM_TRY(fm_table_list_ids(&schema_ids, &run->arena, run->table, "schema", "schema-", err));
    if (!schema_ids.count) {
        FM_TRY(fm_input_peek(&columns, input, NULL, err));
        fm_status status = fm_plan_new_table(&out->created, run, columns, partition_by, err);
        if (status == FM_OK)
            return fm_view_of_new_table(&run->view, run->table, out->created, err);
        if (status != FM_EXISTS)
            return status;
        if (input->parts.items[0].path) /* to be opened again, with the table's types */
            fm_input_close_part(&input->parts.items[0]);
    }
    FM_TRY(fm_run_open_to_write(run, err));
    return check_partitioning(run->view->schema, partition_by, err);
}

typedef struct appender {
    fm_run *run;
    fm_append_result *result;
    fm_overwriter *overwriter;
    fm_row_writer *writer; /* null in a dry run */
} appender;

static fm_status take_batch(void *state, const fm_batch *batch, fm_error *err)
{
    appender *a = state;
    a->result->rows += (int64_t)batch->row_count;
    fm_context_progress(a->run->ctx, "appending rows", a->result->rows, -1);
    if (a->writer)
        return fm_row_writer_write(a->writer, batch, err);
    FM_TRY(fm_blob_references_check_batch(a->run->view->schema, batch, err));
    return a->overwriter ? fm_overwrite_observe(a->overwriter, batch, err) : FM_OK;
}

static fm_status note_missing(fm_append_result *out, fm_run *run, const bool *missing,
                              fm_error *err)
{
    const fm_schema *schema = run->view->schema;
    size_t first = 0;
    size_t count = 0;
    for (size_t i = schema->row.field_count; i--;)
        if (missing[i]) {
            first = i;
            count++;
        }
    if (count > 1)
        return fm_run_note(&out->notes, run, err,
                           "the input lacks '%s' and %zu more column%s, so they are null or "
                           "their defaults",
                           schema->row.fields[first].name, count - 1,
                           fm_plural((int64_t)count - 1));
    if (count)
        return fm_run_note(&out->notes, run, err, "the input lacks '%s', so it is %s",
                           schema->row.fields[first].name,
                           schema->defaults[first] ? "its default" : "null");
    return FM_OK;
}

fm_status fm_append_write_rows(fm_entries *entries, fm_append_result *out, fm_run *run,
                               fm_input *input, fm_overwriter *overwriter, fm_error *err)
{
    const fm_schema *schema = run->view->schema;
    fm_write_target target;
    fm_fit fit = {&schema->row, schema->defaults};
    appender a = {run, out, overwriter};
    for (size_t i = 0; i < schema->row.field_count; i++)
        FM_TRY(fm_check_field_supported(&schema->row.fields[i], err));
    FM_TRY(FM_ARENA_NEW(fit.missing, &run->arena, schema->row.field_count, err));
    FM_TRY(fm_dedicated_check_writable(run->view, err));
    FM_TRY(fm_write_target_init(&target, run->view, &run->staging, err));
    if (!run->dry_run)
        FM_TRY(fm_row_writer_open(&a.writer, &target, &run->view->resolver.partitions, err));
    fm_status status = fm_input_each(input, &fit, take_batch, &a, err);
    if (status == FM_OK && a.writer)
        status = fm_row_writer_finish(entries, &run->arena, a.writer, err);
    fm_row_writer_free(a.writer);
    return status == FM_OK ? note_missing(out, run, fit.missing, err) : status;
}

static fm_status note_no_rows(fm_append_result *out, fm_run *run, fm_error *err)
{
    const char *outcome = "nothing to append: the input has no rows";
    if (out->overwrites && run->view->schema->partition.field_count)
        outcome = "nothing to overwrite: the input has no rows, so it names no partition";
    else if (out->overwrites)
        outcome = "the input has no rows, so the overwrite leaves the table empty";
    return fm_run_note(&out->notes, run, err, "%s", outcome);
}

static fm_status overwrite(fm_append_result *out, fm_run *run, fm_change *change,
                           fm_overwriter *overwriter, fm_error *err)
{
    fm_refresh_result *refresh = &out->overwritten.refresh;
    change->kind = FM_COMMIT_OVERWRITE;
    change->operation = "OVERWRITE";
    change->prepare = fm_overwrite_prepare;
    change->state = overwriter;
    overwriter->notes = &out->notes;
    overwriter->notes_before = out->notes.count;
    FM_TRY(run->dry_run ? fm_overwrite_prepare(overwriter, NULL, err)
                        : fm_commit(&out->snapshot_id, change, err));
    fm_index_runner_discard_unused(&overwriter->runner);
    refresh->snapshot_id = refresh->ranges_built ? out->snapshot_id : 0;
    return FM_OK;
}

fm_status fm_op_append(fm_append_result *out, fm_run *run, fm_input *input,
                       const fm_names *partition_by, bool overwrites, fm_error *err)
{
    *out = (fm_append_result){.overwrites = overwrites};
    fm_overwriter overwriter = fm_overwriter_of(&out->overwritten, run);
    fm_change change = {FM_COMMIT_APPEND, "WRITE", .staging = &run->staging};
    FM_TRY(open_or_plan_table(out, run, input, partition_by, err));
    FM_TRY(fm_next_row_id(NULL, run->view, err));
    FM_TRY(
        fm_append_write_rows(&change.added, out, run, input, overwrites ? &overwriter : NULL, err));
    out->files = (int64_t)change.added.count;
    for (size_t i = 0; i < change.added.count; i++)
        out->size_bytes += change.added.items[i].file.size_bytes;
    if (!out->rows)
        FM_TRY(note_no_rows(out, run, err));
    if (out->created && !run->dry_run) {
        /* If a rival has just created the table, the commit checks that its schema is ours. */
        bool won;
        FM_TRY(fm_commit_schema(&won, run->table, out->created, err));
        out->created = won ? out->created : NULL;
    }
    change.base = run->view;
    fm_status status = FM_OK;
    if (overwrites)
        status = overwrite(out, run, &change, &overwriter, err);
    else if (!run->dry_run)
        status = fm_commit(&out->snapshot_id, &change, err);
    if (status != FM_OK && status != FM_COMMIT_UNKNOWN && out->created && !run->dry_run)
        fm_error_append(err, " (the new table stands, without these rows)");
    return status;
}

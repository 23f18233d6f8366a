/* Committing compaction results. Each is checked, and becomes a job of the local compactor. */
#include "meta/watermark.h"
#include "ops/compact_reach.h"
#include "ops/remote_compact.h"
#include "ops/remote_files.h"
#include "table/conflict.h"

typedef struct candidate {
    const fm_parcel *parcel;
    fm_task_inputs in;
    fm_entry entry;
    fm_file output;
    bool is_live;
} candidate;

typedef struct committer {
    fm_run *run;
    fm_tally *tally;
    fm_compactor compactor;
    fm_map live;         /* positions among the view's files, by name */
    fm_map taken;        /* the names of the outputs to commit */
    fm_rowset committed; /* the rows of the outputs that are live */
    bool skips_overtaken;
    fm_new_files new_files;
} committer;

static fm_status read_result(candidate *out, committer *c, const fm_parcel *parcel, fm_error *err)
{
    const fm_commit_message *message = &parcel->envelope.message;
    const fm_data_files *outputs = &message->compact.added;
    fm_view *view = c->run->view;
    out->parcel = parcel;
    if (outputs->count != 1)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "it has %zu new files, and only tasks that yield one are supported; commit "
                       "it with Paimon",
                       outputs->count);
    FM_TRY(fm_task_inputs_of(&out->in, c->run, &parcel->envelope, err));
    FM_TRY(fm_task_file_resolve(&out->output, &out->entry, view, message->partition, outputs->items,
                                err));
    if (!fm_range_equal(out->output.rows, out->in.rows) ||
        fm_map_has_name(&out->in.names, out->entry.file.name))
        return FM_FAIL(err, FM_CORRUPT, "%s is not a new file with the rows of those it replaces",
                       out->entry.file.name);
    size_t position;
    out->is_live = fm_map_get(&position, &c->live, fm_bytes_of(out->entry.file.name));
    if (out->is_live && !fm_range_equal(view->files.items[position].rows, out->in.rows))
        return FM_FAIL(err, FM_CORRUPT, "its new file, %s, holds other rows of the table",
                       out->entry.file.name);
    return out->is_live ? fm_rowset_add(&c->committed, out->in.rows, err) : FM_OK;
}

static bool is_supplied(const fm_groups *groups, int32_t field_id)
{
    for (size_t i = 0, supplier; i < groups->count; i++)
        if (fm_group_supplier(&supplier, &groups->items[i], field_id))
            return true;
    return false;
}

/* An executor with an old schema would leave a column out, or cover a blob column with nulls. */
static fm_status check_columns(const fm_file *output, const fm_groups *groups, fm_run *run,
                               fm_error *err)
{
    const fm_schema *schema = run->view->schema;
    fm_type row;
    FM_TRY(fm_compact_columns(&row, &run->arena, schema, groups, err));
    FM_TRY(fm_conflict_check_types(output->fields->schema, schema, err));
    for (size_t i = 0, position; i < schema->row.field_count; i++) {
        const fm_field *field = &schema->row.fields[i];
        if (fm_file_fields_find(&position, output->fields, field->id)
                ? !fm_type_field_with_id(&row, field->id)
                : is_supplied(groups, field->id))
            return FM_FAIL(err, FM_CONFLICT, "its file would lose the values of '%s'" FM_PLAN_AGAIN,
                           field->name);
    }
    return FM_OK;
}

/* Paimon stores watermarks only under some options, so they are derived here, as for our own. */
static fm_status adopt_output(fm_compact_job *job, const candidate *result, fm_arena *arena,
                              fm_error *err)
{
    const fm_file_fields *held = result->output.fields;
    const fm_envelope *e = &result->parcel->envelope;
    fm_field *fields;
    FM_TRY(FM_ARENA_NEW(fields, arena, held->count, err));
    for (size_t i = 0; i < held->count; i++)
        fields[i] = *held->fields[i];
    fm_type row = fm_type_row(fields, held->count);
    job->written.entry = result->entry;
    job->written.entry.partition = job->groups.items[0].files[0]->entry->partition;
    job->written.bytes_copied =
        (uint64_t)FM_MIN(FM_MAX(e->bytes_copied, 0), result->output.size_bytes);
    job->written.bytes_encoded =
        (uint64_t)FM_MIN(FM_MAX(e->bytes_encoded, 0), result->output.size_bytes);
    return fm_watermarks_merge(&job->written.entry.file, arena, &row, job->inputs.items,
                               job->inputs.count, err);
}

static fm_status take_result(committer *c, const candidate *result, fm_error *err)
{
    fm_run *run = c->run;
    fm_compactor *compactor = &c->compactor;
    fm_groups groups;
    if (result->is_live) {
        c->tally->committed_before++;
        return FM_OK;
    }
    fm_status status = fm_task_inputs_find(&groups, &result->in, run, err);
    if (status == FM_CONFLICT && fm_rowset_overlaps(&c->committed, result->in.rows)) {
        c->tally->duplicate++;
        return FM_OK;
    }
    FM_TRY(status);
    FM_TRY(fm_new_files_add_data(&c->new_files, &result->output, result->parcel->label, run, err));
    size_t count = compactor->jobs.count;
    if (count && fm_range_overlaps(fm_entry_rows(&compactor->jobs.items[count - 1].written.entry),
                                   result->in.rows)) {
        c->tally->duplicate++;
        return FM_OK;
    }
    const char *name = result->entry.file.name;
    if (result->output.partition != groups.items[0].partition || fm_map_has_name(&c->taken, name))
        return FM_FAIL(err, FM_CORRUPT, "its new file, %s, belongs to other rows", name);
    FM_TRY(check_columns(&result->output, &groups, run, err));
    FM_TRY(fm_map_add_name(&c->taken, name, err));
    FM_TRY(fm_compactor_add(compactor, &groups, err));
    c->tally->used++;
    return adopt_output(&compactor->jobs.items[count], result, &run->arena, err);
}

static int by_first_row(const void *a, const void *b)
{
    const candidate *left = *(const candidate *const *)a;
    const candidate *right = *(const candidate *const *)b;
    int order = FM_COMPARE(left->in.rows.first, right->in.rows.first);
    return order ? order : FM_COMPARE(left, right);
}

static fm_status take_results(committer *c, const fm_parcels *results, fm_error *err)
{
    fm_run *run = c->run;
    candidate *all;
    FM_LIST(const candidate *) sorted = {0};
    FM_TRY(FM_ARENA_NEW(all, &run->arena, results->count, err));
    for (size_t i = 0; i < run->view->files.count; i++)
        FM_TRY(
            fm_map_put(&c->live, fm_bytes_of(run->view->files.items[i].entry->file.name), i, err));
    for (size_t i = 0; i < results->count; i++) {
        fm_status status = read_result(&all[i], c, &results->items[i], err);
        FM_TRY(FM_WRAP(err, status, "%s", results->items[i].label));
        FM_TRY(FM_PUSH(&sorted, &run->arena, &all[i], err));
    }
    fm_rowset_sort(&c->committed);
    FM_SORT(&sorted, by_first_row);
    for (size_t i = 0; i < sorted.count; i++) {
        fm_status status = take_result(c, sorted.items[i], err);
        if (status == FM_CONFLICT && c->skips_overtaken)
            c->tally->overtaken++;
        else
            FM_TRY(FM_WRAP(err, status, "%s", sorted.items[i]->parcel->label));
    }
    return fm_new_files_check(&c->new_files, run, err);
}

fm_status fm_remote_compact_commit(fm_remote_result *out, fm_run *run, const fm_parcels *results,
                                   bool skips_overtaken, fm_error *err)
{
    committer c = {run,
                   &out->results,
                   fm_compactor_of(&out->compact, run),
                   {.arena = &run->arena},
                   {.arena = &run->arena},
                   {.ctx = run->ctx},
                   skips_overtaken};
    fm_status status = take_results(&c, results, err);
    fm_rowset_release(&c.committed);
    if (status != FM_OK || run->dry_run || !c.compactor.jobs.count)
        return status;
    return fm_compactor_commit(&c.compactor, err);
}

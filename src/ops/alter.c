#include "ops/alter.h"

#include <stdio.h>

#include "ops/alter_notes.h"
#include "ops/alter_options.h"
#include "ops/spoiled_indexes.h"
#include "table/settings.h"

enum {
    MOST_ATTEMPTS = 10
};

/* Signs the snapshot that removes a retyped column's indexes, so that a rerun after a crash knows
 * which to build: the field id, then whether it had a btree and a bitmap index. */
#define SIGNATURE "floodmark-retype-%" PRId32 "-%d%d-"

typedef struct alterer {
    fm_run *run;
    const fm_schema_edit *edit;
    fm_alter_result *result;
    fm_edited_schema edited;
    int32_t field_id; /* of the column that is edited; -1 if there is none */
    bool spoils_indexes;
    bool resumes; /* an earlier run removed the indexes, and got no further than the schema */
    bool had_format[FM_INDEX_BITMAP + 1];
    fm_index_runner runner;
} alterer;

static void recall_removal(alterer *a, const fm_field *column)
{
    const fm_snapshot *newest = a->run->view->snapshot;
    for (int had = 1; newest && newest->commit_user && had <= 3; had++) {
        char signature[64];
        (void)snprintf(signature, sizeof signature, SIGNATURE, column->id, had & 1, had >> 1);
        if (!fm_text_starts_with(newest->commit_user, signature))
            continue;
        a->had_format[FM_INDEX_BTREE] |= had & 1;
        a->had_format[FM_INDEX_BITMAP] |= had >> 1;
        a->field_id = column->id;
        a->resumes = true;
    }
}

/* Edits the newest schema. The edited one outlives the view; its `column` does not. */
static fm_status plan(alterer *a, fm_error *err)
{
    fm_run *run = a->run;
    FM_TRY(fm_run_open(run, err));
    FM_TRY(fm_view_load_indexes(run->view, err));
    a->result->schema = run->view->schema;
    FM_TRY(fm_schema_apply_edit(&a->edited, &run->arena, run->view->schema, a->edit, err));
    const fm_schema *after = a->edited.schema;
    const fm_field *column = a->edited.column;
    if (a->field_id >= 0 && (!column || column->id != a->field_id))
        return FM_FAIL(err, FM_CONFLICT, "another writer has just replaced the column '%s'",
                       a->edit->name);
    if (column && a->edit->kind == FM_EDIT_SET_TYPE)
        recall_removal(a, column);
    if (!after)
        return FM_OK;
    FM_TRY(fm_check_schema_change(run, a->edit, &a->edited, err));
    if (column) {
        a->field_id = column->id;
        a->spoils_indexes = fm_schema_spoils_indexes(after, column);
    }
    return FM_OK;
}

static bool is_dropped(const alterer *a)
{
    return !fm_schema_field_with_id(a->edited.schema, a->field_id);
}

/* With no attempt, this is a dry run. */
static fm_status remove_indexes(void *state, fm_attempt *attempt, fm_error *err)
{
    alterer *a = state;
    const fm_view *view = attempt ? attempt->parent : a->run->view;
    a->result->ranges_dropped = 0;
    a->result->notes = (fm_names){0};
    for (size_t i = 0; i < view->indexes.count; i++) {
        const fm_index *index = &view->indexes.items[i];
        if (!fm_index_has_field(index, a->field_id))
            continue;
        if (!index->is_native && !is_dropped(a))
            return FM_FAIL(err, FM_INVALID,
                           "the %s index on %s would have to be built again, which Floodmark "
                           "cannot do; remove it first with `floodmark index drop --type %s`",
                           index->type, index->label, index->type);
        if (index->is_native)
            a->had_format[index->format] = true;
        else if (index->field_count > 1)
            FM_TRY(fm_run_note(&a->result->notes, a->run, err,
                               "the %s index on %s goes with the column", index->type,
                               index->label));
        a->result->ranges_dropped += (int64_t)index->ranges.count;
    }
    if (attempt)
        fm_attempt_remove_indexes_of(attempt, a->field_id);
    if (!attempt || is_dropped(a))
        return FM_OK;
    return fm_arena_printf(&attempt->signature, attempt->arena, err, SIGNATURE, a->field_id,
                           a->had_format[FM_INDEX_BTREE], a->had_format[FM_INDEX_BITMAP]);
}

static fm_status plan_builds(fm_index_tasks *tasks, alterer *a, const fm_view *view,
                             const fm_field *field, fm_arena *arena, fm_error *err)
{
    fm_plan_request request = {0};
    FM_TRY(fm_settings_range_rows(&request.range_rows, &view->options, err));
    for (size_t format = 0; format < FM_COUNT_OF(a->had_format); format++) {
        const fm_index *found = NULL;
        for (size_t i = 0; !a->run->dry_run && i < view->indexes.count; i++) {
            const fm_index *index = &view->indexes.items[i];
            if (index->is_native && index->format == format && index->fields[0]->id == field->id)
                found = index;
        }
        if (!found && a->had_format[format]) {
            fm_index *defined;
            FM_TRY(FM_ARENA_NEW(defined, arena, 1, err));
            FM_TRY(fm_index_define(defined, arena, field, (fm_index_format)format, err));
            found = defined;
        }
        if (found)
            FM_TRY(fm_index_plan(tasks, arena, found, &view->data, &request, err));
    }
    return FM_OK;
}

/* Also mends what a rival has indexed between the removal and the new schema. */
static fm_status index_again(void *state, fm_attempt *attempt, fm_error *err)
{
    alterer *a = state;
    const fm_view *view = attempt ? attempt->parent : a->run->view;
    const fm_field *field = fm_schema_field_with_id(
        attempt || !a->edited.schema ? view->schema : a->edited.schema, a->field_id);
    fm_index_tasks tasks = {0};
    a->result->refresh = (fm_refresh_result){0};
    if (attempt && !field)
        fm_attempt_remove_indexes_of(attempt, a->field_id);
    if (field)
        FM_TRY(plan_builds(&tasks, a, view, field, attempt ? attempt->arena : &a->run->arena, err));
    return fm_index_runner_apply(&a->result->refresh, &a->runner, attempt, &view->data, &tasks,
                                 err);
}

static fm_status commit_step(int64_t *snapshot_id, alterer *a,
                             fm_status (*prepare)(void *, fm_attempt *, fm_error *), fm_error *err)
{
    fm_run *run = a->run;
    FM_TRY(fm_run_load_to_write(run, err));
    if (run->dry_run)
        return prepare(a, NULL, err);
    fm_change change = {FM_COMMIT_APPEND, .base = run->view, .staging = &run->staging,
                        .prepare = prepare, .state = a};
    FM_TRY(fm_commit(snapshot_id, &change, err));
    a->result->snapshot_id = FM_MAX(a->result->snapshot_id, *snapshot_id);
    return FM_OK;
}

/* What the build would refuse is refused while the old index still stands. */
static fm_status check_rebuild(alterer *a, fm_error *err)
{
    fm_run *run = a->run;
    bool dry_run = run->dry_run;
    int64_t ignored;
    run->dry_run = true;
    fm_status status = commit_step(&ignored, a, remove_indexes, err);
    if (status == FM_OK)
        status = commit_step(&ignored, a, index_again, err);
    run->dry_run = dry_run;
    return status;
}

static fm_status change_schema(alterer *a, fm_error *err)
{
    fm_run *run = a->run;
    for (int attempts = 0; attempts < MOST_ATTEMPTS; attempts++) {
        int64_t removed_at;
        FM_TRY(plan(a, err));
        if (!a->edited.schema)
            return fm_run_note(&a->result->notes, run, err, "%s",
                               a->resumes ? "the column has that type already, but an earlier run "
                                            "left its indexes to be built"
                                          : "nothing to change: the table is that way already");
        if (a->spoils_indexes) {
            int64_t dropped = a->result->snapshot_id ? a->result->ranges_dropped : 0;
            FM_TRY(check_rebuild(a, err));
            FM_TRY(commit_step(&removed_at, a, remove_indexes, err));
            a->result->ranges_dropped += dropped;
        }
        FM_TRY(fm_note_schema_change(&a->result->notes, run, a->edit, &a->edited, err));
        a->result->changed = run->dry_run;
        if (!run->dry_run)
            FM_TRY(fm_commit_schema(&a->result->changed, run->table, a->edited.schema, err));
        fm_run_unpin(run);
        if (a->result->changed) {
            a->result->schema = a->edited.schema;
            return FM_OK;
        }
    }
    return FM_FAIL(err, FM_CONFLICT,
                   "other writers keep changing the schema; run the command again");
}

/* A conflict promises that nothing was changed. */
static fm_status say_what_stands(const alterer *a, fm_status status, fm_error *err)
{
    const fm_alter_result *result = a->result;
    if (status == FM_OK || a->run->dry_run || (!result->changed && !result->snapshot_id))
        return status;
    if (result->changed)
        fm_error_append(err, " (the new schema %" PRId64 " stands)", result->schema->id);
    if (result->snapshot_id && !(result->changed && is_dropped(a)))
        fm_error_append(err,
                        " (snapshot %" PRId64 " has removed the column's indexes; run the "
                        "command again to finish, or `floodmark index create` to have them back)",
                        result->snapshot_id);
    if (status == FM_CONFLICT)
        err->status = FM_IO;
    return err->status;
}

fm_status fm_op_alter(fm_alter_result *out, fm_run *run, const fm_schema_edit *edit, fm_error *err)
{
    *out = (fm_alter_result){0};
    alterer a = {run, edit, out, .field_id = -1, .runner = {run, {.arena = &run->arena}}};
    fm_status status = change_schema(&a, err);
    /* A rival may have made the same change after we removed the indexes. */
    if (status == FM_OK &&
        (a.resumes || (a.spoils_indexes && (out->changed || out->snapshot_id)))) {
        int64_t snapshot_id = 0;
        status = commit_step(&snapshot_id, &a, index_again, err);
        out->refresh.snapshot_id = snapshot_id;
        if (status == FM_OK)
            fm_index_runner_discard_unused(&a.runner);
    }
    return say_what_stands(&a, status, err);
}

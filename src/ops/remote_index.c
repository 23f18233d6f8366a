#include "ops/remote_index.h"

#include "ops/index_build.h"
#include "table/deletions.h"

fm_status fm_remote_index_replaced(fm_names *out, fm_arena *arena, const fm_index_task *task,
                                   fm_error *err)
{
    *out = (fm_names){0};
    for (size_t i = 0; i < task->replaced_count; i++)
        for (size_t j = 0; j < task->replaced[i].entry_count; j++) {
            const char *name;
            FM_TRY(
                fm_arena_text(&name, arena, fm_bytes_of(task->replaced[i].entries[j]->name), err));
            FM_TRY(FM_PUSH(out, arena, name, err));
        }
    return FM_OK;
}

fm_status fm_op_plan_refresh(fm_remote_result *out, fm_run *run, const fm_index_choice *choice,
                             fm_outbox outbox, fm_error *err)
{
    *out = (fm_remote_result){FM_WORK_INDEX};
    fm_index_tasks tasks;
    fm_envelope e;
    FM_TRY(fm_refresh_plan(&tasks, &out->refresh, run, choice, err));
    FM_TRY(fm_parcel_start_plan(&e, out, run, tasks.count, err));
    for (size_t i = 0; i < tasks.count; i++) {
        const fm_index_task *task = &tasks.items[i];
        int32_t field_id = task->index->fields[0]->id;
        e.number++;
        e.field_ids = (fm_ints){&field_id, 1};
        e.index = (fm_index_order){task->index->type, task->span.rows, choice->creates,
                                   task->compare, task->reason};
        FM_TRY(fm_remote_index_replaced(&e.index.replaces, &run->arena, task, err));
        FM_TRY(fm_parcel_send(&e, run, outbox, err));
    }
    return FM_OK;
}

static fm_status find_index(const fm_index **out, fm_arena *arena, const fm_view *view,
                            const fm_envelope *e, fm_error *err)
{
    const fm_field *field = fm_schema_field_with_id(view->schema, e->field_ids.items[0]);
    fm_index_format format;
    fm_index *defined;
    *out = NULL;
    if (!fm_index_format_named(&format, e->index.type))
        return FM_FAIL(err, FM_UNSUPPORTED, "its index type, '%s', is not btree or bitmap",
                       e->index.type);
    if (!field || !fm_index_supports_type(&field->type))
        return FM_OK;
    for (size_t i = 0; i < view->indexes.count; i++) {
        const fm_index *index = &view->indexes.items[i];
        if (index->is_native && index->format == format && index->fields[0]->id == field->id)
            *out = index;
    }
    if (*out || !e->index.creates)
        return FM_OK;
    FM_TRY(FM_ARENA_NEW(defined, arena, 1, err));
    *out = defined;
    return fm_index_define(defined, arena, field, format, err);
}

static void find_replaced(fm_index_task *task)
{
    const fm_index *index = task->index;
    fm_range wanted = task->span.rows;
    size_t i = index->has_overlaps ? 0 : FM_FIRST_REACHING(&index->ranges, rows, wanted.first);
    for (; i < index->ranges.count && index->ranges.items[i].rows.first <= wanted.last; i++) {
        const fm_index_range *range = &index->ranges.items[i];
        if (!fm_range_overlaps(range->rows, wanted))
            continue;
        task->replaced = task->replaced ? task->replaced : range;
        task->replaced_count = (size_t)(range - task->replaced) + 1;
    }
}

fm_status fm_remote_index_find(fm_index_task *out, fm_arena *arena, const fm_view *view,
                               const fm_envelope *envelope, fm_error *err)
{
    fm_range rows = envelope->index.rows;
    fm_groups groups = fm_groups_within(&view->data.groups, rows);
    *out = (fm_index_task){.span = {groups.count ? groups.items[0].partition : NULL, rows},
                           .reason = envelope->index.reason};
    FM_TRY(find_index(&out->index, arena, view, envelope, err));
    if (out->index)
        find_replaced(out);
    /* A range whose rows are all gone is still replaced, by nothing. */
    if (out->replaced)
        out->span.partition = out->replaced->partition;
    else if (!groups.count)
        out->index = NULL;
    return FM_OK;
}

bool fm_remote_index_as_planned(const fm_index_task *task, const fm_envelope *e)
{
    const fm_names *planned = &e->index.replaces;
    size_t found = 0;
    for (size_t i = 0; i < task->replaced_count; i++)
        for (size_t j = 0; j < task->replaced[i].entry_count; j++, found++) {
            size_t at = 0;
            while (at < planned->count &&
                   strcmp(planned->items[at], task->replaced[i].entries[j]->name) != 0)
                at++;
            if (at == planned->count)
                return false;
        }
    return task->index && found == planned->count;
}

bool fm_remote_index_can_compare(const fm_index_task *task, const fm_view *view)
{
    return task->replaced_count == 1 && fm_range_equal(task->replaced->rows, task->span.rows) &&
           !fm_verdict_doubts_type(fm_range_judge(task->index, task->replaced, &view->data));
}

/* The entries get the stamp that Paimon's commit needs. Ours stamps them again. */
static fm_status fill_message(fm_envelope *e, const fm_index_task *task,
                              const fm_index_result *result, fm_run *run, fm_error *err)
{
    const fm_view *view = run->view;
    const fm_index_entries *built = &result->entries;
    fm_commit_message *m = &e->message;
    FM_ASSERT(task->span.partition);
    *m = fm_commit_message_of(built->count ? built->items[0].partition
                                           : task->span.partition->bytes);
    for (size_t i = 0; i < built->count; i++) {
        fm_index_entry entry = built->items[i];
        fm_stamp stamp = {fm_stamp_version_for(&view->index_entries), fm_view_snapshot_id(view),
                          view->schema->id};
        if (!fm_bytes_equal(entry.partition, m->partition))
            return FM_FAIL(err, FM_UNSUPPORTED,
                           "its rows are now in several partitions; run `floodmark index refresh`");
        FM_TRY(fm_stamp_set(&entry, &run->arena, stamp, err));
        FM_TRY(FM_PUSH(&m->data.indexes_added, &run->arena, entry, err));
    }
    for (size_t i = 0; !result->unchanged && i < task->replaced_count; i++)
        for (size_t j = 0; j < task->replaced[i].entry_count; j++)
            FM_TRY(
                FM_PUSH(&m->data.indexes_deleted, &run->arena, *task->replaced[i].entries[j], err));
    return FM_OK;
}

fm_status fm_remote_index_run(fm_envelope *envelope, fm_run *run, fm_error *err)
{
    const fm_view *view = run->view;
    const fm_groups *groups = &view->data.groups;
    fm_range rows = envelope->index.rows;
    fm_index_task task;
    FM_TRY(fm_run_load_rows(run, rows, err));
    FM_TRY(fm_remote_index_find(&task, &run->arena, view, envelope, err));
    if (!fm_remote_index_as_planned(&task, envelope))
        return FM_FAIL(err, FM_CONFLICT,
                       "by snapshot %" PRId64 " row ids %" PRId64 " to %" PRId64
                       " have been indexed, or they or their index removed" FM_PLAN_AGAIN,
                       fm_view_snapshot_id(view), rows.first, rows.last);
    task.compare = envelope->index.compares && fm_remote_index_can_compare(&task, view);
    FM_TRY(fm_deletions_check_enabled(view, err));
    FM_TRY(fm_index_task_check(&task, view, groups, err));
    if (run->dry_run)
        return FM_OK;
    fm_index_result result = {.arena.ctx = run->ctx};
    fm_status status = fm_index_task_run(&result, &task, view, groups, &run->staging,
                                         fm_index_memory_bytes(run->ctx), err);
    fm_arena_adopt(&run->arena, &result.arena);
    FM_TRY(status);
    envelope->is_unchanged = task.compare = result.unchanged;
    FM_TRY(fm_index_task_reads(&envelope->reads, &run->arena, &task, view, groups, err));
    return fill_message(envelope, &task, &result, run, err);
}

/* Committing index results. Each attempt judges them afresh, against its parent. */
#include "ops/index_build.h"
#include "ops/remote_files.h"
#include "ops/remote_index.h"

typedef struct committer {
    fm_run *run;
    fm_remote_result *out;
    bool skips_overtaken; /* even if no result is left */
    fm_parcels results;   /* by index and row id */
    fm_map history;       /* by the name of a result's file, whether an earlier snapshot had it */
    /* Of the attempt in hand, which is null in a dry run. */
    fm_attempt *attempt;
    const fm_view *view;
    fm_arena *arena;
    fm_map live; /* the names of the view's index files, and of those to commit */
    const fm_envelope *last_used;
    fm_new_files new_files;
} committer;

static int compare_indexes(const fm_envelope *left, const fm_envelope *right)
{
    int order = FM_COMPARE(left->field_ids.items[0], right->field_ids.items[0]);
    return order ? order : strcmp(left->index.type, right->index.type);
}

static int by_index_and_row(const void *a, const void *b)
{
    const fm_parcel *left = a;
    const fm_parcel *right = b;
    int order = compare_indexes(&left->envelope, &right->envelope);
    if (!order)
        order = FM_COMPARE(left->envelope.index.rows.first, right->envelope.index.rows.first);
    return order ? order : FM_COMPARE(left->position, right->position);
}

static fm_status check_entries(const fm_envelope *e, fm_error *err)
{
    const fm_index_entries *entries = &e->message.data.indexes_added;
    for (size_t i = 0; i < entries->count; i++) {
        const fm_index_entry *entry = &entries->items[i];
        const fm_global_index *global = entry->global;
        FM_TRY(fm_index_entry_check(entry, err));
        if (!global || e->is_unchanged || strcmp(entry->type, e->index.type) != 0 ||
            global->field_id != e->field_ids.items[0] || global->extra_field_ids.count ||
            !fm_range_contains(e->index.rows,
                               (fm_range){global->first_row_id, global->last_row_id}))
            return FM_FAIL(err, FM_CORRUPT, "its file %s is not of its task's index and rows",
                           entry->name);
    }
    return FM_OK;
}

static bool was_committed(const committer *c, const fm_envelope *e)
{
    const fm_index_entries *entries = &e->message.data.indexes_added;
    for (size_t i = 0, was_live; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (fm_map_has_name(&c->live, name) ||
            (fm_map_get(&was_live, &c->history, fm_bytes_of(name)) && was_live))
            return true;
    }
    return false;
}

/* Whether the task's rows need no index work any more. */
static bool is_fresh(const fm_index_task *task, const fm_view *view)
{
    int64_t next = task->span.rows.first;
    for (size_t i = 0; i < task->replaced_count; i++) {
        const fm_index_range *range = &task->replaced[i];
        if (range->rows.first > next ||
            fm_range_judge(task->index, range, &view->data).finding != FM_FRESH)
            return false;
        next = range->rows.last + 1;
    }
    return next > task->span.rows.last;
}

static fm_status still_applies(bool *out, committer *c, fm_index_task *task, const fm_envelope *e,
                               fm_error *err)
{
    fm_bytes reads;
    *out = fm_remote_index_as_planned(task, e) &&
           (!e->is_unchanged || fm_remote_index_can_compare(task, c->view));
    if (!*out)
        return FM_OK;
    task->compare = e->is_unchanged;
    FM_TRY(fm_index_task_reads(&reads, c->arena, task, c->view, &c->view->data.groups, err));
    *out = fm_bytes_equal(reads, e->reads);
    return FM_OK;
}

static fm_status use_result(committer *c, const fm_index_task *task, const fm_envelope *e,
                            fm_error *err)
{
    fm_refresh_result *refresh = &c->out->refresh;
    fm_index_result result = {.unchanged = e->is_unchanged,
                              .entries = e->message.data.indexes_added,
                              .first_row_id = e->index.rows.first};
    c->out->results.used++;
    c->last_used = e;
    for (size_t i = 0; i < result.entries.count; i++)
        FM_TRY(fm_map_add_name(&c->live, result.entries.items[i].name, err));
    if (c->attempt)
        return fm_index_result_apply(refresh, c->run, c->attempt, task, &result,
                                     c->view->data.snapshot_id, err);
    return fm_refresh_record(refresh, c->run, task,
                             e->is_unchanged ? FM_RANGE_VERIFIED : fm_index_task_action(task), err);
}

static fm_status take_result(committer *c, const fm_parcel *parcel, fm_error *err)
{
    const fm_envelope *e = &parcel->envelope;
    const fm_index_entries *entries = &e->message.data.indexes_added;
    const fm_envelope *last = c->last_used;
    fm_tally *tally = &c->out->results;
    fm_index_task task;
    bool applies;
    FM_TRY(check_entries(e, err));
    FM_TRY(fm_remote_index_find(&task, c->arena, c->view, e, err));
    FM_TRY(still_applies(&applies, c, &task, e, err));
    bool repeats =
        last && !compare_indexes(last, e) && fm_range_overlaps(last->index.rows, e->index.rows);
    if (!repeats && (was_committed(c, e) || (e->is_unchanged && is_fresh(&task, c->view)))) {
        tally->committed_before++;
        return FM_OK;
    }
    for (size_t i = 0; applies && i < entries->count; i++)
        FM_TRY(
            fm_new_files_add_index(&c->new_files, &entries->items[i], parcel->label, c->run, err));
    if (applies && !repeats)
        return use_result(c, &task, e, err);
    if (repeats || is_fresh(&task, c->view))
        tally->duplicate++;
    else
        tally->overtaken++;
    return FM_OK;
}

static fm_status prepare(void *state, fm_attempt *attempt, fm_error *err)
{
    committer *c = state;
    const fm_tally *tally = &c->out->results;
    c->attempt = attempt;
    c->view = attempt ? attempt->parent : c->run->view;
    c->arena = attempt ? attempt->arena : &c->run->arena;
    c->live = (fm_map){.arena = c->arena};
    c->last_used = NULL;
    c->new_files.count = 0;
    c->out->results = (fm_tally){0};
    c->out->refresh = (fm_refresh_result){0};
    for (size_t i = 0; i < c->view->index_entries.count; i++)
        FM_TRY(fm_map_add_name(&c->live, c->view->index_entries.items[i].name, err));
    for (size_t i = 0; i < c->results.count; i++) {
        fm_status status = take_result(c, &c->results.items[i], err);
        FM_TRY(FM_WRAP(err, status, "%s", c->results.items[i].label));
    }
    FM_TRY(fm_new_files_check(&c->new_files, c->run, err));
    if (tally->overtaken && !tally->used && !tally->committed_before && !c->skips_overtaken)
        return FM_FAIL(err, FM_CONFLICT,
                       "by snapshot %" PRId64 " the data or the index has changed since these "
                       "tasks ran" FM_PLAN_AGAIN,
                       fm_view_snapshot_id(c->view));
    return attempt && tally->used ? fm_refresh_restamp_fresh(&c->out->refresh, attempt, err)
                                  : FM_OK;
}

static fm_status mark_committed(committer *c, const char *index_manifest, fm_error *err)
{
    fm_arena scratch = {.ctx = c->run->ctx};
    fm_index_entries entries = {0};
    fm_status status;
    FM_CHECK(fm_table_read_index_manifest(&entries, &scratch, c->run->table, index_manifest, err));
    for (size_t i = 0; i < entries.count; i++) {
        fm_bytes name = fm_bytes_of(entries.items[i].name);
        size_t was_live;
        if (fm_map_get(&was_live, &c->history, name) && !was_live) {
            FM_CHECK(fm_arena_copy(&name, c->history.arena, name, err));
            FM_CHECK(fm_map_put(&c->history, name, true, err));
        }
    }
done:
    fm_arena_release(&scratch);
    return status;
}

/* Once its index is dropped, a result for unindexed rows would apply a second time. That would undo
 * the drop, with files that an expiry of the snapshots in between may delete. */
static fm_status search_history(committer *c, fm_error *err)
{
    fm_run *run = c->run;
    int64_t oldest_origin = INT64_MAX;
    const char *searched = "";
    for (size_t i = 0; i < c->results.count; i++) {
        const fm_envelope *e = &c->results.items[i].envelope;
        const fm_index_entries *entries = &e->message.data.indexes_added;
        for (size_t j = 0; !e->index.replaces.count && j < entries->count; j++) {
            oldest_origin = FM_MIN(oldest_origin, e->origin.snapshot_id);
            FM_TRY(fm_map_add_name(&c->history, entries->items[j].name, err));
        }
    }
    for (int64_t id = fm_view_snapshot_id(run->view) - 1; id > FM_MAX(oldest_origin, 0); id--) {
        const fm_snapshot *snapshot;
        fm_status status = fm_table_read_snapshot(&snapshot, &run->arena, run->table, id, err);
        if (status == FM_OK && snapshot->index_manifest &&
            strcmp(snapshot->index_manifest, searched) != 0) {
            searched = snapshot->index_manifest;
            status = mark_committed(c, searched, err);
        }
        if (status != FM_OK)
            return status == FM_NOT_FOUND ? FM_OK : status; /* the rest has expired */
    }
    return FM_OK;
}

fm_status fm_remote_index_commit(fm_remote_result *out, fm_run *run, const fm_parcels *results,
                                 bool skips_overtaken, fm_error *err)
{
    committer c = {run, out, skips_overtaken, .history.arena = &run->arena};
    fm_parcels bare = {0};
    for (size_t i = 0; i < results->count; i++) {
        fm_parcels *list = results->items[i].is_bare ? &bare : &c.results;
        FM_TRY(FM_PUSH(list, &run->arena, results->items[i], err));
    }
    FM_TRY(fm_remote_index_adopt(&c.results, run, &bare, err));
    FM_SORT(&c.results, by_index_and_row);
    FM_TRY(search_history(&c, err));
    if (run->dry_run)
        return prepare(&c, NULL, err);
    fm_change change = {FM_COMMIT_APPEND, .base = run->view, .staging = &run->staging,
                        .prepare = prepare, .state = &c};
    return fm_commit(&out->refresh.snapshot_id, &change, err);
}

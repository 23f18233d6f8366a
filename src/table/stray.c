#include "table/stray.h"

#include "storage/router.h"
#include "table/rivals.h"

typedef struct witness {
    const fm_table *table;
    fm_arena *arena;
    bool failed;
} witness;

/* Null if there is none. */
static const fm_snapshot *snapshot_numbered(witness *w, int64_t id)
{
    const fm_snapshot *found;
    fm_error ignored;
    fm_status status = fm_table_read_snapshot(&found, w->arena, w->table, id, &ignored);
    w->failed |= status != FM_OK && status != FM_NOT_FOUND;
    return status == FM_OK ? found : NULL;
}

/* The names that only this attempt's snapshot can have brought into the table. Index files count
 * only if no data file can tell, and not those that it merely re-stamped. */
static fm_status list_new_names(fm_map *out, const fm_attempt *attempt, fm_error *err)
{
    const fm_index_entries *before = &attempt->parent->index_entries;
    fm_map old = {.arena = attempt->arena};
    *out = old;
    for (size_t i = 0; i < attempt->added.count; i++)
        FM_TRY(fm_map_add_name(out, attempt->added.items[i].file.name, err));
    if (attempt->added.count)
        return FM_OK;
    for (size_t i = 0; i < before->count; i++)
        FM_TRY(fm_map_add_name(&old, before->items[i].name, err));
    for (size_t i = 0; i < attempt->index_added.count; i++)
        if (!fm_map_has_name(&old, attempt->index_added.items[i].name))
            FM_TRY(fm_map_add_name(out, attempt->index_added.items[i].name, err));
    return FM_OK;
}

/* Whether the view holds one of those files, or its own commit has deleted one. */
static fm_status shows_added_file(bool *out, fm_view *view, const fm_attempt *attempt,
                                  fm_error *err)
{
    fm_map names;
    fm_rival_files touched = {0};
    FM_TRY(list_new_names(&names, attempt, err));
    FM_TRY(fm_view_load_files(view, err));
    for (size_t i = 0; i < view->files.count; i++)
        *out |= fm_map_has_name(&names, view->files.items[i].entry->file.name);
    for (size_t i = 0; i < view->index_entries.count; i++)
        *out |= fm_map_has_name(&names, view->index_entries.items[i].name);
    if (!*out && view->snapshot)
        FM_TRY(fm_rival_read_files(&touched, &view->arena, view, view->snapshot, err));
    for (size_t i = 0; i < touched.count; i++)
        *out |= fm_map_has_name(&names, touched.items[i].entry->file.name);
    return FM_OK;
}

static bool share_index_manifest(const fm_snapshot *a, const fm_snapshot *b)
{
    return a && a->index_manifest && b->index_manifest &&
           strcmp(a->index_manifest, b->index_manifest) == 0;
}

/* A snapshot does not name its parent, so its files must show whether it was built on ours. */
static fm_standing judge_by_successor(const fm_snapshot *snapshot, const fm_attempt *attempt)
{
    fm_view *next;
    fm_error ignored;
    bool found = false;
    fm_standing standing = FM_VANISHED;
    if (fm_view_open(&next, attempt->parent->table, (fm_pin){snapshot->id + 1}, &ignored) != FM_OK)
        return standing;
    if (shows_added_file(&found, next, attempt, &ignored) == FM_OK) {
        /* The next commit may have replaced our index files, but would list deleted data files. */
        bool has_data = attempt->added.count > 0;
        bool has_own = !has_data && !share_index_manifest(attempt->parent->snapshot, snapshot);
        if (found || (has_own && share_index_manifest(snapshot, next->snapshot)))
            standing = FM_IN_HISTORY;
        else if (has_data ||
                 (has_own && share_index_manifest(attempt->parent->snapshot, next->snapshot)))
            standing = FM_STRAY;
    }
    fm_view_free(next);
    return standing;
}

/* Whether another snapshot has the parent's id because of a rollback. A stray that took the id
 * after an expiry has no predecessor, and was made before the parent. */
static bool follows_rollback(witness *w, const fm_snapshot *usurper, const fm_snapshot *snapshot)
{
    return usurper->time_ms > snapshot->time_ms || snapshot_numbered(w, usurper->id - 1);
}

/* The parent of a good commit can be gone too: it may have expired since. The snapshot is then the
 * earliest, and either the latest too or the parent of the next id. `usurper` is what has the
 * parent's id now, or null. */
static fm_standing judge_without_parent(witness *w, const fm_snapshot *snapshot,
                                        const fm_snapshot *usurper, const fm_attempt *attempt)
{
    const fm_snapshot *latest;
    fm_longs ids;
    fm_error ignored;
    int64_t earliest_id = 0;
    if (fm_table_read_latest(&latest, w->arena, w->table, &ignored) != FM_OK || !latest ||
        fm_table_list_ids(&ids, w->arena, w->table, "snapshot", "snapshot-", &ignored) != FM_OK ||
        !ids.count)
        return FM_IN_HISTORY;
    (void)fm_table_read_hint(&earliest_id, w->arena, w->table, "EARLIEST", &ignored);
    bool is_highest = ids.items[ids.count - 1] == snapshot->id;
    if (is_highest && usurper)
        return earliest_id < snapshot->id && follows_rollback(w, usurper, snapshot) ? FM_STRAY
                                                                                    : FM_IN_HISTORY;
    /* After a rollback, the table ends below the gap that the parent has left. */
    if (is_highest)
        return latest->id < snapshot->id && latest->id >= earliest_id ? FM_STRAY : FM_IN_HISTORY;
    if (!snapshot_numbered(w, snapshot->id + 1) || earliest_id == snapshot->id + 1)
        return FM_STRAY;
    return judge_by_successor(snapshot, attempt);
}

/* A compaction's output keeps the sequence numbers of its inputs, which may have been ours. */
static bool holds_rivals_append(const fm_view *view, const fm_attempt *attempt)
{
    const fm_snapshot *parent = attempt->parent->snapshot;
    for (size_t i = 0; i < view->files.count; i++) {
        const fm_file *file = &view->files.items[i];
        if (file->max_sequence == attempt->snapshot_id && !file->dedicated &&
            file->entry->file.source == FM_SOURCE_APPEND &&
            file->rows.first >= (parent ? parent->next_row_id : 0))
            return true;
    }
    return false;
}

/* An expiry takes good and stray snapshots alike, so only the table's files can tell them apart. */
static fm_standing judge_by_files(const fm_attempt *attempt)
{
    fm_view *latest;
    fm_error ignored;
    bool found = false;
    fm_standing standing = FM_VANISHED;
    if (fm_view_open(&latest, attempt->parent->table, (fm_pin){0}, &ignored) != FM_OK)
        return standing;
    if (shows_added_file(&found, latest, attempt, &ignored) == FM_OK && !found &&
        holds_rivals_append(latest, attempt))
        standing = FM_DISPLACED;
    fm_view_free(latest);
    return found ? FM_IN_HISTORY : standing;
}

fm_standing fm_snapshot_standing(const fm_snapshot *snapshot, const fm_attempt *attempt)
{
    const fm_snapshot *parent = attempt->parent->snapshot;
    witness w = {attempt->parent->table, attempt->arena};
    const fm_snapshot *before = parent ? snapshot_numbered(&w, parent->id) : NULL;
    if (before && fm_snapshot_same(before, parent))
        return FM_IN_HISTORY;
    fm_standing standing = judge_without_parent(&w, snapshot, before, attempt);
    /* Expiry goes oldest first and writes its hint last, so a good snapshot that seems cut off
     * would be gone by now. */
    const fm_snapshot *found = snapshot_numbered(&w, snapshot->id);
    if (w.failed)
        return FM_IN_HISTORY;
    bool is_there = found && fm_snapshot_same(found, snapshot);
    if (is_there && standing != FM_VANISHED)
        return standing;
    standing = judge_by_files(attempt);
    return is_there && standing == FM_DISPLACED ? FM_STRAY : standing;
}

/* Expiry goes upwards and a rollback downwards, so a gap is real if both its sides outlast it. */
static fm_status check_gap(const fm_table *table, int64_t id, int64_t highest, fm_arena *arena,
                           fm_error *err)
{
    if (highest <= id + 1)
        return FM_OK;
    const int64_t looked_for[] = {id + 1, id, highest};
    for (size_t i = 0; i < FM_COUNT_OF(looked_for); i++) {
        const char *path;
        bool exists;
        FM_TRY(fm_arena_printf(&path, arena, err, "%s/snapshot/snapshot-%" PRId64, table->root,
                               looked_for[i]));
        FM_TRY(fm_storage_exists(&exists, table->storage, path, err));
        if (exists != (i > 0))
            return FM_OK;
    }
    return FM_FAIL(err, FM_CONFLICT,
                   "%s seems to end at snapshot %" PRId64 ", but snapshot %" PRId64
                   " lies beyond a gap; nothing was changed; if a rollback should have removed it, "
                   "roll back to snapshot %" PRId64 ", and otherwise remove snapshot/LATEST",
                   table->root, id, highest, id);
}

fm_status fm_check_nothing_beyond(const fm_table *table, int64_t id, fm_arena *arena, fm_error *err)
{
    fm_longs ids;
    FM_TRY(fm_table_list_ids(&ids, arena, table, "snapshot", "snapshot-", err));
    return check_gap(table, id, ids.count ? ids.items[ids.count - 1] : 0, arena, err);
}

/* As text, the next ids follow this one, or come first of all if they have a digit more. Either
 * way, only one shorter id lies among every nine of them. */
fm_status fm_check_nothing_just_beyond(const fm_table *table, int64_t id, fm_arena *arena,
                                       fm_error *err)
{
    static const char prefix[] = "snapshot-";
    const char *folder;
    const char *name;
    fm_objects found = {0};
    int64_t highest = 0;
    FM_TRY(fm_table_path(&folder, arena, table, "snapshot", "", err));
    FM_TRY(fm_arena_printf(&name, arena, err, "%s%" PRId64, prefix, id));
    FM_TRY(fm_storage_list_near(&found, table->storage, folder, name, arena, err));
    for (size_t i = 0; i < found.count; i++) {
        int64_t other;
        if (fm_text_starts_with(found.items[i].name, prefix) &&
            fm_bytes_to_int64(&other, fm_bytes_of(found.items[i].name + strlen(prefix))))
            highest = FM_MAX(highest, other);
    }
    return check_gap(table, id, highest, arena, err);
}

/* One walk over a snapshot's files serves twice. Over the roots it only records names; over the
 * expired snapshots, a name that is still unrecorded is listed for deletion. Names hold a uuid, so
 * they need no folder to tell them apart. Data files are too many for that: see sweep_data.h. */
#include "ops/sweep.h"

#include "ops/branches.h"
#include "ops/sweep_data.h"
#include "table/links.h"
#include "table/paths.h"

typedef struct walker {
    fm_run *run;
    fm_arena scratch; /* of the snapshot in hand */
    fm_map seen;
    fm_data_sweep data;
    fm_sweep *doomed; /* null while the roots are walked */
    bool in_changelog;
    const fm_sweep_request *request;
    fm_map proposed;       /* the manifests of loose snapshots that have been read */
    fm_buf last_manifests; /* the names of the last root's, each with a slash after it */
} walker;

/* `*first` is set if the name has not been seen before. */
static fm_status record(bool *first, walker *w, const char *name, fm_error *err)
{
    *first = name && !fm_map_has_name(&w->seen, name);
    if (!*first)
        return FM_OK;
    FM_TRY(fm_arena_text(&name, &w->run->arena, fm_bytes_of(name), err));
    return fm_map_add_name(&w->seen, name, err);
}

static fm_status visit(walker *w, fm_sweep_stage stage, const char *folder, const char *name,
                       fm_error *err)
{
    bool first;
    const char *path;
    FM_TRY(record(&first, w, name, err));
    if (!first || !w->doomed)
        return FM_OK;
    FM_TRY(fm_table_path(&path, &w->run->arena, w->run->table, folder, name, err));
    return FM_PUSH(&w->doomed->paths[stage], &w->run->arena, path, err);
}

static fm_status doom_in_bucket(walker *w, const fm_partition *partition, const char *name,
                                const char *external_path, fm_error *err)
{
    fm_arena *arena = &w->run->arena;
    const char *path;
    bool may_delete = true;
    if (external_path)
        FM_TRY(
            fm_path_to_delete(&path, &may_delete, arena, w->run->view, name, external_path, err));
    else
        FM_TRY(fm_path_of_file(&path, arena, w->run->view, partition, name, NULL, err));
    fm_names *paths = may_delete ? &w->doomed->paths[FM_SWEEP_CONTENT] : &w->doomed->left;
    return FM_PUSH(paths, arena, path, err);
}

static fm_status visit_in_bucket(walker *w, const fm_index_entry *entry, fm_error *err)
{
    const fm_partition *partition;
    bool first;
    FM_TRY(record(&first, w, entry->name, err));
    if (!first || !w->doomed)
        return FM_OK;
    FM_TRY(fm_partitions_from_bytes(&partition, &w->run->view->resolver.partitions,
                                    entry->partition, err));
    return doom_in_bucket(w, partition, entry->name, entry->external_path, err);
}

/* An earlier run may have deleted part of an expired snapshot, also of one that has become a
 * changelog. Any other root must be whole. */
static fm_status allow_gone(const walker *w, fm_status status)
{
    return (w->doomed || w->in_changelog) && status == FM_NOT_FOUND ? FM_OK : status;
}

/* Appends the list's manifests to `refs`. */
static fm_status visit_list(fm_manifest_refs *refs, walker *w, fm_list_ref list, fm_error *err)
{
    size_t first = refs->count;
    if (!list.name)
        return FM_OK;
    FM_TRY(allow_gone(w, fm_table_read_list(refs, &w->scratch, w->run->table, list, err)));
    for (size_t i = first; i < refs->count; i++) {
        const fm_manifest_ref *ref = &refs->items[i];
        for (size_t j = 0; j < ref->extra_files.count; j++)
            FM_TRY(visit(w, FM_SWEEP_CONTENT, "manifest", ref->extra_files.items[j], err));
        FM_TRY(visit(w, FM_SWEEP_MANIFESTS, "manifest", ref->name, err));
    }
    return visit(w, FM_SWEEP_LISTS, "manifest", list.name, err);
}

static fm_status visit_indexes(walker *w, const char *manifest, fm_error *err)
{
    if (!manifest || fm_map_has_name(&w->seen, manifest))
        return FM_OK;
    fm_index_entries entries = {0};
    bool in_buckets = fm_options_is_true(&w->run->view->options, "index-file-in-data-file-dir");
    FM_TRY(allow_gone(
        w, fm_table_read_index_manifest(&entries, &w->scratch, w->run->table, manifest, err)));
    for (size_t i = 0; i < entries.count; i++) {
        const fm_index_entry *entry = &entries.items[i];
        if (entry->external_path || (in_buckets && !entry->global))
            FM_TRY(visit_in_bucket(w, entry, err));
        else
            FM_TRY(visit(w, FM_SWEEP_CONTENT, "index", entry->name, err));
    }
    return visit(w, FM_SWEEP_MANIFESTS, "manifest", manifest, err);
}

typedef struct listed {
    fm_manifest_refs data; /* base, then delta */
    size_t base_count;
    fm_manifest_refs changelog;
} listed;

/* All that the snapshot names but its data files. */
static fm_status visit_metadata(listed *out, walker *w, const fm_snapshot *snapshot, fm_error *err)
{
    *out = (listed){0};
    FM_TRY(fm_context_check(w->run->ctx, err));
    FM_TRY(visit_list(&out->data, w, snapshot->base, err));
    out->base_count = out->data.count;
    FM_TRY(visit_list(&out->data, w, snapshot->delta, err));
    FM_TRY(visit_list(&out->changelog, w, snapshot->changelog, err));
    FM_TRY(visit_indexes(w, snapshot->index_manifest, err));
    FM_TRY(visit(w, FM_SWEEP_CONTENT, "statistics", snapshot->statistics, err));
    return visit(w, FM_SWEEP_CONTENT, "manifest", snapshot->reassign_plan, err);
}

static bool is_loose(const walker *w, const char *folder, const char *name)
{
    const fm_names *loose = &w->request->loose;
    for (size_t i = 0; i < loose->count && strcmp(folder, w->request->loose_folder) == 0; i++)
        if (strcmp(name, loose->items[i]) == 0)
            return true;
    return false;
}

/* Whether the root's base list is the last root's two lists. Their ids cannot tell: a stalled
 * writer can publish under an id that has expired, and Paimon can replace a snapshot that has
 * successors.
 */
static fm_status follows_last_root(bool *out, walker *w, const listed *refs, fm_error *err)
{
    fm_buf names = {.ctx = w->run->ctx};
    *out = false;
    for (size_t i = 0; i < refs->data.count; i++) {
        fm_buf_printf(&names, "%s/", refs->data.items[i].name);
        if (i + 1 == refs->base_count)
            *out = fm_bytes_equal(fm_buf_view(&names), fm_buf_view(&w->last_manifests));
    }
    fm_buf_release(&w->last_manifests);
    w->last_manifests = names;
    return fm_buf_status(&names, err);
}

/* If it follows the last root, only the files that it adds are news. */
static fm_status visit_root(walker *w, const char *folder, const char *name, fm_error *err)
{
    bool follows_root;
    const fm_snapshot *snapshot;
    listed refs;
    fm_status status;
    fm_arena_release(&w->scratch);
    FM_TRY(fm_table_read_snapshot_at(&snapshot, &w->scratch, w->run->table, folder, name, err));
    FM_CHECK(visit_metadata(&refs, w, snapshot, err));
    FM_CHECK(follows_last_root(&follows_root, w, &refs, err));
    if (follows_root)
        refs.data = (fm_manifest_refs){refs.data.items + refs.base_count,
                                       refs.data.count - refs.base_count};
    FM_CHECK(fm_data_sweep_spare(&w->data, &refs.data, !follows_root, err));
    status = fm_data_sweep_spare(&w->data, &refs.changelog, false, err);
done:
    return FM_WRAP(err, status, "%s/%s", folder, name);
}

/* A changelog delivers only what its own commit added, and Paimon keeps its lists but no index. */
static fm_status visit_changelog(walker *w, const char *folder, const char *name, fm_error *err)
{
    const fm_snapshot *changelog;
    fm_manifest_refs inherited = {0};
    fm_manifest_refs own = {0};
    fm_status status;
    fm_arena_release(&w->scratch);
    FM_TRY(fm_context_check(w->run->ctx, err));
    status = fm_table_read_snapshot_at(&changelog, &w->scratch, w->run->table, folder, name, err);
    if (status != FM_OK)
        return allow_gone(w, status);
    FM_CHECK(visit_list(&inherited, w, changelog->base, err));
    FM_CHECK(visit_list(&own, w, changelog->delta, err));
    FM_CHECK(visit_list(&own, w, changelog->changelog, err));
    for (size_t i = 0; i < own.count; i++)
        FM_CHECK(allow_gone(
            w, fm_data_sweep_spare(&w->data, &(fm_manifest_refs){&own.items[i], 1}, false, err)));
done:
    return FM_WRAP(err, status, "%s/%s", folder, name);
}

static fm_status visit_changelogs(walker *w, const char *folder, fm_error *err)
{
    fm_names names;
    FM_TRY(fm_table_list_names(&names, &w->run->arena, w->run->table, folder, "changelog-", err));
    w->in_changelog = true;
    for (size_t i = 0; i < names.count; i++)
        FM_TRY(visit_changelog(w, folder, names.items[i], err));
    w->in_changelog = false;
    return FM_OK;
}

static fm_status visit_branch(walker *w, const fm_branch *branch, int64_t first_id, fm_error *err)
{
    fm_arena *arena = &w->run->arena;
    const char *folder = branch->snapshot_folder;
    const char *name;
    int64_t hinted_id = 0;
    fm_longs ids;
    fm_names tags;
    if (branch->name)
        FM_TRY(fm_branch_read_latest_hint(&hinted_id, w->run->table, branch, err));
    FM_TRY(fm_table_list_ids(&ids, arena, w->run->table, folder, "snapshot-", err));
    /* While one is left, it shows which of main's files the later ones share. */
    if (hinted_id > 0 && !ids.count)
        return FM_FAIL(err, FM_CORRUPT,
                       "%s/snapshot-%" PRId64 " is missing, and may share files with the table; "
                       "restore it from a copy, or give it up and remove %s/LATEST",
                       folder, hinted_id, folder);
    for (size_t i = 0; i < ids.count; i++) {
        int64_t id = ids.items[i];
        if (id < first_id)
            continue;
        FM_TRY(fm_arena_printf(&name, arena, err, "snapshot-%" PRId64, id));
        FM_TRY(visit_root(w, folder, name, err));
    }
    /* Main's snapshots were listed before; a rollback since then may have removed those to keep. */
    if (first_id && (!ids.count || ids.items[ids.count - 1] < first_id))
        return FM_FAIL(err, FM_CONFLICT, "the table was rolled back; run the command again");
    FM_TRY(fm_table_list_names(&tags, arena, w->run->table, branch->tag_folder, "tag-", err));
    for (size_t i = 0; i < tags.count; i++)
        if (!is_loose(w, branch->tag_folder, tags.items[i]))
            FM_TRY(visit_root(w, branch->tag_folder, tags.items[i], err));
    return visit_changelogs(w, branch->changelog_folder, err);
}

/* A tag may become a branch and be dropped meanwhile, so branches are listed after main's tags. */
static fm_status visit_roots(walker *w, int64_t first_kept_id, fm_error *err)
{
    fm_branches branches;
    FM_TRY(visit_branch(w, &FM_MAIN_BRANCH, first_kept_id, err));
    FM_TRY(fm_branches_list(&branches, w->run, err));
    for (size_t i = 1; i < branches.count; i++)
        FM_TRY(visit_branch(w, &branches.items[i], 0, err));
    return FM_OK;
}

static fm_status propose_files(walker *w, fm_list_ref list, int32_t kind, fm_error *err)
{
    fm_manifest_refs refs = {0};
    if (list.name)
        FM_TRY(allow_gone(w, fm_table_read_list(&refs, &w->scratch, w->run->table, list, err)));
    for (size_t i = 0; i < refs.count; i++)
        FM_TRY(allow_gone(w, fm_data_sweep_propose(&w->data, &refs.items[i], kind, err)));
    return FM_OK;
}

/* The files that a snapshot deletes were last used by the one before it, so those of the first
 * snapshot that stays go too. */
static fm_status propose_data(walker *w, int64_t id, bool has_predecessor, bool stays,
                              fm_error *err)
{
    const fm_snapshot *snapshot;
    fm_arena_release(&w->scratch);
    FM_TRY(fm_context_check(w->run->ctx, err));
    fm_status status = fm_table_read_snapshot(&snapshot, &w->scratch, w->run->table, id, err);
    if (status != FM_OK)
        return allow_gone(w, status);
    if (has_predecessor)
        FM_TRY(propose_files(w, snapshot->delta, FM_ENTRY_DELETE, err));
    return stays ? FM_OK : propose_files(w, snapshot->changelog, FM_ENTRY_ADD, err);
}

static fm_status doom_data(walker *w, fm_error *err)
{
    for (size_t i = 0; i < w->data.candidates.count; i++) {
        const fm_candidate *file = &w->data.candidates.items[i];
        if (!file->is_used && !fm_map_has_name(&w->seen, file->name))
            FM_TRY(doom_in_bucket(w, file->partition, file->name, file->external_path, err));
    }
    return FM_OK;
}

static fm_status visit_expired(walker *w, int64_t id, fm_error *err)
{
    const fm_snapshot *snapshot;
    listed refs;
    const char *path;
    fm_arena_release(&w->scratch);
    fm_status status = fm_table_read_snapshot(&snapshot, &w->scratch, w->run->table, id, err);
    if (status != FM_OK)
        return allow_gone(w, status);
    FM_TRY(visit_metadata(&refs, w, snapshot, err));
    FM_TRY(fm_arena_printf(&path, &w->run->arena, err, "%s/snapshot/snapshot-%" PRId64,
                           w->run->table->root, id));
    return FM_PUSH(&w->doomed->paths[FM_SWEEP_SNAPSHOTS], &w->run->arena, path, err);
}

/* A rollback may have discarded a snapshot because it was damaged. What that hides stays behind. */
static fm_status allow_damage(fm_status status)
{
    return status == FM_NOT_FOUND || status == FM_CORRUPT || status == FM_UNSUPPORTED ? FM_OK
                                                                                      : status;
}

static fm_status read_loose(const fm_snapshot **out, walker *w, const char *name, fm_error *err)
{
    fm_arena_release(&w->scratch);
    FM_TRY(fm_context_check(w->run->ctx, err));
    return fm_table_read_snapshot_at(out, &w->scratch, w->run->table, w->request->loose_folder,
                                     name, err);
}

/* No later snapshot says which of its files have left the table, so all are candidates. */
static fm_status propose_loose(walker *w, const char *name, fm_error *err)
{
    const fm_snapshot *snapshot;
    fm_manifest_refs refs = {0};
    FM_TRY(read_loose(&snapshot, w, name, err));
    const fm_list_ref lists[] = {snapshot->base, snapshot->delta, snapshot->changelog};
    for (size_t i = 0; i < FM_COUNT_OF(lists) && lists[i].name; i++)
        FM_TRY(allow_damage(fm_table_read_list(&refs, &w->scratch, w->run->table, lists[i], err)));
    for (size_t i = 0; i < refs.count; i++) {
        const char *manifest = refs.items[i].name;
        if (fm_map_has_name(&w->proposed, manifest))
            continue;
        FM_TRY(fm_arena_text(&manifest, &w->run->arena, fm_bytes_of(manifest), err));
        FM_TRY(fm_map_add_name(&w->proposed, manifest, err));
        FM_TRY(allow_damage(fm_data_sweep_propose(&w->data, &refs.items[i], FM_ENTRY_ADD, err)));
    }
    return FM_OK;
}

static fm_status visit_loose(walker *w, const char *name, fm_error *err)
{
    const fm_snapshot *snapshot;
    listed refs;
    fm_status status = read_loose(&snapshot, w, name, err);
    if (status == FM_OK)
        status = visit_metadata(&refs, w, snapshot, err);
    FM_TRY(allow_damage(status));
    return visit(w, FM_SWEEP_SNAPSHOTS, w->request->loose_folder, name, err);
}

/* A loose snapshot's manifests also add files that were deleted long ago. */
static fm_status leave_out_absent(fm_names *paths, fm_storage *storage, fm_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++) {
        bool exists;
        FM_TRY(fm_storage_exists(&exists, storage, paths->items[i], err));
        if (exists)
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
    return FM_OK;
}

static fm_status plan(fm_sweep *out, walker *w, fm_error *err)
{
    const int64_t *ids = w->request->snapshot_ids.items;
    const fm_names *loose = &w->request->loose;
    size_t expired = w->request->expired;
    w->doomed = out;
    for (size_t i = 0; expired && i <= expired; i++)
        FM_TRY(propose_data(w, ids[i], i > 0, i == expired, err));
    for (size_t i = 0; i < loose->count; i++)
        FM_TRY(allow_damage(propose_loose(w, loose->items[i], err)));
    w->doomed = NULL;
    FM_TRY(visit_roots(w, expired ? ids[expired] : 0, err));
    w->doomed = out;
    FM_TRY(doom_data(w, err));
    for (size_t i = 0; i < expired; i++)
        FM_TRY(visit_expired(w, ids[i], err));
    for (size_t i = 0; i < loose->count; i++)
        FM_TRY(visit_loose(w, loose->items[i], err));
    for (size_t stage = 0; stage < FM_SWEEP_SNAPSHOTS; stage++)
        FM_TRY(
            fm_links_set_aside(&out->paths[stage], &out->left, &w->run->arena, w->run->view, err));
    for (size_t stage = 0; loose->count && stage < FM_SWEEP_STAGES; stage++)
        FM_TRY(leave_out_absent(&out->paths[stage], w->run->table->storage, err));
    return FM_OK;
}

fm_status fm_sweep_plan(fm_sweep *out, fm_run *run, const fm_sweep_request *request, fm_error *err)
{
    *out = (fm_sweep){0};
    walker w = {run,
                {.ctx = run->ctx},
                {.arena = &run->arena},
                fm_data_sweep_of(run),
                .request = request,
                .proposed.arena = &run->arena,
                .last_manifests.ctx = run->ctx};
    fm_status status = plan(out, &w, err);
    fm_buf_release(&w.last_manifests);
    fm_arena_release(&w.scratch);
    return status;
}

int64_t fm_sweep_count(const fm_sweep *sweep)
{
    size_t count = 0;
    for (size_t stage = 0; stage < FM_SWEEP_STAGES; stage++)
        count += sweep->paths[stage].count;
    return (int64_t)count;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_last_in_folder(const fm_names *paths, size_t at)
{
    const char *path = paths->items[at];
    size_t folder_size = (size_t)(strrchr(path, '/') - path) + 1;
    return at + 1 == paths->count || strncmp(path, paths->items[at + 1], folder_size) != 0 ||
           strchr(paths->items[at + 1] + folder_size, '/');
}

/* Each folder is synced after its last removal, so the stages keep their order in a power cut. */
fm_status fm_sweep_run(const fm_sweep *sweep, fm_run *run, fm_error *err)
{
    enum {
        REMOTE_STEP = 64
    };
    fm_storage *storage = run->table->storage;
    int64_t deleted = 0;
    fm_names content = sweep->paths[FM_SWEEP_CONTENT];
    FM_SORT(&content, by_text);
    for (size_t stage = 0; stage < FM_SWEEP_STAGES; stage++)
        for (size_t i = 0, step; i < sweep->paths[stage].count; i += step) {
            const char **paths = sweep->paths[stage].items + i;
            bool together = stage != FM_SWEEP_SNAPSHOTS && fm_storage_is_remote(storage, *paths);
            step = together ? FM_MIN(sweep->paths[stage].count - i, REMOTE_STEP) : 1;
            FM_TRY(fm_context_check(run->ctx, err));
            FM_TRY(!together && is_last_in_folder(&sweep->paths[stage], i)
                       ? fm_storage_retract(storage, *paths, err)
                       : fm_storage_remove_many(storage, paths, step, err));
            deleted += (int64_t)step;
            fm_context_progress(run->ctx, "deleting files", deleted, fm_sweep_count(sweep));
        }
    return FM_OK;
}

fm_status fm_sweep_note_left(fm_names *notes, fm_run *run, const fm_sweep *sweep, fm_error *err)
{
    if (!sweep->left.count)
        return FM_OK;
    return fm_run_note(notes, run, err,
                       "%zu unused file%s left in place, outside the locations that the table's "
                       "options name or behind a symbolic link; the first is %s",
                       sweep->left.count, fm_plural((int64_t)sweep->left.count),
                       sweep->left.items[0]);
}

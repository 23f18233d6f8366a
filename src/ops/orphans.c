/* The files are listed before the roots, so a commit in between only keeps more. As in Paimon, a
 * file is in use if any entry has its name, also one that deletes it. */
#include "ops/orphans.h"

#include "ops/discarded.h"
#include "ops/own_files.h"

typedef struct marker {
    fm_run *run;
    const fm_sweep_request *leaving;
    fm_arena arena;
    fm_arena scratch; /* of the root in hand */
    fm_map positions; /* in `is_used`, by the names of the listed files */
    bool *is_used;
    fm_map read;     /* the manifests and index manifests whose files are marked */
    bool is_leaving; /* the root in hand */
} marker;

static void mark(marker *m, const char *name)
{
    size_t at;
    const char *slash = name ? strrchr(name, '/') : NULL;
    if (name && fm_map_get(&at, &m->positions, fm_bytes_of(slash ? slash + 1 : name)))
        m->is_used[at] = true;
}

static void mark_all(marker *m, const fm_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        mark(m, names->items[i]);
}

static fm_status allow_gone(const marker *m, fm_status status)
{
    return m->is_leaving && status == FM_NOT_FOUND ? FM_OK : status;
}

static fm_status remember(marker *m, const char *name, fm_error *err)
{
    FM_TRY(fm_arena_text(&name, &m->arena, fm_bytes_of(name), err));
    return fm_map_add_name(&m->read, name, err);
}

static fm_status mark_entries(marker *m, fm_arena *arena, fm_manifest_ref *ref, fm_error *err)
{
    fm_manifest *manifest;
    FM_TRY(fm_manifests_load(&manifest, arena, m->run->table, &(fm_manifest_refs){ref, 1},
                             (fm_kept_stats){0}, err));
    if (manifest->has_unknown_fields)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "%s has fields of a later Paimon, which may name files; use that Paimon's "
                       "remove_orphan_files",
                       ref->name);
    for (size_t i = 0; i < manifest->entries.count; i++) {
        const fm_data_file *file = &manifest->entries.items[i]->file;
        mark(m, file->name);
        mark(m, file->external_path);
        mark_all(m, &file->extra_files);
    }
    return remember(m, ref->name, err);
}

static fm_status mark_list(marker *m, fm_list_ref list, fm_error *err)
{
    fm_manifest_refs refs = {0};
    mark(m, list.name);
    if (list.name)
        FM_TRY(allow_gone(m, fm_table_read_list(&refs, &m->scratch, m->run->table, list, err)));
    for (size_t i = 0; i < refs.count; i++) {
        fm_manifest_ref *ref = &refs.items[i];
        mark(m, ref->name);
        mark_all(m, &ref->extra_files);
        if (fm_map_has_name(&m->read, ref->name))
            continue;
        fm_arena arena = {.ctx = m->run->ctx};
        fm_status status = mark_entries(m, &arena, ref, err);
        fm_arena_release(&arena);
        FM_TRY(allow_gone(m, status));
    }
    return FM_OK;
}

static fm_status mark_indexes(marker *m, const char *manifest, fm_error *err)
{
    fm_index_entries entries = {0};
    if (!manifest || fm_map_has_name(&m->read, manifest))
        return FM_OK;
    mark(m, manifest);
    FM_TRY(fm_table_read_index_manifest(&entries, &m->scratch, m->run->table, manifest, err));
    for (size_t i = 0; i < entries.count; i++) {
        mark(m, entries.items[i].name);
        mark(m, entries.items[i].external_path);
    }
    return remember(m, manifest, err);
}

static fm_status mark_snapshot(marker *m, const fm_snapshot *snapshot, fm_error *err)
{
    mark(m, snapshot->statistics);
    mark(m, snapshot->reassign_plan);
    FM_TRY(mark_list(m, snapshot->base, err));
    FM_TRY(mark_list(m, snapshot->delta, err));
    FM_TRY(mark_list(m, snapshot->changelog, err));
    return allow_gone(m, mark_indexes(m, snapshot->index_manifest, err));
}

/* A root that has gone may have been moved to where the listings missed it. */
static fm_status mark_root(marker *m, const char *folder, const char *name, bool is_leaving,
                           fm_error *err)
{
    const fm_snapshot *snapshot;
    fm_arena_release(&m->scratch);
    m->is_leaving = is_leaving;
    FM_TRY(fm_context_check(m->run->ctx, err));
    fm_status status =
        fm_table_read_snapshot_at(&snapshot, &m->scratch, m->run->table, folder, name, err);
    if (status == FM_NOT_FOUND)
        return FM_FAIL(err, FM_CONFLICT,
                       "another writer has just removed %s/%s; run the command again", folder,
                       name);
    FM_TRY(status);
    status = mark_snapshot(m, snapshot, err);
    return FM_WRAP(err, status, "%s/%s", folder, name);
}

static fm_status lost_snapshot(const char *folder, int64_t id, fm_error *err)
{
    return FM_FAIL(err, FM_CORRUPT,
                   "%s/snapshot-%" PRId64 " is missing, and its files would pass for orphans; see "
                   "`floodmark verify`",
                   folder, id);
}

static fm_status mark_snapshots(marker *m, const fm_branch *branch, fm_error *err)
{
    const char *folder = branch->snapshot_folder;
    const fm_longs *planned = &m->leaving->snapshot_ids;
    int64_t kept_id = branch->name ? 0 : planned->items[m->leaving->expired];
    int64_t hinted_id;
    fm_longs ids;
    FM_TRY(fm_branch_read_latest_hint(&hinted_id, m->run->table, branch, err));
    FM_TRY(fm_table_list_ids(&ids, &m->arena, m->run->table, folder, "snapshot-", err));
    if (ids.count ? ids.items[ids.count - 1] < hinted_id : !branch->name || hinted_id > 0)
        return lost_snapshot(folder, FM_MAX(hinted_id, kept_id), err);
    for (size_t i = 0; i < ids.count; i++) {
        const char *name;
        if (i && ids.items[i] > kept_id && ids.items[i] - ids.items[i - 1] > 1)
            return lost_snapshot(folder, ids.items[i] - 1, err);
        FM_TRY(fm_arena_printf(&name, &m->arena, err, "snapshot-%" PRId64, ids.items[i]));
        FM_TRY(mark_root(m, folder, name, ids.items[i] < kept_id, err));
    }
    return FM_OK;
}

static fm_status mark_folder(marker *m, const char *folder, const char *prefix, bool is_leaving,
                             fm_error *err)
{
    fm_names names;
    FM_TRY(fm_table_list_names(&names, &m->arena, m->run->table, folder, prefix, err));
    for (size_t i = 0; i < names.count; i++)
        FM_TRY(mark_root(m, folder, names.items[i], is_leaving, err));
    return FM_OK;
}

/* Snapshots are copied to tags and changelogs, tags to branches, and both are discarded, so each is
 * listed before what it may become. */
static fm_status mark_roots(marker *m, fm_error *err)
{
    fm_branches branches;
    fm_names discarded;
    int64_t newest_ms;
    FM_TRY(fm_branches_list(&branches, m->run, err));
    for (size_t i = 0; i < branches.count; i++) {
        FM_TRY(mark_snapshots(m, &branches.items[i], err));
        FM_TRY(mark_folder(m, branches.items[i].tag_folder, "tag-", false, err));
        /* The expiry that made a changelog has deleted some of what it names. */
        FM_TRY(mark_folder(m, branches.items[i].changelog_folder, "changelog-", true, err));
        if (!i)
            FM_TRY(fm_branches_list(&branches, m->run, err));
    }
    FM_TRY(fm_discarded_list(&discarded, &newest_ms, m->run, err));
    for (size_t i = 0; i < discarded.count; i++) {
        fm_status status =
            mark_root(m, FM_DISCARDED_FOLDER, discarded.items[i], m->leaving->loose.count, err);
        if (status == FM_CORRUPT || status == FM_NOT_FOUND)
            fm_error_append(err, ", or give it up by an expiry without --orphans");
        FM_TRY(status);
    }
    return FM_OK;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const fm_orphan *)a)->path, ((const fm_orphan *)b)->path);
}

/* A file whose age the store does not tell is never old. */
static fm_status add_unused(fm_orphans *out, fm_run *run, const fm_own_file *file,
                            int64_t cutoff_ms, fm_error *err)
{
    fm_orphan orphan = {.about = file->about};
    orphan.about.name = NULL;
    FM_TRY(
        fm_arena_printf(&orphan.path, &run->arena, err, "%s/%s", file->folder, file->about.name));
    FM_TRY(fm_storage_inspect(&orphan.about, run->table->storage, orphan.path, err));
    if (orphan.about.is_link)
        return FM_OK;
    if (orphan.about.modified_ms > 0 && orphan.about.modified_ms < cutoff_ms)
        return FM_PUSH(&out->old, &run->arena, orphan, err);
    out->too_recent++;
    return FM_OK;
}

static fm_status find(fm_orphans *out, fm_names *notes, marker *m, int64_t cutoff_ms, fm_error *err)
{
    fm_own_files files;
    FM_TRY(fm_own_files_list(&files, &m->arena, notes, m->run, err));
    FM_TRY(FM_ARENA_NEW(m->is_used, &m->arena, files.count, err));
    for (size_t i = 0; i < files.count; i++)
        FM_TRY(fm_map_put(&m->positions, fm_bytes_of(files.items[i].about.name), i, err));
    FM_TRY(mark_roots(m, err));
    for (size_t i = 0, at; i < files.count; i++)
        if (fm_map_get(&at, &m->positions, fm_bytes_of(files.items[i].about.name)) &&
            !m->is_used[at])
            FM_TRY(add_unused(out, m->run, &files.items[i], cutoff_ms, err));
    FM_SORT(&out->old, by_path);
    return FM_OK;
}

fm_status fm_orphans_find(fm_orphans *out, fm_names *notes, fm_run *run, int64_t age_ms,
                          const fm_sweep_request *leaving, fm_error *err)
{
    marker m = {run, leaving, {.ctx = run->ctx}, {.ctx = run->ctx}};
    m.positions.arena = m.read.arena = &m.arena;
    *out = (fm_orphans){0};
    fm_status status = find(out, notes, &m, fm_context_now_ms(run->ctx) - age_ms, err);
    fm_arena_release(&m.scratch);
    fm_arena_release(&m.arena);
    FM_TRY(status);
    if (out->too_recent)
        FM_TRY(fm_run_note(notes, run, err,
                           "left %" PRId64 " unreferenced file%s too recent for "
                           "--orphans-older-than, which a running writer may yet commit",
                           out->too_recent, fm_plural(out->too_recent)));
    if (age_ms < FM_ORPHAN_AGE_MS && out->old.count)
        FM_TRY(
            fm_run_note(notes, run, err,
                        "a writer or task that has run for longer than --orphans-older-than "
                        "loses its files; if there may be one, run `floodmark verify` after it"));
    return FM_OK;
}

fm_status fm_orphans_delete(const fm_orphans *orphans, fm_run *run, fm_error *err)
{
    fm_sweep sweep = {0};
    for (size_t i = 0; i < orphans->old.count; i++)
        FM_TRY(
            FM_PUSH(&sweep.paths[FM_SWEEP_CONTENT], &run->arena, orphans->old.items[i].path, err));
    return fm_sweep_run(&sweep, run, err);
}

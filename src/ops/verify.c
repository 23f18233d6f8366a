/* The walk over branches, schemas, snapshots and tags. */
#include "ops/history.h"
#include "ops/verifier.h"
#include "table/catalog_signs.h"
#include "table/deletions.h"

enum {
    MOST_SCHEMAS = 1 << 20,
    MOST_WALKS = 3
};

typedef struct branch_walk {
    fm_verifier *v;
    const fm_branch *branch;
    fm_longs ids;
    fm_names tags;
    fm_schemas schemas; /* null where one cannot be read */
    bool was_overtaken;
} branch_walk;

static void end_root(fm_verifier *v, const fm_branch *branch)
{
    fm_view_free(v->root.view);
    fm_arena_release(&v->root.scratch);
    v->root = (fm_root){branch, .scratch.ctx = v->run->ctx};
    v->root.live_names.arena = v->root.groups_by_anchor.arena = &v->root.scratch;
}

static fm_status numbered_path(const char **out, fm_verifier *v, const char *folder,
                               const char *prefix, int64_t id, fm_error *err)
{
    return fm_arena_printf(out, &v->root.scratch, err, "%s/%s/%s-%" PRId64, v->run->table->root,
                           folder, prefix, id);
}

/* ---- Schemas ---- */

/* One that is there has been reported as damaged, or is newer than the walk. */
fm_status fm_verify_schema_absent(fm_verifier *v, const char *path, fm_error *err)
{
    bool exists;
    FM_TRY(fm_storage_exists(&exists, v->run->table->storage, path, err));
    fm_fault fault = {"missing_file", path, .remedy = "restore it from a copy"};
    return exists ? FM_OK : fm_verify_fault(v, fault, NULL, err, "it is missing");
}

static fm_status read_schema(branch_walk *w, const char *path, int64_t id, fm_error *err)
{
    fm_verifier *v = w->v;
    fm_storage *storage = v->run->table->storage;
    fm_buf json = {.ctx = v->run->ctx};
    const fm_schema *schema;
    fm_status status;
    FM_CHECK(storage->ops->read_all(&json, storage, path, err));
    FM_CHECK(fm_schema_parse(&schema, &v->arena, fm_buf_view(&json), err));
    if (schema->id != id || id > MOST_SCHEMAS)
        FM_CHECK(FM_FAIL(err, FM_CORRUPT, "it holds the id %" PRId64, schema->id));
    while (w->schemas.count <= (size_t)id)
        FM_CHECK(FM_PUSH(&w->schemas, &v->arena, NULL, err));
    w->schemas.items[id] = schema;
    v->out->checked.schemas++;
done:
    fm_buf_release(&json);
    return status;
}

static fm_status read_schemas(branch_walk *w, fm_error *err)
{
    fm_verifier *v = w->v;
    const char *folder = w->branch->schema_folder;
    fm_longs ids;
    FM_TRY(fm_table_list_ids(&ids, &v->root.scratch, v->run->table, folder, "schema-", err));
    for (size_t i = 0; i < ids.count; i++) {
        const char *path;
        FM_TRY(numbered_path(&path, v, folder, "schema", ids.items[i], err));
        fm_status status = read_schema(w, path, ids.items[i], err);
        if (status == FM_UNSUPPORTED && !w->branch->name)
            return FM_WRAP(err, status, "%s", path);
        if (status != FM_OK && status != FM_NOT_FOUND)
            FM_TRY(fm_verify_failure(v, path, NULL, err, err));
    }
    return FM_OK;
}

/* The newest snapshot is read by the newest schema, and any other root by its own. */
static fm_status open_view(branch_walk *w, fm_error *err)
{
    fm_verifier *v = w->v;
    fm_root *root = &v->root;
    int64_t id = root->snapshot->schema_id;
    const fm_schema *schema = (uint64_t)id < w->schemas.count ? w->schemas.items[id] : NULL;
    const char *path;
    FM_TRY(numbered_path(&path, v, w->branch->schema_folder, "schema", id, err));
    if (!schema)
        FM_TRY(fm_verify_schema_absent(v, path, err));
    if (!w->schemas.count)
        return FM_OK;
    if (!schema || root->is_newest)
        schema = w->schemas.items[w->schemas.count - 1];
    fm_status status = fm_view_of_new_table(&root->view, v->run->table, schema, err);
    if (status == FM_UNSUPPORTED || status == FM_INVALID) {
        err->status = FM_UNSUPPORTED;
        return fm_verify_failure(v, root->path, NULL, err, err);
    }
    FM_TRY(status);
    root->view->schemas = w->schemas;
    root->view->snapshot = root->snapshot;
    return FM_OK;
}

/* ---- One root ---- */

static fm_status check_indexes(bool *is_whole, fm_verifier *v, fm_error *err)
{
    fm_root *root = &v->root;
    const char *name = root->snapshot->index_manifest;
    const char *path;
    bool is_new;
    if (!name)
        return FM_OK;
    FM_TRY(fm_table_path(&path, &root->scratch, v->run->table, "manifest", name, err));
    root->is_staying = false;
    if (fm_view_load_indexes(root->view, err) != FM_OK) {
        *is_whole = false;
        return fm_verify_metadata_failure(v, path, err, err);
    }
    FM_TRY(fm_verify_mark(&is_new, v, name, err));
    v->out->checked.manifests += is_new;
    FM_TRY(fm_verify_index_entries(v, err));
    FM_TRY(fm_verify_index_files(v, err));
    fm_error refusal;
    if (root->is_newest && fm_deletions_check_enabled(root->view, &refusal) != FM_OK)
        FM_TRY(fm_run_note(&v->out->notes, v->run, err, "%s", refusal.message));
    return v->request->deep && root->has_groups ? fm_verify_fresh_ranges(v, err) : FM_OK;
}

static fm_status check_content(fm_verifier *v, fm_error *err)
{
    fm_root *root = &v->root;
    bool is_whole;
    FM_TRY(fm_verify_manifests(&is_whole, v, err));
    if (is_whole) {
        FM_TRY(fm_verify_data_entries(v, err));
        FM_TRY(fm_verify_data_files(v, &root->live, err));
    }
    FM_TRY(check_indexes(&is_whole, v, err));
    FM_TRY(fm_verify_named_file(v, "statistics", root->snapshot->statistics, err));
    FM_TRY(fm_verify_named_file(v, "manifest", root->snapshot->reassign_plan, err));
    /* Last, since it replaces the manifests that the view's files lie in. A tag keeps none. */
    if (root->snapshot->changelog.name && !root->is_tag) {
        fm_live_entries added;
        FM_TRY(fm_verify_changelog(&added, v, err));
        FM_TRY(fm_verify_data_files(v, &added, err));
    }
    return is_whole || root->is_leaving
               ? FM_OK
               : fm_verify_remark(v, FM_REMARK_INCOMPLETE, root->label, NULL, err);
}

static fm_status name_root(branch_walk *w, fm_pin pin, fm_error *err)
{
    fm_root *root = &w->v->root;
    fm_arena *arena = &root->scratch;
    FM_TRY(fm_pin_file(&root->folder, &root->name, arena, pin, err));
    root->is_tag = pin.tag != NULL;
    root->folder = pin.tag ? w->branch->tag_folder : w->branch->snapshot_folder;
    root->successors = pin.tag ? 0 : w->ids.items[w->ids.count - 1] - pin.snapshot_id;
    root->is_newest = !pin.tag && !root->successors;
    FM_TRY(fm_table_path(&root->path, arena, w->v->run->table, root->folder, root->name, err));
    FM_TRY(pin.tag
               ? fm_arena_printf(&root->label, arena, err, "the tag '%s'", pin.tag)
               : fm_arena_printf(&root->label, arena, err, "snapshot %" PRId64, pin.snapshot_id));
    return w->branch->name ? fm_arena_printf(&root->label, arena, err, "%s of the branch '%s'",
                                             root->label, w->branch->name)
                           : FM_OK;
}

static fm_status check_root(branch_walk *w, fm_pin pin, fm_error *err)
{
    fm_verifier *v = w->v;
    fm_root *root = &v->root;
    const fm_snapshot *snapshot;
    end_root(v, w->branch);
    FM_TRY(fm_context_check(v->run->ctx, err));
    FM_TRY(name_root(w, pin, err));
    fm_status status = fm_table_read_snapshot_at(&snapshot, &root->scratch, v->run->table,
                                                 root->folder, root->name, err);
    if (status == FM_NOT_FOUND) {
        w->was_overtaken |= root->is_newest;
        return FM_OK;
    }
    *(pin.tag ? &v->out->checked.tags : &v->out->checked.snapshots) += 1;
    if (status == FM_OK && !pin.tag && snapshot->id != pin.snapshot_id)
        status = FM_FAIL(err, FM_CORRUPT, "it holds the id %" PRId64, snapshot->id);
    if (status != FM_OK)
        return fm_verify_metadata_failure(v, root->path, err, err);
    root->snapshot = snapshot;
    FM_TRY(open_view(w, err));
    FM_TRY(root->view ? check_content(v, err)
                      : fm_verify_remark(v, FM_REMARK_INCOMPLETE, root->label, NULL, err));
    w->was_overtaken |= root->is_newest && root->is_leaving;
    return FM_OK;
}

/* ---- A branch's series of snapshots ---- */

static fm_status has_snapshot(bool *out, branch_walk *w, int64_t id, fm_error *err)
{
    const char *path;
    FM_TRY(numbered_path(&path, w->v, w->branch->snapshot_folder, "snapshot", id, err));
    return fm_storage_exists(out, w->v->run->table->storage, path, err);
}

/* A listing can skip a file that comes or goes meanwhile. Expiry goes upwards and a rollback
 * downwards, so a gap is real if both its neighbours outlast it. */
static fm_status check_gap(branch_walk *w, int64_t below, int64_t above, fm_error *err)
{
    bool has[3];
    const int64_t ids[] = {below + 1, below, above};
    for (size_t i = 0; i < FM_COUNT_OF(ids); i++)
        FM_TRY(has_snapshot(&has[i], w, ids[i], err));
    if (has[0] || !has[1] || !has[2])
        return FM_OK;
    fm_fault fault = {"snapshot_gap",
                      .remedy = "restore them from a copy, or expire the snapshots "
                                "before the gap; after a rollback, roll back to the last of those"};
    FM_TRY(numbered_path(&fault.file, w->v, w->branch->snapshot_folder, "snapshot", ids[0], err));
    return fm_verify_fault(w->v, fault, NULL, err,
                           "there are no snapshots between %" PRId64 " and %" PRId64, below, above);
}

/* The hint is written after its snapshot, and a rollback removes it first. */
static fm_status check_hint(branch_walk *w, fm_error *err)
{
    fm_verifier *v = w->v;
    const char *folder = w->branch->snapshot_folder;
    int64_t hints[2] = {0};
    bool exists = false;
    for (size_t i = 0; i < FM_COUNT_OF(hints); i++) {
        FM_TRY(fm_branch_read_latest_hint(&hints[i], v->run->table, w->branch, err));
        if (hints[i] <= (w->ids.count ? w->ids.items[w->ids.count - 1] : 0))
            return FM_OK;
        if (!i)
            FM_TRY(has_snapshot(&exists, w, hints[0], err));
    }
    fm_longs ids;
    FM_TRY(fm_table_list_ids(&ids, &v->root.scratch, v->run->table, folder, "snapshot-", err));
    if (exists || hints[0] != hints[1] || (ids.count && ids.items[ids.count - 1] >= hints[0]))
        return FM_OK;
    fm_fault fault = {"missing_file"};
    FM_TRY(fm_arena_printf(&fault.remedy, &v->run->arena, err,
                           "restore it from a copy, or give up its commit and remove %s/LATEST",
                           folder));
    FM_TRY(numbered_path(&fault.file, v, folder, "snapshot", hints[0], err));
    return fm_verify_fault(v, fault, NULL, err, "it is missing, though %s/LATEST names it", folder);
}

static fm_status check_series(branch_walk *w, fm_error *err)
{
    for (size_t i = 1; i < w->ids.count; i++)
        if (w->ids.items[i] - w->ids.items[i - 1] > 1)
            FM_TRY(check_gap(w, w->ids.items[i - 1], w->ids.items[i], err));
    return check_hint(w, err);
}

/* Roots are listed first, so that the schemas are at least as new as they are. */
static fm_status begin_branch(branch_walk *w, fm_error *err)
{
    fm_verifier *v = w->v;
    fm_table *table = v->run->table;
    end_root(v, w->branch);
    FM_TRY(
        fm_table_list_ids(&w->ids, &v->arena, table, w->branch->snapshot_folder, "snapshot-", err));
    FM_TRY(fm_table_list_names(&w->tags, &v->arena, table, w->branch->tag_folder, "tag-", err));
    FM_SORT(&w->tags, fm_compare_names);
    FM_TRY(read_schemas(w, err));
    if (w->branch->name || !w->schemas.count)
        return FM_OK;
    /* Refuses a kind of table that we would misjudge. */
    return fm_view_of_new_table(&v->root.view, table, w->schemas.items[w->schemas.count - 1], err);
}

static fm_status check_branch(branch_walk *w, fm_error *err)
{
    size_t fault_count = w->v->out->faults.count;
    FM_TRY(check_series(w, err));
    if (!w->branch->name && !w->ids.count && w->v->out->faults.count == fault_count)
        FM_TRY(fm_check_no_hidden_history(w->v->run->table, err));
    for (size_t i = w->ids.count; i--;)
        FM_TRY(check_root(w, (fm_pin){w->ids.items[i]}, err));
    for (size_t i = 0; i < w->tags.count; i++)
        FM_TRY(check_root(w, (fm_pin){.tag = w->tags.items[i] + strlen("tag-")}, err));
    /* An expiry that Paimon was told to run shows only once it has removed the oldest snapshot. */
    bool has_oldest = true;
    if (w->ids.count && w->v->out->faults.count > fault_count)
        FM_TRY(has_snapshot(&has_oldest, w, w->ids.items[0], err));
    w->was_overtaken |= !has_oldest;
    return FM_OK;
}

static fm_status check_pinned(branch_walk *w, fm_pin pin, fm_error *err)
{
    bool is_listed = false;
    for (size_t i = 0; pin.tag && i < w->tags.count; i++)
        is_listed |= strcmp(w->tags.items[i] + strlen("tag-"), pin.tag) == 0;
    for (size_t i = 0; !pin.tag && i < w->ids.count; i++)
        is_listed |= w->ids.items[i] == pin.snapshot_id;
    /* Opening it words the error. */
    if (!is_listed)
        FM_TRY(fm_view_open(&w->v->run->view, w->v->run->table, pin, err));
    FM_TRY(is_listed ? check_root(w, pin, err) : FM_OK);
    const fm_verify_counts *checked = &w->v->out->checked;
    w->was_overtaken = !checked->snapshots && !checked->tags;
    return FM_OK;
}

static fm_status walk(bool *was_overtaken, fm_verifier *v, fm_error *err)
{
    fm_pin only = v->request->only;
    bool is_pinned = only.tag || only.snapshot_id;
    fm_branches branches;
    FM_TRY(fm_branches_list(&branches, v->run, err));
    for (size_t i = 0; i < (is_pinned ? 1 : branches.count); i++) {
        branch_walk w = {v, &branches.items[i]};
        FM_TRY(begin_branch(&w, err));
        FM_TRY(is_pinned ? check_pinned(&w, only, err) : check_branch(&w, err));
        v->out->checked.branches += i > 0;
        *was_overtaken |= w.was_overtaken;
    }
    return fm_verify_add_notes(v, err);
}

/* A walk that an expiry overtakes may have missed files, or blamed the wrong ones, and starts
 * again. */
fm_status fm_op_verify(fm_verify_result *out, fm_run *run, const fm_verify_request *request,
                       fm_error *err)
{
    for (int walks = 0; walks < MOST_WALKS; walks++) {
        fm_verifier v = {run, request, out, {.ctx = run->ctx}, .held_arena.ctx = run->ctx};
        bool was_overtaken = false;
        v.checked.arena = v.reported.arena = &v.arena;
        v.root.scratch.ctx = run->ctx;
        *out = (fm_verify_result){0};
        fm_view_free(run->view);
        run->view = NULL;
        fm_status status = walk(&was_overtaken, &v, err);
        end_root(&v, NULL);
        fm_verify_release_manifests(&v);
        fm_arena_release(&v.arena);
        if (status != FM_OK || !was_overtaken)
            return status;
    }
    return fm_run_note(&out->notes, run, err,
                       "snapshots expired during each of three checks, so this one may be "
                       "incomplete; tag the newest snapshot and verify the tag");
}

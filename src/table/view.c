#include "table/view.h"

#include "meta/stats.h"
#include "table/catalog_signs.h"
#include "table/manifest_prefetch.h"
#include "table/settings.h"

enum {
    MOST_TRIES = 5
};

static fm_status new_view(fm_view **out, fm_table *table, fm_error *err)
{
    FM_TRY(FM_NEW(*out, table->ctx, 1, err));
    (*out)->table = fm_table_retain(table);
    (*out)->arena.ctx = table->ctx;
    return fm_table_path(&(*out)->index_folder, &(*out)->arena, table, "index", "", err);
}

void fm_view_free(fm_view *view)
{
    if (!view)
        return;
    fm_table *table = view->table;
    fm_arena_release(&view->arena);
    fm_free(table->ctx, view);
    fm_table_release(table);
}

static fm_status keep_or_free(fm_view **view, fm_status status)
{
    if (status != FM_OK) {
        fm_view_free(*view);
        *view = NULL;
    }
    return status;
}

static fm_status no_such_snapshot(fm_view *view, fm_pin pin, fm_error *err)
{
    if (pin.tag)
        return FM_FAIL(err, FM_NOT_FOUND,
                       "%s has no tag '%s'; `floodmark snapshots` lists the tags",
                       view->table->root, pin.tag);
    fm_longs ids;
    FM_TRY(fm_table_list_ids(&ids, &view->arena, view->table, "snapshot", "snapshot-", err));
    fm_error_set(err, FM_NOT_FOUND, "%s has no snapshot %" PRId64, view->table->root,
                 pin.snapshot_id);
    if (ids.count)
        fm_error_append(err, "; its snapshots are %" PRId64 " to %" PRId64, ids.items[0],
                        ids.items[ids.count - 1]);
    return FM_NOT_FOUND;
}

static fm_status pin_snapshot(fm_view *view, fm_pin pin, fm_error *err)
{
    fm_arena *arena = &view->arena;
    if (!pin.tag && !pin.snapshot_id)
        return fm_table_read_latest(&view->snapshot, arena, view->table, err);
    fm_status status = FM_NOT_FOUND;
    if (!pin.tag) {
        status = fm_table_read_snapshot(&view->snapshot, arena, view->table, pin.snapshot_id, err);
    } else if (!strchr(pin.tag, '/')) {
        const char *name;
        FM_TRY(fm_arena_printf(&name, arena, err, "tag-%s", pin.tag));
        status = fm_table_read_snapshot_at(&view->snapshot, arena, view->table, "tag", name, err);
    }
    return status == FM_NOT_FOUND ? no_such_snapshot(view, pin, err) : status;
}

static fm_status use_schema(fm_view *view, const fm_schema *schema, fm_error *err)
{
    const fm_options *layers[] = {&schema->options, &view->table->overrides};
    for (size_t i = 0; i < FM_COUNT_OF(layers); i++)
        for (size_t j = 0; j < layers[i]->count; j++)
            FM_TRY(fm_options_set(&view->options, &view->arena, layers[i]->items[j].key,
                                  layers[i]->items[j].value, err));
    view->schema = schema;
    view->resolver = fm_resolver_of(&view->arena, &view->schemas, schema);
    fm_status status = fm_settings_check_overrides(&schema->options, &view->table->overrides, err);
    if (status == FM_OK)
        status = fm_settings_check_readable(schema, &view->options, err);
    return FM_WRAP(err, status, "%s", view->table->root);
}

/* The snapshot is read first, so that the schemas are at least as new as it is. */
static fm_status open_view(fm_view *view, fm_pin pin, fm_error *err)
{
    fm_table *table = view->table;
    FM_TRY(pin_snapshot(view, pin, err));
    FM_TRY(fm_table_read_schemas(&view->schemas, &view->arena, table, err));
    const fm_snapshot *snapshot = view->snapshot;
    if (!view->schemas.count && !snapshot)
        return fm_table_missing(table, err);
    if (snapshot && ((uint64_t)snapshot->schema_id >= view->schemas.count ||
                     !view->schemas.items[snapshot->schema_id]))
        return FM_FAIL(err, FM_CORRUPT,
                       "%s/schema/schema-%" PRId64 " is missing; restore it from a copy",
                       table->root, snapshot->schema_id);
    bool travels = snapshot && (pin.tag || pin.snapshot_id);
    size_t schema_id = travels ? (size_t)snapshot->schema_id : view->schemas.count - 1;
    FM_TRY(use_schema(view, view->schemas.items[schema_id], err));
    if (!snapshot)
        return fm_check_no_hidden_history(table, err);
    FM_TRY(fm_prefetch_lists(table, snapshot, err));
    FM_TRY(fm_table_read_list(&view->manifests, &view->arena, table, snapshot->base, err));
    return fm_table_read_list(&view->manifests, &view->arena, table, snapshot->delta, err);
}

static bool is_superseded(fm_view *view)
{
    const fm_snapshot *latest;
    fm_error ignored;
    return view->snapshot &&
           fm_table_read_latest(&latest, &view->arena, view->table, &ignored) == FM_OK && latest &&
           latest->id != view->snapshot->id;
}

/* The newest snapshot can be replaced and expire before its lists are read. */
fm_status fm_view_open(fm_view **out, fm_table *table, fm_pin pin, fm_error *err)
{
    for (int tries = 1;; tries++) {
        fm_status status = new_view(out, table, err);
        if (status == FM_OK)
            status = open_view(*out, pin, err);
        if (status != FM_NOT_FOUND || pin.tag || pin.snapshot_id || tries == MOST_TRIES ||
            !is_superseded(*out))
            return keep_or_free(out, status);
        fm_view_free(*out);
    }
}

fm_status fm_view_of_new_table(fm_view **out, fm_table *table, const fm_schema *schema,
                               fm_error *err)
{
    fm_status status;
    FM_CHECK(new_view(out, table, err));
    FM_CHECK(FM_PUSH(&(*out)->schemas, &(*out)->arena, schema, err));
    status = use_schema(*out, schema, err);
done:
    return keep_or_free(out, status);
}

fm_status fm_view_load_indexes(fm_view *view, fm_error *err)
{
    if (view->has_indexes)
        return FM_OK;
    if (view->snapshot && view->snapshot->index_manifest)
        FM_TRY(fm_table_read_index_manifest(&view->index_entries, &view->arena, view->table,
                                            view->snapshot->index_manifest, err));
    fm_status status = fm_indexes_collect(&view->indexes, &view->index_entries,
                                          &view->resolver.partitions, view->schema, err);
    if (status == FM_OK)
        status =
            fm_deletion_vectors_collect(&view->vectors, &view->arena, &view->index_entries, err);
    view->has_indexes = status == FM_OK;
    return FM_WRAP(err, status, "%s", view->table->root);
}

typedef struct place {
    const fm_schema *schema;
    const fm_manifest_ref *ref;
    const fm_file *file; /* if there is no `ref` */
} place;

static fm_bounds bounds_of_place(void *state, const fm_field *field)
{
    const place *at = state;
    return at->ref ? fm_manifest_bounds(at->ref, at->schema, field)
                   : fm_place_bounds(at->file->partition, at->file->rows, at->schema, field);
}

static fm_status choose_manifests(fm_manifest_refs *out, fm_view *view, const fm_predicate *filter,
                                  fm_error *err)
{
    *out = filter ? (fm_manifest_refs){0} : view->manifests;
    for (size_t i = 0; filter && i < view->manifests.count; i++) {
        const fm_manifest_ref *ref = &view->manifests.items[i];
        if (fm_predicate_may_pass(filter, bounds_of_place, &(place){view->schema, ref}))
            FM_TRY(FM_PUSH(out, &view->arena, *ref, err));
    }
    return FM_OK;
}

/* A file that cannot pass may have been deleted in a manifest that was skipped, so it must go. One
 * that can pass has every entry of its group, and its DELETE entry, in manifests that can too. */
static void choose_files(fm_view *view, const fm_predicate *filter)
{
    fm_file *files = view->files.items;
    size_t kept = 0;
    for (size_t i = 0; i < view->files.count; i++)
        if (fm_predicate_may_pass(filter, bounds_of_place, &(place){view->schema, NULL, &files[i]}))
            files[kept++] = files[i];
    view->files.count = kept;
}

static fm_status resolve_files(fm_view *view, const fm_live_entries *live,
                               const fm_predicate *filter, fm_error *err)
{
    fm_arena *arena = &view->arena;
    FM_TRY(FM_ARENA_NEW(view->files.items, arena, live->count, err));
    view->files.count = live->count;
    FM_TRY(fm_files_resolve(view->files.items, &view->resolver, live->items, live->count, err));
    if (filter)
        choose_files(view, filter);
    view->data = (fm_data_state){fm_view_snapshot_id(view), view->schema, &view->schemas};
    return fm_groups_build(&view->data.groups, arena, view->files.items, view->files.count, err);
}

static fm_status load_files(fm_view *view, fm_kept_stats stats, const fm_predicate *filter,
                            fm_error *err)
{
    if (view->has_files)
        return FM_OK;
    fm_manifest_refs refs;
    fm_manifest *loaded;
    fm_live_entries live;
    FM_TRY(choose_manifests(&refs, view, filter, err));
    FM_TRY(fm_manifests_load(&loaded, &view->arena, view->table, &refs, stats, err));
    FM_TRY(fm_manifests_live(&live, &view->arena, loaded, refs.count, err));
    FM_TRY(fm_view_load_indexes(view, err));
    fm_status status = resolve_files(view, &live, filter, err);
    view->has_files = status == FM_OK;
    view->loaded = view->has_files && !filter ? loaded : NULL;
    return FM_WRAP(err, status, "%s", view->table->root);
}

fm_status fm_view_load_files(fm_view *view, fm_error *err)
{
    return load_files(view, (fm_kept_stats){0}, NULL, err);
}

fm_status fm_view_load_with_stats(fm_view *view, const fm_ints *field_ids, fm_error *err)
{
    return load_files(view, (fm_kept_stats){*field_ids, &view->schemas}, NULL, err);
}

fm_status fm_view_load_for_scan(fm_view *view, const fm_predicate *predicate, bool prunes,
                                fm_error *err)
{
    fm_ints ids = {0};
    fm_kept_stats stats = {.schemas = &view->schemas};
    bool tests_place = false;
    if (predicate)
        FM_TRY(fm_predicate_fields(&ids, &view->arena, predicate, err));
    for (size_t i = 0; i < ids.count; i++) {
        int32_t id = ids.items[i];
        if (id == FM_ROW_ID_FIELD_ID || fm_type_field_with_id(&view->schema->partition, id))
            tests_place = true;
        else
            FM_TRY(FM_PUSH(&stats.field_ids, &view->arena, id, err));
    }
    return load_files(view, stats, prunes && tests_place ? predicate : NULL, err);
}

fm_status fm_view_with_files(fm_data_state *out, fm_arena *arena, fm_view *view,
                             const fm_entries *added, fm_error *err)
{
    fm_file *files;
    size_t count = view->files.count;
    FM_TRY(FM_ARENA_NEW(files, arena, count + added->count, err));
    fm_copy(files, view->files.items, count * sizeof *files);
    for (size_t i = 0; i < added->count; i++)
        FM_TRY(fm_file_resolve(&files[count++], &view->resolver, &added->items[i], err));
    *out = view->data;
    out->snapshot_id++;
    return fm_groups_build(&out->groups, arena, files, count, err);
}

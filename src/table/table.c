#include "table/table.h"

#include <stdio.h>

/* Room for "snapshot-" and any id. */
enum {
    NAME_BYTES = 40
};

fm_status fm_table_new(fm_table **out, fm_context *ctx, fm_storage *storage, const char *location,
                       fm_error *err)
{
    *out = NULL;
    fm_table *table;
    if (FM_NEW(table, ctx, 1, err) != FM_OK) {
        fm_storage_free(storage);
        return FM_NO_MEMORY;
    }
    table->ctx = table->arena.ctx = fm_context_retain(ctx);
    table->storage = storage;
    atomic_init(&table->references, 1);
    fm_bytes root = fm_bytes_of(location);
    while (root.size > 1 && root.data[root.size - 1] == '/')
        root.size--;
    fm_status status = root.size ? fm_arena_text(&table->root, &table->arena, root, err)
                                 : FM_FAIL(err, FM_INVALID, "the table's location is empty");
    if (status == FM_OK && !storage)
        status = fm_storage_open(&table->storage, ctx, location, err);
    if (status == FM_OK)
        *out = table;
    else
        fm_table_release(table);
    return status;
}

fm_table *fm_table_retain(fm_table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void fm_table_release(fm_table *table)
{
    if (!table || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    fm_context *ctx = table->ctx;
    fm_storage_free(table->storage);
    fm_arena_release(&table->arena);
    fm_free(ctx, table);
    fm_context_release(ctx);
}

fm_status fm_table_path(const char **out, fm_arena *arena, const fm_table *table,
                        const char *folder, const char *name, fm_error *err)
{
    return fm_arena_printf(out, arena, err, "%s/%s%s%s", table->root, folder, *name ? "/" : "",
                           name);
}

static int ascending(const void *a, const void *b)
{
    return FM_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* A folder on a disk that is not mounted would list as empty, and its tags would keep nothing. */
static fm_status check_links_lead_on(const fm_table *table, const char *folder, fm_arena *arena,
                                     fm_error *err)
{
    for (const char *end = folder; *end; end += *end == '/') {
        fm_object about = {0};
        const char *path;
        bool exists = true;
        end += strcspn(end, "/");
        FM_TRY(fm_arena_printf(&path, arena, err, "%s/%.*s", table->root, (int)(end - folder),
                               folder));
        FM_TRY(fm_storage_inspect(&about, table->storage, path, err));
        if (about.is_link)
            FM_TRY(fm_storage_exists(&exists, table->storage, path, err));
        if (!exists)
            return FM_FAIL(err, FM_IO,
                           "%s is a symbolic link that leads nowhere; restore or mount its target, "
                           "or remove the link",
                           path);
    }
    return FM_OK;
}

fm_status fm_table_list_names(fm_names *out, fm_arena *arena, const fm_table *table,
                              const char *folder, const char *prefix, fm_error *err)
{
    *out = (fm_names){0};
    const char *path;
    fm_objects objects = {0};
    FM_TRY(fm_table_path(&path, arena, table, folder, "", err));
    FM_TRY(table->storage->ops->list(&objects, table->storage, path, arena, err));
    if (!objects.count)
        FM_TRY(check_links_lead_on(table, folder, arena, err));
    for (size_t i = 0; i < objects.count; i++)
        if (fm_text_starts_with(objects.items[i].name, prefix))
            FM_TRY(FM_PUSH(out, arena, objects.items[i].name, err));
    return FM_OK;
}

fm_status fm_table_list_ids(fm_longs *out, fm_arena *arena, const fm_table *table,
                            const char *folder, const char *prefix, fm_error *err)
{
    *out = (fm_longs){0};
    fm_names names;
    FM_TRY(fm_table_list_names(&names, arena, table, folder, prefix, err));
    for (size_t i = 0; i < names.count; i++) {
        int64_t id;
        if (fm_bytes_to_int64(&id, fm_bytes_of(names.items[i] + strlen(prefix))) && id >= 0)
            FM_TRY(FM_PUSH(out, arena, id, err));
    }
    FM_SORT(out, ascending);
    return FM_OK;
}

typedef fm_status (*decode_fn)(void *out, fm_arena *arena, fm_bytes file, fm_error *err);

/* `size_bytes` is what the file's referrer records, or FM_NULL_LONG. An Avro file that is cut
 * between two blocks is otherwise well formed. */
static fm_status read_file(void *out, fm_arena *arena, const fm_table *table, const char *folder,
                           const char *name, int64_t size_bytes, decode_fn decode, fm_error *err)
{
    fm_buf bytes = {.ctx = table->ctx};
    const char *path;
    fm_status status;
    FM_CHECK(fm_table_path(&path, arena, table, folder, name, err));
    FM_CHECK(table->storage->ops->read_all(&bytes, table->storage, path, err));
    if (size_bytes != FM_NULL_LONG && (uint64_t)size_bytes != bytes.size)
        status = FM_FAIL(err, FM_CORRUPT, "it has %zu bytes, where the table records %" PRId64,
                         bytes.size, size_bytes);
    else
        status = decode(out, arena, fm_buf_view(&bytes), err);
    if (status == FM_CORRUPT)
        fm_error_append(err, "; restore the file from a copy");
    status = FM_WRAP(err, status, "%s", path);
done:
    fm_buf_release(&bytes);
    return status;
}

static fm_status decode_schema(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    return fm_schema_parse(out, arena, file, err);
}

static fm_status decode_snapshot(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    return fm_snapshot_parse(out, arena, file, err);
}

static fm_status decode_list(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    return fm_manifest_list_decode(out, arena, file, err);
}

typedef struct manifest_use {
    fm_manifest_fn use;
    void *state;
} manifest_use;

static fm_status open_manifest(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    const manifest_use *user = out;
    fm_avro_file opened;
    FM_TRY(fm_avro_open(&opened, arena, file, err));
    return user->use(user->state, &opened, err);
}

static fm_status decode_index_manifest(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    return fm_index_manifest_decode(out, arena, file, err);
}

/* A hint that cannot be read or parsed is no hint. */
static fm_status decode_hint(void *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    (void)arena, (void)err;
    int64_t id;
    if (fm_bytes_to_int64(&id, file) && id < INT64_MAX)
        *(int64_t *)out = id;
    return FM_OK;
}

static fm_status misnamed(const fm_table *table, const char *folder, const char *name, int64_t id,
                          fm_error *err)
{
    return FM_FAIL(err, FM_CORRUPT,
                   "%s/%s/%s holds the id %" PRId64 "; restore the file from a copy", table->root,
                   folder, name, id);
}

fm_status fm_table_read_schemas(fm_schemas *out, fm_arena *arena, const fm_table *table,
                                fm_error *err)
{
    *out = (fm_schemas){0};
    fm_longs ids;
    FM_TRY(fm_table_list_ids(&ids, arena, table, "schema", "schema-", err));
    for (size_t i = 0; i < ids.count; i++) {
        char name[NAME_BYTES];
        const fm_schema *schema;
        (void)snprintf(name, sizeof name, "schema-%" PRId64, ids.items[i]);
        FM_TRY(read_file(&schema, arena, table, "schema", name, FM_NULL_LONG, decode_schema, err));
        if (schema->id != ids.items[i] || schema->id > FM_MOST_SCHEMA_ID)
            return misnamed(table, "schema", name, schema->id, err);
        while (out->count <= (size_t)schema->id)
            FM_TRY(FM_PUSH(out, arena, NULL, err));
        out->items[schema->id] = schema;
    }
    return FM_OK;
}

fm_status fm_table_missing(const fm_table *table, fm_error *err)
{
    return FM_FAIL(err, FM_NOT_FOUND,
                   "%s is not a Paimon table: it has no schema/schema-0; give the table's own "
                   "folder, such as warehouse/db.db/name",
                   table->root);
}

fm_status fm_table_read_snapshot_at(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                                    const char *folder, const char *name, fm_error *err)
{
    return read_file(out, arena, table, folder, name, FM_NULL_LONG, decode_snapshot, err);
}

fm_status fm_table_read_snapshot(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                                 int64_t id, fm_error *err)
{
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof name, "snapshot-%" PRId64, id);
    FM_TRY(fm_table_read_snapshot_at(out, arena, table, "snapshot", name, err));
    return (*out)->id == id ? FM_OK : misnamed(table, "snapshot", name, (*out)->id, err);
}

fm_status fm_table_read_hint(int64_t *id, fm_arena *arena, const fm_table *table, const char *name,
                             fm_error *err)
{
    return read_file(id, arena, table, "snapshot", name, FM_NULL_LONG, decode_hint, err);
}

/* FM_NOT_FOUND unless the hint names a snapshot that exists and has no successor. Expiry goes
 * oldest first, so the successor is looked for before the snapshot is read. */
static fm_status follow_hint(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                             fm_error *err)
{
    int64_t id = 0;
    const char *next_path;
    bool has_successor;
    FM_TRY(fm_table_read_hint(&id, arena, table, "LATEST", err));
    FM_TRY(fm_arena_printf(&next_path, arena, err, "%s/snapshot/snapshot-%" PRId64, table->root,
                           id + 1));
    FM_TRY(fm_storage_exists(&has_successor, table->storage, next_path, err));
    return has_successor ? FM_NOT_FOUND : fm_table_read_snapshot(out, arena, table, id, err);
}

fm_status fm_table_read_latest(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                               fm_error *err)
{
    fm_status status = follow_hint(out, arena, table, err);
    /* The newest listed snapshot can expire before it is read. */
    for (int tries = 0; status == FM_NOT_FOUND && tries < 5; tries++) {
        fm_longs ids;
        FM_TRY(fm_table_list_ids(&ids, arena, table, "snapshot", "snapshot-", err));
        *out = NULL;
        status = ids.count
                     ? fm_table_read_snapshot(out, arena, table, ids.items[ids.count - 1], err)
                     : FM_OK;
    }
    return status;
}

void fm_table_write_hint(const fm_table *table, const char *name, int64_t id)
{
    fm_arena arena = {.ctx = table->ctx};
    fm_error ignored;
    const char *path;
    char text[NAME_BYTES];
    (void)snprintf(text, sizeof text, "%" PRId64, id);
    if (fm_table_path(&path, &arena, table, "snapshot", name, &ignored) == FM_OK)
        (void)table->storage->ops->replace(table->storage, path, fm_bytes_of(text), &ignored);
    fm_arena_release(&arena);
}

static bool is_last_snapshot(const fm_table *table, int64_t id, fm_arena *arena)
{
    const char *path;
    fm_error ignored;
    bool exists[2];
    for (int after = 1; after >= 0; after--)
        if (fm_arena_printf(&path, arena, &ignored, "%s/snapshot/snapshot-%" PRId64, table->root,
                            id + after) != FM_OK ||
            fm_storage_exists(&exists[after], table->storage, path, &ignored) != FM_OK)
            return true;
    return exists[0] && !exists[1];
}

/* Java believes the hint if the snapshot after it is absent, even if both have expired. A writer
 * that stalled must not leave such a hint, so this looks before it writes, and again after. */
void fm_table_write_latest(const fm_table *table, int64_t id)
{
    fm_arena arena = {.ctx = table->ctx};
    fm_error ignored;
    for (int writes = 0; writes < 3; writes++) {
        fm_longs ids;
        if (is_last_snapshot(table, id, &arena)) {
            if (writes)
                break;
        } else if (fm_table_list_ids(&ids, &arena, table, "snapshot", "snapshot-", &ignored) ==
                       FM_OK &&
                   ids.count) {
            id = ids.items[ids.count - 1];
        }
        fm_table_write_hint(table, "LATEST", id);
    }
    fm_arena_release(&arena);
}

static fm_status read_metadata(void *out, fm_arena *arena, const fm_table *table, const char *name,
                               int64_t size_bytes, decode_fn decode, fm_error *err)
{
    fm_status status = read_file(out, arena, table, "manifest", name, size_bytes, decode, err);
    if (status == FM_NOT_FOUND)
        fm_error_append(err, FM_EXPIRED_ADVICE);
    return status;
}

fm_status fm_table_read_list(fm_manifest_refs *out, fm_arena *arena, const fm_table *table,
                             fm_list_ref list, fm_error *err)
{
    return read_metadata(out, arena, table, list.name, list.size_bytes, decode_list, err);
}

fm_status fm_table_open_manifest(const fm_table *table, const fm_manifest_ref *ref,
                                 fm_manifest_fn use, void *state, fm_error *err)
{
    fm_arena scratch = {.ctx = table->ctx};
    fm_status status = read_metadata(&(manifest_use){use, state}, &scratch, table, ref->name,
                                     ref->size_bytes, open_manifest, err);
    fm_arena_release(&scratch);
    return status;
}

fm_status fm_table_read_index_manifest(fm_index_entries *out, fm_arena *arena,
                                       const fm_table *table, const char *name, fm_error *err)
{
    return read_metadata(out, arena, table, name, FM_NULL_LONG, decode_index_manifest, err);
}

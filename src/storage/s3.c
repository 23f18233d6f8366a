/* Opening the store, and the operations that are one plain request. */
#include "storage/s3.h"

#include "storage/s3_address.h"
#include "storage/s3_store.h"

fm_status fm_s3_do(fm_s3_store *store, fm_s3_request request, fm_error *err)
{
    fm_status status = fm_s3_perform(&store->client, &request, 1, err);
    fm_s3_requests_release(&request, 1);
    return status;
}

static fm_status s3_size(uint64_t *size_bytes, fm_storage *storage, const char *path, fm_error *err)
{
    fm_s3_store *store = (fm_s3_store *)storage;
    fm_s3_request head = {"HEAD", path, "open"};
    fm_status status = fm_s3_perform(&store->client, &head, 1, err);
    fm_s3_requests_release(&head, 1);
    FM_TRY(status);
    if (head.reply.content_bytes < 0)
        return FM_FAIL(err, FM_IO, "cannot open %s: the server does not say how large it is", path);
    *size_bytes = (uint64_t)head.reply.content_bytes;
    pthread_mutex_lock(&store->sized_lock);
    store->sized_path_hash = fm_bytes_hash(fm_bytes_of(path));
    memcpy(store->sized_etag, head.reply.etag, sizeof store->sized_etag);
    pthread_mutex_unlock(&store->sized_lock);
    return FM_OK;
}

static bool was_replaced(fm_s3_store *store, const fm_s3_request *get)
{
    pthread_mutex_lock(&store->sized_lock);
    bool differs = store->sized_path_hash == fm_bytes_hash(fm_bytes_of(get->path)) &&
                   *store->sized_etag && *get->reply.etag &&
                   strcmp(store->sized_etag, get->reply.etag) != 0;
    pthread_mutex_unlock(&store->sized_lock);
    return differs;
}

static fm_status check_fetched(fm_fetch *fetch, fm_s3_store *store, const fm_s3_request *get,
                               fm_error *err)
{
    const fm_s3_reply *reply = &get->reply;
    uint64_t end = get->range.offset + get->range.size_bytes;
    bool is_whole = reply->status == FM_HTTP_OK;
    int64_t object_bytes = is_whole ? (int64_t)reply->filled_bytes : reply->object_bytes;
    if (reply->status != FM_HTTP_BAD_RANGE)
        FM_TRY(fm_s3_check(&store->client, get, err));
    if (was_replaced(store, get))
        return FM_FAIL(err, FM_IO, "%s was replaced while it was being read; run the command again",
                       get->path);
    bool is_in_place = get->range.offset == (is_whole ? 0 : (uint64_t)reply->range_offset);
    if (reply->status == FM_HTTP_BAD_RANGE || (is_in_place && (uint64_t)object_bytes < end))
        return FM_FAIL(err, FM_CORRUPT,
                       "%s ends before byte %" PRIu64
                       ": it is cut short or damaged; restore it from a copy",
                       get->path, end);
    if (!is_in_place || reply->filled_bytes != get->range.size_bytes)
        return FM_FAIL(err, FM_IO,
                       "cannot read %s: the server sent other bytes than were asked for",
                       get->path);
    fetch->object_bytes = (uint64_t)object_bytes; /* huge if the server does not say */
    return FM_OK;
}

static fm_status fetch_ranges(void *state, fm_fetch *fetches, size_t count, bool needed,
                              fm_error *err)
{
    fm_s3_store *store = state;
    fm_s3_request *gets;
    fm_error ignored;
    FM_TRY(FM_NEW(gets, store->storage.ctx, count, err));
    for (size_t i = 0; i < count; i++)
        gets[i] = (fm_s3_request){"GET", fetches[i].path, "read", .range = fetches[i].range};
    fm_status status = fm_s3_send(&store->client, gets, count, err);
    for (size_t i = 0; status == FM_OK && i < count; i++)
        if (check_fetched(&fetches[i], store, &gets[i], needed ? err : &ignored) != FM_OK && needed)
            status = err->status;
    fm_s3_requests_release(gets, count);
    fm_free(store->storage.ctx, gets);
    return status;
}

static fm_status s3_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                         size_t count, fm_error *err)
{
    return fm_range_cache_read(&((fm_s3_store *)storage)->cache, path, ranges, count, err);
}

static fm_status s3_prefetch(fm_storage *storage, fm_wanted *wanted, size_t count, fm_error *err)
{
    return fm_range_cache_prefetch(&((fm_s3_store *)storage)->cache, wanted, count, err);
}

static bool s3_has_fetched(fm_storage *storage, const char *path)
{
    return fm_range_cache_holds(&((fm_s3_store *)storage)->cache, path);
}

void fm_s3_forget_fetched(fm_storage *storage)
{
    fm_range_cache_forget(&((fm_s3_store *)storage)->cache, NULL);
}

/* What this fetches is not kept, since hints and snapshots come and go. */
static fm_status s3_read_all(fm_buf *out, fm_storage *storage, const char *path, fm_error *err)
{
    fm_s3_store *store = (fm_s3_store *)storage;
    if (fm_range_cache_take_whole(out, &store->cache, path))
        return FM_OK;
    fm_s3_request get = {"GET", path, "read"};
    fm_status status = fm_s3_perform(&store->client, &get, 1, err);
    if (status == FM_OK) {
        fm_buf_reserve(out, 1); /* callers expect memory even for no bytes */
        fm_buf_put_bytes(out, fm_buf_view(&get.reply.body));
        status = fm_buf_status(out, err);
    }
    fm_s3_requests_release(&get, 1);
    return status;
}

static fm_status s3_replace(fm_storage *storage, const char *path, fm_bytes bytes, fm_error *err)
{
    fm_s3_store *store = (fm_s3_store *)storage;
    FM_TRY(fm_s3_check_writable(store, err));
    return fm_s3_do(store, (fm_s3_request){"PUT", path, "replace", .body = bytes}, err);
}

static fm_status remove_some(fm_s3_store *store, const char *const *paths, size_t count,
                             fm_s3_request *deletes, fm_error *err)
{
    FM_TRY(fm_s3_check_writable(store, err));
    for (size_t i = 0; i < count; i++) {
        fm_range_cache_forget(&store->cache, paths[i]);
        deletes[i] = (fm_s3_request){"DELETE", paths[i], "delete", .outlasts_cancel = true};
    }
    fm_status status = fm_s3_send(&store->client, deletes, count, err);
    for (size_t i = 0; status == FM_OK && i < count; i++) {
        status = fm_s3_check(&store->client, &deletes[i], err);
        status = status == FM_NOT_FOUND ? FM_OK : status;
    }
    fm_s3_requests_release(deletes, count);
    return status;
}

static fm_status s3_remove(fm_storage *storage, const char *path, fm_error *err)
{
    fm_s3_request request; /* needs no allocation, as it may be tidying up after one failed */
    return remove_some((fm_s3_store *)storage, &path, 1, &request, err);
}

static fm_status s3_remove_many(fm_storage *storage, const char *const *paths, size_t count,
                                fm_error *err)
{
    fm_s3_request *deletes;
    FM_TRY(FM_NEW(deletes, storage->ctx, count, err));
    fm_status status = remove_some((fm_s3_store *)storage, paths, count, deletes, err);
    fm_free(storage->ctx, deletes);
    return status;
}

static void s3_free(fm_storage *storage)
{
    fm_s3_store *store = (fm_s3_store *)storage;
    fm_range_cache_release(&store->cache);
    fm_s3_client_release(&store->client);
    pthread_mutex_destroy(&store->probe_lock);
    pthread_mutex_destroy(&store->sized_lock);
    fm_arena_release(&store->arena);
    fm_free(storage->ctx, store);
}

static fm_status connect_store(fm_s3_store *store, const char *root, const fm_options *options,
                               fm_error *err)
{
    fm_s3_address address;
    if (root) {
        FM_TRY(fm_s3_address_parse(&address, &store->arena, root, err));
        FM_TRY(fm_arena_printf(&store->probe_path, &store->arena, err, "%s%s.floodmark-probe", root,
                               fm_text_ends_with(root, "/") ? "" : "/"));
    }
    FM_TRY(fm_s3_client_init(&store->client, &store->arena, options, err));
    if (store->client.settings.is_single_writer)
        store->probe_path = NULL;
    return FM_OK;
}

fm_status fm_s3_storage_open(fm_storage **out, fm_context *ctx, const char *root,
                             const fm_options *options, fm_error *err)
{
    static const fm_storage_ops ops = {
        .size = s3_size,
        .read = s3_read,
        .read_all = s3_read_all,
        .create = fm_s3_create,
        .publish = fm_s3_publish,
        .replace = s3_replace,
        .list = fm_s3_list,
        .remove = s3_remove,
        .free = s3_free,
        .prefetch = s3_prefetch,
        .has_fetched = s3_has_fetched,
        .remove_many = s3_remove_many,
    };
    *out = NULL;
    fm_s3_store *store;
    FM_TRY(FM_NEW(store, ctx, 1, err));
    store->storage = (fm_storage){&ops, ctx};
    store->arena.ctx = ctx;
    fm_status status = connect_store(store, root, options, err);
    if (status != FM_OK) {
        fm_arena_release(&store->arena);
        fm_free(ctx, store);
        return status;
    }
    fm_range_cache_init(&store->cache, ctx, fetch_ranges, store);
    pthread_mutex_init(&store->probe_lock, NULL);
    pthread_mutex_init(&store->sized_lock, NULL);
    *out = &store->storage;
    return FM_OK;
}

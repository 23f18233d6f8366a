#include "storage/storage.h"

enum {
    COPY_BLOCK_BYTES = 1 << 20,
    SMALLEST_WINDOW_BYTES = 256 << 10,
    LARGEST_WINDOW_BYTES = 32 << 20,
    SMALLEST_TAIL_BYTES = 256 << 10,
    TAIL_SHARE = 256 /* page indexes are a few thousandths of a Parquet file */
};

bool fm_storage_is_s3_path(const char *path)
{
    return fm_text_starts_with(path, "s3://") || fm_text_starts_with(path, "s3a://");
}

static size_t scheme_size_of(const char *path)
{
    return strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
}

fm_status fm_storage_check_no_password(const char *path, fm_error *err)
{
    const char *rest = path + scheme_size_of(path);
    if (!fm_text_starts_with(rest, "://"))
        return FM_OK;
    rest += strlen("://");
    rest += strcspn(rest, ":/");
    if (*rest != ':' || !strchr(rest, '@'))
        return FM_OK;
    return FM_FAIL(err, FM_INVALID,
                   "a location may have no credentials in it; write s3://BUCKET/PATH, and set "
                   "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
}

fm_status fm_storage_check_scheme(const char *path, fm_error *err)
{
    size_t scheme_size = scheme_size_of(path);
    FM_TRY(fm_storage_check_no_password(path, err));
    if (fm_text_starts_with(path + scheme_size, "://") && !fm_text_starts_with(path, "file:///") &&
        !fm_storage_is_s3_path(path))
        return FM_FAIL(
            err, FM_UNSUPPORTED,
            "%s: %.*s:// storage is not supported; use s3://, or a local or mounted folder", path,
            (int)scheme_size, path);
    return FM_OK;
}

fm_status fm_storage_open(fm_storage **out, fm_context *ctx, const char *location, fm_error *err)
{
    return fm_storage_open_with(out, ctx, location, NULL, err);
}

bool fm_storage_is_local_path(const char *path)
{
    path += fm_text_starts_with(path, "file:") ? strlen("file:") : 0;
    return path[0] == '/' && (path[1] != '/' || path[2] == '/'); /* two slashes start a host */
}

fm_status fm_storage_check_reach(const fm_storage *storage, const char *path, fm_error *err)
{
    (void)storage; /* each reaches every kind of store */
    if (fm_storage_is_local_path(path) || fm_storage_is_s3_path(path))
        return FM_OK;
    FM_TRY(fm_storage_check_scheme(path, err));
    return FM_FAIL(err, FM_UNSUPPORTED,
                   "%s is not supported as a location: it is neither an absolute path nor a file: "
                   "or s3: URI; use Paimon for this",
                   path);
}

void fm_storage_free(fm_storage *storage)
{
    if (storage)
        storage->ops->free(storage);
}

fm_status fm_storage_read_at(uint8_t *into, fm_storage *storage, const char *path, uint64_t offset,
                             size_t size_bytes, fm_error *err)
{
    fm_read_range range = {.offset = offset, .size_bytes = size_bytes};
    range.into = into;
    return storage->ops->read(storage, path, &range, 1, err);
}

fm_status fm_storage_exists(bool *out, fm_storage *storage, const char *path, fm_error *err)
{
    uint64_t size_bytes;
    fm_status status = storage->ops->size(&size_bytes, storage, path, err);
    *out = status == FM_OK;
    return status == FM_NOT_FOUND ? FM_OK : status;
}

static fm_status find_holder(fm_storage **out, fm_storage *storage, const char *path, fm_error *err)
{
    *out = storage;
    return storage->ops->route ? storage->ops->route(out, storage, path, err) : FM_OK;
}

fm_status fm_storage_inspect(fm_object *about, fm_storage *storage, const char *path, fm_error *err)
{
    FM_TRY(find_holder(&storage, storage, path, err));
    return storage->ops->inspect ? storage->ops->inspect(about, storage, path, err) : FM_OK;
}

bool fm_storage_is_remote(fm_storage *storage, const char *path)
{
    fm_error left_to_the_read;
    return find_holder(&storage, storage, path, &left_to_the_read) == FM_OK &&
           storage->ops->prefetch;
}

size_t fm_storage_window_bytes(const fm_context *ctx)
{
    size_t share = ctx->memory_bytes / 16 / FM_MAX(ctx->threads, 2);
    return FM_MIN(FM_MAX(share, SMALLEST_WINDOW_BYTES), LARGEST_WINDOW_BYTES);
}

fm_status fm_storage_prefetch(fm_storage *storage, fm_wanted *wanted, size_t count, fm_error *err)
{
    size_t remote_count = 0;
    for (size_t i = 0; i < count; i++)
        if (fm_storage_is_remote(storage, wanted[i].path))
            wanted[remote_count++] = wanted[i];
    if (!remote_count)
        return FM_OK;
    FM_TRY(find_holder(&storage, storage, wanted[0].path, err)); /* one kind of store is remote */
    return storage->ops->prefetch(storage, wanted, remote_count, err);
}

fm_status fm_storage_prefetch_tail(fm_storage *storage, const char *path, uint64_t size_bytes,
                                   fm_error *err)
{
    uint64_t tail_bytes = size_bytes <= FM_SMALL_FILE_BYTES
                              ? size_bytes
                              : FM_MAX(size_bytes / TAIL_SHARE, SMALLEST_TAIL_BYTES);
    tail_bytes = FM_MIN(tail_bytes, fm_storage_window_bytes(storage->ctx));
    return fm_storage_prefetch(storage, &(fm_wanted){path, size_bytes - tail_bytes, tail_bytes}, 1,
                               err);
}

bool fm_storage_has_fetched(fm_storage *storage, const char *path)
{
    fm_error left_to_the_read;
    return find_holder(&storage, storage, path, &left_to_the_read) == FM_OK &&
           storage->ops->has_fetched && storage->ops->has_fetched(storage, path);
}

fm_status fm_storage_remove_many(fm_storage *storage, const char *const *paths, size_t count,
                                 fm_error *err)
{
    for (size_t first = 0, end; first < count; first = end) {
        fm_storage *holder;
        FM_TRY(find_holder(&holder, storage, paths[first], err));
        end = first + 1;
        if (!holder->ops->remove_many) {
            FM_TRY(storage->ops->remove(storage, paths[first], err));
            continue;
        }
        while (end < count && fm_storage_is_remote(storage, paths[end]))
            end++;
        FM_TRY(holder->ops->remove_many(holder, paths + first, end - first, err));
    }
    return FM_OK;
}

fm_status fm_storage_sync_name(fm_storage *storage, const char *path, fm_error *err)
{
    FM_TRY(find_holder(&storage, storage, path, err));
    return storage->ops->sync_name ? storage->ops->sync_name(storage, path, err) : FM_OK;
}

fm_status fm_storage_retract(fm_storage *storage, const char *path, fm_error *err)
{
    fm_storage *holder;
    FM_TRY(find_holder(&holder, storage, path, err));
    fm_status status = storage->ops->remove(storage, path, err);
    bool is_there;
    if (status != FM_OK && fm_storage_exists(&is_there, storage, path, &(fm_error){0}) == FM_OK) {
        if (is_there)
            return status;
        status = FM_OK; /* only the reply was lost */
    }
    if (status == FM_OK)
        status = fm_storage_sync_name(holder, path, err);
    if (status == FM_OK)
        return FM_OK;
    fm_error_append(err, "; %s may or may not be gone", path);
    return err->status = FM_COMMIT_UNKNOWN;
}

bool fm_storage_lacked_room(const fm_error *err)
{
    return err->status == FM_IO && strstr(err->message, FM_NO_ROOM_ADVICE);
}

fm_status fm_storage_put(fm_storage *storage, const char *path, fm_bytes bytes, fm_error *err)
{
    fm_sink *sink;
    FM_TRY(storage->ops->create(&sink, storage, path, err));
    fm_status status = fm_sink_write(sink, bytes, err);
    if (status == FM_OK)
        status = fm_sink_finish(&sink, err);
    fm_sink_abort(&sink);
    return status;
}

void fm_storage_discard(fm_storage *storage, const char *path)
{
    fm_error ignored;
    (void)storage->ops->remove(storage, path, &ignored);
}

fm_status fm_sink_write(fm_sink *sink, fm_bytes bytes, fm_error *err)
{
    if (bytes.size)
        FM_TRY(sink->ops->write(sink, bytes, err));
    sink->size_bytes += bytes.size;
    return FM_OK;
}

fm_status fm_sink_copy(fm_sink *sink, fm_storage *from, const char *path, uint64_t offset,
                       uint64_t size_bytes, fm_error *err)
{
    uint64_t copied_bytes = 0;
    fm_storage *holder;
    FM_TRY(find_holder(&holder, from, path, err));
    if (sink->ops->copy)
        FM_TRY(sink->ops->copy(&copied_bytes, sink, holder, path, offset, size_bytes, err));
    sink->size_bytes += copied_bytes;

    fm_status status = FM_OK;
    fm_buf block = {.ctx = from->ctx};
    while (copied_bytes < size_bytes) {
        size_t step = FM_MIN(size_bytes - copied_bytes, COPY_BLOCK_BYTES);
        uint8_t *room = fm_buf_reserve(&block, step);
        FM_CHECK(fm_context_check(from->ctx, err));
        FM_CHECK(fm_buf_status(&block, err));
        FM_CHECK(fm_storage_read_at(room, from, path, offset + copied_bytes, step, err));
        FM_CHECK(fm_sink_write(sink, (fm_bytes){room, step}, err));
        copied_bytes += step;
    }
done:
    fm_buf_release(&block);
    return status;
}

fm_status fm_sink_finish(fm_sink **sink, fm_error *err)
{
    fm_sink *finished = *sink;
    *sink = NULL;
    return finished->ops->finish(finished, err);
}

void fm_sink_abort(fm_sink **sink)
{
    if (*sink)
        (*sink)->ops->abort(*sink);
    *sink = NULL;
}

/* The storage that fm_storage_open() gives. It hands each path to the back end of its scheme, since
 * a table's external files may be in another kind of store than the table. */
#include "storage/router.h"

#include <pthread.h>

#include "storage/local.h"
#include "storage/s3.h"

typedef struct router {
    fm_storage storage;
    fm_storage *local;
    pthread_mutex_t lock; /* guards the rest */
    fm_storage *s3;       /* opened when it is first needed */
    fm_arena arena;
    fm_options options;
} router;

static fm_status route(fm_storage **out, fm_storage *storage, const char *path, fm_error *err)
{
    router *r = (router *)storage;
    *out = r->local;
    if (!fm_storage_is_s3_path(path))
        return FM_OK;
    pthread_mutex_lock(&r->lock);
    fm_status status =
        r->s3 ? FM_OK : fm_s3_storage_open(&r->s3, storage->ctx, NULL, &r->options, err);
    *out = r->s3;
    pthread_mutex_unlock(&r->lock);
    return status;
}

static fm_status routed_size(uint64_t *size_bytes, fm_storage *storage, const char *path,
                             fm_error *err)
{
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->size(size_bytes, storage, path, err);
}

static fm_status routed_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                             size_t count, fm_error *err)
{
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->read(storage, path, ranges, count, err);
}

static fm_status routed_read_all(fm_buf *out, fm_storage *storage, const char *path, fm_error *err)
{
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->read_all(out, storage, path, err);
}

static fm_status routed_create(fm_sink **out, fm_storage *storage, const char *path, fm_error *err)
{
    *out = NULL;
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->create(out, storage, path, err);
}

static fm_status routed_publish(fm_outcome *outcome, fm_storage *storage, const char *path,
                                fm_bytes bytes, fm_error *err)
{
    *outcome = FM_OUTCOME_LOST;
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->publish(outcome, storage, path, bytes, err);
}

static fm_status routed_replace(fm_storage *storage, const char *path, fm_bytes bytes,
                                fm_error *err)
{
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->replace(storage, path, bytes, err);
}

static fm_status routed_list(fm_objects *out, fm_storage *storage, const char *folder,
                             fm_arena *arena, fm_error *err)
{
    FM_TRY(route(&storage, storage, folder, err));
    return storage->ops->list(out, storage, folder, arena, err);
}

static fm_status routed_remove(fm_storage *storage, const char *path, fm_error *err)
{
    FM_TRY(route(&storage, storage, path, err));
    return storage->ops->remove(storage, path, err);
}

static void router_free(fm_storage *storage)
{
    router *r = (router *)storage;
    fm_storage_free(r->local);
    fm_storage_free(r->s3);
    pthread_mutex_destroy(&r->lock);
    fm_arena_release(&r->arena);
    fm_free(storage->ctx, r);
}

void fm_storage_forget_fetched(fm_storage *storage)
{
    router *r = (router *)storage;
    if (storage->ops->free != router_free)
        return;
    pthread_mutex_lock(&r->lock);
    if (r->s3)
        fm_s3_forget_fetched(r->s3);
    pthread_mutex_unlock(&r->lock);
}

fm_status fm_storage_list_near(fm_objects *out, fm_storage *storage, const char *folder,
                               const char *name, fm_arena *arena, fm_error *err)
{
    if (storage->ops->free != router_free || !fm_storage_is_s3_path(folder))
        return storage->ops->list(out, storage, folder, arena, err);
    FM_TRY(route(&storage, storage, folder, err));
    return fm_s3_list_near(out, storage, folder, name, arena, err);
}

static fm_status set_up(router *r, const char *location, const fm_options *options, fm_error *err)
{
    fm_context *ctx = r->storage.ctx;
    for (size_t i = 0; options && i < options->count; i++) {
        fm_option copy;
        if (!fm_storage_is_option(options->items[i].key))
            continue;
        FM_TRY(fm_arena_text(&copy.key, &r->arena, fm_bytes_of(options->items[i].key), err));
        FM_TRY(fm_arena_text(&copy.value, &r->arena, fm_bytes_of(options->items[i].value), err));
        FM_TRY(FM_PUSH(&r->options, &r->arena, copy, err));
    }
    if (fm_storage_is_s3_path(location))
        FM_TRY(fm_s3_storage_open(&r->s3, ctx, location, &r->options, err));
    return fm_local_storage_open(&r->local, ctx, location, err);
}

fm_status fm_storage_open_with(fm_storage **out, fm_context *ctx, const char *location,
                               const fm_options *options, fm_error *err)
{
    static const fm_storage_ops ops = {
        .size = routed_size,
        .read = routed_read,
        .read_all = routed_read_all,
        .create = routed_create,
        .publish = routed_publish,
        .replace = routed_replace,
        .list = routed_list,
        .remove = routed_remove,
        .free = router_free,
        .route = route,
    };
    *out = NULL;
    router *r;
    FM_TRY(fm_storage_check_scheme(location, err));
    FM_TRY(FM_NEW(r, ctx, 1, err));
    r->storage = (fm_storage){&ops, ctx};
    r->arena.ctx = ctx;
    pthread_mutex_init(&r->lock, NULL);
    fm_status status = set_up(r, location, options, err);
    if (status == FM_OK)
        *out = &r->storage;
    else
        router_free(&r->storage);
    return status;
}

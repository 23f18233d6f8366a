/* Makes few requests out of many reads, for a store in which each request is a round trip. Ranges
 * that lie close are fetched as one, reading on from a fetch's end doubles the next one, and what
 * was fetched is kept until newer bytes need the room.
 *
 * Only objects that never change are read by range, so only damage makes bytes stale. Any thread
 * may call, and one that needs bytes which another is fetching waits for them. */
#ifndef FM_STORAGE_RANGE_CACHE_H
#define FM_STORAGE_RANGE_CACHE_H

#include <pthread.h>

#include "storage/storage.h"

typedef struct fm_fetch {
    const char *path;
    fm_read_range range;
    uint64_t object_bytes; /* set once the range is filled */
} fm_fetch;

/* Fills the ranges side by side. One that the store refuses fails the call if they are `needed`,
 * and is otherwise left unfilled. */
typedef fm_status (*fm_fetch_fn)(void *state, fm_fetch *fetches, size_t count, bool needed,
                                 fm_error *err);

typedef struct fm_range_cache {
    fm_context *ctx;
    fm_fetch_fn fetch;
    void *state;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t arrived;
    struct fm_cached_range *newest; /* by last use */
    size_t count;
    size_t size_bytes;
} fm_range_cache;

void fm_range_cache_init(fm_range_cache *cache, fm_context *ctx, fm_fetch_fn fetch, void *state);
void fm_range_cache_release(fm_range_cache *cache);

/* As `read` and `prefetch` of fm_storage_ops. */
fm_status fm_range_cache_read(fm_range_cache *cache, const char *path, const fm_read_range *ranges,
                              size_t count, fm_error *err);
fm_status fm_range_cache_prefetch(fm_range_cache *cache, fm_wanted *wanted, size_t count,
                                  fm_error *err);

/* Whether some of the object is here. */
bool fm_range_cache_holds(fm_range_cache *cache, const char *path);

/* Appends the object if all of it is here. */
bool fm_range_cache_take_whole(fm_buf *out, fm_range_cache *cache, const char *path);

/* A null path means every object. */
void fm_range_cache_forget(fm_range_cache *cache, const char *path);

#endif

#include "storage/range_cache.h"

enum {
    /* A connection moves about this much in the time that a request takes to start. */
    LARGEST_GAP_BYTES = 512 << 10,
    /* Longer runs are cut up, since several connections are faster than one. */
    PIECE_BYTES = 4 << 20,
    MOST_ENTRIES = 1024 /* they are searched one by one */
};

typedef struct fm_cached_range {
    struct fm_cached_range *older;
    uint64_t path_hash;
    uint64_t offset;
    uint64_t end;
    uint64_t run_bytes;    /* of the fetch that it is a piece of */
    uint64_t object_bytes; /* 0 while its bytes are on their way */
    uint8_t *bytes;
    char path[];
} entry;

typedef FM_LIST(fm_fetch) fetch_list;

void fm_range_cache_init(fm_range_cache *cache, fm_context *ctx, fm_fetch_fn fetch, void *state)
{
    *cache = (fm_range_cache){ctx, fetch, state};
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->arrived, NULL);
}

/* ---- With the lock held ---- */

static void drop(fm_range_cache *cache, entry **link)
{
    entry *e = *link;
    *link = e->older;
    cache->count--;
    cache->size_bytes -= e->end - e->offset;
    fm_free(cache->ctx, e);
}

/* Of the object's entries that end after `offset`, the link to the one that starts first. */
static entry **find_from(fm_range_cache *cache, const char *path, uint64_t offset)
{
    uint64_t hash = fm_bytes_hash(fm_bytes_of(path));
    entry **found = NULL;
    for (entry **link = &cache->newest; *link; link = &(*link)->older) {
        const entry *e = *link;
        if (e->path_hash != hash || e->end <= offset || strcmp(e->path, path) != 0)
            continue;
        if (e->offset <= offset)
            return link;
        if (!found || e->offset < (*found)->offset)
            found = link;
    }
    return found;
}

static entry *touch(fm_range_cache *cache, entry **link)
{
    entry *e = *link;
    *link = e->older;
    e->older = cache->newest;
    return cache->newest = e;
}

/* Copies the start of the range, as far as it is here or on its way, and leaves the rest. */
static void take(fm_range_cache *cache, const char *path, fm_read_range *range)
{
    while (range->size_bytes) {
        entry **link = find_from(cache, path, range->offset);
        if (!link || (*link)->offset > range->offset)
            return;
        if (!(*link)->object_bytes) {
            pthread_cond_wait(&cache->arrived, &cache->lock);
            continue;
        }
        const entry *e = touch(cache, link);
        size_t size = FM_MIN(range->size_bytes, e->end - range->offset);
        memcpy(range->into, e->bytes + (range->offset - e->offset), size);
        *range =
            (fm_read_range){range->offset + size, range->size_bytes - size, range->into + size};
    }
}

/* Each thread may be reading from two windows. */
static void make_room(fm_range_cache *cache, size_t size_bytes)
{
    fm_context *ctx = cache->ctx;
    size_t capacity = fm_storage_window_bytes(ctx) * 2 * FM_MAX(ctx->threads, 2);
    while (cache->size_bytes + size_bytes > capacity || cache->count >= MOST_ENTRIES) {
        entry **oldest = NULL;
        for (entry **link = &cache->newest; *link; link = &(*link)->older)
            oldest = (*link)->object_bytes ? link : oldest;
        if (!oldest)
            return;
        drop(cache, oldest);
    }
}

typedef struct loading {
    fm_range_cache *cache;
    fm_arena arena;
    fm_wanted_list runs;
    uint64_t left_bytes; /* that the runs may still grow by */
    fetch_list fetches;
} loading;

/* Adds bytes that the cache lacks. They come in order. */
static fm_status add_missing(loading *l, fm_wanted part, fm_error *err)
{
    fm_wanted *last = l->runs.count ? &l->runs.items[l->runs.count - 1] : NULL;
    uint64_t last_end = last ? last->offset + last->size_bytes : 0;
    uint64_t end = part.offset + part.size_bytes;
    bool joins = last && strcmp(last->path, part.path) == 0 &&
                 part.offset <= last_end + FM_MIN(LARGEST_GAP_BYTES, l->left_bytes / 16);
    uint64_t added = joins ? FM_MAX(end, last_end) - last_end : part.size_bytes;
    added = FM_MIN(added, l->left_bytes);
    l->left_bytes -= added;
    if (joins)
        last->size_bytes += added;
    if (joins || !added || l->runs.count == MOST_ENTRIES / 4)
        return FM_OK;
    part.size_bytes = added;
    return FM_PUSH(&l->runs, &l->arena, part, err);
}

static fm_status add_wanted(loading *l, fm_wanted wanted, fm_error *err)
{
    if (wanted.offset > INT64_MAX / 2 || wanted.size_bytes > INT64_MAX / 2)
        return FM_OK;
    uint64_t end = wanted.offset + wanted.size_bytes;
    for (uint64_t at = wanted.offset; at < end;) {
        entry **link = find_from(l->cache, wanted.path, at);
        const entry *next = link && (*link)->offset < end ? touch(l->cache, link) : NULL;
        uint64_t missing_end = next ? next->offset : end;
        if (missing_end > at)
            FM_TRY(add_missing(l, (fm_wanted){wanted.path, at, missing_end - at}, err));
        at = next ? next->end : end;
    }
    return FM_OK;
}

/* Adds the entries that a run will be fetched into. */
static fm_status claim(loading *l, fm_wanted run, fm_error *err)
{
    fm_range_cache *cache = l->cache;
    size_t path_bytes = strlen(run.path) + 1;
    for (uint64_t done = 0; done < run.size_bytes; done += PIECE_BYTES) {
        size_t size = FM_MIN(run.size_bytes - done, PIECE_BYTES);
        uint64_t offset = run.offset + done;
        make_room(cache, size);
        entry *e = fm_realloc(cache->ctx, NULL, sizeof *e + path_bytes + size);
        if (!e)
            return fm_no_memory(err);
        *e = (entry){cache->newest, fm_bytes_hash(fm_bytes_of(run.path)), offset, offset + size,
                     run.size_bytes};
        e->bytes = (uint8_t *)e->path + path_bytes;
        memcpy(e->path, run.path, path_bytes);
        cache->newest = e;
        cache->count++;
        cache->size_bytes += size;
        fm_fetch fetch = {e->path, {offset, size, e->bytes}};
        if (FM_PUSH(&l->fetches, &l->arena, fetch, err) != FM_OK) {
            drop(cache, &cache->newest);
            return FM_NO_MEMORY;
        }
    }
    return FM_OK;
}

static void settle(fm_range_cache *cache, const fm_fetch *fetch)
{
    entry **link = &cache->newest;
    while ((*link)->path != fetch->path)
        link = &(*link)->older;
    (*link)->object_bytes = fetch->object_bytes;
    if (!fetch->object_bytes)
        drop(cache, link);
}

/* Reading on from the end of an earlier fetch asks for twice as much as that did, up to a part of
 * the window: a thread may be reading on in several places. */
static uint64_t with_read_ahead(fm_range_cache *cache, const char *path, fm_read_range range)
{
    entry **link = range.offset ? find_from(cache, path, range.offset - 1) : NULL;
    if (!link || (*link)->end != range.offset || (*link)->object_bytes < range.offset)
        return range.size_bytes;
    uint64_t ahead = FM_MIN(2 * (*link)->run_bytes, fm_storage_window_bytes(cache->ctx) / 4);
    return FM_MAX(FM_MIN(ahead, (*link)->object_bytes - range.offset), range.size_bytes);
}

/* ---- Without it ---- */

static int by_place(const void *a, const void *b)
{
    const fm_wanted *first = a;
    const fm_wanted *second = b;
    int order = strcmp(first->path, second->path);
    return order ? order : FM_COMPARE(first->offset, second->offset);
}

fm_status fm_range_cache_prefetch(fm_range_cache *cache, fm_wanted *wanted, size_t count,
                                  fm_error *err)
{
    loading l = {cache, {cache->ctx}, .left_bytes = 2 * fm_storage_window_bytes(cache->ctx)};
    fm_status status = FM_OK;
    fm_sort(wanted, count, sizeof *wanted, by_place);
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; status == FM_OK && i < count; i++)
        status = add_wanted(&l, wanted[i], err);
    for (size_t i = 0; status == FM_OK && i < l.runs.count; i++)
        status = claim(&l, l.runs.items[i], err);
    pthread_mutex_unlock(&cache->lock);
    if (l.fetches.count) {
        if (status == FM_OK)
            status = cache->fetch(cache->state, l.fetches.items, l.fetches.count, false, err);
        pthread_mutex_lock(&cache->lock);
        for (size_t i = 0; i < l.fetches.count; i++)
            settle(cache, &l.fetches.items[i]);
        pthread_cond_broadcast(&cache->arrived);
        pthread_mutex_unlock(&cache->lock);
    }
    fm_arena_release(&l.arena);
    return status;
}

/* Fills the ranges, which together fit a window, by way of the cache. What it could not get or keep
 * is left in them. */
static fm_status read_through(fm_range_cache *cache, fm_arena *arena, const char *path,
                              fm_read_range *ranges, size_t count, fm_error *err)
{
    fm_wanted *wanted;
    size_t wanted_count = 0;
    FM_TRY(FM_ARENA_NEW(wanted, arena, count, err));
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < count; i++) {
        take(cache, path, &ranges[i]);
        if (ranges[i].size_bytes)
            wanted[wanted_count++] = (fm_wanted){
                path, ranges[i].offset,
                i + 1 == count ? with_read_ahead(cache, path, ranges[i]) : ranges[i].size_bytes};
    }
    pthread_mutex_unlock(&cache->lock);
    if (!wanted_count)
        return FM_OK;
    FM_TRY(fm_range_cache_prefetch(cache, wanted, wanted_count, err));
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < count; i++)
        take(cache, path, &ranges[i]);
    pthread_mutex_unlock(&cache->lock);
    return FM_OK;
}

static fm_status add_pieces(fetch_list *fetches, fm_arena *arena, const char *path,
                            fm_read_range range, fm_error *err)
{
    for (size_t done = 0; done < range.size_bytes; done += PIECE_BYTES) {
        fm_fetch piece = {
            path,
            {range.offset + done, FM_MIN(range.size_bytes - done, PIECE_BYTES), range.into + done}};
        FM_TRY(FM_PUSH(fetches, arena, piece, err));
    }
    return FM_OK;
}

/* What is too large for the cache, or did not arrive there, is fetched straight into its place,
 * which also reports why it is missing. */
fm_status fm_range_cache_read(fm_range_cache *cache, const char *path, const fm_read_range *ranges,
                              size_t count, fm_error *err)
{
    size_t window_bytes = fm_storage_window_bytes(cache->ctx);
    fm_arena arena = {.ctx = cache->ctx};
    fetch_list direct = {0};
    fm_read_range *rest;
    fm_status status;
    FM_CHECK(FM_ARENA_NEW(rest, &arena, count, err));
    fm_copy(rest, ranges, count * sizeof *rest);
    for (size_t first = 0, end = 0; first < count; first = FM_MAX(end, first + 1)) {
        size_t left_bytes = window_bytes;
        for (end = first; end < count && rest[end].size_bytes <= left_bytes; end++)
            left_bytes -= rest[end].size_bytes;
        FM_CHECK(read_through(cache, &arena, path, rest + first, end - first, err));
    }
    for (size_t i = 0; i < count; i++)
        FM_CHECK(add_pieces(&direct, &arena, path, rest[i], err));
    if (direct.count)
        status = cache->fetch(cache->state, direct.items, direct.count, true, err);
done:
    fm_arena_release(&arena);
    return status;
}

bool fm_range_cache_holds(fm_range_cache *cache, const char *path)
{
    pthread_mutex_lock(&cache->lock);
    entry **link = find_from(cache, path, 0);
    bool is_here = link && (*link)->object_bytes;
    pthread_mutex_unlock(&cache->lock);
    return is_here;
}

bool fm_range_cache_take_whole(fm_buf *out, fm_range_cache *cache, const char *path)
{
    pthread_mutex_lock(&cache->lock);
    entry **link = find_from(cache, path, 0);
    size_t size = link && !(*link)->offset ? (*link)->object_bytes : 0;
    fm_read_range rest = {0, size, size <= cache->size_bytes ? fm_buf_reserve(out, size) : NULL};
    if (rest.into)
        take(cache, path, &rest);
    pthread_mutex_unlock(&cache->lock);
    out->size += rest.size_bytes ? 0 : size;
    return size && !rest.size_bytes;
}

void fm_range_cache_forget(fm_range_cache *cache, const char *path)
{
    pthread_mutex_lock(&cache->lock);
    for (entry **link = &cache->newest; *link;)
        if ((*link)->object_bytes && (!path || strcmp((*link)->path, path) == 0))
            drop(cache, link);
        else
            link = &(*link)->older;
    pthread_mutex_unlock(&cache->lock);
}

void fm_range_cache_release(fm_range_cache *cache)
{
    while (cache->newest)
        drop(cache, &cache->newest);
    pthread_cond_destroy(&cache->arrived);
    pthread_mutex_destroy(&cache->lock);
}

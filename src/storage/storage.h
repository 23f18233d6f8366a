/* Storage, shaped like an object store: whole objects are written once and read by range.
 * Every function may be called from any thread. Errors name the path. */
#ifndef FM_STORAGE_STORAGE_H
#define FM_STORAGE_STORAGE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/options.h"

typedef struct fm_storage fm_storage;
typedef struct fm_sink fm_sink;

typedef struct fm_read_range {
    uint64_t offset;
    size_t size_bytes;
    uint8_t *into;
} fm_read_range;

/* Bytes that are about to be read. */
typedef struct fm_wanted {
    const char *path;
    uint64_t offset;
    uint64_t size_bytes;
} fm_wanted;

typedef FM_LIST(fm_wanted) fm_wanted_list;

typedef struct fm_object {
    const char *name; /* within the folder that was listed */
    bool is_folder;
    /* A listing gives these only where they cost nothing: see fm_storage_inspect(). */
    bool is_link;
    int64_t modified_ms; /* 0 if it is not known */
    int64_t size_bytes;
} fm_object;

typedef FM_LIST(fm_object) fm_objects;

typedef enum fm_outcome {
    FM_OUTCOME_WON,    /* the object is ours, and durable */
    FM_OUTCOME_LOST,   /* the object is not ours */
    FM_OUTCOME_UNKNOWN /* it may be ours: look before retrying, and delete nothing that it names */
} fm_outcome;

/* A missing object is FM_NOT_FOUND, except where a function says otherwise. */
typedef struct fm_storage_ops {
    fm_status (*size)(uint64_t *size_bytes, fm_storage *storage, const char *path, fm_error *err);
    /* Fills every range; one that passes the object's end is FM_CORRUPT. */
    fm_status (*read)(fm_storage *storage, const char *path, const fm_read_range *ranges,
                      size_t count, fm_error *err);
    /* Appends the whole object. */
    fm_status (*read_all)(fm_buf *out, fm_storage *storage, const char *path, fm_error *err);
    /* Starts a new object, under a name that nobody else uses. */
    fm_status (*create)(fm_sink **out, fm_storage *storage, const char *path, fm_error *err);
    /* Creates the object, whole, only if it is absent. `outcome` is set even on failure. */
    fm_status (*publish)(fm_outcome *outcome, fm_storage *storage, const char *path, fm_bytes bytes,
                         fm_error *err);
    /* Replaces the object, whole but not durably: for hints. */
    fm_status (*replace)(fm_storage *storage, const char *path, fm_bytes bytes, fm_error *err);
    /* Appends a folder's children in any order. A missing folder has none. */
    fm_status (*list)(fm_objects *out, fm_storage *storage, const char *folder, fm_arena *arena,
                      fm_error *err);
    /* Removing a missing object succeeds. */
    fm_status (*remove)(fm_storage *storage, const char *path, fm_error *err);
    void (*free)(fm_storage *storage);

    /* The rest are optional, and called through the functions below. */

    /* The storage that really holds the path. */
    fm_status (*route)(fm_storage **out, fm_storage *storage, const char *path, fm_error *err);
    fm_status (*prefetch)(fm_storage *storage, fm_wanted *wanted, size_t count, fm_error *err);
    bool (*has_fetched)(fm_storage *storage, const char *path);
    fm_status (*remove_many)(fm_storage *storage, const char *const *paths, size_t count,
                             fm_error *err);
    /* For a store in which a loss of power can undo the coming or going of a name. */
    fm_status (*sync_name)(fm_storage *storage, const char *path, fm_error *err);
    fm_status (*inspect)(fm_object *about, fm_storage *storage, const char *path, fm_error *err);
} fm_storage_ops;

struct fm_storage {
    const fm_storage_ops *ops;
    fm_context *ctx;
};

/* Storage for what is under `location`. It also takes the paths of every other kind of store that
 * we support. The caller frees it, and keeps `ctx` alive until then. Of `options`, which may be
 * null, it copies those that are for storage. */
fm_status fm_storage_open_with(fm_storage **out, fm_context *ctx, const char *location,
                               const fm_options *options, fm_error *err);
fm_status fm_storage_open(fm_storage **out, fm_context *ctx, const char *location, fm_error *err);
void fm_storage_free(fm_storage *storage);

/* Refuses SCHEME://KEY:SECRET@HOST, once Hadoop's way, without repeating it. */
fm_status fm_storage_check_no_password(const char *path, fm_error *err);

/* Whether an option says how to reach a store. Such a one may be secret: never save or show it. */
bool fm_storage_is_option(const char *key);

bool fm_storage_is_s3_path(const char *path);

/* Refuses a URL of a kind that we do not support. */
fm_status fm_storage_check_scheme(const char *path, fm_error *err);

/* Whether a path from metadata is absolute and local: /a, file:/a or file:///a. */
bool fm_storage_is_local_path(const char *path);

/* Refuses a path from metadata that lies in an unsupported kind of store, or is relative. */
fm_status fm_storage_check_reach(const fm_storage *storage, const char *path, fm_error *err);

fm_status fm_storage_read_at(uint8_t *into, fm_storage *storage, const char *path, uint64_t offset,
                             size_t size_bytes, fm_error *err);
fm_status fm_storage_exists(bool *out, fm_storage *storage, const char *path, fm_error *err);

/* Adds what a listing has not told, of a link itself and not of its target. Of a missing object it
 * adds nothing. */
fm_status fm_storage_inspect(fm_object *about, fm_storage *storage, const char *path,
                             fm_error *err);

/* Whether each read of the path costs a round trip, so that prefetching is worth planning. */
bool fm_storage_is_remote(fm_storage *storage, const char *path);

/* How much one thread should prefetch at a time. */
size_t fm_storage_window_bytes(const fm_context *ctx);

/* Fetches remote ranges together, for the reads that follow. The objects must never change, and
 * what is wrong with them is left for those reads to report. It reorders `wanted`. */
fm_status fm_storage_prefetch(fm_storage *storage, fm_wanted *wanted, size_t count, fm_error *err);

#define FM_SMALL_FILE_BYTES ((uint64_t)1 << 20)

/* The same for the end of a file, where its footer and indexes are; for all of a small one. */
fm_status fm_storage_prefetch_tail(fm_storage *storage, const char *path, uint64_t size_bytes,
                                   fm_error *err);

/* Whether bytes of the object are at hand, which shows without a request that it did exist. */
bool fm_storage_has_fetched(fm_storage *storage, const char *path);

/* Removes objects in any order. After a failure, any of them may be left. */
fm_status fm_storage_remove_many(fm_storage *storage, const char *const *paths, size_t count,
                                 fm_error *err);

/* Makes it durable that the object is there, or is not: for a publish whose outcome was unknown. */
fm_status fm_storage_sync_name(fm_storage *storage, const char *path, fm_error *err);

/* Removes an object that gives the table a meaning, such as a snapshot or a tag. That is durable,
 * as are the earlier removals from its folder. FM_COMMIT_UNKNOWN if the object may be gone. */
fm_status fm_storage_retract(fm_storage *storage, const char *path, fm_error *err);

#define FM_NO_ROOM_ADVICE "; free some space and run the command again"

/* Whether a call failed because the disk or a quota is full. */
bool fm_storage_lacked_room(const fm_error *err);

/* Creates a new object from bytes, durably. */
fm_status fm_storage_put(fm_storage *storage, const char *path, fm_bytes bytes, fm_error *err);

/* Removes an object of ours that nothing refers to. A failure only leaves an orphan. */
void fm_storage_discard(fm_storage *storage, const char *path);

/* An object being written, by one thread at a time. Its life ends in finish or abort. */
typedef struct fm_sink_ops {
    fm_status (*write)(fm_sink *sink, fm_bytes bytes, fm_error *err);
    /* Optional. Appends a range of an object without reading it, as far as the store can: it
     * reports how much it copied, and the rest goes through read and write. */
    fm_status (*copy)(uint64_t *copied_bytes, fm_sink *sink, fm_storage *from, const char *path,
                      uint64_t offset, uint64_t size_bytes, fm_error *err);
    fm_status (*finish)(fm_sink *sink, fm_error *err);
    void (*abort)(fm_sink *sink);
} fm_sink_ops;

struct fm_sink {
    const fm_sink_ops *ops;
    uint64_t size_bytes; /* written so far */
};

fm_status fm_sink_write(fm_sink *sink, fm_bytes bytes, fm_error *err);
fm_status fm_sink_copy(fm_sink *sink, fm_storage *from, const char *path, uint64_t offset,
                       uint64_t size_bytes, fm_error *err);

/* Makes the object durable; if that fails, the object is removed. Frees and nulls the sink. */
fm_status fm_sink_finish(fm_sink **sink, fm_error *err);

/* Removes what was written. Frees and nulls the sink, which may already be null. */
void fm_sink_abort(fm_sink **sink);

#endif

/* An object is durable once its bytes and the entries of all folders on its path are synced. That a
 * folder exists proves nothing: another thread or process may have made it a moment ago. So
 * finishing an object syncs every entry up to the root's own, and the root is made only once the
 * entries above it are durable.
 *
 * Publishing links a synced temporary file to its name: unlike rename(2), link(2) fails when the
 * name exists. */
#include "storage/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ceiling.h"

/* The disk is set to work this often, so that little is left for the sync at the end. */
#define WRITE_BACK_BYTES ((uint64_t)4 << 20)

typedef struct local_storage {
    fm_storage storage;
    size_t root_size;
    char root[]; /* without a slash at the end */
} local_storage;

typedef struct local_sink {
    fm_sink sink;
    fm_storage *storage;
    int descriptor;
    uint64_t written_bytes;
    uint64_t started_bytes; /* of those, the ones that are on their way to the disk */
    char path[PATH_MAX];
} local_sink;

static const char *without_scheme(const char *path)
{
    if (fm_text_starts_with(path, "file:///"))
        return path + strlen("file://");
    return fm_text_starts_with(path, "file:/") ? path + strlen("file:") : path;
}

/* Reports errno. */
static fm_status failure(const char *action, const char *path, fm_error *err)
{
    int code = errno;
    if (code == ENOENT || code == ENOTDIR) {
        fm_error_set_errno(err, FM_NOT_FOUND, code, "cannot %s %s", action, path);
        return FM_NOT_FOUND;
    }
    fm_error_set_errno(err, FM_IO, code, "cannot %s %s", action, path);
    if (code == ENOSPC || code == EDQUOT)
        fm_error_append(err, FM_NO_ROOM_ADVICE);
    return FM_IO;
}

static fm_status open_for_reading(int *out, const char *path, fm_error *err)
{
    *out = open(without_scheme(path), O_RDONLY | O_CLOEXEC);
    return *out < 0 ? failure("open", path, err) : FM_OK;
}

static fm_status local_size(uint64_t *size_bytes, fm_storage *storage, const char *path,
                            fm_error *err)
{
    (void)storage;
    struct stat about;
    if (stat(without_scheme(path), &about) != 0)
        return failure("open", path, err);
    *size_bytes = (uint64_t)about.st_size;
    return FM_OK;
}

static fm_status read_range(int descriptor, const char *path, const fm_read_range *range,
                            fm_error *err)
{
    for (size_t done = 0; done < range->size_bytes;) {
        uint64_t offset = range->offset + done;
        ssize_t got = offset > INT64_MAX / 2 ? 0
                                             : pread(descriptor, range->into + done,
                                                     range->size_bytes - done, (off_t)offset);
        if (got == 0)
            return FM_FAIL(err, FM_CORRUPT,
                           "%s ends before byte %" PRIu64
                           ": it is cut short or damaged; restore it from a copy",
                           path, range->offset + range->size_bytes);
        if (got < 0 && errno != EINTR)
            return failure("read", path, err);
        done += (size_t)FM_MAX(got, 0);
    }
    return FM_OK;
}

static fm_status local_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                            size_t count, fm_error *err)
{
    (void)storage;
    int descriptor;
    fm_status status = open_for_reading(&descriptor, path, err);
    for (size_t i = 0; status == FM_OK && i < count; i++)
        status = read_range(descriptor, path, &ranges[i], err);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

/* Reads to the end instead of trusting a size, since hints are rewritten in place and input may
 * be a pipe. */
static fm_status local_read_all(fm_buf *out, fm_storage *storage, const char *path, fm_error *err)
{
    int descriptor;
    FM_TRY(open_for_reading(&descriptor, path, err));
    fm_status status = FM_OK;
    for (ssize_t got = 1; got != 0;) {
        status = fm_check_ceiling(storage->ctx, "the file", out->size, 1, err);
        FM_CHECK(FM_WRAP(err, status, "reading %s", path));
        uint8_t *room = fm_buf_reserve(out, 4096);
        FM_CHECK(fm_buf_status(out, err));
        FM_CHECK(fm_context_check(storage->ctx, err));
        got = read(descriptor, room, out->capacity - out->size);
        if (got < 0 && errno != EINTR)
            FM_CHECK(failure("read", path, err));
        out->size += (size_t)FM_MAX(got, 0);
    }
done:
    close(descriptor);
    return status;
}

static void parent_of(char out[PATH_MAX], const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash)
        (void)snprintf(out, PATH_MAX, "%.*s", (int)FM_MAX(slash - path, 1), path);
    else
        (void)snprintf(out, PATH_MAX, ".");
}

static bool is_below_root(const fm_storage *storage, const char *path)
{
    const local_storage *local = (const local_storage *)storage;
    return strncmp(path, local->root, local->root_size) == 0 && path[local->root_size] == '/';
}

/* Makes the entry of `path` in its folder durable. */
static fm_status sync_entry(const fm_storage *storage, const char *path, fm_error *err)
{
    char folder[PATH_MAX];
    parent_of(folder, path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) /* A user may be allowed through the folders above a table, and no more. */
        return errno == EACCES && !is_below_root(storage, path) ? FM_OK
                                                                : failure("open", folder, err);
    /* Some network, FUSE and read-only file systems cannot sync a folder. */
    bool failed = fsync(descriptor) != 0 && errno != EINVAL &&
                  (errno != EROFS || is_below_root(storage, path));
    fm_status status = failed ? failure("sync", folder, err) : FM_OK;
    close(descriptor);
    return status;
}

/* Makes the entries of the folders that lead to `path` durable, up to the root's. */
static fm_status sync_folders(const fm_storage *storage, const char *path, fm_error *err)
{
    char folder[PATH_MAX];
    parent_of(folder, path);
    FM_TRY(sync_entry(storage, folder, err));
    while (is_below_root(storage, folder)) {
        *strrchr(folder, '/') = '\0';
        FM_TRY(sync_entry(storage, folder, err));
    }
    return FM_OK;
}

/* `path` is cut and restored on the way. */
static fm_status make_parents(const fm_storage *storage, char *path, fm_error *err)
{
    char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return FM_OK;
    *slash = '\0';
    fm_status status = FM_OK;
    if (access(path, F_OK) != 0) {
        status = make_parents(storage, path, err);
        if (status == FM_OK && !is_below_root(storage, path))
            status = sync_folders(storage, path, err);
        if (status == FM_OK && mkdir(path, 0777) != 0 && errno != EEXIST)
            status = failure("create the folder", path, err);
    }
    *slash = '/';
    return status;
}

static fm_status create_file(int *out, const fm_storage *storage, char *path, fm_error *err)
{
    FM_TRY(make_parents(storage, path, err));
    *out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return *out < 0 ? failure("create", path, err) : FM_OK;
}

static fm_status write_all(int descriptor, const char *path, fm_bytes bytes, fm_error *err)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = write(descriptor, bytes.data + done, bytes.size - done);
        if (put < 0 && errno != EINTR)
            return failure("write", path, err);
        done += (size_t)FM_MAX(put, 0);
    }
    return FM_OK;
}

static fm_status sync_and_close(int descriptor, const char *path, fm_error *err)
{
    fm_status status = fsync(descriptor) != 0 ? failure("sync", path, err) : FM_OK;
    if (close(descriptor) != 0 && status == FM_OK)
        status = failure("write", path, err);
    return status;
}

/* A failure of the write-back is reported by the sync. */
static void count_written(local_sink *local, uint64_t size_bytes)
{
    local->written_bytes += size_bytes;
    uint64_t end = local->written_bytes / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
    if (end > local->started_bytes)
        (void)sync_file_range(local->descriptor, (off_t)local->started_bytes,
                              (off_t)(end - local->started_bytes), SYNC_FILE_RANGE_WRITE);
    local->started_bytes = end;
}

static fm_status sink_write(fm_sink *sink, fm_bytes bytes, fm_error *err)
{
    local_sink *local = (local_sink *)sink;
    FM_TRY(write_all(local->descriptor, local->path, bytes, err));
    count_written(local, bytes.size);
    return FM_OK;
}

static fm_status sink_copy(uint64_t *copied_bytes, fm_sink *sink, fm_storage *from,
                           const char *path, uint64_t offset, uint64_t size_bytes, fm_error *err)
{
    local_sink *local = (local_sink *)sink;
    if (from->ops != local->storage->ops)
        return FM_OK;
    int source;
    FM_TRY(open_for_reading(&source, path, err));
    /* Whatever stops the kernel's copy either does not stop read and write, or is reported by
     * them. */
    fm_status status = FM_OK;
    for (off_t at = (off_t)offset; status == FM_OK && *copied_bytes < size_bytes;) {
        size_t step = FM_MIN(size_bytes - *copied_bytes, WRITE_BACK_BYTES);
        ssize_t put = copy_file_range(source, &at, local->descriptor, NULL, step, 0);
        if (put <= 0)
            break;
        *copied_bytes += (uint64_t)put;
        count_written(local, (uint64_t)put);
        status = fm_context_check(from->ctx, err);
    }
    close(source);
    return status;
}

static fm_status sink_finish(fm_sink *sink, fm_error *err)
{
    local_sink *local = (local_sink *)sink;
    fm_status status = sync_and_close(local->descriptor, local->path, err);
    if (status == FM_OK)
        status = sync_entry(local->storage, local->path, err);
    if (status == FM_OK)
        status = sync_folders(local->storage, local->path, err);
    if (status != FM_OK)
        unlink(local->path);
    fm_free(local->storage->ctx, local);
    return status;
}

static void sink_abort(fm_sink *sink)
{
    local_sink *local = (local_sink *)sink;
    close(local->descriptor);
    unlink(local->path);
    fm_free(local->storage->ctx, local);
}

static fm_status too_long(const char *path, fm_error *err)
{
    errno = ENAMETOOLONG;
    return failure("create", path, err);
}

static fm_status local_create(fm_sink **out, fm_storage *storage, const char *path, fm_error *err)
{
    static const fm_sink_ops ops = {sink_write, sink_copy, sink_finish, sink_abort};
    *out = NULL;
    local_sink *local;
    FM_TRY(FM_NEW(local, storage->ctx, 1, err));
    local->sink.ops = &ops;
    local->storage = storage;
    fm_status status = snprintf(local->path, PATH_MAX, "%s", without_scheme(path)) < PATH_MAX
                           ? create_file(&local->descriptor, storage, local->path, err)
                           : too_long(path, err);
    if (status == FM_OK)
        *out = &local->sink;
    else
        fm_free(storage->ctx, local);
    return status;
}

/* Writes a hidden file beside `path`, and leaves nothing behind on failure. */
static fm_status write_temporary(char temporary[PATH_MAX], fm_storage *storage, const char *path,
                                 fm_bytes bytes, bool durable, fm_error *err)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char uuid[FM_UUID_SIZE];
    fm_context_uuid(uuid, storage->ctx);
    if (snprintf(temporary, PATH_MAX, "%.*s.%s.%s.tmp", (int)(name - path), path, name, uuid) >=
        PATH_MAX)
        return too_long(path, err);
    int descriptor;
    FM_TRY(create_file(&descriptor, storage, temporary, err));
    fm_status status = write_all(descriptor, temporary, bytes, err);
    if (status == FM_OK && durable)
        status = sync_and_close(descriptor, temporary, err);
    else
        close(descriptor);
    if (status == FM_OK && durable)
        status = sync_folders(storage, temporary, err);
    if (status != FM_OK)
        unlink(temporary);
    return status;
}

/* Whether the file system has said no, as against a failure that may have hidden a yes. */
static bool is_refusal(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EACCES || code == EROFS || code == EINVAL ||
           code == ENAMETOOLONG;
}

static fm_status local_publish(fm_outcome *outcome, fm_storage *storage, const char *path,
                               fm_bytes bytes, fm_error *err)
{
    *outcome = FM_OUTCOME_LOST;
    path = without_scheme(path);
    char temporary[PATH_MAX];
    FM_TRY(write_temporary(temporary, storage, path, bytes, true, err));
    int result = link(temporary, path);
    if (result != 0 && (errno == EPERM || errno == EOPNOTSUPP)) /* no hard links here */
        result = renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE);

    fm_status status = FM_OK;
    struct stat about;
    if (result != 0 && errno != EEXIST) {
        *outcome = is_refusal(errno) ? FM_OUTCOME_LOST : FM_OUTCOME_UNKNOWN;
        status = failure("publish", path, err);
    } else if (result == 0 || (stat(temporary, &about) == 0 && about.st_nlink == 2)) {
        /* NFS can answer EEXIST to the repeat of a link that worked; the link count tells. */
        status = sync_entry(storage, path, err);
        *outcome = status == FM_OK ? FM_OUTCOME_WON : FM_OUTCOME_UNKNOWN;
    }
    unlink(temporary);
    return status;
}

static fm_status local_replace(fm_storage *storage, const char *path, fm_bytes bytes, fm_error *err)
{
    path = without_scheme(path);
    char temporary[PATH_MAX];
    FM_TRY(write_temporary(temporary, storage, path, bytes, false, err));
    if (rename(temporary, path) == 0)
        return FM_OK;
    fm_status status = failure("replace", path, err);
    unlink(temporary);
    return status;
}

static bool is_folder(DIR *folder, const struct dirent *entry)
{
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    struct stat about;
    return fstatat(dirfd(folder), entry->d_name, &about, 0) == 0 && S_ISDIR(about.st_mode);
}

static fm_status local_list(fm_objects *out, fm_storage *storage, const char *path, fm_arena *arena,
                            fm_error *err)
{
    (void)storage;
    DIR *folder = opendir(without_scheme(path));
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ? FM_OK : failure("list", path, err);
    fm_status status = FM_OK;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        fm_object object = {.is_folder = is_folder(folder, entry)};
        FM_CHECK(fm_arena_text(&object.name, arena, fm_bytes_of(entry->d_name), err));
        FM_CHECK(FM_PUSH(out, arena, object, err));
    }
    if (errno)
        status = failure("list", path, err);
done:
    closedir(folder);
    return status;
}

static fm_status local_inspect(fm_object *out, fm_storage *storage, const char *path, fm_error *err)
{
    (void)storage;
    struct stat about;
    if (fstatat(AT_FDCWD, without_scheme(path), &about, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || errno == ENOTDIR ? FM_OK : failure("inspect", path, err);
    int64_t seconds = FM_MIN(FM_MAX(about.st_mtim.tv_sec, 0), INT64_MAX / 2000);
    out->is_link = S_ISLNK(about.st_mode);
    out->modified_ms = seconds * 1000 + about.st_mtim.tv_nsec / 1000000;
    out->size_bytes = about.st_size;
    return FM_OK;
}

static fm_status local_remove(fm_storage *storage, const char *path, fm_error *err)
{
    (void)storage;
    if (unlink(without_scheme(path)) != 0 && errno != ENOENT)
        return failure("delete", path, err);
    return FM_OK;
}

static fm_status local_sync_name(fm_storage *storage, const char *path, fm_error *err)
{
    fm_status status = sync_entry(storage, without_scheme(path), err);
    return status == FM_NOT_FOUND ? FM_OK : status;
}

static void local_free(fm_storage *storage)
{
    fm_free(storage->ctx, storage);
}

fm_status fm_local_storage_open(fm_storage **out, fm_context *ctx, const char *root, fm_error *err)
{
    static const fm_storage_ops ops = {
        .size = local_size,
        .read = local_read,
        .read_all = local_read_all,
        .create = local_create,
        .publish = local_publish,
        .replace = local_replace,
        .list = local_list,
        .remove = local_remove,
        .free = local_free,
        .inspect = local_inspect,
        .sync_name = local_sync_name,
    };
    root = without_scheme(root);
    size_t root_size = strlen(root);
    while (root_size && root[root_size - 1] == '/')
        root_size--;
    local_storage *local = fm_alloc(ctx, 1, sizeof *local + root_size + 1);
    if (!local)
        return fm_no_memory(err);
    local->storage = (fm_storage){&ops, ctx};
    local->root_size = root_size;
    memcpy(local->root, root, root_size);
    *out = &local->storage;
    return FM_OK;
}

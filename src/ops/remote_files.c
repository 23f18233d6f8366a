#include "ops/remote_files.h"

#include "base/parallel.h"
#include "table/paths.h"

/* An entry can name any path, and an expiry would one day delete what is there. */
static fm_status check_external_path(const char *name, const char *external_path, fm_run *run,
                                     fm_error *err)
{
    const char *path = "";
    bool is_ours = false;
    if (!external_path)
        return FM_OK;
    if (strchr(external_path, '/'))
        FM_TRY(
            fm_path_to_delete(&path, &is_ours, &run->arena, run->view, name, external_path, err));
    if (is_ours && strcmp(path, external_path) == 0)
        return FM_OK;
    return FM_FAIL(err, FM_INVALID,
                   "it puts %s at %s, which is in no folder that the table's options name", name,
                   external_path);
}

fm_status fm_new_files_add_data(fm_new_files *out, const fm_file *file, const char *label,
                                fm_run *run, fm_error *err)
{
    const fm_data_file *data = &file->entry->file;
    fm_new_file added = {label, .size_bytes = data->size_bytes};
    FM_TRY(check_external_path(data->name, data->external_path, run, err));
    FM_TRY(fm_path_of_file(&added.path, &run->arena, run->view, file->partition, data->name,
                           data->external_path, err));
    FM_TRY(FM_PUSH(out, &run->arena, added, err));
    int folder_size = (int)(strlen(added.path) - strlen(data->name));
    for (size_t i = 0; i < data->extra_files.count; i++) {
        fm_new_file side = {label, .size_bytes = FM_NULL_LONG};
        FM_TRY(fm_arena_printf(&side.path, &run->arena, err, "%.*s%s", folder_size, added.path,
                               data->extra_files.items[i]));
        FM_TRY(FM_PUSH(out, &run->arena, side, err));
    }
    return FM_OK;
}

fm_status fm_new_files_add_index(fm_new_files *out, const fm_index_entry *entry, const char *label,
                                 fm_run *run, fm_error *err)
{
    fm_new_file added = {label, .size_bytes = entry->size_bytes};
    FM_TRY(check_external_path(entry->name, entry->external_path, run, err));
    FM_TRY(fm_path_of_index_file(&added.path, &run->arena, run->view, entry, err));
    return FM_PUSH(out, &run->arena, added, err);
}

typedef struct checker {
    const fm_new_files *new_files;
    fm_storage *storage;
} checker;

static fm_status check_file(void *state, size_t index, fm_error *err)
{
    const checker *c = state;
    const fm_new_file *added = &c->new_files->items[index];
    uint64_t found_bytes;
    fm_status status = c->storage->ops->size(&found_bytes, c->storage, added->path, err);
    if (status == FM_NOT_FOUND)
        status =
            FM_FAIL(err, FM_NOT_FOUND, "its file %s is missing; run its task again", added->path);
    else if (status == FM_OK && added->size_bytes != FM_NULL_LONG &&
             found_bytes != (uint64_t)added->size_bytes)
        status = FM_FAIL(err, FM_CORRUPT,
                         "its file %s has %" PRIu64 " bytes, not %" PRId64 "; run its task again",
                         added->path, found_bytes, added->size_bytes);
    return FM_WRAP(err, status, "%s", added->label);
}

fm_status fm_new_files_check(const fm_new_files *new_files, fm_run *run, fm_error *err)
{
    checker c = {new_files, run->table->storage};
    return fm_parallel_for(run->ctx, new_files->count, check_file, &c, err);
}

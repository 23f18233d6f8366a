#include "ops/branches.h"

#define BRANCH_PREFIX "branch-"

int fm_compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

fm_status fm_branches_list(fm_branches *out, fm_run *run, fm_error *err)
{
    const fm_branch first = FM_MAIN_BRANCH;
    fm_arena *arena = &run->arena;
    fm_names names;
    *out = (fm_branches){0};
    FM_TRY(FM_PUSH(out, arena, first, err));
    FM_TRY(fm_table_list_names(&names, arena, run->table, "branch", BRANCH_PREFIX, err));
    FM_SORT(&names, fm_compare_names);
    for (size_t i = 0; i < names.count; i++) {
        fm_branch branch = first;
        const char **folders[] = {&branch.schema_folder, &branch.snapshot_folder,
                                  &branch.tag_folder, &branch.changelog_folder};
        branch.name = names.items[i] + strlen(BRANCH_PREFIX);
        for (size_t j = 0; j < FM_COUNT_OF(folders); j++)
            FM_TRY(fm_arena_printf(folders[j], arena, err, "branch/%s/%s", names.items[i],
                                   *folders[j]));
        FM_TRY(FM_PUSH(out, arena, branch, err));
    }
    return FM_OK;
}

fm_status fm_branch_read_latest_hint(int64_t *out, const fm_table *table, const fm_branch *branch,
                                     fm_error *err)
{
    fm_arena arena = {.ctx = table->ctx};
    fm_buf text = {.ctx = table->ctx};
    const char *path;
    int64_t id;
    fm_status status;
    *out = 0;
    FM_CHECK(fm_table_path(&path, &arena, table, branch->snapshot_folder, "LATEST", err));
    FM_CHECK(table->storage->ops->read_all(&text, table->storage, path, err));
    if (fm_bytes_to_int64(&id, fm_buf_view(&text)) && id < INT64_MAX)
        *out = id;
done:
    fm_buf_release(&text);
    fm_arena_release(&arena);
    return status == FM_NOT_FOUND ? FM_OK : status;
}

#include "table/catalog_signs.h"

/* A commit's base list repeats manifests of its parent's lists, and attempts at a first commit
 * share none. */
static fm_status find_inherited(const char **out, fm_arena *arena, const fm_table *table,
                                fm_error *err)
{
    fm_names lists;
    fm_map seen = {.arena = arena};
    FM_TRY(fm_table_list_names(&lists, arena, table, "manifest", "manifest-list-", err));
    for (size_t i = 0; i < lists.count; i++) {
        fm_manifest_refs refs = {0};
        FM_TRY(fm_context_check(table->ctx, err));
        fm_status status = fm_table_read_list(&refs, arena, table,
                                              (fm_list_ref){lists.items[i], FM_NULL_LONG}, err);
        /* Its writer may be at work, or have given up. */
        if (status == FM_NOT_FOUND || status == FM_CORRUPT)
            continue;
        FM_TRY(status);
        for (size_t j = 0; j < refs.count; j++)
            if (fm_map_has_name(&seen, refs.items[j].name)) {
                *out = lists.items[i];
                return FM_OK;
            }
        for (size_t j = 0; j < refs.count; j++)
            FM_TRY(fm_map_add_name(&seen, refs.items[j].name, err));
    }
    return FM_OK;
}

fm_status fm_check_no_hidden_history(const fm_table *table, fm_error *err)
{
    fm_arena arena = {.ctx = table->ctx};
    const char *list = NULL;
    const fm_snapshot *latest = NULL;
    int64_t hinted_id = 0;
    fm_status status = fm_table_read_hint(&hinted_id, &arena, table, "LATEST", err);
    if (status == FM_OK || status == FM_NOT_FOUND)
        status = find_inherited(&list, &arena, table, err);
    /* Rivals may have made their commits since the caller looked. */
    if (status == FM_OK && (list || hinted_id > 0))
        status = fm_table_read_latest(&latest, &arena, table, err);
    if (status == FM_OK && list && !latest)
        status = FM_FAIL(err, FM_UNSUPPORTED,
                         "%s has no snapshot files, but manifest/%s shows that it has had commits; "
                         "if a REST catalog keeps its snapshots, go through that catalog; "
                         "else restore snapshot/ from a copy, or roll back to a tag",
                         table->root, list);
    else if (status == FM_OK && hinted_id > 0 && !latest)
        status = FM_FAIL(err, FM_CORRUPT,
                         "%s has no snapshot files, but snapshot/LATEST shows that it has had "
                         "commits; restore snapshot/snapshot-%" PRId64
                         " from a copy, or roll back to a tag",
                         table->root, hinted_id);
    fm_arena_release(&arena);
    return status;
}

/* What each branch holds. Branches share the table's manifests, data and indexes. */
#ifndef FM_OPS_BRANCHES_H
#define FM_OPS_BRANCHES_H

#include "ops/run.h"

typedef struct fm_branch {
    const char *name; /* null for the main branch */
    const char *schema_folder;
    const char *snapshot_folder;
    const char *tag_folder;
    const char *changelog_folder;
} fm_branch;

#define FM_MAIN_BRANCH ((fm_branch){NULL, "schema", "snapshot", "tag", "changelog"})

typedef FM_LIST(fm_branch) fm_branches;

/* The main branch comes first. Folders are below the table's. */
fm_status fm_branches_list(fm_branches *out, fm_run *run, fm_error *err);

/* The id in the branch's LATEST, or 0 if there is none. The hint is written after its snapshot, so
 * read it before the snapshots are listed. */
fm_status fm_branch_read_latest_hint(int64_t *out, const fm_table *table, const fm_branch *branch,
                                     fm_error *err);

/* Sorts names for FM_SORT. */
int fm_compare_names(const void *a, const void *b);

#endif

/* Committing: a change becomes the snapshot after the newest, or nothing at all.
 *
 * Each attempt pins the newest snapshot as its parent, applies the conflict rules, numbers the new
 * files, asks the operation for its index changes, merges small manifests, writes and syncs its
 * own, and publishes the snapshot only if its id is free. An attempt that loses that race is made
 * again. */
#ifndef FM_TABLE_COMMIT_H
#define FM_TABLE_COMMIT_H

#include "table/staging.h"
#include "table/view.h"

/* Columns of one group that an update meant to set, whether or not it had to write them. */
typedef struct fm_claim {
    fm_range rows;
    const fm_type *columns;
} fm_claim;

typedef struct fm_attempt {
    fm_view *parent; /* with its files loaded */
    int64_t snapshot_id;
    fm_arena *arena;         /* lives as long as the attempt */
    fm_staging *staging;     /* for files that only this attempt can use */
    fm_entries added;        /* with this attempt's row ids and sequence numbers */
    fm_live_entries deleted; /* the change's; `prepare` may add live files of the parent */
    bool *index_removed;     /* one per index entry of the parent */
    fm_index_entries index_added;
    int stamp_version;     /* for entries that have no stamp yet */
    const char *signature; /* optional; it starts the snapshot's commit user */
} fm_attempt;

/* Why a commit failed, where planning again can help. */
typedef enum fm_loss {
    FM_NOT_LOST,
    FM_LOST_TO_RULE, /* a rival's commit rules the change out; its files were never named */
    FM_LOST_PLACE    /* an expiry or a rollback overtook it, and may be deleting its files */
} fm_loss;

typedef struct fm_change {
    fm_commit_kind kind;
    const char *operation; /* Paimon's name for it, or null */
    fm_view *base;         /* what it was planned on */
    fm_staging *staging;
    /* An added file without row ids gets the next ones, and one without sequence numbers gets the
     * snapshot's id. Files of a partition must be together. */
    fm_entries added;
    fm_live_entries deleted;
    FM_LIST(fm_claim) claims; /* in row-id order */
    bool needs_lineage; /* it names rows by the base's ids, which a rollback gives out again */
    /* Optional. Called on every attempt that passes the conflict rules, to edit the indexes. */
    fm_status (*prepare)(void *state, fm_attempt *attempt, fm_error *err);
    void *state;
    fm_loss *loss; /* optional; set if that is why the commit fails */
} fm_change;

/* `*snapshot_id` is 0 if the change turned out to be empty. */
fm_status fm_commit(int64_t *snapshot_id, const fm_change *change, fm_error *err);

/* Edits of an attempt's indexes; `range` is one of its parent's. */
void fm_attempt_remove_range(fm_attempt *attempt, const fm_index_range *range);
bool fm_attempt_has_removed(const fm_attempt *attempt, const fm_index_range *range);

/* Records that the range equals the data of snapshot `stamp`. The caller has proved that against
 * this attempt's parent: a proof against an earlier snapshot would hide the updates since. */
fm_status fm_attempt_restamp(fm_attempt *attempt, const fm_index_range *range, int64_t stamp,
                             fm_error *err);

/* Publishes a schema, unless the table has one with its id. */
fm_status fm_commit_schema(bool *won, const fm_table *table, const fm_schema *schema,
                           fm_error *err);

#endif

/* Publishing only if the id is free does not prove that a snapshot follows its parent: a writer can
 * stall after its last look at the table, while that id is used and expires, or while the parent is
 * rolled back. The first would lose the commit, and the second would undo the rollback. */
#ifndef FM_TABLE_STRAY_H
#define FM_TABLE_STRAY_H

#include "table/commit.h"

typedef enum fm_standing {
    FM_IN_HISTORY, /* also if a read fails */
    FM_STRAY,      /* provably outside it, with nothing built on it */
    FM_DISPLACED,  /* it is gone, and the table holds what another commit of its id appended */
    FM_VANISHED    /* its parent is gone, and the table holds no file that it added */
} fm_standing;

/* Where the attempt's snapshot stands, just after it was published. */
fm_standing fm_snapshot_standing(const fm_snapshot *snapshot, const fm_attempt *attempt);

/* FM_CONFLICT if the snapshot has no successor and yet is not the highest. LATEST then makes it the
 * newest, but it or the one beyond the gap is a stray, and no file proves which. */
fm_status fm_check_nothing_beyond(const fm_table *table, int64_t id, fm_arena *arena,
                                  fm_error *err);

/* The same for a commit, which would lose every race while it listed a long history on S3. There it
 * sees at least the next 8,000 ids. */
fm_status fm_check_nothing_just_beyond(const fm_table *table, int64_t id, fm_arena *arena,
                                       fm_error *err);

#endif

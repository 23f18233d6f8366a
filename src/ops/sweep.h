/* Which files may go with expired snapshots and dropped tags: those that they name and no root
 * uses. The roots are the snapshots that stay, every tag and changelog, and those of each branch.
 */
#ifndef FM_OPS_SWEEP_H
#define FM_OPS_SWEEP_H

#include "ops/run.h"

/* A file goes before the one that names it, so a run that is cut short leaves a trail to follow. */
typedef enum fm_sweep_stage {
    FM_SWEEP_CONTENT,
    FM_SWEEP_MANIFESTS,
    FM_SWEEP_LISTS,
    FM_SWEEP_SNAPSHOTS, /* oldest first */
    FM_SWEEP_STAGES
} fm_sweep_stage;

typedef struct fm_sweep {
    fm_names paths[FM_SWEEP_STAGES];
    fm_names left; /* unused too, but behind links or at external paths that are not ours */
} fm_sweep;

typedef struct fm_sweep_request {
    /* The first `expired` of the main branch's snapshots go. */
    fm_longs snapshot_ids;
    size_t expired;
    /* So do these snapshots or tags, which are files in one folder and no part of its history. */
    const char *loose_folder;
    fm_names loose;
} fm_sweep_request;

/* Fails if any root cannot be read. */
fm_status fm_sweep_plan(fm_sweep *out, fm_run *run, const fm_sweep_request *request, fm_error *err);

int64_t fm_sweep_count(const fm_sweep *sweep);

/* Deletes the files. */
fm_status fm_sweep_run(const fm_sweep *sweep, fm_run *run, fm_error *err);

fm_status fm_sweep_note_left(fm_names *notes, fm_run *run, const fm_sweep *sweep, fm_error *err);

#endif

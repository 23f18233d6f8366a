/* A compaction task from another process, and the results of several. */
#ifndef FM_OPS_REMOTE_COMPACT_H
#define FM_OPS_REMOTE_COMPACT_H

#include "ops/remote_parcel.h"

/* Runs the envelope's task, and fills in the members of its result. */
fm_status fm_remote_compact_run(fm_envelope *envelope, fm_run *run, fm_error *err);

fm_status fm_remote_compact_commit(fm_remote_result *out, fm_run *run, const fm_parcels *results,
                                   bool skips_overtaken, fm_error *err);

/* Checks a file of a message, and refuses one that no task of ours may fold or yield. `*out` points
 * at `*entry`. */
fm_status fm_task_file_resolve(fm_file *out, fm_entry *entry, fm_view *view, fm_bytes partition,
                               const fm_data_file *file, fm_error *err);

/* The files that a task folds. Only their names are trusted; the rest comes from the table. */
typedef struct fm_task_inputs {
    fm_map names;
    fm_range rows;
    bool is_paimons; /* we did not plan it */
} fm_task_inputs;

/* Of a task or of its result. */
fm_status fm_task_inputs_of(fm_task_inputs *out, fm_run *run, const fm_envelope *e, fm_error *err);

/* The live groups as the task saw them. An update can stay on top only of an output that has its
 * very rows, so one that has come since rules out a task of several groups. */
fm_status fm_task_inputs_find(fm_groups *out, const fm_task_inputs *in, fm_run *run, fm_error *err);

#endif

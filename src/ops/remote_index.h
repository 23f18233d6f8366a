/* An index task from another process, and the results of several. */
#ifndef FM_OPS_REMOTE_INDEX_H
#define FM_OPS_REMOTE_INDEX_H

#include "ops/remote_parcel.h"

/* Runs the envelope's task, and fills in the members of its result. */
fm_status fm_remote_index_run(fm_envelope *envelope, fm_run *run, fm_error *err);

/* A result whose data has changed since it ran is left out, where a local refresh would build it
 * again: the committer reads no rows. */
fm_status fm_remote_index_commit(fm_remote_result *out, fm_run *run, const fm_parcels *results,
                                 bool skips_overtaken, fm_error *err);

/* The envelope's task on this view, which replaces the ranges that share rows with it. Its index
 * is null if the column, the index or the rows are gone. */
fm_status fm_remote_index_find(fm_index_task *out, fm_arena *arena, const fm_view *view,
                               const fm_envelope *envelope, fm_error *err);

/* The names of the files that the task replaces. */
fm_status fm_remote_index_replaced(fm_names *out, fm_arena *arena, const fm_index_task *task,
                                   fm_error *err);

/* Whether the task has an index, and replaces the very files that the envelope names. */
bool fm_remote_index_as_planned(const fm_index_task *task, const fm_envelope *e);

/* A comparison vouches for all of one range, and only if its keys have today's type. */
bool fm_remote_index_can_compare(const fm_index_task *task, const fm_view *view);

/* Appends a result like ours for each range that Paimon's bare messages have built. */
fm_status fm_remote_index_adopt(fm_parcels *out, fm_run *run, const fm_parcels *bare,
                                fm_error *err);

#endif

/* Compaction and index builds with each step in a process of its own: plan to tasks, run one task
 * to a result, and commit a set of results. The steps are those of the local operations.
 *
 * A task that has run owns nothing, and a commit deletes nothing: any result may yet be committed
 * by someone else. So running a task twice, or committing twice, can only leave unused files. */
#ifndef FM_OPS_REMOTE_H
#define FM_OPS_REMOTE_H

#include "ops/compact.h"
#include "ops/index.h"
#include "wire/envelope.h"

/* What became of the results of a commit. */
typedef struct fm_tally {
    int64_t used;
    int64_t committed_before;
    int64_t duplicate; /* another result has these rows */
    int64_t overtaken; /* its data has changed since it ran */
} fm_tally;

typedef struct fm_remote_result {
    fm_work work;
    const char *plan;
    int64_t base_snapshot_id; /* that was planned or run on */
    int64_t task_count;       /* planned */
    int64_t most_replans;     /* for whoever runs a plan's tasks and is overtaken */
    int64_t files_written;    /* by a run */
    int64_t bytes_written;
    fm_tally results;
    fm_compact_result compact; /* of a plan or a commit, one of these two */
    fm_refresh_result refresh;
    fm_names notes;
} fm_remote_result;

/* Takes a task, with its number from 1 and the plan's count, or a result, with its task's. */
typedef struct fm_outbox {
    fm_status (*put)(void *state, size_t number, size_t count, fm_bytes bytes, fm_error *err);
    void *state;
} fm_outbox;

/* A task or a result as it arrives: in our envelope, or bare and of Paimon's `version`. */
typedef struct fm_delivery {
    const char *label;
    fm_bytes bytes;
    int32_t version;
} fm_delivery;

fm_status fm_op_plan_compaction(fm_remote_result *out, fm_run *run,
                                const fm_compact_request *request, fm_outbox outbox, fm_error *err);
fm_status fm_op_plan_refresh(fm_remote_result *out, fm_run *run, const fm_index_choice *choice,
                             fm_outbox outbox, fm_error *err);

/* The files that it writes are kept once the outbox has taken the result. */
fm_status fm_op_run_task(fm_remote_result *out, fm_run *run, const fm_delivery *task,
                         fm_outbox outbox, fm_error *err);

fm_status fm_op_commit_results(fm_remote_result *out, fm_run *run, const fm_delivery *results,
                               size_t count, bool skips_overtaken, fm_error *err);

#endif

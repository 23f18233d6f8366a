/* Tasks and results on their way: packing them, and checking what arrives against the table. */
#ifndef FM_OPS_REMOTE_PARCEL_H
#define FM_OPS_REMOTE_PARCEL_H

#include "ops/remote.h"

/* Ends the message of a conflict. Running or committing the same again would not help. */
#define FM_PLAN_AGAIN "; nothing was changed, so plan the tasks again"

typedef struct fm_parcel {
    const char *label;
    size_t position; /* among those of its commit */
    bool is_bare;    /* the envelope then has only its work and Paimon's message */
    fm_envelope envelope;
} fm_parcel;

typedef FM_LIST(fm_parcel) fm_parcels;

/* The parcel points into the delivery's bytes. */
fm_status fm_parcel_open(fm_parcel *out, fm_run *run, const fm_delivery *delivery, bool is_result,
                         fm_error *err);

/* Starts the envelope that the tasks of a new plan share. */
fm_status fm_parcel_start_plan(fm_envelope *out, fm_remote_result *result, fm_run *run,
                               size_t task_count, fm_error *err);

/* Does nothing in a dry run. */
fm_status fm_parcel_send(const fm_envelope *envelope, fm_run *run, fm_outbox outbox, fm_error *err);

/* The table, schema and snapshot of the run's view. */
fm_status fm_origin_of(fm_origin *out, fm_run *run, fm_error *err);

/* Refuses an origin in another table, or in a snapshot that has been rolled back. One that has
 * expired passes: files never change, so their names still tell whether the work applies. */
fm_status fm_origin_check(const fm_origin *origin, fm_run *run, fm_error *err);

/* Loads the view's files that have these rows, and spares a task the others' manifests. */
fm_status fm_run_load_rows(fm_run *run, fm_range rows, fm_error *err);

#endif

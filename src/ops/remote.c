#include "ops/remote.h"

#include "ops/remote_compact.h"
#include "ops/remote_index.h"

static void count_written(fm_remote_result *out, const fm_commit_message *message)
{
    const fm_data_files *files = &message->compact.added;
    const fm_index_entries *indexes = &message->data.indexes_added;
    out->files_written = (int64_t)(files->count + indexes->count);
    for (size_t i = 0; i < files->count; i++)
        out->bytes_written += files->items[i].size_bytes;
    for (size_t i = 0; i < indexes->count; i++)
        out->bytes_written += indexes->items[i].size_bytes;
}

/* The task runs on the newest snapshot and schema, which become its result's origin. */
static fm_status run_task(fm_remote_result *out, fm_run *run, const fm_delivery *task,
                          fm_outbox outbox, fm_error *err)
{
    fm_parcel parcel;
    fm_envelope *e = &parcel.envelope;
    FM_TRY(fm_parcel_open(&parcel, run, task, false, err));
    if (!parcel.is_bare)
        FM_TRY(fm_origin_check(&e->origin, run, err));
    FM_TRY((e->work == FM_WORK_COMPACT ? fm_remote_compact_run : fm_remote_index_run)(e, run, err));
    e->is_result = true;
    FM_TRY(fm_origin_of(&e->origin, run, err));
    *out = (fm_remote_result){(fm_work)e->work, e->plan, e->origin.snapshot_id};
    count_written(out, &e->message);
    return fm_parcel_send(e, run, outbox, err);
}

fm_status fm_op_run_task(fm_remote_result *out, fm_run *run, const fm_delivery *task,
                         fm_outbox outbox, fm_error *err)
{
    FM_TRY(fm_run_open_to_write(run, err));
    fm_status status = run_task(out, run, task, outbox, err);
    if (status == FM_OK)
        fm_staging_keep(&run->staging);
    return FM_WRAP(err, status, "%s", task->label);
}

static bool is_same_origin(const fm_origin *a, const fm_origin *b)
{
    return a->schema_id == b->schema_id && a->schema_crc == b->schema_crc &&
           a->snapshot_id == b->snapshot_id && a->snapshot_time_ms == b->snapshot_time_ms &&
           a->snapshot_uuid && b->snapshot_uuid && strcmp(a->snapshot_uuid, b->snapshot_uuid) == 0;
}

/* Most results of a plan have one origin, which is checked once. */
static fm_status check_result(const fm_parcel *parcel, const fm_parcel *before, fm_run *run,
                              fm_error *err)
{
    const fm_envelope *e = &parcel->envelope;
    if (before && before->envelope.work != e->work)
        return FM_FAIL(err, FM_INVALID,
                       "it and %s are results of a compaction and of an index build; commit each "
                       "kind alone",
                       before->label);
    if (parcel->is_bare || (before && is_same_origin(&before->envelope.origin, &e->origin)))
        return FM_OK;
    return fm_origin_check(&e->origin, run, err);
}

/* Of results that are all of one plan. */
static fm_status count_absent_tasks(int64_t *out, fm_arena *arena, const fm_parcels *results,
                                    fm_error *err)
{
    const fm_envelope *first = &results->items[0].envelope;
    fm_map numbers = {.arena = arena};
    *out = 0;
    for (size_t i = 0; i < results->count; i++) {
        const fm_envelope *e = &results->items[i].envelope;
        if (!e->plan[0] || strcmp(e->plan, first->plan) != 0)
            return FM_OK;
        FM_TRY(fm_map_put(&numbers, (fm_bytes){(const uint8_t *)&e->number, sizeof e->number}, 0,
                          err));
    }
    *out = first->count - (int64_t)numbers.count;
    return FM_OK;
}

static fm_status add_notes(fm_remote_result *out, fm_run *run, int64_t absent_count, fm_error *err)
{
    const fm_tally *tally = &out->results;
    if (absent_count > 0)
        FM_TRY(fm_run_note(&out->notes, run, err,
                           "the results of %" PRId64 " task%s of the plan were not given; they can "
                           "be committed later",
                           absent_count, fm_plural(absent_count)));
    if (tally->overtaken)
        FM_TRY(fm_run_note(&out->notes, run, err,
                           "left out %" PRId64
                           " result%s whose data or index has changed since the "
                           "run; plan again to %s those rows",
                           tally->overtaken, fm_plural(tally->overtaken),
                           out->work == FM_WORK_COMPACT ? "compact" : "index"));
    if (tally->duplicate || tally->overtaken)
        FM_TRY(fm_run_note(&out->notes, run, err,
                           "the files of unused results stay in the table's folders until "
                           "`floodmark expire --orphans` deletes them"));
    return FM_OK;
}

fm_status fm_op_commit_results(fm_remote_result *out, fm_run *run, const fm_delivery *results,
                               size_t count, bool skips_overtaken, fm_error *err)
{
    fm_parcels parcels = {.count = count};
    int64_t absent_count;
    if (!count)
        return FM_FAIL(err, FM_INVALID, "at least one result must be given");
    FM_TRY(fm_run_load_to_write(run, err));
    FM_TRY(FM_ARENA_NEW(parcels.items, &run->arena, count, err));
    for (size_t i = 0; i < count; i++) {
        fm_parcel *parcel = &parcels.items[i];
        fm_status status = fm_parcel_open(parcel, run, &results[i], true, err);
        parcel->position = i;
        if (status == FM_OK)
            status = check_result(parcel, i ? parcel - 1 : NULL, run, err);
        FM_TRY(FM_WRAP(err, status, "%s", results[i].label));
    }
    FM_TRY(count_absent_tasks(&absent_count, &run->arena, &parcels, err));
    *out = (fm_remote_result){(fm_work)parcels.items[0].envelope.work};
    FM_TRY((out->work == FM_WORK_COMPACT ? fm_remote_compact_commit : fm_remote_index_commit)(
        out, run, &parcels, skips_overtaken, err));
    run->has_written = out->compact.snapshot_id || out->refresh.snapshot_id;
    /* A note that finds no memory must not make a commit look as if it had failed. */
    fm_status status = add_notes(out, run, absent_count, err);
    if (status != FM_OK && run->has_written)
        return FM_FAIL(err, FM_COMMIT_UNKNOWN, "the table was changed, but then: out of memory");
    return status;
}

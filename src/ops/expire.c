#include "ops/expire.h"

#include "ops/consumers.h"
#include "ops/discarded.h"
#include "ops/intent.h"
#include "ops/sweep.h"
#include "table/settings.h"
#include "table/stray.h"

#define CUT_SHORT "the expiry was cut short; run it again to finish"

static fm_status read_settings(fm_expire_settings *out, const fm_view *view,
                               const fm_expire_request *request, fm_error *err)
{
    if (request->has_retain && request->retain < 1)
        return FM_FAIL(err, FM_INVALID,
                       "cannot retain %" PRId64 " snapshots: the newest is the table; retain 1 or "
                       "more",
                       request->retain);
    if (request->has_older_than && request->older_than_ms < 0)
        return FM_FAIL(err, FM_INVALID, "the age of snapshots to expire cannot be negative");
    if (request->with_orphans && request->orphan_age_ms < 0)
        return FM_FAIL(err, FM_INVALID, "the age of orphans to delete cannot be negative");
    FM_TRY(fm_settings_expire(out, &view->options, err));
    if (request->has_retain)
        out->least_kept = out->most_kept = request->retain;
    if (request->has_older_than) {
        out->kept_ms = request->older_than_ms;
        out->most_kept = INT64_MAX;
    }
    if (request->has_retain || request->has_older_than)
        out->most_per_run = INT64_MAX;
    return FM_OK;
}

fm_status fm_expire_check(const fm_view *view, const fm_expire_request *request, fm_error *err)
{
    fm_expire_settings settings;
    return read_settings(&settings, view, request, err);
}

/* The first snapshot to keep, and why no more expire. */
typedef struct boundary {
    int64_t id;
    const char *why;
} boundary;

static fm_status respect_consumers(boundary *end, fm_run *run, fm_error *err)
{
    if (fm_options_is_true(&run->view->options, "consumer.changelog-only"))
        return FM_OK;
    fm_consumers consumers;
    FM_TRY(fm_consumers_read(&consumers, run, err));
    for (size_t i = 0; i < consumers.count; i++) {
        int64_t next_id = consumers.items[i].next_id;
        if (next_id >= end->id)
            continue;
        end->id = next_id;
        FM_TRY(fm_arena_printf(&end->why, &run->arena, err,
                               "the consumer '%s' has yet to read snapshot %" PRId64,
                               consumers.items[i].name, next_id));
    }
    return FM_OK;
}

/* A snapshot's age counts from when its successor replaced it. */
static fm_status respect_age(boundary *end, fm_run *run, int64_t first_id, int64_t kept_ms,
                             fm_error *err)
{
    int64_t cutoff_ms = fm_context_now_ms(run->ctx) - kept_ms;
    for (int64_t id = first_id; id < end->id; id++) {
        const fm_snapshot *successor;
        fm_status status = fm_table_read_snapshot(&successor, &run->arena, run->table, id + 1, err);
        if (status != FM_OK && status != FM_NOT_FOUND)
            return status;
        if (status == FM_OK && successor->time_ms >= cutoff_ms)
            *end = (boundary){id, "the older snapshots were replaced too recently for --older-than "
                                  "or snapshot.time-retained; --retain N alone keeps exactly N"};
    }
    return FM_OK;
}

static fm_status choose_end(boundary *end, fm_run *run, const fm_expire_settings *settings,
                            int64_t earliest, int64_t latest, fm_error *err)
{
    end->id = latest - settings->least_kept + 1;
    FM_TRY(fm_arena_printf(&end->why, &run->arena, err,
                           "the table has %" PRId64 " snapshot%s, and the newest %" PRId64
                           " are kept (--retain, snapshot.num-retained.min)",
                           latest - earliest + 1, fm_plural(latest - earliest + 1),
                           settings->least_kept));
    const char *plain = end->why;
    if (end->id > earliest)
        FM_TRY(respect_consumers(end, run, err));
    if (end->id > earliest && end->id - earliest > settings->most_per_run)
        *end = (boundary){earliest + settings->most_per_run,
                          "one run expires at most snapshot.expire.limit snapshots; run it again, "
                          "or pass --retain"};
    FM_TRY(respect_age(end, run, FM_MAX(earliest, latest - settings->most_kept + 1),
                       settings->kept_ms, err));
    if (end->id > earliest && end->why == plain)
        end->why = NULL;
    end->id = FM_MAX(end->id, earliest);
    return FM_OK;
}

/* What was discarded waits as long as a replaced snapshot does. It goes all at once, since the
 * snapshots of several rollbacks share files. */
static fm_status choose_discarded(fm_sweep_request *sweep, fm_names *notes, fm_run *run,
                                  const fm_expire_request *request, int64_t kept_ms, fm_error *err)
{
    int64_t newest_ms;
    sweep->loose_folder = FM_DISCARDED_FOLDER;
    FM_TRY(fm_discarded_list(&sweep->loose, &newest_ms, run, err));
    if (!sweep->loose.count || (request->has_retain && !request->has_older_than) ||
        newest_ms < fm_context_now_ms(run->ctx) - kept_ms)
        return FM_OK;
    sweep->loose.count = 0;
    return fm_run_note(notes, run, err,
                       "the files of discarded snapshots stay: they were discarded too recently "
                       "for --older-than or snapshot.time-retained");
}

static fm_status plan_sweep(fm_sweep *out, fm_run *run, const fm_sweep_request *request,
                            fm_error *err)
{
    const fm_longs *ids = &request->snapshot_ids;
    /* While any rollback runs, what it has discarded so far must stay. */
    int64_t needed_id = ids->items[request->loose.count ? ids->count - 1 : request->expired];
    FM_TRY(fm_intents_check(run, needed_id, false, err));
    return fm_sweep_plan(out, run, request, err);
}

/* On a disk with no room for the intent's file, no rival can make a tag or start a rollback either.
 * So files go one by one until there is room, and then the sweep is planned again. */
static fm_status make_room(fm_sweep *sweep, fm_intent *intent, fm_run *run,
                           const fm_sweep_request *request, fm_error *err)
{
    fm_storage *storage = run->table->storage;
    for (size_t stage = 0; stage < FM_SWEEP_SNAPSHOTS; stage++)
        for (size_t i = 0; i < sweep->paths[stage].count; i++) {
            FM_TRY(fm_context_check(run->ctx, err));
            FM_TRY(storage->ops->remove(storage, sweep->paths[stage].items[i], err));
            fm_status status = fm_intent_announce(intent, run, err);
            if (status == FM_OK)
                return plan_sweep(sweep, run, request, err);
            if (!fm_storage_lacked_room(err))
                return status;
        }
    return FM_OK;
}

/* Readers believe a hint whose snapshot has no successor, as a stray under an expired id may not.
 */
static void raise_stale_hint(fm_run *run, const fm_longs *ids, int64_t kept_id)
{
    int64_t hinted_id = kept_id;
    fm_error ignored;
    (void)fm_table_read_hint(&hinted_id, &run->arena, run->table, "LATEST", &ignored);
    if (hinted_id < kept_id)
        fm_table_write_latest(run->table, ids->items[ids->count - 1]);
}

static fm_status sweep_files(fm_expire_result *out, fm_intent *intent, fm_run *run,
                             const fm_sweep_request *request, fm_error *err)
{
    fm_sweep sweep;
    fm_status status =
        request->expired && !run->dry_run ? fm_intent_announce(intent, run, err) : FM_OK;
    bool is_full = status != FM_OK && fm_storage_lacked_room(err);
    FM_TRY(is_full ? FM_OK : status);
    status = plan_sweep(&sweep, run, request, err);
    FM_TRY(FM_WRAP(err, status, "nothing was deleted"));
    FM_TRY(fm_sweep_note_left(&out->notes, run, &sweep, err));
    out->files_deleted = fm_sweep_count(&sweep);
    if (run->dry_run)
        return FM_OK;
    FM_TRY(fm_context_check(run->ctx, err));
    run->has_written = true;
    raise_stale_hint(run, &request->snapshot_ids, out->earliest_snapshot_id);
    if (is_full)
        status = make_room(&sweep, intent, run, request, err);
    if (status == FM_OK)
        status = fm_sweep_run(&sweep, run, err);
    if (status != FM_OK) {
        intent->path = NULL; /* its file stays, to say why the old snapshots lack theirs */
        return FM_WRAP(err, status, CUT_SHORT);
    }
    fm_table_write_hint(run->table, "EARLIEST", out->earliest_snapshot_id);
    return FM_OK;
}

/* Before anything is deleted, so that a root that cannot be read stops all of it. */
static fm_status find_orphans(fm_expire_result *out, fm_run *run, int64_t age_ms,
                              const fm_sweep_request *leaving, fm_error *err)
{
    fm_orphans *orphans;
    FM_TRY(FM_ARENA_NEW(orphans, &run->arena, 1, err));
    out->orphans = orphans;
    fm_status status = fm_orphans_find(orphans, &out->notes, run, age_ms, leaving, err);
    return FM_WRAP(err, status, "nothing was deleted");
}

fm_status fm_op_expire(fm_expire_result *out, fm_run *run, const fm_expire_request *request,
                       fm_error *err)
{
    *out = (fm_expire_result){0};
    fm_expire_settings settings;
    fm_longs ids;
    boundary end;
    FM_TRY(fm_run_open_to_write(run, err));
    FM_TRY(read_settings(&settings, run->view, request, err));
    FM_TRY(fm_table_list_ids(&ids, &run->arena, run->table, "snapshot", "snapshot-", err));
    if (!ids.count)
        return fm_run_note(&out->notes, run, err, "nothing to expire: the table has no snapshots");
    FM_TRY(choose_end(&end, run, &settings, ids.items[0], ids.items[ids.count - 1], err));
    if (end.id > fm_view_snapshot_id(run->view))
        FM_TRY(
            fm_check_nothing_beyond(run->table, fm_view_snapshot_id(run->view), &run->arena, err));
    size_t expired = 0;
    while (ids.items[expired] < end.id)
        expired++;
    out->snapshots_expired = (int64_t)expired;
    out->earliest_snapshot_id = ids.items[expired];
    if (end.why)
        FM_TRY(fm_run_note(&out->notes, run, err, "%s to expire: %s",
                           expired ? "no more" : "nothing", end.why));
    fm_sweep_request sweep = {ids, expired};
    FM_TRY(choose_discarded(&sweep, &out->notes, run, request, settings.kept_ms, err));
    if (request->with_orphans)
        FM_TRY(find_orphans(out, run, request->orphan_age_ms, &sweep, err));
    fm_intent intent = {FM_INTENT_EXPIRE, out->earliest_snapshot_id};
    fm_status status =
        expired || sweep.loose.count ? sweep_files(out, &intent, run, &sweep, err) : FM_OK;
    fm_intent_withdraw(&intent, run, status == FM_OK && !run->dry_run);
    FM_TRY(status);
    if (!out->orphans || run->dry_run)
        return FM_OK;
    run->has_written |= out->orphans->old.count > 0;
    status = fm_orphans_delete(out->orphans, run, err);
    return FM_WRAP(err, status, CUT_SHORT);
}

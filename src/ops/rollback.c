#include "ops/rollback.h"

#include "ops/consumers.h"
#include "ops/discarded.h"
#include "ops/intent.h"
#include "ops/rollback_indexes.h"
#include "table/deletions.h"
#include "table/settings.h"

enum {
    MOST_PASSES = 20
};

/* The newest snapshot is never opened: it may be what the user is escaping from. */
typedef struct roller {
    fm_run *run;
    fm_rollback_result *result;
    fm_pin pin;
    fm_view *target;
    bool has_expired; /* only its tag keeps the target */
} roller;

/* Paimon too finds an expired snapshot by its tag. */
static fm_status open_target(roller *r, fm_error *err)
{
    fm_run *run = r->run;
    fm_status status = fm_view_open(&r->target, run->table, r->pin, err);
    if (status != FM_NOT_FOUND || r->pin.tag)
        return status;
    fm_tags tags;
    FM_TRY(fm_tags_read(&tags, run, &(fm_error){0}) == FM_OK ? FM_OK : status);
    for (size_t i = 0; i < tags.count; i++)
        if (tags.items[i].snapshot && tags.items[i].snapshot->id == r->pin.snapshot_id) {
            r->pin = (fm_pin){.tag = tags.items[i].name};
            return fm_view_open(&r->target, run->table, r->pin, err);
        }
    return status;
}

static fm_status check_options(const roller *r, fm_error *err)
{
    const fm_view *target = r->target;
    const fm_schema *newest = target->schemas.items[target->schemas.count - 1];
    fm_run *run = r->run;
    fm_longs changelogs;
    FM_TRY(fm_settings_check_readable(newest, &newest->options, err));
    FM_TRY(fm_settings_check_writable(&newest->options, err));
    if (r->result->rows < fm_groups_row_count(&target->data.groups) &&
        !fm_options_is_true(&newest->options, "deletion-vectors.enabled"))
        return FM_FAIL(err, FM_INVALID,
                       "snapshot %" PRId64 " has deleted rows, which Paimon would show again; "
                       "first set the table option deletion-vectors.enabled=true",
                       target->snapshot->id);
    FM_TRY(fm_table_list_ids(&changelogs, &run->arena, run->table, "changelog", "changelog-", err));
    if (changelogs.count && changelogs.items[changelogs.count - 1] > target->snapshot->id)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "rolling back past changelogs that outlive their snapshots is not "
                       "supported; roll back with Paimon");
    return FM_OK;
}

static fm_status place_target(roller *r, fm_error *err)
{
    fm_run *run = r->run;
    const fm_snapshot *snapshot = r->target->snapshot;
    bool is_there;
    fm_longs ids;
    FM_TRY(fm_pin_holds(&is_there, run, (fm_pin){snapshot->id}, snapshot, err));
    r->has_expired = !is_there;
    if (is_there)
        return FM_OK;
    if (!r->pin.tag)
        return FM_FAIL(err, FM_CONFLICT,
                       "snapshot %" PRId64 " has just expired or been rolled back; nothing was "
                       "changed",
                       snapshot->id);
    FM_TRY(fm_table_list_ids(&ids, &run->arena, run->table, "snapshot", "snapshot-", err));
    if (ids.count && ids.items[0] <= snapshot->id)
        return FM_FAIL(err, FM_INVALID,
                       "the tag '%s' is of a snapshot %" PRId64 " that is not in this table's "
                       "past; `floodmark scan --tag` can still export its rows",
                       r->pin.tag, snapshot->id);
    return FM_OK;
}

static fm_status add_warnings(const roller *r, fm_error *err)
{
    fm_run *run = r->run;
    fm_names *notes = &r->result->notes;
    int64_t id = r->result->target_id;
    const fm_schema *then = r->target->schema;
    const fm_schema *now = r->target->schemas.items[r->target->schemas.count - 1];
    bool same = fm_type_equal(&then->row, &now->row);
    for (size_t i = 0; same && i < now->row.field_count; i++)
        same = then->row.fields[i].id == now->row.fields[i].id &&
               strcmp(then->row.fields[i].name, now->row.fields[i].name) == 0;
    if (!same)
        FM_TRY(fm_run_note(notes, run, err,
                           "the columns stay those of schema %" PRId64 "; `floodmark scan "
                           "--snapshot %" PRId64 "` reads the rows with those of schema %" PRId64,
                           now->id, id, then->id));
    fm_consumers consumers;
    FM_TRY(fm_consumers_read(&consumers, run, err));
    for (size_t i = 0; i < consumers.count; i++)
        if (consumers.items[i].next_id > id + 1)
            FM_TRY(fm_run_note(notes, run, err,
                               "the consumer '%s' has read discarded snapshots, and would skip the "
                               "new ones before %" PRId64 "; reset it to %" PRId64
                               " with Paimon's reset_consumer",
                               consumers.items[i].name, consumers.items[i].next_id, id + 1));
    if (!r->result->discarded.count)
        return fm_run_note(notes, run, err,
                           "nothing to discard: snapshot %" PRId64 " is the newest", id);
    return fm_run_note(notes, run, err,
                       "the files of discarded snapshots stay until `floodmark expire` deletes "
                       "them");
}

static fm_status plan(roller *r, fm_error *err)
{
    fm_rollback_result *out = r->result;
    FM_TRY(fm_intents_check(r->run, out->target_id, true, err));
    FM_TRY(place_target(r, err));
    FM_TRY(fm_check_whole(r->target, err));
    FM_TRY(fm_count_live_rows(&out->rows, r->target, NULL, err));
    FM_TRY(check_options(r, err));
    FM_TRY(fm_history_read(&out->discarded, r->run, out->target_id, err));
    FM_TRY(add_warnings(r, err));
    return fm_context_check(r->run->ctx, err);
}

/* It is there before any other goes, so the table is never without a snapshot. A `tag drop` that
 * comes after the second look at the tag will find the snapshot, and spare its files. */
static fm_status restore_target(roller *r, fm_error *err)
{
    fm_run *run = r->run;
    const fm_snapshot *snapshot = r->target->snapshot;
    const char *path;
    bool is_tagged;
    FM_TRY(fm_arena_printf(&path, &run->arena, err, "%s/snapshot/snapshot-%" PRId64,
                           run->table->root, snapshot->id));
    FM_TRY(fm_pin_copy(run, r->pin, (fm_pin){snapshot->id}, snapshot, err));
    fm_status status = fm_pin_holds(&is_tagged, run, r->pin, snapshot, err);
    if (status == FM_OK && !is_tagged)
        status = FM_FAIL(err, FM_CONFLICT,
                         "the tag '%s' has just been dropped; nothing was changed", r->pin.tag);
    if (status != FM_OK && fm_storage_retract(run->table->storage, path, &(fm_error){0}) != FM_OK) {
        status = err->status = FM_COMMIT_UNKNOWN;
        fm_error_append(
            err, "; but %s could not be removed again: repeat the rollback, or remove it", path);
    }
    return status;
}

static fm_status discard(fm_run *run, fm_pin pin, fm_error *err)
{
    const char *folder;
    const char *name;
    const char *kept_as;
    FM_TRY(fm_pin_file(&folder, &name, &run->arena, pin, err));
    fm_status status = fm_discard(&kept_as, run, folder, name, err);
    return status == FM_NOT_FOUND ? FM_OK : status;
}

/* Tags go first: one that outlived its snapshot's id would mislead Paimon's expiry. */
static fm_status discard_versions(fm_run *run, const fm_versions *versions, fm_error *err)
{
    for (size_t i = 0; i < versions->count; i++)
        for (size_t j = 0; j < versions->items[i].tags.count; j++)
            FM_TRY(discard(run, (fm_pin){.tag = versions->items[i].tags.items[j]}, err));
    for (size_t i = versions->count; i--;)
        if (!versions->items[i].has_expired)
            FM_TRY(discard(run, (fm_pin){versions->items[i].id}, err));
    return FM_OK;
}

/* What writers have committed meanwhile on snapshots that are now gone lies beyond a gap. Commits
 * that follow the target without one were made on it, and stay. */
static fm_status find_stragglers(fm_versions *out, fm_run *run, int64_t target_id, fm_error *err)
{
    FM_TRY(fm_history_read(out, run, target_id, err));
    for (; out->count && out->items[0].id == target_id + 1 && !out->items[0].has_expired;
         target_id++) {
        out->items++;
        out->count--;
    }
    return FM_OK;
}

static fm_status discard_later(roller *r, fm_error *err)
{
    fm_run *run = r->run;
    fm_storage *storage = run->table->storage;
    fm_rollback_result *out = r->result;
    fm_versions later = out->discarded;
    const char *hint;
    /* Paimon believes the hint if the next snapshot is absent. With none, it lists the folder. */
    FM_TRY(fm_table_path(&hint, &run->arena, run->table, "snapshot", "LATEST", err));
    FM_TRY(storage->ops->remove(storage, hint, err));
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        FM_TRY(discard_versions(run, &later, err));
        fm_table_write_latest(run->table, out->target_id);
        FM_TRY(find_stragglers(&later, run, out->target_id, err));
        if (!later.count)
            return FM_OK;
        for (size_t i = 0; i < later.count; i++)
            FM_TRY(FM_PUSH(&out->discarded, &run->arena, later.items[i], err));
    }
    return FM_FAIL(err, FM_CONFLICT, "other writers keep committing; stop them");
}

static bool hint_is_ahead(const roller *r, const char *name)
{
    int64_t id = 0;
    fm_status status = fm_table_read_hint(&id, &r->run->arena, r->run->table, name, &(fm_error){0});
    return status == FM_OK && id > r->result->target_id;
}

/* Paimon believes them, and a killed run may have left nothing else to do. */
static void mend_hints(const roller *r)
{
    if (hint_is_ahead(r, "LATEST"))
        fm_table_write_latest(r->run->table, r->result->target_id);
    if (r->has_expired || hint_is_ahead(r, "EARLIEST"))
        fm_table_write_hint(r->run->table, "EARLIEST", r->result->target_id);
}

static fm_status cut_short(fm_status status, fm_error *err)
{
    if (status == FM_OK)
        return FM_OK;
    fm_error_prefix(err, "the rollback was cut short; run it again to finish");
    return err->status = FM_COMMIT_UNKNOWN;
}

static fm_status roll_back(roller *r, fm_error *err)
{
    FM_TRY(plan(r, err));
    if (r->run->dry_run)
        return FM_OK;
    if (r->has_expired)
        FM_TRY(restore_target(r, err));
    r->run->has_written = r->has_expired || r->result->discarded.count;
    if (r->run->has_written)
        FM_TRY(cut_short(discard_later(r, err), err));
    mend_hints(r);
    return FM_OK;
}

fm_status fm_op_rollback(fm_rollback_result *out, fm_run *run, fm_pin target, fm_error *err)
{
    *out = (fm_rollback_result){0};
    roller r = {run, out, target};
    FM_TRY(open_target(&r, err));
    out->target_id = out->snapshot_id = r.target->snapshot->id;
    fm_intent intent = {FM_INTENT_ROLLBACK, out->target_id};
    fm_status status = run->dry_run ? FM_OK : fm_intent_announce(&intent, run, err);
    if (status == FM_OK)
        status = roll_back(&r, err);
    fm_intent_withdraw(&intent, run, status == FM_OK && !run->dry_run);
    if (status == FM_OK) {
        status = fm_rollback_mend_indexes(out, run, r.target, err);
        status = run->dry_run ? status : cut_short(status, err);
    }
    fm_view_free(r.target);
    return status;
}

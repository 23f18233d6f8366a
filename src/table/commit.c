#include "table/commit.h"

#include "meta/dedicated.h"
#include "table/commit_files.h"
#include "table/conflict.h"
#include "table/numbering.h"
#include "table/rivals.h"
#include "table/settings.h"
#include "table/stray.h"

void fm_attempt_remove_range(fm_attempt *attempt, const fm_index_range *range)
{
    for (size_t i = 0; i < range->entry_count; i++)
        attempt->index_removed[range->entries[i] - attempt->parent->index_entries.items] = true;
}

bool fm_attempt_has_removed(const fm_attempt *attempt, const fm_index_range *range)
{
    return attempt->index_removed[range->entries[0] - attempt->parent->index_entries.items];
}

fm_status fm_attempt_restamp(fm_attempt *attempt, const fm_index_range *range, int64_t stamp,
                             fm_error *err)
{
    fm_attempt_remove_range(attempt, range);
    for (size_t i = 0; i < range->entry_count; i++) {
        fm_index_entry entry = *range->entries[i];
        fm_stamp raised = fm_stamp_of(&entry);
        raised.snapshot_id = stamp;
        if (!raised.version)
            raised.version = attempt->stamp_version;
        FM_TRY(fm_stamp_set(&entry, attempt->arena, raised, err));
        FM_TRY(FM_PUSH(&attempt->index_added, attempt->arena, entry, err));
    }
    return FM_OK;
}

static fm_status unstamp(fm_attempt *attempt, const fm_index_range *range, fm_error *err)
{
    fm_attempt_remove_range(attempt, range);
    for (size_t i = 0; i < range->entry_count; i++) {
        fm_index_entry entry = *range->entries[i];
        FM_TRY(fm_stamp_set(&entry, attempt->arena, (fm_stamp){0}, err));
        FM_TRY(FM_PUSH(&attempt->index_added, attempt->arena, entry, err));
    }
    return FM_OK;
}

/* A stamp from before a rollback shows only while it is ahead of the table, and each commit brings
 * the table closer. Without it, the range stays unknown until a refresh has checked it. An index
 * that we cannot refresh keeps its stamp, since Paimon never refreshes one that has none. */
static fm_status withdraw_stamps_ahead(fm_attempt *attempt, fm_error *err)
{
    const fm_indexes *indexes = &attempt->parent->indexes;
    for (size_t i = 0; i < indexes->count; i++) {
        const fm_index *index = &indexes->items[i];
        for (size_t j = 0; index->is_native && j < index->ranges.count; j++) {
            const fm_index_range *range = &index->ranges.items[j];
            if (range->stamp.snapshot_id >= attempt->snapshot_id &&
                !fm_attempt_has_removed(attempt, range))
                FM_TRY(unstamp(attempt, range, err));
        }
    }
    return FM_OK;
}

static fm_status number_files(int64_t *next_row_id, fm_attempt *attempt, const fm_entries *added,
                              fm_error *err)
{
    FM_TRY(fm_next_row_id(next_row_id, attempt->parent, err));
    for (size_t i = 0; i < added->count; i++) {
        fm_entry entry = added->items[i];
        if (!entry.file.min_sequence && !entry.file.max_sequence)
            entry.file.min_sequence = entry.file.max_sequence = attempt->snapshot_id;
        if (entry.file.first_row_id == FM_NULL_LONG &&
            !fm_dedicated_number(&entry.file, &attempt->added)) {
            entry.file.first_row_id = *next_row_id;
            *next_row_id += entry.file.row_count;
            if (*next_row_id > FM_LARGEST_ROW_ID)
                return FM_FAIL(err, FM_UNSUPPORTED,
                               "%s would hand out row ids past the limit of 2^61 - 1; insert its "
                               "rows into a new table",
                               attempt->parent->table->root);
        }
        FM_TRY(FM_PUSH(&attempt->added, attempt->arena, entry, err));
    }
    return FM_OK;
}

/* What the next snapshot inherits. */
static fm_snapshot successor_of(const fm_view *parent)
{
    fm_snapshot next = {.id = fm_view_snapshot_id(parent) + 1,
                        .schema_id = parent->schema->id,
                        .event_watermark = FM_NULL_LONG};
    const fm_snapshot *before = parent->snapshot;
    if (before) {
        next.index_manifest = before->index_manifest;
        next.total_record_count = before->total_record_count;
        next.event_watermark = before->event_watermark;
        next.statistics = before->schema_id == next.schema_id ? before->statistics : NULL;
    }
    return next;
}

static fm_status is_newest(bool *out, const fm_view *view, fm_arena *arena, fm_error *err)
{
    const fm_snapshot *latest;
    fm_longs schema_ids;
    FM_TRY(fm_table_read_latest(&latest, arena, view->table, err));
    FM_TRY(fm_table_list_ids(&schema_ids, arena, view->table, "schema", "schema-", err));
    *out = (latest && view->snapshot ? fm_snapshot_same(latest, view->snapshot)
                                     : latest == view->snapshot) &&
           schema_ids.count && schema_ids.items[schema_ids.count - 1] == view->schema->id;
    return FM_OK;
}

/* After a lost reply, the snapshot itself tells whose it is. Its name may not be synced yet. */
static fm_status settle_unknown(fm_outcome *outcome, const fm_snapshot *snapshot, const char *path,
                                const fm_table *table, fm_arena *arena, fm_error *err)
{
    const fm_snapshot *found;
    fm_error ignored;
    if (fm_table_read_snapshot(&found, arena, table, snapshot->id, &ignored) == FM_OK &&
        fm_storage_sync_name(table->storage, path, &ignored) == FM_OK) {
        *outcome = fm_snapshot_same(found, snapshot) ? FM_OUTCOME_WON : FM_OUTCOME_LOST;
        return FM_OK;
    }
    err->status = FM_COMMIT_UNKNOWN;
    fm_error_append(err,
                    "; the commit may still have landed: see whether snapshot %" PRId64
                    " has the uuid %s before running the command again",
                    snapshot->id, snapshot->uuid);
    return FM_COMMIT_UNKNOWN;
}

/* The change is not tried again: an expiry may have seen the snapshot, and be deleting its files.
 */
static fm_status withdraw(fm_outcome *outcome, fm_storage *storage, const char *path, fm_error *err)
{
    *outcome = FM_OUTCOME_LOST;
    if (storage->ops->remove(storage, path, err) == FM_OK)
        return FM_OK;
    *outcome = FM_OUTCOME_UNKNOWN;
    err->status = FM_COMMIT_UNKNOWN;
    fm_error_append(err, "; an expiry or a rollback overtook this commit: remove that file, then "
                         "run the command again");
    return FM_COMMIT_UNKNOWN;
}

static fm_status confirm(fm_outcome *outcome, fm_loss *loss, const fm_snapshot *snapshot,
                         const fm_attempt *attempt, const char *path, fm_error *err)
{
    fm_standing standing = fm_snapshot_standing(snapshot, attempt);
    if (standing == FM_IN_HISTORY)
        return FM_OK;
    if (standing == FM_STRAY)
        FM_TRY(withdraw(outcome, attempt->parent->table->storage, path, err));
    *loss = FM_LOST_PLACE;
    *outcome = standing == FM_VANISHED ? FM_OUTCOME_UNKNOWN : FM_OUTCOME_LOST;
    if (standing != FM_VANISHED)
        return FM_FAIL(err, FM_CONFLICT,
                       "an expiry or a rollback overtook this commit, which was to be snapshot "
                       "%" PRId64 FM_CONFLICT_ADVICE,
                       snapshot->id);
    return FM_FAIL(err, FM_COMMIT_UNKNOWN,
                   "%s was published, but expired before it could be confirmed; see whether the "
                   "table has the change before running the command again",
                   path);
}

typedef struct committer {
    const fm_change *change;
    fm_commit_settings settings;
    fm_merge merge;
    fm_outcome outcome;
    fm_loss loss;
    int64_t snapshot_id;
    bool met_gap; /* the last attempt's parent has snapshots beyond one; `gap` says so */
    fm_error gap;
} committer;

static fm_status publish(committer *c, const fm_snapshot *snapshot, const fm_attempt *attempt,
                         fm_error *err)
{
    fm_outcome *outcome = &c->outcome;
    const fm_view *parent = attempt->parent;
    fm_arena *arena = attempt->arena;
    const fm_table *table = parent->table;
    fm_buf json = {.ctx = table->ctx};
    const char *path;
    bool still_newest;
    fm_status status;
    FM_CHECK(fm_arena_printf(&path, arena, err, "%s/snapshot/snapshot-%" PRId64, table->root,
                             snapshot->id));
    FM_CHECK(fm_snapshot_format(&json, snapshot, err));
    FM_CHECK(fm_context_check(table->ctx, err));
    /* The stray's writer is about to withdraw it, unless it has died. So this is a lost race. */
    status = fm_check_nothing_just_beyond(table, snapshot->id - 1, arena, err);
    c->met_gap = status == FM_CONFLICT;
    if (c->met_gap) {
        c->gap = *err;
        status = FM_OK;
        goto done;
    }
    FM_CHECK(status);
    /* A free id is not enough: during a long attempt, it may have been used and have expired, or
     * the parent may have been rolled back. */
    FM_CHECK(is_newest(&still_newest, parent, arena, err));
    if (!still_newest)
        goto done;
    status = table->storage->ops->publish(outcome, table->storage, path, fm_buf_view(&json), err);
    if (*outcome == FM_OUTCOME_LOST)
        goto done;
    if (*outcome == FM_OUTCOME_UNKNOWN)
        status = settle_unknown(outcome, snapshot, path, table, arena, err);
    if (status == FM_OK && *outcome == FM_OUTCOME_WON)
        status = confirm(outcome, &c->loss, snapshot, attempt, path, err);
done:
    fm_buf_release(&json);
    return status;
}

static fm_status load_parent(fm_view *parent, const fm_change *change, fm_error *err)
{
    /* A plain append conflicts with nothing, so it reads no manifest of data files. */
    if (change->prepare || change->deleted.count || change->claims.count)
        return fm_view_load_files(parent, err);
    return fm_view_load_indexes(parent, err);
}

static fm_status prepare(fm_attempt *attempt, fm_snapshot *snapshot, const fm_change *change,
                         fm_error *err)
{
    fm_view *parent = attempt->parent;
    FM_TRY(fm_settings_check_writable(&parent->options, err));
    FM_TRY(fm_conflict_check(change, parent, attempt->arena, err));
    FM_TRY(number_files(&snapshot->next_row_id, attempt, &change->added, err));
    FM_TRY(FM_ARENA_NEW(attempt->index_removed, attempt->arena, parent->index_entries.count, err));
    attempt->deleted = (fm_live_entries){change->deleted.items, change->deleted.count};
    attempt->stamp_version = fm_stamp_version_for(&parent->index_entries);
    return change->prepare ? change->prepare(change->state, attempt, err) : FM_OK;
}

/* The parent's manifests can expire once it is no longer the newest. */
static fm_status excuse_if_overtaken(fm_status status, const fm_view *parent, fm_arena *arena)
{
    bool still_newest;
    fm_error ignored;
    bool is_lost_race = status == FM_NOT_FOUND &&
                        is_newest(&still_newest, parent, arena, &ignored) == FM_OK && !still_newest;
    return is_lost_race ? FM_OK : status;
}

static fm_status attempt_on(committer *c, fm_view *parent, fm_arena *arena, fm_staging *manifests,
                            fm_error *err)
{
    const fm_change *change = c->change;
    fm_snapshot snapshot = successor_of(parent);
    fm_attempt attempt = {
        .parent = parent, .snapshot_id = snapshot.id, .arena = arena, .staging = manifests};
    fm_status status = load_parent(parent, change, err);
    if (status != FM_OK)
        return excuse_if_overtaken(status, parent, arena);
    status = prepare(&attempt, &snapshot, change, err);
    if (status == FM_CONFLICT)
        c->loss = FM_LOST_TO_RULE;
    FM_TRY(status);
    if (!change->added.count && !attempt.deleted.count && !fm_attempt_edits_indexes(&attempt)) {
        c->outcome = FM_OUTCOME_WON;
        return FM_OK;
    }
    FM_TRY(withdraw_stamps_ahead(&attempt, err));
    fm_manifest_target target = {parent, &c->settings.manifests, manifests, arena};
    status = fm_commit_write_files(&snapshot, &attempt, &attempt.deleted, &target, &c->merge, err);
    if (status != FM_OK)
        return excuse_if_overtaken(status, parent, arena);
    char uuid[FM_UUID_SIZE];
    fm_context_uuid(uuid, arena->ctx);
    snapshot.uuid = snapshot.commit_user = uuid;
    if (attempt.signature)
        FM_TRY(fm_arena_printf(&snapshot.commit_user, arena, err, "%s%s", attempt.signature, uuid));
    snapshot.kind = change->kind;
    snapshot.operation = change->operation;
    snapshot.time_ms = fm_context_now_ms(arena->ctx);
    status = publish(c, &snapshot, &attempt, err);
    if (c->outcome != FM_OUTCOME_LOST) {
        fm_staging_keep(manifests);
        fm_staging_keep(&c->merge.staging);
        fm_staging_keep(change->staging);
    }
    if (c->outcome == FM_OUTCOME_WON) {
        c->snapshot_id = snapshot.id;
        fm_table_write_latest(parent->table, snapshot.id);
    }
    return status;
}

static fm_status make_attempt(committer *c, fm_error *err)
{
    fm_view *base = c->change->base;
    fm_view *newer = NULL;
    fm_arena arena = {.ctx = base->table->ctx};
    fm_staging manifests;
    fm_staging_init(&manifests, base->table->storage);
    bool base_is_newest;
    fm_status status;
    FM_CHECK(is_newest(&base_is_newest, base, &arena, err));
    /* With no snapshot to tell them apart, the table may be one that a rival has just created. */
    if (!base_is_newest || !base->snapshot)
        FM_CHECK(fm_view_open(&newer, base->table, (fm_pin){0}, err));
    status = attempt_on(c, newer ? newer : base, &arena, &manifests, err);
done:
    fm_staging_release(&manifests);
    fm_arena_release(&arena);
    fm_view_free(newer);
    return status;
}

static fm_status attempt_until_won(committer *c, fm_error *err)
{
    fm_context *ctx = c->change->base->table->ctx;
    int64_t start_ms = fm_context_now_ms(ctx);
    int64_t most_wait_ms = FM_MIN(c->settings.most_wait_ms, INT32_MAX);
    int64_t wait_ms = FM_MIN(c->settings.least_wait_ms, most_wait_ms);
    for (int64_t retries = 0;; retries++) {
        FM_TRY(make_attempt(c, err));
        if (c->outcome == FM_OUTCOME_WON)
            return FM_OK;
        bool gives_up = retries == c->settings.retries ||
                        fm_context_now_ms(ctx) - start_ms > c->settings.timeout_ms;
        if (gives_up && c->met_gap) {
            *err = c->gap;
            return FM_CONFLICT;
        }
        if (gives_up)
            return FM_FAIL(err, FM_CONFLICT,
                           "other writers committed first, %" PRId64
                           " times in a row; nothing was changed, so run the command again or "
                           "raise commit.max-retries",
                           retries + 1);
        fm_context_sleep_ms(
            ctx, wait_ms + (int64_t)(fm_context_random(ctx) % (uint64_t)(wait_ms / 5 + 1)));
        wait_ms = FM_MIN(wait_ms * 2, most_wait_ms);
    }
}

fm_status fm_commit(int64_t *snapshot_id, const fm_change *change, fm_error *err)
{
    FM_ASSERT(!change->base->has_files || change->base->loaded);
    committer c = {.change = change, .outcome = FM_OUTCOME_LOST};
    *snapshot_id = 0;
    FM_TRY(fm_settings_commit(&c.settings, &change->base->options, err));
    fm_merge_init(&c.merge, change->base->table->storage);
    fm_status status = attempt_until_won(&c, err);
    fm_merge_release(&c.merge);
    if (status == FM_OK)
        *snapshot_id = c.snapshot_id;
    else if (change->loss)
        *change->loss = c.loss;
    return status;
}

/* After a lost reply, the file itself tells whose it is. */
static fm_status publish_schema(bool *won, fm_storage *storage, const char *path, fm_bytes json,
                                fm_error *err)
{
    fm_outcome outcome;
    fm_status status = storage->ops->publish(&outcome, storage, path, json, err);
    *won = outcome == FM_OUTCOME_WON;
    if (outcome != FM_OUTCOME_UNKNOWN)
        return status;
    fm_buf found = {.ctx = storage->ctx};
    fm_error ignored;
    bool is_settled = storage->ops->read_all(&found, storage, path, &ignored) == FM_OK &&
                      fm_storage_sync_name(storage, path, &ignored) == FM_OK;
    *won = is_settled && fm_bytes_equal(fm_buf_view(&found), json);
    fm_buf_release(&found);
    if (is_settled)
        return FM_OK;
    fm_error_append(err, "; the schema may still have landed: see `floodmark status` before "
                         "running the command again");
    return err->status = FM_COMMIT_UNKNOWN;
}

fm_status fm_commit_schema(bool *won, const fm_table *table, const fm_schema *schema, fm_error *err)
{
    fm_arena arena = {.ctx = table->ctx};
    fm_buf formatted = {.ctx = table->ctx};
    const char *path;
    fm_status status;
    *won = false;
    if (schema->id > FM_MOST_SCHEMA_ID)
        return FM_FAIL(
            err, FM_UNSUPPORTED,
            "%s has reached the limit of %d changes of schema; append its rows to a new table",
            table->root, FM_MOST_SCHEMA_ID);
    FM_CHECK(fm_context_check(table->ctx, err));
    FM_CHECK(
        fm_arena_printf(&path, &arena, err, "%s/schema/schema-%" PRId64, table->root, schema->id));
    if (!schema->json.size)
        FM_CHECK(fm_schema_format(&formatted, schema, fm_context_now_ms(table->ctx), err));
    status = publish_schema(won, table->storage, path,
                            schema->json.size ? schema->json : fm_buf_view(&formatted), err);
done:
    fm_buf_release(&formatted);
    fm_arena_release(&arena);
    return status;
}

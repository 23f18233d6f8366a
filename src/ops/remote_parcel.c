#include "ops/remote_parcel.h"

#include "ops/replan.h"
#include "table/scan.h"
#include "wire/message.h"

static bool has_data_files(const fm_increment *side)
{
    return side->added.count || side->deleted.count || side->changelog.count;
}

static bool has_index_files(const fm_increment *side)
{
    return side->indexes_added.count || side->indexes_deleted.count;
}

/* Committing only the part that we know would lose the rest. */
static fm_status check_message(const fm_envelope *e, fm_error *err)
{
    const fm_commit_message *m = &e->message;
    bool compacts = has_data_files(&m->compact);
    if (has_data_files(&m->data) || m->compact.changelog.count || has_index_files(&m->compact) ||
        (compacts && has_index_files(&m->data)) || compacts != (e->work == FM_WORK_COMPACT) ||
        m->bucket)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "it is not the result of one data-evolution compaction task or index build; "
                       "commit it with Paimon");
    return FM_OK;
}

fm_status fm_parcel_open(fm_parcel *out, fm_run *run, const fm_delivery *delivery, bool is_result,
                         fm_error *err)
{
    fm_wire_message message;
    fm_envelope *e = &out->envelope;
    *out = (fm_parcel){delivery->label, .is_bare = !fm_is_envelope(delivery->bytes)};
    fm_wire_kind bare = is_result ? FM_KIND_COMMIT_MESSAGE : FM_KIND_EVOLUTION_TASK;
    fm_status status = fm_wire_decode(&message, &run->arena, out->is_bare ? bare : FM_KIND_ENVELOPE,
                                      delivery->bytes, out->is_bare ? delivery->version : 0, err);
    if (status == FM_CORRUPT && out->is_bare)
        fm_error_prefix(err, "it is no %s of Floodmark's; as a bare %s of Paimon's",
                        is_result ? "result" : "task", fm_wire_kind_name(bare));
    FM_TRY(status);
    if (!out->is_bare) {
        *e = message.envelope;
    } else if (is_result) {
        bool compacts = has_data_files(&message.commit.compact);
        *e = (fm_envelope){true, compacts ? FM_WORK_COMPACT : FM_WORK_INDEX, "",
                           .message = message.commit};
    } else {
        *e = (fm_envelope){false, FM_WORK_COMPACT, "", 1, 1, .task = message.task};
    }
    if (e->is_result != is_result)
        return FM_FAIL(err, FM_INVALID, "%s",
                       is_result ? "it is a task; run it, and commit its result"
                                 : "it is the result of a task; commit it");
    return is_result ? check_message(e, err) : FM_OK;
}

fm_status fm_parcel_start_plan(fm_envelope *out, fm_remote_result *result, fm_run *run,
                               size_t task_count, fm_error *err)
{
    char uuid[FM_UUID_SIZE];
    fm_context_uuid(uuid, run->ctx);
    FM_TRY(fm_arena_text(&result->plan, &run->arena, fm_bytes_of(uuid), err));
    result->base_snapshot_id = fm_view_snapshot_id(run->view);
    result->task_count = (int64_t)task_count;
    FM_TRY(fm_replan_limit(&result->most_replans, run, err));
    *out = (fm_envelope){false, (int32_t)result->work, result->plan, .count = (int32_t)task_count};
    return task_count ? fm_origin_of(&out->origin, run, err) : FM_OK;
}

fm_status fm_parcel_send(const fm_envelope *envelope, fm_run *run, fm_outbox outbox, fm_error *err)
{
    if (run->dry_run)
        return FM_OK;
    fm_wire_message message = {FM_KIND_ENVELOPE, .envelope = *envelope};
    fm_buf bytes = {.ctx = run->ctx};
    fm_status status;
    FM_CHECK(fm_context_check(run->ctx, err));
    FM_CHECK(fm_wire_encode(&bytes, NULL, &run->arena, &message, (fm_wire_target){0}, err));
    status = outbox.put(outbox.state, (size_t)envelope->number, (size_t)envelope->count,
                        fm_buf_view(&bytes), err);
done:
    fm_buf_release(&bytes);
    return status;
}

static fm_status read_schema_crc(int32_t *out, fm_run *run, int64_t schema_id, fm_error *err)
{
    fm_storage *storage = run->table->storage;
    fm_buf text = {.ctx = run->ctx};
    const char *path;
    FM_TRY(fm_arena_printf(&path, &run->arena, err, "%s/schema/schema-%" PRId64, run->table->root,
                           schema_id));
    fm_status status = storage->ops->read_all(&text, storage, path, err);
    *out = status == FM_OK ? (int32_t)fm_crc32(0, fm_buf_view(&text)) : 0;
    fm_buf_release(&text);
    return status;
}

fm_status fm_origin_of(fm_origin *out, fm_run *run, fm_error *err)
{
    const fm_view *view = run->view;
    const fm_snapshot *snapshot = view->snapshot;
    FM_ASSERT(snapshot);
    *out = (fm_origin){run->table->root, view->schema->id, 0,
                       snapshot->id,     snapshot->uuid,   snapshot->time_ms};
    return read_schema_crc(&out->schema_crc, run, out->schema_id, err);
}

static bool is_origin(const fm_snapshot *snapshot, const fm_origin *origin)
{
    return snapshot->time_ms == origin->snapshot_time_ms &&
           strcmp(snapshot->uuid ? snapshot->uuid : "",
                  origin->snapshot_uuid ? origin->snapshot_uuid : "") == 0;
}

fm_status fm_origin_check(const fm_origin *origin, fm_run *run, fm_error *err)
{
    int32_t crc;
    fm_status status = read_schema_crc(&crc, run, origin->schema_id, err);
    if (status == FM_NOT_FOUND || (status == FM_OK && crc != origin->schema_crc))
        return FM_FAIL(err, FM_INVALID,
                       "it is of another table, the one that was at %s; %s does not have its "
                       "schema file",
                       origin->location, run->table->root);
    FM_TRY(status);
    if (origin->snapshot_id <= fm_view_snapshot_id(run->view)) {
        const fm_snapshot *found;
        status = fm_table_read_snapshot(&found, &run->arena, run->table, origin->snapshot_id, err);
        if (status == FM_NOT_FOUND || (status == FM_OK && is_origin(found, origin)))
            return FM_OK;
        FM_TRY(status);
    }
    return FM_FAIL(err, FM_CONFLICT,
                   "snapshot %" PRId64 ", which it was made on, has been rolled back" FM_PLAN_AGAIN,
                   origin->snapshot_id);
}

fm_status fm_run_load_rows(fm_run *run, fm_range rows, fm_error *err)
{
    fm_view *view = run->view;
    const fm_predicate *within;
    const char *text;
    fm_type all;
    FM_TRY(fm_scan_columns(&all, &run->arena, view->schema, err));
    FM_TRY(fm_arena_printf(&text, &run->arena, err, "_ROW_ID BETWEEN %" PRId64 " AND %" PRId64,
                           rows.first, rows.last));
    FM_TRY(fm_predicate_parse(&within, &run->arena, text, &all, err));
    return fm_view_load_for_scan(view, within, true, err);
}

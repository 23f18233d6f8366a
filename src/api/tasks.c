/* Planning tasks, running one, and committing results, all on bytes. */
#include "api/call.h"
#include "api/requests.h"
#include "api/results.h"
#include "ops/remote.h"

static const char *work_name(fm_work work)
{
    return work == FM_WORK_COMPACT ? "compact" : "index";
}

static fm_json *begin(fm_json_builder *json, const fm_remote_result *result)
{
    fm_json *object = fm_json_add(json, NULL, NULL, FM_JSON_OBJECT);
    fm_json_add_text(json, object, "work", work_name(result->work));
    return object;
}

static void add_origin(fm_json_builder *json, fm_json *object, const fm_remote_result *result)
{
    fm_json_add_text(json, object, "plan", result->plan[0] ? result->plan : NULL);
    fm_add_id(json, object, "base_snapshot", result->base_snapshot_id);
}

/* The object of the local command, under its name, and a null for the other. */
static void add_step(fm_json_builder *json, fm_json *object, const fm_remote_result *result,
                     bool dry_run)
{
    bool compacts = result->work == FM_WORK_COMPACT;
    if (compacts)
        fm_add_compact_result((fm_slot){json, object, "compact", dry_run}, &result->compact);
    else
        fm_add_refresh_result((fm_slot){json, object, "refresh", dry_run}, &result->refresh);
    fm_json_add(json, object, compacts ? "refresh" : "compact", FM_JSON_NULL);
}

static void end(fm_json_builder *json, fm_json *object, const fm_remote_result *result,
                const fm_run *run)
{
    fm_json_add_boolean(json, object, "dry_run", run->dry_run);
    fm_add_notes(json, object, &result->notes);
}

typedef struct plan_call {
    fm_work work;
    bool creates;
    const void *options;
    fm_task_fn take;
    void *user;
} plan_call;

static fm_status put_task(void *state, size_t number, size_t count, fm_bytes bytes, fm_error *err)
{
    const plan_call *call = state;
    if (!call->take(call->user, number, count, bytes.data, bytes.size))
        return FM_FAIL(err, FM_IO, "task %zu could not be written", number);
    return FM_OK;
}

static fm_status plan(fm_json_builder *json, fm_run *run, const void *request, fm_error *err)
{
    plan_call call = *(const plan_call *)request;
    fm_outbox outbox = {put_task, &call};
    fm_remote_result result;
    fm_maintain_request maintain;
    fm_index_choice choice;
    if (!call.take)
        return FM_FAIL(err, FM_INVALID, "the function that takes the tasks must be given");
    if (call.work == FM_WORK_COMPACT) {
        FM_TRY(fm_take_maintain_request(&maintain, run, call.options, err));
        FM_TRY(fm_op_plan_compaction(&result, run, &maintain.compact, outbox, err));
    } else {
        FM_TRY(fm_take_index_choice(&choice, run, call.options, err));
        choice.creates = call.creates;
        if (choice.creates)
            FM_TRY(fm_require(choice.column, "the column", err));
        FM_TRY(fm_op_plan_refresh(&result, run, &choice, outbox, err));
    }
    fm_json *object = begin(json, &result);
    add_origin(json, object, &result);
    fm_json_add_integer(json, object, "tasks", result.task_count);
    fm_json_add_integer(json, object, "max_replans", result.most_replans);
    add_step(json, object, &result, true);
    end(json, object, &result, run);
    return FM_OK;
}

fm_status fm_table_plan_compaction(fm_report **report, fm_table *table,
                                   const fm_maintain_options *options, fm_task_fn take, void *user,
                                   fm_error *err)
{
    return fm_call(report, table, plan, &(plan_call){FM_WORK_COMPACT, false, options, take, user},
                   err);
}

fm_status fm_table_plan_index(fm_report **report, fm_table *table, const fm_index_request *request,
                              fm_task_fn take, void *user, fm_error *err)
{
    return fm_call(report, table, plan, &(plan_call){FM_WORK_INDEX, true, request, take, user},
                   err);
}

fm_status fm_table_plan_refresh(fm_report **report, fm_table *table,
                                const fm_index_request *request, fm_task_fn take, void *user,
                                fm_error *err)
{
    return fm_call(report, table, plan, &(plan_call){FM_WORK_INDEX, false, request, take, user},
                   err);
}

typedef struct task_call {
    const fm_buffer *buffers;
    size_t count;
    const fm_task_options *options;
    fm_user_sink out;
} task_call;

static fm_status take_deliveries(fm_delivery **out, fm_run *run, const task_call *call,
                                 const fm_task_options *options, const char *noun, fm_error *err)
{
    run->dry_run = options->dry_run;
    FM_TRY(FM_ARENA_NEW(*out, &run->arena, call->count, err));
    for (size_t i = 0; i < call->count; i++) {
        fm_delivery *delivery = &(*out)[i];
        FM_TRY(fm_take_buffer(&delivery->bytes, call->buffers ? &call->buffers[i] : NULL, err));
        delivery->version = options->version;
        delivery->label = call->buffers[i].label;
        if (!delivery->label)
            FM_TRY(fm_arena_printf(&delivery->label, &run->arena, err, "%s %zu", noun, i + 1));
    }
    return FM_OK;
}

static fm_status put_result(void *sink, size_t number, size_t count, fm_bytes bytes, fm_error *err)
{
    (void)number, (void)count;
    return fm_sink_write(sink, bytes, err);
}

static fm_status run_task(fm_json_builder *json, fm_run *run, const void *request, fm_error *err)
{
    task_call call = *(const task_call *)request;
    fm_task_options o;
    fm_delivery *task;
    fm_remote_result result;
    if (!call.out.write)
        return FM_FAIL(err, FM_INVALID, "the write function must be given");
    FM_TRY(FM_TAKE_OPTIONS(o, call.options, err));
    FM_TRY(take_deliveries(&task, run, &call, &o, "task", err));
    FM_TRY(fm_op_run_task(&result, run, task, (fm_outbox){put_result, &call.out.sink}, err));
    fm_json *object = begin(json, &result);
    add_origin(json, object, &result);
    fm_json_add_integer(json, object, "files_written", result.files_written);
    fm_json_add_integer(json, object, "bytes_written", result.bytes_written);
    end(json, object, &result, run);
    return FM_OK;
}

fm_status fm_table_run_task(fm_report **report, fm_table *table, const fm_buffer *task,
                            const fm_task_options *options, fm_write_fn write, void *user,
                            fm_error *err)
{
    return fm_call(report, table, run_task,
                   &(task_call){task, 1, options, fm_user_sink_of(write, user)}, err);
}

static fm_status commit(fm_json_builder *json, fm_run *run, const void *request, fm_error *err)
{
    const task_call *call = request;
    fm_task_options o;
    fm_delivery *results;
    fm_remote_result result;
    FM_TRY(FM_TAKE_OPTIONS(o, call->options, err));
    FM_TRY(take_deliveries(&results, run, call, &o, "result", err));
    FM_TRY(fm_op_commit_results(&result, run, results, call->count, o.skip_overtaken != 0, err));
    fm_json *object = begin(json, &result);
    fm_add_id(json, object, "snapshot",
              FM_MAX(result.compact.snapshot_id, result.refresh.snapshot_id));
    fm_json_add_integer(json, object, "results_used", result.results.used);
    fm_json_add_integer(json, object, "results_committed_before", result.results.committed_before);
    fm_json_add_integer(json, object, "results_duplicate", result.results.duplicate);
    fm_json_add_integer(json, object, "results_overtaken", result.results.overtaken);
    add_step(json, object, &result, run->dry_run);
    end(json, object, &result, run);
    return FM_OK;
}

fm_status fm_table_commit_results(fm_report **report, fm_table *table, const fm_buffer *results,
                                  size_t count, const fm_task_options *options, fm_error *err)
{
    return fm_call(report, table, commit, &(task_call){results, count, options}, err);
}

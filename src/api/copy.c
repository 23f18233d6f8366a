/* Copying one table to another. */
#include "ops/copy.h"

#include "api/call.h"
#include "api/results.h"
#include "storage/router.h"

typedef struct copy_call {
    fm_table *source;
    const fm_copy_options *options;
} copy_call;

static void add_result(fm_json_builder *json, const fm_run *run, const fm_copy_result *result)
{
    fm_json *object = fm_json_add(json, NULL, NULL, FM_JSON_OBJECT);
    fm_add_id(json, object, "snapshot", result->snapshot_id);
    fm_add_id(json, object, "source_snapshot", result->source_snapshot_id);
    fm_json_add_integer(json, object, "rows_copied", result->rows);
    fm_json_add_integer(json, object, "rows_hidden", result->rows_deleted);
    fm_json_add_integer(json, object, "rows_left_out", result->rows_left_out);
    fm_json_add_integer(json, object, "files_in", result->files_in);
    fm_json_add_integer(json, object, "files_out", result->files_out);
    fm_json_add_integer(json, object, "bytes_in", result->bytes_in);
    fm_json_add_integer(json, object, "bytes_copied", result->bytes_copied);
    fm_json_add_integer(json, object, "bytes_encoded", result->bytes_encoded);
    fm_json_add_integer(json, object, "ranges_carried", result->ranges_carried);
    fm_add_refresh_result((fm_slot){json, object, "refresh", run->dry_run},
                          &result->overwritten.refresh);
    if (result->created)
        fm_add_create_result((fm_slot){json, object, "created", run->dry_run}, result->created);
    else
        fm_json_add(json, object, "created", FM_JSON_NULL);
    (void)fm_add_removed((fm_slot){json, object, "overwritten"}, &result->overwritten);
    fm_json_add_boolean(json, object, "dry_run", run->dry_run);
    fm_add_notes(json, object, &result->notes);
}

static fm_status copy(fm_json_builder *json, fm_run *run, const void *request, fm_error *err)
{
    const copy_call *call = request;
    fm_copy_options o;
    fm_copy_result result;
    FM_TRY(FM_TAKE_OPTIONS(o, call->options, err));
    run->dry_run = o.dry_run;
    FM_TRY(fm_require(call->source, "the source", err));
    if (call->source->ctx != run->ctx)
        return FM_FAIL(err, FM_INVALID, "the source and the target must be of one context");
    if (o.snapshot && o.tag)
        return FM_FAIL(err, FM_INVALID, "give a snapshot or a tag, not both");
    fm_copy_request asked = {call->source, {o.snapshot, o.tag}, o.where};
    FM_TRY(fm_op_copy(&result, run, &asked, err));
    run->has_written = result.snapshot_id || (result.created && !o.dry_run);
    add_result(json, run, &result);
    return FM_OK;
}

fm_status fm_table_copy(fm_report **report, fm_table *source, fm_table *target,
                        const fm_copy_options *options, fm_error *err)
{
    fm_status status = fm_call(report, target, copy, &(copy_call){source, options}, err);
    if (status != FM_OK && source)
        fm_storage_forget_fetched(source->storage);
    return status;
}

/* Verification. */
#include "ops/verify.h"

#include "api/call.h"
#include "api/results.h"
#include "storage/router.h"

static void add_faults(fm_json_builder *json, fm_json *object, const fm_verify_result *result)
{
    fm_json *list = fm_json_add(json, object, "faults", FM_JSON_ARRAY);
    for (size_t i = 0; i < result->faults.count; i++) {
        const fm_fault *fault = &result->faults.items[i];
        fm_json *item = fm_json_add(json, list, NULL, FM_JSON_OBJECT);
        fm_json_add_text(json, item, "kind", fault->kind);
        fm_json_add_text(json, item, "file", fault->file);
        fm_json_add_text(json, item, "message", fault->message);
        fm_json_add_text(json, item, "remedy", fault->remedy);
        fm_json_add_text(json, item, "used_by", fault->used_by);
    }
}

static void add_counts(fm_json_builder *json, fm_json *parent, const fm_verify_counts *counts)
{
    fm_json *object = fm_json_add(json, parent, "checked", FM_JSON_OBJECT);
    fm_json_add_integer(json, object, "snapshots", counts->snapshots);
    fm_json_add_integer(json, object, "tags", counts->tags);
    fm_json_add_integer(json, object, "branches", counts->branches);
    fm_json_add_integer(json, object, "schemas", counts->schemas);
    fm_json_add_integer(json, object, "manifests", counts->manifests);
    fm_json_add_integer(json, object, "data_files", counts->data_files);
    fm_json_add_integer(json, object, "index_files", counts->index_files);
    fm_json_add_integer(json, object, "other_files", counts->other_files);
    fm_json_add_integer(json, object, "deletion_vectors", counts->deletion_vectors);
    fm_json_add_integer(json, object, "bytes", counts->bytes);
    fm_json_add_integer(json, object, "rows_decoded", counts->rows_decoded);
    fm_json_add_integer(json, object, "ranges_compared", counts->ranges_compared);
}

static fm_status verify(fm_json_builder *json, fm_run *run, const void *options, fm_error *err)
{
    fm_verify_options o;
    fm_verify_result result;
    FM_TRY(FM_TAKE_OPTIONS(o, options, err));
    if (o.snapshot < 0 || (o.snapshot && o.tag))
        return FM_FAIL(err, FM_INVALID, "give a snapshot id from 1 up, or a tag, but not both");
    fm_storage_forget_fetched(run->table->storage);
    FM_TRY(fm_op_verify(&result, run, &(fm_verify_request){{o.snapshot, o.tag}, o.deep}, err));
    if (result.faults.count)
        fm_storage_forget_fetched(run->table->storage);
    fm_json *object = fm_json_add(json, NULL, NULL, FM_JSON_OBJECT);
    fm_json_add_boolean(json, object, "ok", !result.faults.count);
    fm_json_add_boolean(json, object, "deep", o.deep);
    add_faults(json, object, &result);
    add_counts(json, object, &result.checked);
    fm_add_notes(json, object, &result.notes);
    return FM_OK;
}

fm_status fm_table_verify(fm_report **report, fm_table *table, const fm_verify_options *options,
                          fm_error *err)
{
    FM_DEFAULT_ERROR(err);
    FM_TRY(fm_require((const void *)report, "a place for the report, which holds the faults", err));
    return fm_call(report, table, verify, options, err);
}

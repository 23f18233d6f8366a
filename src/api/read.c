/* Scans: as an Arrow stream, a count, a file or an explanation. */
#include "api/call.h"
#include "api/results.h"
#include "column/arrow.h"
#include "ops/query.h"
#include "table/deletions.h"

static fm_status take_request(fm_query_request *out, const fm_table *table,
                              const fm_scan_options *options, fm_error *err)
{
    fm_scan_options o;
    FM_TRY(fm_require(table, "the table", err));
    FM_TRY(FM_TAKE_OPTIONS(o, options, err));
    if (o.snapshot && o.tag)
        return FM_FAIL(err, FM_INVALID, "a scan takes a snapshot or a tag, not both");
    if (o.has_limit && o.limit < 0)
        return FM_FAIL(err, FM_INVALID, "the limit cannot be negative");
    *out = (fm_query_request){.where = o.where,
                              .pin = {o.snapshot, o.tag},
                              .limit = o.has_limit ? o.limit : INT64_MAX,
                              .no_index = o.no_index};
    return fm_take_names(&out->columns, o.columns, o.column_count, "the columns", err);
}

fm_status fm_table_scan(struct ArrowArrayStream *out, fm_table *table,
                        const fm_scan_options *options, fm_error *err)
{
    FM_DEFAULT_ERROR(err);
    *out = (struct ArrowArrayStream){0};
    fm_query_request request;
    fm_query *query;
    FM_TRY(take_request(&request, table, options, err));
    request.widens_decimals = true;
    FM_TRY(fm_query_open(&query, table, &request, err));
    return fm_arrow_export(out, table->ctx, &query->source, &query->declared_row, err);
}

fm_status fm_table_count(int64_t *row_count, fm_table *table, const fm_scan_options *options,
                         fm_error *err)
{
    FM_DEFAULT_ERROR(err);
    *row_count = 0;
    fm_query_request request;
    FM_TRY(take_request(&request, table, options, err));
    return fm_query_count(row_count, table, &request, err);
}

fm_status fm_table_export(int64_t *row_count, fm_table *table, const fm_scan_options *options,
                          fm_format format, fm_write_fn write, void *user, fm_error *err)
{
    fm_export_options form = FM_INIT(fm_export_options);
    form.format = format;
    return fm_table_export_with(row_count, table, options, &form, write, user, err);
}

fm_status fm_table_export_with(int64_t *row_count, fm_table *table, const fm_scan_options *scan,
                               const fm_export_options *options, fm_write_fn write, void *user,
                               fm_error *err)
{
    static const fm_text_format text_formats[] = {[FM_FORMAT_TABLE] = FM_TEXT_TABLE,
                                                  [FM_FORMAT_CSV] = FM_TEXT_CSV,
                                                  [FM_FORMAT_JSONL] = FM_TEXT_JSONL};
    FM_DEFAULT_ERROR(err);
    int64_t rows = 0;
    if (row_count)
        *row_count = 0;
    fm_export_options o;
    FM_TRY(FM_TAKE_OPTIONS(o, options, err));
    if (!write || (unsigned)o.format > FM_FORMAT_PARQUET)
        return FM_FAIL(err, FM_INVALID, "a known format and a write function must be given");
    if (o.escape_formulas && o.format != FM_FORMAT_CSV)
        return FM_FAIL(err, FM_INVALID, "formulas are escaped only in CSV");
    fm_query_request request;
    fm_query *query;
    FM_TRY(take_request(&request, table, scan, err));
    FM_TRY(fm_query_open(&query, table, &request, err));
    fm_user_sink out = fm_user_sink_of(write, user);
    fm_status status =
        o.format == FM_FORMAT_PARQUET
            ? fm_export_parquet(&rows, table->ctx, &out.sink, &query->source, err)
            : fm_text_write(&rows, table->ctx, &out.sink, &query->source,
                            o.escape_formulas ? FM_TEXT_INERT_CSV : text_formats[o.format], err);
    fm_source_free(&query->source);
    if (status == FM_OK && row_count)
        *row_count = rows;
    return status;
}

static void add_lookup(fm_json_builder *json, fm_json *lookups, const fm_lookup *lookup)
{
    fm_json *object = fm_json_add(json, lookups, NULL, FM_JSON_OBJECT);
    fm_json_add_text(json, object, "column", lookup->column);
    fm_json_add_text(json, object, "type", lookup->type);
    fm_add_rows(json, object, lookup->rows);
    fm_json_add_boolean(json, object, "used", lookup->rows_matched >= 0);
    if (lookup->rows_matched >= 0)
        fm_json_add_integer(json, object, "rows_matched", lookup->rows_matched);
    else
        fm_json_add(json, object, "rows_matched", FM_JSON_NULL);
    fm_json_add_text(json, object, "reason", lookup->reason);
}

static fm_status explain(fm_json_builder *json, fm_run *run, const void *options, fm_error *err)
{
    fm_query_request request;
    fm_query *query;
    FM_TRY(take_request(&request, run->table, options, err));
    request.explains = true;
    FM_TRY(fm_query_open(&query, run->table, &request, err));
    const fm_scan_plan *plan = &query->plan;
    const fm_groups *groups = &query->view->data.groups;
    int64_t rows;
    int64_t rows_to_read;
    fm_status status;
    FM_CHECK(fm_count_live_rows(&rows, query->view, NULL, err));
    FM_CHECK(fm_count_live_rows(&rows_to_read, query->view, &plan->rows, err));
    fm_json *object = fm_json_add(json, NULL, NULL, FM_JSON_OBJECT);
    fm_add_id(json, object, "snapshot", fm_view_snapshot_id(query->view));
    fm_json_add_integer(json, object, "rows", rows);
    fm_json_add_integer(json, object, "rows_deleted", fm_groups_row_count(groups) - rows);
    fm_json_add_integer(json, object, "groups", (int64_t)groups->count);
    fm_json_add_integer(json, object, "groups_pruned", (int64_t)plan->groups_pruned);
    fm_json_add_integer(json, object, "rows_pruned", plan->rows_pruned);
    fm_json_add_integer(json, object, "rows_to_read", rows_to_read);
    fm_json *lookups = fm_json_add(json, object, "lookups", FM_JSON_ARRAY);
    for (size_t i = 0; i < plan->lookups.count; i++)
        add_lookup(json, lookups, &plan->lookups.items[i]);
    fm_add_notes(json, object, NULL);
done:
    fm_source_free(&query->source);
    return status;
}

fm_status fm_table_explain(fm_report **report, fm_table *table, const fm_scan_options *options,
                           fm_error *err)
{
    return fm_call(report, table, explain, options, err);
}

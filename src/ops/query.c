#include "ops/query.h"

#include "storage/router.h"
#include "table/deletions.h"
#include "table/filter_reader.h"

/* The next query may follow the repair of a file. */
static fm_status forget_if_failed(fm_status status, const fm_table *table)
{
    if (status != FM_OK)
        fm_storage_forget_fetched(table->storage);
    return status;
}

static fm_status query_next(fm_source *source, fm_batch *batch, fm_error *err)
{
    fm_query *query = (fm_query *)source;
    return forget_if_failed(query->scan->next(query->scan, batch, err), query->view->table);
}

static void query_free(fm_source *source)
{
    fm_query *query = (fm_query *)source;
    fm_view *view = query->view; /* it keeps the context alive */
    fm_source_free(query->scan);
    fm_rowset_release(&query->plan.rows);
    fm_arena_release(&query->arena);
    fm_free(query->arena.ctx, query);
    fm_view_free(view);
}

static fm_status choose_columns(fm_query *query, const fm_type *all, const fm_names *names,
                                fm_error *err)
{
    fm_type *row = &query->source.row;
    *row = query->view->schema->row;
    if (names->count) {
        fm_field *fields;
        FM_TRY(FM_ARENA_NEW(fields, &query->arena, names->count, err));
        *row = fm_type_row(fields, 0);
        for (size_t i = 0; i < names->count; i++) {
            const fm_field *field;
            FM_TRY(fm_type_resolve(&field, all, names->items[i], err));
            if (fm_type_field_with_id(row, field->id))
                return FM_FAIL(err, FM_INVALID, "the column '%s' is named twice", field->name);
            fields[row->field_count++] = *field;
        }
    }
    for (size_t i = 0; i < row->field_count; i++)
        if (fm_check_field_supported(&row->fields[i], err) != FM_OK) {
            fm_error_append(err, "; choose the others with --columns");
            return FM_UNSUPPORTED;
        }
    return FM_OK;
}

/* So that an unreadable format is refused before the first row, not after some of them. */
static fm_status check_formats(fm_query *query, const fm_type *all, fm_error *err)
{
    const fm_groups *groups = &query->view->data.groups;
    fm_filter filter;
    FM_TRY(fm_filter_init(&filter, &query->arena, &query->source.row, all, query->predicate, err));
    for (size_t i = 0; i < groups->count; i++)
        if ((fm_check_group_readable(&groups->items[i], &filter.tested, err) != FM_OK ||
             fm_check_group_readable(&groups->items[i], &filter.others, err) != FM_OK) &&
            fm_rowset_overlaps(&query->plan.rows, groups->items[i].rows))
            return FM_UNSUPPORTED;
    return FM_OK;
}

static bool never_changed_type(const fm_schemas *schemas, const fm_field *field)
{
    for (size_t i = 0; i < schemas->count; i++) {
        const fm_schema *schema = schemas->items[i];
        const fm_field *then = schema ? fm_type_field_with_id(&schema->row, field->id) : NULL;
        if (then && !fm_type_equal(&then->type, &field->type))
            return false;
    }
    return true;
}

/* The predicate needs its columns as they are declared, and so does the cast from an older type. */
static fm_status widen_decimals(fm_query *query, fm_error *err)
{
    fm_type *row = &query->source.row;
    fm_ints tested = {0};
    fm_field *fields;
    if (query->predicate)
        FM_TRY(fm_predicate_fields(&tested, &query->arena, query->predicate, err));
    FM_TRY(FM_ARENA_NEW(fields, &query->arena, row->field_count, err));
    for (size_t i = 0; i < row->field_count; i++) {
        fields[i] = row->fields[i];
        bool widens = fields[i].type.kind == FM_DECIMAL &&
                      never_changed_type(&query->view->schemas, &fields[i]);
        for (size_t j = 0; widens && j < tested.count; j++)
            widens = tested.items[j] != fields[i].id;
        if (widens)
            fields[i].type.precision = 38;
    }
    row->fields = fields;
    return FM_OK;
}

static fm_status plan_query(fm_query *query, fm_table *table, const fm_query_request *request,
                            fm_error *err)
{
    fm_type all;
    FM_TRY(fm_context_check(table->ctx, err));
    FM_TRY(fm_view_open(&query->view, table, request->pin, err));
    fm_view *view = query->view;
    FM_TRY(fm_scan_columns(&all, &query->arena, view->schema, err));
    if (!request->counts || request->columns.count)
        FM_TRY(choose_columns(query, &all, &request->columns, err));
    if (request->counts)
        query->source.row = fm_type_row(NULL, 0);
    if (request->where)
        FM_TRY(fm_predicate_parse(&query->predicate, &query->arena, request->where, &all, err));
    FM_TRY(fm_view_load_for_scan(view, query->predicate, !request->explains, err));
    FM_TRY(fm_scan_plan_rows(&query->plan, &query->arena, view, query->predicate, err));
    FM_TRY(check_formats(query, &all, err));
    query->declared_row = query->source.row;
    if (request->widens_decimals)
        FM_TRY(widen_decimals(query, err));
    fm_scan_spec spec = {
        view,          &view->data.groups, &query->plan.rows, query->source.row, query->predicate,
        request->limit};
    return fm_scan_open(&query->scan, &spec, err);
}

fm_status fm_query_open(fm_query **out, fm_table *table, const fm_query_request *request,
                        fm_error *err)
{
    FM_TRY(FM_NEW(*out, table->ctx, 1, err));
    **out = (fm_query){.source = {.next = query_next, .free = query_free},
                       .arena.ctx = table->ctx,
                       .plan = {request->no_index, request->explains, {.ctx = table->ctx}}};
    fm_status status = plan_query(*out, table, request, err);
    if (status != FM_OK) {
        query_free(&(*out)->source);
        *out = NULL;
    }
    return forget_if_failed(status, table);
}

static fm_status add_rows(void *state, const fm_batch *batch, fm_error *err)
{
    (void)err;
    *(int64_t *)state += (int64_t)batch->row_count;
    return FM_OK;
}

fm_status fm_query_count(int64_t *out, fm_table *table, const fm_query_request *request,
                         fm_error *err)
{
    fm_query *query;
    fm_query_request counting = *request;
    counting.counts = true;
    FM_TRY(fm_query_open(&query, table, &counting, err));
    int64_t count = 0;
    fm_status status = query->predicate
                           ? fm_source_each(&query->source, table->ctx, add_rows, &count, err)
                           : fm_count_live_rows(&count, query->view, &query->plan.rows, err);
    *out = status == FM_OK ? FM_MIN(count, request->limit) : 0;
    query_free(&query->source);
    return forget_if_failed(status, table);
}

typedef struct exporter {
    fm_parquet_writer *writer;
    size_t group_bytes;
} exporter;

static fm_status export_batch(void *state, const fm_batch *batch, fm_error *err)
{
    exporter *e = state;
    FM_TRY(fm_parquet_writer_write(e->writer, batch->columns, 0, batch->row_count, err));
    if (fm_parquet_writer_pending_bytes(e->writer) < e->group_bytes)
        return FM_OK;
    return fm_parquet_writer_end_group(e->writer, err);
}

fm_status fm_export_parquet(int64_t *row_count, fm_context *ctx, fm_sink *sink, fm_source *source,
                            fm_error *err)
{
    fm_parquet_options options = {FM_CODEC_ZSTD, 1, .nanosecond_timestamps = true};
    exporter e = {.group_bytes = FM_MIN(ctx->memory_bytes / 4, (size_t)64 << 20)};
    fm_parquet_summary summary;
    fm_status status;
    FM_CHECK(fm_parquet_writer_open(&e.writer, ctx, sink, &source->row, &options, err));
    FM_CHECK(fm_source_each(source, ctx, export_batch, &e, err));
    FM_CHECK(fm_parquet_writer_finish(&summary, e.writer, err));
    *row_count = summary.row_count;
done:
    fm_parquet_writer_free(e.writer);
    return status;
}

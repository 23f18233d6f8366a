/* Rewrites a Parquet file through our reader and writer, row group by row group.
 *
 *     parquet_rewrite INPUT OUTPUT [NAME=VALUE]..
 *
 * `columns` is a column list that picks and types the columns, and numbers them from 0. `copy`
 * holds a 1 for each column to copy where that is possible, and a 0 for each other. `batch_rows`
 * is the size of each write, and the other names are those of the writer's options. The writer's
 * summary is printed as JSON, with byte arrays in hexadecimal. */
#include <stdio.h>
#include <stdlib.h>

#include "column/type_parse.h"
#include "parquet/format.h"
#include "parquet/parquet.h"

typedef struct rewrite {
    char **settings;
    fm_context *ctx;
    fm_arena arena;
    fm_storage *storage;
    fm_parquet_file *input;
    fm_type row;
    size_t *input_fields;
    fm_batch batch;
    fm_sink *sink;
    fm_parquet_writer *writer;
} rewrite;

static const char *setting(const rewrite *job, const char *name, const char *usual)
{
    for (char **next = job->settings; *next; next++)
        if (fm_text_starts_with(*next, name) && (*next)[strlen(name)] == '=')
            return *next + strlen(name) + 1;
    return usual;
}

static size_t number(const rewrite *job, const char *name, const char *usual)
{
    return strtoul(setting(job, name, usual), NULL, 10);
}

static fm_status choose_columns(rewrite *job, fm_error *err)
{
    const char *columns = setting(job, "columns", NULL);
    job->row = job->input->row;
    if (columns)
        FM_TRY(fm_type_parse_columns(&job->row, &job->arena, columns, err));
    fm_field *fields;
    FM_TRY(FM_ARENA_NEW(fields, &job->arena, job->row.field_count, err));
    FM_TRY(FM_ARENA_NEW(job->input_fields, &job->arena, job->row.field_count, err));
    for (size_t i = 0; i < job->row.field_count; i++) {
        fields[i] = job->row.fields[i];
        if (columns)
            fields[i].id = (int32_t)i;
        if (!fm_parquet_find_field(&job->input_fields[i], job->input, fields[i].name))
            return FM_FAIL(err, FM_NOT_FOUND, "the input has no column %s", fields[i].name);
    }
    job->row.fields = fields;
    return fm_batch_init(&job->batch, job->ctx, &job->row, err);
}

static fm_status open_writer(rewrite *job, const char *path, fm_error *err)
{
    fm_parquet_options options = {.level = (int)number(job, "level", "1"),
                                  .page_bytes = number(job, "page_bytes", "0"),
                                  .page_rows = number(job, "page_rows", "0"),
                                  .dictionary_bytes = number(job, "dictionary_bytes", "0"),
                                  .no_dictionary = number(job, "no_dictionary", "0"),
                                  .nanosecond_timestamps =
                                      number(job, "nanosecond_timestamps", "0")};
    const char *codec = setting(job, "codec", "zstd");
    while (strcmp(fm_codec_name(options.codec), codec) != 0)
        if (options.codec++ == FM_CODEC_BROTLI)
            return FM_FAIL(err, FM_INVALID, "there is no codec %s", codec);
    FM_TRY(job->storage->ops->create(&job->sink, job->storage, path, err));
    return fm_parquet_writer_open(&job->writer, job->ctx, job->sink, &job->row, &options, err);
}

static fm_status read_rows(rewrite *job, size_t field, fm_range rows, fm_error *err)
{
    fm_status status;
    fm_rowset wanted = {.ctx = job->ctx};
    fm_parquet_reader *reader = NULL;
    fm_type type = job->row.fields[field].type;
    type.nullable = true; /* nulls in a NOT NULL column are the writer's to refuse */
    FM_CHECK(fm_rowset_add(&wanted, rows, err));
    FM_CHECK(
        fm_parquet_reader_open(&reader, job->input, job->input_fields[field], &type, &wanted, err));
    FM_CHECK(fm_parquet_reader_read(&job->batch.columns[field], reader,
                                    (size_t)fm_range_count(rows), err));
done:
    fm_parquet_reader_free(reader);
    fm_rowset_release(&wanted);
    return status;
}

static fm_status rewrite_group(rewrite *job, size_t group, fm_range rows, fm_error *err)
{
    const char *copy = setting(job, "copy", "");
    size_t row_count = 0;
    fm_batch_clear(&job->batch);
    for (size_t i = 0; i < job->row.field_count; i++) {
        size_t from = job->input_fields[i];
        if (i < strlen(copy) && copy[i] == '1' &&
            fm_parquet_writer_can_copy(job->writer, i, job->input, from, group)) {
            FM_TRY(fm_parquet_writer_copy(job->writer, i, job->input, from, group, err));
            continue;
        }
        FM_TRY(read_rows(job, i, rows, err));
        row_count = (size_t)fm_range_count(rows);
    }
    size_t step = number(job, "batch_rows", "65536");
    for (size_t at = 0; at < row_count; at += step)
        FM_TRY(fm_parquet_writer_write(job->writer, job->batch.columns, at,
                                       FM_MIN(step, row_count - at), err));
    return fm_parquet_writer_end_group(job->writer, err);
}

/* Numbers are quoted, as JSON has neither infinities nor 128 bits. */
static void print_bound(const fm_type *type, const fm_value *bound)
{
    if (bound->is_null) {
        printf("null");
        return;
    }
    printf("\"");
    if (fm_type_layout(type) == FM_LAYOUT_BYTES)
        for (size_t i = 0; i < bound->bytes.size; i++)
            printf("%02x", bound->bytes.data[i]);
    else if (fm_type_is_real(type))
        printf("%a", bound->real);
    else
        printf("%016" PRIx64 "%016" PRIx64, (uint64_t)((fm_u128)bound->integer >> 64),
               (uint64_t)bound->integer);
    printf("\"");
}

static void print_summary(const fm_type *row, const fm_parquet_summary *summary)
{
    printf("{\"rows\": %" PRId64 ", \"bytes_copied\": %" PRIu64 ", \"bytes_encoded\": %" PRIu64
           ", \"bounds\": [",
           summary->row_count, summary->bytes_copied, summary->bytes_encoded);
    for (size_t i = 0; i < row->field_count; i++) {
        printf("%s[", i ? ", " : "");
        print_bound(&row->fields[i].type, &summary->bounds[i].min);
        printf(", ");
        print_bound(&row->fields[i].type, &summary->bounds[i].max);
        printf(", %" PRId64 "]", summary->bounds[i].null_count);
    }
    printf("]}\n");
}

static fm_status run(rewrite *job, const char *input, const char *output, fm_error *err)
{
    FM_TRY(fm_context_new(&job->ctx, NULL, number(job, "threads", "2"), 0, err));
    job->arena.ctx = job->ctx;
    FM_TRY(fm_storage_open(&job->storage, job->ctx, input, err));
    uint64_t size_bytes;
    FM_TRY(job->storage->ops->size(&size_bytes, job->storage, input, err));
    FM_TRY(fm_parquet_open(&job->input, job->storage, input, size_bytes, err));
    FM_TRY(choose_columns(job, err));
    FM_TRY(open_writer(job, output, err));
    int64_t first = 0;
    for (size_t group = 0; group < fm_parquet_group_count(job->input); group++) {
        int64_t row_count = fm_parquet_group_rows(job->input, group);
        if (row_count)
            FM_TRY(rewrite_group(job, group, (fm_range){first, first + row_count - 1}, err));
        first += row_count;
    }
    fm_parquet_summary summary;
    FM_TRY(fm_parquet_writer_finish(&summary, job->writer, err));
    print_summary(&job->row, &summary);
    return fm_sink_finish(&job->sink, err);
}

int main(int argument_count, char **arguments)
{
    if (argument_count < 3) {
        fprintf(stderr, "usage: parquet_rewrite INPUT OUTPUT [NAME=VALUE]..\n");
        return 2;
    }
    rewrite job = {.settings = arguments + 3};
    fm_error err;
    fm_status status = run(&job, arguments[1], arguments[2], &err);
    if (status != FM_OK)
        fprintf(stderr, "%s\n", err.message);
    fm_parquet_writer_free(job.writer);
    fm_sink_abort(&job.sink);
    fm_batch_release(&job.batch);
    fm_parquet_close(job.input);
    fm_arena_release(&job.arena);
    fm_storage_free(job.storage);
    fm_context_release(job.ctx);
    return status != FM_OK;
}

/* Shows what the Parquet reader reads.
 *
 *     parquet_dump FILE [--column NAME [--as TYPE]].. [--rows FILE] [--where CONDITION]
 *                       [--batch-rows N] [--threads N] [--memory BYTES] [--output FILE]
 *
 * --rows names a file of int64 pairs, each the first and last row of a run, and --where prunes.
 * The output file gets each column of each batch as its validity, offsets and values buffers, each
 * after its uint64 size, and then its children likewise. Standard output gets lines of words
 * between tabs:
 *
 *     field NAME ID TYPE, group ROWS, kept FIRST LAST, batch ROWS BYTES, fetched RANGES BYTES
 *
 * The last counts what reading the columns fetched, after opening and pruning. */
#include <stdio.h>
#include <stdlib.h>

#include "column/type_parse.h"
#include "parquet/format.h"
#include "parquet/parquet.h"

typedef struct counting_storage {
    fm_storage storage;
    fm_storage *inner;
    atomic_size_t range_count;
    atomic_size_t size_bytes;
} counting_storage;

static fm_status counting_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                               size_t count, fm_error *err)
{
    counting_storage *self = (counting_storage *)storage;
    self->range_count += count;
    for (size_t i = 0; i < count; i++)
        self->size_bytes += ranges[i].size_bytes;
    return self->inner->ops->read(self->inner, path, ranges, count, err);
}

static const fm_storage_ops counting_ops = {.read = counting_read};

typedef struct job {
    char **arguments; /* after the file */
    fm_arena arena;
    counting_storage storage;
    fm_parquet_file *file;
    fm_rowset rows;
    FM_LIST(fm_field) fields; /* the id is the position in the file */
    fm_parquet_reader **readers;
    fm_batch batch;
    FILE *output;
} job;

static const char *option(char **arguments, const char *name, const char *otherwise)
{
    for (; arguments[0]; arguments += 2)
        if (strcmp(arguments[0], name) == 0)
            return arguments[1];
    return otherwise;
}

static fm_status describe(const fm_parquet_file *file, fm_context *ctx, fm_error *err)
{
    const fm_type *row = &file->row;
    fm_buf text = {.ctx = ctx};
    for (size_t i = 0; i < row->field_count; i++) {
        fm_buf_printf(&text, "field\t%s\t%d\t", row->fields[i].name, row->fields[i].id);
        fm_type_format(&text, &row->fields[i].type);
        fm_buf_put_u8(&text, '\n');
    }
    for (size_t i = 0; i < fm_parquet_group_count(file); i++)
        fm_buf_printf(&text, "group\t%" PRId64 "\n", fm_parquet_group_rows(file, i));
    fputs(fm_buf_text(&text), stdout);
    fm_status status = fm_buf_status(&text, err);
    fm_buf_release(&text);
    return status;
}

static fm_status choose_fields(job *work, fm_error *err)
{
    for (char **at = work->arguments; at[0]; at += 2) {
        if (strcmp(at[0], "--column") != 0)
            continue;
        size_t index;
        if (!fm_parquet_find_field(&index, work->file, at[1]))
            return FM_FAIL(err, FM_NOT_FOUND, "there is no column '%s'", at[1]);
        fm_field field = work->file->row.fields[index];
        field.id = (int32_t)index;
        if (at[2] && strcmp(at[2], "--as") == 0)
            FM_TRY(fm_type_parse(&field.type, &work->arena, at[3], err));
        FM_TRY(FM_PUSH(&work->fields, &work->arena, field, err));
    }
    return FM_OK;
}

static fm_status choose_rows(job *work, fm_error *err)
{
    const char *path = option(work->arguments, "--rows", NULL);
    int64_t row_count = fm_parquet_row_count(work->file);
    if (!path)
        return row_count ? fm_rowset_add(&work->rows, (fm_range){0, row_count - 1}, err) : FM_OK;
    FILE *file = fopen(path, "rb");
    if (!file)
        return FM_FAIL(err, FM_IO, "cannot open %s", path);
    fm_status status = FM_OK;
    for (fm_range run; status == FM_OK && fread(&run, sizeof run, 1, file) == 1;)
        status = fm_rowset_add(&work->rows, run, err);
    fclose(file);
    return status;
}

static fm_status prune(job *work, const char *text, fm_error *err)
{
    fm_type row = fm_type_row(work->fields.items, work->fields.count);
    const fm_predicate *predicate;
    FM_TRY(fm_predicate_parse(&predicate, &work->arena, text, &row, err));
    if (predicate->kind != FM_PREDICATE_LEAF)
        return FM_FAIL(err, FM_INVALID, "--where takes a condition on one column");
    FM_TRY(fm_parquet_prune(&work->rows, work->file, (size_t)predicate->leaf.field.id,
                            &predicate->leaf, err));
    for (size_t i = 0; i < work->rows.count; i++)
        printf("kept\t%" PRId64 "\t%" PRId64 "\n", work->rows.runs[i].first,
               work->rows.runs[i].last);
    return FM_OK;
}

static void write_buffer(FILE *output, const fm_buf *buffer)
{
    fwrite(&(uint64_t){buffer->size}, sizeof(uint64_t), 1, output);
    if (buffer->size)
        fwrite(buffer->data, 1, buffer->size, output);
}

static void write_column(FILE *output, const fm_column *column)
{
    write_buffer(output, &column->validity);
    write_buffer(output, &column->offsets);
    write_buffer(output, &column->values);
    for (size_t i = 0; i < column->type.field_count; i++)
        write_column(output, &column->children[i]);
}

static fm_status read_batches(job *work, fm_error *err)
{
    size_t count = work->fields.count;
    fm_type row = fm_type_row(work->fields.items, count);
    fm_column **columns;
    FM_TRY(fm_batch_init(&work->batch, work->arena.ctx, &row, err));
    FM_TRY(FM_ARENA_NEW(work->readers, &work->arena, count, err));
    FM_TRY(FM_ARENA_NEW(columns, &work->arena, count, err));
    for (size_t i = 0; i < count; i++) {
        columns[i] = &work->batch.columns[i];
        FM_TRY(fm_parquet_reader_open(&work->readers[i], work->file, (size_t)row.fields[i].id,
                                      &row.fields[i].type, &work->rows, err));
    }
    size_t batch_rows = strtoul(option(work->arguments, "--batch-rows", "65536"), NULL, 10);
    for (size_t left = (size_t)fm_rowset_row_count(&work->rows), rows; left; left -= rows) {
        fm_batch_clear(&work->batch);
        FM_TRY(fm_parquet_read_columns(&rows, columns, work->readers, count,
                                       FM_MIN(left, batch_rows), err));
        printf("batch\t%zu\t%zu\n", rows, fm_batch_size_bytes(&work->batch));
        for (size_t i = 0; work->output && i < count; i++)
            write_column(work->output, columns[i]);
    }
    return FM_OK;
}

static fm_status run(job *work, fm_context *ctx, const char *path, fm_error *err)
{
    counting_storage *storage = &work->storage;
    uint64_t size_bytes;
    storage->storage = (fm_storage){&counting_ops, ctx};
    FM_TRY(fm_storage_open(&storage->inner, ctx, path, err));
    FM_TRY(storage->inner->ops->size(&size_bytes, storage->inner, path, err));
    FM_TRY(fm_parquet_open(&work->file, &storage->storage, path, size_bytes, err));
    FM_TRY(describe(work->file, ctx, err));
    FM_TRY(choose_fields(work, err));
    FM_TRY(choose_rows(work, err));
    const char *condition = option(work->arguments, "--where", NULL);
    if (condition)
        FM_TRY(prune(work, condition, err));
    const char *output = option(work->arguments, "--output", NULL);
    work->output = output ? fopen(output, "wb") : NULL;
    if (output && !work->output)
        return FM_FAIL(err, FM_IO, "cannot create %s", output);
    storage->range_count = storage->size_bytes = 0;
    FM_TRY(read_batches(work, err));
    printf("fetched\t%zu\t%zu\n", (size_t)storage->range_count, (size_t)storage->size_bytes);
    return FM_OK;
}

int main(int argument_count, char **arguments)
{
    if (argument_count % 2) {
        fputs("usage: parquet_dump FILE [--OPTION VALUE]..\n", stderr);
        return 2;
    }
    fm_error err;
    fm_context *ctx;
    size_t threads = strtoul(option(arguments + 2, "--threads", "2"), NULL, 10);
    size_t memory_bytes = strtoul(option(arguments + 2, "--memory", "0"), NULL, 10);
    if (fm_context_new(&ctx, NULL, threads, memory_bytes, &err) != FM_OK)
        return 1;
    job work = {.arguments = arguments + 2, .arena = {ctx}, .rows = {ctx}};
    fm_status status = run(&work, ctx, arguments[1], &err);
    if (status != FM_OK)
        fprintf(stderr, "%s\n", err.message);
    bool written = !work.output || fclose(work.output) == 0;
    for (size_t i = 0; work.readers && i < work.fields.count; i++)
        fm_parquet_reader_free(work.readers[i]);
    fm_batch_release(&work.batch);
    fm_rowset_release(&work.rows);
    fm_parquet_close(work.file);
    fm_storage_free(work.storage.inner);
    fm_arena_release(&work.arena);
    fm_context_release(ctx);
    return status != FM_OK || !written;
}

/* Parquet files: the input is the file. */
#include "parquet/checksums.h"
#include "parquet/format.h"
#include "rig.h"

enum {
    MOST_FIELDS = 6,
    MOST_ROWS = 600
};

static fm_status read_field(fm_column **out, rig *r, const fm_parquet_file *file, size_t field,
                            const fm_rowset *rows, size_t count)
{
    const fm_type *type = &file->row.fields[field].type;
    fm_parquet_reader *reader;
    FM_TRY(fm_parquet_reader_open(&reader, file, field, type, rows, r->err));
    fm_status status;
    FM_CHECK(rig_column(out, r, type));
    FM_CHECK(fm_parquet_reader_read(*out, reader, count / 2, r->err));
    FM_CHECK(fm_parquet_reader_read(*out, reader, count - count / 2, r->err));
    REQUIRE((*out)->length == count && rig_same_column(*out, *out));
done:
    fm_parquet_reader_free(reader);
    return status;
}

/* A damaged offset index may shift the rows, so their values are not compared. */
static fm_status read_selection(rig *r, const fm_parquet_file *file, size_t field, size_t count)
{
    fm_rowset *rows = rig_rowset(r);
    fm_column *column;
    fm_longs starts = {0};
    for (int64_t row = 1; row < (int64_t)count; row = row * 2 + 2)
        FM_TRY(fm_rowset_add(rows, (fm_range){row, FM_MIN(row + row / 4, (int64_t)count - 1)},
                             r->err));
    FM_TRY(read_field(&column, r, file, field, rows, (size_t)fm_rowset_row_count(rows)));
    FM_TRY(fm_parquet_page_starts(&starts, &r->arena, file, field, rows, r->err));
    for (size_t i = 1; i < starts.count; i++)
        REQUIRE(starts.items[i - 1] <= starts.items[i]);
    if (!fm_type_is_flat(&column->type) || !column->length)
        return FM_OK;
    fm_interval from_first = {fm_column_get(column, 0), FM_NULL_VALUE};
    fm_condition condition = {file->row.fields[field], false, &from_first, 1};
    return fm_parquet_prune(rows, file, field, &condition, r->err);
}

static fm_status read_first_batch(rig *r, fm_parquet_file *file)
{
    fm_source *source;
    fm_batch *batch;
    fm_type row;
    FM_TRY(fm_parquet_source_open(&source, file, r->err));
    fm_status status;
    FM_CHECK(fm_type_copy(&row, &r->arena, &source->row, r->err));
    FM_CHECK(rig_batch(&batch, r, &row));
    FM_CHECK(fm_source_next(source, batch, r->err));
    for (size_t i = 0; i < batch->column_count; i++)
        REQUIRE(batch->columns[i].length == batch->row_count);
done:
    fm_source_free(source);
    return status;
}

static fm_status run_read(rig *r, fm_bytes input)
{
    fm_parquet_file *file;
    fm_column *column;
    bool has_checksums;
    r->files[0] = input;
    FM_TRY(fm_parquet_open(&file, &r->storage, "0", input.size, r->err));
    size_t count = (size_t)FM_MIN(fm_parquet_row_count(file), MOST_ROWS);
    fm_status status = fm_parquet_check_pages(&has_checksums, file, r->err);
    for (size_t i = 0; i < FM_MIN(file->row.field_count, MOST_FIELDS); i++) {
        fm_status whole = read_field(&column, r, file, i, NULL, count);
        fm_status some = read_selection(r, file, i, count);
        status = whole != FM_OK ? whole : some != FM_OK ? some : status;
    }
    rig_release_owned(r);
    if (count < MOST_ROWS && status == FM_OK)
        return read_first_batch(r, file);
    fm_parquet_close(file);
    return status;
}

/* Writes one field as a file of its own, by copying its chunks or else from its values. */
static fm_status rewrite(fm_buf *out, rig *r, const fm_parquet_file *file, size_t field,
                         const fm_column *values)
{
    fm_type row = fm_type_row(&file->row.fields[field], 1);
    fm_parquet_writer *writer;
    fm_parquet_summary summary;
    FM_TRY(fm_parquet_writer_open(&writer, r->ctx, rig_sink(r, out), &row,
                                  &(fm_parquet_options){FM_CODEC_NONE}, r->err));
    fm_status status = FM_OK;
    for (size_t group = 0, at = 0; group < fm_parquet_group_count(file); group++) {
        size_t count = (size_t)fm_parquet_group_rows(file, group);
        if (count && fm_parquet_writer_can_copy(writer, 0, file, field, group))
            FM_CHECK(fm_parquet_writer_copy(writer, 0, file, field, group, r->err));
        else if (count && values)
            FM_CHECK(fm_parquet_writer_write(writer, values, at, count, r->err));
        FM_CHECK(fm_parquet_writer_end_group(writer, r->err));
        at += count;
    }
    status = fm_parquet_writer_finish(&summary, writer, r->err);
done:
    fm_parquet_writer_free(writer);
    return status;
}

static fm_status read_again(rig *r, const fm_parquet_file *file, const fm_column *values)
{
    fm_column *again;
    fm_parquet_reader *reader;
    REQUIRE(fm_parquet_row_count(file) == (int64_t)values->length);
    FM_TRY(rig_column(&again, r, &values->type));
    MUST(fm_parquet_reader_open(&reader, file, 0, &values->type, NULL, r->err));
    fm_status status = fm_parquet_reader_read(again, reader, values->length, r->err);
    fm_parquet_reader_free(reader);
    MUST(status);
    REQUIRE(rig_same_column(values, again));
    return FM_OK;
}

/* What could be read before it was spliced reads the same afterwards. */
static fm_status splice(rig *r, const fm_parquet_file *file, size_t field)
{
    fm_buf *out = rig_buf(r);
    fm_column *values = NULL;
    int64_t count = fm_parquet_row_count(file);
    if (count > MOST_ROWS || read_field(&values, r, file, field, NULL, (size_t)count) != FM_OK)
        values = NULL;
    FM_TRY(rewrite(out, r, file, field, values));
    if (!values)
        return FM_FAIL(r->err, FM_CORRUPT, "the field cannot be read");
    fm_parquet_file *copy;
    r->files[1] = fm_buf_view(out);
    MUST(fm_parquet_open(&copy, &r->storage, "1", out->size, r->err));
    fm_status status = read_again(r, copy, values);
    fm_parquet_close(copy);
    return status;
}

static fm_status run_splice(rig *r, fm_bytes input)
{
    fm_parquet_file *file;
    r->files[0] = input;
    FM_TRY(fm_parquet_open(&file, &r->storage, "0", input.size, r->err));
    fm_status status = FM_OK;
    for (size_t i = 0; i < FM_MIN(file->row.field_count, MOST_FIELDS); i++) {
        fm_status spliced = splice(r, file, i);
        status = spliced != FM_OK ? spliced : status;
    }
    rig_release_owned(r); /* columns point to the file's types */
    fm_parquet_close(file);
    return status;
}

static fm_status seed_file(rig *r, const fm_type *row, const fm_column *columns, size_t turn)
{
    static const fm_codec codecs[] = {FM_CODEC_ZSTD, FM_CODEC_SNAPPY, FM_CODEC_GZIP, FM_CODEC_LZ4,
                                      FM_CODEC_BROTLI};
    fm_parquet_options options = {turn % 3 == 2 ? codecs[turn / 3 % 5] : FM_CODEC_NONE,
                                  .page_rows = 3, .no_dictionary = turn % 3 == 1};
    fm_buf *out = rig_buf(r);
    fm_parquet_writer *writer;
    fm_parquet_summary summary;
    FM_TRY(fm_parquet_writer_open(&writer, r->ctx, rig_sink(r, out), row, &options, r->err));
    fm_status status;
    FM_CHECK(fm_parquet_writer_write(writer, columns, 0, columns->length, r->err));
    FM_CHECK(fm_parquet_writer_end_group(writer, r->err));
    FM_CHECK(fm_parquet_writer_write(writer, columns, 0, turn % 2, r->err));
    FM_CHECK(fm_parquet_writer_finish(&summary, writer, r->err));
    status = rig_seed(r, NO_HEAD, fm_buf_view(out));
done:
    fm_parquet_writer_free(writer);
    return status;
}

/* Small files mutate best, so most have one column. */
static fm_status seed_columns(rig *r, const char *columns, const char *lines)
{
    const fm_type *row;
    fm_batch *batch;
    FM_TRY(rig_row(&row, r, columns));
    FM_TRY(rig_rows(&batch, r, row, lines));
    for (size_t turn = 0; turn < row->field_count * 3; turn++) {
        fm_type part = fm_type_row(row->fields + turn / 3, turn ? 1 : 2);
        FM_TRY(seed_file(r, &part, batch->columns + turn / 3, turn));
    }
    return FM_OK;
}

static fm_status seed_flat(rig *r)
{
    return seed_columns(r, rig_flat_columns, rig_flat_rows);
}

static fm_status seed_nested(rig *r)
{
    return seed_columns(r, rig_nested_columns, rig_nested_rows);
}

static fm_status seed_both(rig *r)
{
    FM_TRY(seed_flat(r));
    return seed_nested(r);
}

const target parquet_target = {"parquet", run_read, seed_flat};
const target parquet_nested_target = {"parquet-nested", run_read, seed_nested};
const target parquet_splice_target = {"parquet-splice", run_splice, seed_both};

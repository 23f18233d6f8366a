/* The reader on a small file that is put together here, byte by byte. It has every encoding, and
 * annotations that no current writer gives. */
#include "column/arrow.h"
#include "column/cast.h"
#include "column/value_text.h"
#include "parquet/format.h"
#include "parquet/reader.h"
#include "support/world.h"

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* Each chunk is the same page twice, and a page is a value, a null and a value. */
enum {
    PAGE_COUNT = 2,
    PAGE_ROWS = 3,
    ROWS = PAGE_COUNT * PAGE_ROWS
};

typedef struct sample {
    const char *type;
    const char *first;
    const char *second;
    fm_pq_physical physical;
    fm_pq_converted converted;
    fm_pq_encoding encoding;
    fm_bytes values;
    fm_bytes dictionary;
} sample;

#define NONE FM_PQ_CONVERTED_NONE
#define TWO_DELTAS(first, difference) "\x80\x01\x04\x02" first difference "\0\0\0\0"

static const sample samples[] = {
    {"INT", "7", "9", FM_PQ_INT32, NONE, FM_PQ_PLAIN, BYTES("\7\0\0\0\x09\0\0\0")},
    {"BOOLEAN", "false", "true", FM_PQ_BOOLEAN, NONE, FM_PQ_PLAIN, BYTES("\2")},
    {"BOOLEAN", "true", "true", FM_PQ_BOOLEAN, NONE, FM_PQ_RLE, BYTES("\2\0\0\0\4\1")},
    {"BIGINT", "4294967295", "1", FM_PQ_INT32, FM_PQ_CONVERTED_UINT_32, FM_PQ_PLAIN_DICTIONARY,
     BYTES("\1\3\1"), BYTES("\1\0\0\0\xFF\xFF\xFF\xFF")},
    {"TINYINT", "-1", "2", FM_PQ_INT32, FM_PQ_CONVERTED_INT_8, FM_PQ_DELTA_BINARY_PACKED,
     BYTES(TWO_DELTAS("\1", "\6"))},
    {"TIME(3)", "00:00:00.001", "00:00:00.002", FM_PQ_INT64, FM_PQ_CONVERTED_TIME_MICROS,
     FM_PQ_DELTA_BINARY_PACKED, BYTES(TWO_DELTAS("\xD0\x0F", "\xD0\x0F"))},
    {"TIMESTAMP(9)", "1969-12-31 23:59:59.999999999", "1970-01-02 00:00:00.000000001", FM_PQ_INT96,
     NONE, FM_PQ_PLAIN,
     BYTES("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x8C\x3D\x25\0\1\0\0\0\0\0\0\0\x8D\x3D\x25\0")},
    {"FLOAT", "1.5", "-2.5", FM_PQ_FLOAT, NONE, FM_PQ_BYTE_STREAM_SPLIT,
     BYTES("\0\0\0\0\xC0\x20\x3F\xC0")},
    {"STRING", "yz", "", FM_PQ_BYTE_ARRAY, FM_PQ_CONVERTED_ENUM, FM_PQ_RLE_DICTIONARY,
     BYTES("\1\3\1"), BYTES("\0\0\0\0\2\0\0\0yz")},
    {"STRING", "[]", "1", FM_PQ_BYTE_ARRAY, FM_PQ_CONVERTED_JSON, FM_PQ_DELTA_LENGTH_BYTE_ARRAY,
     BYTES(TWO_DELTAS("\4", "\1") "[]1")},
    {"STRING", "myth", "myself", FM_PQ_BYTE_ARRAY, FM_PQ_CONVERTED_UTF8, FM_PQ_DELTA_BYTE_ARRAY,
     BYTES(TWO_DELTAS("\0", "\4") TWO_DELTAS("\x08", "\0") "mythself")},
    {"DECIMAL(4, 2)", "-0.01", "2.56", FM_PQ_BYTE_ARRAY, FM_PQ_CONVERTED_DECIMAL, FM_PQ_PLAIN,
     BYTES("\1\0\0\0\xFF\2\0\0\0\1\0")},
    {"DECIMAL(4, 2)", "2.56", "2.57", FM_PQ_FIXED_LEN_BYTE_ARRAY, FM_PQ_CONVERTED_DECIMAL,
     FM_PQ_DELTA_BYTE_ARRAY, BYTES(TWO_DELTAS("\0", "\2") TWO_DELTAS("\4", "\1") "\1\0\1")},
    {"BINARY(2)", "0x0102", "0x0304", FM_PQ_FIXED_LEN_BYTE_ARRAY, NONE, FM_PQ_PLAIN,
     BYTES("\1\2\3\4")},
};

#define FIELD_COUNT FM_COUNT_OF(samples)

/* One more field is a list of pairs of these samples. A page has the rows [first, null], [] and
 * [second]. */
static const size_t paired[] = {3, 10};
enum {
    PAGE_ENTRIES = 4
};

/* ---- Building the file. Thrift field ids are written in full, which spares keeping track. ---- */

enum {
    THRIFT_I32 = 5,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
};

typedef struct builder {
    world *w;
    fm_pq_codec codec;
    fm_buf file;
    fm_buf footer;
    bool is_nested;
} builder;

static void put_field(fm_buf *out, int id, uint8_t type)
{
    fm_buf_put_u8(out, type);
    fm_buf_put_zigzag(out, id);
}

static void put_number(fm_buf *out, int id, int64_t value)
{
    put_field(out, id, THRIFT_I32);
    fm_buf_put_zigzag(out, value);
}

static void put_size(fm_buf *out, int id, size_t value)
{
    put_number(out, id, (int64_t)value);
}

static void put_list(fm_buf *out, int id, uint8_t type, size_t count)
{
    put_field(out, id, THRIFT_LIST);
    fm_buf_put_u8(out, 0xF0 | type);
    fm_buf_put_varint(out, count);
}

static void end_structs(fm_buf *out, size_t count)
{
    fm_buf_fill(out, 0, count);
}

static void put_stored(fm_buf *out, const builder *build, fm_bytes raw)
{
    world *w = build->w;
    bool is_framed = build->codec == FM_PQ_LZ4_HADOOP;
    fm_buf_fill(out, 0, is_framed ? 8 : 0);
    ASSERT_OK(fm_compress(out, &(fm_coder){0}, is_framed ? FM_CODEC_LZ4 : FM_CODEC_NONE, 0, raw,
                          &w->err));
    if (is_framed) {
        out->data[3] = (uint8_t)raw.size;
        out->data[7] = (uint8_t)(out->size - 8);
    }
}

static void put_page(builder *build, fm_pq_page_kind kind, const sample *column)
{
    fm_bytes repetitions = build->is_nested ? (fm_bytes)BYTES("\3\2") : (fm_bytes){0};
    fm_bytes levels = build->is_nested ? (fm_bytes)BYTES("\3\x86\0") : (fm_bytes)BYTES("\3\5");
    bool is_dictionary = kind == FM_PQ_DICTIONARY_PAGE;
    size_t bare_bytes = kind == FM_PQ_DATA_PAGE_V2 ? repetitions.size + levels.size : 0;
    fm_buf raw = {build->w->ctx};
    fm_buf stored = {build->w->ctx};
    if (kind == FM_PQ_DATA_PAGE) {
        if (build->is_nested)
            fm_buf_put_u32(&raw, (uint32_t)repetitions.size);
        fm_buf_put_bytes(&raw, repetitions);
        fm_buf_put_u32(&raw, (uint32_t)levels.size);
        fm_buf_put_bytes(&raw, levels);
    }
    fm_buf_put_bytes(&raw, is_dictionary ? column->dictionary : column->values);
    put_stored(&stored, build, fm_buf_view(&raw));

    fm_buf *out = &build->file;
    put_number(out, 1, kind);
    put_size(out, 2, bare_bytes + raw.size);
    put_size(out, 3, bare_bytes + stored.size);
    put_field(out, 5 + (int)kind, THRIFT_STRUCT);
    put_number(out, 1, is_dictionary ? 2 : build->is_nested ? PAGE_ENTRIES : PAGE_ROWS);
    put_number(out, bare_bytes ? 4 : 2, is_dictionary ? FM_PQ_PLAIN : column->encoding);
    if (kind == FM_PQ_DATA_PAGE) {
        put_number(out, 3, FM_PQ_RLE);
        put_number(out, 4, FM_PQ_RLE);
    } else if (bare_bytes) {
        put_size(out, 5, levels.size);
        put_size(out, 6, repetitions.size);
    }
    end_structs(out, 2);
    if (bare_bytes) {
        fm_buf_put_bytes(out, repetitions);
        fm_buf_put_bytes(out, levels);
    }
    fm_buf_put_bytes(out, fm_buf_view(&stored));
    fm_buf_release(&raw);
    fm_buf_release(&stored);
}

static void put_offset_index(builder *build, const size_t page_starts[PAGE_COUNT + 1])
{
    fm_buf *out = &build->file;
    size_t start = out->size;
    put_list(out, 1, THRIFT_STRUCT, PAGE_COUNT);
    for (size_t i = 0; i < PAGE_COUNT; i++) {
        put_size(out, 1, page_starts[i]);
        put_size(out, 2, page_starts[i + 1] - page_starts[i]);
        put_size(out, 3, i * PAGE_ROWS);
        end_structs(out, 1);
    }
    end_structs(out, 1);
    put_size(&build->footer, 4, start);
    put_size(&build->footer, 5, out->size - start);
}

/* For the first column. It allows the first page 7 to 9, and the second 0 to 9. */
static void put_column_index(builder *build)
{
    static const fm_bytes index = BYTES("\x19\x21\2\2\x19\x28\4\7\0\0\0\4\0\0\0\0"
                                        "\x19\x28\4\x09\0\0\0\4\x09\0\0\0\x15\0\x19\x26\2\2\0");
    put_size(&build->footer, 6, build->file.size);
    put_size(&build->footer, 7, index.size);
    fm_buf_put_bytes(&build->file, index);
}

static void put_chunk(builder *build, const sample *column)
{
    size_t start = build->file.size;
    size_t page_starts[PAGE_COUNT + 1];
    if (column->dictionary.size)
        put_page(build, FM_PQ_DICTIONARY_PAGE, column);
    page_starts[0] = build->file.size;
    for (size_t i = 0; i < PAGE_COUNT; i++) {
        put_page(build, i ? FM_PQ_DATA_PAGE_V2 : FM_PQ_DATA_PAGE, column);
        page_starts[i + 1] = build->file.size;
    }
    fm_buf *out = &build->footer;
    put_field(out, 3, THRIFT_STRUCT);
    put_number(out, 1, column->physical);
    put_number(out, 4, build->codec);
    put_number(out, 5, build->is_nested ? PAGE_COUNT * PAGE_ENTRIES : ROWS);
    put_size(out, 7, build->file.size - start);
    put_size(out, 9, start);
    end_structs(out, 1);
    put_offset_index(build, page_starts);
    if (column == samples)
        put_column_index(build);
    end_structs(out, 1);
}

static void put_element(fm_buf *out, size_t index)
{
    put_number(out, 1, samples[index].physical);
    put_number(out, 2, 2);
    put_number(out, 3, FM_PQ_OPTIONAL);
    put_field(out, 4, THRIFT_BINARY);
    fm_buf_printf(out, "\1%c", (char)('a' + index));
    if (samples[index].converted != NONE)
        put_number(out, 6, samples[index].converted);
    if (samples[index].converted == FM_PQ_CONVERTED_DECIMAL) {
        put_number(out, 7, 2);
        put_number(out, 8, 4);
    }
    end_structs(out, 1);
}

/* The file is kept in memory, since the tests read thousands of variants of it. */
typedef struct memory_file {
    fm_storage storage;
    uint8_t bytes[8192];
    size_t size;
    size_t footer_bytes;
} memory_file;

static fm_status memory_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                             size_t count, fm_error *err)
{
    const memory_file *file = (const memory_file *)storage;
    for (const fm_read_range *range = ranges; range < ranges + count; range++) {
        if (range->offset > file->size || range->size_bytes > file->size - range->offset)
            return FM_FAIL(err, FM_IO, "a read passes the end of %s", path);
        fm_copy(range->into, file->bytes + range->offset, range->size_bytes);
    }
    return FM_OK;
}

static memory_file build_file(world *w, fm_pq_codec codec)
{
    static const fm_storage_ops ops = {.read = memory_read};
    builder build = {w, codec, {w->ctx}, {w->ctx}};
    fm_buf *footer = &build.footer;
    fm_buf_put_text(&build.file, FM_PQ_MAGIC);
    put_list(footer, 2, THRIFT_STRUCT, 1 + FIELD_COUNT + 1 + FM_COUNT_OF(paired));
    put_size(footer, 5, FIELD_COUNT + 1);
    end_structs(footer, 1);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        put_element(footer, i);
    put_number(footer, 3, FM_PQ_REPEATED);
    put_field(footer, 4, THRIFT_BINARY);
    fm_buf_put_text(footer, "\5pairs");
    put_size(footer, 5, FM_COUNT_OF(paired));
    end_structs(footer, 1);
    for (size_t i = 0; i < FM_COUNT_OF(paired); i++)
        put_element(footer, paired[i]);
    put_number(footer, 3, ROWS);
    put_list(footer, 4, THRIFT_STRUCT, 1);
    put_list(footer, 1, THRIFT_STRUCT, FIELD_COUNT + FM_COUNT_OF(paired));
    for (size_t i = 0; i < FIELD_COUNT; i++)
        put_chunk(&build, &samples[i]);
    build.is_nested = true;
    for (size_t i = 0; i < FM_COUNT_OF(paired); i++)
        put_chunk(&build, &samples[paired[i]]);
    put_number(footer, 3, ROWS);
    end_structs(footer, 2);
    fm_buf_put_bytes(&build.file, fm_buf_view(footer));
    fm_buf_put_u32(&build.file, (uint32_t)footer->size);
    fm_buf_put_text(&build.file, FM_PQ_MAGIC);

    memory_file file = {{&ops, w->ctx}, .size = build.file.size, .footer_bytes = footer->size};
    assert_true(file.size <= sizeof file.bytes);
    fm_copy(file.bytes, build.file.data, file.size);
    fm_buf_release(&build.file);
    fm_buf_release(footer);
    return file;
}

/* ---- Reading it ---- */

static fm_status open_file(fm_parquet_file **out, world *w, memory_file *file)
{
    return fm_parquet_open(out, &file->storage, "sample.parquet", file->size, &w->err);
}

static void check_value(world *w, const fm_column *column, size_t at, size_t field, size_t row)
{
    fm_value value = fm_column_get(column, at);
    assert_int_equal(value.is_null, row % PAGE_ROWS == 1);
    if (value.is_null)
        return;
    fm_buf text = {w->ctx};
    fm_value_format(&text, &column->type, &value);
    assert_string_equal(fm_buf_text(&text),
                        row % PAGE_ROWS ? samples[field].second : samples[field].first);
    fm_buf_release(&text);
}

static void check_pairs(world *w, const fm_column *list, size_t at, size_t row)
{
    static const size_t lengths[PAGE_ROWS] = {2, 0, 1};
    size_t first = (size_t)fm_column_offsets(list)[at];
    assert_int_equal((size_t)fm_column_offsets(list)[at + 1] - first, lengths[row % PAGE_ROWS]);
    for (size_t item = 0; item < lengths[row % PAGE_ROWS]; item++)
        for (size_t i = 0; i < FM_COUNT_OF(paired); i++)
            check_value(w, &list->children->children[i], first + item, paired[i], row + item);
}

/* The caller releases the column, also on failure. */
static fm_status read_field(fm_column *out, world *w, const fm_parquet_file *file, size_t field,
                            const fm_rowset *rows)
{
    const fm_type *type = &file->row.fields[field].type;
    fm_parquet_reader *reader;
    FM_TRY(fm_column_init(out, w->ctx, type, &w->err));
    FM_TRY(fm_parquet_reader_open(&reader, file, field, type, rows, &w->err));
    fm_status status = FM_OK;
    for (size_t left = (size_t)fm_rowset_row_count(rows); left;) {
        /* Each round takes back all but one row, and lets go of the page. */
        size_t start = out->length;
        FM_CHECK(fm_pq_reader_read_within(out, reader, left, 16, &w->err));
        assert_in_range(out->length - start, 1, left);
        FM_CHECK(fm_pq_reader_trim(reader, left % 3 * 8, &w->err));
        FM_CHECK(fm_pq_reader_unread(reader, out, out->length - start - 1, &w->err));
        left--;
    }
done:
    fm_parquet_reader_free(reader);
    return status;
}

static void every_subset_of_rows_reads(void **state)
{
    world *w = *state;
    memory_file bytes = build_file(w, FM_PQ_LZ4_HADOOP);
    fm_parquet_file *file;
    ASSERT_OK(open_file(&file, w, &bytes));
    for (unsigned subset = 0; subset < 1U << ROWS; subset++) {
        fm_rowset rows = {w->ctx};
        for (int64_t row = 0; row < ROWS; row++)
            if (subset >> row & 1)
                ASSERT_OK(fm_rowset_add(&rows, (fm_range){row, row}, &w->err));
        for (size_t field = 0; field < FIELD_COUNT; field++) {
            fm_column column;
            ASSERT_OK(read_field(&column, w, file, field, &rows));
            assert_string_equal(fm_type_label_of(&column.type).text, samples[field].type);
            assert_int_equal(column.length, fm_rowset_row_count(&rows));
            for (size_t row = 0, at = 0; row < ROWS; row++)
                if (subset >> row & 1)
                    check_value(w, &column, at++, field, row);
            fm_column_release(&column);
        }
        fm_column pairs;
        ASSERT_OK(read_field(&pairs, w, file, FIELD_COUNT, &rows));
        for (size_t row = 0, at = 0; row < ROWS; row++)
            if (subset >> row & 1)
                check_pairs(w, &pairs, at++, row);
        fm_column_release(&pairs);
        fm_rowset_release(&rows);
    }
    fm_parquet_close(file);
}

static void the_source_gives_the_whole_file(void **state)
{
    world *w = *state;
    memory_file bytes = build_file(w, FM_PQ_UNCOMPRESSED);
    fm_parquet_file *file;
    fm_source *source;
    fm_batch batch;
    ASSERT_OK(open_file(&file, w, &bytes));
    ASSERT_OK(fm_parquet_source_open(&source, file, &w->err));
    ASSERT_OK(fm_batch_init(&batch, w->ctx, &source->row, &w->err));
    ASSERT_OK(fm_source_next(source, &batch, &w->err));
    assert_int_equal(batch.row_count, ROWS);
    for (size_t i = 0; i < FIELD_COUNT * ROWS; i++)
        check_value(w, &batch.columns[i / ROWS], i % ROWS, i / ROWS, i % ROWS);
    ASSERT_OK(fm_source_next(source, &batch, &w->err));
    assert_int_equal(batch.row_count, 0);
    fm_batch_release(&batch);
    fm_source_free(source);
}

/* Keeps the rows whose first column may be 3. */
static fm_status prune(fm_rowset *rows, world *w, const fm_parquet_file *file)
{
    fm_interval three = {{.integer = 3}, {.integer = 3}};
    fm_condition condition = {{.type = {FM_INT}}, .intervals = &three, .interval_count = 1};
    return fm_parquet_prune(rows, file, 0, &condition, &w->err);
}

static void pruning_drops_a_page(void **state)
{
    world *w = *state;
    memory_file bytes = build_file(w, FM_PQ_UNCOMPRESSED);
    fm_parquet_file *file;
    fm_rowset rows = {w->ctx};
    ASSERT_OK(open_file(&file, w, &bytes));
    ASSERT_OK(fm_rowset_add(&rows, (fm_range){1, 4}, &w->err));
    ASSERT_OK(prune(&rows, w, file));
    assert_true(rows.count == 1 && fm_range_equal(rows.runs[0], (fm_range){3, 4}));
    fm_rowset_release(&rows);
    fm_parquet_close(file);
}

static fm_status read_pruned(world *w, const fm_parquet_file *file)
{
    fm_rowset rows = {w->ctx};
    fm_status status = fm_rowset_add(&rows, (fm_range){2, 2}, &w->err);
    if (status == FM_OK)
        status = fm_rowset_add(&rows, (fm_range){ROWS - 1, ROWS - 1}, &w->err);
    if (status == FM_OK)
        status = prune(&rows, w, file);
    for (size_t i = 0; status == FM_OK && i < file->row.field_count; i++) {
        fm_column column;
        status = read_field(&column, w, file, i, &rows);
        fm_column_release(&column);
    }
    fm_rowset_release(&rows);
    return status;
}

/* Reads by the page indexes, and then without them. */
static fm_status read_both_ways(world *w, void *state)
{
    fm_parquet_file *file;
    FM_TRY(open_file(&file, w, state));
    fm_status status = read_pruned(w, file);
    if (status != FM_OK) {
        fm_parquet_close(file);
        return status;
    }
    fm_source *source;
    fm_batch batch;
    FM_TRY(fm_parquet_source_open(&source, file, &w->err));
    FM_CHECK(fm_batch_init(&batch, w->ctx, &source->row, &w->err));
    do
        FM_CHECK(fm_source_next(source, &batch, &w->err));
    while (batch.row_count);
done:
    fm_batch_release(&batch);
    fm_source_free(source);
    return status;
}

static void every_truncation_is_an_error(void **state)
{
    world *w = *state;
    const memory_file whole = build_file(w, FM_PQ_UNCOMPRESSED);
    memory_file cut = whole;
    for (cut.size = 0; cut.size < whole.size; cut.size++)
        ASSERT_FAILS(read_both_ways(w, &cut), FM_CORRUPT, "sample.parquet");

    /* The same within the footer, with a trailer to match. */
    for (uint32_t kept = 0; kept < whole.footer_bytes; kept++) {
        cut = whole;
        cut.size -= whole.footer_bytes - kept;
        fm_store_u32(cut.bytes + cut.size - 8, kept);
        memcpy(cut.bytes + cut.size - 4, whole.bytes, FM_PQ_MAGIC_BYTES);
        ASSERT_FAILS(read_both_ways(w, &cut), FM_CORRUPT, "sample.parquet");
    }
}

static void flip_every_byte(world *w, fm_pq_codec codec, fm_bytes masks)
{
    memory_file file = build_file(w, codec);
    size_t errors = 0;
    for (size_t i = 0; i < file.size * masks.size; i++) {
        file.bytes[i / masks.size] ^= masks.data[i % masks.size];
        fm_status status = read_both_ways(w, &file);
        if (status != FM_OK)
            ASSERT_FAILS(status, status == FM_UNSUPPORTED ? status : FM_CORRUPT, "sample.parquet");
        errors += status != FM_OK;
        file.bytes[i / masks.size] ^= masks.data[i % masks.size];
    }
    assert_true(errors > file.size * masks.size / 2);
}

static void a_flipped_byte_gives_rows_or_a_clean_error(void **state)
{
    flip_every_byte(*state, FM_PQ_UNCOMPRESSED, (fm_bytes)BYTES("\x01\x02\x10\x80\xFF"));
    flip_every_byte(*state, FM_PQ_LZ4_HADOOP, (fm_bytes)BYTES("\x04"));
}

/* The list of pairs goes out to Arrow and back, and is cast to a type with one more member. */
static fm_status pass_through_arrow(world *w, void *state)
{
    static const fm_field members[] = {{1, "d", {FM_DECIMAL, true, 20}},
                                       {2, "k", {FM_VARCHAR, true, 9}},
                                       {3, "more", {FM_INT, true}}};
    fm_field item = {-1, "element", fm_type_row(members, FM_COUNT_OF(members))};
    fm_parquet_file *file;
    fm_source *source;
    struct ArrowArrayStream stream;
    FM_TRY(open_file(&file, w, state));
    FM_TRY(fm_parquet_source_open(&source, file, &w->err));
    FM_TRY(fm_arrow_export(&stream, w->ctx, source, &source->row, &w->err));
    FM_TRY(fm_arrow_import(&source, w->ctx, &stream, &w->err));
    fm_batch batch;
    fm_column cast = {0};
    fm_status status;
    FM_CHECK(fm_batch_init(&batch, w->ctx, &source->row, &w->err));
    FM_CHECK(fm_source_next(source, &batch, &w->err));
    FM_CHECK(fm_column_init(&cast, w->ctx, &(fm_type){FM_ARRAY, .fields = &item, 1}, &w->err));
    FM_CHECK(fm_cast(&cast, NULL, &batch.columns[FIELD_COUNT], FM_CAST_INPUT, &w->err));
    assert_int_equal(cast.length, ROWS);
    assert_int_equal(cast.children->children[0].null_count, PAGE_COUNT);
done:
    fm_column_release(&cast);
    fm_batch_release(&batch);
    fm_source_free(source);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    memory_file file = build_file(*state, FM_PQ_LZ4_HADOOP);
    world_sweep_allocations(*state, read_both_ways, &file);
    world_sweep_allocations(*state, pass_through_arrow, &file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(every_subset_of_rows_reads),
        WORLD_TEST(the_source_gives_the_whole_file),
        WORLD_TEST(pruning_drops_a_page),
        WORLD_TEST(every_truncation_is_an_error),
        WORLD_TEST(a_flipped_byte_gives_rows_or_a_clean_error),
        WORLD_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

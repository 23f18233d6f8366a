/* CSV and JSON Lines. The input is a byte of settings, a byte of sizes and the file. Rows that were
 * read, written and read again are the same, and so are rows read with other sizes. */
#include "text/text.h"
#include "base/codec.h"
#include "rig.h"
#include "text_sizes.h"

enum {
    INFERRED,
    FLAT,
    NESTED,
    COLUMNS_MASK = 3,
    SURVEYS = 4,
    UPDATES = 8,
    HAS_FOOTER = 16,
    HAS_NULL_TEXT = 32,
    IS_EUROPEAN = 64,
    SKIPS_LINES = 128
};

/* The byte of sizes. Zero bits leave the real size. */
enum {
    WINDOW_MASK = 31,
    BATCH_SHIFT = 5,
    BATCH_MASK = 3,
    NAMES_FRONT = 128,
    LEAST_READ_BYTES = 8 /* the reader looks for a byte-order mark and "sep=;" in one read */
};

text_sizes chosen_text_sizes;

static text_sizes sizes_of(uint8_t byte)
{
    size_t step = byte & WINDOW_MASK;
    return (text_sizes){step ? LEAST_READ_BYTES + step * step / 4 + step : 0,
                        byte >> BATCH_SHIFT & BATCH_MASK};
}

static fm_status open_text(fm_source **out, rig *r, const char *path,
                           const fm_text_options *options)
{
    return fm_text_source_open(out, &r->storage, path, r->files[path[0] == '1'].size, options,
                               r->err);
}

static fm_status write_text(fm_buf *out, rig *r, fm_source *source, fm_syntax syntax)
{
    int64_t row_count;
    fm_status status = fm_text_write(&row_count, r->ctx, rig_sink(r, out), source,
                                     syntax == FM_SYNTAX_CSV ? FM_TEXT_CSV : FM_TEXT_JSONL, r->err);
    fm_source_free(source);
    return status;
}

static fm_status choose_options(fm_text_options *out, rig *r, uint8_t settings)
{
    int columns = settings & COLUMNS_MASK;
    if (columns != INFERRED)
        FM_TRY(rig_row(&out->known, r, columns == NESTED ? rig_nested_columns : rig_flat_columns));
    out->surveys_first = settings & SURVEYS;
    out->is_update = settings & UPDATES;
    out->null_text = settings & HAS_NULL_TEXT ? "NA" : NULL;
    if (settings & IS_EUROPEAN)
        out->spelling = (fm_spelling){',', FM_DAYS_DMY};
    if (out->syntax == FM_SYNTAX_CSV) {
        out->footer_lines = settings & HAS_FOOTER ? 1 : 0;
        out->header_line = settings & SKIPS_LINES ? 2 : 0;
    }
    return FM_OK;
}

/* Gives the rows of the input as JSON Lines. */
static fm_status read_input(fm_buf *out, fm_type *row, rig *r, const fm_text_options *options)
{
    fm_source *source;
    FM_TRY(open_text(&source, r, "0", options));
    fm_status copied = fm_type_copy(row, &r->arena, &source->row, r->err);
    FM_TRY(write_text(out, r, source, FM_SYNTAX_JSON));
    return copied;
}

static bool infers_nothing(const fm_type *row, const fm_type *known)
{
    for (size_t i = 0; known && i < row->field_count; i++)
        if (!fm_type_field_named(known, row->fields[i].name))
            return false;
    return known != NULL;
}

/* What is guessed from the first window is named, so the sizes must not change the rows. They may
 * cause a refusal only where types are inferred, or a batch is out before its spelling is known. */
static fm_status read_both_ways(fm_buf *out, fm_type *row, rig *r, fm_text_options options)
{
    text_sizes sizes = chosen_text_sizes;
    fm_buf *whole = rig_buf(r);
    options.charset = FM_CHARSET_UTF8;
    if (options.syntax == FM_SYNTAX_CSV) {
        options.delimiter = options.spelling.decimal_mark ? ';' : ',';
        options.header_line = FM_MAX(options.header_line, 1);
    }
    chosen_text_sizes = (text_sizes){0};
    FM_TRY(read_input(whole, row, r, &options));
    bool must_pass =
        infers_nothing(row, options.known) && (!sizes.batch_rows || options.surveys_first);
    chosen_text_sizes = sizes;
    fm_status status = read_input(out, row, r, &options);
    REQUIRE(status == FM_OK || !must_pass || r->ran_out);
    FM_TRY(status);
    REQUIRE(fm_bytes_equal(fm_buf_view(whole), fm_buf_view(out)));
    return FM_OK;
}

static fm_status run(rig *r, fm_bytes input, fm_syntax syntax)
{
    fm_text_options options = {.syntax = syntax, .notes = &(fm_text_notes){&r->arena}};
    fm_source *source;
    fm_type row;
    fm_buf *first = rig_buf(r);
    fm_buf *second = rig_buf(r);
    FM_TRY(choose_options(&options, r, rig_take(&input)));
    uint8_t sizes = rig_take(&input);
    chosen_text_sizes = sizes_of(sizes);
    r->files[0] = input;
    FM_TRY(sizes & NAMES_FRONT ? read_both_ways(first, &row, r, options)
                               : read_input(first, &row, r, &options));
    if (!first->size || !row.field_count)
        return FM_OK;
    r->files[1] = fm_buf_view(first);
    options = (fm_text_options){.known = &row, .syntax = FM_SYNTAX_JSON};
    MUST(open_text(&source, r, "1", &options));
    MUST(write_text(second, r, source, FM_SYNTAX_JSON));
    REQUIRE(fm_bytes_equal(fm_buf_view(first), fm_buf_view(second)));
    return FM_OK;
}

/* With the real sizes, and with reads of 43 bytes and batches of two rows. */
static fm_status seed_text(rig *r, uint8_t settings, fm_bytes text)
{
    FM_TRY(rig_seed(r, HEAD(settings, 0), text));
    return rig_seed(r, HEAD(settings, 2 << BATCH_SHIFT | 10), text);
}

static fm_status seed_rows(rig *r, fm_syntax syntax, uint8_t columns, const char *lines)
{
    fm_text_options options = {.syntax = FM_SYNTAX_JSON};
    fm_source *source;
    fm_buf *text = rig_buf(r);
    FM_TRY(choose_options(&options, r, columns));
    r->files[0] = fm_bytes_of(lines);
    FM_TRY(open_text(&source, r, "0", &options));
    FM_TRY(write_text(text, r, source, syntax));
    FM_TRY(seed_text(r, columns, fm_buf_view(text)));
    FM_TRY(rig_seed(r, HEAD(columns, NAMES_FRONT | 1), fm_buf_view(text)));
    FM_TRY(rig_seed(r, HEAD(columns, NAMES_FRONT | 1 << BATCH_SHIFT | 9), fm_buf_view(text)));
    for (int turn = 0; turn < 2; turn++) {
        fm_buf *packed = rig_buf(r);
        fm_coder coder = {0};
        fm_status status = fm_compress(packed, &coder, turn ? FM_CODEC_GZIP : FM_CODEC_ZSTD, 1,
                                       fm_buf_view(text), r->err);
        fm_coder_release(&coder);
        FM_TRY(status);
        FM_TRY(seed_text(r, columns, fm_buf_view(packed)));
    }
    return FM_OK;
}

static fm_status seed_csv(rig *r)
{
    static const char *const files[] = {
        "i,s,d\n1,\"a,\"\"b\",1e3\n,NA,-0.5\n",
        "\xEF\xBB\xBFsep=;\r\nn;day;b\r\n1.234,50;31.01.2024;TRUE\r\n",
        "A title\n\ni\ts\tt\n1\tcaf\xE9\t1/31/2024 10:00 PM\n",
        "l|z|hour\n7|2024-01-31T10:00:00+02:00|10:00\n",
    };
    static const char wide[] = "\xFF\xFEi\0,\0s\0\n\0\x31\0,\0\x3D\xD8\x00\xDE\n\0";
    for (size_t i = 0; i < FM_COUNT_OF(files); i++) {
        FM_TRY(seed_text(r, INFERRED, fm_bytes_of(files[i])));
        if (i != 2) /* with a binary column, the encoding is not guessed */
            FM_TRY(seed_text(r, FLAT | SURVEYS, fm_bytes_of(files[i])));
    }
    FM_TRY(seed_text(r, INFERRED, (fm_bytes){(const uint8_t *)wide, sizeof wide - 1}));
    /* The last row makes the reader survey the file, and resume behind two batches. */
    FM_TRY(rig_seed(r, HEAD(FLAT, NAMES_FRONT | 1 << BATCH_SHIFT | 1),
                    fm_bytes_of("i,day\n1,2024-01-30\n2,\n3,31.01.2024\n")));
    FM_TRY(seed_rows(r, FM_SYNTAX_CSV, FLAT, rig_flat_rows));
    return seed_rows(r, FM_SYNTAX_CSV, NESTED, rig_nested_rows);
}

static fm_status seed_json_lines(rig *r)
{
    FM_TRY(seed_text(r, INFERRED, fm_bytes_of(rig_nested_rows)));
    FM_TRY(seed_text(r, INFERRED,
                     fm_bytes_of("[{\"i\": 1, \"s\": \"\\ud83d\\ude00\"},\n {\"i\": 2.5e1, "
                                 "\"day\": \"2024-01-31\"}]")));
    FM_TRY(seed_rows(r, FM_SYNTAX_JSON, FLAT, rig_flat_rows));
    return seed_rows(r, FM_SYNTAX_JSON, NESTED, rig_nested_rows);
}

static fm_status run_csv(rig *r, fm_bytes input)
{
    return run(r, input, FM_SYNTAX_CSV);
}

static fm_status run_json_lines(rig *r, fm_bytes input)
{
    return run(r, input, FM_SYNTAX_JSON);
}

const target csv_target = {"csv", run_csv, seed_csv};
const target json_lines_target = {"json-lines", run_json_lines, seed_json_lines};

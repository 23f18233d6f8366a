/* Parsers too small for a target each. The input is a byte that picks one, and its bytes. */
#include <stdlib.h>

#include "column/arrow.h"
#include "column/arrow_input.h"
#include "column/geospatial.h"
#include "index/file_meta.h"
#include "index/stamp.h"
#include "meta/blob_reference.h"
#include "rig.h"
#include "storage/s3_address.h"
#include "storage/s3_reply.h"

enum {
    BLOB_REFERENCE,
    STAMP,
    INDEX_META,
    GEOSPATIAL,
    SIZE,
    DURATION,
    S3_ADDRESS,
    S3_HEADERS,
    ARROW_SCHEMA,
    PARSER_COUNT
};

/* Takes a line, with its line feed if it has one. */
static fm_bytes take_line(fm_bytes *input)
{
    fm_bytes line = {input->data, 0};
    while (input->size && (line.size++, rig_take(input) != '\n'))
        continue;
    return line;
}

static fm_status take_text(const char **out, rig *r, fm_bytes *input)
{
    fm_bytes line = take_line(input);
    line.size -= line.size && line.data[line.size - 1] == '\n';
    return fm_arena_text(out, &r->arena, line, r->err);
}

/* A byte for whether it is a view, and the value. It passes if and only if it has the layout. */
static fm_status run_blob_reference(rig *r, fm_bytes input)
{
    bool is_view = rig_take(&input) & 1;
    fm_field field = {0, "b", {FM_BLOB, true, FM_LONGEST}};
    fm_options options = {0};
    fm_column *column;
    FM_TRY(fm_options_set(&options, &r->arena,
                          is_view ? "blob-view-field" : "blob-descriptor-field", "b", r->err));
    FM_TRY(rig_column(&column, r, &field.type));
    FM_TRY(fm_column_append_value(column, &(fm_value){.bytes = input}, 1, r->err));
    fm_status status = fm_blob_references_check(&options, &field, column, NULL, 1, r->err);

    bool is_first = !is_view && input.size && input.data[0] == 1;
    const char *head = is_view ? "\1WEIVBOLB" : is_first ? "\1" : "\2CSEDBOLB";
    size_t fixed_bytes = strlen(head) + 4 + (is_view ? 12 : 16);
    REQUIRE((status == FM_OK) ==
            (input.size >= fixed_bytes && memcmp(input.data, head, strlen(head)) == 0 &&
             fm_load_u32(input.data + strlen(head)) == input.size - fixed_bytes));
    return status;
}

/* A line for the file's name, and _SOURCE_META. */
static fm_status run_stamp(rig *r, fm_bytes input)
{
    fm_global_index global = {0};
    fm_index_entry entry = {.global = &global};
    FM_TRY(take_text(&entry.name, r, &input));
    global.source_meta = input;
    fm_stamp stamp = fm_stamp_of(&entry);
    MUST(fm_stamp_set(&entry, &r->arena, stamp, r->err));
    fm_stamp again = fm_stamp_of(&entry);
    REQUIRE(stamp.version == again.version && stamp.snapshot_id == again.snapshot_id &&
            stamp.schema_id == again.schema_id);
    return stamp.version ? FM_OK : FM_FAIL(r->err, FM_CORRUPT, "it is no stamp");
}

static fm_status choose_key_type(fm_key_type *out, rig *r, uint8_t choice)
{
    const fm_type *row;
    FM_TRY(rig_row(&row, r, rig_flat_columns));
    return fm_key_type_of(out, &row->fields[choice % row->field_count].type, r->err);
}

static bool same_key(const fm_key_type *type, const fm_value *a, const fm_value *b)
{
    return a->is_null == b->is_null && (a->is_null || fm_value_compare(type->layout, a, b) == 0);
}

/* A byte for the keys' type, and _INDEX_META. */
static fm_status run_index_meta(rig *r, fm_bytes input)
{
    fm_key_type type;
    fm_index_meta meta;
    fm_index_meta again;
    fm_buf *written = rig_buf(r);
    FM_TRY(choose_key_type(&type, r, rig_take(&input)));
    FM_TRY(fm_index_meta_decode(&meta, &type, input, r->err));
    fm_index_meta_encode(written, &type, &meta);
    MUST(fm_index_meta_decode(&again, &type, fm_buf_view(written), r->err));
    REQUIRE(same_key(&type, &meta.smallest, &again.smallest) &&
            same_key(&type, &meta.largest, &again.largest) && meta.has_nulls == again.has_nulls);
    return FM_OK;
}

static fm_status run_geospatial(rig *r, fm_bytes input)
{
    fm_type type = {FM_OPAQUE};
    fm_type written = {FM_OPAQUE};
    fm_geospatial parameters;
    FM_TRY(take_text(&type.text, r, &input));
    FM_TRY(fm_geospatial_parse(&parameters, &r->arena, type.text, r->err));
    MUST(fm_geospatial_format(&written.text, &r->arena, &parameters, r->err));
    MUST(fm_geospatial_check_same(r->ctx, &type, &written, r->err));
    return FM_OK;
}

/* KEY=VALUE. The result is the value's number in one of the units, with no overflow. A negative
 * factor divides, and 0 ends them. */
static fm_status run_quantity(rig *r, fm_bytes input, __typeof__(fm_options_size) *read,
                              const int64_t *factors)
{
    const char *pair;
    fm_options options = {0};
    int64_t value = -1;
    FM_TRY(take_text(&pair, r, &input));
    FM_TRY(fm_options_set_pair(&options, &r->arena, pair, r->err));
    FM_TRY(read(&value, &options, options.items[0].key, r->err));
    fm_i128 number = strtoull(options.items[0].value, NULL, 10);
    while (*factors && value != (*factors < 0 ? number / -*factors : number * *factors))
        factors++;
    REQUIRE(*factors);
    return FM_OK;
}

static fm_status run_size(rig *r, fm_bytes input)
{
    static const int64_t factors[] = {1, 1 << 10, 1 << 20, 1 << 30, INT64_C(1) << 40, 0};
    return run_quantity(r, input, fm_options_size, factors);
}

static fm_status run_duration(rig *r, fm_bytes input)
{
    static const int64_t factors[] = {-1000000, -1000, 1, 1000, 60000, 3600000, 86400000, 0};
    return run_quantity(r, input, fm_options_duration, factors);
}

static bool has_only(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

/* The host and path of a request need no more escaping, and give the address back. The text is
 * also decoded as a listing's key. Nothing is sent. */
static fm_status run_s3_address(rig *r, fm_bytes input)
{
    const char *text;
    fm_s3_address address;
    fm_s3_address again;
    fm_s3_settings settings = {.host = "host.invalid", .base_path = ""};
    fm_buf *host = rig_buf(r);
    fm_buf *path = rig_buf(r);
    FM_TRY(fm_arena_text(&text, &r->arena, input, r->err));
    fm_status status = fm_storage_is_s3_path(text)
                           ? fm_s3_address_parse(&address, &r->arena, text, r->err)
                           : FM_FAIL(r->err, FM_INVALID, "it is no S3 location");
    (void)fm_s3_decode((char *)text);
    FM_TRY(status);
    REQUIRE(address.key[0] != '/' && !strstr(address.key, "//"));
    fm_s3_put_host(host, &settings, address.bucket);
    REQUIRE(has_only(fm_buf_text(host), FM_S3_NAME_CHARACTERS));
    settings.is_path_style = true;
    fm_s3_put_path(path, &settings, address);
    REQUIRE(has_only(fm_buf_text(path), FM_S3_NAME_CHARACTERS "~/%"));
    FM_TRY(fm_arena_printf(&text, &r->arena, r->err, "s3:/%s", fm_buf_text(path)));
    REQUIRE(fm_s3_decode((char *)text));
    MUST(fm_s3_address_parse(&again, &r->arena, text, r->err));
    REQUIRE(strcmp(address.bucket, again.bucket) == 0 && strcmp(address.key, again.key) == 0);
    return FM_OK;
}

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* The head of a reply. Nothing that is kept of it could steer a terminal. */
static fm_status run_s3_headers(rig *r, fm_bytes input)
{
    fm_s3_client client = {r->ctx, {.region = "here", .scheme = "https", .host = "host.invalid"}};
    fm_s3_request request = {"GET", "s3://bucket/key", "read"};
    const fm_s3_reply *reply = &request.reply;
    while (input.size)
        fm_s3_reply_take_header(&request.reply, take_line(&input));
    REQUIRE(is_printable(reply->etag) && is_printable(reply->writer) &&
            is_printable(reply->region));
    REQUIRE(reply->content_bytes >= -1 && reply->range_offset >= -1 && reply->object_bytes >= -1);
    return fm_s3_check(&client, &request, r->err);
}

enum {
    CHILDREN_MASK = 3,
    IS_NULLABLE = 4,
    HAS_DICTIONARY = 8,
    DEEPEST_SCHEMA = 80 /* past the product's limit */
};

/* A byte of those flags and a line for the format; then the dictionary and the children. */
static fm_status take_schema(struct ArrowSchema **out, rig *r, fm_bytes *input, int depth)
{
    uint8_t flags = depth < DEEPEST_SCHEMA ? rig_take(input) : 0;
    FM_TRY(FM_ARENA_NEW(*out, &r->arena, 1, r->err));
    struct ArrowSchema *schema = *out;
    FM_TRY(take_text(&schema->format, r, input));
    schema->flags = flags & IS_NULLABLE ? ARROW_FLAG_NULLABLE : 0;
    if (flags & HAS_DICTIONARY)
        FM_TRY(take_schema(&schema->dictionary, r, input, depth + 1));
    schema->n_children = flags & CHILDREN_MASK;
    if (schema->n_children)
        FM_TRY(FM_ARENA_NEW(schema->children, &r->arena, (size_t)schema->n_children, r->err));
    for (int64_t i = 0; i < schema->n_children; i++)
        FM_TRY(take_schema(&schema->children[i], r, input, depth + 1));
    return FM_OK;
}

/* Bytes are exported without their length, and whole seconds as milliseconds. */
static bool holds_same_values(const fm_type *a, const fm_type *b)
{
    if (fm_type_is_binary(a))
        return fm_type_is_binary(b);
    bool is_in_seconds = !a->precision && (a->kind == FM_TIME || fm_type_is_timestamp(a));
    bool same = a->kind == b->kind && (is_in_seconds ? 3 : a->precision) == b->precision &&
                a->scale == b->scale && a->field_count == b->field_count;
    for (size_t i = 0; same && i < a->field_count; i++)
        same = holds_same_values(&a->fields[i].type, &b->fields[i].type);
    return same;
}

/* A type that was imported is exported, and imported again. */
static fm_status run_arrow_schema(rig *r, fm_bytes input)
{
    struct ArrowSchema *schema;
    struct ArrowSchema exported;
    fm_arrow_input plan;
    fm_arrow_input again;
    FM_TRY(take_schema(&schema, r, &input, 0));
    FM_TRY(fm_arrow_input_plan(&plan, &r->arena, schema, r->err));
    fm_field field = {-1, "c", plan.type};
    fm_type row = fm_type_row(&field, 1);
    MUST(fm_arrow_export_schema(&exported, r->ctx, &row, r->err));
    fm_status status = fm_arrow_input_plan(&again, &r->arena, exported.children[0], r->err);
    exported.release(&exported);
    MUST(status);
    REQUIRE(holds_same_values(&plan.type, &again.type));
    return FM_OK;
}

static fm_status run(rig *r, fm_bytes input)
{
    static fm_status (*const parsers[PARSER_COUNT])(rig *, fm_bytes) = {
        [BLOB_REFERENCE] = run_blob_reference,
        [STAMP] = run_stamp,
        [INDEX_META] = run_index_meta,
        [GEOSPATIAL] = run_geospatial,
        [SIZE] = run_size,
        [DURATION] = run_duration,
        [S3_ADDRESS] = run_s3_address,
        [S3_HEADERS] = run_s3_headers,
        [ARROW_SCHEMA] = run_arrow_schema};
    uint8_t choice = rig_take(&input) % PARSER_COUNT;
    return parsers[choice](r, input);
}

static fm_status seed_index_meta(rig *r)
{
    const fm_type *row;
    fm_batch *batch;
    FM_TRY(rig_row(&row, r, rig_flat_columns));
    FM_TRY(rig_rows(&batch, r, row, rig_flat_rows));
    for (size_t i = 0; i < row->field_count; i++) {
        fm_key_type type;
        fm_value key = fm_column_get(&batch->columns[i], 0);
        fm_buf *meta = rig_buf(r);
        if (fm_type_is_binary(&row->fields[i].type))
            continue;
        FM_TRY(choose_key_type(&type, r, (uint8_t)i));
        fm_index_meta_encode(meta, &type, &(fm_index_meta){key, key, i % 2});
        FM_TRY(rig_seed(r, HEAD(INDEX_META, (uint8_t)i), fm_buf_view(meta)));
    }
    return FM_OK;
}

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }
#define ONE "\1\0\0\0\0\0\0\0"
#define BIG_ENDIAN_ONE "\0\0\0\0\0\0\0\1"

static fm_status seed(rig *r)
{
    static const struct {
        uint8_t parser;
        fm_bytes bytes;
    } seeds[] = {
        {BLOB_REFERENCE, BYTES("\0\1\3\0\0\0uri" ONE ONE)},
        {BLOB_REFERENCE, BYTES("\0\2CSEDBOLB\3\0\0\0uri" ONE ONE)},
        {BLOB_REFERENCE, BYTES("\1\1WEIVBOLB\3\0\0\0d.t\1\0\0\0" ONE)},
        {STAMP, BYTES("btree-global-index-0-schema12.index\nDEIX\0\0\0\1" BIG_ENDIAN_ONE)},
        {STAMP, BYTES("index-0\nDEIX\0\0\0\2" BIG_ENDIAN_ONE BIG_ENDIAN_ONE)},
        {INDEX_META, BYTES("\1\0\0\0\0\0\0\0\0\1")},
        {GEOSPATIAL, BYTES("GEOMETRY")},
        {GEOSPATIAL, BYTES("GEOMETRY(EPSG:4326)")},
        {GEOSPATIAL, BYTES("GEOGRAPHY('a ''b''', Karney)")},
        {SIZE, BYTES("target-file-size = 256 mb")},
        {SIZE, BYTES("k=8388607TiB")},
        {DURATION, BYTES("snapshot.time-retained=106751991167 days")},
        {DURATION, BYTES("k=1500\xC2\xB5s")},
        {S3_ADDRESS, BYTES("s3://bucket/a//b%20c+\xC3\xA9")},
        {S3_ADDRESS, BYTES("s3a://Old_bucket.name")},
        {S3_HEADERS, BYTES("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 206 Partial Content\r\n"
                           "Content-Length: 5\r\nContent-Range: bytes 2-6/9\r\nETag: \"e\"\r\n"
                           "x-amz-bucket-region: there\r\n" FM_S3_WRITER_HEADER ": w\r\n\r\n")},
        {ARROW_SCHEMA, BYTES("\7+s\n\4d:10,2\n\0d:40,-3,256\n\4tsn:UTC")},
        {ARROW_SCHEMA, BYTES("\3+s\n\4w:16\n\0tts\n\14i\n\0vu")},
        {ARROW_SCHEMA, BYTES("\5+m\n\2+s\n\0u\n\5+vL\n\4L")},
        {ARROW_SCHEMA, BYTES("\1+w:3\n\0e")},
    };
    for (size_t i = 0; i < FM_COUNT_OF(seeds); i++)
        FM_TRY(rig_seed(r, HEAD(seeds[i].parser), seeds[i].bytes));
    return seed_index_meta(r);
}

const target small_parsers_target = {"small-parsers", run, seed};

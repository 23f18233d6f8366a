/* An Avro container:
 *   "Obj" 1, a map of metadata (avro.schema, avro.codec), a 16-byte sync marker, then blocks of
 *   record count, stored size, stored bytes and the marker again.
 * A snappy block ends in the big-endian CRC-32 of its uncompressed bytes.
 * https://avro.apache.org/docs/current/specification/#object-container-files */
#include "avro/decode.h"

#include "base/ceiling.h"

enum {
    LARGEST_BLOCK_BYTES = 256 << 20
};

static fm_bytes take_sized(fm_cursor *cursor)
{
    return fm_cursor_take(cursor, (uint64_t)fm_cursor_zigzag(cursor));
}

static fm_status choose_codec(fm_codec *out, fm_bytes name, fm_error *err)
{
    for (fm_codec codec = FM_CODEC_NONE; codec <= FM_CODEC_BROTLI; codec++) {
        const char *known = fm_avro_codec_name(codec);
        *out = codec;
        if (known && fm_bytes_equal(name, fm_bytes_of(known)))
            return FM_OK;
    }
    return FM_FAIL(err, FM_UNSUPPORTED,
                   "the Avro codec '%.*s' is not supported; set manifest.compression to zstd, "
                   "snappy, deflate or null",
                   (int)FM_MIN(name.size, 40), (const char *)name.data);
}

static fm_status read_header(fm_avro_file *out, fm_bytes *sync, fm_cursor *in, fm_error *err)
{
    if (!fm_bytes_equal(fm_cursor_take(in, 4), fm_bytes_of(FM_AVRO_MAGIC)))
        return FM_FAIL(err, FM_CORRUPT, "it is not an Avro file");
    fm_bytes codec = fm_bytes_of("null");
    for (int64_t count; (count = fm_cursor_zigzag(in)) != 0;) {
        if (count < 0)
            fm_cursor_zigzag(in);
        for (; count && !in->failed; count += count < 0 ? 1 : -1) {
            fm_bytes key = take_sized(in);
            fm_bytes value = take_sized(in);
            if (fm_bytes_equal(key, fm_bytes_of("avro.schema")))
                out->schema = value;
            else if (fm_bytes_equal(key, fm_bytes_of("avro.codec")))
                codec = value;
        }
    }
    *sync = fm_cursor_take(in, FM_AVRO_SYNC_BYTES);
    if (in->failed)
        return FM_FAIL(err, FM_CORRUPT, "its Avro header is damaged or cut short");
    return choose_codec(&out->codec, codec, err);
}

fm_status fm_avro_open(fm_avro_file *out, fm_arena *arena, fm_bytes file, fm_error *err)
{
    *out = (fm_avro_file){0};
    fm_cursor in = fm_cursor_of(file);
    fm_bytes sync;
    FM_TRY(read_header(out, &sync, &in, err));
    while (fm_cursor_left(&in)) {
        fm_avro_block block = {(uint64_t)fm_cursor_zigzag(&in)};
        block.stored = take_sized(&in);
        if (!fm_bytes_equal(fm_cursor_take(&in, FM_AVRO_SYNC_BYTES), sync))
            return FM_FAIL(err, FM_CORRUPT, "an Avro block is damaged or cut short");
        FM_TRY(FM_PUSH(&out->blocks, arena, block, err));
    }
    return FM_OK;
}

static fm_status use_schema(fm_avro_reader *reader, fm_bytes schema, fm_error *err)
{
    if (reader->plan && fm_bytes_equal(reader->schema, schema))
        return FM_OK;
    fm_arena *arena = &reader->plan_arena;
    const fm_avro_type *written;
    fm_avro_plan *plan;
    reader->plan = NULL;
    arena->ctx = reader->block.ctx = reader->arena->ctx;
    fm_arena_release(arena);
    FM_TRY(fm_arena_copy(&reader->schema, arena, schema, err));
    FM_TRY(fm_avro_schema_parse(&written, arena, schema, err));
    FM_TRY(fm_avro_plan_new(&plan, arena, written, reader->record, err));
    reader->plan = plan;
    reader->has_unknown_fields = fm_avro_plan_skips(plan);
    return FM_OK;
}

static fm_status decompress(fm_bytes *out, fm_avro_reader *reader, fm_codec codec, fm_bytes stored,
                            fm_error *err)
{
    *out = stored;
    if (codec == FM_CODEC_NONE)
        return FM_OK;
    bool has_crc = codec == FM_CODEC_SNAPPY && stored.size >= 4;
    stored.size -= has_crc ? 4 : 0;
    reader->block.size = 0;
    FM_TRY(fm_decompress_unsized(&reader->block, LARGEST_BLOCK_BYTES, &reader->coder, codec, stored,
                                 err));
    *out = fm_buf_view(&reader->block);
    if (has_crc && fm_crc32(0, *out) != __builtin_bswap32(fm_load_u32(stored.data + stored.size)))
        return FM_FAIL(err, FM_CORRUPT, "an Avro block fails its checksum");
    return FM_OK;
}

static fm_status read_block(void *list, uint64_t *held_bytes, fm_avro_reader *reader,
                            const fm_avro_file *file, size_t block, fm_error *err)
{
    fm_avro_list records;
    fm_bytes raw;
    memcpy(&records, list, sizeof records);
    FM_TRY(use_schema(reader, file->schema, err));
    FM_TRY(decompress(&raw, reader, file->codec, file->blocks.items[block].stored, err));
    fm_cursor cursor = fm_cursor_of(raw);
    FM_TRY(fm_avro_decode(&records, held_bytes, reader, &cursor,
                          file->blocks.items[block].record_count, err));
    if (fm_cursor_left(&cursor))
        return FM_FAIL(err, FM_CORRUPT, "an Avro block is longer than its records");
    memcpy(list, &records, sizeof records);
    return FM_OK;
}

fm_status fm_avro_reader_read(void *list, fm_avro_reader *reader, const fm_avro_file *file,
                              size_t block, fm_error *err)
{
    return read_block(list, &(uint64_t){0}, reader, file, block, err);
}

void fm_avro_reader_release(fm_avro_reader *reader)
{
    reader->plan = NULL;
    fm_arena_release(&reader->plan_arena);
    fm_coder_release(&reader->coder);
    fm_buf_release(&reader->block);
}

fm_status fm_avro_read(void *list, fm_arena *arena, fm_bytes file, const fm_avro_field *record,
                       fm_error *err)
{
    fm_avro_reader reader = {record, arena, arena, true};
    fm_avro_file opened;
    fm_avro_list records;
    uint64_t held_bytes = 0;
    fm_status status;
    memcpy(&records, list, sizeof records);
    FM_CHECK(fm_avro_open(&opened, arena, file, err));
    FM_CHECK(use_schema(&reader, opened.schema, err));
    for (size_t i = 0; i < opened.blocks.count; i++) {
        FM_CHECK(read_block(&records, &held_bytes, &reader, &opened, i, err));
        held_bytes += reader.block.size;
        FM_CHECK(fm_check_ceiling(arena->ctx, "its records", held_bytes, 1, err));
    }
    memcpy(list, &records, sizeof records);
done:
    fm_avro_reader_release(&reader);
    return status;
}

/* Opens a file: fetches its FileMetaData, decodes it and checks it against the file's size. */
#include "base/ceiling.h"
#include "parquet/damage.h"
#include "parquet/schema_read.h"
#include "parquet/statistics_read.h"

#define ENCRYPTED_MAGIC "PARE"

enum {
    TRAILER_BYTES = 4 + FM_PQ_MAGIC_BYTES,
    TAIL_BYTES = 32 << 10, /* holds most footers, so that one request opens the file */
    LEAST_CHUNK_BYTES = 4  /* the metadata's header, a field and two stop bytes take more */
};

static fm_status undecodable(fm_error *err)
{
    return fm_pq_damaged("the footer cannot be decoded", err);
}

static fm_status encrypted(fm_error *err)
{
    return FM_FAIL(err, FM_UNSUPPORTED,
                   "Parquet encryption is not supported; write the file again without it");
}

/* ---- Row groups ---- */

static uint32_t read_encodings(const fm_thrift_fields *field)
{
    uint32_t encodings = 0;
    fm_thrift_fields item;
    for (size_t left = fm_thrift_read_list(&item, field, 1); left; left--) {
        uint32_t encoding = (uint32_t)fm_thrift_read_i32(&item);
        encodings |= encoding < 32 ? 1U << encoding : 0;
    }
    return encodings;
}

/* A copy of the chunk puts these bytes in its footer as a list of structs, so any other type of
 * value is left out. */
static fm_bytes read_undecoded_structs(const fm_thrift_fields *field)
{
    size_t start = field->in->offset;
    fm_cursor probe = *field->in;
    fm_thrift_fields item;
    if (fm_thrift_read_list(&item, &(fm_thrift_fields){&probe, field->id, field->type}, 1))
        fm_thrift_read_struct(&item);
    fm_thrift_skip(field);
    if (probe.failed)
        return (fm_bytes){0};
    return (fm_bytes){field->in->data + start, field->in->offset - start};
}

static void read_chunk_metadata(fm_pq_chunk *out, fm_thrift_fields field)
{
    while (fm_thrift_next(&field)) {
        switch (field.id) {
        case 1:
            out->physical = (fm_pq_physical)fm_thrift_read_i32(&field);
            break;
        case 2:
            out->encodings = read_encodings(&field);
            break;
        case 4:
            out->codec = (fm_pq_codec)fm_thrift_read_i32(&field);
            break;
        case 5:
            out->value_count = fm_thrift_read_i64(&field);
            break;
        case 6:
            out->uncompressed_bytes = fm_thrift_read_i64(&field);
            break;
        case 7:
            out->pages.size_bytes = fm_thrift_read_i64(&field);
            break;
        case 9:
            out->data_page_offset = fm_thrift_read_i64(&field);
            break;
        case 11:
            out->dictionary_page_offset = fm_thrift_read_i64(&field);
            break;
        case 12:
            fm_pq_statistics_read(&out->statistics, fm_thrift_read_struct(&field));
            break;
        case 13:
            out->encoding_stats = read_undecoded_structs(&field);
            break;
        default:
            fm_thrift_skip(&field);
        }
    }
    /* A chunk without rows may have a dictionary page and no data page. */
    if (out->dictionary_page_offset <= 0 ||
        (out->data_page_offset && out->dictionary_page_offset > out->data_page_offset))
        out->dictionary_page_offset = 0;
    out->pages.offset =
        out->dictionary_page_offset ? out->dictionary_page_offset : out->data_page_offset;
}

static fm_status read_chunk(fm_pq_chunk *out, fm_thrift_fields field, fm_error *err)
{
    *out = (fm_pq_chunk){FM_PQ_GROUP, .statistics = {.null_count = -1, .nan_count = -1}};
    while (fm_thrift_next(&field)) {
        switch (field.id) {
        case 1:
            if (fm_thrift_read_binary(&field).size)
                return FM_FAIL(err, FM_UNSUPPORTED,
                               "its column chunks lie in other files; read those files instead");
            break;
        case 3:
            read_chunk_metadata(out, fm_thrift_read_struct(&field));
            break;
        case 4:
            out->offset_index.offset = fm_thrift_read_i64(&field);
            break;
        case 5:
            out->offset_index.size_bytes = fm_thrift_read_i32(&field);
            break;
        case 6:
            out->column_index.offset = fm_thrift_read_i64(&field);
            break;
        case 7:
            out->column_index.size_bytes = fm_thrift_read_i32(&field);
            break;
        case 8:
            fm_thrift_read_choice(fm_thrift_read_struct(&field));
            return field.in->failed ? undecodable(err) : encrypted(err);
        default:
            fm_thrift_skip(&field);
        }
    }
    return field.in->failed ? undecodable(err) : FM_OK;
}

static bool lies_within(fm_pq_extent extent, const fm_parquet_file *file)
{
    return (uint64_t)extent.offset <= file->size_bytes &&
           (uint64_t)extent.size_bytes <= file->size_bytes - (uint64_t)extent.offset;
}

static fm_status check_chunk(const fm_parquet_file *file, const fm_pq_group *group, size_t leaf,
                             fm_error *err)
{
    const fm_pq_chunk *chunk = &group->chunks[leaf];
    if (chunk->physical != file->leaves[leaf].element->physical)
        return fm_pq_damaged("a column chunk does not have the type that the schema gives", err);
    if (!lies_within(chunk->pages, file) || !lies_within(chunk->offset_index, file) ||
        !lies_within(chunk->column_index, file) ||
        !lies_within((fm_pq_extent){chunk->data_page_offset, 0}, file))
        return fm_pq_damaged("the footer points outside the file", err);
    if (chunk->value_count < 0 || chunk->uncompressed_bytes < 0 ||
        (!file->leaves[leaf].max_repetition && chunk->value_count != group->row_count))
        return fm_pq_damaged("the counts of a column chunk and its row group differ", err);
    return FM_OK;
}

static fm_status read_chunks(fm_pq_group *group, fm_parquet_file *file,
                             const fm_thrift_fields *field, fm_error *err)
{
    fm_thrift_fields item;
    if (fm_thrift_read_list(&item, field, LEAST_CHUNK_BYTES) != file->leaf_count)
        return fm_pq_damaged("a row group does not have the schema's columns", err);
    FM_TRY(FM_ARENA_NEW(group->chunks, &file->arena, file->leaf_count, err));
    for (size_t i = 0; i < file->leaf_count; i++)
        FM_TRY(read_chunk(&group->chunks[i], fm_thrift_read_struct(&item), err));
    return FM_OK;
}

static fm_status read_group(fm_pq_group *out, fm_parquet_file *file, fm_thrift_fields field,
                            fm_error *err)
{
    *out = (fm_pq_group){.row_count = -1, .first_row = file->row_count};
    while (fm_thrift_next(&field)) {
        if (field.id == 1 && !out->chunks)
            FM_TRY(read_chunks(out, file, &field, err));
        else if (field.id == 3)
            out->row_count = fm_thrift_read_i64(&field);
        else
            fm_thrift_skip(&field);
    }
    if (!out->chunks || out->row_count < 0 || out->row_count > INT64_MAX / 2 - file->row_count)
        return undecodable(err);
    file->row_count += out->row_count;
    for (size_t i = 0; i < file->leaf_count; i++)
        FM_TRY(check_chunk(file, out, i, err));
    return FM_OK;
}

static fm_status read_groups(fm_parquet_file *file, const fm_thrift_fields *field, fm_error *err)
{
    fm_thrift_fields item;
    file->group_count = fm_thrift_read_list(&item, field, LEAST_CHUNK_BYTES);
    FM_TRY(fm_check_ceiling(file->ctx, "the footer's list of chunks", file->group_count,
                            sizeof(fm_pq_group) + file->leaf_count * sizeof(fm_pq_chunk), err));
    FM_TRY(FM_ARENA_NEW(file->groups, &file->arena, file->group_count, err));
    for (size_t i = 0; i < file->group_count; i++)
        FM_TRY(read_group(&file->groups[i], file, fm_thrift_read_struct(&item), err));
    return FM_OK;
}

/* ---- The file ---- */

static void read_orders(fm_parquet_file *file, const fm_thrift_fields *field)
{
    /* Until Arrow 4.0, the C++ writer compared decimals in byte arrays wrongly (PARQUET-1655). */
    bool misorders_decimals = fm_text_starts_with(file->created_by, "parquet-cpp version") ||
                              fm_text_starts_with(file->created_by, "parquet-cpp-arrow version 3.");
    fm_thrift_fields item;
    size_t count = fm_thrift_read_list(&item, field, 1);
    for (size_t i = 0; i < count; i++) {
        int order = fm_thrift_read_choice(fm_thrift_read_struct(&item));
        if (count == file->leaf_count &&
            !(misorders_decimals && file->leaves[i].element->logical.kind == FM_PQ_LOGICAL_DECIMAL))
            file->leaves[i].order = (fm_pq_order)order;
    }
}

static fm_status read_metadata(fm_parquet_file *file, fm_bytes footer, fm_error *err)
{
    fm_cursor in = fm_cursor_of(footer);
    int64_t row_count = 0;
    for (fm_thrift_fields field = fm_thrift_fields_at(&in); fm_thrift_next(&field);) {
        if (field.id == 2 && !file->elements)
            FM_TRY(fm_pq_schema_read(file, &field, err));
        else if (field.id == 3)
            row_count = fm_thrift_read_i64(&field);
        else if (field.id == 4 && file->elements && !file->groups)
            FM_TRY(read_groups(file, &field, err));
        else if (field.id == 6)
            FM_TRY(
                fm_arena_text(&file->created_by, &file->arena, fm_thrift_read_binary(&field), err));
        else if (field.id == 7)
            read_orders(file, &field);
        else if (field.id == 8)
            return encrypted(err);
        else
            fm_thrift_skip(&field);
    }
    if (in.failed || !file->groups)
        return undecodable(err);
    /* Early releases of parquet-rs left the total at 0. */
    if (row_count && row_count != file->row_count)
        return fm_pq_damaged("the row groups do not add up to the file's row count", err);
    return FM_OK;
}

/* The footer stays in the arena, because statistics point into it. */
static fm_status fetch_footer(fm_bytes *out, fm_parquet_file *file, fm_buf *tail, fm_error *err)
{
    size_t tail_bytes = FM_MIN(file->size_bytes, TAIL_BYTES);
    fm_buf_extend(tail, tail_bytes);
    FM_TRY(fm_buf_status(tail, err));
    FM_TRY(fm_storage_prefetch_tail(file->storage, file->path, file->size_bytes, err));
    FM_TRY(fm_storage_read_at(tail->data, file->storage, file->path, file->size_bytes - tail_bytes,
                              tail_bytes, err));
    bool has_trailer = tail_bytes >= FM_PQ_MAGIC_BYTES + TRAILER_BYTES;
    const uint8_t *trailer = has_trailer ? tail->data + tail_bytes - TRAILER_BYTES : NULL;
    if (trailer && memcmp(trailer + 4, ENCRYPTED_MAGIC, FM_PQ_MAGIC_BYTES) == 0)
        return encrypted(err);
    if (!trailer || memcmp(trailer + 4, FM_PQ_MAGIC, FM_PQ_MAGIC_BYTES) != 0)
        return FM_FAIL(err, FM_CORRUPT,
                       "it does not end as a Parquet file does; if it is one, it is cut short: "
                       "restore it from a copy");
    size_t size = fm_load_u32(trailer);
    if (size > file->size_bytes - FM_PQ_MAGIC_BYTES - TRAILER_BYTES)
        return fm_pq_damaged("the footer is larger than the file", err);
    FM_TRY(fm_check_ceiling(file->ctx, "the footer", size, 1, err));

    uint8_t *footer;
    FM_TRY(FM_ARENA_NEW(footer, &file->arena, size, err));
    size_t held = FM_MIN(size, tail_bytes - TRAILER_BYTES);
    fm_copy(footer + size - held, trailer - held, held);
    *out = (fm_bytes){footer, size};
    if (held == size)
        return FM_OK;
    return fm_storage_read_at(footer, file->storage, file->path,
                              file->size_bytes - TRAILER_BYTES - size, size - held, err);
}

fm_status fm_parquet_open(fm_parquet_file **out, fm_storage *storage, const char *path,
                          uint64_t size_bytes, fm_error *err)
{
    *out = NULL;
    fm_context *ctx = storage->ctx;
    fm_parquet_file *file;
    FM_TRY(FM_NEW(file, ctx, 1, err));
    *file = (fm_parquet_file){
        .ctx = ctx, .storage = storage, .size_bytes = size_bytes, .arena = {ctx}, .created_by = ""};
    fm_buf tail = {.ctx = ctx};
    fm_bytes footer;
    fm_status status;
    FM_CHECK(fm_arena_text(&file->path, &file->arena, fm_bytes_of(path), err));
    FM_CHECK(FM_ARENA_NEW(file->coders, &file->arena, ctx->threads, err));
    FM_CHECK(fetch_footer(&footer, file, &tail, err));
    FM_CHECK(read_metadata(file, footer, err));
    *out = file;
    file = NULL;
done:
    fm_buf_release(&tail);
    fm_parquet_close(file);
    return FM_WRAP(err, status, "opening %s", path);
}

void fm_parquet_close(fm_parquet_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; file->coders && i < file->ctx->threads; i++)
        fm_coder_release(&file->coders[i].coder);
    fm_arena_release(&file->arena);
    fm_free(file->ctx, file);
}

bool fm_parquet_find_field(size_t *field, const fm_parquet_file *file, const char *name)
{
    return fm_map_get(field, &file->fields_by_name, fm_bytes_of(name));
}

int64_t fm_parquet_row_count(const fm_parquet_file *file)
{
    return file->row_count;
}

size_t fm_parquet_group_count(const fm_parquet_file *file)
{
    return file->group_count;
}

int64_t fm_parquet_group_rows(const fm_parquet_file *file, size_t group)
{
    FM_ASSERT(group < file->group_count);
    return file->groups[group].row_count;
}

bool fm_parquet_find_group(size_t *group, const fm_parquet_file *file, fm_range rows)
{
    /* The last one that starts no later, which passes over empty ones. */
    *group = 0;
    for (size_t end = file->group_count; end - *group > 1;) {
        size_t middle = *group + (end - *group) / 2;
        if (file->groups[middle].first_row <= rows.first)
            *group = middle;
        else
            end = middle;
    }
    return file->group_count && file->groups[*group].first_row == rows.first &&
           file->groups[*group].row_count == fm_range_count(rows);
}

double fm_parquet_row_bytes(const fm_parquet_file *file, size_t field)
{
    const fm_pq_field *place = &file->fields[field];
    double size_bytes = 0;
    for (size_t i = 0; i < file->group_count; i++)
        for (size_t j = 0; j < place->leaf_count; j++)
            size_bytes += (double)file->groups[i].chunks[place->first_leaf + j].uncompressed_bytes;
    return size_bytes / (double)FM_MAX(file->row_count, 1);
}

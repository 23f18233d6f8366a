#include "text/json_values.h"

#include "column/value_text.h"
#include "text/json_write.h"

enum {
    FEW_ENTRIES = 16
};

fm_json_reader fm_json_reader_begin(fm_context *ctx, const fm_text_options *options)
{
    return (fm_json_reader){.text.ctx = ctx,
                            .scratch.ctx = ctx,
                            .tokens.ctx = ctx,
                            .needs_members = options->is_update};
}

void fm_json_reader_release(fm_json_reader *reader)
{
    fm_buf_release(&reader->text);
    fm_buf_release(&reader->scratch);
    fm_buf_release(&reader->tokens);
}

static bool is_opaque(const fm_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (is_opaque(&type->fields[i].type))
            return true;
    return type->kind == FM_OPAQUE;
}

fm_status fm_text_check_type(const fm_type *type, const char *name, fm_error *err)
{
    if (!is_opaque(type))
        return FM_OK;
    return FM_FAIL(err, FM_UNSUPPORTED,
                   "column '%s' has the type %s, which has no text form; leave it out", name,
                   fm_type_label_of(type).text);
}

fm_status fm_json_scan_cell(const fm_token **out, fm_json_reader *reader, fm_bytes text,
                            fm_error *err)
{
    reader->tokens.size = 0;
    fm_scanner scanner = {text.data, text.data + text.size, 1, &reader->tokens};
    FM_TRY(fm_json_scan(&scanner, err));
    if (fm_json_skip_space(&scanner) >= 0)
        return FM_FAIL(err, FM_INVALID, "text follows the JSON value; remove it");
    *out = (const void *)reader->tokens.data;
    return FM_OK;
}

static fm_excerpt shown(const fm_token *token)
{
    return fm_excerpt_of((fm_bytes){token->data, token->size});
}

static fm_status misfit(const fm_shape *shape, const fm_token *token, const char *advice,
                        fm_error *err)
{
    return FM_FAIL(err, FM_INVALID, "'%s' is not a valid %s: %s", shown(token).text,
                   fm_type_label_of(&shape->type).text, advice);
}

static fm_status append_null(fm_column *column, const fm_shape *shape, fm_error *err)
{
    if (!shape->type.nullable)
        return FM_FAIL(err, FM_INVALID, "it is NOT NULL; give it a value");
    return fm_column_append_value(column, &FM_NULL_VALUE, 1, err);
}

/* An escape such as \ud83d with no partner leaves the bytes ED A0..BF, which UTF-8 forbids. */
static bool has_lone_surrogate(fm_bytes text)
{
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data; (at = memchr(at, 0xED, (size_t)(end - at))) != NULL;)
        if (++at < end && (*at & 0xE0) == 0xA0)
            return true;
    return false;
}

static fm_status append_single(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                               const fm_token *token, fm_error *err)
{
    const fm_type *type = &shape->type;
    bool is_string = fm_token_is_string(token);
    fm_bytes text;
    fm_value value;
    FM_TRY(fm_token_text(&text, token, &reader->text, err));
    if (token->kind == FM_TOKEN_ESCAPED && has_lone_surrogate(text))
        return FM_FAIL(err, FM_INVALID,
                       "'%s' has half of a surrogate pair, which is no character; complete it or "
                       "remove it",
                       shown(token).text);
    if (column->layout != FM_LAYOUT_BYTES && is_string &&
        fm_text_spells_null(fm_bytes_trimmed(text)))
        return append_null(column, shape, err);
    if (column->layout == FM_LAYOUT_BYTES && !is_string && !fm_type_is_string(type))
        return misfit(shape, token, "write a string such as \"0xCAFE\"", err);
    FM_TRY(is_string ? fm_shape_parse(&value, shape, text, &reader->scratch, err)
                     : fm_value_parse(&value, type, text, &reader->scratch, err));
    return fm_column_append_value(column, &value, 1, err);
}

static fm_status append_row(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                            const fm_token *object, fm_error *err)
{
    if (object->kind != FM_TOKEN_OBJECT)
        return misfit(shape, object, "write an object", err);
    for (const fm_token *key = object + 1; key < fm_token_next(object);
         key = fm_token_next(key + 1)) {
        fm_bytes name;
        size_t position;
        FM_TRY(fm_token_text(&name, key, &reader->text, err));
        if (!fm_shape_find_field(&position, shape, name))
            return FM_FAIL(err, FM_INVALID, "%s has no member '%s'; rename it or leave it out",
                           fm_type_label_of(&shape->type).text, shown(key).text);
        if (column->children[position].length > column->length)
            return FM_FAIL(err, FM_INVALID, "the key '%s' comes twice; keep one", shown(key).text);
        FM_TRY(fm_json_append(&column->children[position], reader, shape->fields.items[position],
                              key + 1, err));
    }
    for (size_t i = 0; i < shape->fields.count; i++) {
        if (column->children[i].length > column->length)
            continue;
        if (reader->needs_members)
            return FM_FAIL(err, FM_INVALID,
                           "it lacks the member '%s'; add it, since a value is replaced as a whole",
                           shape->fields.items[i]->name);
        FM_TRY(fm_json_append(&column->children[i], reader, shape->fields.items[i], NULL, err));
    }
    return fm_column_commit(column, 1, NULL, 0, err);
}

static fm_status end_list(fm_column *column, fm_error *err)
{
    /* A batch ends long before its lists hold 2^31 items. */
    fm_buf_put_u32(&column->offsets, (uint32_t)column->children->length);
    return fm_column_commit(column, 1, NULL, 0, err);
}

static fm_status append_array(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                              const fm_token *array, fm_error *err)
{
    if (array->kind != FM_TOKEN_ARRAY)
        return misfit(shape, array, "write an array", err);
    size_t count = 0;
    for (const fm_token *item = array + 1; item < fm_token_next(array);
         item = fm_token_next(item)) {
        if (shape->type.kind == FM_VECTOR && item->kind == FM_TOKEN_NULL)
            return misfit(shape, array, "it holds a null", err);
        FM_TRY(fm_json_append(column->children, reader, shape->element, item, err));
        count++;
    }
    if (shape->type.kind == FM_VECTOR && count != (size_t)shape->type.precision)
        return FM_FAIL(err, FM_INVALID, "the array has %zu values, but the column is %s", count,
                       fm_type_label_of(&shape->type).text);
    return end_list(column, err);
}

/* The key is followed by its value. */
static fm_status append_entry(fm_column *entries, fm_json_reader *reader, const fm_shape *entry,
                              const fm_token *key, fm_error *err)
{
    FM_TRY(fm_json_append(&entries->children[0], reader, entry->fields.items[0], key, err));
    FM_TRY(fm_json_append(&entries->children[1], reader, entry->fields.items[1], fm_token_next(key),
                          err));
    return fm_column_commit(entries, 1, NULL, 0, err);
}

/* Spells the key of an entry in a way that equal keys share, and looks for it among the earlier
 * entries in `seen`. `*earlier` is that entry, or SIZE_MAX if the key is new and has been added. */
static fm_status meet_key(size_t *earlier, fm_map *seen, fm_json_reader *reader,
                          const fm_column *keys, size_t entry, fm_error *err)
{
    reader->scratch.size = 0;
    fm_json_put_value(&reader->scratch, keys, entry);
    FM_TRY(fm_buf_status(&reader->scratch, err));
    fm_bytes key = fm_buf_view(&reader->scratch);
    if (fm_map_get(earlier, seen, key))
        return FM_OK;
    *earlier = SIZE_MAX;
    FM_TRY(fm_arena_copy(&key, seen->arena, key, err));
    return fm_map_put(seen, key, entry, err);
}

static bool are_few_and_distinct(const fm_column *keys, size_t first)
{
    if (keys->layout != FM_LAYOUT_BYTES || keys->length - first > FEW_ENTRIES)
        return keys->length - first < 2;
    for (size_t a = first; a < keys->length; a++)
        for (size_t b = first; b < a; b++)
            if (fm_bytes_equal(fm_column_bytes(keys, a), fm_column_bytes(keys, b)))
                return false;
    return true;
}

static fm_status check_keys(fm_map *seen, fm_json_reader *reader, const fm_column *keys,
                            size_t first, fm_error *err)
{
    if (are_few_and_distinct(keys, first))
        return FM_OK;
    for (size_t entry = first, earlier; entry < keys->length; entry++) {
        FM_TRY(meet_key(&earlier, seen, reader, keys, entry, err));
        if (earlier != SIZE_MAX)
            return FM_FAIL(err, FM_INVALID, "the key %s comes twice; keep one",
                           fm_excerpt_of(fm_buf_view(&reader->scratch)).text);
    }
    return FM_OK;
}

/* A MULTISET of flat elements, each written as often as it occurs. */
static fm_status count_elements(fm_column *entries, fm_map *seen, fm_json_reader *reader,
                                const fm_shape *entry, const fm_token *array, fm_error *err)
{
    fm_column *keys = &entries->children[0];
    fm_column *counts = &entries->children[1];
    for (const fm_token *item = array + 1; item < fm_token_next(array);
         item = fm_token_next(item)) {
        size_t earlier;
        FM_TRY(fm_json_append(keys, reader, entry->fields.items[0], item, err));
        FM_TRY(meet_key(&earlier, seen, reader, keys, keys->length - 1, err));
        if (earlier == SIZE_MAX) {
            FM_TRY(fm_column_append_value(counts, &(fm_value){.integer = 1}, 1, err));
            FM_TRY(fm_column_commit(entries, 1, NULL, 0, err));
        } else {
            uint8_t *count = counts->values.data + earlier * sizeof(uint32_t);
            fm_store_u32(count, fm_load_u32(count) + 1);
            fm_column_truncate(keys, keys->length - 1);
        }
    }
    return FM_OK;
}

static fm_status append_entries(fm_column *entries, fm_map *seen, fm_json_reader *reader,
                                const fm_shape *shape, const fm_token *map, fm_error *err)
{
    const fm_shape *entry = shape->element;
    const fm_token *end = fm_token_next(map);
    size_t first = entries->length;
    if (map->kind < FM_TOKEN_ARRAY)
        return misfit(shape, map, "write an object, or an array of [key, value]", err);
    if (shape->type.kind == FM_MULTISET && map->kind == FM_TOKEN_ARRAY && map + 1 < end &&
        map[1].kind < FM_TOKEN_ARRAY && fm_type_is_flat(&entries->children[0].type))
        return count_elements(entries, seen, reader, entry, map, err);
    for (const fm_token *item = map + 1; item < end; item = fm_token_next(item)) {
        if (map->kind == FM_TOKEN_OBJECT)
            FM_TRY(append_entry(entries, reader, entry, item++, err));
        else if (fm_token_is_pair(item))
            FM_TRY(append_entry(entries, reader, entry, item + 1, err));
        else if (item->kind == FM_TOKEN_OBJECT)
            FM_TRY(append_row(entries, reader, entry, item, err));
        else
            return misfit(shape, map, "write each entry as [key, value]", err);
    }
    return check_keys(seen, reader, &entries->children[0], first, err);
}

static fm_status append_map(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                            const fm_token *map, fm_error *err)
{
    fm_arena arena = {.ctx = reader->text.ctx};
    fm_map seen = {.arena = &arena};
    fm_status status = append_entries(column->children, &seen, reader, shape, map, err);
    fm_arena_release(&arena);
    return status == FM_OK ? end_list(column, err) : status;
}

static fm_status append_any(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                            const fm_token *token, fm_error *err)
{
    if (!token || token->kind == FM_TOKEN_NULL)
        return append_null(column, shape, err);
    switch (shape->type.kind) {
    case FM_ROW:
        return append_row(column, reader, shape, token, err);
    case FM_ARRAY:
    case FM_VECTOR:
        return append_array(column, reader, shape, token, err);
    case FM_MAP:
    case FM_MULTISET:
        return append_map(column, reader, shape, token, err);
    case FM_OPAQUE:
        return fm_text_check_type(&shape->type, shape->path, err);
    default:
        return append_single(column, reader, shape, token, err);
    }
}

fm_status fm_json_locate(fm_status status, fm_json_reader *reader, const fm_shape *shape,
                         const fm_token *token)
{
    if (status != FM_OK && !reader->faulty_shape)
        reader->faulty_shape = shape;
    if (status != FM_OK && !reader->faulty_token)
        reader->faulty_token = token;
    return status;
}

fm_status fm_json_append(fm_column *column, fm_json_reader *reader, const fm_shape *shape,
                         const fm_token *token, fm_error *err)
{
    return fm_json_locate(append_any(column, reader, shape, token, err), reader, shape, token);
}

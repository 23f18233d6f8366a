/* Showing JSON values to their shapes. */
#include "column/value_text.h"
#include "text/json_values.h"

enum {
    MOST_SHAPES = 10000,
    DEEPEST_INFERRED = 30
};

fm_status fm_json_learn_key(size_t *out, fm_json_reader *reader, fm_shape *row, fm_bytes key,
                            fm_error *err)
{
    if (fm_map_get(out, &row->positions, key))
        return FM_OK;
    if (!fm_bytes_trimmed(key).size || !fm_bytes_are_utf8(key) || memchr(key.data, 0, key.size))
        return FM_FAIL(err, FM_INVALID, "the key '%s' cannot name a column; rename it",
                       fm_excerpt_of(key).text);
    if (++reader->shape_count > MOST_SHAPES)
        return FM_FAIL(err, FM_INVALID,
                       "there are more than %d different keys; if some are data, create the table "
                       "with a MAP column for them",
                       MOST_SHAPES);
    fm_shape *field;
    *out = row->fields.count;
    return fm_shape_add_field(&field, row, key, NULL, err);
}

static fm_status survey_single(fm_json_reader *reader, fm_shape *shape, const fm_token *token,
                               fm_error *err)
{
    unsigned wanted = fm_shape_wants(shape);
    bool is_string = fm_token_is_string(token);
    fm_bytes text;
    if (!wanted || (shape->is_known && !is_string))
        return FM_OK;
    FM_TRY(fm_token_text(&text, token, &reader->text, err));
    /* The quotes around "12" say that it is text, unless the table says otherwise. */
    if (!shape->is_known)
        wanted = is_string ? FM_MOMENTS : wanted | FM_NO_CODES;
    fm_guess_add(&shape->guess, is_string ? shape->named : (fm_spelling){'.'}, wanted,
                 fm_bytes_trimmed(text), reader->line);
    return FM_OK;
}

static fm_status survey_any(fm_json_reader *reader, fm_shape *shape, const fm_token *token,
                            int depth, fm_error *err);

static fm_status survey_object(fm_json_reader *reader, fm_shape *shape, const fm_token *object,
                               int depth, fm_error *err)
{
    shape->has_objects = !shape->is_known;
    for (const fm_token *key = object + 1; key < fm_token_next(object);
         key = fm_token_next(key + 1)) {
        fm_bytes name;
        size_t position;
        FM_TRY(fm_token_text(&name, key, &reader->text, err));
        if (!shape->is_known)
            FM_TRY(fm_json_learn_key(&position, reader, shape, name, err));
        else if (!fm_shape_find_field(&position, shape, name))
            continue;
        FM_TRY(survey_any(reader, shape->fields.items[position], key + 1, depth, err));
    }
    return FM_OK;
}

/* Keys and values in turn. */
static fm_status survey_entries(fm_json_reader *reader, fm_shape *entry, const fm_token *parent,
                                fm_error *err)
{
    size_t count = 0;
    for (const fm_token *item = parent + 1; item < fm_token_next(parent);
         item = fm_token_next(item))
        FM_TRY(survey_any(reader, entry->fields.items[count++ % 2], item, 0, err));
    return FM_OK;
}

static fm_status survey_members(fm_json_reader *reader, fm_shape *shape, const fm_token *token,
                                int depth, fm_error *err)
{
    bool is_map = shape->type.kind == FM_MAP || shape->type.kind == FM_MULTISET;
    if (!shape->is_known && depth > DEEPEST_INFERRED)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "types are inferred to a depth of %d; create the table with a STRING "
                       "column for this value",
                       DEEPEST_INFERRED);
    if (token->kind == FM_TOKEN_OBJECT)
        return is_map ? survey_entries(reader, shape->element, token, err)
                      : survey_object(reader, shape, token, depth, err);
    shape->has_arrays = !shape->is_known;
    if (shape->has_arrays && !shape->element)
        FM_TRY(fm_shape_add_element(shape, NULL, err));
    for (const fm_token *item = token + 1; shape->element && item < fm_token_next(token);
         item = fm_token_next(item)) {
        if (is_map && fm_token_is_pair(item))
            FM_TRY(survey_entries(reader, shape->element, item, err));
        else if (is_map && item->kind < FM_TOKEN_ARRAY)
            FM_TRY(survey_any(reader, shape->element->fields.items[0], item, depth, err));
        else
            FM_TRY(survey_any(reader, shape->element, item, depth, err));
    }
    return FM_OK;
}

static fm_status survey_any(fm_json_reader *reader, fm_shape *shape, const fm_token *token,
                            int depth, fm_error *err)
{
    if (token->kind == FM_TOKEN_NULL)
        return FM_OK;
    return fm_json_locate(token->kind < FM_TOKEN_ARRAY
                              ? survey_single(reader, shape, token, err)
                              : survey_members(reader, shape, token, depth + 1, err),
                          reader, shape, token);
}

fm_status fm_json_survey(fm_json_reader *reader, fm_shape *shape, const fm_token *token,
                         fm_error *err)
{
    return survey_any(reader, shape, token, 0, err);
}

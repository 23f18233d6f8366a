#include "text/shape.h"

#include "column/number_text.h"
#include "column/value_limits.h"
#include "column/value_text.h"

static bool holds_numbers(const fm_type *type)
{
    return fm_type_is_exact_number(type) || fm_type_is_real(type);
}

static fm_status take_type(fm_shape *shape, const fm_type *type, fm_error *err)
{
    shape->is_known = true;
    shape->type = *type;
    /* What the user has named needs no survey. */
    shape->respells = (holds_numbers(type) && shape->named.decimal_mark) ||
                      (fm_type_has_date(type) && shape->named.order);
    shape->is_settled = shape->respells;
    if (fm_type_layout(type) == FM_LAYOUT_LIST)
        return fm_shape_add_element(shape, &type->fields[0].type, err);
    for (size_t i = 0; i < type->field_count; i++) {
        fm_shape *field;
        FM_TRY(fm_shape_add_field(&field, shape, fm_bytes_of(type->fields[i].name),
                                  &type->fields[i].type, err));
    }
    return FM_OK;
}

fm_status fm_shape_new(fm_shape **out, fm_arena *arena, const fm_type *type, fm_spelling named,
                       fm_error *err)
{
    FM_TRY(FM_ARENA_NEW(*out, arena, 1, err));
    **out = (fm_shape){.name = "",
                       .path = "",
                       .type = {FM_VARCHAR, .nullable = true, .precision = FM_LONGEST},
                       .positions.arena = arena,
                       .named = named};
    return type ? take_type(*out, type, err) : FM_OK;
}

fm_status fm_shape_add_field(fm_shape **out, fm_shape *row, fm_bytes name, const fm_type *type,
                             fm_error *err)
{
    fm_arena *arena = row->positions.arena;
    FM_TRY(fm_shape_new(out, arena, NULL, row->named, err));
    fm_shape *field = *out;
    FM_TRY(fm_arena_text(&field->name, arena, name, err));
    FM_TRY(fm_arena_printf(&field->path, arena, err, "%s%s%s", row->path, *row->path ? "." : "",
                           fm_excerpt_of(name).text));
    FM_TRY(fm_map_put(&row->positions, fm_bytes_of(field->name), row->fields.count, err));
    FM_TRY(FM_PUSH(&row->fields, arena, field, err));
    return type ? take_type(field, type, err) : FM_OK;
}

fm_status fm_shape_add_element(fm_shape *list, const fm_type *type, fm_error *err)
{
    fm_arena *arena = list->positions.arena;
    FM_TRY(fm_shape_new(&list->element, arena, NULL, list->named, err));
    FM_TRY(fm_arena_printf(&list->element->path, arena, err, "%s[]", list->path));
    return type ? take_type(list->element, type, err) : FM_OK;
}

bool fm_shape_find_field(size_t *out, const fm_shape *row, fm_bytes name)
{
    if (fm_map_get(out, &row->positions, name))
        return true;
    size_t matches = 0;
    for (size_t i = 0; i < row->fields.count; i++)
        if (fm_names_are_alike(name, fm_bytes_of(row->fields.items[i]->name))) {
            *out = i;
            matches++;
        }
    return matches == 1;
}

static unsigned respellable(const fm_type *type)
{
    return holds_numbers(type)      ? FM_NUMBERS
           : fm_type_has_date(type) ? FM_MOMENTS | FM_DAYS_ONLY
                                    : 0;
}

unsigned fm_shape_wants(const fm_shape *shape)
{
    if (shape->is_settled)
        return 0;
    if (shape->is_known)
        return respellable(&shape->type);
    return fm_guess_is_text(&shape->guess) ? 0 : FM_TRUTHS | FM_NUMBERS | FM_MOMENTS;
}

void fm_shape_mark_handed_out(fm_shape *shape)
{
    shape->has_handed_out_ambiguous = shape->guess.ambiguous.line != 0;
    for (size_t i = 0; i < shape->fields.count; i++)
        fm_shape_mark_handed_out(shape->fields.items[i]);
    if (shape->element)
        fm_shape_mark_handed_out(shape->element);
}

static void suggest_flag(const fm_shape *shape, fm_bytes text, fm_error *err)
{
    fm_respelled respelled;
    fm_numeral numeral;
    if (holds_numbers(&shape->type)) {
        if (!shape->named.decimal_mark && !shape->reading && fm_numeral_scan(&numeral, text) &&
            memchr(text.data, '.', text.size) && fm_respell_number(&respelled, text, ','))
            fm_error_append(err, "; if the point separates thousands, add --decimal-comma");
        return;
    }
    if (!fm_type_has_date(&shape->type))
        return;
    if (fm_numeral_scan(&numeral, text)) {
        fm_error_append(err, "; if it is a spreadsheet's day number, format the cells as dates");
        return;
    }
    for (fm_day_order order = FM_DAYS_DMY; order <= FM_DAYS_YMD; order++)
        if (order != shape->named.order &&
            fm_respell_moment(&respelled, text, order, FM_SHORT_YEARS) &&
            !fm_guess_respell(&respelled, shape->named, shape->reading, FM_MOMENTS, text)) {
            fm_error_append(err, ", or name its order with --date-order");
            return;
        }
}

/* The text is not in the plain form, and `err` says so. */
static fm_status parse_unusual(fm_value *out, const fm_shape *shape, fm_bytes text, fm_buf *scratch,
                               fm_error *err)
{
    const fm_type *type = &shape->type;
    fm_respelled respelled;
    if ((type->kind == FM_TIME && fm_respell_clock(&respelled, text)) ||
        (type->kind == FM_BOOLEAN && fm_respell_truth(&respelled, text)))
        return fm_value_parse(out, type, fm_respelled_text(&respelled), scratch, err);
    for (size_t reading = 0; !shape->is_settled && reading < 2; reading++)
        if (fm_guess_respell(&respelled, shape->named, reading, respellable(type), text) &&
            !fm_bytes_equal(text, fm_respelled_text(&respelled)))
            return err->status = FM_NEEDS_SURVEY;
    if (!fm_bytes_are_utf8(text))
        fm_error_append(err, "; save the file as UTF-8, or name its encoding with --encoding");
    suggest_flag(shape, text, err);
    return FM_INVALID;
}

fm_status fm_shape_parse_any(fm_value *out, const fm_shape *shape, fm_bytes text, fm_buf *scratch,
                             fm_error *err)
{
    const fm_type *type = &shape->type;
    if (type->kind == FM_BLOB)
        return fm_value_parse(out, &(fm_type){FM_VARBINARY, .precision = FM_LONGEST}, text, scratch,
                              err);
    if (shape->respells) {
        fm_respelled respelled;
        if (fm_guess_respell(&respelled, shape->named, shape->reading, respellable(type),
                             fm_bytes_trimmed(text)))
            return fm_value_parse(out, type, fm_respelled_text(&respelled), scratch, err);
        bool has_commas =
            shape->named.decimal_mark ? shape->named.decimal_mark == ',' : shape->reading;
        if (has_commas && holds_numbers(type) && memchr(text.data, '.', text.size))
            return FM_FAIL(err, FM_INVALID,
                           "'%s' is not a number with a decimal comma; write one such as -1234,5",
                           fm_excerpt_of(text).text);
    }
    fm_status status = fm_value_parse(out, type, text, scratch, err);
    return status == FM_INVALID ? parse_unusual(out, shape, fm_bytes_trimmed(text), scratch, err)
                                : status;
}

#include "text/settle.h"

#include "column/value_text.h"
#include "text/notes.h"

struct fm_text_pool {
    fm_shape *root;
    bool has_respelled;
};

typedef struct settler {
    const fm_survey *survey;
    const fm_text_options *options;
    const fm_shape *with_commas; /* a column that can only have decimal commas */
    const fm_shape *with_points; /* and one that can only have decimal points */
} settler;

static fm_excerpt shown(const fm_sighting *sighting)
{
    return fm_excerpt_of(fm_sighting_text(sighting));
}

static bool is_numeric(const fm_shape *shape)
{
    return shape->guess.counts[FM_CLASS_NUMBER] > shape->guess.counts[FM_CLASS_MOMENT];
}

static const char *spelling_flags(const fm_shape *shape)
{
    return is_numeric(shape) ? "--decimal-comma or --decimal-point"
                             : "--date-order dmy or --date-order mdy";
}

static fm_status blame(const settler *s, const fm_shape *shape, int64_t line, fm_error *err)
{
    fm_error_prefix(err, "%s, line %" PRId64 ", %s '%s'", s->options->label, line,
                    s->survey->member, shape->path);
    return err->status;
}

static fm_status refuse_ambiguous(const settler *s, const fm_shape *shape, fm_error *err)
{
    const fm_sighting *value = &shape->guess.ambiguous;
    fm_respelled as[2] = {0};
    for (size_t i = 0; i < 2; i++)
        fm_guess_respell(&as[i], shape->named, i, FM_NUMBERS | FM_MOMENTS, fm_sighting_text(value));
    fm_error_set(err, FM_INVALID, "'%s' could be %.*s or %.*s; add %s%s", shown(value).text,
                 (int)as[1].size, as[1].text, (int)as[0].size, as[0].text, spelling_flags(shape),
                 shape->is_known ? "" : ", or create the table with a STRING column for it");
    return blame(s, shape, value->line, err);
}

static fm_status refuse_mixed(const settler *s, const fm_shape *shape, fm_error *err)
{
    const fm_sighting *only = shape->guess.only;
    size_t later = only[1].line > only[0].line;
    fm_error_set(err, FM_INVALID, "'%s' is not written like '%s' on line %" PRId64 "; %s",
                 shown(&only[later]).text, shown(&only[!later]).text, only[!later].line,
                 is_numeric(shape) ? "use one decimal mark" : "use one order of day and month");
    return blame(s, shape, only[later].line, err);
}

/* Alone, 1.234 is a fraction. Beside other spellings or between semicolons, it may not be. */
static bool is_ambiguous(const settler *s, const fm_shape *shape)
{
    const fm_guess *guess = &shape->guess;
    if (!guess->ambiguous.line || guess->only[0].line)
        return false;
    if (guess->only[1].line)
        return shape->has_handed_out_ambiguous;
    return guess->respelled.line || s->with_commas ||
           (s->survey->points_may_group && !s->with_points);
}

static bool is_named(const fm_shape *shape)
{
    return is_numeric(shape) ? shape->named.decimal_mark != 0 : shape->named.order != 0;
}

static fm_status note_spelling(const settler *s, const fm_shape *shape, fm_error *err)
{
    static const char *const ways[2][2] = {{", with the month first", ", with the day first"},
                                           {", with a decimal point", ", with a decimal comma"}};
    const fm_sighting *proof = &shape->guess.only[shape->reading];
    const fm_sighting *value =
        shape->reading || (proof->line && !is_numeric(shape)) ? proof : &shape->guess.respelled;
    fm_respelled as;
    /* A pooled file is opened again, and its notes are made then. */
    if (is_named(shape) || s->options->pool ||
        !fm_guess_respell(&as, shape->named, shape->reading,
                          is_numeric(shape) ? FM_NUMBERS : FM_MOMENTS | FM_DAYS_ONLY,
                          fm_sighting_text(value)))
        return FM_OK;
    return fm_text_note(s->options, err, "%s '%s' is read like '%s' on line %" PRId64 ", as %.*s%s",
                        s->survey->member, shape->path, shown(value).text, value->line,
                        (int)as.size, as.text,
                        proof->line ? ways[is_numeric(shape)][shape->reading] : "");
}

static fm_class commonest(const fm_guess *guess)
{
    fm_class most = FM_CLASS_TEXT;
    for (fm_class class = FM_CLASS_TRUTH; class < FM_CLASS_COUNT; class ++)
        if (guess->counts[class] >= guess->counts[most])
            most = class;
    return guess->counts[most] ? most : FM_CLASS_TEXT;
}

const fm_sighting *fm_shape_lone_text(const fm_shape *shape)
{
    const int64_t *counts = shape->guess.counts;
    bool is_lone = counts[FM_CLASS_TEXT] == 1 && commonest(&shape->guess) != FM_CLASS_TEXT;
    return !shape->is_known && is_lone ? &shape->guess.firsts[FM_CLASS_TEXT] : NULL;
}

static fm_status note_string(const settler *s, const fm_shape *shape, const fm_sighting *cause,
                             const char *words, const char *flags, fm_error *err)
{
    return fm_text_note(s->options, err, "%s '%s' is STRING, as '%s' on line %" PRId64 " %s%s",
                        s->survey->member, shape->path, shown(cause).text, cause->line, words,
                        flags);
}

/* Whether the text is a number with a currency or percent sign at one end. */
static bool is_amount(fm_bytes text)
{
    static const char *const signs[] = {"$", "€", "£", "¥", "%"};
    fm_respelled as;
    for (size_t i = 0; i < 2 * FM_COUNT_OF(signs); i++) {
        fm_bytes sign = fm_bytes_of(signs[i / 2]);
        if (text.size <= sign.size)
            continue;
        fm_bytes rest = {text.data + (i % 2 ? 0 : sign.size), text.size - sign.size};
        if (memcmp(text.data + (i % 2 ? rest.size : 0), sign.data, sign.size) == 0)
            return fm_respell_number(&as, fm_bytes_trimmed(rest), '.') ||
                   fm_respell_number(&as, fm_bytes_trimmed(rest), ',');
    }
    return false;
}

/* For a column that is mostly text: its first value may show that more was meant. */
static fm_status explain_text(const settler *s, const fm_shape *shape, fm_error *err)
{
    const fm_sighting *first = &shape->guess.firsts[FM_CLASS_TEXT];
    fm_bytes text = fm_sighting_text(first);
    fm_guess unquoted = {0};
    fm_respelled as;
    if (!text.size)
        return FM_OK;
    if (is_amount(text))
        return note_string(s, shape, first, "has a unit; for numbers, remove it", "", err);
    fm_guess_add(&unquoted, (fm_spelling){'.'}, FM_NUMBERS, text, 1);
    if (unquoted.counts[FM_CLASS_NUMBER] && !unquoted.respelled.line && !shape->named.decimal_mark)
        return note_string(s, shape, first, "is in quotes; for numbers, create the table first", "",
                           err);
    for (fm_day_order order = FM_DAYS_DMY; order <= FM_DAYS_MDY && !shape->named.order; order++)
        if (!memchr(text.data, '.', text.size) &&
            fm_respell_moment(&as, text, order, FM_SHORT_YEARS))
            return note_string(s, shape, first, "has no century; for dates, add ", "--date-order",
                               err);
    return FM_OK;
}

/* Says why a column that looks like numbers or dates is a STRING. */
static fm_status explain_string(const settler *s, const fm_shape *shape, fm_error *err)
{
    static const char *const unlike[] = {
        [FM_CLASS_TRUTH] = "is not true or false like its other values",
        [FM_CLASS_NUMBER] = "is not a plain number like its other values",
        [FM_CLASS_MOMENT] = "is not a date like its other values"};
    const fm_guess *guess = &shape->guess;
    fm_class most = commonest(guess);
    if (most == FM_CLASS_TEXT)
        return explain_text(s, shape, err);
    for (fm_class class = 0; class < FM_CLASS_COUNT; class ++)
        if (class != most && guess->counts[class])
            return note_string(s, shape, &guess->firsts[class], unlike[most], "", err);
    if (guess->only[0].line && guess->only[1].line)
        return note_string(s, shape, &guess->only[guess->only[1].line > guess->only[0].line],
                           "is not written like the values before it", "", err);
    return fm_text_note(s->options, err, "%s '%s' is STRING, as no other type holds all of it",
                        s->survey->member, shape->path);
}

static bool is_doubtful(const settler *s, const fm_shape *shape)
{
    return !shape->is_known && is_numeric(shape) && !is_named(shape) &&
           (fm_forms_are_doubtful(&shape->forms) ||
            (shape->reading && s->survey->commas_may_be_lists));
}

static fm_status settle_values(const settler *s, fm_shape *shape, fm_error *err)
{
    const fm_guess *guess = &shape->guess;
    shape->reading = guess->only[1].line != 0;
    shape->forms = fm_guess_forms(guess, shape->reading);
    if (!shape->is_known && fm_forms_type(&shape->forms).kind == FM_VARCHAR)
        return explain_string(s, shape, err);
    if (is_doubtful(s, shape)) {
        fm_forms_add_text(&shape->forms);
        return note_string(s, shape, &guess->respelled, "may be text; for numbers, add ",
                           shape->reading ? "--decimal-comma" : "--decimal-point", err);
    }
    if (guess->only[0].line && guess->only[1].line)
        return refuse_mixed(s, shape, err);
    if (is_ambiguous(s, shape))
        return refuse_ambiguous(s, shape, err);
    shape->respells = guess->respelled.line != 0;
    return shape->respells ? note_spelling(s, shape, err) : FM_OK;
}

/* Whether the values have no one structure, so that they are kept as JSON text. */
static bool is_shapeless(const fm_shape *shape)
{
    int kinds = shape->has_arrays + shape->has_objects + (shape->forms.seen != 0);
    return kinds > 1 || (shape->has_objects && !shape->fields.count);
}

fm_status fm_shape_type_row(fm_shape *row, fm_error *err)
{
    fm_field *fields;
    FM_TRY(FM_ARENA_NEW(fields, row->positions.arena, row->fields.count, err));
    for (size_t i = 0; i < row->fields.count; i++)
        fields[i] = (fm_field){-1, row->fields.items[i]->name, row->fields.items[i]->type};
    row->type = fm_type_row(fields, row->fields.count);
    return FM_OK;
}

static fm_status infer_type(fm_shape *shape, fm_error *err)
{
    if (shape->is_known)
        return FM_OK;
    if (is_shapeless(shape)) {
        shape->respells = false;
        shape->type = (fm_type){FM_VARCHAR, .precision = FM_LONGEST};
    } else if (shape->has_objects) {
        for (size_t i = 0; i < shape->fields.count; i++)
            FM_TRY(infer_type(shape->fields.items[i], err));
        FM_TRY(fm_shape_type_row(shape, err));
    } else if (shape->has_arrays) {
        fm_field *element;
        FM_TRY(infer_type(shape->element, err));
        FM_TRY(FM_ARENA_NEW(element, shape->positions.arena, 1, err));
        *element = (fm_field){-1, "element", shape->element->type};
        shape->type = (fm_type){FM_ARRAY, .fields = element, .field_count = 1};
    } else {
        shape->type = fm_forms_type(&shape->forms);
    }
    shape->type.nullable = true;
    return FM_OK;
}

static fm_status settle(const settler *s, fm_shape *shape, fm_error *err)
{
    if (shape->is_settled)
        return FM_OK;
    shape->is_settled = true;
    if (!shape->has_arrays && !shape->has_objects)
        FM_TRY(settle_values(s, shape, err));
    else
        shape->forms = fm_guess_forms(&shape->guess, 0);
    if (is_shapeless(shape))
        return fm_text_note(s->options, err, "%s '%s' is STRING and holds JSON text, as %s",
                            s->survey->member, shape->path,
                            shape->forms.seen || shape->has_arrays
                                ? "its values have no one structure"
                                : "its objects are empty");
    for (size_t i = 0; i < shape->fields.count; i++)
        FM_TRY(settle(s, shape->fields.items[i], err));
    return shape->element ? settle(s, shape->element, err) : FM_OK;
}

static bool is_narrow(const fm_shape *shape)
{
    return shape->has_arrays || shape->has_objects
               ? !is_shapeless(shape)
               : fm_forms_type(&shape->forms).kind != FM_VARCHAR;
}

/* A name that is alike is the same field, unless the file has that field too. */
static bool find_pooled(size_t *out, const fm_shape *pooled, const fm_shape *own, const char *name)
{
    if (!fm_shape_find_field(out, pooled, fm_bytes_of(name)))
        return false;
    const char *found = pooled->fields.items[*out]->name;
    return strcmp(found, name) == 0 || !fm_map_has_name(&own->positions, found);
}

static fm_status merge(const settler *s, fm_shape *pooled, const fm_shape *own, fm_error *err)
{
    bool was_narrow = is_narrow(pooled) || is_narrow(own);
    s->options->pool->has_respelled |= own->respells;
    fm_forms_merge(&pooled->forms, &own->forms);
    pooled->has_arrays |= own->has_arrays;
    pooled->has_objects |= own->has_objects;
    if (own->element && !pooled->element)
        FM_TRY(fm_shape_add_element(pooled, NULL, err));
    if (own->element)
        FM_TRY(merge(s, pooled->element, own->element, err));
    for (size_t i = 0; i < own->fields.count; i++) {
        const fm_shape *field = own->fields.items[i];
        fm_shape *into;
        size_t position;
        if (find_pooled(&position, pooled, own, field->name))
            into = pooled->fields.items[position];
        else
            FM_TRY(fm_shape_add_field(&into, pooled, fm_bytes_of(field->name), NULL, err));
        FM_TRY(merge(s, into, field, err));
    }
    if (!was_narrow || is_narrow(pooled))
        return FM_OK;
    return fm_text_note(
        s->options, err,
        "%s '%s' is STRING, as its values here and in an earlier file differ in kind",
        s->survey->member, own->path);
}

fm_status fm_survey_settle(const fm_survey *survey, fm_error *err)
{
    settler s = {survey, survey->options};
    fm_shape *root = survey->root;
    for (size_t i = 0; i < root->fields.count; i++) {
        const fm_shape *column = root->fields.items[i];
        const fm_guess *guess = &column->guess;
        if (!is_numeric(column) || guess->counts[FM_CLASS_TEXT])
            continue;
        if (guess->only[1].line && !guess->only[0].line &&
            (column->is_known || !survey->commas_may_be_lists))
            s.with_commas = column;
        if (guess->only[0].line && !guess->only[1].line)
            s.with_points = column;
    }
    for (size_t i = 0; i < root->fields.count; i++) {
        FM_TRY(settle(&s, root->fields.items[i], err));
        FM_TRY(infer_type(root->fields.items[i], err));
    }
    return s.options->pool ? merge(&s, s.options->pool->root, root, err) : FM_OK;
}

fm_status fm_text_pool_new(fm_text_pool **out, fm_arena *arena, fm_error *err)
{
    FM_TRY(FM_ARENA_NEW(*out, arena, 1, err));
    return fm_shape_new(&(*out)->root, arena, NULL, (fm_spelling){0}, err);
}

fm_status fm_text_pool_row(const fm_type **row, bool *respelled, fm_text_pool *pool, fm_error *err)
{
    for (size_t i = 0; i < pool->root->fields.count; i++)
        FM_TRY(infer_type(pool->root->fields.items[i], err));
    *row = &pool->root->type;
    *respelled = pool->has_respelled;
    return fm_shape_type_row(pool->root, err);
}

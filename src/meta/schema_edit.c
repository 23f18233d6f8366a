#include "meta/schema_edit.h"

#include "base/json.h"
#include "column/type_parse.h"
#include "column/value_text.h"
#include "column/widening.h"
#include "meta/column_options.h"
#include "meta/new_field.h"

typedef struct editor {
    fm_arena *arena;
    fm_json_builder json;
    const fm_schema *before;
    const fm_schema_edit *edit;
    fm_options options;
    int32_t highest_field_id;
    bool changed;
    /* Where the edit's name leads. */
    const fm_field *column; /* the top-level one; null if that is to be added */
    const fm_type *row;
    fm_json *fields;  /* of `row` */
    const char *name; /* within `row` */
} editor;

/* The tree is the editor's own, so it may change. */
static fm_json *member_of(const fm_json *object, const char *key)
{
    return (fm_json *)fm_json_get(object, key);
}

/* Makes the object's member `key` an empty value of that kind, in the place that it had. */
static fm_json *reset_member(editor *e, fm_json *object, const char *key, fm_json_kind kind)
{
    for (size_t i = 0; i < object->members.count; i++) {
        fm_json *member = object->members.items[i];
        if (strcmp(member->key, key) == 0) {
            *member = (fm_json){kind, key, .members = {0}};
            return member;
        }
    }
    return fm_json_add(&e->json, object, key, kind);
}

static void set_integer(editor *e, fm_json *object, const char *key, int64_t value)
{
    fm_json *member = reset_member(e, object, key, FM_JSON_INTEGER);
    if (member)
        member->integer = value;
}

static void set_text(editor *e, fm_json *object, const char *key, const char *text)
{
    fm_json *member = reset_member(e, object, key, FM_JSON_TEXT);
    if (member)
        member->text = text;
}

static bool is_top_level(const editor *e)
{
    return e->row == &e->before->row;
}

/* Steps through lists and map values to the ROW that they hold. A path may spell these steps out,
 * as Spark's do, or leave them out. */
static bool enter_row(editor *e, const fm_field *field, const char *rest)
{
    const fm_type *type = &field->type;
    const fm_json *json = fm_json_get(e->fields->members.items[field - e->row->fields], "type");
    while (type->kind == FM_ARRAY || type->kind == FM_MAP) {
        const char *step = type->kind == FM_ARRAY ? "element" : "value";
        if (fm_text_starts_with(rest, step) && rest[strlen(step)] == '.')
            rest += strlen(step) + 1;
        json = fm_json_get(json, step);
        type = &type->fields[0].type;
        type = *step == 'v' ? &type->fields[1].type : type;
    }
    if (type->kind != FM_ROW || !member_of(json, "fields"))
        return false;
    e->column = e->column ? e->column : field;
    e->row = type;
    e->fields = member_of(json, "fields");
    e->name = rest;
    return true;
}

/* A name may hold dots itself, so it is a path only if it is no field's whole name. */
static fm_status follow_path(editor *e, fm_error *err)
{
    const fm_field *field;
    if (fm_type_resolve(&field, e->row, e->name, err) == FM_OK)
        return FM_OK;
    for (const char *dot = strchr(e->name, '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *first;
        fm_bytes before_dot = {(const uint8_t *)e->name, (size_t)(dot - e->name)};
        FM_TRY(fm_arena_text(&first, e->arena, before_dot, err));
        if (fm_type_resolve(&field, e->row, first, err) == FM_OK && enter_row(e, field, dot + 1))
            return follow_path(e, err);
    }
    return FM_OK;
}

/* Spark takes names that differ only in letter case for one. */
static fm_status check_vacant(const editor *e, const char *name, const fm_field *renamed,
                              fm_error *err)
{
    for (size_t i = 0; i < e->row->field_count; i++) {
        const fm_field *field = &e->row->fields[i];
        if (field != renamed && fm_bytes_equal_folded(fm_bytes_of(name), field->name))
            return FM_FAIL(err, FM_EXISTS, "there is a column '%s' already; choose another name",
                           field->name);
    }
    return FM_OK;
}

static fm_status add_column(editor *e, fm_error *err)
{
    fm_field field = {-1, e->name};
    FM_TRY(check_vacant(e, e->name, NULL, err));
    FM_TRY(fm_type_parse(&field.type, e->arena, e->edit->value, err));
    if (!field.type.nullable)
        return FM_FAIL(err, FM_INVALID,
                       "an added column is null in the rows before it, so leave NOT NULL out");
    FM_TRY(fm_new_field_check(&field, err));
    if (!is_top_level(e) && fm_schema_is_dedicated(e->before, &field) &&
        field.type.kind != FM_VECTOR)
        return FM_FAIL(err, FM_INVALID, "Paimon has no BLOB inside a ROW; use BYTES");
    FM_TRY(fm_new_field_number(&field, e->arena, &e->highest_field_id, err));
    fm_new_field_add_json(&e->json, e->fields, &field);
    e->changed = true;
    return FM_OK;
}

static bool holds_blobs(const fm_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (holds_blobs(&type->fields[i].type))
            return true;
    return type->kind == FM_BLOB;
}

static fm_status rename_column(editor *e, const fm_field *field, fm_json *json, fm_error *err)
{
    const char *new_name = e->edit->value;
    if (holds_blobs(&field->type))
        return FM_FAIL(err, FM_INVALID, "'%s' holds blobs, and Paimon cannot rename such a column",
                       field->name);
    FM_TRY(check_vacant(e, new_name, field, err));
    FM_TRY(fm_new_field_check(&(fm_field){-1, new_name, {FM_INT, true}}, err));
    set_text(e, json, "name", new_name);
    e->changed = strcmp(field->name, new_name) != 0;
    if (!is_top_level(e))
        return FM_OK;
    return fm_options_follow_column(&e->options, e->arena, &e->before->options, field->name,
                                    new_name, err);
}

static fm_status drop_column(editor *e, const fm_field *field, fm_error *err)
{
    bool others_remain = false;
    for (size_t i = 0; i < e->row->field_count; i++)
        others_remain |=
            &e->row->fields[i] != field &&
            !(is_top_level(e) && fm_schema_is_dedicated(e->before, &e->row->fields[i]));
    if (!others_remain)
        return FM_FAIL(err, FM_INVALID,
                       "'%s' is the last %s, and Paimon needs one; add another first", field->name,
                       is_top_level(e) ? "ordinary column" : "member of its ROW");
    size_t position = (size_t)(field - e->row->fields);
    fm_json **items = e->fields->members.items;
    for (size_t i = position + 1; i < e->fields->members.count; i++)
        items[i - 1] = items[i];
    e->fields->members.count--;
    e->changed = true;
    if (!is_top_level(e))
        return FM_OK;
    return fm_options_follow_column(&e->options, e->arena, &e->before->options, field->name, NULL,
                                    err);
}

static fm_status cannot_widen(const fm_type *to, const fm_type *from, fm_error *err)
{
    return FM_FAIL(err, FM_INVALID,
                   "%s does not widen to %s, and any other change could lose values; add a column "
                   "of that type, and fill it with `floodmark update`",
                   fm_type_label_of(from).text, fm_type_label_of(to).text);
}

static fm_status widen_flat(editor *e, fm_json *holder, const char *key, fm_type to,
                            const fm_type *from, fm_error *err)
{
    if (!fm_type_widens(&to, from) || (from->kind == FM_OPAQUE && strcmp(to.text, from->text) != 0))
        return cannot_widen(&to, from, err);
    if (fm_type_equal(&to, from) && to.nullable == from->nullable)
        return FM_OK;
    fm_buf buffer = {.ctx = e->arena->ctx};
    const char *text = NULL;
    fm_type_format(&buffer, &to);
    fm_status status = fm_buf_status(&buffer, err);
    if (status == FM_OK)
        status = fm_arena_text(&text, e->arena, fm_buf_view(&buffer), err);
    fm_buf_release(&buffer);
    set_text(e, holder, key, text);
    e->changed = true;
    return status;
}

/* Widens the type that is the member `key` of `holder`. A nested type keeps its shape, its ids and
 * whatever in it is NOT NULL. */
static fm_status widen(editor *e, fm_json *holder, const char *key, fm_type to, const fm_type *from,
                       fm_error *err)
{
    if (!to.nullable && from->nullable)
        return FM_FAIL(err, FM_INVALID, "the column may hold nulls, so it cannot become NOT NULL");
    to.nullable = from->nullable;
    if (fm_type_is_flat(from) || from->kind == FM_BLOB || from->kind == FM_OPAQUE)
        return widen_flat(e, holder, key, to, from, err);
    fm_json *json = member_of(holder, key);
    if (to.kind != from->kind || to.field_count != from->field_count ||
        json->kind != FM_JSON_OBJECT)
        return cannot_widen(&to, from, err);
    if (from->kind == FM_ARRAY)
        return widen(e, json, "element", to.fields[0].type, &from->fields[0].type, err);
    if (from->kind == FM_MAP) {
        const fm_field *old_entry = from->fields[0].type.fields;
        const fm_field *new_entry = to.fields[0].type.fields;
        if (!fm_type_equal(&new_entry[0].type, &old_entry[0].type))
            return FM_FAIL(err, FM_INVALID, "Paimon cannot change the type of a map's keys");
        return widen(e, json, "value", new_entry[1].type, &old_entry[1].type, err);
    }
    if (from->kind != FM_ROW)
        return fm_type_equal(&to, from) ? FM_OK : cannot_widen(&to, from, err);
    for (size_t i = 0; i < from->field_count; i++) {
        if (strcmp(to.fields[i].name, from->fields[i].name) != 0)
            return cannot_widen(&to, from, err);
        FM_TRY(widen(e, member_of(json, "fields")->members.items[i], "type", to.fields[i].type,
                     &from->fields[i].type, err));
    }
    return FM_OK;
}

static bool ends_in_null(const char *type)
{
    fm_bytes text = fm_bytes_trimmed(fm_bytes_of(type));
    size_t size = strlen("null");
    return text.size > size &&
           fm_bytes_equal_folded((fm_bytes){text.data + text.size - size, size}, "null");
}

/* As in Spark, a column stays NOT NULL unless that is taken back in so many words. */
static fm_status set_type(editor *e, const fm_field *field, fm_json *json, fm_error *err)
{
    fm_type to;
    FM_TRY(fm_type_parse(&to, e->arena, e->edit->value, err));
    if (!to.nullable || field->type.nullable || !ends_in_null(e->edit->value))
        return widen(e, json, "type", to, &field->type, err);
    if (!fm_type_is_flat(&field->type))
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "letting a column of type %s hold nulls is not supported; use Paimon",
                       fm_type_label_of(&field->type).text);
    return widen_flat(e, json, "type", to, &field->type, err);
}

static fm_status edit_column(editor *e, fm_error *err)
{
    FM_TRY(follow_path(e, err));
    if (e->edit->kind == FM_EDIT_ADD_COLUMN)
        return add_column(e, err);
    const fm_field *field;
    FM_TRY(fm_type_resolve(&field, e->row, e->name, err));
    e->column = e->column ? e->column : field;
    if (fm_type_field_with_id(&e->before->partition, field->id))
        return FM_FAIL(err, FM_INVALID,
                       "'%s' is a partition column, which Paimon cannot rename, retype or drop",
                       field->name);
    fm_json *json = e->fields->members.items[field - e->row->fields];
    if (e->edit->kind == FM_EDIT_RENAME_COLUMN)
        return rename_column(e, field, json, err);
    return e->edit->kind == FM_EDIT_DROP_COLUMN ? drop_column(e, field, err)
                                                : set_type(e, field, json, err);
}

static fm_status edit_option(editor *e, fm_error *err)
{
    const fm_options *before = &e->before->options;
    const char *key = e->edit->name;
    const char *value = e->edit->kind == FM_EDIT_SET_OPTION ? e->edit->value : NULL;
    const char *was = fm_options_get(before, key);
    e->changed = was && value ? strcmp(was, value) != 0 : was != value;
    e->options = (fm_options){0};
    for (size_t i = 0; i < before->count; i++)
        if (value || strcmp(before->items[i].key, key) != 0)
            FM_TRY(FM_PUSH(&e->options, e->arena, before->items[i], err));
    return value ? fm_options_set(&e->options, e->arena, key, value, err) : FM_OK;
}

static bool holds_real(const fm_json *json)
{
    for (size_t i = 0; i < fm_json_count(json); i++)
        if (holds_real(json->members.items[i]))
            return true;
    return json->kind == FM_JSON_REAL;
}

/* An id that was ever issued must not come back, even if the schema's own record of it is wrong. */
static int32_t highest_id_in(const fm_type *type, int32_t highest)
{
    for (size_t i = 0; i < type->field_count; i++)
        highest = highest_id_in(&type->fields[i].type, FM_MAX(highest, type->fields[i].id));
    return highest;
}

static fm_status finish(fm_edited_schema *out, editor *e, int64_t id, fm_error *err)
{
    fm_json *root = e->json.root;
    set_integer(e, root, "version", FM_SCHEMA_VERSION);
    set_integer(e, root, "id", id);
    set_integer(e, root, "highestFieldId", e->highest_field_id);
    fm_json *options = reset_member(e, root, "options", FM_JSON_OBJECT);
    for (size_t i = 0; i < e->options.count; i++)
        fm_json_add_text(&e->json, options, e->options.items[i].key, e->options.items[i].value);
    set_integer(e, root, "timeMillis", fm_context_now_ms(e->arena->ctx));
    fm_buf text = {.ctx = e->arena->ctx};
    fm_status status = fm_json_builder_format(&text, &e->json, true, err);
    if (status == FM_OK)
        status = fm_schema_parse(&out->schema, e->arena, fm_buf_view(&text), err);
    fm_buf_release(&text);
    return status;
}

static fm_status start(editor *e, fm_arena *arena, const fm_schema *before, fm_error *err)
{
    const fm_json *root;
    FM_TRY(fm_json_parse(&root, arena, before->json, err));
    if (holds_real(root))
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "schema %" PRId64 " holds a key that we cannot carry; use Paimon",
                       before->id);
    *e = (editor){arena,
                  {arena, (fm_json *)root},
                  before,
                  NULL,
                  before->options,
                  highest_id_in(&before->row, before->highest_field_id),
                  .row = &before->row,
                  .fields = member_of(root, "fields")};
    return FM_OK;
}

fm_status fm_schema_apply_edit(fm_edited_schema *out, fm_arena *arena, const fm_schema *before,
                               const fm_schema_edit *edit, fm_error *err)
{
    editor e;
    *out = (fm_edited_schema){0};
    FM_TRY(start(&e, arena, before, err));
    e.edit = edit;
    e.name = edit->name;
    FM_TRY(edit->kind >= FM_EDIT_SET_OPTION ? edit_option(&e, err) : edit_column(&e, err));
    out->column = e.column;
    return e.changed ? finish(out, &e, before->id + 1, err) : FM_OK;
}

fm_status fm_schema_restart(fm_edited_schema *out, fm_arena *arena, const fm_schema *before,
                            const fm_options *options, fm_error *err)
{
    editor e;
    *out = (fm_edited_schema){0};
    FM_TRY(start(&e, arena, before, err));
    e.options = *options;
    return finish(out, &e, 0, err);
}

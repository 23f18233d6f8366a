#include "meta/schema.h"

#include "base/json.h"
#include "column/type_parse.h"
#include "meta/blob_columns.h"
#include "meta/new_field.h"

enum {
    DEEPEST_TYPE = 64
};

static fm_status parse_type(fm_type *out, fm_arena *arena, const fm_json *json, int depth,
                            fm_error *err);

static fm_status parse_fields(fm_type *row, fm_arena *arena, const fm_json *list, int depth,
                              fm_error *err)
{
    fm_field *fields;
    size_t count = fm_json_count(list);
    FM_TRY(FM_ARENA_NEW(fields, arena, count, err));
    for (size_t i = 0; i < count; i++) {
        const fm_json *json = list->members.items[i];
        int64_t id = fm_json_integer(fm_json_get(json, "id"), -1);
        fields[i].name = fm_json_text(fm_json_get(json, "name"));
        if (id < 0 || id > INT32_MAX || !fields[i].name)
            return FM_FAIL(err, FM_CORRUPT, "field %zu lacks its id or its name", i + 1);
        fields[i].id = (int32_t)id;
        FM_TRY(parse_type(&fields[i].type, arena, fm_json_get(json, "type"), depth + 1, err));
    }
    row->fields = fields;
    row->field_count = count;
    return FM_OK;
}

/* Gives `out` the one field that column/type.h prescribes for its kind. */
static fm_status parse_collection(fm_type *out, fm_arena *arena, const fm_json *json, int depth,
                                  fm_error *err)
{
    fm_field *fields;
    FM_TRY(FM_ARENA_NEW(fields, arena, 3, err));
    out->fields = fields;
    out->field_count = 1;
    fields[0] = (fm_field){-1, "element"};
    int64_t length = fm_json_integer(fm_json_get(json, "length"), 0);
    if (out->kind == FM_VECTOR && length > 0 && length <= INT32_MAX)
        out->precision = (int32_t)length;
    if (out->kind == FM_ARRAY || out->kind == FM_VECTOR)
        return parse_type(&fields[0].type, arena, fm_json_get(json, "element"), depth + 1, err);
    fields[0] = (fm_field){-1, "entries", fm_type_row(fields + 1, 2)};
    fields[1] = (fm_field){-1, "key"};
    fields[2] = (fm_field){-1, "value", {FM_INT}};
    if (out->kind == FM_MULTISET)
        return parse_type(&fields[1].type, arena, fm_json_get(json, "element"), depth + 1, err);
    FM_TRY(parse_type(&fields[1].type, arena, fm_json_get(json, "key"), depth + 1, err));
    return parse_type(&fields[2].type, arena, fm_json_get(json, "value"), depth + 1, err);
}

/* A type that we do not know is kept as opaque, so that the other columns stay usable. */
static fm_status parse_type(fm_type *out, fm_arena *arena, const fm_json *json, int depth,
                            fm_error *err)
{
    static const struct {
        const char *prefix;
        fm_kind kind;
    } nested[] = {{"ARRAY", FM_ARRAY},
                  {"VECTOR", FM_VECTOR},
                  {"MAP", FM_MAP},
                  {"MULTISET", FM_MULTISET},
                  {"ROW", FM_ROW}};
    bool atomic = fm_json_text(json) != NULL;
    const char *text = fm_json_text(atomic ? json : fm_json_get(json, "type"));
    if (!text || depth > DEEPEST_TYPE)
        return FM_FAIL(err, FM_CORRUPT, "a field's type is missing or nested too deeply");
    fm_type opaque = {.kind = FM_OPAQUE, .nullable = !strstr(text, "NOT NULL"), .text = text};
    for (size_t i = 0; !atomic && i < FM_COUNT_OF(nested); i++) {
        if (!fm_text_starts_with(text, nested[i].prefix))
            continue;
        *out = (fm_type){.kind = nested[i].kind, .nullable = opaque.nullable};
        if (out->kind == FM_ROW)
            return parse_fields(out, arena, fm_json_get(json, "fields"), depth, err);
        FM_TRY(parse_collection(out, arena, json, depth, err));
        if (out->kind == FM_VECTOR && (out->precision < 1 || out->fields->type.kind > FM_DOUBLE)) {
            *out = opaque;
            out->text = "a VECTOR of an impossible length or element";
        }
        return FM_OK;
    }
    fm_status status = fm_type_parse(out, arena, text, err);
    if (status == FM_INVALID) {
        *out = opaque;
        return FM_OK;
    }
    if (status != FM_OK || atomic)
        return status;
    /* The other keys of an object may change what a name that we know means. */
    *out = opaque;
    return fm_arena_printf(&out->text, arena, err, "an object of type %s", text);
}

static fm_bytes id_key(const int32_t *id)
{
    return (fm_bytes){(const uint8_t *)id, sizeof *id};
}

/* Fills in what follows from the row type. `blame` is the status of a schema that is unsound. */
static fm_status index_fields(fm_schema *schema, fm_arena *arena, const fm_names *partition_keys,
                              fm_status blame, fm_error *err)
{
    if (!schema->row.field_count)
        return FM_FAIL(err, blame, "the schema has no columns");
    FM_TRY(FM_ARENA_NEW(schema->defaults, arena, schema->row.field_count, err));
    schema->positions.arena = schema->positions_by_id.arena = arena;
    for (size_t i = 0; i < schema->row.field_count; i++) {
        const char *name = schema->row.fields[i].name;
        if (fm_map_has_name(&schema->positions, name))
            return FM_FAIL(err, blame, "two columns are named '%s'", name);
        FM_TRY(fm_map_put(&schema->positions, fm_bytes_of(name), i, err));
        FM_TRY(fm_map_put(&schema->positions_by_id, id_key(&schema->row.fields[i].id), i, err));
    }
    fm_field *keys;
    FM_TRY(FM_ARENA_NEW(keys, arena, partition_keys->count, err));
    schema->partition = fm_type_row(keys, 0);
    for (size_t i = 0; i < partition_keys->count; i++) {
        const fm_field *field;
        const char *name = partition_keys->items[i];
        if (!name || fm_type_resolve(&field, &schema->row, name, err) != FM_OK)
            return FM_FAIL(err, blame, "the partition key '%s' is not a column", name ? name : "");
        if (fm_type_field_with_id(&schema->partition, field->id))
            return FM_FAIL(err, blame, "the partition key '%s' is named twice", name);
        if (!fm_type_is_flat(&field->type))
            return FM_FAIL(err, blame, "the partition key '%s' is not of a flat type", name);
        keys[schema->partition.field_count++] = *field;
    }
    return FM_OK;
}

static fm_status parse_options(fm_options *options, fm_arena *arena, const fm_json *root,
                               fm_error *err)
{
    /* Older versions imply other defaults. */
    int64_t version = fm_json_integer(fm_json_get(root, "version"), 1);
    if (version <= 1)
        FM_TRY(fm_options_set(options, arena, "bucket", "1", err));
    if (version <= 2)
        FM_TRY(fm_options_set(options, arena, "file.format", "orc", err));
    if (version > FM_SCHEMA_VERSION)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "schema version %" PRId64 " is not supported; use a newer Floodmark",
                       version);
    const fm_json *object = fm_json_get(root, "options");
    if (!object || object->kind != FM_JSON_OBJECT)
        return FM_FAIL(err, FM_CORRUPT, "the key \"options\" is missing");
    for (size_t i = 0; i < object->members.count; i++) {
        const fm_json *member = object->members.items[i];
        if (!fm_json_text(member))
            return FM_FAIL(err, FM_CORRUPT, "the option %s is not text", member->key);
        FM_TRY(fm_options_set(options, arena, member->key, member->text, err));
    }
    return FM_OK;
}

fm_status fm_schema_parse(const fm_schema **out, fm_arena *arena, fm_bytes json, fm_error *err)
{
    const fm_json *root;
    fm_schema *schema;
    FM_TRY(fm_json_parse(&root, arena, json, err));
    FM_TRY(FM_ARENA_NEW(schema, arena, 1, err));
    FM_TRY(fm_arena_copy(&schema->json, arena, json, err));
    schema->id = fm_json_integer(fm_json_get(root, "id"), -1);
    int64_t highest = fm_json_integer(fm_json_get(root, "highestFieldId"), -1);
    if (highest < INT32_MIN || highest > INT32_MAX)
        return FM_FAIL(err, FM_CORRUPT, "\"highestFieldId\" does not fit 32 bits");
    schema->highest_field_id = (int32_t)highest;
    schema->primary_key_count = fm_json_count(fm_json_get(root, "primaryKeys"));
    schema->row.kind = FM_ROW;
    const fm_json *fields = fm_json_get(root, "fields");
    const fm_json *keys = fm_json_get(root, "partitionKeys");
    if (schema->id < 0 || !fields || !keys)
        return FM_FAIL(err, FM_CORRUPT, "it lacks \"id\", \"fields\" or \"partitionKeys\"");
    FM_TRY(parse_fields(&schema->row, arena, fields, 0, err));
    FM_TRY(parse_options(&schema->options, arena, root, err));

    fm_names key_names = {0};
    for (size_t i = 0; i < fm_json_count(keys); i++)
        FM_TRY(FM_PUSH(&key_names, arena, fm_json_text(keys->members.items[i]), err));
    FM_TRY(index_fields(schema, arena, &key_names, FM_CORRUPT, err));
    for (size_t i = 0; i < schema->row.field_count; i++)
        schema->defaults[i] = fm_json_text(fm_json_get(fields->members.items[i], "defaultValue"));
    *out = schema;
    return FM_OK;
}

bool fm_is_system_column(const char *name)
{
    static const char *const names[] = {FM_ROW_ID_NAME, FM_SEQUENCE_NUMBER_NAME, "_VALUE_KIND",
                                        "_LEVEL", "rowkind"};
    for (size_t i = 0; i < FM_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

fm_status fm_schema_new(const fm_schema **out, fm_arena *arena, const fm_type *columns,
                        const fm_names *partition_keys, const fm_options *options, fm_error *err)
{
    fm_schema *schema;
    fm_field *fields;
    FM_TRY(FM_ARENA_NEW(schema, arena, 1, err));
    FM_TRY(FM_ARENA_NEW(fields, arena, columns->field_count, err));
    schema->highest_field_id = -1;
    for (size_t i = 0; i < columns->field_count; i++) {
        fields[i] = columns->fields[i];
        fm_blob_column_declare(&fields[i], options);
        FM_TRY(fm_new_field_check(&fields[i], err));
        FM_TRY(fm_new_field_number(&fields[i], arena, &schema->highest_field_id, err));
    }
    schema->row = fm_type_row(fields, columns->field_count);
    schema->options = *options;
    *out = schema;
    FM_TRY(index_fields(schema, arena, partition_keys, FM_INVALID, err));
    return fm_blob_columns_check(schema, err);
}

fm_status fm_schema_format(fm_buf *out, const fm_schema *schema, int64_t time_ms, fm_error *err)
{
    fm_arena arena = {.ctx = out->ctx};
    fm_json_builder b = {.arena = &arena};
    fm_json *root = fm_json_add(&b, NULL, NULL, FM_JSON_OBJECT);
    fm_json_add_integer(&b, root, "version", FM_SCHEMA_VERSION);
    fm_json_add_integer(&b, root, "id", schema->id);
    fm_json *fields = fm_json_add(&b, root, "fields", FM_JSON_ARRAY);
    for (size_t i = 0; i < schema->row.field_count; i++)
        fm_new_field_add_json(&b, fields, &schema->row.fields[i]);
    fm_json_add_integer(&b, root, "highestFieldId", schema->highest_field_id);
    fm_json *keys = fm_json_add(&b, root, "partitionKeys", FM_JSON_ARRAY);
    for (size_t i = 0; i < schema->partition.field_count; i++)
        fm_json_add_text(&b, keys, NULL, schema->partition.fields[i].name);
    fm_json_add(&b, root, "primaryKeys", FM_JSON_ARRAY);
    fm_json *options = fm_json_add(&b, root, "options", FM_JSON_OBJECT);
    for (size_t i = 0; i < schema->options.count; i++)
        fm_json_add_text(&b, options, schema->options.items[i].key, schema->options.items[i].value);
    fm_json_add_integer(&b, root, "timeMillis", time_ms);
    fm_status status = fm_json_builder_format(out, &b, true, err);
    fm_arena_release(&arena);
    return status;
}

const fm_field *fm_schema_field_named(const fm_schema *schema, const char *name)
{
    size_t position;
    if (!fm_map_get(&position, &schema->positions, fm_bytes_of(name)))
        return NULL;
    return &schema->row.fields[position];
}

const fm_field *fm_schema_field_with_id(const fm_schema *schema, int32_t id)
{
    size_t position;
    if (!fm_map_get(&position, &schema->positions_by_id, id_key(&id)))
        return NULL;
    return &schema->row.fields[position];
}

bool fm_schema_is_dedicated(const fm_schema *schema, const fm_field *field)
{
    const fm_type *type = &field->type;
    if (type->kind == FM_VECTOR)
        return fm_options_get(&schema->options, "vector.file.format") != NULL;
    if (type->kind == FM_ARRAY)
        type = &type->fields[0].type;
    else if (type->kind == FM_MAP)
        type = &type->fields[0].type.fields[1].type;
    return type->kind == FM_BLOB && !fm_blob_column_is_inline(&schema->options, field->name);
}

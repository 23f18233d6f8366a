#include "column/type_parse.h"

#include "base/map.h"
#include "column/sql_lexer.h"

enum {
    DEEPEST = 64
};

typedef struct type_parser {
    fm_lexer lexer;
    fm_arena *arena;
    int depth;
} type_parser;

typedef struct type_name {
    const char *word;
    fm_kind kind;
    int32_t precision; /* when none is given */
    int32_t least;     /* the precisions that may be given; none may if `most` is 0 */
    int32_t most;
} type_name;

static const type_name type_names[] = {
    {"BOOLEAN", FM_BOOLEAN},
    {"TINYINT", FM_TINYINT},
    {"SMALLINT", FM_SMALLINT},
    {"INT", FM_INT},
    {"INTEGER", FM_INT},
    {"BIGINT", FM_BIGINT},
    {"FLOAT", FM_FLOAT},
    {"DOUBLE", FM_DOUBLE},
    {"DECIMAL", FM_DECIMAL, 10, 1, 38},
    {"DEC", FM_DECIMAL, 10, 1, 38},
    {"NUMERIC", FM_DECIMAL, 10, 1, 38},
    {"DATE", FM_DATE},
    {"TIME", FM_TIME, 0, 0, 9},
    {"TIMESTAMP", FM_TIMESTAMP, 6, 0, 9},
    {"TIMESTAMP_LTZ", FM_TIMESTAMP_LTZ, 6, 0, 9},
    {"CHAR", FM_CHAR, 1, 1, FM_LONGEST},
    {"VARCHAR", FM_VARCHAR, 1, 1, FM_LONGEST},
    {"STRING", FM_VARCHAR, FM_LONGEST},
    {"BINARY", FM_BINARY, 1, 1, FM_LONGEST},
    {"VARBINARY", FM_VARBINARY, 1, 1, FM_LONGEST},
    {"BYTES", FM_VARBINARY, FM_LONGEST},
    {"ARRAY", FM_ARRAY},
    {"VECTOR", FM_VECTOR},
    {"MAP", FM_MAP},
    {"MULTISET", FM_MULTISET},
    {"ROW", FM_ROW},
    {"STRUCT", FM_ROW},
    {"BLOB", FM_BLOB, FM_LONGEST},
    {"VARIANT", FM_OPAQUE},
    {"GEOMETRY", FM_OPAQUE},
    {"GEOGRAPHY", FM_OPAQUE},
};

/* What other systems call a type, and what Paimon calls it. */
static const char *const foreign_names[][2] = {
    {"BOOL", "BOOLEAN"},
    {"BYTE", "TINYINT"},
    {"SHORT", "SMALLINT"},
    {"INT16", "SMALLINT"},
    {"INT32", "INT"},
    {"LONG", "BIGINT"},
    {"INT64", "BIGINT"},
    {"REAL", "FLOAT"},
    {"FLOAT32", "FLOAT"},
    {"FLOAT64", "DOUBLE"},
    {"NUMBER", "DECIMAL(p, s)"},
    {"TEXT", "STRING"},
    {"STR", "STRING"},
    {"UTF8", "STRING"},
    {"UUID", "STRING"},
    {"JSON", "STRING"},
    {"BYTEA", "BYTES"},
    {"DATETIME", "TIMESTAMP"},
    {"TIMESTAMP_NTZ", "TIMESTAMP"},
    {"TIMESTAMPTZ", "TIMESTAMP_LTZ"},
    {"LIST", "ARRAY<T>"},
};

static fm_status parse_type(fm_type *out, type_parser *parser, fm_error *err);

static fm_status unknown_type(const fm_lexer *lexer, fm_error *err)
{
    for (size_t i = 0; i < FM_COUNT_OF(foreign_names); i++)
        if (fm_lexer_is(lexer, foreign_names[i][0]))
            return FM_LEXER_FAIL(lexer, err, "Paimon has no type %s; write %s", foreign_names[i][0],
                                 foreign_names[i][1]);
    return fm_lexer_unexpected(lexer,
                               "a type, such as BOOLEAN, INT, BIGINT, DOUBLE, DECIMAL(p, s), "
                               "STRING, BYTES, DATE or TIMESTAMP",
                               err);
}

static fm_status parse_parameter(int32_t *out, fm_lexer *lexer, const char *what, int32_t least,
                                 int32_t most, fm_error *err)
{
    int64_t value;
    if (!fm_bytes_to_int64(&value, lexer->token) || value < least || value > most)
        return FM_LEXER_FAIL(lexer, err, "expected a %s from %d to %d", what, least, most);
    *out = (int32_t)value;
    fm_lexer_advance(lexer);
    return FM_OK;
}

static fm_status parse_parameters(fm_type *type, fm_lexer *lexer, const type_name *name,
                                  fm_error *err)
{
    if (!fm_lexer_is(lexer, "("))
        return FM_OK;
    if (!name->most)
        return FM_LEXER_FAIL(lexer, err, "%s takes no parameters", name->word);
    fm_lexer_advance(lexer);
    const char *what = name->most == FM_LONGEST ? "length" : "precision";
    FM_TRY(parse_parameter(&type->precision, lexer, what, name->least, name->most, err));
    if (type->kind == FM_DECIMAL && fm_lexer_accept(lexer, ","))
        FM_TRY(parse_parameter(&type->scale, lexer, "scale", 0, type->precision, err));
    return fm_lexer_expect(lexer, ")", err);
}

static fm_status parse_zone(fm_type *type, fm_lexer *lexer, fm_error *err)
{
    if (type->kind == FM_TIMESTAMP && fm_lexer_accept(lexer, "WITH")) {
        if (!fm_lexer_accept(lexer, "LOCAL"))
            return FM_LEXER_FAIL(lexer, err, "Paimon stores no zones; write WITH LOCAL TIME ZONE");
        type->kind = FM_TIMESTAMP_LTZ;
    } else if (!fm_lexer_accept(lexer, "WITHOUT")) {
        return FM_OK;
    }
    FM_TRY(fm_lexer_expect(lexer, "TIME", err));
    return fm_lexer_expect(lexer, "ZONE", err);
}

/* The parameters of a geospatial type are kept as they were typed. */
static fm_status parse_opaque(fm_type *type, type_parser *parser, const char *word, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    type->text = word;
    if (strcmp(word, "VARIANT") == 0)
        *type = fm_type_variant();
    if (fm_type_is_variant(type) || !fm_lexer_is(lexer, "("))
        return FM_OK;
    const uint8_t *start = lexer->token.data;
    while (lexer->kind != FM_TOKEN_END && !fm_lexer_is(lexer, ")"))
        fm_lexer_advance(lexer);
    int size = (int)FM_MIN(lexer->token.data - start, INT32_MAX);
    FM_TRY(fm_lexer_expect(lexer, ")", err));
    return fm_arena_printf(&type->text, parser->arena, err, "%s%.*s)", word, size,
                           (const char *)start);
}

static fm_status refuse_primary_key(const fm_lexer *lexer, fm_error *err)
{
    fm_lexer ahead = *lexer;
    if (fm_lexer_accept(&ahead, "PRIMARY") && fm_lexer_is(&ahead, "KEY"))
        return FM_LEXER_FAIL(lexer, err,
                             "primary-key tables are not supported; leave the key out, since "
                             "`update --key` matches rows by any columns");
    return FM_OK;
}

static fm_status parse_fields(fm_type *row, type_parser *parser, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    FM_LIST(fm_field) fields = {0};
    fm_map names = {.arena = parser->arena};
    do {
        fm_lexer place = *lexer;
        fm_field field = {.id = -1, .name = ""};
        FM_TRY(refuse_primary_key(lexer, err));
        FM_TRY(fm_lexer_name(&field.name, lexer, parser->arena, err));
        if (!*field.name || !fm_bytes_are_utf8(fm_bytes_of(field.name)))
            return FM_LEXER_FAIL(&place, err, "a column name must be UTF-8 and not empty");
        if (fm_map_has_name(&names, field.name))
            return FM_LEXER_FAIL(&place, err, "there are two columns named '%s'", field.name);
        FM_TRY(fm_map_add_name(&names, field.name, err));
        fm_lexer_accept(lexer, ":"); /* as in Spark's STRUCT<a: INT> */
        FM_TRY(parse_type(&field.type, parser, err));
        FM_TRY(refuse_primary_key(lexer, err));
        FM_TRY(FM_PUSH(&fields, parser->arena, field, err));
    } while (fm_lexer_accept(lexer, ","));
    row->fields = fields.items;
    row->field_count = fields.count;
    return FM_OK;
}

static fm_status parse_entry(fm_field *entry, type_parser *parser, fm_kind kind, fm_error *err)
{
    fm_field *pair;
    FM_TRY(FM_ARENA_NEW(pair, parser->arena, 2, err));
    pair[0] = (fm_field){.id = -1, .name = "key"};
    pair[1] = (fm_field){.id = -1, .name = "value", .type = {.kind = FM_INT}};
    *entry = (fm_field){.id = -1, .name = "entries", .type = fm_type_row(pair, 2)};
    FM_TRY(parse_type(&pair[0].type, parser, err));
    if (kind == FM_MULTISET)
        return FM_OK;
    FM_TRY(fm_lexer_expect(&parser->lexer, ",", err));
    return parse_type(&pair[1].type, parser, err);
}

/* The one field of an ARRAY, VECTOR, MAP or MULTISET. */
static fm_status parse_element(fm_type *type, type_parser *parser, fm_error *err)
{
    fm_field *element;
    FM_TRY(FM_ARENA_NEW(element, parser->arena, 1, err));
    type->fields = element;
    type->field_count = 1;
    if (fm_type_is_paired(type))
        return parse_entry(element, parser, type->kind, err);
    fm_lexer place = parser->lexer;
    *element = (fm_field){.id = -1, .name = "element"};
    FM_TRY(parse_type(&element->type, parser, err));
    if (type->kind == FM_ARRAY)
        return FM_OK;
    if (element->type.kind > FM_DOUBLE)
        return FM_LEXER_FAIL(&place, err, "a VECTOR holds BOOLEAN, integers, FLOAT or DOUBLE");
    FM_TRY(fm_lexer_expect(&parser->lexer, ",", err));
    return parse_parameter(&type->precision, &parser->lexer, "length", 1, FM_LONGEST, err);
}

static fm_status parse_members(fm_type *type, type_parser *parser, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    if (++parser->depth > DEEPEST)
        return FM_LEXER_FAIL(lexer, err, "types nest more than %d deep", DEEPEST);
    bool round = type->kind == FM_ROW && fm_lexer_is(lexer, "(");
    FM_TRY(fm_lexer_expect(lexer, round ? "(" : "<", err));
    FM_TRY(type->kind == FM_ROW ? parse_fields(type, parser, err)
                                : parse_element(type, parser, err));
    parser->depth--;
    return fm_lexer_expect(lexer, round ? ")" : ">", err);
}

static fm_status parse_type(fm_type *out, type_parser *parser, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    const type_name *name = NULL;
    for (size_t i = 0; !name && i < FM_COUNT_OF(type_names); i++)
        if (fm_lexer_accept(lexer, type_names[i].word))
            name = &type_names[i];
    if (!name)
        return unknown_type(lexer, err);
    *out = (fm_type){.kind = name->kind, .precision = name->precision};
    if (name->kind == FM_OPAQUE)
        FM_TRY(parse_opaque(out, parser, name->word, err));
    else if (name->kind >= FM_ARRAY && name->kind <= FM_ROW)
        FM_TRY(parse_members(out, parser, err));
    else
        FM_TRY(parse_parameters(out, lexer, name, err));
    if (name->kind == FM_DOUBLE)
        fm_lexer_accept(lexer, "PRECISION");
    if (name->kind == FM_TIME || name->kind == FM_TIMESTAMP)
        FM_TRY(parse_zone(out, lexer, err));
    out->nullable = !fm_lexer_accept(lexer, "NOT");
    if (!fm_lexer_accept(lexer, "NULL") && !out->nullable)
        return fm_lexer_unexpected(lexer, "NULL", err);
    return FM_OK;
}

fm_status fm_type_parse(fm_type *out, fm_arena *arena, const char *text, fm_error *err)
{
    type_parser parser = {.lexer = fm_lexer_of(text), .arena = arena};
    fm_type type = {0};
    fm_status status = parse_type(&type, &parser, err);
    if (status == FM_OK && parser.lexer.kind != FM_TOKEN_END)
        status = fm_lexer_unexpected(&parser.lexer, "the end of the type", err);
    *out = status == FM_OK ? type : (fm_type){0};
    return FM_WRAP(err, status, "reading the type '%.80s'", text);
}

fm_status fm_type_parse_columns(fm_type *out, fm_arena *arena, const char *text, fm_error *err)
{
    type_parser parser = {.lexer = fm_lexer_of(text), .arena = arena};
    fm_type row = fm_type_row(NULL, 0);
    fm_status status = parse_fields(&row, &parser, err);
    if (status == FM_OK && parser.lexer.kind != FM_TOKEN_END)
        status = fm_lexer_unexpected(&parser.lexer, "a comma or the end of the list", err);
    *out = status == FM_OK ? row : (fm_type){0};
    return FM_WRAP(err, status, "reading the columns");
}

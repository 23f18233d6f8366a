/* any     = all {OR all}
 * all     = factor {AND factor}
 * factor  = {NOT} (primary | column IS [NOT] NULL) [IS [NOT] (TRUE | FALSE)]
 * primary = "(" any ")" | TRUE | FALSE | NULL | isnan "(" column ")" | column
 *         | column operator literal | literal operator (column | literal)
 *         | column [NOT] IN "(" literal {"," literal} ")"
 *         | column [NOT] BETWEEN literal AND literal
 *         | column [NOT] LIKE string [ESCAPE string] */
#include <math.h>

#include "column/comparison.h"

enum {
    DEEPEST = 100
};

typedef struct predicate_parser {
    fm_lexer lexer;
    const fm_type *row;
    fm_arena *arena; /* for what outlives the parsing */
    fm_arena scratch;
    int depth;
} predicate_parser;

#define REFUSE(lexer, err, ...)                                                                    \
    (fm_error_set((err), FM_UNSUPPORTED, __VA_ARGS__), fm_lexer_locate((lexer), (err)),            \
     (fm_status)FM_UNSUPPORTED)

static fm_status parse_junction(fm_expression *out, predicate_parser *parser,
                                fm_expression_kind kind, fm_error *err);

/* The outcomes that the operator accepts, or 0 if there is no operator here. */
static int accept_operator(fm_lexer *lexer)
{
    static const struct {
        const char *symbol;
        int accepted;
    } operators[] = {
        {"=", FM_EQUAL},
        {"==", FM_EQUAL},
        {"<>", FM_LESS | FM_GREATER},
        {"!=", FM_LESS | FM_GREATER},
        {"<", FM_LESS},
        {"<=", FM_LESS | FM_EQUAL},
        {">", FM_GREATER},
        {">=", FM_GREATER | FM_EQUAL},
        {"<=>", FM_EQUAL | FM_NULL_SAFE},
    };
    for (size_t i = 0; i < FM_COUNT_OF(operators); i++)
        if (fm_lexer_accept(lexer, operators[i].symbol))
            return operators[i].accepted;
    return 0;
}

static bool starts_call(const fm_lexer *lexer)
{
    fm_lexer ahead = fm_lexer_ahead(lexer);
    return lexer->kind == FM_TOKEN_WORD && fm_lexer_is(&ahead, "(");
}

/* Refuses by name what SQL allows after a column or a literal, and we do not. */
static fm_status refuse_suffix(const fm_lexer *lexer, fm_error *err)
{
    if (lexer->kind != FM_TOKEN_SYMBOL)
        return FM_OK;
    if (strchr(".[", lexer->token.data[0]))
        return REFUSE(lexer, err, "parts of nested columns are not supported");
    if (strchr("+-*/%|&^", lexer->token.data[0]))
        return REFUSE(lexer, err, "arithmetic is not supported, and a date takes single quotes");
    return FM_OK;
}

static fm_status parse_name(const fm_field **out, predicate_parser *parser, bool for_value,
                            fm_error *err)
{
    fm_lexer place = parser->lexer;
    if (starts_call(&place))
        return REFUSE(&place, err, "the function %.*s is not supported",
                      (int)FM_MIN(place.token.size, 64), (const char *)place.token.data);
    const char *name = "";
    FM_TRY(fm_lexer_name(&name, &parser->lexer, &parser->scratch, err));
    if (fm_type_resolve(out, parser->row, name, err) == FM_OK)
        return refuse_suffix(&parser->lexer, err);
    if (for_value || place.token.data[0] == '"')
        fm_error_append(err, "; strings take single quotes");
    err->status = FM_INVALID;
    fm_lexer_locate(&place, err);
    return FM_INVALID;
}

/* Takes IS [NOT] `word`. */
static bool accept_is(bool *negated, fm_lexer *lexer, const char *word)
{
    fm_lexer ahead = *lexer;
    if (!fm_lexer_accept(&ahead, "IS"))
        return false;
    *negated = fm_lexer_accept(&ahead, "NOT");
    if (!fm_lexer_accept(&ahead, word))
        return false;
    *lexer = ahead;
    return true;
}

static fm_status parse_column(const fm_field **out, predicate_parser *parser, bool comes_first,
                              fm_error *err)
{
    fm_lexer place = parser->lexer;
    FM_TRY(parse_name(out, parser, false, err));
    fm_lexer after = parser->lexer;
    bool negated;
    if (!fm_type_is_flat(&(*out)->type) && !(comes_first && accept_is(&negated, &after, "NULL")))
        return REFUSE(&place, err,
                      "'%s' is %s, for which only IS NULL and IS NOT NULL are supported",
                      (*out)->name, fm_type_label_of(&(*out)->type).text);
    return FM_OK;
}

static fm_status parse_literal(fm_literal *out, predicate_parser *parser, fm_error *err)
{
    fm_lexer place = parser->lexer;
    if (fm_literal_starts(&place, parser->row)) {
        FM_TRY(fm_literal_parse(out, &parser->lexer, &parser->scratch, err));
        return refuse_suffix(&parser->lexer, err);
    }
    if (place.kind != FM_TOKEN_WORD && place.kind != FM_TOKEN_QUOTED_NAME)
        return fm_lexer_unexpected(&place, "a literal", err);
    if (fm_lexer_is(&place, "SELECT"))
        return REFUSE(&place, err, "subqueries are not supported");
    const fm_field *field;
    FM_TRY(parse_name(&field, parser, true, err));
    return REFUSE(&place, err, "column against column is not supported; write a literal");
}

static fm_status parse_comparison(fm_expression *out, predicate_parser *parser,
                                  const fm_field *field, int accepted, fm_error *err)
{
    fm_literal literal = {0};
    FM_TRY(parse_literal(&literal, parser, err));
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    return fm_test_compare(out->test, accepted, &literal, err);
}

static fm_status parse_in(fm_expression *out, predicate_parser *parser, const fm_field *field,
                          fm_error *err)
{
    FM_TRY(fm_lexer_expect(&parser->lexer, "(", err));
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    do {
        fm_literal literal = {0};
        FM_TRY(parse_literal(&literal, parser, err));
        FM_TRY(fm_test_compare(out->test, FM_EQUAL, &literal, err));
    } while (fm_lexer_accept(&parser->lexer, ","));
    return fm_lexer_expect(&parser->lexer, ")", err);
}

static fm_status parse_between(fm_expression *out, predicate_parser *parser, const fm_field *field,
                               fm_error *err)
{
    fm_expression *ends;
    FM_TRY(FM_ARENA_NEW(ends, &parser->scratch, 2, err));
    *out = (fm_expression){.kind = FM_EXPRESSION_AND, .children = {ends, 2, 2}};
    FM_TRY(parse_comparison(&ends[0], parser, field, FM_GREATER | FM_EQUAL, err));
    FM_TRY(fm_lexer_expect(&parser->lexer, "AND", err));
    return parse_comparison(&ends[1], parser, field, FM_LESS | FM_EQUAL, err);
}

static fm_status parse_like(fm_expression *out, predicate_parser *parser, const fm_field *field,
                            fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    fm_literal pattern = {0};
    FM_TRY(parse_literal(&pattern, parser, err));
    if (!fm_type_is_string(&field->type))
        return FM_LEXER_FAIL(&pattern.place, err, "LIKE is for strings, but '%s' is %s",
                             field->name, fm_type_label_of(&field->type).text);
    fm_bytes escape = fm_bytes_of("\\");
    if (fm_lexer_accept(lexer, "ESCAPE"))
        FM_TRY(fm_lexer_string(&escape, lexer, &parser->scratch, err));
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    if (pattern.kind == FM_LITERAL_NULL)
        return fm_test_compare(out->test, FM_EQUAL, &pattern, err);
    if (pattern.kind != FM_LITERAL_STRING)
        return fm_lexer_unexpected(&pattern.place, "a pattern in single quotes", err);
    const fm_like *like;
    fm_status status = fm_like_compile(&like, parser->arena, pattern.value.bytes, escape, err);
    if (status == FM_OK)
        return fm_test_like(out->test, like, err);
    fm_lexer_locate(&pattern.place, err);
    return status;
}

/* A column with no operator after it. */
static fm_status parse_bare_column(fm_expression *out, predicate_parser *parser,
                                   const fm_field *field, fm_error *err)
{
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    bool negated;
    if (accept_is(&negated, &parser->lexer, "NULL")) {
        out->negated = negated;
        out->test->of_null = FM_TRUE;
        return FM_OK;
    }
    if (field->type.kind != FM_BOOLEAN)
        return FM_LEXER_FAIL(&parser->lexer, err,
                             "'%s' is %s; expected a comparison, IN, BETWEEN, LIKE or IS NULL",
                             field->name, fm_type_label_of(&field->type).text);
    return fm_intervals_add_equal(&out->test->matching, (fm_value){.integer = 1}, err);
}

static fm_status parse_column_first(fm_expression *out, predicate_parser *parser, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    const fm_field *field;
    FM_TRY(parse_column(&field, parser, true, err));
    int accepted = accept_operator(lexer);
    if (accepted)
        return parse_comparison(out, parser, field, accepted, err);
    bool negated = fm_lexer_accept(lexer, "NOT");
    if (fm_lexer_accept(lexer, "IN"))
        FM_TRY(parse_in(out, parser, field, err));
    else if (fm_lexer_accept(lexer, "BETWEEN"))
        FM_TRY(parse_between(out, parser, field, err));
    else if (fm_lexer_accept(lexer, "LIKE"))
        FM_TRY(parse_like(out, parser, field, err));
    else if (negated)
        return fm_lexer_unexpected(lexer, "IN, BETWEEN or LIKE", err);
    else
        return parse_bare_column(out, parser, field, err);
    out->negated = negated;
    return FM_OK;
}

static fm_status parse_literal_first(fm_expression *out, predicate_parser *parser, fm_error *err)
{
    fm_literal left = {0};
    FM_TRY(parse_literal(&left, parser, err));
    *out = (fm_expression){.kind = FM_EXPRESSION_CONSTANT, .constant = FM_UNKNOWN};
    int accepted = accept_operator(&parser->lexer);
    if (!accepted) {
        if (left.kind == FM_LITERAL_BOOLEAN)
            out->constant = left.value.integer ? FM_TRUE : FM_FALSE;
        else if (left.kind != FM_LITERAL_NULL)
            return fm_lexer_unexpected(&parser->lexer, "a comparison with a column", err);
        return FM_OK;
    }
    if (fm_literal_starts(&parser->lexer, parser->row)) {
        fm_literal right = {0};
        FM_TRY(parse_literal(&right, parser, err));
        return fm_literals_compare(&out->constant, &left, accepted, &right, err);
    }
    const fm_field *field;
    FM_TRY(parse_column(&field, parser, false, err));
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    bool one_sided = !(accepted & FM_LESS) != !(accepted & FM_GREATER);
    return fm_test_compare(out->test, one_sided ? accepted ^ (FM_LESS | FM_GREATER) : accepted,
                           &left, err);
}

/* As in Spark, it is false of a null. */
static fm_status parse_isnan(fm_expression *out, predicate_parser *parser, fm_error *err)
{
    FM_TRY(fm_lexer_expect(&parser->lexer, "(", err));
    fm_lexer place = parser->lexer;
    const fm_field *field;
    FM_TRY(parse_column(&field, parser, false, err));
    if (field->type.kind == FM_BOOLEAN || field->type.kind > FM_DECIMAL)
        return FM_LEXER_FAIL(&place, err, "isnan is for numbers, but '%s' is %s", field->name,
                             fm_type_label_of(&field->type).text);
    FM_TRY(fm_test_new(out, &parser->scratch, field, err));
    fm_literal nan = {.kind = FM_LITERAL_NOT_FINITE, .place = place, .value.real = NAN};
    FM_TRY(fm_test_compare(out->test, FM_EQUAL | FM_NULL_SAFE, &nan, err));
    return fm_lexer_expect(&parser->lexer, ")", err);
}

static fm_status parse_primary(fm_expression *out, predicate_parser *parser, fm_error *err)
{
    fm_lexer *lexer = &parser->lexer;
    if (fm_lexer_is(lexer, "(")) {
        if (++parser->depth > DEEPEST)
            return FM_LEXER_FAIL(lexer, err, "brackets nest more than %d deep", DEEPEST);
        fm_lexer_advance(lexer);
        FM_TRY(parse_junction(out, parser, FM_EXPRESSION_OR, err));
        parser->depth--;
        return fm_lexer_expect(lexer, ")", err);
    }
    if (starts_call(lexer) && fm_lexer_accept(lexer, "isnan"))
        return parse_isnan(out, parser, err);
    if (fm_literal_starts(lexer, parser->row))
        return parse_literal_first(out, parser, err);
    return parse_column_first(out, parser, err);
}

static fm_status parse_factor(fm_expression *out, predicate_parser *parser, fm_error *err)
{
    bool negated = false;
    while (fm_lexer_accept(&parser->lexer, "NOT"))
        negated = !negated;
    FM_TRY(parse_primary(out, parser, err));
    bool is_not;
    bool is_false = accept_is(&is_not, &parser->lexer, "FALSE");
    if (is_false || accept_is(&is_not, &parser->lexer, "TRUE")) {
        fm_expression child = *out;
        child.negated ^= is_false;
        *out = (fm_expression){.kind = FM_EXPRESSION_IS_TRUE, .negated = is_not};
        FM_TRY(FM_PUSH(&out->children, &parser->scratch, child, err));
    }
    out->negated ^= negated;
    return FM_OK;
}

static fm_status parse_junction(fm_expression *out, predicate_parser *parser,
                                fm_expression_kind kind, fm_error *err)
{
    bool any = kind == FM_EXPRESSION_OR;
    *out = (fm_expression){.kind = kind};
    for (bool more = true; more;) {
        fm_expression child = {0};
        FM_TRY(any ? parse_junction(&child, parser, FM_EXPRESSION_AND, err)
                   : parse_factor(&child, parser, err));
        more = fm_lexer_accept(&parser->lexer, any ? "OR" : "AND");
        if (!more && !out->children.count)
            *out = child;
        else
            FM_TRY(FM_PUSH(&out->children, &parser->scratch, child, err));
    }
    return FM_OK;
}

fm_status fm_predicate_parse(const fm_predicate **out, fm_arena *arena, const char *text,
                             const fm_type *row, fm_error *err)
{
    *out = NULL;
    predicate_parser parser = {fm_lexer_of(text), row, arena, .scratch.ctx = arena->ctx};
    fm_expression expression;
    fm_status status = parse_junction(&expression, &parser, FM_EXPRESSION_OR, err);
    if (status == FM_OK && parser.lexer.kind != FM_TOKEN_END)
        status = fm_lexer_unexpected(&parser.lexer, "AND, OR or the end", err);
    if (status == FM_OK)
        status = fm_expression_lower(out, arena, &parser.scratch, &expression, err);
    fm_arena_release(&parser.scratch);
    return FM_WRAP(err, status, "reading the predicate");
}

fm_status fm_assignment_parse(const fm_field **field, fm_value *value, fm_arena *arena,
                              const char *text, const fm_type *row, fm_error *err)
{
    predicate_parser parser = {fm_lexer_of(text), row, arena, .scratch.ctx = arena->ctx};
    fm_literal literal = {0};
    fm_status status;
    FM_CHECK(parse_name(field, &parser, false, err));
    FM_CHECK(fm_lexer_expect(&parser.lexer, "=", err));
    FM_CHECK(parse_literal(&literal, &parser, err));
    if (parser.lexer.kind != FM_TOKEN_END)
        FM_CHECK(fm_lexer_unexpected(
            &parser.lexer, "the end; an assignment sets one column, so repeat --set", err));
    FM_CHECK(fm_literal_value(value, &parser.scratch, &literal, *field, err));
    FM_CHECK(fm_value_keep(value, fm_type_layout(&(*field)->type), arena, err));
done:
    if (status != FM_OK) {
        *field = NULL;
        *value = FM_NULL_VALUE;
    }
    fm_arena_release(&parser.scratch);
    return FM_WRAP(err, status, "reading the assignment");
}

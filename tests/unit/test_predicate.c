/* Predicates as readable cases. test_predicate_random.c compares them with a plain evaluator. */
#include "column/predicate.h"
#include "support/typed.h"

static const char columns[] =
    "b BOOLEAN, t TINYINT, i INT, l BIGINT NOT NULL, f FLOAT, d DOUBLE, m DECIMAL(5, 2), "
    "w DECIMAL(38, 0), day DATE, clock TIME(3), ts TIMESTAMP(3), ns TIMESTAMP_LTZ(9), "
    "sec TIMESTAMP(0), s STRING, v VARCHAR(2), c CHAR(3), y BYTES, `a b` INT, list ARRAY<INT>";

static const fm_predicate *parse(world *w, const fm_type *row, const char *text)
{
    const fm_predicate *predicate;
    ASSERT_OK(fm_predicate_parse(&predicate, &w->arena, text, row, &w->err));
    return predicate;
}

/* A leaf is its column, NULL if nulls pass, its intervals, and "like" or "unlike". */
static void show_leaf(world *w, fm_buf *out, const fm_condition *leaf)
{
    fm_buf_printf(out, "%s%s", leaf->field.name, leaf->null_passes ? " NULL" : "");
    for (size_t i = 0; i < leaf->interval_count; i++) {
        const fm_interval *interval = &leaf->intervals[i];
        const char *low =
            interval->low.is_null ? "" : typed_text(w, &leaf->field.type, interval->low);
        const char *high =
            interval->high.is_null ? "" : typed_text(w, &leaf->field.type, interval->high);
        fm_buf_printf(out, " %c%s", interval->low_excluded ? '(' : '[', low);
        if (interval->low.is_null || interval->high.is_null || strcmp(low, high) != 0)
            fm_buf_printf(out, "..%s", high);
        fm_buf_put_u8(out, interval->high_excluded ? ')' : ']');
    }
    if (leaf->like)
        fm_buf_put_text(out, leaf->like_negated ? " unlike" : " like");
}

static void show(world *w, fm_buf *out, const fm_predicate *predicate)
{
    bool all = predicate->kind == FM_PREDICATE_AND;
    if (predicate->kind == FM_PREDICATE_LEAF)
        show_leaf(w, out, &predicate->leaf);
    else if (!predicate->child_count)
        fm_buf_put_text(out, all ? "TRUE" : "FALSE");
    for (size_t i = 0; i < predicate->child_count; i++) {
        fm_buf_put_text(out, !i ? "{" : all ? " AND " : " OR ");
        show(w, out, &predicate->children[i]);
        fm_buf_put_text(out, i + 1 == predicate->child_count ? "}" : "");
    }
}

static void expect_shown(world *w, const char *text, const fm_predicate *predicate,
                         const char *wanted)
{
    fm_buf shown = {.ctx = w->ctx};
    show(w, &shown, predicate);
    if (strcmp(fm_buf_text(&shown), wanted) != 0)
        fail_msg("%s gave %s, not %s", text, fm_buf_text(&shown), wanted);
    fm_buf_release(&shown);
}

static void expect_cases(world *w, const char *const cases[][2], size_t count)
{
    fm_type row = typed_row(w, columns);
    for (size_t i = 0; i < count; i++)
        expect_shown(w, cases[i][0], parse(w, &row, cases[i][0]), cases[i][1]);
}

static void exact_numbers_compare_exactly(void **state)
{
    static const char *const cases[][2] = {
        {"i == 1", "i [1]"},
        {"I<>1", "i [..0] [2..]"},
        {"1 < \"i\"", "i [2..]"},
        {"-1 >= `a b`", "a b [..-1]"},
        {"i < 1.5", "i [..1]"},
        {"i > -1.5", "i [-1..]"},
        {"i >= 1e-999999", "i [1..]"},
        {"i <= -.001", "i [..-1]"},
        {"i = -0.0", "i [0]"},
        {"i = 1.5", "FALSE"},
        {"i != 1.5", "i [..]"},
        {"i = 1e30", "FALSE"},
        {"i < 1e999", "i [..]"},
        {"i = 12E+1 OR i = ' 7 ' OR i = +5L", "i [5] [7] [120]"},
        {"t > 127 OR t < -128", "FALSE"},
        {"t >= 127", "t [127]"},
        {"t < NaN AND t > -Infinity", "t [..]"},
        {"l = -9223372036854775808", "l [-9223372036854775808]"},
        {"l = 9007199254740993", "l [9007199254740993]"},
        {"l >= 9223372036854775807.000000000000000000000000000001", "FALSE"},
        {"m BETWEEN 1.005 AND 2", "m [1.01..2.00]"},
        {"m > 999.99", "FALSE"},
        {"w > 99999999999999999999999999999999999998.5",
         "w [99999999999999999999999999999999999999..]"},
        {"w > -1e38", "w [..]"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void reals_have_two_zeros_and_a_largest_nan(void **state)
{
    static const char *const cases[][2] = {
        {"d = 0", "d [-0.0..0.0]"},
        {"d < 0", "d [..-0.0)"},
        {"d > -0.0", "d (0.0..]"},
        {"d = NaN", "d [NaN]"},
        {"d > 'NaN' OR d < -Infinity", "FALSE"},
        {"d > 'Infinity'", "d (Infinity..]"},
        {"d = 1e999", "FALSE"},
        {"isnan(d)", "d [NaN]"},
        {"NOT isnan(f)", "f NULL [..NaN)"},
        {"isnan(i)", "FALSE"},
        {"f = 0.5", "f [0.5]"},
        {"f = 0.1", "FALSE"},
        {"f > 0.1", "f (0.099999994..]"},
        {"f = 0.1F", "f [0.1]"},
        {"f = '0.1'", "f [0.1]"},
        {"d = 0.1f", "d [0.10000000149011612]"},
        {"f > 1e39", "f (3.4028235e+38..]"},
        {"f > -1e-60", "f (-1e-45..]"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void times_compare_across_units(void **state)
{
    static const char *const cases[][2] = {
        {"day = '2013-01-01' OR day = DATE '1969-12-31'", "day [1969-12-31] [2013-01-01]"},
        {"day >= TIMESTAMP '2013-01-01 00:00:00.000000001'", "day [2013-01-02..]"},
        {"day < '1969-12-31 12:00'", "day [..1969-12-31]"},
        {"ts = date'2013-01-01'", "ts [2013-01-01 00:00:00]"},
        {"ts = '2013-01-01 00:00:00.0001'", "FALSE"},
        {"ts < '1969-12-31 23:59:59.9991'", "ts [..1969-12-31 23:59:59.999]"},
        {"ns = '2013-01-01T02:00:00.000000001+02:00'", "ns [2013-01-01 00:00:00.000000001Z]"},
        {"clock > TIME '10:00:00.0005' AND clock <= '11:00'", "clock [10:00:00.001..11:00:00]"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void strings_and_patterns(void **state)
{
    static const char *const cases[][2] = {
        {"s = 'it''s' OR s = 'o\\'k'", "s [it's] [o'k]"},
        {"s = '\\t\\n\\\\\\q\\%\\101\\u00e9\\uD83D\\uDE00\\U0001F600'", "s [\t\n\\q\\%Aé😀😀]"},
        {"s < ''", "FALSE"},
        {"v > 'too long'", "v (too long..]"},
        {"c = 'a '", "c [a] [a ] [a  ]"},
        {"c > 'a'", "c (a  ..]"},
        {"c = 'abcd'", "c [abcd]"},
        {"y IN (X'00fF', x'123', 'a', '0x62')", "y [0x00ff] [0x0123] [0x61] [0x62]"},
        {"s LIKE 'a\\_b'", "s [a_b]"},
        {"s LIKE 'ab%%'", "s [ab..ac)"},
        {"s LIKE '%'", "s [..]"},
        {"s NOT LIKE 'a%'", "s [..a) [b..]"},
        {"s LIKE 'a_%'", "s [a..b) like"},
        {"s NOT LIKE 'a%b'", "s [..] unlike"},
        {"s LIKE 'aé%éé' ESCAPE 'é'", "s [a%é]"},
        {"s LIKE '%x' AND s >= 'm'", "s [m..] like"},
        {"s LIKE '%x' AND s LIKE '%y%'", "{s [..] like AND s [..] like}"},
        {"s LIKE '%x' OR s = 'm'", "{s [..] like OR s [m]}"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void logic_has_three_values(void **state)
{
    static const char *const cases[][2] = {
        {"i = NULL OR NOT i = NULL OR NULL OR NOT NULL", "FALSE"},
        {"i IN (3, NULL, 1)", "i [1] [3]"},
        {"i NOT IN (1, NULL)", "FALSE"},
        {"i NOT BETWEEN NULL AND 5", "i [6..]"},
        {"s NOT LIKE NULL", "FALSE"},
        {"NOT i > 1", "i [..1]"},
        {"NOT NOT i > 1", "i [2..]"},
        {"i <=> NULL", "i NULL"},
        {"NOT 1 <=> i", "i NULL [..0] [2..]"},
        {"i IS NOT NULL", "i [..]"},
        {"b", "b [true]"},
        {"NOT b", "b [..false]"},
        {"b = 'false'", "b [false]"},
        {"b IS NOT FALSE", "b NULL [true]"},
        {"(i > 1) IS NOT TRUE", "i NULL [..1]"},
        {"1 = 1.0 AND 'a' < 'b' AND NULL <=> NULL AND TRUE", "TRUE"},
        {"1 = 0 OR i = 1", "i [1]"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void leaves_of_one_column_merge(void **state)
{
    static const char *const cases[][2] = {
        {"i >= 1 AND t = 0 AND (i <= 5 AND i <> 3)", "{i [1..2] [4..5] AND t [0]}"},
        {"i = 2 OR i = 1 OR i IS NULL", "i NULL [1..2]"},
        {"i < 1 AND t = 1 AND i > 1", "FALSE"},
        {"(b IN (TRUE, FALSE) OR b IS NULL) AND i = 1", "i [1]"},
        {"(d >= -Infinity) IS NOT FALSE AND i = 1", "i [1]"},
        {"i < 1 OR i >= 1", "i [..]"},
        {"i IS NULL OR t = 1 OR i IS NOT NULL", "TRUE"},
        {"d < 1 OR d > 1", "d [..1.0) (1.0..]"},
        {"i = 1 OR t = 2 AND l = 3", "{i [1] OR {t [2] AND l [3]}}"},
        {"NOT (i > 1 OR t > 2)", "{i [..1] AND t [..2]}"},
    };
    expect_cases(*state, cases, FM_COUNT_OF(cases));
}

static void a_column_may_be_named_like_a_literal(void **state)
{
    world *w = *state;
    fm_type row = typed_row(w, "nan INT, date DATE, x INT");
    const char *text = "NaN = 1 AND date = DATE '2020-01-01' AND x = 2";
    expect_shown(w, text, parse(w, &row, text), "{nan [1] AND date [2020-01-01] AND x [2]}");
    fm_ints ids = {0};
    ASSERT_OK(fm_predicate_fields(&ids, &w->arena, parse(w, &row, "x = 1 OR x = 2 AND nan = 3"),
                                  &w->err));
    assert_int_equal(ids.count, 2);
    assert_int_equal(ids.items[0], 2);
    assert_int_equal(ids.items[1], 0);
}

static void mistakes_are_explained(void **state)
{
    world *w = *state;
    static const struct {
        const char *text;
        fm_status status;
        const char *words;
    } cases[] = {
        {"", FM_INVALID, "at the end: expected a column name"},
        {"s = 'é' AND z = 1", FM_INVALID, "at character 13 (z = 1): there is no column 'z'; the"},
        {"s = \"JFK\"", FM_INVALID, "strings take single quotes"},
        {"s = JFK", FM_INVALID, "strings take single quotes"},
        {"s = 'JFK", FM_INVALID, "at character 5 ('JFK): this quote is never closed"},
        {"s = 1", FM_INVALID, "'s' is STRING; expected a string in single quotes"},
        {"i = 'one'", FM_INVALID, "'one' is not a valid INT"},
        {"i = 1.2.3", FM_INVALID, "expected a number"},
        {"i = DATE '2020-01-01'", FM_INVALID, "'i' is INT; expected a number"},
        {"b = 1", FM_INVALID, "expected TRUE or FALSE"},
        {"day = '2013-02-30'", FM_INVALID, "write a day that exists"},
        {"day = DATE '2013-01-01 10:00'", FM_INVALID, "write a day that exists"},
        {"y = X'0g'", FM_INVALID, "hexadecimal"},
        {"i", FM_INVALID, "'i' is INT; expected a comparison"},
        {"i IS TRUE", FM_INVALID, "expected a comparison"},
        {"i NOT = 1", FM_INVALID, "expected IN, BETWEEN or LIKE"},
        {"i IN ()", FM_INVALID, "expected a literal"},
        {"i BETWEEN 1, 2", FM_INVALID, "expected AND"},
        {"(i = 1", FM_INVALID, "at the end: expected )"},
        {"i = 1 t = 2", FM_INVALID, "expected AND, OR or the end"},
        {"1 = 'a'", FM_INVALID, "must be a column"},
        {"i LIKE '1%'", FM_INVALID, "LIKE is for strings"},
        {"s LIKE 'a\\\\'", FM_INVALID, "must come before %, _ or itself"},
        {"s LIKE 'a' ESCAPE ''", FM_INVALID, "exactly one character"},
        {"isnan(s)", FM_INVALID, "isnan is for numbers"},
        {"i = t", FM_UNSUPPORTED, "column against column"},
        {"lower(s) = 'a'", FM_UNSUPPORTED, "the function lower"},
        {"ts < now()", FM_UNSUPPORTED, "the function now"},
        {"i + 1 = 2", FM_UNSUPPORTED, "arithmetic"},
        {"day = 2013-01-01", FM_UNSUPPORTED, "a date takes single quotes"},
        {"i IN (SELECT 1)", FM_UNSUPPORTED, "subqueries"},
        {"list[0] = 1", FM_UNSUPPORTED, "nested columns"},
        {"list = NULL", FM_UNSUPPORTED, "'list' is ARRAY, for which only IS NULL"},
        {"1 = list IS NULL", FM_UNSUPPORTED, "'list' is ARRAY"},
    };
    fm_type row = typed_row(w, columns);
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        const fm_predicate *predicate;
        ASSERT_FAILS(fm_predicate_parse(&predicate, &w->arena, cases[i].text, &row, &w->err),
                     cases[i].status, cases[i].words);
        assert_null(predicate);
    }
}

static void long_and_deep_predicates(void **state)
{
    world *w = *state;
    fm_type row = typed_row(w, columns);
    fm_buf text = {.ctx = w->ctx};
    fm_buf_put_text(&text, "i IN (0");
    for (int i = 99999; i > 0; i--)
        fm_buf_printf(&text, ",%d", 2 * i);
    fm_buf_put_text(&text, ")");
    for (int i = 0; i < 20000; i++)
        fm_buf_printf(&text, " AND i <> %d", 4 * i);
    assert_int_equal(parse(w, &row, fm_buf_text(&text))->leaf.interval_count, 80000);

    text.size = 0;
    for (int i = 0; i < 100001; i++)
        fm_buf_put_text(&text, "NOT ");
    fm_buf_put_text(&text, "i > 0");
    expect_shown(w, "many NOTs", parse(w, &row, fm_buf_text(&text)), "i [..0]");

    text.size = 0;
    fm_buf_fill(&text, '(', 100000);
    const fm_predicate *predicate;
    ASSERT_FAILS(fm_predicate_parse(&predicate, &w->arena, fm_buf_text(&text), &row, &w->err),
                 FM_INVALID, "nest more than 100 deep");

    /* A matcher that backtracks would never finish this. */
    text.size = 0;
    fm_buf_put_text(&text, "s LIKE '");
    for (int i = 0; i < 60; i++)
        fm_buf_put_text(&text, "%a_");
    fm_buf_put_text(&text, "%b'");
    predicate = parse(w, &row, fm_buf_text(&text));
    text.size = 0;
    fm_buf_fill(&text, 'a', 5000);
    assert_false(fm_condition_passes(&predicate->leaf, &(fm_value){.bytes = fm_buf_view(&text)}));
    fm_buf_release(&text);
}

static void assignments(void **state)
{
    world *w = *state;
    static const char *const cases[][2] = {
        {"i = -3.0", "-3"},
        {"f = 0.1", "0.1"},
        {"d = -0.0", "-0.0"},
        {"d = NaN", "NaN"},
        {"m = '1.5'", "1.50"},
        {"v = 'éé'", "éé"},
        {"c = 'a'", "a"},
        {"b = TRUE", "true"},
        {"list = NULL", "NULL"},
        {"y = X'01'", "0x01"},
        {"ts = DATE '2020-01-01'", "2020-01-01 00:00:00"},
    };
    static const char *const mistakes[][2] = {
        {"i = 1.5", "'i' is INT and cannot hold this value"},
        {"t = 128", "out of range"},
        {"f = 1e39", "out of range"},
        {"m = 1000", "out of range"},
        {"v = 'abc'", "too long"},
        {"s = X'FF'", "not UTF-8"},
        {"sec = '2020-01-01 00:00:00.5'", "too many decimal places"},
        {"l = NULL", "'l' is NOT NULL"},
        {"i > 1", "expected ="},
        {"i = 1, t = 2", "repeat --set"},
    };
    fm_type row = typed_row(w, columns);
    const fm_field *field;
    fm_value value;
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        ASSERT_OK(fm_assignment_parse(&field, &value, &w->arena, cases[i][0], &row, &w->err));
        assert_true(fm_text_starts_with(cases[i][0], field->name));
        assert_string_equal(typed_text(w, &field->type, value), cases[i][1]);
    }
    for (size_t i = 0; i < FM_COUNT_OF(mistakes); i++)
        ASSERT_FAILS(fm_assignment_parse(&field, &value, &w->arena, mistakes[i][0], &row, &w->err),
                     FM_INVALID, mistakes[i][1]);
}

static void a_column_of_keys_becomes_a_leaf(void **state)
{
    world *w = *state;
    static const char *const cases[][6] = {
        {"k DOUBLE", "NaN", "NULL", "0", "NaN", "k [-0.0..0.0] [NaN]"},
        {"k INT", "5", "1", "2", "5", "k [1..2] [5]"},
        {"k CHAR(2)", "b ", "aa", "NULL", "b", "k [aa] [b] [b ]"},
        {"k STRING", "NULL", "NULL", "NULL", "NULL", "k"},
    };
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        const fm_field *field = typed_row(w, cases[i][0]).fields;
        fm_column keys;
        const fm_predicate *predicate;
        ASSERT_OK(fm_column_init(&keys, w->ctx, &field->type, &w->err));
        for (size_t j = 1; j < 5; j++)
            typed_append(w, &keys, cases[i][j]);
        ASSERT_OK(fm_predicate_in(&predicate, &w->arena, field, &keys, &w->err));
        fm_column_release(&keys);
        expect_shown(w, cases[i][0], predicate, cases[i][5]);
    }
}

static void bounds_prune_what_they_can(void **state)
{
    world *w = *state;
    static const struct {
        const char *text;
        const char *min;
        const char *max;
        int64_t null_count; /* of 10 rows */
        bool may_pass;
    } cases[] = {
        {"i IN (1, 9)", "2", "8", 0, false},  {"i IN (1, 8)", "2", "8", 0, true},
        {"i <> 2", "2", "2", 5, false},       {"i > 8", "NULL", "8", -1, false},
        {"i < 0", "NULL", "8", -1, true},     {"i IS NULL", "2", "8", 0, false},
        {"i IS NULL", "2", "8", -1, true},    {"i > 0", "NULL", "NULL", 10, false},
        {"d > 9", "2", "8", 0, true},         {"d BETWEEN 9 AND 10", "2", "8", 0, false},
        {"d = 1", "NaN", "NaN", 0, true},     {"d < 0", "0.0", "8", 0, false},
        {"s LIKE 'b%x'", "c", "d", 0, false}, {"s > 'd'", "c", "d", 0, false},
    };
    fm_type row = typed_row(w, columns);
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        const fm_condition *leaf = &parse(w, &row, cases[i].text)->leaf;
        fm_bounds bounds = {typed_value(w, &leaf->field.type, cases[i].min),
                            typed_value(w, &leaf->field.type, cases[i].max), cases[i].null_count,
                            10};
        if (fm_condition_may_pass(leaf, &bounds) != cases[i].may_pass)
            fail_msg("case %zu: %s", i, cases[i].text);
    }
}

typedef struct sweep {
    fm_type row;
    fm_batch batch;
} sweep;

static fm_status attempt_all(world *w, void *state)
{
    const sweep *given = state;
    const char *text = "(c IN ('a', 'b') OR y = '0x01' OR y = X'02' OR i NOT BETWEEN 1 AND 5) AND "
                       "(c LIKE 'a%b_') IS NOT TRUE";
    fm_arena arena = {.ctx = w->ctx};
    fm_buf rows = {.ctx = w->ctx};
    fm_ints ids = {0};
    const fm_predicate *predicate;
    const fm_field *field;
    fm_value value;
    fm_status status;
    FM_CHECK(fm_predicate_parse(&predicate, &arena, text, &given->row, &w->err));
    FM_CHECK(fm_predicate_fields(&ids, &arena, predicate, &w->err));
    FM_CHECK(fm_predicate_select(&rows, predicate, &given->row, &given->batch, &w->err));
    assert_int_equal(rows.size, given->batch.row_count * sizeof(uint32_t));
    FM_CHECK(fm_assignment_parse(&field, &value, &arena, "y = '0x01'", &given->row, &w->err));
    FM_CHECK(fm_predicate_in(&predicate, &arena, given->row.fields, given->batch.columns, &w->err));
done:
    fm_buf_release(&rows);
    fm_arena_release(&arena);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    world *w = *state;
    sweep given = {.row = typed_row(w, "c CHAR(3), y BYTES, i INT")};
    ASSERT_OK(fm_batch_init(&given.batch, w->ctx, &given.row, &w->err));
    for (given.batch.row_count = 0; given.batch.row_count < 8; given.batch.row_count++)
        for (size_t i = 0; i < given.row.field_count; i++)
            typed_append(w, &given.batch.columns[i], "7");
    world_sweep_allocations(w, attempt_all, &given);
    fm_batch_release(&given.batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(exact_numbers_compare_exactly),
        WORLD_TEST(reals_have_two_zeros_and_a_largest_nan),
        WORLD_TEST(times_compare_across_units),
        WORLD_TEST(strings_and_patterns),
        WORLD_TEST(logic_has_three_values),
        WORLD_TEST(leaves_of_one_column_merge),
        WORLD_TEST(a_column_may_be_named_like_a_literal),
        WORLD_TEST(mistakes_are_explained),
        WORLD_TEST(long_and_deep_predicates),
        WORLD_TEST(assignments),
        WORLD_TEST(a_column_of_keys_becomes_a_leaf),
        WORLD_TEST(bounds_prune_what_they_can),
        WORLD_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

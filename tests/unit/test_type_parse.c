#include "column/type_parse.h"
#include "support/typed.h"

static void expect_spelling(world *w, const fm_type *type, const char *spelling)
{
    fm_buf text = {.ctx = w->ctx};
    fm_type_format(&text, type);
    assert_string_equal(fm_buf_text(&text), spelling);
    fm_buf_release(&text);
}

static void types_get_paimons_spelling(void **state)
{
    world *w = *state;
    static const char *const cases[][2] = {
        {"boolean", "BOOLEAN"},
        {"TinyInt null", "TINYINT"},
        {" SMALLINT\tNOT\nNULL ", "SMALLINT NOT NULL"},
        {"integer", "INT"},
        {"BIGINT", "BIGINT"},
        {"FLOAT", "FLOAT"},
        {"double precision not null", "DOUBLE NOT NULL"},
        {"DECIMAL", "DECIMAL(10, 0)"},
        {"dec(5)", "DECIMAL(5, 0)"},
        {"numeric(38,38)", "DECIMAL(38, 38)"},
        {"CHAR", "CHAR(1)"},
        {"VARCHAR", "VARCHAR(1)"},
        {"VARCHAR(20)", "VARCHAR(20)"},
        {"VARCHAR(2147483647)", "STRING"},
        {"BINARY", "BINARY(1)"},
        {"VARBINARY(2147483647)", "BYTES"},
        {"DATE", "DATE"},
        {"TIME", "TIME(0)"},
        {"time(9) without time zone", "TIME(9)"},
        {"TIMESTAMP", "TIMESTAMP(6)"},
        {"TIMESTAMP(0) WITHOUT TIME ZONE NOT NULL", "TIMESTAMP(0) NOT NULL"},
        {"timestamp with local time zone", "TIMESTAMP(6) WITH LOCAL TIME ZONE"},
        {"TIMESTAMP_LTZ(3)", "TIMESTAMP(3) WITH LOCAL TIME ZONE"},
        {"blob", "BLOB"},
        {"variant not null", "VARIANT NOT NULL"},
        {"geometry(OGC:CRS84)", "GEOMETRY(OGC:CRS84)"},
        {"GEOGRAPHY('a (b)', spherical) NOT NULL", "GEOGRAPHY('a (b)', spherical) NOT NULL"},
        {"array<array<int not null>>", "ARRAY<ARRAY<INT NOT NULL>>"},
        {"MAP<STRING,DEC(3,1)> NOT NULL", "MAP<STRING, DECIMAL(3, 1)> NOT NULL"},
        {"MULTISET<DATE>", "MULTISET<DATE>"},
        {"VECTOR<FLOAT,3>", "VECTOR<FLOAT, 3>"},
        {"struct<a:int,`b c`:row(d date)>", "ROW<`a` INT, `b c` ROW<`d` DATE>>"},
    };
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        fm_type type = typed_type(w, cases[i][0]);
        fm_type again = typed_type(w, cases[i][1]);
        expect_spelling(w, &type, cases[i][1]);
        assert_true(fm_type_equal(&type, &again));
    }
}

static void maps_and_multisets_hold_one_row_of_two(void **state)
{
    world *w = *state;
    fm_type map = typed_type(w, "MAP<STRING, DATE>");
    fm_type multiset = typed_type(w, "MULTISET<DATE>");
    assert_int_equal(map.field_count, 1);
    assert_int_equal(map.fields[0].id, -1);
    expect_spelling(w, &map.fields[0].type, "ROW<`key` STRING, `value` DATE> NOT NULL");
    expect_spelling(w, &multiset.fields[0].type, "ROW<`key` DATE, `value` INT NOT NULL> NOT NULL");
}

static void mistakes_are_explained(void **state)
{
    world *w = *state;
    static const char *const cases[][2] = {
        {"", "at the end: expected a type, such as"},
        {"long", "no type LONG; write BIGINT"},
        {"ARRAY<TEXT>", "at character 7 (TEXT>): Paimon has no type TEXT; write STRING"},
        {"INT(11)", "INT takes no parameters"},
        {"INT UNSIGNED", "expected the end of the type"},
        {"INT NOT", "expected NULL"},
        {"DECIMAL(0)", "precision from 1 to 38"},
        {"DECIMAL(39, 2)", "precision from 1 to 38"},
        {"DECIMAL(5, 6)", "scale from 0 to 5"},
        {"DECIMAL(5, -1)", "scale from 0 to 5"},
        {"DECIMAL(5", "expected )"},
        {"CHAR(0)", "length from 1 to 2147483647"},
        {"VARCHAR(2147483648)", "length from 1 to 2147483647"},
        {"TIME(10)", "precision from 0 to 9"},
        {"TIMESTAMP WITH TIME ZONE", "write WITH LOCAL TIME ZONE"},
        {"GEOMETRY(a", "expected )"},
        {"ARRAY", "expected <"},
        {"MAP<INT>", "expected ,"},
        {"VECTOR<STRING, 2>", "a VECTOR holds"},
        {"VECTOR<INT, 0>", "length from 1"},
        {"ROW<a INT, a INT>", "two columns named 'a'"},
    };
    fm_type type;
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++)
        ASSERT_FAILS(fm_type_parse(&type, &w->arena, cases[i][0], &w->err), FM_INVALID,
                     cases[i][1]);
    fm_buf deep = {.ctx = w->ctx};
    for (int i = 0; i < 100000; i++)
        fm_buf_put_text(&deep, "ARRAY<");
    ASSERT_FAILS(fm_type_parse(&type, &w->arena, fm_buf_text(&deep), &w->err), FM_INVALID,
                 "nest more than 64 deep");
    fm_buf_release(&deep);
}

static void column_lists(void **state)
{
    world *w = *state;
    fm_type row;
    ASSERT_OK(fm_type_parse_columns(
        &row, &w->arena, "id BIGINT NOT NULL, `a ``b` DEC(3, 1), \"date\" DATE, größe INT",
        &w->err));
    expect_spelling(w, &row,
                    "ROW<`id` BIGINT NOT NULL, `a ``b` DECIMAL(3, 1), `date` DATE, `größe` INT> "
                    "NOT NULL");
    assert_int_equal(row.fields[3].id, -1);
    static const char *const mistakes[][2] = {
        {"", "expected a column name"},
        {"a INT,", "at the end: expected a column name"},
        {"a, b INT", "at character 2 (, b INT): expected a type"},
        {"a INT b INT", "expected a comma"},
        {"a INT, `a` DATE", "at character 8 (`a` DATE): there are two columns named 'a'"},
        {"a INT NOT NULL PRIMARY KEY", "primary-key tables are not supported"},
        {"a INT, primary key (a)", "primary-key tables are not supported"},
        {"primary INT key", "expected a comma"},
        {"`` INT", "not empty"},
        {"\xFF INT", "must be UTF-8"},
        {"`a INT", "never closed"},
    };
    for (size_t i = 0; i < FM_COUNT_OF(mistakes); i++)
        ASSERT_FAILS(fm_type_parse_columns(&row, &w->arena, mistakes[i][0], &w->err), FM_INVALID,
                     mistakes[i][1]);
}

static fm_status attempt_parse(world *w, void *state)
{
    (void)state;
    fm_arena arena = {.ctx = w->ctx};
    fm_type row;
    fm_status status = fm_type_parse_columns(
        &row, &arena, "a MAP<INT, ROW<`b` VECTOR<INT, 2>>>, c GEOMETRY(x)", &w->err);
    fm_arena_release(&arena);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    world_sweep_allocations(*state, attempt_parse, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(types_get_paimons_spelling), WORLD_TEST(maps_and_multisets_hold_one_row_of_two),
        WORLD_TEST(mistakes_are_explained),     WORLD_TEST(column_lists),
        WORLD_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/text_cases.h"
#include "text/json_scan.h"
#include "text/window.h"

#define AS_JSON                                                                                    \
    {                                                                                              \
        .label = "in.jsonl"                                                                        \
    }
#define AS_UPDATE                                                                                  \
    {                                                                                              \
        .is_update = true                                                                          \
    }

static void every_layout_gives_the_same_rows(void **state)
{
    static const char *const files[] = {
        "{`a`:1,`b`:`é😀/`}\n{`a`:2,`b`:null}\n",
        "\xEF\xBB\xBF\r\n{`a`:1,`b`:`\\u00E9\\ud83d\\ude00\\/`}\r "
        "\r\n\xEF\xBB\xBF{`b`:null,`\\u0061`:2}",
        "{\n  `a`: 1,\n  `b`: `é😀/`\n}{`a`:2}",
        " [ {`a`:1,`b`:`é😀/`} ,\n{`a`:2}\n]\n",
    };
    for (size_t i = 0; i < 2 * FM_COUNT_OF(files); i++) {
        text_case one = {i % 2 ? "a INT, b STRING" : NULL, files[i / 2],
                         "{`a`:1,`b`:`é😀/`}\n{`a`:2,`b`:null}\n"};
        text_cases_check(*state, &one, 1);
    }
}

static void inference_loses_nothing(void **state)
{
    static const text_case cases[] = {
        {NULL, "{`a`:9007199254740993,`b`:18446744073709551616,`c`:0.1234567890123456789012}",
         "{`a`:9007199254740993,`b`:18446744073709551616,`c`:0.1234567890123456789012}\n",
         .inferred = "a BIGINT, b DECIMAL(38, 0), c DECIMAL(38, 22)"},
        {NULL, "{`a`:`007`,`b`:`12`,`c`:`true`,`d`:`2026-03-04`,`e`:`NA`,`f`:null}",
         "{`a`:`007`,`b`:`12`,`c`:`true`,`d`:`2026-03-04`,`e`:`NA`,`f`:null}\n",
         "'12' on line 1 is in quotes",
         .inferred = "a STRING, b STRING, c STRING, d DATE, e STRING, f STRING"},
        {NULL, "{`a`:1}{`a`:-0.0}{`a`:NaN}{`a`:`-Infinity`,`late`:true}",
         "{`a`:1.0,`late`:null}\n{`a`:-0.0,`late`:null}\n{`a`:`NaN`,`late`:null}\n"
         "{`a`:`-Infinity`,`late`:true}\n"},
        {NULL, "{`a`:12e3,`b`:[25E2]}", "{`a`:12000.0,`b`:[2500.0]}\n",
         .inferred = "a DOUBLE, b ARRAY<DOUBLE>"},
        {NULL, "{`a`:1.50}\n{`a`:`x`}", "{`a`:`1.50`}\n{`a`:`x`}\n", "is STRING, as 'x' on line 2"},
        {NULL, "{`a`:[1, 2]}{`a`:3}", "{`a`:`[1, 2]`}\n{`a`:`3`}\n", "no one structure"},
        {NULL, "{`a`:{}}", "{`a`:`{}`}\n", "its objects are empty"},
        {NULL, "{`a`:[[]],`o`:{`x`:1}}{`a`:[null,[1,2.5]],`o`:{`y`:[{`z`:`s`}]}}",
         "{`a`:[[]],`o`:{`x`:1,`y`:null}}\n{`a`:[null,[1.0,2.5]],`o`:{`x`:null,`y`:[{`z`:`s`}]}}"
         "\n"},
        {NULL, "{`o`:{`d`:`3/4/2026`}}", NULL, "line 1, key 'o.d': '3/4/2026' could be"},
        {NULL, "{`d`:`3/4/2026`}{`d`:`13/4/2026`}", "{`d`:`2026-04-03`}\n{`d`:`2026-04-13`}\n",
         "with the day first"},
    };
    text_cases_check(*state, cases, FM_COUNT_OF(cases));
}

static void values_take_the_types_of_the_table(void **state)
{
    static const text_case cases[] = {
        {"a INT, b DOUBLE, c STRING, d INT", "{`A`:`12`,`b`:`1,5`,`c`:{`x`:1e400},`d`:`NA`}",
         "{`a`:12,`b`:1.5,`c`:`{\\`x\\`:1e400}`,`d`:null}\n", "decimal comma"},
        {"a DOUBLE", "{`a`:1.234}", "{`a`:1.234}\n", NULL, {.spelling = {','}}},
        {"y BYTES", "{`y`:`\\ud7ff\\ud83d\\ude00`}", "{`y`:`0xed9fbff09f9880`}\n"},
        {"a INT, b INT", "{`a`:1}", "{`a`:1,`b`:null}\n", "no record has 'b'"},
        {"a INT", "", "", NULL, AS_JSON},
        {"a INT", "[ ]\n", ""},
        {"m MAP<INT, STRING>", "{`m`:{`1`:`a`}}{`m`:[[1,`a`],[null,`b`]]}{`m`:[{`key`:1}]}{`m`:[]}",
         "{`m`:{`1`:`a`}}\n{`m`:[[1,`a`],[null,`b`]]}\n{`m`:{`1`:null}}\n{`m`:{}}\n"},
        {"m MAP<DATE, DATE>", "{`m`:{`13/4/2026`:`4/13/2026`}}{`m`:[[`1/2/2026`,`1/2/2026`]]}",
         "{`m`:{`2026-04-13`:`2026-04-13`}}\n{`m`:{`2026-02-01`:`2026-01-02`}}\n", "month first"},
        {"m MULTISET<STRING>", "{`m`:[`a`,`b`,`a`]}{`m`:{`a`:3}}",
         "{`m`:{`a`:2,`b`:1}}\n{`m`:{`a`:3}}\n"},
        {"v VECTOR<FLOAT, 2>, b BLOB", "{`v`:[0.1,2],`b`:`0xCAFE`}{}",
         "{`v`:[0.1,2.0],`b`:`0xcafe`}\n{`v`:null,`b`:null}\n"},
        {"a INT, b INT, c INT", "{`c`:1,`a`:2}{`a`:3,`c`:null}",
         "{`c`:1,`a`:2}\n{`c`:null,`a`:3}\n", NULL, AS_UPDATE},
    };
    text_cases_check(*state, cases, FM_COUNT_OF(cases));
}

static void faults_name_the_line_and_the_key(void **state)
{
    static const char table[] = "a INT, r ROW<x INT NOT NULL, y INT>, v VECTOR<FLOAT, 2>, "
                                "m MAP<INT, INT>, s STRING, y BYTES";
    static const text_case cases[] = {
        {table, "{`a`:1}\n{`a`:1.5}", NULL, "in.csv, line 2, key 'a': '1.5' is not a valid INT"},
        {table, "{`a`:1,\n`A`:2}", NULL, "line 2, key 'A': the record has this key twice"},
        {NULL, "{`a`:1,`a`:2}", NULL, "key 'a': the record has this key twice"},
        {NULL, "{`r`:{`x`:1,`x`:2}}", NULL, "key 'r': the key 'x' comes twice"},
        {table, "{`m`:{`1`:1,`01`:2}}", NULL, "key 'm': the key 1 comes twice"},
        {table, "{`b`:1}", NULL, "key 'b': there is no column 'b'"},
        {table, "{`r`:{\n`x`:\n`z`}}", NULL, "line 3, key 'r.x': 'z' is not a valid INT"},
        {table, "{`r`:{}}", NULL, "key 'r.x': it is NOT NULL"},
        {table, "{`r`:{`z`:1}}", NULL, "has no member 'z'"},
        {table, "{`r`:[]}", NULL, "write an object"},
        {table, "{`v`:[1]}", NULL, "the array has 1 values, but the column is VECTOR"},
        {table, "{`v`:[1,null]}", NULL, "it holds a null"},
        {table, "{`m`:[[1]]}", NULL, "write each entry as [key, value]"},
        {table, "{`y`:5}", NULL, "write a string"},
        {table, "{`s`:`\\ud83d`}", NULL, "key 's': '\\ud83d' has half of a surrogate pair"},
        {table, "{`y`:`\\ud7ff\\udc80`}", NULL, "key 'y': '\\ud7ff\\udc80' has half of a"},
        {table, "{`s`:`a\\q`}", NULL, "key 's': this is not JSON: an escape"},
        {table, "{`s`:`a\n{`a`:1}", NULL, "line 1, key 's': the JSON ends where a closing quote"},
        {table, "{`a`:1,\n{`a`:1}", NULL, "(the record starts on line 1)"},
        {table, "{`a`:007}", NULL, "a comma or } must come in place of '07}'"},
        {table, "{`a`:1,}", NULL, "a key in double quotes must come"},
        {table, "{`a`:1}\n[1]", NULL, "line 2: a JSON object, which is one row, must come"},
        {table, "[{`a`:1},]", NULL, "must come in place of ']'"},
        {table, "[{`a`:1}", NULL, "the array is never closed"},
        {table, "[{`a`:1}]{}", NULL, "the end of the file must come"},
        {NULL, "{``:1}", NULL, "cannot name a column"},
        {NULL, "{}", NULL, "has no record with a key"},
        {table, "{`a`:1,`s`:`x`}\n{`a`:2}", NULL,
         "line 2, key 's': the record lacks this key; in an update every record", AS_UPDATE},
        {table, "{`a`:1}\n{`a`:2,`s`:`x`}", NULL, "key 's': the first record lacks", AS_UPDATE},
        {table, "{`r`:{`x`:1}}", NULL, "it lacks the member 'y'", AS_UPDATE},
    };
    text_cases_check(*state, cases, FM_COUNT_OF(cases));
}

static void depth_and_size_are_bounded(void **state)
{
    world *w = *state;
    fm_buf file = {.ctx = w->ctx};
    fm_buf_put_text(&file, "{\"a\":");
    fm_buf_fill(&file, '[', FM_JSON_DEEPEST - 1);
    fm_buf_fill(&file, ']', FM_JSON_DEEPEST - 1);
    fm_buf_put_text(&file, "}");
    text_case_check(w, &(text_case){.words = "inferred to a depth of 30"}, fm_buf_view(&file));
    file.size = strlen("{\"a\":");
    fm_buf_fill(&file, '[', 100000);
    text_case_check(w, &(text_case){.words = "nest more than 100 deep"}, fm_buf_view(&file));
    file.size = 0;
    for (int i = 0; i <= 10000; i++)
        fm_buf_printf(&file, "{\"m\":{\"%d\":1}}\n", i);
    text_case_check(w, &(text_case){.words = "with a MAP column"}, fm_buf_view(&file));
    fm_buf_release(&file);
}

static void the_window_may_end_at_any_byte(void **state)
{
    world *w = *state;
    static const char tail[] = "\r\n{\"s\":\"\\ud83d\\ude00\",\"d\":-Infinity} ,{\"d\":1.5e1}]\r\n";
    fm_buf file = {.ctx = w->ctx};
    for (size_t inside = 0; inside < sizeof tail; inside++) {
        file.size = 0;
        fm_buf_put_text(&file, "[");
        fm_buf_fill(&file, ' ', FM_TEXT_READ_BYTES - inside - 1);
        fm_buf_put_text(&file, tail);
        text_case one = {"s STRING, d DOUBLE", NULL,
                         "{`s`:`😀`,`d`:`-Infinity`}\n{`s`:null,`d`:15.0}\n", NULL, AS_JSON};
        if (inside % 8 == 1) {
            fm_buf_put_text(&file, "x");
            one.rows = NULL;
            one.words = "line 3:";
        }
        text_case_check(w, &one, fm_buf_view(&file));
    }
    fm_buf_release(&file);
}

/* All rows are on one line, so only their order tells which were handed out before the comma. */
static void a_late_decimal_comma_never_gives_a_column_two_spellings(void **state)
{
    world *w = *state;
    fm_buf file = {.ctx = w->ctx};
    fm_buf rows = {.ctx = w->ctx};
    for (size_t i = 1; i < FM_BATCH_ROWS; i++) {
        fm_buf_put_text(&file, "{}");
        fm_buf_put_text(&rows, "{`v`:null}\n");
    }
    size_t last_at = file.size + strlen("{\"v\":[\"");
    fm_buf_put_text(&file, "{\"v\":[\"00001\"]}{\"v\":[\"1.234\",\"2,5\"]}");
    fm_buf_put_text(&rows, "{`v`:[1.0]}\n{`v`:[1234.0,2.5]}\n");
    text_case one = {"v ARRAY<DOUBLE>", NULL, fm_buf_text(&rows), "with a decimal comma"};
    text_case_check(w, &one, fm_buf_view(&file));
    memcpy(file.data + last_at, "5.678", 5);
    one.rows = NULL;
    one.words = "line 1, key 'v[]': '5.678' could be 5678 or 5.678; add --decimal-comma";
    text_case_check(w, &one, fm_buf_view(&file));
    fm_buf_release(&file);
    fm_buf_release(&rows);
}

static void a_key_that_appears_after_the_survey_is_refused(void **state)
{
    world *w = *state;
    const char *path = world_path(w, "in");
    const char *rows;
    fm_source *source;
    fm_buf file = {.ctx = w->ctx};
    fm_buf_put_text(&file, "{\"a\":1}");
    fm_buf_fill(&file, ' ', FM_TEXT_READ_BYTES);
    fm_buf_put_text(&file, "{\"a\":2}");
    ASSERT_OK(w->storage->ops->replace(w->storage, path, fm_buf_view(&file), &w->err));
    ASSERT_OK(
        fm_text_source_open(&source, w->storage, path, file.size, &(fm_text_options){0}, &w->err));
    file.data[file.size - strlen("a\":2}")] = 'b';
    ASSERT_OK(w->storage->ops->replace(w->storage, path, fm_buf_view(&file), &w->err));
    fm_buf_release(&file);
    ASSERT_FAILS(rows_as_text(&rows, w, source, FM_TEXT_JSONL), FM_IO,
                 "key 'b': the file changed while it was read");
}

typedef struct sample {
    const char *path;
    fm_bytes content;
    const fm_type *known;
} sample;

static fm_status read_sample(world *w, void *state)
{
    const sample *file = state;
    fm_source *source;
    FM_TRY(fm_text_source_open(&source, w->storage, file->path, file->content.size,
                               &(fm_text_options){file->known}, &w->err));
    fm_buf text = {.ctx = w->ctx};
    fm_status status = write_and_free(&text, w, source, FM_TEXT_JSONL);
    if (status == FM_OK)
        assert_true(fm_bytes_equal(fm_buf_view(&text), file->content));
    fm_buf_release(&text);
    return status;
}

static void survives_failed_allocations(void **state)
{
    world *w = *state;
    sample file = {world_path(w, "in"), fm_bytes_of("{\"m\":{\"1\":[\"\\n\"],\"2\":[]}}\n")};
    ASSERT_OK(fm_storage_put(w->storage, file.path, file.content, &w->err));
    world_sweep_allocations(w, read_sample, &file);
    file.known = columns_of(w, "m MAP<INT, ARRAY<STRING>>");
    world_sweep_allocations(w, read_sample, &file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(every_layout_gives_the_same_rows),
        WORLD_TEST(inference_loses_nothing),
        WORLD_TEST(values_take_the_types_of_the_table),
        WORLD_TEST(faults_name_the_line_and_the_key),
        WORLD_TEST(depth_and_size_are_bounded),
        WORLD_TEST(the_window_may_end_at_any_byte),
        WORLD_TEST(a_late_decimal_comma_never_gives_a_column_two_spellings),
        WORLD_TEST(a_key_that_appears_after_the_survey_is_refused),
        WORLD_TEST(survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

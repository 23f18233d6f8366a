#include <errno.h>

#include "column/arrow.h"
#include "support/as_text.h"

static const char every_type[] =
    "b BOOLEAN, t TINYINT NOT NULL, h SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, "
    "m DECIMAL(9, 2), w DECIMAL(38, 0), day DATE, at TIME(3), ms TIMESTAMP(3), ns TIMESTAMP(9), "
    "z TIMESTAMP(6) WITH LOCAL TIME ZONE, s STRING, y BYTES";
static const char every_value[] =
    "b,t,h,i,l,f,d,m,w,day,at,ms,ns,z,s,y\n"
    ",1,,,,,,,,,,,,,,\n"
    "true,2,3,4,5,0.5,0.25,-1.50,18446744073709551616,1970-01-03,00:00:01,1970-01-01 00:00:02,"
    "1969-12-31 23:59:59.999999999,1970-01-01 00:00:03Z,abc,0x00ff\n";

static struct ArrowArrayStream stream_of(world *w, const char *columns, const char *content)
{
    struct ArrowArrayStream stream;
    fm_source *source = source_of_csv(w, columns, content);
    ASSERT_OK(fm_arrow_export(&stream, w->ctx, source, &source->row, &w->err));
    return stream;
}

static void every_type_has_its_arrow_layout(void **state)
{
    /* The format, and the bytes of the second row. */
    const struct {
        const char *format;
        const void *value;
        size_t width;
    } expected[] = {
        {"b"},
        {"c", &(int8_t){2}, 1},
        {"s", &(int16_t){3}, 2},
        {"i", &(int32_t){4}, 4},
        {"l", &(int64_t){5}, 8},
        {"f", &(float){0.5F}, 4},
        {"g", &(double){0.25}, 8},
        {"d:9,2", (int64_t[]){-150, -1}, 16},
        {"d:38,0", (int64_t[]){0, 1}, 16},
        {"tdD", &(int32_t){2}, 4},
        {"ttm", &(int32_t){1000}, 4},
        {"tsm:", &(int64_t){2000}, 8},
        {"tsn:", &(int64_t){-1}, 8},
        {"tsu:UTC", &(int64_t){3000000}, 8},
        {"u"},
        {"z"},
    };
    struct ArrowArrayStream stream = stream_of(*state, every_type, every_value);
    struct ArrowSchema schema;
    struct ArrowArray array;
    struct ArrowArray end;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &array), 0);
    for (int again = 0; again < 2; again++)
        assert_true(stream.get_next(&stream, &end) == 0 && !end.release);
    stream.release(&stream);
    assert_true(!stream.release);

    assert_string_equal(schema.format, "+s");
    assert_true(schema.n_children == 16 && array.n_children == 16 && array.length == 2);
    for (size_t i = 0; i < FM_COUNT_OF(expected); i++) {
        const struct ArrowArray *child = array.children[i];
        assert_string_equal(schema.children[i]->format, expected[i].format);
        assert_int_equal(schema.children[i]->flags, i == 1 ? 0 : ARROW_FLAG_NULLABLE);
        assert_int_equal(child->n_buffers, i < 14 ? 2 : 3);
        assert_int_equal(child->null_count, i != 1);
        assert_true(i == 1 ? !child->buffers[0] : (*(const uint8_t *)child->buffers[0] & 3) == 2);
        if (expected[i].width)
            assert_memory_equal((const uint8_t *)child->buffers[1] + expected[i].width,
                                expected[i].value, expected[i].width);
    }
    assert_true(fm_bit_get(array.children[0]->buffers[1], 1));
    assert_memory_equal(array.children[14]->buffers[1], ((int32_t[]){0, 0, 3}), 12);
    assert_memory_equal(array.children[14]->buffers[2], "abc", 3);
    schema.release(&schema);
    array.release(&array);
    assert_true(!schema.release && !array.release);
}

static void a_child_outlives_its_parent_stream_and_context(void **state)
{
    world *w = *state;
    fm_context *ctx;
    ASSERT_OK(fm_context_new(&ctx, &w->ctx->hooks, 1, 0, &w->err));
    struct ArrowArrayStream stream;
    fm_source *source = source_of_csv(w, "b INT", "a,b\nx,7\n");
    ASSERT_OK(fm_arrow_export(&stream, ctx, source, &source->row, &w->err));
    fm_context_release(ctx);
    struct ArrowSchema schema;
    struct ArrowArray array;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &array), 0);
    struct ArrowSchema field = *schema.children[1];
    struct ArrowArray column = *array.children[1];
    schema.children[1]->release = NULL;
    array.children[1]->release = NULL;
    schema.release(&schema);
    array.release(&array);
    stream.release(&stream);
    assert_string_equal(field.name, "b");
    field.release(&field);
    assert_int_equal(fm_load_u32(column.buffers[1]), 7);
    column.release(&column);
}

static void expect_failure(struct ArrowArrayStream stream, int code, const char *words)
{
    for (int again = 0; again < 2; again++) {
        struct ArrowArray array;
        assert_int_equal(stream.get_next(&stream, &array), code);
        assert_true(!array.release);
        assert_non_null(strstr(stream.get_last_error(&stream), words));
    }
    stream.release(&stream);
}

static void errors_reach_the_consumer(void **state)
{
    world *w = *state;
    expect_failure(stream_of(w, "a INT", "a\nx\n"), EINVAL, "line 2, column 'a'");
    expect_failure(stream_of(w, "t TIMESTAMP(7)", "a,t\n1,9999-12-31\n"), ENOSYS,
                   "column 't' holds 9999-12-31 00:00:00, but Arrow's nanosecond");
    fm_source *nested = source_of_csv(w, "a INT", "a\n");
    fm_field unknown = {0, "m", {FM_OPAQUE, .text = "TENSOR"}};
    nested->row = fm_type_row(&unknown, 1);
    struct ArrowArrayStream stream;
    ASSERT_FAILS(fm_arrow_export(&stream, w->ctx, nested, &nested->row, &w->err), FM_UNSUPPORTED,
                 "column 'm' has the type TENSOR");
    stream = stream_of(w, "a INT", "a\n1\n");
    w->ctx->cancelled = true;
    expect_failure(stream, ECANCELED, "cancelled");
}

typedef struct sample {
    const char *path;
    fm_text_options options;
} sample;

static fm_status export_and_import(world *w, void *state)
{
    const sample *file = state;
    fm_source *source;
    struct ArrowArrayStream stream;
    FM_TRY(fm_text_source_open(&source, w->storage, file->path, strlen(every_value), &file->options,
                               &w->err));
    FM_TRY(fm_arrow_export(&stream, w->ctx, source, &source->row, &w->err));
    FM_TRY(fm_arrow_import(&source, w->ctx, &stream, &w->err));
    assert_true(fm_type_equal(&source->row, file->options.known));
    fm_buf text = {.ctx = w->ctx};
    fm_status status = write_and_free(&text, w, source, FM_TEXT_CSV);
    if (status == FM_OK)
        assert_true(fm_bytes_equal(fm_buf_view(&text), fm_bytes_of(every_value)));
    fm_buf_release(&text);
    return status;
}

static void a_round_trip_survives_failed_allocations(void **state)
{
    world *w = *state;
    sample file = {world_path(w, "in.csv"), {.known = columns_of(w, every_type)}};
    ASSERT_OK(fm_storage_put(w->storage, file.path, fm_bytes_of(every_value), &w->err));
    world_sweep_allocations(w, export_and_import, &file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(every_type_has_its_arrow_layout),
        WORLD_TEST(a_child_outlives_its_parent_stream_and_context),
        WORLD_TEST(errors_reach_the_consumer),
        WORLD_TEST(a_round_trip_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "column/roaring.h"
#include "support/index_rig.h"

static void add(world *w, fm_rowset *set, int64_t first, int64_t last)
{
    ASSERT_OK(fm_rowset_add(set, (fm_range){first, last}, &w->err));
}

static fm_status decode64(fm_rowset *out, fm_cursor *cursor, fm_error *err)
{
    return fm_roaring_read(out, cursor, &(fm_roaring_reading){.is_64_bit = true}, err);
}

/* An array, a bitset, and a run over three containers and two buckets. */
static fm_rowset every_container(world *w)
{
    fm_rowset set = {.ctx = w->ctx};
    add(w, &set, 0, 0);
    add(w, &set, 65535, 65536);
    for (int64_t id = 70000; id < 85000; id += 3)
        add(w, &set, id, id + id % 2);
    add(w, &set, UINT32_MAX - 70000, (int64_t)UINT32_MAX + 10);
    add(w, &set, INT64_MAX - 5, INT64_MAX);
    return set;
}

static fm_status round_trip(world *w, void *state)
{
    const fm_rowset *set = state;
    fm_buf bytes = {.ctx = w->ctx};
    fm_rowset back = {.ctx = w->ctx};
    fm_roaring64_encode(&bytes, set);
    fm_cursor cursor = fm_cursor_of(fm_buf_view(&bytes));
    fm_status status;
    FM_CHECK(fm_buf_status(&bytes, &w->err));
    FM_CHECK(decode64(&back, &cursor, &w->err));
    assert_int_equal(fm_cursor_left(&cursor), 0);
    assert_int_equal(back.count, set->count);
    assert_memory_equal(back.runs, set->runs, set->count * sizeof *set->runs);
done:
    fm_buf_release(&bytes);
    fm_rowset_release(&back);
    return status;
}

static void a_set_survives_unless_memory_runs_out(void **state)
{
    world *w = *state;
    fm_rowset set = every_container(w);
    world_sweep_allocations(w, round_trip, &set);
    fm_rowset_release(&set);
}

static fm_status write_in_order(world *w, void *state)
{
    const fm_rowset *set = state;
    fm_roaring_writer writer = fm_roaring_writer_start(w->ctx);
    fm_buf wanted = {.ctx = w->ctx};
    fm_status status;
    for (size_t i = 0; i < set->count; i++)
        FM_CHECK(fm_roaring_writer_add(&writer, set->runs[i], &w->err));
    FM_CHECK(fm_roaring_writer_finish64(&writer, &w->err));
    fm_roaring64_encode(&wanted, set);
    FM_CHECK(fm_buf_status(&wanted, &w->err));
    assert_int_equal(fm_roaring_writer_size_bytes(&writer), wanted.size);
    assert_memory_equal(writer.head.data, wanted.data, writer.head.size);
    assert_memory_equal(writer.containers.data, wanted.data + writer.head.size,
                        writer.containers.size);
done:
    fm_roaring_writer_release(&writer);
    fm_buf_release(&wanted);
    return status;
}

static void the_writer_gives_the_same_bytes(void **state)
{
    world *w = *state;
    fm_rowset set = every_container(w);
    set.runs[--set.count - 1].last = UINT32_MAX;
    world_sweep_allocations(w, write_in_order, &set);
    for (set.count = 0; set.count < 3; set.count++)
        world_sweep_allocations(w, write_in_order, &set);
    fm_rowset_release(&set);
}

static void small_sets_have_known_bytes(void **state)
{
    world *w = *state;
    fm_rowset set = {.ctx = w->ctx};
    fm_buf bytes = {.ctx = w->ctx};
    fm_roaring64_encode(&bytes, &set);
    fm_roaring_encode(&bytes, &set);
    rig_assert_hex(fm_buf_view(&bytes), "0000000000000000 3a300000 00000000");

    bytes.size = 0;
    add(w, &set, 1, 3); /* as a run it would be no smaller */
    fm_roaring_encode(&bytes, &set);
    rig_assert_hex(fm_buf_view(&bytes), "3a300000 01000000 0000 0200 10000000 0100 0200 0300");

    bytes.size = 0;
    add(w, &set, 4, 4);
    fm_roaring_encode(&bytes, &set);
    rig_assert_hex(fm_buf_view(&bytes), "3b300000 01 0000 0300 0100 0100 0300");
    fm_buf_release(&bytes);
    fm_rowset_release(&set);
}

/* Decodes a copy of exactly this size, so that the sanitizer sees a read past it. */
static fm_status decode(world *w, const uint8_t *data, size_t size)
{
    uint8_t *copy = fm_alloc(w->ctx, size, 1);
    assert_non_null(copy);
    fm_copy(copy, data, size);
    fm_cursor cursor = fm_cursor_of((fm_bytes){copy, size});
    fm_rowset set = {.ctx = w->ctx};
    fm_status status = decode64(&set, &cursor, &w->err);
    assert_false(set.unsorted);
    fm_rowset_release(&set);
    fm_free(w->ctx, copy);
    return status;
}

static void damage_gives_clean_errors(void **state)
{
    world *w = *state;
    fm_rowset set = every_container(w);
    fm_buf bytes = {.ctx = w->ctx};
    fm_roaring64_encode(&bytes, &set);
    for (size_t size = 0; size < bytes.size; size++)
        ASSERT_FAILS(decode(w, bytes.data, size), FM_CORRUPT, "cut short");
    for (size_t at = 0; at < bytes.size; at++) {
        bool in_bitset = at >= 100 && at < 8192;
        for (size_t bit = 0; bit < (in_bitset ? at % 64 == 0 : 8); bit++) {
            bytes.data[at] ^= (uint8_t)(1 << bit);
            fm_status status = decode(w, bytes.data, bytes.size);
            if (in_bitset || status != FM_OK)
                ASSERT_FAILS(status, FM_CORRUPT, in_bitset ? "miscounts" : "Roaring");
            bytes.data[at] ^= (uint8_t)(1 << bit);
        }
    }
    fm_buf_release(&bytes);
    fm_rowset_release(&set);
}

static void faults_are_named(void **state)
{
    world *w = *state;
    /* Buckets start at 8 and 48; the first has offsets at 28 and its containers at 36 and 40. */
    static const struct {
        size_t at;
        uint8_t value;
        const char *words;
    } cases[] = {
        {11, 0x80, "2^63"},      {8, 1, "buckets out of order"},
        {12, 0, "cookie"},       {24, 0, "containers out of order"},
        {28, 0, "offset"},       {38, 1, "members out of order"},
        {59, 0xFF, "miscounts"}, {65, 0xFF, "members out of order"},
    };
    fm_rowset set = {.ctx = w->ctx};
    add(w, &set, 1, 2);
    add(w, &set, 65536, 65536);
    add(w, &set, 65538, 65538);
    add(w, &set, 65540, 65540);
    add(w, &set, 65542, 65542);
    add(w, &set, 0x10000FF80, 0x10000FF8F);
    fm_buf bytes = {.ctx = w->ctx};
    for (size_t i = 0; i < FM_COUNT_OF(cases); i++) {
        bytes.size = 0;
        fm_roaring64_encode(&bytes, &set);
        bytes.data[cases[i].at] = cases[i].value;
        ASSERT_FAILS(decode(w, bytes.data, bytes.size), FM_CORRUPT, cases[i].words);
    }
    fm_buf_release(&bytes);
    fm_rowset_release(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_set_survives_unless_memory_runs_out),
        WORLD_TEST(the_writer_gives_the_same_bytes),
        WORLD_TEST(small_sets_have_known_bytes),
        WORLD_TEST(damage_gives_clean_errors),
        WORLD_TEST(faults_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

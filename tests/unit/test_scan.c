/* What a scan costs, counted in the pages that it fetches and the memory that it holds, and that
 * its rows are the same however it is shared out. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include "column/arrow.h"
#include "floodmark.h"
#include "ops/query.h"
#include "parquet/format.h"
#include "support/as_text.h"
#include "table/group_reader.h"

/* ---- Rows that follow from their id ---- */

static const char columns[] = "id BIGINT, part INT, scattered INT, amount DECIMAL(9, 2), "
                              "name STRING, flag BOOLEAN, code STRING, note STRING";

enum {
    ID,
    PART,
    SCATTERED,
    AMOUNT,
    NAME,
    FLAG,
    CODE,
    NOTE,
    COLUMNS
};

enum {
    PAGE_ROWS = 100,
    GROUP_ROWS = 1000,
    PART_ROWS = 4000,
    SMALL_ROWS = 3 * PART_ROWS,
    LARGE_ROWS = 60000
};

/* Columns past the usual ones are integers that no dictionary helps with. */
static fm_value value_of(size_t column, int64_t id)
{
    static const char letters[] = "the quick brown fox jumps over the lazy dog, and then it runs "
                                  "all the way back to where it started from, and does it again";
    const uint8_t *text = (const uint8_t *)letters;
    switch (column) {
    case ID:
        return (fm_value){.integer = id};
    case PART:
        return (fm_value){.integer = id / PART_ROWS};
    case SCATTERED:
        return (fm_value){.integer = id * 7919 % 10007};
    case AMOUNT:
        return (fm_value){.integer = id % 501 - 250};
    case NAME:
        return id % 11 ? (fm_value){.bytes = {text + id % 13, (size_t)id % 17}} : FM_NULL_VALUE;
    case FLAG:
        return id % 7 ? (fm_value){.integer = id % 3 == 0} : FM_NULL_VALUE;
    case CODE:
        return (fm_value){.bytes = {text + id % 3, 1}};
    case NOTE:
        return (fm_value){.bytes = {text + id % 29, (size_t)id % 83}};
    default:
        return (fm_value){.integer = id * 1000 + (int64_t)column};
    }
}

typedef struct numbers {
    fm_source source;
    int64_t next;
    int64_t end;
    bool is_uneven; /* every other batch is short */
} numbers;

static fm_status next_numbers(fm_source *source, fm_batch *batch, fm_error *err)
{
    numbers *self = (numbers *)source;
    size_t count = self->is_uneven && self->next % 5100 ? 100 : 5000;
    for (; self->next < self->end && batch->row_count < count; self->next++, batch->row_count++)
        for (size_t i = 0; i < batch->column_count; i++) {
            fm_value value = value_of(i, self->next);
            FM_TRY(fm_column_append_value(&batch->columns[i], &value, 1, err));
        }
    return FM_OK;
}

static void free_nothing(fm_source *source)
{
    (void)source;
}

/* `key`, the partition column, may be null. */
static void make_table(world *w, const char *list, int64_t rows, const char *key,
                       const char *const *options, size_t option_count)
{
    fm_open_options open = {sizeof open, options, option_count, true};
    fm_append_options append = {sizeof append, &key, key != NULL};
    numbers source = {{*columns_of(w, list), next_numbers, free_nothing}, 0, rows};
    struct ArrowArrayStream stream;
    fm_table *table;
    fm_input *input;
    ASSERT_OK(fm_table_open(&table, w->ctx, world_path(w, "t"), &open, &w->err));
    ASSERT_OK(fm_arrow_export(&stream, w->ctx, &source.source, &source.source.row, &w->err));
    ASSERT_OK(fm_input_create(&input, w->ctx, &w->err));
    ASSERT_OK(fm_input_add_stream(input, &stream, &w->err));
    ASSERT_OK(fm_table_append(NULL, table, input, &append, &w->err));
    fm_input_free(input);
    fm_table_close(table);
}

/* Three files of four row groups of ten pages. */
static void make_small_table(world *w, const char *key)
{
    const char *options[] = {"parquet.page.row.count.limit=100", "floodmark.row-group-rows=1000",
                             "target-file-row-num=4000", "metadata.stats-mode=none"};
    make_table(w, columns, SMALL_ROWS, key, options, key ? 4 : 3);
}

/* ---- A context and a store that keep count ---- */

typedef struct fetch {
    uint64_t path_hash;
    uint64_t offset;
    uint64_t end;
} fetch;

typedef struct meter {
    fm_storage_ops ops;
    const fm_storage_ops *inner;
    pthread_mutex_t lock;
    fetch fetches[20000];
    size_t fetch_count;
    size_t live_bytes;
    size_t peak_bytes;
    size_t allocated_bytes;
    fm_context *ctx;
    fm_table *table;
} meter;

static void *metered_reallocate(void *user, void *block, size_t size_bytes)
{
    meter *m = user;
    size_t before = malloc_usable_size(block);
    void *after = size_bytes ? realloc(block, size_bytes) : (free(block), NULL);
    pthread_mutex_lock(&m->lock);
    m->live_bytes += malloc_usable_size(after) - before;
    m->peak_bytes = FM_MAX(m->peak_bytes, m->live_bytes);
    m->allocated_bytes += size_bytes;
    pthread_mutex_unlock(&m->lock);
    return after;
}

static fm_status metered_read(fm_storage *storage, const char *path, const fm_read_range *ranges,
                              size_t count, fm_error *err)
{
    meter *m = storage->ctx->hooks.user;
    pthread_mutex_lock(&m->lock);
    for (size_t i = 0; i < count && m->fetch_count < FM_COUNT_OF(m->fetches); i++)
        m->fetches[m->fetch_count++] = (fetch){fm_bytes_hash(fm_bytes_of(path)), ranges[i].offset,
                                               ranges[i].offset + ranges[i].size_bytes};
    pthread_mutex_unlock(&m->lock);
    return m->inner->read(storage, path, ranges, count, err);
}

static meter *open_metered(world *w, size_t threads, size_t memory_bytes)
{
    meter *m;
    ASSERT_OK(FM_ARENA_NEW(m, &w->arena, 1, &w->err));
    pthread_mutex_init(&m->lock, NULL);
    fm_hooks hooks = {m, metered_reallocate};
    ASSERT_OK(fm_context_new(&m->ctx, &hooks, threads, memory_bytes, &w->err));
    ASSERT_OK(fm_table_open(&m->table, m->ctx, world_path(w, "t"), NULL, &w->err));
    m->inner = m->table->storage->ops;
    m->ops = *m->inner;
    m->ops.read = metered_read;
    m->table->storage->ops = &m->ops;
    return m;
}

static void close_metered(meter *m)
{
    fm_table_close(m->table);
    fm_context_release(m->ctx);
    assert_int_equal(m->live_bytes, 0);
}

typedef struct cost {
    size_t files;
    size_t column_indexes;
    size_t pages[COLUMNS];
} cost;

/* The fetch of a footer takes the end of the file, whatever lies there, so it counts apart. */
static size_t times_fetched(const meter *m, const fm_parquet_file *file, int64_t offset,
                            bool is_footer)
{
    uint64_t path_hash = fm_bytes_hash(fm_bytes_of(file->path));
    size_t count = 0;
    for (const fetch *f = m->fetches; f < m->fetches + m->fetch_count; f++)
        count += f->path_hash == path_hash && f->offset <= (uint64_t)offset &&
                 (uint64_t)offset < f->end && (f->end == file->size_bytes) == is_footer;
    return count;
}

static void add_cost(cost *total, world *w, const meter *m, const fm_parquet_file *file)
{
    total->files += times_fetched(m, file, (int64_t)file->size_bytes - 1, true);
    for (size_t group = 0; group < file->group_count; group++)
        for (size_t leaf = 0; leaf < COLUMNS; leaf++) {
            fm_pq_offset_index index;
            ASSERT_OK(fm_pq_offset_index_load(&index, &w->arena, file, group, leaf, &w->err));
            total->column_indexes +=
                times_fetched(m, file, file->groups[group].chunks[leaf].column_index.offset, false);
            for (size_t i = 0; i < index.page_count; i++)
                total->pages[leaf] += times_fetched(m, file, index.pages[i].offset, false);
        }
}

static cost cost_of(world *w, const meter *m)
{
    cost total = {0};
    fm_table *table;
    fm_view *view;
    assert_true(m->fetch_count < FM_COUNT_OF(m->fetches));
    ASSERT_OK(fm_table_open(&table, w->ctx, world_path(w, "t"), NULL, &w->err));
    ASSERT_OK(fm_view_open(&view, table, (fm_pin){0}, &w->err));
    ASSERT_OK(fm_view_load_files(view, &w->err));
    for (size_t i = 0; i < view->data.groups.count; i++) {
        fm_group_files files;
        const fm_parquet_file *file;
        ASSERT_OK(fm_group_files_open(&files, view, &view->data.groups.items[i], &w->err));
        ASSERT_OK(fm_group_files_get(&file, &files, 0, &w->err));
        add_cost(&total, w, m, file);
        fm_group_files_close(&files);
    }
    fm_view_free(view);
    fm_table_close(table);
    return total;
}

/* ---- Scanning, and checking every value ---- */

typedef struct checker {
    const fm_predicate *predicate;
    int64_t next_id;
    int64_t row_count;
} checker;

static bool passes(const fm_predicate *predicate, int64_t id)
{
    if (predicate->kind == FM_PREDICATE_LEAF) {
        fm_value value = value_of((size_t)predicate->leaf.field.id, id);
        return fm_condition_passes(&predicate->leaf, &value);
    }
    size_t count = 0;
    for (size_t i = 0; i < predicate->child_count; i++)
        count += passes(&predicate->children[i], id);
    return predicate->kind == FM_PREDICATE_AND ? count == predicate->child_count : count > 0;
}

static int64_t next_passing(checker *c)
{
    while (c->predicate && c->next_id < LARGE_ROWS && !passes(c->predicate, c->next_id))
        c->next_id++;
    return c->next_id++;
}

static fm_status check_batch(void *state, const fm_batch *batch, fm_error *err)
{
    checker *c = state;
    for (size_t row = 0; row < batch->row_count; row++, c->row_count++) {
        int64_t id = next_passing(c);
        for (size_t i = 0; i < batch->column_count; i++) {
            const fm_column *column = &batch->columns[i];
            fm_value got = fm_column_get(column, row);
            fm_value wanted = value_of(i, id);
            if (column->length != batch->row_count || got.is_null != wanted.is_null ||
                (!got.is_null && fm_value_compare(column->layout, &got, &wanted)))
                return FM_FAIL(err, FM_CORRUPT, "row %" PRId64 " is wrong in column %zu", id, i);
        }
    }
    return FM_OK;
}

static void check_scan(world *w, meter *m, const char *where, int64_t limit, int64_t table_rows)
{
    fm_query_request request = {.where = where, .limit = limit, .widens_decimals = true};
    fm_query *query;
    m->fetch_count = 0;
    ASSERT_OK(fm_query_open(&query, m->table, &request, &w->err));
    checker c = {query->predicate};
    ASSERT_OK(fm_source_each(&query->source, m->ctx, check_batch, &c, &w->err));
    assert_true(c.row_count == limit || (c.row_count < limit && next_passing(&c) >= table_rows));
    fm_source_free(&query->source);
}

static cost scan_small(world *w, const char *where, int64_t limit)
{
    meter *m = open_metered(w, 4, 0);
    check_scan(w, m, where, limit, SMALL_ROWS);
    cost total = cost_of(w, m);
    close_metered(m);
    return total;
}

/* ---- Tests ---- */

static void a_partition_is_pruned_without_statistics(void **state)
{
    make_small_table(*state, "part");
    cost spent = scan_small(*state, "part = 1", INT64_MAX);
    assert_int_equal(spent.files, 1);
    assert_int_equal(spent.pages[NOTE], PART_ROWS / PAGE_ROWS);
    assert_int_equal(scan_small(*state, "id = 5", INT64_MAX).files, 3);
}

static void statistics_prune_files_row_groups_and_pages(void **state)
{
    make_small_table(*state, NULL);
    cost spent = scan_small(*state, "id BETWEEN 5190 AND 5210", INT64_MAX);
    assert_int_equal(spent.files, 1);
    assert_int_equal(spent.column_indexes, 1); /* that of one row group in four */
    for (size_t i = 0; i < COLUMNS; i++)
        assert_int_equal(spent.pages[i], 2);
    assert_int_equal(scan_small(*state, "id > 99999", INT64_MAX).files, 0);
    assert_int_equal(scan_small(*state, NULL, INT64_MAX).pages[NOTE], SMALL_ROWS / PAGE_ROWS);
}

/* Two rows pass, and the bounds of every page let the value through. */
static void other_columns_are_fetched_only_where_a_row_passes(void **state)
{
    world *w = *state;
    make_small_table(w, NULL);
    cost spent = scan_small(w, "scattered = 7919", INT64_MAX);
    for (size_t i = 0; i < COLUMNS; i++)
        assert_int_equal(spent.pages[i], i == SCATTERED ? SMALL_ROWS / PAGE_ROWS : 2);

    fm_table *table;
    fm_index_request request = {sizeof request, "scattered"};
    ASSERT_OK(fm_table_open(&table, w->ctx, world_path(w, "t"), NULL, &w->err));
    ASSERT_OK(fm_table_create_index(NULL, table, &request, &w->err));
    fm_table_close(table);
    spent = scan_small(w, "scattered = 7919", INT64_MAX);
    assert_int_equal(spent.files, 2);
    for (size_t i = 0; i < COLUMNS; i++)
        assert_int_equal(spent.pages[i], 2);
}

static void a_limit_stops_the_scan_early(void **state)
{
    make_small_table(*state, NULL);
    cost spent = scan_small(*state, NULL, PAGE_ROWS + 1);
    assert_true(spent.files == 1 && spent.pages[ID] == 2 && spent.pages[NOTE] == 2);
    spent = scan_small(*state, "flag = true", 5);
    assert_true(spent.files == 1 && spent.pages[ID] == 1 && spent.pages[NOTE] == 1);
    assert_int_equal(scan_small(*state, NULL, 0).files, 0);
    assert_int_equal(scan_small(*state, NULL, PART_ROWS + 1).files, 2);
}

static void check_every_way(world *w)
{
    static const char *const filters[] = {
        NULL,
        "scattered < 5000",
        "scattered < 40 OR id BETWEEN 30000 AND 31000",
        "code = 't' AND amount > 0.5",
        "name IN ('quick', 'he quick brown') OR flag IS NULL",
    };
    static const struct {
        size_t threads;
        size_t memory_bytes;
        bool is_portable;
    } ways[] = {{1, 1 << 17}, {3, 16 << 20, true}, {8, 32 << 20}};
    for (size_t i = 0; i < FM_COUNT_OF(ways); i++) {
        meter *m = open_metered(w, ways[i].threads, ways[i].memory_bytes);
        m->ctx->has_avx2 &= !ways[i].is_portable;
        for (size_t j = 0; j < FM_COUNT_OF(filters); j++)
            check_scan(w, m, filters[j], (i + j) % 3 ? INT64_MAX : 23456, LARGE_ROWS);
        close_metered(m);
    }
}

static void rows_keep_their_order_across_slices(void **state)
{
    const char *options[] = {"parquet.page.row.count.limit=1000", "floodmark.row-group-rows=25000",
                             "target-file-row-num=45000"};
    make_table(*state, columns, LARGE_ROWS, NULL, options, 3);
    check_every_way(*state);

    meter *m = open_metered(*state, 4, 16 << 20);
    check_scan(*state, m, NULL, INT64_MAX, LARGE_ROWS);
    assert_int_equal(cost_of(*state, m).pages[NOTE], LARGE_ROWS / 1000);
    close_metered(m);
}

static void pages_may_be_longer_than_slices(void **state)
{
    const char *options[] = {"parquet.page.row.count.limit=25000", "parquet.page.size=8M",
                             "parquet.enable.dictionary=false"};
    make_table(*state, columns, LARGE_ROWS, NULL, options, 3);
    check_every_way(*state);
}

/* One page of each column comes to 24 MB. */
static void a_wide_table_is_read_within_the_budget(void **state)
{
    enum {
        WIDE_COLUMNS = 150,
        WIDE_ROWS = 20000,
        BUDGET_BYTES = 16 << 20
    };
    world *w = *state;
    const char *list = columns;
    for (int i = COLUMNS; i < WIDE_COLUMNS; i++)
        ASSERT_OK(fm_arena_printf(&list, &w->arena, &w->err, "%s, c%d BIGINT", list, i));
    const char *options[] = {"parquet.page.row.count.limit=20000", "parquet.page.size=1M",
                             "parquet.enable.dictionary=false"};
    make_table(w, list, WIDE_ROWS, NULL, options, 3);
    meter *m = open_metered(w, 4, BUDGET_BYTES);
    check_scan(w, m, NULL, INT64_MAX, WIDE_ROWS);
    assert_in_range(m->peak_bytes, 1, BUDGET_BYTES);
    close_metered(m);
}

static void check_amounts(const struct ArrowArray *batch, int64_t first_id)
{
    const fm_i128 *amounts = batch->children[AMOUNT]->buffers[1];
    for (int64_t i = 0; i < batch->length; i++)
        assert_true(amounts[i] == value_of(AMOUNT, first_id + i).integer);
}

/* Returns the bytes allocated on the way. Every `keep_every`th batch is kept to the end. */
static size_t read_arrow(world *w, int64_t rows, size_t keep_every)
{
    meter *m = open_metered(w, 2, 16 << 20);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batches[100];
    size_t count = 0;
    ASSERT_OK(fm_table_scan(&stream, m->table, NULL, &w->err));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_string_equal(schema.children[AMOUNT]->format, "d:9,2");
    schema.release(&schema);
    for (int64_t id = 0; id < rows; count++) {
        assert_true(count < FM_COUNT_OF(batches) && stream.get_next(&stream, &batches[count]) == 0);
        check_amounts(&batches[count], id);
        id += batches[count].length;
        if ((count + 1) % keep_every)
            batches[count].release(&batches[count]);
    }
    stream.release(&stream);
    for (struct ArrowArray *kept = batches; kept < batches + count; kept++)
        if (kept->release) {
            check_amounts(kept, *(const int64_t *)kept->children[ID]->buffers[1]);
            kept->release(kept);
        }
    close_metered(m);
    return m->allocated_bytes;
}

static void arrow_buffers_are_used_again_once_released(void **state)
{
    const char *options[] = {"parquet.page.row.count.limit=1000"};
    make_table(*state, columns, 400000, NULL, options, 1);
    size_t keeping_none = read_arrow(*state, 400000, SIZE_MAX);
    size_t keeping_some = read_arrow(*state, 400000, 3);
    size_t keeping_all = read_arrow(*state, 400000, 1);
    assert_true(keeping_none < keeping_some && keeping_none < keeping_all / 2);
}

static void a_short_arrow_batch_holds_little_memory(void **state)
{
    world *w = *state;
    make_table(w, "id BIGINT", 1, NULL, NULL, 0);
    meter *m = open_metered(w, 1, 0);
    numbers source = {{*columns_of(w, "id BIGINT"), next_numbers, free_nothing}, 0, 51000, true};
    struct ArrowArrayStream stream;
    struct ArrowArray batches[20];
    ASSERT_OK(fm_arrow_export(&stream, m->ctx, &source.source, &source.source.row, &w->err));
    size_t live_bytes = m->live_bytes;
    for (size_t i = 0; i < FM_COUNT_OF(batches); i++)
        assert_int_equal(stream.get_next(&stream, &batches[i]), 0);
    stream.release(&stream);
    assert_in_range(m->live_bytes - live_bytes, 51000 * 8, 51000 * 8 * 3 / 2);
    assert_int_equal(((const int64_t *)batches[19].children[0]->buffers[1])[99], 50999);
    for (size_t i = 0; i < FM_COUNT_OF(batches); i++)
        batches[i].release(&batches[i]);
    close_metered(m);
}

static fm_status scan_to_arrow(world *w, void *table)
{
    fm_scan_options options = {sizeof options, .where = "scattered < 500"};
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    FM_TRY(fm_table_scan(&stream, table, &options, &w->err));
    int code;
    while (!(code = stream.get_next(&stream, &batch)) && batch.release)
        batch.release(&batch);
    fm_status status =
        code ? FM_FAIL(&w->err, FM_NO_MEMORY, "%s", stream.get_last_error(&stream)) : FM_OK;
    stream.release(&stream);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    world *w = *state;
    const char *options[] = {"target-file-row-num=200"};
    fm_table *table;
    make_table(w, columns, 400, NULL, options, 1);
    ASSERT_OK(fm_table_open(&table, w->ctx, world_path(w, "t"), NULL, &w->err));
    world_sweep_allocations(w, scan_to_arrow, table);
    fm_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_partition_is_pruned_without_statistics),
        WORLD_TEST(statistics_prune_files_row_groups_and_pages),
        WORLD_TEST(other_columns_are_fetched_only_where_a_row_passes),
        WORLD_TEST(a_limit_stops_the_scan_early),
        WORLD_TEST(rows_keep_their_order_across_slices),
        WORLD_TEST(pages_may_be_longer_than_slices),
        WORLD_TEST(a_wide_table_is_read_within_the_budget),
        WORLD_TEST(arrow_buffers_are_used_again_once_released),
        WORLD_TEST(a_short_arrow_batch_holds_little_memory),
        WORLD_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

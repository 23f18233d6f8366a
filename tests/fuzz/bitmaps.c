/* Roaring bitmaps, alone and as deletion vectors. */
#include "meta/deletion_vector.h"
#include "rig.h"

#define GROUP_ROWS ((fm_range){1000, 1000 + (1 << 20)})

static fm_status decode(fm_rowset *out, rig *r, fm_bytes bytes, bool is_64_bit)
{
    fm_cursor cursor = fm_cursor_of(bytes);
    return fm_roaring_read(out, &cursor, &(fm_roaring_reading){is_64_bit}, r->err);
}

static fm_status encode(fm_bytes *out, rig *r, const fm_rowset *set, bool is_64_bit)
{
    fm_buf *bytes = rig_buf(r);
    (is_64_bit ? fm_roaring64_encode : fm_roaring_encode)(bytes, set);
    *out = fm_buf_view(bytes);
    return fm_buf_status(bytes, r->err);
}

/* The first byte chooses the width. */
static fm_status run_roaring(rig *r, fm_bytes input)
{
    bool is_64_bit = rig_take(&input) & 1;
    fm_rowset *set = rig_rowset(r);
    fm_rowset *again = rig_rowset(r);
    FM_TRY(decode(set, r, input, is_64_bit));
    REQUIRE(!set->unsorted);
    FM_TRY(encode(&input, r, set, is_64_bit));
    MUST(decode(again, r, input, is_64_bit));
    REQUIRE(rig_same_rows(set, again));
    return FM_OK;
}

/* Arrays, runs in five containers, or a bitset. */
static fm_status sample(fm_rowset **out, rig *r, size_t shape)
{
    static const struct {
        int64_t count, step, length;
    } shapes[] = {{9, 20000, 1}, {5, 65000, 700}, {4200, 2, 1}};
    *out = rig_rowset(r);
    for (int64_t i = 0; i < shapes[shape].count; i++) {
        int64_t first = i * shapes[shape].step;
        FM_TRY(fm_rowset_add(*out, (fm_range){first, first + shapes[shape].length - 1}, r->err));
    }
    return FM_OK;
}

static fm_status seed_roaring(rig *r)
{
    for (uint8_t turn = 0; turn < 6; turn++) {
        fm_rowset *set;
        fm_bytes bytes;
        FM_TRY(sample(&set, r, turn / 2));
        if (turn % 2)
            FM_TRY(fm_rowset_add(set, (fm_range){INT64_MAX - 9, INT64_MAX - 3}, r->err));
        FM_TRY(encode(&bytes, r, set, turn % 2));
        FM_TRY(rig_seed(r, HEAD(turn), bytes));
    }
    return FM_OK;
}

static fm_status unpack(fm_rowset *out, rig *r, fm_bytes record, const fm_deletion_ref *ref,
                        const fm_rowset *wanted)
{
    fm_packed_rows packed = fm_packed_rows_start(r->ctx);
    fm_status status;
    FM_CHECK(fm_deletion_record_decode(&packed, record, ref, GROUP_ROWS, wanted, r->err));
    FM_CHECK(fm_packed_rows_unpack(out, &packed, (fm_range){0, FM_LARGEST_ROW_ID}, r->err));
    REQUIRE(fm_rowset_row_count(out) == packed.count);
done:
    fm_packed_rows_release(&packed);
    return status;
}

/* The first byte is what the manifest's size leaves out. Reading some rows agrees with reading all.
 */
static fm_status run_deletion_vector(rig *r, fm_bytes input)
{
    int32_t frame_bytes = rig_take(&input);
    fm_deletion_ref ref = {"data", 1, (int32_t)input.size - frame_bytes, FM_NULL_LONG};
    fm_rowset *all = rig_rowset(r);
    fm_rowset *some = rig_rowset(r);
    fm_rowset *positions = rig_rowset(r);
    fm_rowset *ids = rig_rowset(r);
    FM_TRY(fm_deletion_record_check(&input, &ref, r->err));
    FM_TRY(fm_rowset_add(positions, (fm_range){65536, 140000}, r->err));
    FM_TRY(fm_rowset_add_window(ids, positions, positions->runs[0], GROUP_ROWS.first, r->err));
    fm_status partial = unpack(some, r, input, &ref, positions);
    FM_TRY(unpack(all, r, input, &ref, NULL));
    MUST(partial);
    REQUIRE(!all->count || (all->runs[0].first >= GROUP_ROWS.first &&
                            all->runs[all->count - 1].last <= GROUP_ROWS.last));
    FM_TRY(fm_rowset_intersect(all, ids, r->err));
    FM_TRY(fm_rowset_intersect(some, ids, r->err));
    REQUIRE(rig_same_rows(all, some));
    return FM_OK;
}

static fm_status seed_deletion_vector(rig *r)
{
    fm_roaring_writer writer = fm_roaring_writer_start(r->ctx);
    fm_status status = FM_OK;
    for (size_t turn = 0; turn < 6; turn++) {
        fm_rowset *set;
        fm_buf *record = rig_buf(r);
        int32_t stated_bytes;
        fm_roaring_writer_release(&writer);
        FM_CHECK(sample(&set, r, turn / 2));
        for (size_t i = 0; i < set->count; i++)
            FM_CHECK(fm_roaring_writer_add(&writer, set->runs[i], r->err));
        FM_CHECK(fm_deletion_record_encode(&stated_bytes, record, &writer, turn % 2, r->err));
        FM_CHECK(
            rig_seed(r, HEAD((uint8_t)(record->size - (size_t)stated_bytes)), fm_buf_view(record)));
    }
done:
    fm_roaring_writer_release(&writer);
    return status;
}

const target roaring_target = {"roaring", run_roaring, seed_roaring};
const target deletion_vector_target = {"deletion-vector", run_deletion_vector,
                                       seed_deletion_vector};

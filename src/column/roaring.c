/* The layout (github.com/RoaringBitmap/RoaringFormatSpec), all little-endian. A container holds
 * the members that share their bits 16 to 31.
 *
 *   without runs  u32 12346, u32 container count
 *   with runs     u16 12347, u16 container count - 1, a bit per container: whether it is runs
 *   then          per container: u16 high bits, u16 member count - 1
 *                 per container: u32 offset (left out if there are runs and under 4 containers)
 *                 the containers
 *   runs          u16 run count, then per run u16 first, u16 length - 1
 *   otherwise     ascending u16 members if there are at most 4096, else 65536 bits
 *
 * Roaring64 is a u64 bucket count, then per bucket its u32 high bits and a 32-bit bitmap. */
#include "column/roaring.h"

#define COOKIE_WITHOUT_RUNS 12346U
#define COOKIE_WITH_RUNS 12347U
#define CONTAINER_IDS 65536U
#define BITSET_BYTES (CONTAINER_IDS / 8)
#define LARGEST_ARRAY 4096U

static bool has_offsets(bool has_runs, size_t container_count)
{
    return !has_runs || container_count >= 4;
}

static uint32_t load_u16(const uint8_t *from)
{
    return from[0] | (uint32_t)from[1] << 8;
}

static void store_u16(uint8_t *to, uint64_t value)
{
    to[0] = (uint8_t)value;
    to[1] = (uint8_t)(value >> 8);
}

/* The members of a set from some id on. A run may span containers and buckets. */
typedef struct walk {
    const fm_range *run;
    const fm_range *end;
    int64_t next_id; /* within `run`, unless that is the end */
} walk;

static walk walk_of(const fm_rowset *set)
{
    FM_ASSERT(!set->unsorted);
    return set->count ? (walk){set->runs, set->runs + set->count, set->runs[0].first} : (walk){0};
}

static bool walk_reaches(const walk *members, int64_t last_id)
{
    return members->run != members->end && members->next_id <= last_id;
}

/* The next run, cut at `last_id`. */
static fm_range walk_take(walk *members, int64_t last_id)
{
    fm_range taken = {members->next_id, FM_MIN(members->run->last, last_id)};
    if (taken.last < members->run->last)
        members->next_id = taken.last + 1;
    else if (++members->run != members->end)
        members->next_id = members->run->first;
    return taken;
}

typedef struct container {
    walk members;
    int64_t last_id;
    size_t member_count;
    size_t run_count;
    size_t size_bytes;
    bool is_runs;
} container;

static container take_container(walk *members)
{
    container taken = {.members = *members, .last_id = members->next_id | 0xFFFF};
    for (; walk_reaches(members, taken.last_id); taken.run_count++)
        taken.member_count += (size_t)fm_range_count(walk_take(members, taken.last_id));
    size_t plain_bytes = FM_MIN(2 * taken.member_count, BITSET_BYTES);
    size_t run_bytes = 2 + 4 * taken.run_count;
    taken.is_runs = run_bytes < plain_bytes;
    taken.size_bytes = FM_MIN(run_bytes, plain_bytes);
    return taken;
}

static void store_container(uint8_t *to, container *from)
{
    bool is_bitset = !from->is_runs && from->member_count > LARGEST_ARRAY;
    if (is_bitset)
        memset(to, 0, BITSET_BYTES);
    if (from->is_runs) {
        store_u16(to, from->run_count);
        to += 2;
    }
    for (size_t i = 0; i < from->run_count; i++) {
        fm_range run = walk_take(&from->members, from->last_id);
        size_t first = (size_t)run.first & 0xFFFF;
        size_t length = (size_t)fm_range_count(run);
        if (from->is_runs) {
            fm_store_u32(to, (uint32_t)(first | (length - 1) << 16));
            to += 4;
        } else if (is_bitset) {
            fm_bits_fill(to, first, length, true);
        } else {
            for (size_t member = first; member < first + length; member++, to += 2)
                store_u16(to, member);
        }
    }
}

/* All of a 32-bit bitmap that comes before its containers. */
typedef struct header {
    size_t container_count;
    bool has_runs;
    size_t descriptions_at;
    size_t offsets_at;
    size_t size_bytes;
} header;

static header header_of(size_t count, bool has_runs)
{
    size_t descriptions_at = has_runs ? 4 + (count + 7) / 8 : 8;
    size_t offsets_at = descriptions_at + 4 * count;
    return (header){count, has_runs, descriptions_at, offsets_at,
                    offsets_at + (has_offsets(has_runs, count) ? 4 * count : 0)};
}

static void store_cookie(uint8_t *bitmap, const header *head)
{
    memset(bitmap, 0, head->descriptions_at);
    if (head->has_runs)
        fm_store_u32(bitmap, COOKIE_WITH_RUNS | (uint32_t)(head->container_count - 1) << 16);
    else
        fm_store_u64(bitmap, COOKIE_WITHOUT_RUNS | (uint64_t)head->container_count << 32);
}

static void describe_container(uint8_t *bitmap, const header *head, size_t index,
                               const container *described, size_t offset)
{
    if (described->is_runs)
        fm_bit_set(bitmap + 4, index, true);
    store_u16(bitmap + head->descriptions_at + 4 * index, (uint64_t)described->last_id >> 16);
    store_u16(bitmap + head->descriptions_at + 4 * index + 2, described->member_count - 1);
    if (has_offsets(head->has_runs, head->container_count))
        fm_store_u32(bitmap + head->offsets_at + 4 * index, (uint32_t)offset);
}

/* Appends the members up to `last_id` as one 32-bit bitmap. */
static void encode_bucket(fm_buf *out, walk *members, int64_t last_id)
{
    walk again = *members;
    size_t count = 0;
    size_t containers_bytes = 0;
    bool has_runs = false;
    for (; walk_reaches(members, last_id); count++) {
        container next = take_container(members);
        containers_bytes += next.size_bytes;
        has_runs |= next.is_runs;
    }
    header head = header_of(count, has_runs);
    uint8_t *bitmap = fm_buf_extend(out, head.size_bytes + containers_bytes);
    if (!bitmap)
        return;
    store_cookie(bitmap, &head);
    for (size_t i = 0, at = head.size_bytes; i < count; i++) {
        container next = take_container(&again);
        describe_container(bitmap, &head, i, &next, at);
        store_container(bitmap + at, &next);
        at += next.size_bytes;
    }
}

void fm_roaring_encode(fm_buf *out, const fm_rowset *set)
{
    FM_ASSERT(!set->count || set->runs[set->count - 1].last <= UINT32_MAX);
    walk members = walk_of(set);
    encode_bucket(out, &members, UINT32_MAX);
}

void fm_roaring64_encode(fm_buf *out, const fm_rowset *set)
{
    size_t count_at = out->size;
    uint64_t count = 0;
    fm_buf_put_u64(out, 0);
    for (walk members = walk_of(set); walk_reaches(&members, INT64_MAX); count++) {
        fm_buf_put_u32(out, (uint32_t)(members.next_id >> 32));
        encode_bucket(out, &members, members.next_id | UINT32_MAX);
    }
    if (!out->failed)
        fm_store_u64(out->data + count_at, count);
}

fm_roaring_writer fm_roaring_writer_start(fm_context *ctx)
{
    return (fm_roaring_writer){
        .head.ctx = ctx, .containers.ctx = ctx, .descriptions.ctx = ctx, .waiting.ctx = ctx};
}

void fm_roaring_writer_release(fm_roaring_writer *writer)
{
    fm_buf_release(&writer->head);
    fm_buf_release(&writer->containers);
    fm_buf_release(&writer->descriptions);
    fm_rowset_release(&writer->waiting);
}

static fm_status encode_waiting(fm_roaring_writer *writer, fm_error *err)
{
    for (walk members = walk_of(&writer->waiting); walk_reaches(&members, UINT32_MAX);) {
        container next = take_container(&members);
        fm_buf_append(&writer->descriptions, &next, sizeof next);
        uint8_t *room = fm_buf_extend(&writer->containers, next.size_bytes);
        if (!room)
            return fm_no_memory(err);
        store_container(room, &next);
    }
    writer->waiting.count = 0;
    return fm_buf_status(&writer->descriptions, err);
}

fm_status fm_roaring_writer_add(fm_roaring_writer *writer, fm_range ids, fm_error *err)
{
    FM_ASSERT(ids.last <= UINT32_MAX);
    fm_rowset *waiting = &writer->waiting;
    /* Cut at the containers' ends, so that no more than one container's runs ever wait. */
    while (ids.first <= ids.last) {
        if (waiting->count && waiting->runs[0].first >> 16 != ids.first >> 16)
            FM_TRY(encode_waiting(writer, err));
        int64_t last = FM_MIN(ids.last, ids.first | 0xFFFF);
        FM_TRY(fm_rowset_add(waiting, (fm_range){ids.first, last}, err));
        ids.first = last + 1;
    }
    return FM_OK;
}

fm_status fm_roaring_writer_finish64(fm_roaring_writer *writer, fm_error *err)
{
    FM_TRY(encode_waiting(writer, err));
    const container *all = (const container *)(const void *)writer->descriptions.data;
    size_t count = writer->descriptions.size / sizeof *all;
    fm_buf_put_u64(&writer->head, count > 0);
    if (!count)
        return fm_buf_status(&writer->head, err);
    fm_buf_put_u32(&writer->head, 0);
    bool has_runs = false;
    for (size_t i = 0; i < count; i++)
        has_runs |= all[i].is_runs;
    header head = header_of(count, has_runs);
    uint8_t *bitmap = fm_buf_extend(&writer->head, head.size_bytes);
    if (!bitmap)
        return fm_no_memory(err);
    store_cookie(bitmap, &head);
    for (size_t i = 0, at = head.size_bytes; i < count; at += all[i++].size_bytes)
        describe_container(bitmap, &head, i, &all[i], at);
    return fm_buf_status(&writer->head, err);
}

static fm_status damaged(const char *cause, fm_error *err)
{
    return FM_FAIL(err, FM_CORRUPT, "a Roaring bitmap %s", cause);
}

/* Where one container's members go. */
typedef struct target {
    fm_rowset *set;
    int64_t first_id;
    uint32_t lowest; /* that the next member may be */
    uint32_t member_count;
} target;

static fm_status add_members(target *to, uint32_t first, uint32_t length, fm_error *err)
{
    if (first < to->lowest || first + length > CONTAINER_IDS)
        return damaged("has members out of order", err);
    to->lowest = first + length;
    to->member_count += length;
    int64_t first_id = to->first_id + first;
    return fm_rowset_add(to->set, (fm_range){first_id, first_id + (length - 1)}, err);
}

static fm_bytes take_runs(fm_cursor *cursor)
{
    fm_bytes count = fm_cursor_take(cursor, 2);
    return fm_cursor_take(cursor, count.size ? 4 * load_u16(count.data) : 0);
}

static fm_status decode_runs(target *to, fm_bytes runs, fm_error *err)
{
    for (size_t at = 0; at < runs.size; at += 4)
        FM_TRY(add_members(to, load_u16(runs.data + at), load_u16(runs.data + at + 2) + 1, err));
    return FM_OK;
}

static fm_status decode_array(target *to, fm_bytes members, fm_error *err)
{
    for (size_t at = 0; at < members.size; at += 2)
        FM_TRY(add_members(to, load_u16(members.data + at), 1, err));
    return FM_OK;
}

static fm_status decode_bitset(target *to, fm_bytes bits, fm_error *err)
{
    for (uint32_t at = 0; at < bits.size; at += 8) {
        for (uint64_t word = fm_load_u64(bits.data + at); word;) {
            uint32_t first = (uint32_t)__builtin_ctzll(word);
            uint64_t carried = word + ((uint64_t)1 << first); /* clears the lowest run of ones */
            uint32_t end = carried ? (uint32_t)__builtin_ctzll(carried) : 64;
            FM_TRY(add_members(to, at * 8 + first, end - first, err));
            word &= carried;
        }
    }
    return FM_OK;
}

static fm_status decode_container(target *to, fm_cursor *cursor, bool is_runs,
                                  uint32_t member_count, fm_error *err)
{
    if (is_runs)
        FM_TRY(decode_runs(to, take_runs(cursor), err));
    else if (member_count <= LARGEST_ARRAY)
        FM_TRY(decode_array(to, fm_cursor_take(cursor, 2 * member_count), err));
    else
        FM_TRY(decode_bitset(to, fm_cursor_take(cursor, BITSET_BYTES), err));
    if (cursor->failed)
        return damaged("is cut short", err);
    return to->member_count == member_count ? FM_OK : damaged("miscounts its members", err);
}

static fm_status skip_container(fm_cursor *cursor, bool is_runs, uint32_t member_count,
                                fm_error *err)
{
    if (is_runs)
        take_runs(cursor);
    else
        fm_cursor_take(cursor, FM_MIN(2 * member_count, BITSET_BYTES));
    return cursor->failed ? damaged("is cut short", err) : FM_OK;
}

static fm_status decode_bucket(fm_rowset *out, fm_cursor *cursor, int64_t first_id,
                               fm_roaring_reading *how, fm_error *err)
{
    size_t start = cursor->offset;
    uint32_t cookie = fm_cursor_u32(cursor);
    bool has_runs = (cookie & 0xFFFF) == COOKIE_WITH_RUNS;
    if (!cursor->failed && !has_runs && cookie != COOKIE_WITHOUT_RUNS)
        return damaged("does not start with a known cookie", err);
    size_t count = has_runs ? (cookie >> 16) + 1 : fm_cursor_u32(cursor);
    fm_bytes run_flags = fm_cursor_take(cursor, has_runs ? (count + 7) / 8 : 0);
    fm_bytes headers = fm_cursor_take(cursor, 4 * count);
    fm_bytes offsets = fm_cursor_take(cursor, has_offsets(has_runs, count) ? 4 * count : 0);
    if (cursor->failed)
        return damaged("is cut short", err);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *described = headers.data + 4 * i;
        if (i && load_u16(described) <= load_u16(described - 4))
            return damaged("has containers out of order", err);
        if (offsets.size && fm_load_u32(offsets.data + 4 * i) != cursor->offset - start)
            return damaged("has a wrong container offset", err);
        target to = {.set = out, .first_id = first_id | (int64_t)load_u16(described) << 16};
        bool is_runs = has_runs && fm_bit_get(run_flags.data, i);
        uint32_t member_count = load_u16(described + 2) + 1;
        if (how->wanted &&
            !fm_rowset_overlaps(how->wanted, (fm_range){to.first_id, to.first_id | 0xFFFF})) {
            how->members_skipped += member_count;
            FM_TRY(skip_container(cursor, is_runs, member_count, err));
            continue;
        }
        FM_TRY(decode_container(&to, cursor, is_runs, member_count, err));
        if (how->drain)
            FM_TRY(how->drain(how->state, err));
    }
    return FM_OK;
}

static fm_status decode_buckets(fm_rowset *out, fm_cursor *cursor, fm_roaring_reading *how,
                                fm_error *err)
{
    int64_t previous = -1;
    for (uint64_t left = fm_cursor_u64(cursor); left; left--) {
        int64_t high = fm_cursor_u32(cursor);
        if (cursor->failed)
            break;
        if (high > INT32_MAX)
            return damaged("holds an id of 2^63 or more", err);
        if (high <= previous)
            return damaged("has buckets out of order", err);
        FM_TRY(decode_bucket(out, cursor, high << 32, how, err));
        previous = high;
    }
    return cursor->failed ? damaged("is cut short", err) : FM_OK;
}

fm_status fm_roaring_read(fm_rowset *out, fm_cursor *cursor, fm_roaring_reading *how, fm_error *err)
{
    return how->is_64_bit ? decode_buckets(out, cursor, how, err)
                          : decode_bucket(out, cursor, 0, how, err);
}

fm_status fm_roaring_decode(fm_rowset *out, fm_cursor *cursor, fm_error *err)
{
    return fm_roaring_read(out, cursor, &(fm_roaring_reading){false}, err);
}

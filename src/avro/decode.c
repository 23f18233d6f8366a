#include "avro/decode.h"

#include "base/ceiling.h"
#include "base/map.h"

/* A value of a repeated field, as it is written and as it was decoded. */
typedef struct known_value {
    fm_bytes written;
    fm_bytes decoded;
} known_value;

struct fm_avro_plan {
    const fm_avro_type *written;
    const fm_avro_field *wanted; /* null: skip the value */
    fm_avro_plan *members;       /* one per member of `written` */
    const fm_avro_field **absent;
    size_t absent_count;
    /* Of a repeated field. */
    FM_LIST(known_value) known;
    fm_map positions; /* in `known`, by the written bytes */
    size_t latest;
};

typedef struct decoder {
    fm_avro_reader *reader;
    fm_arena *arena;
    fm_cursor *cursor;
    size_t skips_left; /* values that take no bytes could otherwise be skipped without end */
    uint64_t held_bytes;
    fm_error *err;
} decoder;

static fm_avro_shape shape_of(const fm_avro_field *field)
{
    switch (field->kind) {
    case FM_AVRO_STRING:
    case FM_AVRO_BYTES:
        return FM_SHAPE_BYTES;
    case FM_AVRO_ARRAY:
        return FM_SHAPE_ARRAY;
    case FM_AVRO_RECORD:
    case FM_AVRO_POINTER:
        return FM_SHAPE_RECORD;
    default:
        return FM_SHAPE_INTEGER;
    }
}

static fm_status match(fm_avro_plan *plan, fm_arena *arena, const fm_avro_field *wanted,
                       fm_error *err);

static fm_status match_record(fm_avro_plan *plan, fm_arena *arena, fm_error *err)
{
    const fm_avro_type *written = plan->written;
    FM_TRY(FM_ARENA_NEW(plan->absent, arena, plan->wanted->member_count, err));
    for (size_t i = 0; i < plan->wanted->member_count; i++) {
        const fm_avro_field *field = &plan->wanted->members[i];
        size_t at = 0;
        while (at < written->member_count && strcmp(written->members[at].name, field->name) != 0)
            at++;
        if (at < written->member_count)
            FM_TRY(match(&plan->members[at], arena, field, err));
        else if (field->optional)
            plan->absent[plan->absent_count++] = field;
        else
            return FM_FAIL(err, FM_CORRUPT, "its records lack the field %s", field->name);
    }
    return FM_OK;
}

/* The wanted fields are finite, so this ends even when the written type refers to itself. */
static fm_status match(fm_avro_plan *plan, fm_arena *arena, const fm_avro_field *wanted,
                       fm_error *err)
{
    const fm_avro_type *written = plan->written;
    plan->wanted = wanted;
    plan->positions.arena = arena;
    if (written->shape == FM_SHAPE_NULL)
        return FM_OK;
    if (written->shape == FM_SHAPE_UNION ? written->member_count > 2
                                         : written->shape != shape_of(wanted))
        return FM_FAIL(err, FM_CORRUPT, "the field %s has an unexpected type", wanted->name);
    FM_TRY(FM_ARENA_NEW(plan->members, arena, written->member_count, err));
    for (size_t i = 0; i < written->member_count; i++) {
        plan->members[i].written = written->members[i].type;
        if (written->shape == FM_SHAPE_UNION && plan->members[i].written->shape == FM_SHAPE_UNION)
            return FM_FAIL(err, FM_CORRUPT, "the field %s has a union in a union", wanted->name);
    }
    if (written->shape == FM_SHAPE_RECORD)
        return match_record(plan, arena, err);
    for (size_t i = 0; i < written->member_count; i++)
        FM_TRY(match(&plan->members[i], arena,
                     written->shape == FM_SHAPE_ARRAY ? wanted->members : wanted, err));
    return FM_OK;
}

fm_status fm_avro_plan_new(fm_avro_plan **out, fm_arena *arena, const fm_avro_type *written,
                           const fm_avro_field *wanted, fm_error *err)
{
    fm_avro_plan *plan;
    FM_TRY(FM_ARENA_NEW(plan, arena, 1, err));
    plan->written = written;
    *out = plan;
    return match(plan, arena, wanted, err);
}

bool fm_avro_plan_skips(const fm_avro_plan *plan)
{
    for (size_t i = 0; plan->members && i < plan->written->member_count; i++)
        if (fm_avro_plan_skips(&plan->members[i]))
            return true;
    return !plan->wanted;
}

/* Arrays come in blocks; a negative count is followed by the block's size. */
static uint64_t block_count(fm_cursor *cursor)
{
    int64_t count = fm_cursor_zigzag(cursor);
    if (count >= 0)
        return (uint64_t)count;
    fm_cursor_zigzag(cursor);
    return 0 - (uint64_t)count;
}

static fm_bytes take_bytes(fm_cursor *cursor)
{
    return fm_cursor_take(cursor, (uint64_t)fm_cursor_zigzag(cursor));
}

/* Null counts are such arrays, with an item for each column of each file. */
static bool is_optional_integer(const fm_avro_type *type)
{
    return type->shape == FM_SHAPE_UNION && type->member_count == 2 &&
           type->members[0].type->shape == FM_SHAPE_NULL &&
           type->members[1].type->shape == FM_SHAPE_INTEGER;
}

static int64_t take_optional_integer(fm_cursor *cursor)
{
    int64_t branch = fm_cursor_zigzag(cursor);
    if (branch == 1)
        return fm_cursor_zigzag(cursor);
    if (branch)
        fm_cursor_fail(cursor);
    return FM_NULL_LONG;
}

static void skip(decoder *d, const fm_avro_type *type, int depth);

static void skip_array(decoder *d, const fm_avro_type *item, int depth)
{
    fm_cursor *cursor = d->cursor;
    for (uint64_t left; (left = block_count(cursor)) != 0;)
        if (is_optional_integer(item))
            for (; left && !cursor->failed; left--)
                take_optional_integer(cursor);
        else
            for (; left && !cursor->failed; left--)
                skip(d, item, depth + 1);
}

static void skip(decoder *d, const fm_avro_type *type, int depth)
{
    fm_cursor *cursor = d->cursor;
    if (depth > FM_AVRO_DEEPEST || !d->skips_left) {
        fm_cursor_fail(cursor);
        return;
    }
    d->skips_left--;
    if (type->shape == FM_SHAPE_INTEGER) {
        fm_cursor_varint(cursor);
    } else if (type->shape == FM_SHAPE_FIXED) {
        fm_cursor_take(cursor, type->size_bytes);
    } else if (type->shape == FM_SHAPE_BYTES) {
        take_bytes(cursor);
    } else if (type->shape == FM_SHAPE_ARRAY) {
        skip_array(d, type->members[0].type, depth);
    } else if (type->shape == FM_SHAPE_UNION) {
        uint64_t branch = (uint64_t)fm_cursor_zigzag(cursor);
        if (branch < type->member_count)
            skip(d, type->members[branch].type, depth + 1);
        else
            fm_cursor_fail(cursor);
    } else {
        for (size_t i = 0; i < type->member_count && !cursor->failed; i++)
            skip(d, type->members[i].type, depth + 1);
    }
}

static fm_status damaged(decoder *d)
{
    return FM_FAIL(d->err, FM_CORRUPT, "a record is damaged or cut short");
}

static fm_status store_null(uint8_t *into, decoder *d, const fm_avro_field *field)
{
    if (!field->optional || field->kind == FM_AVRO_RECORD)
        return FM_FAIL(d->err, FM_CORRUPT, "the field %s is null", field->name);
    if (field->kind == FM_AVRO_INT)
        fm_store_u32(into, (uint32_t)FM_NULL_INT);
    else if (shape_of(field) == FM_SHAPE_INTEGER)
        fm_store_u64(into, (uint64_t)FM_NULL_LONG);
    return FM_OK; /* the other kinds are null when zeroed */
}

static fm_status decode_integer(uint8_t *into, decoder *d, const fm_avro_field *field)
{
    int64_t value = fm_cursor_zigzag(d->cursor);
    if (field->kind != FM_AVRO_INT)
        fm_store_u64(into, (uint64_t)value);
    else if (value >= INT32_MIN && value <= INT32_MAX)
        fm_store_u32(into, (uint32_t)value);
    else
        return damaged(d);
    return FM_OK;
}

static fm_status decode_bytes(uint8_t *into, decoder *d, const fm_avro_field *field)
{
    fm_bytes bytes;
    FM_TRY(fm_arena_copy(&bytes, d->arena, take_bytes(d->cursor), d->err));
    if (field->kind == FM_AVRO_BYTES)
        memcpy(into, &bytes, sizeof bytes);
    else if (strlen((const char *)bytes.data) == bytes.size)
        memcpy(into, &bytes.data, sizeof bytes.data);
    else
        return FM_FAIL(d->err, FM_CORRUPT, "the field %s holds a NUL character", field->name);
    return FM_OK;
}

static fm_status decode_value(uint8_t *into, decoder *d, const fm_avro_plan *plan);

static fm_status decode_items(fm_avro_list *list, decoder *d, const fm_avro_plan *plan,
                              uint64_t count)
{
    if (count > fm_cursor_left(d->cursor)) /* every wanted value takes a byte or more */
        return damaged(d);
    size_t item_bytes = fm_avro_field_bytes(plan->wanted);
    d->held_bytes += count * item_bytes;
    FM_TRY(fm_check_ceiling(d->arena->ctx, "the items of an Avro block", d->held_bytes, 1, d->err));
    if (list->count + count > list->capacity) {
        list->capacity = FM_MAX(list->count + count, list->count * 2);
        uint8_t *grown = fm_arena_alloc(d->arena, list->capacity, item_bytes);
        if (!grown)
            return fm_no_memory(d->err);
        fm_copy(grown, list->items, list->count * item_bytes);
        list->items = grown;
    }
    if (plan->wanted->kind == FM_AVRO_LONG && plan->wanted->optional &&
        is_optional_integer(plan->written))
        for (; count; count--)
            fm_store_u64(list->items + list->count++ * item_bytes,
                         (uint64_t)take_optional_integer(d->cursor));
    for (; count && !d->cursor->failed; count--)
        FM_TRY(decode_value(list->items + list->count++ * item_bytes, d, plan));
    return d->cursor->failed ? damaged(d) : FM_OK;
}

static fm_status decode_array(uint8_t *into, decoder *d, const fm_avro_plan *plan)
{
    fm_avro_list list = {0};
    for (uint64_t count; (count = block_count(d->cursor)) != 0;)
        FM_TRY(decode_items(&list, d, plan->members, count));
    if (!list.items)
        FM_TRY(FM_ARENA_NEW(list.items, d->arena, 0, d->err));
    memcpy(into, &list, sizeof list);
    return FM_OK;
}

static fm_status learn_value(uint8_t *into, decoder *d, fm_avro_plan *plan, fm_bytes written)
{
    fm_arena *arena = plan->positions.arena;
    fm_bytes decoded = {into, fm_avro_field_bytes(plan->wanted)};
    known_value value;
    FM_TRY(decode_value(into, d, plan));
    FM_TRY(fm_arena_copy(&value.written, arena, written, d->err));
    FM_TRY(fm_arena_copy(&value.decoded, arena, decoded, d->err));
    FM_TRY(FM_PUSH(&plan->known, arena, value, d->err));
    plan->latest = plan->known.count - 1;
    return fm_map_put(&plan->positions, value.written, plan->latest, d->err);
}

/* An Avro value says where it ends, so bytes that start with a known value are that value. */
static bool comes_next(const fm_cursor *cursor, fm_bytes written)
{
    return written.size <= fm_cursor_left(cursor) &&
           fm_bytes_equal(written, (fm_bytes){cursor->data + cursor->offset, written.size});
}

static fm_status decode_repeated(uint8_t *into, decoder *d, fm_avro_plan *plan)
{
    fm_cursor *cursor = d->cursor;
    if (!plan->known.count || !comes_next(cursor, plan->known.items[plan->latest].written)) {
        size_t start = cursor->offset;
        skip(d, plan->written, 0);
        if (cursor->failed)
            return damaged(d);
        fm_bytes written = {cursor->data + start, cursor->offset - start};
        cursor->offset = start;
        if (!fm_map_get(&plan->latest, &plan->positions, written))
            return learn_value(into, d, plan, written);
    }
    const known_value *value = &plan->known.items[plan->latest];
    cursor->offset += value->written.size;
    memcpy(into, value->decoded.data, value->decoded.size);
    return FM_OK;
}

static fm_status decode_bulky(uint8_t *into, decoder *d, const fm_avro_plan *plan)
{
    fm_arena *usual = d->arena;
    d->arena = d->reader->bulk_arena;
    fm_status status = decode_value(into, d, plan);
    d->arena = usual;
    return status;
}

static fm_status decode_field(uint8_t *record, decoder *d, fm_avro_plan *plan)
{
    const fm_avro_field *field = plan->wanted;
    if (!field || (field->trait == FM_AVRO_BULKY && !d->reader->bulk_arena)) {
        skip(d, plan->written, 0);
        return FM_OK;
    }
    if (field->trait == FM_AVRO_BULKY)
        return decode_bulky(record + field->offset, d, plan);
    if (field->trait == FM_AVRO_REPEATED && d->reader->shares)
        return decode_repeated(record + field->offset, d, plan);
    return decode_value(record + field->offset, d, plan);
}

static fm_status decode_record(uint8_t *into, decoder *d, const fm_avro_plan *plan)
{
    if (plan->wanted->kind == FM_AVRO_POINTER) {
        uint8_t *record = fm_arena_alloc(d->arena, 1, plan->wanted->struct_bytes);
        if (!record)
            return fm_no_memory(d->err);
        memcpy(into, &record, sizeof record);
        into = record;
    }
    for (size_t i = 0; i < plan->written->member_count; i++) {
        FM_TRY(decode_field(into, d, &plan->members[i]));
        if (d->cursor->failed)
            return damaged(d);
    }
    for (size_t i = 0; i < plan->absent_count; i++)
        FM_TRY(store_null(into + plan->absent[i]->offset, d, plan->absent[i]));
    return FM_OK;
}

static fm_status decode_value(uint8_t *into, decoder *d, const fm_avro_plan *plan)
{
    if (plan->written->shape == FM_SHAPE_UNION) {
        uint64_t branch = (uint64_t)fm_cursor_zigzag(d->cursor);
        if (d->cursor->failed || branch >= plan->written->member_count)
            return damaged(d);
        plan = &plan->members[branch];
    }
    switch (plan->written->shape) {
    case FM_SHAPE_INTEGER:
        return decode_integer(into, d, plan->wanted);
    case FM_SHAPE_BYTES:
        return decode_bytes(into, d, plan->wanted);
    case FM_SHAPE_ARRAY:
        return decode_array(into, d, plan);
    case FM_SHAPE_RECORD:
        return decode_record(into, d, plan);
    default:
        return store_null(into, d, plan->wanted);
    }
}

fm_status fm_avro_decode(fm_avro_list *list, uint64_t *held_bytes, fm_avro_reader *reader,
                         fm_cursor *cursor, uint64_t count, fm_error *err)
{
    decoder d = {reader, reader->arena, cursor, 16 * (fm_cursor_left(cursor) + 64), *held_bytes,
                 err};
    fm_status status = decode_items(list, &d, reader->plan, count);
    *held_bytes = d.held_bytes;
    return status;
}

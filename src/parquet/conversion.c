#include "parquet/conversion.h"

#include "base/cpu.h"
#include "column/half.h"
#include "parquet/schema_read.h"

enum {
    BLOCK_VALUES = 256
};

/* ---- Choosing ---- */

static fm_pq_stored stored_form(const fm_pq_element *element)
{
    const fm_pq_logical *logical = &element->logical;
    bool is_unsigned = logical->kind == FM_PQ_LOGICAL_INTEGER && !logical->is_signed;
    if (logical->kind == FM_PQ_LOGICAL_NULL)
        return FM_PQ_STORED_NULLS;
    switch (element->physical) {
    case FM_PQ_BOOLEAN:
        return FM_PQ_STORED_BITS;
    case FM_PQ_INT32:
        return is_unsigned ? FM_PQ_STORED_U32 : FM_PQ_STORED_I32;
    case FM_PQ_INT64:
        return is_unsigned ? FM_PQ_STORED_U64 : FM_PQ_STORED_I64;
    case FM_PQ_INT96:
        return FM_PQ_STORED_INT96;
    case FM_PQ_FLOAT:
        return FM_PQ_STORED_F32;
    case FM_PQ_DOUBLE:
        return FM_PQ_STORED_F64;
    default:
        return logical->kind == FM_PQ_LOGICAL_DECIMAL   ? FM_PQ_STORED_BIG_ENDIAN
               : logical->kind == FM_PQ_LOGICAL_FLOAT16 ? FM_PQ_STORED_F16
                                                        : FM_PQ_STORED_BYTES;
    }
}

/* As in Java's ParquetVectorUpdaterFactory, an integer without annotation may be a date or time. */
static bool can_read_as(const fm_pq_element *element, const fm_type *own, const fm_type *type)
{
    bool is_bare = element->logical.kind == FM_PQ_LOGICAL_NONE;
    bool is_integer = fm_type_is_integer(own) || element->logical.kind == FM_PQ_LOGICAL_INTEGER;
    if (fm_type_is_geospatial(type))
        return element->physical == FM_PQ_BYTE_ARRAY && (is_bare || fm_type_is_geospatial(own));
    if (own->kind == FM_OPAQUE || !fm_type_is_flat(type))
        return false;
    if (element->logical.kind == FM_PQ_LOGICAL_NULL)
        return true;
    if (fm_type_is_integer(type))
        return is_integer;
    if (fm_type_is_real(type))
        return fm_type_is_real(own);
    if (fm_type_is_timestamp(type))
        return fm_type_is_timestamp(own) || (is_bare && own->kind == FM_BIGINT);
    if (type->kind == FM_DECIMAL)
        return (own->kind == FM_DECIMAL || is_integer) && own->scale == type->scale;
    if (type->kind == FM_DATE || type->kind == FM_TIME)
        return own->kind == type->kind || (is_bare && own->kind == FM_INT);
    return fm_type_layout(own) == fm_type_layout(type);
}

/* The digits of a second that the type keeps, less those that the element stores. */
static int digits_gained(const fm_pq_element *element, const fm_type *own, const fm_type *type)
{
    if (own->kind == FM_TIME)
        return 3 - 3 * (int)element->logical.unit;
    if (!fm_type_is_timestamp(type))
        return 0;
    int digits = fm_type_tick_digits(type);
    if (fm_type_is_timestamp(own))
        return digits - own->precision;
    return digits == 9 ? 6 : 0; /* Java takes a bare INT64 for milliseconds at this precision */
}

bool fm_pq_conversion_find(fm_pq_conversion *out, const fm_pq_element *element, const fm_type *type)
{
    static const uint8_t sizes[FM_PQ_FIXED_LEN_BYTE_ARRAY + 1] = {
        [FM_PQ_INT32] = 4, [FM_PQ_INT64] = 8,  [FM_PQ_INT96] = 12,
        [FM_PQ_FLOAT] = 4, [FM_PQ_DOUBLE] = 8,
    };
    fm_type own = fm_pq_primitive_type(element);
    if (!can_read_as(element, &own, type))
        return false;
    int gained = digits_gained(element, &own, type);
    *out = (fm_pq_conversion){
        .type = *type,
        .layout = fm_type_layout(type),
        .stored = stored_form(element),
        .stored_bytes = sizes[element->physical] + (size_t)element->type_length,
        .multiplier = (int64_t)fm_power_of_ten(FM_MAX(gained, 0)),
        .divisor = (int64_t)fm_power_of_ten(FM_MAX(-gained, 0)),
    };
    return true;
}

/* ---- Reals ---- */

/* A half is a sign, 5 bits of exponent biased by 15, and 10 bits of fraction. */
static void convert_reals(void *out, const fm_pq_conversion *conversion, const uint8_t *stored,
                          size_t count)
{
    for (size_t i = 0; i < count; i++, stored += conversion->stored_bytes) {
        float narrow;
        double wide;
        if (conversion->stored == FM_PQ_STORED_F64) {
            memcpy(&wide, stored, sizeof wide);
        } else if (conversion->stored == FM_PQ_STORED_F32) {
            memcpy(&narrow, stored, sizeof narrow);
            wide = narrow;
        } else {
            wide = fm_float_of_half(stored);
        }
        if (conversion->layout == FM_LAYOUT_F32)
            ((float *)out)[i] = (float)wide;
        else
            ((double *)out)[i] = wide;
    }
}

/* ---- Integers ---- */

static fm_status out_of_range(const fm_pq_conversion *conversion, fm_error *err)
{
    return FM_FAIL(err, FM_CORRUPT, "it holds a value that is too large for its type, %s",
                   fm_type_label_of(&conversion->type).text);
}

/* For 1 to 8 bytes; it loads 8. */
static inline int64_t load_big_endian(const uint8_t *stored, size_t size)
{
    return (int64_t)__builtin_bswap64(fm_load_u64(stored)) >> (64 - 8 * size);
}

/* The sign of the nanoseconds counts: Java's are negative before 1970. Spark adds the Julian epoch
 * in 64-bit microseconds, so its latest times wrap around to below the earliest that it has. */
static inline fm_i128 load_int96(const uint8_t *stored)
{
    int64_t day = (int64_t)(int32_t)fm_load_u32(stored + 8) - FM_PQ_JULIAN_EPOCH_DAY;
    fm_i128 ticks = (fm_i128)day * FM_PQ_NANOSECONDS_PER_DAY + (int64_t)fm_load_u64(stored);
    const fm_i128 earliest = (fm_i128)INT64_MIN * 1000;
    return ticks < earliest ? ticks - 2 * earliest : ticks;
}

static void widen(fm_i128 *out, const fm_pq_conversion *conversion, const uint8_t *stored,
                  size_t count)
{
    size_t size = conversion->stored_bytes;
    fm_pq_stored form = conversion->stored;
    for (size_t i = 0; i < count; i++, stored += size) {
        if (form == FM_PQ_STORED_I64)
            out[i] = (int64_t)fm_load_u64(stored);
        else if (form == FM_PQ_STORED_INT96)
            out[i] = load_int96(stored);
        else if (form == FM_PQ_STORED_BIG_ENDIAN && size > 8)
            out[i] = (fm_i128)((fm_u128)load_big_endian(stored, size - 8) << 64 |
                               __builtin_bswap64(fm_load_u64(stored + size - 8)));
        else if (form == FM_PQ_STORED_BIG_ENDIAN)
            out[i] = load_big_endian(stored, size);
        else if (form == FM_PQ_STORED_U64)
            out[i] = fm_load_u64(stored);
        else if (form == FM_PQ_STORED_U32)
            out[i] = fm_load_u32(stored);
        else
            out[i] = (int32_t)fm_load_u32(stored);
    }
}

/* A timestamp rounds down, as in Java. A TIME has no coarser type to be read as, so rounding one
 * would lose data without anybody having asked. */
static fm_status change_unit(fm_i128 *values, const fm_pq_conversion *conversion, size_t count,
                             fm_error *err)
{
    int64_t divisor = conversion->divisor;
    for (size_t i = 0; conversion->multiplier > 1 && i < count; i++)
        values[i] *= conversion->multiplier;
    for (size_t i = 0; divisor > 1 && i < count; i++) {
        int64_t small = (int64_t)values[i];
        if (conversion->type.kind == FM_TIME && small % divisor)
            return FM_FAIL(err, FM_UNSUPPORTED,
                           "it holds a time of day finer than a millisecond, which Paimon cannot "
                           "store; round the column to milliseconds first");
        values[i] = small == values[i] ? small / divisor - (small % divisor < 0)
                                       : fm_floor_divide(values[i], divisor);
    }
    return FM_OK;
}

/* Keeps the low `width` bytes of each value. False if that changed one. */
FM_ALWAYS_INLINE bool narrow_to(uint8_t *out, const fm_i128 *values, size_t count, size_t width)
{
    fm_u128 half = (fm_u128)1 << (8 * width - 1);
    fm_u128 biased = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, &values[i], width);
        biased |= (fm_u128)values[i] + half;
    }
    return biased / 2 < half;
}

static bool narrow(void *out, fm_layout layout, const fm_i128 *values, size_t count)
{
    switch (layout) {
    case FM_LAYOUT_I8:
        return narrow_to(out, values, count, 1);
    case FM_LAYOUT_I16:
        return narrow_to(out, values, count, 2);
    case FM_LAYOUT_I32:
        return narrow_to(out, values, count, 4);
    case FM_LAYOUT_I64:
        return narrow_to(out, values, count, 8);
    default:
        return narrow_to(out, values, count, 16);
    }
}

/* The general way: through 128 bits, which hold every stored value in every unit. */
static fm_status convert_integers(uint8_t *out, const fm_pq_conversion *conversion,
                                  const uint8_t *stored, size_t count, fm_error *err)
{
    size_t width = fm_layout_width(conversion->layout);
    for (size_t done = 0; done < count; done += BLOCK_VALUES) {
        fm_i128 block[BLOCK_VALUES];
        size_t step = FM_MIN(count - done, BLOCK_VALUES);
        widen(block, conversion, stored + done * conversion->stored_bytes, step);
        FM_TRY(change_unit(block, conversion, step, err));
        if (!narrow(out + done * width, conversion->layout, block, step))
            return out_of_range(conversion, err);
    }
    return FM_OK;
}

/* TINYINT, SMALLINT and small decimals are common enough for loops that vectorise. */
static bool convert_int32(void *restrict out, fm_layout layout, const uint8_t *restrict stored,
                          size_t count)
{
    uint32_t biased = 0;
    for (size_t i = 0; layout == FM_LAYOUT_I64 && i < count; i++)
        ((int64_t *)out)[i] = (int32_t)fm_load_u32(stored + 4 * i);
    for (size_t i = 0; layout == FM_LAYOUT_I16 && i < count; i++) {
        ((uint16_t *)out)[i] = (uint16_t)fm_load_u32(stored + 4 * i);
        biased |= (fm_load_u32(stored + 4 * i) + 0x8000) >> 16;
    }
    for (size_t i = 0; layout == FM_LAYOUT_I8 && i < count; i++) {
        ((uint8_t *)out)[i] = (uint8_t)fm_load_u32(stored + 4 * i);
        biased |= (fm_load_u32(stored + 4 * i) + 0x80) >> 8;
    }
    return !biased;
}

static void widen_int64(uint8_t *restrict out, const uint8_t *restrict stored, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t low = fm_load_u64(stored + 8 * i);
        fm_store_u64(out + 16 * i, low);
        fm_store_u64(out + 16 * i + 8, 0 - (low >> 63));
    }
}

fm_status fm_pq_convert_decimal(void *out, const fm_pq_conversion *conversion, fm_bytes stored,
                                fm_error *err)
{
    while (stored.size > 16 && stored.data[0] == (stored.data[1] & 0x80 ? 0xFF : 0))
        stored = (fm_bytes){stored.data + 1, stored.size - 1};
    if (stored.size > 16)
        return out_of_range(conversion, err);
    fm_i128 value = stored.size ? fm_load_i128_be(stored) : 0;
    return narrow(out, conversion->layout, &value, 1) ? FM_OK : out_of_range(conversion, err);
}

static bool is_verbatim(const fm_pq_conversion *conversion)
{
    fm_pq_stored form = conversion->stored;
    return conversion->stored_bytes == fm_layout_width(conversion->layout) &&
           conversion->multiplier == conversion->divisor &&
           (form == FM_PQ_STORED_I32 || form == FM_PQ_STORED_I64 || form >= FM_PQ_STORED_F32);
}

fm_status fm_pq_convert(void *out, const fm_pq_conversion *conversion, const uint8_t *stored,
                        size_t count, fm_error *err)
{
    size_t size = conversion->stored_bytes;
    fm_layout layout = conversion->layout;
    FM_ASSERT(size && conversion->stored > FM_PQ_STORED_BYTES);
    if (is_verbatim(conversion)) {
        fm_copy(out, stored, count * size);
    } else if (conversion->stored >= FM_PQ_STORED_F16) {
        convert_reals(out, conversion, stored, count);
    } else if (conversion->stored == FM_PQ_STORED_I32 && layout != FM_LAYOUT_I128) {
        if (!convert_int32(out, layout, stored, count))
            return out_of_range(conversion, err);
    } else if (conversion->stored == FM_PQ_STORED_BIG_ENDIAN && size <= 8 &&
               layout == FM_LAYOUT_I64) {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = load_big_endian(stored + i * size, size);
    } else if (conversion->stored == FM_PQ_STORED_I64 && conversion->type.kind == FM_DECIMAL) {
        widen_int64(out, stored, count);
    } else if (size > 16) {
        for (size_t i = 0; i < count; i++)
            FM_TRY(fm_pq_convert_decimal((uint8_t *)out + i * fm_layout_width(layout), conversion,
                                         (fm_bytes){stored + i * size, size}, err));
    } else {
        return convert_integers(out, conversion, stored, count, err);
    }
    return FM_OK;
}

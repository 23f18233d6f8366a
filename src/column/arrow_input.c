/* The C interface gives no buffer sizes, so a producer's lengths are trusted. Whatever can be
 * checked against them is: offsets, views and dictionary indexes. Buffers may be unaligned. */
#include "column/arrow_input.h"

#include "column/half.h"

enum {
    STEP_ROWS = 1024,
    INLINE_VIEW_BYTES = 12
};

static fm_status check_buffers(const struct ArrowArray *array, fm_arrow_form form, size_t width,
                               int64_t length, fm_error *err)
{
    if (!array || array->length < length || array->offset < 0 ||
        array->offset > INT64_MAX / 2 / (int64_t)(width + 1) - array->length)
        return fm_arrow_malformed("its length or offset does not fit its batch", err);
    if (form == FM_ARROW_NULL || form >= FM_ARROW_LIST || !array->length)
        return FM_OK;
    int64_t wanted = form == FM_ARROW_OFFSETS || form == FM_ARROW_VIEWS ? 3 : 2;
    if (array->n_buffers < wanted || (array->n_buffers > wanted && form != FM_ARROW_VIEWS) ||
        !array->buffers || (array->null_count > 0 && !array->buffers[0]) ||
        (!array->buffers[1] && (width || form == FM_ARROW_BIT)) ||
        (array->n_buffers > wanted && !array->buffers[array->n_buffers - 1]))
        return fm_arrow_malformed("its buffers are not those of its type", err);
    return FM_OK;
}

fm_status fm_arrow_input_check(const fm_arrow_input *input, const struct ArrowArray *array,
                               int64_t length, fm_error *err)
{
    if (input->children) {
        FM_TRY(check_buffers(array, input->form, input->width, length, err));
        return array->length ? fm_arrow_nested_check(input, array, err) : FM_OK;
    }
    if (!input->index_width)
        return check_buffers(array, input->form, input->width, length, err);
    FM_TRY(check_buffers(array, FM_ARROW_SAME, input->index_width, length, err));
    if (!array->dictionary)
        return fm_arrow_malformed("it has no dictionary", err);
    return check_buffers(array->dictionary, input->form, input->width, 0, err);
}

static const uint8_t *slot_at(const struct ArrowArray *array, size_t slot, size_t width)
{
    return (const uint8_t *)array->buffers[1] + slot * width;
}

static fm_i128 load_integer(const uint8_t *from, size_t width, bool is_signed)
{
    if (width == 4)
        return is_signed ? (int32_t)fm_load_u32(from) : (int64_t)fm_load_u32(from);
    if (width == 8)
        return is_signed ? (fm_i128)(int64_t)fm_load_u64(from) : (fm_i128)fm_load_u64(from);
    if (width > 8)
        return (fm_i128)((fm_u128)fm_load_u64(from + 8) << 64 | fm_load_u64(from));
    int value = width == 1 ? from[0] : from[0] | from[1] << 8;
    return is_signed && from[width - 1] & 0x80 ? value - (1 << 8 * width) : value;
}

static const uint8_t *validity_of(const struct ArrowArray *array)
{
    return array->null_count ? array->buffers[0] : NULL;
}

static bool is_null_slot(const struct ArrowArray *array, size_t slot)
{
    return validity_of(array) && !fm_bit_get(validity_of(array), slot);
}

/* Where a value is: in the array itself, or in its dictionary. */
typedef struct place {
    const struct ArrowArray *array; /* null for a null */
    size_t slot;
} place;

static bool locate(place *out, const fm_arrow_input *input, const struct ArrowArray *array,
                   size_t row)
{
    *out = (place){0};
    size_t slot = (size_t)array->offset + row;
    if (input->form == FM_ARROW_NULL || is_null_slot(array, slot))
        return true;
    if (input->index_width) {
        fm_i128 index = load_integer(slot_at(array, slot, input->index_width), input->index_width,
                                     input->index_signed);
        array = array->dictionary;
        if (index < 0 || index >= array->length)
            return false;
        slot = (size_t)(array->offset + index);
        if (is_null_slot(array, slot))
            return true;
    }
    *out = (place){array, slot};
    return true;
}

static bool take_range(fm_bytes *out, const uint8_t *buffer, fm_i128 start, fm_i128 end,
                       fm_i128 limit)
{
    if (start < 0 || end < start || end > limit || (!buffer && end > start))
        return false;
    *out = end > start ? (fm_bytes){buffer + (size_t)start, (size_t)(end - start)} : (fm_bytes){0};
    return true;
}

/* A view is an int32 size, and then either the bytes or their first four, the int32 number of a
 * data buffer and an int32 offset in it. The last buffer holds the data buffers' int64 sizes. */
static bool read_view(fm_bytes *out, const struct ArrowArray *array, const uint8_t *view)
{
    fm_i128 size = load_integer(view, 4, true);
    if (size <= INLINE_VIEW_BYTES)
        return take_range(out, view + 4, 0, size, INLINE_VIEW_BYTES);
    size_t number = fm_load_u32(view + 8);
    fm_i128 start = load_integer(view + 12, 4, true);
    const uint8_t *sizes = array->buffers[array->n_buffers - 1];
    return (int64_t)number < array->n_buffers - 3 &&
           take_range(out, array->buffers[2 + number], start, start + size,
                      load_integer(sizes + 8 * number, 8, true));
}

static bool read_bytes(fm_bytes *out, const fm_arrow_input *input, place at)
{
    size_t width = input->width;
    *out = (fm_bytes){0};
    if (!at.array || !width)
        return true;
    const uint8_t *slot = slot_at(at.array, at.slot, width);
    if (input->form == FM_ARROW_VIEWS)
        return read_view(out, at.array, slot);
    if (input->form == FM_ARROW_FIXED_BYTES)
        return take_range(out, slot, 0, width, width);
    const uint8_t *last = slot_at(at.array, (size_t)(at.array->offset + at.array->length), width);
    return take_range(out, at.array->buffers[2], load_integer(slot, width, true),
                      load_integer(slot + width, width, true), load_integer(last, width, true));
}

size_t fm_arrow_input_size_bytes(const fm_arrow_input *input, const struct ArrowArray *array,
                                 size_t row)
{
    if (input->children)
        return fm_arrow_nested_size_bytes(input, array, row);
    place at;
    fm_bytes bytes;
    return locate(&at, input, array, row) && read_bytes(&bytes, input, at) ? bytes.size : 0;
}

static fm_status put_bytes(fm_column *out, const fm_arrow_input *input, place at, fm_error *err)
{
    fm_bytes bytes;
    if (!read_bytes(&bytes, input, at))
        return fm_arrow_malformed("a value lies outside its buffer", err);
    if (bytes.size + out->values.size > INT32_MAX)
        return FM_FAIL(err, FM_UNSUPPORTED, "a value of %zu bytes is too large", bytes.size);
    fm_buf_put_bytes(&out->values, bytes);
    fm_buf_put_u32(&out->offsets, (uint32_t)out->values.size);
    return FM_OK;
}

static fm_status read_integer(fm_i128 *out, const fm_arrow_input *input, const uint8_t *slot,
                              fm_error *err)
{
    fm_i128 value = load_integer(slot, input->width, input->form == FM_ARROW_SIGNED);
    bool fits = input->width < 32 || load_integer(slot + 16, 16, true) == (value < 0 ? -1 : 0);
    if (input->divisor > 1) {
        if ((int64_t)value % input->divisor)
            return FM_FAIL(err, FM_INVALID, "the value is finer than a %s; round it first",
                           input->type.kind == FM_DATE ? "day" : "millisecond");
        value = (int64_t)value / input->divisor;
    } else if (input->multiplier > 1) {
        fits &= value >= input->lowest / input->multiplier &&
                value <= input->highest / input->multiplier;
        value = fits ? value * input->multiplier : 0;
    }
    *out = value;
    if (!fits || value < input->lowest || value > input->highest)
        return FM_FAIL(err, FM_INVALID,
                       "the value is out of the range of %s; correct it, or cast the column",
                       fm_type_label_of(&input->type).text);
    return FM_OK;
}

/* IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction. */
static fm_status put_number(fm_column *out, const fm_arrow_input *input, place at, fm_error *err)
{
    const uint8_t *slot = at.array ? slot_at(at.array, at.slot, input->width) : NULL;
    fm_i128 value = 0;
    if (slot && input->form == FM_ARROW_SAME) {
        value = load_integer(slot, input->width, false);
    } else if (slot && input->form == FM_ARROW_HALF) {
        float real = fm_float_of_half(slot);
        value = fm_load_u32(&real);
    } else if (slot) {
        FM_TRY(read_integer(&value, input, slot, err));
    }
    uint8_t *room = fm_buf_extend(&out->values, fm_layout_width(out->layout));
    if (room)
        memcpy(room, &value, sizeof value); /* what is too much falls in the buffer's padding */
    return FM_OK;
}

static fm_status append_step(fm_column *out, size_t *row, const fm_arrow_input *input,
                             const struct ArrowArray *array, size_t count, fm_error *err)
{
    uint8_t validity[STEP_ROWS / 8] = {0};
    uint8_t *bits = out->layout == FM_LAYOUT_BIT ? fm_column_extend_bits(out, count) : NULL;
    FM_TRY(fm_buf_status(&out->values, err));
    for (size_t i = 0; i < count; i++, (*row)++) {
        place at;
        if (!locate(&at, input, array, *row))
            return fm_arrow_malformed("an index lies outside the dictionary", err);
        fm_bit_set(validity, i, at.array != NULL);
        if (bits)
            fm_bit_set(bits, out->length + i,
                       at.array && fm_bit_get(at.array->buffers[1], at.slot));
        else if (out->layout == FM_LAYOUT_BYTES)
            FM_TRY(put_bytes(out, input, at, err));
        else
            FM_TRY(put_number(out, input, at, err));
    }
    return fm_column_commit(out, count, validity, 0, err);
}

fm_status fm_arrow_input_append(fm_column *out, size_t *failed_row, const fm_arrow_input *input,
                                const struct ArrowArray *array, size_t first_row, size_t count,
                                fm_error *err)
{
    size_t start = out->length;
    *failed_row = first_row;
    if (input->children) {
        FM_TRY(fm_arrow_nested_append(out, failed_row, input, array, count, err));
    } else if (input->form == FM_ARROW_SAME && !input->index_width) {
        size_t slot = (size_t)array->offset + first_row;
        fm_buf_append(&out->values, slot_at(array, slot, input->width), count * input->width);
        FM_TRY(fm_column_commit(out, count, validity_of(array), slot, err));
    } else {
        for (size_t done = 0; done < count; done += STEP_ROWS)
            FM_TRY(
                append_step(out, failed_row, input, array, FM_MIN(count - done, STEP_ROWS), err));
    }
    for (size_t i = 0; !input->type.nullable && out->null_count && i < count; i++)
        if (fm_column_is_null(out, start + i)) {
            *failed_row = first_row + i;
            return FM_FAIL(err, FM_INVALID,
                           "the value is null, but its Arrow field is not nullable; correct one of "
                           "them");
        }
    return FM_OK;
}

#include "index/key.h"

#include <math.h>

#include "base/cursor.h"
#include "index/index_file.h"
#include "index/varint.h"

#define NANOSECONDS_PER_MILLISECOND 1000000

bool fm_index_supports_type(const fm_type *type)
{
    return fm_type_is_flat(type) && !fm_type_is_binary(type);
}

static fm_key_form form_of(const fm_type *type, fm_layout layout)
{
    if (fm_type_is_timestamp(type) && type->precision > 3)
        return layout == FM_LAYOUT_I128 ? FM_KEY_NANOSECONDS : FM_KEY_MICROSECONDS;
    switch (layout) {
    case FM_LAYOUT_BIT:
        return FM_KEY_BOOLEAN;
    case FM_LAYOUT_F32:
        return FM_KEY_FLOAT;
    case FM_LAYOUT_F64:
        return FM_KEY_DOUBLE;
    case FM_LAYOUT_I128:
        return FM_KEY_WIDE_DECIMAL;
    case FM_LAYOUT_BYTES:
        return FM_KEY_STRING;
    default:
        return FM_KEY_INTEGER;
    }
}

fm_status fm_key_type_of(fm_key_type *out, const fm_type *type, fm_error *err)
{
    if (!fm_index_supports_type(type)) {
        fm_type_label label = fm_type_label_of(type);
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "a btree or bitmap index cannot hold keys of type %s; index a number, "
                       "string, boolean, date or time column",
                       label.text);
    }
    fm_layout layout = fm_type_layout(type);
    *out = (fm_key_type){form_of(type, layout), layout, fm_layout_width(layout), *type};
    return FM_OK;
}

static size_t store_instant(uint8_t *to, fm_instant instant)
{
    fm_store_u64(to, (uint64_t)instant.milliseconds);
    return (size_t)(fm_varint_store(to + 8, (uint64_t)instant.nanoseconds) - to);
}

/* fm_instant_of() without its 128-bit division. */
static fm_instant instant_of_microseconds(int64_t ticks)
{
    int64_t rest = ticks % 1000;
    return (fm_instant){ticks / 1000 - (rest < 0), (int32_t)(rest < 0 ? rest + 1000 : rest) * 1000};
}

fm_bytes fm_key_encode(fm_key_room *room, const fm_key_type *type, const fm_value *value)
{
    uint8_t *to = room->bytes;
    switch (type->form) {
    case FM_KEY_BOOLEAN:
    case FM_KEY_INTEGER:
        fm_store_u64(to, (uint64_t)value->integer);
        return (fm_bytes){to, FM_MAX(type->width_bytes, 1)};
    case FM_KEY_FLOAT: {
        float real = (float)value->real;
        fm_store_u32(to, isnan(real) ? 0x7FC00000U : fm_load_u32(&real));
        return (fm_bytes){to, 4};
    }
    case FM_KEY_DOUBLE:
        fm_store_u64(to, isnan(value->real) ? 0x7FF8000000000000U : fm_load_u64(&value->real));
        return (fm_bytes){to, 8};
    case FM_KEY_WIDE_DECIMAL:
        return (fm_bytes){to, fm_store_i128_be(to, value->integer)};
    case FM_KEY_MICROSECONDS:
        return (fm_bytes){to, store_instant(to, instant_of_microseconds((int64_t)value->integer))};
    case FM_KEY_NANOSECONDS:
        return (fm_bytes){to, store_instant(to, fm_instant_of(&type->type, value->integer))};
    case FM_KEY_STRING:
        break;
    }
    return value->bytes;
}

static int64_t load_signed(fm_bytes key)
{
    switch (key.size) {
    case 8:
        return (int64_t)fm_load_u64(key.data);
    case 4:
        return (int32_t)fm_load_u32(key.data);
    case 2:
        return (int16_t)(key.data[0] | key.data[1] << 8);
    default:
        return (key.data[0] ^ 0x80) - 0x80;
    }
}

static bool decode_fixed(fm_value *out, const fm_key_type *type, fm_bytes key)
{
    if (key.size != FM_MAX(type->width_bytes, 1))
        return false;
    if (type->form == FM_KEY_FLOAT) {
        float real;
        memcpy(&real, key.data, sizeof real);
        out->real = real;
    } else if (type->form == FM_KEY_DOUBLE) {
        memcpy(&out->real, key.data, sizeof out->real);
    } else {
        out->integer = load_signed(key);
    }
    return type->form != FM_KEY_BOOLEAN || key.data[0] <= 1;
}

static bool decode_instant(fm_value *out, fm_key_form form, fm_bytes key)
{
    fm_cursor cursor = fm_cursor_of(key);
    fm_i128 milliseconds = (int64_t)fm_cursor_u64(&cursor);
    uint64_t nanoseconds = fm_cursor_varint(&cursor);
    if (cursor.failed || fm_cursor_left(&cursor) || nanoseconds >= NANOSECONDS_PER_MILLISECOND)
        return false;
    if (form == FM_KEY_NANOSECONDS) {
        out->integer = milliseconds * NANOSECONDS_PER_MILLISECOND + nanoseconds;
        return true;
    }
    out->integer = milliseconds * 1000 + nanoseconds / 1000;
    return nanoseconds % 1000 == 0 && out->integer >= INT64_MIN && out->integer <= INT64_MAX;
}

static bool decode(fm_value *out, const fm_key_type *type, fm_bytes key)
{
    switch (type->form) {
    case FM_KEY_STRING:
        out->bytes = key;
        return true;
    case FM_KEY_WIDE_DECIMAL:
        if (key.size < 1 || key.size > 16)
            return false;
        out->integer = fm_load_i128_be(key);
        return true;
    case FM_KEY_MICROSECONDS:
    case FM_KEY_NANOSECONDS:
        return decode_instant(out, type->form, key);
    default:
        return decode_fixed(out, type, key);
    }
}

fm_status fm_key_decode(fm_value *out, const fm_key_type *type, fm_bytes key, fm_error *err)
{
    *out = (fm_value){0};
    if (decode(out, type, key))
        return FM_OK;
    fm_type_label label = fm_type_label_of(&type->type);
    return FM_FAIL(err, FM_CORRUPT, "a key of %zu bytes does not fit the type %s", key.size,
                   label.text);
}

fm_status fm_key_keep(fm_kept_key *kept, const fm_key_type *type, const fm_value *key,
                      fm_error *err)
{
    kept->value = *key;
    if (type->form != FM_KEY_STRING || key->is_null || key->bytes.data == kept->bytes.data)
        return FM_OK;
    kept->bytes.size = 0;
    fm_buf_put_bytes(&kept->bytes, key->bytes);
    kept->value.bytes = fm_buf_view(&kept->bytes);
    return fm_buf_status(&kept->bytes, err);
}

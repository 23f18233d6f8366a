/* Reals of 16 bits, which Arrow and Parquet have and Paimon lacks. A FLOAT holds each exactly. */
#ifndef FM_COLUMN_HALF_H
#define FM_COLUMN_HALF_H

#include "base/bytes.h"

static inline float fm_float_of_half(const uint8_t *stored)
{
    uint32_t half = stored[0] | (uint32_t)stored[1] << 8;
    uint32_t magnitude = half & 0x7FFF;
    float value = (float)magnitude * 0x1p-24F; /* right for zero and the subnormals */
    uint32_t bits = fm_load_u32(&value);
    if (magnitude >= 0x400)
        bits = (magnitude << 13) + ((magnitude >= 0x7C00 ? 255U - 31 : 127U - 15) << 23);
    fm_store_u32(&value, bits | (half & 0x8000) << 16);
    return value;
}

#endif

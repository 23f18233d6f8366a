/* Decoding Avro values, written with one schema, into the structs that a field table describes. */
#ifndef FM_AVRO_DECODE_H
#define FM_AVRO_DECODE_H

#include "avro/avro.h"
#include "avro/schema.h"
#include "base/cursor.h"

typedef struct fm_avro_plan fm_avro_plan;

/* Matches the file's type with the wanted field, once per file. */
fm_status fm_avro_plan_new(fm_avro_plan **out, fm_arena *arena, const fm_avro_type *written,
                           const fm_avro_field *wanted, fm_error *err);

/* Whether the file's type has a field, at any depth, that is not wanted. */
bool fm_avro_plan_skips(const fm_avro_plan *plan);

/* Decodes `count` values onto the end of `list`, by the reader's plan. They and the items of
 * their arrays are added to `*held_bytes`, which may not pass the ceiling. */
fm_status fm_avro_decode(fm_avro_list *list, uint64_t *held_bytes, fm_avro_reader *reader,
                         fm_cursor *cursor, uint64_t count, fm_error *err);

#endif

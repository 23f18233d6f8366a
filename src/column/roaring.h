/* Roaring bitmaps in their portable serialisation, to and from row sets. */
#ifndef FM_COLUMN_ROARING_H
#define FM_COLUMN_ROARING_H

#include "base/buf.h"
#include "base/cursor.h"
#include "column/rowset.h"

/* Append a sorted set, choosing containers as Java's runOptimize() does. The 32-bit form takes
 * only ids below 2^32. */
void fm_roaring_encode(fm_buf *out, const fm_rowset *set);
void fm_roaring64_encode(fm_buf *out, const fm_rowset *set);

/* The same bytes for ids below 2^32 that arrive in ascending order. A row set can take 8 bytes for
 * each id of its span; this takes a bit. */
typedef struct fm_roaring_writer {
    fm_buf head; /* once finished, the Roaring64 is this and then `containers` */
    fm_buf containers;
    fm_buf descriptions;
    fm_rowset waiting;
} fm_roaring_writer;

fm_roaring_writer fm_roaring_writer_start(fm_context *ctx);
/* Frees the memory; the writer can be used again. */
void fm_roaring_writer_release(fm_roaring_writer *writer);
fm_status fm_roaring_writer_add(fm_roaring_writer *writer, fm_range ids, fm_error *err);
fm_status fm_roaring_writer_finish64(fm_roaring_writer *writer, fm_error *err);

static inline size_t fm_roaring_writer_size_bytes(const fm_roaring_writer *writer)
{
    return writer->head.size + writer->containers.size;
}

/* Adds one 32-bit bitmap's members to `out` in ascending order, and leaves the cursor behind it.
 * Any choice of containers is accepted. A malformed bitmap is FM_CORRUPT, and `out` may then hold
 * some of the members. */
fm_status fm_roaring_decode(fm_rowset *out, fm_cursor *cursor, fm_error *err);

/* The same for either width, a container of up to 65,536 members at a time. An id of 2^63 or more
 * is FM_CORRUPT. */
typedef struct fm_roaring_reading {
    bool is_64_bit;
    /* Optional. Called after every container, and may empty `out`. */
    fm_status (*drain)(void *state, fm_error *err);
    void *state;
    const fm_rowset *wanted; /* unless it is null, containers that span none of it are skipped */
    int64_t members_skipped;
} fm_roaring_reading;

fm_status fm_roaring_read(fm_rowset *out, fm_cursor *cursor, fm_roaring_reading *how,
                          fm_error *err);

#endif

/* Sources to and from the Arrow C Stream interface. */
#ifndef FM_COLUMN_ARROW_H
#define FM_COLUMN_ARROW_H

#include "column/batch.h"
#include "floodmark/arrow.h"

/* The stream takes over the source, also on failure. Each exported array owns its buffers and a
 * reference to the context, so it outlives the stream. The columns of a batch share a slab.
 *
 * The types are those of `row`, which lives as long as the source. The source may give a DECIMAL
 * with more precision than that, since Arrow holds them all in 128 bits. */
fm_status fm_arrow_export(struct ArrowArrayStream *out, fm_context *ctx, fm_source *source,
                          const fm_type *row, fm_error *err);

fm_status fm_arrow_export_schema(struct ArrowSchema *out, fm_context *ctx, const fm_type *row,
                                 fm_error *err);

/* The source takes over the stream, also on failure. Each column gets the Paimon type that holds
 * its values without loss, and the field id -1. */
fm_status fm_arrow_import(fm_source **out, fm_context *ctx, struct ArrowArrayStream *stream,
                          fm_error *err);

#endif

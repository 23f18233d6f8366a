/* A consumer may move a child out of its parent and release the two in any order. So each schema
 * has a block of its own, with a reference to the context that will free it. */
#include <errno.h>

#include "base/slab.h"
#include "column/arrow.h"
#include "column/arrow_array.h"

typedef struct schema_block {
    fm_arena arena;
    struct ArrowSchema *children;
} schema_block;

static void release_schema(struct ArrowSchema *schema)
{
    schema_block *block = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (block->children[i].release)
            block->children[i].release(&block->children[i]);
    fm_context *ctx = block->arena.ctx;
    fm_arena_release(&block->arena);
    fm_free(ctx, block);
    fm_context_release(ctx);
    schema->release = NULL;
}

static fm_status format_of(const char **out, fm_arena *arena, const fm_type *type, fm_error *err)
{
    static const char *const formats[FM_OPAQUE + 1] = {
        [FM_BOOLEAN] = "b", [FM_TINYINT] = "c",   [FM_SMALLINT] = "s", [FM_INT] = "i",
        [FM_BIGINT] = "l",  [FM_FLOAT] = "f",     [FM_DOUBLE] = "g",   [FM_DATE] = "tdD",
        [FM_TIME] = "ttm",  [FM_CHAR] = "u",      [FM_VARCHAR] = "u",  [FM_ARRAY] = "+l",
        [FM_MAP] = "+m",    [FM_MULTISET] = "+m",
    };
    if (type->kind == FM_VECTOR)
        return fm_arena_printf(out, arena, err, "+w:%d", type->precision);
    if (type->kind == FM_DECIMAL)
        return fm_arena_printf(out, arena, err, "d:%d,%d", type->precision, type->scale);
    if (fm_type_is_timestamp(type))
        return fm_arena_printf(out, arena, err, "ts%c:%s", "mun"[fm_type_tick_digits(type) / 3 - 1],
                               type -> kind == FM_TIMESTAMP_LTZ ? "UTC" : "");
    *out = formats[type->kind];
    if (!*out)
        *out = fm_type_layout(type) == FM_LAYOUT_STRUCT ? "+s" : "z";
    return FM_OK;
}

/* On failure, `out` is to be released if it has a release function. */
static fm_status build_schema(struct ArrowSchema *out, fm_context *ctx, const char *name,
                              const fm_type *type, fm_error *err)
{
    schema_block *block;
    FM_TRY(FM_NEW(block, ctx, 1, err));
    fm_arena *arena = &block->arena;
    arena->ctx = fm_context_retain(ctx);
    *out = (struct ArrowSchema){.flags = type->nullable ? ARROW_FLAG_NULLABLE : 0,
                                .release = release_schema,
                                .private_data = block};
    FM_TRY(fm_arena_text(&out->name, arena, fm_bytes_of(name), err));
    FM_TRY(format_of(&out->format, arena, type, err));
    if (!type->field_count)
        return FM_OK;
    FM_TRY(FM_ARENA_NEW(block->children, arena, type->field_count, err));
    FM_TRY(FM_ARENA_NEW(out->children, arena, type->field_count, err));
    out->n_children = (int64_t)type->field_count;
    for (size_t i = 0; i < type->field_count; i++) {
        out->children[i] = &block->children[i];
        FM_TRY(
            build_schema(out->children[i], ctx, type->fields[i].name, &type->fields[i].type, err));
    }
    if (fm_type_is_paired(type))
        out->children[0]->children[0]->flags = 0; /* Arrow's keys are never null */
    return FM_OK;
}

static fm_status check_exportable(const fm_type *row, fm_error *err)
{
    for (size_t i = 0; i < row->field_count; i++)
        if (fm_type_unknown_part(&row->fields[i].type))
            return FM_FAIL(err, FM_UNSUPPORTED,
                           "column '%s' has the type %s, which cannot be exported to Arrow; select "
                           "the other columns",
                           row->fields[i].name, fm_type_unknown_part(&row->fields[i].type)->text);
    return FM_OK;
}

fm_status fm_arrow_export_schema(struct ArrowSchema *out, fm_context *ctx, const fm_type *row,
                                 fm_error *err)
{
    *out = (struct ArrowSchema){0};
    FM_TRY(check_exportable(row, err));
    fm_status status = build_schema(out, ctx, "", row, err);
    if (status != FM_OK && out->release)
        out->release(out);
    return status;
}

typedef struct exporter {
    fm_context *ctx;
    fm_source *source;
    const fm_type *row; /* as Arrow sees it */
    fm_slabs slabs;
    /* Two for each column, in the order of list_buffers(). */
    fm_buf **buffers;
    size_t *capacities;
    size_t small_batches; /* in a row, that left half of those capacities unused */
    fm_batch held;        /* one that is given in pieces, from `held_taken` on */
    size_t held_taken;
    bool ended;
    fm_status failure; /* sticky, so that a failed stream never seems to have ended */
    fm_error err;
} exporter;

static int errno_of(fm_status status)
{
    switch (status) {
    case FM_OK:
        return 0;
    case FM_INVALID:
        return EINVAL;
    case FM_NOT_FOUND:
        return ENOENT;
    case FM_UNSUPPORTED:
        return ENOSYS;
    case FM_NO_MEMORY:
        return ENOMEM;
    case FM_CANCELLED:
        return ECANCELED;
    default:
        return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    exporter *from = stream->private_data;
    return errno_of(fm_arrow_export_schema(out, from->ctx, from->row, &from->err));
}

/* The values of an embedding lie in its child. */
static fm_column *first_leaf(fm_column *column)
{
    while (column->children)
        column = column->children;
    return column;
}

/* Offsets come first. Each starts with a zero, and writing those should not fault in the whole slab
 * on this one thread. */
static size_t list_buffers(exporter *from, fm_batch *batch)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        from->buffers[i] = &batch->columns[i].offsets;
        from->buffers[batch->column_count + i] = &first_leaf(&batch->columns[i])->values;
    }
    return 2 * batch->column_count;
}

/* Expects later batches to be like the largest of the recent ones. Decoders of strings ask for some
 * more room than they use. */
static void plan_capacities(exporter *from, fm_batch *batch)
{
    enum {
        MOST_SMALL_BATCHES = 3,
        STRING_SLACK_BYTES = 64 << 10
    };
    size_t count = list_buffers(from, batch);
    size_t planned_bytes = 0;
    for (size_t i = 0; i < count; i++)
        planned_bytes += from->capacities[i];
    bool is_small = fm_batch_size_bytes(batch) < planned_bytes / 2;
    from->small_batches = is_small ? from->small_batches + 1 : 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = from->buffers[i]->size;
        const fm_column *column = first_leaf(&batch->columns[i % batch->column_count]);
        bool varies = batch->columns[i % batch->column_count].layout >= FM_LAYOUT_BYTES;
        if (from->buffers[i] == &column->values && varies)
            size += size / 64 + FM_MIN(size / 4, STRING_SLACK_BYTES);
        else if (column->type.kind == FM_DECIMAL && column->layout == FM_LAYOUT_I64)
            size *= 2;
        if (size > from->capacities[i] || from->small_batches > MOST_SMALL_BATCHES)
            from->capacities[i] = size;
    }
}

/* Null vectors take no room until they are exported, so a batch of them may have to be cut. */
static fm_status take_batch(fm_batch *batch, exporter *from, fm_error *err)
{
    fm_batch *held = &from->held;
    size_t most_bytes = fm_batch_bytes(from->ctx);
    if (from->held_taken == held->row_count) {
        FM_TRY(fm_slabs_carve(&from->slabs, from->buffers, from->capacities,
                              list_buffers(from, batch), err));
        FM_TRY(fm_source_next(from->source, batch, err));
        plan_capacities(from, batch);
        if (fm_arrow_array_padding_bytes(batch, 0, batch->row_count) <= most_bytes)
            return FM_OK;
        fm_batch_release(held);
        *held = *batch;
        from->held_taken = 0;
        FM_TRY(fm_batch_init(batch, from->ctx, &from->source->row, err));
    }
    size_t count = held->row_count - from->held_taken;
    while (count > 1 && fm_arrow_array_padding_bytes(held, from->held_taken, count) > most_bytes)
        count /= 2;
    from->held_taken += count;
    return fm_batch_append_slice(batch, held, from->held_taken - count, count, err);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    exporter *from = stream->private_data;
    *out = (struct ArrowArray){0};
    if (from->ended)
        return errno_of(from->failure);
    fm_batch batch;
    fm_status status;
    FM_CHECK(fm_batch_init(&batch, from->ctx, &from->source->row, &from->err));
    FM_CHECK(take_batch(&batch, from, &from->err));
    if (batch.row_count)
        status = fm_arrow_array_take(out, &batch, from->row, &from->err);
done:
    fm_batch_release(&batch);
    if (status != FM_OK && out->release)
        out->release(out);
    from->ended = !out->release;
    from->failure = status;
    return errno_of(status);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const exporter *from = stream->private_data;
    return from->err.message[0] ? from->err.message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    exporter *from = stream->private_data;
    fm_context *ctx = from->ctx;
    fm_batch_release(&from->held);
    fm_source_free(from->source);
    fm_slabs_release(&from->slabs);
    fm_free(ctx, (void *)from->buffers);
    fm_free(ctx, from->capacities);
    fm_free(ctx, from);
    fm_context_release(ctx);
    stream->release = NULL;
}

fm_status fm_arrow_export(struct ArrowArrayStream *out, fm_context *ctx, fm_source *source,
                          const fm_type *row, fm_error *err)
{
    /* A source may hold a few batches for each thread before it hands them on. */
    enum {
        SLABS_PER_THREAD = 6
    };
    *out = (struct ArrowArrayStream){0};
    exporter *from;
    fm_status status = FM_NEW(from, ctx, 1, err);
    if (status != FM_OK) {
        fm_source_free(source);
        return status;
    }
    *from = (exporter){fm_context_retain(ctx), source, row, {ctx, SLABS_PER_THREAD * ctx->threads}};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, from};
    FM_CHECK(check_exportable(row, err));
    FM_CHECK(FM_NEW(from->buffers, ctx, 2 * row->field_count, err));
    FM_CHECK(FM_NEW(from->capacities, ctx, 2 * row->field_count, err));
    return FM_OK;
done:
    release_stream(out);
    *out = (struct ArrowArrayStream){0};
    return status;
}

#include "text/source.h"

/* Shows all rows to the shapes, pausing behind those that have been handed out. */
static fm_status survey_rows(fm_text_source *text, fm_error *err)
{
    size_t left = (size_t)text->row_count;
    FM_TRY(text->ops->rewind(text, err));
    for (bool more = true; more;) {
        size_t row_count;
        FM_TRY(text->ops->split(&row_count, text,
                                left ? FM_MIN(left, FM_TEXT_BLOCK_ROWS) : FM_TEXT_BLOCK_ROWS, err));
        if (!row_count)
            break;
        FM_TRY(text->ops->survey(&more, text, err));
        if (left == row_count)
            fm_shape_mark_handed_out(text->survey.root);
        left -= FM_MIN(left, row_count);
    }
    return FM_OK;
}

/* Leaves the file where the rows that have been handed out end. */
static fm_status survey(fm_text_source *text, fm_error *err)
{
    size_t row_count;
    text->is_surveyed = true;
    FM_TRY(survey_rows(text, err));
    FM_TRY(fm_survey_settle(&text->survey, err));
    FM_TRY(text->ops->check_inferred(text, err));
    FM_TRY(text->ops->rewind(text, err));
    for (size_t left = (size_t)text->row_count; left; left -= row_count) {
        FM_TRY(text->ops->split(&row_count, text, left, err));
        if (!row_count)
            return FM_FAIL(err, FM_IO, "%s changed while it was read; try again",
                           text->options.label);
    }
    return FM_OK;
}

static fm_status fill_batch(fm_text_source *text, fm_batch *batch, fm_error *err)
{
    while (batch->row_count < FM_BATCH_ROWS && fm_batch_size_bytes(batch) < FM_BATCH_BYTES) {
        size_t row_count;
        FM_TRY(text->ops->split(&row_count, text, FM_BATCH_ROWS - batch->row_count, err));
        if (!row_count)
            return batch->row_count ? FM_OK : text->ops->finish(text, err);
        FM_TRY(
            fm_parallel_for(text->arena.ctx, batch->column_count, text->ops->convert, text, err));
        batch->row_count += row_count;
    }
    return FM_OK;
}

static fm_status next(fm_source *source, fm_batch *batch, fm_error *err)
{
    fm_text_source *text = (fm_text_source *)source;
    text->batch = batch;
    fm_status status = fill_batch(text, batch, err);
    if (status == FM_NEEDS_SURVEY && !text->is_surveyed) {
        fm_batch_clear(batch);
        FM_TRY(survey(text, err));
        status = fill_batch(text, batch, err);
    }
    text->row_count += (int64_t)batch->row_count;
    return status;
}

static void free_source(fm_source *source)
{
    fm_text_source *text = (fm_text_source *)source;
    if (text->ops)
        text->ops->release(text);
    fm_text_window_release(&text->window);
    fm_arena_release(&text->arena);
    fm_free(text->arena.ctx, text);
}

static fm_bytes after_space(fm_bytes text, size_t skipped)
{
    while (skipped < text.size && text.data[skipped] && strchr(" \t\r\n", text.data[skipped]))
        skipped++;
    return (fm_bytes){text.data + skipped, text.size - skipped};
}

static bool starts_as_json(fm_bytes text)
{
    text = after_space(text, 0);
    if (text.size && text.data[0] == '[') {
        text = after_space(text, 1);
        if (text.size && text.data[0] == ']')
            return !after_space(text, 1).size;
    }
    if (!text.size || text.data[0] != '{')
        return false;
    text = after_space(text, 1);
    return text.size && (text.data[0] == '"' || text.data[0] == '}');
}

static bool has_extension(fm_bytes *name, const char *extension)
{
    size_t size = strlen(extension);
    bool found = name->size > size &&
                 fm_bytes_equal_folded((fm_bytes){name->data + name->size - size, size}, extension);
    name->size -= found ? size : 0;
    return found;
}

static bool is_named_json(const char *label)
{
    fm_bytes name = fm_bytes_of(label);
    if (!has_extension(&name, ".gz"))
        has_extension(&name, ".zst");
    return has_extension(&name, ".jsonl") || has_extension(&name, ".ndjson") ||
           has_extension(&name, ".json");
}

static fm_status start(fm_text_source *text, fm_error *err)
{
    fm_shape **root = &text->survey.root;
    text->survey.options = &text->options;
    FM_TRY(fm_shape_new(root, &text->arena, NULL, text->options.spelling, err));
    FM_TRY(text->ops->start(text, err));
    bool infers = !text->options.known;
    for (size_t i = 0; i < (*root)->fields.count; i++)
        infers |= !(*root)->fields.items[i]->is_known;
    if (infers || text->options.surveys_first)
        FM_TRY(survey(text, err));
    FM_TRY(fm_shape_type_row(*root, err));
    text->source = (fm_source){(*root)->type, next, free_source};
    return FM_OK;
}

static fm_status keep_text(const char **text, const char *otherwise, fm_arena *arena, fm_error *err)
{
    return fm_arena_text(text, arena, fm_bytes_of(*text ? *text : otherwise), err);
}

fm_status fm_text_source_open(fm_source **out, fm_storage *storage, const char *path,
                              uint64_t size_bytes, const fm_text_options *options, fm_error *err)
{
    *out = NULL;
    fm_text_source *text =
        fm_alloc(storage->ctx, 1, FM_MAX(fm_csv_syntax.size_bytes, fm_json_syntax.size_bytes));
    if (!text)
        return fm_no_memory(err);
    text->arena.ctx = storage->ctx;
    text->options = *options;
    fm_status status;
    FM_CHECK(keep_text(&path, "", &text->arena, err));
    FM_CHECK(keep_text(&text->options.label, path, &text->arena, err));
    FM_CHECK(keep_text(&text->options.null_text, "", &text->arena, err));
    FM_CHECK(fm_text_window_open(&text->window, storage, path, size_bytes, &text->options, err));
    bool is_json = options->syntax ? options->syntax == FM_SYNTAX_JSON
                                   : is_named_json(text->options.label) ||
                                         starts_as_json(fm_text_window_rest(&text->window));
    text->ops = is_json ? &fm_json_syntax : &fm_csv_syntax;
    FM_CHECK(start(text, err));
    *out = &text->source;
done:
    if (status != FM_OK)
        free_source(&text->source);
    return status;
}

/* JSON as a source: objects one after another, as in JSON Lines, or the items of one array. */
#include "column/value_text.h"
#include "text/json_values.h"
#include "text/notes.h"
#include "text/source.h"

enum {
    BLOCK_CELLS = 65536,
    BLOCK_TOKEN_BYTES = 2 << 20,
    LOOKAHEAD_BYTES = 16, /* a fault this near the window's end may be a word that it cuts */
    MOST_ALIASES = 1000
};

/* What may come next. */
typedef enum place {
    AT_START,
    AMONG_OBJECTS,
    AT_FIRST_ITEM,
    AT_ITEM,
    AFTER_ITEM,
    AFTER_ARRAY
} place;

typedef struct record {
    size_t token;
    int64_t line;
} record;

typedef struct json_source {
    fm_text_source text;
    place place;
    fm_json_reader reader;
    bool *is_seen;   /* per known column */
    bool takes_keys; /* the next record's keys become the columns */
    /* The block. */
    fm_buf tokens;
    fm_buf records;
    fm_buf cells; /* per record and column, its value's token as a uint32; 0 if it has none */
    size_t row_count;
    size_t column_count;
} json_source;

static const fm_token *token_at(const json_source *json, size_t index)
{
    return (const fm_token *)(const void *)json->tokens.data + index;
}

static const record *record_at(const json_source *json, size_t row)
{
    return (const record *)(const void *)json->records.data + row;
}

static fm_status blame(const json_source *json, int64_t line, const char *key, fm_error *err)
{
    fm_error_prefix(err, "%s, line %" PRId64 "%s%s%s", json->text.options.label, line,
                    key ? ", key '" : "", key ? key : "", key ? "'" : "");
    return err->status;
}

/* A record may take many lines. `token` may be null. */
static int64_t line_of(const json_source *json, size_t row, const fm_token *token)
{
    int64_t line = record_at(json, row)->line;
    const uint8_t *at = token_at(json, record_at(json, row)->token)->data;
    for (; token && at < token->data; at++)
        line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
    return line;
}

static fm_status blame_value(const json_source *json, size_t row, const fm_json_reader *reader,
                             fm_error *err)
{
    return blame(json, line_of(json, row, reader->faulty_token), reader->faulty_shape->path, err);
}

/* Takes the bracket or comma at the scanner, if it may come there. */
static bool take_mark(place *at, fm_scanner *scanner, int byte)
{
    if (*at == AT_START && byte == '[')
        *at = AT_FIRST_ITEM;
    else if (*at == AFTER_ITEM && byte == ',')
        *at = AT_ITEM;
    else if ((*at == AFTER_ITEM || *at == AT_FIRST_ITEM) && byte == ']')
        *at = AFTER_ARRAY;
    else if (*at == AMONG_OBJECTS && scanner->end - scanner->at >= 3 &&
             memcmp(scanner->at, "\xEF\xBB\xBF", 3) == 0) /* where files were joined */
        scanner->at += 2;
    else
        return false;
    scanner->at++;
    return true;
}

static fm_status refuse_between(place at, const fm_scanner *scanner, fm_error *err)
{
    if (scanner->at == scanner->end)
        return FM_FAIL(err, FM_INVALID,
                       "the array is never closed; check that the file is complete");
    size_t size = 0;
    while (size < 20 && scanner->at[size] != '\n' && scanner->at[size] != '\r')
        size++;
    return FM_FAIL(err, FM_INVALID, "%s must come in place of '%s'%s",
                   at == AFTER_ITEM    ? "a comma or ]"
                   : at == AFTER_ARRAY ? "the end of the file"
                                       : "a JSON object, which is one row,",
                   fm_excerpt_of((fm_bytes){scanner->at, size}).text,
                   at <= AMONG_OBJECTS
                       ? "; remove it, or pass over it with --data-line or --footer-lines"
                       : "");
}

typedef enum step {
    STEP_TAKEN,
    STEP_CUT, /* by the window's end */
    STEP_ENDED
} step;

/* Moves past one record or one mark. */
static fm_status take_step(step *out, json_source *json, fm_error *err)
{
    fm_text_window *window = &json->text.window;
    fm_bytes rest = fm_text_window_rest(window);
    fm_scanner scanner = {rest.data, rest.data + rest.size, window->line, &json->tokens};
    place at = json->place;
    int byte = fm_json_skip_space(&scanner);
    record found = {json->tokens.size / sizeof(fm_token), scanner.line};
    bool is_record = byte == '{' && at < AFTER_ITEM;
    bool is_end = byte < 0 && (at <= AMONG_OBJECTS || at == AFTER_ARRAY);
    fm_status status = FM_OK;
    if (is_record)
        status = fm_json_scan(&scanner, err);
    else if (!is_end && !take_mark(&at, &scanner, byte))
        status = refuse_between(at, &scanner, err);
    *out = is_end ? STEP_ENDED : STEP_TAKEN;
    if (!window->holds_end && scanner.end - scanner.at < LOOKAHEAD_BYTES &&
        (is_end || status == FM_INVALID)) {
        json->tokens.size = found.token * sizeof(fm_token);
        *out = STEP_CUT;
        return FM_OK;
    }
    if (status != FM_OK && scanner.line != found.line)
        fm_error_append(err, " (the record starts on line %" PRId64 ")", found.line);
    if (status != FM_OK)
        return blame(json, scanner.line, scanner.key.data ? fm_excerpt_of(scanner.key).text : NULL,
                     err);
    json->place = !is_record ? at : at <= AMONG_OBJECTS ? AMONG_OBJECTS : AFTER_ITEM;
    window->at = (size_t)(scanner.at - window->text.data);
    window->line = scanner.line;
    json->row_count += is_record;
    fm_buf_append(&json->records, &found, is_record ? sizeof found : 0);
    return fm_buf_status(&json->records, err);
}

static fm_status add_column(json_source *json, const fm_field *field, fm_error *err)
{
    const fm_text_options *options = &json->text.options;
    fm_type type = field->type;
    type.nullable |= options->defaults && options->defaults[field - options->known->fields];
    fm_shape *column;
    return fm_shape_add_field(&column, json->text.survey.root, fm_bytes_of(field->name), &type,
                              err);
}

static fm_status find_known(size_t *out, json_source *json, fm_bytes key, fm_error *err)
{
    const fm_text_options *options = &json->text.options;
    fm_shape *root = json->text.survey.root;
    const fm_field *field;
    FM_TRY(fm_text_find_column(&field, options->known, key, err));
    if (!field) {
        fm_type_resolve(&field, options->known, fm_excerpt_of(key).text, err);
        if (!options->is_update || json->takes_keys)
            fm_error_append(err, "; rename it or leave it out");
        else
            fm_error_set(err, FM_INVALID, "the first record lacks this key");
        return err->status = FM_INVALID;
    }
    if (!fm_map_get(out, &root->positions, fm_bytes_of(field->name))) {
        *out = root->fields.count;
        FM_TRY(json->takes_keys ? add_column(json, field, err)
                                : FM_FAIL(err, FM_INVALID, "the first record lacks this key"));
    }
    FM_TRY(fm_text_note_name(options, key, field->name, err));
    if (root->positions.count > root->fields.count + MOST_ALIASES)
        return FM_OK;
    FM_TRY(fm_arena_copy(&key, &json->text.arena, key, err));
    return fm_map_put(&root->positions, key, *out, err);
}

/* Keys mostly come in one order, so `*column` is tried first. */
static fm_status find_column(size_t *column, json_source *json, const fm_token *token,
                             fm_error *err)
{
    fm_shape *root = json->text.survey.root;
    fm_bytes key;
    FM_TRY(fm_token_text(&key, token, &json->reader.text, err));
    if ((*column < root->fields.count &&
         fm_bytes_equal(key, fm_bytes_of(root->fields.items[*column]->name))) ||
        fm_map_get(column, &root->positions, key))
        return FM_OK;
    if (json->text.options.known)
        return find_known(column, json, key, err);
    if (root->is_settled)
        return FM_FAIL(err, FM_IO, "the file changed while it was read; try again");
    return fm_json_learn_key(column, &json->reader, root, key, err);
}

static const char same_keys[] = "; in an update every record has the same keys, so write null to "
                                "clear a value, or update these rows from a file of their own";

/* Finds the column of each key. With `cells`, also puts the values there. */
static fm_status place_keys(uint32_t *cells, json_source *json, size_t row, fm_error *err)
{
    const fm_token *object = token_at(json, record_at(json, row)->token);
    bool needs_all = json->text.options.is_update && !json->takes_keys;
    size_t column = 0;
    for (const fm_token *key = object + 1; key < fm_token_next(object);
         key = fm_token_next(key + 1), column++) {
        fm_status status = find_column(&column, json, key, err);
        if (status == FM_INVALID && needs_all)
            fm_error_append(err, "%s", same_keys);
        if (status == FM_OK && cells && cells[column])
            status = FM_FAIL(err, FM_INVALID, "the record has this key twice; keep one");
        if (status != FM_OK)
            return blame(json, line_of(json, row, key),
                         fm_excerpt_of((fm_bytes){key->data, key->size}).text, err);
        if (cells)
            cells[column] = (uint32_t)(key + 1 - token_at(json, 0));
    }
    for (column = 0; cells && needs_all && column < json->column_count; column++)
        if (!cells[column]) {
            fm_error_set(err, FM_INVALID, "the record lacks this key%s", same_keys);
            return blame(json, line_of(json, row, NULL),
                         json->text.survey.root->fields.items[column]->path, err);
        }
    return FM_OK;
}

static fm_status split_records(json_source *json, size_t most_rows, fm_error *err)
{
    json->row_count = json->tokens.size = json->records.size = 0;
    while (json->row_count < most_rows && json->tokens.size < BLOCK_TOKEN_BYTES) {
        step taken;
        FM_TRY(take_step(&taken, json, err));
        if (taken == STEP_ENDED || (taken == STEP_CUT && json->row_count))
            break;
        if (taken == STEP_CUT)
            FM_TRY(fm_text_window_move(&json->text.window, err));
    }
    return fm_context_check(json->tokens.ctx, err);
}

/* Whether keys may still become columns. */
static bool is_learning(const json_source *json)
{
    return !json->text.options.known && !json->text.survey.root->is_settled;
}

/* The values that a record makes, even if it has no keys. */
static size_t count_members(const fm_shape *shape)
{
    size_t count = 1;
    for (size_t i = 0; i < shape->fields.count; i++)
        count += count_members(shape->fields.items[i]);
    return count;
}

static fm_status split(size_t *row_count, fm_text_source *text, size_t most_rows, fm_error *err)
{
    json_source *json = (json_source *)text;
    size_t width = json->column_count = text->survey.root->fields.count;
    most_rows = FM_MIN(FM_MIN(most_rows, FM_TEXT_BLOCK_ROWS),
                       BLOCK_CELLS / count_members(text->survey.root) + 1);
    FM_TRY(split_records(json, most_rows, err));
    *row_count = json->row_count;
    if (is_learning(json) || !json->row_count)
        return FM_OK;
    json->cells.size = 0;
    fm_buf_fill(&json->cells, 0, (json->row_count * width + 1) * sizeof(uint32_t));
    FM_TRY(fm_buf_status(&json->cells, err));
    for (size_t row = 0; row < json->row_count; row++)
        FM_TRY(place_keys((uint32_t *)(void *)json->cells.data + row * width, json, row, err));
    return FM_OK;
}

static fm_status rewind_records(fm_text_source *text, fm_error *err)
{
    ((json_source *)text)->place = AT_START;
    FM_TRY(fm_text_window_rewind(&text->window, err));
    return fm_text_window_seek_line(&text->window, text->options.data_line, err);
}

static fm_status survey(bool *more, fm_text_source *text, fm_error *err)
{
    json_source *json = (json_source *)text;
    *more = true;
    for (size_t row = 0; row < json->row_count; row++) {
        const fm_token *object = token_at(json, record_at(json, row)->token);
        size_t column = 0;
        json->reader.line = record_at(json, row)->line;
        for (const fm_token *key = object + 1; key < fm_token_next(object);
             key = fm_token_next(key + 1), column++) {
            if (find_column(&column, json, key, err) != FM_OK)
                return blame(json, line_of(json, row, key), NULL, err);
            if (fm_json_survey(&json->reader, text->survey.root->fields.items[column], key + 1,
                               err) != FM_OK)
                return blame_value(json, row, &json->reader, err);
        }
    }
    return FM_OK;
}

static fm_status check_has_keys(fm_text_source *text, fm_error *err)
{
    text->survey.root->is_settled = true;
    if (text->survey.root->fields.count || text->options.pool)
        return FM_OK;
    return FM_FAIL(err, FM_INVALID, "%s has no record with a key, so its columns are not known",
                   text->options.label);
}

static fm_status convert(void *state, size_t index, fm_error *err)
{
    const json_source *json = state;
    const fm_shape *shape = json->text.survey.root->fields.items[index];
    const uint32_t *cells = (const void *)json->cells.data;
    fm_column column = json->text.batch->columns[index]; /* a copy: threads share cache lines */
    fm_json_reader reader = fm_json_reader_begin(json->tokens.ctx, &json->text.options);
    fm_status status = FM_OK;
    bool is_seen = false;
    for (size_t row = 0; status == FM_OK && row < json->row_count; row++) {
        uint32_t cell = cells[row * json->column_count + index];
        is_seen |= cell != 0;
        if (fm_json_append(&column, &reader, shape, cell ? token_at(json, cell) : NULL, err) !=
            FM_OK)
            status = blame_value(json, row, &reader, err);
    }
    if (json->is_seen)
        json->is_seen[index] |= is_seen;
    json->text.batch->columns[index] = column;
    fm_json_reader_release(&reader);
    return status;
}

static fm_status finish(fm_text_source *text, fm_error *err)
{
    const json_source *json = (const json_source *)text;
    const fm_shape *first = NULL;
    size_t count = 0;
    for (size_t i = json->is_seen && text->row_count ? json->column_count : 0; i--;)
        if (!json->is_seen[i]) {
            first = text->survey.root->fields.items[i];
            count++;
        }
    if (count > 1)
        return fm_text_note(&text->options, err,
                            "no record has '%s' or %zu more of the columns, so they are null or "
                            "their defaults",
                            first->path, count - 1);
    return first ? fm_text_note(&text->options, err,
                                "no record has '%s', so it is null or its default", first->path)
                 : FM_OK;
}

static fm_status start(fm_text_source *text, fm_error *err)
{
    json_source *json = (json_source *)text;
    const fm_type *known = text->options.known;
    json->tokens.ctx = json->records.ctx = json->cells.ctx = text->arena.ctx;
    json->reader = fm_json_reader_begin(text->arena.ctx, &text->options);
    text->survey.member = "key";
    FM_TRY(rewind_records(text, err));
    if (!known)
        return FM_OK;
    if (!text->options.is_update) {
        for (size_t i = 0; i < known->field_count; i++)
            FM_TRY(add_column(json, &known->fields[i], err));
        return FM_ARENA_NEW(json->is_seen, &text->arena, known->field_count, err);
    }
    FM_TRY(split_records(json, 1, err));
    json->takes_keys = true;
    if (json->row_count)
        FM_TRY(place_keys(NULL, json, 0, err));
    json->takes_keys = false;
    if (!text->survey.root->fields.count)
        return FM_FAIL(err, FM_INVALID, "%s is empty; its first record must name the columns",
                       text->options.label);
    return rewind_records(text, err);
}

static void release(fm_text_source *text)
{
    json_source *json = (json_source *)text;
    fm_json_reader_release(&json->reader);
    fm_buf_release(&json->tokens);
    fm_buf_release(&json->records);
    fm_buf_release(&json->cells);
}

const fm_syntax_ops fm_json_syntax = {sizeof(json_source), start,   rewind_records, split,  survey,
                                      check_has_keys,      convert, finish,         release};

/* The model, and the comparison of the table and of each writer's answer with it. */
#include <stdlib.h>

#include "rivals.h"

/* ---- Reading ---- */

static bool collect(void *user, const void *data, size_t size_bytes)
{
    fm_buf_append(user, data, size_bytes);
    return true;
}

static void parse_rows(state *out, world *w, const char *text, size_t columns)
{
    for (const char *line = strchr(text, '\n'); line && line[1]; line = strchr(line + 1, '\n')) {
        char *end;
        long id = strtol(line + 1, &end, 10);
        REQUIRE(w, id >= 0 && id < MOST_ROWS && !out->rows[id].is_live,
                "the row %ld is unknown, or there twice", id);
        out->rows[id].is_live = true;
        for (size_t c = 0; c < columns; c++) {
            bool is_null = strchr(",\r\n", *++end);
            out->rows[id].cells[c] = is_null ? NO_VALUE : (int32_t)strtol(end, &end, 10);
        }
    }
}

fm_status read_rows(state *out, world *w, fm_table *table, fm_scan_options options, size_t columns,
                    fm_error *err)
{
    const char *names[1 + COLUMN_COUNT] = {"id"};
    fm_buf text = {.ctx = table->ctx};
    memcpy(names + 1, column_names, sizeof column_names);
    options.size = sizeof options;
    options.columns = names;
    options.column_count = 1 + columns;
    fm_status status = fm_table_export(NULL, table, &options, FM_FORMAT_CSV, collect, &text, err);
    memset(out, 0, sizeof *out);
    if (status == FM_OK)
        parse_rows(out, w, fm_buf_text(&text), columns);
    fm_buf_release(&text);
    return status;
}

static void check_scan(world *w, const state *expected, fm_scan_options options, size_t columns)
{
    const char *where = options.where ? options.where : "TRUE";
    int64_t id = options.snapshot ? options.snapshot : w->head;
    state found;
    fm_error err;
    REQUIRE_OK(w, read_rows(&found, w, w->observer, options, columns, &err));
    for (int32_t i = 0; i < MOST_ROWS; i++) {
        const row *want = &expected->rows[i];
        const row *got = &found.rows[i];
        REQUIRE(w, got->is_live == want->is_live, "snapshot %" PRId64 " where %s %s the row %d", id,
                where, got->is_live ? "must not have" : "lacks", i);
        for (size_t c = 0; got->is_live && c < columns; c++)
            REQUIRE(w, got->cells[c] == want->cells[c],
                    "in snapshot %" PRId64 ", the row %d has %s = %d, not %d", id, i,
                    column_names[c], got->cells[c], want->cells[c]);
    }
}

static void count_lookups(world *w, fm_scan_options options)
{
    fm_report *report;
    fm_error err;
    options.size = sizeof options;
    REQUIRE_OK(w, fm_table_explain(&report, w->observer, &options, &err));
    const fm_node *ranges = fm_node_get(fm_report_root(report), "lookups");
    for (size_t i = 0; i < fm_node_count(ranges); i++)
        w->events[LOOKUPS] += fm_node_integer(fm_node_get(fm_node_at(ranges, i), "used"), 0);
    fm_report_free(report);
}

/* A stale range would miss the values that were set last. */
static void check_lookup(world *w, const state *rows, int64_t snapshot_id, column c)
{
    int32_t least = w->next_value - (int32_t)pick(w, 12);
    int32_t other =
        pick(w, 2) ? (int32_t)pick(w, (uint64_t)w->next_id) : least - (int32_t)pick(w, 40);
    char where[100];
    state expected = *rows;
    sprintf(where, "%s >= %d OR %s = %d", column_names[c], least, column_names[c], other);
    for (row *r = expected.rows; r < expected.rows + MOST_ROWS; r++)
        r->is_live &= r->cells[c] >= least || r->cells[c] == other;
    fm_scan_options options = {.where = where, .snapshot = snapshot_id};
    check_scan(w, &expected, options, 0);
    if (snapshot_id)
        count_lookups(w, options);
}

static void check_newest(world *w)
{
    bool has_e = w->e_version % 2 == 0;
    column c = (column)pick(w, 2);
    check_scan(w, &w->now, (fm_scan_options){0}, has_e ? COLUMN_COUNT : E);
    check_lookup(w, &w->now, 0, has_e && !pick(w, 4) ? E : c);
}

void check_retained(world *w)
{
    for (int64_t id = w->first_kept; id <= w->head; id++) {
        check_scan(w, &w->history[id], (fm_scan_options){.snapshot = id}, E);
        check_lookup(w, &w->history[id], id, (column)pick(w, 2));
        w->events[RETAINED_READ]++;
    }
}

/* ---- Following the storage ---- */

static bool changes_rows(const job *j)
{
    return j->kind <= DELETE;
}

static void apply(world *w, const job *j, int32_t id)
{
    row *r = &w->now.rows[id];
    if (j->kind == APPEND)
        *r = (row){true, {j->value, id, 0, 0, NO_VALUE}};
    else if (j->kind == UPSERT && !r->is_live)
        *r = (row){true, {j->value, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE}};
    else if (j->kind == DELETE)
        r->is_live = false;
    else if (j->kind == INCREMENT)
        r->cells[j->column]++; /* whatever the writer read, so that a lost update shows */
    else if (j->column != E || j->e_version == w->e_version)
        r->cells[j->column] = j->value;
}

static bool number_after(int64_t *out, const char *path, const char *prefix)
{
    const char *found = strstr(path, prefix);
    if (found)
        *out = strtoll(found + strlen(prefix), NULL, 10);
    return found;
}

void note_published(writer *me, const char *path)
{
    world *w = me->world;
    job *j = &me->job;
    int64_t id;
    if (!number_after(&id, path, "/snapshot/snapshot-")) {
        w->e_version += j->kind == REPLACE_E;
        for (size_t i = 0; j->kind == REPLACE_E && i < MOST_ROWS; i++)
            w->now.rows[i].cells[E] = NO_VALUE;
    } else if (id <= w->head) {
        w->events[STRAYS]++; /* its id had expired */
        return;
    } else {
        REQUIRE(w, id == w->head + 1 && id < MOST_SNAPSHOTS, "%s skips an id", path);
        REQUIRE(w, !changes_rows(j) || !j->snapshot_id, "a job has committed twice");
        for (size_t i = 0; i < j->id_count; i++)
            apply(w, j, j->ids[i]);
        w->head = j->snapshot_id = id;
        w->history[id] = w->now;
        w->events[SNAPSHOTS]++;
    }
    check_newest(w);
}

void note_created(writer *me, const char *path)
{
    world *w = me->world;
    int64_t id;
    me->job.has_written = true;
    if (!number_after(&id, path, "/EXPIRING-BEFORE-"))
        return;
    REQUIRE(w, id <= w->head, "an expiry is removing the newest snapshot");
    w->first_kept = FM_MAX(w->first_kept, id);
    for (size_t i = 0; i < w->writer_count; i++)
        w->writers[i].job.met_expiry |= &w->writers[i] != me;
}

/* A job opens its base again if an expiry overtakes it, so the last look before it writes counts.
 */
void note_listed(writer *me, const char *folder)
{
    if (!me->job.has_written && strcmp(strrchr(folder, '/'), "/schema") == 0)
        me->job.e_version = me->world->e_version;
}

/* ---- Answers ---- */

static void check_success(writer *me, const fm_node *result)
{
    world *w = me->world;
    const job *j = &me->job;
    const fm_node *notes = fm_node_get(result, "notes");
    int64_t reported = fm_node_integer(fm_node_get(result, "snapshot"), 0);
    bool is_replanned = false;
    for (size_t i = 0; i < fm_node_count(notes); i++)
        is_replanned |= fm_text_starts_with(fm_node_text(fm_node_at(notes, i)), "planned again");
    w->events[changes_rows(j) ? UPDATES_REPLANNED : COMPACTIONS_REPLANNED] += is_replanned;
    w->events[j->kind]++;
    if (!changes_rows(j))
        return;
    REQUIRE(w, reported == j->snapshot_id,
            "job kind %d was acknowledged as snapshot %" PRId64 ", but took effect as %" PRId64,
            j->kind, reported, j->snapshot_id);
    for (size_t i = 0; !reported && i < j->id_count; i++) {
        const row *r = &w->now.rows[j->ids[i]];
        bool was_moot = j->kind == INCREMENT
                            ? r->cells[j->column] >= j->value
                            : j->kind != APPEND && j->kind != UPSERT && !r->is_live;
        REQUIRE(w, was_moot, "job kind %d was acknowledged, but left the row %d", j->kind,
                j->ids[i]);
    }
}

static bool concerns_e(const job *j, const fm_error *err)
{
    return (j->column == E || j->kind == REPLACE_E) && strstr(err->message, "'e'");
}

void check_answer(writer *me, fm_status status, const fm_report *report, const fm_error *err)
{
    world *w = me->world;
    const job *j = &me->job;
    if (status == FM_OK) {
        check_success(me, fm_report_root(report));
        return;
    }
    REQUIRE(w, status == FM_COMMIT_UNKNOWN || !changes_rows(j) || !j->snapshot_id,
            "snapshot %" PRId64 " stands, but its writer was told: %s", j->snapshot_id,
            err->message);
    /* A conflict promises that nothing was changed, so one after an alter's first step is FM_IO. */
    if (status == FM_CONFLICT || (j->kind >= REPLACE_E && j->met_expiry && status == FM_IO))
        w->events[CONFLICTS]++;
    else if (status == FM_COMMIT_UNKNOWN && j->met_expiry)
        w->events[UNKNOWN_OUTCOMES]++;
    else if (status == FM_NOT_FOUND && j->met_expiry && !concerns_e(j, err))
        w->events[FILES_EXPIRED]++;
    else
        REQUIRE(w, concerns_e(j, err), "job kind %d failed with %d: %s", j->kind, status,
                err->message);
    if (getenv("FLOODMARK_RIVALS_LOG"))
        printf("seed %" PRIu64 ", job kind %d, status %d: %s\n", w->seed, j->kind, status,
               err->message);
}

/* Rival writers, simulated. Each is a thread, but only one runs at a time, and a seeded scheduler
 * chooses which at every storage call. A seed always gives the same run.
 *
 * The model follows the storage: when a writer publishes the next snapshot, its job takes effect,
 * and the table must equal the model. What the writer is told afterwards must agree with that. */
#ifndef TESTS_RIVALS_H
#define TESTS_RIVALS_H

#include <pthread.h>
#include <stdio.h>

#include "floodmark.h"
#include "table/table.h"

enum {
    MOST_WRITERS = 6,
    JOBS_PER_WRITER = 10,
    MOST_TARGETS = 4, /* rows that one job names */
    SHARED_KEYS = 6,  /* the lowest ids, which upserts compete for and nobody deletes */
    MOST_ROWS = SHARED_KEYS + (MOST_WRITERS * JOBS_PER_WRITER + 2) * MOST_TARGETS,
    MOST_SNAPSHOTS = 8 * MOST_WRITERS * JOBS_PER_WRITER,
    NO_VALUE = -1
};

/* The columns after `id` and `p`. Both counters start at 0; `e` is dropped and added again. */
typedef enum column {
    A,
    B,
    COUNTER_1,
    COUNTER_2,
    E,
    COLUMN_COUNT
} column;

extern const char *const column_names[COLUMN_COUNT];

typedef struct row {
    bool is_live;
    int32_t cells[COLUMN_COUNT];
} row;

typedef struct state {
    row rows[MOST_ROWS]; /* by id */
} state;

typedef enum job_kind {
    APPEND,
    UPDATE_WHERE,
    UPDATE_BY_KEY,
    UPSERT,
    INCREMENT,
    DELETE,
    COMPACT,
    MATERIALIZE,
    BUILD_INDEX,
    MAINTAIN,
    EXPIRE,
    REPLACE_E, /* drops it, or adds it if it is missing */
    WIDEN_A,
    JOB_KINDS
} job_kind;

typedef struct job {
    job_kind kind;
    int32_t ids[MOST_TARGETS];
    size_t id_count;
    column column;
    int32_t value; /* no other job has it */
    /* Set as it runs. */
    int64_t e_version;   /* of the schema that it was planned on; -1 until it has looked */
    int64_t snapshot_id; /* in which it took effect, or 0 */
    bool met_expiry;
    bool has_written;
} job;

typedef enum event {
    SWITCHES = JOB_KINDS, /* the counts before it are of the jobs that were acknowledged */
    SNAPSHOTS,
    RETAINED_READ,
    LOOKUPS,
    RACES_LOST,
    UPDATES_REPLANNED,
    COMPACTIONS_REPLANNED,
    CONFLICTS,
    STRAYS,
    FILES_EXPIRED,
    UNKNOWN_OUTCOMES,
    EVENT_COUNT
} event;

typedef struct world world;

typedef struct writer {
    fm_storage storage; /* switches writers, then calls `inner` */
    fm_storage *inner;
    world *world;
    fm_table *table;
    pthread_t thread;
    pthread_cond_t turn;
    int64_t wakes_at; /* a step; INT64_MAX once it has finished */
    job job;
} writer;

struct world {
    uint64_t seed;
    uint64_t random;
    const char *folder;
    char root[600];
    int64_t *events;
    fm_table *observer; /* outside the schedule */

    pthread_mutex_t lock; /* held by the writer that runs */
    writer writers[MOST_WRITERS];
    size_t writer_count;
    const writer *running;
    uint64_t switch_odds;
    int64_t step;
    uint64_t trace; /* a hash of who ran at each step */

    state now;
    state history[MOST_SNAPSHOTS];
    int64_t head;
    int64_t first_kept; /* no expiry has set out to remove it */
    int expiries_running;
    int64_t e_version; /* odd while the column is missing */
    int32_t next_id;
    int32_t next_value;
};

/* schedule.c */
uint64_t pick(world *w, uint64_t count);
void open_tables(world *w);
void run_writers(world *w);
void close_tables(world *w);

/* jobs.c */
void create_table(world *w);
void run_job(writer *me, job_kind kind);
job_kind pick_job(world *w);

/* model.c. The first three are told of what the writer has just done to the storage. */
void note_published(writer *me, const char *path);
void note_created(writer *me, const char *path);
void note_listed(writer *me, const char *folder);
void check_answer(writer *me, fm_status status, const fm_report *report, const fm_error *err);
void check_retained(world *w);

/* Fills `out` with the rows that pass. `options` need not name the columns. */
fm_status read_rows(state *out, world *w, fm_table *table, fm_scan_options options, size_t columns,
                    fm_error *err);

/* main.c */
_Noreturn void fail(const world *w, const char *format, ...) FM_PRINTF(2, 3);
#define REQUIRE(w, condition, ...) ((condition) ? (void)0 : fail((w), __VA_ARGS__))
#define REQUIRE_OK(w, call) REQUIRE((w), (call) == FM_OK, "%s: %s", #call, err.message)

#endif

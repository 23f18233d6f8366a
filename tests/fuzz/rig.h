/* What one input runs in: a context with little memory, a storage that holds one file, and things
 * that are freed when the input is done. */
#ifndef TESTS_FUZZ_RIG_H
#define TESTS_FUZZ_RIG_H

#include "column/batch.h"
#include "column/rowset.h"
#include "storage/storage.h"

typedef struct rig {
    fm_storage storage; /* first, so that its functions find the rest */
    fm_context *ctx;
    fm_arena arena;
    fm_error *err;
    fm_bytes files[2]; /* at the paths "0" and "1" */
    struct rig_owned *owned;
    size_t live_bytes;
    bool ran_out;
    const struct target *target;
    const char *seed_folder;
    size_t seed_count;
} rig;

typedef struct target {
    const char *name;
    /* Any status will do. A broken property ends the process. */
    fm_status (*run)(rig *r, fm_bytes input);
    fm_status (*make_seeds)(rig *r);
} target;

extern const target parquet_target, parquet_nested_target, parquet_splice_target, manifest_target,
    binary_row_target, schema_target, snapshot_target, btree_target, bitmap_target, roaring_target,
    deletion_vector_target, blob_target, message_target, envelope_target, csv_target,
    json_lines_target, predicate_target, type_target, aws_profile_target, small_parsers_target;

void rig_open(rig *r, const target *chosen, fm_error *err);
/* Ends the process if memory has leaked. */
void rig_close(rig *r);
fm_status rig_run(const target *chosen, fm_bytes input, fm_error *err);

void rig_fail(const rig *r, const char *what, const char *file, int line) __attribute__((noreturn));
#define REQUIRE(holds) ((holds) ? (void)0 : rig_fail(r, #holds, __FILE__, __LINE__))

/* For a call that only a lack of memory may fail. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        fm_status got_ = (call);                                                                   \
        if (got_ != FM_OK)                                                                         \
            return r->ran_out ? got_ : (rig_fail(r, #call, __FILE__, __LINE__), got_);             \
    } while (0)

/* Each is empty, and lives until the rig is closed or rig_release_owned() is called. */
fm_buf *rig_buf(rig *r);
fm_rowset *rig_rowset(rig *r);
fm_sink *rig_sink(rig *r, fm_buf *into);
fm_status rig_batch(fm_batch **out, rig *r, const fm_type *row);
fm_status rig_column(fm_column **out, rig *r, const fm_type *type);
void rig_release_owned(rig *r);

/* The row type of a column list, with the positions as field ids. */
fm_status rig_row(const fm_type **out, rig *r, const char *columns);

/* Appends all of a source's rows, and frees it. */
fm_status rig_drain(fm_batch *out, rig *r, fm_source *source);

/* Rows of a row type from JSON Lines. */
fm_status rig_rows(fm_batch **out, rig *r, const fm_type *row, const char *lines);

bool rig_same_value(const fm_column *a, size_t a_row, const fm_column *b, size_t b_row);
bool rig_same_column(const fm_column *a, const fm_column *b);
bool rig_same_rows(const fm_rowset *a, const fm_rowset *b);

/* Takes the input's first byte, which many targets use as a setting; 0 if there is none. */
uint8_t rig_take(fm_bytes *input);

/* Saves `head` and then `body` as a seed, which the target must accept. */
fm_status rig_seed(rig *r, fm_bytes head, fm_bytes body);
#define HEAD(...) ((fm_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define NO_HEAD ((fm_bytes){0})

/* Columns of every flat type and of every kind of nesting, and rows for them as JSON Lines. */
extern const char rig_flat_columns[], rig_flat_rows[], rig_nested_columns[], rig_nested_rows[];

#endif

/*
 * Floodmark: write, index, query and maintain Apache Paimon data-evolution tables with no JVM.
 *
 * Conventions
 * - Outputs come first and the error last. `err` may be null. A call that fails leaves its outputs
 *   null or empty and, unless it returns FM_COMMIT_UNKNOWN, the table as it was. A call of several
 *   steps may keep the earlier ones, and its message then says so.
 * - Start every options struct with FM_INIT, which records its size, so that a program keeps
 *   working when a later release adds members. Zero, false and null mean the default, and so does a
 *   null pointer to options.
 * - Text is UTF-8. Arguments are borrowed for the call; what is kept is copied.
 * - Handles are freed by their own function, in any order; freeing null does nothing.
 * - Contexts, tables and reports may be shared between threads. Inputs and streams may not.
 * - The library never prints or exits, and keeps no global state.
 */
#ifndef FLOODMARK_H
#define FLOODMARK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "floodmark/arrow.h"
#include "floodmark/status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FM_API __attribute__((visibility("default")))

/* fm_compact_options options = FM_INIT(fm_compact_options); */
/* clang-format off */
#if !defined(__cplusplus)
#define FM_INIT(type) {.size = sizeof(type)}
#elif __cplusplus >= 201103L
#define FM_INIT(type) ([] { type fm_new_ = {}; fm_new_.size = sizeof(type); return fm_new_; }())
#else
#define FM_INIT(type) {sizeof(type)}
#endif
/* clang-format on */

/* "MAJOR.MINOR.PATCH" of the library that is running. */
FM_API const char *fm_version(void);

/* Reads "512M" or "2 gb" (powers of 1024), and "90s", "30min", "12h" or "7d", as Paimon's options
 * do. Both return false for anything else. */
FM_API bool fm_parse_size(int64_t *size_bytes, const char *text);
FM_API bool fm_parse_duration(int64_t *duration_ms, const char *text);

/* ---- Contexts: threads, memory, progress and cancellation ---- */

typedef struct fm_context fm_context;

typedef struct fm_context_options {
    size_t size;
    size_t threads; /* default: one per core */
    /* What buffers are sized by, and docs/limits.md's ceiling. Default: a quarter of the machine's,
     * or of the process's RLIMIT_AS or RLIMIT_DATA. */
    size_t memory_bytes;
    void *user; /* passed to the functions below, which any thread may call */
    /* `total` is -1 when it is not known. */
    void (*progress)(void *user, const char *stage, int64_t done, int64_t total);
    /* realloc and free in one: a size of 0 frees. Blocks must be aligned to 16 bytes. */
    void *(*reallocate)(void *user, void *block, size_t size_bytes);
    /* A local folder for work that does not fit `memory_bytes`. The files there have no names, so
     * none outlives the process. Copied. Default: $TMPDIR, or else /tmp. */
    const char *temporary_folder;
} fm_context_options;

FM_API fm_status fm_context_create(fm_context **out, const fm_context_options *options,
                                   fm_error *err);
FM_API void fm_context_free(fm_context *ctx);

/* Makes running and later calls stop soon, remove the files they wrote and return FM_CANCELLED,
 * until fm_context_resume(). Safe in a signal handler. */
FM_API void fm_context_cancel(fm_context *ctx);
FM_API void fm_context_resume(fm_context *ctx);

/* ---- Reports: what a call did, as a JSON value. docs/commands.md lists the keys. ----
 * A call that gives a report takes null for `report` if it is not wanted. */

typedef struct fm_report fm_report;
typedef struct fm_json fm_node; /* one value of a report, valid as long as the report is */

FM_API void fm_report_free(fm_report *report);
FM_API const fm_node *fm_report_root(const fm_report *report);

/* Receives output in pieces. Returning false stops the call, which then fails with FM_IO. */
typedef bool (*fm_write_fn)(void *user, const void *data, size_t size_bytes);

/* Writes the report as indented JSON, with a final newline. */
FM_API fm_status fm_report_write_json(const fm_report *report, fm_write_fn write, void *user,
                                      fm_error *err);

/* These take a null node. An absent key, an index past the end and a JSON null all give null. */
FM_API const fm_node *fm_node_get(const fm_node *object, const char *key);
FM_API const fm_node *fm_node_at(const fm_node *array_or_object, size_t index);
FM_API size_t fm_node_count(const fm_node *array_or_object);
FM_API const char *fm_node_key(const fm_node *member);
FM_API const char *fm_node_text(const fm_node *node);
/* A number, or 1 or 0 for a boolean; `otherwise` for anything else. */
FM_API int64_t fm_node_integer(const fm_node *node, int64_t otherwise);

/* ---- Tables ---- */

/* A table's location. It holds no state of the table: each call reads the newest. */
typedef struct fm_table fm_table;

typedef struct fm_open_options {
    size_t size;
    /* "KEY=VALUE" table options. They are saved in a table that this handle creates; otherwise they
     * hold for this handle only. Those that say how to reach S3, such as s3.endpoint, are never
     * saved, and also serve the input files of this handle's calls; docs/s3.md lists them. */
    const char *const *options;
    size_t option_count;
    bool allow_missing; /* so that the table can be created */
} fm_open_options;

/* `location` is the table's folder, or an s3:// URL. FM_NOT_FOUND if no table is there. The first
 * use of S3 reads AWS's variables and files, and loads and initialises libcurl for good. */
FM_API fm_status fm_table_open(fm_table **out, fm_context *ctx, const char *location,
                               const fm_open_options *options, fm_error *err);
FM_API void fm_table_close(fm_table *table);

/* Below, `dry_run` reports what would be done and writes nothing. A call that commits returns
 * FM_CONFLICT if a rival writer's commit rules it out; one that has only lost to a compaction is
 * planned again. docs/concurrency.md has the rules. */

typedef struct fm_create_options {
    size_t size;
    const char *columns; /* "id BIGINT NOT NULL, name STRING" */
    const char *const *partition_by;
    size_t partition_by_count;
    bool dry_run;
} fm_create_options;

/* FM_EXISTS if there is a table already. */
FM_API fm_status fm_table_create(fm_report **report, fm_table *table,
                                 const fm_create_options *options, fm_error *err);

typedef enum fm_alteration {
    FM_ADD_COLUMN = 1,    /* `value` is its type; the rows before it are null */
    FM_RENAME_COLUMN = 2, /* `value` is the new name */
    FM_DROP_COLUMN = 3,
    FM_SET_TYPE = 4, /* `value` is a type that holds all of the old one's values */
    FM_SET_OPTION = 5,
    FM_RESET_OPTION = 6
} fm_alteration;

typedef struct fm_alter_options {
    size_t size;
    fm_alteration change;
    const char *name; /* a column, a ROW's member as "column.member", or an option's key */
    const char *value;
    bool dry_run;
} fm_alter_options;

/* Gives the table its next schema, and rewrites no data. The indexes of a column that is dropped or
 * retyped are removed first, and those of a retyped one are built again; each of these steps
 * commits alone, and a failure says which of them stand. */
FM_API fm_status fm_table_alter(fm_report **report, fm_table *table,
                                const fm_alter_options *options, fm_error *err);

/* ---- Rows in ---- */

/* Files and Arrow streams, in order. One append or update uses it up. Columns are matched to the
 * table's by name and converted to its types; a value that would change is refused. */
typedef struct fm_input fm_input;

typedef enum fm_input_format {
    FM_INPUT_DETECTED = 0, /* by extension, or else content */
    FM_INPUT_CSV = 1,
    FM_INPUT_JSONL = 2, /* also one JSON array of objects */
    FM_INPUT_PARQUET = 3
} fm_input_format;

typedef enum fm_encoding {
    FM_ENCODING_DETECTED = 0,
    FM_ENCODING_UTF8 = 1,
    FM_ENCODING_UTF16LE = 2,
    FM_ENCODING_UTF16BE = 3,
    FM_ENCODING_WINDOWS_1252 = 4
} fm_encoding;

typedef enum fm_date_order {
    FM_DATES_DETECTED = 0,
    FM_DATES_DMY = 1,
    FM_DATES_MDY = 2,
    FM_DATES_YMD = 3
} fm_date_order;

/* What is not given is found from the file. A guess goes in the report's notes, and what is
 * ambiguous is FM_INVALID. docs/files.md has the rules. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): released members stay in place */
typedef struct fm_file_options {
    size_t size;
    const char *label;     /* the file's name in messages; default: its path */
    const char *null_text; /* CSV: text that means null, besides an unquoted empty cell */
    char delimiter;        /* CSV; default: found from the header */
    int64_t header_line;   /* CSV: counted from 1; default: the first, or that below a title */
    int64_t data_line;     /* the line on which the rows start */
    int64_t footer_lines;  /* to leave out at the end, not counting blank ones */
    fm_input_format format;
    fm_encoding encoding;     /* a byte-order mark overrides it */
    fm_date_order date_order; /* of 03/04/2026; giving it also allows years of two digits */
    char decimal_mark;        /* '.' or ','; the other may then separate thousands */
    bool keep_empty_rows;     /* CSV: a row of only separators is nulls, and not skipped */
} fm_file_options;

FM_API fm_status fm_input_create(fm_input **out, fm_context *ctx, fm_error *err);
FM_API void fm_input_free(fm_input *input);

/* A Parquet, CSV or JSON Lines file; text may be compressed with gzip or zstd. It is opened when
 * its turn comes. */
FM_API fm_status fm_input_add_file(fm_input *input, const char *path,
                                   const fm_file_options *options, fm_error *err);

/* The input takes over the stream, also on failure. */
FM_API fm_status fm_input_add_stream(fm_input *input, struct ArrowArrayStream *stream,
                                     fm_error *err);

typedef struct fm_append_options {
    size_t size;
    /* For a table that is missing, which is then created with the first input's columns or, if
     * that is text, with those of all the text files. */
    const char *const *partition_by;
    size_t partition_by_count;
    bool dry_run;
    /* If not 0, the commit also removes all that the input's partitions held, and builds their
     * indexes over the new rows. An unpartitioned table is replaced whole, even by no rows. */
    int64_t overwrite;
} fm_append_options;

/* Adds all of the input in one commit. Columns that it lacks are null. A table that it creates
 * stays, empty, if that commit fails. */
FM_API fm_status fm_table_append(fm_report **report, fm_table *table, fm_input *input,
                                 const fm_append_options *options, fm_error *err);

/* Give `input` and `keys`, or `assignments` and `where`. */
typedef struct fm_update_options {
    size_t size;
    /* Each row of the table whose keys equal those of an input row gets that row's other columns.
     * The key may be "_ROW_ID". Two input rows with one key are refused. */
    fm_input *input;
    const char *const *keys;
    size_t key_count;
    const char *const *assignments; /* "COL = LITERAL" */
    size_t assignment_count;
    const char *where;
    bool defer_refresh; /* leave the index ranges whose values change stale */
    bool dry_run;
    /* If not 0, the input rows whose keys match none are appended in the same commit. Null keys and
     * "_ROW_ID" are refused. FM_CONFLICT if a rival writer has added one of those keys. */
    int64_t insert_missing;
} fm_update_options;

/* Writes one file of the changed columns per file group, in one commit that also applies the option
 * global-index.column-update-action. */
FM_API fm_status fm_table_update(fm_report **report, fm_table *table,
                                 const fm_update_options *options, fm_error *err);

typedef struct fm_delete_options {
    size_t size;
    const char *where; /* required; "TRUE" for every row */
    bool dry_run;
} fm_delete_options;

/* Hides the matching rows behind deletion vectors, in one commit that rewrites no data file and no
 * index. FM_INVALID unless the table has deletion-vectors.enabled=true. It lands on top of a
 * rival's update, compaction or delete; FM_CONFLICT if one has replaced or renumbered the rows. */
FM_API fm_status fm_table_delete(fm_report **report, fm_table *table,
                                 const fm_delete_options *options, fm_error *err);

typedef struct fm_copy_options {
    size_t size;
    const char *where; /* SQL on partition columns; default: every partition */
    int64_t snapshot;  /* of the source; default: the newest */
    const char *tag;
    bool dry_run;
} fm_copy_options;

/* Replaces the target's partitions that the source has files in, or all of an unpartitioned target,
 * with the source's rows and indexes, in one commit. Both tables are of one context. A missing
 * target gets the source's schema, and stays as an empty table if that commit fails. FM_INVALID if
 * the columns do not fit, or one table's folder is or holds the other's. See docs/copy.md. */
FM_API fm_status fm_table_copy(fm_report **report, fm_table *source, fm_table *target,
                               const fm_copy_options *options, fm_error *err);

/* ---- Rows out. Each reads one snapshot, in row-id order; indexes never change the answer. ---- */

typedef struct fm_scan_options {
    size_t size;
    const char *const *columns; /* default: all; "_ROW_ID" and "_SEQUENCE_NUMBER" may be named */
    size_t column_count;
    const char *where; /* SQL: docs/commands.md has the grammar */
    int64_t snapshot;  /* default: the newest */
    const char *tag;
    int64_t limit;
    bool has_limit;
    bool no_index;
} fm_scan_options;

/* The caller releases the stream. It and its arrays outlive the table and the context.
 * docs/parquet-and-arrow.md maps the types, here and for input. */
FM_API fm_status fm_table_scan(struct ArrowArrayStream *out, fm_table *table,
                               const fm_scan_options *options, fm_error *err);

FM_API fm_status fm_table_count(int64_t *row_count, fm_table *table, const fm_scan_options *options,
                                fm_error *err);

typedef enum fm_format {
    FM_FORMAT_TABLE = 0, /* aligned text, for people */
    FM_FORMAT_CSV = 1,
    FM_FORMAT_JSONL = 2,
    FM_FORMAT_PARQUET = 3
} fm_format;

/* `row_count` may be null. */
FM_API fm_status fm_table_export(int64_t *row_count, fm_table *table,
                                 const fm_scan_options *options, fm_format format,
                                 fm_write_fn write, void *user, fm_error *err);

typedef struct fm_export_options {
    size_t size;
    fm_format format;
    /* CSV: puts ' in front of each string or name that a spreadsheet would run as a formula. */
    bool escape_formulas;
} fm_export_options;

/* fm_table_export(), with more say in the form. */
FM_API fm_status fm_table_export_with(int64_t *row_count, fm_table *table,
                                      const fm_scan_options *scan, const fm_export_options *options,
                                      fm_write_fn write, void *user, fm_error *err);

/* Plans the scan, index lookups included, and reports which rows it would read and why. */
FM_API fm_status fm_table_explain(fm_report **report, fm_table *table,
                                  const fm_scan_options *options, fm_error *err);

/* ---- Global indexes ---- */

typedef struct fm_index_request {
    size_t size;
    const char *column; /* refresh: default every indexed column */
    const char *type;   /* create: "btree" (default) or "bitmap"; else default every type */
    bool rebuild;       /* also rebuild the ranges that are fresh */
    bool merge;         /* also rebuild small neighbouring ranges as one */
    bool dry_run;
    const char *where; /* SQL on partition columns; default: every partition */
} fm_index_request;

/* Indexes the column's rows; if it has that index already, refreshes it. */
FM_API fm_status fm_table_create_index(fm_report **report, fm_table *table,
                                       const fm_index_request *request, fm_error *err);

/* Indexes new rows and rebuilds the ranges whose values have changed. */
FM_API fm_status fm_table_refresh_index(fm_report **report, fm_table *table,
                                        const fm_index_request *request, fm_error *err);

FM_API fm_status fm_table_drop_index(fm_report **report, fm_table *table,
                                     const fm_index_request *request, fm_error *err);

/* ---- Maintenance ---- */

typedef struct fm_maintain_options {
    size_t size;
    /* Expiry. With neither, the table's snapshot.* options decide. `retain` alone keeps exactly the
     * newest so many; `older_than_ms` expires only what was replaced longer ago than that. */
    int64_t retain;
    int64_t older_than_ms;
    bool has_retain;
    bool has_older_than;
    bool full; /* compaction: also fold fewer files than compaction.min.file-num */
    bool dry_run;
    /* Compaction, if not 0: also rewrite the files that have deleted rows without them. Their other
     * rows get new row ids, and are indexed again in the same commit. */
    int64_t materialize_deletions;
    /* SQL on partition columns: only those partitions are refreshed and compacted. A snapshot is of
     * the whole table, so fm_table_expire() refuses it. */
    const char *where;
    /* Expiry, if not 0: also delete the files that a writer of the table has made, that nothing
     * refers to, and that are older than a day or `orphans_older_than_ms`. That age must be above
     * the time for which any writer runs, or any task's result waits for its commit. */
    int64_t orphans;
    int64_t orphans_older_than_ms;
    bool has_orphans_older_than;
} fm_maintain_options;

/* Folds update files and small neighbours into whole files. Fresh indexes stay fresh. */
FM_API fm_status fm_table_compact(fm_report **report, fm_table *table,
                                  const fm_maintain_options *options, fm_error *err);

/* Deletes old snapshots, and the files that no other snapshot, tag or branch uses. Snapshots that
 * a consumer has yet to read are kept. After a failure, run it again to finish. */
FM_API fm_status fm_table_expire(fm_report **report, fm_table *table,
                                 const fm_maintain_options *options, fm_error *err);

/* Refreshes, compacts and expires. Each step commits alone, so a failure keeps the earlier ones.
 * The expiry also runs if an earlier step fails, unless on a damaged or missing file; the error is
 * that step's, and tells of both. */
FM_API fm_status fm_table_maintain(fm_report **report, fm_table *table,
                                   const fm_maintain_options *options, fm_error *err);

/* ---- History ---- */

/* Every snapshot, oldest first, with its tags; also the expired ones that a tag keeps. */
FM_API fm_status fm_table_snapshots(fm_report **report, fm_table *table, fm_error *err);

typedef struct fm_tag_options {
    size_t size;
    const char *name;
    int64_t snapshot; /* the one to tag; default: the newest */
    bool dry_run;
} fm_tag_options;

/* Keeps a snapshot readable through expiry. FM_EXISTS if the name is taken, and FM_CONFLICT if an
 * expiry or a rollback is removing the snapshot. */
FM_API fm_status fm_table_create_tag(fm_report **report, fm_table *table,
                                     const fm_tag_options *options, fm_error *err);

/* Also deletes the files that no snapshot, other tag or branch uses. */
FM_API fm_status fm_table_drop_tag(fm_report **report, fm_table *table,
                                   const fm_tag_options *options, fm_error *err);

/* Give `snapshot` or `tag`. */
typedef struct fm_rollback_options {
    size_t size;
    int64_t snapshot;
    const char *tag;
    bool dry_run;
} fm_rollback_options;

/* Discards the later snapshots and their tags, as Paimon does; their files stay until an expiry.
 * The schema stays too, so indexes on columns that have since been dropped or retyped are removed
 * or built again, in new snapshots. After FM_COMMIT_UNKNOWN, run it again to finish. */
FM_API fm_status fm_table_rollback(fm_report **report, fm_table *table,
                                   const fm_rollback_options *options, fm_error *err);

/* ---- Looking. These read metadata only. ---- */

/* Sizes, each index range's state with its reason, and what maintenance would do. */
FM_API fm_status fm_table_status(fm_report **report, fm_table *table, fm_error *err);

/* The live data files in row-id order, with their watermarks. */
FM_API fm_status fm_table_files(fm_report **report, fm_table *table, fm_error *err);

typedef struct fm_version_options {
    size_t size;
    int64_t snapshot; /* default: the newest */
    const char *tag;
} fm_version_options;

/* The same two of one snapshot or tag, by its own schema. Its status plans no maintenance. */
FM_API fm_status fm_table_status_at(fm_report **report, fm_table *table,
                                    const fm_version_options *options, fm_error *err);
FM_API fm_status fm_table_files_at(fm_report **report, fm_table *table,
                                   const fm_version_options *options, fm_error *err);

/* The newest status and files as one HTML page that needs no network: row ranges across, columns
 * down. */
FM_API fm_status fm_table_write_status_page(fm_table *table, fm_write_fn write, void *user,
                                            fm_error *err);

/* ---- Verifying. See docs/verify.md. ---- */

typedef struct fm_verify_options {
    size_t size;
    int64_t snapshot; /* default: every snapshot and tag of every branch */
    const char *tag;
    bool deep; /* also decode every value, and compare each fresh index range with the data */
} fm_verify_options;

/* Reads every file that the table refers to, and checks sizes, checksums and that the metadata
 * agrees. Faults do not make it fail: the report, which is required, lists them under "faults", and
 * its "ok" is true if there are none. Other writers may run meanwhile. */
FM_API fm_status fm_table_verify(fm_report **report, fm_table *table,
                                 const fm_verify_options *options, fm_error *err);

/* ---- Paimon's binary messages: splits, commit messages and tasks. See docs/wire.md. ---- */

/* Borrowed bytes. */
typedef struct fm_buffer {
    const void *data;
    size_t size_bytes;
    const char *label; /* their name in errors; may be null */
} fm_buffer;

/* A decoded message. It never changes, so threads may share it. */
typedef struct fm_message fm_message;

typedef struct fm_decode_options {
    size_t size;
    int32_t version; /* of a kind whose bytes hold none; default: that of Paimon 2.1.1 */
} fm_decode_options;

/* `kind` is "split", "commit-message", "committable", "data-evolution-task" or another of those in
 * docs/wire.md. FM_UNSUPPORTED for an unknown version, and for a task from before watermarks. */
FM_API fm_status fm_message_decode(fm_message **out, fm_context *ctx, const char *kind,
                                   const fm_buffer *bytes, const fm_decode_options *options,
                                   fm_error *err);
FM_API void fm_message_free(fm_message *message);

/* All that the message holds. */
FM_API fm_status fm_message_describe(fm_report **report, const fm_message *message, fm_error *err);

/* With neither member, the message keeps its version and gets its own bytes back. */
typedef struct fm_encode_options {
    size_t size;
    const char *release; /* "2.1.1" or "2.0.0": every part gets that Paimon's version */
    int32_t version;     /* of the part that holds the files */
} fm_encode_options;

/* The report's notes say what a conversion has dropped. Heed them: without its check-from snapshot,
 * a commit skips its conflict checks. */
FM_API fm_status fm_message_encode(fm_report **report, const fm_message *message,
                                   const fm_encode_options *options, fm_write_fn write, void *user,
                                   fm_error *err);

/* The metadata of a data file. It and all that it gives are valid as long as its message is. */
typedef struct fm_data_file fm_file_meta;

/* Every data file of the message, in wire order; null past the end. */
FM_API size_t fm_message_file_count(const fm_message *message);
FM_API const fm_file_meta *fm_message_file(const fm_message *message, size_t index);

FM_API const char *fm_file_meta_name(const fm_file_meta *file);
FM_API int64_t fm_file_meta_schema_id(const fm_file_meta *file);
FM_API int64_t fm_file_meta_max_sequence(const fm_file_meta *file);

/* The file's columns by their names in its own schema; null means all of them. */
FM_API const char *const *fm_file_meta_write_cols(size_t *count, const fm_file_meta *file);

/* The stored watermarks, by the position of the column in the file; null if there are none. */
FM_API const int64_t *fm_file_meta_column_sequences(size_t *count, const fm_file_meta *file);

/* The newest snapshot that wrote any value of a column in a file of this table, with or without a
 * stored array. `column` is its current name. FM_NOT_FOUND if the file does not hold it. */
FM_API fm_status fm_table_file_watermark(int64_t *watermark, fm_table *table,
                                         const fm_file_meta *file, const char *column,
                                         fm_error *err);

/* ---- Compaction and index builds as tasks: plan, run each anywhere, commit the results. ----
 * Tasks and results are plain bytes. A task may be run twice, and results committed twice: that
 * leaves unused files, and does no other harm. docs/wire.md has the rules. */

/* Receives a whole task; `number` runs from 1 to `count`. Returning false stops the call, which
 * then fails with FM_IO. */
typedef bool (*fm_task_fn)(void *user, size_t number, size_t count, const void *data,
                           size_t size_bytes);

/* The tasks of fm_table_compact(), fm_table_create_index() and fm_table_refresh_index(). Planning
 * writes nothing, and in a dry run only counts. Materializing deletions is FM_UNSUPPORTED. */
FM_API fm_status fm_table_plan_compaction(fm_report **report, fm_table *table,
                                          const fm_maintain_options *options, fm_task_fn take,
                                          void *user, fm_error *err);
FM_API fm_status fm_table_plan_index(fm_report **report, fm_table *table,
                                     const fm_index_request *request, fm_task_fn take, void *user,
                                     fm_error *err);
FM_API fm_status fm_table_plan_refresh(fm_report **report, fm_table *table,
                                       const fm_index_request *request, fm_task_fn take, void *user,
                                       fm_error *err);

typedef struct fm_task_options {
    size_t size;
    int32_t version; /* of bare messages from Paimon; default: that of 2.1.1 */
    bool dry_run;
    /* If not 0, a commit leaves out the results that other writers have overtaken, counts them and
     * commits the rest. One such result of a compaction otherwise makes it FM_CONFLICT. */
    int64_t skip_overtaken;
} fm_task_options;

/* Runs a task of ours, or a bare DataEvolutionCompactTask. It writes files that no snapshot names
 * yet, and gives the result to `write` in one piece; if that fails, the files are removed.
 * FM_CONFLICT if the table has moved on, so that the task must be planned again. */
FM_API fm_status fm_table_run_task(fm_report **report, fm_table *table, const fm_buffer *task,
                                   const fm_task_options *options, fm_write_fn write, void *user,
                                   fm_error *err);

/* Commits results of ours, or bare CommitMessages, as one snapshot. They are all of compactions or
 * all of index builds. It deletes no file, whatever the outcome. */
FM_API fm_status fm_table_commit_results(fm_report **report, fm_table *table,
                                         const fm_buffer *results, size_t count,
                                         const fm_task_options *options, fm_error *err);

#ifdef __cplusplus
}
#endif

#endif

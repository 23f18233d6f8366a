#include "grammar.h"

#include <string.h>

#include "alter.h"
#include "history.h"
#include "run.h"
#include "show.h"
#include "verify.h"

const cli_flag cli_flags[CLI_FLAG_COUNT] = {
    [CLI_CHECK] = {"--check", .help = "exit with 1 if maintain has work to do"},
    [CLI_COLUMNS] = {"--columns", CLI_NAMES, "COL,..", "only these; _ROW_ID may be among them"},
    [CLI_COUNT] = {"--count", .help = "print the number of rows instead"},
    [CLI_DATA_LINE] = {"--data-line", CLI_POSITIVE, "N", "the rows start on this line"},
    /* In the order of fm_date_order. */
    [CLI_DATE_ORDER] = {"--date-order", CLI_CHOICE, "dmy|mdy|ymd", "of dates such as 03/04/2026"},
    [CLI_DECIMAL_COMMA] = {"--decimal-comma", .help = "numbers are written like 1.234,5"},
    [CLI_DECIMAL_POINT] = {"--decimal-point", .help = "numbers are written like 1,234.5"},
    [CLI_DEEP] = {"--deep", .help = "also decode all values, and compare the indexes"},
    [CLI_DEFER_REFRESH] = {"--defer-refresh", .help = "leave changed index ranges stale"},
    [CLI_DELIMITER] = {"--delimiter", CLI_CHARACTER, "CHAR",
                       "CSV: a character or 'tab' (default: detected)"},
    [CLI_DRY_RUN] = {"--dry-run", .help = "say what would be done, and write nothing"},
    /* In the order of fm_encoding. */
    [CLI_ENCODING] = {"--encoding", CLI_CHOICE, "NAME", "utf-8, utf-16le, utf-16be or windows-1252",
                      "utf-8|utf-16le|utf-16be|windows-1252"},
    [CLI_ESCAPE_FORMULAS] = {"--escape-formulas", .help = "CSV: put ' before text like =A1"},
    [CLI_EXPLAIN] = {"--explain", .help = "print the plan instead: what is read and why"},
    [CLI_FOOTER_LINES] = {"--footer-lines", CLI_NATURAL, "N", "leave out the last N lines"},
    /* In the order of fm_format. */
    [CLI_FORMAT] = {"--format", CLI_CHOICE, "table|csv|jsonl|parquet",
                    "default: by the extension of --output, or table"},
    [CLI_FULL] = {"--full", .help = "also compact below compaction.min.file-num files"},
    [CLI_HEADER_LINE] = {"--header-line", CLI_POSITIVE, "N", "CSV: the header is on this line"},
    [CLI_HELP] = {"--help", .help = "print help"},
    [CLI_HTML] = {"--html", CLI_TEXT, "FILE", "also draw files and indexes on a web page"},
    /* In the order of fm_input_format. */
    [CLI_INPUT_FORMAT] = {"--input-format", CLI_CHOICE, "FORMAT",
                          "csv, jsonl or parquet (default: detected)", "csv|jsonl|parquet"},
    [CLI_INSERT_MISSING] = {"--insert-missing",
                            .help = "also append the rows whose keys match none"},
    [CLI_JSON] = {"--json", .help = "print the result as JSON"},
    [CLI_KEEP_EMPTY_ROWS] = {"--keep-empty-rows",
                             .help = "CSV: read a row of only separators as nulls"},
    [CLI_KEY] = {"--key", CLI_NAMES, "COL,..", "match rows by these columns, or by _ROW_ID"},
    [CLI_LIMIT] = {"--limit", CLI_NATURAL, "N", "at most N rows"},
    [CLI_MATERIALIZE_DELETIONS] = {"--materialize-deletions",
                                   .help = "also rewrite files without their deleted rows"},
    [CLI_MEMORY] = {"--memory", CLI_SIZE, "SIZE", "for buffers, as in 2G (default: 1/4 of RAM)"},
    [CLI_MERGE] = {"--merge", .help = "also rebuild small neighbouring ranges as one"},
    [CLI_NO_INDEX] = {"--no-index", .help = "use no index; the answer is the same"},
    [CLI_NULL] = {"--null", CLI_ANY_TEXT, "TEXT",
                  "CSV: text that means null, as an empty cell does"},
    [CLI_OLDER_THAN] = {"--older-than", CLI_DURATION, "DURATION",
                        "expire only snapshots replaced this long ago: 7d"},
    [CLI_OPTION] = {"--option", CLI_PAIR, "KEY=VALUE",
                    "a table option: for this run, or saved in a new table"},
    [CLI_ORPHANS] = {"--orphans", .help = "also delete old files that nothing refers to"},
    [CLI_ORPHANS_OLDER_THAN] = {"--orphans-older-than", CLI_DURATION, "DURATION",
                                "longer than any writer runs (default: 1d)"},
    [CLI_OUTPUT] = {"--output", CLI_TEXT, "FILE", "write the rows to FILE"},
    [CLI_OVERWRITE] = {"--overwrite", .help = "replace the partitions that the input has rows for, "
                                              "or all of an unpartitioned table"},
    [CLI_PARTITION_BY] = {"--partition-by", CLI_NAMES, "COL,..",
                          "the new table's partition columns"},
    [CLI_REBUILD] = {"--rebuild", .help = "also rebuild the ranges that are fresh"},
    [CLI_RETAIN] = {"--retain", CLI_POSITIVE, "N", "keep the newest N snapshots"},
    [CLI_SCHEMA] = {"--schema", CLI_TEXT, "COLUMNS", "names and types, as in SQL"},
    [CLI_SET] = {"--set", CLI_PAIR, "'COL = LITERAL'", "a column's new value; may be repeated"},
    [CLI_SKIP_OVERTAKEN] = {"--skip-overtaken",
                            .help = "commit the results that still apply, in place of a conflict"},
    [CLI_SNAPSHOT] = {"--snapshot", CLI_POSITIVE, "N", "read this snapshot, not the newest"},
    [CLI_TAG] = {"--tag", CLI_TEXT, "NAME", "read the snapshot that has this tag"},
    [CLI_THREADS] = {"--threads", CLI_POSITIVE, "N", "default: one per core"},
    [CLI_TO_RELEASE] = {"--to-release", CLI_TEXT, "RELEASE",
                        "convert to the versions of Paimon 2.1.1 or 2.0.0"},
    [CLI_TO_VERSION] = {"--to-version", CLI_POSITIVE, "N", "convert to this version"},
    [CLI_TYPE] = {"--type", CLI_TEXT, "TYPE", "only indexes of this type"},
    [CLI_VERSION] = {"--version", .help = "print the version"},
    [CLI_MESSAGE_VERSION] = {"--version", CLI_POSITIVE, "N",
                             "of bytes that hold none (default: Paimon 2.1.1's)"},
    [CLI_WHERE] = {"--where", CLI_TEXT, "PREDICATE", "only the rows for which this SQL is true"},
};

const cli_use cli_common_uses[] = {{CLI_JSON}, {CLI_OPTION},  {CLI_THREADS}, {CLI_MEMORY},
                                   {CLI_HELP}, {CLI_VERSION}, {CLI_NO_FLAG}};

#define USES(...) ((const cli_use[]){__VA_ARGS__, {CLI_NO_FLAG}})
#define PARTITIONS                                                                                 \
    {                                                                                              \
        CLI_WHERE, .help = "only the partitions for which this SQL is true"                        \
    }
/* How FILE is written. `rival` is a flag that rules FILE out. */
#define FILE_USES(rival)                                                                           \
    {CLI_INPUT_FORMAT, .excludes = {rival}}, {CLI_ENCODING, .excludes = {rival}}, {CLI_DELIMITER}, \
        {CLI_NULL}, {CLI_DATE_ORDER, .excludes = {rival}},                                         \
        {CLI_DECIMAL_COMMA, .excludes = {CLI_DECIMAL_POINT, rival}},                               \
        {CLI_DECIMAL_POINT, .excludes = {rival}}, {CLI_HEADER_LINE, .excludes = {rival}},          \
        {CLI_DATA_LINE, .excludes = {rival}}, {CLI_FOOTER_LINES, .excludes = {rival}},             \
    {                                                                                              \
        CLI_KEEP_EMPTY_ROWS, .excludes = { rival }                                                 \
    }

const cli_command cli_commands[] = {
    {
        .name = "create",
        .summary = "Create an empty table",
        .forms = {"TABLE --schema COLUMNS"},
        .description = "Creates an empty Paimon data-evolution table in the folder TABLE.",
        .examples = {"db.db/users --schema 'id BIGINT NOT NULL, name STRING'"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_SCHEMA, .is_required = true}, {CLI_PARTITION_BY}, {CLI_DRY_RUN}),
        .creates_table = true,
        .run = cli_run_create,
        .show = cli_show_create,
    },
    {
        .name = "append",
        .summary = "Add rows from Parquet, CSV or JSON Lines files",
        .forms = {"TABLE FILE.."},
        .description = "Adds the rows of Parquet, CSV or JSON Lines files in one commit; - is "
                       "standard input. Columns are matched by name, and those that a file lacks "
                       "are null. A missing table is created with the files' columns.",
        .examples = {"db.db/flights 2013.csv --partition-by month"},
        .operands = {"TABLE", "FILE"},
        .least_operands = 2,
        .most_operands = SIZE_MAX,
        .uses = USES({CLI_PARTITION_BY}, FILE_USES(CLI_NO_FLAG), {CLI_DRY_RUN}, {CLI_OVERWRITE}),
        .creates_table = true,
        .check = cli_check_append,
        .run = cli_run_append,
        .show = cli_show_append,
    },
    {
        .name = "update",
        .summary = "Change some columns of existing rows",
        .forms = {"TABLE FILE --key COL,..", "TABLE --set 'COL = LITERAL'.. --where PREDICATE"},
        .description = "Gives each row that matches a key in FILE the file's other columns, or "
                       "sets columns in the rows that match a predicate. Only changed columns are "
                       "written, and only the index ranges over changed values are rebuilt.",
        .examples = {"db.db/users scores.parquet --key id",
                     "db.db/users --set \"name = 'Ada'\" --where 'id = 7'"},
        .operands = {"TABLE", "FILE"},
        .least_operands = 1,
        .most_operands = 2,
        .uses = USES({CLI_KEY, .excludes = {CLI_SET, CLI_WHERE}},
                     {CLI_SET, .excludes = {CLI_DELIMITER, CLI_NULL}},
                     {CLI_WHERE, .needs = CLI_SET}, {CLI_DEFER_REFRESH}, FILE_USES(CLI_SET),
                     {CLI_DRY_RUN}, {CLI_INSERT_MISSING, .needs = CLI_KEY}),
        .check = cli_check_update,
        .run = cli_run_update,
        .show = cli_show_update,
    },
    {
        .name = "delete",
        .summary = "Delete the rows that match a predicate",
        .forms = {"TABLE --where PREDICATE"},
        .description = "Hides the matching rows behind deletion vectors, which the table must have "
                       "enabled; --where TRUE matches every row. No data file or index is "
                       "rewritten: the rows stay on disk until compact --materialize-deletions "
                       "has run and the older snapshots have expired.",
        .examples = {"db.db/users --where 'id = 7'"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_WHERE, .is_required = true}, {CLI_DRY_RUN}),
        .run = cli_run_delete,
        .show = cli_show_delete,
    },
    {
        .name = "copy",
        .summary = "Copy a table's rows and indexes to another table",
        .forms = {"SOURCE TARGET"},
        .description = "Copies the live rows into a new table, or over the same partitions of an "
                       "existing one, in one commit. Fresh indexes are carried, and stale ones are "
                       "built again. --option is for the target.",
        .examples = {"db.db/flights db.db/flights_test",
                     "db.db/flights db.db/archive --where 'month = 12'"},
        .operands = {"SOURCE", "TARGET"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES(PARTITIONS, {CLI_SNAPSHOT, .excludes = {CLI_TAG}}, {CLI_TAG}, {CLI_DRY_RUN}),
        .has_no_table = true, /* it opens its two itself */
        .run = cli_run_copy,
        .show = cli_show_copy,
    },
    {
        .name = "alter",
        .summary = "Add, rename, drop or widen a column, or set an option",
        .forms = {"TABLE add-column NAME TYPE", "TABLE rename-column OLD NEW",
                  "TABLE drop-column NAME", "TABLE set-type NAME TYPE",
                  "TABLE set-option KEY=VALUE", "TABLE reset-option KEY"},
        .description = "Gives the table its next schema, and rewrites no data. A type can only "
                       "widen. Indexes follow a renamed column, go with a dropped one, and are "
                       "built again for a retyped one. A member of a ROW is named column.member.",
        .examples = {"db.db/users add-column score DOUBLE", "db.db/users set-type id BIGINT",
                     "db.db/users set-option deletion-vectors.enabled=true"},
        .operands = {"TABLE", "CHANGE"},
        .least_operands = 2,
        .most_operands = SIZE_MAX,
        .uses = USES({CLI_DRY_RUN}),
        .check = cli_check_alter,
        .run = cli_run_alter,
        .show = cli_show_alter,
    },
    {
        .name = "scan",
        .summary = "Print, count or export rows",
        .forms = {"TABLE"},
        .description = "Reads rows in row-id order. Fresh index ranges narrow a --where, and other "
                       "rows are scanned, so the answer is always exact. --json means JSON Lines.",
        .examples = {"db.db/flights --where \"tailnum = 'N14228'\" --limit 10",
                     "db.db/flights --columns month,dep_delay --output delays.parquet"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_COLUMNS}, {CLI_WHERE}, {CLI_SNAPSHOT, .excludes = {CLI_TAG}}, {CLI_TAG},
                     {CLI_LIMIT}, {CLI_COUNT, .excludes = {CLI_FORMAT, CLI_OUTPUT}}, {CLI_NO_INDEX},
                     {CLI_EXPLAIN, .excludes = {CLI_FORMAT, CLI_OUTPUT}}, {CLI_FORMAT},
                     {CLI_OUTPUT}, {CLI_ESCAPE_FORMULAS}),
        .check = cli_check_scan,
        .run = cli_run_scan,
        .show = cli_show_explain,
    },
    {
        .name = "index create",
        .summary = "Index a column",
        .forms = {"TABLE COL"},
        .description = "Builds a global index on a column, or refreshes the one it has. A btree "
                       "suits most columns, and a bitmap those with few distinct values.",
        .examples = {"db.db/flights tailnum", "db.db/flights carrier --type bitmap"},
        .operands = {"TABLE", "COL"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_TYPE, .help = "btree (the default) or bitmap"}, {CLI_REBUILD},
                     {CLI_MERGE}, {CLI_DRY_RUN}, PARTITIONS),
        .run = cli_run_index_create,
        .show = cli_show_refresh,
    },
    {
        .name = "index refresh",
        .summary = "Index new rows and rebuild stale ranges",
        .forms = {"TABLE [COL]"},
        .description = "Brings the indexes on one column, or on all, up to date. Ranges whose "
                       "values have not changed are kept.",
        .examples = {"db.db/flights"},
        .operands = {"TABLE", "COL"},
        .least_operands = 1,
        .most_operands = 2,
        .uses = USES({CLI_TYPE}, {CLI_REBUILD}, {CLI_MERGE}, {CLI_DRY_RUN}, PARTITIONS),
        .run = cli_run_index_refresh,
        .show = cli_show_refresh,
    },
    {
        .name = "index drop",
        .summary = "Remove a column's indexes",
        .forms = {"TABLE COL"},
        .description = "Removes the indexes on a column. Their files are deleted when the "
                       "snapshots that use them expire.",
        .examples = {"db.db/flights tailnum"},
        .operands = {"TABLE", "COL"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_TYPE}, {CLI_DRY_RUN}, PARTITIONS),
        .run = cli_run_index_drop,
        .show = cli_show_drop,
    },
    {
        .name = "compact",
        .summary = "Fold update files and small files together",
        .forms = {"TABLE"},
        .description = "Folds update files and small neighbours into whole files. Indexes that "
                       "are fresh stay fresh. With --materialize-deletions, the rows that share a "
                       "file with deleted ones get new row ids, and are indexed again.",
        .examples = {"db.db/flights --full"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_FULL}, {CLI_DRY_RUN}, PARTITIONS, {CLI_MATERIALIZE_DELETIONS}),
        .run = cli_run_compact,
        .show = cli_show_compact,
    },
    {
        .name = "expire",
        .summary = "Delete old snapshots and their files",
        .forms = {"TABLE"},
        .description = "Deletes old snapshots, and the files that no other snapshot, tag or branch "
                       "uses. Without --retain or --older-than, the table's snapshot.* options "
                       "decide. Snapshots that a consumer has yet to read are kept.",
        .examples = {"db.db/flights --retain 10", "db.db/flights --older-than 7d --dry-run"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_RETAIN}, {CLI_OLDER_THAN}, {CLI_ORPHANS},
                     {CLI_ORPHANS_OLDER_THAN, .needs = CLI_ORPHANS}, {CLI_DRY_RUN}),
        .run = cli_run_expire,
        .show = cli_show_expire,
    },
    {
        .name = "maintain",
        .summary = "Refresh indexes, compact and expire",
        .forms = {"TABLE"},
        .description = "Refreshes the indexes, compacts, and expires old snapshots. Each step "
                       "commits alone, so a failure keeps the earlier ones. Expiry is of the whole "
                       "table, even with --where.",
        .examples = {"db.db/flights --full --retain 10"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_FULL}, {CLI_RETAIN}, {CLI_OLDER_THAN}, {CLI_ORPHANS},
                     {CLI_ORPHANS_OLDER_THAN, .needs = CLI_ORPHANS}, {CLI_DRY_RUN}, PARTITIONS,
                     {CLI_MATERIALIZE_DELETIONS}),
        .run = cli_run_maintain,
        .show = cli_show_maintain,
    },
    {
        .name = "status",
        .summary = "Show which index ranges are fresh, and why",
        .forms = {"TABLE"},
        .description = "Shows the table's size, the state of each index range with its reason, "
                       "and what maintain would do. It reads metadata only.",
        .examples = {"db.db/flights --html flights.html"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_CHECK}, {CLI_HTML},
                     {CLI_SNAPSHOT, .excludes = {CLI_TAG, CLI_CHECK, CLI_HTML}},
                     {CLI_TAG, .excludes = {CLI_CHECK, CLI_HTML}}),
        .check = cli_check_status,
        .run = cli_run_status,
        .show = cli_show_status,
    },
    {
        .name = "files",
        .summary = "List the data files and their watermarks",
        .forms = {"TABLE"},
        .description = "Lists the live data files in row-id order. A column's watermark is the "
                       "newest snapshot that wrote any of its values in the file.",
        .examples = {"db.db/flights --json"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_SNAPSHOT, .excludes = {CLI_TAG}}, {CLI_TAG}),
        .run = cli_run_files,
        .show = cli_show_files,
    },
    {
        .name = "verify",
        .summary = "Check every file, and that the metadata agrees",
        .forms = {"TABLE"},
        .description = "Checks that each file of every snapshot, tag and branch is there, with the "
                       "right size and checksums, and that the metadata agrees. It names each "
                       "fault and its remedy, and exits with 1 if there is one. It writes nothing.",
        .examples = {"db.db/flights --deep"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_DEEP},
                     {CLI_SNAPSHOT, .excludes = {CLI_TAG}, .help = "check only this snapshot"},
                     {CLI_TAG, .help = "check only this tag"}),
        .run = cli_run_verify,
        .show = cli_show_verify,
    },
    {
        .name = "snapshots",
        .summary = "List the snapshots and their tags",
        .forms = {"TABLE"},
        .description =
            "Lists the snapshots, oldest first, with the rows and files that each added. "
            "Expired ones are listed if a tag keeps them. Times are in UTC.",
        .examples = {"db.db/flights"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .run = cli_run_snapshots,
        .show = cli_show_snapshots,
    },
    {
        .name = "tag create",
        .summary = "Name a snapshot, and keep it through expiry",
        .forms = {"TABLE NAME"},
        .description = "Gives a snapshot a name. Its rows stay readable with --tag after the "
                       "snapshot has expired. An existing tag is never replaced.",
        .examples = {"db.db/flights before-backfill", "db.db/flights 2013 --snapshot 12"},
        .operands = {"TABLE", "NAME"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_SNAPSHOT, .help = "tag this snapshot, not the newest"}, {CLI_DRY_RUN}),
        .run = cli_run_tag_create,
        .show = cli_show_tag_create,
    },
    {
        .name = "tag drop",
        .summary = "Remove a tag and the files only it keeps",
        .forms = {"TABLE NAME"},
        .description = "Removes a tag, and deletes the files that no snapshot, other tag or branch "
                       "uses.",
        .examples = {"db.db/flights before-backfill"},
        .operands = {"TABLE", "NAME"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_DRY_RUN}),
        .run = cli_run_tag_drop,
        .show = cli_show_tag_drop,
    },
    {
        .name = "rollback",
        .summary = "Return to an earlier snapshot",
        .forms = {"TABLE --snapshot N", "TABLE --tag NAME"},
        .description = "Discards every later snapshot and its tags; --dry-run lists them. Their "
                       "files stay until an expiry. Changes of the schema are not undone. Stop "
                       "other writers first.",
        .examples = {"db.db/flights --snapshot 12 --dry-run",
                     "db.db/flights --tag before-backfill"},
        .operands = {"TABLE"},
        .least_operands = 1,
        .most_operands = 1,
        .uses = USES({CLI_SNAPSHOT, .excludes = {CLI_TAG}, .help = "the snapshot to return to"},
                     {CLI_TAG, .help = "the tag to return to"}, {CLI_DRY_RUN}),
        .check = cli_check_rollback,
        .run = cli_run_rollback,
        .show = cli_show_rollback,
    },
    {
        .name = "task plan",
        .summary = "Split compaction or indexing into task files",
        .forms = {"TABLE compact --output DIR", "TABLE index|refresh [COL] --output DIR"},
        .description = "Plans what compact, index create or index refresh would do, as the files "
                       "DIR/task-0001 and so on. Each can be run on any machine that reaches the "
                       "table.",
        .examples = {"db.db/flights compact --full --output tasks",
                     "db.db/flights index tailnum --output tasks"},
        .operands = {"TABLE", "WORK"},
        .least_operands = 2,
        .most_operands = 3,
        .uses = USES({CLI_OUTPUT, .placeholder = "DIR",
                      .help = "the folder for the task files; it is created"},
                     {CLI_FULL}, {CLI_TYPE}, {CLI_REBUILD}, {CLI_MERGE}, PARTITIONS, {CLI_DRY_RUN}),
        .check = cli_check_task_plan,
        .run = cli_run_task_plan,
        .show = cli_show_task_plan,
    },
    {
        .name = "task run",
        .summary = "Run one task, and write its result",
        .forms = {"TABLE TASK --output RESULT"},
        .description = "Runs a task of ours, or a data-evolution compaction task from Paimon. It "
                       "writes files into the table's folders, and commits nothing.",
        .examples = {"db.db/flights tasks/task-0001 --output results/1"},
        .operands = {"TABLE", "TASK"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_OUTPUT, .help = "write the result to FILE, not standard output"},
                     {CLI_MESSAGE_VERSION}, {CLI_DRY_RUN}),
        .check = cli_check_binary_output,
        .run = cli_run_task_run,
        .show = cli_show_task_run,
    },
    {
        .name = "task commit",
        .summary = "Commit the results of tasks",
        .forms = {"TABLE RESULT.."},
        .description = "Commits results of ours, or commit messages from Paimon, as one snapshot. "
                       "Of two results for one task, one is used, and results that are committed "
                       "already are skipped. A folder stands for the files in it.",
        .examples = {"db.db/flights results/1 results/2"},
        .operands = {"TABLE", "RESULT"},
        .least_operands = 2,
        .most_operands = SIZE_MAX,
        .uses = USES({CLI_SKIP_OVERTAKEN}, {CLI_MESSAGE_VERSION}, {CLI_DRY_RUN}),
        .check = cli_check_versions,
        .run = cli_run_task_commit,
        .show = cli_show_task_commit,
    },
    {
        .name = "wire decode",
        .summary = "Print one of Paimon's binary messages as JSON",
        .forms = {"KIND FILE"},
        .description = "Prints all that a message holds; - is standard input. KIND is split, "
                       "commit-message, committable, pending-splits, data-evolution-task, "
                       "append-task, multi-table-task, changelog-task, data-file, or task for a "
                       "task or result of ours. A split with no frame is a data-split, "
                       "incremental-split, chain-split or indexed-split.",
        .examples = {"split split.bin", "committable state.bin --version 4"},
        .operands = {"KIND", "FILE"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_MESSAGE_VERSION}),
        .has_no_table = true,
        .check = cli_check_versions,
        .run = cli_run_wire_decode,
    },
    {
        .name = "wire recode",
        .summary = "Encode such a message again, or convert its version",
        .forms = {"KIND FILE"},
        .description = "Decodes a message and writes it again, in the same version or another. A "
                       "task of ours, read as a data-evolution-task, or a result, read as a "
                       "commit-message, gives the bare bytes for Paimon.",
        .examples = {"split split.bin --to-release 2.0.0 --output old.bin",
                     "commit-message result-1 --output message.bin"},
        .operands = {"KIND", "FILE"},
        .least_operands = 2,
        .most_operands = 2,
        .uses = USES({CLI_MESSAGE_VERSION}, {CLI_TO_VERSION, .excludes = {CLI_TO_RELEASE}},
                     {CLI_TO_RELEASE}, {CLI_OUTPUT, .help = "write to FILE, not standard output"}),
        .has_no_table = true,
        .check = cli_check_binary_output,
        .run = cli_run_wire_recode,
        .show = cli_show_recode,
    },
    {
        .name = "help",
        .summary = "Describe a command",
        .forms = {"[COMMAND]"},
        .description = "Describes a command and its flags, or lists the commands.",
        .examples = {"index create"},
    },
    {.name = NULL},
};

static const cli_use *find_use(const cli_use *uses, cli_flag_id flag)
{
    for (; uses && uses->flag; uses++)
        if (uses->flag == flag)
            return uses;
    return NULL;
}

const cli_use *cli_use_of(const cli_command *command, cli_flag_id flag)
{
    const cli_use *own = command ? find_use(command->uses, flag) : NULL;
    return own ? own : find_use(cli_common_uses, flag);
}

bool cli_command_is_in_group(const cli_command *command, const char *word)
{
    size_t size = strlen(word);
    return strncmp(command->name, word, size) == 0 && command->name[size] == ' ';
}

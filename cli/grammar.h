/* Every command and flag, as data. Parsing and help are driven by these tables alone. */
#ifndef CLI_GRAMMAR_H
#define CLI_GRAMMAR_H

#include "cli.h"

typedef enum cli_flag_id {
    CLI_NO_FLAG, /* ends a list */
    CLI_CHECK,
    CLI_COLUMNS,
    CLI_COUNT,
    CLI_DATA_LINE,
    CLI_DATE_ORDER,
    CLI_DECIMAL_COMMA,
    CLI_DECIMAL_POINT,
    CLI_DEEP,
    CLI_DEFER_REFRESH,
    CLI_DELIMITER,
    CLI_DRY_RUN,
    CLI_ENCODING,
    CLI_ESCAPE_FORMULAS,
    CLI_EXPLAIN,
    CLI_FOOTER_LINES,
    CLI_FORMAT,
    CLI_FULL,
    CLI_HEADER_LINE,
    CLI_HELP,
    CLI_HTML,
    CLI_INPUT_FORMAT,
    CLI_INSERT_MISSING,
    CLI_JSON,
    CLI_KEEP_EMPTY_ROWS,
    CLI_KEY,
    CLI_LIMIT,
    CLI_MATERIALIZE_DELETIONS,
    CLI_MEMORY,
    CLI_MERGE,
    CLI_NO_INDEX,
    CLI_NULL,
    CLI_OLDER_THAN,
    CLI_OPTION,
    CLI_ORPHANS,
    CLI_ORPHANS_OLDER_THAN,
    CLI_OUTPUT,
    CLI_OVERWRITE,
    CLI_PARTITION_BY,
    CLI_REBUILD,
    CLI_RETAIN,
    CLI_SCHEMA,
    CLI_SET,
    CLI_SKIP_OVERTAKEN,
    CLI_SNAPSHOT,
    CLI_TAG,
    CLI_THREADS,
    CLI_TO_RELEASE,
    CLI_TO_VERSION,
    CLI_TYPE,
    CLI_VERSION,
    CLI_MESSAGE_VERSION, /* --version too, but with a number */
    CLI_WHERE,
    CLI_FLAG_COUNT
} cli_flag_id;

typedef enum cli_kind {
    CLI_SWITCH,
    CLI_TEXT, /* not empty */
    CLI_ANY_TEXT,
    CLI_NAMES, /* a comma list; may be repeated */
    CLI_PAIR,  /* has an equals sign; may be repeated */
    CLI_NATURAL,
    CLI_POSITIVE,
    CLI_SIZE,
    CLI_DURATION,
    CLI_CHARACTER,
    CLI_CHOICE /* one of the placeholder's words, which "|" separates; its number is its position */
} cli_kind;

typedef struct cli_flag {
    const char *name; /* with its dashes */
    cli_kind kind;
    const char *placeholder;
    const char *help;
    const char *choices; /* if they are too long to be the placeholder */
} cli_flag;

/* A flag as one command takes it. */
typedef struct cli_use {
    cli_flag_id flag;
    cli_flag_id needs;
    cli_flag_id excludes[3];
    bool is_required;
    const char *help;        /* null for the flag's own */
    const char *placeholder; /* likewise */
} cli_use;

struct cli_arguments;
struct cli_job;

typedef struct cli_command {
    const char *name; /* one word or two */
    const char *summary;
    const char *forms[6];
    const char *description;
    const char *examples[3];
    const char *operands[2]; /* their names */
    size_t least_operands;
    size_t most_operands;
    const cli_use *uses; /* besides the common ones; may be null */
    bool creates_table;
    bool has_no_table;
    /* Optional: what the tables cannot say about correct usage. Returns the objection, or null. */
    const char *(*check)(const struct cli_arguments *arguments);
    fm_status (*run)(struct cli_job *job, fm_error *err);
    /* Prints the job's report for people. Without it, the report is always JSON. */
    void (*show)(const fm_node *report, const struct cli_arguments *arguments);
} cli_command;

extern const cli_flag cli_flags[CLI_FLAG_COUNT];
extern const cli_use cli_common_uses[];
extern const cli_command cli_commands[]; /* ends with a null name */

/* Null if the command does not take the flag. A null command takes the common flags. */
const cli_use *cli_use_of(const cli_command *command, cli_flag_id flag);

/* Whether `word` is the first of the command's two, as "index" is. */
bool cli_command_is_in_group(const cli_command *command, const char *word);

static inline const char *cli_use_help(const cli_use *use)
{
    return use->help ? use->help : cli_flags[use->flag].help;
}

/* Null for a switch. */
static inline const char *cli_use_placeholder(const cli_use *use)
{
    return use->placeholder ? use->placeholder : cli_flags[use->flag].placeholder;
}

#endif

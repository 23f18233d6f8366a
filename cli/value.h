/* The value of a flag, read as its kind demands. */
#ifndef CLI_VALUE_H
#define CLI_VALUE_H

#include "grammar.h"

typedef struct cli_value {
    bool is_given;
    const char *text; /* as typed */
    int64_t number;   /* also bytes, milliseconds, a character or a choice */
    cli_texts list;   /* names or pairs */
} cli_value;

/* Takes one occurrence of the flag; `text` is null if it came with no value. Returns null, or an
 * objection to put after the flag's name, which the caller frees. */
char *cli_value_read(cli_value *value, const cli_use *use, const char *text);

#endif

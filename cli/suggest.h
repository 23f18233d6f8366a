/* "Did you mean". */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include "grammar.h"

/* The command, perhaps with a flag, that is most like `word` in meaning or spelling, or null if
 * none is near. `group`, if not null, was typed before it, and `next`, which may be empty, after.
 */
const char *cli_suggest_command(const char *group, const char *word, const char *next);

/* Advice to append to the objection to a flag, perhaps empty. `flag` is CLI_NO_FLAG if no command
 * has one of that name. The caller frees it. */
char *cli_suggest_for_flag(const cli_command *command, const char *name, cli_flag_id flag);

#endif

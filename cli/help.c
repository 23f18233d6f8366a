#include "help.h"

#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "grid.h"

enum {
    LINE_WIDTH = 80,
    FLAG_WIDTH = 22
};

typedef void (*print_fn)(const char *format, ...) CLI_PRINTF(1, 2);

static bool is_listed(const cli_command *command, const char *group)
{
    return !group || cli_command_is_in_group(command, group);
}

static void print_usage(print_fn print, const cli_command *command, const char *group)
{
    const char *lead = "Usage:";
    if (!command && !group) {
        print("%s floodmark COMMAND TABLE [ARGUMENTS] [FLAGS]", lead);
        return;
    }
    for (const cli_command *each = cli_commands; each->name; each++) {
        if (command ? each != command : !is_listed(each, group))
            continue;
        for (size_t i = 0; i < CLI_COUNT_OF(each->forms) && each->forms[i]; i++, lead = "")
            print("%6s floodmark %s %s [FLAGS]", lead, each->name, each->forms[i]);
    }
}

void cli_help_tell_usage(const cli_command *command, const char *group)
{
    const char *topic = command ? command->name : group;
    print_usage(cli_tell, command, group);
    cli_tell("Run 'floodmark %s%s--help' for more.", topic ? topic : "", topic ? " " : "");
}

/* `label` stands in the first line's margin. */
static void say_wrapped(const char *label, int margin, const char *text)
{
    for (; *text; label = "") {
        size_t size = strlen(text);
        if (size > (size_t)(LINE_WIDTH - margin))
            for (size = (size_t)(LINE_WIDTH - margin); size > 1 && text[size] != ' ';)
                size--;
        cli_say("%-*s%.*s", margin, label, (int)size, text);
        text += size + (text[size] == ' ');
    }
}

static void say_flags(const char *title, const cli_use *uses)
{
    if (!uses)
        return;
    cli_say_blank();
    cli_say("%s:", title);
    for (const cli_use *use = uses; use->flag; use++) {
        const cli_flag *flag = &cli_flags[use->flag];
        const char *value = cli_use_placeholder(use);
        char *label = cli_format("  %s%s%s", flag->name, value ? " " : "", value ? value : "");
        bool fits = strlen(label) <= FLAG_WIDTH + 2;
        if (!fits)
            cli_say("%s", label);
        say_wrapped(fits ? label : "", FLAG_WIDTH + 4, cli_use_help(use));
        free(label);
    }
}

static void say_command(const cli_command *command)
{
    say_wrapped("", 0, command->description);
    say_flags("Flags", command->uses);
    say_flags("Flags of every command", cli_common_uses);
    cli_say_blank();
    cli_say("Example%s:", command->examples[1] ? "s" : "");
    for (size_t i = 0; i < CLI_COUNT_OF(command->examples) && command->examples[i]; i++)
        cli_say("  floodmark %s %s", command->name, command->examples[i]);
}

static void say_overview(const char *group)
{
    if (!group) {
        say_wrapped(
            "", 0,
            "Writes, indexes, queries and maintains Apache Paimon data-evolution tables. "
            "TABLE is the table's folder, such as warehouse/db.db/flights, or an s3:// URL.");
        cli_say_blank();
    }
    cli_say("Commands:");
    cli_grid grid = {"ll", .indent = 2};
    for (const cli_command *command = cli_commands; command->name; command++)
        if (is_listed(command, group)) {
            cli_grid_add(&grid, "%s", command->name);
            cli_grid_add(&grid, "%s", command->summary);
        }
    cli_grid_finish(&grid);
    say_flags("Flags of every command", cli_common_uses);
    cli_say_blank();
    cli_say("Run 'floodmark COMMAND --help' for a command's own flags and an example.");
    cli_say("Exit codes: 0 done, 1 failed, 2 wrong usage, 3 lost a conflict, nothing changed.");
}

void cli_help_show(const cli_command *command, const char *group)
{
    print_usage(cli_say, command, group);
    cli_say_blank();
    if (command)
        say_command(command);
    else
        say_overview(group);
}

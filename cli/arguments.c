/* Flags may come before the command, so the words are first sorted into flags and operands, which a
 * flag's name alone decides. They are judged once the command is known. */
#include "arguments.h"

#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "help.h"
#include "suggest.h"

typedef struct given_flag {
    cli_flag_id id; /* CLI_NO_FLAG if unknown */
    const char *word;
    const char *value;
} given_flag;

typedef struct given_flags {
    given_flag *items;
    size_t count;
} given_flags;

CLI_PRINTF(2, 3) static cli_exit object(const cli_arguments *arguments, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *objection = cli_format_list(format, list);
    va_end(list);
    cli_tell("floodmark: %s", objection);
    free(objection);
    cli_help_tell_usage(arguments->command, arguments->group);
    return CLI_WRONG_USAGE;
}

static cli_flag_id flag_named(const char *word)
{
    size_t size = strcspn(word, "=");
    if (strcmp(word, "-h") == 0)
        return CLI_HELP;
    for (cli_flag_id id = CLI_NO_FLAG + 1; id < CLI_FLAG_COUNT; id++)
        if (strncmp(cli_flags[id].name, word, size) == 0 && !cli_flags[id].name[size])
            return id;
    return CLI_NO_FLAG;
}

/* With a number, --version is a message's. */
static bool has_number(const given_flag *flag, const char *next_word)
{
    return flag->value || (next_word && next_word[0] >= '0' && next_word[0] <= '9');
}

static void sort_words(cli_arguments *out, given_flags *flags, char *const *words, size_t count)
{
    bool flags_ended = false;
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        if (flags_ended || word[0] != '-' || !word[1]) {
            out->operands[out->operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else {
            given_flag flag = {flag_named(word), word, strchr(word, '=')};
            if (flag.id == CLI_VERSION && has_number(&flag, i + 1 < count ? words[i + 1] : NULL))
                flag.id = CLI_MESSAGE_VERSION;
            if (flag.value)
                flag.value++;
            else if (cli_flags[flag.id].kind != CLI_SWITCH && i + 1 < count &&
                     !flag_named(words[i + 1]))
                flag.value = words[++i];
            out->values[flag.id].is_given = true;
            flags->items[flags->count++] = flag;
        }
    }
}

static void drop_operands(cli_arguments *arguments, size_t count)
{
    arguments->operand_count -= count;
    memmove(arguments->operands, arguments->operands + count,
            arguments->operand_count * sizeof *arguments->operands);
}

/* Takes the command's name off the front of the operands, or failing that its group's. */
static void take_command(cli_arguments *out)
{
    out->command = NULL;
    if (!out->operand_count)
        return;
    const char *first = out->operands[0];
    const char *second = out->operand_count > 1 ? out->operands[1] : "";
    for (const cli_command *command = cli_commands; command->name && !out->command; command++) {
        if (cli_command_is_in_group(command, first))
            out->group = first;
        if (cli_command_is_in_group(command, first)
                ? strcmp(command->name + strlen(first) + 1, second) == 0
                : strcmp(command->name, first) == 0)
            out->command = command;
    }
    drop_operands(out, (size_t)(out->command != NULL) + (out->group != NULL));
}

static cli_exit object_to_command(const cli_arguments *arguments)
{
    const char *group = arguments->group;
    if (!arguments->operand_count)
        return group ? object(arguments, "%s needs one of its commands", group)
                     : object(arguments, "no command was given");
    const char *word = arguments->operands[0];
    const char *next = arguments->operand_count > 1 ? arguments->operands[1] : "";
    const char *meant = cli_suggest_command(group, word, next);
    return object(arguments, "unknown command '%s%s%s'%s%s%s", group ? group : "", group ? " " : "",
                  word, meant ? "; did you mean '" : "", meant ? meant : "", meant ? "'?" : "");
}

static cli_exit object_to_flag(const cli_arguments *arguments, const given_flag *flag)
{
    char *name = cli_format("%.*s", (int)strcspn(flag->word, "="), flag->word);
    char *advice = cli_suggest_for_flag(arguments->command, name, flag->id);
    cli_exit code =
        flag->id && arguments->command
            ? object(arguments, "%s does not take %s%s", arguments->command->name, name, advice)
            : object(arguments, "unknown flag %s%s", name, advice);
    free(advice);
    free(name);
    return code;
}

static cli_exit read_flags(cli_arguments *out, const given_flags *flags)
{
    for (size_t i = 0; i < flags->count; i++) {
        const given_flag *flag = &flags->items[i];
        const cli_use *use = cli_use_of(out->command, flag->id);
        if (!use)
            return object_to_flag(out, flag);
        char *objection = cli_value_read(&out->values[flag->id], use, flag->value);
        if (objection) {
            object(out, "%s %s", cli_flags[flag->id].name, objection);
            free(objection);
            return CLI_WRONG_USAGE;
        }
    }
    return CLI_DONE;
}

static cli_exit check_operands(const cli_arguments *arguments)
{
    const cli_command *command = arguments->command;
    size_t count = arguments->operand_count;
    if (count < command->least_operands)
        return object(arguments, "%s needs a %s", command->name, command->operands[count]);
    if (count > command->most_operands)
        return object(arguments, "unexpected argument '%s'; a value with spaces needs quotes",
                      arguments->operands[command->most_operands]);
    for (size_t i = 0; i < count; i++)
        if (!arguments->operands[i][0])
            return object(arguments, "%s is empty", command->operands[i ? 1 : 0]);
    return CLI_DONE;
}

static cli_exit check_use(const cli_arguments *arguments, const cli_use *use)
{
    const char *name = cli_flags[use->flag].name;
    if (!cli_has(arguments, use->flag))
        return use->is_required ? object(arguments, "%s needs %s", arguments->command->name, name)
                                : CLI_DONE;
    for (size_t i = 0; i < CLI_COUNT_OF(use->excludes) && use->excludes[i]; i++)
        if (cli_has(arguments, use->excludes[i]))
            return object(arguments, "%s and %s cannot be used together", name,
                          cli_flags[use->excludes[i]].name);
    if (use->needs && !cli_has(arguments, use->needs))
        return object(arguments, "%s needs %s", name, cli_flags[use->needs].name);
    return CLI_DONE;
}

static cli_exit check_command(const cli_arguments *arguments)
{
    const cli_command *command = arguments->command;
    cli_exit code = check_operands(arguments);
    for (const cli_use *use = command->uses; code == CLI_DONE && use && use->flag; use++)
        code = check_use(arguments, use);
    const char *objection = code == CLI_DONE && command->check ? command->check(arguments) : NULL;
    return objection ? object(arguments, "%s", objection) : code;
}

static cli_exit judge(cli_arguments *out, const given_flags *flags)
{
    take_command(out);
    if (out->command && strcmp(out->command->name, "help") == 0) {
        out->values[CLI_HELP].is_given = true;
        take_command(out);
    }
    if (cli_has(out, CLI_VERSION) && cli_use_of(out->command, CLI_MESSAGE_VERSION))
        return object(out, "--version needs a value: --version N");
    if ((cli_has(out, CLI_HELP) || cli_has(out, CLI_VERSION)) &&
        (out->command || !out->operand_count))
        return CLI_DONE;
    if (!out->command) {
        /* The value of a mistyped flag may be standing where the command should. */
        for (size_t i = 0; i < flags->count; i++)
            if (!flags->items[i].id)
                return object_to_flag(out, &flags->items[i]);
        return object_to_command(out);
    }
    cli_exit code = read_flags(out, flags);
    return code == CLI_DONE ? check_command(out) : code;
}

cli_exit cli_arguments_parse(cli_arguments *out, char *const *words, size_t word_count)
{
    *out = (cli_arguments){.operands = cli_resize(NULL, word_count, sizeof *out->operands)};
    given_flags flags = {cli_resize(NULL, word_count, sizeof *flags.items)};
    sort_words(out, &flags, words, word_count);
    cli_exit code = judge(out, &flags);
    free(flags.items);
    return code;
}

void cli_arguments_release(cli_arguments *arguments)
{
    for (size_t i = 0; i < CLI_FLAG_COUNT; i++)
        cli_texts_release(&arguments->values[i].list);
    free(arguments->operands);
}

/* Usage: describe man|bash|fish
 * Prints the man page, or a shell's completion, from the command's grammar. */
#include <stdio.h>
#include <string.h>

#include "grammar.h"

static size_t first_word_size(const cli_command *command)
{
    return strcspn(command->name, " ");
}

/* ---- The man page ---- */

static void put_roff(const char *text)
{
    for (; *text; text++)
        if (*text == '\\')
            printf("\\e");
        else if (*text == '-')
            printf("\\-");
        else if (*text == '\'')
            printf("\\(aq");
        else
            putchar(*text);
}

/* Starts with a mark of no width, so that the text is never read as a request. */
static void put_roff_line(const char *text)
{
    printf("\\&");
    put_roff(text);
    putchar('\n');
}

static void put_roff_flags(const cli_use *uses)
{
    for (const cli_use *use = uses; use && use->flag; use++) {
        const cli_flag *flag = &cli_flags[use->flag];
        printf(".TP\n\\fB");
        put_roff(flag->name);
        printf("\\fR ");
        const char *value = cli_use_placeholder(use);
        put_roff_line(value ? value : "");
        put_roff_line(cli_use_help(use));
    }
}

static void put_roff_invocations(const cli_command *command, const char *const *rests, size_t most)
{
    printf(".PP\n.EX\n");
    for (size_t i = 0; i < most && rests[i]; i++) {
        printf("floodmark %s ", command->name);
        put_roff_line(rests[i]);
    }
    printf(".EE\n");
}

static void put_man_page(void)
{
    printf(".TH FLOODMARK 1 \"\" \"Floodmark %s\"\n.nh\n.ad l\n"
           ".SH NAME\nfloodmark \\- write, index, query and maintain Apache Paimon tables\n"
           ".SH SYNOPSIS\n.B floodmark\nCOMMAND TABLE [ARGUMENTS] [FLAGS]\n"
           ".SH DESCRIPTION\nTABLE is the folder of a data-evolution table, such as "
           "warehouse/db.db/flights, or an s3:// URL. These flags go with every command:\n",
           fm_version());
    put_roff_flags(cli_common_uses);
    printf(".SH COMMANDS\n");
    for (const cli_command *command = cli_commands; command->name; command++) {
        printf(".SS %s\n", command->name);
        put_roff_invocations(command, command->forms, CLI_COUNT_OF(command->forms));
        printf(".PP\n");
        put_roff_line(command->description);
        put_roff_flags(command->uses);
        printf(".PP\nFor example:\n");
        put_roff_invocations(command, command->examples, CLI_COUNT_OF(command->examples));
    }
    printf(".SH EXIT STATUS\n.TP\n%d\nDone.\n.TP\n%d\nFailed.\n.TP\n%d\nWrong usage.\n"
           ".TP\n%d\nLost a conflict with another writer; the command can be repeated.\n"
           ".SH SEE ALSO\nThe manual is in share/doc/floodmark, under the same prefix.\n",
           CLI_DONE, CLI_FAILED, CLI_WRONG_USAGE, CLI_CONFLICT);
}

/* ---- Completion. Where neither has words to offer, the shell offers files. ---- */

static void put_choices(const cli_flag *flag)
{
    for (const char *at = flag->choices ? flag->choices : flag->placeholder; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
}

static void put_flag_names(const cli_use *uses)
{
    for (const cli_use *use = uses; use && use->flag; use++)
        printf(" %s", cli_flags[use->flag].name);
}

static void put_bash(void)
{
    printf("_floodmark() {\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    local typed=\"${COMP_WORDS[*]:1:COMP_CWORD-1} \" words= name names=(");
    for (const cli_command *command = cli_commands; command->name; command++)
        printf(" '%s'", command->name);
    printf(" )\n    if [[ $current == -* ]]; then\n        case $typed in\n");
    for (const cli_command *command = cli_commands; command->name; command++) {
        printf("        '%s '*) words='", command->name);
        put_flag_names(command->uses);
        printf("' ;;\n");
    }
    printf("        esac\n        words+='");
    put_flag_names(cli_common_uses);
    printf("'\n    else\n"
           "        typed=${typed# }\n"
           "        typed=${typed#help }\n"
           "        for name in \"${names[@]}\"; do\n"
           "            [[ $name == \"$typed\"* ]] || continue\n"
           "            name=${name#\"$typed\"}\n"
           "            words+=\" ${name%%%% *}\"\n"
           "        done\n"
           "        case $before in\n");
    for (const cli_flag *flag = cli_flags; flag < cli_flags + CLI_FLAG_COUNT; flag++)
        if (flag->kind == CLI_CHOICE) {
            printf("        %s) words='", flag->name);
            put_choices(flag);
            printf("' ;;\n");
        }
    printf("        esac\n    fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\ncomplete -o default -F _floodmark floodmark\n");
}

static void put_fish_description(const char *text)
{
    printf(" -d '");
    for (; *text; text++)
        printf("%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    printf("'\n");
}

static void put_fish_flags(const cli_command *command, const cli_use *uses)
{
    for (const cli_use *use = uses; use && use->flag; use++) {
        const cli_flag *flag = &cli_flags[use->flag];
        printf("complete -c floodmark -l %s", flag->name + 2);
        if (command)
            printf(" -n '__floodmark_after \"%s*\"'", command->name);
        if (flag->kind == CLI_CHOICE) {
            printf(" -x -a '");
            put_choices(flag);
            putchar('\'');
        } else if (flag->kind != CLI_SWITCH) {
            printf(" -r");
        }
        put_fish_description(cli_use_help(use));
    }
}

static void put_fish(void)
{
    printf("function __floodmark_after\n"
           "    set -l words (commandline -opc)\n"
           "    string match -q -- $argv[1] \"$words[2..]\"\n"
           "end\n");
    put_fish_flags(NULL, cli_common_uses);
    for (const cli_command *command = cli_commands; command->name; command++) {
        int size = (int)first_word_size(command);
        printf("complete -c floodmark -f -n '__floodmark_after \"\"' -a %.*s", size, command->name);
        if (command->name[size])
            printf("\ncomplete -c floodmark -f -n '__floodmark_after %.*s' -a%s", size,
                   command->name, command->name + size);
        put_fish_description(command->summary);
        put_fish_flags(command, command->uses);
    }
}

int main(int argc, char **argv)
{
    const char *kind = argc == 2 ? argv[1] : "";
    if (strcmp(kind, "man") == 0)
        put_man_page();
    else if (strcmp(kind, "bash") == 0)
        put_bash();
    else if (strcmp(kind, "fish") == 0)
        put_fish();
    else
        return CLI_WRONG_USAGE;
    return fflush(stdout) == 0 && !ferror(stdout) ? CLI_DONE : CLI_FAILED;
}

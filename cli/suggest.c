#include "suggest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST = 32,
    FAR = 100
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours. `known` is in lower case. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t typed_size = strlen(typed);
    size_t known_size = strlen(known);
    if (typed_size > LONGEST || known_size > LONGEST)
        return FAR;
    size_t cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= LONGEST; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= typed_size; i++)
        for (size_t j = 1; j <= known_size; j++) {
            size_t best = cost[i - 1][j - 1] + (tolower((uint8_t)typed[i - 1]) != known[j - 1]);
            best = smaller(best, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && typed[i - 1] == known[j - 2] && typed[i - 2] == known[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[typed_size][known_size];
}

/* FAR unless `typed` is a likely slip for `known`, or the front of it. */
static size_t remoteness(const char *typed, const char *known)
{
    size_t size = strlen(typed);
    size_t distance = edit_distance(typed, known);
    if (distance <= (size + 1) / 3)
        return distance;
    return size && strncmp(typed, known, size) == 0 ? FAR - 1 : FAR;
}

/* What SQL and other table tools call our commands. */
static const char *synonym(const char *group, const char *word)
{
    static const struct {
        const char *group, *word, *ours;
    } synonyms[] = {
        {"tag", "list", "snapshots"},
        {"tag", "delete", "tag drop"},
        {"index", "list", "status"},
        {"index", "delete", "index drop"},
        {"", "describe", "status --json"},
        {"", "schema", "status --json"},
        {"", "history", "snapshots"},
        {"", "log", "snapshots"},
        {"", "insert", "append"},
        {"", "load", "append"},
        {"", "import", "append"},
        {"", "upsert", "update --insert-missing"},
        {"", "merge", "update"},
        {"", "select", "scan"},
        {"", "query", "scan"},
        {"", "export", "scan --output"},
        {"", "count", "scan --count"},
        {"", "optimize", "compact"},
        {"", "vacuum", "expire"},
        {"", "restore", "rollback"},
    };
    for (size_t i = 0; i < CLI_COUNT_OF(synonyms); i++)
        if (strcmp(synonyms[i].group, group ? group : "") == 0 &&
            strcasecmp(synonyms[i].word, word) == 0)
            return synonyms[i].ours;
    return NULL;
}

const char *cli_suggest_command(const char *group, const char *word, const char *next)
{
    const char *best = synonym(group, word);
    if (best)
        return best;
    size_t nearest = FAR;
    for (const cli_command *command = cli_commands; command->name; command++) {
        if (group && !cli_command_is_in_group(command, group))
            continue;
        const char *space = strchr(command->name, ' ');
        char *first = cli_format("%.*s", (int)strcspn(command->name, " "), command->name);
        size_t distance = remoteness(word, space ? space + 1 : first);
        if (!group)
            distance = smaller(distance,
                               smaller(remoteness(word, first), remoteness(word, command->name)));
        free(first);
        bool next_agrees = space && distance < FAR && remoteness(next, space + 1) < FAR;
        if (distance < nearest || (distance == nearest && next_agrees)) {
            nearest = distance;
            best = command->name;
        }
    }
    return best;
}

static const char *nearest_flag(const cli_command *command, const char *name)
{
    const char *best = NULL;
    size_t nearest = FAR;
    for (cli_flag_id flag = CLI_NO_FLAG + 1; flag < CLI_FLAG_COUNT; flag++) {
        size_t distance = remoteness(name + strspn(name, "-"), cli_flags[flag].name + 2);
        if (distance < nearest && cli_use_of(command, flag)) {
            nearest = distance;
            best = cli_flags[flag].name;
        }
    }
    return best;
}

char *cli_suggest_for_flag(const cli_command *command, const char *name, cli_flag_id flag)
{
    if (flag == CLI_WHERE && command && strcmp(command->name, "expire") == 0)
        return cli_format("%s", ", since a snapshot is of the whole table");
    const char *meant = nearest_flag(command, name);
    if (meant)
        return cli_format("; did you mean %s?", meant);
    const cli_command *owners[2] = {NULL, NULL};
    size_t count = 0;
    /* The task commands only repeat the flags of others. */
    for (const cli_command *other = cli_commands; other->name; other++)
        if (cli_use_of(other, flag) && !cli_command_is_in_group(other, "task") &&
            count++ < CLI_COUNT_OF(owners))
            owners[count - 1] = other;
    if (count == 1)
        return cli_format("; did you mean '%s %s'?", owners[0]->name, name);
    if (count == 2)
        return cli_format("; did you mean '%s %s' or '%s %s'?", owners[0]->name, name,
                          owners[1]->name, name);
    return cli_format("%s", "");
}

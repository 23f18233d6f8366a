#include "value.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Each reader returns null, or what the flag takes. */

static const char *read_number(int64_t *out, const char *text, int64_t least)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (text[0] >= '0' && text[0] <= '9' && !*end && !errno && *out >= least)
        return NULL;
    return least ? "a whole number from 1 up" : "a whole number from 0 up";
}

static const char *read_character(int64_t *out, const char *text)
{
    bool is_tab = strcmp(text, "\\t") == 0 || strcasecmp(text, "tab") == 0;
    *out = is_tab ? '\t' : (uint8_t)text[0];
    return is_tab || (!text[1] && *out < 0x80) ? NULL : "one ASCII character, or 'tab'";
}

static const char *read_choice(int64_t *out, const char *text, const char *choices)
{
    *out = 0;
    for (const char *choice = choices; *choice; ++*out) {
        size_t size = strcspn(choice, "|");
        if (strlen(text) == size && strncasecmp(text, choice, size) == 0)
            return NULL;
        choice += size + (choice[size] == '|');
    }
    return choices;
}

/* Copies one name, and returns what follows it; null if its quote is not closed. As in SQL, a
 * quote within a quoted name is doubled. */
static const char *copy_name(char *name, const char *at)
{
    size_t size = 0;
    at += strspn(at, " ");
    char quote = *at;
    if (quote == '`' || quote == '"') {
        for (at++; *at && (*at != quote || at[1] == quote); at += *at == quote ? 2 : 1)
            name[size++] = *at;
        at = *at ? at + 1 + strspn(at + 1, " ") : NULL;
    } else {
        for (; *at && *at != ','; at++)
            name[size++] = *at;
        while (size && name[size - 1] == ' ')
            size--;
    }
    name[size] = '\0';
    return at;
}

static const char *read_names(cli_texts *out, const char *text)
{
    for (const char *at = text;; at++) {
        char *name = cli_resize(NULL, strlen(at) + 1, 1);
        at = copy_name(name, at);
        cli_texts_take(out, name);
        if (!at || !name[0] || (*at && *at != ','))
            return "column names with commas between them";
        if (!*at)
            return NULL;
    }
}

static const char *read_kind(cli_value *value, const cli_flag *flag, const char *text)
{
    switch (flag->kind) {
    case CLI_NAMES:
        return read_names(&value->list, text);
    case CLI_PAIR:
        cli_texts_take(&value->list, cli_format("%s", text));
        return text[0] != '=' && strchr(text, '=') ? NULL : flag->placeholder;
    case CLI_NATURAL:
    case CLI_POSITIVE:
        return read_number(&value->number, text, flag->kind == CLI_POSITIVE);
    case CLI_SIZE:
        return fm_parse_size(&value->number, text) && value->number > 0
                   ? NULL
                   : "a size such as 512M or 2G";
    case CLI_DURATION:
        /* Paimon reads a bare number as milliseconds, which would expire nearly everything. */
        return fm_parse_duration(&value->number, text) &&
                       (!value->number || text[strspn(text, "0123456789 ")])
                   ? NULL
                   : "a duration such as 90s, 30min, 12h or 7d";
    case CLI_CHARACTER:
        return read_character(&value->number, text);
    case CLI_CHOICE:
        return read_choice(&value->number, text, flag->choices ? flag->choices : flag->placeholder);
    default:
        return NULL;
    }
}

char *cli_value_read(cli_value *value, const cli_use *use, const char *text)
{
    const cli_flag *flag = &cli_flags[use->flag];
    if (flag->kind == CLI_SWITCH)
        return text ? cli_format("takes no value") : NULL;
    if (!text || (!text[0] && flag->kind != CLI_ANY_TEXT))
        return cli_format("needs a value: %s %s", flag->name, cli_use_placeholder(use));
    if (value->text && flag->kind != CLI_NAMES && flag->kind != CLI_PAIR)
        return cli_format("is given twice");
    value->text = text;
    const char *wanted = read_kind(value, flag, text);
    /* An option's value may be secret, also after a mistyped separator. */
    size_t shown = flag->kind == CLI_PAIR ? strcspn(text, ": ") : strlen(text);
    return wanted ? cli_format("takes %s, not '%.*s%s'", wanted, (int)shown, text,
                               text[shown] ? "..." : "")
                  : NULL;
}

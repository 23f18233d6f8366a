/* What the values of a column show: how they are spelled, and the narrowest usual type that holds
 * them all. Start a guess zeroed.
 *
 * Values are read in two ways at once. The first has a decimal point and the month before the day;
 * the second has a decimal comma and the day first. What the user has named holds in both. */
#ifndef FM_TEXT_GUESS_H
#define FM_TEXT_GUESS_H

#include "text/respell.h"

typedef struct fm_forms {
    unsigned seen;          /* the forms of value, as flags */
    int64_t integer_digits; /* the most before the point */
    int64_t needed_scale;   /* the most after it */
    int64_t written_scale;  /* the same, counting trailing zeros */
} fm_forms;

/* The first value of some kind, for messages. */
typedef struct fm_sighting {
    int64_t line; /* 0 if there has been none */
    uint8_t size;
    uint8_t text[47];
} fm_sighting;

typedef enum fm_class {
    FM_CLASS_TEXT,
    FM_CLASS_TRUTH,
    FM_CLASS_NUMBER,
    FM_CLASS_MOMENT,
    FM_CLASS_COUNT
} fm_class;

typedef struct fm_guess {
    fm_forms shared;       /* of the values that both readings agree on */
    fm_forms own[2];       /* of the others */
    fm_sighting only[2];   /* a value that just this reading takes */
    fm_sighting ambiguous; /* one that both take, differently */
    fm_sighting respelled; /* one that is not in the plain form */
    int64_t counts[FM_CLASS_COUNT];
    fm_sighting firsts[FM_CLASS_COUNT];
} fm_guess;

/* Which values are looked for; the rest is text. */
enum {
    FM_TRUTHS = 1,
    FM_NUMBERS = 2,
    FM_MOMENTS = 4,
    FM_DAYS_ONLY = 8, /* the column is known to hold dates, so 20240131 is one */
    FM_NO_CODES = 16  /* the syntax says what is a number, so 12E3 is one */
};

/* Rewrites a number or a date, as `wanted`, under one of the readings. */
bool fm_guess_respell(fm_respelled *out, fm_spelling named, size_t reading, unsigned wanted,
                      fm_bytes text);

/* `text` is trimmed, and is not a spelling of null. */
void fm_guess_add(fm_guess *guess, fm_spelling named, unsigned wanted, fm_bytes text, int64_t line);

/* Whether the column is plainly text, so that further values tell nothing. */
bool fm_guess_is_text(const fm_guess *guess);

/* The forms of all values under one reading. */
fm_forms fm_guess_forms(const fm_guess *guess, size_t reading);

void fm_forms_merge(fm_forms *forms, const fm_forms *more);
void fm_forms_add_text(fm_forms *forms);

/* Whether only spellings such as 555 123 456 or (1) say that these are numbers. */
bool fm_forms_are_doubtful(const fm_forms *forms);

fm_type fm_forms_type(const fm_forms *forms);

static inline fm_bytes fm_sighting_text(const fm_sighting *sighting)
{
    return (fm_bytes){sighting->text, sighting->size};
}

#endif

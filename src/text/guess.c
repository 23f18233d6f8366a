#include "text/guess.h"

#include "column/number_text.h"
#include "column/time_text.h"
#include "column/utf8.h"

enum {
    TEXT = 1 << 0,
    TRUTH = 1 << 1,
    INTEGER = 1 << 2,
    WIDE_INTEGER = 1 << 3,
    FRACTION = 1 << 4,
    NOT_FINITE = 1 << 5,
    BEYOND_DOUBLE = 1 << 6,
    DAY = 1 << 7,
    LOCAL_TIME = 1 << 8,
    ZONED_TIME = 1 << 9,
    NANOSECONDS = 1 << 10,
    DOUBTFUL = 1 << 11,

    NUMBERS = INTEGER | WIDE_INTEGER | FRACTION | NOT_FINITE | BEYOND_DOUBLE | DOUBTFUL,
    /* A time without a zone among times with one would have to be guessed. */
    LOCAL_TIMES = DAY | LOCAL_TIME | NANOSECONDS,
    ZONED_TIMES = ZONED_TIME | NANOSECONDS,

    FARTHEST_DAY = 100000000, /* within the reach of 64-bit microseconds */
    ENOUGH_TEXTS = 16
};

/* Such as 12E3. Programs write a number as 1.2E4, 12E+3 or 1e4. */
static bool is_code_with_e(const fm_numeral *numeral, fm_bytes text)
{
    size_t size = numeral->mantissa.size;
    return !numeral->is_whole && size > 1 && numeral->mantissa.data == text.data &&
           !memchr(text.data, '.', size) && text.data[size + 1] >= '0';
}

static unsigned add_sure_number(fm_forms *forms, const fm_numeral *numeral, fm_bytes text)
{
    int64_t integer_digits = numeral->digit_count + numeral->exponent;
    forms->integer_digits = FM_MAX(forms->integer_digits, integer_digits);
    forms->needed_scale = FM_MAX(forms->needed_scale, -numeral->exponent);
    forms->written_scale = FM_MAX(forms->written_scale, numeral->written_scale);
    unsigned form =
        forms->seen & BEYOND_DOUBLE || fm_numeral_fits_double(numeral) ? 0 : BEYOND_DOUBLE;
    int64_t value;
    if (!numeral->is_whole)
        return form | FRACTION;
    return form |
           (integer_digits <= 18 || fm_bytes_to_int64(&value, text) ? INTEGER : WIDE_INTEGER);
}

static unsigned add_number(fm_forms *forms, const fm_numeral *numeral, fm_bytes text)
{
    /* As numbers, codes such as 007 and telephone numbers such as +4930 would lose their front. */
    const uint8_t *first = numeral->mantissa.data;
    if ((numeral->mantissa.size > 1 && first[0] == '0' && first[1] != '.') ||
        (numeral->is_whole && text.data[0] == '+') || is_code_with_e(numeral, text))
        return TEXT;
    return add_sure_number(forms, numeral, text);
}

static unsigned form_of_moment(const fm_moment *moment)
{
    if (moment->days < -FARTHEST_DAY || moment->days > FARTHEST_DAY)
        return TEXT;
    if (!moment->has_time)
        return DAY;
    return (moment->has_zone ? ZONED_TIME : LOCAL_TIME) |
           (moment->nanoseconds % 1000 ? NANOSECONDS : 0);
}

static void sight(fm_sighting *sighting, fm_bytes text, int64_t line)
{
    if (sighting->line)
        return;
    size_t size = FM_MIN(text.size, sizeof sighting->text);
    while (size && size < text.size && fm_utf8_continues(text.data[size]))
        size--;
    sighting->line = line;
    sighting->size = (uint8_t)size;
    fm_copy(sighting->text, text.data, size);
}

bool fm_guess_respell(fm_respelled *out, fm_spelling named, size_t reading, unsigned wanted,
                      fm_bytes text)
{
    char mark = named.decimal_mark;
    if (!mark)
        mark = ".,"[reading];
    fm_day_order order = named.order ? named.order : reading ? FM_DAYS_DMY : FM_DAYS_MDY;
    unsigned allowed =
        (named.order ? FM_SHORT_YEARS : 0) | (wanted & FM_DAYS_ONLY ? FM_COMPACT_DAYS : 0);
    return (wanted & FM_NUMBERS && fm_respell_number(out, text, mark)) ||
           (wanted & FM_MOMENTS && fm_respell_moment(out, text, order, allowed));
}

static unsigned add_respelled(fm_forms *forms, const fm_respelled *respelled)
{
    fm_bytes text = fm_respelled_text(respelled);
    fm_numeral numeral;
    fm_moment moment;
    unsigned form = TEXT;
    if (fm_numeral_scan(&numeral, text))
        form = add_number(forms, &numeral, text) | (respelled->is_doubtful ? DOUBTFUL : 0);
    else if (fm_moment_scan(&moment, text))
        form = form_of_moment(&moment);
    forms->seen |= form;
    return form;
}

/* Each of these records a value, and returns its form. */

static unsigned add_unusual(fm_guess *guess, fm_spelling named, unsigned wanted, fm_bytes text,
                            int64_t line)
{
    fm_respelled as[2];
    bool fits[2];
    for (size_t i = 0; i < 2; i++)
        fits[i] = fm_guess_respell(&as[i], named, i, wanted, text);
    if (!fits[0] && !fits[1]) {
        guess->shared.seen |= TEXT;
        return TEXT;
    }
    sight(&guess->respelled, text, line);
    if (fits[0] != fits[1]) {
        sight(&guess->only[fits[1]], text, line);
        return add_respelled(&guess->own[fits[1]], &as[fits[1]]);
    }
    if (fm_bytes_equal(fm_respelled_text(&as[0]), fm_respelled_text(&as[1])))
        return add_respelled(&guess->shared, &as[0]);
    sight(&guess->ambiguous, text, line);
    add_respelled(&guess->own[1], &as[1]);
    return add_respelled(&guess->own[0], &as[0]);
}

/* A plain number with a point, which may yet stand between thousands. */
static unsigned add_pointed(fm_guess *guess, const fm_numeral *numeral, fm_bytes text, int64_t line)
{
    fm_respelled other;
    if (!guess->only[0].line && fm_respell_number(&other, text, ',')) {
        sight(&guess->ambiguous, text, line);
        add_respelled(&guess->own[1], &other);
    } else {
        sight(&guess->only[0], text, line);
    }
    unsigned form = add_number(&guess->own[0], numeral, text);
    guess->own[0].seen |= form;
    return form;
}

static unsigned add_value(fm_guess *guess, fm_spelling named, unsigned wanted, fm_bytes text,
                          int64_t line)
{
    fm_numeral numeral;
    fm_moment moment;
    double real;
    unsigned form;
    if (wanted & FM_NUMBERS && fm_numeral_scan(&numeral, text)) {
        if (!numeral.is_whole && named.decimal_mark != '.' &&
            (guess->only[0].line || memchr(text.data, '.', text.size)))
            return named.decimal_mark ? add_unusual(guess, named, wanted, text, line)
                                      : add_pointed(guess, &numeral, text, line);
        form = wanted & FM_NO_CODES ? add_sure_number(&guess->shared, &numeral, text)
                                    : add_number(&guess->shared, &numeral, text);
    } else if (wanted & FM_MOMENTS && fm_moment_scan(&moment, text)) {
        form = form_of_moment(&moment);
    } else if (wanted & FM_TRUTHS &&
               (fm_bytes_equal_folded(text, "true") || fm_bytes_equal_folded(text, "false"))) {
        form = TRUTH;
    } else if (fm_real_name_scan(&real, text)) {
        form = NOT_FINITE;
    } else {
        return add_unusual(guess, named, wanted, text, line);
    }
    guess->shared.seen |= form;
    return form;
}

void fm_guess_add(fm_guess *guess, fm_spelling named, unsigned wanted, fm_bytes text, int64_t line)
{
    unsigned form = add_value(guess, named, wanted, text, line);
    fm_class class = form & TEXT      ? FM_CLASS_TEXT
                     : form & NUMBERS ? FM_CLASS_NUMBER
                     : form & TRUTH   ? FM_CLASS_TRUTH
                                      : FM_CLASS_MOMENT;
    if (!guess->counts[class]++)
        sight(&guess->firsts[class], text, line);
}

bool fm_guess_is_text(const fm_guess *guess)
{
    const int64_t *counts = guess->counts;
    return counts[FM_CLASS_TEXT] > ENOUGH_TEXTS + counts[FM_CLASS_TRUTH] + counts[FM_CLASS_NUMBER] +
                                       counts[FM_CLASS_MOMENT];
}

void fm_forms_merge(fm_forms *forms, const fm_forms *more)
{
    forms->seen |= more->seen;
    forms->integer_digits = FM_MAX(forms->integer_digits, more->integer_digits);
    forms->needed_scale = FM_MAX(forms->needed_scale, more->needed_scale);
    forms->written_scale = FM_MAX(forms->written_scale, more->written_scale);
}

fm_forms fm_guess_forms(const fm_guess *guess, size_t reading)
{
    fm_forms forms = guess->shared;
    fm_forms_merge(&forms, &guess->own[reading]);
    forms.seen |= guess->only[!reading].line ? TEXT : 0;
    return forms;
}

void fm_forms_add_text(fm_forms *forms)
{
    forms->seen |= TEXT;
}

bool fm_forms_are_doubtful(const fm_forms *forms)
{
    return forms->seen & DOUBTFUL && !(forms->seen & FRACTION);
}

static bool only(const fm_forms *forms, unsigned allowed)
{
    return !(forms->seen & ~allowed);
}

static bool are_mixed(const fm_forms *forms)
{
    return !only(forms, TRUTH) && !only(forms, NUMBERS) && !only(forms, LOCAL_TIMES) &&
           !only(forms, ZONED_TIMES);
}

static fm_type type_of(fm_kind kind, int32_t precision, int64_t scale)
{
    return (fm_type){kind, .nullable = true, .precision = precision, .scale = (int32_t)scale};
}

/* A DECIMAL gets every digit there is, to leave room for the values of later files. */
static fm_type number_type(const fm_forms *forms)
{
    if (only(forms, INTEGER | BEYOND_DOUBLE | DOUBTFUL))
        return type_of(FM_BIGINT, 0, 0);
    if (!(forms->seen & BEYOND_DOUBLE) && forms->seen & (FRACTION | NOT_FINITE))
        return type_of(FM_DOUBLE, 0, 0);
    int64_t room = FM_MOST_DIGITS - forms->integer_digits;
    if (forms->seen & NOT_FINITE || forms->needed_scale > room)
        return type_of(FM_VARCHAR, FM_LONGEST, 0);
    return type_of(FM_DECIMAL, FM_MOST_DIGITS, FM_MIN(forms->written_scale, room));
}

fm_type fm_forms_type(const fm_forms *forms)
{
    /* With no number beside them, Nan and inf may be words. */
    if (are_mixed(forms) || only(forms, NOT_FINITE))
        return type_of(FM_VARCHAR, FM_LONGEST, 0);
    if (only(forms, TRUTH))
        return type_of(FM_BOOLEAN, 0, 0);
    if (only(forms, NUMBERS))
        return number_type(forms);
    if (only(forms, DAY))
        return type_of(FM_DATE, 0, 0);
    return type_of(forms->seen & ZONED_TIME ? FM_TIMESTAMP_LTZ : FM_TIMESTAMP,
                   forms->seen & NANOSECONDS ? 9 : 6, 0);
}

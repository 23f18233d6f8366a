/* What is known of each column of a text file, and of each member within one: its type, given or
 * inferred, and how its values are spelled. */
#ifndef FM_TEXT_SHAPE_H
#define FM_TEXT_SHAPE_H

#include "base/map.h"
#include "column/value_text.h"
#include "text/guess.h"
#include "text/names.h"

typedef struct fm_shape {
    const char *name;
    const char *path; /* for messages: "address.city" */
    fm_type type;     /* a STRING, until it is inferred */
    bool is_known;
    struct fm_shape *element;          /* of a list, or the entry of a map */
    FM_LIST(struct fm_shape *) fields; /* of a row */
    fm_map positions;                  /* of those, by name */

    /* What a survey of the values has seen. */
    fm_guess guess;
    bool has_arrays;
    bool has_objects;
    bool has_handed_out_ambiguous; /* such as 1.234, read as a fraction before the survey */

    /* What has been concluded. */
    fm_forms forms;
    fm_spelling named; /* by the user */
    size_t reading;    /* see guess.h */
    bool respells;
    bool is_settled;
} fm_shape;

/* Makes a shape with no parent. `type` is null if it must be inferred, and otherwise borrowed. */
fm_status fm_shape_new(fm_shape **out, fm_arena *arena, const fm_type *type, fm_spelling named,
                       fm_error *err);
fm_status fm_shape_add_field(fm_shape **out, fm_shape *row, fm_bytes name, const fm_type *type,
                             fm_error *err);
fm_status fm_shape_add_element(fm_shape *list, const fm_type *type, fm_error *err);

/* The position of the field with that name, or else of the only one that is alike. */
bool fm_shape_find_field(size_t *out, const fm_shape *row, fm_bytes name);

/* Whether trimmed text is null in a column that does not hold strings. */
static inline bool fm_text_spells_null(fm_bytes text)
{
    return !text.size ||
           (text.data[0] > '9' &&
            (fm_bytes_equal_folded(text, "NA") || fm_bytes_equal_folded(text, "N/A") ||
             fm_bytes_equal_folded(text, "NULL") || fm_bytes_equal(text, fm_bytes_of("\\N"))));
}

/* What a survey looks for in a flat shape, as flags of guess.h. Nothing, if it need not look. */
unsigned fm_shape_wants(const fm_shape *shape);

/* Records, at every depth, that the values surveyed so far have been read in the plain spelling. */
void fm_shape_mark_handed_out(fm_shape *shape);

/* Returned for a value that cannot be read before the whole column has been surveyed. */
#define FM_NEEDS_SURVEY FM_NOT_FOUND

/* fm_value_parse(), in the shape's spelling. */
fm_status fm_shape_parse_any(fm_value *out, const fm_shape *shape, fm_bytes text, fm_buf *scratch,
                             fm_error *err);

/* The same, with the plain form at no extra cost. */
static inline fm_status fm_shape_parse(fm_value *out, const fm_shape *shape, fm_bytes text,
                                       fm_buf *scratch, fm_error *err)
{
    if (!shape->respells && shape->type.kind != FM_BLOB &&
        fm_value_parse(out, &shape->type, text, scratch, err) == FM_OK)
        return FM_OK;
    return fm_shape_parse_any(out, shape, text, scratch, err);
}

#endif

/* From a survey of a file's values to each shape's spelling and type. */
#ifndef FM_TEXT_SETTLE_H
#define FM_TEXT_SETTLE_H

#include "text/shape.h"

typedef struct fm_survey {
    const fm_text_options *options;
    fm_shape *root;           /* a row: the file's columns */
    const char *member;       /* what messages call one of them */
    bool commas_may_be_lists; /* "1,2", where the comma is also the delimiter */
    bool points_may_group;    /* 1.234, between the semicolons of lands with decimal commas */
} fm_survey;

/* Refuses what is ambiguous, and notes what is guessed. */
fm_status fm_survey_settle(const fm_survey *survey, fm_error *err);

/* The one value that keeps an inferred column from a narrower type, or null. */
const fm_sighting *fm_shape_lone_text(const fm_shape *shape);

/* Gives a row's shape the type that its fields make. */
fm_status fm_shape_type_row(fm_shape *row, fm_error *err);

#endif

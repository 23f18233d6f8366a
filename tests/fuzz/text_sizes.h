/* The build puts this before the text reader's window.c and source.c. It turns two constants into
 * variables, so that a short input can cross windows and batches. */
#ifndef TESTS_FUZZ_TEXT_SIZES_H
#define TESTS_FUZZ_TEXT_SIZES_H

#include "text/window.h"

typedef struct text_sizes {
    size_t read_bytes;
    size_t batch_rows;
} text_sizes;

static const text_sizes real_text_sizes = {FM_TEXT_READ_BYTES, FM_BATCH_ROWS};
extern text_sizes chosen_text_sizes; /* zero means the real size */

#undef FM_TEXT_READ_BYTES
#undef FM_BATCH_ROWS
#define TEXT_SIZE(name) (chosen_text_sizes.name ? chosen_text_sizes.name : real_text_sizes.name)
#define FM_TEXT_READ_BYTES TEXT_SIZE(read_bytes)
#define FM_BATCH_ROWS TEXT_SIZE(batch_rows)

#endif

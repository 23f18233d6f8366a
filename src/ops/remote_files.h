/* The files that results say they have written. Looking for one is a round trip on S3, so they are
 * listed first, and then looked for on all threads. */
#ifndef FM_OPS_REMOTE_FILES_H
#define FM_OPS_REMOTE_FILES_H

#include "ops/run.h"

typedef struct fm_new_file {
    const char *label; /* of the result */
    const char *path;
    int64_t size_bytes; /* FM_NULL_LONG stands for any */
} fm_new_file;

typedef FM_LIST(fm_new_file) fm_new_files;

/* Each refuses a file that would lie outside the table's folders. */
fm_status fm_new_files_add_data(fm_new_files *out, const fm_file *file, const char *label,
                                fm_run *run, fm_error *err);
fm_status fm_new_files_add_index(fm_new_files *out, const fm_index_entry *entry, const char *label,
                                 fm_run *run, fm_error *err);

/* Refuses a file that is missing, or has another size. */
fm_status fm_new_files_check(const fm_new_files *new_files, fm_run *run, fm_error *err);

#endif

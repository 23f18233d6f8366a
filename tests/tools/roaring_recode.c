/* Usage: roaring_recode 32|64 INPUT OUTPUT
 * Prints the runs of a Roaring bitmap, one "FIRST LAST" a line, and encodes them again. */
#include <stdio.h>

#include "column/roaring.h"
#include "storage/storage.h"

static fm_status recode(fm_context *ctx, bool wide, const char *input, const char *output,
                        fm_error *err)
{
    fm_storage *storage = NULL;
    fm_buf bytes = {.ctx = ctx};
    fm_rowset set = {.ctx = ctx};
    fm_status status;
    FM_CHECK(fm_storage_open(&storage, ctx, input, err));
    FM_CHECK(storage->ops->read_all(&bytes, storage, input, err));
    fm_cursor cursor = fm_cursor_of(fm_buf_view(&bytes));
    FM_CHECK(wide ? fm_roaring_read(&set, &cursor, &(fm_roaring_reading){.is_64_bit = true}, err)
                  : fm_roaring_decode(&set, &cursor, err));
    if (fm_cursor_left(&cursor))
        FM_CHECK(FM_FAIL(err, FM_CORRUPT, "bytes follow the bitmap"));
    for (size_t i = 0; i < set.count; i++)
        printf("%" PRId64 " %" PRId64 "\n", set.runs[i].first, set.runs[i].last);
    bytes.size = 0;
    (wide ? fm_roaring64_encode : fm_roaring_encode)(&bytes, &set);
    FM_CHECK(fm_buf_status(&bytes, err));
    FM_CHECK(fm_storage_put(storage, output, fm_buf_view(&bytes), err));
done:
    fm_rowset_release(&set);
    fm_buf_release(&bytes);
    fm_storage_free(storage);
    return status;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    fm_error err;
    fm_context *ctx;
    fm_status status = fm_context_new(&ctx, NULL, 1, 0, &err);
    if (status == FM_OK)
        status = recode(ctx, strcmp(words[1], "64") == 0, words[2], words[3], &err);
    fm_context_release(ctx);
    if (status != FM_OK)
        fprintf(stderr, "%s\n", err.message);
    return status != FM_OK;
}

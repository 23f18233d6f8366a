/* What only the storage that fm_storage_open() gives can do. */
#ifndef FM_STORAGE_ROUTER_H
#define FM_STORAGE_ROUTER_H

#include "storage/storage.h"

/* Drops the bytes that were fetched from a remote store, since files do change when they are
 * damaged or restored. It does nothing to any other storage. */
void fm_storage_forget_fetched(fm_storage *storage);

/* Lists a folder, but of a long one on S3 only two pages: the first, and the one that follows
 * `name` in the order of text. A child may come twice. Any other storage lists the whole folder. */
fm_status fm_storage_list_near(fm_objects *out, fm_storage *storage, const char *folder,
                               const char *name, fm_arena *arena, fm_error *err);

#endif

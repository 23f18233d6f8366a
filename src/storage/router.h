/* What only the storage that fm_storage_open() gives can do. */
#ifndef FM_STORAGE_ROUTER_H
#define FM_STORAGE_ROUTER_H

#include "storage/storage.h"

/* Drops the bytes that were fetched from a remote store, since files do change when they are
 * damaged or restored. It does nothing to any other storage. */
void fm_storage_forget_fetched(fm_storage *storage);

#endif

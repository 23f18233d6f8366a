/* S3, or a service that speaks its protocol, as storage. Paths are s3://bucket/key or s3a://. */
#ifndef FM_STORAGE_S3_H
#define FM_STORAGE_S3_H

#include "storage/storage.h"

/* `root` is where commits will be published, or null if that is not on S3. Opening contacts
 * nothing. */
fm_status fm_s3_storage_open(fm_storage **out, fm_context *ctx, const char *root,
                             const fm_options *options, fm_error *err);

void fm_s3_forget_fetched(fm_storage *storage);

/* See fm_storage_list_near(). */
fm_status fm_s3_list_near(fm_objects *out, fm_storage *storage, const char *folder,
                          const char *name, fm_arena *arena, fm_error *err);

#endif

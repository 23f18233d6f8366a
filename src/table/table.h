/* A table's location, and the reading of its metadata files. It holds no state of the table. */
#ifndef FM_TABLE_TABLE_H
#define FM_TABLE_TABLE_H

#include "meta/manifest.h"
#include "meta/schema.h"
#include "meta/snapshot.h"
#include "storage/storage.h"

typedef struct fm_table {
    fm_context *ctx;
    fm_storage *storage;
    const char *root;
    fm_options overrides;       /* for this handle only, or to be saved in a new table */
    fm_options storage_options; /* kept apart, so that they are never saved or shown */
    fm_arena arena;
    atomic_size_t references;
    atomic_size_t files_placed; /* so that external locations take turns */
} fm_table;

/* The table takes over `storage`, also on failure; null means the store that holds `location`. */
fm_status fm_table_new(fm_table **out, fm_context *ctx, fm_storage *storage, const char *location,
                       fm_error *err);
fm_table *fm_table_retain(fm_table *table);
void fm_table_release(fm_table *table);

/* <root>/<folder>/<name> */
fm_status fm_table_path(const char **out, fm_arena *arena, const fm_table *table,
                        const char *folder, const char *name, fm_error *err);

/* The names in a folder of the table that start with `prefix`, in any order. */
fm_status fm_table_list_names(fm_names *out, fm_arena *arena, const fm_table *table,
                              const char *folder, const char *prefix, fm_error *err);

/* The ascending numbers of the files named <prefix><number> in a folder of the table. */
fm_status fm_table_list_ids(fm_longs *out, fm_arena *arena, const fm_table *table,
                            const char *folder, const char *prefix, fm_error *err);

#define FM_MOST_SCHEMA_ID (1 << 20)

/* Every schema, by id; none if there is no table. */
fm_status fm_table_read_schemas(fm_schemas *out, fm_arena *arena, const fm_table *table,
                                fm_error *err);

/* The error for a location that holds no table. */
fm_status fm_table_missing(const fm_table *table, fm_error *err);

/* A snapshot or a tag, at a path below the root. */
fm_status fm_table_read_snapshot_at(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                                    const char *folder, const char *name, fm_error *err);

/* A snapshot of the main branch. */
fm_status fm_table_read_snapshot(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                                 int64_t id, fm_error *err);

/* Null if nothing has been committed. */
fm_status fm_table_read_latest(const fm_snapshot **out, fm_arena *arena, const fm_table *table,
                               fm_error *err);

/* Leaves `*id` alone if snapshot/<name> holds no number. */
fm_status fm_table_read_hint(int64_t *id, fm_arena *arena, const fm_table *table, const char *name,
                             fm_error *err);

/* Writes snapshot/LATEST or snapshot/EARLIEST. A hint may be stale, so failing is no error. */
void fm_table_write_hint(const fm_table *table, const char *name, int64_t id);

/* Writes snapshot/LATEST after the commit of `id`: that id, or a later one that has come since. */
void fm_table_write_latest(const fm_table *table, int64_t id);

/* Ends the message about a file that a snapshot names and that is not there. */
#define FM_EXPIRED_ADVICE                                                                          \
    "; if its snapshot has just expired, run the command again; else restore it from a copy"

/* Each appends a file's records. */
fm_status fm_table_read_list(fm_manifest_refs *out, fm_arena *arena, const fm_table *table,
                             fm_list_ref list, fm_error *err);
fm_status fm_table_read_index_manifest(fm_index_entries *out, fm_arena *arena,
                                       const fm_table *table, const char *name, fm_error *err);

/* Lends a manifest's undecoded blocks to `use`, and names the file in any error. */
typedef fm_status (*fm_manifest_fn)(void *state, const fm_avro_file *file, fm_error *err);
fm_status fm_table_open_manifest(const fm_table *table, const fm_manifest_ref *ref,
                                 fm_manifest_fn use, void *state, fm_error *err);

#endif

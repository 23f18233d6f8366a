/* Parquet files, with two faces: decoded columns, and column chunks copied undecoded.
 * A "field" is a top-level column; a nested one has several leaf chunks in each row group.
 * Errors name the file. */
#ifndef FM_PARQUET_PARQUET_H
#define FM_PARQUET_PARQUET_H

#include "base/codec.h"
#include "column/batch.h"
#include "column/predicate.h"
#include "column/rowset.h"
#include "storage/storage.h"

/* ---- A file's footer. It does not change once open, so threads may share it. ---- */

typedef struct fm_parquet_file fm_parquet_file;

fm_status fm_parquet_open(fm_parquet_file **out, fm_storage *storage, const char *path,
                          uint64_t size_bytes, fm_error *err);
void fm_parquet_close(fm_parquet_file *file);

/* False if no field has exactly this name. Takes constant time. */
bool fm_parquet_find_field(size_t *field, const fm_parquet_file *file, const char *name);

int64_t fm_parquet_row_count(const fm_parquet_file *file);
size_t fm_parquet_group_count(const fm_parquet_file *file);
int64_t fm_parquet_group_rows(const fm_parquet_file *file, size_t group);

/* False if no row group has exactly these rows, which are positions in the file. */
bool fm_parquet_find_group(size_t *group, const fm_parquet_file *file, fm_range rows);

/* What a row of the field takes on average, encoded but not compressed, as the footer claims. */
double fm_parquet_row_bytes(const fm_parquet_file *file, size_t field);

/* About the bytes that a row of the field takes in a column of `type`, at least 1. Strings that
 * repeat may take many more. */
size_t fm_parquet_decoded_row_bytes(const fm_parquet_file *file, size_t field, const fm_type *type);

/* Appends the ascending positions where the field's pages start, in the row groups that hold one of
 * `rows`. A chunk without an offset index counts as one page. */
fm_status fm_parquet_page_starts(fm_longs *out, fm_arena *arena, const fm_parquet_file *file,
                                 size_t field, const fm_rowset *rows, fm_error *err);

/* Removes from `rows` (positions in the file) the row groups and pages whose statistics show that
 * no value of the field passes. The condition's type is the one that the field is read as. */
fm_status fm_parquet_prune(fm_rowset *rows, const fm_parquet_file *file, size_t field,
                           const fm_condition *condition, fm_error *err);

/* ---- Decoding one field. Readers are independent, so each may run on its own thread. ---- */

typedef struct fm_parquet_reader fm_parquet_reader;

/* Reads the field as `type`: its own, or any that Paimon stores this way (a DECIMAL in any of its
 * four forms, a TIMESTAMP in any unit or as INT96, the other integer or float width). A ROW may
 * have any of the stored members, which are found by name. `rows` lists
 * the positions to read, or is null for all; pages that hold none of them are neither fetched nor
 * decoded. The file and `rows` must outlive the reader. Memory does not grow with the chunk. */
fm_status fm_parquet_reader_open(fm_parquet_reader **out, const fm_parquet_file *file, size_t field,
                                 const fm_type *type, const fm_rowset *rows, fm_error *err);
void fm_parquet_reader_free(fm_parquet_reader *reader);

/* Goes on to other rows, once all those chosen before are read, and only to later ones. The reader
 * keeps its page, dictionary and offset index. The earlier set may have been changed or freed. */
void fm_parquet_reader_select(fm_parquet_reader *reader, const fm_rowset *rows);

/* Appends exactly the next `count` rows. */
fm_status fm_parquet_reader_read(fm_column *out, fm_parquet_reader *reader, size_t count,
                                 fm_error *err);

/* Appends up to `most_rows` rows, which must be left, to `columns[i]` from `readers[i]`, across
 * the context's threads. It stops early, after at least one row, at about fm_batch_bytes().
 * Readers whose pages would together pass a quarter of the memory budget fetch them again instead
 * of keeping them. */
fm_status fm_parquet_read_columns(size_t *row_count, fm_column *const *columns,
                                  fm_parquet_reader *const *readers, size_t reader_count,
                                  size_t most_rows, fm_error *err);

/* A whole file as batches of its own row type. The source takes over the file, also on failure. */
fm_status fm_parquet_source_open(fm_source **out, fm_parquet_file *file, fm_error *err);

/* ---- Writing. Types are stored as Java Paimon stores them, and every encoded chunk has page
 * indexes, page checksums and statistics. ---- */

typedef struct fm_parquet_options {
    fm_codec codec;
    int level;
    size_t page_bytes;       /* 0: 128 KiB, and down to 32 KiB past 512 columns */
    size_t page_rows;        /* 0: 8,192 */
    size_t dictionary_bytes; /* 0: 1 MiB for strings and bytes, else 128 KiB */
    bool no_dictionary;
    /* Stores timestamps finer than microseconds as INT64 nanoseconds, for readers outside Paimon,
     * and a value that does not fit is FM_INVALID; the default is Java's INT96. */
    bool nanosecond_timestamps;
} fm_parquet_options;

typedef struct fm_parquet_writer fm_parquet_writer;

/* The caller keeps `sink` and `row`, which must outlive the writer, and finishes the sink. After
 * a failure in encoding or in the sink, the writer refuses every call but the one that frees it. */
fm_status fm_parquet_writer_open(fm_parquet_writer **out, fm_context *ctx, fm_sink *sink,
                                 const fm_type *row, const fm_parquet_options *options,
                                 fm_error *err);
void fm_parquet_writer_free(fm_parquet_writer *writer);

/* Encodes `count` rows from `offset` of each column into the open row group, across the context's
 * threads. There is one column per field; those of copied fields, and of fields outside the open
 * band, are not looked at. A null in a NOT NULL field is FM_INVALID. So is one within a field where
 * none may be, or a VECTOR of the wrong length, which may show only when the row group ends. */
fm_status fm_parquet_writer_write(fm_parquet_writer *writer, const fm_column *columns,
                                  size_t offset, size_t count, fm_error *err);

/* Whether a field's chunks can stand in the writer's `field` as they are: the physical types,
 * annotations, repetition, members' names and codec are identical. Page indexes that they lack are
 * made from the page headers, unless the leaf is repeated. */
bool fm_parquet_writer_can_copy(const fm_parquet_writer *writer, size_t field,
                                const fm_parquet_file *from, size_t from_field, size_t from_group);

/* Makes those chunks, with statistics and page indexes, the field's whole content in the open row
 * group. Call it before the band's first write; `from` must stay open until the group ends. The
 * other fields must get as many rows. Bounds of reals are dropped if they could hide a NaN. */
fm_status fm_parquet_writer_copy(fm_parquet_writer *writer, size_t field,
                                 const fm_parquet_file *from, size_t from_field, size_t from_group,
                                 fm_error *err);

/* A row group is usually one band of all the fields. To bound memory it can be filled band by band:
 * this writes out the open band, if any, and opens one of the next `field_count` fields. */
fm_status fm_parquet_writer_begin_band(fm_parquet_writer *writer, size_t field_count,
                                       fm_error *err);

/* The memory that the open band holds, which is about its size in the file. */
size_t fm_parquet_writer_pending_bytes(const fm_parquet_writer *writer);

/* Writes out the open row group, unless it is empty. The caller alone decides where groups end. */
fm_status fm_parquet_writer_end_group(fm_parquet_writer *writer, fm_error *err);

typedef struct fm_parquet_summary {
    int64_t row_count;
    uint64_t bytes_copied;
    uint64_t bytes_encoded;
    /* One per field, valid until the writer is freed. A field that is not flat, holds NaN, or has a
     * copied chunk without statistics, has unknown bounds. Byte arrays are exact up to 4,096 bytes
     * if encoded, and as their source's footer has them if copied. */
    const fm_bounds *bounds;
} fm_parquet_summary;

/* Ends the last row group and writes the page indexes and the footer. */
fm_status fm_parquet_writer_finish(fm_parquet_summary *out, fm_parquet_writer *writer,
                                   fm_error *err);

#endif

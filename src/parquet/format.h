/* Parquet's metadata as plain structs, shared by the reader and the writer. Enum values are those
 * of parquet.thrift (https://github.com/apache/parquet-format), and a number in brackets is a
 * Thrift field id. A decoded enum may hold a value that is not listed here.
 *
 *     "PAR1"  column chunks  page indexes  FileMetaData  its size (uint32)  "PAR1"
 */
#ifndef FM_PARQUET_FORMAT_H
#define FM_PARQUET_FORMAT_H

#include "base/map.h"
#include "parquet/parquet.h"

#define FM_PQ_MAGIC "PAR1"
#define FM_PQ_MAGIC_BYTES 4

/* An INT96 is the int64 nanoseconds of the day, then the int32 Julian day. */
#define FM_PQ_JULIAN_EPOCH_DAY 2440588
#define FM_PQ_NANOSECONDS_PER_DAY INT64_C(86400000000000)

typedef enum fm_pq_physical {
    FM_PQ_GROUP = -1, /* a schema element that has no type */
    FM_PQ_BOOLEAN,
    FM_PQ_INT32,
    FM_PQ_INT64,
    FM_PQ_INT96,
    FM_PQ_FLOAT,
    FM_PQ_DOUBLE,
    FM_PQ_BYTE_ARRAY,
    FM_PQ_FIXED_LEN_BYTE_ARRAY
} fm_pq_physical;

typedef enum fm_pq_repetition {
    FM_PQ_REQUIRED,
    FM_PQ_OPTIONAL,
    FM_PQ_REPEATED
} fm_pq_repetition;

typedef enum fm_pq_encoding {
    FM_PQ_PLAIN = 0,
    FM_PQ_PLAIN_DICTIONARY = 2,
    FM_PQ_RLE = 3,
    FM_PQ_BIT_PACKED = 4,
    FM_PQ_DELTA_BINARY_PACKED = 5,
    FM_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    FM_PQ_DELTA_BYTE_ARRAY = 7,
    FM_PQ_RLE_DICTIONARY = 8,
    FM_PQ_BYTE_STREAM_SPLIT = 9
} fm_pq_encoding;

typedef enum fm_pq_codec {
    FM_PQ_UNCOMPRESSED,
    FM_PQ_SNAPPY,
    FM_PQ_GZIP,
    FM_PQ_LZO,
    FM_PQ_BROTLI,
    FM_PQ_LZ4_HADOOP,
    FM_PQ_ZSTD,
    FM_PQ_LZ4_RAW
} fm_pq_codec;

/* ---- The schema ---- */

/* The annotations that came before logical types. */
typedef enum fm_pq_converted {
    FM_PQ_CONVERTED_NONE = -1,
    FM_PQ_CONVERTED_UTF8,
    FM_PQ_CONVERTED_MAP,
    FM_PQ_CONVERTED_MAP_KEY_VALUE,
    FM_PQ_CONVERTED_LIST,
    FM_PQ_CONVERTED_ENUM,
    FM_PQ_CONVERTED_DECIMAL,
    FM_PQ_CONVERTED_DATE,
    FM_PQ_CONVERTED_TIME_MILLIS,
    FM_PQ_CONVERTED_TIME_MICROS,
    FM_PQ_CONVERTED_TIMESTAMP_MILLIS,
    FM_PQ_CONVERTED_TIMESTAMP_MICROS,
    FM_PQ_CONVERTED_UINT_8,
    FM_PQ_CONVERTED_UINT_16,
    FM_PQ_CONVERTED_UINT_32,
    FM_PQ_CONVERTED_UINT_64,
    FM_PQ_CONVERTED_INT_8,
    FM_PQ_CONVERTED_INT_16,
    FM_PQ_CONVERTED_INT_32,
    FM_PQ_CONVERTED_INT_64,
    FM_PQ_CONVERTED_JSON,
    FM_PQ_CONVERTED_BSON,
    FM_PQ_CONVERTED_INTERVAL
} fm_pq_converted;

/* The field ids of the LogicalType union. */
typedef enum fm_pq_logical_kind {
    FM_PQ_LOGICAL_NONE,
    FM_PQ_LOGICAL_STRING,
    FM_PQ_LOGICAL_MAP,
    FM_PQ_LOGICAL_LIST,
    FM_PQ_LOGICAL_ENUM,
    FM_PQ_LOGICAL_DECIMAL,
    FM_PQ_LOGICAL_DATE,
    FM_PQ_LOGICAL_TIME,
    FM_PQ_LOGICAL_TIMESTAMP,
    FM_PQ_LOGICAL_INTERVAL, /* reserved in the union: only the converted type says it */
    FM_PQ_LOGICAL_INTEGER,
    FM_PQ_LOGICAL_NULL,
    FM_PQ_LOGICAL_JSON,
    FM_PQ_LOGICAL_BSON,
    FM_PQ_LOGICAL_UUID,
    FM_PQ_LOGICAL_FLOAT16,
    FM_PQ_LOGICAL_VARIANT,
    FM_PQ_LOGICAL_GEOMETRY,
    FM_PQ_LOGICAL_GEOGRAPHY
} fm_pq_logical_kind;

/* The field ids of the TimeUnit union. A unit has three times as many digits as its id. */
typedef enum fm_pq_unit {
    FM_PQ_NO_UNIT,
    FM_PQ_MILLIS,
    FM_PQ_MICROS,
    FM_PQ_NANOS
} fm_pq_unit;

/* Members that the kind does not use are zero. */
typedef struct fm_pq_logical {
    fm_pq_logical_kind kind;
    int32_t scale;        /* DECIMAL [1] */
    int32_t precision;    /* DECIMAL [2] */
    fm_pq_unit unit;      /* TIME and TIMESTAMP [2] */
    int32_t bit_width;    /* INTEGER [1], a byte */
    bool is_signed;       /* INTEGER [2] */
    bool adjusted_to_utc; /* TIME and TIMESTAMP [1] */
    int32_t algorithm;    /* GEOGRAPHY [2] */
    const char *crs;      /* GEOMETRY and GEOGRAPHY [1] */
} fm_pq_logical;

/* A node of the schema tree, which is stored depth first. */
typedef struct fm_pq_element {
    fm_pq_physical physical;     /* [1] */
    int32_t type_length;         /* [2] 0 unless FIXED_LEN_BYTE_ARRAY */
    fm_pq_repetition repetition; /* [3] */
    const char *name;            /* [4] */
    int32_t child_count;         /* [5] */
    fm_pq_converted converted;   /* [6]; a DECIMAL repeats its scale in [7] and precision in [8] */
    int32_t field_id;            /* [9] -1 if absent */
    fm_pq_logical logical;       /* [10] derived from `converted` if the file has none */
} fm_pq_element;

/* The field ids of the ColumnOrder union. */
typedef enum fm_pq_order {
    FM_PQ_ORDER_ABSENT,
    FM_PQ_ORDER_TYPE_DEFINED,
    FM_PQ_ORDER_IEEE_754_TOTAL
} fm_pq_order;

/* A primitive column: one chunk in each row group. */
typedef struct fm_pq_leaf {
    const fm_pq_element *element;
    int32_t max_definition;
    int32_t max_repetition;
    fm_pq_order order;
} fm_pq_leaf;

/* Where a top-level field lies among the file's elements and leaves. */
typedef struct fm_pq_field {
    size_t first_element;
    size_t element_count;
    size_t first_leaf;
    size_t leaf_count;
} fm_pq_field;

/* ---- Row groups ---- */

/* Bounds are PLAIN values, a BYTE_ARRAY without its length. An absent one has null `data`. */
typedef struct fm_pq_statistics {
    fm_bytes legacy_max; /* [1] in signed order, whatever the type */
    fm_bytes legacy_min; /* [2] */
    int64_t null_count;  /* [3] -1 if absent */
    fm_bytes max;        /* [5] */
    fm_bytes min;        /* [6] */
    bool max_inexact;    /* [7] is present and false */
    bool min_inexact;    /* [8] is present and false */
    int64_t nan_count;   /* [9] -1 if absent */
} fm_pq_statistics;

/* Some bytes of the file; the size is 0 if there are none. */
typedef struct fm_pq_extent {
    int64_t offset;
    int64_t size_bytes;
} fm_pq_extent;

/* A ColumnChunk and its ColumnMetaData [3]. In an open file every extent lies within the file. */
typedef struct fm_pq_chunk {
    fm_pq_physical physical;        /* [3.1] */
    uint32_t encodings;             /* [3.2] one bit per fm_pq_encoding */
    fm_pq_codec codec;              /* [3.4] */
    int64_t value_count;            /* [3.5] nulls too */
    int64_t uncompressed_bytes;     /* [3.6] with page headers */
    fm_pq_extent pages;             /* the first page's offset, and [3.7] */
    int64_t data_page_offset;       /* [3.9] */
    int64_t dictionary_page_offset; /* [3.11] 0 if absent, which some writers do despite a page */
    fm_pq_statistics statistics;    /* [3.12] */
    fm_bytes encoding_stats;        /* [3.13] the undecoded list with its header; may be empty */
    fm_pq_extent offset_index;      /* [4] and [5] */
    fm_pq_extent column_index;      /* [6] and [7] */
} fm_pq_chunk;

typedef struct fm_pq_group {
    fm_pq_chunk *chunks; /* [1] one per leaf */
    int64_t row_count;   /* [3] may be 0 */
    int64_t first_row;   /* the rows of the groups before it */
} fm_pq_group;

/* A decompressor is large, so the readers of a file borrow one instead of each having its own. */
typedef struct fm_pq_shared_coder {
    atomic_bool is_lent;
    fm_coder coder;
} fm_pq_shared_coder;

/* Everything that it points to is in the arena, except the storage. */
struct fm_parquet_file {
    fm_context *ctx;
    fm_storage *storage;
    const char *path;
    uint64_t size_bytes;
    fm_arena arena;
    fm_pq_shared_coder *coders; /* one per thread of the context */

    fm_pq_element *elements; /* [2] the root comes first */
    size_t element_count;
    fm_pq_group *groups; /* [4] */
    size_t group_count;
    int64_t row_count;
    const char *created_by; /* [6] "" if absent */

    fm_pq_leaf *leaves;
    size_t leaf_count;
    /* Each field has the Paimon type that holds its values without loss, and the file's own field
     * id or -1. A field with no such type is FM_OPAQUE, and fails only when it is read. */
    fm_type row;
    fm_pq_field *fields; /* one per field of `row` */
    fm_map fields_by_name;
};

/* ---- Pages ---- */

typedef enum fm_pq_page_kind {
    FM_PQ_DATA_PAGE,
    FM_PQ_INDEX_PAGE,
    FM_PQ_DICTIONARY_PAGE,
    FM_PQ_DATA_PAGE_V2
} fm_pq_page_kind;

/* A PageHeader with its DataPageHeader [5], DictionaryPageHeader [7] or DataPageHeaderV2 [8]. */
typedef struct fm_pq_page_header {
    fm_pq_page_kind kind;       /* [1] */
    int32_t uncompressed_bytes; /* [2] */
    int32_t compressed_bytes;   /* [3] */
    bool has_crc;
    uint32_t crc;                       /* [4] of the stored bytes after the header */
    int32_t value_count;                /* [5.1] [7.1] [8.1] nulls too */
    fm_pq_encoding encoding;            /* [5.2] [7.2] [8.4] */
    fm_pq_encoding definition_encoding; /* [5.3] */
    fm_pq_encoding repetition_encoding; /* [5.4] */
    int32_t definition_bytes;           /* [8.5] */
    int32_t repetition_bytes;           /* [8.6] */
    bool values_uncompressed;           /* [8.7] is present and false */
} fm_pq_page_header;

typedef struct fm_pq_page_location {
    int64_t offset;     /* [1] in the file */
    int32_t size_bytes; /* [2] with the header */
    int64_t first_row;  /* [3] within the row group */
} fm_pq_page_location;

typedef struct fm_pq_offset_index {
    fm_pq_page_location *pages; /* [1] data pages only */
    size_t page_count;
} fm_pq_offset_index;

typedef struct fm_pq_page_statistics {
    bool all_null;      /* [1] */
    fm_bytes min;       /* [2] */
    fm_bytes max;       /* [3] */
    int64_t null_count; /* [5] -1 if absent */
} fm_pq_page_statistics;

typedef struct fm_pq_column_index {
    fm_pq_page_statistics *pages;
    size_t page_count;
    int32_t boundary_order; /* [4] 0 unordered, 1 ascending, 2 descending */
} fm_pq_column_index;

/* Each fetches a page index of one chunk into the arena; a chunk without it gives no pages.
 * Locations are checked: they ascend within the chunk, and their rows ascend from 0 within the row
 * group (a page may have none). A column index holds no offsets, so its extent may also be copied
 * as it is. */
fm_status fm_pq_offset_index_load(fm_pq_offset_index *out, fm_arena *arena,
                                  const fm_parquet_file *file, size_t group, size_t leaf,
                                  fm_error *err);
fm_status fm_pq_column_index_load(fm_pq_column_index *out, fm_arena *arena,
                                  const fm_parquet_file *file, size_t group, size_t leaf,
                                  fm_error *err);

/* The same for an offset index whose bytes the caller has. */
fm_status fm_pq_offset_index_decode(fm_pq_offset_index *out, fm_arena *arena, fm_bytes encoded,
                                    const fm_pq_group *group, size_t leaf, fm_error *err);

/* The rows of a page, as positions in the file. `last` is below `first` if it has none. */
fm_range fm_pq_page_rows(const fm_pq_offset_index *index, size_t page, const fm_pq_group *group);

/* ---- Statistics, for a flat leaf that is read as `type` ---- */

/* A bound is unknown if it is absent, NaN, unfit for the type or in an order that we cannot trust.
 * Bytes of the result are borrowed from the statistics, and a writer may have cut them short. */
fm_bounds fm_pq_chunk_bounds(const fm_pq_leaf *leaf, const fm_type *type,
                             const fm_pq_statistics *statistics, int64_t row_count);
fm_bounds fm_pq_page_bounds(const fm_pq_leaf *leaf, const fm_type *type,
                            const fm_pq_page_statistics *statistics, int64_t row_count);

#endif

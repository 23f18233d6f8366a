#include "wire/split.h"

#include "wire/record.h"

#define FRAME_MAGIC UINT64_C(0x53504C49545F5631)
#define DATA_MAGIC UINT64_C(0xDEC3D2302C19EC66)
#define INDEXED_MAGIC UINT64_C(0xF2F9E05442242E31)
#define PACKAGE "org.apache.paimon."

enum {
    MOST_SPLIT_DEPTH = 16, /* Paimon nests three */
    MOST_QUERY_DEPTH = 200
};

static const struct {
    const char *name;
    const char *class_name;
} types[] = {
    [FM_SPLIT_DATA] = {"data", PACKAGE "table.source.DataSplit"},
    [FM_SPLIT_INCREMENTAL] = {"incremental", PACKAGE "table.source.IncrementalSplit"},
    [FM_SPLIT_INDEXED] = {"indexed", PACKAGE "globalindex.IndexedSplit"},
    [FM_SPLIT_CHAIN] = {"chain", PACKAGE "table.source.ChainSplit"},
    [FM_SPLIT_QUERY_AUTH] = {"query-auth", PACKAGE "table.source.QueryAuthSplit"},
    [FM_SPLIT_FALLBACK_DATA] = {"fallback-data",
                                PACKAGE "table.FallbackReadFileStoreTable$FallbackDataSplit"},
    [FM_SPLIT_FALLBACK] = {"fallback",
                           PACKAGE "table.FallbackReadFileStoreTable$FallbackSplitImpl"},
    [FM_SPLIT_INDEX_QUERY] = {"index-query", PACKAGE "globalindex.IndexQuerySplit"},
};

static void visit_place(fm_wire *w, fm_split *s)
{
    fm_wire_i64(w, "snapshot", &s->snapshot_id);
    fm_wire_partition(w, &s->partition);
    fm_wire_i32(w, "bucket", &s->bucket);
}

static void visit_files(fm_wire *w, fm_split *s)
{
    fm_wire_data_files(w, "before_files", &s->before);
    fm_wire_deletion_files(w, "before_deletion_files", &s->before_deletions);
    fm_wire_data_files(w, "files", &s->files);
    fm_wire_deletion_files(w, "deletion_files", &s->deletions);
    fm_wire_bool(w, "streaming", &s->is_streaming);
}

static void visit_data(fm_wire *w, fm_split *s)
{
    /* Version 1 has neither the magic nor its number. */
    if (fm_wire_reads(w) ? fm_wire_peek(w, 8) != DATA_MAGIC
                         : fm_wire_converted(w, FM_WIRE_DATA_SPLIT, s->layout)->version == 1) {
        fm_wire_version_outside(w, "version", FM_WIRE_DATA_SPLIT, &s->layout, 1);
    } else {
        fm_wire_magic(w, DATA_MAGIC, "DataSplit");
        fm_wire_version_inside(w, "version", FM_WIRE_DATA_SPLIT, &s->layout);
        if (w->layout->version == 1)
            FM_WIRE_FAIL(w, FM_CORRUPT, "its DataSplit has a magic number, which version 1 lacks");
    }
    if ((w->target.version || w->target.release) && (s->before.count || s->before_deletions.items))
        FM_WIRE_FAIL(w, FM_UNSUPPORTED,
                     "a DataSplit with files from before a change cannot be converted: Paimon has "
                     "not read one since 1.3");
    visit_place(w, s);
    fm_wire_utf(w, "bucket_path", &s->bucket_path);
    fm_wire_optional_i32(w, "total_buckets", &s->total_buckets, 6);
    visit_files(w, s);
    fm_wire_bool(w, "raw_convertible", &s->is_raw_convertible);
}

static void visit_incremental(fm_wire *w, fm_split *s)
{
    const fm_wire_format format = FM_WIRE_INCREMENTAL_SPLIT;
    /* In a frame of Paimon 2.0.0 the high half of the snapshot id stands where the version would.
     */
    if (s->is_framed && (fm_wire_reads(w) ? fm_wire_peek(w, 4) == 0
                                          : fm_wire_converted(w, format, s->layout)->is_odd)) {
        fm_wire_version_outside(w, "version", format, &s->layout, 1);
        if (fm_wire_reads(w) && w->status == FM_OK)
            s->layout = fm_wire_odd(s->layout);
    } else {
        fm_wire_version_inside(w, "version", format, &s->layout);
    }
    visit_place(w, s);
    fm_wire_i32(w, "total_buckets", &s->total_buckets);
    visit_files(w, s);
}

static void visit_chain(fm_wire *w, fm_split *s)
{
    fm_wire_version_inside(w, "version", FM_WIRE_CHAIN_SPLIT, &s->layout);
    fm_wire_partition(w, &s->partition);
    fm_wire_data_files(w, "files", &s->files);
    fm_wire_utf_map(w, "bucket_paths", &s->bucket_paths);
    fm_wire_utf_map(w, "branches", &s->branches);
    if (fm_wire_since(w, 2))
        fm_wire_deletion_files(w, "deletion_files", &s->deletions);
}

static void visit_score(fm_wire *w, void *item)
{
    fm_wire_f32(w, NULL, item);
}

static void visit_indexed(fm_wire *w, fm_split *s)
{
    fm_wire_magic(w, INDEXED_MAGIC, "IndexedSplit");
    fm_wire_version_one(w, "IndexedSplit");
    visit_data(w, s);
    fm_wire_range_list(w, "ranges", &s->ranges);
    if (fm_wire_present(w, "scores", s->scores.items != NULL))
        FM_WIRE_LIST(w, "scores", &s->scores, 4, visit_score);
}

static void skip(fm_wire *w, uint64_t size_bytes)
{
    fm_wire_raw(w, (fm_bytes){.size = size_bytes});
}

static void skip_sized(fm_wire *w, uint64_t count)
{
    for (; count && w->status == FM_OK; count--)
        skip(w, fm_wire_number(w, 4, 0));
}

static void skip_index_group(fm_wire *w)
{
    skip_sized(w, 2); /* the index type and the field */
    skip_sized(w, fm_wire_number(w, 4, 0));
    skip(w, 16); /* the rows */
    for (uint64_t files = fm_wire_number(w, 4, 0); files && w->status == FM_OK; files--) {
        skip_sized(w, 1);
        skip(w, 16);
        skip_sized(w, fm_wire_number(w, 1, 0) != 0);
    }
}

/* A leaf (0) is a predicate and the index files for it; AND (1) and OR (2) are lists of queries. */
static void skip_query(fm_wire *w, size_t depth)
{
    uint64_t tag = fm_wire_number(w, 1, 0);
    if (tag > 2 || depth > MOST_QUERY_DEPTH)
        FM_WIRE_FAIL(w, FM_CORRUPT, "its index query is damaged, or nested more than %d deep",
                     MOST_QUERY_DEPTH);
    skip_sized(w, tag == 0);
    for (uint64_t count = fm_wire_number(w, 4, 0); count && w->status == FM_OK; count--)
        if (tag)
            skip_query(w, depth + 1);
        else
            skip_index_group(w);
}

static void visit_index_query(fm_wire *w, fm_split *s)
{
    if (w->target.release == FM_WIRE_2_0_0)
        FM_WIRE_FAIL(w, FM_UNSUPPORTED,
                     "Paimon 2.0.0 has no IndexQuerySplit; plan the scan without "
                     "global-index.query-in-reader.enabled");
    fm_wire_version_one(w, "IndexQuerySplit");
    visit_data(w, s);
    if (!fm_wire_reads(w)) {
        fm_wire_show_hex(w, "query", fm_wire_raw(w, s->query));
        return;
    }
    size_t start = w->in.offset;
    skip_query(w, 0);
    skip_sized(w, 2 * fm_wire_number(w, 4, 0)); /* options */
    skip(w, 16 * fm_wire_number(w, 4, 0));      /* rows that no index covers */
    if (w->status == FM_OK)
        s->query = (fm_bytes){w->in.data + start, w->in.offset - start};
}

static void visit_frame(fm_wire *w, fm_split *s);

static void visit_inner(fm_wire *w, fm_split *s)
{
    if (w->depth >= MOST_SPLIT_DEPTH)
        FM_WIRE_FAIL(w, FM_CORRUPT, "its splits are nested more than %d deep", MOST_SPLIT_DEPTH);
    if (fm_wire_reads(w))
        (void)FM_WIRE_TRY(w, FM_ARENA_NEW(s->inner, w->arena, 1, w->err));
    if (w->status != FM_OK)
        return;
    fm_json *outer = fm_wire_enter(w, "split", FM_JSON_OBJECT);
    w->depth++;
    visit_frame(w, s->inner);
    w->depth--;
    fm_wire_leave(w, outer);
}

static void visit_filter(fm_wire *w, void *item)
{
    fm_wire_string(w, NULL, item);
}

static void visit_query_auth(fm_wire *w, fm_split *s)
{
    visit_inner(w, s);
    fm_wire_bool(w, "has_auth_result", &s->has_auth);
    if (!s->has_auth && !fm_wire_describes(w))
        return;
    if (fm_wire_present(w, "filters", s->filters.items != NULL))
        FM_WIRE_LIST(w, "filters", &s->filters, 4, visit_filter);
    if (fm_wire_present(w, "masks", s->masks.items != NULL))
        fm_wire_string_map(w, "masks", &s->masks);
}

static void visit_body(fm_wire *w, fm_split *s)
{
    fm_wire_show_text(w, "type", types[s->type].name);
    switch (s->type) {
    case FM_SPLIT_INCREMENTAL:
        visit_incremental(w, s);
        break;
    case FM_SPLIT_INDEXED:
        visit_indexed(w, s);
        break;
    case FM_SPLIT_CHAIN:
        visit_chain(w, s);
        break;
    case FM_SPLIT_QUERY_AUTH:
        visit_query_auth(w, s);
        break;
    case FM_SPLIT_FALLBACK:
        fm_wire_bool(w, "is_fallback", &s->is_fallback);
        visit_inner(w, s);
        break;
    case FM_SPLIT_INDEX_QUERY:
        visit_index_query(w, s);
        break;
    default:
        visit_data(w, s);
        if (s->type == FM_SPLIT_FALLBACK_DATA)
            fm_wire_bool(w, "is_fallback", &s->is_fallback);
    }
}

static void take_type(fm_wire *w, fm_split *s, fm_split_type type)
{
    if (s->type && s->type != type)
        FM_WIRE_FAIL(w, FM_INVALID, "it is a split of the type %s, not %s", types[type].name,
                     types[s->type].name);
    if (fm_wire_reads(w))
        s->type = type;
}

static void visit_frame(fm_wire *w, fm_split *s)
{
    int32_t type = (int32_t)s->type;
    fm_wire_magic(w, FRAME_MAGIC, "SplitSerializer frame");
    fm_wire_version_one(w, "SplitSerializer frame");
    fm_wire_i32(w, NULL, &type);
    if (type < FM_SPLIT_DATA || type > FM_SPLIT_INDEX_QUERY) {
        FM_WIRE_FAIL(w, FM_UNSUPPORTED, "split type %d is unknown", type);
        return;
    }
    take_type(w, s, (fm_split_type)type);
    if (fm_wire_reads(w))
        s->is_framed = true;
    visit_body(w, s);
}

static void visit_object_payload(fm_wire *w, void *item)
{
    fm_split *s = item;
    fm_split_type type = FM_SPLIT_INDEX_QUERY;
    while (type && strcmp(types[type].class_name, s->object.class_name) != 0)
        type--;
    if (!type) {
        FM_WIRE_FAIL(w, FM_UNSUPPORTED, "its class, %s, is no split that is read",
                     s->object.class_name);
        return;
    }
    take_type(w, s, type);
    if (type == FM_SPLIT_QUERY_AUTH || type == FM_SPLIT_FALLBACK)
        visit_frame(w, s);
    else
        visit_body(w, s);
}

void fm_wire_split(fm_wire *w, void *split)
{
    fm_split *s = split;
    uint64_t magic = fm_wire_peek(w, 8);
    if (s->object.class_name || fm_wire_sees_java_object(w)) {
        fm_wire_show_text(w, "form", "java-object");
        fm_wire_java_object(w, &s->object, visit_object_payload, s);
        return;
    }
    if (s->is_framed || magic == FRAME_MAGIC) {
        fm_wire_show_text(w, "form", "frame");
        visit_frame(w, s);
        return;
    }
    if (magic == DATA_MAGIC || magic == INDEXED_MAGIC)
        take_type(w, s, magic == DATA_MAGIC ? FM_SPLIT_DATA : FM_SPLIT_INDEXED);
    fm_wire_show_text(w, "form", "bare");
    if (s->type)
        visit_body(w, s);
    else
        FM_WIRE_FAIL(w, FM_CORRUPT,
                     "it does not start as a split does; for one with no frame, name the kind "
                     "data-split, incremental-split or chain-split");
}

static void visit_source_split(fm_wire *w, void *item)
{
    fm_source_split *source = item;
    fm_json *outer = fm_wire_enter(w, NULL, FM_JSON_OBJECT);
    fm_wire_utf(w, "id", &source->id);
    fm_json *object = fm_wire_enter(w, "split", FM_JSON_OBJECT);
    fm_wire_split(w, &source->split);
    fm_wire_leave(w, object);
    fm_wire_i64(w, "records_to_skip", &source->records_to_skip);
    fm_wire_leave(w, outer);
}

static void visit_sized_source_split(fm_wire *w, void *item)
{
    fm_wire_sized(w, visit_source_split, item);
}

static void visit_checkpoint(fm_wire *w, void *item)
{
    fm_pending_splits *p = item;
    FM_WIRE_LIST(w, "splits", &p->splits, 48, visit_sized_source_split);
    fm_wire_i64(w, NULL, &p->snapshot_id);
    fm_wire_show_long(w, "snapshot", p->snapshot_id == -1 ? FM_NULL_LONG : p->snapshot_id);
}

void fm_wire_pending_splits(fm_wire *w, void *pending)
{
    if (w->target.version > 1)
        FM_WIRE_FAIL(w, FM_UNSUPPORTED,
                     "PendingSplitsCheckpoint version %d is unknown; each of its splits has a "
                     "version of its own, so convert them by naming a release",
                     w->target.version);
    w->target.version = 0;
    fm_wire_version_one(w, "PendingSplitsCheckpoint");
    fm_wire_show_long(w, "version", 1);
    fm_wire_sized(w, visit_checkpoint, pending);
}

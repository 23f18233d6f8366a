/* Binary messages. The input is a byte for the kind, one for the version, and the message. */
#include "meta/binary_row.h"
#include "rig.h"
#include "samples.h"
#include "wire/message.h"

static fm_status round_trip(rig *r, fm_wire_kind kind, int32_t version, fm_bytes bytes)
{
    fm_wire_message message;
    fm_wire_message again;
    fm_buf *first = rig_buf(r);
    fm_buf *second = rig_buf(r);
    fm_json_builder json = {&r->arena};
    fm_names notes;
    FM_TRY(fm_wire_decode(&message, &r->arena, kind, bytes, version, r->err));
    MUST(fm_wire_describe(&json, fm_json_add(&json, NULL, NULL, FM_JSON_OBJECT), &message, r->err));
    MUST(fm_json_builder_format(rig_buf(r), &json, false, r->err));
    (void)fm_wire_encode(rig_buf(r), &notes, &r->arena, &message,
                         (fm_wire_target){.release = FM_WIRE_2_0_0}, r->err);
    FM_TRY(fm_wire_encode(first, NULL, &r->arena, &message, (fm_wire_target){0}, r->err));
    if (fm_is_envelope(bytes) && kind != FM_KIND_ENVELOPE)
        return FM_OK; /* its version was in the envelope */
    MUST(fm_wire_decode(&again, &r->arena, kind, fm_buf_view(first), version, r->err));
    MUST(fm_wire_encode(second, NULL, &r->arena, &again, (fm_wire_target){0}, r->err));
    REQUIRE(fm_bytes_equal(fm_buf_view(first), fm_buf_view(second)));
    return FM_OK;
}

static fm_status run_message(rig *r, fm_bytes input)
{
    fm_wire_kind kind = rig_take(&input) % FM_KIND_ENVELOPE;
    int32_t version = rig_take(&input);
    return round_trip(r, kind, version, input);
}

static fm_status run_envelope(rig *r, fm_bytes input)
{
    (void)round_trip(r, FM_KIND_COMMIT_MESSAGE, 0, input);
    return round_trip(r, FM_KIND_ENVELOPE, 0, input);
}

/* In the layouts of both releases, where each has one. */
static fm_status seed_with(rig *r, const fm_wire_message *message)
{
    fm_buf *out = rig_buf(r);
    fm_buf *older = rig_buf(r);
    bool is_envelope = message->kind == FM_KIND_ENVELOPE;
    fm_bytes head = {(const uint8_t[]){(uint8_t)message->kind, 0}, is_envelope ? 0 : 2};
    FM_TRY(fm_wire_encode(out, NULL, &r->arena, message, (fm_wire_target){0}, r->err));
    FM_TRY(rig_seed(r, head, fm_buf_view(out)));
    if (message->kind != FM_KIND_SPLIT ||
        fm_wire_encode(older, NULL, &r->arena, message, (fm_wire_target){.release = FM_WIRE_2_0_0},
                       r->err) != FM_OK)
        return FM_OK;
    return rig_seed(r, head, fm_buf_view(older));
}

typedef struct parts {
    fm_data_file files[1];
    fm_index_entry indexes[1];
    fm_deletion_file deletions[1];
    fm_range ranges[1];
    fm_commit_message commits[1];
    fm_paimon_task task;
} parts;

static void make_parts(parts *p)
{
    fm_bytes partition = fm_binary_row_empty();
    *p = (parts){{sample_data_file()},
                 {sample_index_entry()},
                 {{"dv", 1, 22, 2}},
                 {{100, 104}},
                 {fm_commit_message_of(partition)}};
    p->commits[0].data.added = p->commits[0].compact.deleted = (fm_data_files)LIST_OF(p->files);
    p->commits[0].data.indexes_added = (fm_index_entries)LIST_OF(p->indexes);
    p->task = (fm_paimon_task){
        .partition = partition, .files = LIST_OF(p->files), .database = "d", .table = "t"};
}

static void put_number(fm_buf *out, uint64_t value, size_t size_bytes)
{
    while (size_bytes--)
        fm_buf_put_u8(out, (uint8_t)(value >> 8 * size_bytes));
}

static void put_sized(fm_buf *out, const char *text, size_t length_bytes)
{
    put_number(out, strlen(text), length_bytes);
    fm_buf_put_text(out, text);
}

#define PACKAGE "org.apache.paimon."
#define DATA_SPLIT_CLASS PACKAGE "table.source.DataSplit"

/* Our writer only repeats a header that it has read, so this assembles one. Each class lists a
 * field of each kind: a primitive, an object of a new type, and one of a type already named. */
static fm_java_object java_object(rig *r, const char *name, const char *parent)
{
    const char *classes[] = {name, parent};
    size_t count = parent ? 2 : 1;
    fm_buf *out = rig_buf(r);
    fm_buf_put_bytes(out, HEAD(0xAC, 0xED, 0, 5, 0x73));
    for (size_t i = 0; i < count; i++) {
        fm_buf_put_u8(out, 0x72);
        put_sized(out, classes[i], 2);
        put_number(out, 7, 8);
        fm_buf_put_bytes(out, HEAD(3, 0, 3, 'I', 0, 1, 'a', 'L', 0, 1, 'b', 0x74));
        put_sized(out, "Ljava/util/List;", 2);
        fm_buf_put_bytes(out, HEAD('L', 0, 1, 'c', 0x71, 0, 0x7E, 0, 1, 0x78));
    }
    fm_buf_put_u8(out, 0x70);
    return (fm_java_object){fm_buf_view(out), name, count};
}

/* What follows the files of an IndexQuerySplit, which our writer also only repeats. */
static fm_bytes index_query(rig *r)
{
    fm_buf *out = rig_buf(r);
    fm_buf_put_bytes(out, HEAD(1, 0, 0, 0, 2, 2, 0, 0, 0, 0, 0)); /* an empty OR, AND a leaf */
    put_sized(out, "predicate", 4);
    put_number(out, 1, 4); /* groups */
    put_sized(out, "btree", 4);
    put_sized(out, "field", 4);
    put_number(out, 1, 4);
    put_sized(out, "extra field", 4);
    fm_buf_fill(out, 0, 16);
    put_number(out, 1, 4); /* files */
    put_sized(out, "index-0", 4);
    fm_buf_fill(out, 0, 16);
    fm_buf_put_u8(out, 1);
    put_sized(out, "meta", 4);
    put_number(out, 1, 4); /* options */
    put_sized(out, "key", 4);
    put_sized(out, "value", 4);
    put_number(out, 1, 4); /* rows that no index covers */
    fm_buf_fill(out, 0, 16);
    return fm_buf_view(out);
}

/* The first split's payload takes a short block, and the second's more than one long one. */
static fm_status seed_checkpoint(rig *r, fm_split data)
{
    fm_data_file files[] = {sample_data_file(), sample_data_file()};
    data.object = java_object(r, DATA_SPLIT_CLASS, NULL);
    data.deletions = (fm_deletion_files){0};
    fm_source_split splits[] = {{"1", data, 0}, {"2", data, 5}};
    splits[0].split.files = (fm_data_files){0};
    splits[1].split.files = (fm_data_files)LIST_OF(files);
    return seed_with(r,
                     &(fm_wire_message){FM_KIND_PENDING_SPLITS, .pending = {LIST_OF(splits), 3}});
}

/* Every type, in a frame and as a Java object. */
static fm_status seed_splits(rig *r, parts *p)
{
    static const char *const classes[] = {
        [FM_SPLIT_DATA] = DATA_SPLIT_CLASS,
        [FM_SPLIT_INCREMENTAL] = PACKAGE "table.source.IncrementalSplit",
        [FM_SPLIT_INDEXED] = PACKAGE "globalindex.IndexedSplit",
        [FM_SPLIT_CHAIN] = PACKAGE "table.source.ChainSplit",
        [FM_SPLIT_QUERY_AUTH] = PACKAGE "table.source.QueryAuthSplit",
        [FM_SPLIT_FALLBACK_DATA] = PACKAGE "table.FallbackReadFileStoreTable$FallbackDataSplit",
        [FM_SPLIT_FALLBACK] = PACKAGE "table.FallbackReadFileStoreTable$FallbackSplitImpl",
        [FM_SPLIT_INDEX_QUERY] = PACKAGE "globalindex.IndexQuerySplit"};
    fm_split data = {.type = FM_SPLIT_DATA,
                     .partition = fm_binary_row_empty(),
                     .bucket_path = "bucket-0",
                     .files = LIST_OF(p->files),
                     .deletions = LIST_OF(p->deletions),
                     .ranges = LIST_OF(p->ranges),
                     .query = index_query(r)};
    FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_DATA_SPLIT, .split = data}));
    for (fm_split_type type = FM_SPLIT_DATA; type <= FM_SPLIT_INDEX_QUERY; type++) {
        fm_split inner = data;
        fm_split split = data;
        inner.is_framed = type == FM_SPLIT_QUERY_AUTH || type == FM_SPLIT_FALLBACK;
        split.type = type;
        split.is_framed = true;
        split.inner = &inner;
        FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_SPLIT, .split = split}));
        split.is_framed = inner.is_framed;
        split.object =
            java_object(r, classes[type], type == FM_SPLIT_FALLBACK_DATA ? DATA_SPLIT_CLASS : NULL);
        FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_SPLIT, .split = split}));
    }
    return seed_checkpoint(r, data);
}

static fm_status seed_message(rig *r)
{
    parts p;
    make_parts(&p);
    FM_TRY(seed_splits(r, &p));
    FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_PENDING_SPLITS, .pending.snapshot_id = 1}));
    FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_COMMIT_MESSAGE, .commit = p.commits[0]}));
    fm_commit_message wrapped = p.commits[0];
    wrapped.object = java_object(r, PACKAGE "table.sink.CommitMessageImpl", NULL);
    FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_COMMIT_MESSAGE, .commit = wrapped}));
    FM_TRY(seed_with(
        r, &(fm_wire_message){FM_KIND_COMMITTABLE, .committable.messages = LIST_OF(p.commits)}));
    for (fm_wire_kind kind = FM_KIND_EVOLUTION_TASK; kind <= FM_KIND_CHANGELOG_TASK; kind++)
        FM_TRY(seed_with(r, &(fm_wire_message){kind, .task = p.task}));
    return seed_with(r, &(fm_wire_message){FM_KIND_DATA_FILE, .lone.file = p.files[0]});
}

static fm_status seed_envelope(rig *r)
{
    parts p;
    int32_t ids[] = {1};
    const char *replaced[] = {"index-0"};
    make_parts(&p);
    for (int turn = 0; turn < 4; turn++) {
        fm_envelope e = {.is_result = turn % 2,
                         .work = turn / 2 ? FM_WORK_INDEX : FM_WORK_COMPACT,
                         .plan = "plan",
                         .number = 1,
                         .count = 2,
                         .origin = {"/table", 0, 0, 3, "uuid", 4},
                         .field_ids = LIST_OF(ids),
                         .index = {"btree", {0, 9}, true, false, "stale", LIST_OF(replaced)},
                         .task = p.task,
                         .reads = fm_bytes_of("reads"),
                         .message = p.commits[0]};
        FM_TRY(seed_with(r, &(fm_wire_message){FM_KIND_ENVELOPE, .envelope = e}));
    }
    return FM_OK;
}

const target message_target = {"message", run_message, seed_message};
const target envelope_target = {"envelope", run_envelope, seed_envelope};

/* A root's manifest lists and manifests, and what their summaries claim. */
#include "base/parallel.h"
#include "meta/stats.h"
#include "ops/verifier.h"

struct fm_held_manifest {
    const char *name; /* null unless it has been read */
    int64_t size_bytes;
    fm_arena arena;
    fm_manifest manifest;
    fm_error *failure;
};

static void release_all(fm_held_manifests *held)
{
    for (size_t i = 0; i < held->count; i++)
        fm_arena_release(&held->items[i].arena);
    *held = (fm_held_manifests){0};
}

void fm_verify_release_manifests(fm_verifier *v)
{
    release_all(&v->held);
    fm_arena_release(&v->held_arena);
}

static fm_status count_once(fm_verifier *v, const char *name, fm_error *err)
{
    bool is_new;
    FM_TRY(fm_verify_mark(&is_new, v, name, err));
    v->out->checked.manifests += is_new;
    return FM_OK;
}

static fm_status report(fm_verifier *v, const char *name, const fm_error *failure, fm_error *err)
{
    const char *path;
    FM_TRY(fm_table_path(&path, &v->root.scratch, v->run->table, "manifest", name, err));
    return fm_verify_metadata_failure(v, path, failure, err);
}

static fm_status read_list(fm_manifest_refs *refs, bool *is_whole, fm_verifier *v, fm_list_ref list,
                           fm_error *err)
{
    size_t count = refs->count;
    v->root.is_staying = false;
    if (fm_table_read_list(refs, &v->root.scratch, v->run->table, list, err) == FM_OK)
        return count_once(v, list.name, err);
    refs->count = count;
    *is_whole = false;
    return report(v, list.name, err, err);
}

typedef struct loading {
    const fm_table *table;
    const fm_manifest_refs *refs;
    fm_held_manifest *held;
} loading;

static fm_status load(void *state, size_t index, fm_error *err)
{
    const loading *l = state;
    fm_held_manifest *held = &l->held[index];
    fm_manifest_ref *ref = &l->refs->items[index];
    fm_manifest *loaded;
    if (held->name)
        return FM_OK;
    if (fm_manifests_load(&loaded, &held->arena, l->table, &(fm_manifest_refs){ref, 1},
                          (fm_kept_stats){0}, err) == FM_OK) {
        held->manifest = *loaded;
        held->size_bytes = ref->size_bytes;
        return fm_arena_text(&held->name, &held->arena, fm_bytes_of(ref->name), err);
    }
    FM_TRY(FM_ARENA_NEW(held->failure, &held->arena, 1, err));
    *held->failure = *err;
    return FM_OK;
}

/* Makes the held manifests those of `refs`, in their order. */
static fm_status hold(fm_verifier *v, const fm_manifest_refs *refs, fm_error *err)
{
    fm_map positions = {.arena = &v->root.scratch};
    for (size_t i = 0; i < v->held.count; i++)
        if (v->held.items[i].name)
            FM_TRY(fm_map_put(&positions, fm_bytes_of(v->held.items[i].name), i, err));
    fm_arena arena = {.ctx = v->run->ctx};
    fm_held_manifest *held;
    FM_TRY(FM_ARENA_NEW(held, &arena, refs->count, err));
    for (size_t i = 0, at; i < refs->count; i++) {
        held[i].arena.ctx = arena.ctx;
        if (fm_map_get(&at, &positions, fm_bytes_of(refs->items[i].name)) &&
            v->held.items[at].name && v->held.items[at].size_bytes == refs->items[i].size_bytes) {
            held[i] = v->held.items[at];
            v->held.items[at] = (fm_held_manifest){.arena.ctx = arena.ctx};
        }
    }
    fm_verify_release_manifests(v);
    v->held_arena = arena;
    v->held = (fm_held_manifests){held, refs->count};
    v->root.is_staying = false;
    return fm_parallel_for(arena.ctx, refs->count, load, &(loading){v->run->table, refs, held},
                           err);
}

static bool lies_within(const fm_bounds *bounds, const fm_type *type, const fm_value *value)
{
    fm_layout layout = fm_type_layout(type);
    if (value->is_null)
        return bounds->null_count != 0;
    return bounds->null_count != bounds->row_count &&
           (bounds->min.is_null || fm_value_compare(layout, &bounds->min, value) <= 0) &&
           (bounds->max.is_null || fm_value_compare(layout, value, &bounds->max) <= 0);
}

/* An entry whose partition cannot be decoded is reported with its file. */
static fm_status spans_partition(bool *out, fm_view *view, const fm_manifest_ref *ref,
                                 const fm_entry *entry, fm_error *err)
{
    const fm_type *keys = &view->schema->partition;
    const fm_partition *partition;
    fm_status status =
        fm_partitions_from_bytes(&partition, &view->resolver.partitions, entry->partition, err);
    *out = true;
    for (size_t i = 0; status == FM_OK && i < keys->field_count; i++) {
        fm_bounds bounds = fm_manifest_bounds(ref, view->schema, &keys->fields[i]);
        *out &= lies_within(&bounds, &keys->fields[i].type, &partition->values[i]);
    }
    return status == FM_NO_MEMORY ? status : FM_OK;
}

static bool spans_rows(const fm_manifest_ref *ref, const fm_entry *entry)
{
    return ref->min_row_id == FM_NULL_LONG || ref->max_row_id == FM_NULL_LONG ||
           entry->file.first_row_id == FM_NULL_LONG || !entry->file.row_count ||
           fm_range_contains((fm_range){ref->min_row_id, ref->max_row_id}, fm_entry_rows(entry));
}

/* Bounds that are too wide only skip less. */
static fm_status check_summary(fm_verifier *v, const fm_manifest_ref *ref,
                               const fm_live_entries *entries, fm_list_ref list, fm_error *err)
{
    const char *wrong = NULL;
    int64_t added = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const fm_entry *entry = entries->items[i];
        bool spans = true;
        added += entry->kind == FM_ENTRY_ADD;
        if (!i || !fm_bytes_equal(entry->partition, entries->items[i - 1]->partition))
            FM_TRY(spans_partition(&spans, v->root.view, ref, entry, err));
        if (!spans || !spans_rows(ref, entry))
            wrong = spans ? "row ids" : "partitions";
    }
    if (added != ref->added_count || (int64_t)entries->count - added != ref->deleted_count)
        wrong = "numbers of entries";
    if (!wrong)
        return FM_OK;
    fm_fault fault = {"wrong_summary"};
    FM_TRY(fm_table_path(&fault.file, &v->root.scratch, v->run->table, "manifest", list.name, err));
    return fm_verify_fault(v, fault, ref->name, err,
                           "it misstates the %s of %s, so readers can skip that manifest", wrong,
                           ref->name);
}

/* The first `base_count` of `refs` come from `lists[0]`, and the others from `lists[1]`. */
static fm_status check_manifests(bool *is_whole, fm_verifier *v, const fm_manifest_refs *refs,
                                 const fm_list_ref lists[2], size_t base_count, fm_error *err)
{
    FM_TRY(hold(v, refs, err));
    for (size_t i = 0; i < refs->count; i++) {
        const fm_manifest_ref *ref = &refs->items[i];
        const fm_held_manifest *held = &v->held.items[i];
        *is_whole &= !held->failure;
        if (held->failure) {
            FM_TRY(report(v, ref->name, held->failure, err));
            continue;
        }
        FM_TRY(count_once(v, ref->name, err));
        FM_TRY(check_summary(v, ref, &held->manifest.entries, lists[i >= base_count], err));
    }
    for (size_t i = 0; i < refs->count; i++)
        for (size_t j = 0; j < refs->items[i].extra_files.count; j++)
            FM_TRY(fm_verify_named_file(v, "manifest", refs->items[i].extra_files.items[j], err));
    return FM_OK;
}

/* Unsigned, so that impossible counts wrap. */
static uint64_t net_records(const fm_live_entries *entries)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < entries->count; i++) {
        uint64_t rows = (uint64_t)entries->items[i]->file.row_count;
        sum += entries->items[i]->kind == FM_ENTRY_ADD ? rows : 0 - rows;
    }
    return sum;
}

/* A wrong total is handed on from snapshot to snapshot, and is one fault. */
static fm_status check_count(fm_verifier *v, const char *key, int64_t stated, uint64_t found,
                             fm_error *err)
{
    const char *subject;
    if (stated == FM_NULL_LONG || (uint64_t)stated == found)
        return FM_OK;
    FM_TRY(fm_arena_printf(&subject, &v->root.scratch, err, "%s %" PRIu64, key,
                           (uint64_t)stated - found));
    fm_fault fault = {"wrong_record_count", v->root.path,
                      .remedy = "see whether rows are missing; if none are, correct the number in "
                                "the file"};
    return fm_verify_fault(v, fault, subject, err,
                           "its %s is %" PRId64 ", but its manifests add up to %" PRId64, key,
                           stated, (int64_t)found);
}

static fm_status find_live(fm_live_entries *out, fm_verifier *v, fm_error *err)
{
    fm_manifest *manifests;
    FM_TRY(FM_ARENA_NEW(manifests, &v->root.scratch, v->held.count, err));
    for (size_t i = 0; i < v->held.count; i++)
        manifests[i] = v->held.items[i].manifest;
    return fm_manifests_live(out, &v->root.scratch, manifests, v->held.count, err);
}

fm_status fm_verify_manifests(bool *is_whole, fm_verifier *v, fm_error *err)
{
    const fm_snapshot *snapshot = v->root.snapshot;
    const fm_list_ref lists[] = {snapshot->base, snapshot->delta};
    fm_manifest_refs refs = {0};
    *is_whole = true;
    FM_TRY(read_list(&refs, is_whole, v, lists[0], err));
    size_t base_count = refs.count;
    FM_TRY(read_list(&refs, is_whole, v, lists[1], err));
    FM_TRY(check_manifests(is_whole, v, &refs, lists, base_count, err));
    if (!*is_whole)
        return FM_OK;
    uint64_t delta = 0;
    for (size_t i = base_count; i < refs.count; i++)
        delta += net_records(&v->held.items[i].manifest.entries);
    FM_TRY(find_live(&v->root.live, v, err));
    FM_TRY(check_count(v, "deltaRecordCount", snapshot->delta_record_count, delta, err));
    return check_count(v, "totalRecordCount", snapshot->total_record_count,
                       net_records(&v->root.live), err);
}

fm_status fm_verify_delete_entries(fm_live_entries *out, fm_verifier *v, fm_error *err)
{
    for (size_t i = 0; i < v->held.count; i++) {
        const fm_live_entries *entries = &v->held.items[i].manifest.entries;
        for (size_t j = 0; j < entries->count; j++)
            if (entries->items[j]->kind == FM_ENTRY_DELETE)
                FM_TRY(FM_PUSH(out, &v->root.scratch, entries->items[j], err));
    }
    return FM_OK;
}

fm_status fm_verify_changelog(fm_live_entries *added, fm_verifier *v, fm_error *err)
{
    const fm_list_ref lists[2] = {v->root.snapshot->changelog};
    fm_manifest_refs refs = {0};
    bool is_whole = true;
    FM_TRY(read_list(&refs, &is_whole, v, lists[0], err));
    FM_TRY(check_manifests(&is_whole, v, &refs, lists, refs.count, err));
    return find_live(added, v, err);
}

#include "index/catalog.h"

static int compare_indexes(const fm_index_entry *a, const fm_index_entry *b)
{
    const fm_ints *left = &a->global->extra_field_ids;
    const fm_ints *right = &b->global->extra_field_ids;
    if (a->global->field_id != b->global->field_id)
        return FM_COMPARE(a->global->field_id, b->global->field_id);
    if (left->count != right->count)
        return FM_COMPARE(left->count, right->count);
    for (size_t i = 0; i < left->count; i++)
        if (left->items[i] != right->items[i])
            return FM_COMPARE(left->items[i], right->items[i]);
    return strcmp(a->type, b->type);
}

static int compare_ranges(const fm_index_entry *a, const fm_index_entry *b)
{
    int order = compare_indexes(a, b);
    if (!order)
        order = FM_COMPARE(a->global->first_row_id, b->global->first_row_id);
    return order ? order : FM_COMPARE(a->global->last_row_id, b->global->last_row_id);
}

static int by_range(const void *a, const void *b)
{
    const fm_index_entry *left = *(const fm_index_entry *const *)a;
    const fm_index_entry *right = *(const fm_index_entry *const *)b;
    int order = compare_ranges(left, right);
    return order ? order : FM_COMPARE(left, right);
}

fm_status fm_index_define(fm_index *out, fm_arena *arena, const fm_field *field,
                          fm_index_format format, fm_error *err)
{
    *out = (fm_index){.type = fm_index_format_name(format),
                      .label = field->name,
                      .field_count = 1,
                      .is_native = true,
                      .format = format};
    FM_TRY(FM_ARENA_NEW(out->fields, arena, 1, err));
    out->fields[0] = field;
    return FM_OK;
}

/* Leaves `label` null if a column has been dropped. */
static fm_status describe_index(fm_index *out, fm_arena *arena, const fm_index_entry *entry,
                                const fm_schema *schema, fm_error *err)
{
    const fm_global_index *global = entry->global;
    *out = (fm_index){.type = entry->type, .field_count = 1 + global->extra_field_ids.count};
    FM_TRY(FM_ARENA_NEW(out->fields, arena, out->field_count, err));
    const char *label = "";
    for (size_t i = 0; i < out->field_count; i++) {
        int32_t id = i ? global->extra_field_ids.items[i - 1] : global->field_id;
        out->fields[i] = fm_schema_field_with_id(schema, id);
        if (!out->fields[i])
            return FM_OK;
        FM_TRY(fm_arena_printf(&label, arena, err, "%s%s%s", label, i ? "," : "",
                               out->fields[i]->name));
    }
    out->label = label;
    out->is_native = out->field_count == 1 && fm_index_format_named(&out->format, entry->type) &&
                     fm_index_supports_type(&out->fields[0]->type);
    return FM_OK;
}

static fm_status describe_range(fm_index_range *out, const fm_index_entry *const *entries,
                                size_t most, fm_partitions *partitions, fm_error *err)
{
    const fm_index_entry *first = entries[0];
    *out = (fm_index_range){.rows = {first->global->first_row_id, first->global->last_row_id},
                            .entries = entries,
                            .entry_count = 1,
                            .stamp = fm_stamp_of(first)};
    for (; out->entry_count < most && !compare_ranges(first, entries[out->entry_count]);
         out->entry_count++) {
        fm_stamp stamp = fm_stamp_of(entries[out->entry_count]);
        out->stamp.version = FM_MIN(out->stamp.version, stamp.version);
        out->stamp.snapshot_id = FM_MIN(out->stamp.snapshot_id, stamp.snapshot_id);
        out->stamp.schema_id = FM_MIN(out->stamp.schema_id, stamp.schema_id);
    }
    fm_status status = fm_partitions_from_bytes(&out->partition, partitions, first->partition, err);
    return FM_WRAP(err, status, "the index entry of %s", first->name);
}

fm_status fm_indexes_collect(fm_indexes *out, const fm_index_entries *entries,
                             fm_partitions *partitions, const fm_schema *schema, fm_error *err)
{
    fm_arena *arena = partitions->arena;
    const fm_index_entry **sorted;
    size_t count = 0;
    FM_TRY(FM_ARENA_NEW(sorted, arena, entries->count, err));
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i].global)
            sorted[count++] = &entries->items[i];
    fm_sort((void *)sorted, count, sizeof(const fm_index_entry *), by_range);

    *out = (fm_indexes){0};
    for (size_t at = 0; at < count;) {
        const fm_index_entry *first = sorted[at];
        fm_index index;
        FM_TRY(describe_index(&index, arena, first, schema, err));
        while (at < count && !compare_indexes(first, sorted[at])) {
            fm_index_range range;
            FM_TRY(describe_range(&range, sorted + at, count - at, partitions, err));
            if (index.ranges.count &&
                index.ranges.items[index.ranges.count - 1].rows.last >= range.rows.first)
                index.has_overlaps = true;
            FM_TRY(FM_PUSH(&index.ranges, arena, range, err));
            at += range.entry_count;
        }
        if (index.label)
            FM_TRY(FM_PUSH(out, arena, index, err));
    }
    return FM_OK;
}

bool fm_index_has_field(const fm_index *index, int32_t field_id)
{
    for (size_t i = 0; i < index->field_count; i++)
        if (index->fields[i]->id == field_id)
            return true;
    return false;
}

fm_status fm_index_range_files(fm_index_files *out, fm_arena *arena, const fm_index *index,
                               const fm_index_range *range, fm_storage *storage, const char *folder,
                               fm_error *err)
{
    fm_index_file *files;
    FM_TRY(FM_ARENA_NEW(files, arena, range->entry_count, err));
    for (size_t i = 0; i < range->entry_count; i++) {
        const fm_index_entry *entry = range->entries[i];
        files[i] = (fm_index_file){entry->external_path, (uint64_t)entry->size_bytes,
                                   entry->row_count, entry->global->index_meta};
        if (entry->external_path)
            FM_TRY(fm_storage_check_reach(storage, entry->external_path, err));
        else
            FM_TRY(fm_arena_printf(&files[i].path, arena, err, "%s/%s", folder, entry->name));
    }
    *out = (fm_index_files){storage, index->format, fm_range_count(range->rows), files,
                            range->entry_count};
    return FM_OK;
}

static fm_status add_span(fm_spans *spans, fm_arena *arena, fm_span span, fm_error *err)
{
    fm_span *newest = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (!newest || newest->partition != span.partition || newest->rows.last + 1 != span.rows.first)
        return FM_PUSH(spans, arena, span, err);
    newest->rows.last = span.rows.last;
    return FM_OK;
}

fm_status fm_index_gaps(fm_spans *out, fm_arena *arena, const fm_index *index,
                        const fm_groups *groups, fm_error *err)
{
    *out = (fm_spans){0};
    size_t next = 0;
    int64_t covered = -1; /* the highest id in the ranges before `next` */
    for (size_t i = 0; i < groups->count; i++) {
        const fm_group *group = &groups->items[i];
        for (int64_t row = group->rows.first; row <= group->rows.last;) {
            for (; next < index->ranges.count && index->ranges.items[next].rows.first <= row;
                 next++)
                covered = FM_MAX(covered, index->ranges.items[next].rows.last);
            if (covered >= row) {
                row = covered + 1;
                continue;
            }
            fm_span gap = {group->partition, {row, group->rows.last}};
            if (next < index->ranges.count)
                gap.rows.last = FM_MIN(gap.rows.last, index->ranges.items[next].rows.first - 1);
            FM_TRY(add_span(out, arena, gap, err));
            row = gap.rows.last + 1;
        }
    }
    return FM_OK;
}

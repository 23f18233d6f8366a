/* Index entries and deletion vectors need no rule of their own: operations derive them from the
 * parent on each attempt. */
#include "table/conflict.h"

#include "meta/dedicated.h"
#include "table/numbering.h"
#include "table/rivals.h"
#include "table/settings.h"

/* A rollback reuses snapshot ids, and an expired base leaves the commits since then unknown. A base
 * that has outlasted its successor is a stray, which took an id that had expired. */
static fm_status check_lineage(const fm_view *base, const fm_view *parent, fm_arena *arena,
                               fm_error *err)
{
    const fm_snapshot *found = parent->snapshot;
    fm_status status = FM_OK;
    if (fm_view_snapshot_id(parent) > base->snapshot->id + 1)
        status = fm_table_read_snapshot(&found, arena, base->table, base->snapshot->id + 1, err);
    if (status == FM_OK && fm_view_snapshot_id(parent) > base->snapshot->id)
        status = fm_table_read_snapshot(&found, arena, base->table, base->snapshot->id, err);
    if (status != FM_OK && status != FM_NOT_FOUND)
        return status;
    if (status == FM_OK && found && fm_snapshot_same(found, base->snapshot))
        return FM_OK;
    if (status == FM_OK && found && found->id == base->snapshot->id)
        return FM_FAIL(err, FM_CONFLICT,
                       "snapshot %" PRId64 ", which this change was planned on, has been rolled "
                       "back, and another commit has its id" FM_CONFLICT_ADVICE,
                       found->id);
    return FM_FAIL(err, FM_CONFLICT,
                   "snapshot %" PRId64 ", which this change was planned on, has %s, and the table "
                   "is at snapshot %" PRId64 FM_CONFLICT_ADVICE,
                   base->snapshot->id, status == FM_OK ? "been rolled back" : "expired",
                   fm_view_snapshot_id(parent));
}

static size_t first_claim_reaching(const fm_change *change, int64_t row_id)
{
    return FM_FIRST_REACHING(&change->claims, rows, row_id);
}

static fm_status check_rival_file(const fm_change *change, const fm_file *rival,
                                  int64_t snapshot_id, fm_error *err)
{
    for (size_t i = first_claim_reaching(change, rival->rows.first);
         i < change->claims.count && change->claims.items[i].rows.first <= rival->rows.last; i++) {
        const fm_claim *claim = &change->claims.items[i];
        for (size_t j = 0, position; j < claim->columns->field_count; j++)
            if (fm_file_fields_find(&position, rival->fields, claim->columns->fields[j].id))
                return FM_FAIL(err, FM_CONFLICT,
                               "snapshot %" PRId64 " has %s '%s' in row ids %" PRId64
                               " to %" PRId64 FM_CONFLICT_ADVICE,
                               snapshot_id,
                               rival->entry->kind == FM_ENTRY_ADD ? "also changed" : "overwritten",
                               claim->columns->fields[j].name, claim->rows.first, claim->rows.last);
    }
    return FM_OK;
}

/* An update file repeats the values of the rows that it does not set, so two updates of one column
 * in one group conflict even if their rows differ. */
static fm_status check_rival_snapshot(const fm_change *change, fm_view *parent, int64_t id,
                                      fm_arena *arena, fm_error *err)
{
    const fm_snapshot *snapshot;
    fm_rival_files files = {0};
    fm_status status = fm_table_read_snapshot(&snapshot, arena, parent->table, id, err);
    if (status == FM_OK && snapshot->kind != FM_COMMIT_COMPACT)
        status = fm_rival_read_files(&files, arena, parent, snapshot, err);
    if (status == FM_NOT_FOUND)
        return FM_FAIL(err, FM_CONFLICT,
                       "snapshot %" PRId64 " expired before it could be checked" FM_CONFLICT_ADVICE,
                       id);
    FM_TRY(status);
    for (size_t i = 0; i < files.count; i++)
        FM_TRY(check_rival_file(change, &files.items[i], id, err));
    return FM_OK;
}

static fm_status check_claimed_values(const fm_change *change, fm_view *parent, fm_arena *arena,
                                      fm_error *err)
{
    for (int64_t id = change->base->snapshot->id + 1; id <= fm_view_snapshot_id(parent); id++)
        FM_TRY(check_rival_snapshot(change, parent, id, arena, err));
    for (size_t i = 0; i < change->claims.count; i++) {
        const fm_claim *claim = &change->claims.items[i];
        if (!fm_view_covers(parent, claim->rows))
            return fm_rival_took_files(claim->rows, change->base, parent, err);
        for (size_t j = 0; j < claim->columns->field_count; j++)
            FM_TRY(fm_rival_check_field(&claim->columns->fields[j], change->base, parent, err));
    }
    return FM_OK;
}

static fm_status check_claimed_group(const fm_claim *claim, const fm_view *base, fm_view *parent,
                                     fm_error *err)
{
    fm_groups groups = fm_groups_within(&parent->data.groups, claim->rows);
    if (groups.count != 1 || !fm_range_equal(groups.items[0].rows, claim->rows))
        return fm_rival_took_files(claim->rows, base, parent, err);
    return fm_check_updatable(parent, &groups.items[0], err);
}

/* `live` gets the position of each live file that has one of these names, by its identity. */
static fm_status identify_live(fm_map *live, const fm_map *names, const fm_view *parent,
                               fm_error *err)
{
    for (size_t i = 0; i < parent->files.count; i++) {
        const fm_entry *entry = parent->files.items[i].entry;
        fm_bytes identity;
        if (!fm_map_has_name(names, entry->file.name))
            continue;
        FM_TRY(fm_entry_identity(&identity, live->arena, entry, err));
        FM_TRY(fm_map_put(live, identity, i, err));
    }
    return FM_OK;
}

static fm_status check_live(const fm_entry *entry, const fm_map *live, const fm_view *base,
                            fm_view *parent, fm_error *err)
{
    fm_bytes identity;
    size_t position;
    FM_TRY(fm_entry_identity(&identity, live->arena, entry, err));
    if (fm_map_get(&position, live, identity) &&
        fm_range_equal(parent->files.items[position].rows, fm_entry_rows(entry)))
        return FM_OK;
    return fm_rival_took_files(fm_entry_rows(entry), base, parent, err);
}

/* A file that arrived since the plan may stay on top of the output only if it has the same rows
 * and is newer than all that the output holds. */
static fm_status check_output(const fm_entry *output, const fm_map *deleted, const fm_view *parent,
                              fm_error *err)
{
    fm_groups groups = fm_groups_within(&parent->data.groups, fm_entry_rows(output));
    for (size_t i = 1; i < groups.count; i++)
        if (!fm_dedicated_alike(&groups.items[i - 1], &groups.items[i]))
            return FM_FAIL(err, FM_CONFLICT,
                           "by snapshot %" PRId64
                           " another writer has filled a blob or vector column "
                           "in some of the rows that were being compacted" FM_CONFLICT_ADVICE,
                           fm_view_snapshot_id(parent));
    for (size_t i = 0; i < groups.count; i++)
        for (size_t j = 0; j < groups.items[i].normal_count; j++) {
            const fm_file *file = groups.items[i].files[j];
            const fm_data_file *data = &file->entry->file;
            if (!fm_map_has_name(deleted, data->name) &&
                (!fm_range_equal(file->rows, fm_entry_rows(output)) ||
                 data->max_sequence <= output->file.max_sequence))
                return FM_FAIL(err, FM_CONFLICT,
                               "snapshot %" PRId64 " has updated row ids %" PRId64 " to %" PRId64
                               " while they were being compacted" FM_CONFLICT_ADVICE,
                               data->max_sequence, file->rows.first, file->rows.last);
        }
    return FM_OK;
}

fm_status fm_conflict_check_types(const fm_schema *base, const fm_schema *parent, fm_error *err)
{
    for (size_t i = 0; base->id != parent->id && i < base->row.field_count; i++) {
        const fm_field *written = &base->row.fields[i];
        const fm_field *current = fm_schema_field_with_id(parent, written->id);
        if (current && !fm_type_equal(&current->type, &written->type))
            return FM_FAIL(err, FM_CONFLICT,
                           "by schema %" PRId64
                           " another writer has retyped '%s'" FM_CONFLICT_ADVICE,
                           parent->id, current->name);
    }
    return FM_OK;
}

static fm_status check_replacement(const fm_change *change, fm_view *parent, fm_arena *arena,
                                   fm_error *err)
{
    fm_map deleted = {.arena = arena};
    fm_map live = {.arena = arena};
    FM_TRY(fm_conflict_check_types(change->base->schema, parent->schema, err));
    for (size_t i = 0; i < change->deleted.count; i++)
        FM_TRY(fm_map_add_name(&deleted, change->deleted.items[i]->file.name, err));
    FM_TRY(identify_live(&live, &deleted, parent, err));
    for (size_t i = 0; i < change->deleted.count; i++)
        FM_TRY(check_live(change->deleted.items[i], &live, change->base, parent, err));
    for (size_t i = 0; i < change->added.count; i++)
        if (change->added.items[i].file.first_row_id != FM_NULL_LONG)
            FM_TRY(check_output(&change->added.items[i], &deleted, parent, err));
    return FM_OK;
}

/* The table's folder may have been emptied and used for another table. */
static fm_status check_same_table(const fm_view *base, const fm_view *parent, fm_error *err)
{
    size_t id = (size_t)base->schema->id;
    const fm_schema *found = id < parent->schemas.count ? parent->schemas.items[id] : NULL;
    bool same = found && fm_type_equal(&found->row, &base->schema->row) &&
                fm_type_equal(&found->partition, &base->schema->partition);
    for (size_t i = 0; same && i < found->row.field_count; i++)
        same = strcmp(found->row.fields[i].name, base->schema->row.fields[i].name) == 0;
    /* The options that say where files lie must agree too, whichever schema sets them. */
    const fm_options *planned = &base->schema->options;
    if (same && fm_settings_check_overrides(planned, &found->options, err) == FM_OK &&
        fm_settings_check_overrides(&found->options, planned, err) == FM_OK)
        return FM_OK;
    return FM_FAIL(err, FM_CONFLICT,
                   "another writer has replaced schema %zu of %s" FM_CONFLICT_ADVICE, id,
                   base->table->root);
}

fm_status fm_conflict_check_values(const fm_change *change, fm_view *parent, fm_arena *arena,
                                   fm_error *err)
{
    FM_TRY(check_same_table(change->base, parent, err));
    if (change->claims.count || change->needs_lineage)
        FM_TRY(check_lineage(change->base, parent, arena, err));
    return change->claims.count ? check_claimed_values(change, parent, arena, err) : FM_OK;
}

fm_status fm_conflict_check(const fm_change *change, fm_view *parent, fm_arena *arena,
                            fm_error *err)
{
    FM_TRY(fm_conflict_check_values(change, parent, arena, err));
    for (size_t i = 0; i < change->claims.count; i++)
        FM_TRY(check_claimed_group(&change->claims.items[i], change->base, parent, err));
    return change->deleted.count ? check_replacement(change, parent, arena, err) : FM_OK;
}

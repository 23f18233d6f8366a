#include "ops/spoiled_indexes.h"

bool fm_schema_spoils_indexes(const fm_schema *schema, const fm_field *column)
{
    const fm_field *now = fm_schema_field_with_id(schema, column->id);
    return !now || !fm_index_keeps_keys(&column->type, &now->type);
}

static bool entry_has_field(const fm_index_entry *entry, int32_t field_id)
{
    const fm_global_index *global = entry->global;
    for (size_t i = 0; global && i < global->extra_field_ids.count; i++)
        if (global->extra_field_ids.items[i] == field_id)
            return true;
    return global && global->field_id == field_id;
}

void fm_attempt_remove_indexes_of(fm_attempt *attempt, int32_t field_id)
{
    const fm_index_entries *entries = &attempt->parent->index_entries;
    for (size_t i = 0; i < entries->count; i++)
        attempt->index_removed[i] |= entry_has_field(&entries->items[i], field_id);
}

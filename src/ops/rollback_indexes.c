#include "ops/rollback_indexes.h"

#include "ops/index.h"
#include "ops/spoiled_indexes.h"

typedef struct mender {
    fm_run *run;
    const fm_view *target;
    fm_ints spoiled;                /* the ids of the columns */
    FM_LIST(fm_index_choice) again; /* the indexes to build again */
} mender;

static fm_status plan_index(fm_rollback_result *out, mender *m, const fm_index *index,
                            fm_error *err)
{
    const fm_schemas *schemas = &m->target->schemas;
    const fm_schema *newest = schemas->items[schemas->count - 1];
    size_t spoiled_before = m->spoiled.count;
    bool is_gone = false;
    for (size_t i = 0; i < index->field_count; i++) {
        const fm_field *column = index->fields[i];
        is_gone |= !fm_schema_field_with_id(newest, column->id);
        if (fm_schema_spoils_indexes(newest, column))
            FM_TRY(FM_PUSH(&m->spoiled, &m->run->arena, column->id, err));
    }
    if (m->spoiled.count == spoiled_before)
        return FM_OK;
    out->ranges_dropped += (int64_t)index->ranges.count;
    const fm_field *now = fm_schema_field_with_id(newest, index->fields[0]->id);
    bool is_built = !is_gone && index->is_native && fm_index_supports_type(&now->type);
    if (is_built)
        FM_TRY(FM_PUSH(&m->again, &m->run->arena,
                       ((fm_index_choice){now->name, index->type, .creates = true}), err));
    return fm_run_note(&out->notes, m->run, err,
                       "'%s' has since been %s, so later snapshots remove its %s index%s",
                       index->label, is_gone ? "dropped" : "retyped", index->type,
                       is_built ? " and build it again" : "");
}

static fm_status remove_spoiled(void *state, fm_attempt *attempt, fm_error *err)
{
    (void)err;
    const mender *m = state;
    for (size_t i = 0; i < m->spoiled.count; i++)
        fm_attempt_remove_indexes_of(attempt, m->spoiled.items[i]);
    return FM_OK;
}

static fm_status build_again(fm_rollback_result *out, fm_table *table,
                             const fm_index_choice *choice, fm_error *err)
{
    fm_run run;
    fm_refresh_result built;
    fm_run_begin(&run, table, false);
    fm_status status = fm_op_refresh(&built, &run, choice, err);
    if (status == FM_OK) {
        out->ranges_built += built.ranges_built;
        out->snapshot_id = FM_MAX(out->snapshot_id, built.snapshot_id);
    }
    fm_run_end(&run);
    return status;
}

fm_status fm_rollback_mend_indexes(fm_rollback_result *out, fm_run *run, fm_view *target,
                                   fm_error *err)
{
    mender m = {run, target};
    for (size_t i = 0; i < target->indexes.count; i++)
        FM_TRY(plan_index(out, &m, &target->indexes.items[i], err));
    if (run->dry_run || !m.spoiled.count)
        return FM_OK;
    int64_t snapshot_id;
    FM_TRY(fm_run_open(run, err));
    fm_change change = {FM_COMMIT_APPEND, .base = run->view, .staging = &run->staging,
                        .prepare = remove_spoiled, .state = &m};
    FM_TRY(fm_commit(&snapshot_id, &change, err));
    out->snapshot_id = FM_MAX(out->snapshot_id, snapshot_id);
    for (size_t i = 0; i < m.again.count; i++) {
        fm_status status = build_again(out, run->table, &m.again.items[i], err);
        if (status != FM_UNSUPPORTED)
            FM_TRY(status);
        else
            FM_TRY(fm_run_note(&out->notes, run, err, "the index on '%s' was not built again: %s",
                               m.again.items[i].column, err->message));
    }
    return FM_OK;
}

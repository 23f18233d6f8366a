#include "ops/create.h"

#include "column/type_parse.h"
#include "table/catalog_signs.h"
#include "table/commit.h"
#include "table/settings.h"

static fm_status is_taken(const fm_run *run, fm_error *err)
{
    return FM_FAIL(err, FM_EXISTS, "%s is a table already", run->table->root);
}

static fm_status check_vacant(fm_run *run, fm_error *err)
{
    fm_longs schemas;
    fm_longs snapshots;
    FM_TRY(fm_table_list_ids(&schemas, &run->arena, run->table, "schema", "schema-", err));
    FM_TRY(fm_table_list_ids(&snapshots, &run->arena, run->table, "snapshot", "snapshot-", err));
    if (schemas.count || snapshots.count)
        return is_taken(run, err);
    return fm_check_no_hidden_history(run->table, err);
}

fm_status fm_plan_new_table(const fm_schema **out, fm_run *run, const fm_type *columns,
                            const fm_names *partition_by, fm_error *err)
{
    static const fm_option defaults[] = {
        {"row-tracking.enabled", "true"},
        {"data-evolution.enabled", "true"},
        /* The one action under which Paimon keeps watermarks and refreshes indexes. */
        {FM_UPDATE_ACTION_KEY, "IGNORE"},
        /* Without it, Paimon leaves unindexed rows out of filtered scans. */
        {"scalar-index.search-mode", "full"},
    };
    const fm_options *given = &run->table->overrides;
    fm_options options = {0};
    for (size_t i = 0; i < FM_COUNT_OF(defaults) + given->count; i++) {
        fm_option option =
            i < FM_COUNT_OF(defaults) ? defaults[i] : given->items[i - FM_COUNT_OF(defaults)];
        FM_TRY(fm_options_set(&options, &run->arena, option.key, option.value, err));
    }
    if (fm_options_get(&options, "primary-key") || fm_options_get(&options, "partition"))
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "the options primary-key and partition are not supported: primary-key "
                       "tables are not, and partitions are given by --partition-by");
    FM_TRY(check_vacant(run, err));
    FM_TRY(fm_schema_new(out, &run->arena, columns, partition_by, &options, err));
    return fm_settings_check_all(*out, err);
}

fm_status fm_op_create(const fm_schema **out, fm_run *run, const char *columns,
                       const fm_names *partition_by, fm_error *err)
{
    fm_type row;
    FM_TRY(fm_type_parse_columns(&row, &run->arena, columns, err));
    FM_TRY(fm_plan_new_table(out, run, &row, partition_by, err));
    bool won = true;
    if (!run->dry_run)
        FM_TRY(fm_commit_schema(&won, run->table, *out, err));
    return won ? FM_OK : is_taken(run, err);
}

#include "ops/copy_target.h"

#include "meta/blob_columns.h"
#include "meta/schema_edit.h"
#include "storage/nesting.h"
#include "table/commit.h"
#include "table/locations.h"

bool fm_types_match(const fm_type *a, const fm_type *b)
{
    if (!a->field_count || a->kind != b->kind)
        return fm_type_equal(a, b);
    bool same = a->precision == b->precision && a->field_count == b->field_count;
    for (size_t i = 0; same && i < a->field_count; i++) {
        const fm_field *left = &a->fields[i];
        const fm_field *right = &b->fields[i];
        same = left->type.nullable == right->type.nullable &&
               (a->kind != FM_ROW || strcmp(left->name, right->name) == 0) &&
               fm_types_match(&left->type, &right->type);
    }
    return same;
}

static fm_status check_apart(fm_run *run, const fm_table *source, fm_error *err)
{
    bool nest;
    FM_TRY(fm_folders_nest(&nest, &run->arena, (fm_folder){source->root, &source->storage_options},
                           (fm_folder){run->table->root, &run->table->storage_options}, err));
    if (!nest)
        return FM_OK;
    return FM_FAIL(err, FM_INVALID,
                   "%s and %s are one folder, or one lies in the other; copy to another folder",
                   source->root, run->table->root);
}

static fm_status with_parquet(fm_options *out, fm_arena *arena, const fm_options *options,
                              fm_error *err)
{
    *out = (fm_options){0};
    for (size_t i = 0; i < options->count; i++)
        FM_TRY(FM_PUSH(out, arena, options->items[i], err));
    return fm_options_set(out, arena, "file.format", "parquet", err);
}

/* ---- A new table ---- */

/* Whether the option says where the source's files are, or how to reach them. */
static bool stays_behind(fm_option option)
{
    if (strcmp(option.key, FM_DATA_FOLDER_KEY) == 0)
        return option.value[0] == '/' || strchr(option.value, ':') || strstr(option.value, "..");
    return strcmp(option.key, "path") == 0 ||
           strcmp(option.key, "global-index.external-path") == 0 ||
           fm_text_starts_with(option.key, "data-file.external-paths") ||
           fm_storage_is_option(option.key);
}

static fm_status new_options(fm_options *out, fm_run *run, const fm_options *saved, fm_error *err)
{
    const fm_options *given = &run->table->overrides;
    *out = (fm_options){0};
    if (fm_options_get(given, "primary-key") || fm_options_get(given, "partition"))
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "the options primary-key and partition are not supported: a copy has the "
                       "keys of its source");
    for (size_t i = 0; i < saved->count; i++)
        if (!stays_behind(saved->items[i]))
            FM_TRY(FM_PUSH(out, &run->arena, saved->items[i], err));
    for (size_t i = 0; i < given->count; i++)
        FM_TRY(fm_options_set(out, &run->arena, given->items[i].key, given->items[i].value, err));
    return FM_OK;
}

static fm_status plan_table(fm_copy_target *out, fm_run *run, const fm_view *source, fm_error *err)
{
    fm_edited_schema first;
    fm_options options;
    FM_TRY(new_options(&options, run, &source->schema->options, err));
    FM_TRY(fm_schema_restart(&first, &run->arena, source->schema, &options, err));
    out->created = first.schema;
    fm_schema checked = *first.schema;
    FM_TRY(with_parquet(&checked.options, &run->arena, &options, err));
    FM_TRY(fm_blob_columns_check(&checked, err));
    fm_status status = fm_settings_check_all(&checked, err);
    if (status == FM_UNSUPPORTED)
        fm_error_append(err, "; the new table has the source's options, unless --option sets them");
    FM_TRY(status);
    return fm_view_of_new_table(&run->view, run->table, out->created, err);
}

fm_status fm_copy_target_create(fm_copy_target *target, fm_run *run, fm_error *err)
{
    bool won;
    fm_status status = fm_commit_schema(&won, run->table, target->created, err);
    target->created = won ? target->created : NULL;
    return status;
}

/* ---- Whether the columns fit ---- */

static fm_status check_keys(const fm_view *source, const fm_view *target, fm_error *err)
{
    const fm_type *keys[] = {&source->schema->partition, &target->schema->partition};
    bool same = keys[0]->field_count == keys[1]->field_count;
    for (size_t i = 0; same && i < keys[0]->field_count; i++)
        same = strcmp(keys[0]->fields[i].name, keys[1]->fields[i].name) == 0;
    if (same)
        return FM_OK;
    fm_error_set(err, FM_INVALID, "the partition keys differ:");
    for (size_t i = 0; i < FM_COUNT_OF(keys); i++) {
        fm_error_append(err, "%s", i ? ", and the target has" : " the source has");
        for (size_t j = 0; j < keys[i]->field_count; j++)
            fm_error_append(err, "%s '%s'", j ? "," : "", keys[i]->fields[j].name);
        fm_error_append(err, "%s", keys[i]->field_count ? "" : " none");
    }
    fm_error_append(err, "; to partition the rows anew, scan them to a file and append that");
    return FM_INVALID;
}

static const char *blob_content(const fm_schema *schema, const fm_field *field)
{
    fm_option views = {"blob-view-field", fm_options_get(&schema->options, "blob-view-field")};
    if (field->type.kind == FM_VECTOR || fm_schema_is_dedicated(schema, field) ||
        !fm_blob_column_is_inline(&schema->options, field->name))
        return "values";
    bool is_view = views.value && fm_blob_column_is_inline(&(fm_options){&views, 1}, field->name);
    return is_view ? "blob views" : "blob descriptors";
}

static fm_status check_column(const fm_field *from, const fm_schema *source,
                              const fm_schema *target, fm_error *err)
{
    const fm_field *to = fm_schema_field_named(target, from->name);
    if (!to)
        return FM_FAIL(err, FM_INVALID,
                       "the target lacks the column '%s'; add it with `floodmark alter`, as %s",
                       from->name, fm_type_label_of(&from->type).text);
    if (!fm_types_match(&from->type, &to->type))
        return FM_FAIL(err, FM_INVALID,
                       "the column '%s' is %s in the source and %s in the target; to convert the "
                       "rows, scan them to a file and append that",
                       from->name, fm_type_label_of(&from->type).text,
                       fm_type_label_of(&to->type).text);
    if (from->type.nullable && !to->type.nullable)
        return FM_FAIL(err, FM_INVALID,
                       "the column '%s' is NOT NULL in the target only; let it hold nulls with "
                       "`floodmark alter`",
                       from->name);
    if (strcmp(blob_content(source, from), blob_content(target, to)) != 0)
        return FM_FAIL(err, FM_INVALID,
                       "the column '%s' holds %s in the source and %s in the target; give both the "
                       "same blob-descriptor-field and blob-view-field",
                       from->name, blob_content(source, from), blob_content(target, to));
    return FM_OK;
}

static fm_status match_columns(fm_copy_target *out, fm_run *run, const fm_view *source,
                               fm_error *err)
{
    const fm_schema *from = source->schema;
    const fm_type *row = &run->view->schema->row;
    FM_TRY(check_keys(source, run->view, err));
    for (size_t i = 0; i < from->row.field_count; i++)
        FM_TRY(check_column(&from->row.fields[i], from, run->view->schema, err));
    FM_TRY(FM_ARENA_NEW(out->sources, &run->arena, row->field_count, err));
    for (size_t i = 0; i < row->field_count; i++) {
        const fm_field *to = &row->fields[i];
        const fm_field *found = fm_schema_field_named(from, to->name);
        if (!found && !to->type.nullable)
            return FM_FAIL(err, FM_INVALID,
                           "the source lacks the target's NOT NULL column '%s'; let it hold nulls "
                           "with `floodmark alter`",
                           to->name);
        out->sources[i] = found ? *found : (fm_field){-1, to->name, to->type};
    }
    return FM_OK;
}

fm_status fm_copy_target_open(fm_copy_target *out, fm_run *run, const fm_view *source,
                              fm_error *err)
{
    fm_longs schemas;
    fm_longs snapshots;
    *out = (fm_copy_target){0};
    FM_TRY(check_apart(run, source->table, err));
    FM_TRY(fm_table_list_ids(&snapshots, &run->arena, run->table, "snapshot", "snapshot-", err));
    FM_TRY(fm_table_list_ids(&schemas, &run->arena, run->table, "schema", "schema-", err));
    if (!schemas.count && !snapshots.count)
        FM_TRY(plan_table(out, run, source, err));
    FM_TRY(fm_run_load_to_write(run, err));
    fm_status status = match_columns(out, run, source, err);
    FM_TRY(FM_WRAP(err, status, "cannot copy %s to %s", source->table->root, run->table->root));
    fm_view as_parquet = *run->view;
    FM_TRY(with_parquet(&as_parquet.options, &run->arena, &run->view->options, err));
    status = fm_write_target_init(&out->writing, &as_parquet, &run->staging, err);
    out->writing.view = run->view;
    return status;
}

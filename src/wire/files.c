#include "wire/files.h"

#include "wire/record.h"
#include "wire/text.h"

enum {
    LEAST_DATA_FILE_BYTES = 4 + 8 + 8 * 13,
    LEAST_INDEX_FILE_BYTES = 4 + 8 + 8 * 4,
    DELETIONS_FIELD = 4, /* of an index file */
    GLOBAL_FIELD = 6
};

static void show_longs(fm_wire *w, const char *key, const fm_longs *longs)
{
    fm_json *outer = fm_wire_enter(w, key, longs->items ? FM_JSON_ARRAY : FM_JSON_NULL);
    for (size_t i = 0; longs->items && i < longs->count; i++)
        fm_wire_show_long(w, NULL, longs->items[i]);
    fm_wire_leave(w, outer);
}

static void show_stats(fm_wire *w, const char *key, const fm_stats *stats)
{
    fm_json *outer = fm_wire_enter(w, key, FM_JSON_OBJECT);
    fm_wire_show_row(w, "min", stats->min_values);
    fm_wire_show_row(w, "max", stats->max_values);
    show_longs(w, "null_counts", &stats->null_counts);
    fm_wire_leave(w, outer);
}

/* The keys of `floodmark files` come first. */
static void show_data_file(fm_wire *w, const fm_data_file *file)
{
    fm_wire_show_text(w, "name", file->name);
    fm_wire_show_long(w, "first_row_id", file->first_row_id);
    fm_wire_show_long(w, "row_count", file->row_count);
    fm_wire_show_long(w, "size_bytes", file->size_bytes);
    fm_wire_show_long(w, "schema_id", file->schema_id);
    fm_wire_show_long(w, "min_sequence", file->min_sequence);
    fm_wire_show_long(w, "max_sequence", file->max_sequence);
    fm_json_add_names(w->json, w->parent, "write_cols", &file->write_columns);
    show_longs(w, "column_sequences", &file->column_sequences);
    fm_wire_show_long(w, "level", file->level);
    fm_wire_show_long(w, "source", file->source == FM_NULL_INT ? FM_NULL_LONG : file->source);
    fm_wire_show_long(w, "creation_time_ms", file->creation_time_ms);
    fm_wire_show_long(w, "delete_row_count", file->delete_row_count);
    fm_wire_show_text(w, "external_path", file->external_path);
    fm_json_add_names(w->json, w->parent, "extra_files", &file->extra_files);
    fm_wire_show_hex(w, "embedded_index", file->embedded_index);
    fm_wire_show_row(w, "min_key", file->min_key);
    fm_wire_show_row(w, "max_key", file->max_key);
    show_stats(w, "key_stats", &file->key_stats);
    show_stats(w, "value_stats", &file->value_stats);
    fm_json_add_names(w->json, w->parent, "stats_cols", &file->stats_columns);
}

void fm_wire_data_file(fm_wire *w, fm_data_file *file)
{
    const fm_avro_field *record = &fm_data_file_record;
    const fm_record_cut cuts[] = {{record->members, w->layout->file_fields}, {0}};
    fm_wire_record(w, "data file", record, cuts, file);
    if (fm_wire_describes(w)) {
        show_data_file(w, file);
    } else if (fm_wire_writes(w)) {
        if (file->column_sequences.items && w->layout->file_fields < record->member_count)
            fm_wire_note(w, "the column watermarks were dropped, since this version cannot hold "
                            "them; that is safe, but indexes may be rebuilt needlessly");
    } else if (file->source != FM_NULL_INT && file->source != FM_SOURCE_APPEND &&
               file->source != FM_SOURCE_COMPACT) {
        FM_WIRE_FAIL(w, FM_CORRUPT, "the data file %s has the unknown source %d", file->name,
                     file->source);
    } else {
        (void)FM_WIRE_TRY(w, FM_PUSH(&w->files, w->arena, file, w->err));
    }
}

static void visit_data_file(fm_wire *w, void *item)
{
    fm_json *outer = fm_wire_enter(w, NULL, FM_JSON_OBJECT);
    fm_wire_data_file(w, item);
    fm_wire_leave(w, outer);
}

void fm_wire_data_files(fm_wire *w, const char *key, fm_data_files *files)
{
    FM_WIRE_LIST(w, key, files, LEAST_DATA_FILE_BYTES, visit_data_file);
}

static void show_global_index(fm_wire *w, const fm_global_index *global)
{
    fm_wire_show_long(w, "first_row_id", global->first_row_id);
    fm_wire_show_long(w, "last_row_id", global->last_row_id);
    fm_wire_show_long(w, "field_id", global->field_id);
    const fm_ints *extra = &global->extra_field_ids;
    fm_json *outer =
        fm_wire_enter(w, "extra_field_ids", extra->items ? FM_JSON_ARRAY : FM_JSON_NULL);
    for (size_t i = 0; extra->items && i < extra->count; i++)
        fm_wire_show_long(w, NULL, extra->items[i]);
    fm_wire_leave(w, outer);
    fm_wire_show_hex(w, "index_meta", global->index_meta);
    fm_wire_show_hex(w, "source_meta", global->source_meta);
}

static void show_index_file(fm_wire *w, const fm_index_entry *entry)
{
    fm_json *outer = fm_wire_enter(w, NULL, FM_JSON_OBJECT);
    fm_wire_show_text(w, "name", entry->name);
    fm_wire_show_text(w, "type", entry->type);
    fm_wire_show_long(w, "row_count", entry->row_count);
    fm_wire_show_long(w, "size_bytes", entry->size_bytes);
    fm_wire_show_text(w, "external_path", entry->external_path);
    fm_json *object =
        fm_wire_enter(w, "deletion_vectors", entry->deletions.items ? FM_JSON_ARRAY : FM_JSON_NULL);
    for (size_t i = 0; entry->deletions.items && i < entry->deletions.count; i++) {
        const fm_deletion_ref *ref = &entry->deletions.items[i];
        fm_json *list = fm_wire_enter(w, NULL, FM_JSON_OBJECT);
        fm_wire_show_text(w, "data_file", ref->data_file);
        fm_wire_show_long(w, "offset", ref->offset);
        fm_wire_show_long(w, "size_bytes", ref->size_bytes);
        fm_wire_show_long(w, "cardinality", ref->cardinality);
        fm_wire_leave(w, list);
    }
    fm_wire_leave(w, object);
    fm_wire_enter(w, "global_index", entry->global ? FM_JSON_OBJECT : FM_JSON_NULL);
    if (entry->global)
        show_global_index(w, entry->global);
    fm_wire_leave(w, outer);
}

static void visit_index_file(fm_wire *w, void *item)
{
    fm_index_entry *entry = item;
    const fm_avro_field *fields = fm_index_file_record.members;
    fm_index_layout layout = w->layout->index;
    const fm_record_cut cuts[] = {
        {fields, layout.fields},
        {fields[DELETIONS_FIELD].members->members, layout.deletion_fields},
        {fields[GLOBAL_FIELD].members, layout.global_fields},
        {0},
    };
    if (fm_wire_reads(w))
        *entry = (fm_index_entry){FM_INDEX_MANIFEST_VERSION, FM_ENTRY_ADD, w->partition};
    fm_wire_record(w, "index file", &fm_index_file_record, cuts, entry);
    if (fm_wire_describes(w))
        show_index_file(w, entry);
}

void fm_wire_index_files(fm_wire *w, const char *key, fm_index_entries *entries)
{
    FM_WIRE_LIST(w, key, entries, LEAST_INDEX_FILE_BYTES, visit_index_file);
}

static void visit_deletion_file(fm_wire *w, void *item)
{
    fm_deletion_file *file = item;
    if (!fm_wire_present(w, NULL, file->path != NULL))
        return;
    fm_json *outer = fm_wire_enter(w, NULL, FM_JSON_OBJECT);
    fm_wire_utf(w, "path", &file->path);
    fm_wire_i64(w, "offset", &file->offset);
    fm_wire_i64(w, "size_bytes", &file->size_bytes);
    if (w->layout->format != FM_WIRE_DATA_SPLIT || fm_wire_since(w, 4))
        fm_wire_i64(w, NULL, &file->cardinality);
    else if (fm_wire_reads(w))
        file->cardinality = -1;
    fm_wire_show_long(w, "cardinality", file->cardinality == -1 ? FM_NULL_LONG : file->cardinality);
    fm_wire_leave(w, outer);
}

void fm_wire_deletion_files(fm_wire *w, const char *key, fm_deletion_files *files)
{
    /* Unlike its other flags, Java takes only 1 for true here. */
    uint64_t flag = fm_wire_peek(w, 1);
    if (flag > 1)
        FM_WIRE_FAIL(w, FM_CORRUPT, "at byte %zu, a list of deletion files has the flag %" PRIu64,
                     w->in.offset, flag);
    if (fm_wire_present(w, key, files->items != NULL))
        FM_WIRE_LIST(w, key, files, 1, visit_deletion_file);
}

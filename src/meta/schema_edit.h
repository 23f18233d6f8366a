/* Making a table's next schema. The edit is made in the JSON of the one before, so that comments,
 * default values and keys that we do not know stay as they are. */
#ifndef FM_META_SCHEMA_EDIT_H
#define FM_META_SCHEMA_EDIT_H

#include "meta/schema.h"

typedef enum fm_edit_kind {
    FM_EDIT_ADD_COLUMN,
    FM_EDIT_RENAME_COLUMN,
    FM_EDIT_DROP_COLUMN,
    FM_EDIT_SET_TYPE,
    FM_EDIT_SET_OPTION,
    FM_EDIT_RESET_OPTION
} fm_edit_kind;

typedef struct fm_schema_edit {
    fm_edit_kind kind;
    const char *name;  /* a column, a ROW's member as `column.member`, or an option's key */
    const char *value; /* the type, the new name or the option's value */
} fm_schema_edit;

typedef struct fm_edited_schema {
    const fm_schema *schema; /* null if the edit changes nothing */
    const fm_field *column;  /* of the schema before: the column that was edited, if any */
} fm_edited_schema;

/* Refuses what Paimon would refuse of a column, and any change of
 * type that could lose a value. */
fm_status fm_schema_apply_edit(fm_edited_schema *out, fm_arena *arena, const fm_schema *before,
                               const fm_schema_edit *edit, fm_error *err);

/* The same schema as schema 0 of another table, with other options. */
fm_status fm_schema_restart(fm_edited_schema *out, fm_arena *arena, const fm_schema *before,
                            const fm_options *options, fm_error *err);

#endif

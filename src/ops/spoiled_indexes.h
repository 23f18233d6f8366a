/* Paimon would misread the indexes of a column that has been dropped, or retyped so that its keys
 * differ. A change of schema spoils them, and a rollback can bring spoiled ones back. */
#ifndef FM_OPS_SPOILED_INDEXES_H
#define FM_OPS_SPOILED_INDEXES_H

#include "table/commit.h"

/* `column` is of an earlier schema. */
bool fm_schema_spoils_indexes(const fm_schema *schema, const fm_field *column);

/* Removes every index that has the column, which need not be in the parent's schema. */
void fm_attempt_remove_indexes_of(fm_attempt *attempt, int32_t field_id);

#endif

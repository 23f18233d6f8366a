/* A REST catalog may keep a table's snapshots itself. The folder then looks like a table that has
 * no commits, and a snapshot written there would start a second history that nobody reads. */
#ifndef FM_TABLE_CATALOG_SIGNS_H
#define FM_TABLE_CATALOG_SIGNS_H

#include "table/table.h"

/* For a folder that showed no snapshot: FM_UNSUPPORTED if its manifests prove that one was
 * committed, and FM_CORRUPT if only LATEST does. The files of first commits that are running or
 * were killed do not. */
fm_status fm_check_no_hidden_history(const fm_table *table, fm_error *err);

#endif

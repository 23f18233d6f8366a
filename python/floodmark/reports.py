"""What the methods return: the objects that the command prints with --json."""

from typing import Literal, TypedDict


class _Noted(TypedDict):
    notes: list[str]


class _Written(_Noted):
    dry_run: bool


class _Committed(_Written):
    snapshot: int | None


class _Rows(TypedDict):
    first_row_id: int
    last_row_id: int


class Column(TypedDict):
    id: int
    name: str
    type: str


class _Schema(TypedDict):
    columns: list[Column]
    partition_by: list[str]
    options: dict[str, str]


class Create(_Schema, _Written):
    pass


class RefreshedRange(_Rows):
    column: str
    type: str
    partition: str
    action: Literal["built", "rebuilt", "kept", "verified", "stale"]
    reason: str | None


class Refresh(_Committed):
    rows_indexed: int
    rows_compared: int
    ranges_built: int
    ranges_rebuilt: int
    ranges_kept: int
    ranges_restamped: int
    ranges_stale: int
    ranges: list[RefreshedRange]


class Removed(TypedDict):
    rows_removed: int
    files_removed: int
    ranges_dropped: int
    partitions: list[str]


class Overwritten(Removed):
    refresh: Refresh


class Append(_Committed):
    rows_appended: int
    files_written: int
    bytes_written: int
    created: Create | None
    overwritten: Overwritten | None


class Update(_Committed):
    rows_updated: int
    rows_changed: int
    rows_inserted: int
    keys_unmatched: int
    files_written: int
    ranges_dropped: int
    refresh: Refresh


class Delete(_Committed):
    rows_deleted: int
    groups: int


class _Rewritten(_Committed):
    files_in: int
    files_out: int
    bytes_in: int
    bytes_copied: int
    bytes_encoded: int
    refresh: Refresh


class Copy(_Rewritten):
    source_snapshot: int | None
    rows_copied: int
    rows_hidden: int
    rows_left_out: int
    ranges_carried: int
    created: Create | None
    overwritten: Removed


class Alter(_Schema, _Committed):
    changed: bool
    schema_id: int
    ranges_dropped: int
    refresh: Refresh


class DropIndex(_Committed):
    ranges_dropped: int


class Compact(_Rewritten):
    ranges_restamped: int
    rows_removed: int
    rows_renumbered: int
    ranges_dropped: int


class Orphan(TypedDict):
    path: str
    size_bytes: int
    modified_ms: int


class Orphans(TypedDict):
    files: list[Orphan]
    too_recent: int


class Expire(_Written):
    orphans: Orphans | None
    snapshots_expired: int
    earliest_snapshot: int | None
    files_deleted: int


class Maintain(_Written):
    refresh: Refresh
    compact: Compact
    expire: Expire


class PlannedMaintenance(_Written):
    refresh: Refresh | None
    compact: Compact | None
    expire: Expire | None


class IndexRange(_Rows):
    column: str
    type: str
    partition: str
    stamp: int | None
    state: Literal["fresh", "stale", "unknown", "unindexed"]
    reason: str | None
    files: list[str]


class Status(_Schema, _Noted):
    location: str
    snapshot: int | None
    rows: int
    rows_deleted: int
    files: int
    size_bytes: int
    partitions: int
    indexes: list[IndexRange]
    needs_maintenance: bool | None
    maintain: PlannedMaintenance | None


class DataFile(TypedDict):
    name: str
    partition: str
    first_row_id: int
    row_count: int
    size_bytes: int
    schema_id: int
    min_sequence: int
    max_sequence: int
    external_path: str | None
    write_cols: list[str] | None
    column_sequences: list[int] | None
    watermarks: dict[str, int]


class Lookup(_Rows):
    column: str
    type: str | None
    used: bool
    rows_matched: int | None
    reason: str | None


class Explain(_Noted):
    snapshot: int | None
    rows: int
    rows_deleted: int
    groups: int
    groups_pruned: int
    rows_pruned: int
    rows_to_read: int
    lookups: list[Lookup]


class Fault(TypedDict):
    kind: str
    file: str | None
    message: str
    remedy: str
    used_by: str | None


class Checked(TypedDict):
    snapshots: int
    tags: int
    branches: int
    schemas: int
    manifests: int
    data_files: int
    index_files: int
    other_files: int
    deletion_vectors: int
    bytes: int
    rows_decoded: int
    ranges_compared: int


class Verify(_Noted):
    ok: bool
    deep: bool
    faults: list[Fault]
    checked: Checked


class Snapshot(TypedDict):
    id: int
    time: str | None
    time_ms: int | None
    kind: str | None
    operation: str | None
    schema_id: int | None
    rows_added: int | None
    files_added: int | None
    files_removed: int | None
    tags: list[str]
    expired: bool


class CreateTag(_Committed):
    tag: str


class DropTag(CreateTag):
    files_deleted: int


class Rollback(_Committed):
    rolled_back_to: int
    rows: int
    discarded: list[Snapshot]
    ranges_dropped: int
    ranges_built: int


class _Task(_Written):
    work: Literal["compact", "index"]


class TaskPlan(_Task):
    plan: str | None
    base_snapshot: int | None
    tasks: int
    max_replans: int
    compact: Compact | None
    refresh: Refresh | None


class TaskRun(_Task):
    plan: str | None
    base_snapshot: int | None
    files_written: int
    bytes_written: int


class TaskCommit(_Task):
    snapshot: int | None
    results_used: int
    results_committed_before: int
    results_duplicate: int
    results_overtaken: int
    compact: Compact | None
    refresh: Refresh | None


class Recode(_Noted):
    size_bytes: int

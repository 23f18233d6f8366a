"""A table, with a method for each command."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, NamedTuple, Self, cast

from . import _arguments as take
from . import reports, sql
from ._arguments import Names, StrPath, TableOptions
from ._input import Data, sources_of
from ._scan import Scan
from ._sessions import Options, Sessions

_CHANGES = ("add_column", "rename_column", "drop_column", "set_type", "set_option", "reset_option")


class Plan(NamedTuple):
    tasks: list[bytes]
    report: reports.TaskPlan


class TaskResult(NamedTuple):
    data: bytes
    report: reports.TaskRun


def open(
    path: StrPath,
    *,
    allow_missing: bool = False,
    options: TableOptions | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    temporary_folder: StrPath | None = None,
) -> "Table":
    """The table in a folder, or at an s3:// URL.

    With `allow_missing`, `append` or `create` can make it. `options` are saved in a table that is
    made so, and otherwise hold for this object only. `threads` and `memory` (bytes, or "2G") are
    for each running call.
    """
    context = {
        "threads": take.positive(threads, "threads"),
        "memory_bytes": take.size_bytes(memory),
        "temporary_folder": take.location_of(temporary_folder) if temporary_folder else None,
    }
    opening = {"options": take.option_pairs(options), "allow_missing": allow_missing}
    sessions = Sessions(take.location_of(path), context, opening)
    sessions.connect()
    return Table(sessions)


class Table:
    """A table's location, from `floodmark.open`. Each call reads the table's newest state.

    It can be shared between threads, used after a fork, and pickled. With `dry_run`, a method
    reports what it would do and writes nothing. `where` is SQL; for maintenance and `copy` it names
    partitions.
    """

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def __repr__(self) -> str:
        return f"<floodmark.Table {self.location!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def location(self) -> str:
        return self._sessions.location

    def close(self) -> None:
        """Frees idle threads and connections now. A later call makes new ones."""
        self._sessions.close()

    # Rows

    def create(
        self, schema: str, *, partition_by: Names = (), dry_run: bool = False
    ) -> reports.Create:
        """Creates the table, empty. `schema` is like "id BIGINT NOT NULL, name STRING"."""
        keys = take.names(partition_by or None, "partition_by")
        report = self._call("create", columns=schema, partition_by=keys, dry_run=dry_run)
        return cast(reports.Create, report)

    def append(
        self,
        data: Data,
        *,
        overwrite: bool = False,
        partition_by: Names = (),
        dry_run: bool = False,
    ) -> reports.Append:
        """Adds Arrow data, a file or a list of those, in one commit. Columns match by name.

        `overwrite` replaces the partitions that the input has rows for, or all of an unpartitioned
        table. `partition_by` is for a table that is missing.
        """
        keys = take.names(partition_by or None, "partition_by")
        options = {
            "overwrite": take.flag(overwrite, "overwrite"),
            "partition_by": keys,
            "dry_run": dry_run,
        }
        report = self._sessions.call("append", options, sources=sources_of(data))
        return cast(reports.Append, report)

    def update(
        self,
        data: Data | None = None,
        *,
        key: Names | None = None,
        insert_missing: bool = False,
        set: Mapping[str, sql.Value] | None = None,
        where: str | None = None,
        defer_refresh: bool = False,
        dry_run: bool = False,
    ) -> reports.Update:
        """Gives the rows whose `key` matches a row of `data` that row's other columns, or gives the
        rows that match `where` the values in `set`. Only changed columns are written."""
        pairs = (set or {}).items()
        options = {
            "keys": take.names(key, "key"),
            "insert_missing": take.flag(insert_missing, "insert_missing"),
            "assignments": tuple(f"{sql.name(name)} = {sql.literal(to)}" for name, to in pairs),
            "where": where,
            "defer_refresh": defer_refresh,
            "dry_run": dry_run,
        }
        sources = [] if data is None else sources_of(data)
        return cast(reports.Update, self._sessions.call("update", options, sources=sources))

    def delete(self, where: str, *, dry_run: bool = False) -> reports.Delete:
        """Hides the matching rows. The table needs the option deletion-vectors.enabled."""
        return cast(reports.Delete, self._call("delete", where=where, dry_run=dry_run))

    def copy(
        self,
        target: "StrPath | Table",
        *,
        where: str | None = None,
        snapshot: int | None = None,
        tag: str | None = None,
        dry_run: bool = False,
    ) -> reports.Copy:
        """Copies the rows and indexes into a new table, or over the same partitions of another.

        A Table as the target brings its own options; a path gets this table's options for S3.
        """
        if isinstance(target, Table):
            location, pairs = target.location, target._sessions.opening["options"]
        else:
            location, own = take.location_of(target), self._sessions.opening["options"]
            pairs = tuple(pair for pair in own if "s3" in pair.partition("=")[0].lower())
        options = take.version(snapshot, tag) | {"where": where, "dry_run": dry_run}
        opening = {"options": pairs, "allow_missing": True}
        report = self._sessions.call("copy", options, opening, text=os.fsencode(location))
        return cast(reports.Copy, report)

    def scan(
        self,
        columns: Names | None = None,
        where: str | None = None,
        *,
        snapshot: int | None = None,
        tag: str | None = None,
        limit: int | None = None,
        no_index: bool = False,
    ) -> Scan:
        """The matching rows, in row-id order. Nothing is read until the result is."""
        options = {
            "columns": take.names(columns, "columns"),
            "where": where,
            "limit": limit,
            "has_limit": limit is not None,
            "no_index": no_index,
        }
        return Scan(self._sessions, options | take.version(snapshot, tag))

    # The schema. No data is rewritten, and a ROW's member is named "column.member".

    def add_column(self, name: str, type: str, *, dry_run: bool = False) -> reports.Alter:
        return self._alter("add_column", name, type, dry_run)

    def rename_column(self, name: str, new_name: str, *, dry_run: bool = False) -> reports.Alter:
        return self._alter("rename_column", name, new_name, dry_run)

    def drop_column(self, name: str, *, dry_run: bool = False) -> reports.Alter:
        return self._alter("drop_column", name, None, dry_run)

    def set_type(self, name: str, type: str, *, dry_run: bool = False) -> reports.Alter:
        """Widens a column to a type that holds all of the old one's values."""
        return self._alter("set_type", name, type, dry_run)

    def set_option(
        self, key: str, value: str | int | bool, *, dry_run: bool = False
    ) -> reports.Alter:
        return self._alter("set_option", key, take.option_text(value), dry_run)

    def reset_option(self, key: str, *, dry_run: bool = False) -> reports.Alter:
        return self._alter("reset_option", key, None, dry_run)

    # Indexes and maintenance

    def create_index(
        self,
        column: str,
        *,
        type: str | None = None,
        rebuild: bool = False,
        merge: bool = False,
        where: str | None = None,
        dry_run: bool = False,
    ) -> reports.Refresh:
        """Builds a "btree" (the default) or a "bitmap", or refreshes the one that is there."""
        request = _index_request(column, type, rebuild, merge, where, dry_run)
        return cast(reports.Refresh, self._call("create_index", **request))

    def refresh_index(
        self,
        column: str | None = None,
        *,
        type: str | None = None,
        rebuild: bool = False,
        merge: bool = False,
        where: str | None = None,
        dry_run: bool = False,
    ) -> reports.Refresh:
        """Indexes new rows, and rebuilds the ranges whose values have changed."""
        request = _index_request(column, type, rebuild, merge, where, dry_run)
        return cast(reports.Refresh, self._call("refresh_index", **request))

    def drop_index(
        self,
        column: str,
        *,
        type: str | None = None,
        where: str | None = None,
        dry_run: bool = False,
    ) -> reports.DropIndex:
        report = self._call("drop_index", column=column, type=type, where=where, dry_run=dry_run)
        return cast(reports.DropIndex, report)

    def compact(
        self,
        *,
        full: bool = False,
        materialize_deletions: bool = False,
        where: str | None = None,
        dry_run: bool = False,
    ) -> reports.Compact:
        """Folds update files and small neighbours into whole files. Fresh indexes stay fresh."""
        options = _compaction(full, materialize_deletions, where)
        return cast(reports.Compact, self._call("compact", **options, dry_run=dry_run))

    def expire(
        self,
        *,
        retain: int | None = None,
        older_than: timedelta | str | None = None,
        orphans: bool = False,
        orphans_older_than: timedelta | str | None = None,
        dry_run: bool = False,
    ) -> reports.Expire:
        """Deletes old snapshots, and the files that only they use.

        `orphans` also deletes the files that nothing refers to, once they are a day old.
        """
        options = take.retention(retain, older_than, orphans, orphans_older_than)
        return cast(reports.Expire, self._call("expire", **options, dry_run=dry_run))

    def maintain(
        self,
        *,
        full: bool = False,
        materialize_deletions: bool = False,
        retain: int | None = None,
        older_than: timedelta | str | None = None,
        orphans: bool = False,
        orphans_older_than: timedelta | str | None = None,
        where: str | None = None,
        dry_run: bool = False,
    ) -> reports.Maintain:
        """Refreshes, compacts and expires. Each step commits alone."""
        options = take.retention(retain, older_than, orphans, orphans_older_than)
        options |= _compaction(full, materialize_deletions, where)
        return cast(reports.Maintain, self._call("maintain", **options, dry_run=dry_run))

    # Looking

    def status(self, *, snapshot: int | None = None, tag: str | None = None) -> reports.Status:
        """Sizes, each index range's state with its reason, and what maintenance would do."""
        return cast(reports.Status, self._look("status", snapshot, tag))

    def status_page(self) -> str:
        """The status and files as one HTML page that needs no network."""
        pieces: list[bytes] = []
        self._sessions.call("status_page", write=pieces.append)
        return b"".join(pieces).decode(errors="replace")

    def files(
        self, *, snapshot: int | None = None, tag: str | None = None
    ) -> list[reports.DataFile]:
        """The live data files in row-id order, with their watermarks."""
        return cast(list[reports.DataFile], self._look("files", snapshot, tag))

    def verify(
        self, *, deep: bool = False, snapshot: int | None = None, tag: str | None = None
    ) -> reports.Verify:
        """Checks every file. Faults are not raised: look at "ok" and "faults"."""
        return cast(reports.Verify, self._call("verify", **take.version(snapshot, tag), deep=deep))

    # History

    def snapshots(self) -> list[reports.Snapshot]:
        return cast(list[reports.Snapshot], self._call("snapshots"))

    def create_tag(
        self, name: str, *, snapshot: int | None = None, dry_run: bool = False
    ) -> reports.CreateTag:
        """Names a snapshot, by default the newest, and keeps it through expiry."""
        snapshot = take.positive(snapshot, "snapshot")
        report = self._call("create_tag", name=name, snapshot=snapshot, dry_run=dry_run)
        return cast(reports.CreateTag, report)

    def drop_tag(self, name: str, *, dry_run: bool = False) -> reports.DropTag:
        return cast(reports.DropTag, self._call("drop_tag", name=name, dry_run=dry_run))

    def rollback(
        self, *, snapshot: int | None = None, tag: str | None = None, dry_run: bool = False
    ) -> reports.Rollback:
        """Discards the later snapshots and their tags. Stop other writers first."""
        report = self._call("rollback", **take.version(snapshot, tag), dry_run=dry_run)
        return cast(reports.Rollback, report)

    # Tasks: plan here, run each anywhere, and commit the results

    def plan_compaction(
        self, *, full: bool = False, where: str | None = None, dry_run: bool = False
    ) -> Plan:
        return self._plan("plan_compaction", {"full": full, "where": where, "dry_run": dry_run})

    def plan_index(
        self,
        column: str,
        *,
        type: str | None = None,
        rebuild: bool = False,
        merge: bool = False,
        where: str | None = None,
        dry_run: bool = False,
    ) -> Plan:
        request = _index_request(column, type, rebuild, merge, where, dry_run)
        return self._plan("plan_index", request)

    def plan_refresh(
        self,
        column: str | None = None,
        *,
        type: str | None = None,
        rebuild: bool = False,
        merge: bool = False,
        where: str | None = None,
        dry_run: bool = False,
    ) -> Plan:
        request = _index_request(column, type, rebuild, merge, where, dry_run)
        return self._plan("plan_refresh", request)

    def run_task(
        self, task: bytes, *, version: int | None = None, dry_run: bool = False
    ) -> TaskResult:
        """Writes a task's files, and commits nothing. Running it twice does no harm."""
        pieces: list[bytes] = []
        options = {"version": take.positive(version, "version"), "dry_run": dry_run}
        report = self._sessions.call("run_task", options, buffers=[task], write=pieces.append)
        return TaskResult(b"".join(pieces), report)

    def commit_results(
        self,
        results: Iterable[bytes | TaskResult],
        *,
        skip_overtaken: bool = False,
        version: int | None = None,
        dry_run: bool = False,
    ) -> reports.TaskCommit:
        """Commits the results of tasks as one snapshot. With `skip_overtaken`, a result whose
        files another writer has changed is left out, and is no conflict."""
        buffers = [each.data if isinstance(each, TaskResult) else each for each in results]
        options = {
            "skip_overtaken": take.flag(skip_overtaken, "skip_overtaken"),
            "version": take.positive(version, "version"),
            "dry_run": dry_run,
        }
        report = self._sessions.call("commit_results", options, buffers=buffers)
        return cast(reports.TaskCommit, report)

    def _call(self, function: str, /, **options: object) -> Any:
        return self._sessions.call(function, options)

    def _alter(self, change: str, name: str, value: str | None, dry_run: bool) -> reports.Alter:
        code = take.choice(change, _CHANGES, "the change")
        report = self._call("alter", change=code, name=name, value=value, dry_run=dry_run)
        return cast(reports.Alter, report)

    def _look(self, function: str, snapshot: int | None, tag: str | None) -> Any:
        if snapshot is None and tag is None:
            return self._call(function)
        return self._call(f"{function}_at", **take.version(snapshot, tag))

    def _plan(self, function: str, options: Options) -> Plan:
        tasks: list[bytes] = []
        report = self._sessions.call(function, options, write=tasks.append)
        return Plan(tasks, report)


def _compaction(full: bool, materialize_deletions: bool, where: str | None) -> Options:
    materializes = take.flag(materialize_deletions, "materialize_deletions")
    return {"full": full, "materialize_deletions": materializes, "where": where}


def _index_request(
    column: str | None,
    type: str | None,
    rebuild: bool,
    merge: bool,
    where: str | None,
    dry_run: bool,
) -> Options:
    return {
        "column": column,
        "type": type,
        "rebuild": rebuild,
        "merge": merge,
        "where": where,
        "dry_run": dry_run,
    }

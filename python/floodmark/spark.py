"""Maintenance on a Spark cluster: the driver plans, executors run the tasks, the driver commits.

Each function does the work of a table's method, and returns the same report. `table` is a Table,
a path, an s3:// URL, or a name in Spark's catalog. `task_memory` is for each running task.
`tasks_per_commit` bounds the work that a failure can waste. Importing this needs no PySpark.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _arguments as take
from . import _spark_catalog, _spark_tasks, errors, reports
from ._arguments import StrPath
from ._rounds import Job, standing
from ._table import Table, open

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["compact", "create_index", "maintain", "refresh"]

_TASK_MEMORY = "256M"
_TASKS_PER_COMMIT = 10_000
# After any other, an old snapshot may be the way back, or tell whether a commit has landed.
_LETS_EXPIRY_RUN = (
    errors.ConflictError,
    errors.OutOfMemoryError,
    errors.StorageError,
    errors.UnsupportedError,
)


def maintain(
    spark: "SparkSession",
    table: Table | StrPath,
    *,
    full: bool = False,
    retain: int | None = None,
    older_than: timedelta | str | None = None,
    orphans: bool = False,
    orphans_older_than: timedelta | str | None = None,
    where: str | None = None,
    dry_run: bool = False,
    task_memory: int | str = _TASK_MEMORY,
    tasks_per_commit: int = _TASKS_PER_COMMIT,
) -> reports.Maintain:
    """Refreshes and compacts on the executors, and then expires on the driver."""
    retention: dict[str, Any] = {
        "retain": retain,
        "older_than": older_than,
        "orphans": orphans,
        "orphans_older_than": orphans_older_than,
    }
    with _opened(spark, table) as ours:
        refresher = _job(spark, ours, "refresh", task_memory, tasks_per_commit)
        compactor = _job(spark, ours, "compact", task_memory, tasks_per_commit)
        # What a later step would refuse is refused before the first one commits.
        planned = ours.maintain(full=full, where=where, dry_run=True, **retention)
        if dry_run:
            return planned
        with standing("the refresh before it", refreshed_as := []):
            with _expiring_after_failure(ours, retention):
                refreshed = refresher.refresh(lambda: ours.plan_refresh(where=where))
                refreshed_as += refresher.snapshots
                compacted = compactor.compact(full=full, where=where)
            with standing("the compaction before it", compactor.snapshots):
                expired = ours.expire(**retention)
    return planned | {
        "refresh": refreshed,
        "compact": compacted,
        "expire": expired,
        "dry_run": False,
    }


def compact(
    spark: "SparkSession",
    table: Table | StrPath,
    *,
    full: bool = False,
    where: str | None = None,
    dry_run: bool = False,
    task_memory: int | str = _TASK_MEMORY,
    tasks_per_commit: int = _TASKS_PER_COMMIT,
) -> reports.Compact:
    """Folds update files and small neighbours into whole files. Fresh indexes stay fresh."""
    with _opened(spark, table) as ours:
        job = _job(spark, ours, "compact", task_memory, tasks_per_commit)
        if dry_run:
            return ours.compact(full=full, where=where, dry_run=True)
        return job.compact(full=full, where=where)


def refresh(
    spark: "SparkSession",
    table: Table | StrPath,
    column: str | None = None,
    *,
    type: str | None = None,
    rebuild: bool = False,
    merge: bool = False,
    where: str | None = None,
    dry_run: bool = False,
    task_memory: int | str = _TASK_MEMORY,
    tasks_per_commit: int = _TASKS_PER_COMMIT,
) -> reports.Refresh:
    """Indexes new rows, and rebuilds the ranges whose values have changed."""
    request: dict[str, Any] = {"type": type, "rebuild": rebuild, "merge": merge, "where": where}
    with _opened(spark, table) as ours:
        job = _job(spark, ours, "refresh", task_memory, tasks_per_commit)
        if dry_run:
            return ours.refresh_index(column, dry_run=True, **request)
        return job.refresh(lambda: ours.plan_refresh(column, **request))


def create_index(
    spark: "SparkSession",
    table: Table | StrPath,
    column: str,
    *,
    type: str | None = None,
    where: str | None = None,
    dry_run: bool = False,
    task_memory: int | str = _TASK_MEMORY,
) -> reports.Refresh:
    """Builds a "btree" (the default) or a "bitmap".

    A plan's results are committed at once, since Paimon may leave out the rows that an index lacks.
    """
    with _opened(spark, table) as ours:
        job = _job(spark, ours, "index", task_memory, None)
        if dry_run:
            return ours.create_index(column, type=type, where=where, dry_run=True)
        return job.refresh(lambda: ours.plan_index(column, type=type, where=where))


@contextmanager
def _opened(spark: "SparkSession", table: Table | StrPath) -> Iterator[Table]:
    if isinstance(table, Table):
        yield table
    elif not isinstance(table, str) or os.sep in table or Path(table).is_dir():
        with open(table) as ours:
            yield ours
    else:
        with open(_spark_catalog.location_of(spark, table)) as ours:
            yield ours


def _job(
    spark: "SparkSession", table: Table, work: str, memory: int | str, tasks_per_commit: int | None
) -> Job:
    if not hasattr(spark, "sparkContext"):
        raise errors.UnsupportedError(
            "the session has no SparkContext, as under Spark Connect; submit the job to the cluster"
        )
    worker = _spark_tasks.Worker(table._sessions, take.size_bytes(memory))
    description = f"Floodmark: {work} {table.location}"
    run = partial(_spark_tasks.run, spark.sparkContext, worker, description)
    return Job(table, run, take.positive(tasks_per_commit, "tasks_per_commit"))


@contextmanager
def _expiring_after_failure(table: Table, retention: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except _LETS_EXPIRY_RUN as failure:
        try:
            outcome = f"still ran: {table.expire(**retention)['snapshots_expired']} expired"
        except errors.Error as second:
            outcome = f"failed too: {second}"
        failure.args = (f"{failure} (the expiry {outcome})",)
        raise

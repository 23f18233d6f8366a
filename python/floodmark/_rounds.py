"""Maintenance through tasks: plan, have them run elsewhere, commit, and plan again what another
writer overtook. It knows nothing of who runs the tasks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

from . import reports
from ._table import Plan, Table
from .errors import ConflictError, Error

# Gives each task's result, or None if the table has moved on since the plan.
Runner = Callable[[Sequence[bytes]], list[bytes | None]]

_MOST_REPLANS = 5
# A commit that loses its race may find, on the next snapshot, that most results still apply.
_COMMIT_TRIES = 3


@contextmanager
def standing(step: str, snapshots: Sequence[int | None]) -> Iterator[None]:
    """Makes a failure name the commits before it, as `snapshots` lists them by then."""
    try:
        yield
    except Error as failure:
        if ids := [str(each) for each in snapshots if each]:
            which = f"snapshot{'s' if len(ids) > 1 else ''} {', '.join(ids)}"
            failure.args = (f"{failure} ({step} stands, as {which})",)
        raise


@dataclass
class Job:
    """One refresh or one compaction."""

    table: Table
    run: Runner
    tasks_per_commit: int | None  # None: all
    commits: list[reports.TaskCommit] = field(default_factory=list)
    snapshots: list[int] = field(default_factory=list)
    overtaken_count: int = 0

    def compact(self, *, full: bool, where: str | None) -> reports.Compact:
        def plan(is_first: bool) -> Plan:
            return self.table.plan_compaction(full=full, where=where)

        with standing("the compaction's earlier work", self.snapshots):
            planned = self._finish(plan)["compact"]
            assert planned is not None
            parts = [commit["compact"] for commit in self.commits if commit["compact"]]
            notes = planned["notes"]
            # The blob and vector files of dropped columns go in a commit that needs no task.
            left = self.table.compact(full=full, where=where, dry_run=True)
            if left["files_in"] and not left["files_out"]:
                parts.append(self.table.compact(full=full, where=where))
                self.snapshots += filter(None, [parts[-1]["snapshot"]])
                notes = parts[-1]["notes"]
        report = self._total(planned, parts, notes)
        report["refresh"] = planned["refresh"] | {"dry_run": False}
        return cast(reports.Compact, report)

    def refresh(self, plan: Callable[[bool], Plan]) -> reports.Refresh:
        """`plan` is told whether it makes the first plan."""
        with standing("the refresh's earlier work", self.snapshots):
            planned = self._finish(plan)["refresh"]
        assert planned is not None
        parts = [commit["refresh"] for commit in self.commits if commit["refresh"]]
        done = [each for part in parts for each in part["ranges"]]
        places = set(map(_place, done))
        left = [
            each
            for each in planned["ranges"]
            if each["action"] in ("kept", "stale") and _place(each) not in places
        ]
        report = self._total(planned, parts, planned["notes"])
        report["ranges"] = left + done
        report["ranges_kept"] += sum(each["action"] == "kept" for each in left)
        report["ranges_stale"] += sum(each["action"] == "stale" for each in left)
        return cast(reports.Refresh, report)

    def _finish(self, plan: Callable[[bool], Plan]) -> reports.TaskPlan:
        """Returns the first plan's report."""
        tasks, report = plan(True)
        replans = 0
        while overtaken := self._run_all(tasks):
            self.overtaken_count += overtaken
            if replans == _MOST_REPLANS:
                raise ConflictError(
                    f"other writers of {self.table.location} overtook {overtaken} of the "
                    f"{len(tasks)} tasks of the last of {replans + 1} plans; run it again when "
                    "they are quieter, or leave their partitions out with `where`"
                )
            replans += 1
            tasks = plan(False).tasks
        return report

    def _run_all(self, tasks: Sequence[bytes]) -> int:
        """Returns how many were overtaken."""
        size = self.tasks_per_commit or max(len(tasks), 1)
        overtaken = 0
        for start in range(0, len(tasks), size):
            outcomes = self.run(tasks[start : start + size])
            results = [each for each in outcomes if each is not None]
            overtaken += len(outcomes) - len(results) + (self._commit(results) if results else 0)
        return overtaken

    def _commit(self, results: list[bytes]) -> int:
        """Returns how many were overtaken."""
        for _ in range(_COMMIT_TRIES):
            try:
                commit = self.table.commit_results(results, skip_overtaken=True)
            except ConflictError:
                continue
            self.commits.append(commit)
            self.snapshots += filter(None, [commit["snapshot"]])
            return commit["results_overtaken"]
        return len(results)

    def _total(
        self, like: Mapping[str, Any], parts: Sequence[Mapping[str, Any]], notes: list[str]
    ) -> dict[str, Any]:
        counts = {key: sum(part[key] for part in parts) for key in like if type(like[key]) is int}
        if self.overtaken_count:
            plural = "s" if self.overtaken_count > 1 else ""
            notes = [
                *notes,
                f"planned again, since other writers overtook {self.overtaken_count} task{plural}; "
                "unused files stay until an expiry with orphans=True",
            ]
        snapshot = max(self.snapshots, default=None)
        return {**like, **counts, "snapshot": snapshot, "dry_run": False, "notes": notes}


def _place(outcome: reports.RefreshedRange) -> tuple[str, str, int]:
    return outcome["column"], outcome["type"], outcome["first_row_id"]

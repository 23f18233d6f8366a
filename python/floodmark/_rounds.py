"""Maintenance through tasks: plan, have them run elsewhere, commit, and plan again what another
writer overtook. It knows nothing of who runs the tasks."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

from . import reports
from ._table import Plan, Table
from .errors import ConflictError, Error

# Gives each task's result, or None if the table has moved on since the plan.
Runner = Callable[[Sequence[bytes]], list[bytes | None]]
_Place = tuple[str, str, int, int]

_NO_TASK = ("kept", "stale")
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
        with standing("the compaction's earlier work", self.snapshots):
            first, _ = self._finish(lambda: self.table.plan_compaction(full=full, where=where))
            planned = first["compact"]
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

    def refresh(self, plan: Callable[[], Plan]) -> reports.Refresh:
        with standing("the refresh's earlier work", self.snapshots):
            first, last = self._finish(lambda: self._without_done_ranges(plan()))
        assert first["refresh"] is not None and last["refresh"] is not None
        done = self._done_ranges()
        left = [
            each
            for each in last["refresh"]["ranges"]
            if each["action"] in _NO_TASK and _place(each) not in done
        ]
        report = self._total(first["refresh"], self._refreshes(), first["refresh"]["notes"])
        report["ranges"] = [*left, *done.values()]
        report["ranges_kept"] += sum(each["action"] == "kept" for each in left)
        report["ranges_stale"] += sum(each["action"] == "stale" for each in left)
        return cast(reports.Refresh, report)

    def _refreshes(self) -> list[reports.Refresh]:
        return [commit["refresh"] for commit in self.commits if commit["refresh"]]

    def _done_ranges(self) -> dict[_Place, reports.RefreshedRange]:
        return {_place(each): each for part in self._refreshes() for each in part["ranges"]}

    def _without_done_ranges(self, plan: Plan) -> Plan:
        """A second plan of a forced rebuild would otherwise start all over."""
        assert plan.report["refresh"] is not None
        done = self._done_ranges()
        due = (each for each in plan.report["refresh"]["ranges"] if each["action"] not in _NO_TASK)
        pairs = zip(plan.tasks, due, strict=True)
        return Plan([task for task, each in pairs if _place(each) not in done], plan.report)

    def _finish(self, plan: Callable[[], Plan]) -> tuple[reports.TaskPlan, reports.TaskPlan]:
        """Returns the reports of the first plan and of the last."""
        tasks, first = plan()
        last, replans = first, 0
        while overtaken := self._run_all(tasks):
            self.overtaken_count += overtaken
            if replans >= first["max_replans"]:
                raise ConflictError(
                    f"other writers of {self.table.location} overtook {overtaken} of the "
                    f"{len(tasks)} tasks of the last of {replans + 1} plans; run it again when "
                    "they are quieter, or leave their partitions out with `where`"
                )
            replans += 1
            tasks, last = plan()
        return first, last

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
        for tries in itertools.count(1):
            try:
                commit = self.table.commit_results(results, skip_overtaken=True)
                break
            except ConflictError:
                if tries == _COMMIT_TRIES:
                    raise
        self.commits.append(commit)
        self.snapshots += filter(None, [commit["snapshot"]])
        # We give one result a task, so a duplicate is one whose rows another writer has handled.
        return commit["results_overtaken"] + commit["results_duplicate"]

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


def _place(outcome: reports.RefreshedRange) -> _Place:
    return outcome["column"], outcome["type"], outcome["first_row_id"], outcome["last_row_id"]

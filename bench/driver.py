"""Measures the steps of a job of tasks, from which docs/spark.md works out a driver's cost.

What grows with the table is measured on made-up metadata, and what grows with the results on a
real table of one-row partitions.
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa

import many_files
from speed.measure import time_command
from support import cli


def show(step: str, *arguments: object) -> None:
    timing = time_command(*arguments)
    print(f"| {step} | {timing.cpu_seconds:.3g} | {timing.peak_bytes / 1e6:.0f} |", flush=True)


def plan(table: Path, folder: Path, *work: str) -> list[Path]:
    cli.run("task", "plan", table, *work, "--output", folder)
    return sorted(folder.iterdir())


def run(table: Path, tasks: list[Path], folder: Path) -> list[Path]:
    folder.mkdir()
    for task in tasks:
        cli.run("task", "run", table, task, "--output", folder / task.name)
    return sorted(folder.iterdir())


def mean_bytes(paths: list[Path]) -> str:
    return f"{sum(path.stat().st_size for path in paths) / len(paths):,.0f} bytes"


def columns(row_count: int) -> dict[str, range]:
    return {f"c{number}": range(row_count) for number in range(many_files.COLUMNS)}


def measure_table(folder: Path, file_count: int) -> None:
    table = folder / "made-up"
    many_files.generate(table, file_count)
    cli.write("append", table, pa.table(columns(1)))  # the only rows that a task can read
    files = f"{file_count:,} files"
    show(f"Dry run of `maintain`, {files}", "maintain", table, "--full", "--dry-run")
    show(f"Plan a compaction, {files}", "task", "plan", table, "compact", "--full", "--dry-run")
    show(f"Plan a refresh, {files}", "task", "plan", table, "refresh", "--dry-run")
    tasks = plan(table, folder / "refreshes", "refresh")
    show(f"Start a task, {files}", "task", "run", table, tasks[0], "--dry-run")
    (result,) = run(table, tasks[-1:], folder / "one")
    show(f"Commit one result, {files}", "task", "commit", table, result)


def measure_results(folder: Path, count: int) -> None:
    table = folder / "real"
    cli.write("append", table, pa.table(columns(count)), "--partition-by", "c0")
    cli.run("update", table, "--set", "c2 = -1", "--where", "TRUE")
    for kind, work in (("index", ("index", "c1")), ("compaction", ("compact", "--full"))):
        tasks = plan(table, folder / f"{kind}-tasks", *work)
        results = run(table, tasks, folder / kind)
        sizes = f"a task has {mean_bytes(tasks)}, a result {mean_bytes(results)}"
        show(f"Commit {count:,} {kind} results; {sizes}", "task", "commit", table, folder / kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--results", type=int, default=1000)
    arguments = parser.parse_args()
    print("| Step | CPU, s | Peak memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        measure_table(Path(folder), arguments.files)
        measure_results(Path(folder), arguments.results)


if __name__ == "__main__":
    main()

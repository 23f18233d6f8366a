"""A signal stops the command in each long phase. Work is counted in steps, and never timed."""

import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import cli, folders
from support.stepped import Paused, trace

ROWS = 100_000
SMALL = ("--memory", "1M", "--threads", "1")


@pytest.fixture(autouse=True)
def _heeded_signals():
    """A test run in the background, or under nohup, would pass on an ignored signal."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def rows_file(table, row_count):
    path = table.with_name("rows.parquet")
    ids = range(row_count)
    pq.write_table(pa.table({"id": ids, "p": [i % 8 for i in ids], "x": ids[::-1]}), path)
    return path


@pytest.mark.parametrize(
    ("step", "words", "number"),
    [
        ("spill", ("append", "TABLE", "FILE"), signal.SIGINT),
        ("spill", ("update", "TABLE", "FILE", "--key", "id"), signal.SIGTERM),
        ("sort", ("index", "create", "TABLE", "x"), signal.SIGINT),
        ("sync", ("index", "create", "TABLE", "x"), signal.SIGHUP),
        ("sync", ("update", "TABLE", "--set", "x = -1", "--where", "TRUE"), signal.SIGTERM),
    ],
)
def test_little_is_done_after_a_signal(table_path, monkeypatch, step, words, number):
    source = rows_file(table_path, ROWS)
    cli.run("append", table_path, source, "--partition-by", "p")
    before = folders.files(table_path)
    arguments = [{"TABLE": table_path, "FILE": source}.get(word, word) for word in words]
    log = table_path.with_name("steps")
    monkeypatch.setenv("FLOODMARK_TRACE", str(log))

    with Paused(step, *arguments, *SMALL, expect=-number) as command:
        command.send_signal(number)

    assert "cancelled" in command.stderr
    assert folders.files(table_path) == before
    done = [line.split("\t")[0] for line in log.read_text().splitlines()].count(step)
    whole = [name for name, _ in trace(*arguments, *SMALL)].count(step)
    assert done <= max(whole // 4, 1) < whole


def test_a_signal_ends_the_wait_before_a_retry(table_path):
    source = rows_file(table_path, 3)
    cli.run("append", table_path, source)
    waits = ("--option", "commit.min-retry-wait=1h", "--option", "commit.max-retry-wait=1h")

    with Paused("publish", "append", table_path, source, *waits, expect=-signal.SIGTERM) as command:
        cli.run("append", table_path, source)
        command.send_signal(signal.SIGTERM)

    assert "cancelled" in command.stderr
    assert cli.scan(table_path).num_rows == 6
    assert len(list(table_path.rglob("*.parquet"))) == 2

"""Expiry deletes all that nothing needs, and no more. Java's expiry of a copy is the oracle."""

import json
import time

import pytest

from support import cli, folders, manifests
from support.pypaimon_peer import PypaimonTable
from support.stepped import Paused, trace

SCHEMA = {"id": "INT", "x": "INT", "y": "INT"}
LATEST = 9
HOUR_MS = 3_600_000


def write_history(java, path, writer="java", options=None):
    """Nine snapshots, of which 5 and 8 delete data files and 7 replaces index files."""
    table = java.create(path, SCHEMA, options=options)

    def either(by_java, *arguments):
        if writer == "java":
            by_java()
        else:
            cli.run(*arguments, path)

    def append(first):
        table.append({name: range(first, first + 10) for name in SCHEMA})

    append(0)
    table.build_index("x")
    table.update(0, {"id": range(10), "y": [3] * 10})
    append(10)
    either(table.compact, "compact", "--full")
    table.update(0, {"id": range(20), "x": range(100, 120)})
    either(lambda: table.build_index("x"), "index", "refresh")
    either(table.compact, "compact", "--full")
    append(20)
    assert manifests.snapshot_ids(path)[-1] == LATEST
    return table


@pytest.fixture(scope="module")
def history(java, tmp_path_factory):
    """The folder, and the rows of each snapshot."""
    table = write_history(java, tmp_path_factory.mktemp("history") / "t")
    return table.path, {i: rows_at(table, "scan.snapshot-id", i) for i in range(1, LATEST + 1)}


@pytest.fixture
def table(java, history, table_path):
    return java.open(folders.copy(history[0], table_path))


@pytest.fixture
def rows(history):
    return history[1]


def rows_at(table, option, value):
    return table.with_options({option: str(value)}).scan().sort_by("id").to_pylist()


def assert_snapshots(table, first, rows):
    assert manifests.snapshot_ids(table.path) == list(range(first, LATEST + 1))
    for snapshot in range(first, LATEST + 1):
        assert rows_at(table, "scan.snapshot-id", snapshot) == rows[snapshot]
    folders.assert_exactly_needed(table.path)


def twin_of(java, table):
    return java.open(folders.copy(table.path, table.path.with_name("twin")))


def make_hourly(table):
    """Dates the latest snapshot half an hour back, and each other one an hour before its next."""
    for number in manifests.snapshot_ids(table.path):
        snapshot = manifests.snapshot(table.path, number)
        snapshot["timeMillis"] = int(time.time() * 1000 - (LATEST - number + 0.5) * HOUR_MS)
        (table.path / "snapshot" / f"snapshot-{number}").write_text(json.dumps(snapshot))


def expire(table, *arguments):
    return cli.run_json("expire", table.path, *arguments)


@pytest.mark.parametrize("retain", range(1, LATEST))
def test_retain_leaves_what_java_leaves(java, table, rows, retain):
    twin, before = twin_of(java, table), folders.files(table.path)
    report = expire(table, "--retain", retain)

    first = LATEST - retain + 1
    assert report["snapshots_expired"] == twin.expire(retain) == first - 1
    assert report["earliest_snapshot"] == first
    assert (table.path / "snapshot" / "EARLIEST").read_text() == str(first)
    assert folders.files(table.path) == folders.files(twin.path)
    assert report["files_deleted"] == len(before - folders.files(table.path))
    assert_snapshots(table, first, rows)


@pytest.mark.parametrize("writer", ["java", "floodmark"])
def test_expiring_one_snapshot_at_a_time(java, table_path, rows, writer):
    table = write_history(java, table_path, writer)
    twin = twin_of(java, table)
    for retain in range(LATEST - 1, 0, -1):
        expire(table, "--retain", retain)
        twin.expire(retain)
        assert folders.files(table.path) == folders.files(twin.path)
    assert_snapshots(table, LATEST, rows)


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({}, 1),
        ({"num-retained.min": 2}, 8),
        ({"num-retained.min": 6}, 4),
        ({"num-retained.min": 1, "time-retained": "3 h"}, 6),
        ({"num-retained.min": 1, "time-retained": "1 d"}, 1),
        ({"num-retained.min": 1, "time-retained": "1 d", "num-retained.max": 3}, 7),
        ({"num-retained.min": 1, "time-retained": "1 min"}, 9),
        ({"num-retained.min": 1, "expire.limit": 4}, 5),
        ({"num-retained.min": 1, "num-retained.max": 2, "expire.limit": 2}, 3),
    ],
    ids=str,
)
def test_the_options_decide_as_in_java(java, table, rows, options, first):
    make_hourly(table)
    for key, value in options.items():
        table.set_option(f"snapshot.{key}", str(value))
    twin = twin_of(java, table)

    assert expire(table)["snapshots_expired"] == twin.expire(None)
    assert folders.files(table.path) == folders.files(twin.path)
    assert_snapshots(table, first, rows)


@pytest.mark.parametrize(
    ("arguments", "first"),
    [
        (("--older-than", "3h"), 6),
        (("--older-than", "0s"), 7),
        (("--older-than", "0s", "--retain", 1), 9),
        (("--older-than", "2d"), 1),
        (("--older-than", "3h", "--retain", 6), 4),
        (("--older-than", "3h", "--retain", 2), 6),
    ],
    ids=str,
)
def test_older_than_counts_from_when_a_snapshot_was_replaced(table, rows, arguments, first):
    make_hourly(table)
    table.set_option("snapshot.num-retained.min", "3")
    table.set_option("snapshot.num-retained.max", "3")
    expire(table, *arguments)
    assert_snapshots(table, first, rows)


def test_retain_overrides_the_options(table, rows):
    table.set_option("snapshot.expire.limit", "1")
    table.set_option("snapshot.num-retained.max", "10")
    expire(table, "--retain", 2)
    assert_snapshots(table, 8, rows)


@pytest.mark.parametrize("tagged", [[1], [4], [6], [LATEST], [2, 3, 7]], ids=str)
def test_tags_pin_their_files(java, table, rows, tagged):
    for snapshot in tagged:
        table.create_tag(f"t{snapshot}", snapshot)
    twin = twin_of(java, table)
    expire(table, "--retain", 4)
    expire(table, "--retain", 1)
    twin.expire(1)

    assert folders.files(table.path) == folders.files(twin.path)
    assert_snapshots(table, LATEST, rows)
    for snapshot in tagged:
        assert rows_at(table, "scan.tag-name", f"t{snapshot}") == rows[snapshot]
        assert cli.scan(table.path, "--tag", f"t{snapshot}").to_pylist() == rows[snapshot]


@pytest.mark.parametrize("drop_tags", [False, True])
def test_branches_pin_their_files(table, rows, drop_tags):
    table.create_tag("fork", 4)
    table.create_branch("side", "fork")
    table.create_branch("empty")
    side = table.with_options({"branch": "side"})
    side.update(10, {"y": [-1] * 10})
    expected = rows_at(table, "branch", "side")
    if drop_tags:
        table.delete_tag("fork")
        side.delete_tag("fork")
    expire(table, "--retain", 1)

    assert rows_at(table, "branch", "side") == expected != rows[4]
    assert rows_at(side, "scan.snapshot-id", 4) == rows[4]
    assert side.scan(["id"], ("=", "x", 7))["id"].to_pylist() == [7]
    assert_snapshots(table, LATEST, rows)


def test_a_branch_outlives_its_tag_and_the_compaction_of_main(table, rows):
    def data_files():
        return {each["name"] for each in cli.run_json("files", table.path)}

    forked = data_files()
    cli.run("tag", "create", table.path, "fork")
    table.create_branch("side", "fork")
    cli.run("tag", "drop", table.path, "fork")
    cli.run("compact", table.path, "--full")
    assert not forked & data_files()
    expire(table, "--retain", 1)

    assert len(manifests.snapshot_ids(table.path)) == 1
    assert rows_at(table, "branch", "side") == rows[LATEST]
    folders.assert_exactly_needed(table.path)


def test_the_slowest_consumer_holds_expiry_back(java, table, rows):
    table.set_consumer("fast", 8)
    table.set_consumer("slow", 4)
    twin = twin_of(java, table)
    report = expire(table, "--retain", 1)
    twin.expire(1)

    assert "consumer" in " ".join(report["notes"])
    assert folders.files(table.path) == folders.files(twin.path)
    assert_snapshots(table, 4, rows)


def test_a_consumer_that_has_read_everything_holds_nothing_back(table, rows):
    table.set_consumer("done", LATEST + 1)
    expire(table, "--retain", 1)
    assert_snapshots(table, LATEST, rows)


@pytest.mark.parametrize("writer", ["java", "floodmark"])
def test_sidecars_and_extra_files_go_with_their_owners(java, table_path, rows, writer):
    options = {
        "manifest.sidecar.enabled": "true",
        "manifest.merge-min-count": "2",
        "file-index.bloom-filter.columns": "id",
        "file-index.in-manifest-threshold": "1 b",
    }
    table = write_history(java, table_path, writer, options)
    twin, before = twin_of(java, table), folders.files(table.path)
    expire(table, "--retain", 2)
    twin.expire(2)

    after = folders.files(table.path)
    for suffix in (".avro.sidecar", ".parquet.index"):
        assert any(name.endswith(suffix) for name in before - after)
        assert any(name.endswith(suffix) for name in after)
    assert after == folders.files(twin.path)
    assert_snapshots(table, LATEST - 1, rows)


def test_partitions_and_deletion_vectors_expire_as_in_java(java, table_path):
    options = {"deletion-vectors.enabled": "true", "data-file.path-directory": "data"}
    schema = {"id": "INT", "part": "STRING"}
    table = java.create(table_path, schema, partition_by=["part"], options=options)
    for first in (0, 3):
        table.append({"id": range(first, first + 3), "part": ["a=b/c", None, "é"]})
    table.update(0, {"id": [9]})
    table.compact()
    for row_id in (1, 2):
        PypaimonTable(table_path).delete([row_id])
    table.materialize()
    twin, expected = twin_of(java, table), table.scan().sort_by("id")

    assert expire(table, "--retain", 1)["snapshots_expired"] == twin.expire(1)
    assert folders.files(table.path) == folders.files(twin.path)
    assert table.scan().sort_by("id") == expected


def test_a_restamped_index_keeps_its_file(java, table_path):
    table = java.create(table_path, SCHEMA)
    for first in (0, 10):
        table.append({name: range(first, first + 10) for name in SCHEMA})
        table.build_index("x")
    built = table.indexes()
    assert cli.run_json("compact", table_path, "--full")["ranges_restamped"] > 0
    expire(table, "--retain", 1)

    assert table.indexes()[0]["stamp"] > built[0]["stamp"]
    assert folders.files(table_path / "index") == {index["name"] for index in built}
    assert table.uses_index(("=", "x", 7))
    assert table.scan(["id"], ("=", "x", 7))["id"].to_pylist() == [7]


def test_a_file_that_was_deleted_and_added_again_stays(table, rows):
    table.create_tag("back", 4)
    table.restore("back")
    table.delete_tag("back")
    expire(table, "--retain", 2)

    assert rows_at(table, "scan.snapshot-id", 10) == rows[4]
    assert rows_at(table, "scan.snapshot-id", 9) == rows[9]
    folders.assert_exactly_needed(table.path)


def test_the_files_of_a_commit_in_progress_stay(table):
    source = table.path.with_name("row.csv")
    source.write_text("id\n77\n")
    with Paused("publish", "append", table.path, source):
        expire(table, "--retain", 1)

    assert table.scan().num_rows == 31
    folders.assert_exactly_needed(table.path)


@pytest.mark.parametrize(
    "damaged", ["tag/tag-pin", "consumer/consumer-reader", "branch/branch-side/snapshot/snapshot-4"]
)
@pytest.mark.parametrize("content", ["", "{}"])
def test_an_unreadable_pin_deletes_nothing(table, damaged, content):
    table.create_tag("pin", 4)
    table.create_branch("side", "pin")
    table.set_consumer("reader", 8)
    (table.path / damaged).write_text(content)

    with folders.unchanged(table.path):
        assert damaged in cli.fails("expire", table.path, "--retain", 1)


@pytest.mark.parametrize("snapshot", [4, LATEST], ids=["tagged", "retained"])
@pytest.mark.parametrize("key", ["baseManifestList", "indexManifest", "manifest"])
def test_a_missing_manifest_of_what_stays_deletes_nothing(table, snapshot, key):
    table.create_tag("pin", 4)
    name = manifests.snapshot(table.path, snapshot).get(key)
    name = name or manifests.manifest_list(table.path, snapshot)[-1]["_FILE_NAME"]
    (table.path / "manifest" / name).unlink()

    with folders.unchanged(table.path):
        assert name in cli.fails("expire", table.path, "--retain", 1)


@pytest.mark.parametrize("command", ["expire", "maintain"])
@pytest.mark.parametrize("retain", [0, -1])
def test_retaining_no_snapshot_is_refused(table, command, retain):
    with folders.unchanged(table.path):
        message = cli.fails(
            command, table.path, f"--retain={retain}", expect=(cli.FAILED, cli.WRONG_USAGE)
        )
    assert "retain" in message


def test_a_rerun_finishes_a_run_that_was_killed_at_any_point(java, table, rows):
    table.create_tag("pin", 3)
    whole = twin_of(java, table)
    arguments = ("--retain", 2, "--threads", 1)
    deletions = [step for step, _ in trace("expire", whole.path, *arguments)].count("unlink")
    assert deletions > 20

    for done in range(1, deletions):
        killed = folders.copy(table.path, table.path.with_name(f"killed-{done}"))
        with Paused("unlink", "expire", killed, *arguments) as command:
            for _ in range(done):
                command.advance()
            command.kill()
        cli.run("expire", killed, *arguments)
        assert folders.files(killed) == folders.files(whole.path), f"after {done} deletions"
        assert (killed / "snapshot" / "EARLIEST").read_text() == "8"
    assert_snapshots(whole, 8, rows)


def test_a_dry_run_reports_what_the_real_one_does(table):
    with folders.unchanged(table.path):
        planned = expire(table, "--retain", 2, "--dry-run")
    done = expire(table, "--retain", 2)

    for key in ("snapshots_expired", "earliest_snapshot", "files_deleted"):
        assert planned[key] == done[key] > 0


@pytest.mark.parametrize("arguments", [(), ("--retain", LATEST), ("--older-than", "1h")], ids=str)
def test_nothing_to_expire_is_explained(table, arguments):
    with folders.unchanged(table.path):
        report = expire(table, *arguments)
    assert report["snapshots_expired"] == 0
    assert report["notes"]

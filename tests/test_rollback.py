"""snapshots, tags, rollback and time travel."""

import json
import re
import shutil

import pytest

from support import cli, folders
from support.cli import CONFLICT, WRONG_USAGE
from support.ours import OurTable, new_table_path
from support.pypaimon_peer import PypaimonTable
from support.stepped import Paused, trace

COLUMNS = ["_ROW_ID", "id", "x"]


def rows_of(table):
    return sorted(tuple(row.values()) for row in table.scan(COLUMNS).to_pylist())


def rows_at(path, *pin):
    return [tuple(row.values()) for row in cli.scan(path, *pin, columns=COLUMNS).to_pylist()]


def ids_of(path):
    return [version["id"] for version in cli.run_json("snapshots", path)]


def batch(first):
    return {"id": range(first, first + 4), "x": range(first, first + 4)}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Six snapshots: append, index, append, update, compact, append."""
    table = OurTable.create(new_table_path(tmp_path_factory), {"id": "INT", "x": "INT"})
    table.append(batch(0))
    table.build_index("x")
    table.append(batch(4))
    table.update({"id": [1], "x": [100]})
    table.compact()
    table.append(batch(8))
    return table, {id_: rows_at(table.path, "--snapshot", id_) for id_ in range(1, 7)}


@pytest.fixture
def table(history, table_path):
    return history[0].copy(table_path)


@pytest.fixture
def rows(history):
    return history[1]


def tag(table, name, snapshot):
    return cli.run_json("tag", "create", table.path, name, "--snapshot", snapshot)


# Listing and time travel


def test_snapshots_lists_each_commit_and_the_tags_of_expired_ones(java, table):
    java.open(table.path).create_tag("theirs", 2)
    tag(table, "ours", 2)
    tag(table, "late", 5)
    keys = ("id", "kind", "operation", "rows_added", "files_added", "files_removed", "tags")
    listed = cli.run_json("snapshots", table.path)
    assert [tuple(version[key] for key in keys) for version in listed] == [
        (1, "APPEND", "WRITE", 4, 1, 0, []),
        (2, "APPEND", None, 0, 0, 0, ["ours", "theirs"]),
        (3, "APPEND", "WRITE", 4, 1, 0, []),
        (4, "APPEND", "MERGE", 0, 1, 0, []),
        (5, "COMPACT", None, 0, 1, 3, ["late"]),
        (6, "APPEND", "WRITE", 4, 1, 0, []),
    ]

    table.expire(2)
    newest = table.path / "snapshot" / "snapshot-6"
    newest.write_text(json.dumps(json.loads(newest.read_text()) | {"timeMillis": 1709251199999}))
    listed = cli.run_json("snapshots", table.path)
    assert [(each["id"], each["expired"], each["rows_added"]) for each in listed] == [
        (2, True, None),
        (5, False, None),
        (6, False, 4),
    ]
    shown = cli.run("snapshots", table.path).stdout.splitlines()
    assert shown[1].endswith("ours, theirs (the snapshot has expired)")
    assert shown[3].split() == ["6", "2024-02-29T23:59:59Z", "APPEND", "WRITE", "0", "+4", "+1"]


def test_time_travel_reads_by_the_schema_of_its_time(java, table, rows):
    tag(table, "old", 4)
    theirs = java.open(table.path)
    theirs.rename_column("id", "key")
    theirs.drop_column("x")
    theirs.add_column("x", "STRING")
    table.append({"key": [50], "x": ["new"]})
    table.compact()
    table.expire()

    assert rows_at(table.path, "--tag", "old") == rows[4]
    assert cli.scan(table.path, "--tag", "old", where="x = 100")["id"].to_pylist() == [1]
    assert "its snapshots are 8 to 8" in cli.fails("scan", table.path, "--snapshot", 4)
    status = cli.run_json("status", table.path, "--tag", "old")
    assert (status["snapshot"], status["rows"], status["maintain"]) == (4, 8, None)
    assert [each["state"] for each in status["indexes"]] == ["fresh", "unindexed"]
    files = cli.run_json("files", table.path, "--tag", "old")
    assert [file["watermarks"] for file in files] == [
        {"id": 1, "x": 1},
        {"x": 4},
        {"id": 3, "x": 3},
    ]
    assert cli.run_json("files", table.path, "--snapshot", 8) == table.files()


# Tags


def test_java_honours_our_tags_and_we_drop_its(java, table, rows):
    theirs = java.open(table.path)
    tag(table, "für 100%", 4)
    theirs.create_tag("theirs", 3)
    assert cli.run_json("tag", "create", table.path, "newest")["snapshot"] == 6
    theirs.expire(1)
    assert rows_of(theirs.with_options({"scan.tag-name": "für 100%"})) == rows[4]

    with folders.unchanged(table.path):
        planned = cli.run_json("tag", "drop", table.path, "theirs", "--dry-run")
    before = folders.files(table.path)
    dropped = cli.run_json("tag", "drop", table.path, "theirs")
    assert planned["files_deleted"] == dropped["files_deleted"] > 0
    assert len(before - folders.files(table.path)) == dropped["files_deleted"] + 1
    assert rows_at(table.path, "--tag", "für 100%") == rows[4]
    theirs.delete_tag("newest")
    cli.run("tag", "drop", table.path, "für 100%")
    assert not list(table.path.glob("tag/*"))
    folders.assert_exactly_needed(table.path)
    assert rows_of(theirs) == rows[6]


def test_a_dropped_tag_spares_what_another_tag_or_a_branch_uses(java, table, rows):
    theirs = java.open(table.path)
    for name, snapshot in (("a", 3), ("b", 4), ("twin", 4)):
        tag(table, name, snapshot)
    theirs.create_branch("side", "a")
    table.expire()
    for name, frees in (("a", False), ("b", False), ("twin", True)):
        assert (cli.run_json("tag", "drop", table.path, name)["files_deleted"] > 0) == frees
        folders.assert_exactly_needed(table.path)
    assert rows_of(theirs.with_options({"branch": "side"})) == rows[3]


def test_what_tags_refuse(table):
    tag(table, "v1", 1)
    with folders.unchanged(table.path):
        assert "already" in cli.fails("tag", "create", table.path, "v1")
        for name in (" ", "a/../../b", "a\\b", "a\nb", "x" * 201):
            assert "a tag's name must" in cli.fails("tag", "create", table.path, name)
        assert "no snapshot 9" in cli.fails("tag", "create", table.path, "v", "--snapshot", 9)
        assert "no tag" in cli.fails("tag", "drop", table.path, "v1/../../schema/schema-0")
        assert cli.run_json("tag", "create", table.path, "v2", "--dry-run")["snapshot"] == 6
    tag(table, "x" * 200, 1)
    cli.run("tag", "drop", table.path, "x" * 200)


def test_a_damaged_tag_blocks_deletions_until_it_is_dropped(table):
    tag(table, "good", 1)
    table.expire()
    (table.path / "tag" / "tag-bad").write_text("{")
    with folders.unchanged(table.path):
        assert "tag-bad" in cli.fails("tag", "drop", table.path, "good")
    assert "damaged" in cli.run_json("tag", "drop", table.path, "bad")["notes"][0]
    cli.run("tag", "drop", table.path, "good")
    folders.assert_exactly_needed(table.path)


def test_an_expiry_finishes_a_tag_drop_that_was_killed(table):
    tag(table, "old", 4)
    table.expire()
    with Paused("unlink", "tag", "drop", table.path, "old") as command:
        for _ in range(3):
            command.advance()
        command.kill()
    assert table.expire()["files_deleted"] > 0
    folders.assert_exactly_needed(table.path)


def test_of_two_that_create_one_tag_the_second_fails(table, rows):
    with Paused("link", "tag", "create", table.path, "v", expect=cli.FAILED) as second:
        tag(table, "v", 1)
    assert "already" in second.stderr
    assert rows_at(table.path, "--tag", "v") == rows[1]


def test_a_snapshot_that_is_expiring_is_neither_tagged_nor_rolled_back_to(table, rows):
    """The expiry has listed the tags, and has deleted nothing yet."""
    with Paused("unlink", "expire", table.path, "--retain", 2):
        for command in (("tag", "create", table.path, "v"), ("rollback", table.path)):
            message = cli.fails(*command, "--snapshot", 3, expect=CONFLICT)
            assert "an expiry is removing snapshot 3" in message
        tag(table, "kept", 5)
    folders.assert_exactly_needed(table.path)
    assert rows_of(table) == rows[6]


def test_a_tag_that_javas_expiry_overtakes_is_withdrawn(java, table):
    arguments = ("tag", "create", table.path, "v", "--snapshot", 3)
    with Paused("link", *arguments, expect=CONFLICT):
        java.open(table.path).expire(1)
    assert not list(table.path.glob("tag/*"))


def test_a_snapshot_that_has_lost_a_file_is_refused(table):
    lost = cli.run_json("files", table.path, "--snapshot", 1)[0]["name"]
    (table.path / "bucket-0" / lost).unlink()
    with folders.unchanged(table.path, but_for_empty_folders=True):
        assert lost in cli.fails("tag", "create", table.path, "v", "--snapshot", 3)
        assert lost in cli.fails("rollback", table.path, "--snapshot", 3)


# Rollback


def test_a_rollback_discards_what_it_says_and_every_engine_goes_on(java, table, rows):
    theirs = java.open(table.path)
    tag(table, "early", 2)
    tag(table, "late", 5)
    theirs.set_consumer("ahead", 6)
    theirs.set_consumer("behind", 4)
    listed = cli.run_json("snapshots", table.path)
    with folders.unchanged(table.path):
        planned = cli.run_json("rollback", table.path, "--snapshot", 3, "--dry-run")
        shown = cli.run("rollback", table.path, "--snapshot", 3, "--dry-run").stdout
        cli.fails("rollback", table.path, expect=WRONG_USAGE)
    assert "to snapshot 3, of 8 rows, and discard 3 snapshots and 1 tag:" in shown

    done = cli.run_json("rollback", table.path, "--snapshot", 3)
    assert done == planned | {"snapshot": 3, "dry_run": False}
    assert done["discarded"] == listed[3:]
    assert [note.split("'")[1] for note in done["notes"] if "consumer" in note] == ["ahead"]
    assert cli.run_json("snapshots", table.path) == listed[:3]
    for reader in (table, theirs, PypaimonTable(table.path)):
        assert rows_of(reader) == rows[3]
    assert theirs.uses_index(("=", "x", 1))
    assert theirs.scan(["id"], ("=", "x", 1))["id"].to_pylist() == [1]
    assert theirs.plan_index("x") == ([(4, 7)], [])
    assert table.ranges("fresh") == [(0, 3)]

    assert theirs.append(batch(20)) == 4
    PypaimonTable(table.path).append(batch(24))
    assert table.update({"id": [2], "x": [200]})["snapshot"] == 6
    assert rows_of(theirs)[8:] == [(row, row + 12, row + 12) for row in range(8, 16)]
    assert theirs.scan(["id"], ("=", "x", 200))["id"].to_pylist() == [2]

    # The discarded files wait as long as replaced snapshots do.
    assert cli.run_json("expire", table.path)["files_deleted"] == 0
    shown = cli.run("status", table.path, "--option", "snapshot.time-retained=0s").stdout
    assert "Would expire 0 snapshots and delete" in shown
    assert table.expire(6)["files_deleted"] > 0
    folders.assert_exactly_needed(table.path)
    assert rows_of(table) == rows_of(theirs)


@pytest.mark.parametrize("pin", [("--tag", "old"), ("--snapshot", 3)], ids=str)
def test_a_rollback_to_a_snapshot_that_only_a_tag_keeps(java, table, rows, pin):
    tag(table, "old", 3)
    path = table.path / "tag" / "tag-old"
    lifetime = {"tagCreateTime": [2999, 1, 2, 3, 4, 5], "tagTimeRetained": 86400.0}
    path.write_text(json.dumps(json.loads(path.read_text()) | lifetime))
    table.expire(2)
    done = cli.run_json("rollback", table.path, *pin)

    assert [version["id"] for version in done["discarded"]] == [5, 6]
    assert "tagTime" not in (table.path / "snapshot" / "snapshot-3").read_text()
    theirs = java.open(table.path)
    assert rows_of(theirs) == rows_of(PypaimonTable(table.path)) == rows[3]
    assert theirs.append(batch(8)) == 4
    cli.run("tag", "drop", table.path, "old")
    assert theirs.expire(1) == 1
    table.expire()
    folders.assert_exactly_needed(table.path)
    assert len(rows_of(table)) == 12


def test_a_rollback_can_be_undone_as_the_manual_says(java, table, rows):
    tag(table, "late", 5)
    listed = cli.run_json("snapshots", table.path)
    cli.run("rollback", table.path, "--snapshot", 1)
    for path in table.path.glob("discarded/*"):
        name, folder = re.search("(snapshot|tag)-.*", path.name).group(0, 1)
        shutil.copy(path, table.path / folder / name)
    (table.path / "snapshot" / "LATEST").unlink()
    assert cli.run_json("snapshots", table.path) == listed
    table.expire()
    folders.assert_exactly_needed(table.path)
    assert rows_of(java.open(table.path)) == rows[6]


def test_no_command_takes_main_for_another_branch(table):
    tag(table, "v", 1)
    with folders.unchanged(table.path):
        for command in ("snapshots _", "tag create _ w", "tag drop _ v", "rollback _ --tag v"):
            words = [table.path if word == "_" else word for word in command.split()]
            assert "branch" in cli.fails(*words, "--option", "branch=side").replace(
                str(table.path), ""
            )


def test_we_go_on_after_javas_rollbacks(java, table, rows):
    theirs = java.open(table.path)
    tag(table, "old", 3)
    theirs.restore("old")
    assert rows_of(table) == rows[3]
    cli.run("rollback", table.path, "--snapshot", 6)
    assert rows_of(theirs) == rows[6]
    theirs.rollback(tag="old")
    assert table.append(batch(8))["snapshot"] == 4
    assert ids_of(table.path) == [1, 2, 3, 4]
    assert rows_of(table) == rows_of(theirs)


def test_a_rollback_escapes_from_a_damaged_snapshot(table, rows):
    (table.path / "snapshot" / "snapshot-6").write_text("")
    assert "unreadable" in cli.run("snapshots", table.path).stdout
    cli.run("rollback", table.path, "--snapshot", 5)
    assert rows_of(table) == rows[5]
    table.expire()
    assert not list(table.path.glob("discarded/*"))


def test_deleted_rows_come_back_and_go_with_their_snapshots(java, table_path):
    options = {"deletion-vectors.enabled": "true"}
    theirs = java.create(table_path, {"id": "INT", "x": "INT"}, options=options)
    theirs.append(batch(0))
    PypaimonTable(table_path).delete([1])
    PypaimonTable(table_path).delete([2])
    assert cli.run_json("rollback", table_path, "--snapshot", 2)["rows"] == 3
    OurTable(table_path).expire()
    folders.assert_exactly_needed(table_path)
    assert theirs.scan()["id"].to_pylist() == [0, 2, 3]


def test_indexes_on_columns_changed_since_are_mended(java, table_path):
    table = OurTable.create(table_path, dict.fromkeys(("id", "x", "y"), "INT"))
    table.append(dict.fromkeys(("id", "x", "y"), range(4)))
    for column in ("id", "x", "y"):
        table.build_index(column)
    kept = java.open(table_path).indexes()
    cli.run("alter", table_path, "set-type", "x", "BIGINT")
    cli.run("alter", table_path, "drop-column", "y")

    done = cli.run_json("rollback", table_path, "--snapshot", 4)
    assert (done["snapshot"], done["ranges_dropped"], done["ranges_built"]) == (6, 2, 1)
    assert "the columns stay those of schema 2" in done["notes"][0]
    theirs = java.open(table_path)
    assert sorted(entry["column"] for entry in theirs.indexes()) == ["id", "x"]
    assert len(table.index_files() & {entry["name"] for entry in kept}) == 1
    assert theirs.uses_index(("=", "x", 2))
    assert theirs.scan(where=("=", "x", 2)).to_pylist() == [{"id": 2, "x": 2}]
    assert theirs.plan_index("x") == ([], [])


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_killed_rollback_leaves_a_past_state_and_can_be_run_again(java, table, rows, has_expired):
    tag(table, "old", 3)
    tag(table, "late", 6)
    if has_expired:
        table.expire(2)
    whole = table.copy(table.path.with_name("whole"))
    steps = [step for step, _ in trace("rollback", whole.path, "--tag", "old")].count("unlink")
    seen = set()
    for done in range(steps):
        killed = table.copy(table.path.with_name(f"killed-{done}"))
        with Paused("unlink", "rollback", killed.path, "--tag", "old") as command:
            for _ in range(done):
                command.advance()
            command.kill()
        newest = ids_of(killed.path)[-1]
        seen.add(newest)
        assert rows_of(java.open(killed.path)) == rows[newest]
        cli.run("rollback", killed.path, "--tag", "old")
        assert ids_of(killed.path) == ids_of(whole.path)
        assert not list(killed.path.glob("snapshot/ROLLING*"))
        if has_expired:
            assert (killed.path / "snapshot/EARLIEST").read_text() == "3"
    assert seen == ({3, 5, 6} if has_expired else {3, 4, 5, 6})


def test_a_commit_during_a_rollback_is_discarded_and_reported(java, table, rows):
    theirs = java.open(table.path)
    with Paused("link", "rollback", table.path, "--snapshot", 3) as rollback:
        assert theirs.append(batch(20)) == 7
        # Either would take snapshots that the rollback is about to keep or remove.
        for command in (("expire", table.path, "--retain", 1), ("tag", "create", table.path, "v")):
            assert "a rollback is removing" in cli.fails(*command, expect=CONFLICT)
    assert [version["id"] for version in rollback.report["discarded"]] == [4, 5, 6, 7]
    assert ids_of(table.path) == [1, 2, 3]
    assert rows_of(theirs) == rows[3]


def test_a_writer_that_a_rollback_overtakes_changes_nothing(table, rows):
    arguments = ("update", table.path, "--set", "x = 7", "--where", "id = 0")
    with Paused("publish", *arguments, expect=CONFLICT):
        cli.run("rollback", table.path, "--snapshot", 3)
    assert ids_of(table.path) == [1, 2, 3]
    assert rows_of(table) == rows[3]


def test_a_rollback_to_a_tag_that_is_dropped_meanwhile_changes_nothing(table, rows):
    tag(table, "old", 3)
    table.expire()
    with Paused("publish", "rollback", table.path, "--tag", "old", expect=CONFLICT):
        cli.run("tag", "drop", table.path, "old")
    folders.assert_exactly_needed(table.path)
    assert rows_of(table) == rows[6]

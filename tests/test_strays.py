"""Snapshots that lie in snapshot/ and are no part of the history, and hints that name them."""

import contextlib

import pytest

from support import cli, folders, manifests
from support.cli import CONFLICT
from support.stepped import Paused

NO_RETRIES = ("--option", "commit.max-retries=0")


@pytest.fixture
def path(table_path):
    cli.run("create", table_path, "--schema", "id INT", "--option", "deletion-vectors.enabled=true")
    append(table_path, 1, 2)
    return table_path


def appending(path, number):
    source = path.with_name(f"{number}.csv")
    source.write_text(f"id\n{number}\n")
    return "append", path, source


def append(path, *numbers):
    for number in numbers:
        cli.run(*appending(path, number))


def ids(path):
    return sorted(cli.scan(path)["id"].to_pylist())


def expire(path, retain=1):
    cli.run("expire", path, "--retain", retain)


@contextlib.contextmanager
def stray(path, *command):
    """A writer stalls during the block, then publishes, and dies before it can withdraw."""
    number = manifests.snapshot_ids(path)[-1] + 1
    with Paused("publish", *(command or appending(path, 99))) as writer:
        (temporary,) = (path / "snapshot").glob(f".snapshot-{number}.*")
        yield
        writer.kill()
    temporary.replace(path / f"snapshot/snapshot-{number}")


def test_nothing_is_committed_on_a_stray_that_a_stale_hint_names(path):
    with stray(path):
        append(path, 3, 4, 5, 6)
        expire(path)
    (path / "snapshot/LATEST").write_text("3")

    with folders.unchanged(path):
        said = cli.fails(*appending(path, 7), *NO_RETRIES, expect=CONFLICT)
    assert "snapshot 6 lies beyond a gap" in said and "remove snapshot/LATEST" in said
    (path / "snapshot/LATEST").unlink()
    append(path, 7)
    expire(path)
    assert ids(path) == [1, 2, 3, 4, 5, 6, 7]


def test_no_delete_takes_its_row_ids_from_a_stray(path):
    with stray(path):
        append(path, 3, 4, 5)
        expire(path)
    (path / "snapshot/LATEST").write_text("3")
    with Paused("commit", "delete", path, "--where", "id = 99", expect=CONFLICT):
        (path / "snapshot/LATEST").write_text("5")
    assert ids(path) == [1, 2, 3, 4, 5]


def test_a_stray_beyond_a_rollback_hides_no_commit_and_outlives_no_snapshot(path):
    append(path, 3)
    with stray(path):
        cli.run("rollback", path, "--snapshot", 2)

    for command in (appending(path, 4), ("expire", path, "--retain", 1)):
        with folders.unchanged(path):
            assert "roll back to snapshot 2" in cli.fails(*command, *NO_RETRIES, expect=CONFLICT)
    cli.run("rollback", path, "--snapshot", 2)
    append(path, 4)
    assert ids(path) == [1, 2, 4]


def test_the_remedy_for_a_stray_keeps_what_java_has_committed_since_the_rollback(java, path):
    append(path, 3, 4)
    with stray(path):
        cli.run("rollback", path, "--snapshot", 2)
    assert java.open(path).append({"id": [5]}) == 3

    said = cli.fails(*appending(path, 6), *NO_RETRIES, expect=CONFLICT)
    assert "roll back to snapshot 3" in said
    cli.run("rollback", path, "--snapshot", 3)
    append(path, 6)
    assert ids(path) == [1, 2, 5, 6]


def test_an_expiry_first_moves_the_hint_past_the_ids_that_it_frees(path):
    append(path, 3)
    (path / "snapshot/LATEST").write_text("2")
    with Paused("unlink", "expire", path, "--retain", 1):
        assert (path / "snapshot/LATEST").read_text() == "3"


def test_a_stray_that_follows_a_stray_is_withdrawn(path):
    with contextlib.ExitStack() as later, stray(path):
        append(path, 3)
        later.enter_context(Paused("publish", *appending(path, 98), expect=CONFLICT))
        append(path, 4, 5)
        expire(path)
    assert manifests.snapshot_ids(path) == [3, 5]
    assert ids(path) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("earliest", ["3", "4"], ids=["expiry unfinished", "expiry finished"])
def test_a_commit_stays_when_a_stray_takes_the_id_of_its_parent(path, earliest):
    with contextlib.ExitStack() as later, stray(path):
        append(path, 3)
        later.enter_context(Paused("unlink", *appending(path, 4)))
        expire(path)
        (path / "snapshot/EARLIEST").write_text(earliest)
    assert ids(path) == [1, 2, 3, 4]


def test_a_commit_is_withdrawn_when_a_rollback_has_replaced_its_parent_and_all_else_expired(path):
    with Paused("publish", *appending(path, 99), expect=CONFLICT):
        cli.run("rollback", path, "--snapshot", 1)
        append(path, 3)
        expire(path)
    assert ids(path) == [1, 3]


def test_a_dropped_tag_spares_live_files_that_a_stray_lacks(path):
    with stray(path):
        append(path, 3)
        cli.run("tag", "create", path, "third")
        append(path, 4)
        expire(path)
    cli.run("tag", "drop", path, "third")
    assert ids(path) == [1, 2, 3, 4]


def test_an_expiry_spares_live_files_that_a_replaced_snapshot_deletes(path):
    """Paimon publishes by rename(2), so its snapshot 3 can replace one that has a successor."""
    with stray(path, "compact", path, "--full"):
        append(path, 3, 4)
    expire(path, 2)
    assert ids(path) == [1, 2, 3, 4]


def test_a_table_that_has_lost_its_only_snapshot_is_not_empty(path):
    expire(path)
    (path / "snapshot/snapshot-2").unlink()
    for command in (("scan", path), appending(path, 3)):
        with folders.unchanged(path):
            assert "snapshot/LATEST shows that it has had commits" in cli.fails(*command)


def test_a_rollback_finishes_one_that_java_left_without_a_snapshot(path):
    """To an expired tag, Java writes the hint, removes every snapshot, and copies the tag last."""
    cli.run("tag", "create", path, "first", "--snapshot", 1)
    append(path, 3)
    expire(path, 2)
    (path / "snapshot/LATEST").write_text("1")
    for number in (3, 2):
        (path / f"snapshot/snapshot-{number}").unlink()

    assert "roll back to a tag" in cli.fails("scan", path)
    cli.run("rollback", path, "--tag", "first")
    append(path, 4)
    assert ids(path) == [1, 4]


def test_a_repeated_rollback_mends_the_hints_that_a_killed_one_left(path):
    """Java believes both: it would not open the table, and later not expire below the old start."""
    cli.run("tag", "create", path, "first", "--snapshot", 1)
    expire(path)
    (path / "snapshot/snapshot-2").unlink()
    with Paused("unlink", "rollback", path, "--tag", "first") as command:
        while not manifests.snapshot_ids(path):
            command.advance()
        command.kill()
    hints = [path / "snapshot" / name for name in ("EARLIEST", "LATEST")]
    assert [hint.read_text() for hint in hints] == ["2", "2"]
    cli.run("rollback", path, "--tag", "first")
    assert [hint.read_text() for hint in hints] == ["1", "1"]


def test_a_link_to_an_empty_folder_of_tags_is_no_fault(path, tmp_path):
    (tmp_path / "tags").mkdir()
    (path / "tag").symlink_to(tmp_path / "tags")
    expire(path)
    assert manifests.snapshot_ids(path) == [2]

"""`expire --orphans`, and that no deletion of ours leaves the table's own locations."""

import json
import os
import shutil
import time
import uuid

import pytest

from support import cli, folders, manifests
from support.ours import OurTable, new_table_path
from support.pypaimon_peer import PypaimonTable
from support.stepped import Paused
from support.tampering import edit_files, edit_index_entries, edit_snapshot

COLUMNS = {"id": "INT", "p": "STRING", "x": "INT"}
OPTIONS = {"deletion-vectors.enabled": "true", "global-index.column-update-action": "IGNORE"}
DAY = 86_400
UUID = uuid.UUID(int=7)


def rows(first, p="a"):
    return {"id": [first, first + 1], "p": [p, p], "x": [5, 6]}


def age(folder, seconds=2 * DAY):
    then = time.time() - seconds
    for path in folder.rglob("*"):
        os.utime(path, (then, then), follow_symlinks=False)


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("planted")
    return set(names)


def sweep(path, *arguments):
    """The orphans, relative to the table."""
    report = cli.run_json("expire", path, "--orphans", *arguments)
    return {os.path.relpath(file["path"], path) for file in report["orphans"]["files"]}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Five snapshots. The fourth compacts the files of the first two."""
    path = new_table_path(tmp_path_factory)
    table = OurTable.create(path, COLUMNS, partition_by=["p"], options=OPTIONS)
    table.append(rows(0))
    table.append(rows(2))
    table.build_index("x")
    table.compact()
    table.refresh("--rebuild")
    return path


@pytest.fixture
def path(history, table_path):
    return folders.copy(history, table_path)


def test_what_killed_writers_leave_goes_once_it_is_old(path):
    before = folders.files(path)
    for line in (["update", path, "--set", "x = 1"], ["delete", path]):
        with Paused("publish", *line, "--where", "id = 0") as writer:
            writer.kill()
    left = folders.files(path) - before
    assert {name.partition("/")[0] for name in left} == {"p=a", "index", "manifest", "snapshot"}

    age(path, DAY - 600)
    with folders.unchanged(path):
        report = cli.run_json("expire", path, "--orphans")
        assert report["orphans"] == {"files": [], "too_recent": len(left)}
        assert cli.run_json("expire", path)["orphans"] is None
        assert sweep(path, "--orphans-older-than", "23h", "--dry-run") == left
        age(path, DAY + 600)
        said = cli.run("expire", path, "--orphans", "--dry-run").stdout
    assert f"Would delete {len(left)} orphan files" in said
    assert all(f"  {path / name}\n" in said for name in left)
    assert sweep(path) == left
    assert folders.files(path) == before


def test_a_running_writer_and_a_waiting_result_keep_their_files(path, tmp_path):
    age(path)
    cli.run("task", "plan", path, "refresh", "--rebuild", "--output", tmp_path / "tasks")
    (task,) = (tmp_path / "tasks").iterdir()
    cli.run("task", "run", path, task, "--output", tmp_path / "result")
    with Paused("publish", "delete", path, "--where", "id = 0"):
        assert sweep(path) == set()
    assert cli.run_json("verify", path)["ok"]

    (staged,) = sweep(path, "--orphans-older-than", "0s")
    with folders.unchanged(path):
        assert f"{staged} is missing" in cli.fails("task", "commit", path, tmp_path / "result")


def test_only_files_with_a_tables_own_place_and_name_go(path, tmp_path):
    data = f"data-{UUID}-0"
    own = plant(
        path,
        *(f"p=gone/bucket-0/{data}.{end}" for end in ("zstd.orc", "blob", "vector.lance")),
        f"p=a/bucket-0/{data}.parquet.index",
        f"p=a/bucket-0/index-{UUID}-3",
        f"index/lumina-global-index-{UUID}.index",
        f"manifest/manifest-{UUID}-0.avro.sidecar",
        f"manifest/snapshot-3-{UUID}.reassign-plan",
        f"statistics/stat-{UUID}-0",
        f"tag/.tag-a.{UUID}.tmp",
    )
    plant(
        path,
        "notes.txt",
        "index/notes.index",
        "manifest/manifest-backup",
        "snapshot/notes.tmp",
        "p=a/bucket-0/data-mine.parquet",
        f"p=a/bucket-0/{data}.parquet.bak",
        f"p=a/bucket-0/{data}.managed.blob",
        f"p=a/bucket-0/{data}.orc/part-0",
        f"p=a/bucket-0/backup/{data}.parquet",
        f"p=a/{data}.parquet",
        f"bucket-0/{data}.parquet",
        f"backup/p=a/bucket-0/{data}.parquet",
        "p=nested/schema/schema-0",
        f"p=nested/bucket-0/{data}.parquet",
    )
    outside = tmp_path / "outside"
    plant(outside, f"bucket-0/{data}.parquet")
    (path / "p=link").symlink_to(outside)
    (path / "p=b").mkdir()
    (path / "p=b/bucket-0").symlink_to(outside / "bucket-0")
    (path / f"p=a/bucket-0/{data}.parquet").symlink_to(outside / f"bucket-0/{data}.parquet")
    age(tmp_path)

    expected = folders.files(path) - own
    with folders.unchanged(outside):
        assert sweep(path) == own
    assert folders.files(path) == expected


def test_a_data_folder_and_prefix_count_but_external_locations_do_not(table_path, tmp_path):
    options = {
        "data-file.path-directory": "my/data",
        "data-file.prefix": "part_",
        "global-index.external-path": f"file://{tmp_path}/shared",
    }
    table = OurTable.create(table_path, COLUMNS, options=options)
    table.append(rows(0))
    table.build_index("x")
    own = plant(table_path, f"my/data/bucket-0/part_{UUID}-0.parquet")
    plant(tmp_path, f"shared/btree-global-index-{UUID}.index")
    age(tmp_path)
    with folders.unchanged(tmp_path / "shared"):
        assert sweep(table_path) == own
    assert "outside the table's folder" in cli.run("expire", table_path, "--orphans").stderr


def test_the_files_of_every_root_stay(java, table_path):
    options = OPTIONS | {
        "manifest.sidecar.enabled": "true",
        "file-index.bloom-filter.columns": "x",
        "file-index.in-manifest-threshold": "1 b",
    }
    table = java.create(table_path, COLUMNS, partition_by=["p"], options=options)
    table.append(rows(0))
    table.build_index("x")
    table.create_tag("fork")
    table.create_branch("side", "fork")
    side = table.with_options({"branch": "side"})
    side.append(rows(10, "side"))
    table.delete([0])
    table.create_tag("pin")
    PypaimonTable(table_path).append(rows(2, "b/c"))
    table.append(rows(4), overwrite=True)
    table.append(rows(6))
    cli.run("expire", table_path, "--retain", 2)
    cli.run("rollback", table_path, "--snapshot", 5)
    age(table_path)
    with folders.unchanged(table_path):
        assert sweep(table_path) == set()

    # Java's rollback leaves the files that ours keeps track of.
    cli.run("expire", table_path, "--retain", 1)
    before = folders.files(table_path)
    table.append(rows(8))
    table.build_index("x")
    table.rollback(5)
    age(table_path)
    assert len(sweep(table_path)) > 8
    assert folders.files(table_path) == before
    assert sorted(side.scan()["id"].to_pylist()) == [0, 1, 10, 11]
    assert sorted(table.scan()["id"].to_pylist()) == [2, 3, 4, 5]
    assert cli.run_json("verify", table_path, "--deep")["ok"]


def test_a_branch_outlives_its_tag_and_mains_compaction_and_expiry(java, path):
    table = java.open(path)
    cli.run("tag", "create", path, "fork", "--snapshot", 3)
    table.create_branch("side", "fork")
    cli.run("update", path, "--set", "x = 0", "--where", "TRUE")
    cli.run("expire", path, "--retain", 1)
    assert cli.run_json("tag", "drop", path, "fork")["files_deleted"] == 0
    age(path)
    report = cli.run_json("maintain", path, "--full", "--retain", 1, "--orphans")

    assert report["compact"]["files_in"] == 2
    assert report["expire"]["orphans"]["files"] == []
    side = table.with_options({"branch": "side"})
    assert sorted(side.scan(["id"], ("=", "x", 6))["id"].to_pylist()) == [1, 3]
    folders.assert_exactly_needed(path)


def test_a_changelog_is_a_root(path):
    before = folders.files(path)
    cli.run("delete", path, "--where", "id = 0")
    (path / "changelog").mkdir()
    (path / "snapshot/snapshot-6").rename(path / "changelog/changelog-6")
    (path / "snapshot/LATEST").write_text("5")
    age(path)
    assert sweep(path) == set()
    (path / "changelog/changelog-6").unlink()
    assert sweep(path)
    assert folders.files(path) == before


@pytest.mark.parametrize("command", ["tag drop", "expire", "expire --orphans"])
def test_what_javas_changelogs_deliver_is_kept(java, path, command):
    """Options of one job make them, so the table's own do not refuse the expiry."""
    cli.run("tag", "create", path, "old", "--snapshot", 2)
    appended = {str(file.relative_to(path)) for file in appended_files(path)}
    lists = {f"manifest/{manifests.snapshot(path, n)['deltaManifestList']}" for n in (1, 2)}
    if command != "tag drop":
        cli.run("tag", "drop", path, "old")
    kept = 3 if command == "expire" else 1  # ours is to expire the last snapshot with those files
    options = {f"snapshot.num-retained.{end}": kept for end in ("min", "max")}
    options |= {f"changelog.num-retained.{end}": 100 for end in ("min", "max")}
    assert java.open(path).with_options(options).expire(None) == 5 - kept
    assert (path / "changelog/changelog-1").exists()
    assert appended | lists <= folders.files(path)

    age(path)
    if command == "tag drop":
        cli.run("tag", "drop", path, "old")
    else:
        cli.run(*command.split(), path, "--retain", 1)
    assert appended | lists <= folders.files(path)
    assert cli.run_json("verify", path)["ok"]


def appended_files(path):
    names = [entry["_FILE"]["_FILE_NAME"] for entry in manifests.entries(path, 2)]
    assert len(names) == 2
    return [path / "p=a/bucket-0" / name for name in names]


def test_a_branch_that_has_lost_its_newest_snapshot_keeps_its_files(java, path):
    table = java.open(path)
    cli.run("tag", "create", path, "fork", "--snapshot", 2)
    table.create_branch("side", "fork")
    assert table.with_options({"branch": "side"}).append(rows(10)) == 3
    side = path / "branch/branch-side"
    (side / "snapshot/snapshot-3").unlink()
    age(path)

    with folders.unchanged(path):
        assert "branch-side/snapshot/snapshot-3 is missing" in cli.fails(
            "expire", path, "--orphans"
        )
    (fault,) = cli.run_json("verify", path, expect=cli.FAILED)["faults"]
    assert (fault["kind"], fault["file"]) == ("missing_file", str(side / "snapshot/snapshot-3"))

    # With none left, nothing shows which of main's files the branch shares.
    cli.run("tag", "drop", path, "fork")
    for name in ("snapshot/snapshot-2", "tag/tag-fork"):
        (side / name).unlink()
    before = folders.files(path)
    assert "remove branch/branch-side/snapshot/LATEST" in cli.fails("expire", path, "--retain", 1)
    assert folders.files(path) == before
    (side / "snapshot/LATEST").unlink()
    assert sweep(path, "--retain", 1)


def test_if_any_root_cannot_be_read_nothing_is_deleted(path):
    plant(path, f"statistics/stat-{UUID}-0")
    newest = manifests.snapshot(path)
    roots = [
        "tag/tag-a",
        "changelog/changelog-1",
        "branch/branch-b/snapshot/snapshot-1",
        "branch/branch-b/tag/tag-a",
        f"discarded/1-{UUID}-snapshot-6",
    ]
    for name in plant(path, *roots):
        (path / name).write_text(json.dumps(newest))
    age(path)
    manifest = manifests.manifest_list(path)[0]["_FILE_NAME"]
    metadata = [f"manifest/{name}" for name in (manifest, newest["indexManifest"])]
    cases = [(name, b"") for name in [*roots, "snapshot/snapshot-1", metadata[0]]]
    cases += [(name, None) for name in [*metadata, "snapshot/snapshot-4", "snapshot/snapshot-5"]]
    for name, content in cases:
        whole = (path / name).read_bytes()
        (path / name).unlink()
        if content is not None:
            (path / name).write_bytes(content)
        with folders.unchanged(path):
            assert name in cli.fails("expire", path, "--orphans", "--retain", 3)
        (path / name).write_bytes(whole)
    assert len(sweep(path, "--retain", 3)) == 1


@pytest.mark.parametrize("folder", ["tag", "consumer", "branch", "branch/branch-b"])
def test_roots_behind_a_link_that_leads_nowhere_stop_all_deletions(path, tmp_path, folder):
    (path / folder).parent.mkdir(exist_ok=True)
    (path / folder).symlink_to(tmp_path / "unmounted")
    with folders.unchanged(path):
        assert f"{path / folder} is a symbolic link" in cli.fails("expire", path, "--retain", 1)
    (tmp_path / "unmounted").mkdir()
    assert cli.run_json("expire", path, "--retain", 1)["snapshots_expired"] == 4


def test_it_finishes_a_killed_expiry(path):
    with Paused("unlink", "expire", path, "--retain", 1, "--threads", 1) as expiry:
        for _ in range(9):
            expiry.advance()
        expiry.kill()
    own = plant(path, f"statistics/stat-{UUID}-0")
    age(path)
    assert sweep(path, "--retain", 1) == own
    folders.assert_exactly_needed(path)


def test_on_s3_the_listing_tells_the_age(s3, path):
    (own,) = plant(path, f"p=a/bucket-0/data-{UUID}-0.parquet")
    s3.upload(path, "t")
    assert cli.run_json("expire", s3.url("t"), "--orphans")["orphans"]["too_recent"] == 1
    time.sleep(1)  # the listing's times are taken to the second
    report = cli.run_json("expire", s3.url("t"), "--orphans", "--orphans-older-than", "0s")
    (file,) = report["orphans"]["files"]
    assert (file["path"], file["size_bytes"]) == (s3.url(f"t/{own}"), len("planted"))
    assert len(s3.keys("t")) == len(folders.files(path)) - 1
    assert cli.run_json("verify", s3.url("t"), "--deep")["ok"]


# ---- Metadata that names a file outside the table. ----


def old_files(path, change):
    edit_files(path, lambda file: None if file["_FILE_SOURCE"] else change(file))


def by_name(path, victim):
    old_files(path, lambda file: file.update(_FILE_NAME=os.path.relpath(victim, path / "p=a/b")))


def by_absolute_name(path, victim):
    old_files(path, lambda file: file.update(_FILE_NAME=str(victim)))


def by_side_file(path, victim):
    old_files(
        path, lambda file: file.update(_EXTRA_FILES=[os.path.relpath(victim, path / "p=a/b")])
    )


def by_external_path(path, victim):
    old_files(path, lambda file: file.update(_FILE_NAME="victim", _EXTERNAL_PATH=f"file:{victim}"))


def by_external_side_file(path, victim):
    external = f"file:{victim.parent}/other"
    old_files(path, lambda file: file.update(_EXTRA_FILES=["victim"], _EXTERNAL_PATH=external))


def by_link_in_external_location(path, victim):
    named = victim.parents[2] / "named"
    named.mkdir()
    (named / "p=a").symlink_to(victim.parents[1])
    cli.run("alter", path, "set-option", f"data-file.external-paths=file://{named}")
    by_external_path(path, named / "p=a/bucket-0/victim")


def by_linked_partition(path, victim):
    for file in (path / "p=a/bucket-0").iterdir():
        file.rename(victim.with_name(file.name))
    (path / "p=a").rename(path / "empty")
    (path / "p=a").symlink_to(victim.parents[1])
    old_files(path, lambda file: file.update(_EXTRA_FILES=["victim"]))


def by_partition_value(path, victim):
    """Older pypaimon escaped nothing, so its spelling of the value is looked under too."""
    other = OurTable.create(path.with_name("other"), COLUMNS, partition_by=["p"])
    other.append(rows(0, f"a/{os.path.relpath(victim.parents[1], path / 'p=a')}"))
    partition = manifests.entries(other.path)[0]["_PARTITION"]

    def change(_, entries):
        for entry in (entry for entry in entries if not entry["_FILE"]["_FILE_SOURCE"]):
            entry["_PARTITION"] = partition
            entry["_FILE"]["_EXTRA_FILES"] = ["victim"]

    manifests.rewrite(path, change)


def by_sidecar(path, victim):
    def change(_, records):
        for record in records:
            record["_EXTRA_FILES"] = [os.path.relpath(victim, path / "manifest")]

    manifests.rewrite(path, change_lists=change)


def by_statistics(path, victim):
    (path / "statistics").mkdir()
    edit_snapshot(path, 1, statistics=os.path.relpath(victim, path / "statistics"))


def by_linked_statistics(path, victim):
    (path / "statistics").symlink_to(victim.parent)
    edit_snapshot(path, 1, statistics="victim")


def by_index_name(path, victim):
    edit_index_entries(path, lambda e: e.update(_FILE_NAME=os.path.relpath(victim, path / "index")))
    edit_snapshot(path, 1, indexManifest=manifests.snapshot(path)["indexManifest"])
    edit_snapshot(path, indexManifest=None)


def by_external_index(path, victim):
    edit_index_entries(path, lambda e: e.update(_FILE_NAME="victim", _EXTERNAL_PATH=str(victim)))
    edit_snapshot(path, 1, indexManifest=manifests.snapshot(path)["indexManifest"])
    edit_snapshot(path, indexManifest=None)


REFUSED, LEFT = "not a plain file name", "left in place"


@pytest.mark.parametrize(
    ("point", "says"),
    [
        (by_name, REFUSED),
        (by_absolute_name, REFUSED),
        (by_side_file, REFUSED),
        (by_sidecar, REFUSED),
        (by_statistics, REFUSED),
        (by_index_name, REFUSED),
        (by_external_path, LEFT),
        (by_external_side_file, LEFT),
        (by_external_index, LEFT),
        (by_link_in_external_location, LEFT),
        (by_linked_partition, LEFT),
        (by_linked_statistics, LEFT),
        (by_partition_value, ""),
    ],
)
def test_no_metadata_makes_us_delete_outside_the_table(path, tmp_path, point, says):
    plant(tmp_path, "outside/bucket-0/victim")
    point(path, tmp_path / "outside/bucket-0/victim")
    tagged = shutil.copytree(path, path.with_name("tagged"), symlinks=True)
    (tagged / "tag").mkdir()
    (tagged / "snapshot/snapshot-1").rename(tagged / "tag/tag-old")
    for number in (2, 3):
        (tagged / f"snapshot/snapshot-{number}").unlink()
    age(tmp_path)

    expect = cli.FAILED if says == REFUSED else cli.DONE
    with folders.unchanged(tmp_path / "outside"):
        assert says in cli.run("expire", path, "--retain", 1, "--orphans", expect=expect).stderr
        dropped = cli.run("tag", "drop", tagged, "old", expect=(cli.DONE, expect))
    assert says != LEFT or LEFT in dropped.stderr

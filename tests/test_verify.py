"""`verify` names each fault that a table has, and none that it has not."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support import cli, corpus, folders, manifests
from support.ours import OurTable, new_table_path
from support.pypaimon_peer import PypaimonTable
from support.stepped import Paused, trace
from support.tampering import edit_files, edit_index_entries, edit_snapshot, flip

COLUMNS = {"id": "INT", "p": "INT", "x": "INT", "s": "STRING"}
OPTIONS = {"deletion-vectors.enabled": "true", "global-index.column-update-action": "IGNORE"}


def rows(first, p=0):
    ids = range(first, first + 10)
    return {"id": ids, "p": [p] * 10, "x": [i * 7 for i in ids], "s": [f"s{i % 3}" for i in ids]}


def verify(path, *arguments):
    result = cli.run("verify", path, "--json", *arguments, expect=(cli.DONE, cli.FAILED))
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert report["ok"] == (result.returncode == cli.DONE) == (report["faults"] == [])
    assert all(fault["message"] and fault["remedy"] for fault in report["faults"])
    return report


def faults(path, *arguments):
    """The kind and the file's name of each fault, sorted."""
    found = verify(path, *arguments)["faults"]
    return sorted((fault["kind"], fault["file"].rpartition("/")[2]) for fault in found)


def live_files(path, snapshot=None):
    entries = manifests.live_entries(path, snapshot)
    return [next(path.rglob(entry["_FILE"]["_FILE_NAME"])) for entry in entries]


def index_file(path, kind):
    (name,) = {e["_FILE_NAME"] for e in manifests.index_entries(path) if e["_INDEX_TYPE"] == kind}
    return path / "index" / name


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Seven snapshots. The fifth compacts the files of the first and the fourth."""
    path = new_table_path(tmp_path_factory)
    table = OurTable.create(path, COLUMNS, partition_by=["p"], options=OPTIONS)
    table.append(rows(0))
    table.build_index("x")
    table.build_index("s", "bitmap")
    table.update({"id": [3], "s": ["new"]})
    table.compact()
    table.append(rows(10, p=1))
    table.delete("id = 5")
    assert manifests.snapshot_ids(path)[-1] == 7
    return path


@pytest.fixture
def path(history, table_path):
    return folders.copy(history, table_path)


def test_a_sound_table_has_each_file_checked_once(path):
    cli.run("tag", "create", path, "old", "--snapshot", 2)
    with folders.unchanged(path):
        report = verify(path, "--deep")
    data, indexes = list(path.glob("p=*/*/*")), list(path.glob("index/*"))
    assert (report["ok"], report["notes"]) == (True, [])
    assert report["checked"] == {
        "snapshots": 7,
        "tags": 1,
        "branches": 0,
        "schemas": 1,
        "manifests": len(list(path.glob("manifest/*"))),
        "data_files": len(data),
        "index_files": len(indexes),
        "other_files": 0,
        "deletion_vectors": 1,
        "bytes": sum(file.stat().st_size for file in data + indexes),
        "rows_decoded": 40,
        "ranges_compared": 7,
    }
    assert cli.run("verify", path).stdout.endswith("Found no fault.\n")
    assert verify(path, "--tag", "old")["checked"]["data_files"] == 1
    assert "no snapshot 9" in cli.fails("verify", path, "--snapshot", 9)
    assert "no tag 'new'" in cli.fails("verify", path, "--tag", "new")


def test_the_loss_of_any_one_file_is_named(path):
    names = folders.files(path) - {"snapshot/LATEST", "snapshot/snapshot-1", "schema/schema-0"}
    for name in sorted(names):
        (path / name).rename(path / "aside")
        is_gap = name.startswith("snapshot/") and name != "snapshot/snapshot-7"
        found = [(fault["kind"], fault["file"]) for fault in verify(path)["faults"]]
        assert found == [("snapshot_gap" if is_gap else "missing_file", str(path / name))]
        (path / "aside").rename(path / name)


def test_it_goes_on_after_each_fault(path):
    compacted, appended = live_files(path)
    (first,) = live_files(path, 1)
    btree, bitmap = index_file(path, "btree"), index_file(path, "bitmap")
    vectors = index_file(path, "DELETION_VECTORS")
    delta_list = path / "manifest" / manifests.snapshot(path, 3)["deltaManifestList"]
    first.unlink()
    flip(compacted, 40)
    appended.write_bytes(appended.read_bytes() + b"\0")
    flip(btree, 3)
    flip(bitmap, -30)
    flip(vectors, -6)
    flip(delta_list, 0)
    (path / "tag").mkdir()
    (path / "tag" / "tag-cut").write_text('{"id": ')

    damaged = [compacted, btree, bitmap, vectors, delta_list, path / "tag-cut"]
    expected = [("damaged_file", file.name) for file in damaged]
    expected += [("missing_file", first.name), ("wrong_size", appended.name)]
    assert faults(path) == faults(path, "--deep", "--threads", 1) == sorted(expected)
    said = cli.run("verify", path, expect=cli.FAILED).stdout
    assert f"missing_file: {first}\n  Fault:   it is missing\n  Used by: snapshot 4\n" in said
    assert "a page does not match its checksum" in said
    assert said.endswith("Found 8 faults.\n")


def test_following_the_remedies_clears_the_faults(path):
    flip(index_file(path, "btree"), 3)
    flip(path / "manifest" / manifests.snapshot(path, 2)["baseManifestList"], 0)
    index, old = verify(path)["faults"]

    assert "expire --retain 5" in old["remedy"]
    (path / old["file"]).unlink()
    cli.run("expire", path, "--retain", 5)
    assert verify(path)["faults"] == [index]
    assert "index refresh --rebuild" in index["remedy"]
    cli.run("index", "refresh", path, "--rebuild")
    assert verify(path, "--deep", "--snapshot", 8)["ok"]
    cli.run("expire", path, "--retain", 1)
    assert verify(path, "--deep")["ok"]


def change_lists(**values):
    def change(_, records):
        for record in records:
            record.update(values)

    return lambda path: manifests.rewrite(path, change_lists=change)


def change_compacted(**values):
    return lambda path: edit_files(path, lambda f: f.update(values if f["_FILE_SOURCE"] else {}))


def change_ranges(**values):
    return lambda path: edit_index_entries(
        path, lambda e: (e["_GLOBAL_INDEX"] or {}).update(values)
    )


def swap_partition_summaries(path):
    other = manifests.manifest_list(path, 6)[-1]["_PARTITION_STATS"]
    change_lists(_PARTITION_STATS=other)(path)


def repeat_entries(path):
    manifests.rewrite(path, lambda _, entries: entries.extend(list(entries)))


def repeat_index_entries(path):
    manifests.rewrite_index(path, lambda _, entries: entries.extend(list(entries)))


def overlap_rows(path):
    edit_files(path, lambda file: file.update(_FIRST_ROW_ID=min(file["_FIRST_ROW_ID"], 9)))


@pytest.mark.parametrize(
    ("tamper", "kind", "says"),
    [
        (change_lists(_NUM_DELETED_FILES=0), "wrong_summary", "numbers of entries"),
        (change_lists(_MAX_ROW_ID=18), "wrong_summary", "row ids"),
        (swap_partition_summaries, "wrong_summary", "partitions"),
        (lambda path: edit_snapshot(path, totalRecordCount=21), "wrong_record_count", "up to 20"),
        (lambda path: edit_snapshot(path, deltaRecordCount=1), "wrong_record_count", "up to 0"),
        (change_compacted(_WRITE_COLS_SEQUENCES=[1, 1]), "bad_watermarks", "2 watermarks for 4"),
        (change_compacted(_WRITE_COLS_SEQUENCES=[1, 1, 5, 4]), "bad_watermarks", "of 'x' is 5"),
        (change_compacted(_WRITE_COLS=["id", "id"]), "bad_entry", "twice"),
        (change_compacted(_SCHEMA_ID=3), "missing_file", "schema-3"),
        (repeat_entries, "bad_entry", "add it twice"),
        (overlap_rows, "misaligned_rows", "without lining up"),
        (change_ranges(_ROW_RANGE_END=20), "index_beyond_rows", "0 to 20"),
        (repeat_index_entries, "duplicate_deletion_vector", "two deletion vectors"),
    ],
)
def test_metadata_that_disagrees(path, tamper, kind, says):
    tamper(path)
    found = verify(path, "--deep")["faults"]
    assert any(f["kind"] == kind and says in f["file"] + f["message"] for f in found), found


def test_only_deep_finds_an_index_that_wrongly_counts_as_fresh(path):
    cli.run("update", path, "--set", "x = -1", "--where", "id = 2", "--defer-refresh")
    assert verify(path, "--deep")["ok"]
    cli.run("compact", path, "--full")
    change_compacted(_WRITE_COLS_SEQUENCES=[1, 1, 1, 4])(path)
    assert cli.scan(path, where="x = -1").num_rows == 0

    assert faults(path) == []
    assert faults(path, "--deep") == [("index_differs", index_file(path, "btree").name)]


def test_javas_tags_branches_blobs_and_external_and_side_files(java, table_path, tmp_path):
    options = OPTIONS | {
        "data-file.external-paths": f"file://{tmp_path}/data",
        "data-file.external-paths.strategy": "round-robin",
        "global-index.external-path": f"file://{tmp_path}/indexes",
        "manifest.sidecar.enabled": "true",
        "file-index.bloom-filter.columns": "s",
        "file-index.in-manifest-threshold": "1 b",
    }
    columns = COLUMNS | {"b": "BLOB"}
    table = java.create(table_path, columns, partition_by=["p"], options=options)
    for first, p in [(0, 0), (10, 1), (20, 0)]:
        table.append(rows(first, p) | {"b": [b"blob" * i or None for i in range(10)]})
    table.build_index("x")
    table.create_tag("fork")
    table.create_branch("side", "fork")
    table.create_branch("empty")
    table.with_options({"branch": "side"}).append(rows(30, 2) | {"b": [b"side"] * 10})
    table.delete([3])
    table.rename_column("id", "key")
    table.append({"key": [40], "p": [1], "x": [1], "s": ["s"], "b": [b"b"]}, overwrite=True)
    report = verify(table_path, "--deep")
    assert report["faults"] == []
    assert (report["checked"]["branches"], report["checked"]["tags"]) == (2, 2)
    assert report["checked"]["ranges_compared"] >= 3

    blob = next(tmp_path.glob("data/p=2/*/*.blob"))
    lost = [
        next(tmp_path.glob("data/p=0/*/*.index")),
        next(tmp_path.glob("indexes/btree*")),
        next(table_path.glob("manifest/*.sidecar")),
        table_path / "branch/branch-side/schema/schema-0",
    ]
    flip(blob, 6)
    for file in lost[:3]:
        file.unlink()
    expected = [("missing_file", file.name) for file in lost]
    assert faults(table_path) == [("damaged_file", blob.name), *sorted(expected[:3])]
    lost[3].unlink()
    assert expected[3] in faults(table_path)


def test_javas_maintenance_raises_no_alarm(java, table_path):
    table = java.create(table_path, COLUMNS, partition_by=["p"], options=OPTIONS)
    for first, p in [(0, 0), (10, 1), (20, 0)]:
        table.append(rows(first, p))
    table.build_index("x")
    table.update(0, {"x": [1] * 10})
    table.create_tag("early")
    table.delete([3, 14])
    table.compact()
    table.build_index("x")
    table.reassign_row_ids()
    table.materialize()
    table.restore("early")
    table.set_type("x", "BIGINT")
    table.append(rows(30))
    assert faults(table_path, "--deep") == []
    table.rollback(7)
    table.expire(2)
    assert faults(table_path, "--deep") == []


def test_pypaimons_files_have_no_checksums_but_are_decoded(table_path):
    OurTable.create(table_path, COLUMNS, options=OPTIONS)
    table = PypaimonTable(table_path)
    table.append(rows(0))
    table.append(rows(10))
    table.update({"_ROW_ID": [2], "x": pa.array([5], pa.int32())})
    table.delete([4])
    table.build_index("x")
    table.append(rows(20), overwrite=True)
    report = verify(table_path, "--deep")
    assert report["faults"] == []
    assert "do no harm" in report["notes"][-1]

    (file,) = live_files(table_path)
    flip(file, file.read_bytes().index(b"\x28\xb5\x2f\xfd"))  # zstd's magic
    report = verify(table_path)
    assert report["ok"]
    assert any("without checksums" in note for note in report["notes"])
    assert faults(table_path, "--deep") == [("damaged_file", file.name)]


def test_no_table_of_the_corpus_raises_an_alarm(tmp_path):
    notes = {}
    for archive in corpus.folder("tables").glob("*.tar.gz"):
        name = archive.name.removesuffix(".tar.gz")
        corpus.unpack(name, tmp_path / name)
        report = verify(tmp_path / name, "--deep")
        assert report["faults"] == [], name
        notes[name] = " ".join(report["notes"])
    assert "ORC is not supported" in notes["orc"]
    assert "makes Java miss some" in notes["flat_types"]


def test_an_expiry_is_no_fault_at_any_step(path):
    cli.run("tag", "create", path, "pin", "--snapshot", 2)
    arguments = ("--retain", 1, "--threads", 1)
    twin = folders.copy(path, path.with_name("twin"))
    steps = [step for step, _ in trace("expire", twin, *arguments)].count("unlink")
    notes = set()
    with Paused("unlink", "expire", path, *arguments) as expiry:
        for _ in range(steps - 1):
            expiry.advance()
            report = verify(path, "--deep")
            assert report["faults"] == []
            notes.update(report["notes"])
    assert any("being removed" in note for note in notes)


def test_a_killed_expiry_excuses_what_it_removes_and_no_more(path):
    cli.run("tag", "create", path, "pin", "--snapshot", 1)
    with Paused("unlink", "expire", path, "--retain", 1) as expiry:
        expiry.advance()
        expiry.kill()
    (marker,) = path.glob("snapshot/EXPIRING-*")
    marker.rename(marker.with_name("EXPIRING-BEFORE-7-1-of-long-ago"))
    cli.run("expire", path, "--retain", 7)
    assert "being removed" in verify(path)["notes"][0]

    (tagged,) = live_files(path, 1)
    tagged.unlink()
    assert [fault["used_by"] for fault in verify(path)["faults"]] == ["the tag 'pin'"]


def test_what_the_options_let_paimon_expire_may_lack_files(path):
    live_files(path, 1)[0].unlink()
    cli.run("alter", path, "set-option", "snapshot.num-retained.min=3")
    assert verify(path)["ok"] is False
    cli.run("alter", path, "set-option", "snapshot.time-retained=1ms")
    assert "being removed" in verify(path)["notes"][0]
    assert verify(path)["ok"]
    assert verify(path, "--snapshot", 4)["ok"] is False


def test_a_rollback_is_no_fault_at_any_step(path):
    with Paused("unlink", "rollback", path, "--snapshot", 4) as rollback:
        for _ in range(5):
            rollback.advance()
            assert faults(path) == []
    cli.run("update", path, "--set", "x = -1", "--where", "id = 2")
    assert any(path.glob("discarded/*"))
    assert faults(path, "--deep") == []


def test_writers_and_expiries_may_run_meanwhile(path):
    def write():
        for value in range(4):
            cli.run("update", path, "--set", f"x = {value}", "--where", "TRUE")
            cli.run("maintain", path, "--full", "--retain", 1)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        for _ in range(12):
            assert faults(path, "--deep") == []
        writer.result()
    assert cli.scan(path, where="x = 3").num_rows == 19


def test_what_is_no_data_evolution_table_is_refused(path):
    manifests.rewrite_schema(path, lambda schema: schema.update(primaryKeys=["id"]))
    assert "primary-key tables are not supported" in cli.fails("verify", path)
    shutil.rmtree(path / "schema")
    assert "is not a Paimon table" in cli.fails("verify", path)


def test_a_table_that_has_lost_all_its_snapshots_does_not_pass(path):
    shutil.rmtree(path / "snapshot")
    assert "restore snapshot/ from a copy" in cli.fails("verify", path)


@pytest.mark.parametrize("key", [None, "deltaManifestList", "indexManifest"])
def test_metadata_that_damage_has_made_unsupported_does_not_pass(path, key):
    file = path / (f"manifest/{manifests.snapshot(path)[key]}" if key else "snapshot/snapshot-7")
    flip(file, file.read_bytes().index(b"zstandard" if key else b"OVERWRITE"))
    assert "is not supported" in cli.fails("scan", path)
    assert faults(path) == [("unreadable_file", file.name)]

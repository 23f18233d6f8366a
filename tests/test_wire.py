"""Paimon's binary messages in every version, against Java's serializers."""

import json
import os
import pty
import subprocess

import pytest

from support import cli, wire
from support.cli import WRONG_USAGE
from support.java import JavaError
from support.ours import OurTable
from support.wire import cut, data_file, deletion, i32, index_file, row, stats, vector

# More than 32 elements move an array's slots off their alignment, and make a Java object long.
COLUMNS = ["né", "🌊 level", *(f"c{i}" for i in range(32))]
RICH = data_file(
    "data-🌊.parquet",
    size_bytes=1 << 40,
    row_count=10,
    min_key=row("a"),
    max_key=row("a longer key"),
    key_stats=stats(["a"], ["a longer key"], [0]),
    value_stats=stats([1, None], [9, None], [0, None]),
    min_sequence=1,
    max_sequence=34,
    schema_id=3,
    level=-1,
    extra_files=["", "7 bytes", "8 bytes."],
    creation_time_ms=1646252412000,
    delete_row_count=2,
    embedded_index="00ff",
    source=1,
    stats_cols=[],
    external_path="file:/data/é",
    first_row_id=100,
    write_cols=COLUMNS,
    column_sequences=list(range(1, 35)),
)
PLAIN = data_file("f", size_bytes=5, row_count=5, max_sequence=2, creation_time_ms=7)
PLAIN["first_row_id"] = 110
PARTITION = row(2026, "Zürich-Höngg")
VECTORS = index_file("v", "DV", 64, 2)
RANGED = {"first_row_id": 100, "last_row_id": 114, "field_id": 2, "extra_field_ids": [5, 6, 7]}
STAMP = "44454958000000010000000000000009"


def files(field_count, marks=True):
    """`marks` False leaves the watermarks out, as a trip through Paimon 2.0.0 does."""
    return [cut(file, min(field_count, 20 + marks)) for file in (RICH, PLAIN)]


def message(version, marks=True, before_0_8=False):
    both = files(13 if before_0_8 else wire.MESSAGE_FIELDS[version], marks)
    vectors = VECTORS | {"external_path": "file:/v" if version >= 9 else None}
    if not before_0_8:
        vectors["deletion_vectors"] = [vector(RICH["name"], 1, 22, 3 if version >= 5 else None)]
    btree = index_file("btree-global-index", "btree", 900, 15)
    if version >= 11:
        stamp = STAMP if version >= 12 else None
        btree["global_index"] = RANGED | {"index_meta": "23", "source_meta": stamp}
    value = wire.message(PARTITION, 3, new_files=both, changelog_files=both[1:])
    value |= {"compact_before": both[::-1], "compact_after": both[:1]}
    value |= {"compact_changelog_files": both[1:] * 2, "compact_new_index_files": [vectors, btree]}
    if not before_0_8:
        value["deleted_files"] = both[1:] * 3
    if version >= 3:
        value["compact_deleted_index_files"] = [btree]
    if version >= 10:
        value |= {"new_index_files": [btree] * 2, "deleted_index_files": [vectors]}
    value["total_buckets"] = -1 if version >= 7 else None
    return value | {"check_from_snapshot": 9 if version >= 14 and marks else None}


def committable(outer, inner, before_0_8=False):
    # With no compaction, an old message's index files are on the data side.
    indexes_alone = wire.message(row(), 0, new_index_files=[VECTORS])
    return {
        "kind": "committable",
        "version": outer,
        "identifier": (1 << 63) - 1,
        "event_watermark": None if inner % 2 else -(1 << 63),
        "log_offsets": [{"bucket": 5, "offset": 555}] if outer <= 4 else [],
        "properties": {"🌊": "é\n"} if outer >= 4 else {},
        "message_version": inner,
        "messages": [message(inner, before_0_8=before_0_8), indexes_alone],
    }


def data_split(version, marks=True):
    deletions = [None, deletion("dv/🌊", 1, 22, 3 if version >= 4 else None)]
    split = {"type": "data", "version": version, "snapshot": 42, "partition": PARTITION}
    split |= {"bucket": 3, "bucket_path": "é=🌊/bucket-3", "before_files": []}
    split |= {"total_buckets": 8 if version >= 6 else None, "before_deletion_files": None}
    split |= {"files": files(wire.SPLIT_FIELDS[version], marks), "deletion_files": deletions}
    return split | {"streaming": False, "raw_convertible": True}


def incremental_split(version, marks=True):
    after, before = files(19 + version, marks)
    split = {"type": "incremental", "version": version, "snapshot": 43, "partition": PARTITION}
    split |= {"bucket": 4, "total_buckets": 8, "before_files": [before], "files": [after]}
    split |= {"before_deletion_files": [deletion("dv", 0, 7, None)], "deletion_files": None}
    return split | {"streaming": True}


def chain_split(version, marks=True):
    split = {"type": "chain", "version": version, "partition": PARTITION}
    split |= {"files": files(20 + (version >= 3), marks)[:1], "branches": {RICH["name"]: "delta"}}
    split |= {"bucket_paths": {RICH["name"]: "bucket-0"}}
    return split | {"deletion_files": [None] if version >= 2 else None}


def splits(behind=0, marks=True):
    """One of each type. `behind` is 1 for the versions of Paimon 2.0.0."""
    data, incremental = data_split(9 - behind, marks), incremental_split(2 - behind, marks)
    fallback = {"type": "fallback", "is_fallback": True, "split": incremental}
    no_rules = {"type": "query-auth", "has_auth_result": False, "filters": None, "masks": None}
    rules = no_rules | {
        "has_auth_result": True,
        "filters": ["é", ""],
        "masks": {"a": "", "b": "🌊"},
    }
    return {
        "data": data,
        "incremental": incremental,
        "indexed": data | {"type": "indexed", "ranges": [[100, 104]], "scores": [0.1, -2e20]},
        "unscored": data | {"type": "indexed", "ranges": [], "scores": None},
        "chain": chain_split(3 - behind, marks),
        "query-auth": rules | {"split": fallback},
        "no-rules": no_rules | {"split": data},
        "fallback-data": data | {"type": "fallback-data", "is_fallback": True},
        "fallback": fallback,
    }


def tasks(marks=True):
    common = {"partition": PARTITION, "files": files(21, marks)}
    evolution = common | {"kind": "data-evolution-task", "version": 4}
    deletions = [deletion("dv", 1, 22, 3), None]
    buckets = [{"bucket": 1, "files": common["files"]}, {"bucket": 0, "files": []}]
    changelog = {"kind": "changelog-task", "version": 3, "checkpoint_id": 77, "total_buckets": 4}
    changelog |= {"partition": PARTITION, "new_changelogs": buckets, "compact_changelogs": []}
    named = {"database": "db", "table": "tide_tables"}
    return {
        "normal": evolution | {"type": "normal", "protected_ranges": [[100, 103], [110, 114]]},
        "blob": evolution | {"type": "blob"},
        "materialize": evolution | {"type": "materialize-deletions", "deletion_files": deletions},
        "append": common | {"kind": "append-task", "version": 3},
        "multi-table": common | {"kind": "multi-table-task", "version": 2, **named},
        "changelog": changelog,
    }


@pytest.fixture
def put(tmp_path):
    """Writes bytes to a new file, and returns its path."""

    def write(data):
        path = tmp_path / f"message-{len(list(tmp_path.iterdir()))}"
        path.write_bytes(data)
        return path

    return write


@pytest.fixture
def by_java(java, put):
    """The bytes that Java writes for a message that it has read."""

    def recode(kind, path, version=None, as_object=None):
        output = put(b"")
        paths = {"input": str(path), "output": str(output)}
        java.call("recode", kind=kind, version=version, as_object=as_object, **paths)
        return output.read_bytes()

    return recode


def assert_read_and_written(path, value, version=None):
    assert wire.decode(value["kind"], path, version) == value
    assert wire.recode(value["kind"], path, version) == path.read_bytes()


def converted(kind, path, version=None, release="2.1.1"):
    return wire.recode(kind, path, version, "--to-release", release)


@pytest.mark.parametrize("inner", [None, *wire.MESSAGE_FIELDS])
def test_a_committable_of_any_age_is_upgraded_as_java_does(inner, put, by_java):
    before_0_8, inner = inner is None, inner or 2
    outer = min(2 + inner // 3, 5)
    value = committable(outer, inner, before_0_8)
    path = put(wire.committable_bytes(value, before_0_8))
    assert_read_and_written(path, value, outer)
    upgraded = converted("committable", path, outer)
    assert upgraded == wire.committable_bytes(value | {"version": 5, "message_version": 14})
    if not before_0_8:  # Java first tries it as 0.8's, and then takes a file name for a length.
        assert upgraded == by_java("committable", path, outer)


@pytest.mark.parametrize("version", [2, 12, 13, 14])
def test_a_commit_message_bare_and_as_a_java_object(version, put, by_java):
    kind = "commit-message"
    value = message(version) | {"kind": kind, "version": version}
    path = put(wire.message_bytes(value, version))
    assert_read_and_written(path, value, version)
    assert converted(kind, path, version) == by_java(kind, path, version)
    wrapped = put(by_java(kind, path, version, as_object=True))
    java_class = "org.apache.paimon.table.sink.CommitMessageImpl"
    assert_read_and_written(wrapped, value | {"version": 14, "java_class": java_class})


def test_a_commit_message_of_paimon_0_7_is_read_alone_too(put):
    value = message(2, before_0_8=True) | {"kind": "commit-message", "version": 2}
    assert_read_and_written(put(wire.message_bytes(value, 2, before_0_8=True)), value, 2)


def test_a_conversion_says_what_it_drops(put, by_java):
    kind = "commit-message"
    path, output = put(wire.message_bytes(message(14), 14)), put(b"")
    notes = {}
    for version in (14, 13, 12):
        report = cli.run_json(
            "wire", "recode", kind, path, "--to-version", version, "--output", output
        )
        assert output.read_bytes() == wire.message_bytes(message(version), version)
        notes[version] = [note.split(" w")[0].removeprefix("the ") for note in report["notes"]]
    assert notes == {14: [], 13: ["check-from snapshot"], 12: ["column", "check-from snapshot"]}
    assert by_java(kind, output, 12) == wire.message_bytes(message(14, marks=False), 14)
    assert (
        "skips its conflict checks"
        in cli.run("wire", "recode", kind, path, "--to-version=13").stderr
    )

    path = put(wire.committable_bytes(committable(4, 14)))
    expected = wire.committable_bytes(committable(5, 12))
    assert wire.recode("committable", path, 4, "--to-version", 12) == expected
    assert converted("committable", path, 4, "2.0.0") == expected
    expected = wire.committable_bytes(committable(5, 14))
    assert wire.recode("committable", path, 4, "--to-version", 5) == expected


@pytest.mark.parametrize(
    "split",
    [*map(data_split, range(1, 10)), *map(incremental_split, (1, 2)), *map(chain_split, (1, 2, 3))],
    ids=lambda split: f"{split['type']}-{split['version']}",
)
def test_a_bare_split_of_any_age_is_upgraded_as_java_does(split, put, by_java):
    kind = f"{split['type']}-split"
    path = put(wire.split_bytes(split))
    assert_read_and_written(path, split | {"kind": kind, "form": "bare"})
    assert converted(kind, path) == by_java(kind, path)[len(b"SPLIT_V1") + 8 :]


@pytest.mark.parametrize("name", splits())
def test_a_split_in_a_frame_and_as_a_java_object(name, put, by_java):
    split = splits()[name]
    path = put(by_java("split", put(wire.frame_bytes(split))))
    assert_read_and_written(path, split | {"kind": "split", "form": "frame"})

    old = put(converted("split", path, release="2.0.0"))
    assert old.read_bytes() == wire.frame_bytes(splits(behind=1)[name], numbered=False)
    unmarked = wire.frame_bytes(splits(marks=False)[name])
    assert converted("split", old) == unmarked == by_java("split", put(unmarked))

    wrapped = put(by_java("split", path, as_object=True))
    decoded = wire.decode("split", wrapped)
    assert decoded.pop("java_class").startswith("org.apache.paimon.")
    assert decoded == split | {"kind": "split", "form": "java-object"}
    assert wire.recode("split", wrapped) == wrapped.read_bytes()
    if name not in ("query-auth", "fallback"):  # They hold the frame that only 2.0.0 reads.
        assert by_java("split", put(converted("split", wrapped, release="2.0.0"))) == unmarked


def test_frame_version_1_has_two_forms_of_an_incremental_split(put, by_java):
    value = incremental_split(1) | {"kind": "split", "form": "frame"}
    numbered, unnumbered = (put(wire.frame_bytes(value, each)) for each in (True, False))
    assert_read_and_written(numbered, value)
    assert_read_and_written(unnumbered, value)
    assert converted("split", unnumbered) == by_java("split", numbered)
    current = put(wire.frame_bytes(incremental_split(2)))
    assert wire.recode("split", current, None, "--to-version", 1) == unnumbered.read_bytes()


def test_flinks_pending_splits(put, by_java):
    def checkpoint(marks):
        frames = [put(wire.frame_bytes(splits(marks=marks)[name])) for name in ("data", "chain")]
        objects = [by_java("split", frame, as_object=True) for frame in frames]
        return put(wire.pending_bytes([("a", objects[0], 0), ("b", objects[1], 12)], -1))

    path = checkpoint(marks=True)
    decoded = wire.decode("pending-splits", path)
    assert decoded["snapshot"] is None
    found = [
        (each["id"], each["split"]["files"], each["records_to_skip"]) for each in decoded["splits"]
    ]
    assert found == [("a", [RICH, PLAIN], 0), ("b", [RICH], 12)]
    old = put(converted("pending-splits", path, release="2.0.0"))
    assert converted("pending-splits", old) == checkpoint(marks=False).read_bytes()
    assert wire.damage([("pending-splits", None, path)], stride=7) > 0


@pytest.mark.parametrize("marks", [True, False])
@pytest.mark.parametrize("name", tasks())
def test_a_compaction_task(name, marks, put, by_java):
    task = tasks(marks)[name]
    path = put(wire.task_bytes(task))
    assert_read_and_written(path, task)
    if name != "changelog":  # Its serializer is in Paimon's Flink module, which is not a peer.
        assert by_java(task["kind"], path, task["version"]) == path.read_bytes()


def test_a_data_evolution_task_without_protected_ranges_is_upgraded(put, by_java):
    task = tasks()["normal"] | {"version": 3, "protected_ranges": []}
    path = put(wire.task_bytes(task))
    assert_read_and_written(path, task, 3)
    upgraded = converted(task["kind"], path, 3)
    assert by_java(task["kind"], put(upgraded), 4) == upgraded


@pytest.mark.parametrize(
    ("name", "title", "old"),
    [
        ("normal", "DataEvolutionCompactTask", 2),
        ("append", "AppendCompactTask", 2),
        ("multi-table", "MultiTableAppendCompactTask", 1),
        ("changelog", "ChangelogCompactTask", 2),
    ],
)
def test_a_task_from_before_the_watermarks_is_refused(name, title, old, put, by_java):
    task = tasks()[name]
    kind, path = task["kind"], put(wire.task_bytes(task))
    refusal = cli.fails("wire", "decode", kind, path, "--version", old)
    assert f"{title} version {old} is from before column watermarks" in refusal
    assert "cannot be restored; restart the job without the savepoint" in refusal
    assert f"{title} version 5 is unknown" in cli.fails(
        "wire", "decode", kind, path, "--version", 5
    )
    assert "nor written" in cli.fails("wire", "recode", kind, path, "--to-release", "2.0.0")
    if name != "changelog":
        with pytest.raises(JavaError, match="savepoint"):
            by_java(kind, path, old)


@pytest.mark.parametrize("count", [13, 20, 21])
def test_a_data_file_alone(count, put, by_java):
    path = put(wire.file_bytes(RICH, count))
    assert_read_and_written(path, cut(RICH, count) | {"kind": "data-file", "version": count}, count)
    upgraded = converted("data-file", path, count)
    assert by_java("data-file", put(upgraded)) == upgraded == wire.file_bytes(cut(RICH, count))


def test_the_splits_of_a_real_scan_hold_its_watermarks(java, table_path, tmp_path, by_java):
    table = OurTable.create(table_path, {"id": "INT", "name": "STRING"})
    table.append({"id": [1, 2, 3], "name": list("abc")})
    table.update({"id": [2], "name": ["B"]})
    table.compact()
    table.build_index("id")
    where = ["or", ["=", "id", 1], [">", "id", 2]]
    in_reader = {"global-index.query-in-reader.enabled": "true"}
    scans = {"data": (None, {}), "indexed": (where, {}), "index-query": (where, in_reader)}
    for split_type, (predicate, options) in scans.items():
        place = {"table": str(table_path), "options": options, "output": str(tmp_path)}
        (path,) = (tmp_path / name for name in java.call("plan_scan", where=predicate, **place))
        split = wire.decode("split", path)
        assert (split["type"], split["files"][0]["column_sequences"]) == (split_type, [1, 2])
        assert wire.recode("split", path) == path.read_bytes()
    wire.damage([("split", None, path)], stride=3)
    assert "no IndexQuerySplit" in cli.fails("wire", "recode", "split", path, "--to-release=2.0.0")
    wrapped = by_java("split", path, as_object=True)
    path.write_bytes(wrapped)
    assert wire.recode("split", path) == wrapped


def test_damage_is_an_error_and_never_a_crash(put):
    frames = [splits()[name] for name in ("indexed", "chain", "query-auth")]
    samples = [("split", None, put(wire.frame_bytes(frame))) for frame in frames]
    for task in (tasks()[name] for name in ("normal", "materialize", "multi-table", "changelog")):
        samples.append((task["kind"], None, put(wire.task_bytes(task))))
    lists = {key: message(14)[key] for key in ("deleted_files", "compact_new_index_files")}
    small = {"messages": [wire.message(PARTITION, 0, **lists)]}
    samples.append(("committable", 4, put(wire.committable_bytes(committable(4, 14) | small))))
    assert wire.damage(samples, stride=3) > 1000


def bad_messages():
    frame = wire.frame_bytes(data_split(9))
    current = wire.message_bytes(message(14), 14)
    empty = wire.message_bytes(wire.message(row(), 0), 14)
    nested = (b"SPLIT_V1" + i32(1) + i32(7) + b"\1") * 50_000
    task = tasks()["normal"]
    apart = task | {"files": [RICH, PLAIN | {"first_row_id": 111}]}
    uneven = tasks()["materialize"] | {"deletion_files": [None]}
    changed = wire.split_bytes(data_split(8) | {"before_files": files(20)})
    # Java reads these two differently: the magic as a snapshot id, and the flag as "no list".
    numbered = frame[16:24] + i32(1) + wire.split_bytes(data_split(1))
    listed = wire.split_bytes(data_split(9) | {"deletion_files": []})
    flagged = listed[:-7] + b"\2" + listed[-6:]
    # The slots of the two keys, made to refer to the same bytes.
    shared = bytearray(wire.file_bytes(RICH))
    shared[44:52] = shared[36:44]
    return [
        ("decode split", frame[:8] + i32(2) + frame[12:], "frame version 2 is unknown"),
        ("decode split", frame[:12] + i32(9) + frame[16:], "split type 9 is unknown"),
        ("decode split", frame[:24] + i32(10) + frame[28:], "DataSplit version 10 is unknown"),
        ("decode split", frame + b"\0", "but 1 more follow"),
        ("decode split", nested, "nested more than 16 deep"),
        ("decode split", numbered, "magic number, which version 1 lacks"),
        ("decode split", flagged, "deletion files has the flag 2"),
        ("decode split", b"", "does not start as a split does"),
        ("decode split --version 8", frame, "holds its own version, which is not 8"),
        ("decode chain-split", frame, "of the type data, not chain"),
        ("decode chain-split", i32(4), "ChainSplit version 4 is unknown"),
        ("decode incremental-split", i32(3), "IncrementalSplit version 3 is unknown"),
        ("decode splat", frame, "the kinds are split, data-split,"),
        ("decode committable --version 6", current, "ManifestCommittable version 6 is unknown"),
        ("decode commit-message --version 15", current, "CommitMessage version 15 is unknown"),
        ("decode commit-message --version 1", current, "CommitMessage version 1 is unknown"),
        ("decode commit-message --version 12", current, "21 fields where its version has 20"),
        ("decode commit-message --version 13", current, "but 9 more follow"),
        ("decode commit-message", wire.message_bytes(message(12), 12), "older, give its version"),
        ("decode commit-message", empty[:21] + i32(2**31 - 1) + empty[25:], "cut short"),
        ("decode data-file", wire.file_bytes(RICH | {"source": 2}), "unknown source 2"),
        ("decode data-file", wire.file_bytes(RICH | {"name": None}), "damaged _FILE_NAME"),
        ("decode data-file", wire.file_bytes(RICH | {"name": "a\0b"}), "NUL"),
        ("decode data-file", wire.file_bytes(RICH | {"column_sequences": [None]}), "_SEQUENCES"),
        ("decode data-file", bytes(shared), "damaged _MAX_KEY"),
        ("decode data-evolution-task", wire.task_bytes(apart), "2 ranges of rows, not one"),
        ("decode data-evolution-task", wire.task_bytes(uneven), "2 files but 1 deletion files"),
        ("decode data-evolution-task", wire.task_bytes(tasks()["append"]) + i32(3), "type 3"),
        ("recode commit-message --to-version 11", current, "use version 12 or later"),
        ("recode commit-message --to-release 1.3", current, "name 2.0.0 or 2.1.1"),
        ("recode split --to-version 10", frame, "DataSplit version 10 is unknown"),
        ("recode split --to-version 9", changed, "files from before a change"),
    ]


@pytest.mark.parametrize("case", bad_messages(), ids=lambda case: case[2])
def test_a_bad_message_is_refused_with_its_cause(case, put, tmp_path):
    line, data, cause = case
    command, kind, *flags = line.split()
    if command == "recode":
        flags += ["--output", tmp_path / "output"]
    assert cause in cli.fails("wire", command, kind, put(data), *flags)
    assert not (tmp_path / "output").exists()


def test_the_command_line(put):
    data = wire.frame_bytes(data_split(9))
    piped = cli.run("--version", 9, "wire", "decode", "split", "-", stdin=data)
    assert json.loads(piped.stdout)["snapshot"] == 42
    path = put(data[:100])
    assert f"reading {path} as split: it is cut short" in cli.fails("wire", "decode", "split", path)
    for flags in (["--version"], ["--json"], ["--version", 2**32 + 9]):
        cli.run("wire", "recode", "split", path, *flags, expect=WRONG_USAGE)

    leader, follower = pty.openpty()
    command = [cli.BUILD / "floodmark", "wire", "recode", "split", put(data)]
    result = subprocess.run(command, stdout=follower, stderr=subprocess.PIPE, check=False)
    os.close(leader)
    os.close(follower)
    assert result.returncode == cli.FAILED
    assert b"not for a terminal" in result.stderr

"""Compaction and index builds as task files: planned, run and committed in separate processes."""

import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import cli, wire
from support.cli import CONFLICT, WRONG_USAGE
from support.ours import OurTable, assert_nothing_read, new_table_path
from support.stepped import Paused

COLUMNS = {"id": "INT", "name": "STRING", "day": "INT"}
OPTIONS = {"deletion-vectors.enabled": "true", "floodmark.index.range-rows": "4"}
ALL_RANGES = [(0, 3), (4, 7), (8, 11), (12, 15)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Two partitions of two groups each, with an index on id, an update and deleted rows."""
    path = new_table_path(tmp_path_factory)
    table = OurTable.create(path, COLUMNS, partition_by=["day"], options=OPTIONS)
    for first in range(0, 16, 4):
        ids = list(range(first, first + 4))
        table.append({"id": ids, "name": [f"n{i}" for i in ids], "day": [first // 8] * 4})
    table.build_index("id")
    table.update({"id": [1, 9], "name": ["one", "nine"]})
    table.delete("id IN (2, 13)")
    return table


@pytest.fixture
def table(model, table_path):
    return model.copy(table_path)


class Job:
    """The steps, with their files in one folder."""

    def __init__(self, table, folder):
        self.table, self.folder = table, folder
        folder.mkdir()

    def new_path(self):
        return self.folder / str(len(list(self.folder.iterdir())))

    def plan(self, *words):
        output = self.new_path()
        report = cli.run_json("task", "plan", self.table.path, *words, "--output", output)
        tasks = sorted(output.iterdir())
        assert [task.name for task in tasks] == [f"task-{i + 1:04}" for i in range(report["tasks"])]
        return tasks

    def run(self, tasks):
        results = []
        for task in tasks:
            results.append(self.new_path())
            cli.run("task", "run", self.table.path, task, "--output", results[-1])
        return results

    def compactions(self):
        return self.run(self.plan("compact", "--full"))

    def commit(self, results, *flags):
        return cli.run_json("task", "commit", self.table.path, *results, *flags)

    def refuse(self, step, *files, expect=cli.FAILED):
        """Requires a failure that changes nothing, and returns its message."""
        before = contents(self.table)
        output = ("--output", self.folder / "none") if step == "run" else ()
        message = cli.fails("task", step, self.table.path, *files, *output, expect=expect)
        assert contents(self.table) == before
        assert not (self.folder / "none").exists()
        return message

    def put(self, data):
        path = self.new_path()
        path.write_bytes(data)
        return path

    def bare(self, kind, paths):
        return [self.put(wire.recode(kind, path)) for path in paths]

    def by_java(self, java, operation, inputs=(), **arguments):
        options = {"compaction.min.file-num": 2} | arguments.pop("options", {})
        arguments |= {"table": str(self.table.path), "output": str(self.folder)}
        reply = java.call(operation, options=options, inputs=list(map(str, inputs)), **arguments)
        return list(map(Path, reply)) if isinstance(reply, list) else reply


@pytest.fixture
def job(table, tmp_path):
    return Job(table, tmp_path / "job")


def contents(table):
    return {path: path.stat().st_size for path in table.path.rglob("*") if path.is_file()}


def layout(table):
    keys = ("first_row_id", "row_count", "min_sequence", "max_sequence", "column_sequences")
    return [tuple(file[key] for key in keys) for file in table.files()]


def tally(report):
    keys = ("used", "committed_before", "duplicate", "overtaken")
    return tuple(report[f"results_{key}"] for key in keys)


def rows(reader):
    return reader.scan().sort_by("id").to_pylist()


def output_of(table, result):
    message = wire.decode("commit-message", result)
    (file,) = message["compact_after"] + message["new_index_files"]
    (path,) = table.path.rglob(file["name"])
    return path


COMPACTED = [(0, 8, 1, 6, [2, 6, 2]), (8, 8, 3, 6, [4, 6, 4])]


@pytest.mark.parametrize("work", ["compact", "refresh"])
def test_a_plan_reports_how_often_to_plan_again(job, table, work):
    def limit(*flags):
        words = ("task", "plan", table.path, work, "--output", job.new_path())
        return cli.run_json(*words, *flags)["max_replans"]

    assert limit() == 5
    assert limit("--option", "floodmark.commit.max-replans=2") == 2


# Compaction


def test_tasks_compact_as_the_local_command_does(job, table, model, java):
    local = model.copy(table.path.with_name("local"))
    expected = local.compact()
    before = contents(table)
    tasks = job.plan("compact", "--full")
    assert (len(tasks), contents(table)) == (2, before)
    results = job.run(tasks)
    assert layout(table) == layout(model)
    assert tally(job.commit(results, "--dry-run")) == (2, 0, 0, 0)
    assert layout(table) == layout(model)

    report = job.commit(results[::-1])
    assert (report["snapshot"], report["compact"], report["notes"]) == (8, expected, [])
    assert layout(table) == layout(local) == COMPACTED
    assert rows(table) == rows(java.open(table.path)) == rows(model)
    assert expected["ranges_restamped"] == 4
    assert_nothing_read(table.refresh())


@pytest.mark.parametrize("planner", ["java", "ours"])
@pytest.mark.parametrize("runner", ["java", "ours"])
@pytest.mark.parametrize("committer", ["java", "ours"])
def test_any_step_may_be_javas(planner, runner, committer, job, table, model, java):
    tasks = job.by_java(java, "plan_tasks") if planner == "java" else job.plan("compact", "--full")
    if runner == "java":
        results = job.by_java(java, "run_tasks", job.bare("data-evolution-task", tasks))
    else:
        results = job.run(tasks)
    if committer == "java":
        job.by_java(java, "commit_results", job.bare("commit-message", results))
    else:
        assert job.commit(results)["compact"]["ranges_restamped"] == 4
    assert layout(table) == COMPACTED
    assert rows(table) == rows(java.open(table.path)) == rows(model)


def test_watermarks_go_through_a_second_compaction_by_java(job, table, java):
    table.compact()
    table.update({"id": [3], "name": ["three"]})
    (task,) = job.bare("data-evolution-task", job.plan("compact", "--full"))
    arrays = [
        file["column_sequences"] for file in wire.decode("data-evolution-task", task)["files"]
    ]
    assert arrays == [[2, 6, 2], None]
    job.by_java(java, "commit_results", job.by_java(java, "run_tasks", [task]))
    assert layout(table)[0] == (0, 8, 1, 9, [2, 9, 2])


def test_a_result_of_an_older_paimon_gets_its_watermarks_back(job, table):
    kind = "commit-message"
    old = [job.put(wire.recode(kind, each, None, "--to-version", 12)) for each in job.compactions()]
    assert "give its version" in job.refuse("commit", *old)
    job.commit(old, "--version", 12)
    assert layout(table) == COMPACTED


def test_running_and_committing_twice_does_no_harm(job, table, model):
    tasks = job.plan("compact", "--full")
    first, second = job.run(tasks), job.run(tasks)
    report = job.commit([first[0], second[0], first[0]])
    assert tally(report) == (1, 0, 2, 0)
    assert "1 task of the plan were not given" in report["notes"][0]
    assert tally(job.commit(second + first)) == (1, 1, 2, 0)
    before = contents(table)
    again = job.commit(first + second)
    assert (again["snapshot"], tally(again), contents(table)) == (None, (0, 2, 2, 0), before)
    assert "plan the tasks again" in job.refuse("commit", second[0], expect=CONFLICT)
    assert "plan the tasks again" in job.refuse("run", tasks[0], expect=CONFLICT)
    table.expire()
    assert tally(job.commit(first + second)) == (0, 2, 2, 0)
    assert (layout(table), rows(table)) == (COMPACTED, rows(model))


def test_rows_deleted_and_appended_meanwhile_stay_so(job, table, java):
    results = job.compactions()
    table.delete("id = 5")
    table.append({"id": [16], "name": ["n16"], "day": [1]})
    table.alter("add-column", "score", "INT")
    table.alter("rename-column", "name", "title")
    expected = rows(table)
    table.expire()  # The snapshot that the tasks ran on is gone, and is not needed.
    assert tally(job.commit(results)) == (2, 0, 0, 0)
    assert rows(table) == rows(java.open(table.path)) == expected


def test_an_update_meanwhile_stays_on_top_or_conflicts(job, table):
    tasks = job.plan("compact", "--full")
    results = job.run(tasks)
    table.update({"id": [0], "name": ["zero"]})
    assert "row ids 0 to 7 have been updated" in job.refuse("commit", *results, expect=CONFLICT)
    job.refuse("run", tasks[0], expect=CONFLICT)
    job.commit(results[1:])

    table.update({"id": [8], "name": ["eight"]})
    (task,) = job.plan("compact", "--full", "--where", "day = 1")
    table.update({"id": [10], "name": ["ten"]})
    results = job.run([task])
    table.update({"id": [11], "name": ["eleven"]})
    expected = rows(table)
    assert job.commit(results)["compact"]["files_in"] == 2
    assert rows(table) == expected
    assert [file[3] for file in layout(table) if file[0] == 8] == [10, 11, 12]


def test_overtaken_results_can_be_skipped(job, table, java):
    compactions, builds = job.compactions(), job.run(job.plan("index", "name"))
    table.update({"id": [0], "name": ["zero"]})
    expected = rows(table)
    for results in (compactions, builds):
        report = job.commit(results[:1], "--skip-overtaken")
        assert (tally(report), report["snapshot"]) == ((0, 0, 0, 1), None)

    report = job.commit(compactions, "--skip-overtaken")

    assert tally(report) == (1, 0, 0, 1)
    assert (report["compact"]["files_in"], report["compact"]["files_out"]) == (3, 1)
    assert "plan again to compact those rows" in report["notes"][0]
    assert rows(table) == rows(java.open(table.path)) == expected
    late = job.compactions()
    table.alter("set-type", "id", "BIGINT")
    report = job.commit(late, "--skip-overtaken")
    assert (tally(report), report["compact"]["files_in"]) == ((0, 0, 0, 1), 0)


def test_a_change_of_type_meanwhile_conflicts(job, table):
    results = job.compactions()
    table.alter("set-type", "id", "BIGINT")
    assert "retyped 'id'" in job.refuse("commit", *results, expect=CONFLICT)


def test_blob_files_are_protected_and_left_alone(java, table_path, tmp_path):
    peer = java.create(table_path, {"id": "INT", "photo": "BLOB"})
    for first in (0, 2):
        peer.append({"id": [first, first + 1], "photo": [b"a", b"b" * 9]})
    table = OurTable(table_path)
    job, expected = Job(table, tmp_path / "job"), rows(table)
    tasks = job.plan("compact", "--full")
    assert wire.decode("task", tasks[0])["paimon"]["protected_ranges"] == [[0, 3]]
    theirs = job.by_java(java, "plan_tasks", options={"blob-compaction.enabled": "true"})
    (blob,) = (t for t in theirs if wire.decode("data-evolution-task", t)["type"] == "blob")
    assert "compacting blob and vector files" in job.refuse("run", blob)
    job.commit(job.run(tasks))
    assert rows(table) == rows(peer) == expected

    peer.append({"id": [4]})
    (mixed,) = job.by_java(java, "plan_tasks")
    assert "rows whose blob or vector files differ" in job.refuse("run", mixed)


# Refusals


@pytest.mark.parametrize("work", [("compact", "--full"), ("index", "name")])
def test_work_of_another_table_or_history_is_refused(work, job, table, tmp_path):
    task = job.plan(*work)[0]
    (result,) = job.run([task])
    other = OurTable.create(
        table.path.with_name("u"), COLUMNS, partition_by=["day"], options=OPTIONS
    )
    elsewhere = Job(other, tmp_path / "elsewhere")
    for step, file in (("run", task), ("commit", result)):
        assert f"another table, the one that was at {table.path}" in elsewhere.refuse(step, file)

    cli.run("rollback", table.path, "--snapshot", 6)
    for _ in range(2):  # The second time, another snapshot has the same id.
        for step, file in (("run", task), ("commit", result)):
            assert "snapshot 7, which it was made on, has been rolled back" in job.refuse(
                step, file, expect=CONFLICT
            )
        table.delete("id = 7")


@pytest.mark.parametrize("work", [("compact", "--full"), ("index", "name")])
def test_a_missing_or_changed_file_is_refused(work, job, table):
    results = job.run(job.plan(*work)[:2])
    path = output_of(table, results[1])
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[:-1])
    assert f"{path} has {size - 1} bytes, not {size}" in job.refuse("commit", *results)
    path.unlink()
    assert f"{results[1]}: its file {path} is missing" in job.refuse("commit", *results)


def test_a_result_that_would_harm_the_table_is_refused(job, table, tmp_path):
    result = job.compactions()[0]
    message = wire.decode("commit-message", result)
    (output,), inputs = message["compact_after"], message["compact_before"]
    outside = Path(shutil.copy(output_of(table, result), tmp_path))
    other_rows = table.files()[-1]["name"]
    cases = {
        "not a plain file name": {"name": "../../../../../" + outside.name},
        "'../x', which is not a plain": {"extra_files": ["../x"]},
        "x.index is missing": {"extra_files": ["x.index"]},
        "in no folder that the table's options name": {"external_path": f"file:{outside}"},
        "not a new file with the rows of": {"row_count": 7},
        "is not a new file": {"name": inputs[0]["name"]},
        "holds other rows": {"name": other_rows},
        "schema-9, is missing": {"schema_id": 9},
        "would lose the values of 'name'": {"write_cols": ["id", "day"]},
        "materializing deletions": {"first_row_id": None},
    }
    changes = {cause: {"compact_after": [output | change]} for cause, change in cases.items()}
    changes |= {
        "have been updated": {"compact_before": [inputs[0], inputs[2]]},
        "belongs to other rows": {"partition": wire.row(1)},
        "has 2 new files": {"compact_after": [output] * 2},
        "not the result of one": {"new_files": [output]},
    }
    shutil.copy(outside, table.path / "day=1" / "bucket-0")
    for cause, change in changes.items():
        forged = job.put(wire.message_bytes(message | change, 14))
        assert cause in job.refuse("commit", forged, expect=(cli.FAILED, CONFLICT))
    assert tally(job.commit([job.put(wire.message_bytes(message, 14))])) == (1, 0, 0, 0)


def test_files_at_the_tables_external_path_are_committed(table_path, tmp_path):
    options = {
        "data-file.external-paths": f"file://{tmp_path}/data",
        "data-file.external-paths.strategy": "round-robin",
        "global-index.external-path": f"file://{tmp_path}/indexes",
    }
    table = OurTable.create(table_path, {"id": "INT"}, options=options)
    for value in (1, 2):
        table.append({"id": [value]})
    job = Job(table, tmp_path / "job")
    job.commit(job.compactions())
    job.commit(job.run(job.plan("index", "id")))
    assert len(list(tmp_path.glob("data/bucket-0/*"))) == 3
    assert len(list(tmp_path.glob("indexes/*"))) == 1
    assert table.uses_index(("=", "id", 2))
    assert rows(table) == [{"id": 1}, {"id": 2}]


def test_tasks_planned_on_disk_run_on_the_table_in_s3(job, table, s3, model):
    tasks = job.plan("compact", "--full")
    job.table = SimpleNamespace(path=s3.upload(table.path, "moved"))
    job.commit(job.run(tasks))
    results = job.run(job.plan("index", "name", "--where", "day = 1"))
    assert tally(job.commit(results)) == (2, 0, 0, 0)
    moved = OurTable(s3.download("moved", table.path.with_name("moved")))
    assert (layout(moved), rows(moved)) == (COMPACTED, rows(model))
    assert moved.ranges("fresh", "name") == ALL_RANGES[2:]


def test_the_envelope(job, table):
    compaction, index = job.plan("compact", "--full")[1], job.plan("refresh", "--rebuild")[0]
    files = [compaction, index, *job.run([compaction, index])]
    schema_crc = zlib.crc32((table.path / "schema" / "schema-0").read_bytes())
    for path in files:
        data, decoded = path.read_bytes(), wire.decode("task", path)
        assert data[:12] == b"FLOODMRK\0\0\0\1"
        assert data[-4:] == struct.pack(">I", zlib.crc32(data[:-4]))
        assert (decoded["snapshot"], decoded["schema_id"]) == (7, 0)
        assert decoded["schema_crc"] % 2**32 == schema_crc
        assert decoded["snapshot_uuid"] in (table.path / "snapshot" / "snapshot-7").read_text()
        assert decoded["field_ids"] == ([0] if decoded["work"] == "index" else [0, 1, 2])
        assert wire.recode("task", path) == data
    assert wire.damage([("task", None, path) for path in files], stride=5) == 0

    data = files[2].read_bytes()
    assert "checksum is wrong" in job.refuse("commit", job.put(data[:50] + b"?" + data[51:]))
    assert "version 2 is unknown" in job.refuse("commit", job.put(data[:11] + b"\2" + data[12:]))
    assert "it is no task of Floodmark's" in job.refuse("run", job.put(b"id,name\n"))
    assert "it is a task; run it" in job.refuse("commit", compaction)
    assert "it is the result of a task" in job.refuse("run", files[2])
    assert "commit each kind alone" in job.refuse("commit", *files[2:])
    assert "Paimon has no message" in cli.fails("wire", "recode", "data-evolution-task", index)
    (bare,) = job.bare("data-evolution-task", [compaction])
    assert "savepoint" in job.refuse("run", bare, "--version", 2)


# Indexes


def test_tasks_build_an_index_as_the_local_command_does(job, table, model, java):
    local = model.copy(table.path.with_name("local"))
    expected = local.build_index("name", "bitmap")
    tasks = job.plan("index", "name", "--type", "bitmap")
    first, second = job.run(tasks), job.run(tasks[:2])
    assert tally(job.commit(first + second, "--dry-run")) == (4, 0, 2, 0)
    report = job.commit(second[::-1] + first)
    assert (tally(report), report["refresh"]) == ((4, 0, 2, 0), expected)
    assert table.ranges("fresh", "name") == ALL_RANGES
    peer = java.open(table.path)
    assert peer.uses_index(("=", "name", "nine"))
    assert peer.scan(where=("=", "name", "nine"))["id"].to_pylist() == [9]

    before = contents(table)
    again = job.commit(first + second)
    assert (again["snapshot"], tally(again), contents(table)) == (None, (0, 4, 2, 0), before)
    assert "have been indexed" in job.refuse("run", tasks[0], expect=CONFLICT)
    table.refresh("--rebuild")
    assert job.commit(first)["snapshot"] is None
    cli.run("index", "drop", table.path, "name")
    assert tally(job.commit(second + first[2:])) == (0, 4, 0, 0)


def test_a_refresh_rebuilds_what_changed_and_verifies_the_rest(job, table, model, java):
    table.build_index("name")
    table.update({"id": [5], "name": ["five"]}, "--defer-refresh")
    java.open(table.path).update(12, {"name": [f"n{i}" for i in range(12, 16)], "day": [1] * 4})
    local = table.copy(table.path.with_name("local"))
    expected = local.refresh()
    assert (expected["ranges_rebuilt"], expected["rows_compared"]) == (1, 4)
    results = job.run(job.plan("refresh"))
    refresh = job.commit(results)["refresh"]
    keys = ("rows_indexed", "rows_compared", "ranges_rebuilt", "ranges_restamped")
    assert [refresh[key] for key in keys] == [expected[key] for key in keys]
    assert table.ranges("fresh", "name") == ALL_RANGES
    assert table.scan(where=("=", "name", "five"))["id"].to_pylist() == [5]
    assert tally(job.commit(results)) == (0, 2, 0, 0)
    assert job.plan("refresh") == []


@pytest.mark.parametrize("builder", ["java", "ours"])
def test_an_index_result_that_an_update_overtook_is_left_out(builder, job, table, java):
    if builder == "java":
        results = job.by_java(java, "run_index_tasks", column="name", type="btree")
    else:
        results = job.run(job.plan("index", "name"))
    table.update({"id": [5], "name": ["five"]})
    report = job.commit(results)
    assert report["results_overtaken"] == 1
    assert "plan again to index those rows" in report["notes"][0]
    assert table.ranges("fresh", "name") == (
        [(8, 15)] if builder == "java" else [(0, 3), (8, 11), (12, 15)]
    )
    assert table.ranges("stale") == []
    for reader in (table, java.open(table.path)):
        assert reader.scan(where=("=", "name", "five"))["id"].to_pylist() == [5]


def test_index_results_conflict_with_a_drop_and_with_a_change_of_type(job, table):
    results = job.run(job.plan("refresh", "id", "--rebuild", "--where", "day = 0"))
    retyped = Job(table.copy(table.path.with_name("retyped")), job.new_path())
    cli.run("index", "drop", table.path, "id")
    assert "the data or the index has changed" in job.refuse("commit", *results, expect=CONFLICT)
    retyped.table.alter("set-type", "id", "BIGINT")
    assert retyped.commit(results)["snapshot"] is None


def test_java_commits_our_index_results_and_we_commit_javas(job, table, java):
    peer = java.open(table.path)

    def commit_by_java(*work):
        job.by_java(java, "commit_results", job.bare("commit-message", job.run(job.plan(*work))))

    def assert_fresh_with(value):
        assert table.ranges("fresh", "name") == ALL_RANGES
        assert len(table.index_files()) == 4 + 4 + 2  # Of id, of name and of deletions.
        assert peer.plan_index("name") == ([], [])
        for reader in (table, peer):
            assert reader.uses_index(("=", "name", value))
            assert reader.scan(where=("=", "name", value))["id"].to_pylist() == [5]

    commit_by_java("index", "name")
    table.update({"id": [5], "name": ["five"]}, "--defer-refresh")
    commit_by_java("refresh")
    assert_fresh_with("five")

    table.update({"id": [5], "name": ["cinq"]}, "--defer-refresh")
    runs = [job.by_java(java, "run_index_tasks", column="name", type="btree") for _ in range(2)]
    assert tally(job.commit(runs[0] + runs[1])) == (1, 0, 1, 0)
    assert_fresh_with("cinq")


def test_a_range_that_java_built_as_several_files_is_committed_whole(job, table, java):
    small = {"sorted-index.records-per-range": 2}
    results = job.by_java(java, "run_index_tasks", column="name", type="btree", options=small)
    assert len(results) > 2
    assert "hold fewer rows than that" in job.refuse("commit", *results[1:])
    job.commit(results)
    assert table.ranges("fresh", "name") == [(0, 7), (8, 15)]
    assert table.scan(where=(">", "name", "n6"))["id"].to_pylist() == [1, 7, 8, 9]


# Races


@pytest.mark.parametrize("work", [("compact", "--full"), ("index", "name")])
def test_two_committers_of_the_same_results(work, job, table, model):
    results = job.run(job.plan(*work))
    expect = CONFLICT if work[0] == "compact" else cli.DONE
    with Paused("publish", "task", "commit", table.path, *results, expect=expect):
        assert job.commit(results)["snapshot"] == 8
        files = [output_of(table, result) for result in results]
    assert all(path.exists() for path in files)
    assert not (table.path / "snapshot" / "snapshot-9").exists()
    assert table.scan(where=("=", "name", "nine"))["id"].to_pylist() == [9]
    assert rows(table) == rows(model)


def test_a_commit_that_loses_a_race_judges_its_results_again(job, table, java):
    with Paused("publish", "task", "commit", table.path, *job.compactions()):
        table.delete("id = 6")
    results = job.run(job.plan("index", "name"))
    with Paused("publish", "task", "commit", table.path, *results) as commit:
        table.update({"id": [5], "name": ["five"]})
    assert tally(commit.report) == (2, 0, 0, 2)
    for reader in (table, java.open(table.path)):
        assert reader.scan(where=("in", "name", "five", "n6"))["id"].to_pylist() == [5]


def test_results_committed_again_after_a_rollback_outlive_an_expiry(job, table, model):
    results = job.compactions()
    job.commit(results)
    cli.run("rollback", table.path, "--snapshot", 7)
    assert tally(job.commit(results)) == (2, 0, 0, 0)
    table.expire()
    assert (layout(table), rows(table)) == (COMPACTED, rows(model))


# The command


def test_what_the_command_says_and_refuses(job, table):
    plan = ("task", "plan", table.path)
    folder = job.new_path()
    assert cli.run(*plan, "compact", "--full", "--dry-run").stdout.startswith("Would plan 2 tasks.")
    said = cli.run(*plan, "compact", "--full", "--output", folder).stdout
    assert said.startswith(f"Planned 2 tasks in {folder}.\nWould compact 6 files")
    assert "of an earlier plan" in cli.fails(*plan, "refresh", "--output", folder)
    for words in ("compact", "expire --dry-run", "index --dry-run", "compact id --dry-run"):
        cli.run(*plan, *words.split(), expect=WRONG_USAGE)

    before, run = contents(table), ("task", "run", table.path)
    cli.run(*run, folder / "task-0001", "--dry-run")
    assert "No space left" in cli.fails(*run, folder / "task-0001", "--output", "/dev/full")
    assert contents(table) == before
    result = cli.run(*run, "-", stdin=(folder / "task-0001").read_bytes()).stdout
    said = cli.run("task", "commit", table.path, "-", stdin=result.encode(errors="surrogateescape"))
    assert said.stdout.startswith("Committed 1 result.\nCompacted 3 files")

    results = job.new_path()
    results.mkdir()
    (results / ".floodmark-killed").touch()
    assert "at least one result" in job.refuse("commit", results)
    cli.run(*run, folder / "task-0002", "--output", results / "second")
    assert job.commit([results])["results_used"] == 1
    assert "local folders only" in cli.fails(*plan, "refresh", "--output", "s3://bucket/tasks")

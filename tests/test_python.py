"""The Python package of the release build, in build/python."""

import datetime as dt
import gc
import inspect
import io
import math
import os
import pickle
import re
import sqlite3
import types
import typing
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import floodmark
from floodmark import _input, _native, _scan, _table, errors, sql
from support import ROOT, folders
from support.installed import RELEASE, run

ROWS = pa.table({"id": [1, 2, 3, 4], "part": ["a", "a", "b", "b"], "score": [5, 6, 7, None]})


@pytest.fixture
def table(table_path):
    made = floodmark.open(
        table_path, allow_missing=True, options={"deletion-vectors.enabled": True}
    )
    made.append(ROWS, partition_by="part")
    return made


def column(table, name, **scan):
    return pa.table(table.scan(["id", name], **scan)).sort_by("id").column(1).to_pylist()


def assert_is(kind, value, where):
    """`value` is of the annotated type, with exactly its keys."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        assert_is(type(None) if value is None else parts[0], value, where)
    elif typing.is_typeddict(kind):
        members = typing.get_type_hints(kind)
        assert set(value) == set(members), where
        for key, item in value.items():
            assert_is(members[key], item, f"{where}.{key}")
    elif origin is typing.Literal:
        assert value in parts, where
    else:
        assert type(value) is (origin or kind), where
        for item in (value.values() if origin is dict else value) if origin else ():
            assert_is(parts[-1], item, where)


def typed(method, *arguments, **keywords):
    result = method(*arguments, **keywords)
    kind = typing.get_type_hints(method)["return"]
    if isinstance(result, tuple):
        assert_is(typing.get_type_hints(kind)["report"], result.report, method.__name__)
    else:
        assert_is(kind, result, method.__name__)
    return result


def test_the_binding_has_the_whole_header():
    paths = [ROOT / "include/floodmark.h", ROOT / "include/floodmark/status.h"]
    header = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in paths), flags=re.S)
    members = set()
    for struct, body in re.findall(r"struct (fm_\w+) \{\s*size_t size;(.*?)\}", header, re.S):
        # The extension expects a list's count right after it.
        body = re.sub(r"(\*const \*\w+;)\s*size_t \w+_count;", r"\1", body)
        members |= {(struct, name) for name in re.findall(r"(\w+);", body)}
    assert members - set(_native.members()) == {
        ("fm_context_options", "user"),
        ("fm_file_options", "label"),
        ("fm_update_options", "input"),
    }
    package = "".join(path.read_text() for path in (ROOT / "python/floodmark").glob("[_w]*.py"))
    assert [
        name for _, name in _native.members() if not re.search(f'"{name}"|{name}=', package)
    ] == []

    def constants(enum):
        body = re.search(rf"enum {enum} \{{(.*?)\}}", header, re.S)[1]
        return {int(value): name for name, value in re.findall(r"(FM_\w+) = (\d+)", body)}

    for enum, words, first in (
        ("fm_alteration", _table._CHANGES, 1),
        ("fm_input_format", _input._FORMATS, 1),
        ("fm_encoding", _input._ENCODINGS, 1),
        ("fm_date_order", _input._DATE_ORDERS, 1),
        ("fm_format", _scan._FORMATS, 0),
    ):
        names = [name for value, name in sorted(constants(enum).items()) if value >= first]
        for name, word in zip(names, words, strict=True):
            assert name.replace("_", "").endswith(re.sub("[-_]", "", word).upper())
    renamed = {"FM_IO": "FM_STORAGE", "FM_NO_MEMORY": "FM_OUT_OF_MEMORY"}
    assert {code: kind.__name__ for code, kind in errors._BY_STATUS.items()} == {
        code: renamed.get(name, name)[3:].title().replace("_", "") + "Error"
        for code, name in constants("fm_status").items()
        if code
    }


def test_the_manual_names_every_command_and_method(tmp_path):
    page = (ROOT / "docs/python.md").read_text()
    commands = re.findall(r"^  ([a-z]+)", run(RELEASE / "floodmark", "--help", cwd=tmp_path), re.M)
    methods = [name for name in dir(floodmark.Table) if not name.startswith("_")]
    absent = {name for name in commands + methods if not re.search(rf"`{name}[`(]", page)}
    assert absent == {"help", "location"}


def test_every_method_does_its_work_and_returns_its_declared_type(table, table_path, tmp_path):
    empty = floodmark.open(table_path.with_name("empty"), allow_missing=True)
    assert typed(empty.create, "a INT, b DATE", partition_by=["b"])["partition_by"] == ["b"]
    assert typed(empty.status)["snapshot"] is None
    assert pa.table(empty.scan()).shape == (0, 2)
    assert typed(table.create_tag, "first")["snapshot"] == 1
    assert typed(table.create_index, "id", where="part = 'a'")["rows_indexed"] == 2
    assert {item["state"] for item in typed(table.status)["indexes"]} == {"fresh", "unindexed"}
    assert typed(table.refresh_index, rebuild=True)["rows_indexed"] == 4
    assert typed(table.scan(where="id = 2").explain)["rows_to_read"] == 1
    assert table.scan(where="id = 2", no_index=True).explain()["rows_to_read"] == 2
    assert typed(table.update, set={"score": 9}, where="id = 4")["rows_changed"] == 1
    assert typed(table.delete, "id = 1")["rows_deleted"] == 1
    assert (len(typed(table.files)), len(typed(table.files, tag="first"))) == (3, 2)
    assert (typed(table.status, snapshot=1)["rows"], table.scan().count()) == (4, 3)

    plan = typed(table.plan_compaction, full=True)
    results = [typed(table.run_task, task) for task in plan.tasks]
    assert typed(table.commit_results, results)["compact"]["files_in"] == 2
    bare = typed(floodmark.wire.recode, "commit-message", results[0].data).data
    assert "data-" in str(floodmark.wire.decode("commit-message", bytearray(bare)))
    assert floodmark.wire.recode("commit-message", bare, to_release="2.0.0").data != bare
    tasks = typed(table.plan_index, "score", type="bitmap").tasks
    typed(table.commit_results, [table.run_task(task).data for task in tasks])
    assert typed(table.plan_refresh).tasks == []
    assert typed(table.drop_index, "score", type="bitmap")["ranges_dropped"] == 2

    assert typed(table.compact, materialize_deletions=True)["rows_removed"] == 1
    assert typed(table.copy, tmp_path / "copy", where="part = 'b'")["rows_copied"] == 2
    assert typed(table.copy, floodmark.open(tmp_path / "copy"), tag="first")["rows_copied"] == 4
    typed(table.add_column, "n", "INT")
    typed(table.rename_column, "n", "m")
    assert typed(table.set_type, "m", "BIGINT")["columns"][-1]["type"] == "BIGINT"
    assert len(typed(table.drop_column, "m")["columns"]) == 3
    assert typed(table.set_option, "owner", True)["options"]["owner"] == "true"
    assert "owner" not in typed(table.reset_option, "owner")["options"]
    new = pa.table({"id": [2, 5], "part": ["a", "a"], "score": [0, 1]})
    assert typed(table.update, new, key=["id"], insert_missing=True)["rows_inserted"] == 1
    assert typed(table.append, ROWS[2:3], overwrite=True)["overwritten"]["rows_removed"] == 2
    assert column(table, "score") == [0, 7, 1]
    assert "<html" in table.status_page()

    assert typed(table.rollback, snapshot=4)["rows"] == 4
    assert [item["id"] for item in typed(table.snapshots)] == [1, 2, 3, 4]
    assert typed(table.expire, retain=1, older_than=dt.timedelta(days=1))["snapshots_expired"] == 0
    done = typed(table.maintain, full=True, retain=1, orphans=True, orphans_older_than="2d")
    assert (done["expire"]["snapshots_expired"], done["expire"]["orphans"]["files"]) == (4, [])
    assert column(table, "score", tag="first") == [5, 6, 7, None]
    assert typed(table.drop_tag, "first")["files_deleted"] > 0
    assert typed(table.verify, deep=True)["checked"]["rows_decoded"] == 4
    next(table_path.rglob("data-*.parquet")).unlink()
    assert len(typed(table.verify)["faults"]) == 1


def test_every_dry_run_writes_nothing(table, table_path):
    table.create_index("id")
    table.create_tag("first")
    table.update(set={"id": 9}, where="id = 1", defer_refresh=True)
    (task,) = table.plan_compaction(full=True).tasks
    arguments = {
        "append": [ROWS],
        "delete": ["TRUE"],
        "copy": [table_path / ".." / "copy"],
        "add_column": ["n", "INT"],
        "rename_column": ["score", "s"],
        "drop_column": ["score"],
        "set_type": ["score", "DECIMAL(30)"],
        "set_option": ["a", 1],
        "reset_option": ["a"],
        "create_index": ["score"],
        "plan_index": ["score"],
        "drop_index": ["id"],
        "create_tag": ["second"],
        "drop_tag": ["first"],
        "run_task": [task],
        "commit_results": [[table.run_task(task)]],
    }
    keywords = {"update": {"set": {"score": 0}, "where": "TRUE"}, "rollback": {"tag": "first"}}
    absent = floodmark.open(table_path.with_name("absent"), allow_missing=True)
    with folders.unchanged(table_path.parent):
        assert typed(absent.create, "a INT", dry_run=True)["dry_run"]
        for name, method in inspect.getmembers(table, inspect.ismethod):
            if (
                name[0] != "_"
                and name != "create"
                and "dry_run" in inspect.signature(method).parameters
            ):
                done = typed(
                    method, *arguments.get(name, ()), **keywords.get(name, {}), dry_run=True
                )
                assert getattr(done, "report", done)["dry_run"], name


def test_duckdb_runs_sql_over_a_scan_and_polars_updates_a_column(flights, table_path):
    rows = flights.select(["carrier", "tailnum", "dep_delay"])
    rows = rows.append_column("n", pa.array(range(len(rows))))
    table = floodmark.open(table_path, allow_missing=True)
    table.append(rows)
    table.create_index("tailnum")
    early = pl.DataFrame(table.scan(["n", "dep_delay"], "dep_delay < 0"))
    report = table.update(early.with_columns(pl.col("dep_delay") * 0), key="n")
    assert report["rows_changed"] == len(early) > 100_000
    assert report["refresh"]["ranges_rebuilt"] == 0

    database = duckdb.connect()
    database.register("scan", table.scan())
    database.register("original", rows)
    query = "SELECT carrier, count(*), sum({}) FROM {} GROUP BY 1 ORDER BY 1"
    expected = database.sql(query.format("if(dep_delay < 0, 0, dep_delay)", "original")).fetchall()
    assert database.sql(query.format("dep_delay", "scan")).fetchall() == expected
    joined = "SELECT count(*) FROM scan a JOIN scan b ON a.n = b.n + 1"
    assert database.sql(joined).fetchall() == [(len(rows) - 1,)]


def test_every_kind_of_input_goes_in_and_java_reads_it(java, table_path, tmp_path):
    class OnlyABatch:
        def __arrow_c_array__(self, requested_schema=None):
            return pa.record_batch({"id": [0, 4], "name": ["", "e"]})[1:].__arrow_c_array__()

    database = sqlite3.connect(":memory:")  # It serves only the thread that made it.

    def batches():
        yield pa.record_batch({"id": database.execute("SELECT 5").fetchone(), "name": ["f"]})

    first = pa.table({"id": [0], "name": ["a"]})
    (tmp_path / "g.csv").write_text("id,name\n6,g\n")
    (tmp_path / "h").write_bytes("title\nid|name\n7|é\n8|-\ntotal\n".encode("utf-16le"))
    described = {"encoding": "utf-16le", "delimiter": "|", "header_line": 2, "footer_lines": 1}
    table = floodmark.open(table_path, allow_missing=True)
    table.append(
        [
            first,
            pl.DataFrame({"id": [1], "name": ["b"]}),
            pd.DataFrame({"id": [2], "name": ["c"]}),
            duckdb.sql("SELECT 3 AS id, 'd' AS name"),
            OnlyABatch(),
            pa.RecordBatchReader.from_batches(first.schema, batches()),
            str(tmp_path / "g.csv"),
            floodmark.File(tmp_path / "h", format="csv", null="-", **described),
        ]
    )
    table.append(table.scan(limit=1))
    expected = pa.table({"id": [*range(9), 0], "name": [*"abcdefgé", None, "a"]})
    assert java.open(table_path).scan().to_pydict() == expected.to_pydict()
    assert pa.schema(table.scan()) == expected.schema

    # Arrays outlive everything, and lie in the library's memory and not in pyarrow's.
    before = pa.total_allocated_bytes()
    read = pa.table(table.scan())
    assert pa.total_allocated_bytes() <= before
    del table
    gc.collect()
    assert read == expected


def test_a_pandas_index_with_a_name_is_a_column(table):
    frame = pd.DataFrame({"part": ["a", "b"]}, index=pd.RangeIndex(5, 7, name="id"))
    table.append(frame)
    table.append(frame.assign(id=[7, 8]))
    assert column(table, "part")[4:] == ["a", "b", "a", "b"]
    assert column(table, "_ROW_ID", where="id IS NULL") == []


def test_values_and_names_stay_what_they_are_in_sql(table_path):
    values = {
        "it`s, a = b": "a' OR '1'='1 \\n \\' \0 %é\n",
        "flag": True,
        "long": -(2**63),
        "double": 0.1 + 0.2,
        "tiny": 5e-324,
        "endless": -math.inf,
        "exact": Decimal("1E+3"),
        "raw": b"\0'",
        "day": dt.date(2024, 2, 29),
        "time": dt.time(1, 2, 3, 4000),
        "local": dt.datetime(2024, 1, 2, 3, 4, 5, 6),
        "zoned": dt.datetime(2024, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=-3))),
    }
    rows = pa.Table.from_pylist([values, {}, {}])
    table = floodmark.open(table_path, allow_missing=True)
    table.append(rows)
    table.update(set=values, where="_ROW_ID = 1")
    assert pa.table(table.scan()).to_pylist()[:2] == [values, values]
    for name, value in values.items():
        assert table.scan(where=f"{sql.name(name)} = {sql.literal(value)}").count() == 2, name
    table.update(set={"double": math.nan, "flag": None}, where="_ROW_ID = 0")
    assert table.scan(where="isnan(double) AND flag IS NULL").count() == 1


def test_numpys_scalars_are_literals_where_they_are_exact(table_path):
    values = {"f": np.float32(0.1), "b": np.True_, "i": np.int8(-3), "d": np.float64(0.1)}
    table = floodmark.open(table_path, allow_missing=True)
    table.append(pa.table({name: [value, None] for name, value in values.items()}))
    for name, value in values.items():
        assert table.scan(where=f"{name} = {sql.literal(value)}").count() == 1, name
    with pytest.raises(TypeError, match="datetime64 has no SQL literal"):
        sql.literal(np.datetime64(1, "ns"))


def test_failures_are_exceptions_by_kind_and_change_nothing(
    table, table_path, tmp_path, monkeypatch
):
    def broken():
        yield ROWS.to_batches()[0]
        raise RuntimeError("the source broke")

    def reader():
        return pa.RecordBatchReader.from_batches(ROWS.schema, broken())

    table.update(set={"score": 0}, where="id = 1")
    (overtaken,) = table.plan_compaction(full=True).tasks
    table.append(ROWS[:1], overwrite=True)
    used = ROWS.__arrow_c_stream__()
    once = types.SimpleNamespace(__arrow_c_stream__=lambda: used)
    objects = pl.DataFrame({"id": [5], "part": [uuid.uuid4()]})
    monkeypatch.chdir(table_path)
    invalid, missing = floodmark.InvalidError, floodmark.NotFoundError
    cases = [
        (missing, "absent", lambda: floodmark.open(tmp_path / "absent")),
        (missing, "nope", lambda: pa.table(table.scan("nope"))),
        (floodmark.ExistsError, "exists|already", lambda: table.create("a INT")),
        (floodmark.ConflictError, "again", lambda: table.run_task(overtaken)),
        (floodmark.CorruptError, "split", lambda: floodmark.wire.decode("split", b"")),
        (floodmark.UnsupportedError, "gs", lambda: floodmark.open("gs://bucket/t")),
        (floodmark.Error, "the source broke", lambda: table.append(reader())),
        (invalid, "id", lambda: table.append(pa.table({"id": ["x"], "part": ["a"]}))),
        (invalid, "not a column", lambda: table.append(pa.array([1]))),
        (invalid, "", lambda: table.update(set={"score": 1})),
        (invalid, "", lambda: table.update(ROWS, key="id", set={"score": 1})),
        (invalid, "", lambda: table.delete("")),
        (invalid, "", lambda: table.delete(None)),
        (invalid, "columns is empty", lambda: table.scan([])),
        (invalid, "snapshot must be 1", lambda: table.scan(snapshot=0)),
        (invalid, "URL", lambda: table.scan().export("s3://bucket/rows.csv")),
        (invalid, "not a duration", lambda: table.expire(older_than="soon")),
        (invalid, "not a size", lambda: floodmark.open(table_path, memory="lots")),
        (invalid, "one of csv", lambda: table.append(floodmark.File("a", format="xls"))),
        (ValueError, "NUL", lambda: table.delete("id > 0\0 AND FALSE")),
        (ValueError, "null", lambda: floodmark.open(f"{table_path}\0x")),
        (ValueError, "limit must be", lambda: table.scan(limit=2**64).count()),
        (ValueError, "consumed", lambda: table.append([once, once])),
        (invalid, "as a str", lambda: floodmark.open(Path("s3://bucket/t"), allow_missing=True)),
        (invalid, "as a str", lambda: table.copy(Path("s3a://bucket") / "t")),
        (invalid, "as a str", lambda: table.append(Path("s3://bucket/rows.csv"))),
        (invalid, "'part' holds Python objects", lambda: table.append(objects)),
        (TypeError, "cannot be None", lambda: table.set_option("owner", None)),
        (TypeError, "retain must be an integer", lambda: table.expire(retain=True)),
        (TypeError, "from a dict", lambda: table.append({"id": [1]})),
        (TypeError, "where must be text", lambda: table.delete(7)),
        (TypeError, "True or False", lambda: table.delete("TRUE", dry_run=None)),
        (TypeError, "True or False", lambda: table.append(ROWS, overwrite=2)),
    ]
    with folders.unchanged(table_path, but_for_empty_folders=True):
        for kind, text, attempt in cases:
            with pytest.raises(kind, match=text or None):
                attempt()


def test_a_scan_is_read_anew_but_never_with_other_columns(table, table_path, monkeypatch):
    monkeypatch.chdir(table_path.parent)
    scan = floodmark.open("t").scan()
    monkeypatch.chdir("/")
    readers = [pa.RecordBatchReader.from_stream(scan) for _ in range(12)]
    table.append(ROWS)
    assert [len(reader.read_all()) for reader in readers] == [4] * 12
    assert len(pa.table(pickle.loads(pickle.dumps(scan)))) == 8
    table.set_type("score", "DECIMAL(30)")
    with pytest.raises(floodmark.ConflictError, match="columns have changed"):
        pa.table(scan)


def test_an_export_is_whole_or_absent(table, table_path, tmp_path):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError("no room")

    folder = tmp_path / "out"
    folder.mkdir()
    assert table.scan().export(folder / "rows.parquet") == 4
    assert pq.read_table(folder / "rows.parquet").sort_by("id") == ROWS
    with pytest.raises(OSError, match="no room"):
        table.scan().export(Full(), "csv")
    next(table_path.rglob("data-*.parquet")).write_bytes(b"damaged")
    with folders.unchanged(folder), pytest.raises(floodmark.CorruptError, match=r"data-.*parquet"):
        table.scan().export(folder / "rows.parquet")
    with pytest.raises(OSError, match=r"data-.*parquet"):
        pa.table(table.scan())


def test_an_export_to_a_descriptor_loses_nothing(table, tmp_path):
    scan = table.scan("id", "id = 1")
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"before\n")
        scan.export(f"/dev/fd/{log.fileno()}", "csv")
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == "before\nid\n1\nafter\n"

    reading, writing = os.pipe2(os.O_NONBLOCK)
    with io.FileIO(reading), io.FileIO(writing, "w") as pipe:
        while pipe.write(b"full"):
            pass
        with pytest.raises(BlockingIOError):
            scan.export(pipe, "csv")


def test_a_table_is_copied_to_s3_and_read_there(s3, table):
    location = s3.url("t")
    table.copy(location)
    assert floodmark.open(location, options={"s3.session.token": None}).scan().count() == 4
    assert pickle.loads(pickle.dumps(floodmark.open(location))).scan().count() == 4


def test_an_open_table_on_s3_sees_damage_and_repair(s3, table_path):
    table = floodmark.open(s3.url("t"), allow_missing=True)
    table.append(ROWS)

    def read():
        return pa.table(table.scan())

    def update():
        table.update(set={"score": 1}, where="id = 1")

    for pattern in ("bucket-0/", "manifest/manifest-[^l]"):
        (key,) = (f"t/{key}" for key in s3.keys("t") if re.match(pattern, key))
        good = s3.get(key)
        assert read() == ROWS
        for uses in ([], [read], [update], [lambda: table.copy(table_path)]):
            s3.put(key, bytes(len(good)))
            assert [fault["kind"] for fault in table.verify()["faults"]] == ["damaged_file"]
            for use in uses:
                with pytest.raises((OSError, floodmark.CorruptError), match=key):
                    use()
            s3.put(key, good)
            assert read() == ROWS

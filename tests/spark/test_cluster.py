"""floodmark.spark on two executor processes. A proxy in front of S3 shows where a task is."""

import json
import os
import re
import shutil
import signal
import threading
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import floodmark
import floodmark.spark
from floodmark import Table
from support import s3 as faults
from support.ours import assert_nothing_read
from support.spark_table import (
    DATA_PUT,
    DAYS,
    INDEX_PUT,
    PUBLISH,
    assert_sound,
    fill,
    open_on_s3,
    orphans,
    rows,
)

UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@pytest.fixture
def table(s3):
    return fill(open_on_s3(s3, "db.db/t"))


def test_executors_get_the_package_from_the_archive(spark, cluster):
    paths = spark.sparkContext.range(2, numSlices=2).map(lambda _: floodmark.__file__).collect()
    assert all("/packages/floodmark/" in path for path in paths)
    assert len(cluster.executors()) == 2


def live_through_history(table, flights, spark=None):
    """Returns what each step reported, the index ranges, and the rows."""

    def step(method, function):
        return partial(function, spark, table) if spark else method

    compact = step(table.compact, floodmark.spark.compact)
    table.append(flights, partition_by="month")
    reports = [step(table.create_index, floodmark.spark.create_index)("tailnum")]
    built = table.status()["indexes"]
    for delay in (1, 2):
        delays = pc.add(flights["dep_delay"], pa.scalar(delay, pa.int32()))
        table.update(pa.table({"id": flights["id"], "dep_delay": delays}), key="id")
        reports.append(compact(full=True))
    reports.append(step(table.refresh_index, floodmark.spark.refresh)())
    assert_nothing_read(reports[-1])
    table.update(set={"tailnum": "N0NEW"}, where="id = 60", defer_refresh=True)
    reports.append(step(table.maintain, floodmark.spark.maintain)(full=True, retain=1))
    ranges = table.status()["indexes"]
    kept = [now["files"] == then["files"] for now, then in zip(ranges, built, strict=True)]
    assert kept == [False] + [True] * 11
    assert pa.table(table.scan(["id"], "tailnum = 'N0NEW'"))["id"].to_pylist() == [60]
    return UUID.sub("", json.dumps([reports, ranges], indent=1)).splitlines(), rows(table)


def test_the_flights_history_is_the_same_on_disk_on_s3_and_through_spark(
    spark, s3, java, flights, table_path
):
    on_disk = floodmark.open(table_path.with_name("alone"), allow_missing=True)
    expected_reports, expected_rows = live_through_history(on_disk, flights)
    for table, runner in (
        (open_on_s3(s3, "alone"), None),
        (floodmark.open(table_path, allow_missing=True), spark),
        (open_on_s3(s3, "shared"), spark),
    ):
        reports, found = live_through_history(table, flights, runner)
        assert reports == expected_reports
        assert found == expected_rows
    theirs = java.open(table_path)
    assert theirs.plan_index("tailnum") == ([], [])
    assert theirs.scan(["id"], ("=", "tailnum", "N0NEW"))["id"].to_pylist() == [60]


def test_an_executor_is_killed_midway(spark, cluster, table, s3, java, table_path):
    """Both executors are held as they send a file. The victim's still arrives."""
    expected, killed = rows(table), []
    both = threading.Barrier(2, lambda: killed.append(cluster.kill_an_executor()), timeout=300)
    s3.proxy.reset()
    s3.proxy.inject(DATA_PUT, faults.after(both.wait), faults.after(both.wait))

    report = floodmark.spark.maintain(spark, table, full=True, retain=1)

    assert len(killed) == 1
    assert killed[0] not in cluster.executors()
    assert (report["compact"]["files_in"], report["compact"]["files_out"]) == (16, 2 * DAYS)
    assert (len(s3.proxy.seen(DATA_PUT)), len(s3.proxy.seen(PUBLISH))) == (2 * DAYS + 1, 1)
    assert_nothing_read(report["refresh"])
    (unused,) = orphans(table)
    assert unused.endswith(".parquet")
    assert_sound(table, s3, java, table_path, expected)


def test_spark_retries_a_task_whose_storage_failed(spark, table, s3):
    impatient = open_on_s3(s3, "db.db/t", **{"s3.attempts.maximum": 1})
    s3.proxy.reset()
    s3.proxy.inject(INDEX_PUT, faults.loses_reply, faults.error(500, "InternalError"))

    report = floodmark.spark.create_index(spark, impatient, "x", type="bitmap")

    assert (report["ranges_built"], report["rows_indexed"]) == (2 * DAYS, 16)
    assert len(s3.proxy.seen(INDEX_PUT)) == 2 * DAYS + 2
    assert table.verify(deep=True)["faults"] == []


def test_what_a_rival_overtakes_is_planned_again(spark, table, s3, java, table_path):
    table.update(set={"id": 100}, where="id = 0", defer_refresh=True)
    rival = open_on_s3(s3, "db.db/t")
    renumber = partial(rival.update, set={"id": 200}, where="id = 100", defer_refresh=True)
    compact = partial(rival.compact, full=True, where="day < 3")
    s3.proxy.inject(INDEX_PUT, faults.after(renumber))
    refreshed = floodmark.spark.refresh(spark, table)
    expected = rows(table)
    s3.proxy.inject(DATA_PUT, faults.after(compact))
    compacted = floodmark.spark.compact(spark, table, full=True)

    assert (refreshed["ranges_rebuilt"], refreshed["ranges_kept"]) == (1, 2 * DAYS - 1)
    assert "overtook 1 task;" in refreshed["notes"][-1]
    assert (compacted["files_in"], compacted["files_out"]) == (4, 2)
    assert "overtook 6 tasks;" in compacted["notes"][-1]
    assert table.scan(where="id = 200").count() == 1
    assert_sound(table, s3, java, table_path, expected)


def test_a_forced_rebuild_repeats_only_the_ranges_that_a_rival_compacted(spark, table, s3):
    """Those look fresh all along."""
    before = {name for each in table.status()["indexes"] for name in each["files"]}
    compact = partial(open_on_s3(s3, "db.db/t").compact, full=True, where="day = 0")
    s3.proxy.reset()
    s3.proxy.inject(INDEX_PUT, *[faults.passes] * (2 * DAYS - 1), faults.after(compact))

    report = floodmark.spark.refresh(spark, table, rebuild=True)

    assert (report["ranges_rebuilt"], report["ranges_kept"]) == (2 * DAYS, 0)
    assert len(s3.proxy.seen(INDEX_PUT)) == 2 * DAYS + 2
    assert not before & {name for each in table.status()["indexes"] for name in each["files"]}


def test_a_rollback_meanwhile_is_reported_as_such(spark, table, s3):
    rollback = partial(open_on_s3(s3, "db.db/t").rollback, snapshot=3)
    s3.proxy.inject(DATA_PUT, faults.after(rollback))
    with pytest.raises(floodmark.ConflictError, match=r"snapshot 4, .* has been rolled back"):
        floodmark.spark.compact(spark, table, full=True)
    assert table.snapshots()[-1]["id"] == 3


def test_ctrl_c_stops_the_drivers_planning(spark, table, s3):
    assert signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    interrupt = partial(os.kill, os.getpid(), signal.SIGINT)
    s3.proxy.inject("^GET .*/manifest/", faults.after(interrupt, faults.hangs))
    with pytest.raises(KeyboardInterrupt) as stopped:
        floodmark.spark.maintain(spark, table)
    assert "cancelled" in stopped.value.__notes__[0]


def test_a_commit_that_loses_its_race_keeps_the_other_results(spark, table, s3):
    compact = partial(open_on_s3(s3, "db.db/t").compact, full=True, where="day = 0")
    s3.proxy.reset()
    s3.proxy.inject(PUBLISH, faults.after(compact))

    report = floodmark.spark.compact(spark, table, full=True)

    assert report["files_out"] == 2 * DAYS - 2
    assert len(s3.proxy.seen(DATA_PUT)) == 2 * DAYS + 2  # no task ran again


def test_a_rival_that_always_wins_ends_the_job_but_not_the_expiry(spark, table, s3):
    table.update(set={"id": 100}, where="id = 0", defer_refresh=True)
    table.update(set={"id": 50}, where="id = 1", defer_refresh=True)
    rival, ids = open_on_s3(s3, "db.db/t"), iter(range(101, 200))

    def renumber():
        rival.update(set={"id": next(ids)}, where="id >= 100", defer_refresh=True)

    both = threading.Barrier(2, renumber, timeout=300)  # so both have read the table by then
    s3.proxy.inject(INDEX_PUT, faults.after(both.wait), faults.after(both.wait))
    s3.proxy.inject(INDEX_PUT, faults.after(renumber), forever=True)
    with pytest.raises(floodmark.ConflictError) as failure:
        floodmark.spark.maintain(spark, table, retain=1)

    assert re.search(r"last of 6 plans.*stands, as snapshot \d+.*still ran", str(failure.value))
    assert len(table.snapshots()) == 1
    assert [each["state"] for each in table.status()["indexes"]].count("stale") == 1
    assert table.scan(where="id = 106").count() == 1


def test_the_limit_on_plans_is_the_tables_option(spark, table, s3):
    def compact_behind_a_rival(opened, where):
        rival = partial(open_on_s3(s3, "db.db/t").compact, full=True, where=where)
        s3.proxy.inject(DATA_PUT, faults.after(rival))
        return floodmark.spark.compact(spark, opened, full=True, where=where)

    option = "floodmark.commit.max-replans"
    table.set_option(option, 0)
    with pytest.raises(floodmark.ConflictError, match="last of 1 plans"):
        compact_behind_a_rival(table, "day = 0")
    report = compact_behind_a_rival(open_on_s3(s3, "db.db/t", **{option: 1}), "day = 1")
    assert "planned again" in report["notes"][-1]


def test_a_damaged_file_is_named_and_earlier_commits_stand(spark, table_path):
    table = fill(floodmark.open(table_path, allow_missing=True))
    last = max(table.files(), key=lambda file: file["first_row_id"])
    (path,) = table_path.rglob(last["name"])
    path.write_bytes(bytes(last["size_bytes"]))

    with pytest.raises(floodmark.CorruptError, match=f"{last['name']}.*as snapshots 5, 6\\)$"):
        floodmark.spark.maintain(spark, table_path, full=True, retain=1, tasks_per_commit=3)

    assert [each["id"] for each in table.snapshots()] == [1, 2, 3, 4, 5, 6]
    assert len(table.files()) == 16 - 6
    assert spark.sparkContext.getLocalProperty("spark.job.description") is None


def test_reports_of_several_commits_add_up_to_the_local_one(spark, table_path):
    table = fill(floodmark.open(table_path, allow_missing=True))
    local = floodmark.open(shutil.copytree(table_path, table_path.with_name("local")))
    for function, method, flags in (
        (floodmark.spark.refresh, Table.refresh_index, {"rebuild": True, "where": "day > 0"}),
        (floodmark.spark.compact, Table.compact, {"full": True}),
        (floodmark.spark.compact, Table.compact, {"full": True}),
    ):
        planned, newest = method(table, dry_run=True, **flags), table.snapshots()[-1]["id"]
        assert function(spark, table, dry_run=True, **flags) == planned
        report = function(spark, table, tasks_per_commit=4, **flags)
        expected = method(local, **flags)
        assert report["snapshot"] == (expected["snapshot"] and newest + 2)
        varying = {"snapshot": None, "ranges_restamped": None}
        assert report | varying == expected | varying


def test_the_files_of_a_dropped_blob_column_go(spark, table_path):
    table = floodmark.open(table_path, allow_missing=True)
    table.create("id BIGINT, photo BLOB")
    table.append(pa.table({"id": [1], "photo": [b"\xff"]}))
    table.drop_column("photo")

    report = floodmark.spark.compact(spark, table)

    assert (report["files_in"], report["files_out"], report["snapshot"]) == (1, 0, 2)
    assert [file["name"].endswith(".parquet") for file in table.files()] == [True]


def test_mistakes_are_refused_before_any_commit(spark, table_path, monkeypatch):
    table = fill(floodmark.open(table_path, allow_missing=True))
    table.update(set={"id": 100}, where="id = 0", defer_refresh=True)
    before = table.snapshots()
    for flags in ({"retain": 0}, {"tasks_per_commit": 0}, {"task_memory": "x"}, {"where": "x = 1"}):
        with pytest.raises(floodmark.InvalidError):
            floodmark.spark.maintain(spark, table, **flags)
    with pytest.raises(floodmark.UnsupportedError, match="no SparkContext"):
        floodmark.spark.maintain(object(), table)
    monkeypatch.chdir(table_path.parent)
    with pytest.raises(floodmark.NotFoundError, match="mounted at the same path everywhere"):
        floodmark.spark.maintain(spark, "/proc/self/cwd/t")  # another folder for an executor
    assert table.snapshots() == before
    assert floodmark.spark.maintain(spark, "t")["refresh"]["ranges_rebuilt"] == 1

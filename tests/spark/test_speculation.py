"""floodmark.spark under Spark's own speculation."""

import json
import threading

from support import s3 as faults
from support.ours import assert_nothing_read
from support.spark import submit_to_two_hosts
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

TASKS = 2 * DAYS
JOB = """
import json, sys
import floodmark.spark
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
table = floodmark.open(sys.argv[1], options={"s3.connection.timeout": "1h"})
built = floodmark.spark.create_index(spark, table, "x")
maintained = floodmark.spark.maintain(spark, table, full=True, retain=1)
with open("reports.json", "w") as output:
    json.dump([built, maintained], output)
spark.stop()
"""


def test_a_straggler_is_run_again_and_its_late_file_does_no_harm(s3, java, table_path, tmp_path):
    """One index task and one compaction are held as they send their files, so only speculation
    can finish the jobs. The two files arrive after the commits and the expiry."""
    table = fill(open_on_s3(s3, "db.db/t"))
    expected, ended, arrived = rows(table), threading.Event(), threading.Semaphore(0)

    def straggles(call):
        ended.wait()
        call.forward()
        arrived.release()
        faults.drops(call)

    s3.proxy.reset()
    s3.proxy.inject(INDEX_PUT, straggles)
    s3.proxy.inject(DATA_PUT, straggles)
    speculation = {"spark.speculation": "true", "spark.speculation.quantile": (TASKS - 1) / TASKS}
    try:
        submit_to_two_hosts(tmp_path, JOB, [s3.url("db.db/t")], speculation)
        assert orphans(table) == []
    finally:
        ended.set()
    assert arrived.acquire(timeout=300)
    assert arrived.acquire(timeout=300)

    built, maintained = json.loads((tmp_path / "reports.json").read_text())
    assert (built["ranges_built"], built["rows_indexed"]) == (TASKS, 16)
    assert (maintained["compact"]["files_in"], maintained["compact"]["files_out"]) == (16, TASKS)
    assert_nothing_read(maintained["refresh"])
    names = [{each.line for each in s3.proxy.seen(put)} for put in (INDEX_PUT, DATA_PUT, PUBLISH)]
    assert [len(each) for each in names] == [TASKS + 1, TASKS + 1, 2]
    assert sorted(path.rpartition(".")[2] for path in orphans(table)) == ["index", "parquet"]
    assert_sound(table, s3, java, table_path, expected)

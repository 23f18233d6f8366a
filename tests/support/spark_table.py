"""The table that the jobs of floodmark.spark are tested on, and the requests that they send."""

import time

import pyarrow as pa

import floodmark

from . import s3 as faults
from .rows import assert_same_rows

DATA_PUT, INDEX_PUT, PUBLISH = r"^PUT .*\.parquet", r"^PUT .*\.index", "^PUT .*/snapshot-"
DAYS = 4


def open_on_s3(s3, key, **more):
    """The executors started without the bucket's variables, so its settings go with the table."""
    options = {
        "s3.endpoint": s3.proxy.url,
        "s3.access-key": faults.ACCESS_KEY,
        "s3.secret-key": faults.SECRET_KEY,
    }
    return floodmark.open(s3.url(key), allow_missing=True, options=options | more)


def fill(table):
    """Each day has two groups, an update of `x` over both, and a range of the index on `id`."""
    for first in (0, 8):
        ids = range(first, first + 8)
        data = {"id": ids, "x": [0] * 8, "day": [i % DAYS for i in ids]}
        table.append(pa.table(data), partition_by="day")
    table.create_index("id")
    table.update(set={"x": 1}, where="TRUE")
    return table


def rows(table):
    return pa.table(table.scan()).sort_by("id")


def orphans(table):
    time.sleep(1.1)  # a file on S3 has no age until its second has ended
    found = table.expire(orphans=True, orphans_older_than="0s")["orphans"]["files"]
    return [each["path"] for each in found]


def assert_sound(table, s3, java, folder, expected):
    assert rows(table) == expected
    assert table.verify(deep=True)["faults"] == []
    assert {each["state"] for each in table.status()["indexes"]} == {"fresh"}
    assert_same_rows(java.open(s3.download("db.db/t", folder)).scan(), expected)

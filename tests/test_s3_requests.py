"""How many requests a read makes. docs/s3.md states these numbers."""

import bisect
import re
import threading
import urllib.parse

import pyarrow as pa
import pytest

from support import cli
from support import s3 as faults
from support.ours import OurTable, new_table_path
from support.rows import assert_same_rows
from support.tampering import edit_snapshot


@pytest.fixture(scope="module")
def indexed_flights(flights, tmp_path_factory):
    path = new_table_path(tmp_path_factory)
    cli.write("append", path, flights)
    OurTable(path).build_index("id")
    return path


def kinds_of(exchanges):
    kinds = "list-type|LATEST|snapshot-|schema-|manifest-list|index-manifest|manifest-|index-|data-"
    return [re.search(kinds, exchange.line)[0].rstrip("-") for exchange in exchanges]


def fetched_bytes(s3, pattern):
    return sum(exchange.reply_bytes for exchange in s3.proxy.seen(pattern))


def test_a_point_lookup_and_a_scan(s3, flights, indexed_flights):
    table = s3.upload(indexed_flights, "t")
    (data_file,) = indexed_flights.glob("bucket-0/*")
    metadata = ["list-type", "LATEST", "snapshot", "snapshot", "list-type", "schema"]
    metadata += ["manifest-list", "manifest-list", "manifest", "index-manifest"]
    roomy = ("--threads", 2, "--memory", "1G")

    found = cli.scan(table, *roomy, columns=["tailnum"], where="id = 200000")
    assert found["tailnum"] == flights["tailnum"].slice(200_000, 1)
    assert kinds_of(s3.proxy.log) == [*metadata, "index", "index", "data", "data", "data"]
    assert fetched_bytes(s3, "data-") < data_file.stat().st_size / 4
    assert len({exchange.client_port for exchange in s3.proxy.log}) <= 2

    s3.proxy.reset()
    assert_same_rows(cli.scan(table, *roomy, where="id = 200000"), flights.slice(200_000, 1))
    assert len(s3.proxy.log) == 16

    s3.proxy.reset()
    assert cli.scan(table, *roomy).equals(cli.scan(indexed_flights))
    assert kinds_of(s3.proxy.log) == [*metadata, "data", "data", "data"]
    assert fetched_bytes(s3, "data-") <= data_file.stat().st_size

    # With little memory the file is several windows long, and still is fetched about once.
    s3.proxy.reset()
    assert cli.scan(table, "--threads", 2, "--memory", "32M").equals(cli.scan(indexed_flights))
    assert len(s3.proxy.seen("data-")) < 200
    assert fetched_bytes(s3, "data-") < 2 * data_file.stat().st_size


def test_small_files_take_one_request_each_and_go_together(s3):
    table = s3.url("t")
    days = pa.array(range(9), pa.int32()).cast(pa.date32())
    cli.write("append", table, pa.table({"day": days, "x": range(9)}), "--partition-by", "day")
    s3.proxy.reset()
    # After the first file, none is answered until all the others have been asked for.
    together = faults.after(threading.Barrier(8, timeout=120).wait)
    s3.proxy.inject("^GET .*data-", faults.passes, *[together] * 8)

    assert cli.scan(table, "--threads", 1)["x"].to_pylist() == list(range(9))
    assert [exchange.status for exchange in s3.proxy.seen("data-")] == [206] * 9


def lists_snapshots(ids):
    """Answers for a snapshot/ too long to upload, once the server has accepted the request."""
    keys = sorted(f"t/snapshot/snapshot-{number}" for number in ids)

    def answer(call):
        query = dict(urllib.parse.parse_qsl(call.path.partition("?")[2]))
        assert "continuation-token" in query or call.forward()[0] == 200
        at = bisect.bisect(keys, query.get("continuation-token", query.get("start-after", "")))
        page = keys[at : at + 1000]
        body = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in page)
        if at + 1000 < len(keys):
            body += "<IsTruncated>true</IsTruncated>"
            body += f"<NextContinuationToken>{page[-1]}</NextContinuationToken>"
        call.answer(200, {}, f"<ListBucketResult>{body}</ListBucketResult>".encode())

    return answer


@pytest.mark.parametrize("newest", [99_990, 123_456])
def test_a_commit_lists_two_pages_of_a_long_history_and_sees_a_stray(s3, table_path, newest):
    row = pa.table({"x": [1]})
    cli.write("append", table_path, row)
    edit_snapshot(table_path, id=newest)
    (table_path / "snapshot/LATEST").write_text(str(newest))
    table = s3.upload(table_path, "t")
    history, listing = range(1, newest + 1), "list-type.*snapshot"

    stray = newest + 8000
    s3.put(f"t/snapshot/snapshot-{stray}", b"")
    s3.proxy.inject(listing, lists_snapshots([*history, stray]), forever=True)
    source = table_path.with_name("row.csv")
    source.write_text("x\n2\n")
    once = ("--option", "commit.max-retries=0")
    said = cli.fails("append", table, source, *once, expect=cli.CONFLICT)
    assert f"snapshot {stray} lies beyond a gap" in said

    s3.proxy.reset()
    s3.proxy.inject(listing, lists_snapshots(history), forever=True)
    cli.write("append", table, row)
    assert s3.get("t/snapshot/LATEST") == str(newest + 1).encode()
    assert len(s3.proxy.seen(listing)) == 2

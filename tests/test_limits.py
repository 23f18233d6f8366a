"""Past each limit of docs/limits.md, the refusal is clear, and needs less than 1 GB.

These run the release build, since the sanitizers reserve terabytes of address space.
"""

import io
import json
import os
import resource
import struct
import subprocess
import zlib

import fastavro
import pytest
import zstandard

from support import ROOT, manifests
from support import parquet_by_hand as by_hand
from support.parquet_by_hand import Leaf, Long, Page, thrift_struct, varint
from support.tampering import edit_snapshot

MIB = 1 << 20
CEILING = "would take more than the limit of 256 MiB; if the file is sound, raise the memory budget"


def capped(*arguments, limit=resource.RLIMIT_AS):
    def cap():
        resource.setrlimit(limit, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # a guard against a hang

    command = [ROOT / "build" / "floodmark", *map(str, arguments), "--threads", "2"]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)


def works(*arguments):
    result = capped(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(words, *arguments, **keywords):
    result = capped(*arguments, **keywords)
    assert result.returncode in (1, 2) and words in result.stderr, result.stderr
    return result.stderr


def repeated(byte, mebibytes):
    """zstd frames of that many bytes."""
    return zstandard.compress(byte * MIB) * mebibytes


@pytest.fixture
def table(table_path, tmp_path):
    (tmp_path / "rows.csv").write_text("x\n" + "".join(f"{n}\n" for n in range(1000)))
    works("append", table_path, tmp_path / "rows.csv")
    return table_path


# ---- Parquet

ROOT_ELEMENT, LEAF_ELEMENT = {4: b"schema", 5: 1}, {1: 1, 3: 0, 4: b"x"}


def with_footer(data, footer):
    return data + footer + struct.pack("<I", len(footer)) + b"PAR1"


def one_page(header, body):
    page = thrift_struct({3: len(body), **header}) + body
    size = Long(len(page))
    chunk = {2: Long(4), 3: {1: 1, 2: [0], 4: 6, 5: Long(1), 6: size, 7: size, 9: Long(4)}}
    groups = [{1: [chunk], 3: Long(1)}]
    footer = thrift_struct({2: [ROOT_ELEMENT, LEAF_ELEMENT], 3: Long(1), 4: groups})
    return with_footer(b"PAR1" + page, footer)


def long_list(field_id, count, item):
    return b"\x09" + varint(field_id << 1) + b"\xfc" + varint(count) + item * count


DATA_PAGE = {1: 0, 5: {1: 1, 2: 0, 3: 3, 4: 3}}
DICTIONARY_PAGE = {1: 2, 7: {1: 500 * MIB, 2: 0}}


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
@pytest.mark.parametrize("header", [DATA_PAGE, DICTIONARY_PAGE])
def test_a_page_that_decompresses_to_gigabytes(table_path, tmp_path, header, limit):
    path = tmp_path / "bomb.parquet"
    path.write_bytes(one_page({**header, 2: 2000 * MIB}, repeated(b"\0", 2000)))
    assert str(path) in refused(f"a page {CEILING}", "append", table_path, path, limit=limit)


def test_a_larger_budget_raises_the_ceiling(table_path, tmp_path):
    path = tmp_path / "large.parquet"
    path.write_bytes(one_page({**DATA_PAGE, 2: 257 * MIB}, repeated(b"\0", 257)))
    refused(f"a page {CEILING}", "append", table_path, path)
    works("append", table_path, path, "--memory", "300M")
    assert works("scan", table_path, "--format", "csv").split() == ["x", "0"]


def test_parquet_footers(table_path, tmp_path):
    path = tmp_path / "bomb.parquet"
    with path.open("wb") as file:
        file.write(b"PAR1")
        file.seek(2000 * MIB)
        file.write(struct.pack("<I", 1999 * MIB) + b"PAR1")
    refused(f"the footer {CEILING}", "append", table_path, path)

    path.write_bytes(with_footer(b"PAR1", long_list(2, 10_000_000, b"\x48\0\0") + b"\0"))
    refused("more than the limit of 1000000 columns", "append", table_path, path)

    schema = thrift_struct({2: [ROOT_ELEMENT, LEAF_ELEMENT]})[:-1]
    group = b"\x19\x1c\x3c\x15\x02\0\0\x26\0\0"
    path.write_bytes(with_footer(b"PAR1", schema + long_list(4, 5_000_000, group) + b"\0"))
    refused(f"list of chunks {CEILING}", "append", table_path, path)

    nest = [{3: 0, 4: b"g", 5: 1}] * 5000
    path.write_bytes(with_footer(b"PAR1", thrift_struct({2: [ROOT_ELEMENT, *nest, LEAF_ELEMENT]})))
    refused("nests more than 100 levels", "append", table_path, path)


def test_a_list_of_two_billion_nulls(table_path, tmp_path):
    count = 2_000_000_000
    items = Leaf("optional element", [Page([0, (1, count - 1)], [(2, count)], [], count)])
    field = by_hand.group("optional a LIST", by_hand.group("repeated list", items))
    by_hand.write(tmp_path / "bomb.parquet", 1, field)
    refused("one value takes more than 238 MiB", "append", table_path, tmp_path / "bomb.parquet")


# ---- Metadata


def avro_long(number):
    return varint(number << 1)


def avro_sized(data):
    return avro_long(len(data)) + data


def avro_file(schema, blocks):
    """`blocks` are pairs of a record count and zstd frames."""
    pairs = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", b"zstandard"]
    sync = bytes(16)
    header = b"Obj\1" + avro_long(2) + b"".join(map(avro_sized, pairs)) + b"\0" + sync
    return header + b"".join(avro_long(count) + avro_sized(data) + sync for count, data in blocks)


def test_avro_blocks(table):
    works("index", "create", table, "x")
    path = table / "manifest" / manifests.snapshot(table)["indexManifest"]
    schema = manifests.read_avro(path).schema
    for blocks, words in [
        ([(1, repeated(b"\0", 4000))], "more than the limit of 268435456 bytes"),
        ([(20 * MIB, repeated(b"\0", 20))], f"the items of an Avro block {CEILING}"),
        ([(50_000, zeroed_records(schema, 50_000))] * 200, CEILING),
    ]:
        path.write_bytes(avro_file(schema, blocks))
        assert path.name in refused(words, "status", table)


@pytest.mark.parametrize("blocks", [1, 200])
def test_arrays_within_avro_records(table, blocks):
    """Each null takes one byte in the file, and eight once it is decoded."""
    path = table / "manifest" / manifests.snapshot(table)["deltaManifestList"]
    schema, [record], _ = manifests.read_avro(path)
    record["_PARTITION_STATS"]["_NULL_COUNTS"] = [None] * 50_000
    fastavro.schemaless_writer(encoded := io.BytesIO(), schema, record)
    frames = 200 // blocks
    block = (15 * frames, zstandard.compress(encoded.getvalue() * 15) * frames)
    edit_snapshot(
        table, deltaManifestListSize=path.write_bytes(avro_file(schema, [block] * blocks))
    )
    assert path.name in refused(CEILING, "status", table)


def zeroed_records(schema, count):
    """Each field of such a record is a 0, an empty value or the null of a union."""
    return zstandard.compress(bytes(len(schema["fields"]) * count))


@pytest.mark.parametrize("name", ["schema/schema-0", "snapshot/snapshot-1"])
def test_json_metadata(table, name):
    (table / name).write_text("[" + "{}," * 10_000_000 + "{}]")
    assert name in refused(f"its JSON {CEILING}", "status", table)
    (table / name).write_text("[" * 100_000)
    assert name in refused("maximum parsing depth", "status", table)
    os.truncate(table / name, 2000 * MIB)
    assert name in refused(f"the file {CEILING}", "status", table)


def test_verify_says_how_to_read_metadata_above_the_ceiling(table):
    edit_snapshot(table, properties={"padding": [0] * 1_100_000})
    (fault,) = json.loads(capped("verify", table, "--json").stdout)["faults"]
    assert "raise the memory budget (--memory)" in fault["remedy"]


def test_row_ids(table, tmp_path):
    edit_snapshot(table, nextRowId=2**61 - 1000)
    refused("row ids past the limit of 2^61 - 1", "append", table, tmp_path / "rows.csv")
    assert manifests.snapshot_ids(table) == [1]


def test_an_index_block_that_decompresses_to_gigabytes(table):
    works("index", "create", table, "x")
    block = varint(2000 * MIB) + repeated(b"\0", 2000) + b"\1"
    footer = struct.pack("<qiqqiqiii", 0, 0, 0, 0, len(block) - 1, 0, 0, 1, 0x50425449)
    [path] = (table / "index").iterdir()
    size = path.write_bytes(block + struct.pack("<I", zlib.crc32(block)) + footer)
    manifests.rewrite_index(table, lambda _, entries: entries[0].update(_FILE_SIZE=size))
    assert path.name in refused(f"a block {CEILING}", "scan", table, "--where", "x = 5")


def test_an_oversized_object_on_s3(table, s3):
    location = s3.upload(table, "t")
    s3.put("t/schema/schema-0", bytes(257 * MIB))
    assert "schema-0" in refused(f"the file {CEILING}", "status", location)


def test_messages(tmp_path):
    path = tmp_path / "message"
    path.touch()
    os.truncate(path, 2000 * MIB)
    refused("limit of 256 MiB for a message", "wire", "decode", "split", path)


def test_the_last_schema_id(table):
    schema = json.loads((table / "schema" / "schema-0").read_text())
    (table / "schema" / f"schema-{MIB}").write_text(json.dumps(schema | {"id": MIB}))
    refused("limit of 1048576 changes of schema", "alter", table, "add-column", "y", "INT")
    assert works("scan", table, "--format", "csv", "--where", "x = 5") == "x\n5\n"


# ---- Text


@pytest.mark.parametrize(
    ("name", "front", "filler", "words"),
    [
        ("long.csv.zst", b"x\n", b"1", "the row is longer than 29 MiB"),
        ("open.csv.zst", b'x\n"', b"\n", "the row is longer than 29 MiB"),
        ("wide.csv.zst", b"x,y\n", b",", "too many cells"),
        ("long.jsonl.zst", b'{"x": "', b"a", "the row is longer than 29 MiB"),
        ("deep.jsonl.zst", b'{"x": ', b"[", "nest more than 100 deep"),
    ],
)
def test_compressed_text(table_path, tmp_path, name, front, filler, words):
    (tmp_path / name).write_bytes(zstandard.compress(front) + repeated(filler, 4000))
    assert name in refused(words, "append", table_path, tmp_path / name)


def test_a_zstd_window_of_a_gigabyte(table_path, tmp_path):
    (tmp_path / "x.csv.zst").write_bytes(b"\x28\xb5\x2f\xfd\0\xa0\x11\0\0x\n")
    refused("window above 128 MiB", "append", table_path, tmp_path / "x.csv.zst")


def test_predicates_and_types(table):
    refused("nest more than 100 deep", "scan", table, "--where", "(" * 100_000)
    assert works("scan", table, "--format", "csv", "--where", "NOT " * 30_000 + "x = 5") == "x\n5\n"
    other = table.with_name("other")
    refused("nest more than 64 deep", "create", other, "--schema", "x " + "ARRAY<" * 20_000)

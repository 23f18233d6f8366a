"""pyarrow streams into and out of the C API.

Java and pyarrow's own Parquet reader look at what went in, and Java writes what comes out, so that
a mistake in the import cannot hide behind the same mistake in the export.
"""

import ctypes
import functools
import gc
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import flat_types, library
from support.library import LibraryError, Table
from support.rows import assert_same_rows
from support.worker import in_worker

SCHEMA = ", ".join(f"`{name}` {kind}" for name, kind in flat_types.COLUMNS.items())
# Views hold up to 12 bytes themselves, and point to longer values.
TEXTS = ["", None, "a", "twelve bytes", "thirteen byte", "é" * 40, "long " * 20_000, None, "😀"]


def stream(data, *, batch_rows):
    """The table as slices, whose arrays start at an offset into shared buffers."""
    return data.combine_chunks().to_reader(max_chunksize=batch_rows)


def scanned(table, **arguments):
    rows = table.scan(**arguments).read_all()
    rows.validate(full=True)
    return rows


def stored(path):
    """The rows of a table's only data file, read without Floodmark."""
    (file,) = path.glob("bucket-0/*.parquet")
    return pq.ParquetFile(file).read()


def numbered(values, first_id=0):
    return pa.table({"id": pa.array(range(first_id, first_id + len(values))), "x": values})


def files_of(path):
    return {file for file in path.rglob("*") if file.is_file()}


@in_worker
def append_flat_types(path, count, batch_rows):
    with Table(path) as table:
        table.create(SCHEMA)
        return table.append(stream(flat_types.rows(count), batch_rows=batch_rows))


@in_worker
def update_flat_types(path, first_id, count, batch_rows):
    rows = flat_types.rows(first_id + count, shift=2).slice(first_id)
    with Table(path) as table:
        return table.update(stream(rows, batch_rows=batch_rows), keys=["id"])


@in_worker
def scan(path, **arguments):
    with Table(path) as table:
        return scanned(table, **arguments)


@pytest.mark.parametrize("batch_rows", [1000, 11])
def test_java_reads_every_flat_type_that_was_appended(java, table_path, batch_rows):
    assert append_flat_types(table_path, 90, batch_rows)["rows_appended"] == 90
    assert_same_rows(java.open(table_path).scan(), flat_types.rows(90), ordered=True)


@pytest.mark.parametrize("batch_rows", [1000, 11])
def test_java_reads_every_flat_type_that_was_updated(java, table_path, batch_rows):
    theirs = java.create(table_path, flat_types.COLUMNS)
    theirs.append(flat_types.rows(90))
    assert update_flat_types(table_path, 13, 77, batch_rows)["rows_updated"] == 77
    expected = pa.concat_tables([flat_types.rows(13), flat_types.rows(77, first_id=13, shift=2)])
    assert_same_rows(theirs.scan(), expected, ordered=True)


def test_every_flat_type_that_java_wrote_comes_out(java, table_path):
    rows = flat_types.rows(90)
    java.create(table_path, flat_types.COLUMNS).append(rows)
    found = scan(table_path)
    assert_same_rows(found, rows, ordered=True)
    assert [field.name for field in found.schema if not field.nullable] == ["id"]

    some = scan(table_path, where="id > 12 AND `boolean`")
    assert_same_rows(some, rows.filter((pc.field("id") > 12) & pc.field("boolean")), ordered=True)
    assert_same_rows(scan(table_path, where="id < 0"), rows.slice(0, 0))
    assert scan(table_path, columns=["_ROW_ID"])["_ROW_ID"].to_pylist() == list(range(90))


@in_worker
def test_a_new_table_takes_its_types_from_the_stream(table_path):
    rows = flat_types.rows(20)
    with Table(table_path) as table:
        table.append(rows)
        assert_same_rows(scanned(table), rows, ordered=True)


@pytest.mark.parametrize("offset", [1, 8, 9, 65])
@in_worker
def test_a_sliced_struct_adds_its_offset_to_those_of_its_columns(table_path, offset):
    rows = flat_types.rows(100).combine_chunks().slice(3)
    struct = rows.to_struct_array().chunk(0).slice(offset, 30)
    with Table(table_path) as table:
        table.append(StructStream(struct))
        assert_same_rows(scanned(table), rows.slice(offset, 30), ordered=True)


class StructStream:
    """Exports a struct array as it is. A record batch would push its offset down to the columns."""

    def __init__(self, struct):
        self._chunks = pa.chunked_array([struct])

    def _export_to_c(self, address):
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        capsule = self._chunks.__arrow_c_stream__()
        source, size_bytes = pointer_of(capsule, b"arrow_array_stream"), 40
        ctypes.memmove(address, source, size_bytes)
        ctypes.memset(source, 0, size_bytes)


# The type that goes in, the type that it is stored as, and values.
OTHER_FORMS = [
    (pa.large_string(), pa.string(), TEXTS),
    (pa.string_view(), pa.string(), TEXTS),
    (pa.large_binary(), pa.binary(), [b"\xff" * 13, None, b"", b"\0"]),
    (pa.binary_view(), pa.binary(), [b"\xff" * 13, None, b"", b"\0" * 12]),
    (pa.binary(2), pa.binary(), [b"\xff\0", None, b"ab"]),
    (pa.null(), pa.string(), [None]),
    (pa.uint8(), pa.int16(), [0, None, 255]),
    (pa.uint16(), pa.int32(), [0, None, 2**16 - 1]),
    (pa.uint32(), pa.int64(), [0, None, 2**32 - 1]),
    (pa.uint64(), pa.decimal128(20, 0), [0, None, 2**64 - 1]),
    (pa.decimal32(9, 2), pa.decimal128(9, 2), [Decimal("-9999999.99"), None, Decimal("0.01")]),
    (pa.decimal64(18, 0), pa.decimal128(18, 0), [1 - 10**18, None, 10**18 - 1]),
    (pa.decimal256(40, 0), pa.decimal128(38, 0), [1 - 10**38, None, 10**38 - 1]),
    (pa.date64(), pa.date32(), [date.min, None, date(1969, 12, 31), date.max]),
]


@pytest.mark.parametrize(("given", "kept", "values"), OTHER_FORMS, ids=lambda part: str(part)[:20])
@in_worker
def test_other_forms_of_a_type_keep_their_values(table_path, given, kept, values):
    first, second = values * 9, values[::-1] * 9
    with Table(table_path) as table:
        table.append(stream(numbered(pa.array(first, given)), batch_rows=5))
        assert stored(table_path)["x"].to_pylist() == first
        table.update(stream(numbered(pa.array(second, given)), batch_rows=7), keys=["id"])
        assert_same_rows(scanned(table), numbered(pa.array(second, kept)), ordered=True)


@in_worker
def test_every_float16_becomes_the_same_float(table_path):
    halves = pa.array([None, *range(65536)], pa.uint16()).view(pa.float16())
    with Table(table_path) as table:
        table.append(numbered(halves))
        assert_same_rows(scanned(table), numbered(halves.cast(pa.float32())), ordered=True)


@pytest.mark.parametrize("index_type", ["int8", "uint8", "int16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("value_type", ["string", "large_string", "string_view"])
@in_worker
def test_each_batch_has_its_own_dictionary(table_path, index_type, value_type):
    # Nulls come both from an index and from the entry it names, and everything is sliced.
    indexes = [7, 3, None, 0, 1, 6, 2, 2, 4, 5, None, 7]
    batches, expected = [], []
    for texts in (TEXTS, TEXTS[::-1]):
        entries = pa.array(texts, value_type).slice(1)
        column = pa.DictionaryArray.from_arrays(pa.array(indexes, index_type), entries).slice(1)
        batches.append(numbered(column, first_id=len(expected)))
        expected += [None if index is None else texts[1 + index] for index in indexes[1:]]
    with Table(table_path) as table:
        table.append(pa.concat_tables(batches))
    assert stored(table_path)["x"].to_pylist() == expected


@in_worker
def test_dictionaries_of_every_flat_type_update_by_a_dictionary_key(table_path):
    rows = flat_types.rows(40, shift=3)
    backwards = pa.array(range(39, -1, -1), pa.int8())
    columns = [pa.DictionaryArray.from_arrays(backwards, column.chunk(0)) for column in rows]
    with Table(table_path) as table:
        table.append(flat_types.rows(40))
        table.update(stream(pa.table(columns, rows.column_names), batch_rows=9), keys=["id"])
        assert_same_rows(scanned(table), rows, ordered=True)


@in_worker
def test_streams_and_files_mix_in_order_and_empty_batches_end_nothing(table_path):
    rows = numbered(pa.array(range(30)))
    file = table_path.with_name("middle.parquet")
    pq.write_table(rows[10:20], file)
    (batch,) = rows.to_batches()
    with_gaps = [batch[:0], batch[:4], batch[4:4], batch[4:10]]
    with Table(table_path) as table:
        table.append(
            pa.RecordBatchReader.from_batches(rows.schema, with_gaps),
            pa.RecordBatchReader.from_batches(rows.schema, []),
            file,
            rows[20:],
        )
        assert_same_rows(scanned(table), rows, ordered=True)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("operation", ["append", "update"])
@in_worker
def test_an_error_in_mid_stream_is_passed_on_and_leaves_nothing(table_path, operation, threads):
    def batches():
        for first_id in range(0, 60_000, 20_000):
            yield from numbered(pa.repeat("new", 20_000), first_id).to_batches()
        raise OSError("the source went away")

    rows = numbered(pa.repeat("old", 100))
    # Small files, so that some are finished by the time the stream fails.
    with Table(table_path, threads=threads, options={"target-file-row-num": 5000}) as table:
        table.append(rows)
        files, held_bytes = files_of(table_path), pa.total_allocated_bytes()
        write = (
            table.append if operation == "append" else functools.partial(table.update, keys=["id"])
        )
        with pytest.raises(LibraryError, match="the source went away"):
            write(pa.RecordBatchReader.from_batches(rows.schema, batches()))
        gc.collect()
        assert pa.total_allocated_bytes() == held_bytes, "a batch was not released"
        assert files_of(table_path) == files
        assert_same_rows(scanned(table), rows, ordered=True)


@in_worker
def test_a_value_that_does_not_fit_is_named_by_its_row_in_the_whole_stream(table_path):
    micros = pa.array([1000] * 25 + [1001], pa.time64("us"))
    with Table(table_path) as table, pytest.raises(LibraryError, match="row 26, column 'x'") as bad:
        table.append(stream(numbered(micros), batch_rows=10))
    assert bad.value.status == library.INVALID
    assert not list(table_path.glob("snapshot/snapshot-*"))


@pytest.mark.parametrize("threads", [1, 4])
@in_worker
def test_a_scan_that_fails_in_mid_stream_raises_and_names_the_file(table_path, threads):
    rows = numbered(pa.array(range(100)))
    with Table(table_path, threads=threads) as table:
        table.append(rows)
        first = files_of(table_path / "bucket-0")
        table.append(rows)
        (second,) = files_of(table_path / "bucket-0") - first
        second.write_bytes(bytes(second.stat().st_size))
        reader = table.scan()
        with pytest.raises((pa.ArrowException, OSError), match=second.name):
            reader.read_all()


@pytest.mark.parametrize("threads", [1, 4])
@in_worker
def test_a_scan_feeds_an_append_to_another_table(table_path, threads):
    rows = numbered(pa.array(f"value {number}" for number in range(150_000)))
    with (
        Table(table_path, threads=threads) as source,
        Table(table_path.with_name("copy"), threads=threads) as target,
    ):
        source.append(rows)
        target.append(source.scan())
    assert_same_rows(stored(table_path.with_name("copy")), rows, ordered=True)


@pytest.mark.parametrize("threads", [1, 4])
@in_worker
def test_a_reader_outlives_its_table_and_batches_outlive_their_reader(table_path, threads):
    rows = flat_types.rows(60)
    with Table(table_path, threads=threads) as table:
        for first in (0, 20, 40):
            table.append(rows.slice(first, 20))
        whole, abandoned = table.scan(), table.scan()
    batches, column = list(whole), abandoned.read_next_batch()["string"]
    del whole, abandoned
    gc.collect()
    assert_same_rows(pa.Table.from_batches(batches), rows, ordered=True)
    assert len(column) > 0
    assert column.to_pylist() == rows["string"][: len(column)].to_pylist()


@in_worker
def test_the_last_batch_to_go_frees_everything(table_path):
    libc, blocks = ctypes.CDLL(None), set()
    libc.realloc.restype = ctypes.c_void_p

    @library.Reallocate
    def reallocate(user, block, size_bytes):
        blocks.discard(block)
        if size_bytes == 0:
            libc.free(ctypes.c_void_p(block))
            return None
        block = libc.realloc(ctypes.c_void_p(block), ctypes.c_size_t(size_bytes))
        blocks.add(block)
        return block

    # One thread: pyarrow holds Python's lock while it releases, and this allocator needs it.
    with Table(table_path, threads=1, reallocate=reallocate) as table:
        table.append(flat_types.rows(20))
        table.append(flat_types.rows(20))
        batch = table.scan().read_next_batch()
    assert blocks, "the batch's buffers are not the allocator's"
    del batch
    assert not blocks, f"{len(blocks)} blocks were not freed"

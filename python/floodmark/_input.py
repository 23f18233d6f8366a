"""Rows in: Arrow data and files."""

import os
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Protocol

from ._arguments import StrPath, choice, path_text, positive
from ._sessions import Options
from .errors import InvalidError

_FORMATS = ("csv", "jsonl", "parquet")
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")
_DATE_ORDERS = ("dmy", "mdy", "ymd")


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowBatch(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


@dataclass(frozen=True)
class File:
    """An input file, and how it is written. What is not given is found from the file."""

    path: StrPath
    _: KW_ONLY
    format: Literal["csv", "jsonl", "parquet"] | None = None
    encoding: Literal["utf-8", "utf-16le", "utf-16be", "windows-1252"] | None = None
    delimiter: str | None = None
    null: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    header_line: int | None = None
    data_line: int | None = None
    footer_lines: int = 0
    keep_empty_rows: bool = False


Source = ArrowStream | ArrowBatch | File | StrPath
Data = Source | Sequence[Source]


def sources_of(data: Data) -> list[tuple[object, Options | None]]:
    listed = data if isinstance(data, list | tuple) else [data]
    if not listed:
        raise InvalidError("the list of inputs is empty")
    return [_source_of(source) for source in listed]


def _source_of(source: object) -> tuple[object, Options | None]:
    if isinstance(source, str | os.PathLike):
        source = File(source)
    if isinstance(source, File):
        return os.fsencode(path_text(source.path)), {
            "format": choice(source.format, _FORMATS, "format"),
            "encoding": choice(source.encoding, _ENCODINGS, "encoding"),
            "delimiter": source.delimiter,
            "null_text": source.null,
            "date_order": choice(source.date_order, _DATE_ORDERS, "date_order"),
            "decimal_mark": source.decimal_mark,
            "header_line": positive(source.header_line, "header_line"),
            "data_line": positive(source.data_line, "data_line"),
            "footer_lines": source.footer_lines,
            "keep_empty_rows": source.keep_empty_rows,
        }
    source = _without_loss(source)
    if hasattr(source, "__arrow_c_stream__"):
        return source.__arrow_c_stream__(), None
    if hasattr(source, "__arrow_c_array__"):
        return source.__arrow_c_array__(), None
    raise TypeError(
        f"cannot read rows from a {type(source).__name__}; pass a path, or an object with "
        "__arrow_c_stream__ or __arrow_c_array__, such as a pyarrow table or a data frame"
    )


def _is_of(value: object, module: str, name: str) -> bool:
    """Imports nothing: a value cannot be of a library that is not loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _without_loss(frame: Any) -> Any:
    """Sees to what a data frame's own export would silently drop or garble."""
    if _is_of(frame, "pandas", "DataFrame"):
        # A range goes into the metadata only, even one that set_index() has made of a column.
        index = frame.index
        is_range = _is_of(index, "pandas", "RangeIndex")
        if is_range and index.name is not None and index.name not in frame.columns:
            return frame.reset_index()
    elif _is_of(frame, "polars", "DataFrame"):
        for name, kind in frame.schema.items():
            if _is_of(kind, "polars", "Object"):
                raise InvalidError(
                    f"the column '{name}' holds Python objects, of which Polars exports only the "
                    "addresses; convert them, for example to strings"
                )
    return frame

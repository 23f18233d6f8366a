"""Rows out."""

import errno
import io
import os
import re
import secrets
from pathlib import Path
from typing import BinaryIO, Literal, cast

from . import _native, reports
from ._arguments import StrPath, choice
from ._sessions import Options, Sessions
from .errors import ConflictError, InvalidError

_FORMATS = ("table", "csv", "jsonl", "parquet")
_EXTENSIONS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}


def _descriptor_named(path: Path) -> int | None:
    numbered = re.fullmatch("/(?:dev|proc/self)/fd/([0-9]+)", str(path))
    return int(numbered[1]) if numbered else _DESCRIPTORS.get(str(path))


class Scan:
    """A query, which runs whenever it is read: by pyarrow.table(), polars.DataFrame() or DuckDB.

    Each reading sees one snapshot: the newest at that time, unless the scan names one.
    """

    def __init__(self, sessions: Sessions, options: Options) -> None:
        self._sessions = sessions
        self._options = options
        self._columns: object = None

    def __repr__(self) -> str:
        return f"<floodmark.Scan of {self._sessions.location!r}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of the rows. The interface lets it leave any cast to the consumer."""
        return self._open(self._options)

    def __arrow_c_schema__(self) -> object:
        no_rows = {"where": None, "limit": 0, "has_limit": True}
        return _native.schema_of(self._open(self._options | no_rows))

    def count(self) -> int:
        return cast(int, self._sessions.call("count", self._options))

    def explain(self) -> reports.Explain:
        """Which rows would be read, and why."""
        return cast(reports.Explain, self._sessions.call("explain", self._options))

    def export(
        self,
        output: StrPath | BinaryIO,
        format: Literal["table", "csv", "jsonl", "parquet"] | None = None,
        *,
        escape_formulas: bool = False,
    ) -> int:
        """Writes the rows to a local file, whole or not at all, or to an open binary file.

        Returns their number. The format defaults to the one that the path's extension names.
        """
        if isinstance(output, str) and "://" in output:
            raise InvalidError("an export goes to a local path or an open file, and not to a URL")
        path = Path(output) if isinstance(output, str | os.PathLike) else None
        word = format or (_EXTENSIONS.get(path.suffix.lower()) if path else None)
        if not word:
            raise InvalidError(f"give the format: one of {', '.join(_FORMATS)}")
        form = {"format": choice(word, _FORMATS, "format", 0), "escape_formulas": escape_formulas}
        if not path:
            return self._export(cast(BinaryIO, output), form)
        # The shell may have opened a regular file there, to append to.
        if (descriptor := _descriptor_named(path)) is not None:
            with open(descriptor, "wb", closefd=False) as file:
                return self._export(file, form)
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as file:
                return self._export(file, form)
        path = path.resolve()
        unfinished = path.with_name(f".floodmark-{secrets.token_hex(8)}")
        try:
            with unfinished.open("xb") as file:
                if path.exists():
                    unfinished.chmod(path.stat().st_mode)
                rows = self._export(file, form)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
        return rows

    def _export(self, file: BinaryIO, form: Options) -> int:
        def write(data: bytes) -> None:
            # An unbuffered file may take only a part.
            while (size := file.write(data)) is not None and size < len(data):
                data = data[size:]
            if size is None and isinstance(file, io.RawIOBase):
                raise BlockingIOError(errno.EAGAIN, "the file is non-blocking, and has no room")

        return cast(int, self._sessions.call("export", self._options, form, write=write))

    def _open(self, options: Options) -> object:
        stream, columns = self._sessions.call("scan", options)
        # A consumer that planned with the earlier schema would misread the buffers.
        if self._columns not in (None, columns):
            raise ConflictError(
                "the table's columns have changed since this scan was first read; scan it again"
            )
        self._columns = columns
        return stream

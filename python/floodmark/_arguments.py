"""Python's values as the C API's. There, zero and an empty list mean the default, so they are
refused here where a caller would mean something else by them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from . import _native
from ._sessions import Options
from .errors import InvalidError

StrPath = str | os.PathLike[str]
Names = str | Iterable[str]
TableOptions = Mapping[str, str | int | bool | None]


def path_text(path: StrPath) -> str:
    text = os.fspath(path)
    # Path("s3://bucket/t") drops a slash, and would name a local folder "s3:".
    if isinstance(text, str) and re.match("s3a?:/(?!/)", text):
        raise InvalidError("an S3 location starts with s3://; pass it as a str, and not as a Path")
    return text


def location_of(path: StrPath) -> str:
    """A location that means the same after a change of directory, and in another process."""
    text = path_text(path)
    if not text or "://" in text or text.startswith("file:"):
        return text
    return str(Path(text).absolute())


def names(given: Names | None, what: str) -> tuple[str, ...] | None:
    if given is None:
        return None
    listed = (given,) if isinstance(given, str) else tuple(given)
    if not listed:
        raise InvalidError(f"{what} is empty; name a column, or pass None")
    return listed


def positive(number: int | None, what: str) -> int | None:
    if isinstance(number, bool):
        raise TypeError(f"{what} must be an integer, not {number}")
    if number is not None and number < 1:
        raise InvalidError(f"{what} must be 1 or more, not {number}")
    return number


def flag(value: bool, what: str) -> bool:
    """For a flag that the C API holds in an integer."""
    if not isinstance(value, bool):
        raise TypeError(f"{what} must be True or False")
    return value


def choice(word: str | None, words: Sequence[str], what: str, first: int = 1) -> int | None:
    """`words` are in the order of a C enum whose value `first` is the first one's."""
    if word is None:
        return None
    if word not in words:
        raise InvalidError(f"{what} must be one of {', '.join(words)}, not {word!r}")
    return words.index(word) + first


def option_text(value: str | int | bool | None) -> str:
    if value is None:
        raise TypeError("an option's value cannot be None; reset_option() removes an option")
    return str(value).lower() if isinstance(value, bool) else str(value)


def option_pairs(options: TableOptions | None) -> tuple[str, ...]:
    given = (options or {}).items()
    return tuple(f"{key}={option_text(value)}" for key, value in given if value is not None)


def size_bytes(size: int | str | None) -> int | None:
    number = _native.parse_size(size) if isinstance(size, str) else size
    if number is None and size is not None:
        raise InvalidError(f"{size!r} is not a size such as '512M' or '2G'")
    return positive(number, "memory")


def duration_ms(duration: timedelta | str | None) -> int | None:
    if duration is None:
        return None
    if isinstance(duration, timedelta):
        return duration // timedelta(milliseconds=1)
    number = _native.parse_duration(duration)
    if number is None:
        raise InvalidError(f"{duration!r} is not a duration such as '90s', '12h' or '7d'")
    return number


def version(snapshot: int | None, tag: str | None) -> Options:
    return {"snapshot": positive(snapshot, "snapshot"), "tag": tag}


def retention(
    retain: int | None,
    older_than: timedelta | str | None,
    orphans: bool,
    orphan_age: timedelta | str | None,
) -> Options:
    return {
        "retain": positive(retain, "retain"),
        "has_retain": retain is not None,
        "older_than_ms": duration_ms(older_than),
        "has_older_than": older_than is not None,
        "orphans": flag(orphans, "orphans"),
        "orphans_older_than_ms": duration_ms(orphan_age),
        "has_orphans_older_than": orphan_age is not None,
    }

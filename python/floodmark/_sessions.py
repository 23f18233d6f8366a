"""Calls into the library. Each running call or open stream has a context to itself, so Ctrl-C
cancels only the main thread's. Idle ones are used again, with their threads and connections."""

import json
import os
import signal
import threading
from collections.abc import Callable, Iterable
from typing import Any

from . import _native

Options = dict[str, Any]
_MOST_KEPT = 8


def _is_interruptible() -> bool:
    """A program with a handler of its own has not asked for its work to be stopped. The one that
    a SparkContext installs raises KeyboardInterrupt, as Python's does."""
    if threading.current_thread() is not threading.main_thread():
        return False
    handler = signal.getsignal(signal.SIGINT)
    is_sparks = getattr(handler, "__qualname__", "").startswith("SparkContext.")
    return handler is signal.default_int_handler or is_sparks


def call(
    session: "_native.Session",
    name: str,
    options: Options | None = None,
    more_options: Options | None = None,
    *,
    text: bytes = b"",
    sources: Iterable[tuple[object, Options | None]] = (),
    buffers: Iterable[bytes] = (),
    write: Callable[[bytes], object] | None = None,
) -> Any:
    result = _native.call(
        session,
        name,
        options or {},
        more_options or {},
        text,
        tuple(sources),
        tuple(data if isinstance(data, bytes) else bytes(memoryview(data)) for data in buffers),
        write,
        _is_interruptible(),
    )
    if isinstance(result, bytearray):
        return json.loads(result.decode(errors="surrogateescape"))
    return result


class Sessions:
    """The sessions of one table. It takes no lock, which a fork could leave held."""

    def __init__(self, location: str, context: Options, opening: Options) -> None:
        self.location = location
        self.context = context
        self.opening = opening
        self._kept: dict[int, list[_native.Session]] = {}  # by process

    def __reduce__(self) -> tuple[Any, ...]:
        return Sessions, (self.location, self.context, self.opening)

    def connect(self) -> None:
        self._keep(self._take())

    def close(self) -> None:
        self._kept.clear()

    def call(self, name: str, *options: Options, **arguments: Any) -> Any:
        session = self._take()
        try:
            return call(session, name, *options, **arguments)
        finally:
            self._keep(session)

    def _take(self) -> "_native.Session":
        kept = self._kept.setdefault(os.getpid(), [])
        for _ in range(len(kept)):
            try:
                session = kept.pop(0)
            except IndexError:  # another thread was quicker
                break
            if not _native.is_streaming(session):
                return session
            kept.append(session)
        session = _native.new_session(self.context)
        call(session, "open", self.opening, text=os.fsencode(self.location))
        return session

    def _keep(self, session: "_native.Session") -> None:
        kept = self._kept.setdefault(os.getpid(), [])
        kept.insert(0, session)
        del kept[_MOST_KEPT:]

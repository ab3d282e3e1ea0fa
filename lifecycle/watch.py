"""Keeping an index up to date as its folders change."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from ..addresses import Source
from ..errors import InputError
from ..index.records import Progress
from .summary import IndexSummary

# Looking costs a `stat` a file, and works on the network drives and mounts that send no events.
_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_BETWEEN_REMOTE_LOOKS = 30.0  # Each listing of a bucket is paid for.
# A large folder is looked at less often, so that looking takes a tenth of the time at most.
_REST = 10
_SECONDS_TO_STOP = 5


class Library(Protocol):
    @property
    def sources(self) -> list[Source]: ...

    @property
    def notices(self) -> list[str]: ...

    def refresh(self, progress: Progress | None = None) -> IndexSummary: ...


class _StoppedError(Exception):
    pass


@contextmanager
def watching(library: Library, on_notice: Callable[[str], None]) -> Iterator[None]:
    """Update the index in a background thread. `on_notice` is told of each update, and once of a failure."""
    if not library.sources:
        raise InputError("This index has no folder of documents to watch. Give one with --docs PATH.")
    stop = threading.Event()
    thread = threading.Thread(target=_watch, args=(library, on_notice, stop), name="watch", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_SECONDS_TO_STOP)


def _watch(library: Library, on_notice: Callable[[str], None], stop: threading.Event) -> None:
    def unless_stopped(stage: str, done: int, total: int) -> None:
        if stop.is_set():
            raise _StoppedError

    is_remote = any(isinstance(source, str) for source in library.sources)
    usual = _SECONDS_BETWEEN_REMOTE_LOOKS if is_remote else _SECONDS_BETWEEN_LOOKS
    told, pause = set(library.notices), usual
    looks = deque([0.0], maxlen=2)  # One slow look may only have waited for another writer.
    while not stop.wait(pause):
        began, pause = time.monotonic(), usual
        try:
            summary, lines = library.refresh(unless_stopped), library.notices
        except _StoppedError:
            return
        except Exception as error:
            # The old index still answers, and a folder that is gone or a full disk may come right.
            summary, lines = None, [f"Could not update the index: {error}"]
        if summary and summary.written:
            on_notice(f"Updated the index: {summary.changes or 'no file changed'}.")
        else:
            looks.append(time.monotonic() - began)
            pause = max(pause, min(looks) * _REST)
        for line in lines:
            if line not in told:
                on_notice(line)
        told = set(lines)

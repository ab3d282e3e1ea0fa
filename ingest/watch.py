"""Keeping an index up to date as its folders change."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import InputError
from ..library import Library

# Looking costs a `stat` a file, and works on the network drives and mounts that send no events.
_SECONDS_BETWEEN_LOOKS = 1.0
# A large folder is looked at less often, so that looking takes a tenth of the time at most.
_REST = 10
_SECONDS_TO_STOP = 5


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

    told, pause = set(library.notices), _SECONDS_BETWEEN_LOOKS
    looks = deque([0.0], maxlen=2)  # One slow look may only have waited for another writer.
    while not stop.wait(pause):
        began, pause = time.monotonic(), _SECONDS_BETWEEN_LOOKS
        try:
            summary = library.refresh(unless_stopped)
        except _StoppedError:
            return
        except Exception as error:
            # The old index still answers, and a folder that is gone or a full disk may come right.
            summary, lines = None, [f"Could not update the index: {error}"]
        else:
            lines = library.notices
        if summary and summary.written:
            on_notice(f"Updated the index: {summary.changes or 'no file changed'}.")
        else:
            looks.append(time.monotonic() - began)
            pause = max(pause, min(looks) * _REST)
        for line in lines:
            if line not in told:
                on_notice(line)
        told = set(lines)

"""Calling functions in other processes, to use the machine's cores and to outlive one that crashes.

The workers are plain subprocesses. `multiprocessing` would fork a threaded server, or run the user's
script again unless it has a `__main__` guard.
"""

import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

_T = TypeVar("_T")
_READY = b"ready\n"


class WorkerError(Exception):
    """The function raised, its process died, or the workers were closed."""


class Workers:
    """Any thread may call. A process starts at its first call, and again after a crash."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self._idle: queue.LifoQueue[subprocess.Popen[bytes] | None] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(None)

    def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Only an `ImportError`, which is no fault of the arguments, is raised as itself."""
        process = self._idle.get()
        result: Any
        try:
            if not self._closed:
                process = process or self._start()
            if self._closed:
                raise WorkerError
            if process is None:
                result = _outcome(function, arguments)
            else:
                assert process.stdin and process.stdout
                pickle.dump((function, arguments), process.stdin)
                process.stdin.flush()
                result = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end(process)
            process, result = None, WorkerError()
        finally:
            self._idle.put(process)
        if isinstance(result, Exception):
            raise result
        returned: _T = result
        return returned

    def close(self) -> None:
        """Calls under way, and any later ones, raise `WorkerError`."""
        self._closed = True
        for process in list(self._running):
            process.kill()
        for each in [self._idle.get() for _ in range(self.count)]:
            self._end(each)
            self._idle.put(None)

    def _start(self) -> subprocess.Popen[bytes] | None:
        """None in a frozen or embedded program, whose `sys.executable` is no Python."""
        if getattr(sys, "frozen", False):
            return None
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Or the parent's Ctrl-C would look like a crash.
                env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path)},
            )
        except OSError:
            return None
        self._running.add(process)
        if process.stdout and _READY in iter(process.stdout.readline, b""):
            return process
        self._end(process)
        return None

    def _end(self, process: subprocess.Popen[bytes] | None) -> None:
        if process:
            self._running.discard(process)
            with suppress(OSError), process:
                process.kill()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except ImportError as error:
        return ImportError(str(error))
    except Exception as error:
        return WorkerError(repr(error))


def serve() -> None:
    """Answer each call on standard input, until the parent closes it or dies."""
    with os.fdopen(os.dup(1), "wb") as replies, suppress(EOFError):
        os.dup2(2, 1)  # What a library prints must not land among the replies.
        replies.write(_READY)
        while True:
            replies.flush()
            pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), replies)


if __name__ == "__main__":
    # By its full name, under which the parent finds `WorkerError`.
    from .workers import serve as serve_by_name

    serve_by_name()

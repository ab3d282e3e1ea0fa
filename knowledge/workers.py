"""Reading files in other processes, to use the machine's cores and to outlive a reader that crashes.

The workers are plain subprocesses. `multiprocessing` would fork a threaded server, or run the user's
script again unless it has a `__main__` guard. Each worker imports this module, so keep it light.
"""

import hashlib
import json
import os
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .reading.contents import Contents
from .reading.folder import SourceFile, cannot_open
from .reading.formats import read_contents, suffix_of

# These go to native code, or may hold attachments that do. A crash there is no exception.
_ISOLATED = frozenset(
    {".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".eml", ".msg", ".mbox"}
)
# About what is read in the time that a worker takes to start.
_BYTES_FOR_A_WORKER = 500_000
_MOST_WORKERS = 8
_READY = b"ready\n"
_CRASHED = "Its reader crashed or ran out of memory. Save it again, or split it."


class Read(NamedTuple):
    """The hash of a file's bytes and its `Contents` as JSON; or no hash, and why it can't be opened."""

    digest: str
    encoded: str


def read_files(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, Read | None]]:
    """Each file as it is finished. With None, its reader crashed: see `crashed`."""
    wanted = 1 + sum(file.stamp[0] for file in files) // _BYTES_FOR_A_WORKER
    count = min(wanted, len(files), _cores(), _MOST_WORKERS)
    away = {file for file in files if wanted > 1 or suffix_of(file.name) in _ISOLATED}
    workers = [_Worker() for _ in range(count)]
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def read_away(file: SourceFile) -> tuple[SourceFile, Read | None]:
        worker = idle.get()
        try:
            return file, worker.read(file)
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(max(count, 1))
    try:
        # The largest first, so that no worker is left alone with one at the end.
        started = [pool.submit(read_away, file) for file in sorted(away, key=lambda file: -file.stamp[0])]
        yield from ((file, _read(file.name, file.path)) for file in files if file not in away)
        yield from (future.result() for future in as_completed(started))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.interrupt()
        pool.shutdown()
        for worker in workers:
            worker.close()


def crashed() -> str:
    """The reading of a file whose reader crashed."""
    return json.dumps(Contents([], (_CRASHED,)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read(name: str, path: str) -> Read:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        return Read("", cannot_open(error))
    return Read(hashlib.sha256(data).hexdigest(), json.dumps(read_contents(name, data)))


class _Worker:
    """Starts at its first file, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._interrupted = False

    def read(self, file: SourceFile) -> Read | None:
        if self._process is None:
            self._start()
        if self._interrupted:
            return None
        if self._process is None:
            # In a frozen or embedded program, `sys.executable` is no Python.
            return _read(file.name, file.path)
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(json.dumps([file.name, file.path]).encode() + b"\n")
            self._process.stdin.flush()
            reply = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            self.close()
            return None
        if isinstance(reply, str):
            raise ImportError(reply)
        return Read(*reply)

    def interrupt(self) -> None:
        self._interrupted = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _start(self) -> None:
        if getattr(sys, "frozen", False):
            return
        with suppress(OSError):
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )
            if not (process.stdout and _READY in iter(process.stdout.readline, b"")):
                self.close()


def _serve() -> None:
    """Answer each line of standard input, until the parent closes it or dies."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a library prints must not land among the replies.
        replies.write(_READY)
        replies.flush()
        for line in sys.stdin.buffer:
            try:
                reply: Read | str = _read(*json.loads(line))
            except ImportError as error:
                reply = str(error)
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


if __name__ == "__main__":
    _serve()

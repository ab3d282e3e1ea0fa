"""The tables of the files that were queried last. They are kept in memory only, and not for long."""

import hashlib
import threading
from collections.abc import Callable
from typing import NamedTuple

from ...errors import InputError
from ...ingest.workers import Budget, LimitError, WorkerError, run_limited
from .prepared import PreparedFile, prepare

MAX_BYTES = 256 * 2**20
MAX_FILES = 32
IDLE_SECONDS = 300

_Key = tuple[str, bytes, frozenset[str] | None]


class _Entry(NamedTuple):
    document: str
    read: PreparedFile | str
    expiry: threading.Timer

    @property
    def size(self) -> int:
        return 0 if isinstance(self.read, str) else sum(len(table.parquet) for table in self.read.tables)


class TableCache:
    """By a file's digest and the rows in scope. Any thread may use it."""

    def __init__(self) -> None:
        self._entries: dict[_Key, _Entry] = {}  # The one used last is at the end.
        self._lock = threading.RLock()

    def tables(
        self, document: str, file: str, original: Callable[[], bytes], only: frozenset[str] | None
    ) -> PreparedFile:
        from ...ingest.readers.tables.typed import SUFFIXES

        if not file.lower().endswith(SUFFIXES):
            raise InputError(
                f"{file} cannot be queried. Give a file of type {', '.join(SUFFIXES)}, or use read_document."
            )
        data = original()
        key = (file, hashlib.sha256(data).digest(), only)
        entry = self._entries.get(key)
        read = entry.read if entry else _read(file, data, only)
        self._keep(key, document, read)
        if isinstance(read, str):
            raise InputError(f"{file} cannot be queried. {read}")
        return read

    def keep_only(self, is_indexed: Callable[[str], bool]) -> None:
        for key, entry in self._entries.copy().items():
            if not is_indexed(entry.document):
                self._drop(key)

    def _keep(self, key: _Key, document: str, read: PreparedFile | str) -> None:
        expiry = threading.Timer(IDLE_SECONDS, self._drop, [key])
        expiry.daemon = True
        with self._lock:
            for other in list(self._entries):
                if other == key or (other[0] == key[0] and other[1] != key[1]):  # Or an older version.
                    self._drop(other)
            self._entries[key] = _Entry(document, read, expiry)
            expiry.start()
            while len(self._entries) > MAX_FILES or sum(e.size for e in self._entries.values()) > MAX_BYTES:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: _Key) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                entry.expiry.cancel()


def _read(file: str, data: bytes, only: frozenset[str] | None) -> PreparedFile | str:
    """A refusal is kept too, so that a file at the limits is not read again for each query."""
    try:
        return run_limited(Budget.for_file(len(data)), prepare, file, data, only)
    except LimitError as error:
        return f"Reading it takes {error}. Split it."
    except WorkerError:
        raise InputError(f"{file} cannot be queried. Its reader crashed or ran out of memory.") from None

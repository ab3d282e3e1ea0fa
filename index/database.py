"""Connections and transactions, alike for every database that can hold the record."""

import shlex
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ..errors import GraphcrewError, InputError

Row = tuple[Any, ...]
_PAGE = 20_000
_MOST_IDLE = 8
# Ends the name of a record that was set aside, if it may hold something that its successor lacks.
ONLY_COPY = "kept"


class DamagedIndexError(InputError):
    """The record cannot be read as it is. The message has the command that repairs it."""

    @classmethod
    def of(cls, place: object, cause: str) -> "DamagedIndexError":
        command = shlex.join(["graphcrew", "index", "--index", str(place)])
        return cls(f"The index in {place} is damaged ({cause}). Repair it: {command}")


class Connection(ABC):
    """In its SQL, `?` stands for a value and `IN ?` for a list of them."""

    @abstractmethod
    def rows(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def begin(self, write: bool) -> None:
        """A reader sees one state until it ends. Writers take turns."""

    @abstractmethod
    def lock(self, name: str, wait: bool) -> AbstractContextManager[bool]:
        """Gives whether it was had. The lock of a process that dies is freed."""

    @abstractmethod
    def erase_deleted(self) -> None:
        """Clear what was deleted from the database's own files, now or once no reader needs it."""

    @abstractmethod
    def discard_set_aside(self) -> None:
        """Delete the records that were set aside, but for any `ONLY_COPY`."""

    @abstractmethod
    def only_copies(self) -> list[str]:
        """Where those are."""

    @abstractmethod
    def is_not_of_type(self, column: str, kind: str) -> str:
        """A condition in SQL. `kind` is a type as the schema writes it."""

    @abstractmethod
    def end_reading(self) -> None: ...

    @abstractmethod
    def problems(self) -> list[str]:
        """What the database finds wrong with its own files."""

    @abstractmethod
    def close(self) -> None: ...

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def pages(self, columns: str, table: str, condition: str = "1 = 1") -> Iterator[list[Row]]:
        """All the rows of a table whose key, an integer, is the first of `columns`."""
        key, start = columns.partition(",")[0], -(2**63)
        select = (
            f"SELECT {columns} FROM {table} WHERE {key} >= ? AND {condition} ORDER BY {key} LIMIT {_PAGE}"
        )
        while page := self.rows(select, start):
            yield page
            start = page[-1][0] + 1

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.begin(write=True)
        try:
            yield
            self.rows("COMMIT")
        except BaseException:
            # A full disk or a lost connection has ended it already.
            with suppress(GraphcrewError):
                self.rows("ROLLBACK")
            raise


class Database(ABC):
    """Any thread may use it."""

    def __init__(self) -> None:
        self._idle: list[Connection] = []
        self._lock = threading.RLock()  # A reader may be collected, and so come back, at any moment.
        self._thread = threading.local()
        weakref.finalize(self, _close_all, self._idle)

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def has_tables(self) -> bool: ...

    @abstractmethod
    def create_tables(self) -> None: ...

    @abstractmethod
    def replace_with(self, draft: Path, lacks_some: bool = False) -> str:
        """Make a SQLite file the record, at one stroke. Returns where any earlier record was set aside."""

    @property
    @abstractmethod
    def is_writable(self) -> bool: ...

    def can_reuse(self, connection: Connection) -> bool:
        return True

    @contextmanager
    def locked(self, name: str, wait: bool) -> Iterator[bool]:
        """While it is held, this thread's `writer` is the lock's own connection.

        So if the lock is lost, as when the server restarts, nothing more can be written under it.
        """
        with closing(self.connect()) as own, own.lock(name, wait) as is_held:
            self._thread.writer = own if is_held else None
            try:
                yield is_held
            finally:
                self._thread.writer = None

    def writer(self) -> AbstractContextManager[Connection]:
        own = getattr(self._thread, "writer", None)
        return nullcontext(own) if own else closing(self.connect())

    def reader(self) -> Connection:
        """A connection that sees one state until it is given to `release`."""
        while True:
            with self._lock:
                connection = self._idle.pop() if self._idle else None
            if connection is None:
                break
            # The server may have restarted, or the file been replaced.
            with suppress(GraphcrewError):
                if self.can_reuse(connection):
                    connection.begin(write=False)
                    return connection
            connection.close()
        connection = self.connect()
        connection.begin(write=False)
        return connection

    def release(self, connection: Connection) -> None:
        with suppress(GraphcrewError):
            connection.end_reading()
            with self._lock:
                if len(self._idle) < _MOST_IDLE:
                    self._idle.append(connection)
                    return
        connection.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        connection = self.reader()
        try:
            yield connection
        finally:
            self.release(connection)

    def close(self) -> None:
        with self._lock:
            _close_all(self._idle)


def _close_all(connections: list[Connection]) -> None:
    while connections:
        connections.pop().close()

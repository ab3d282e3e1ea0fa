"""Runs in one SQLite file, which the processes of one machine share."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver

from ..errors import GraphcrewError, InputError
from ..homes import make_private
from .database import Database, Transaction
from .records import decoded

FILE_NAME = "runs.sqlite"
OLDEST_SQLITE = (3, 24, 0)  # The first with ON CONFLICT DO NOTHING.
_WAIT_SECONDS = 60


class _Owners:
    """A lock file for each process that runs something."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Two processes that tried one lock at once would each take the other for its owner.
        self.one_at_a_time = FileLock(folder / "turn", _WAIT_SECONDS, preserve_lock_file=True)

    def lock(self, owner: str) -> FileLock:
        return FileLock(self.folder / f"{owner}.lock", timeout=0)

    def is_alive(self, owner: str) -> bool:
        with self.one_at_a_time:
            try:
                with (lock := self.lock(owner)):
                    pass
            except Timeout:
                return True
            Path(lock.lock_file).unlink(missing_ok=True)
            return False


class _Transaction(Transaction):
    def __init__(self, connection: sqlite3.Connection, owners: _Owners | None) -> None:
        self.connection = connection
        self.checkpoints: SqliteSaver = SqliteSaver(connection)
        self._owners = owners

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        cursor = self.connection.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(sql, values).fetchall()

    def count(self, sql: str, *values: object) -> int:
        return self.connection.execute(sql, values).rowcount

    def forget_before(self, run_id: str, namespace: str, checkpoint: Checkpoint) -> None:
        for table in ("checkpoints", "writes"):
            sql = f"DELETE FROM {table} WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id < ?"
            self.rows(sql, run_id, namespace, checkpoint["id"])

    def take_turns(self, name: str) -> None:
        """SQLite has one writer at a time."""

    def is_alive(self, owner: str) -> bool:
        return self._owners is None or self._owners.is_alive(owner)


class SqliteDatabase(Database):
    """With no `home`, the runs are held in memory.

    One thread does all the work, so the write lock is never held while the event loop is busy elsewhere.
    """

    def __init__(self, home: Path | None) -> None:
        self._path = home and home.absolute() / FILE_NAME
        super().__init__(str(self._path or ":memory:"), threads=1)
        self._owners = _Owners(self._path.with_name("runs.locks")) if self._path else None
        self._announced = False
        self._stack = ExitStack()

    def _open(self) -> None:
        _require_version()
        if self._owners:
            try:
                make_private(self._owners.folder.parent)
                self._owners.folder.mkdir(exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"Runs cannot be stored in {self._owners.folder.parent}: {error.strerror}. "
                    "Set GRAPHCREW_HOME to a folder that you can write to."
                ) from None
        with self._explained(), self._owners.one_at_a_time if self._owners else nullcontext():
            connection = sqlite3.connect(self.name, timeout=_WAIT_SECONDS)
            self._stack.callback(connection.close)
            self._only = _Transaction(connection, self._owners)
            # With a write-ahead log, NORMAL loses nothing when a process dies, and waits for no disk.
            for pragma in ("auto_vacuum = INCREMENTAL", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
            self._transact(self._set_up, writes=True)
            self._only.checkpoints.setup()

    def _check_stored(self) -> str:
        _require_version()
        if self._path and self._path.exists():
            with self._explained(), closing(sqlite3.connect(self.name, timeout=_WAIT_SECONDS)) as connection:
                connection.row_factory = sqlite3.Row
                stored = _Transaction(connection, None)
                if (finding := stored.rows("PRAGMA integrity_check(1)")[0][0]) != "ok":
                    raise self._damaged(finding.splitlines()[-1])
                if stored.rows("SELECT name FROM sqlite_master WHERE name = 'graphcrew_format'"):
                    state = self._state(stored)
                    for row in connection.execute("SELECT * FROM graphcrew_runs"):
                        decoded(row)
                    return state
        return f"no runs yet in {self.name}"

    def _close(self) -> None:
        self._stack.close()

    def _announce(self) -> None:
        if self._owners and not self._announced:
            with self._owners.one_at_a_time:
                lock = self._owners.lock(self.owner)
                self._stack.callback(Path(lock.lock_file).unlink, missing_ok=True)
                self._stack.enter_context(lock)
            self._announced = True

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Transaction]:
        with self._explained(), self._only.connection as connection:
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield self._only

    def _reclaim_space(self) -> None:
        with self._explained():
            self._only.connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        if self._owners:
            for path in self._owners.folder.glob("*.lock"):
                if path.stem != self.owner:
                    self._owners.is_alive(path.stem)  # Removes the file of a process that died.

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeDecodeError, json.JSONDecodeError) as error:
            # SQLite has no checksums, so damage inside a value shows only when the value is read.
            raise self._damaged("a stored value cannot be read") from error
        except sqlite3.OperationalError as error:
            if str(error).startswith(("Could not decode to UTF-8", "no such table")):
                raise self._damaged("a stored value or table cannot be read") from error
            raise GraphcrewError(
                f"The run store {self.name} failed: {error}. Check its disk and its permissions."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"The run store {self.name} is damaged: {cause}. Restore it from a backup, or move it away "
            "with its -wal and -shm files to start a new one. The index is not affected."
        )


def _require_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InputError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and storing runs needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))}. Use a newer Python, as `uv python install` gives, "
            "or set GRAPHCREW_DATABASE_URL to PostgreSQL."
        )

"""The record as one SQLite file in the index's folder."""

import json
import os
import secrets
import shutil
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import GraphcrewError
from .database import ONLY_COPY, Connection, DamagedIndexError, Database, Row
from .schema import TABLES, statements

FILE = "record.sqlite"
UPDATE_LOCK = "graphcrew-index"
# A writer waits for another's transaction, which a very large file makes long.
_BUSY_SECONDS = 3600
_ERASE_MILLISECONDS = 200
# Names and links are written all over a large record. In a small one, a cache only holds what was appended.
_LEAST_CACHE_KIB, _MOST_CACHE_KIB, _CACHED_SHARE = 32 * 1024, 256 * 1024, 0.5
_KEPT_LOG_BYTES = 64 * 2**20  # While a server is open, the log would stay as large as the largest change.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damaged(path: Path, cause: str) -> DamagedIndexError:
    return DamagedIndexError.of(path.parent, f"{path.name}: {cause}")


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    @property
    def is_writable(self) -> bool:
        return os.access(self.path.parent, os.W_OK) and (
            os.access(self.path, os.W_OK) or not self.path.exists()
        )

    def connect(self) -> Connection:
        if not self.path.is_file():
            raise damaged(self.path, "it is missing")
        if self.is_writable:
            return _Connection(self.path, "mode=rw")
        # With no log beside it nobody is writing, and SQLite could not make the files that a reader needs.
        return _Connection(self.path, "mode=ro" if Path(f"{self.path}-shm").exists() else "immutable=1")

    def can_reuse(self, connection: Connection) -> bool:
        assert isinstance(connection, _Connection)
        # An index that is being moved or restored must not stop a server that has it open.
        return connection.mode != "immutable=1" and _identity(self.path) in (connection.file, None)

    def has_tables(self) -> bool:
        return self.path.exists()

    def create_tables(self) -> None:
        """Under another name, so that the file is whole or absent."""
        draft = self.path.with_name(f".{self.path.name}.empty")
        draft.unlink(missing_ok=True)
        draft.touch(0o666)
        with closing(_Connection(draft, "mode=rw")) as connection:
            with connection.transaction():
                for statement in statements():
                    connection.rows(statement)
            connection.rows("PRAGMA journal_mode = WAL")
        self.replace_with(draft)

    def replace_with(self, draft: Path, lacks_some: bool = False) -> str:
        self.close()
        name = f"damaged-{secrets.token_hex(4)}" + f"-{ONLY_COPY}" * lacks_some
        aside, had_one = self.path.with_name(f"{name}.sqlite"), self.path.exists()
        if had_one:
            shutil.copyfile(self.path, aside)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{self.path}-wal", f"{aside}-wal")
        for suffix in ("-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        draft.replace(self.path)
        return str(aside) if had_one else ""


class _Connection(Connection):
    def __init__(self, path: Path, mode: str) -> None:
        self._path, self.mode, self.file = path, mode, _identity(path)
        self._unerased = path.with_name(".unerased")
        with self._explained():
            self._raw = sqlite3.connect(
                f"{path.as_uri()}?{mode}",
                _BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )

    def rows(self, sql: str, *values: Any) -> list[Row]:
        sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
        given = [json.dumps(value) if isinstance(value, list) else value for value in values]
        with self._explained():
            return self._raw.execute(sql, given).fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explained():
            self._raw.executemany(sql, rows)

    def begin(self, write: bool) -> None:
        if write:
            self.rows("PRAGMA secure_delete = ON")  # Or deleted text would linger in free pages.
            self.rows(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
            [(size,)] = self.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            cache = min(max(int(_CACHED_SHARE * size / 1024), _LEAST_CACHE_KIB), _MOST_CACHE_KIB)
            self.rows(f"PRAGMA cache_size = -{cache}")
        self.rows("BEGIN IMMEDIATE" if write else "BEGIN")

    @contextmanager
    def lock(self, name: str, wait: bool) -> Iterator[bool]:
        with file_lock(self._path.parent / f"{name}.lock", wait) as is_held:
            yield is_held

    def end_reading(self) -> None:
        self.rows("ROLLBACK")
        if self.mode == "mode=rw" and self._unerased.exists():
            self._erase(milliseconds=0)

    def erase_deleted(self) -> None:
        self._erase(_ERASE_MILLISECONDS)

    def _erase(self, milliseconds: int) -> None:
        """Old pages stay in the file and its log while they are read. The last reader erases them."""
        with suppress(GraphcrewError, OSError):  # The change itself is committed.
            self._unerased.touch()
            self.rows(f"PRAGMA busy_timeout = {milliseconds}")
            try:
                is_busy = self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
            finally:
                self.rows(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
            # Another process may have removed it meanwhile, for an earlier change.
            self._unerased.touch() if is_busy else self._unerased.unlink()

    def discard_set_aside(self) -> None:
        for path in self._path.parent.glob("damaged-????????.sqlite*"):
            with suppress(OSError):  # The change itself is committed, and the next one tries again.
                path.unlink()

    def only_copies(self) -> list[str]:
        return sorted(map(str, self._path.parent.glob(f"damaged-????????-{ONLY_COPY}.sqlite")))

    def is_not_of_type(self, column: str, kind: str) -> str:
        return f"typeof({column}) != '{kind.lower()}'"

    def problems(self) -> list[str]:
        found = [" ".join(line.split()) for (line,) in self.rows("PRAGMA integrity_check(1)") if line != "ok"]
        # SQLite does not look inside values. Text that a search could not decode raises an error here.
        for table in () if found else TABLES:
            texts = self.rows("SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", table)
            with self._explained():
                columns = ", ".join(name for (name,) in texts)
                deque(self._raw.execute(f"SELECT {columns or 1} FROM {table} LIMIT {-1 if texts else 1}"), 0)
        return found

    def close(self) -> None:
        self._raw.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE or str(error).startswith(("no such ", "Could not decode")):
                raise damaged(self._path, str(error).partition(" with text")[0]) from None
            raise GraphcrewError(
                f"Could not use the index in {self._path.parent}: {error}. What it held is unchanged. "
                "Free some space, or choose another folder with --index DIR."
            ) from error


@contextmanager
def file_lock(path: Path, wait: bool = True) -> Iterator[bool]:
    """Gives whether it was had. The file stays, as removing it would let two processes hold it."""
    from filelock import FileLock

    lock = FileLock(path, preserve_lock_file=True)
    with suppress(TimeoutError):
        lock.acquire(blocking=wait)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None

"""The record in PostgreSQL, in a schema of its own, for servers on several machines."""

import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors

from ..errors import GraphcrewError, InputError
from ..settings import DatabaseUrl
from .database import ONLY_COPY, Connection, DamagedIndexError, Database, Row
from .keys import text_key
from .schema import TABLES, statements

SCHEMA = "graphcrew_index"
_ASIDE = f"{SCHEMA}_damaged_"
_TYPES = {
    "TEXT": 'TEXT COLLATE "C"',
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "BLOB": "BYTEA",
    "WITHOUT ROWID": "",
}
_CONNECT_SECONDS = 10
_DAMAGE = (errors.DataCorrupted, errors.IndexCorrupted, errors.UndefinedTable, errors.UndefinedColumn)


class PostgresDatabase(Database):
    def __init__(self, url: DatabaseUrl) -> None:
        super().__init__()
        self._url = url

    @property
    def is_writable(self) -> bool:
        if not self.has_tables():
            return True
        with self.reading() as connection:
            may = "SELECT has_table_privilege('meta', 'UPDATE') AND NOT pg_is_in_recovery()"
            return bool(connection.rows(may)[0][0])

    def connect(self) -> Connection:
        return _Connection(self._url)

    def has_tables(self) -> bool:
        with self.reading() as connection:
            return connection.rows("SELECT to_regclass('meta')")[0][0] is not None

    def create_tables(self) -> None:
        with self.writer() as connection, connection.transaction():
            _create_tables(connection)

    def replace_with(self, draft: Path, lacks_some: bool = False) -> str:
        aside = f"{_ASIDE}{secrets.token_hex(4)}" + f"_{ONLY_COPY}" * lacks_some
        with self.writer() as own, own.transaction(), closing(sqlite3.connect(draft)) as source:
            own.rows(f"ALTER SCHEMA {SCHEMA} RENAME TO {aside}")
            _create_tables(own)
            for table in TABLES:
                rows = source.execute(f"SELECT * FROM {table}")
                while some := rows.fetchmany(10_000):
                    own.insert(table, some)
        return f"the schema {aside}"


def _create_tables(connection: Connection) -> None:
    # Even with IF NOT EXISTS, it takes a right that the schema's owner may lack.
    if not connection.rows("SELECT to_regnamespace(?)", SCHEMA)[0][0]:
        connection.rows(f"CREATE SCHEMA {SCHEMA}")
    for statement in statements():
        connection.rows(re.sub("|".join(_TYPES), lambda word: _TYPES[word[0]], statement))


class _Connection(Connection):
    def __init__(self, url: DatabaseUrl) -> None:
        self._url = url
        try:
            given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url.get_secret_value())
        except psycopg.Error:
            # libpq's message would quote the password.
            raise InputError(
                "The index's URL is wrong. Write postgresql://USER:PASSWORD@HOST/DATABASE."
            ) from None
        options = {"connect_timeout": _CONNECT_SECONDS, **given, "client_encoding": "utf8"}
        with self._explained():
            self._raw = psycopg.connect(autocommit=True, **options)
        self.rows(f"SET search_path = {SCHEMA}")

    def rows(self, sql: str, *values: Any) -> list[Row]:
        with self._explained():
            cursor = self._raw.execute(_translated(sql), _storable(values), binary=True)
            return cursor.fetchall() if cursor.description else []

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explained():
            self._raw.cursor().executemany(_translated(sql), map(_storable, rows))

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._explained(), self._raw.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(_storable(row))

    def begin(self, write: bool) -> None:
        # Whatever the server's default, a writer must see what was committed while it waited for its turn.
        self.rows(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ READ ONLY'}")
        if write:
            self.rows("SELECT pg_advisory_xact_lock(?)", text_key(SCHEMA))

    @contextmanager
    def lock(self, name: str, wait: bool) -> Iterator[bool]:
        key = text_key(f"{SCHEMA} {name}")
        function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
        is_held = self.rows(f"SELECT {function}(?)", key)[0][0] is not False
        try:
            yield is_held
        finally:
            with suppress(GraphcrewError):  # A lost connection has freed it.
                if is_held:
                    self.rows("SELECT pg_advisory_unlock(?)", key)

    def end_reading(self) -> None:
        self.rows("ROLLBACK")

    def erase_deleted(self) -> None:
        """The server's own vacuum does."""

    def discard_set_aside(self) -> None:
        with suppress(GraphcrewError):  # The change itself is committed, and the next one tries again.
            for schema in self._set_aside(""):
                with self.transaction():
                    self.rows("SET LOCAL lock_timeout = '5s'")
                    self.rows(f"DROP SCHEMA IF EXISTS {schema} CASCADE")

    def only_copies(self) -> list[str]:
        return [f"the schema {schema}" for schema in self._set_aside(f"_{ONLY_COPY}")]

    def _set_aside(self, ending: str) -> list[str]:
        select = "SELECT nspname::text FROM pg_namespace WHERE nspname ~ ? ORDER BY 1"
        return [name for (name,) in self.rows(select, f"^{_ASIDE}[0-9a-f]{{8}}{ending}$")]

    def is_not_of_type(self, column: str, kind: str) -> str:
        return f"{column} IS NULL"

    def problems(self) -> list[str]:
        """It checks its pages as it reads them, and a table that it cannot read raises an error."""
        for table in TABLES:
            self.rows(f"SELECT count(*) FROM {table}")
        return []

    def close(self) -> None:
        self._raw.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = self._url.without_password(str(error).partition("\n")[0].strip())
            if isinstance(error, _DAMAGE):
                raise DamagedIndexError.of(self._url, cause) from None
            raise GraphcrewError(
                f"Could not use the index in {self._url}: {cause}. What it held is unchanged. "
                "Check the server, and the URL's user and password."
            ) from None


def _translated(sql: str) -> Any:
    return sql.replace("IN ?", "= ANY(?)").replace("?", "%s")


def _storable(values: Sequence[Any]) -> list[Any]:
    return list(map(_without_nul, values))


def _without_nul(value: Any) -> Any:
    """PostgreSQL's text cannot hold one."""
    if isinstance(value, str):
        return value.replace("\0", " ")
    return _storable(value) if isinstance(value, list) and value and isinstance(value[0], str) else value

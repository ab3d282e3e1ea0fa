"""Runs in PostgreSQL, which processes on many machines share."""

import json
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool

from ..errors import GraphcrewError, InputError, UnreachableError
from .database import Database, Transaction

Connection = psycopg.Connection[DictRow]

CONNECTIONS = 4
_WAIT_SECONDS = 10
# A machine that vanishes closes no connection. With these, the server frees its lock in about 25 s.
_KEEPALIVES = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = 25000"
)


class _Transaction(Transaction):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.checkpoints: PostgresSaver = PostgresSaver(connection)

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        cursor = self._connection.execute(sql.replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else []

    def count(self, sql: str, *values: object) -> int:
        return self._connection.execute(sql.replace("?", "%s"), values).rowcount

    def forget_before(self, run_id: str, namespace: str, checkpoint: Checkpoint) -> None:
        ours = "thread_id = %(run)s AND checkpoint_ns = %(namespace)s"
        self._connection.execute(
            f"WITH states AS (DELETE FROM checkpoints WHERE {ours} AND checkpoint_id < %(id)s), "
            f"writes AS (DELETE FROM checkpoint_writes WHERE {ours} AND checkpoint_id < %(id)s) "
            f"DELETE FROM checkpoint_blobs WHERE {ours} AND version <> %(versions)s::jsonb ->> channel",
            {
                "run": run_id,
                "namespace": namespace,
                "id": checkpoint["id"],
                "versions": json.dumps(checkpoint["channel_versions"]),
            },
        )

    def take_turns(self, name: str) -> None:
        self.rows("SELECT pg_advisory_xact_lock(hashtextextended(?, 1))", name)

    def is_alive(self, owner: str) -> bool:
        probe = "SELECT pg_try_advisory_xact_lock_shared(hashtextextended(?, 0)) AS free"
        return not self.rows(probe, owner)[0]["free"]


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        try:
            # SQLAlchemy's spelling, such as postgresql+psycopg://, names a driver that libpq does not know.
            given = conninfo_to_dict(re.sub(r"^(postgres(?:ql)?)\+\w+:", r"\1:", url))
        except psycopg.ProgrammingError:
            # libpq's message would quote the password.
            raise InputError(
                "GRAPHCREW_DATABASE_URL is not valid. Write postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
                "with special characters percent-encoded."
            ) from None
        place = f"{given.get('host', 'localhost')}:{given.get('port', 5432)}/{given.get('dbname', '')}"
        super().__init__(f"PostgreSQL at {place}", threads=CONNECTIONS)
        self._options: dict[str, Any] = {
            "connect_timeout": _WAIT_SECONDS,
            "application_name": "graphcrew",
            **given,
            "autocommit": True,
            "row_factory": dict_row,
        }
        self._presence: Connection | None = None
        self._announcing = threading.Lock()
        self._stack = ExitStack()

    def _open(self) -> None:
        with self._explained(), Connection.connect(**self._options) as connection:
            setting_up = _Transaction(connection)
            # Waiting inside the server would deadlock with the holder's CREATE INDEX CONCURRENTLY.
            turn = "SELECT pg_try_advisory_lock(hashtextextended('graphcrew', 0)) AS held"
            while not setting_up.rows(turn)[0]["held"]:
                time.sleep(0.05)
            with connection.transaction():
                self._set_up(setting_up)
            setting_up.checkpoints.setup()
        pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=CONNECTIONS,
            timeout=_WAIT_SECONDS,
            check=self._check,
            open=False,
        )
        self._pool = self._stack.enter_context(pool)

    def _check(self, connection: Connection) -> None:
        """After a restart all the pool's connections are dead. Found one by one, each would cost a wait."""
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            self._pool.drain()
            raise

    def _check_stored(self) -> str:
        with self._explained(), Connection.connect(**self._options) as connection:
            stored = _Transaction(connection)
            if stored.rows("SELECT to_regclass('graphcrew_format') AS made")[0]["made"]:
                return self._state(stored)
        return f"no runs yet in {self.name}"

    def _close(self) -> None:
        self._stack.close()
        if self._presence:
            self._presence.close()

    def _announce(self) -> None:
        with self._announcing, self._explained():
            if self._presence:
                with suppress(psycopg.OperationalError):
                    self._presence.execute("")
                    return
            connection = Connection.connect(**self._options)
            connection.execute(_KEEPALIVES)
            connection.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [self.owner])
            self._presence = connection

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Transaction]:
        with self._explained(), self._pool.connection() as connection, connection.transaction():
            yield _Transaction(connection)

    def _reclaim_space(self) -> None:
        """PostgreSQL's autovacuum does."""

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            kind = UnreachableError if isinstance(error, psycopg.OperationalError) else GraphcrewError
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2]
            raise kind(f"{self.name} failed: {cause}. Check it and GRAPHCREW_DATABASE_URL.") from error

"""The store's tables, and transactions that run off the event loop. SQLite and PostgreSQL share the SQL."""

import asyncio
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from itertools import chain
from typing import Any, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint

from ..errors import InputError

T = TypeVar("T")

FORMAT = 2

# Free text is stored as JSON, which has a spelling for every character. PostgreSQL's text has none for NUL.
_TABLES = (
    """CREATE TABLE graphcrew_runs (
        run_id TEXT PRIMARY KEY,
        thread_id TEXT NOT NULL,
        workflow TEXT NOT NULL,
        workflow_type TEXT NOT NULL,
        status TEXT NOT NULL,
        owner TEXT,
        lease TEXT,
        attempt INTEGER NOT NULL,
        started_at DOUBLE PRECISION NOT NULL,
        claimed_at DOUBLE PRECISION NOT NULL,
        updated_at DOUBLE PRECISION NOT NULL,
        earlier_seconds DOUBLE PRECISION NOT NULL,
        query TEXT NOT NULL,
        recipe TEXT NOT NULL,
        pause TEXT NOT NULL,
        error TEXT NOT NULL,
        turn TEXT,
        result TEXT
    )""",
    # This index is what keeps two processes from running one thread.
    "CREATE UNIQUE INDEX graphcrew_running ON graphcrew_runs (thread_id) WHERE status = 'running'",
    "CREATE INDEX graphcrew_by_thread ON graphcrew_runs (thread_id, started_at)",
    "CREATE INDEX graphcrew_by_time ON graphcrew_runs (started_at)",
    """CREATE TABLE graphcrew_journal (
        run_id TEXT NOT NULL,
        position INTEGER NOT NULL,
        kind TEXT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (run_id, position)
    )""",
)
_USERS = (
    "ALTER TABLE graphcrew_runs ADD COLUMN asked_by TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE graphcrew_runs ADD COLUMN principal TEXT",
    # Two users may choose one id, and neither may learn of the other's thread.
    "DROP INDEX graphcrew_running",
    "CREATE UNIQUE INDEX graphcrew_running ON graphcrew_runs (thread_id, asked_by) WHERE status = 'running'",
    "CREATE INDEX graphcrew_by_user ON graphcrew_runs (asked_by, started_at)",
    "CREATE TABLE graphcrew_sources (run_id TEXT NOT NULL, documents TEXT NOT NULL)",
    "CREATE INDEX graphcrew_sources_by_run ON graphcrew_sources (run_id)",
    """CREATE TABLE graphcrew_spending (
        asked_by TEXT NOT NULL,
        day TEXT NOT NULL,
        tokens BIGINT NOT NULL,
        PRIMARY KEY (asked_by, day)
    )""",
)
# What makes each format from the one before it.
_MIGRATIONS = (_TABLES, _USERS)


class Transaction(ABC):
    """One connection, for as long as one transaction lasts."""

    checkpoints: BaseCheckpointSaver[str]

    @abstractmethod
    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        """Run a statement with `?` for each value. Its rows are read by column name."""

    @abstractmethod
    def count(self, sql: str, *values: object) -> int:
        """Run a statement, and say how many rows it changed. RETURNING would need SQLite 3.35."""

    @abstractmethod
    def forget_before(self, run_id: str, namespace: str, checkpoint: Checkpoint) -> None:
        """Delete what only earlier checkpoints of the same graph need."""

    @abstractmethod
    def take_turns(self, name: str) -> None:
        """Make other writers that give this name wait for the end of this transaction."""

    @abstractmethod
    def is_alive(self, owner: str) -> bool:
        """Whether the process that announced itself under this name still runs."""


class Database(ABC):
    """A process shows that it lives by holding a lock, which is freed the moment that it dies.

    So a lease needs no expiry: a slow owner keeps its runs, and a dead one loses them at once.
    """

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.owner = uuid.uuid4().hex
        self._threads = ThreadPoolExecutor(threads, "graphcrew-store")
        self._is_open = False

    async def open(self) -> None:
        try:
            await self._off_loop(self._open)
        except BaseException:
            await self.close()
            raise
        self._is_open = True

    async def close(self) -> None:
        self._is_open = False
        await self._off_loop(self._close)
        self._threads.shutdown(wait=False)

    async def announce(self) -> None:
        """Take this process's lock, unless it is held already."""
        await self._off_loop(self._announce)

    async def read(self, work: Callable[[Transaction], T]) -> T:
        if not self._is_open:
            raise RuntimeError("Open the history first: `async with Runs() as runs`.")
        return await self._off_loop(self._transact, work, False)

    async def write(self, work: Callable[[Transaction], T]) -> T:
        return await self._off_loop(self._transact, work, True)

    async def reclaim_space(self) -> None:
        await self._off_loop(self._reclaim_space)

    async def check(self) -> str:
        """The state of a store that is not open, in one line. A fault raises, and nothing is created."""
        try:
            return await self._off_loop(self._check_stored)
        finally:
            await self.close()

    def _transact(self, work: Callable[[Transaction], T], writes: bool) -> T:
        with self._transaction(writes) as transaction:
            return work(transaction)

    async def _off_loop(self, work: Callable[..., T], *arguments: Any) -> T:
        """A caller that is cancelled still waits for the work, so what it does next comes after it."""
        future = asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            with suppress(Exception):
                await asyncio.shield(future)
            raise

    def _set_up(self, transaction: Transaction) -> None:
        """Make our tables, or bring them up to date. The caller keeps other processes out meanwhile."""
        transaction.rows("CREATE TABLE IF NOT EXISTS graphcrew_format (version INTEGER NOT NULL)")
        stored = transaction.rows("SELECT version FROM graphcrew_format")
        self._require_format(version := stored[0]["version"] if stored else 0)
        if version < FORMAT:
            for statement in chain.from_iterable(_MIGRATIONS[version:]):
                transaction.rows(statement)
            transaction.rows("DELETE FROM graphcrew_format")
            transaction.rows("INSERT INTO graphcrew_format VALUES (?)", FORMAT)

    def _state(self, transaction: Transaction) -> str:
        self._require_format(transaction.rows("SELECT version FROM graphcrew_format")[0]["version"])
        runs = transaction.rows("SELECT count(*) AS runs FROM graphcrew_runs")[0]["runs"]
        return f"{runs:,} run{'' if runs == 1 else 's'} in {self.name}"

    def _require_format(self, version: int) -> None:
        if version > FORMAT:
            raise InputError(
                f"The runs in {self.name} are in format {version}, and this graphcrew reads up to format "
                f"{FORMAT}. Upgrade graphcrew, or keep your runs in another place."
            )

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _check_stored(self) -> str: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _announce(self) -> None: ...

    @abstractmethod
    def _transaction(self, writes: bool) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def _reclaim_space(self) -> None: ...

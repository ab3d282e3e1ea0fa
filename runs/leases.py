"""The right to write to a running run, and the watch that a process keeps on the runs that it holds."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from ..access.principal import Principal, User, acting_as
from ..errors import GraphcrewError
from ..state import Status, Turn, WorkflowResult
from .database import Database, Transaction
from .journal import Journal, Reply
from .ownership import add_sources, charge
from .records import Run

T = TypeVar("T")

# How soon other processes see a run's events, and how soon its own sees that it was cancelled.
WATCH_SECONDS = 0.25


class LeaseLost(GraphcrewError):
    """The run is in other hands now."""


class Lease:
    """Every write checks the token, so a holder given up for dead cannot undo its successor's work."""

    def __init__(self, database: Database, run_id: str, stopped: asyncio.Future[Status]) -> None:
        self.database = database
        self.run_id = run_id
        self.token = uuid.uuid4().hex
        self.journal = Journal(run_id)
        self.replies: dict[str, Any] = {}
        self.stopped = stopped
        self.released = asyncio.Event()
        self.settled = False  # Whether the run's row says what became of it.
        self.user: User | None = None
        self._unsaved_reply = False
        self._sources: set[str] = set()

    def stop(self, status: Status) -> None:
        """Ask whoever runs the run to end it with this status. The first request counts."""
        if not self.stopped.done():
            self.stopped.set_result(status)

    async def write(self, work: Callable[[Transaction], T]) -> T:
        def fenced(transaction: Transaction) -> T:
            if not self.save_journal(transaction):
                raise LeaseLost(f"Another process has taken over the run {self.run_id}.")
            return work(transaction)

        self._unsaved_reply = False
        return await self.database.write(fenced)

    def save_journal(self, transaction: Transaction) -> bool:
        sql = "UPDATE graphcrew_runs SET updated_at = ? WHERE run_id = ? AND lease = ?"
        if held := bool(transaction.count(sql, time.time(), self.run_id, self.token)):
            self.journal.save(transaction)
            if self.user and (tokens := self.journal.uncharged_tokens):
                charge(transaction, self.user, tokens)
                self.journal.uncharged_tokens = 0
        return held

    async def note_read(self, tool: str, documents: Collection[str]) -> None:
        if new := set(documents) - self._sources:
            await self.database.write(partial(add_sources, run_id=self.run_id, documents=new))
            self._sources |= new

    def keep_reply(self, key: str, value: Any) -> None:
        self.journal.note(Reply(key, value))
        self._unsaved_reply = True

    async def save_replies(self) -> None:
        if self._unsaved_reply:
            await self.save()

    async def save(self) -> None:
        if self.journal.unsaved:
            await self.write(lambda transaction: None)

    async def finish(self, result: WorkflowResult, turn: Turn) -> bool:
        """Store the result in place of the checkpoints. False if the run was cancelled first."""

        def store(transaction: Transaction) -> bool:
            if not self._end(transaction, result.status, turn=turn, result=result.model_dump(mode="json")):
                return False
            transaction.rows("DELETE FROM graphcrew_journal WHERE run_id = ? AND kind = 'reply'", self.run_id)
            transaction.checkpoints.delete_thread(self.run_id)
            return True

        self.settled = await self.write(store)
        return self.settled

    async def suspend(self, run: Run, status: Status, error: str | None = None) -> None:
        """End this attempt, keeping all that the next one needs."""
        await self.write(partial(self._end, status=status, error=error, pause=run.pause.model_dump()))
        self.settled = True

    def _end(self, transaction: Transaction, status: Status, **values: Any) -> bool:
        columns = {"status": status} | {name: json.dumps(v) for name, v in values.items() if v is not None}
        # `interrupted` is what others make of a holder that lost its connection for a moment.
        return bool(
            transaction.count(
                f"UPDATE graphcrew_runs SET {', '.join(f'{name} = ?' for name in columns)} "
                "WHERE run_id = ? AND lease = ? AND status IN ('running', 'interrupted')",
                *columns.values(),
                self.run_id,
                self.token,
            )
        )

    def abandon(self, transaction: Transaction) -> None:
        self._end(transaction, "interrupted")


class Leases:
    """The leases that one process holds."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: set[Lease] = set()
        self._abandoned: set[Lease] = set()
        self._watching: asyncio.Task[None] | None = None

    def of(self, run_id: str) -> list[Lease]:
        return [lease for lease in self._held if lease.run_id == run_id]

    @asynccontextmanager
    async def hold(
        self, run_id: str, claim: Callable[[Transaction, str], None], stopped: asyncio.Future[Status]
    ) -> AsyncIterator[Lease]:
        """`claim` puts the token in the run's row. A lease that is left unsettled makes it `interrupted`.

        Its holder acts as the run's user, in whichever process that is.
        """
        lease = Lease(self._database, run_id, stopped)

        def take(transaction: Transaction) -> None:
            claim(transaction, lease.token)
            lease.user = Run.load(transaction, run_id).principal

        try:
            await self._database.write(take)
            self._held.add(lease)
            self._keep_watch()
            with acting_as(Principal(lease.user, lease.note_read) if lease.user else None):
                yield lease
        finally:
            self._held.discard(lease)
            try:
                if not lease.settled:
                    await self._database.write(lease.abandon)
            except GraphcrewError:
                self._abandoned.add(lease)  # Or its thread would be busy for as long as this process lives.
                self._keep_watch()
            finally:
                lease.released.set()
                if not self._held and not self._abandoned:
                    await self.close()  # The last run leaves no task behind.

    async def close(self) -> None:
        watching, self._watching = self._watching, None
        if watching:
            watching.cancel()
            await asyncio.wait([watching])

    def _keep_watch(self) -> None:
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while self._held or self._abandoned:
            await asyncio.sleep(WATCH_SECONDS)
            held, abandoned = list(self._held), list(self._abandoned)
            # A run finds out that the store is down by its own next write.
            with suppress(GraphcrewError):
                await self._database.announce()
                running = await self._database.write(partial(_look_after, held, abandoned))
                self._abandoned.difference_update(abandoned)
                for lease in held:
                    if lease.token not in running:
                        lease.stop("interrupted")  # Whoever ended it has stored the true status.


def _look_after(held: list[Lease], abandoned: list[Lease], transaction: Transaction) -> set[str]:
    """Save all the journals in one transaction. Returns the tokens whose runs are to go on."""
    for lease in abandoned:
        lease.abandon(transaction)
    for lease in held:
        if lease.journal.unsaved:
            lease.save_journal(transaction)
    sql = "SELECT lease FROM graphcrew_runs WHERE status = 'running'"
    return {row["lease"] for row in transaction.rows(sql)}

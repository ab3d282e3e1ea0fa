"""`Runs`: the stored runs, whichever process made them."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Self, get_args

from pydantic import Field

from ..access.principal import Forbidden, current_user
from ..agents.checks import unknown
from ..errors import InputError
from ..events import Event, RunCompleted
from ..settings import Settings
from ..state import Status, WorkflowResult
from .claims import dead_owners, free_runs_of
from .database import Database, Transaction
from .extras import needing_extra
from .journal import stored_events
from .leases import WATCH_SECONDS, Leases
from .ownership import WITHHELD, is_withheld, own_run, result_for, sources_of
from .records import RESUMABLE, Run, RunSummary, decoded
from .sqlite import SqliteDatabase

KEPT_FOR = timedelta(days=30)
_PRUNED_AT_ONCE = 100
_READ_AT_ONCE = 200
_ALL = 2**62
_NEWEST = "ORDER BY started_at DESC, run_id DESC"


class ThreadSummary(RunSummary):
    """A thread, as its newest run or its newest that matches a search."""

    title: str = Field(description="Its first question.")
    turns: int


class Runs:
    """The history in the home folder, or in PostgreSQL. Use it with `async with`, or as `workflow.runs`.

    With `store=False` it is a new history, held in memory. For a server's user, it holds their runs alone.
    """

    def __init__(
        self,
        *,
        home: str | Path | None = None,
        database_url: str | None = None,
        store: bool = True,
        settings: Settings | None = None,
    ) -> None:
        settings = settings or Settings.load(home=home, database_url=database_url)
        self.database = _database(settings) if store else SqliteDatabase(None)
        self.leases = Leases(self.database)
        self._polling: asyncio.Task[dict[str, float]] | None = None

    async def __aenter__(self) -> Self:
        await self.database.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._polling:
            self._polling.cancel()
            await asyncio.gather(self._polling, return_exceptions=True)
        await self.leases.close()
        await self.database.close()

    async def list(
        self,
        limit: int | None = 50,
        *,
        thread_id: str | None = None,
        workflow: str | None = None,
        status: Status | None = None,
        offset: int = 0,
    ) -> Sequence[RunSummary]:
        """The newest first."""
        if status not in (None, *get_args(Status)):
            raise unknown("status", status, get_args(Status))
        given = {"thread_id": thread_id, "workflow": workflow, "status": status, "asked_by": _only_user()}
        wanted = {name: value for name, value in given.items() if value is not None}
        if not all(value.isprintable() for value in wanted.values()):
            return []
        sql = (
            f"WHERE {' AND '.join(['TRUE', *(f'{name} = ?' for name in wanted)])} {_NEWEST} LIMIT ? OFFSET ?"
        )
        bounds = [min(max(bound, 0), _ALL) for bound in (_ALL if limit is None else limit, offset)]
        await self._free_the_dead()
        return await self.database.read(partial(_summaries, sql, [*wanted.values(), *bounds]))

    async def threads(self, limit: int = 50, *, offset: int = 0, search: str = "") -> Sequence[ThreadSummary]:
        """The threads with a question that holds each word of `search`, the last asked first."""
        # Questions are stored as JSON and SQLite folds only ASCII, so the matching is done here.
        words = search.casefold().split()
        newest: dict[tuple[str, str], RunSummary] = {}
        whose = [name] if (name := _only_user()) else []
        older = (
            f"WHERE {'asked_by = ? AND ' * len(whose)}started_at <= ? AND (started_at < ? OR run_id < ?) "
            f"{_NEWEST} LIMIT {_READ_AT_ONCE}"
        )
        bound: Sequence[object] = [math.inf, math.inf, ""]
        await self._free_the_dead()
        while len(newest) < offset + limit and (
            runs := await self.database.read(partial(_summaries, older, [*whose, *bound]))
        ):
            for run in runs:
                if all(word in run.query.casefold() for word in words):
                    newest.setdefault((run.asked_by, run.thread_id), run)
            bound = [runs[-1].started_at, runs[-1].started_at, runs[-1].run_id]
        wanted = [*newest.values()][offset : offset + limit]
        return await self.database.read(lambda transaction: [_thread(transaction, run) for run in wanted])

    async def get(self, run_id: str) -> WorkflowResult:
        """A run's result or, if it has not finished, its steps so far."""
        await self._free_the_dead()
        return await self.database.read(partial(result_for, run_id=run_id, user=current_user()))

    async def record(self, run_id: str) -> Run:
        """A run as it is stored, with what it takes to resume it."""
        await self._free_the_dead()
        return await self.database.read(partial(own_run, run_id=run_id, user=current_user()))

    async def record_to_answer(self, run_id: str, pause_id: str | None) -> Run:
        """The same, for whoever would approve, refuse or resume it. That is its user's to do."""
        run, user = await self.record(run_id), current_user()
        if user and run.asked_by not in ("", user.name):
            raise Forbidden(f"The run {run_id} is {run.asked_by}'s. Leave it to them, or cancel it.")
        run.check_pause(pause_id)
        if await self.database.read(partial(is_withheld, run=run, user=user)):
            raise Forbidden(WITHHELD)
        return run

    async def sources(self, run_id: str) -> Sequence[str]:
        """The documents that a user's run has drawn on, for the audit log."""
        await self.record(run_id)
        return sorted(await self.database.read(partial(sources_of, run_id=run_id)))

    async def follow(self, run_id: str, *, after: int = 0) -> AsyncGenerator[Event]:
        """A run's events so far, then new ones until it stops. Leaving the loop does nothing to the run."""
        user = current_user()

        def look(transaction: Transaction) -> tuple[WorkflowResult | float, Sequence[Event], int]:
            # The status is read first: a run saves its last events before it stops.
            sql = "SELECT updated_at FROM graphcrew_runs WHERE run_id = ? AND status = 'running'"
            running = transaction.rows(sql, run_id)
            standing = running[0]["updated_at"] if running else result_for(transaction, run_id, user)
            events, position = stored_events(transaction, run_id, after)
            if is_withheld(transaction, run, user):
                events = []
            return standing, events, position

        yield (run := await self.record(run_id)).first_event
        while True:
            standing, events, after = await self.database.read(look)
            for event in events:
                yield event
            if isinstance(standing, WorkflowResult):
                yield RunCompleted(result=standing)
                return
            while (await self._last_writes()).get(run_id) == standing:
                pass

    async def cancel(self, run_id: str) -> WorkflowResult:
        """Stop a run, wherever it runs, or give up one that waits. A run that has ended stays as it is."""
        await self.record(run_id)
        sql = (
            "UPDATE graphcrew_runs SET status = 'cancelled' "
            "WHERE run_id = ? AND status IN ('running', 'paused', 'interrupted')"
        )
        await self.database.write(lambda transaction: transaction.rows(sql, run_id))
        for lease in self.leases.of(run_id):
            lease.stop("cancelled")
            await lease.released.wait()
        return await self.get(run_id)

    async def refuse(self, run_id: str, *, pause_id: str | None = None) -> WorkflowResult:
        """Turn down what a paused run waits for. It ends as cancelled, and a resume would ask again."""
        run = await self.record_to_answer(run_id, pause_id)
        if run.status != "paused":
            raise InputError(f"The run {run_id} is {run.status}. Only a paused run can be refused.")
        await self.database.write(run.refuse)
        return await self.get(run_id)

    async def prune(self, older_than: timedelta = KEPT_FOR, *, unfinished: bool = False) -> int:
        """Delete old runs, and say how many. Those that could be resumed go only with `unfinished`."""
        if not isinstance(older_than, timedelta):
            raise InputError(f"older_than is {older_than!r}. Give a timedelta, such as timedelta(days=7).")
        kept = "('running')" if unfinished else str(("running", *RESUMABLE))
        old = f"FROM graphcrew_runs WHERE status NOT IN {kept} AND updated_at <= ?"
        before = time.time() - older_than.total_seconds()

        # In small transactions, so that running runs are not kept waiting.
        def delete_some(transaction: Transaction) -> int:
            deleted = 0
            for row in transaction.rows(f"SELECT run_id {old} LIMIT ?", before, _PRUNED_AT_ONCE):
                # On PostgreSQL another process may have resumed the run since it was selected.
                if transaction.count(f"DELETE {old} AND run_id = ?", before, row["run_id"]):
                    for table in ("graphcrew_journal", "graphcrew_sources"):
                        transaction.rows(f"DELETE FROM {table} WHERE run_id = ?", row["run_id"])
                    transaction.checkpoints.delete_thread(row["run_id"])
                    deleted += 1
            return deleted

        await self._free_the_dead()
        total = 0
        while deleted := await self.database.write(delete_some):
            total += deleted
        await self.database.reclaim_space()
        return total

    async def _last_writes(self) -> dict[str, float]:
        """When each running run was last written to, as of the next poll. All followers share that poll."""

        async def poll() -> dict[str, float]:
            await asyncio.sleep(WATCH_SECONDS)
            await self._free_the_dead()
            sql = "SELECT run_id, updated_at FROM graphcrew_runs WHERE status = 'running'"
            rows = await self.database.read(lambda transaction: transaction.rows(sql))
            return {row["run_id"]: row["updated_at"] for row in rows}

        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(poll())
        return await asyncio.shield(self._polling)

    async def _free_the_dead(self) -> None:
        if dead := await self.database.read(dead_owners):
            await self.database.write(partial(free_runs_of, owners=dead))


async def check_store(settings: Settings) -> str:
    """One line on the stored runs. Damage, a newer format or too old an SQLite raises, with the fix."""
    return await _database(settings).check()


def _only_user() -> str | None:
    """Whose runs may be listed, if not everyone's."""
    return user.name if (user := current_user()) and not user.admin else None


def _summaries(clauses: str, values: Sequence[object], transaction: Transaction) -> list[RunSummary]:
    sql = f"SELECT {', '.join(RunSummary.model_fields)} FROM graphcrew_runs {clauses}"
    return [RunSummary(**decoded(row)) for row in transaction.rows(sql, *values)]


def _thread(transaction: Transaction, run: RunSummary) -> ThreadSummary:
    same, thread = "WHERE thread_id = ? AND asked_by = ?", [run.thread_id, run.asked_by]
    first = _summaries(f"{same} ORDER BY started_at LIMIT 1", thread, transaction)
    turns = transaction.rows(f"SELECT count(*) AS turns FROM graphcrew_runs {same}", *thread)[0]["turns"]
    return ThreadSummary(**run.model_dump(), title=(first or [run])[0].query, turns=turns)


def _database(settings: Settings) -> Database:
    if settings.database_url is None:
        return SqliteDatabase(settings.home)
    url = settings.database_url.get_secret_value().strip()
    if not url.startswith("postgres"):
        raise InputError(
            "GRAPHCREW_DATABASE_URL must begin with postgresql://. Unset it to keep runs in the home folder."
        )
    with needing_extra("postgres"):
        from .postgres import PostgresDatabase
    return PostgresDatabase(url)

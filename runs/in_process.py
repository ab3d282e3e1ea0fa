"""Runs as tasks of the caller's own process."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Self

from ..agents.services import Services
from ..agents.subgraphs import Graph
from ..events import Event, RunCompleted
from ..state import Status
from .claims import Claim
from .database import Transaction
from .execution import Execution
from .history import Runs
from .records import Run


class InProcess:
    def __init__(self, runs: Runs, services: Services) -> None:
        self.runs = runs
        self.is_open = False
        self._services = services
        self._going: dict[asyncio.Task[None], tuple[Run, asyncio.Future[Status]]] = {}

    async def __aenter__(self) -> Self:
        self.is_open = True
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.is_open = False
        await asyncio.gather(*(self._stop(task, "interrupted") for task in self._going))

    async def stream(self, graph: Graph, run: Run, claim: Claim) -> AsyncGenerator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        stopped: asyncio.Future[Status] = asyncio.get_running_loop().create_future()

        def take(transaction: Transaction, token: str) -> None:
            run.owner, run.lease = self.runs.database.owner, token
            claim(transaction, run)

        async def execute() -> None:
            await self.runs.database.announce()
            await self._wait_for_leavers(run.thread_id)
            async with self.runs.leases.hold(run.run_id, take, stopped) as lease:
                events.put_nowait(run.first_event)
                result = await Execution(graph, self._services, run, lease, events.put_nowait).to_the_end()
            events.put_nowait(RunCompleted(result=result))

        task = asyncio.create_task(execute())
        self._going[task] = run, stopped
        task.add_done_callback(self._going.pop)
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            task.result()
        finally:
            # Ctrl-C and timeouts reach the caller as a cancellation of its task, and are no wish to give up.
            caller = asyncio.current_task()
            await self._stop(task, "interrupted" if caller and caller.cancelling() else "cancelled")

    def rejoin(self, run: Run) -> AsyncGenerator[Event]:
        return self.runs.follow(run.run_id)

    async def notices(self) -> list[str]:
        return []

    async def _stop(self, task: asyncio.Task[None], status: Status) -> None:
        """The task is asked, not cancelled, so that it stores how the run ended."""
        if task in self._going:
            _, stopped = self._going[task]
            if not stopped.done():
                stopped.set_result(status)
            await asyncio.wait([task])

    async def _wait_for_leavers(self, thread_id: str) -> None:
        """A `break` out of a stream does not wait for its run to stop, and the next may start at once."""
        for task, (run, stopped) in list(self._going.items()):
            if task is asyncio.current_task():
                return  # Those after it are newer, and may be waiting for it.
            if run.thread_id == thread_id and stopped.done():
                await asyncio.wait([task])

"""A worker's activities: take one step of any run, from its checkpoint in PostgreSQL."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from temporalio import activity
from temporalio.exceptions import ApplicationError

from ..agents.services import Services
from ..agents.step import describe, is_transient
from ..agents.subgraphs import Graph
from ..errors import InputError
from ..settings import SOURCE_FIELDS
from .claims import end_attempt, take_over
from .configuration import check_fits, graph_of, settings_of
from .execution import Execution
from .history import Runs
from .leases import LeaseLost
from .preflight import preflight
from .reading_ahead import batches_ahead, read_ahead
from .records import Run, UnknownRun
from .temporal_workflow import (
    GIVE_UP,
    HEARTBEAT_TIMEOUT,
    READ_AHEAD,
    STEP_ATTEMPTS,
    TAKE_STEP,
    Ahead,
    Attempt,
    Ending,
)

_SET_UPS_KEPT = 32


class Activities:
    """`services` are the worker's own. A run brings its model and options, and a source if they lack one."""

    def __init__(self, runs: Runs, services: Services, crews: Mapping[str, Graph]) -> None:
        self._runs = runs
        self._services = services
        self._crews = crews
        self._set_ups: OrderedDict[str, tuple[Graph, Services]] = OrderedDict()
        self._setting_up = asyncio.Lock()

    @activity.defn(name=TAKE_STEP)
    async def take_step(self, attempt: Attempt) -> bool | int:
        """Returns whether the run has stopped, or how many of a survey's batches to read side by side."""
        try:
            async with _heartbeats():
                return await self._take_step(attempt)
        except LeaseLost:
            return False  # This try was given up for dead, or the run was resumed: the next one sees which.
        except Exception as error:
            # Temporal would store the error's own text and traceback, which may quote a key.
            problem = describe(error, self._services.settings)
            raise ApplicationError(problem, non_retryable=not _is_transient(error)) from None

    @activity.defn(name=READ_AHEAD)
    async def read_ahead(self, ahead: Ahead) -> None:
        try:
            async with _heartbeats():
                if (run := await self._load(ahead.attempt)).is_running(ahead.attempt.number):
                    await read_ahead(self._runs.database, *await self._set_up(run), run, ahead.later)
        except Exception as error:
            raise ApplicationError(describe(error, self._services.settings)) from None

    @activity.defn(name=GIVE_UP)
    async def give_up(self, ending: Ending) -> None:
        attempt = ending.attempt
        await self._runs.database.write(
            partial(end_attempt, run_id=attempt.run_id, attempt=attempt.number, error=ending.error)
        )

    async def close(self) -> None:
        for _, services in self._set_ups.values():
            await services.close()

    async def _take_step(self, attempt: Attempt) -> bool | int:
        run = await self._load(attempt)
        if not run.is_running(attempt.number):
            return True
        graph, services = await self._set_up(run)
        put_off: list[BaseException] = []

        def retry_later(error: BaseException) -> bool:
            if worthwhile := _is_transient(error) and activity.info().attempt < STEP_ATTEMPTS:
                put_off.append(error)
            return worthwhile

        stopped = asyncio.get_running_loop().create_future()
        async with self._runs.leases.hold(run.run_id, partial(take_over, run=run), stopped) as lease:
            lease.settled = True  # If this try ends badly, the run is still running: Temporal tries again.
            over = await Execution(graph, services, run, lease).one_step(retry_later)
        if put_off and not over:
            raise put_off[0]
        if not over:
            return await batches_ahead(self._runs.database, graph, services, run) or False
        # A try that lost its lease stops too, but the run has not.
        return not (await self._load(attempt)).is_running(attempt.number)

    async def _load(self, attempt: Attempt) -> Run:
        try:
            return await self._runs.database.read(partial(Run.load, run_id=attempt.run_id))
        except UnknownRun:
            raise InputError(
                f"This worker's database has no run {attempt.run_id}. "
                "Give callers and workers the same GRAPHCREW_DATABASE_URL."
            ) from None

    async def _set_up(self, run: Run) -> tuple[Graph, Services]:
        key = run.model_dump_json(include={"workflow": True, "config": {"settings", "nodes", "crew_file"}})
        with suppress(OSError):  # A crew file that has been edited is read again.
            key += str(Path(run.config.crew_file).stat().st_mtime_ns) if run.config.crew_file else ""
        if key not in self._set_ups:
            async with self._setting_up:
                if key not in self._set_ups:
                    graph, services = await asyncio.to_thread(self._graph_of, run), self._services_of(run)
                    await preflight(graph, services)
                    self._set_ups[key] = graph, services
                    if len(self._set_ups) > _SET_UPS_KEPT:
                        self._set_ups.popitem(last=False)
        return self._set_ups[key]

    def _graph_of(self, run: Run) -> Graph:
        graph = None if run.config.built_in else self._crews.get(run.workflow)
        try:
            graph = graph or graph_of(run)
        except InputError as error:
            raise InputError(f"{error} Give each worker the crew with `graphcrew worker --crew`.") from None
        if graph is None:
            raise InputError(
                f"This worker has no crew '{run.workflow}'. Give it to `Worker([...])` in Python."
            )
        check_fits(run, graph)
        return graph

    def _services_of(self, run: Run) -> Services:
        own = self._services.settings
        settings = settings_of(run, own, **own.model_dump(include=set(SOURCE_FIELDS)))
        services = Services(settings, settings.model or self._services.model)
        if any(getattr(own, name) for name in SOURCE_FIELDS) and settings.engine == own.engine:
            services.knowledge = self._services.knowledge
        return services


def _is_transient(error: BaseException) -> bool:
    """A model's fault arrives wrapped in our explanation of it."""
    return is_transient(error) or (error.__cause__ is not None and is_transient(error.__cause__))


@asynccontextmanager
async def _heartbeats() -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_TIMEOUT.total_seconds() / 10)
            activity.heartbeat()

    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()

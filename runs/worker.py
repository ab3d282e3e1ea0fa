"""`Worker`: takes steps of runs from Temporal. Any number may run, on any machines."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any, Self

from ..agents.checks import check_count
from ..agents.member import Member
from ..agents.services import Model, Progress, Services
from ..agents.subgraphs import Graph
from ..errors import InputError
from ..settings import Settings, export_tracing_variables
from .extras import needing_extra
from .history import Runs
from .workflow import as_graph

# How long a worker that is told to stop lets its steps go on. Other workers take those that are left.
GRACE = timedelta(seconds=25)


class Worker:
    """Serves the built-in workflows and the given crews, for as long as its `async with` lasts.

    `slots` is how many steps it takes at once. `model` is for runs that name none. Other keywords are
    settings, such as `temporal`, `database_url` and `mcp_url`.
    """

    def __init__(
        self,
        crews: Sequence[Graph | Member] = (),
        *,
        slots: int = 16,
        model: Model | None = None,
        progress: Progress | None = None,
        **flags: Any,
    ) -> None:
        check_count("slots", slots)
        self.slots = slots
        self.crews: dict[str, Graph] = {}
        for graph in map(as_graph, crews):
            if self.crews.setdefault(graph.get_name(), graph) is not graph:
                raise InputError(f"Two crews are named '{graph.get_name()}'. Give each a name of its own.")
        self.settings = Settings.load(model=model if isinstance(model, str) else None, **flags)
        export_tracing_variables()
        self._services = Services(self.settings, model, progress)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        with needing_extra("temporal"):
            from temporalio import worker

            from .activities import Activities
            from .temporal import connect, require_postgres
            from .temporal_workflow import HEARTBEAT_TIMEOUT, RunWorkflow

        require_postgres(self.settings)
        # An MCP server may start after its workers, but a folder that is wrong will stay wrong.
        if self.settings.docs or self.settings.index:
            await self._services.knowledge.connect()
        async with AsyncExitStack() as stack:
            runs = await stack.enter_async_context(Runs(settings=self.settings))
            activities = Activities(runs, self._services, self.crews)
            stack.push_async_callback(activities.close)
            client = await connect(self.settings)
            self.address = client.service_client.config.target_host
            polling = worker.Worker(
                client,
                task_queue=self.settings.temporal_queue,
                workflows=[RunWorkflow],
                activities=[activities.take_step, activities.read_ahead, activities.give_up],
                max_concurrent_activities=self.slots,
                max_heartbeat_throttle_interval=HEARTBEAT_TIMEOUT / 5,
                graceful_shutdown_timeout=GRACE,
                # Or a worker would give itself a run's next step, ahead of runs that have waited longer.
                disable_eager_activity_execution=True,
            )
            await stack.enter_async_context(polling)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self._stack.__aexit__(*exception)

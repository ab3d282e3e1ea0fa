"""Handing runs to Temporal's workers, and following them in the store."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import timedelta
from functools import partial
from typing import Self

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from ..agents.subgraphs import Graph
from ..errors import InputError, UnreachableError
from ..events import Event
from ..settings import Settings
from .claims import Claim, end_attempt
from .database import Transaction
from .history import Runs
from .journal import last_position
from .records import Run
from .temporal_workflow import Attempt, RunWorkflow

DEFAULT_ADDRESS = "localhost:7233"
_PATIENCE = timedelta(seconds=10)


def require_postgres(settings: Settings) -> None:
    if settings.database_url is None:
        raise InputError(
            "On Temporal, runs are kept in PostgreSQL. Set GRAPHCREW_DATABASE_URL, here and for each worker."
        )


async def connect(settings: Settings) -> Client:
    """The namespace, TLS and API key come from Temporal's own variables or profile file."""
    options = await asyncio.to_thread(ClientConfig.load_client_connect_config)
    address = options["target_host"] = settings.temporal or options.get("target_host") or DEFAULT_ADDRESS
    try:
        async with asyncio.timeout(_PATIENCE.total_seconds()):
            return await Client.connect(**options)
    except ValueError as error:
        raise InputError(f"Temporal's address {address} is wrong: {error}. Write HOST:PORT.") from None
    except (RuntimeError, TimeoutError) as error:
        raise UnreachableError(
            f"Temporal does not answer at {address}. Check the address, or start one with "
            "`temporal server start-dev`."
        ) from error


class OnTemporal:
    """A run goes on when its caller leaves."""

    def __init__(self, runs: Runs, settings: Settings) -> None:
        require_postgres(settings)
        self.runs = runs
        self.is_open = False
        self._settings = settings

    async def __aenter__(self) -> Self:
        self._client = await connect(self._settings)
        self.is_open = True
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.is_open = False

    async def stream(self, graph: Graph, run: Run, claim: Claim) -> AsyncGenerator[Event]:
        """The workers have graphs of their own, which they find by the run's configuration."""
        if run.config.own_model:
            raise InputError(
                "A model object cannot be sent to a worker. Give its name, or set it on the agents."
            )

        def take(transaction: Transaction) -> int:
            run.owner = run.lease = None
            claim(transaction, run)
            return last_position(transaction, run.run_id)

        # Shielded, or a caller that left between the two would leave a run that nobody runs.
        async def hand_over() -> int:
            position = await self.runs.database.write(take)
            try:
                await self._start(run)
            except UnreachableError as error:
                await self.runs.database.write(
                    partial(end_attempt, run_id=run.run_id, attempt=run.attempt, error=str(error))
                )
            return position

        position = await asyncio.shield(hand_over())
        async with aclosing(self.runs.follow(run.run_id, after=position)) as events:
            async for event in events:
                yield event

    async def rejoin(self, run: Run) -> AsyncGenerator[Event]:
        """If Temporal has lost a running run, or it was terminated there, this starts it again."""
        if run.status == "running":
            await self._start(run)
        async with aclosing(self.runs.follow(run.run_id)) as events:
            async for event in events:
                yield event

    async def notices(self) -> list[str]:
        queue = self._settings.temporal_queue
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        lines = []
        if source := ", ".join(map(str, self._settings.sources)) or self._settings.index:
            lines.append(f"Workers search their own source if they have one, and otherwise {source}.")
        with suppress(RPCError):
            answer = await self._client.workflow_service.describe_task_queue(request, timeout=_PATIENCE)
            if not answer.pollers:
                lines.append(f"No worker serves the queue '{queue}', so runs wait. Start `graphcrew worker`.")
        return lines

    async def _start(self, run: Run) -> None:
        attempt = Attempt(run.run_id, run.attempt)
        try:
            await self._client.start_workflow(
                RunWorkflow.run,
                attempt,
                id=attempt.workflow_id,
                task_queue=self._settings.temporal_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=_PATIENCE,
            )
        except RPCError as error:
            raise UnreachableError(
                f"Temporal did not take the run: {error}. Check it, then resume."
            ) from error

"""Carrying a run on from its last checkpoint: to its end in this process, or by one step on Temporal."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl
from langgraph.types import Command, Interrupt

from ..agents.budget import Ledger
from ..agents.crew import members_of
from ..agents.run_context import SCOPE_KEY, Scope
from ..agents.services import Services
from ..agents.step import describe
from ..agents.subgraphs import Graph
from ..errors import GraphcrewError
from ..events import Event
from ..evidence import Usage
from ..state import Status, WorkflowResult, WorkflowStep
from .checkpoints import LeasedSaver
from .claims import earlier_turns
from .database import Transaction
from .journal import stored_replies, stored_steps
from .leases import Lease, LeaseLost
from .records import Run
from .results import finished_result, last_turn, stored_result, unfinished_result


class Execution:
    """One attempt of a run, under its lease."""

    def __init__(
        self,
        graph: Graph,
        services: Services,
        run: Run,
        lease: Lease,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        self._graph = graph.copy({"checkpointer": LeasedSaver(lease)})
        self._run = run
        self._lease = lease
        self._on_event = on_event
        self._steps: list[WorkflowStep] = []
        self._control = RunControl()
        self._stepwise = False
        config = run.config
        self._scope = Scope(
            services,
            Ledger(config.max_tokens, config.max_model_calls),
            filters=config.filters,
            thorough=config.thorough,
            verify=config.verify,
            columns=config.columns,
            dry_run=config.dry_run,
            pause_before=config.pause_before,
            on_event=self._note_event,
            on_step=self._note_step,
            replies=lease,
        )
        self._config = RunnableConfig(
            configurable={"thread_id": run.run_id, SCOPE_KEY: self._scope},
            metadata={"thread_id": run.thread_id},  # LangSmith groups a conversation's traces by it.
        )

    async def to_the_end(self) -> WorkflowResult:
        """There is a result however it ends, even if the store fails."""
        try:
            if result := await self._advance():
                return result
            return await self._suspend("interrupted")
        except Exception as error:
            problem = describe(error, self._scope.services.settings)
        with suppress(GraphcrewError):
            return await self._suspend("failed", problem)
        self._run.status, self._run.error, self._run.updated_at = "failed", problem, time.time()
        return unfinished_result(self._run, [*self._scope.earlier_steps, *self._steps])

    async def one_step(self, retry_later: Callable[[BaseException], bool]) -> bool:
        """Take the next step, or those that run side by side. Returns whether the run has stopped.

        A step whose failure `retry_later` accepts is left to be taken again. Other failures are raised.
        """
        self._stepwise, self._scope.retry_later = True, retry_later
        try:
            return await self._advance() is not None
        finally:
            with suppress(GraphcrewError):
                await self._lease.save()

    async def _advance(self) -> WorkflowResult | None:
        """None if there is more to do."""
        work = asyncio.create_task(self._invoke())
        endings: list[asyncio.Future[Any]] = [work, self._lease.stopped]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            await asyncio.wait([work])
        if work.cancelled():
            stopped = self._lease.stopped
            return await self._suspend(stopped.result() if stopped.done() else "interrupted")
        if (state := work.result()) is None:
            return None
        if interrupts := state.get("__interrupt__"):
            self._run.pause.waiting = {each.id: self._held_back(each) for each in interrupts}
            return await self._suspend("paused")
        self._run.updated_at = time.time()
        result = finished_result(self._run, state, [*self._scope.earlier_steps, *self._steps])
        stored = await self._lease.finish(result, last_turn(result, state))
        return result if stored else await self._suspend("cancelled")

    async def _invoke(self) -> dict[str, Any] | None:
        """The graph's last state, or None if it stopped between two steps."""
        by_hand = not members_of(self._graph)
        given: Any = {"query": self._run.query}
        if await self._lease.database.read(self._recall):
            given = Command(resume=approved) if (approved := self._run.pause.approved) else None
        elif by_hand:
            given["history"] = self._scope.history
        try:
            state: Any = await self._graph.ainvoke(
                given,
                self._config,
                durability="sync",
                control=self._control,
                # A graph that was wired by hand has no steps of ours to stop after.
                interrupt_after="*" if by_hand and self._stepwise else None,
            )
        except GraphDrained:
            return None
        if by_hand and "__interrupt__" not in state and (await self._graph.aget_state(self._config)).next:
            return None
        return dict(state)

    def _recall(self, transaction: Transaction) -> bool:
        """Load what came before this attempt. Returns whether there is a checkpoint to go on from."""
        run_id, scope = self._run.run_id, self._scope
        scope.history = earlier_turns(transaction, self._run)
        if transaction.checkpoints.get_tuple({"configurable": {"thread_id": run_id}}) is None:
            return False
        scope.earlier_steps = stored_steps(transaction, run_id)
        scope.ledger.spent = sum((step.usage for step in scope.earlier_steps), Usage())
        self._lease.replies = stored_replies(transaction, run_id)
        return True

    async def _suspend(self, status: Status, error: str | None = None) -> WorkflowResult:
        try:
            await self._lease.suspend(self._run, status, error)
        except LeaseLost as lost:
            self._run.status, self._run.error = "interrupted", str(lost)
            return unfinished_result(self._run, [*self._scope.earlier_steps, *self._steps])
        return await self._lease.database.read(lambda stored: stored_result(stored, self._run.run_id))

    def _held_back(self, interrupt: Interrupt) -> str:
        """A user's own node may raise an interrupt too, with any value."""
        agent = interrupt.value.get("agent") if isinstance(interrupt.value, dict) else None
        return str(agent or self._run.workflow)

    def _note_event(self, event: Event) -> None:
        self._lease.journal.note(event)
        self._on_event(event)

    def _note_step(self, step: WorkflowStep) -> None:
        self._steps.append(step)
        self._lease.journal.note(step)
        if not self._stepwise or step.kind not in ("agent", "routing") or step.status == "failed":
            return
        # Closing the turn is not worth an activity of its own.
        if step.parent_id or step.agent_name not in getattr(self._graph.builder, "last_nodes", ()):
            self._control.request_drain()  # Nested crews share the control, so they stop too.

"""A member as a LangGraph node, for blocking and async callers alike."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.errors import GraphBubbleUp, GraphDrained
from langgraph.runtime import get_runtime
from langgraph.types import interrupt

from ..events import Event
from ..state import Context, State, Update
from .blocking import wait_for
from .budget import BoundReached
from .member import Member
from .run_context import ENCLOSING_STEP_KEY, SCOPE_KEY, Scope, bare_scope
from .step import Step, Task, Timeout

Brief = Callable[[State], Task]


@dataclass(frozen=True)
class Branch:
    """A member's place among those that run at once."""

    position: int
    count: Callable[[State], int]
    max_concurrency: int | None = None


class MemberNode(Runnable[State, Update]):
    """Runs a member as one step.

    A step that fails raises, so that the run can be resumed there. Only a branch beside one that succeeds
    returns its failure: that run is partial, and final.
    """

    def __init__(
        self,
        member: Member,
        brief: Brief,
        branch: Branch | None = None,
        timeout: Callable[[State], Timeout] | None = None,
    ) -> None:
        self.name = member.name
        self.member = member
        self.brief = brief
        self.branch = branch
        self.timeout = timeout

    def invoke(self, input: State, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return wait_for(self._run(input, ensure_config(config), blocking=True))

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return await self._run(input, ensure_config(config), blocking=False)

    async def _run(self, state: State, config: RunnableConfig, blocking: bool) -> Update:
        if state.get("stop"):
            return {}
        step = await self._open_step(state, config, blocking)
        if self.name in step.scope.pause_before:
            approval = interrupt({"agent": self.name, "plan": state.get("plan")})
            if isinstance(approval, dict) and approval.get("plan"):
                step.state = {**state, "plan": approval["plan"]}
                step.update["plan"] = approval["plan"]
        if step.kind != "crew":
            step.scope.take_again(step.order)
        fan = None
        if self.branch and (count := self.branch.count(state)) > 1:
            key = (state["turn_id"], "fan", config["metadata"]["langgraph_step"])
            fan = step.scope.shared.setdefault(key, _Fan(count, self.branch.max_concurrency))
            step.metadata["parallel"] = True
        try:
            async with fan.branch() if fan else nullcontext():
                await step.run(self.timeout and self.timeout(state))
        except BoundReached as bound:
            step.update["stop"] = bound.stop
        except GraphBubbleUp:
            raise
        except Exception as error:
            # Unlike an error, a drain lets the branches beside this one finish.
            if step.scope.retry_later and step.scope.retry_later(error):
                raise GraphDrained from error
            if fan is None or await fan.all_failed():
                raise
            if fan.undecided:
                raise GraphDrained from error
        return {**step.update, "steps": step.dumped_records()}

    async def _open_step(self, state: State, config: RunnableConfig, blocking: bool) -> Step:
        runtime = get_runtime(Context)
        parent: Step | None = config["configurable"].get(ENCLOSING_STEP_KEY)
        scope: Scope = (
            parent.scope
            if parent
            else config["configurable"].get(SCOPE_KEY) or await bare_scope(state, runtime.context)
        )

        def write(event: Event) -> None:
            runtime.stream_writer(event.model_dump(mode="json"))

        place = [config["metadata"]["langgraph_step"], self.branch.position if self.branch else 0]
        assert runtime.execution_info is not None
        return Step(
            member=self.member,
            task=self.brief(state),
            state=state,
            scope=scope,
            emit=parent.emit if parent else scope.on_event or write,
            order=[*parent.order, *place] if parent else place,
            kind=self.member.kind,
            parent=parent,
            id=runtime.execution_info.task_id,  # The same when the step is run again after a crash.
            blocking=blocking,
        )


class _Fan:
    """Where parallel branches meet: it bounds them, and tells one failure from a failure of all."""

    def __init__(self, count: int, max_concurrency: int | None) -> None:
        self._count = count
        self._slots = asyncio.Semaphore(max_concurrency or count)
        self._running = 0
        self._failed = 0
        self._suspended = 0
        self._idle = asyncio.Event()

    @asynccontextmanager
    async def branch(self) -> AsyncIterator[None]:
        self._running += 1
        self._idle.clear()
        try:
            async with self._slots:
                yield
        except Exception as error:
            self._suspended += isinstance(error, GraphBubbleUp)
            self._failed += not isinstance(error, BoundReached | GraphBubbleUp)
            raise
        finally:
            self._running -= 1
            if not self._running:
                self._idle.set()

    async def all_failed(self) -> bool:
        await asyncio.sleep(0)  # A branch that fails at once may be ahead of the others' start.
        await self._idle.wait()
        return self._failed == self._count

    @property
    def undecided(self) -> bool:
        """Whether the branches that did not fail have all stopped halfway, and so may fail yet."""
        return self._failed + self._suspended == self._count

"""A member as another agent's tool."""

import asyncio
import json
import re
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from ..answers.citations import citation
from ..answers.markers import MARKER, blank_code
from ..answers.numbering import Numbering
from ..errors import GraphcrewError, InputError
from ..evidence import Cited
from ..state import Context, State
from .blocking import wait_for
from .budget import BoundReached
from .run_context import Scope, default_services
from .step import Step, StepTaker, Task, describe
from .turn import with_sources

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ARGUMENTS = {
    "type": "object",
    "properties": {
        "task": {"type": "string", "description": "What to do, in full: it cannot see this conversation."}
    },
    "required": ["task"],
}


@dataclass
class _Caller:
    step: Step
    loop: asyncio.AbstractEventLoop
    waiting: bool = True
    from_threads: list[Future[str]] = field(default_factory=list)


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


@contextmanager
def calling(step: Step) -> Iterator[None]:
    """Members that a tool calls meanwhile, even from inside a user's function, run as part of this step."""
    caller = _Caller(step, asyncio.get_running_loop())
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
        # A thread cannot be cancelled, but the work that it asks for can.
        caller.waiting = False
        for work in caller.from_threads:
            work.cancel()


class MemberTool(BaseTool):
    """Inside a run, a call is a step within the caller's. Outside one, it uses the settings."""

    member: StepTaker

    @classmethod
    def of(cls, member: StepTaker, name: str | None, description: str | None) -> Self:
        if name is None:
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", member.name)[:64]
        if not _TOOL_NAME.fullmatch(name):
            raise InputError(f"Models refuse the tool name {name!r}. Use up to 64 letters, digits, _ and -.")
        description = description or member.description or f"Give {member.name} a task."
        return cls(name=name, description=description, args_schema=_ARGUMENTS, member=member)

    def _parse_input(self, tool_input: str | dict[str, Any], tool_call_id: str | None) -> dict[str, Any]:
        """Small models name the one argument as they please, or add others, which are part of the task."""
        values = list(tool_input.values()) if isinstance(tool_input, dict) else [tool_input]
        if not any(values):
            raise InputError(f"{self.name} was given no task. Put one in the argument `task`.")
        plain = len(values) == 1 and isinstance(values[0], str)
        return {"task": values[0] if plain else json.dumps(tool_input, ensure_ascii=False)}

    def _run(self, task: str) -> str:
        if (caller := _caller.get()) is None:
            return wait_for(_alone(self.member, task))
        if _running_loop() is caller.loop:
            raise InputError(f"In an async function, call {self.name} with `await tool.ainvoke(...)`.")
        return self._from_thread(caller, task).result()

    async def _arun(self, task: str) -> str:
        if (caller := _caller.get()) is None:
            return await _alone(self.member, task)
        if _running_loop() is caller.loop:
            return await _within(caller.step, self.member, task)
        return await asyncio.wrap_future(self._from_thread(caller, task))

    def _from_thread(self, caller: _Caller, task: str) -> Future[str]:
        """A run's ledger and events belong to its own loop, so the work is done there."""
        if not caller.waiting:
            raise GraphcrewError(f"The step that called {self.name} is over.")
        work = asyncio.run_coroutine_threadsafe(_within(caller.step, self.member, task), caller.loop)
        caller.from_threads.append(work)
        if not caller.waiting:  # The step ended between the lines above.
            work.cancel()
        return work


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def _within(caller: Step, member: StepTaker, task: str) -> str:
    """The member's output, with its citations in the caller's numbering."""
    caller.metadata.setdefault("called", []).append(member.name)
    step = Step(
        member=member,
        task=Task(_with_passages(task, caller.sources)),
        state={**caller.state, "query": task, "question": task, "history": []},
        scope=caller.scope,
        emit=caller.emit,
        order=[*caller.order, next(caller.inner_places)],
        kind="tool",
        parent=caller,
    )
    try:
        output = await step.run()
    except (BoundReached, GraphBubbleUp):
        raise
    except Exception as error:
        # The caller's model is told and may do without, even if a server is down. The result says so.
        problem = f"{member.name} failed: {describe(error, step.settings)}"
        caller.fall_short([problem])
        raise GraphcrewError(problem) from error
    if step.status == "partial":
        caller.fall_short([f"{member.name}: {step.error}"])
    return caller.sources.adopt(output).text


async def _alone(member: StepTaker, task: str) -> str:
    """The member's output, and the places that it cites."""
    step = Step(
        member=member,
        task=Task(Cited(text=task)),
        state=State(query=task, question=task, history=[], turn_id=uuid.uuid4().hex),
        scope=Scope(await asyncio.to_thread(default_services, Context())),
        emit=lambda event: None,
        order=[0],
        kind="tool",
    )
    return with_sources(await step.run())


def _with_passages(task: str, sources: Numbering) -> Cited:
    """A task that cites the caller's passages brings them along, as it does when a draft is to be checked."""
    numbers = {int(number) for number in MARKER.findall(blank_code(task))}
    cited = [citation(n, passage) for n, passage in enumerate(sources.passages, 1) if n in numbers]
    return Cited(text=task, citations=cited)

"""A member as a node of someone else's graph, or called on its own."""

import asyncio
import uuid
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime, get_runtime

from ..answers.numbering import Numbering
from ..errors import GraphcrewError, InputError
from ..events import Event
from ..evidence import Cited
from ..state import State, Update
from .budget import BoundReached
from .run_context import ENCLOSING_STEP_KEY, SCOPE_KEY, new_scope
from .step import Step, StepTaker, Task
from .turn import (
    MAX_TASK_CHARS,
    as_message,
    chat_history,
    check_query,
    cited_in,
    up_to_question,
    warn_of_unread,
)


async def take_step(member: StepTaker, given: Any, config: RunnableConfig, context: object = None) -> Update:
    """`given` is a task, a list of messages, or any kind of state with `messages` or a `query`."""
    task, state = _read(given)
    known = config.get("configurable", {})
    runtime: Runtime[Any] | None = get_runtime()
    parent: Step | None = known.get(ENCLOSING_STEP_KEY)
    scope = parent.scope if parent else known.get(SCOPE_KEY)
    scope = scope or await asyncio.to_thread(new_scope, context or (runtime and runtime.context))

    def write(event: Event) -> None:
        if runtime:
            runtime.stream_writer(event.model_dump(mode="json"))

    step = Step(
        member=member,
        task=task,
        state=state,
        scope=scope,
        emit=parent.emit if parent else scope.on_event or write,
        order=[*(parent.order if parent else ()), config.get("metadata", {}).get("langgraph_step", 0), 0],
        kind="agent",
        parent=parent,
    )
    try:
        answer = Numbering().adopt(await step.run())
    except BoundReached as bound:
        if parent:
            raise
        raise GraphcrewError(f"{member.name} stopped at {bound.stop['reason']}. Raise it.") from None
    if step.status == "partial":
        if parent:
            parent.fall_short([f"{member.name}: {step.error}"])
        if not answer.text or (getattr(member, "output", None) and step.structured is None):
            raise GraphcrewError(f"{member.name} failed: {step.error}")
        answer.text += f"\n\nMissing from this answer. {member.name}: {step.error}"
    update = {"messages": [as_message(answer)], "answer": answer.text, **answer.model_dump(exclude={"text"})}
    return update if step.structured is None else update | {"output": step.structured}


def _read(given: Any) -> tuple[Task, State]:
    if isinstance(given, str | list):
        given = {"query" if isinstance(given, str) else "messages": given}
    query, said = (
        given.get(key) if isinstance(given, Mapping) else getattr(given, key, None)
        for key in ("query", "messages")
    )
    messages = convert_to_messages([said] if isinstance(said, str) else said or [])
    asked = up_to_question(messages)
    if asked and (not query or len(asked) == len(messages)):
        query = str(asked[-1].text)
        warn_of_unread(asked)
    if query is None:
        raise InputError("An agent takes `query`, or `messages` with a human one. The state has neither.")
    query = check_query(query, MAX_TASK_CHARS)
    since = [each for each in messages[len(asked) :] if each.type == "ai" and each.text]
    work = [cited_in(each) or Cited(text=each.text) for each in since]
    task = Numbering().join(["# Request", query, "# Work so far", *work] if work else [query])
    return Task(task), State(
        query=query, question=query, history=chat_history(asked), turn_id=uuid.uuid4().hex
    )

"""A step in progress. Timing, the trace, usage, timeouts, retries and events are written here, once."""

import asyncio
import hashlib
import json
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

from langchain_core.exceptions import ModelTimeoutError
from langgraph.errors import GraphBubbleUp
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from ..answers.numbering import Numbering
from ..errors import GraphcrewError, root_cause
from ..events import AgentCompleted, AgentStarted, Event, Handoff, TextDelta, ToolCall, ToolResult
from ..evidence import Cited, SearchResult, Usage
from ..models.chat.failures import without_secrets
from ..settings import Settings
from ..state import Dumped, State, Status, StepKind, StepMetadata, Update, WorkflowStep
from .budget import BoundReached
from .run_context import Scope
from .services import Model, Services

T = TypeVar("T")

MAX_DEPTH = 8
SUMMARY_CHARS = 500

current_step: ContextVar["Step | None"] = ContextVar("current_step", default=None)


@dataclass(frozen=True)
class Task:
    """What a member is asked to do."""

    input: Cited
    background: str = ""  # For a model's system prompt: the crew's request, its peers.
    handoff_message: str | None = None
    iteration: int = 1
    handed_by: str | None = None  # The agent whose work decided that this member is next.


@dataclass(frozen=True)
class Timeout:
    """How long a step may take, and the name of the bound that says so."""

    seconds: float
    name: str


@runtime_checkable
class StepTaker(Protocol):
    """What a step needs of its `Member`."""

    name: str
    description: str
    kind: StepKind

    async def work(self, step: "Step") -> Cited: ...

    def chosen_model(self, services: Services) -> Model | None: ...

    def chosen_instructions(self, settings: Settings) -> str: ...


@dataclass
class Step:
    """One member doing one task. The member fills in `metadata`, `status` and `update` as it works."""

    member: StepTaker
    task: Task
    state: State
    scope: Scope
    emit: Callable[[Event], None]
    order: list[int]
    kind: StepKind
    parent: "Step | None" = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    blocking: bool = False  # Whether the caller used `invoke` or `stream`.

    status: Status = "completed"
    error: str | None = None
    usage: Usage = field(default_factory=Usage)
    notices: list[str] = field(default_factory=list)  # Lines for the user, which the result gathers.
    quoted: bool = False
    structured: Any = None
    contexts: dict[str, Dumped] = field(default_factory=dict)
    metadata: StepMetadata = field(default_factory=StepMetadata)
    update: Update = field(default_factory=dict)  # Its writes to the state, besides its record.
    sources: Numbering = field(default_factory=Numbering)  # The passages that its model has been shown.
    searches: list[SearchResult] = field(default_factory=list)
    spoke: bool = False
    last_reply: str = ""  # Its model's latest structured reply, as it came.
    inner_places: Iterator[int] = field(default_factory=lambda: count(1))  # For the members that it calls.
    records: list[WorkflowStep] = field(default_factory=list)  # Its own, after those of steps inside it.
    _requests: Counter[str] = field(default_factory=Counter, init=False)

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def settings(self) -> Settings:
        return self.scope.services.settings

    @property
    def model(self) -> Model | None:
        return self.member.chosen_model(self.scope.services)

    @property
    def instructions(self) -> str:
        return self.member.chosen_instructions(self.settings)

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    async def run(self, timeout: Timeout | None = None) -> Cited:
        """Do the work and record it, however it ends. Failures and bounds are raised after recording."""
        started_at, began = time.time(), time.perf_counter()
        # A nested crew may stop between its steps, as it always does on Temporal. Its clock goes on.
        for earlier in self.scope.earlier_within(self.order) if self.kind == "crew" else ():
            if earlier.order == self.order:
                started_at, began = earlier.started_at, began - earlier.elapsed_seconds
                timeout = timeout and Timeout(timeout.seconds - earlier.elapsed_seconds, timeout.name)
        if sender := self.task.handed_by:
            self.emit(Handoff(from_agent=sender, to_agent=self.name, message=self.task.handoff_message or ""))
        if self.kind in ("agent", "tool"):
            self.emit(
                AgentStarted(
                    agent_name=self.name,
                    step_id=self.id,
                    description=self.member.description,
                    handoff_message=self.task.handoff_message,
                    iteration=self.task.iteration,
                )
            )
        output = Cited(text="")
        token = current_step.set(self)
        try:
            output = await self._work_within(timeout)
        except BoundReached as bound:
            self.status, self.error = bound.stop["status"], str(bound)
            output = bound.work or output
            raise
        except GraphBubbleUp:
            self.status = "paused"
            raise
        except asyncio.CancelledError:
            self.status = "cancelled"
            raise
        except Exception as error:
            self.status, self.error = "failed", describe(error, self.settings)
            raise
        finally:
            current_step.reset(token)
            self._record(output, started_at, time.perf_counter() - began)
        return output

    async def _work_within(self, timeout: Timeout | None) -> Cited:
        if self.depth > MAX_DEPTH:
            raise BoundReached("max_depth")
        try:
            async with asyncio.timeout(timeout.seconds if timeout else None) as clock:
                return await self.member.work(self)
        except TimeoutError:
            if timeout and clock.expired():
                raise BoundReached(timeout.name, "timed_out") from None
            raise

    def _record(self, output: Cited, started_at: float, elapsed: float) -> None:
        record = WorkflowStep(
            step_id=self.id,
            agent_name=self.name,
            kind=self.kind,
            parent_id=self.parent and self.parent.id,
            order=self.order,
            status=self.status,
            input_summary=summary(self.task.input.text),
            output=output.text,
            structured=self.structured,
            citations=output.citations,
            unsupported=output.unsupported,
            notices=list(dict.fromkeys(self.notices)),
            error=self.error,
            started_at=started_at,
            elapsed_seconds=elapsed,
            usage=self.usage,
            quoted=self.quoted,
            contexts=self.contexts,
            metadata=self.metadata,
        )
        holder: Step | None = self
        while holder:
            holder.records.append(record)
            holder = holder.parent
        if self.scope.on_step:
            self.scope.on_step(record)
        if self.kind in ("agent", "tool"):
            if output.text and not self.spoke:
                self.say(output.text)
            self.emit(
                AgentCompleted(
                    agent_name=self.name, step_id=self.id, output=output.text, usage=self.usage, step=record
                )
            )

    def dumped_records(self) -> list[Dumped]:
        return [record.model_dump(mode="json") for record in self.records]

    def say(self, text: str) -> None:
        """Stream a piece of this step's output. A member that says nothing is streamed in one piece."""
        self.spoke = True
        self.emit(TextDelta(agent_name=self.name, step_id=self.id, text=text))

    def unsay(self) -> None:
        """Withdraw the draft so far, as when a stream broke off or the writer starts again."""
        if self.spoke:
            self.spoke = False
            self.emit(TextDelta(agent_name=self.name, step_id=self.id, text="", restart=True))

    def charge(self, usage: Usage) -> None:
        self.usage += usage
        self.scope.ledger.spent += usage

    async def once(self, request: object, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call, unless this step made it before its run was cut off. Both sides are plain JSON."""
        if (store := self.scope.replies) is None:
            return await call()
        asked = json.dumps([self.order, self.name, request], default=str)
        digest = hashlib.sha256(asked.encode()).hexdigest()
        self._requests[digest] += 1
        if (key := f"{digest}-{self._requests[digest]}") in store.replies:
            return cast(T, store.replies[key])
        await store.save_replies()
        inner_steps = len(self.records)
        reply = await call()
        # A tool that ran an agent must run again, to put that agent in the trace. The agent's calls are kept.
        if len(self.records) == inner_steps:
            store.keep_reply(key, reply)
        return reply

    async def retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call, and again after a transient error. The step's earlier calls are not repeated."""
        attempts = AsyncRetrying(
            retry=retry_if_exception(is_transient),
            stop=stop_after_attempt(1 + self.settings.step_retries),
            wait=wait_exponential(multiplier=0.5, max=30) + wait_random(0, 0.5),
            reraise=True,
        )
        async for attempt in attempts:
            with attempt:
                result = await call()
        if retries := attempt.retry_state.attempt_number - 1:
            self.metadata["retries"] = self.metadata.get("retries", 0) + retries
        return result

    async def use_tool(
        self, name: str, arguments: dict[str, Any], call: Awaitable[T], summarise: Callable[[T], str]
    ) -> T:
        """Await a tool's call between its two events."""
        whose = {"agent_name": self.name, "step_id": self.id, "call_id": uuid.uuid4().hex, "tool_name": name}
        self.emit(ToolCall.model_validate({**whose, "arguments": arguments}))
        try:
            result = await call
        except Exception as error:
            outcome = {"summary": describe(error, self.settings), "failed": True}
            self.emit(ToolResult.model_validate({**whose, **outcome}))
            raise
        self.emit(ToolResult.model_validate({**whose, "summary": summary(summarise(result))}))
        return result

    def fall_short(self, gaps: Sequence[str]) -> None:
        """Say that parts of the work failed, though there is an output."""
        if gaps:
            self.status, self.error = "partial", " ".join(filter(None, [self.error, *gaps]))


def is_transient(error: BaseException) -> bool:
    """Whether trying again may help. A model that timed out has had its own retries, at minutes each."""
    cause = root_cause(error)
    if isinstance(cause, ModelTimeoutError):
        return False
    # httpx and its forks raise their own TransportError when a stream breaks off.
    broken_stream = any(kind.__name__ == "TransportError" for kind in type(cause).__mro__)
    return broken_stream or isinstance(cause, ConnectionError) or getattr(cause, "is_retryable", False)


def describe(error: BaseException, settings: Settings) -> str:
    """An error as one line that is safe to store and show."""
    cause = root_cause(error)
    ours = isinstance(cause, GraphcrewError | BoundReached)
    text = str(cause) if ours else f"{type(cause).__name__}: {cause}".removesuffix(": ")
    return summary(" ".join(without_secrets(text, settings).split()))


def summary(text: str) -> str:
    return text if len(text) <= SUMMARY_CHARS else text[: SUMMARY_CHARS - 1] + "…"

"""An agent in another process, reached over A2A."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field

import httpx
from a2a.helpers import get_data_parts, get_text_parts, new_text_message
from a2a.types import Part, Role, SendMessageRequest, StreamResponse, Task, TaskState
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from google.protobuf.json_format import MessageToDict
from pydantic import ValidationError

from ..clients.a2a import Exchange
from ..clients.a2a_format import CITATIONS_ARTIFACT, Budget, Outcome, Sources, as_metadata, from_metadata
from ..errors import GraphcrewError, InputError
from ..evidence import Cited
from .budget import BoundReached, Ledger
from .checks import check_seconds
from .member import Member
from .step import Step
from .turn import remote_contexts


@dataclass(eq=False)
class A2AAgent(Member):
    """Stands wherever a local agent can. `url` is the agent's address, or its card's.

    The name defaults to the end of the address. `token` is sent as a bearer token. After `timeout` seconds
    the step fails, and the remote task is cancelled.
    """

    url: str
    _: KW_ONLY
    name: str = ""
    description: str = ""
    token: str | None = field(default=None, repr=False)
    timeout: float = 300

    def __post_init__(self) -> None:
        self.url = str(self.url).strip().removesuffix(AGENT_CARD_WELL_KNOWN_PATH).rstrip("/")
        address = _checked(self.url)
        self.name = self.name or (address.path.rpartition("/")[2] or address.host).replace(":", "-")
        self.token = self.token and self.token.strip()
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise InputError(f"The token of {self.name} cannot be sent in a header. Use printable ASCII.")
        check_seconds(f"The timeout of {self.name}", self.timeout)

    async def work(self, step: Step) -> Cited:
        brief = step.sources.adopt(step.task.input)
        budget = _remaining(step.scope.ledger)
        if step.scope.filters or step.scope.verify:
            step.notices.append(f"{self.name} is a remote agent, so no scope and no --verify applies to it.")
        task = await self._delegate(step, brief.text, budget)
        answer, outcome = _answer(task), _outcome(task)
        if outcome:
            step.charge(outcome.usage)
            if outcome.stop_reason in budget.model_dump(exclude_none=True):
                raise BoundReached(str(outcome.stop_reason), work=answer)
        self._judge(step, task, outcome, answer)
        if brief.citations and not answer.citations:
            # It worked on cited text, so its markers are those that it was given.
            return await asyncio.to_thread(step.sources.checked, answer.text, step.state["query"])
        return answer

    async def _delegate(self, step: Step, text: str, budget: Budget) -> Task:
        """Like a local agent, it sees the thread's earlier turns unless it is called as a tool."""
        key, converses = f"{self.name} {self.url}", step.kind == "agent"
        earlier = remote_contexts(step.state).get(key, {}) if converses else {}
        message = new_text_message(text, role=Role.ROLE_USER, **earlier)
        request = SendMessageRequest(message=message, metadata=as_metadata(budget))
        draft = _Draft(step)
        step.metadata["url"] = self.url
        async with Exchange(self.url, self.token, step.settings) as exchange:
            try:
                async with asyncio.timeout(self.timeout):
                    await step.retrying(lambda: exchange.finish(request, draft.add))
            except TimeoutError:
                late = f"The A2A agent at {self.url} did not finish within {self.timeout:g} s."
                raise GraphcrewError(f"{late} Check it, or raise its `timeout`.") from None
        task = exchange.task
        step.metadata["task_id"] = task.id
        if converses:
            waiting = task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
            context = {"context_id": task.context_id, "task_id": task.id if waiting else None}
            step.contexts[key] = context
        return task

    def _judge(self, step: Step, task: Task, outcome: Outcome | None, answer: Cited) -> None:
        who, state = f"The A2A agent at {self.url}", task.status.state
        reason = _text(task.status.message.parts)
        if state == TaskState.TASK_STATE_INPUT_REQUIRED:
            step.fall_short([f"{who} needs more input. Give it in a follow-up."])
        elif outcome and answer.text and outcome.status in ("partial", "limit_reached", "timed_out"):
            step.fall_short([f"{who} fell short. {reason}"])
        elif state != TaskState.TASK_STATE_COMPLETED:
            ending = TaskState.Name(state).removeprefix("TASK_STATE_").lower().replace("_", " ")
            raise GraphcrewError(f"{who} ended its task as '{ending}'. {reason}".strip())
        elif outcome and outcome.status == "no_evidence":
            step.status = "no_evidence"


class _Draft:
    """Streams the remote's text as this step's. Of a remote crew's agents, one is heard at a time."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._speaker: str | None = None
        self._said, self._settled = "", ""  # All of it, and what came before this speaker.
        self._unheard: set[str] = set()
        self._is_graphcrew = False

    def add(self, update: StreamResponse) -> None:
        if event := from_metadata(update.status_update.metadata):
            self._is_graphcrew = True
            speaker = str(event.get("step_id"))
            if event.get("restart"):
                self._withdraw(speaker)
            elif event.get("type") == "text_delta":
                self._hear(speaker, _text(update.status_update.status.message.parts))
            elif event.get("type") == "agent_completed" and speaker == self._speaker:
                self._speaker = None
        elif not self._is_graphcrew and (text := _text(update.artifact_update.artifact.parts)):
            self._step.say(text)

    def _hear(self, speaker: str, text: str) -> None:
        if self._speaker is None and speaker not in self._unheard:
            self._speaker, self._settled = speaker, self._said
            text = f"\n\n{text}" if self._step.spoke else text
        if speaker == self._speaker:
            self._said += text
            self._step.say(text)
        else:
            self._unheard.add(speaker)

    def _withdraw(self, speaker: str) -> None:
        if speaker == self._speaker:
            self._speaker, self._said = None, self._settled
            self._step.unsay()
            if self._said:
                self._step.say(self._said)


def _checked(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise InputError("An A2A address must be a web address, like http://127.0.0.1:8010/a2a/handoff.")
    if address.userinfo or address.query:
        # The address is stored with the run and shown in errors.
        raise InputError("An A2A address cannot hold a password or a query. Give a secret as its token.")
    return address


def _remaining(ledger: Ledger) -> Budget:
    """What is left of the run's budgets. A remote graphcrew keeps to it."""
    tokens, calls = ledger.max_tokens, ledger.max_model_calls
    if tokens is not None and tokens <= ledger.spent.total_tokens:
        raise BoundReached("max_tokens")
    return Budget(
        max_tokens=None if tokens is None else tokens - ledger.spent.total_tokens,
        max_model_calls=None if calls is None else max(calls - ledger.spent.model_calls, 0),
    )


def _outcome(task: Task) -> Outcome | None:
    try:
        return Outcome.model_validate(from_metadata(task.metadata))
    except ValidationError:
        return None


def _answer(task: Task) -> Cited:
    """The text of the artifacts, or else of the agent's last message. Data stands in for missing text."""
    said = _text(task.status.message.parts)
    if task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
        return Cited(text=said)
    sources, texts = Sources(), []
    for artifact in task.artifacts:
        if artifact.name == CITATIONS_ARTIFACT and (data := get_data_parts(artifact.parts)):
            with suppress(ValidationError):  # Another kind of agent may use the name for its own data.
                sources = Sources.model_validate(data[0])
        else:
            texts.append(_text(artifact.parts) or _data(artifact.parts))
    if not any(texts) and task.status.state == TaskState.TASK_STATE_COMPLETED:
        replies = [message for message in task.history if message.role == Role.ROLE_AGENT]
        texts = [said or _data(task.status.message.parts) or _text(replies[-1].parts if replies else [])]
    return Cited(text="\n\n".join(filter(None, texts)), **dict(sources))


def _text(parts: Iterable[Part]) -> str:
    return "".join(get_text_parts(list(parts)))


def _data(parts: Iterable[Part]) -> str:
    """Data as JSON, and a file as its address, which is never fetched."""
    return "\n".join(
        part.url or json.dumps(MessageToDict(part.data), ensure_ascii=False)
        for part in parts
        if part.url or part.HasField("data")
    )

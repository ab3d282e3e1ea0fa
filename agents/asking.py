"""A step's calls to its model: budgeted, counted, streamed and explained when they fail."""

from collections.abc import Sequence
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from ..answers.prompts import NO_EVIDENCE
from ..errors import InputError
from ..evidence import Usage
from ..language.tokens import count_tokens
from ..models.chat.calling import prompt_tokens
from ..models.chat.replies import Reply, ending_of, parse, why_unfinished
from ..models.chat.tool_calls import ToolSpec
from .budget import REPLY_TOKENS, BoundReached
from .step import Step, StepTaker

Schema = TypeVar("Schema", bound=BaseModel)

# Of what a server may refuse, these change how the model answers.
_WORTH_SAYING = {
    "tools": "The model's server refuses tools, so they are described in the prompt, which works less well.",
    "temperature": "The model refuses the temperature setting, so its own is used.",
}


def no_model(member: StepTaker) -> InputError:
    who, own = (
        ("The swarm's router", "routing_model")
        if member.kind == "routing"
        else (f"The agent {member.name}", "model")
    )
    return InputError(f"{who} needs a model. Name one with --model, GRAPHCREW_MODEL or {own}= in Python.")


def room(step: Step, messages: Sequence[BaseMessage], tools: Sequence[ToolSpec] = ()) -> int:
    """The tokens of the context budget that this prompt leaves for passages and tool results."""
    return step.settings.context_tokens - prompt_tokens(messages, tools)


async def ask(
    step: Step,
    messages: Sequence[BaseMessage],
    *,
    tools: Sequence[ToolSpec] = (),
    schema: type[BaseModel] | None = None,
    stream: bool = False,
) -> AIMessage:
    """One call. `stream` streams the reply as the step's output. An unfinished one makes the step partial."""
    if step.model is None:
        raise no_model(step.member)
    client, settings = await step.scope.services.chat_model(step.model), step.settings
    async with step.scope.ledger.reserve(prompt_tokens(messages, tools), settings.output_tokens) as allowance:

        async def call() -> dict[str, Any]:
            draft = _Draft(step)
            made = await client.ask(
                messages,
                tools=tools,
                schema=schema,
                max_tokens=allowance,
                on_text=draft.add if stream else None,
                on_restart=draft.restart,
                run_name=step.name,
            )
            return _stored(made)

        prompt = [(message.type, message.content) for message in messages]
        reply = _restored(await step.once([prompt, tools], call), messages, tools)
        step.charge(reply.usage)
    step.notices += [_WORTH_SAYING[each] for each in reply.without if each in _WORTH_SAYING]
    if reply.retries:
        step.metadata["retries"] = step.metadata.get("retries", 0) + reply.retries
    if reply.unfinished:
        if reply.ending not in ("refusal", "filter"):
            step.metadata["truncated"] = True
        is_short_of_budget = allowance is not None and allowance < (settings.output_tokens or REPLY_TOKENS)
        if reply.ending == "length" and is_short_of_budget:
            raise BoundReached("max_tokens", work=step.sources.checked(reply.text) if stream else None)
        if reply.unfinished not in (step.error or ""):
            step.fall_short([reply.unfinished])
    return reply.message


async def decide(step: Step, messages: Sequence[BaseMessage], schema: type[Schema]) -> Schema | None:
    """One call for a structured reply; None if the reply does not fit. The trace keeps it as it came."""
    raw = str((await ask(step, messages, schema=schema)).text)
    step.metadata["raw_reply"] = step.last_reply = raw
    return parse(raw, schema)


class _Draft:
    """Holds back the start of a reply while it may still be our word for "not found", and drops that word."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._held: str | None = ""

    def add(self, text: str) -> None:
        if self._held is not None:
            self._held += text
            text = self._held
            if (start := text.lstrip()).startswith(NO_EVIDENCE):
                text = start.removeprefix(NO_EVIDENCE).lstrip(" \n.:,;-–—")
            if NO_EVIDENCE.startswith(text.strip()):
                return
            self._held = None
        self._step.say(text)

    def restart(self) -> None:
        self._held = ""
        self._step.unsay()


def _stored(reply: Reply) -> dict[str, Any]:
    """The message's own fields, and the rest under a key of ours."""
    about = {name: value for name, value in vars(reply).items() if name != "message"}
    return {
        **reply.message.model_dump(exclude={"type"}),
        "call": {**about, "usage": reply.usage.model_dump()},
    }


def _restored(stored: dict[str, Any], messages: Sequence[BaseMessage], tools: Sequence[ToolSpec]) -> Reply:
    message = AIMessage(**{name: value for name, value in stored.items() if name != "call"})
    if about := stored.get("call"):
        return Reply(message, **{**about, "usage": Usage(**about["usage"])})
    # A run that version 0.1 stored has the message alone.
    counts, ending = message.usage_metadata, ending_of(message)
    usage = Usage(
        model_calls=1,
        input_tokens=counts["input_tokens"] if counts else prompt_tokens(messages, tools),
        output_tokens=counts["output_tokens"] if counts else count_tokens(message.text),
    )
    ending = "finished" if ending == "unknown" else ending
    return Reply(message, usage, ending, why_unfinished(ending, None, is_named=True, is_empty=False))

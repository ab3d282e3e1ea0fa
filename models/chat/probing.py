"""Tries on a model what the workflows need of it, through the path that they use."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic import BaseModel

from ...errors import GraphcrewError
from ...settings import Settings
from .calling import ChatClient
from .replies import Reply
from .retrying import Retries

_LOCKER_TOOL = {
    "type": "function",
    "function": {
        "name": "locker_code",
        "description": "The code that opens a locker.",
        "parameters": {
            "type": "object",
            "properties": {"locker": {"type": "string", "description": "The locker's name."}},
            "required": ["locker"],
        },
    },
}
_ONCE = Retries(0)


class Outcome(NamedTuple):
    name: str
    ok: bool
    detail: str


class Sum(BaseModel):
    """The result of an addition."""

    total: int


async def probe(name: str, settings: Settings) -> list[Outcome]:
    """Five short calls, and one more for each way that the server refuses. One alone if that fails."""
    client = ChatClient(name, settings)

    async def outcome(title: str, trial: Callable[[ChatClient], Awaitable[str]]) -> Outcome:
        try:
            return Outcome(title, True, f"{name} {await trial(client)}")
        except GraphcrewError as error:
            return Outcome(title, False, str(error))

    try:
        first = await outcome("Model", _reply)
        if not first.ok:
            return [first]
        budget = f"GRAPHCREW_CONTEXT_TOKENS keeps prompts to {settings.context_tokens:,} tokens."
        return [
            first._replace(detail=f"{first.detail} {budget}"),
            await outcome("Streaming", _stream),
            await outcome("Tool calls", _tools),
            await outcome("Structured output", _structure),
        ]
    finally:
        await client.aclose()


def _asked(question: str) -> list[BaseMessage]:
    return [SystemMessage("You are brief."), HumanMessage(question)]


def _whole(reply: Reply) -> Reply:
    if reply.unfinished:
        raise GraphcrewError(reply.unfinished)
    if not (reply.text.strip() or reply.message.tool_calls):
        raise GraphcrewError("The model's reply was empty. Name another with --model.")
    return reply


async def _reply(client: ChatClient) -> str:
    reply = _whole(await client.ask(_asked("Reply with the one word: ready"), retries=_ONCE))
    left_out = [each for each in reply.without if each in ("temperature", "system messages")]
    return f"replies, but refuses {' and '.join(left_out)}." if left_out else "replies."


async def _stream(client: ChatClient) -> str:
    pieces: list[str] = []
    reply = _whole(await client.ask(_asked("Count from 1 to 5."), on_text=pieces.append, retries=_ONCE))
    if "streaming" in reply.without:
        return "refuses to stream, so each reply is shown when it is whole."
    if not pieces:
        return "does not stream, so each reply is shown when it is whole."
    return "streams." if reply.counted else "streams, but gives no usage, so tokens are estimated."


async def _tools(client: ChatClient) -> str:
    asked = _asked("Use the tool locker_code to find the code of the locker named north.")
    reply = _whole(await client.ask(asked, tools=[_LOCKER_TOOL], on_text=_ignore, retries=_ONCE))
    if not (calls := reply.message.tool_calls):
        raise GraphcrewError(
            "The model did not call the tool that it was asked to, so agents would go without their tools "
            "and could not search again. Name a model trained for tools, or turn them on in its server."
        )
    results = [ToolMessage("4172", tool_call_id=call["id"], name=call["name"]) for call in calls]
    asked += [reply.message, *results]
    reply = _whole(await client.ask(asked, tools=[_LOCKER_TOOL], on_text=_ignore, retries=_ONCE))
    if "tools" in reply.without:
        return "calls a tool that is described in the prompt, since its server refuses tools."
    return "calls a tool and takes its result."


async def _structure(client: ChatClient) -> str:
    asked = _asked('Add 2 and 3. Reply as JSON: {"total": the number}')
    reply = _whole(await client.ask(asked, schema=Sum, retries=_ONCE))
    if reply.parsed(Sum) is None:
        raise GraphcrewError(
            f"The model did not give the JSON that it was asked for ({reply.text[:60]!r}), so plans and "
            "handoffs would go without it. Name another with --model."
        )
    if "JSON schema" in reply.without:
        return "gives JSON that is asked for in the prompt, since its server refuses a schema."
    return "gives JSON that fits a schema."


def _ignore(text: str) -> None:
    """Agents stream their calls, so the probe does."""

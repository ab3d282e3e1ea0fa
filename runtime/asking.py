"""A step's calls to its model: budgeted, counted, streamed and explained when they fail."""

import json
import uuid
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeVar, cast

from langchain_core.language_models import GenericFakeChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM
from pydantic import BaseModel, SecretStr

from ..answers.writing import NO_EVIDENCE
from ..errors import GraphcrewError, InputError, UnreachableError
from ..evidence import Usage
from ..language.tokens import count_tokens
from ..models.chat import SHORTEST_KEY, explain_model_error, request_options
from .budget import REPLY_TOKENS, BoundReached
from .member import Member
from .step import Step, is_transient
from .threads import in_own_thread, only_blocks

Schema = TypeVar("Schema", bound=BaseModel)
ToolSpec = dict[str, Any]

_TOKENS_AROUND_A_MESSAGE = 4
_FAKE_STREAM = GenericFakeChatModel._stream


def no_model(member: Member) -> InputError:
    who, own = (
        ("The swarm's router", "routing_model")
        if member.kind == "routing"
        else (f"The agent {member.name}", "model")
    )
    return InputError(f"{who} needs a model. Name one with --model, GRAPHCREW_MODEL or {own}= in Python.")


def prompt_tokens(messages: Sequence[BaseMessage], tools: Sequence[ToolSpec] = ()) -> int:
    calls = [call for message in messages for call in getattr(message, "tool_calls", ())]
    texts = [*(message.text for message in messages), *map(json.dumps, [*tools, *calls])]
    return sum(count_tokens(text) + _TOKENS_AROUND_A_MESSAGE for text in texts)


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
    """One call. `stream` streams the reply as the step's output."""
    if (named := step.model) is None:
        raise no_model(step.member)
    model = await step.scope.services.chat_model(named)
    settings, input_tokens = step.settings, prompt_tokens(messages, tools)
    async with step.scope.ledger.reserve(input_tokens, settings.output_tokens) as allowance:
        bound: Runnable[LanguageModelInput, AIMessage] = model
        if tools:
            try:
                bound = model.bind_tools(tools)
            except NotImplementedError:
                raise InputError(
                    f"The model of {step.name} cannot call tools. Give it one that can."
                ) from None
        if isinstance(named, str):
            bound = bound.bind(
                **request_options(named, settings, allowance, _json_schema(schema) if schema else None)
            )
        elif schema:
            with suppress(NotImplementedError):  # Every such prompt also asks for the form in words.
                bound = model.bind_tools([schema], tool_choice="any")
        # LangChain's stock model for tests loses its tool calls when it streams.
        streams = stream and not (tools and getattr(type(model), "_stream", None) is _FAKE_STREAM)
        if streams and getattr(model, "stream_usage", False) is None:
            bound = bound.bind(stream_usage=True)  # `ChatOpenAI` asks for it only at OpenAI's own address.
        # Studio's chat view shows every call that is not tagged.
        config = RunnableConfig(run_name=step.name, tags=[] if stream else [TAG_NOSTREAM])

        async def attempt() -> AIMessage:
            if only_blocks(model):
                return await in_own_thread(lambda: bound.invoke(messages, config))
            return await (
                _stream(step, bound, messages, config) if streams else bound.ainvoke(messages, config)
            )

        async def call() -> dict[str, Any]:
            try:
                made = await step.retrying(attempt)
            except Exception as error:
                if isinstance(named, str):
                    raise GraphcrewError(explain_model_error(error, named, settings)) from error
                if (masked := _without_own_keys(model, str(error))) != str(error):
                    raise (UnreachableError if is_transient(error) else GraphcrewError)(masked) from None
                raise
            for tool_call in made.tool_calls:
                tool_call["id"] = tool_call["id"] or f"call_{uuid.uuid4().hex}"
            return made.model_dump(exclude={"type"})

        prompt = [(message.type, message.content) for message in messages]
        reply = AIMessage(**await step.once([prompt, tools], call))
        counted = reply.usage_metadata
        usage = Usage(
            model_calls=1,
            input_tokens=counted["input_tokens"] if counted else input_tokens,
            output_tokens=counted["output_tokens"] if counted else count_tokens(reply.text),
        )
        step.charge(usage)
    if reply.response_metadata.get("finish_reason") == "length":
        step.metadata["truncated"] = True
        if allowance is not None and allowance < (settings.output_tokens or REPLY_TOKENS):
            raise BoundReached("max_tokens", work=step.sources.checked(reply.text) if stream else None)
    return reply


async def decide(step: Step, messages: Sequence[BaseMessage], schema: type[Schema]) -> Schema | None:
    """One call for a structured reply; None if the reply does not fit. The trace keeps it as it came."""
    reply = await ask(step, messages, schema=schema)
    raw = json.dumps(reply.tool_calls[0]["args"]) if reply.tool_calls else reply.text
    step.metadata["raw_reply"] = raw
    # Models put their thinking, a code fence or a remark around what they were asked for.
    said = raw.rpartition("</think>")[2]
    try:
        return schema.model_validate(json.JSONDecoder(strict=False).raw_decode(said, said.index("{"))[0])
    except (ValueError, RecursionError):
        return None


def _without_own_keys(model: object, text: str) -> str:
    """A model that was given as an object has keys that the settings know nothing of."""
    for value in getattr(model, "__dict__", {}).values():
        if isinstance(value, SecretStr) and len(key := value.get_secret_value()) >= SHORTEST_KEY:
            text = text.replace(key, "***")
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Runnable):  # What `bind` or `with_fallbacks` wraps.
                text = _without_own_keys(inner, text)
    return text


def _json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return {"title": schema.__name__, **convert_to_openai_tool(schema)["function"]["parameters"]}


async def _stream(
    step: Step,
    model: Runnable[LanguageModelInput, AIMessage],
    messages: Sequence[BaseMessage],
    config: RunnableConfig,
) -> AIMessage:
    chunks: list[AIMessage] = []
    held: str | None = ""  # The start of the reply, while it may still be our word for "not found".
    async with aclosing(cast(Any, model.astream(messages, config))) as stream:
        async for chunk in stream:
            chunks.append(chunk)
            text = chunk.text
            if held is not None:
                held += text
                if NO_EVIDENCE.startswith(held.strip()):
                    continue
                text, held = held, None
            if text:
                step.say(str(text))
    if not isinstance(chunks[0], AIMessageChunk):
        return chunks[0]  # A model that cannot stream yields its whole reply.
    whole = add_ai_message_chunks(*cast(list[AIMessageChunk], chunks))
    return cast(AIMessage, message_chunk_to_message(whole))

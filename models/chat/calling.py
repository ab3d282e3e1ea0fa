"""The one path of every call to a chat model: retries, stepping down, thinking, endings and usage."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, NoReturn, TypeVar, cast
from weakref import WeakKeyDictionary

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import RunnableConfig

from ...errors import GraphcrewError, InputError
from ...evidence import Usage
from ...language.tokens import count_tokens
from ...settings import Settings
from ..threads import in_own_thread, only_blocks
from .exchange import ECHO, Exchange, current_exchange
from .factory import connect, disconnect
from .failures import Failure, ModelFailure, explain, read_failure, without_own_keys
from .providers import check_embedding_name, read_name
from .replies import Reply, ending_of, why_unfinished
from .requests import Request, Schema, Wanted, packages_of
from .retrying import Retries
from .thinking import CLOSING, Answer, may_think_inline
from .tool_calls import ToolSpec, calls_in_words, new_call_id, renamed_calls, renamed_tools

T = TypeVar("T")
OnText = Callable[[str], None]

_TOKENS_AROUND_A_MESSAGE = 4
_NOT_FOR_STUDIO = "nostream"  # LangGraph's tag for a call that its `messages` stream leaves out.
# Integrations whose streams always end with a reason. Other models, such as users' own, may give none.
_GIVE_A_REASON = {f"langchain_{name}" for name in ("openai", "anthropic", "google_genai", "ollama")}


def prompt_tokens(messages: Sequence[BaseMessage], tools: Sequence[ToolSpec] = ()) -> int:
    calls = [call for message in messages for call in getattr(message, "tool_calls", ())]
    texts = [*(message.text for message in messages), *map(json.dumps, [*tools, *calls])]
    return sum(count_tokens(text) + _TOKENS_AROUND_A_MESSAGE for text in texts)


class ChatClient:
    """A model, by name or as an object. It connects on first use, and remembers what its server refuses."""

    def __init__(self, model: str | BaseChatModel, settings: Settings) -> None:
        self._given = model
        self._settings = settings
        self._named = read_name(model, settings) if isinstance(model, str) else None
        # An object has the retries of its own SDK besides.
        self._retries = Retries(settings.model_retries if self._named else settings.step_retries)
        self._refused: set[str] = set()
        name = model if isinstance(model, str) else getattr(model, "model_name", getattr(model, "model", ""))
        self._name = str(name)
        self._thinks = may_think_inline(self._name)
        self._thinks_untagged: bool | None = None  # Until a reply has shown it.
        # A model's connections belong to the event loop that opened them.
        self._models: WeakKeyDictionary[asyncio.AbstractEventLoop, BaseChatModel] = WeakKeyDictionary()

    async def ask(
        self,
        messages: Sequence[BaseMessage],
        *,
        tools: Sequence[ToolSpec] = (),
        schema: Schema | None = None,
        max_tokens: int | None = None,
        on_text: OnText | None = None,
        on_restart: Callable[[], None] | None = None,
        run_name: str | None = None,
        retries: Retries | None = None,
    ) -> Reply:
        """One reply, which may be `unfinished`. With `on_text` it is streamed, and `on_restart` voids the
        text so far. Raises a one-line GraphcrewError, or the error of a model given as an object."""
        model = await self.connect()
        wanted = Wanted(messages, tools, schema, max_tokens, stream=on_text is not None)
        policy, refused = retries or self._retries, set(self._refused)
        draft, wasted, made = _Draft(on_text, on_restart), Usage(), 0
        while True:
            try:
                request = Request(wanted, model, self._named, self._settings, refused)
            except NotImplementedError:
                whose = f"of {run_name}" if run_name else self._name
                raise InputError(f"The model {whose} cannot call tools. Give it one that can.") from None
            try:
                reply = await policy.attempt(lambda: self._send(request, draft, run_name))  # noqa: B023
            except GraphcrewError:
                raise
            except Exception as error:
                failure = read_failure(error)
                if feature := request.blamed(failure):
                    refused.add(feature)
                    draft.restart()
                    continue
                if (delay := policy.delay(failure, made)) is None:
                    draft.restart()
                    self._fail(error, failure, model)
            else:
                # Only a way that has worked is kept: the refusal may have been about something else.
                self._refused |= refused
                is_broken = reply.ending in ("unknown", "error")
                if not is_broken or (delay := policy.delay(Failure("broken", ""), made)) is None:
                    return replace(reply, usage=reply.usage + wasted, retries=made, without=sorted(refused))
                wasted += reply.usage.model_copy(update={"model_calls": 0})
            draft.restart()
            made += 1
            await policy.pause(delay)

    async def embed(self, texts: list[str], retries: Retries | None = None) -> Any:
        """OpenAI's own reply: LangChain's embeddings class drops the usage."""
        named = self._named
        assert named
        check_embedding_name(named)
        model = await self.connect()
        embeddings = cast(Any, model).root_async_client.embeddings
        policy, made = retries or self._retries, 0
        while True:
            try:
                return await policy.attempt(
                    lambda: self._timed(embeddings.create(model=named.model, input=texts))
                )
            except GraphcrewError:
                raise
            except Exception as error:
                failure = read_failure(error)
                if (delay := policy.delay(failure, made)) is None:
                    self._fail(error, failure, model)
            made += 1
            await policy.pause(delay)

    async def aclose(self) -> None:
        """Close this loop's connections. A later call opens them again."""
        if model := self._models.pop(asyncio.get_running_loop(), None):
            await disconnect(model)

    async def connect(self) -> BaseChatModel:
        """The model for this loop. It makes no call."""
        if not isinstance(self._given, str):
            return self._given
        assert self._named
        if (loop := asyncio.get_running_loop()) not in self._models:
            self._models.setdefault(loop, await asyncio.to_thread(connect, self._named, self._settings))
        return self._models[loop]

    def _fail(self, error: Exception, failure: Failure, model: BaseChatModel) -> NoReturn:
        if self._named:
            message = explain(failure, self._named, self._settings, model)
        elif (message := without_own_keys(model, str(error))) == str(error):
            raise error
        # The cause tells a worker that the step may succeed later.
        raise ModelFailure(message, failure.kind) from (ConnectionError() if failure.is_transient else None)

    def _patience(self) -> float | None:
        return self._settings.model_timeout if self._named else None

    async def _timed(self, call: Awaitable[T]) -> T:
        async with asyncio.timeout(self._patience()):
            return await call

    async def _send(self, request: Request, draft: "_Draft", run_name: str | None) -> Reply:
        exchange = Exchange([self._echo(each, request) for each in request.messages if each.type == "ai"])
        expected = may_think_inline(self._name) if self._thinks_untagged is None else self._thinks_untagged
        answer = Answer(expected, quoted=any(CLOSING in each.text for each in request.messages))
        is_shown = request.wanted.stream and not (self._thinks or request.tools_in_words)
        config = RunnableConfig(tags=[] if is_shown else [_NOT_FOR_STUDIO])
        if run_name:
            config["run_name"] = run_name
        token = current_exchange.set(exchange)
        try:
            if request.streams and not only_blocks(request.model):
                message, must_end = await self._stream(request, config, answer, exchange, draft)
            else:
                message, must_end = await self._invoke(request, config), False
                answer.add(message.text)
        finally:
            current_exchange.reset(token)
        reply = self._read(request, message, answer, exchange, must_end)
        if request.streams and reply.text and not request.tools_in_words:
            draft.say(answer.rest())
        return reply

    def _echo(self, message: BaseMessage, request: Request) -> dict[str, Any]:
        # With tools, DeepSeek wants the field on every earlier turn, even one that it did not write.
        is_needed = request.wanted.tools and self._named and self._named.model.startswith("deepseek-")
        least = {"reasoning_content": ""} if is_needed and "tool history" not in request.refused else {}
        return least | dict(message.additional_kwargs.get(ECHO, {}))

    async def _invoke(self, request: Request, config: RunnableConfig) -> AIMessage:
        runnable, messages = request.runnable, request.messages
        try:
            if only_blocks(request.model):
                made = await self._timed(in_own_thread(lambda: runnable.invoke(messages, config)))
            else:
                made = await self._timed(runnable.ainvoke(messages, config))
        except ValueError as error:
            if "content filter being triggered" not in str(error):
                raise
            return AIMessage("", response_metadata={"finish_reason": "content_filter"})  # From Azure's class.
        return cast(AIMessage, made["raw"] if isinstance(made, dict) else made)

    async def _stream(
        self, request: Request, config: RunnableConfig, answer: Answer, exchange: Exchange, draft: "_Draft"
    ) -> tuple[AIMessage, bool]:
        """The whole message, and whether it should have come with a reason for ending."""
        chunks: list[Any] = []
        loop, patience, model = asyncio.get_running_loop(), self._patience(), request.model
        is_said = not request.tools_in_words  # Or else the text may be a call.
        stream = cast(Any, request.runnable.astream(request.messages, config))
        try:
            # The connection's own timeout is not enough, as a stalled server may go on sending comments.
            async with asyncio.timeout(patience) as clock, aclosing(stream):
                async for chunk in stream:
                    if patience:
                        clock.reschedule(loop.time() + patience)
                    chunks.append(chunk)
                    answer.expected = answer.expected and not exchange.reasons_apart
                    if text := chunk.text:
                        void, shown = answer.add(str(text))
                        if void:
                            draft.restart()
                        if is_said:
                            draft.say(shown)
        except IncompleteStreamError:
            must_end = True
        except ValueError as error:
            if chunks or "No generation chunks" not in str(error):
                raise
            must_end = True
        else:
            gives_one = bool(packages_of(model) & _GIVE_A_REASON) or "Bedrock" in type(model).__name__
            must_end = gives_one and getattr(model, "require_finish_signal", None) is not False
        if chunks and not isinstance(chunks[0], AIMessageChunk):
            return chunks[0], False  # A model that cannot stream yields its whole reply.
        whole = add_ai_message_chunks(*chunks or [AIMessageChunk(content="")])
        if isinstance(whole.content, list):  # Anthropic refuses an empty block that is sent back.
            whole.content = [block for block in whole.content if block != ""]
        return cast(AIMessage, message_chunk_to_message(whole)), must_end

    def _read(
        self, request: Request, message: AIMessage, answer: Answer, exchange: Exchange, must_end: bool
    ) -> Reply:
        wanted, ending = request.wanted, ending_of(message)
        ending = "finished" if ending == "unknown" and not must_end else ending
        counts = message.usage_metadata
        if counts and counts["input_tokens"]:
            tokens = counts["input_tokens"], counts["output_tokens"]
        else:
            counts, said = None, prompt_tokens([message]) - _TOKENS_AROUND_A_MESSAGE
            tokens = prompt_tokens(wanted.messages, wanted.tools), said

        text = answer.text
        if ending != "finished" and answer.expected and not (answer.thought or exchange.reasons_apart):
            text = ""  # It was cut off in mid-thought.
        self._thinks = self._thinks or answer.thought
        if answer.thought_untagged:
            self._thinks_untagged = True
        elif self._thinks_untagged is None and ending == "finished" and message.text and not wanted.schema:
            self._thinks_untagged, self._thinks = False, answer.thought

        calls = [{**call, "id": call["id"] or new_call_id()} for call in message.tool_calls]
        if wanted.schema and calls and not wanted.tools:
            text, calls = json.dumps(calls[0]["args"]), []
        elif request.tools_in_words and not calls:
            calls = [dict(call) for call in calls_in_words(text, renamed_tools(wanted.tools, request.names))]
            text = "" if calls else text
        update: dict[str, Any] = {"tool_calls": calls}
        if ending != "finished":  # LangChain completes cut-off arguments, so they would pass for whole ones.
            update = {"tool_calls": [], "invalid_tool_calls": []}
        if text != message.text:
            update["content"] = _with_text(message.content, text)
        if exchange.received:
            update["additional_kwargs"] = {**message.additional_kwargs, ECHO: exchange.received}
        own_names = {sent: own for own, sent in request.names.items()}
        return Reply(
            message=renamed_calls(message.model_copy(update=update), own_names),
            usage=Usage(model_calls=1, input_tokens=tokens[0], output_tokens=tokens[1]),
            ending=ending,
            unfinished=why_unfinished(ending, request.limit, bool(self._named), not (text or calls)),
            counted=bool(counts),
        )


class _Draft:
    """The text that a call has streamed to its caller."""

    def __init__(self, on_text: OnText | None, on_restart: Callable[[], None] | None) -> None:
        self._on_text = on_text
        self._on_restart = on_restart
        self._begun = False

    def say(self, text: str) -> None:
        if text and self._on_text:
            self._begun = True
            self._on_text(text)

    def restart(self) -> None:
        if self._begun and self._on_restart:
            self._on_restart()
        self._begun = False


def _with_text(content: str | list[Any], text: str) -> str | list[Any]:
    """Other blocks stay, since they may hold signatures."""
    blocks = [] if isinstance(content, str) else content
    others = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    return [*others, *([{"type": "text", "text": text}] if text else [])] if others else text

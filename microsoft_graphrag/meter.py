"""Model calls that are counted and kept under a cap on tokens."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from langchain_core.messages import convert_to_messages
from numpy.typing import NDArray

from ..errors import GraphcrewError, InputError, UnreachableError
from ..evidence import Usage
from ..models.chat.calling import ChatClient
from ..models.chat.failures import ModelFailure, read_failure
from ..models.chat.replies import Reply
from ..models.chat.requests import ANY_OBJECT
from ..models.chat.retrying import Retries
from ..settings import Settings
from .costs import TokenLimitError
from .loops import background_loop

Messages = Sequence[dict[str, str]]
T = TypeVar("T")

REPLY_TOKENS = 4_000
RATE_LIMIT_RETRIES = 12
# A chat template adds role markers, and on some local servers a system prompt of its own.
_TEMPLATE_TOKENS = 200
# The faults that every call would meet.
_FATAL: dict[str, type[GraphcrewError]] = {
    "key": InputError,
    "missing": InputError,
    "protocol": InputError,
    "quota": GraphcrewError,
    "rate_limit": GraphcrewError,
    "unreachable": UnreachableError,
}


class CallFailed(Exception):
    """One call gave nothing usable. Others may still succeed."""


class Clients:
    """The chat and embedding models. Meters that share them share what their servers have refused."""

    def __init__(self, settings: Settings) -> None:
        self.chat = ChatClient(str(settings.model), settings)
        self.embedding = ChatClient(str(settings.embedding_model), settings)


class Meter:
    """Sends calls from any number of threads. After a fault that every call would meet, it sends no more.

    A call first reserves the most that it could cost, so calls in flight can never pass `cap` together.
    """

    def __init__(self, settings: Settings, cap: int | None = None, clients: Clients | None = None) -> None:
        self.usage = Usage()
        self.stopped: GraphcrewError | None = None
        self.settings = settings
        self._clients = clients or Clients(settings)
        self._cap = cap
        self._reserved = 0
        self._unreported = 0
        self._stopping = threading.Lock()
        self._ended, self._settled = asyncio.Event(), asyncio.Event()

    def complete(self, messages: Messages, response_format: dict[str, Any] | None = None) -> str:
        """The chat model's reply. Raises CallFailed, or a GraphcrewError once the meter has stopped."""
        settings, limit, schema = self.settings, None, None
        if self._cap is not None:
            limit = settings.output_tokens or min(REPLY_TOKENS, settings.context_tokens // 2)
        if response_format:
            schema = response_format.get("json_schema", {}).get("schema", ANY_OBJECT)
        prompt = [message["content"] for message in messages] + [str(response_format or "")]
        attempts = _Attempts(self, _most_tokens(prompt) + _TEMPLATE_TOKENS + (limit or 0))
        asked = convert_to_messages(messages)
        reply = self._run(self._clients.chat.ask(asked, schema=schema, max_tokens=limit, retries=attempts))
        if reply.unfinished:
            raise CallFailed(reply.unfinished)
        return reply.text.encode(errors="replace").decode()

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """The named embedding model's vectors, one row for each text."""
        reply = self._run(self._clients.embedding.embed(texts, _Attempts(self, _most_tokens(texts))))
        rows = sorted(reply.data, key=lambda row: row.index or 0)  # Gemini leaves out an index of 0.
        if len(rows) != len(texts):
            name = self.settings.embedding_model
            raise CallFailed(f"The model {name} returned {len(rows)} vectors for {len(texts)} texts.")
        return np.array([row.embedding for row in rows], np.float32)

    def stop(self, reason: GraphcrewError) -> GraphcrewError:
        """Let the calls in flight finish, and refuse all others. Returns the first reason given."""
        with self._stopping:
            self.stopped = self.stopped or reason
        for event in (self._ended, self._settled):
            background_loop("graphrag-calls").call_soon_threadsafe(event.set)
        return self.stopped

    async def attempt(self, send: Callable[[], Awaitable[T]], most: int) -> T:
        await self._reserve(most)
        usage, unreported = None, most  # A call that timed out or broke off may still be billed.
        try:
            reply = await send()
            usage = _reported_usage(reply)
            return reply
        except Exception as error:
            failure = read_failure(error)
            if failure.status or failure.kind == "unreachable":
                unreported = 0
            raise
        finally:
            self._reserved -= most
            self._unreported += 0 if usage else unreported
            self.usage += usage or Usage(model_calls=bool(unreported))
            self._settled.set()

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), seconds)

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(call, background_loop("graphrag-calls")).result()
        except ModelFailure as error:
            if fatal := _FATAL.get(error.kind):
                raise self.stop(fatal(str(error))) from None
            raise CallFailed(str(error)) from None
        except GraphcrewError as error:
            raise self.stop(error) from None

    async def _reserve(self, most: int) -> None:
        while not self.stopped:
            spent = self.usage.total_tokens + self._unreported
            if self._cap is None or spent + self._reserved + most <= self._cap:
                self._reserved += most
                return
            if self._reserved:
                self._settled.clear()
                await self._settled.wait()
            else:
                self.stop(TokenLimitError(self._cap, spent, most))
        raise self.stopped


class _Attempts(Retries):
    """One call's attempts. A build sends many calls, so it waits longer for a rate limit to lift."""

    def __init__(self, meter: Meter, most: int) -> None:
        super().__init__(meter.settings.model_retries, when_rate_limited=RATE_LIMIT_RETRIES)
        self._meter = meter
        self._most = most

    async def attempt(self, send: Callable[[], Awaitable[T]]) -> T:
        return await self._meter.attempt(send, self._most)

    async def pause(self, seconds: float) -> None:
        await self._meter.pause(seconds)


def _reported_usage(reply: Any) -> Usage | None:
    """None for a server that reports no usage, or only zeros."""
    if isinstance(reply, Reply):
        return reply.usage if reply.counted else None
    tokens = reply.usage and reply.usage.prompt_tokens
    return Usage(model_calls=1, input_tokens=tokens) if tokens else None


def _most_tokens(texts: list[str]) -> int:
    """No tokenizer makes more tokens than the text has bytes, apart from a few markers."""
    return sum(len(text.encode(errors="replace")) + 8 for text in texts)

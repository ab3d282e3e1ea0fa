"""Model calls that are counted, retried and kept under a cap on tokens."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import httpx
import numpy as np
import openai
import tenacity
from numpy.typing import NDArray

from ...errors import GraphcrewError, InputError, UnreachableError
from ...evidence import Usage
from ...models.chat import AZURE_PREFIX, chat_model, explain_model_error, reply_limit, request_options
from ...settings import Settings
from .costs import TokenLimitError

Messages = Sequence[dict[str, str]]
T = TypeVar("T")

REPLY_TOKENS = 4_000
RATE_LIMIT_RETRIES = 12
_BACKOFF = tenacity.wait_exponential(multiplier=0.1, max=60) + tenacity.wait_random(0, 0.1)
_LONGEST_WAIT = 120
# A chat template adds role markers, and on some local servers a system prompt of its own.
_TEMPLATE_TOKENS = 200


class CallFailed(Exception):
    """One call gave nothing usable. Others may still succeed."""


class Meter:
    """Sends calls from any number of threads. After a fault that every call would meet, it sends no more.

    A call first reserves the most that it could cost, so calls in flight can never pass `cap` together.
    """

    def __init__(self, settings: Settings, cap: int | None = None) -> None:
        self.usage = Usage()
        self.stopped: GraphcrewError | None = None
        self._settings = settings.model_copy(update={"model_retries": 0})
        self._retries = settings.model_retries
        self._cap = cap
        self._reserved = 0
        self._unreported = 0
        self._changed = threading.Condition()
        self._clients: dict[str, Any] = {}

    def complete(self, messages: Messages, response_format: dict[str, Any] | None = None) -> str:
        """The chat model's reply. Raises CallFailed, or a GraphcrewError once the meter has stopped."""
        name, settings = str(self._settings.model), self._settings
        limit = None
        if self._cap is not None or reply_limit(name, settings):
            limit = settings.output_tokens or min(REPLY_TOKENS, settings.context_tokens // 2)
        body = request_options(name, settings, limit)["extra_body"]
        if response_format:
            body["response_format"] = response_format

        def send() -> tuple[Any, Usage | None]:
            reply = self._client(name).invoke(list(messages), extra_body=body)
            counts = reply.usage_metadata
            return reply, counts and _one_call(counts["input_tokens"], counts["output_tokens"])

        prompt = [message["content"] for message in messages] + [str(response_format or "")]
        reply = self._call(name, send, _most_tokens(prompt) + _TEMPLATE_TOKENS + (limit or 0))
        if reply.response_metadata.get("finish_reason") == "length":
            raise CallFailed("The reply was cut off at its length limit. Raise GRAPHCREW_OUTPUT_TOKENS.")
        return str(reply.text).encode(errors="replace").decode()

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """The named embedding model's vectors, one row for each text."""
        name = str(self._settings.embedding_model)

        def send() -> tuple[Any, Usage | None]:
            # LangChain's own embeddings class drops the usage.
            embeddings = self._client(name).root_client.embeddings
            reply = embeddings.create(model=name.removeprefix(AZURE_PREFIX), input=texts)
            return reply, reply.usage and _one_call(reply.usage.prompt_tokens, 0)

        rows = sorted(self._call(name, send, _most_tokens(texts)).data, key=lambda row: row.index)
        if len(rows) != len(texts):
            raise CallFailed(f"The model {name} returned {len(rows)} vectors for {len(texts)} texts.")
        return np.array([row.embedding for row in rows], np.float32)

    def stop(self, reason: GraphcrewError) -> GraphcrewError:
        """Let the calls in flight finish, and refuse all others. Returns the first reason given."""
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()
            return self.stopped

    def _client(self, name: str) -> Any:
        with self._changed:
            if name not in self._clients:
                self._clients[name] = chat_model(name, self._settings)
            return self._clients[name]

    def _call(self, name: str, send: Callable[[], tuple[T, Usage | None]], most: int) -> T:
        retrying = tenacity.Retrying(retry=self._worth_retrying, wait=_delay, sleep=self._sleep, reraise=True)
        try:
            return cast(T, retrying(self._attempt, send, most))
        except GraphcrewError:
            raise
        except Exception as error:
            cause = explain_model_error(error, name, self._settings)
            if getattr(error, "status_code", None) in (401, 403, 404):
                raise self.stop(InputError(cause)) from None
            if isinstance(error, openai.RateLimitError):
                raise self.stop(GraphcrewError(cause)) from None
            if isinstance(error, openai.APIConnectionError) and _never_sent(error):
                raise self.stop(UnreachableError(cause)) from None
            raise CallFailed(cause) from None

    def _attempt(self, send: Callable[[], tuple[T, Usage | None]], most: int) -> T:
        self._reserve(most)
        usage, unreported = None, most  # A call that timed out or broke off may still be billed.
        try:
            reply, usage = send()
            return reply
        except openai.APIError as error:
            if isinstance(error, openai.APIStatusError) or _never_sent(error):
                unreported = 0
            raise
        finally:
            with self._changed:
                self._reserved -= most
                self._unreported += 0 if usage else unreported
                self.usage += usage or Usage(model_calls=bool(unreported))
                self._changed.notify_all()

    def _reserve(self, most: int) -> None:
        with self._changed:
            while not self.stopped:
                spent = self.usage.total_tokens + self._unreported
                if self._cap is None or spent + self._reserved + most <= self._cap:
                    self._reserved += most
                    return
                if self._reserved:
                    self._changed.wait()
                else:
                    self.stop(TokenLimitError(self._cap, spent, most))
            raise self.stopped

    def _worth_retrying(self, state: tenacity.RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        if isinstance(error, openai.RateLimitError):
            return error.code != "insufficient_quota" and state.attempt_number <= RATE_LIMIT_RETRIES
        passing = isinstance(error, openai.APIConnectionError | openai.InternalServerError)
        return passing and state.attempt_number <= self._retries

    def _sleep(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)


def _one_call(input_tokens: int, output_tokens: int) -> Usage | None:
    """None for a server that reports no usage, or only zeros."""
    if not input_tokens:
        return None
    return Usage(model_calls=1, input_tokens=input_tokens, output_tokens=output_tokens)


def _most_tokens(texts: list[str]) -> int:
    """No tokenizer makes more tokens than the text has bytes, apart from a few markers."""
    return sum(len(text.encode(errors="replace")) + 8 for text in texts)


def _never_sent(error: BaseException | None) -> bool:
    while error and not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        error = error.__cause__
    return error is not None


def _delay(state: tenacity.RetryCallState) -> float:
    """An exponential backoff, or the server's Retry-After if that is longer."""
    error = state.outcome and state.outcome.exception()
    asked = 0.0
    if isinstance(error, openai.APIStatusError):
        with suppress(ValueError):
            asked = float(error.response.headers.get("retry-after", 0))
    return max(_BACKOFF(state), min(asked, _LONGEST_WAIT))

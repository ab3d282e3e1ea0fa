"""The dialects of OpenAI's chat completions, mended between the socket and the SDK.

LangChain's OpenAI models take only OpenAI's own dialect. They drop tool calls that have no index, crash on
chunks that have no delta, and lose the fields that Gemini, DeepSeek and OpenRouter need to have sent back.
"""

import json
import math
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import httpx

from ..certificates import certificates
from .exchange import Exchange, current_exchange

# A chunk costs the SDK and LangChain the same however short it is, so runs of text are gathered: after a
# reply's first chunks, to what an eye can follow, and further while many streams are open.
_FIRST_CHUNKS = 8
_GATHERING_SECONDS = 0.05
BUSY_STREAMS = 16
_BUSY_SECONDS = 0.2
# On each call the pool takes time by the square of the idle connections that it may keep, 100 by default.
_CONNECTIONS = httpx.Limits(max_connections=1000, max_keepalive_connections=20)
_OF_THE_OLD_BODY = ("content-length", "content-encoding", "transfer-encoding")

Json = dict[str, Any]


class MendingClient(httpx.AsyncClient):
    """For a model's `http_async_client`. Requests outside an `Exchange` pass untouched."""

    def __init__(self) -> None:
        super().__init__(limits=_CONNECTIONS, verify=certificates(), follow_redirects=True)
        self._streams: set[_Stream] = set()

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        exchange = current_exchange.get()
        if exchange is None or not request.url.path.endswith("/chat/completions"):
            return await super().send(request, **options)
        response = await super().send(_with_echoes(request, exchange), **options)
        if not response.is_success:
            return response
        headers = _headers(response.headers)
        if options.get("stream"):
            stream = _Stream(response, _Mender(exchange), self._streams)
            return httpx.Response(response.status_code, headers=headers, stream=stream, request=request)
        whole = _json_object(response.content)
        if whole is None or not (whole.get("choices") or whole.get("error")):
            raise httpx.UnsupportedProtocol("The reply is not a chat completion.")
        for choice in whole.get("choices") or ():
            _Mender(exchange).mend(choice.setdefault("message", {}))
        headers["content-type"] = "application/json"
        body = json.dumps(whole).encode()
        return httpx.Response(response.status_code, headers=headers, content=body, request=request)


def _with_echoes(request: httpx.Request, exchange: Exchange) -> httpx.Request:
    if not any(exchange.to_send):
        return request
    body = json.loads(request.content)
    said = [message for message in body["messages"] if message["role"] == "assistant"]
    for message, echo in zip(said, exchange.to_send, strict=False):
        message.update({name: value for name, value in echo.items() if name != "tool_calls"})
        for call in message.get("tool_calls", ()):
            call.update(echo.get("tool_calls", {}).get(call["id"], {}))
    return httpx.Request(
        request.method,
        request.url,
        headers=_headers(request.headers),
        content=json.dumps(body).encode(),
        extensions=request.extensions,
    )


class _Mender:
    """Mends one reply's message, or its deltas in turn, and takes from it what must be sent back."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._ids: list[str] = []
        self._places: dict[object, int] = {}

    def mend(self, message: Json) -> None:
        echo = self._exchange.received
        message["role"] = "assistant"
        if isinstance(blocks := message.get("content"), list):  # Mistral's, with thinking among them.
            message["content"] = "".join(each["text"] for each in blocks if each.get("type") == "text")
        if message.pop("reasoning", None) or message.get("reasoning_content"):
            self._exchange.reasons_apart = True
        if isinstance(reasoning := message.pop("reasoning_content", None), str):
            echo["reasoning_content"] = echo.get("reasoning_content", "") + reasoning
        for detail in message.pop("reasoning_details", None) or ():
            _add_detail(echo.setdefault("reasoning_details", []), detail)
        if extra := message.pop("extra_content", None):
            echo["extra_content"] = extra
        for call in message.get("tool_calls") or ():
            self._mend_call(call)

    def _mend_call(self, call: Json) -> None:
        function = call["function"] = call.get("function") or {}
        index, given = call.get("index"), call.get("id")
        # Gemini gives no index, or 0 for every call. Others repeat the name in every piece of one call.
        is_repeat = given in self._ids and index in self._places
        if not self._ids or (function.get("name") and not is_repeat):
            self._places[index] = len(self._ids)
            self._ids.append(given if given and given not in self._ids else f"call_{uuid.uuid4().hex}")
            call.update(id=self._ids[-1], type="function")
        else:
            call["id"] = function["name"] = None
        call["index"] = self._places.get(index, len(self._ids) - 1)
        if isinstance(function.get("arguments"), dict):
            function["arguments"] = json.dumps(function["arguments"])
        if extra := call.pop("extra_content", None):
            calls = self._exchange.received.setdefault("tool_calls", {})
            calls[self._ids[call["index"]]] = {"extra_content": extra}


def _add_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams one block of reasoning in pieces, and its signature is of the whole."""
    last = details[-1] if details else {}
    if piece.get("type") == last.get("type") == "reasoning.text" and piece.get("index") == last.get("index"):
        text = (last.get("text") or "") + (piece.get("text") or "")
        last.update({name: value for name, value in piece.items() if value}, text=text)
    else:
        details.append(piece)


class _Stream(httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response, mender: _Mender, open_streams: set["_Stream"]) -> None:
        self._response = response
        self._mender = mender
        self._open = open_streams
        self._open.add(self)

    async def aclose(self) -> None:
        self._open.discard(self)
        await self._response.aclose()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held, sent, last, usage = "", 0, -math.inf, None
        async for chunk in self._chunks():
            # Some servers give the total so far in each chunk, and LangChain would add them up.
            usage = chunk.pop("usage", None) or usage
            for choice in chunk.get("choices") or ():
                choice["delta"] = choice.get("delta") or {}  # Azure's filter results have none.
                self._mender.mend(choice["delta"])
            text = _text_alone(chunk)
            if text is not None and time.monotonic() < last + self._gap(text, sent):
                held += text
                continue
            if text is not None:
                yield _text_event(held + text)
            else:
                yield (_text_event(held) if held else b"") + _event(chunk)
            held, sent, last = "", sent + 1, time.monotonic()
        if held:
            yield _text_event(held)
        yield _event({"choices": [], "usage": usage})

    def _gap(self, text: str, sent: int) -> float:
        """A chunk with no text, as of reasoning, only shows that the stream is alive."""
        if not text or len(self._open) > BUSY_STREAMS:
            return _BUSY_SECONDS
        return _GATHERING_SECONDS if sent >= _FIRST_CHUNKS else 0

    async def _chunks(self) -> AsyncIterator[Json]:
        """Lines are split as bytes: as text, they would also break at separators inside a string."""
        rest, data = b"", b""
        other: list[bytes] | None = []  # Until the first event, the body may be no stream at all.
        async for piece in self._ended():
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    other, data = None, data + line[5:].strip()
                    if data == b"[DONE]":
                        return
                    if (chunk := _json_object(data)) is not None:
                        data = b""
                        yield chunk
                elif other is not None:
                    other += [] if line.startswith(b":") else [line]
                elif data and not line.strip():
                    raise httpx.RemoteProtocolError("The stream holds a broken event.")
        if other and (body := b"".join(other).strip()):
            if (whole := _json_object(body)) is None:
                raise httpx.UnsupportedProtocol("The reply is not a chat completion.")
            # A server that cannot stream sends its whole reply, which is one chunk.
            for choice in whole.get("choices") or ():
                choice.update(
                    delta=choice.pop("message", {}), finish_reason=choice.get("finish_reason") or "stop"
                )
            yield whole

    async def _ended(self) -> AsyncIterator[bytes]:
        async for piece in self._response.aiter_bytes():
            yield piece
        yield b"\n"


def _json_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _text_alone(chunk: Json) -> str | None:
    """The chunk's text, unless it carries more, such as a tool call, an error or the reason for stopping."""
    match chunk.get("choices"):
        case [{"delta": delta} as choice] if not (choice.get("finish_reason") or chunk.get("error")):
            if not any(value for name, value in delta.items() if name not in ("role", "content")):
                return str(delta.get("content") or "")
    return None


def _text_event(text: str) -> bytes:
    return _event({"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]})


def _event(chunk: Json) -> bytes:
    return b"data: %s\n\n" % json.dumps(chunk).encode()


def _headers(headers: httpx.Headers) -> httpx.Headers:
    return httpx.Headers([pair for pair in headers.raw if pair[0].decode().lower() not in _OF_THE_OLD_BODY])

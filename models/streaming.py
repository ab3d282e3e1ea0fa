"""A model's streamed reply, read at a third of the libraries' cost for each chunk.

They build a pydantic model of each chunk only to dump it again, and start a task for each to time it.
They also take only OpenAI's own dialect, and silently drop the tool calls of some compatible servers.
"""

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Self

from openai import AsyncStream
from openai.resources.chat import AsyncCompletions

# A chunk costs the same from here to the client, however short, and many streams make that add up.
BUSY_STREAMS = 16
_GATHERING_SECONDS = 0.2


class PlainCompletions:
    """Stands in for a chat model's `async_client`, whose `create` is called only to stream."""

    def __init__(self, completions: AsyncCompletions, timeout: float) -> None:
        self.with_raw_response = completions.with_raw_response
        self._timeout = timeout
        self._open: set[_Chunks] = set()

    async def create(self, **request: Any) -> "_Chunks":
        async with asyncio.timeout(self._timeout):
            response = await self.with_raw_response.create(**request)
        return _Chunks(response.parse(to=AsyncStream[object]), self._timeout, self._open)


class _Chunks:
    """The connection's own timeout is not enough, as a stalled server may go on sending comments."""

    def __init__(self, stream: AsyncStream[object], timeout: float, open_streams: set["_Chunks"]) -> None:
        self._stream = stream
        self._open = open_streams
        self._timeout = timeout
        self._chunks = self._gathered()

    async def __aenter__(self) -> Self:
        self._open.add(self)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._open.discard(self)
        await self._chunks.aclose()
        await self._stream.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        async with asyncio.timeout(self._timeout):
            return await anext(self._chunks)

    async def _gathered(self) -> AsyncGenerator[dict[str, Any]]:
        """While the model is busy, runs of plain text go on in fewer and larger chunks."""
        held: list[str] = []
        due = 0.0
        async with aclosing(self._mended()) as chunks:
            async for chunk in chunks:
                if len(self._open) > BUSY_STREAMS and time.monotonic() < due and (text := _text_alone(chunk)):
                    held.append(text)
                    continue
                if held:
                    yield _text_chunk(held)
                    held = []
                yield chunk
                due = time.monotonic() + _GATHERING_SECONDS
        if held:
            yield _text_chunk(held)

    async def _mended(self) -> AsyncGenerator[dict[str, Any]]:
        usage, calls = None, 0
        async for chunk in self._as_sent():
            # Some servers give the total so far in each chunk, and LangChain would add them up.
            usage = chunk.pop("usage", None) or usage
            for choice in chunk.get("choices") or ():
                for call in (choice.get("delta") or {}).get("tool_calls") or ():
                    function = call.setdefault("function", {})
                    calls += bool(function.get("name"))
                    if call.get("index") is None:
                        call["index"] = calls - 1
                    if isinstance(function.get("arguments"), dict):
                        function["arguments"] = json.dumps(function["arguments"])
            yield chunk
        if usage:
            yield {"usage": usage}

    async def _as_sent(self) -> AsyncGenerator[Any]:
        """A server that cannot stream sends its whole reply, which is one chunk."""
        response = self._stream.response
        said_json = response.headers.get("content-type", "").startswith("application/json")
        # The library reads the same bytes again, if they are a stream under the wrong type.
        if said_json and (body := await response.aread()).lstrip().startswith(b"{"):
            whole = json.loads(body)
            yield whole | {"choices": [c | {"delta": c["message"]} for c in whole.get("choices", ())]}
            return
        async for chunk in self._stream:
            yield chunk


def _text_alone(chunk: dict[str, Any]) -> str:
    """The chunk's text if it carries nothing else, such as a tool call or the reason for stopping."""
    match chunk.get("choices"):
        case [{"delta": {"content": str(text), **rest}} as choice] if not choice.get("finish_reason"):
            return "" if any(value for name, value in rest.items() if name != "role") else text
    return ""


def _text_chunk(pieces: list[str]) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": {"content": "".join(pieces)}}]}

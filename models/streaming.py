"""A model's streamed reply, read at a third of the libraries' cost for each chunk.

They build a pydantic model of each chunk only to dump it again, and start a task for each to time it.
They also take only OpenAI's own dialect, and silently drop the tool calls of some compatible servers.
"""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any, Self

from openai import AsyncStream
from openai.resources.chat import AsyncCompletions


class PlainCompletions:
    """Stands in for a chat model's `async_client`, whose `create` is called only to stream."""

    def __init__(self, completions: AsyncCompletions, timeout: float) -> None:
        self.with_raw_response = completions.with_raw_response
        self._timeout = timeout

    async def create(self, **request: Any) -> "_Chunks":
        async with asyncio.timeout(self._timeout):
            response = await self.with_raw_response.create(**request)
        return _Chunks(response.parse(to=AsyncStream[object]), self._timeout)


class _Chunks:
    """The connection's own timeout is not enough, as a stalled server may go on sending comments."""

    def __init__(self, stream: AsyncStream[object], timeout: float) -> None:
        self._stream = stream
        self._timeout = timeout
        self._chunks = self._mended()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._chunks.aclose()
        await self._stream.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        async with asyncio.timeout(self._timeout):
            return await anext(self._chunks)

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

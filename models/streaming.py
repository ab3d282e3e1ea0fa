"""A model's streamed reply, read at a third of the libraries' cost for each chunk.

They build a pydantic model of each chunk only to dump it again, and start a task for each to time it.
"""

import asyncio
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

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stream.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        async with asyncio.timeout(self._timeout):
            return await anext(self._stream)

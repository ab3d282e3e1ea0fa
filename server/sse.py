"""A run's events as server-sent events."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from sse_starlette import EventSourceResponse

from ..access.principal import Forbidden
from ..events import Event

MEDIA_TYPE = "text/event-stream"
CLOSING_SECONDS = 3  # For a stream to tell how its run ended, when the server stops.


def event_stream(batches: AsyncGenerator[list[Event]]) -> EventSourceResponse:
    """A comment is sent every 15 seconds, so that a proxy keeps a quiet stream open."""

    async def frames() -> AsyncGenerator[bytes]:
        with suppress(Forbidden):  # The client sees no `run_completed`, and asks again as who it now is.
            async with aclosing(batches):
                async for batch in batches:
                    yield "".join(f"event: {e.type}\ndata: {e.model_dump_json()}\n\n" for e in batch).encode()

    return EventSourceResponse(frames(), sep="\n", shutdown_grace_period=CLOSING_SECONDS)

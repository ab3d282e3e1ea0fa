"""A run's events while it is in flight, kept so that a listener may come late or come back."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from ..events import Event, RunCompleted, RunStarted
from ..state import WorkflowResult


class Feed:
    """Any number of listeners read the events from the start, each at its own pace.

    `check` is called before a listener gets any, and raises if it may have no more.
    """

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self._events: list[Event] = []
        self._ended = False
        self._failure: Exception | None = None
        self._changed = asyncio.Event()

    def add(self, event: Event) -> None:
        self._events.append(event)
        self._changed.set()

    def end(self, failure: Exception | None = None) -> None:
        self._ended, self._failure = True, failure
        self._changed.set()

    async def batches(self) -> AsyncGenerator[list[Event]]:
        """All the events that are waiting, at once, so that a busy server makes fewer and larger writes."""
        read = 0
        while read < len(self._events) or not self._ended:
            if batch := self._events[read:]:
                self._check()
                read += len(batch)
                yield batch
            else:
                self._changed.clear()
                await self._changed.wait()
        if self._failure:
            raise self._failure

    async def started(self) -> RunStarted:
        """The first event. A run that was refused raises here."""
        async with aclosing(self.batches()) as batches:
            first = (await anext(batches))[0]
        assert isinstance(first, RunStarted)
        return first

    async def result(self) -> WorkflowResult:
        async for _ in self.batches():
            pass
        last = self._events[-1]
        assert isinstance(last, RunCompleted)
        return last.result

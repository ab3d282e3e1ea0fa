"""The one policy for trying a model's call again."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .failures import Failure

T = TypeVar("T")

LONGEST_WAIT = 120
_LONGEST_BACKOFF = 60


class Retries:
    """A subclass may meter each attempt, and cut a pause short."""

    def __init__(self, retries: int, when_rate_limited: int = 0) -> None:
        self._retries = retries
        self._when_rate_limited = max(retries, when_rate_limited)

    async def attempt(self, send: Callable[[], Awaitable[T]]) -> T:
        return await send()

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def delay(self, failure: Failure, made: int) -> float | None:
        """The seconds before the next try, when `made` retries have been made. None: give up."""
        allowed = self._when_rate_limited if failure.kind == "rate_limit" else self._retries
        if not failure.is_transient or made >= allowed or (failure.wait or 0) > LONGEST_WAIT:
            return None
        if failure.wait is not None:
            return failure.wait * random.uniform(1, 1.1)
        return min(0.5 * 2.0 ** min(made, 10), _LONGEST_BACKOFF) * random.uniform(0.75, 1)

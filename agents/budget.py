"""A run's budget of model calls and tokens, shared by its nested and parallel agents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..evidence import Cited, Usage
from ..state import Status, Stop

# What one reply may take of a token budget, unless the `output_tokens` setting says otherwise.
REPLY_TOKENS = 4_096


class BoundReached(Exception):
    """A bound or budget ends the run, which keeps its work so far. `reason` is the bound's name."""

    def __init__(
        self, reason: str, status: Status = "limit_reached", work: Cited | None = None, problem: str = ""
    ) -> None:
        super().__init__(problem or f"Stopped at {reason}.")
        self.stop = Stop(status=status, reason=reason)
        self.work = work  # What the step had written by then.


class Ledger:
    """Calls are reserved before they are made: parallel nodes all read one state, so it cannot count."""

    def __init__(
        self, max_tokens: int | None = None, max_model_calls: int | None = None, spent: Usage | None = None
    ) -> None:
        self.max_tokens = max_tokens
        self.max_model_calls = max_model_calls
        self.spent = spent or Usage()
        self._calls_in_flight = 0
        self._tokens_in_flight = 0
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, input_tokens: int, output_tokens: int | None) -> AsyncIterator[int | None]:
        """Hold one call's share. Yields the most tokens that its reply may have, if there is a budget."""
        allowance = None
        if self.max_tokens is not None:
            wanted = output_tokens or REPLY_TOKENS
            # Calls in flight seldom use all that they hold, so wait for them before cutting this one short.
            while (
                room := self.max_tokens - self.spent.total_tokens - self._tokens_in_flight - input_tokens
            ) < wanted and self._calls_in_flight:
                self._settled.clear()
                await self._settled.wait()
            if room < 1:
                raise BoundReached("max_tokens")
            allowance = min(room, wanted)
        calls = self.spent.model_calls + self._calls_in_flight
        if self.max_model_calls is not None and calls >= self.max_model_calls:
            raise BoundReached("max_model_calls")
        held = input_tokens + (allowance or 0)
        self._calls_in_flight += 1
        self._tokens_in_flight += held
        try:
            yield allowance
        except Exception:
            self.spent += Usage(model_calls=1)  # Or else failing agents could call without end.
            raise
        finally:
            self._calls_in_flight -= 1
            self._tokens_in_flight -= held
            self._settled.set()

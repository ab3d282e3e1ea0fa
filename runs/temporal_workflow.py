"""What Temporal runs: one activity after another, until the run stops. Only ids pass through it."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

TAKE_STEP = "graphcrew.take_step"
READ_AHEAD = "graphcrew.read_ahead"
GIVE_UP = "graphcrew.give_up"

HEARTBEAT_TIMEOUT = timedelta(seconds=15)
STEP_TIMEOUT = timedelta(hours=1)
STEP_ATTEMPTS = 7  # The waits between them, from 1 s and doubling, add up to about a minute.


@dataclass
class Attempt:
    """A run between two stops. Each resume is a Temporal workflow of its own."""

    run_id: str
    number: int

    @property
    def workflow_id(self) -> str:
        return f"graphcrew-{self.run_id}-{self.number}"


@dataclass
class Ahead:
    """A survey's batch, by how many steps it comes after the run's next one."""

    attempt: Attempt
    later: int


@dataclass
class Ending:
    attempt: Attempt
    error: str | None  # None if it was cancelled in Temporal.


@workflow.defn(name="graphcrew.run", sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, attempt: Attempt) -> None:
        try:
            while not await self._take_step(attempt):
                if workflow.info().is_continue_as_new_suggested():
                    workflow.continue_as_new(attempt)
        except (ActivityError, asyncio.CancelledError) as error:
            cause = getattr(error.__cause__, "message", "")
            # With no limit on its attempts: the store may be the thing that is down.
            await workflow.execute_activity(
                GIVE_UP,
                Ending(attempt, None if is_cancelled_exception(error) else cause or str(error)),
                start_to_close_timeout=timedelta(seconds=30),
            )
            raise

    async def _take_step(self, attempt: Attempt) -> bool:
        outcome: bool | int = await workflow.execute_activity(
            TAKE_STEP,
            attempt,
            start_to_close_timeout=STEP_TIMEOUT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=STEP_ATTEMPTS),
        )
        if isinstance(outcome, bool):
            return outcome
        # A batch that fails here is read by its own step, which reports the cause.
        ends = await asyncio.gather(
            *(self._read(Ahead(attempt, n)) for n in range(outcome)), return_exceptions=True
        )
        for end in ends:
            if isinstance(end, BaseException) and is_cancelled_exception(end):
                raise end
        return False

    async def _read(self, ahead: Ahead) -> None:
        await workflow.execute_activity(
            READ_AHEAD,
            ahead,
            start_to_close_timeout=STEP_TIMEOUT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )

"""How workers share a survey. One lease takes a run's steps, so the others make its model calls beforehand.

Their replies are stored as the step's own would be. When its turn comes it finds them, as after a crash,
and does the rest: the checks, the usage, the events and the cache.
"""

import time
from collections.abc import Collection
from functools import partial
from typing import Any

from ..access.principal import Principal, acting_as
from ..agents.crew import members_of
from ..agents.run_context import Scope
from ..agents.services import Services
from ..agents.step import Step, Task
from ..agents.subgraphs import Graph
from ..evidence import Cited
from ..graphs.reading import SurveyReader, batch_size
from ..nodes.survey_store import Cache
from ..state import State
from ..surveys.plan import Survey
from .database import Database, Transaction
from .journal import Journal, Reply, stored_replies
from .leases import LeaseLost
from .records import Run

BATCHES_AT_ONCE = 4


async def batches_ahead(database: Database, graph: Graph, services: Services, run: Run) -> int:
    """How many batches to read side by side now. Only one process can keep to a budget."""
    reader = _reader_of(graph)
    has_budget = run.config.max_tokens is not None or run.config.max_model_calls is not None
    if reader is None or reader.chosen_model(services) is None or has_budget:
        return 0
    state, _ = await database.read(partial(_checkpoint, run=run))
    if not state.get("survey") or not (survey := Survey.model_validate(state["survey"])).has_more:
        return 0
    starts = range(survey.done, len(survey.documents), size := batch_size(survey))
    return (
        0 if survey.done // size % BATCHES_AT_ONCE or len(starts) < 2 else min(len(starts), BATCHES_AT_ONCE)
    )


async def read_ahead(database: Database, graph: Graph, services: Services, run: Run, later: int) -> None:
    """Make the calls of the batch that is `later` steps after the next one."""
    reader, (state, last_step) = _reader_of(graph), await database.read(partial(_checkpoint, run=run))
    if reader is None or not state.get("survey"):
        return
    survey = Survey.model_validate(state["survey"])
    survey.done += later * batch_size(survey)
    replies = _Replies(database, run, await database.read(partial(stored_replies, run_id=run.run_id)))
    scope = Scope(services, filters=run.config.filters, replies=replies)
    step = Step(
        reader, Task(Cited(text="")), state, scope, lambda event: None, [last_step + 1 + later, 0], "agent"
    )
    with acting_as(Principal(run.principal, _noted_later) if run.principal else None):
        try:
            await reader.read(step, survey, Cache(step, reader, is_kept=False))
        finally:
            await replies.save_replies()


class _Replies:
    """Written with no lease, for as long as this attempt of the run goes on."""

    def __init__(self, database: Database, run: Run, replies: dict[str, Any]) -> None:
        self.replies = replies
        self._database, self._run, self._journal = database, run, Journal(run.run_id)

    def keep_reply(self, key: str, value: Any) -> None:
        self._journal.note(Reply(key, value))

    async def save_replies(self) -> None:
        await self._database.write(self._save)

    def _save(self, transaction: Transaction) -> None:
        sql = (
            "UPDATE graphcrew_runs SET updated_at = ? WHERE run_id = ? AND attempt = ? AND status = 'running'"
        )
        if not transaction.count(sql, time.time(), self._run.run_id, self._run.attempt):
            raise LeaseLost(f"The run {self._run.run_id} has stopped.")
        self._journal.save(transaction)


def _reader_of(graph: Graph) -> SurveyReader | None:
    return next((member for member in members_of(graph) if isinstance(member, SurveyReader)), None)


def _checkpoint(transaction: Transaction, run: Run) -> tuple[State, int]:
    found: Any = transaction.checkpoints.get_tuple({"configurable": {"thread_id": run.run_id}})
    return (found.checkpoint["channel_values"], found.metadata["step"]) if found else ({}, 0)


async def _noted_later(tool: str, documents: Collection[str]) -> None:
    """The planner has listed the same documents, and the step itself reads them again."""

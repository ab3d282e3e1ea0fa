"""What has happened in a run so far: its events, its steps, and the replies to its calls."""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from ..events import AgentCompleted, Event, TextDelta
from ..state import WorkflowStep
from .database import Transaction

_ROWS_AT_ONCE = 200


@dataclass
class Reply:
    """What a model or a tool gave back, under the fingerprint of its call."""

    key: str
    value: Any


Entry = Event | WorkflowStep | Reply


@dataclass
class Journal:
    """Entries wait here for the run's next write, so they cost no transaction of their own."""

    run_id: str
    unsaved: deque[Entry] = field(default_factory=deque)
    uncharged_tokens: int = 0  # Those of the steps that have been saved.

    def note(self, entry: Entry) -> None:
        if not isinstance(entry, AgentCompleted):  # Its step says it all.
            self.unsaved.append(entry)

    def save(self, transaction: Transaction) -> None:
        """Call this with the run's row locked, which keeps the positions in order."""
        if not (rows := list(self._drain())):
            return
        last = last_position(transaction, self.run_id)
        numbered = [(self.run_id, position, *row) for position, row in enumerate(rows, last + 1)]
        for start in range(0, len(numbered), _ROWS_AT_ONCE):
            some = numbered[start : start + _ROWS_AT_ONCE]
            transaction.rows(
                f"INSERT INTO graphcrew_journal VALUES {', '.join(['(?, ?, ?, ?)'] * len(some))}",
                *(value for row in some for value in row),
            )

    def _drain(self) -> Iterator[tuple[str, str]]:
        """Each step's pieces of text are joined, as far as the next entry of another kind."""
        drafts: dict[tuple[str, str], list[str]] = {}
        for entry in [*(self.unsaved.popleft() for _ in range(len(self.unsaved))), None]:
            if isinstance(entry, TextDelta) and not entry.restart:
                drafts.setdefault((entry.agent_name, entry.step_id), []).append(entry.text)
                continue
            for (name, step_id), pieces in drafts.items():
                yield _row(TextDelta(agent_name=name, step_id=step_id, text="".join(pieces)))
            drafts.clear()
            if isinstance(entry, WorkflowStep):
                self.uncharged_tokens += entry.usage.total_tokens
            if entry:
                yield _row(entry)


def _row(entry: Entry) -> tuple[str, str]:
    if isinstance(entry, Reply):
        return "reply", json.dumps([entry.key, entry.value], default=str)
    return "step" if isinstance(entry, WorkflowStep) else "event", json.dumps(entry.model_dump(mode="json"))


def last_position(transaction: Transaction, run_id: str) -> int:
    sql = "SELECT coalesce(max(position), 0) AS last FROM graphcrew_journal WHERE run_id = ?"
    return int(transaction.rows(sql, run_id)[0]["last"])


def stored_steps(transaction: Transaction, run_id: str) -> list[WorkflowStep]:
    """A step that ran more than once is there as it last ended."""
    steps = (WorkflowStep(**body) for body in _bodies(transaction, run_id, "step"))
    return list({(*step.order, step.agent_name): step for step in steps}.values())


def stored_replies(transaction: Transaction, run_id: str) -> dict[str, Any]:
    return dict(_bodies(transaction, run_id, "reply"))


def stored_events(transaction: Transaction, run_id: str, after: int) -> tuple[list[Event], int]:
    """The events past a position, and the position to go on from."""
    rows = transaction.rows(
        "SELECT position, kind, body FROM graphcrew_journal "
        "WHERE run_id = ? AND position > ? AND kind <> 'reply' ORDER BY position",
        run_id,
        after,
    )
    events: list[Event] = []
    for row in rows:
        if row["kind"] == "event":
            events.append(_event_reader().validate_python(json.loads(row["body"])))
        elif (step := WorkflowStep(**json.loads(row["body"]))).kind in ("agent", "tool"):
            whose = step.model_dump(include={"agent_name", "step_id", "output", "usage"})
            events.append(AgentCompleted(**whose, step=step))
    return events, rows[-1]["position"] if rows else after


def _bodies(transaction: Transaction, run_id: str, kind: str) -> list[Any]:
    sql = "SELECT body FROM graphcrew_journal WHERE run_id = ? AND kind = ? ORDER BY position"
    return [json.loads(row["body"]) for row in transaction.rows(sql, run_id, kind)]


@cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(Event)

"""A run as it is stored. These fields, as JSON, are part of the store's format."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from ..access.principal import User
from ..errors import GraphcrewError, InputError
from ..events import RunStarted
from ..filters import Filters
from ..state import Dumped, Status, WorkflowResult, WorkflowType
from ..table import Column
from .database import Transaction

RESUMABLE = ("paused", "interrupted", "failed", "cancelled")
MAX_ID_CHARS = 200

_AS_JSON = ("query", "recipe", "pause", "error", "result", "principal")


class UnknownRun(InputError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"There is no run {run_id!r:.80}. See their ids with `graphcrew runs list`.")


class ThreadBusy(GraphcrewError):
    """Another run holds the thread's lease."""


class StalePause(InputError):
    """An approval or a refusal names a pause that is over."""


class RunConfig(BaseModel):
    """All that another process needs to carry a run on, but for keys."""

    built_in: str | None = None
    crew_file: str | None = None
    nodes: list[str] = Field([], description="The graph's shape. A checkpoint fits no other.")
    entry_agent: str | None = None
    settings: dict[str, Any] = {}
    own_model: bool = Field(False, description="Whether its model was a Python object, and so has no name.")
    filters: Filters = Filters()
    thorough: bool = False
    verify: bool = False
    columns: list[Column] = []
    dry_run: bool = False
    max_tokens: int | None = None
    max_model_calls: int | None = None
    pause_before: list[str] = []


class Pause(BaseModel):
    """LangGraph's interrupts, by id."""

    waiting: dict[str, str] = Field({}, description="The agent that each holds back.")
    # Kept, as LangGraph forgets an answer if its step is killed.
    approved: dict[str, Dumped] = {}

    def approve(self, plan: Dumped | None) -> None:
        self.approved |= {interrupt: {"plan": plan} for interrupt in self.waiting}
        self.waiting = {}


class RunSummary(BaseModel):
    """A run in a list."""

    run_id: str
    thread_id: str
    query: str
    workflow: str
    workflow_type: WorkflowType
    status: Status
    started_at: float = Field(description="Seconds since the Unix epoch.")
    attempt: int = Field(1, description="It grows with each resume.")
    asked_by: str = Field("", description="The user whose run it is. Empty if it was made with no users.")


class Run(RunSummary):
    model_config = ConfigDict(validate_by_name=True)

    owner: str | None = Field(None, description="The process that runs it. None if Temporal does.")
    lease: str | None = Field(None, description="Only the holder of this token may write to it.")
    claimed_at: float
    updated_at: float
    earlier_seconds: float = Field(0, description="The time that it ran for before this attempt.")
    config: RunConfig = Field(validation_alias="recipe", serialization_alias="recipe")  # Its column.
    principal: User | None = Field(None, description="Its user, with the rights of its last attempt.")
    pause: Pause = Pause()
    error: str | None = None
    result: WorkflowResult | None = Field(None, description="Set when its graph has run to the end.")

    @classmethod
    def load(cls, transaction: Transaction, run_id: str) -> Self:
        sql = "SELECT * FROM graphcrew_runs WHERE run_id = ?"
        if not (rows := is_id(run_id) and transaction.rows(sql, run_id)):
            raise UnknownRun(run_id)
        return cls.model_validate(decoded(rows[0]))

    def columns(self) -> dict[str, Any]:
        values = self.model_dump(mode="json", exclude={"result"}, by_alias=True)
        return {name: json.dumps(value) if name in _AS_JSON else value for name, value in values.items()}

    def refuse(self, transaction: Transaction) -> None:
        """Cancel it, if it is still paused. No approval is then awaited, so a resume pauses again."""
        transaction.rows(
            "UPDATE graphcrew_runs SET status = 'cancelled', pause = ?, error = ? "
            "WHERE run_id = ? AND attempt = ? AND status = 'paused'",
            Pause(approved=self.pause.approved).model_dump_json(),
            json.dumps(f"Approval for {', '.join(self.pause.waiting.values())} was refused."),
            self.run_id,
            self.attempt,
        )

    def check_pause(self, pause_id: str | None) -> None:
        """An empty id is from whoever saw the run stopped, and so approves nothing."""
        if pause_id == "" and self.status == "paused":
            raise StalePause("The run has gone on, and now waits for approval. Look at it again.")
        if pause_id and pause_id != self.pause_id:
            now = "waits at a later one" if self.status == "paused" else f"is {self.status}"
            raise StalePause(f"That pause has been answered already, and the run {now}. Look at it again.")

    def is_running(self, attempt: int) -> bool:
        return (self.status, self.attempt) == ("running", attempt)

    @property
    def pause_id(self) -> str | None:
        """Each pause ends one attempt."""
        return str(self.attempt) if self.status == "paused" else None

    @property
    def elapsed_seconds(self) -> float:
        return self.earlier_seconds + max(self.updated_at - self.claimed_at, 0)

    @property
    def first_event(self) -> RunStarted:
        return RunStarted(
            run_id=self.run_id,
            thread_id=self.thread_id,
            workflow_type=self.workflow_type,
            task=self.query,
            entry_agent=self.config.entry_agent,
        )


def decoded(row: Any) -> dict[str, Any]:
    return {name: json.loads(v) if v and name in _AS_JSON else v for name, v in dict(row).items()}


def is_id(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text) <= MAX_ID_CHARS and text.isprintable()

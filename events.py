"""The closed set of events that every run sends, as things happen."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from .evidence import Usage
from .state import WorkflowResult, WorkflowStep, WorkflowType
from .table import Column, Estimate, Row


class RunStarted(BaseModel):
    """Always first, on a resumed run too."""

    type: Literal["run_started"] = "run_started"
    run_id: str
    thread_id: str
    workflow_type: WorkflowType
    task: str
    entry_agent: str | None = None


class AgentEvent(BaseModel):
    """An event of one step. Parallel agents' events interleave, so each says whose it is."""

    agent_name: str
    step_id: str


class AgentStarted(AgentEvent):
    type: Literal["agent_started"] = "agent_started"
    description: str = ""
    handoff_message: str | None = None
    iteration: int = Field(1, description="Its place among its crew's steps, from 1.")


class TextDelta(AgentEvent):
    """A piece of a draft. The step's `output` is the checked text, and its numbers may differ."""

    type: Literal["text_delta"] = "text_delta"
    text: str
    restart: bool = Field(False, description="Whether the step's draft so far is void, and begins again.")


class ToolCall(AgentEvent):
    type: Literal["tool_call"] = "tool_call"
    call_id: str
    tool_name: str
    arguments: dict[str, Any]


class ToolResult(AgentEvent):
    type: Literal["tool_result"] = "tool_result"
    call_id: str
    tool_name: str
    summary: str
    failed: bool = False


class AgentCompleted(AgentEvent):
    """Sent for every step that started, whatever its `step.status`."""

    type: Literal["agent_completed"] = "agent_completed"
    output: str
    usage: Usage
    step: WorkflowStep


class SurveyStarted(AgentEvent):
    """A survey has its plan, and is about to read these documents."""

    type: Literal["survey_started"] = "survey_started"
    columns: list[Column] = Field(
        description="Empty for a summary, comparison or timeline, which has no grid."
    )
    documents: list[str]
    estimate: Estimate


class RowsRead(AgentEvent):
    """Rows as they are finished, in any order. Their citations have no `text`: the result's table has it."""

    type: Literal["rows_read"] = "rows_read"
    rows: list[Row]
    done: int = Field(description="How many documents are finished, with these.")
    total: int


class Handoff(BaseModel):
    type: Literal["handoff"] = "handoff"
    from_agent: str
    to_agent: str
    message: str = ""


class RunCompleted(BaseModel):
    """Always last, on a failure, a timeout, a limit or a pause too."""

    type: Literal["run_completed"] = "run_completed"
    result: WorkflowResult


Event = Annotated[
    RunStarted
    | AgentStarted
    | TextDelta
    | ToolCall
    | ToolResult
    | AgentCompleted
    | SurveyStarted
    | RowsRead
    | Handoff
    | RunCompleted,
    Field(discriminator="type"),
]

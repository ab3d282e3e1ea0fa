"""The one state that every graph runs on, and the result of a run.

The state holds plain dicts and lists, never our classes: a checkpoint stores a class by its import path,
which would make the layout of this source part of the stored format.
"""

import datetime
import operator
from enum import StrEnum
from typing import Annotated, Any, Literal, NotRequired, Self, TypeVar

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic import BaseModel, ConfigDict, Field, model_validator, with_config
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from .evidence import Citation, Cited, SearchResult, SearchType, Usage
from .filters import Filters
from .table import Coverage, Estimate, Table

T = TypeVar("T")
Dumped = dict[str, Any]
FromPython = SkipJsonSchema[Any]  # An object that Studio cannot send, such as a chat model or a path.
Update = dict[str, Any]  # A node's writes to the state.

Status = Literal[
    "completed",
    "partial",
    "no_evidence",
    "limit_reached",
    "timed_out",
    "failed",
    "cancelled",
    "running",
    "paused",
    "interrupted",
]
StepKind = Literal["agent", "tool", "routing", "crew"]


class WorkflowType(StrEnum):
    """The six research workflows and the general patterns."""

    SINGLE = "single"
    SEQUENTIAL = "sequential"
    CONCURRENT = "concurrent"
    HANDOFF = "handoff"
    SWARM = "swarm"
    SURVEY = "survey"
    PIPELINE = "pipeline"
    PARALLEL = "parallel"
    GRAPH = "graph"


class Finding(BaseModel):
    """One search, and the agent that made it."""

    agent_name: str
    search: SearchResult


class SearchTrace(TypedDict):
    """A search as the trace keeps it: its passages have no text, and each says how it was `reached`."""

    query: str
    search_type: SearchType
    entities: list[str]
    themes: list[Dumped]
    passages: list[Dumped]


@with_config(ConfigDict(extra="allow"))
class StepMetadata(TypedDict, total=False):
    """What a step did, for people and reports to read. Nothing in a run is decided by it."""

    question: str  # How a follow-up was read.
    readings: list[str]  # The readings that were searched for, with no model to choose one.
    route: str
    message: str  # What a swarm's router asked of the next agent.
    decided_by: Literal["model", "rule"]
    raw_reply: str
    invalid_replies: list[str]
    plan: Dumped

    tools: list[str]
    tool_errors: list[str]
    called: list[str]  # The agents that it used as tools.
    search_type: str
    searches: list[SearchTrace]
    follow_up_searches: list[str]
    search_rounds: int  # How often its writer searched again.
    failed_verification: list[str]  # The sentences that the writer was asked to revise.

    parallel: bool
    retries: int
    truncated: bool
    url: str  # A remote agent's, with the id of its task.
    task_id: str


class WorkflowStep(BaseModel):
    """One agent's piece of a run."""

    step_id: str
    agent_name: str
    kind: StepKind = Field("agent", description="'tool' is an agent that another agent called.")
    parent_id: str | None = Field(None, description="The step of the nested crew or calling agent.")
    order: list[int] = Field([], description="Sorts steps as they began, parallel ones as they were given.")
    status: Status = "completed"
    input_summary: str = ""
    output: str = ""
    structured: Any = Field(None, description="The JSON that fits the agent's `output` schema.")
    citations: list[Citation] = []
    unsupported: list[str] = []
    notices: list[str] = []
    error: str | None = None
    started_at: float = Field(0, description="Seconds since the Unix epoch.")
    elapsed_seconds: float = 0
    usage: Usage = Field(Usage(), description="Its own calls, without those of the steps inside it.")
    quoted: bool = Field(False, description="Whether its output is quotations, for want of a chat model.")
    contexts: dict[str, Dumped] = Field({}, description="Where its talk with a remote agent stands.")
    metadata: StepMetadata = Field(default_factory=StepMetadata)

    @model_validator(mode="before")
    @classmethod
    def _from_older_metadata(cls, given: Any) -> Any:
        """A stored step may have these two fields among its metadata."""
        if not isinstance(given, dict) or not isinstance(metadata := given.get("metadata"), dict):
            return given
        return {name: metadata[name] for name in ("quoted", "contexts") if name in metadata} | given

    @property
    def cited(self) -> Cited:
        return Cited(text=self.output, citations=self.citations, unsupported=self.unsupported)


class WorkflowResult(BaseModel):
    """A run's answer, with its citations and the trace of its steps."""

    run_id: str
    thread_id: str
    query: str
    question: str = Field("", description="How the query was read. A follow-up is made to stand alone.")
    filters: Filters = Field(Filters(), description="The scope of its searches.")
    workflow: str = Field("", description="The name of the workflow or crew.")
    workflow_type: WorkflowType
    status: Status
    answer: str = ""
    output: Any = Field(None, description="The answer as its agent's `output` model, or as JSON.")
    citations: list[Citation] = []
    unsupported: list[str] = []
    notices: list[str] = Field([], description="What the user should know, such as a reply that was cut.")
    steps: list[WorkflowStep] = []
    outputs: dict[str, str] = Field({}, description="Each agent's last output.")
    path: list[str] = Field([], description="The agents that ran, in order.")
    plan: Dumped | None = None
    table: Table | None = Field(None, description="A survey's cells.")
    coverage: Coverage | None = Field(None, description="How many documents a survey read.")
    estimate: Estimate | None = Field(None, description="What a survey would cost, whether or not it ran.")
    stop_reason: str | None = Field(None, description="The bound or budget that ended the run.")
    paused_before: list[str] = Field([], description="The agents that wait for approval.")
    pause_id: str | None = Field(None, description="Names this pause, for an approval to say what it is for.")
    error: str | None = None
    usage: Usage = Usage()
    started_at: float = Field(0, description="Seconds since the Unix epoch.")
    total_elapsed_seconds: float = 0

    @model_validator(mode="after")
    def _read_as_asked(self) -> Self:
        self.question = self.question or self.query
        return self

    def step_summary(self) -> str:
        """One line for each step: its agent, status, time and tokens."""
        return "\n".join(
            f"{number}. {step.agent_name}: {step.status}, {step.elapsed_seconds:.2f} s, "
            f"{step.usage.model_calls} model calls, {step.usage.total_tokens} tokens"
            for number, step in enumerate(self.steps, 1)
        )


class Turn(TypedDict):
    """An earlier question on the thread, in its standalone form, and its answer."""

    question: str
    answer: str
    contexts: NotRequired[dict[str, Dumped]]  # Where the conversation with each remote agent stands.
    scope: NotRequired[Dumped]  # Its filters, in a bare graph. A stored run has them in its record.


class Stop(TypedDict):
    """Why a run ends early."""

    status: Status
    reason: str


def _in_order(steps: list[Dumped], new: list[Dumped]) -> list[Dumped]:
    return sorted([*steps, *new], key=operator.itemgetter("order"))


def _earliest(old: T, new: T) -> T:
    return old or new


def _latest(old: T, new: T) -> T:
    return new


class Input(TypedDict, total=False):
    """What a caller sends: a `query`, or chat `messages` that end with the question."""

    query: str
    messages: Annotated[list[AnyMessage], add_messages]


class State(Input, total=False):
    """A turn's work. Only `history` and `messages` carry over to a thread's next turn."""

    history: list[Turn]
    message_id: str | None  # The last chat message that was taken as a question.
    from_chat: bool
    turn_id: str
    parent_id: str | None  # The step that this graph runs inside, when it is a member of another.
    given: list[Dumped]  # The citations that came with the query, when it is another agent's output.

    question: Annotated[str, _latest]  # The query with a follow-up's references resolved.
    plan: Dumped | None
    survey: Dumped | None  # Its plan, its documents and how far it is. Its rows are kept beside the state.
    findings: Annotated[list[Dumped], operator.add]
    steps: Annotated[list[Dumped], _in_order]
    next: list[str]  # Where a router sends the run.
    stop: Annotated[Stop, _earliest]  # Empty while the run goes on.

    answer: str
    output: Any
    table: Dumped | None
    coverage: Dumped | None
    estimate: Dumped | None
    citations: list[Dumped]
    unsupported: list[str]
    notices: list[str]
    status: Status
    stop_reason: str | None
    error: str | None
    usage: Dumped


class Context(BaseModel):
    """What one run of a bare graph may set, in Studio or as `context=`. Empty fields come from settings."""

    model: str | FromPython | None = Field(None, description="A model's name, or azure:DEPLOYMENT.")
    docs: str | list[str] | FromPython | None = Field(
        None, description="Folders of documents to index and search."
    )
    index: str | FromPython | None = Field(
        None, description="An index folder: ours, or Microsoft GraphRAG's."
    )
    mcp_url: str | None = Field(None, description="An MCP server to search through.")
    documents: list[str] | str | None = Field(None, description="Only these documents, as in .gitignore.")
    where: dict[str, Any] | None = Field(None, description="Only documents whose fields have these values.")
    since: str | datetime.date | None = Field(None, description="Only documents from this date on.")
    until: str | datetime.date | None = Field(None, description="Only documents up to this date.")
    thorough: bool = Field(False, description="Read many more passages for broad questions.")
    verify: bool = Field(False, description="Have the model check each sentence, and revise those that fail.")
    columns: list[str | Dumped] | FromPython | None = Field(
        None, description="A survey's columns, each as NAME[:TYPE]=QUESTION."
    )
    dry_run: bool = Field(False, description="Only estimate what a survey would cost.")
    max_tokens: int | None = Field(None, ge=1, description="The run's budget of tokens.")
    max_model_calls: int | None = Field(None, ge=0, description="The run's budget of model calls.")


def own_steps(state: State) -> list[WorkflowStep]:
    """The steps of this graph's own members so far, without the steps inside them."""
    parent_id = state.get("parent_id")
    return [WorkflowStep(**step) for step in state.get("steps", []) if step["parent_id"] == parent_id]

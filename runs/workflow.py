"""`Workflow`: runs a graph with its connections, its stored runs and its stream of events."""

import copy
import time
import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from langchain_core.documents import Document
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel

from ..access.principal import current_user
from ..agents.checks import unknown
from ..agents.crew import members_of
from ..agents.foreign_graph import is_chat, warn_of_unused
from ..agents.langchain_documents import documents_in
from ..agents.member import Member
from ..agents.run_context import open_services
from ..agents.services import Model, Progress, Services
from ..agents.subgraphs import Graph
from ..agents.turn import MAX_TASK_CHARS, check_query
from ..answers.planning import Plan
from ..clients.knowledge import KnowledgeClient
from ..crews.patterns import pipeline
from ..errors import InputError
from ..events import Event, RunCompleted
from ..evidence import MAX_QUESTION_CHARS
from ..filters import Filters
from ..graphs.catalog import built_in
from ..knowledge_base import FilterOptions, KnowledgeBase
from ..models.tracing import tracing_notice
from ..settings import Settings, export_tracing_variables
from ..state import Dumped, WorkflowResult, WorkflowType
from ..table import Column, columns_of
from .claims import begin, begin_again
from .configuration import check_fits, config_for, edited_plan, type_of
from .extras import needing_extra
from .history import Runs
from .in_process import InProcess
from .preflight import preflight
from .records import MAX_ID_CHARS, Run, RunConfig, is_id
from .results import with_typed_output

if TYPE_CHECKING:
    from .temporal import OnTemporal


class RunOptions(FilterOptions, total=False):
    """What `run` and `stream` take besides the question."""

    thread_id: str | None
    run_id: str | None
    thorough: bool
    verify: bool
    columns: type[BaseModel] | Sequence[Column | Mapping[str, Any] | str] | None
    dry_run: bool
    max_tokens: int | None
    max_model_calls: int | None
    pause_before: str | Sequence[str] | None


class Workflow:
    """Runs a compiled graph, a built-in workflow by name, or a lone agent. Use it with `async with`.

    The budgets and `pause_before` apply to each run, unless the run gives its own. With `store=False`, runs
    are held in memory only. Other keywords are settings, such as `home`, `database_url` and `temporal`.
    """

    def __init__(
        self,
        graph: Graph | Member | str,
        *,
        docs: str | Path | Sequence[str | Path | Document] | KnowledgeBase | None = None,
        index: str | Path | None = None,
        mcp_url: str | None = None,
        model: Model | None = None,
        max_tokens: int | None = None,
        max_model_calls: int | None = None,
        pause_before: str | Sequence[str] | None = None,
        store: bool = True,
        progress: Progress | None = None,
        settings: Settings | None = None,
        **flags: Any,
    ) -> None:
        self.graph = as_graph(graph)
        if settings is None:
            if not isinstance(docs, KnowledgeBase) and documents_in(docs):
                docs = KnowledgeBase(docs, index=index, mcp_url=mcp_url, progress=progress, **flags)
            self._services = open_services(model, progress, docs=docs, index=index, mcp_url=mcp_url, **flags)
        elif _given(docs=docs, index=index, mcp_url=mcp_url, **flags):
            raise InputError(
                "settings takes the place of docs, index and other keywords. Give one or the other."
            )
        else:
            export_tracing_variables()
            self._services = Services(settings, model, progress)
        self._defaults = RunOptions(
            max_tokens=max_tokens, max_model_calls=max_model_calls, pause_before=pause_before
        )
        self._store = store
        self._stack = AsyncExitStack()
        self._runner: InProcess | OnTemporal | None = None

    @property
    def workflow_type(self) -> WorkflowType:
        return type_of(self.graph)

    @property
    def settings(self) -> Settings:
        return self._services.settings

    @property
    def knowledge(self) -> KnowledgeClient:
        return self._services.knowledge

    @property
    def runs(self) -> Runs:
        """All the stored runs, other workflows' too."""
        return self._opened.runs

    @property
    def on_temporal(self) -> bool:
        return self._store and bool(self.settings.temporal)

    async def __aenter__(self) -> Self:
        runs = Runs(settings=self.settings, store=self._store)
        runner: InProcess | OnTemporal = InProcess(runs, self._services)
        if self.on_temporal:
            with needing_extra("temporal"):
                from . import temporal
            runner = temporal.OnTemporal(runs, self.settings)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._services.close)
            await self._preflight()
            await stack.enter_async_context(runs)
            await stack.enter_async_context(runner)
            self._runner, self._stack = runner, stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Runs that are still going in this process are left `interrupted`."""
        await self._stack.aclose()

    async def notices(self, **scope: Unpack[FilterOptions]) -> list[str]:
        """Lines that its user should see: about the index, that no worker is there, or that tracing is on."""
        index = await self.knowledge.notices_within(Filters.of(**scope))
        return [*index, *await self._opened.notices(), *filter(None, [tracing_notice()])]

    async def with_graph(self, graph: Graph | Member | str) -> "Workflow":
        """Another graph on this workflow's open connections, index and store. It is closed with this one."""
        other = copy.copy(self)
        other.graph, other._runner, other._stack = as_graph(graph), self._opened, AsyncExitStack()
        await other._preflight()
        return other

    async def run(self, query: str = "", **options: Unpack[RunOptions]) -> WorkflowResult:
        """Answer a question, or do a task. A run that fails returns its result, with the status `failed`."""
        return await _result_of(self.stream(query, **options))

    async def stream(self, query: str = "", **options: Unpack[RunOptions]) -> AsyncGenerator[Event]:
        """The run's events, ending with `run_completed`. Leaving the loop cancels it, except on Temporal."""
        async with aclosing(self._opened.stream(self.graph, self._new_run(query, options), begin)) as events:
            async for event in events:
                yield self._typed(event)

    async def resume(
        self,
        run_id: str,
        plan: Plan | Dumped | None = None,
        *,
        max_tokens: int | None = None,
        max_model_calls: int | None = None,
        pause_id: str | None = None,
    ) -> WorkflowResult:
        """Carry a run on without repeating what it finished. One that reached its end gives its result.

        Resuming a paused run approves it, with `plan`'s changes to its plan. Budgets replace the run's own.
        With a paused result's `pause_id`, it approves that pause or raises, and never passes a later one.
        """
        events = self.stream_resumed(
            run_id, plan, max_tokens=max_tokens, max_model_calls=max_model_calls, pause_id=pause_id
        )
        return await _result_of(events)

    async def stream_resumed(
        self,
        run_id: str,
        plan: Plan | Dumped | None = None,
        *,
        max_tokens: int | None = None,
        max_model_calls: int | None = None,
        pause_id: str | None = None,
    ) -> AsyncGenerator[Event]:
        """As `resume`, with the events of the steps that were left."""
        run = await self.runs.record_to_answer(run_id, pause_id)
        if plan is not None:
            if run.status != "paused":
                raise InputError(f"The run {run_id} is {run.status}. Only a paused run's plan can be edited.")
            plan = edited_plan((await self.runs.get(run_id)).plan, plan)
        if run.result or (run.status == "running" and run.owner is None):
            events = self._opened.rejoin(run)
        else:
            check_fits(run, self.graph)
            if run.status == "paused":  # One that was cancelled at its pause asks again.
                run.pause.approve(plan)
            if run.principal:
                run.principal = current_user() or run.principal
            kept = run.config.model_dump(include={*RunOptions.__annotations__, "filters"})
            run.config = self._config(kept | _given(max_tokens=max_tokens, max_model_calls=max_model_calls))
            events = self._opened.stream(self.graph, run, begin_again)
        async with aclosing(events):
            async for event in events:
                yield self._typed(event)

    @property
    def _opened(self) -> "InProcess | OnTemporal":
        if self._runner is None or not self._runner.is_open:
            raise RuntimeError("Open the workflow first: `async with Workflow(...) as workflow`.")
        return self._runner

    def _typed(self, event: Event) -> Event:
        if not isinstance(event, RunCompleted):
            return event
        return event.model_copy(update={"result": with_typed_output(event.result, members_of(self.graph))})

    async def _preflight(self) -> None:
        # On Temporal it is the workers that need the index and the keys.
        if not self.on_temporal:
            await preflight(self.graph, self._services)

    def _new_run(self, query: str, given: RunOptions) -> Run:
        for name in given.keys() - RunOptions.__annotations__.keys():
            raise unknown("option of a run", name, RunOptions.__annotations__)
        filters = Filters.of(**{name: given.get(name) for name in Filters.model_fields})
        own = {name: value for name, value in given.items() if name not in Filters.model_fields}
        options = {**self._defaults, **_given(**own), "filters": filters}
        ids = {name: options.pop(name, None) or uuid.uuid4().hex for name in ("run_id", "thread_id")}
        for name, value in ids.items():
            if not is_id(value):
                raise InputError(
                    f"A {name} is text of up to {MAX_ID_CHARS} printable characters. Use another."
                )
        if "columns" in options:
            options["columns"] = columns = columns_of(options["columns"])
            query = query or f"Extract {', '.join(column.name for column in columns)}"
        members = members_of(self.graph)
        limit = MAX_QUESTION_CHARS if members and members[0].built_in else MAX_TASK_CHARS
        now, user = time.time(), current_user()
        return Run(
            **ids,
            # A byte that was not UTF-8 in a shell's argument arrives as a character that nothing can store.
            query=check_query(query, limit).encode(errors="replace").decode(),
            workflow=self.graph.get_name(),
            workflow_type=self.workflow_type,
            status="running",
            asked_by=user.name if user else "",
            principal=user,
            started_at=now,
            claimed_at=now,
            updated_at=now,
            config=self._config(options),
        )

    def _config(self, options: dict[str, Any]) -> RunConfig:
        pauses = options.pop("pause_before") or []
        pauses = [pauses] if isinstance(pauses, str) else list(pauses)
        return config_for(self.graph, self._services, pause_before=pauses, **options)


def as_graph(given: Graph | Member | str) -> Graph:
    if isinstance(given, str):
        return built_in(given)
    if isinstance(given, Member):
        return pipeline([given], name=given.name, description=given.description)
    if not isinstance(given, CompiledStateGraph):
        raise InputError(f"{given!r} cannot be run. Give a compiled graph, an Agent or a workflow's name.")
    if is_chat(given):
        return pipeline([given], name=given.get_name())
    warn_of_unused(given)
    return given


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


async def _result_of(events: AsyncGenerator[Event]) -> WorkflowResult:
    async with aclosing(events):
        async for event in events:
            if isinstance(event, RunCompleted):
                return event.result
    raise AssertionError("A stream always ends with run_completed.")

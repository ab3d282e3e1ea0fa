"""`Workflow`: runs a graph with its connections, its stored threads and its stream of events."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Any, Self, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from typing_extensions import TypedDict

from ..events import Event, RunCompleted, RunStarted
from ..evidence import MAX_QUESTION_CHARS
from ..graphs.catalog import built_in
from ..graphs.patterns import pipeline
from ..nodes.budget import Ledger
from ..nodes.crew import Graph, members_of
from ..nodes.member import Member
from ..nodes.scope import SCOPE_KEY, Scope
from ..nodes.services import Model, Progress, Services
from ..nodes.step import describe
from ..nodes.turn import MAX_TASK_CHARS, check_query
from ..settings import Settings, export_tracing_variables
from ..state import WorkflowResult, WorkflowStep, WorkflowType
from .preflight import preflight
from .results import finished_result, unfinished_result


class RunOptions(TypedDict, total=False):
    """What `run` and `stream` take besides the question."""

    thread_id: str | None
    thorough: bool
    max_tokens: int | None
    max_model_calls: int | None


class Workflow:
    """Runs a compiled graph, a built-in workflow by name, or a lone agent. Use it with `async with`.

    The budgets apply to each run, unless the run gives its own. Other keywords are settings, such as `home`.
    """

    def __init__(
        self,
        graph: Graph | Member | str,
        *,
        docs: str | Path | None = None,
        index: str | Path | None = None,
        mcp_url: str | None = None,
        model: Model | None = None,
        max_tokens: int | None = None,
        max_model_calls: int | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(graph, str):
            graph = built_in(graph)
        elif isinstance(graph, Member):
            graph = pipeline([graph], name=graph.name, description=graph.description)
        self.graph = graph
        self.workflow_type: WorkflowType = getattr(graph.builder, "workflow_type", WorkflowType.GRAPH)
        named = model if isinstance(model, str) else None
        loaded = Settings.load(docs=docs, index=index, mcp_url=mcp_url, model=named, **settings)
        export_tracing_variables()
        self._services = Services(loaded, model, progress)
        self._budgets = {"max_tokens": max_tokens, "max_model_calls": max_model_calls}
        self._stack = AsyncExitStack()
        self._stored: Graph | None = None
        self._running: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        await preflight(self.graph, self._services)
        home = self._services.settings.home
        home.mkdir(parents=True, exist_ok=True)
        saver = await self._stack.enter_async_context(
            AsyncSqliteSaver.from_conn_string(str(home / "runs.sqlite"))
        )
        self._stored = self.graph.copy({"checkpointer": saver})
        return self

    async def __aexit__(self, *exception: object) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        self._stored = None
        await self._stack.aclose()

    async def run(self, query: str, **options: Unpack[RunOptions]) -> WorkflowResult:
        """Answer a question, or do a task. A run that fails returns its result, with the status `failed`."""
        async with aclosing(self.stream(query, **options)) as events:
            async for event in events:
                if isinstance(event, RunCompleted):
                    return event.result
        raise AssertionError("A stream always ends with run_completed.")

    async def stream(self, query: str, **options: Unpack[RunOptions]) -> AsyncGenerator[Event]:
        """The run's events, ending with `run_completed`. Leaving the loop early cancels the run."""
        if self._stored is None:
            raise RuntimeError("Open the workflow first: `async with Workflow(...) as workflow`.")
        members = members_of(self.graph)
        research = bool(members) and members[0].built_in
        run = RunStarted(
            run_id=uuid.uuid4().hex,
            thread_id=options.get("thread_id") or uuid.uuid4().hex,
            workflow_type=self.workflow_type,
            task=check_query(query, MAX_QUESTION_CHARS if research else MAX_TASK_CHARS),
            entry_agent=members[0].name if members else None,
        )
        events: asyncio.Queue[Event] = asyncio.Queue()
        task = asyncio.create_task(self._execute(self._stored, run, options, events.put_nowait))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            yield run
            while not isinstance(event := await events.get(), RunCompleted):
                yield event
            yield event
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _execute(
        self, graph: Graph, run: RunStarted, options: RunOptions, emit: Callable[[Event], None]
    ) -> None:
        began = time.perf_counter()
        steps: list[WorkflowStep] = []
        budgets: dict[str, Any] = {
            name: options.get(name, default) for name, default in self._budgets.items()
        }
        scope = Scope(
            self._services,
            Ledger(**budgets),
            options.get("thorough", False),
            on_event=emit,
            on_step=steps.append,
        )
        config = RunnableConfig(configurable={"thread_id": run.thread_id, SCOPE_KEY: scope})
        try:
            state = await graph.ainvoke({"query": run.task}, config, durability="sync")
            result = finished_result(run, state, time.perf_counter() - began)  # type: ignore[arg-type]
        except asyncio.CancelledError:
            result = unfinished_result(run, steps, "cancelled", time.perf_counter() - began)
        except Exception as error:
            problem = describe(error, self._services.settings)
            result = unfinished_result(run, steps, "failed", time.perf_counter() - began, problem)
        emit(RunCompleted(result=result))

"""Running a workflow for a command: progress, the stream, the result and the exit status."""

import asyncio
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import Any, NoReturn

import click

from ..events import Event, RunCompleted
from ..nodes.crew import Graph
from ..nodes.turn import MAX_TASK_CHARS, check_query
from ..runs.workflow import RunOptions, Workflow
from ..state import WorkflowResult
from .progress import progress_bar
from .terminal import plain, print_json

_EXIT_STATUS = {"completed": 0, "no_evidence": 0, "paused": 3}


def run_and_show(graph: Graph | str, query: str, *, as_json: bool, **flags: Any) -> NoReturn:
    """`flags` are the options of a run and the settings, mixed as click gives them."""
    check_query(query, MAX_TASK_CHARS)
    run_options: Any = {name: flags.pop(name) for name in RunOptions.__annotations__ if name in flags}

    async def run() -> WorkflowResult:
        async with opened(graph, **flags) as workflow:
            return await show(workflow.stream(query, **run_options), as_json)

    sys.exit(exit_status(asyncio.run(run())))


@asynccontextmanager
async def opened(graph: Graph | str, **flags: Any) -> AsyncIterator[Workflow]:
    """An open workflow, with a progress bar while its index is brought up to date."""
    async with AsyncExitStack() as stack:
        with progress_bar() as progress:
            workflow = await stack.enter_async_context(Workflow(graph, progress=progress, **flags))
        yield workflow


async def show(events: AsyncGenerator[Event], as_json: bool) -> WorkflowResult:
    """Follow a run to its end, and print it. A failure's one line goes to standard error."""
    async with aclosing(events):
        if as_json:
            result = await anext(event.result async for event in events if isinstance(event, RunCompleted))
            print_json(result.model_dump(mode="json"))
        else:
            from .rendering import render_run

            result = await render_run(events)
    if result.status == "failed":
        click.echo(f"Error: {plain(result.error or 'The run failed.')}", err=True)
    return result


def exit_status(result: WorkflowResult) -> int:
    return _EXIT_STATUS.get(result.status, 1)

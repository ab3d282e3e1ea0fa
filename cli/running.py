"""Running a workflow for a command: progress, the stream, the result and the exit status."""

import asyncio
import json
import shlex
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, redirect_stderr
from pathlib import Path
from typing import Any, NoReturn, TextIO, cast

import click

from ..agents.subgraphs import Graph
from ..agents.turn import MAX_TASK_CHARS, check_query
from ..errors import GraphcrewError
from ..events import Event, RunCompleted, RunStarted
from ..filters import Filters
from ..runs.workflow import RunOptions, Workflow
from ..state import WorkflowResult
from ..surveys.files import check_destination, table_file
from ..table import counted
from .progress import progress_bar
from .surveying import SurveyWatch
from .terminal import Unstoppable, plain, print_json

_EXIT_STATUS = {"completed": 0, "no_evidence": 0, "paused": 3}
_told_on_opening: set[str] = set()


def run_and_show(
    graph: Graph | str, query: str, *, as_json: bool, out: Path | None = None, **flags: Any
) -> NoReturn:
    """`flags` are the options of a run and the settings, mixed as click gives them."""
    if "columns" not in flags:
        check_query(query, MAX_TASK_CHARS)
    if out:
        check_destination(out)
    run_options: Any = {name: flags.pop(name) for name in RunOptions.__annotations__ if name in flags}
    # Checked before any indexing.
    flags["scope"] = Filters.of(**{name: run_options.get(name) for name in Filters.model_fields})
    show_and_exit(graph, lambda workflow: workflow.stream(query, **run_options), as_json, out, **flags)


def show_and_exit(
    graph: Graph | str,
    start: Callable[[Workflow], AsyncGenerator[Event]],
    as_json: bool,
    out: Path | None = None,
    **flags: Any,
) -> NoReturn:
    faults: list[OSError] = []

    def save(result: WorkflowResult) -> None:
        """Before it is printed, since a reader such as `head` may end the command."""
        try:
            if out and result.table:
                out.write_bytes(table_file(result, out.suffix))
        except OSError as error:
            faults.append(error)

    async def run() -> WorkflowResult:
        async with opened(graph, **flags) as workflow:
            return await _see_through(workflow, start(workflow), as_json, save)

    # After `2>&1 | head`, a notice or the progress would end the run before its table is saved.
    with redirect_stderr(cast(TextIO, Unstoppable(sys.stderr)) if out else sys.stderr):
        result = asyncio.run(run())
    if out and faults:
        raise GraphcrewError(f"Could not save the table in {out}: {faults[0].strerror or faults[0]}.")
    if out and result.table:
        _tell(f"Saved {counted(len(result.table.rows), 'row')} in {out}.")
    elif out:
        _tell(f"This run made no table, so {out} was not written.")
    sys.exit(exit_status(result))


@asynccontextmanager
async def opened(graph: Graph | str, scope: Filters | None = None, **flags: Any) -> AsyncIterator[Workflow]:
    """An open workflow, with a progress bar while its index is brought up to date."""
    async with AsyncExitStack() as stack:
        with progress_bar() as progress:
            workflow = await stack.enter_async_context(Workflow(graph, progress=progress, **flags))
        for notice in await workflow.notices(**scope.arguments() if scope else {}):
            _told_on_opening.add(notice)
            _tell(notice)
        yield workflow


async def show(
    events: AsyncGenerator[Event],
    as_json: bool,
    in_conversation: bool = False,
    on_start: Callable[[RunStarted], None] = lambda event: None,
    on_end: Callable[[WorkflowResult], None] = lambda result: None,
) -> WorkflowResult:
    """Follow a run to its end, and print it."""
    with SurveyWatch(with_bar=as_json or not sys.stdout.isatty()) as watch:

        async def watched() -> AsyncGenerator[Event]:
            async for event in events:
                if isinstance(event, RunStarted):
                    on_start(event)
                elif isinstance(event, RunCompleted):
                    on_end(event.result)
                watch.note(event)
                yield event

        async with aclosing(events), aclosing(watched()) as seen:
            if as_json:
                result = await anext(event.result async for event in seen if isinstance(event, RunCompleted))
                print_json(result.model_dump(mode="json"))
            else:
                from .rendering import render_run

                result = await render_run(seen, in_conversation, watch)
    _advise(result)
    return result


def print_result(result: WorkflowResult, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        from .rendering import render_result

        render_result(result)
    _advise(result)


def exit_status(result: WorkflowResult) -> int:
    return _EXIT_STATUS.get(result.status, 1)


async def _see_through(
    workflow: Workflow, events: AsyncGenerator[Event], as_json: bool, on_end: Callable[[WorkflowResult], None]
) -> WorkflowResult:
    """As `show`, but Ctrl-C still gives the run's id and its steps so far."""
    run_ids = []

    def on_start(started: RunStarted) -> None:
        run_ids.append(started.run_id)
        if workflow.on_temporal:
            _tell(f"Run {started.run_id} is on Temporal. Ctrl-C leaves it running.")

    try:
        return await show(events, as_json, on_start=on_start, on_end=on_end)
    except asyncio.CancelledError:
        if not run_ids:
            raise
    result = await workflow.runs.get(run_ids[0])
    on_end(result)
    print_result(result, as_json)
    return result


def _advise(result: WorkflowResult) -> None:
    """Its notices, and what to do about a run that has not reached its end."""
    for notice in result.notices:
        if notice not in _told_on_opening and notice not in result.answer:
            _tell(notice)
    run_id = shlex.quote(result.run_id)
    resume = f"`graphcrew runs resume {run_id}`"
    match result.status:
        case "failed":
            _tell(f"Error: {result.error or 'The run failed.'} Then go on with {resume}.")
        case "interrupted":
            _tell(f"The run was interrupted. Finish it with {resume}.")
        case "running":
            _tell(f"The run is still going. Watch it with `graphcrew runs show --follow {run_id}`.")
        case "paused":
            approve = f"`graphcrew runs resume {run_id} --pause {result.pause_id}`"
            _tell(f"Paused before {', '.join(result.paused_before)}. Approve it with {approve}.")
            _tell(f"Refuse it with `graphcrew runs cancel {run_id}`.")
            if result.plan:
                _tell("To change this plan first, add --edit or --plan FILE.json.")
                _tell(json.dumps(result.plan, indent=2, ensure_ascii=False))


def _tell(line: str) -> None:
    click.echo(plain(line), err=True)

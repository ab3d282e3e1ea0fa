"""`graphcrew runs`: list, show, resume, cancel and prune stored runs."""

import asyncio
import json
import math
import sys
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from ..errors import InputError
from . import options
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..runs.history import Runs
    from ..state import WorkflowResult

T = TypeVar("T")

_QUERY_CHARS = 60
_ROWS = 50


@click.group("runs")
def command() -> None:
    """List, show, resume, cancel and prune stored runs."""


@command.command("list")
@click.option(
    "--limit", type=click.IntRange(min=0), metavar="N", help="0 lists all. Default: 50, or all as JSON."
)
@click.option("--thread", "thread_id", metavar="ID", help="Only this thread's runs.")
@click.option("--status", help="Only runs with this status, such as interrupted.")
@options.as_json
def list_runs(limit: int | None, thread_id: str | None, status: Any, as_json: bool) -> None:
    """List runs, the newest first."""
    most = _ROWS if limit is None and not as_json else limit or None
    found = _with_runs(lambda runs: runs.list(most, thread_id=thread_id, status=status))
    if as_json:
        print_json([run.model_dump(mode="json") for run in found])
        return
    if not found:
        click.echo("No runs.")
        return
    rows = [("Run", "Started", "Workflow", "Status", "Question")]
    for run in found:
        query = " ".join(run.query[: 4 * _QUERY_CHARS].split())
        query = query if len(query) <= _QUERY_CHARS else query[: _QUERY_CHARS - 1] + "…"
        started = f"{datetime.fromtimestamp(run.started_at):%Y-%m-%d %H:%M}"
        rows.append((run.run_id, started, run.workflow, run.status, query))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo(plain("  ".join(map(str.ljust, row, widths)).rstrip()))
    if len(found) == most:
        click.echo(f"These are the newest {most}. List all with --limit 0.", err=True)


@command.command("show")
@click.argument("run_id")
@click.option("--follow", is_flag=True, help="Watch a running run until it stops.")
@options.as_json
def show_run(run_id: str, follow: bool, as_json: bool) -> None:
    """Print a run's result, or its steps so far."""
    from .running import exit_status, print_result, show

    if follow:
        result = _with_runs(lambda runs: show(runs.follow(run_id), as_json))
    else:
        print_result(result := _with_runs(lambda runs: runs.get(run_id)), as_json)
    sys.exit(exit_status(result))


@command.command("resume")
@click.argument("run_id")
@click.option(
    "--plan",
    type=click.File("rb"),
    metavar="FILE.json",
    help="Changes to a paused run's plan; - reads standard input.",
)
@click.option("--edit", is_flag=True, help="Open a paused run's plan in your editor first.")
@click.option("--pause", metavar="ID", help="Approve only this pause, and never a later one.")
@options.source
@options.model
@options.budgets
@options.temporal
@options.as_json
def resume_run(
    run_id: str, plan: IO[bytes] | None, edit: bool, pause: str | None, as_json: bool, **flags: Any
) -> None:
    """Finish a run without repeating its finished steps, or approve a paused one.

    It keeps its own workflow, source, model and budgets, unless you give others.
    """
    from ..runs.configuration import graph_of, settings_of
    from ..settings import Settings
    from .running import exit_status, print_result, show_and_exit

    async def look_up(runs: "Runs") -> Any:
        return await runs.record_to_answer(run_id, pause), await runs.get(run_id)

    run, so_far = _with_runs(look_up)
    if run.result and not (plan or edit):
        print_result(run.result, as_json)
        sys.exit(exit_status(run.result))
    graph = graph_of(run)
    if graph is None or (run.config.own_model and not flags["model"]):
        raise InputError(
            f"The run {run_id} has a {'model' if graph else 'graph'} that was made in Python. Resume it "
            f'there, in the same Workflow: `await workflow.resume("{run_id}")`.'
        )
    edits = _read_plan(plan.read()) if plan else _edit_plan(so_far) if edit else None
    budgets = {name: flags.pop(name) for name in ("max_tokens", "max_model_calls")}
    settings = settings_of(run, Settings.load(), **flags)
    # The run may move on while its plan is in the editor, or its index is opened.
    show_and_exit(
        graph,
        lambda workflow: workflow.stream_resumed(run_id, edits, pause_id=run.pause_id or "", **budgets),
        as_json,
        settings=settings,
    )


@command.command("cancel")
@click.argument("run_id")
@options.as_json
def cancel_run(run_id: str, as_json: bool) -> None:
    """Stop a run, wherever it is running."""
    result = _with_runs(lambda runs: runs.cancel(run_id))
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif result.status == "cancelled":
        click.echo("The run is cancelled.")
    else:
        click.echo(f"The run had already ended, as {result.status}.")


@command.command("prune")
@click.option(
    "--older-than",
    type=click.FloatRange(0, 100_000),
    default=30,
    show_default=True,
    metavar="DAYS",
    help="Keep runs that were active since; 0 keeps none.",
)
@click.option("--unfinished", is_flag=True, help="Also delete runs that could be resumed.")
@options.as_json
def prune_runs(older_than: float, unfinished: bool, as_json: bool) -> None:
    """Delete old runs. A running one is never deleted."""
    if math.isnan(older_than):
        raise InputError("--older-than is a number of days, such as 7.")
    deleted = _with_runs(lambda runs: runs.prune(timedelta(days=older_than), unfinished=unfinished))
    if as_json:
        print_json({"deleted": deleted})
    else:
        kind = "run" if unfinished else "finished run"
        click.echo(f"Deleted {deleted} {kind}{'s' * (deleted != 1)} older than {older_than:g} days.")


def _with_runs(work: "Callable[[Runs], Awaitable[T]]") -> T:
    from ..runs.history import Runs
    from ..runs.sqlite import FILE_NAME
    from ..settings import Settings

    settings = Settings.load()
    # Looking must not leave a new home folder wherever the command was typed.
    exists = settings.database_url is not None or (settings.home / FILE_NAME).exists()

    async def opened() -> T:
        async with Runs(settings=settings, store=exists) as runs:
            return await work(runs)

    return asyncio.run(opened())


def _read_plan(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'The plan is not JSON: {error}. Write it like {{"sub_questions": ["Who leads it?"]}}.'
        ) from None


def _edit_plan(so_far: "WorkflowResult") -> Any:
    if so_far.status != "paused" or so_far.plan is None:
        raise InputError("Only a paused run that has made a plan has one to edit. Resume it without --edit.")
    edited = click.edit(json.dumps(so_far.plan, indent=2, ensure_ascii=False), extension=".json")
    if edited is None:
        raise InputError("The plan was not saved, so the run is still paused.")
    return _read_plan(edited)

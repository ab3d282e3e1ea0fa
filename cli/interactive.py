"""`graphcrew` with no command: pick a workflow, ask, follow up."""

import asyncio
import shutil
import textwrap
from contextlib import AsyncExitStack, suppress
from typing import Any

import click

from ..errors import GraphcrewError
from ..graphs.catalog import DEFAULT_WORKFLOW, WORKFLOWS, built_in
from ..runs.workflow import Workflow
from .running import opened, show
from .terminal import plain

HELP = (
    "Each question follows on from the last.\n/new starts afresh, /workflow changes workflow, /quit leaves."
)


def converse(**flags: Any) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (Importing it gives `input` line editing and history.)

    # Input is read between uses of the loop, so Ctrl-C ends a run, or the prompt, and nothing else.
    with asyncio.Runner() as loop:
        stack = AsyncExitStack()
        try:
            first = loop.run(stack.enter_async_context(opened(DEFAULT_WORKFLOW, **flags)))
            with suppress(click.Abort, EOFError, KeyboardInterrupt):
                _ask_until_quit(loop, first)
        finally:
            loop.run(stack.aclose())


def _ask_until_quit(loop: asyncio.Runner, first: Workflow) -> None:
    workflow, thread_id = _choose(loop, first), None
    click.echo(HELP)
    while (line := input("\n> ").strip()) not in ("/quit", "quit", "exit"):
        if line == "/new":
            thread_id = None
            click.echo("The next question starts a new thread.")
        elif line == "/workflow":
            workflow, thread_id = _choose(loop, first), None
        elif not line or line.startswith("/"):
            click.echo(HELP)
        else:
            try:
                events = workflow.stream(line, thread_id=thread_id)
                thread_id = loop.run(show(events, as_json=False, in_conversation=True)).thread_id
            except GraphcrewError as error:
                click.echo(_wrapped(f"Error: {error}"), err=True)
            except KeyboardInterrupt:
                click.echo("Stopped.")


def _choose(loop: asyncio.Runner, first: Workflow) -> Workflow:
    by_number = {str(number): name for number, name in enumerate(WORKFLOWS, 1)}
    for number, name in by_number.items():
        label, description = f"{number}. {name:<11} ", getattr(built_in(name).builder, "description", "")
        click.echo(_wrapped(label + description, indent=len(label)))
    while True:
        choice = click.prompt("Workflow", default=DEFAULT_WORKFLOW).strip().lower()
        try:
            return loop.run(first.with_graph(built_in(by_number.get(choice, choice))))
        except GraphcrewError as error:
            click.echo(_wrapped(str(error)), err=True)


def _wrapped(text: str, indent: int = 0) -> str:
    width = max(shutil.get_terminal_size().columns, 2 * indent, 20)
    return textwrap.fill(plain(text), width, subsequent_indent=" " * indent, break_on_hyphens=False)

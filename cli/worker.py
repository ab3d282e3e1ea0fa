"""`graphcrew worker`."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from typing import Any

import click

from . import options
from .progress import progress_bar
from .terminal import plain, tell_of_tracing


@click.command("worker")
@options.temporal
@click.option("--crew", "crews", metavar="CREW.yaml", multiple=True, help="Serve this crew too. Repeatable.")
@click.option(
    "--slots", type=click.IntRange(min=1), default=16, show_default=True, help="Steps to take at once."
)
@options.source
@options.model
@options.engine
def command(crews: tuple[str, ...], **flags: Any) -> None:
    """Take steps of runs from Temporal, until stopped.

    It needs GRAPHCREW_DATABASE_URL, and the keys of the models that runs name.
    """
    with suppress(KeyboardInterrupt):
        asyncio.run(_work(crews, flags))


async def _work(crews: tuple[str, ...], flags: dict[str, Any]) -> None:
    from ..graphs.crew_file import load_crew
    from ..runs.worker import Worker

    told_to_stop = asyncio.Event()
    async with AsyncExitStack() as stack:
        with progress_bar() as progress:
            worker = Worker([load_crew(path) for path in crews], progress=progress, **flags)
            await stack.enter_async_context(worker)
        with suppress(NotImplementedError):  # Windows has no such handlers.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told_to_stop.set)
        place = f"'{worker.settings.temporal_queue}' at {worker.address}"
        click.echo(plain(f"Taking steps from {place}, {worker.slots} at once. Stop with Ctrl-C."), err=True)
        tell_of_tracing()
        try:
            await told_to_stop.wait()
        finally:
            click.echo("Stopping, once the steps in flight have finished.", err=True)

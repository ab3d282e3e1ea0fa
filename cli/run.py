"""`graphcrew run`."""

from typing import Any

import click

from . import options


@click.command("run")
@click.argument("crew", metavar="CREW.yaml")
@click.argument("task")
@options.source
@options.filters
@options.model
@options.running
def command(crew: str, task: str, **flags: Any) -> None:
    """Give TASK to the crew that a YAML file describes."""
    from ..graphs.crew_file import load_crew
    from .running import run_and_show

    run_and_show(load_crew(crew), task, **flags)

"""`graphcrew ask`."""

from typing import Any

import click

from ..graphs.catalog import DEFAULT_WORKFLOW, WORKFLOWS
from . import options
from .extract import saving


@click.command("ask")
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option("--workflow", type=click.Choice(WORKFLOWS), default=DEFAULT_WORKFLOW, show_default=True)
@options.source
@options.filters
@options.model
@options.engine
@click.option("--thorough", is_flag=True, help="For a broad question, read many more passages, in batches.")
@click.option(
    "--verify", is_flag=True, help="Have the model check each sentence, and revise those that fail."
)
@click.option("--dry-run", is_flag=True, help="Plan a survey, and only estimate its model calls and tokens.")
@saving
@options.running
def command(words: tuple[str, ...], workflow: str, **flags: Any) -> None:
    """Answer QUESTION from the documents, with citations."""
    from .running import run_and_show

    run_and_show(workflow, " ".join(words), **flags)

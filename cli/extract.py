"""`graphcrew extract`."""

from pathlib import Path
from typing import Any

import click

from . import options

saving = click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save a survey's table as .csv or .xlsx.",
)


@click.command("extract")
@click.option(
    "--column",
    "written",
    metavar="NAME[:TYPE]=QUESTION",
    multiple=True,
    help="TYPE is text, number, date, boolean, list or choice(A|B). Repeatable.",
)
@click.option(
    "--columns",
    "file",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="JSON or JSON Lines, with name, question and type.",
)
@saving
@click.option("--dry-run", is_flag=True, help="Only estimate the model calls and tokens.")
@options.source
@options.filters
@options.model
@options.budgets
@options.temporal
@options.as_json
def command(written: tuple[str, ...], file: Path | None, **flags: Any) -> None:
    """Ask every document the same questions, and get a table with a quote for each value."""
    from ..surveys.files import read_columns
    from ..table import columns_of
    from .running import run_and_show

    if not (written or file):
        raise click.UsageError(
            'Give a column, as in --column "paid:date=When was it paid?", or --columns FILE.'
        )
    columns = columns_of([*(read_columns(file) if file else ()), *written])
    run_and_show("survey", "", columns=columns, **flags)

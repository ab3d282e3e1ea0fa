"""`graphcrew eval` with columns: run a survey, and score its table."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ..errors import GraphcrewError, InputError
from ..evaluation.survey import RightValues, Scorecard, estimates, read_right_values
from ..events import RowsRead, RunCompleted
from ..filters import MAX_CONDITIONS, Filters
from ..state import WorkflowResult
from ..surveys.files import read_columns
from ..table import Column, columns_of
from .progress import progress_bar
from .running import opened
from .scoreboard import print_scorecard
from .terminal import plain, print_json

_FOR_QUESTIONS = {"crews": "--crew", "judge": "--judge", "report": "--report"}
_FOR_QUESTIONS |= {"fresh": "--fresh", "langsmith": "--langsmith"}


def score_survey(
    path: Path,
    written: Sequence[str],
    columns_file: Path | None,
    limit: int | None,
    floors: Mapping[str, float],
    as_json: bool,
    *,
    workflows: Sequence[str],
    concurrency: int,
    **flags: Any,
) -> int:
    """Returns the exit status."""
    unfit = [flag for name, flag in _FOR_QUESTIONS.items() if flags.pop(name)]
    if unfit := unfit + [f"--workflow {name}" for name in workflows if name != "survey"]:
        raise InputError(f"{unfit[0]} is for a file of questions, not for a survey's columns. Leave it out.")
    columns = columns_of([*(read_columns(columns_file) if columns_file else ()), *written])
    right = dict(list(read_right_values(path, columns).items())[:limit])
    if len(right) > MAX_CONDITIONS:
        raise InputError(f"{path} has over {MAX_CONDITIONS:,} documents. Split it, or use --limit.")
    if Filters.of(**{name: flags.pop(name) for name in Filters.model_fields}):
        raise InputError(f"A survey is scored on the documents that {path} names. Leave the filters out.")

    result = asyncio.run(_survey(columns, right, flags))
    if result.table is None:
        raise GraphcrewError(
            f"The survey gave no table, so nothing was measured. {result.error or result.answer}"
        )
    card = Scorecard.of(result.table, right)
    if as_json:
        print_json(card.as_json() | result.model_dump(mode="json", include={"status", "coverage", "usage"}))
    else:
        print_scorecard(card)
    notes = [*result.notices, *filter(None, [result.error])]
    if absent := sorted(right.keys() - {row.document for row in result.table.rows}):
        notes.append(
            f"The index has no document for {len(absent):,} of the rows, such as {absent[0]!r}, "
            "so their cells count as unknown. `graphcrew documents` lists the names."
        )
    whole = {metric: each.value for metric, each in estimates(card.marks).items()}
    misses = [
        f"{metric} is {whole[metric]:.3f}, under {floor:g}." if metric in whole else f"{metric} has no cells."
        for metric, floor in floors.items()
        if whole.get(metric, -1) < floor
    ]
    for line in (*notes, *misses):
        click.echo(plain(line), err=True)
    return int(bool(misses) or not any(mark.cell.is_known for mark in card.marks))


async def _survey(columns: list[Column], right: RightValues, flags: dict[str, Any]) -> WorkflowResult:
    async with opened("survey", store=False, **flags) as workflow:
        if not workflow.settings.model:
            raise InputError(
                "With no chat model, a survey's cells have no values to score. Add --model NAME."
            )
        query = f"Extract {', '.join(column.name for column in columns)}"
        with progress_bar() as progress:
            async for event in workflow.stream(query, columns=columns, documents=list(right)):
                if isinstance(event, RowsRead):
                    progress("Reading documents", event.done, event.total)
    assert isinstance(event, RunCompleted)
    return event.result

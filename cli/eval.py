"""`graphcrew eval`."""

import asyncio
import sys
from collections.abc import Collection
from contextlib import AsyncExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..evaluation.names import GOOD, JUDGED, SURVEY
from ..graphs.catalog import WORKFLOWS
from . import options
from .progress import progress_bar
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..evaluation.questions import Question
    from ..evaluation.summary import Summary
    from ..runs.workflow import Workflow

_MOST_NOTICES = 5
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("questions", type=_FILE)
@click.option(
    "--workflow",
    "workflows",
    type=click.Choice(WORKFLOWS),
    multiple=True,
    help="Repeatable. Default: all but swarm and survey.",
)
@click.option("--crew", "crews", type=_FILE, multiple=True, help="A crew file to compare too. Repeatable.")
@click.option(
    "--column",
    "written",
    metavar="NAME[:TYPE]=QUESTION",
    multiple=True,
    help="Score a survey of this column, as in extract. Repeatable.",
)
@click.option(
    "--columns",
    "columns_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Score a survey of the columns in this file.",
)
@options.source
@options.filters
@options.model
@click.option("--judge", metavar="MODEL", help="Also score correctness, faithfulness and comprehensiveness.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Use only the first N questions.")
@click.option(
    "--concurrency", type=click.IntRange(1, 256), default=4, show_default=True, help="Runs at once."
)
@click.option("--fresh", is_flag=True, help="Ask again, even what an earlier evaluation answered.")
@click.option(
    "--report", type=_FILE, metavar="FILE.html", help="Write a page with a plot and the worst answers."
)
@click.option(
    "--fail-under", multiple=True, metavar="METRIC=VALUE", help="Exit with 1 below this. Repeatable."
)
@click.option("--langsmith", is_flag=True, help="Run as LangSmith experiments.")
@options.as_json
def command(
    questions: Path,
    limit: int | None,
    report: Path | None,
    fail_under: tuple[str, ...],
    written: tuple[str, ...],
    columns_file: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run the QUESTIONS file (JSON Lines or CSV) through workflows, and compare them.

    With --column or --columns, the file is a table of right values, with a row for each document.
    """
    if written or columns_file:
        from .eval_survey import score_survey

        floors = dict(_floor(given, SURVEY, False) for given in fail_under)
        sys.exit(
            score_survey(questions, written, columns_file, limit, floors, as_json, report=report, **flags)
        )
    floors = dict(_floor(given, GOOD, bool(flags["judge"])) for given in fail_under)
    if report and not report.parent.is_dir():
        raise InputError(f"There is no folder {report.parent} for the report. Create it, or choose another.")

    from ..evaluation.questions import read_questions
    from ..evaluation.report import render_report
    from .scoreboard import print_summary

    summary = asyncio.run(_evaluate(read_questions(questions)[:limit], questions.name, **flags))
    if as_json:
        print_json(summary.as_json())
    else:
        print_summary(summary)
    if report:
        report.write_text(render_report(summary, questions.name), encoding="utf-8", errors="replace")
    for note in _notes(summary):
        click.echo(plain(note), err=True)
    if misses := [miss for metric, floor in floors.items() for miss in _misses(summary, metric, floor)]:
        click.echo(plain("\n".join(misses)), err=True)
    if misses or summary.all_failed:
        sys.exit(1)


async def _evaluate(
    questions: "list[Question]",
    title: str,
    *,
    workflows: tuple[str, ...],
    crews: tuple[Path, ...],
    judge: str | None,
    concurrency: int,
    fresh: bool,
    langsmith: bool,
    **flags: Any,
) -> "Summary":
    from ..evaluation.judge import Judge
    from ..evaluation.summary import Summary
    from ..evaluation.trial import Trial, journal_for
    from ..filters import Filters
    from ..graphs.catalog import built_in
    from ..graphs.crew_file import load_crew
    from .running import opened

    filters = Filters.of(**{name: flags.pop(name) for name in Filters.model_fields})
    chosen = workflows or (() if crews else [name for name in WORKFLOWS if name not in ("swarm", "survey")])
    graphs = {name: (built_in(name), "") for name in chosen}
    for path in crews:
        crew = load_crew(path)
        graphs[str(path) if crew.get_name() in graphs else crew.get_name()] = (crew, path.read_bytes().hex())
    async with opened(next(iter(graphs.values()))[0], store=False, **flags) as first:
        contenders = {name: await first.with_graph(graph) for name, (graph, _) in graphs.items()}
        journals = {
            name: journal_for(name, contenders[name], graphs[name][1], filters, fresh) for name in graphs
        }
        await _warn_of_unknown_gold(questions, first)
        judging = Judge(judge, first.settings, fresh) if judge else None
        async with AsyncExitStack() as stack:
            if judging:
                stack.push_async_callback(judging.aclose)
            progress = stack.enter_context(progress_bar())
            trial = Trial(questions, contenders, journals, judging, concurrency, progress, filters)
            if langsmith:
                from ..evaluation.experiment import run_experiments

                with redirect_stdout(sys.stderr):  # The SDK prints each experiment's address.
                    await run_experiments(trial, title)
            setup = {
                "model": first.settings.model or "none, so answers are quotations",
                "judge": judge,
                "embedder": None if first.settings.mcp_url else first.settings.embedder,
                "reranker": first.settings.reranker,
                "scope": str(filters),
            }
            setup |= {f"{name}'s model": own.model for name, own in first.settings.agents.items()}
            return Summary(await trial.complete(), {name: value for name, value in setup.items() if value})


async def _warn_of_unknown_gold(questions: "list[Question]", workflow: "Workflow") -> None:
    """A misspelt id would pass for a failure of the search."""
    from ..evaluation.metrics import gold_names

    if library := workflow.knowledge.library:
        names = gold_names((await asyncio.to_thread(library.current)).catalog.names)
        if missing := sorted({name for question in questions for name in question.gold_ids} - names):
            line = (
                f"The index has no document for {len(missing):,} of the gold_ids, such as {missing[0]!r}, "
                "so no search can find them. `graphcrew documents` lists the names."
            )
            click.echo(plain(line), err=True)


def _floor(given: str, metrics: Collection[str], judged: bool) -> tuple[str, float]:
    metric, _, value = (part.strip() for part in given.partition("="))
    if metric not in metrics:
        raise InputError(f"--fail-under knows no metric '{metric}'. Use one of: {', '.join(metrics)}.")
    if metric in JUDGED and not judged:
        raise InputError(f"The metric {metric} needs a judge. Add --judge MODEL.")
    if not value.replace(".", "", 1).isdecimal() or float(value) > 1:
        raise InputError(f"--fail-under needs a value from 0 to 1, such as {metric}=0.8.")
    return metric, float(value)


def _misses(summary: "Summary", metric: str, floor: float) -> list[str]:
    """A metric that could not be measured misses its floor: a gate must not pass by accident."""
    return [
        f"{name}: {metric} is {each[metric].value:.3f}, under {floor:g}."
        if metric in each
        else f"{name}: {metric} could not be measured on these questions."
        for name, each in summary.estimates.items()
        if metric not in each or each[metric].value < floor
    ]


def _notes(summary: "Summary") -> list[str]:
    notes = list(dict.fromkeys(line for row in summary.rows for line in row.result.notices))[:_MOST_NOTICES]
    if reused := sum(row.reused for row in summary.rows):
        notes.append(f"Reused {reused} answers from an earlier evaluation. Use --fresh to ask again.")
    if failed := [row.result for row in summary.rows if row.scores["failed"]]:
        notes.append(
            f"{len(failed)} runs failed and score zero. The first: {failed[0].error or failed[0].status}"
        )
    if errors := summary.judge_errors:
        notes.append(f"{len(errors)} judgements failed and are not scored. The first: {errors[0]}")
    return notes

"""An evaluation on the terminal: the workflows side by side."""

from collections import Counter
from itertools import chain, zip_longest
from textwrap import shorten

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..evaluation.names import SURVEY
from ..evaluation.summary import Summary, shown
from ..evaluation.survey import Scorecard, estimates
from ..table import Value
from .terminal import plain

_ANY_WIDTH = 10_000
_MISTAKES_SHOWN = 10


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if summary.all_failed:
        console.print(plain(summary.headline), soft_wrap=True)
        return
    setup = "".join(f" {name.capitalize()}: {value}." for name, value in summary.setup.items())
    names = [plain(name) for name in summary.estimates]
    figures = _figures(summary, names, " ")
    # On a narrow terminal each interval goes under its figure, so that no number is cut.
    if console.measure(figures, options=console.options.update_width(_ANY_WIDTH)).maximum > console.width:
        figures = _figures(summary, names, "\n")
    console.print(
        figures,
        Text(plain(f"Questions: {summary.questions}.{setup} Ranges are 95% confidence intervals."), "dim"),
        sep="\n",
    )

    if "routing_accuracy" in summary.metrics:
        routes = Table(
            "workflow", "expected", *(f"took {route}" for route in summary.routes), box=None, pad_edge=False
        )
        for name in summary.estimates:
            for row, (expected, taken) in enumerate(summary.confusion(name).items()):
                routes.add_row(
                    "" if row else plain(name), expected, *(str(taken[each]) for each in summary.routes)
                )
        console.print("", routes, sep="\n")
    console.print("", *map(plain, [*summary.verdicts, summary.headline]), sep="\n", soft_wrap=True)


def _figures(summary: Summary, names: list[str], gap: str) -> Table:
    table = Table("metric", *names, box=None, pad_edge=False)
    for metric in summary.metrics:
        cells = [shown(metric, each.get(metric)) for each in summary.estimates.values()]
        table.add_row(metric, *(Text.assemble(value, gap, (span, "dim")) for value, span in cells))
    return table


def print_scorecard(card: Scorecard) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    table = Table("column", *SURVEY, "mistakes", box=None, pad_edge=False)
    for name, marks in card.groups.items():
        figures = [shown(metric, estimates(marks).get(metric)) for metric in SURVEY]
        mistakes = Counter(mark.verdict for mark in marks if mark.verdict != "right")
        table.add_row(
            plain(name),
            *(Text.assemble(value, " ", (span, "dim")) for value, span in figures),
            ", ".join(f"{count} {verdict}" for verdict, count in mistakes.most_common()),
        )
    console.print(table, Text(f"Cells: {len(card.marks):,}. Ranges are 95% confidence intervals.", "dim"))
    *by_column, every = ([m for m in marks if m.verdict != "right"] for marks in card.groups.values())
    if every:
        console.print("\nSome mistakes (--json has all, with their quotes):")
    for mark in list(filter(None, chain(*zip_longest(*by_column))))[:_MISTAKES_SHOWN]:
        given = _written(mark.cell.value) if mark.cell.is_known else mark.cell.status.replace("_", " ")
        line = f"{mark.document}, {mark.column}: {given} (right: {_written(mark.expected)})"
        console.print(plain(line), soft_wrap=True)


def _written(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "; ".join(value) if isinstance(value, list) else "not stated" if value is None else str(value)
    return shorten(text, 200)

"""An evaluation on the terminal: the workflows side by side."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..evaluation.summary import Summary, shown
from .terminal import plain

_ANY_WIDTH = 10_000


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

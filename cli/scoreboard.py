"""An evaluation on the terminal: the workflows side by side."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..evaluation.summary import Summary, shown
from .terminal import plain


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    names = [plain(name) for name in summary.estimates]
    # On a narrow terminal each interval goes under its figure, so that no number is cut.
    gap = " " if console.width >= 20 + 22 * len(names) else "\n"
    figures = Table("metric", *names, box=None, pad_edge=False)
    for metric in summary.metrics:
        cells = [shown(metric, each.get(metric)) for each in summary.estimates.values()]
        figures.add_row(metric, *(Text.assemble(value, gap, (interval, "dim")) for value, interval in cells))
    questions = len(summary.rows) // len(names)
    console.print(figures, Text(f"{questions} questions; 95% confidence intervals.", "dim"), sep="\n")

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
    if summary.comparisons:
        console.print("", *(plain(str(each)) for each in summary.comparisons), sep="\n", soft_wrap=True)

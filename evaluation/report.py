"""One self-contained page: the figures, quality against cost, and the worst answers with their traces."""

import re
from collections import Counter
from importlib.resources import files
from math import floor, log10
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from ..state import WorkflowResult
from .names import MEANINGS
from .summary import Summary, shown

WORST_SHOWN = 12
_NEAR = 0.012


class Point(NamedTuple):
    """A workflow on the plot. `x` is a share of the cost axis, and the others are quality."""

    name: str
    x: float
    y: float
    low: float
    high: float

    def is_near(self, other: "Point") -> bool:
        return abs(self.x - other.x) < _NEAR and abs(self.y - other.y) < _NEAR


def render_report(summary: Summary, title: str) -> str:
    cost = summary.cost
    widest = _axis_end(max(each[cost].value for each in summary.estimates.values()))
    points = [
        Point(name, each[cost].value / widest, *each[summary.quality][:3])
        for name, each in summary.estimates.items()
        if summary.quality in each
    ]
    # A point that later ones would hide is drawn larger, so that its rim shows.
    radii = [6 + 3 * sum(map(point.is_near, points[after:])) for after, point in enumerate(points, 1)]
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    return template.render(
        title=title,
        summary=summary,
        shown=shown,
        points=points,
        radii=radii,
        cost=cost,
        widest=widest,
        worst=summary.worst(WORST_SHOWN),
        stages=Counter(row.diagnosis.stage for row in summary.rows if row.diagnosis),
        meanings=MEANINGS,
        marked=_marked,
    )


def _marked(result: WorkflowResult) -> list[str]:
    """The answer in pieces, of which every second one is an unsupported sentence."""
    sentences = sorted(filter(None, result.unsupported), key=len, reverse=True)
    return (
        re.split(f"({'|'.join(map(re.escape, sentences))})", result.answer) if sentences else [result.answer]
    )


def _axis_end(most: float) -> float:
    """Past the costliest point, and such that each quarter of the axis is a round number."""
    quarter = max(most * 1.05 / 4, 0.01)
    power = 10.0 ** floor(log10(quarter))
    return 4 * next(step * power for step in (1, 2, 3, 5, 10) if step * power >= quarter)

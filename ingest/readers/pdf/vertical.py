"""Chinese and Japanese that is set in columns, from top to bottom and from right to left."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from .cells import UNSPACED

# In ems. Characters in a column touch, which the lines of level text do not.
_LONGEST_STEP = 1.1
_LONGEST_GAP = 2.2
_SHORTEST_COLUMN = 3
_ENDINGS = "。！？"


class Character(NamedTuple):
    at: int
    text: str
    x: float
    y: float
    size: float


def vertical_paragraphs(characters: Iterable[Character]) -> list[list[Character]]:
    """The characters that stand in columns. They are given in the order in which they are stored."""
    paragraphs: list[list[Character]] = []
    last: list[Character] = []
    for run in _runs(characters):
        is_next = bool(last) and 0.8 < (last[0].x - run[0].x) / last[0].size < 2.5 and run[0].y < last[-1].y
        if not (_is_column(run) or (is_next and UNSPACED.match(run[0].text))):
            continue
        # A column that stops short of the next one's end has ended its paragraph.
        if is_next and last[-1].text not in _ENDINGS and last[-1].y > run[-1].y - 1.5 * run[0].size:
            paragraphs[-1] += run
        else:
            paragraphs.append(list(run))
        last = run
    return paragraphs


def _runs(characters: Iterable[Character]) -> Iterator[list[Character]]:
    run: list[Character] = []
    for each in characters:
        if run and not (
            abs(each.x - run[0].x) < 0.45 * each.size and 0 < each.y - run[-1].y < _LONGEST_GAP * each.size
        ):
            yield run
            run = []
        run.append(each)
    if run:
        yield run


def _is_column(run: list[Character]) -> bool:
    touching = sum(
        b.y - a.y < _LONGEST_STEP * a.size and bool(UNSPACED.match(a.text)) for a, b in pairwise(run)
    )
    return len(run) >= _SHORTEST_COLUMN and 2 * touching >= len(run)

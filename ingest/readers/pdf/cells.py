"""Text with its place on a page: what PDFium and OCR both deliver, and the layout code takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Stands for a hyphen at a line's end until the whole document can tell whether it belongs to the word.
LINE_END_HYPHEN = "\ufffe"
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
FIGURE = re.compile(r"[^\w]{0,4}\d[\d\W]*(?:[eE][-+]?\d+)?[A-Za-z]{0,2}\W{0,2}")
_JOINED = re.compile(rf"{LINE_END_HYPHEN}$|\S[–—/@]$")
UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


@dataclass(slots=True)
class Cell:
    """Words with no wide gap between them.

    `y` is the baseline, in points from the page's top. If the cell wraps, its first is `depth` higher.
    `spans` are the stretches of PDFium's characters of which it is made.
    """

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    depth: float = 0
    spans: tuple[tuple[int, int], ...] = ()

    def overlaps(self, other: "Cell") -> bool:
        slack = 0.2 * self.size
        return self.left + slack < other.right and other.left + slack < self.right


Line = list[Cell]


class Page(NamedTuple):
    """`lines` are in reading order. `asides` run at another angle, as do the lines of `sideways` tables.

    `problems` say what was left out.
    """

    number: int
    height: float
    lines: list[Line]
    asides: Sequence[str] = ()
    sideways: Sequence[list[Line]] = ()
    problems: Sequence[str] = ()


def join_wrapped(texts: Sequence[str]) -> str:
    """Lines of one paragraph or cell as one line."""
    parts = [texts[0]]
    for text in texts[1:]:
        before = parts[-1]
        if before.endswith("\xad") or (before.endswith(("-", "\u2010")) and before[-2:-1].isalnum()):
            parts[-1] = before[:-1] + ("" if before[-1] == "\xad" else LINE_END_HYPHEN)
        elif not (_JOINED.search(before[-2:]) or (UNSPACED.match(before[-1]) and UNSPACED.match(text))):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def merged(cells: Sequence[Cell], text: str) -> Cell:
    """One cell in the place of several."""
    left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
    size = max(cell.size for cell in cells)
    y, top = max(cell.y for cell in cells), min(cell.y - cell.depth for cell in cells)
    spans = tuple(span for cell in cells for span in cell.spans)
    return Cell(text, left, right, y, size, all(cell.bold for cell in cells), y - top, spans)


def starts_small(text: str) -> bool:
    """Whether a line may go on with a sentence: it starts with a letter that is not a capital."""
    return text[0].isalpha() and not text[0].isupper()


def text_of(line: Line) -> str:
    return line[0].text if len(line) == 1 else " ".join(cell.text for cell in line)


def reads_leftward(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))

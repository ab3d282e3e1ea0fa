"""From a page's lines to its headings, paragraphs and tables. Distances are in ems."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .cells import (
    FIGURE,
    LINE_END_HYPHEN,
    UNSPACED,
    Cell,
    Line,
    join_wrapped,
    merged,
    reads_leftward,
    starts_small,
    text_of,
)
from .tables import Table, has_data, is_header, tidied

ENDS_SENTENCE = re.compile(r"[.!?:。！？؟][\"'”’)\]]*(\^\S+)?$")
_BULLETS = "•◦▪■●○‣∙·\uf0b7\uf0a7\uf0d8\uf0fc"
_MARKER = re.compile(
    rf"[-–—†☐☑☒✓{_BULLETS}o]|\*+|\(?(\d{{1,2}}|[A-Za-z]|[ivx]+)[.)]|\d{{1,2}}(\.\d{{1,2}})+\.?|\[\d+\]"
)
_ITEM = re.compile(rf"[{_BULLETS}]|([-–*]|\(?(\d{{1,2}}|[a-z]|[ivx]+)[.)]|\d+(\.\d+)+\.?|\[[\dx ]+\]) ")
_NUMBERED = re.compile(r"\w+ \d+[A-Z]?\.|\d{1,2}")
_FIELD = re.compile(r"[^\W\d]+( \w+){0,2}: ")
# Type that is this much larger than its neighbours' is a heading's.
HEADING_SIZE = 1.15
_WIDE_GAP = 2.5
_SURELY_FULL = 24
# In points: over half a page, which a title fills with few words.
_WIDE_LINE = 330
_TABLE_GAP = 5
_LONGEST_LABEL = 120
_MOST_LABELS = 5
_MOST_FOOTNOTES = 20


@dataclass(slots=True)
class Paragraph:
    """`is_open` if its last line is full, so that it may go on in the next column or on the next page.

    One that `spans_columns` belongs to the header of the table under it.
    """

    text: str
    size: float
    bold: bool
    lines: int = 1
    is_open: bool = False
    spans_columns: bool = False


Block = Paragraph | Table


def blocks_of(lines: list[Line]) -> list[Block]:
    lines = _with_labels_whole(_cells_settled(lines))
    blocks: list[Block] = []
    done = 0
    for start, end in _table_spans(lines):
        blocks += _paragraphs([line[0] for line in lines[done:start]])
        if start > done and isinstance(above := blocks[-1], Paragraph):
            above.spans_columns = _spans_columns(lines[start - 1][0], lines[start:end])
        blocks.append(Table([], lines[start:end]))
        done = end
    return blocks + _paragraphs([line[0] for line in lines[done:]])


def _spans_columns(cell: Cell, table: list[Line]) -> bool:
    """Whether a line stands close above the columns of figures alone, as "Year ended" does."""
    rows = [line for line in table if has_data(line) and not FIGURE.fullmatch(line[0].text)]
    is_close = table[0][0].y - cell.y < 2.5 * cell.size and cell.size < 1.1 * table[0][0].size
    return bool(rows) and is_close and cell.left > min(row[1].left for row in rows) - 2 * cell.size


def _cells_settled(lines: list[Line]) -> list[Line]:
    """Make one cell of a line whose gaps only follow a bullet or stretch justified text."""
    lines = [line for line in (tidied(line) if len(line) > 1 else line for line in lines) if line]
    settled = []
    for at, line in enumerate(lines):
        if len(line) > 1 and not _is_row(line, lines[max(0, at - 2) : at] + lines[at + 1 : at + 3]):
            settled.append([merged(line, text_of(line))])
        elif len(line) > 1 or line[0].text.strip("_-–—=. "):
            settled.append(line)
    return settled


def _is_row(line: Line, around: list[Line]) -> bool:
    if len(line) == 2 and _MARKER.fullmatch(line[0].text) and not FIGURE.fullmatch(line[1].text):
        return False
    if len(line) == 2 and line[0].bold and line[1].bold and _NUMBERED.fullmatch(line[0].text):
        return bool(FIGURE.fullmatch(line[1].text))
    if any(len(row) == len(line) and _share_gaps(line, row) for row in around):
        return True
    # Names under one that spans their columns.
    if (
        len(line) > 2
        and not has_data(line)
        and any(has_data(row) and _stands_over(line, row) for row in around)
    ):
        return True
    if any(max(b.left - a.right, a.left - b.right) > _WIDE_GAP * a.size for a, b in pairwise(line)):
        return True
    return bool(FIGURE.fullmatch(line[-1].text)) or any(
        abs(cell.left - other.left) < 0.5 for cell in line[1:] for row in around for other in row[1:]
    )


def _stands_over(line: Line, row: Line) -> bool:
    """Whether each cell has one of the row's to itself."""
    under = [[at for at, other in enumerate(row) if cell.overlaps(other)] for cell in line]
    return all(len(places) == 1 for places in under) and len({places[0] for places in under}) == len(line)


def _share_gaps(a: Line, b: Line) -> bool:
    return not any(
        x.overlaps(y) or x.overlaps(v) or u.overlaps(y) or u.overlaps(v)
        for (x, u), (y, v) in pairwise(zip(a, b, strict=True))
    )


def _with_labels_whole(lines: list[Line]) -> list[Line]:
    """Join a row's label that wraps, with its figures on the last line, to that row."""
    result: list[Line] = []
    for line in lines:
        while len(line) > 1 and result and len(result[-1]) == 1:
            above, label = result[-1][0], line[0]
            room = max(line[1].left - above.right, above.left - line[1].right)
            close = 0 < label.y - label.depth - above.y < 1.5 * label.size and above.overlaps(label)
            goes_on = label.text[0].islower() or above.text.endswith((",", LINE_END_HYPHEN))
            width = above.right - above.left
            word = (len(label.text.partition(" ")[0]) + 3) * width / len(above.text)
            wraps = 0 < room < (1.5 * width if goes_on else word) and above.bold == label.bold
            # A centred line may be a header that spans columns.
            flush = min(abs(label.left - above.left), abs(label.right - above.right)) < 2 * label.size
            if not (close and wraps and (flush or goes_on)) or ENDS_SENTENCE.search(above.text):
                break
            line[0] = merged([label, above], join_wrapped([above.text, label.text]))
            result.pop()
        result.append(line)
    return result


def _table_spans(lines: list[Line]) -> Iterator[tuple[int, int]]:
    """Runs of rows, which a few labels on lines of their own do not interrupt."""
    start = end = -1
    data = False
    for at, line in enumerate(lines):
        if len(line) == 1:
            continue
        if start < 0 or not _goes_on(lines[end - 1 : at + 1], data):
            if start >= 0:
                yield start, end
            start, data = at, False
        end, data = at + 1, data or has_data(line)
    if start >= 0:
        yield start, end


def _goes_on(lines: list[Line], after_data: bool) -> bool:
    """Whether the last of the lines is a row of the same table as the first."""
    first, *labels, row = lines
    ends_alike = row[-1].overlaps(first[-1]) or abs(row[-1].right - first[-1].right) < row[0].size
    if len(labels) > (_MOST_LABELS if has_data(row) and ends_alike else 2):
        return False
    if after_data and not has_data(row) and (labels or is_header(row, first)):
        return False
    if any(len(label.text) > _LONGEST_LABEL or label.text.endswith(".") for (label,) in labels):
        return False
    if any(label.size > HEADING_SIZE * max(first[0].size, row[0].size) for (label,) in labels):
        return False
    gaps = (min(c.y - c.depth for c in b) - max(c.y for c in a) for a, b in pairwise(lines))
    return all(-2 * row[0].size < gap < _TABLE_GAP * row[0].size for gap in gaps)


def _paragraphs(cells: list[Cell]) -> list[Paragraph]:
    """Undo the line breaks of layout."""
    if not cells:
        return []
    steps = Counter(round((b.y - a.y) / b.size, 1) for a, b in pairwise(cells) if _is_cut(a, b))
    leading = max((step for step in steps if 0.8 < step < 2.6), key=steps.__getitem__, default=1.5)
    leftward = reads_leftward(cells[len(cells) // 2].text)
    full = [_is_full(cells, at, leftward) for at in range(len(cells))]
    paragraphs, start = [], 0
    for at, cell in enumerate(cells):
        if at + 1 == len(cells) or not _wraps(cell, cells[at + 1], full[at], leading):
            group = cells[start : at + 1]
            text = join_wrapped([line.text for line in group])
            if text[0] in _BULLETS:
                text = "- " + text[1:].lstrip()
            paragraphs.append(
                Paragraph(text, group[0].size, all(c.bold for c in group), len(group), full[at])
            )
            start = at + 1
    return _past_footnotes(paragraphs)


def _past_footnotes(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Join the parts of a sentence that has a column's footnotes in its middle."""
    result: list[Paragraph] = []
    for paragraph in paragraphs:
        if paragraph.text[0].islower():
            last = next(
                (p for p in reversed(result[-_MOST_FOOTNOTES:]) if p.size > 0.92 * paragraph.size), None
            )
            is_cut = (
                last and last is not result[-1] and last.is_open and not ENDS_SENTENCE.search(last.text[-12:])
            )
            if last and is_cut and last.size < 1.08 * paragraph.size:
                last.text, last.is_open = join_wrapped([last.text, paragraph.text]), paragraph.is_open
                last.lines += paragraph.lines
                continue
        result.append(paragraph)
    return result


def _is_cut(cell: Cell, following: Cell) -> bool:
    return starts_small(following.text) and not ENDS_SENTENCE.search(cell.text[-12:])


def _is_full(cells: list[Cell], at: int, leftward: bool) -> bool:
    """Whether the next line's first word would not have fitted on this one."""
    cell = cells[at]
    width = cell.right - cell.left
    if width < 10 * cell.size:
        return False
    around = [
        other
        for other in cells[max(0, at - 3) : at + 4]
        if other.left < cell.right and cell.left < other.right and other.size > 0.9 * cell.size
    ]
    ends = sorted([-other.left if leftward else other.right for other in around])
    room = ends[-1] - (-cell.left if leftward else cell.right)
    # The longest of some short lines marks no margin.
    is_margin = width > min(_SURELY_FULL * cell.size, _WIDE_LINE) or (
        len(ends) > 2 and ends[-1] - ends[-3] < 0.2 * width
    )
    if not is_margin and not (at + 1 < len(cells) and _is_cut(cell, cells[at + 1])):
        return False
    word = cells[at + 1].text.partition(" ")[0] if at + 1 < len(cells) else "average"
    return room < (3 if UNSPACED.match(word) else min(len(word), 15) + 3) * width / len(cell.text)


def _wraps(cell: Cell, following: Cell, full: bool, leading: float) -> bool:
    if cell.text.endswith(LINE_END_HYPHEN):
        return True
    if abs(cell.size - following.size) > 0.12 * cell.size:
        return False
    step = (following.y - cell.y) / following.size
    ended = bool(ENDS_SENTENCE.search(cell.text[-12:]))
    item = bool(_ITEM.match(following.text))
    goes_on = following.text[0].islower() and not ended and not item
    if step < 0:
        return full and not ended and not item and cell.bold == following.bold  # In the next column.
    if step > leading + 0.25 or not cell.overlaps(following):
        return goes_on and full and step < 3
    if goes_on:
        return full or not cell.text[-1].isdigit()
    if _FIELD.match(cell.text) and _FIELD.match(following.text):
        return False
    if item and (ended or not full or not following.text[0].isalnum() or cell.text[-1] in ";,"):
        return False
    return full and cell.bold == following.bold

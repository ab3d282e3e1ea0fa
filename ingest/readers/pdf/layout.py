"""From a page's cells to its lines, in reading order, with each row of a table on one.

The order in which a file stores its text is nearly always its author's, so it stands unless the page shows
it to be wrong. Distances are in ems.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from .cells import FIGURE, Cell, Line, join_wrapped, merged, reads_leftward, starts_small, text_of

_LEADING = 1.5
_WIDE_LEADING = 2.1
_REACH = 8
_LONGEST_MARK = 6
_TALLEST_CELL = 14
_PROSE_CHARACTERS = 25
_WIDEST_SPACE = 10
_SHORTEST_COLUMN = 8
_SENTENCE_BREAK = re.compile(r"\w{4}[.,] [^\W\d]")
# A page with more is a map or a chart, whose labels have no order to find.
_MOST_LINES = 1500
_MOST_MISSING_ROWS = 60

# A line, or several, after the room that it takes.
_Span = tuple[Cell, Line]
_Block = tuple[Cell, list[_Span]]


def arrange(cells: list[Cell]) -> list[Line]:
    cells = _by_column(_unstretched(_with_marks(cells)))
    lines = [line for band in _bands(cells) for line in _lines(band)]
    if len(lines) <= _MOST_LINES:
        lines = _downward(_rejoined(_runs(lines)))
    leftward = reads_leftward("".join(cell.text for cell in cells))
    for above, line in pairwise([[], *lines]):
        line += _shared_cells(above, line)
        line.sort(key=lambda cell: cell.left, reverse=leftward)
    return lines


def _shared_cells(above: Line, line: Line) -> Line:
    """The cells that are merged over two rows. They stand midway between them, and come with the first."""
    # A wrapped cell also ends under its row's baseline.
    if not 1 < len(line) < len(above) or any(cell.depth for cell in above):
        return []
    top, bottom = min(cell.y for cell in above), line[0].y
    shared = [cell for cell in above if abs(cell.y - (top + bottom) / 2) < 0.2 * (bottom - top)]
    has_room = shared and all(any(map(cell.overlaps, line)) != (cell in shared) for cell in above)
    return [replace(cell, y=bottom) for cell in shared] if has_room else []


def _with_marks(cells: list[Cell]) -> list[Cell]:
    """Attach the footnote marks that are stored apart from their words."""
    by_height = sorted(cells, key=lambda cell: cell.y)
    heights = [cell.y for cell in by_height]
    kept = []
    for mark in cells:
        if len(mark.text) > _LONGEST_MARK:
            kept.append(mark)
            continue
        first = bisect_left(heights, mark.y + 0.2 * mark.size)
        for cell in by_height[first : min(bisect_right(heights, mark.y + mark.size), first + 50)]:
            if mark.size < 0.9 * cell.size and mark.y > cell.y - 0.6 * cell.size:
                if abs(mark.left - cell.right) < 0.4 * cell.size:
                    cell.text, cell.spans = f"{cell.text}^{mark.text}", cell.spans + mark.spans
                    break
                if -0.2 < (cell.left - mark.right) / cell.size < 3:
                    cell.text, cell.left = f"{mark.text} {cell.text}", mark.left
                    cell.spans = mark.spans + cell.spans
                    break
        else:
            kept.append(mark)
    return kept


def _unstretched(cells: list[Cell]) -> list[Cell]:
    """Make one cell of each justified line, whose spaces in a narrow column are as wide as a table's gaps."""
    lines = [list(line) for _, line in groupby(cells, key=lambda cell: cell.y)]
    spread = {at for at, line in enumerate(lines) if len(line) > 1 and _is_evenly_spread(line)}
    if not spread:
        return cells
    prose = (line for at, line in enumerate(lines) if _is_plainly_prose(line, at in spread))
    margins = {(round(line[0].left), round(line[-1].right) + step) for line in prose for step in (-1, 0, 1)}
    for at in spread:
        if (round(lines[at][0].left), round(lines[at][-1].right)) in margins:
            lines[at] = [merged(lines[at], text_of(lines[at]))]
    return [cell for line in lines for cell in line]


def _is_evenly_spread(line: Line) -> bool:
    """Whether each cell is one word, most are no figures, and the gaps are equal."""
    if any(" " in cell.text for cell in line):
        return False
    if 2 * sum(bool(FIGURE.fullmatch(cell.text)) for cell in line) >= len(line):
        return False
    gaps = [b.left - a.right for a, b in pairwise(line)]
    if len(gaps) == 1 and gaps[0] > _WIDEST_SPACE * line[0].size:
        return False
    return min(gaps) > 0 and max(gaps) - min(gaps) < 0.1 * line[0].size


def _is_plainly_prose(line: Line, is_spread: bool) -> bool:
    if len(line) == 1:
        return line[0].text.count(" ") > 1
    return is_spread and len(line) > 3 and 2 * sum(cell.text[0].islower() for cell in line) > len(line)


def _by_column(cells: list[Cell]) -> list[Cell]:
    """Separate columns of prose that are stored line by line across the page, as OCR delivers them."""
    across = [
        at
        for at, (a, b) in enumerate(pairwise(cells))
        if a.right < b.left and abs(a.y - b.y) < 1.3 * a.size and _is_long(a) and _is_long(b)
    ]
    result: list[Cell] = []
    done = tried = 0
    for at in across if len(across) >= 3 else ():
        if at < tried:
            continue
        gutter = cells[at + 1].left - min(1.5 * cells[at].size, (cells[at + 1].left - cells[at].right) / 2)
        start = end = at
        while start > done and not cells[start - 1].left < gutter < cells[start - 1].right:
            start -= 1
        while end < len(cells) and not cells[end].left < gutter < cells[end].right:
            end += 1
        tried = end
        left = [cell for cell in cells[start:end] if cell.left < gutter]
        right = [cell for cell in cells[start:end] if cell.left >= gutter]
        crossings = sum(start <= i < end and cells[i].left < gutter <= cells[i + 1].left for i in across)
        if crossings >= max(3, min(len(left), len(right)) / 3) and _flows(left) and _flows(right):
            result += [*cells[done:start], *_by_column(left), *_by_column(right)]
            done = end
    return result + cells[done:]


def _is_long(cell: Cell) -> bool:
    return cell.right - cell.left > 8 * cell.size and len(cell.text) >= _PROSE_CHARACTERS * 0.6


def _flows(cells: list[Cell]) -> bool:
    """Whether these are lines of prose: many are long, and go on with a sentence."""
    going_on = sum(_is_long(cell) and starts_small(cell.text) for cell in cells)
    return going_on >= 0.3 * len(cells)


def _bands(cells: list[Cell]) -> Iterator[list[list[Cell]]]:
    """Stacks of lines that are stored in turn and stand side by side, as the cells of a row do."""
    band: list[list[Cell]] = []
    top = bottom = floor = 0.0
    for cell in cells:
        stack = band[-1] if band else []
        if stack and _goes_under(cell, band):
            stack.append(cell)
            bottom = max(bottom, cell.y)
        elif stack and _is_level(cell, top, bottom, floor) and _is_beside(cell, band):
            band.append([cell])
            top, bottom = min(top, cell.y), max(bottom, cell.y)
        else:
            if band:
                yield band
            band, top, bottom, floor = [[cell]], cell.y, cell.y, bottom
    if band:
        yield band


def _is_level(cell: Cell, top: float, bottom: float, floor: float) -> bool:
    """A cell with more lines than its neighbours may begin above them, but under the row before."""
    reach = _REACH if floor + 0.7 * cell.size < cell.y else 1.3
    return top - reach * cell.size < cell.y < bottom + 0.7 * cell.size


def _goes_under(cell: Cell, band: list[list[Cell]]) -> bool:
    last = band[-1][-1]
    leading = _WIDE_LEADING if _is_long(last) and starts_small(cell.text) else _LEADING
    if not (0.7 * cell.size < cell.y - last.y < leading * cell.size and cell.overlaps(last)):
        return False
    return len(band) == 1 or not cell.overlaps(band[-2][-1])


def _is_beside(cell: Cell, band: list[list[Cell]]) -> bool:
    """Whether the cell carries on in the direction of the band, clear of the stack before it."""
    level = [other for other in band[-1] if other.y > cell.y - 0.7 * cell.size] or band[-1][-1:]
    alike = 0.7 < cell.size / level[-1].size < 1.4 or abs(cell.y - level[-1].y) < 0.7 * level[-1].size
    if not alike or any(map(cell.overlaps, level)):
        return False
    return len(band) == 1 or (cell.left > level[0].left) == (band[1][0].left > band[0][-1].left)


def _lines(band: list[list[Cell]]) -> list[Line]:
    if len(band) == 1:
        return [[cell] for cell in band[0]]
    top = min(stack[0].y - 0.7 * stack[0].size for stack in band[1:])
    above = [[cell] for cell in band[0][:-1] if cell.y < top]
    stacks = [band[0][len(above) :], *band[1:]]
    tall = [stack for stack in stacks if len(stack) > 1]
    if not tall:
        label, *rest = (stack[0] for stack in stacks)
        if len(rest) > 1 and max(abs(cell.y - rest[0].y) for cell in rest) < 1 < label.y - rest[0].y:
            label.y = rest[0].y  # It spans several rows, and is stored with the first.
        return above + _by_baseline([label, *rest])
    if _are_table_columns(tall, len(stacks)) and not _is_centred_row(stacks):
        return above + _by_baseline([cell for stack in stacks for cell in stack])
    if any(_are_prose_columns(a, b) for a, b in pairwise(tall)) or max(map(len, tall)) > _TALLEST_CELL:
        return above + [[cell] for stack in stacks for cell in stack]
    row = [merged(stack, join_wrapped([cell.text for cell in stack])) for stack in stacks]
    return [*above, row]


def _are_prose_columns(a: list[Cell], b: list[Cell]) -> bool:
    runs_on = len(a) > 2 and a[-1].text[-1].isalpha() and b[0].text[0].islower()
    return _flows(a) and _flows(b) and (runs_on or min(len(a), len(b)) > 8)


def _are_table_columns(tall: list[list[Cell]], count: int) -> bool:
    """Whether the lines of these stacks are cells of several rows, and not the wrapped cells of one."""
    if any(_flows(stack) and len(stack) > _TALLEST_CELL for stack in tall):
        return False
    if any(FIGURE.fullmatch(a.text) and FIGURE.fullmatch(b.text) for s in tall for a, b in pairwise(s)):
        return True
    even = len(tall) == count and len({len(stack) for stack in tall}) == 1 and len(tall[0]) > 3
    return even and not any(map(_flows, tall))


def _is_centred_row(stacks: list[list[Cell]]) -> bool:
    """Cells of one row share their middle, which lies between the lines of those that have two."""
    # The first may span further rows.
    row = stacks[1:] if len(stacks[0]) == 1 and any(len(stack) == 1 for stack in stacks[1:]) else stacks
    middles = [(stack[0].y + stack[-1].y) / 2 for stack in row]
    return {1, 2} <= set(map(len, row)) and max(middles) - min(middles) < 0.2 * row[0][0].size


def _by_baseline(cells: list[Cell]) -> list[Line]:
    lines: list[Line] = []
    for cell in sorted(cells, key=lambda cell: cell.y):
        if lines and cell.y - lines[-1][0].y < 0.7 * cell.size and not any(map(cell.overlaps, lines[-1])):
            lines[-1].append(cell)
        else:
            lines.append([cell])
    return lines


def _runs(lines: list[Line]) -> list[list[Line]]:
    """The lines, cut wherever the stored order goes back up the page."""
    runs: list[list[Line]] = []
    for line in lines:
        if runs and line[0].y > runs[-1][-1][0].y + 0.3 * line[0].size:
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _rejoined(runs: list[list[Line]]) -> list[list[Line]]:
    """Give rows the cells that are stored apart from them, as when a table is stored column by column."""
    if len(runs) < 2:
        return runs
    rows: dict[int, list[Line]] = {}
    kept = []
    for run in runs:
        prose = _prose(run)
        pairs = [(line, None if at in prose else _row_for(line, rows)) for at, line in enumerate(run)]
        # Lines beside a table, such as a chart's labels, meet a few of its rows by chance.
        hosts = [at for at, (_, row) in enumerate(pairs) if row]
        if hosts and (len(hosts) == len(run) or len(hosts) >= max(2, 0.7 * (hosts[-1] - hosts[0] + 1))):
            for line, row in pairs:
                if row:
                    row += line
        else:
            pairs = [(line, None) for line in run]
        for at, (line, row) in enumerate(pairs):
            if not row and at not in prose:
                rows.setdefault(round(line[0].y), []).append(line)
        if rest := [line for line, row in pairs if not row]:
            kept.append(rest)
    return kept


def _prose(run: list[Line]) -> set[int]:
    """The places of the lines that have lines of prose around them."""
    if _is_narrow_column([line[0].text for line in run if len(line) == 1]):
        return {at for at, line in enumerate(run) if len(line) == 1}
    wraps = [
        at
        for at, (a, b) in enumerate(pairwise(run))
        if len(a) == len(b) == 1 and len(a[0].text) >= _PROSE_CHARACTERS and _is_long(a[0])
        if starts_small(b[0].text)
    ]
    return {at + step for at in wraps for step in range(-2, 4)}


def _is_narrow_column(texts: list[str]) -> bool:
    """Its lines are as short as a table's cells, but most go on with a sentence, and clauses end in them."""
    if len(texts) < _SHORTEST_COLUMN or 2 * sum(map(starts_small, texts)) < len(texts):
        return False
    return any(map(_SENTENCE_BREAK.search, texts)) and sum(map(len, texts)) < _PROSE_CHARACTERS * len(texts)


def _row_for(line: Line, rows: dict[int, list[Line]]) -> Line | None:
    y = line[0].y
    for height in (round(y), round(y) - 1, round(y) + 1):
        for row in rows.get(height, ()):
            level = abs(row[0].y - y) < 0.15 * line[0].size and 0.8 < row[0].size / line[0].size < 1.25
            clear = level and not any(a.overlaps(b) for a in row for b in line)
            if clear and not _are_side_by_side(row, line):
                return row
    return None


def _are_side_by_side(a: Line, b: Line) -> bool:
    """Two tables, or two headings, may be level. But one does not stand between the cells of the other."""
    is_alike = _is_whole_row(a) and _is_whole_row(b) and (len(a) > 1) == (len(b) > 1)
    return is_alike and not merged(a, "").overlaps(merged(b, ""))


def _is_whole_row(line: Line) -> bool:
    return line[0].text[0].isalpha() and (len(line) > 1 or len(line[0].text) >= _PROSE_CHARACTERS)


def _downward(runs: list[list[Line]]) -> list[Line]:
    """Move lines into the gap where they stand, if they are stored after lines that stand under them."""
    if len(runs) < 2:
        return [line for run in runs for line in run]
    placed: list[_Span] = []
    for whole, spans in _feet_last([block for run in runs for block in _blocks(run)]):
        at = _next_under(whole, placed)
        before = placed[at - 1][0] if at else None
        if not (before and before.overlaps(whole) and whole.y - whole.depth < before.y - 3 * before.size):
            placed[at:at] = spans
        elif _are_missing_rows(spans, placed):
            for span in spans:
                placed.insert(_next_under(span[0], placed), span)
        else:
            placed += spans
    return [line for _, line in placed]


def _next_under(cell: Cell, placed: list[_Span]) -> int:
    under = (at for at, (span, _) in enumerate(placed) if span.y > cell.y and span.overlaps(cell))
    return next(under, len(placed))


def _are_missing_rows(spans: list[_Span], placed: list[_Span]) -> bool:
    """Whether each of the lines has room of its own next to a row, or next to another of them."""
    if len(spans) > _MOST_MISSING_ROWS:
        return False
    rows = [span for span, line in placed if len(line) > 1] + [span for span, _ in spans]
    taken = [cell for _, line in placed for cell in line]
    return any(len(line) > 1 for _, line in spans) and all(
        any(row is not span and _distance(span, row) < 3 for row in rows)
        and all(_distance(cell, other) > 0.7 for cell in line for other in taken)
        for span, line in spans
    )


def _distance(a: Cell, b: Cell) -> float:
    """Between the nearest baselines, if one stands above the other."""
    return max(a.y - a.depth - b.y, b.y - b.depth - a.y) / a.size if a.overlaps(b) else math.inf


def _blocks(run: list[Line]) -> Iterator[_Block]:
    """The run, cut wherever it leaps down the page."""
    spans = [(merged(line, "") if len(line) > 1 else line[0], line) for line in run]
    jumps = [at for at, ((a, _), (b, _)) in enumerate(pairwise(spans), 1) if b.y - a.y > 10 * a.size]
    for start, end in pairwise([0, *jumps, len(spans)]):
        yield merged([span for span, _ in spans[start:end]], ""), spans[start:end]


def _feet_last(blocks: list[_Block]) -> list[_Block]:
    """A footer is often stored first. Left there, it would draw the column above it ahead of the others."""
    body: list[_Block] = []
    feet: list[_Block] = []
    bottom = -math.inf
    for whole, spans in reversed(blocks):
        if body and whole.y - whole.depth > bottom + whole.size:
            feet.append((whole, spans))
        else:
            body.append((whole, spans))
            bottom = max(bottom, whole.y)
    return body[::-1] + feet[::-1]

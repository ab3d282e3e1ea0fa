"""Running headers, footers and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from .cells import Line, Page, text_of

_MARGIN = 0.15
_MOST_LINES = 4
_NUMBER = re.compile(r"(?<![\d.,])\d{1,5}(?![.,]?\d)")
_PAGE = r"(?:p|pg|p[aá]g(?:e|ina)?|seite|sid[ae]|strona|стр|slide|صفحة|第)\.? ?"
_PAGE_NUMBER = re.compile(
    rf"\W*({_PAGE}|[A-Z]-)?\d+( ?(/|[^\W\d]{{1,3}}) ?\d+)?( ?[页頁])?\W*", re.IGNORECASE
)
_BEFORE_NUMBER = re.compile(rf"(\b{_PAGE}|\s[-–—|·•] )$", re.IGNORECASE)


def without_margins(pages: list[Page]) -> list[Page]:
    """Take out the lines that recur at a page's edge. Their first showing is kept as an aside."""
    edges = [[list(_edge(page, foot)) for foot in (False, True)] for page in pages]
    seen: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for page, both in zip(pages, edges, strict=True):
        for key in {
            key for foot, edge in enumerate(both) for line in edge for key in _keys(line, page, foot)
        }:
            seen[key].append(page.number)
    running = {key: numbers[0] for key, numbers in seen.items() if _recurs(key, numbers, len(pages))}
    result = []
    stamped: set[str] = set()
    for page, both in zip(pages, edges, strict=True):
        gone, asides = set(), [text for text in page.asides if text not in stamped]
        stamped.update(asides)
        for foot, edge in enumerate(both):
            for line in edge:
                keys = [key for key in _keys(line, page, foot) if key in running]
                if not keys:
                    break
                numbered = len(keys[0]) > 3
                if running[keys[0]] == page.number and not (
                    numbered and _PAGE_NUMBER.fullmatch(text_of(line))
                ):
                    if not foot and not numbered and page.number == len(line) == 1:
                        continue  # It may be the title.
                    asides.append(text_of(line))
                gone.add(id(line))
        lines = [line for line in page.lines if id(line) not in gone]
        result.append(page._replace(lines=lines, asides=asides))
    return result


def _edge(page: Page, foot: bool) -> Iterator[Line]:
    """The outermost lines, as far as a gap parts them from the rest, from the edge inward."""
    lines = sorted(page.lines, key=lambda line: line[0].y, reverse=foot)[: _MOST_LINES + 1]
    held: list[Line] = []
    for line, following in zip(lines[:_MOST_LINES], [*lines[1:], None], strict=False):
        y, size = line[0].y, line[0].size
        inside = (page.height - y if foot else y) > _MARGIN * page.height
        # A page that is not full may have its number just under its text.
        if inside and not (foot and line is lines[0] and text_of(line).isdecimal()):
            return
        if following and _is_of_table(line, following):
            return  # A table's header, or its last row.
        held.append(line)
        if not following or abs(following[0].y - y) > 1.6 * size or _PAGE_NUMBER.fullmatch(text_of(line)):
            yield from held
            held = []


def _is_of_table(line: Line, neighbour: Line) -> bool:
    if min(len(line), len(neighbour)) < 2 or abs(neighbour[0].y - line[0].y) > 3 * line[0].size:
        return False
    in_columns = sum(any(map(cell.overlaps, neighbour)) for cell in line)
    return in_columns >= 0.75 * len(line) and (len(line) > 3 or line[0].size > 0.85 * neighbour[0].size)


def _keys(line: Line, page: Page, foot: int) -> Iterator[tuple[object, ...]]:
    """What a line has in common with its repeats: all its text, or all but a number that counts pages."""
    text, size = text_of(line), round(line[0].size)
    for number in _NUMBER.finditer(text):
        before, offset = text[: number.start()], int(number[0]) - page.number
        # The numbers of invoices may also go up by one a page.
        alone = any(number[0] in cell.text and _PAGE_NUMBER.fullmatch(cell.text) for cell in line)
        if alone or _BEFORE_NUMBER.search(before) or (foot and offset <= 0):
            yield foot, size, (before + text[number.end() :]).strip(), offset
    yield foot, size, text


def _recurs(key: tuple[object, ...], numbers: list[int], pages: int) -> bool:
    """Left and right pages may have different headers, and each chapter its own."""
    close = sum(b - a <= 2 for a, b in pairwise(numbers))
    return close >= (1 if pages <= 4 or len(key) > 3 else 2)

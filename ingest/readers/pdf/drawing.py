"""A page as a picture, with the places of quotes, which are sought in the page as the reader reads it."""

import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import accumulate, groupby, takewhile
from operator import eq
from typing import NamedTuple

import pypdfium2 as pdfium

from ....errors import InputError
from .layout import arrange
from .text import page_text
from .visibility import may_have_layers

_LONGER_SIDE = 2000  # Pixels.
# Letters and digits that are no coincidence: of a line's part, or of a short line with the text around it.
_ENOUGH = 24
_BREAK = re.compile(r"\n|…")

Box = tuple[float, float, float, float]


class Drawing(NamedTuple):
    """`marks` have left, top, width and height, as fractions of the picture."""

    pages: int
    width: int
    height: int
    png: bytes
    marks: list[Box]


def draw_page(data: bytes, number: int, quotes: Sequence[str], passage: str) -> Drawing:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            document.init_forms()
            if number > (pages := len(document)):
                raise InputError(f"There is no page {number}. The last is {pages}.")
            page = document[number - 1]
            with closing(page.render(scale=_LONGER_SIDE / max(page.get_size()))) as bitmap:
                picture, convert = bitmap.to_pil().copy(), bitmap.get_posconv(page)
            width, height = picture.size
            marks = []
            for left, bottom, right, top in _quoted_boxes(page, may_have_layers(data), quotes, passage):
                (x1, y1), (x2, y2) = convert.to_bitmap(left, top), convert.to_bitmap(right, bottom)
                marks.append(
                    (min(x1, x2) / width, min(y1, y2) / height, abs(x2 - x1) / width, abs(y2 - y1) / height)
                )
    except pdfium.PdfiumError:
        raise InputError("Only a PDF's pages can be shown. Download this file instead.") from None
    picture.save(png := io.BytesIO(), "PNG", compress_level=3)
    return Drawing(pages, width, height, png.getvalue(), marks)


def _quoted_boxes(
    page: pdfium.PdfPage, has_layers: bool, quotes: Sequence[str], passage: str
) -> Iterator[Box]:
    """In the page's own units."""
    read = page_text(page, has_layers)
    lines = [*arrange(read.cells), *(line for table in read.sideways for line in table), read.asides]
    letters: list[str] = []
    # For each letter, the stretches of PDFium's characters that show it.
    shown_by: list[Sequence[tuple[int, int]]] = []
    for cell in (cell for line in lines for cell in line):
        own = [(letter, at) for span in cell.spans for at in range(*span) for letter in _key(read.text[at])]
        letters += (key := _key(cell.text))
        if key == "".join(letter for letter, _ in own):
            shown_by += [[(at, at + 1)] for _, at in own]
        else:  # It runs from right to left, or holds what was filled in.
            shown_by += [cell.spans] * len(key)
    found = {
        at
        for stretch in quoted_letters("".join(letters), quotes, passage)
        for span in {span for place in stretch for span in shown_by[place]}
        for at in range(*span)
    }
    # Spaces and signs between marked letters are marked with them.
    for _, run in groupby(range(len(read.text)), lambda at: at in found or not _key(read.text[at])):
        if inked := [at for at in run if at in found]:
            for rectangle in range(read.words.count_rects(inked[0], inked[-1] + 1 - inked[0])):
                yield read.words.get_rect(rectangle)


def quoted_letters(printed: str, quotes: Sequence[str], passage: str) -> Iterator[range]:
    """Where in a page's letters and digits each line of the quotes stands. A line in doubt is left out."""
    context = _key(passage)
    for quote in quotes:
        lines = [_key(line) for line in _BREAK.split(quote)]
        whole = "".join(lines)
        opening = len(_key(passage[: passage.index(quote)])) if quote in passage else context.find(whole)
        after = 0
        for line, offset in zip(lines, accumulate(map(len, lines), initial=0), strict=False):
            # A table's quoted rows need not be neighbours.
            at = opening + offset if opening >= 0 else context.find(line, after)
            around, start = (context, at) if at >= 0 else (whole, offset)
            after = max(after, at + len(line))
            if line:
                yield from _places(printed, around, start, start + len(line))


def _places(printed: str, around: str, start: int, end: int) -> Iterator[range]:
    """Of `around[start:end]`. The end of a page or a footnote may part a sentence in two."""
    line = around[start:end]
    if line in printed:
        yield from _best(printed, around, start, end)
        return
    head = next(size for size in range(len(line) + 1) if line[: size + 1] not in printed)
    tail = next(size for size in range(len(line) + 1) if line[-size - 1 :] not in printed)
    if head >= _ENOUGH:
        yield from _best(printed, around, start, start + head)
    if tail >= _ENOUGH:
        yield from _best(printed, around, max(end - tail, start + head * (head >= _ENOUGH)), end)


def _best(printed: str, around: str, start: int, end: int) -> Iterator[range]:
    """The one place where the text around it agrees furthest."""
    line, before, after = around[start:end], around[:start][::-1], around[end:]
    agreeing = {
        at: _shared(before, printed[max(0, at - start) : at][::-1])
        + _shared(after, printed[at + len(line) : at + len(line) + len(after)])
        for at in (found.start() for found in re.finditer(f"(?={re.escape(line)})", printed))
    }
    most = max(agreeing.values())
    best = [at for at, count in agreeing.items() if count == most]
    if len(best) == 1 and most + len(line) >= min(_ENOUGH, len(around)):
        yield range(best[0], best[0] + len(line))


def _shared(a: str, b: str) -> int:
    return sum(takewhile(bool, map(eq, a, b)))


def _key(text: str) -> str:
    """Decomposed, so that a text has the same key whole as letter by letter."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))

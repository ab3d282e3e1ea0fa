"""A PDF's page as a picture, so that no script, link or form of the file reaches a browser."""

import base64
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from pydantic import BaseModel, Field

from ..errors import InputError

_LONGER_SIDE = 2000  # Pixels.
_MAX_CHARS = 40_000
_ENOUGH_FOUND = 0.7  # Of a quote's words. With fewer, no mark is better than a wrong one.
_ENOUGH_IN_A_ROW = 6  # Words, for a quote whose rest is on another page.
# PDFium writes a hyphen that ends a line as U+FFFE or U+0002.
_WORD = re.compile(r"[^\W_]+(?:[\ufffe\x02][^\W_]+)*")

Box = tuple[float, float, float, float]


class PrintedPage(BaseModel):
    page: int
    pages: int
    width: int
    height: int
    image: str = Field(description="A PNG, as a data URL.")
    marks: list[Box] = Field(description="Left, top, width and height, as fractions of the picture.")


def printed_page(data: bytes, number: int, quotes: Sequence[str], passage: str) -> PrintedPage:
    import pypdfium2 as pdfium

    from ..ingest.readers.pdf.reader import PDFIUM_LOCK

    if sum(map(len, [*quotes, passage])) > _MAX_CHARS:
        raise InputError(f"The quotes and their passage are over {_MAX_CHARS:,} characters. Send less.")
    try:
        with PDFIUM_LOCK, closing(pdfium.PdfDocument(data)) as document:
            document.init_forms()
            if number > (pages := len(document)):
                raise InputError(f"There is no page {number}. The last is {pages}.")
            page = document[number - 1]
            with closing(page.render(scale=_LONGER_SIDE / max(page.get_size()))) as bitmap:
                picture = bitmap.to_pil().copy()
                marks = list(_marks(page.get_textpage(), bitmap.get_posconv(page), quotes, passage))
    except pdfium.PdfiumError:
        raise InputError("Only a PDF's pages can be shown. Download this file instead.") from None
    picture.save(png := io.BytesIO(), "PNG", compress_level=3)
    width, height = picture.size
    return PrintedPage(
        page=number,
        pages=pages,
        width=width,
        height=height,
        image=f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
        marks=[(x / width, y / height, across / width, down / height) for x, y, across, down in marks],
    )


def _marks(text: Any, positions: Any, quotes: Sequence[str], passage: str) -> Iterator[Box]:
    """In pixels. Characters are taken one by one, since PDFium's text leaves out some that it counts."""
    from pypdfium2.raw import FPDFText_GetUnicode

    codes = (FPDFText_GetUnicode(text, place) for place in range(text.count_chars()))
    words = list(_WORD.finditer("".join(chr(min(code, 0x10FFFF)) for code in codes)))
    found = sorted(quoted_words([word[0] for word in words], quotes, passage))
    for run in _runs(found):
        start, end = words[run[0]].start(), words[run[-1]].end()
        for rectangle in range(text.count_rects(start, end - start)):
            left, bottom, right, top = text.get_rect(rectangle)
            (x1, y1), (x2, y2) = positions.to_bitmap(left, top), positions.to_bitmap(right, bottom)
            yield min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1)


def quoted_words(printed: Sequence[str], quotes: Sequence[str], passage: str) -> set[int]:
    """Which of a page's words are quoted. Words that are on it twice are found by the passage around them."""
    in_passage = _aligned(_WORD.findall(passage), printed)
    found: set[int] = set()
    for quote in quotes:
        words = _WORD.findall(quote)
        places = []
        if quote in passage:
            first = len(_WORD.findall(passage[: passage.index(quote)]))
            places = [in_passage[at] for at in range(first, first + len(words)) if at in in_passage]
        if len(places) < len(words):
            places = max(places, list(_aligned(words, printed).values()), key=len)
        if len(places) >= _ENOUGH_FOUND * len(words):
            found.update(places)
        else:
            found.update(place for run in _runs(places) if len(run) >= _ENOUGH_IN_A_ROW for place in run)
    return found


def _aligned(words: Sequence[str], printed: Sequence[str]) -> dict[int, int]:
    """Each word's place among the printed ones. A lone word far from the others is a coincidence."""
    matcher = SequenceMatcher(None, list(map(_key, words)), list(map(_key, printed)), autojunk=False)
    blocks = matcher.get_matching_blocks()[:-1]
    longest = max(blocks, key=lambda block: block.size, default=None)
    return {
        block.a + step: block.b + step
        for block in blocks
        if longest and (block.size > 1 or abs(block.b - block.a - longest.b + longest.a) <= 2)
        for step in range(block.size)
    }


def _runs(places: Sequence[int]) -> Iterator[list[int]]:
    """The stretches with no gap."""
    for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
        yield [place for _, place in run]


def _key(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", word).casefold()))

"""Tables in a PDF that have no ruled lines, and show their columns only by where the words stand."""

import re
from collections.abc import Iterator, Sequence
from ctypes import create_string_buffer
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium

from .rows import Row
from .text import label, normalize

# Parts of a line's height. A space between words is about 0.25, and seldom 0.6 in justified text.
_COLUMN_GAP = 0.75
_LONGEST_NAME = 40
_FEWEST_ROWS = 2
_LINE = re.compile(r"[^\r\n]+")
_WORD = re.compile(r"\S+")
_FIGURE = re.compile(r"[^\w\s]{0,2} ?\d[\d\W]*(?:[eE][-+]\d+)?[A-Za-z]{0,3}\W?")
_YEAR = re.compile(r"(19|20)\d\d")


class _Cell(NamedTuple):
    left: float
    right: float
    text: str
    font: bytes


_Line = list[_Cell]


def split_at_tables(page: pdfium.PdfTextPage) -> list[str | Row]:
    """The page's text in runs of lines, with each table's rows between them. Empty if it has no table."""
    codes = (pdfium.raw.FPDFText_GetUnicode(page.raw, at) for at in range(page.count_chars()))
    text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    lines = [cells for line in _LINE.finditer(text) if (cells := list(_cells(page, line)))]
    parts: list[str | Row] = []
    header: _Line = []
    for number, line in enumerate(lines):
        # A header lasts for the page, as a cell that wraps or a subheading may interrupt its rows.
        if _heads(line, lines[number + 1 : number + 1 + _FEWEST_ROWS], header):
            header = line
        elif names := _names(header, line):
            values = (normalize(cell.text) for cell in line)
            parts.append(Row(number, list(zip(names, values, strict=True))))
        else:
            words = " ".join(cell.text for cell in line) + "\n"
            parts.append(f"{parts.pop()}{words}" if parts and isinstance(parts[-1], str) else words)
    return parts if header else []


def _cells(page: pdfium.PdfTextPage, line: re.Match[str]) -> Iterator[_Cell]:
    words = [word.span() for word in _WORD.finditer(line.string, *line.span())]
    if not words:
        return
    first = words[0][0]
    for (_, end), (start, _) in pairwise([*words, (-1, -1)]):
        _, bottom, right, top = page.get_charbox(end - 1, loose=True)
        if start < 0 or page.get_charbox(start, loose=True)[0] - right > _COLUMN_GAP * (top - bottom):
            left = page.get_charbox(first, loose=True)[0]
            # PDFium gives a rare character as two halves.
            text = line.string[first:end].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield _Cell(left, right, text, _font(page, first))
            first = start


def _font(page: pdfium.PdfTextPage, at: int) -> bytes:
    name = create_string_buffer(128)
    pdfium.raw.FPDFText_GetFontInfo(page.raw, at, name, len(name), None)
    return name.value


def _heads(line: _Line, below: Sequence[_Line], header: _Line) -> bool:
    """Whether the line names the columns of those below: it is in another font, or words above figures."""
    if len(line) < 2 or len(below) < _FEWEST_ROWS or not all(_is_name(cell.text) for cell in line):
        return False
    if not all(len(row) >= len(line) and _names(line, row) for row in below):
        return False
    if len({cell.text for cell in line}) < len(line):
        return False  # Only a row above could tell these names apart.
    columns = list(zip(line, *(row[-len(line) :] for row in below), strict=True))
    over_figures = any(all(_FIGURE.fullmatch(cell.text) for cell in cells) for _, *cells in columns[1:])
    if all(name.font != cell.font for name, *cells in columns for cell in cells):
        return not _names(header, line) or line[0].font == header[0].font
    # A row of the table above may have "none" for a figure, and two columns may be labels and values.
    return over_figures and not _names(header, line) and not line[0].text.endswith(":")


def _is_name(text: str) -> bool:
    is_words = any(map(str.isalpha, text)) and not _FIGURE.fullmatch(text)
    return len(text) <= _LONGEST_NAME and (is_words or bool(_YEAR.fullmatch(text)))


def _names(header: _Line, line: _Line) -> list[str]:
    """The column of each cell, or none if the line is no row under this header."""
    if len(line) < 2 or not header:
        return []
    if len(line) == len(header) + 1 and line[0].right < header[0].left:
        # The corner above the rows' own labels is often blank.
        header = [line[0]._replace(text=""), *header]
    if len(line) == len(header):
        # Names and figures are often aligned differently, so they need only keep out of the next column.
        pairs = zip(pairwise(header), pairwise(line), strict=True)
        fits = all(a.right < name_b.left and name_a.right < b.left for (name_a, name_b), (a, b) in pairs)
        return [label(normalize(name.text)) for name in header] if fits else []
    above = [[name for name in header if name.left < cell.right and cell.left < name.right] for cell in line]
    if any(len(names) != 1 for names in above) or len({names[0] for names in above}) < len(line):
        return []
    return [label(normalize(names[0].text)) for names in above]

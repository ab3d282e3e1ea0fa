"""A converted document, written block by block and then cut into passages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .contents import Body, Excerpt
from .decoding import LONGEST_LABEL, normalize, one_line
from .grids import Grid, captions_among, grid_parts
from .metadata import sole_top_heading
from .numbering import numbered_headings
from .passages import ENOUGH, LARGEST, Part, pack_parts, size

# Deeper than any heading.
TERM = 10
_BOXES = ("[ ]", "[x]", "☐", "☑", "☒")


@dataclass
class _Section:
    headings: tuple[str, ...]
    place: str
    parts: list[Part] = field(default_factory=list)
    has_text: bool = False


class Outline:
    """No passage runs over a heading, or from one `place`, such as a slide, to the next.

    `tables` keeps each table whole for queries, with its heading and its captions.
    """

    def __init__(self) -> None:
        self.tables: list[tuple[str, Grid, tuple[str, ...]]] = []
        self._sections = [_Section((), "")]
        self._path: list[tuple[int, str]] = []
        self._headings: list[tuple[int, str]] = []
        self._captions: list[str] = []

    def start(self, place: str) -> None:
        self._path, self._captions = [], []
        self._sections.append(_Section((), place))

    def heading(self, level: int, text: str) -> None:
        """From level `TERM` on, it is a term above its definition, which `close` ends."""
        text = one_line(normalize(text))
        if not text or (len(text) > LONGEST_LABEL and level < TERM):
            self.paragraph(text)
            return
        self.close(level)
        self._path.append((level, text[:LONGEST_LABEL]))
        self._sections[-1].headings = tuple(heading for _, heading in self._path)
        self._sections[-1].parts.append(Part(f"{'#' * min(max(level, 1), 6)} {text}"))
        if level < TERM:
            self._headings.append((level, text))

    def close(self, level: int) -> None:
        """End the sections of this level and below. A heading with nothing under it joins the next."""
        self._path = [above for above in self._path if above[0] < level]
        self._captions = []
        if self._sections[-1].has_text:
            self._sections.append(_Section((), self._sections[-1].place))
        self._sections[-1].headings = tuple(heading for _, heading in self._path)

    def paragraph(self, text: str, tight: bool = False) -> None:
        if text := normalize(text).replace("\xa0", " ").rstrip():
            parts = self._sections[-1].parts
            # A form's boxes mean nothing in a passage without their question.
            if text.lstrip("- ").startswith(_BOXES) and parts and size(parts[-1].text) < ENOUGH:
                parts[-1] = parts[-1]._replace(text=f"{parts[-1].text}\n{text}")
                self._sections[-1].has_text = True
            else:
                self._add([Part(text, tight=tight)])
            self._captions = captions_among([*self._captions, text])

    def code(self, text: str) -> None:
        self._add([Part(fenced(piece)) for piece in _by_lines(normalize(text))])
        self._captions = []

    def table(self, grid: Grid) -> None:
        grid = grid._replace(rows=[row for row in grid.rows if row.filled])
        self.tables.append(("".join(self._sections[-1].headings[-1:]), grid, tuple(self._captions)))
        self._add(grid_parts(grid, self._captions))
        self._captions = []

    def _add(self, parts: list[Part]) -> None:
        self._sections[-1].parts += parts
        self._sections[-1].has_text |= bool(parts)

    def text(self) -> str:
        return "\n\n".join(part.text for section in self._sections for part in section.parts)

    def find_headings(self) -> None:
        """Where numbered paragraphs, such as clauses, are all the outline that it has, they open sections."""
        if len(self._headings) > 1 or any(section.place for section in self._sections):
            return
        text = self.text()
        due = numbered_headings(text)[::-1]
        parts = [part for section in self._sections for part in section.parts]
        if not due:
            return
        self._sections, self._path, start = [_Section((), "")], [], 0
        for part in parts:
            end = start + len(part.text)
            is_heading = False
            while due and due[-1].start < end:
                heading = due.pop()
                if not text[start : heading.start].strip():
                    self.close(heading.level)
                    self._path.append((heading.level, heading.text))
                    self._sections[-1].headings = tuple(words for _, words in self._path)
                    is_heading = heading.end >= end
            self._sections[-1].parts.append(part)
            self._sections[-1].has_text |= not is_heading
            start = end + 2

    def body(self) -> Body:
        excerpts: list[Excerpt] = []
        for section in self._sections:
            for *_, text in pack_parts(section.parts):
                location = section.place or "".join(section.headings[-1:]) or f"part {len(excerpts) + 1}"
                excerpts.append(Excerpt(section.headings, location, normalize(text)))
        return Body(excerpts, sole_top_heading(self._headings))


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", code))])
    return f"{fence}\n{code}\n{fence}"


def _by_lines(code: str) -> Iterator[str]:
    """Pieces that each fit a passage, with their fences."""
    piece = ""
    for line in code.strip("\n").rstrip().splitlines(keepends=True):
        if piece and size(piece + line) > LARGEST - 20:
            yield piece.rstrip()
            piece = ""
        piece += line
    if piece:
        yield piece

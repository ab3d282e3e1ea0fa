"""A page's text from PDFium, as cells in the order in which they are stored.

A call into PDFium costs about as much as its own reading of a character. So only the ends of each word are
measured, and single characters only where the ends disagree.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from ctypes import byref, c_double, c_ulong, create_string_buffer
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from ..office.symbols import symbol
from . import calls
from .bidi import Glyph, logical_text
from .cells import FIGURE, LINE_END_HYPHEN, RIGHT_TO_LEFT, UNSPACED, Cell, Line
from .layout import arrange
from .marks import Box, Rules, comments, filled_in, is_on
from .vertical import Character, vertical_paragraphs
from .visibility import drop_hidden_layers, restore_missing_glyphs

# In ems. A space is about 0.3, and seldom 1 in justified text.
_CELL_GAP = 1.0
_NARROW_GAP = 0.5
_RAISED = 0.15
_LOWERED = 0.06
_SMALLER = 0.9
# A longer line may begin with words in small capitals.
_LEAD_IN = 15
_FEWEST_ROWS = 3
_FONT_NAME = c_ulong(128)
_CURRENCIES = frozenset("$£¥")
_WORD = re.compile(f"[^\\s{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
_PRIVATE = re.compile("[\uf020-\uf0ff]")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d]) (?=[a-z])")
_LINE = re.compile(
    f"[^\\s{LINE_END_HYPHEN}](?:[^\\r\\n{LINE_END_HYPHEN}]*[^\\s{LINE_END_HYPHEN}])?{LINE_END_HYPHEN}?"
)
_TWINS = re.compile(r"([^\W_])\1([^\W_])\2")
# Holds a copy's place, so that the other characters keep PDFium's indexes.
_COPY = "\x01"
_SMALL_WORD = re.compile(" [a-z]")
_FIGURES = re.compile(r"\d\S* \W*\d|\d[)%]?$")
_SHORTEST_PROSE = 30
_WIDEST_LETTER = 0.52
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|cmbx|sfbx|-medi\b")
# Raised, but part of the word.
_ENDING = re.compile(r"(st|nd|rd|th|e|er|re|ème|[ºª°®™©*†‡]+)\W*")


class PageText(NamedTuple):
    """The cells' spans count in `text`, as in `words`. Both close with the page."""

    cells: list[Cell]
    asides: list[Cell]
    sideways: list[list[Line]]
    height: float
    has_picture: bool
    has_hidden_text: bool
    text: str
    words: pdfium.PdfTextPage


def page_text(page: pdfium.PdfPage, has_layers: bool) -> PageText:
    """What the page shows. Text that it hides is taken out of it."""
    has_hidden_text = has_layers and drop_hidden_layers(page)
    text = _characters(words := page.get_textpage())
    may_lack_glyphs = len(text) < raw.FPDFPage_CountObjects(page) or (
        not text.isascii() and UNSPACED.search(text)
    )
    if may_lack_glyphs and restore_missing_glyphs(page):
        restored = _characters(more_words := page.get_textpage())
        # A lone space has no width either, and is better left out.
        if len("".join(restored.split())) > len("".join(text.split())):
            text, words = restored, more_words
    ruler = _Ruler(page, words, text)
    text = _PRIVATE.sub(lambda found: symbol(found[0], ruler.font(found.start())), text)
    if any(ruler.is_copy(m.start() + 1, m.start()) for m in islice(_TWINS.finditer(text), 8)):
        text = _without_copies(text, ruler)
    rules = Rules(page, words, ruler.place)
    cells, asides = _written(text, ruler, rules)
    if cropped := _off_the_page(page, words, text, asides + [c for c in cells if not ruler.holds(c)]):
        text = _blanked(text, cropped)
        cells, asides = _written(text, ruler, rules)
    if upright := _vertical(text, ruler):
        cells, asides = _written(
            _blanked(text, [span for cell in upright for span in cell.spans]), ruler, rules
        )
    sideways, asides = _sideways_tables(page, words, text, asides)
    asides += [Cell(comment, 0, 0, 0, 0) for comment in comments(page)]
    cells = filled_in(page, cells, ruler.place)
    has_hidden_text = has_hidden_text or bool(cropped)
    return PageText(
        cells, upright + asides, sideways, ruler.height, rules.has_picture, has_hidden_text, text, words
    )


def _written(text: str, ruler: "_Ruler", rules: Rules) -> tuple[list[Cell], list[Cell]]:
    """The cells that are upright to the ruler, and the other stretches of text."""
    writer = _Writer(ruler, text, rules)
    for line in _LINE.finditer(text):
        if not line[0].isascii() and RIGHT_TO_LEFT.search(line[0]):
            writer.add_leftward(*line.span())
        elif not writer.add_prose(*line.span()):
            writer.add_words(*line.span())
    cells = writer.finish()
    asides = [Cell(" ".join(text[a:b].split()), 0, 0, 0, 0, spans=((a, b),)) for a, b in writer.asides]
    for cell in (*cells, *asides):
        cell.text = _whole(cell.text.replace(_COPY, ""))
    return [cell for cell in cells if cell.text], asides


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)


def _words_of(text: str, cells: list[Cell]) -> Iterator[tuple[int, int]]:
    return (word.span() for cell in cells for span in cell.spans for word in _WORD.finditer(text, *span))


def _off_the_page(
    page: pdfium.PdfPage, words: pdfium.PdfTextPage, text: str, cells: list[Cell]
) -> list[tuple[int, int]]:
    """The cells' words that lie wholly outside the crop box."""
    sheet = page.get_bbox()
    return [
        span
        for span in _words_of(text, cells)
        if not any(is_on(sheet, words.get_charbox(at)) for at in range(*span))
    ]


def _vertical(text: str, ruler: "_Ruler") -> list[Cell]:
    if text.isascii() or not UNSPACED.search(text):
        return []
    characters = (
        Character(at, letter, *ruler.origin(at), size)
        for at, letter in enumerate(text)
        if not letter.isspace() and (size := ruler.size(at))
    )
    return [
        Cell(_whole("".join(c.text for c in run)), 0, 0, 0, 0, spans=tuple((c.at, c.at + 1) for c in run))
        for run in vertical_paragraphs(characters)
    ]


def _sideways_tables(
    page: pdfium.PdfPage, words: pdfium.PdfTextPage, text: str, asides: list[Cell]
) -> tuple[list[list[Line]], list[Cell]]:
    """The lines that the asides make with the page turned, if they hold a table; and the other asides."""
    tables = []
    while len(spans := list(_words_of(text, asides))) >= 2 * _FEWEST_ROWS:
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        others = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if text[a:b].strip()]
        ruler = _Ruler(page, words, turned := _blanked(text, others), [start for start, _ in spans])
        cells, rest = _written(turned, ruler, Rules(page, words, ruler.place))
        # PDFium sorts such text as if it were upright, so its order says nothing.
        lines = arrange(sorted(cells, key=lambda cell: (round(cell.y), cell.left)))
        # A chart's labels may also stand sideways, but not in rows of one length.
        if max(Counter(len(line) for line in lines if len(line) > 1).values(), default=0) < _FEWEST_ROWS:
            break
        tables.append(lines)
        asides = rest
    return tables, asides


def _characters(words: pdfium.PdfTextPage) -> str:
    """The page's text, with each character at PDFium's own index for it."""
    count = words.count_chars()
    text: str = words.get_text_range(errors="replace") if count > 0 else ""
    if len(text) != count:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(words.raw, at), 0x10FFFF)) for at in range(count))
    return text.replace("\x02", LINE_END_HYPHEN).replace("\0", " ")


def _without_copies(text: str, ruler: "_Ruler") -> str:
    """Outlined type draws each letter twice. PDFium drops a copy only if it has the same font."""
    letters = list(text)
    for length in (1, 2, 3):  # A ligature has several letters.
        for twice in re.finditer(rf"(?=(\S{{{length}}})\1)", text):
            if ruler.is_copy(copy := twice.end(1), twice.start()):
                letters[copy : copy + length] = _COPY * length
    return "".join(letters)


def _whole(text: str) -> str:
    """PDFium gives a rare character as two halves."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=256)
def _is_bold(font: bytes) -> bool:
    return bool(_BOLD.search(font))


class _Ruler:
    """Measures characters with the page turned so that most of its text is upright, or most of `samples`."""

    def __init__(
        self, page: pdfium.PdfPage, words: pdfium.PdfTextPage, text: str, samples: Sequence[int] = ()
    ) -> None:
        self._words = words.raw
        self._x, self._y = c_double(), c_double()
        self._xy = byref(self._x), byref(self._y)
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._box_at, self._matrix_at = byref(self._box), byref(self._matrix)
        self._font = create_string_buffer(_FONT_NAME.value)
        self._sized = -1
        self._size: float | None = None
        samples = samples or [at for at in range(0, len(text), len(text) // 16 + 1) if not text[at].isspace()]
        turns = Counter(round(self._angle(at) / 90) % 4 for at in samples)
        self._turn = max(turns, key=turns.__getitem__, default=0)
        self._cos, self._sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[self._turn]
        self._top = 0.0
        self._left, self._top, self._right, bottom = self.place(*page.get_bbox())
        self.height = bottom - self._top

    def holds(self, cell: Cell) -> bool:
        """Whether the cell is wholly on the page."""
        return self._left <= cell.left and cell.right <= self._right and 0 <= cell.y <= self.height

    def _angle(self, at: int) -> float:
        calls.char_matrix(self._words, at, self._matrix_at)
        return math.degrees(math.atan2(self._matrix.b, self._matrix.a))

    def place(self, left: float, bottom: float, right: float, top: float) -> Box:
        if not self._turn:
            return Box(left, -max(top, bottom) - self._top, right, -min(top, bottom) - self._top)
        cos, sin = self._cos, self._sin
        xs = sorted((left * cos + bottom * sin, right * cos + top * sin))
        ys = sorted((left * sin - bottom * cos, right * sin - top * cos))
        return Box(xs[0], ys[0] - self._top, xs[1], ys[1] - self._top)

    def origin(self, at: int) -> tuple[float, float]:
        calls.char_origin(self._words, at, *self._xy)
        x, y = self._x.value, self._y.value
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos - self._top

    def is_copy(self, at: int, of: int) -> bool:
        """The letters of a ligature may share an origin too, but they also share a font."""
        near = 0.08 * (self.size(of) or 0)
        return math.dist(self.origin(at), self.origin(of)) < near and self.font(at) != self.font(of)

    def corner(self, at: int) -> tuple[float, float]:
        """The right and lower edges of the room that a character takes."""
        box = self._box
        calls.char_box(self._words, at, self._box_at)
        if self._turn:
            return self.place(box.left, box.bottom, box.right, box.top)[2:]
        return box.right, -box.bottom - self._top

    def size(self, at: int) -> float | None:
        """None for a character that is not upright."""
        if at == self._sized:
            return self._size
        self._sized, self._size = at, None
        if abs((self._angle(at) - 90 * self._turn + 180) % 360 - 180) <= 10:
            scale = math.hypot(self._matrix.c, self._matrix.d)
            self._size = max(1.0, abs(calls.font_size(self._words, at)) * scale)
        return self._size

    def font(self, at: int) -> bytes:
        self._font.value = b""
        calls.font_name(self._words, at, self._font, _FONT_NAME, None)
        return self._font.value

    def is_bold(self, at: int) -> bool:
        return _is_bold(self.font(at))

    def is_one_object(self, start: int, end: int) -> bool:
        """Whether the characters were drawn at once, and so in one font on one baseline."""
        return bool(calls.count_rects(self._words, start, end - start) == 1)

    def is_generated(self, at: int) -> bool:
        return bool(raw.FPDFText_IsGenerated(self._words, at) == 1)


class _Writer:
    """Gathers words into cells by where they stand. PDFium's own line breaks split rows and figures."""

    def __init__(self, ruler: _Ruler, text: str, rules: Rules) -> None:
        self.asides: list[tuple[int, int]] = []
        self._ruler, self._text, self._rules = ruler, text, rules
        self._cells: list[Cell] = []
        self._cell = Cell("", math.inf, math.inf, math.inf, 1)
        self._start = self._end = 0
        self._raised = self._is_small = False
        # If the file stores its spaces, a gap with none is the edge of a cell. Some files store no spaces.
        spaces = [space.start() for space in islice(_BETWEEN_WORDS.finditer(text), 12)]
        self._stores_spaces = 2 * sum(map(ruler.is_generated, spaces)) < len(spaces)

    def add_prose(self, start: int, end: int) -> bool:
        """Add a line without measuring its words, if it is plainly prose and leaves no room for a gap."""
        ruler, rules, line = self._ruler, self._rules, self._text[start:end]
        if len(line) < _SHORTEST_PROSE or "  " in line or "\t" in line:
            return False
        # Prose that is full of names has fewer small words, but it has no row of figures.
        share = 2 if _FIGURES.search(line) else 4
        if share * len(_SMALL_WORD.findall(line)) <= line.count(" ") or not ruler.is_one_object(start, end):
            return False
        left, y = ruler.origin(start)
        right, _ = ruler.corner(end - 1)
        size = ruler.size(start)
        if not size or not 0.3 < (right - left) / size / len(line) < _WIDEST_LETTER:
            return False
        if (rules.rows and rules.near(left, right, y, size)) or rules.parts(left, right, y):
            return False
        self._add(start, end, line, left, right, y)
        return True

    def add_words(self, first: int, last: int) -> None:
        origin, corner, text, rules = self._ruler.origin, self._ruler.corner, self._text, self._rules
        for match in _WORD.finditer(text, first, last):
            start, end = match.span()
            word = match[0]
            left, y = origin(start)
            right, bottom = corner(end - 1)
            cell = self._cell
            uneven = not 0 <= bottom - y < 0.5 * cell.size
            if not uneven and not word.isalpha() and (digit := _LAST_DIGIT.search(word)):
                probe = end - 1 if word[0].isdigit() and word[-1].isalpha() else start + digit.start()
                uneven = probe > start and abs(origin(probe)[1] - y) > 0.5
            if uneven or (rules.rows and rules.near(left, right, y, cell.size)):
                self._add_by_character(start, end)
            elif (
                y == cell.y
                and 0.1 < (left - cell.right) / cell.size < _NARROW_GAP
                and not (
                    self._raised
                    or word in _CURRENCIES
                    or (rules.upright and rules.parts(cell.right, left, y))
                )
            ):
                cell.text += " " + word
                cell.right, self._end = right, end
            else:
                self._add(start, end, word, left, right, y)

    def _add_by_character(self, start: int, end: int) -> None:
        """Add a word in parts that are each on one baseline, and either struck out or not."""
        size = self._ruler.size(start)
        if size is None:
            self._add_aside(start, end)
            return
        parts: list[tuple[int, float, float, bool]] = []
        for at in range(start, end):
            left, y = self._ruler.origin(at)
            struck = self._rules.crosses(left + 0.15 * size, y, size)
            if not parts or abs(y - parts[-1][2]) > _LOWERED * size or struck != parts[-1][3]:
                parts.append((at, left, y, struck))
        for (first, left, y, struck), last in zip(parts, [*(p[0] for p in parts[1:]), end], strict=True):
            word = self._text[first:last]
            self._add(
                first, last, f"~~{word}~~" if struck else word, left, self._ruler.corner(last - 1)[0], y
            )

    def _add(self, start: int, end: int, word: str, left: float, right: float, y: float) -> None:
        cell = self._cell
        size = self._ruler.size(start)
        if size is None:
            self._add_aside(start, end)
            return
        em = max(size, cell.size)
        gap, rise = (left - cell.right) / em, (cell.y - y) / em
        if not (-0.6 < gap < _CELL_GAP and abs(rise) < 0.6) or self._is_parted(start, end, left, y, gap):
            if not (abs(rise) < 0.1 and abs(left - cell.left) < 0.1 * em and word == cell.text):
                self._open(Cell(word, left, right, y, size, self._ruler.is_bold(start)), start)
            self._end = end
            return
        between = self._text[self._end : start]
        space = " " if gap > 0.15 or (between == " " and not self._raised) else ""
        raised = rise > _RAISED and size < _SMALLER * cell.size
        if raised and not self._raised and not _ENDING.fullmatch(word):
            space = " ^" if gap > 0.2 and " " in between else "^"
        elif (
            rise < -_LOWERED and size < _SMALLER * cell.size and cell.text[-1].isdigit() and not self._raised
        ):
            space = space or ("" if self._is_small else "_")
        elif size > cell.size and len(cell.text) <= 4:
            # The cell began with a footnote's mark, a bullet or a small capital.
            space = " " if rise < -_RAISED else space
            cell.y, cell.size = y, size
        elif self._raised and not raised and word[0].isalnum():
            space = " "
        cell.text += space + word
        self._is_small = size < _SMALLER * cell.size
        cell.right, self._end, self._raised = max(right, cell.right), end, raised

    def _is_parted(self, start: int, end: int, left: float, y: float, gap: float) -> bool:
        """Whether a word begins a new cell although it is close to the last."""
        cell, text = self._cell, self._text
        if gap < 0.1:
            return False
        if self._rules.parts(cell.right, left, y):
            return True
        if text[start:end] in _CURRENCIES and FIGURE.fullmatch(cell.text):
            # Accounts set the sign at the left of its column, close to the figure before.
            return text[end : end + 3].strip()[:1].isdigit()
        if gap < _NARROW_GAP:
            return False
        # In a font of one width, as code is set in, a space is as wide as a letter.
        is_space = abs(gap * cell.size - (cell.right - cell.left) / len(cell.text)) < 0.01 * cell.size
        if self._stores_spaces and not is_space and self._ruler.is_generated(self._end):
            return True
        return gap > 0.6 and text[start].isdigit() and cell.text[-1].isdigit()

    def _open(self, cell: Cell, start: int) -> None:
        last = self._cell
        last.spans, self._start = last.spans or ((self._start, self._end),), start
        last.bold = last.bold and self._ruler.is_bold(self._end - 1)
        if len(last.text) > _LEAD_IN:
            last.size = max(last.size, self._ruler.size(self._end - 1) or 0)
        self._cells.append(cell)
        self._cell, self._raised, self._is_small = cell, False, False

    def _add_aside(self, start: int, end: int) -> None:
        if self.asides and not self._text[self.asides[-1][1] : start].strip():
            start = self.asides.pop()[0]
        self.asides.append((start, end))

    def add_leftward(self, first: int, last: int) -> None:
        """Add a line with right-to-left letters, whose order PDFium gets only partly right."""
        ruler = self._ruler
        inked = [at for at in range(first, last) if not (self._text[at] == " " and ruler.is_generated(at))]
        letter = next(at for at in inked if RIGHT_TO_LEFT.match(self._text[at]))
        size = ruler.size(letter)
        if size is None:
            self._add_aside(first, last)
            return
        glyphs = [Glyph(self._text[at], *ruler.origin(at), ruler.corner(at)[0], at) for at in inked]
        for run in _runs(glyphs, size, self._rules):
            if text := logical_text(run, size):
                y = sorted(glyph.y for glyph in run)[len(run) // 2]
                spans = tuple((glyph.at, glyph.at + 1) for glyph in run)
                self._open(
                    Cell(text, run[-1].left, run[0].right, y, size, ruler.is_bold(letter), 0, spans), letter
                )
                self._end = letter + 1

    def finish(self) -> list[Cell]:
        self._open(Cell("", 0, 0, 0, 1), 0)
        cells = self._cells[:-1]
        if self._rules.rows:
            for cell in cells:
                cell.text = cell.text.replace("~~ ~~", " ").replace("~~~~", "")
        return cells


def _runs(glyphs: list[Glyph], size: float, rules: Rules) -> Iterator[list[Glyph]]:
    """The glyphs of each cell, from right to left."""
    lines: list[list[Glyph]] = []
    for glyph in glyphs:
        line = next((line for line in lines[-4:] if abs(line[0].y - glyph.y) < 0.8 * size), None)
        if line is None:
            lines.append(line := [])
        line.append(glyph)
    for line in lines:
        run: list[Glyph] = []
        for glyph in sorted(line, key=lambda glyph: -glyph.left):
            gap = run[-1].left - glyph.right if run else 0
            if gap > _CELL_GAP * size or (gap > 0 and rules.parts(glyph.right, run[-1].left, glyph.y)):
                yield run
                run = []
            run.append(glyph)
        yield run

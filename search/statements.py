"""A passage's sentences and rows, as statements that can be read without it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from ..index.records import TextUnit
from ..language.names import PRONOUNS, name_key, name_spans
from ..language.sentences import sentence_spans
from ..language.terms import is_unspaced, words

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_TELLING_WORDS = 8
_MAX_CHARS = 320
_MOST_EARLIER = 2
# In "Ada sold her boat" it is Ada's own. In these it is someone else.
_SOMEONE_ELSE = re.compile(r" (?:is|was|are|were|as|be|became) (?:his|her|their) | him |^ (?:\w+ ){0,3}s?he ")
_MARKUP = re.compile(r"[*`\[<\\~]|(?<!\w)_[^\W_]")
_TAG = re.compile(r"</?(?:a|b|br|code|em|i|img|p|span|strong|sub|sup)\b[^<>]{0,300}>")
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[ \t]*\r?\n\|[ :|-]*-[ :|-]*(?:\r?\n|\Z)")
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
_YEAR = re.compile(r"(?:19|20)\d\d")
_ADDRESS = re.compile(r"https?://[^\s|]+")
_MOST_HEADER_ROWS = 3
_ENDED = re.compile(r"[.!?。！？][\"”’')\]*_]*$")

Rank = tuple[float, ...]
"""The lowest is the best."""


class Statement(NamedTuple):
    text: str  # Plain, and on one line.
    quote: str  # Its words as the passage has them.


class _Sentence(NamedTuple):
    start: int
    end: int
    said: str  # Its words, each between spaces.
    is_heading: bool
    heading: str  # The one that it stands under, in this passage or its table.
    columns: list[str] | None  # For a table's row.

    @property
    def opens_with_pronoun(self) -> bool:
        return not PRONOUNS.isdisjoint(self.said.split()[:1])

    @property
    def points_back(self) -> bool:
        return self.opens_with_pronoun or bool(_SOMEONE_ELSE.search(self.said))

    @property
    def is_short(self) -> bool:
        return self.said.count(" ") <= _TELLING_WORDS

    def mentions(self, keys: Sequence[str]) -> bool:
        return any((key if is_unspaced(key) else f" {key} ") in self.said for key in keys)


class Statements:
    def __init__(self, unit: TextUnit) -> None:
        self._text, self._headings = unit.text, list(filter(None, unit.title.split(" > ")))
        self._all = list(_sentences(unit.text))

    def facts(self, names: Sequence[str], about: float) -> Iterator[tuple[Rank, Statement]]:
        """Those that name the entity, and the first under its name."""
        keys = _keys(names)
        is_next = any(name_key(each) in keys for each in self._headings[-1:])
        for place, sentence in enumerate(self._all):
            named, follows_name = sentence.mentions(keys), is_next
            is_next = named and name_key(sentence.said) in keys
            is_listed = is_next and not follows_name and self._text.endswith(("* ", "- "), 0, sentence.start)
            if is_listed or (not (sentence.is_heading or is_next) and (named or follows_name)):
                leads = name_key(sentence.said).startswith(tuple(keys)) + sentence.mentions(keys[:1]) / 2
                fullness = min((sentence.said.count(" ") - 1) / _TELLING_WORDS, 1)
                weight = leads + 2 * fullness + about**2 * (1 + 2 / (1 + place))
                heading = "" if named or place == 0 else self._written(self._all[place - 1])
                yield (-weight, place), self._statement(place, heading)
            is_next &= not is_listed

    def relating(self, one: Sequence[str], other: Sequence[str]) -> tuple[Rank, Statement]:
        """The one that best shows how two entities are related."""
        ends = _keys(one), _keys(other)
        ranked = [
            (
                (-sum(map(each.mentions, ends)), not each.mentions(ends[1]), each.is_heading, each.is_short),
                place,
            )
            for place, each in enumerate(self._all)
        ]
        if not ranked:
            return (0,), Statement("", "")
        rank, place = min(ranked)
        # The other end is then what the passage is about.
        unnamed = [keys for keys in ends if not self._all[place].mentions(keys)]
        about = [
            each for each in self._headings for keys in unnamed if name_key(each).startswith(tuple(keys))
        ]
        return rank, self._statement(place, "".join(about[-1:]))

    def _statement(self, place: int, heading: str) -> Statement:
        """After the sentences that its pronoun points to; or else, like a fragment, after its heading."""
        sentence = self._all[place]
        first = self._antecedent(place) if sentence.points_back and sentence.columns is None else place
        run = self._all[place if first is None else first : place + 1]
        text = " ".join(map(self._written, run))
        is_fragment = sentence.columns is None and not _ENDED.search(self._text, sentence.start, sentence.end)
        is_fragment &= sentence.is_short
        if not heading and (first is None or is_fragment or sentence.columns == []):
            trail = [*self._headings, sentence.heading]
            trail = list(dict.fromkeys(filter(None, map(_plain, trail))))
            heading = " > ".join(dict.fromkeys(trail[:1] + trail[-1:]) if is_fragment else trail[-1:])
        if heading and not text.startswith(heading):
            text = f"{_clipped(heading, _MAX_CHARS // 2).rstrip(':.')}: {text}"
        elif sentence.columns and (table := _plain(sentence.heading) or "".join(self._headings[1:][-1:])):
            text = f"{text} ({_clipped(table, _MAX_CHARS // 2)})"
        return Statement(text, self._text[run[0].start : sentence.end])

    def _antecedent(self, place: int) -> int | None:
        """The place of the sentence that names whom this one's pronoun means."""
        sentence = self._all[place]
        for earlier in range(place - 1, max(place - 1 - _MOST_EARLIER, -1), -1):
            before, gap = (
                self._all[earlier],
                self._text[self._all[earlier].end : self._all[earlier + 1].start],
            )
            if before.is_heading or gap.strip() or gap.count("\n") > 1:
                break
            if not before.opens_with_pronoun and (
                sentence.opens_with_pronoun or name_spans(self._text[before.start : before.end])
            ):
                return earlier
        return None

    def _written(self, sentence: _Sentence) -> str:
        text = self._text[sentence.start : sentence.end]
        if sentence.columns is None:
            return _clipped(_plain(text))
        cells = _cells(text)
        columns = sentence.columns if len(sentence.columns) == len(cells) else [""] * len(cells)
        named = (
            f"{column}: {cell}" if column else cell
            for column, cell in zip(columns, cells, strict=True)
            if cell
        )
        return _clipped("; ".join(named))


def _sentences(text: str) -> Iterator[_Sentence]:
    heading, part, columns, last, was_row, header_rows = "", "", list[str](), 0, False, 0
    for start, end in sentence_spans(text):
        own, is_heading, is_row = text[start:end], text.endswith("# ", 0, start), text[start] == "|"
        if is_row and (not was_row or "\n\n" in text[last:start]):
            columns, header_rows = _header(text, start, end)
            part = ""
        if is_row and header_rows:
            is_heading, header_rows = True, header_rows - 1
        elif is_row and len(columns) > 1 == len(cells := _cells(own)):  # Such as "Revenues:".
            is_heading, part = True, cells[0].rstrip(":")
        said = " ".join(words(_ADDRESS.sub(" ", _plain(own) if "](" in own else own)))
        under = part if is_row and part else heading
        yield _Sentence(start, end, f" {said} ", is_heading, under, columns if is_row else None)
        heading, last, was_row = own if is_heading and not is_row else heading, end, is_row


def _header(text: str, start: int, end: int) -> tuple[list[str], int]:
    """The column names of the table whose first row this is, and how many rows they take.

    A sheet or a PDF marks no header. There it is the first full row of words or years above the figures.
    """
    if _RULE.match(text, end):
        return _cells(text[start:end]), 1
    lines = text[start:].split("\n", _MOST_HEADER_ROWS + 1)[: _MOST_HEADER_ROWS + 1]
    rows = [_cells(line) for line in takewhile(lambda line: line.startswith("|"), lines)]
    for place, (corner, *names) in enumerate(rows):
        if any(map(_is_amount, [corner, *names])):
            break
        if not (names and all(names)):
            continue
        below = next((row for row in rows[place + 1 :] if len(row) > 1), [])
        has_years = any(map(_YEAR.fullmatch, [corner, *names]))
        if len(below) == len(names) + 1 and any(map(_is_amount if has_years else _FIGURE.fullmatch, below)):
            # Beside years, the corner says what they are: "Years ended December 31".
            return ["" if has_years else corner, *names], place + 1
        break
    return [], 0


def _is_amount(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def _cells(row: str) -> list[str]:
    return [_plain(cell) for cell in _BAR.split(row.strip().removeprefix("|").removesuffix("|"))]


def _keys(names: Sequence[str]) -> list[str]:
    return list(filter(None, map(name_key, names)))


def _plain(text: str) -> str:
    """The words that Markdown shows, on one line."""
    if _MARKUP.search(text):
        (line,) = _markdown().parseInline(_TAG.sub(" ", text[: 8 * _MAX_CHARS]))
        shown = (" " if token.type.endswith("break") else token.content for token in line.children or ())
        text = "".join(shown).replace("**", "")  # Bold may run over several sentences.
    return " ".join(text.split())


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})


def _clipped(text: str, most: int = _MAX_CHARS) -> str:
    return text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + " …"

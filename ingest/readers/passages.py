"""Where one passage ends and the next begins.

Sizes are bytes of UTF-8, which follow a model's tokens in any script; an English word is about six.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...language.sentences import sentence_spans
from .contents import Excerpt

Span = tuple[int, int]

LARGEST = 1600
# Ending a passage at the first break past this size keeps an edit from moving all later passages.
ENOUGH = 900
SCRAP = 250
# Whoever made a table chose the bounds of its rows, so one of up to some 800 words is not cut.
LARGEST_ROW = 5000

_PARAGRAPH = re.compile(r"(?>(?:[^\n]++|\n(?![ \t]*\n))+)")
_WORD = re.compile(rf"\S{{1,{LARGEST // 4}}}")
# An image pasted into Markdown or JSON is megabytes of base64 that nobody searches for.
_ENCODED = re.compile(rf"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{{{LARGEST},}}")


class Part(NamedTuple):
    """A paragraph, list item or table row.

    `number` is where the user finds it. A passage that opens with this part gets `above` on top, and one
    that opens inside it also gets `lead`. A `tight` part follows the one before with no blank line.
    """

    text: str
    number: int = 0
    above: str = ""
    lead: str = ""
    tight: bool = False


def size(text: str) -> int:
    return len(text.encode())


def split_prose(text: str) -> list[Span]:
    """The passages of a text with no headings, whose paragraphs are set apart by blank lines."""
    return pack(text, (match.span() for match in _PARAGRAPH.finditer(text)))


def located(parts: Sequence[Part], unit: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Passages whose location is like "rows 2-9", if the unit is "row"."""
    return [
        Excerpt(headings, f"{unit} {first}" if first == last else f"{unit}s {first}-{last}", text)
        for first, last, text in pack_parts(parts)
    ]


def pack_parts(parts: Sequence[Part]) -> Iterator[tuple[int, int, str]]:
    """Each passage, after the numbers of its first and last part."""
    strings = [("\n" if part.tight else "\n\n") + part.text for part in parts]
    text = "".join(strings)
    starts = []
    pieces: list[Span] = []
    end = 0
    for part, string in zip(parts, strings, strict=True):
        end += len(string)
        span = trim(text, (end - len(part.text), end))
        starts.append(span[0])
        pieces += [span] if part.lead and size(part.text) <= LARGEST_ROW else _pieces(text, span)
    for start, end in _grouped(text, pieces):
        first, last = (bisect_right(starts, at) - 1 for at in (start, end - 1))
        part = parts[first]
        lead = f"{part.lead} … " if part.lead and start > starts[first] else ""
        above = part.above and part.above + ("\n" if part.tight else "\n\n")
        yield part.number, parts[last].number, above + lead + text[start:end]


def pack(text: str, blocks: Iterable[Span]) -> list[Span]:
    """Group neighbouring blocks into passages. Only a block that is too large is cut, between sentences."""
    return _grouped(text, [piece for block in blocks for piece in _pieces(text, trim(text, block))])


def _grouped(text: str, pieces: list[Span]) -> list[Span]:
    if not pieces:
        return []
    if size(text[pieces[0][0] : pieces[-1][1]]) <= LARGEST:
        return [(pieces[0][0], pieces[-1][1])]
    passages = [pieces[0]]
    for number, (start, end) in enumerate(pieces[1:], 2):
        opened, closed = passages[-1]
        so_far, joined = size(text[opened:closed]), size(text[opened:end])
        introduces = text[opened:closed].rstrip("*_").endswith(":")
        leaves_scrap = so_far < SCRAP or (number == len(pieces) and joined - so_far < SCRAP)
        has_room = joined <= LARGEST and (so_far < ENOUGH or introduces)
        if has_room or (leaves_scrap and joined <= LARGEST + SCRAP):
            passages[-1] = (opened, end)
        else:
            passages.append((start, end))
    return passages


def trim(text: str, span: Span) -> Span:
    start, end = span
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return start, start + len(piece.rstrip())


def _pieces(text: str, block: Span) -> Iterator[Span]:
    start, end = block
    if size(text[start:end]) <= LARGEST:
        if start < end:
            yield block
        return
    # Cutting at the sentences' starts keeps list marks and whatever else lies between them.
    cuts = [_with_marks(text, start, start + at) for at, _ in sentence_spans(text[start:end])[1:]]
    for span in pairwise([start, *cuts, end]):
        first, last = trim(text, span)
        if size(text[first:last]) > LARGEST:
            yield from _words(text, first, last)
        elif first < last:
            yield first, last


def _words(text: str, start: int, end: int) -> Iterator[Span]:
    edges = [start, *(at for run in _ENCODED.finditer(text, start, end) for at in run.span()), end]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        yield from (word.span() for word in _WORD.finditer(text, first, last))


def _with_marks(text: str, block_start: int, at: int) -> int:
    """Where a sentence starts, counting the bullet or number that opens its line."""
    line = text.rfind("\n", max(block_start, at - 20), at)
    return line + 1 if line >= 0 and not any(map(str.isalpha, text[line:at])) else at

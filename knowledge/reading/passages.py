"""Where one passage ends and the next begins.

Sizes are bytes of UTF-8, which follow a model's tokens in any script; an English word is about six.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ...language.sentences import sentence_spans

Span = tuple[int, int]

LARGEST = 1600
# Ending a passage at the first break past this size keeps an edit from moving all later passages.
ENOUGH = 900
SCRAP = 250

_PARAGRAPH = re.compile(r"(?:[^\n]|\n(?![ \t]*\n))++")
_WORD = re.compile(rf"\S{{1,{LARGEST // 4}}}")
# An image pasted into Markdown or JSON is megabytes of base64 that nobody searches for.
_ENCODED = re.compile(rf"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{{{LARGEST},}}")


def size(text: str) -> int:
    return len(text.encode())


def split_prose(text: str) -> list[Span]:
    """The passages of a text with no headings, whose paragraphs are set apart by blank lines."""
    return pack(text, (match.span() for match in _PARAGRAPH.finditer(text)))


def pack(text: str, blocks: Iterable[Span]) -> list[Span]:
    """Group neighbouring blocks into passages. Only a block that is too large is cut, between sentences."""
    pieces = [piece for block in blocks for piece in _pieces(text, trim(text, block))]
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

"""Paragraphs that an editor broke into lines of one width, joined again."""

import re
from collections.abc import Iterable
from itertools import pairwise

from ..passages import Span

# White space that stands in for a line's indent, so that no offset moves.
_FILLER = "\x1f"
_FILLED = re.compile(f" {_FILLER}+")
_LINE = re.compile(r".+")
# An item, a quotation, a row, a definition, or a label such as a speaker's name.
_OWN_LINE = re.compile(
    r"[-*+•:]\s|[>|<#]|\(?(?:\d{1,3}(?:\.\d+)*|[a-z]{1,3})[.)]\s|\*\*|[A-Z][\w .'’-]{0,40}:\s"
)
_WIDTHS = range(50, 125)
_LEAST_BREAKS = 3


def unwrapped(text: str, paragraphs: Iterable[Span]) -> str:
    """A text of the same length, whose slices are for `tidied`. Verse and addresses keep their lines."""
    breaks = [
        (above, below, words)
        for span in paragraphs
        for above, below in pairwise(_LINE.finditer(text, *span))
        if below.start() == above.end() + 1 and (words := below[0].lstrip()) and not _OWN_LINE.match(words)
    ]
    # Only a break in mid-sentence tells the width.
    lengths = sorted(
        len(a[0]) for a, _, words in breaks if words[0].islower() and a[0].rstrip()[-1:] not in ".!?:;"
    )
    if len(lengths) < max(_LEAST_BREAKS, len(breaks) / 5):
        return text
    width = lengths[len(lengths) * 3 // 4]
    if width not in _WIDTHS or lengths[len(lengths) // 4] < 0.8 * width:
        return text
    pieces, done = [], 0
    for above, below, words in breaks:
        is_full = len(above[0]) + 1 + len(words.split()[0]) >= 0.9 * width and len(above[0]) < 1.25 * width
        is_laid_out = (
            len(above[0].strip()) < width / 2 or "    " in words.rstrip() or "    " in above[0].strip()
        )
        if is_full and not is_laid_out and not above[0].endswith(("  ", "\\", "|", ":")):
            end, start = above.start() + len(above[0].rstrip()), below.end() - len(words)
            pieces += [text[done:end], " ".ljust(start - end, _FILLER)]
            done = start
    return "".join([*pieces, text[done:]])


def tidied(passage: str) -> str:
    return _FILLED.sub(" ", passage)

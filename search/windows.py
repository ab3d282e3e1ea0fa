"""The short stretch of each passage that the reranker reads, since its time grows with the length."""

import numpy as np

from ..index.arrays import Array
from ..index.keys import passage_text, term_key
from ..index.snapshot import Index
from ..language.terms import terms
from .excerpts import best_run, piece_spans

# A table's rows mean little without its caption and its top rows.
_PROSE_CHARS, _TABLE_CHARS = 900, 1400
_HEADING_CHARS = 200


def windows(index: Index, rows: Array, weights: dict[int, float]) -> list[str]:
    """Each under its file's name and headings. `weights` has the worth of each term, by its key."""
    return [
        passage_text(unit.document, unit.title[-_HEADING_CHARS:], _window(unit.text, weights))
        for unit in index.units(rows)
    ]


def _window(text: str, weights: dict[int, float]) -> str:
    size = _TABLE_CHARS if "\n| " in text else _PROSE_CHARS
    if len(text) <= size or not (spans := piece_spans(text)):
        return text[:size]
    held = ({term_key(term) for term in terms(text[start:end])} for start, end in spans)
    worth = np.array([sum(weights.get(key, 0) for key in sorted(keys)) ** 2 for keys in held])
    first, last = best_run(worth, np.array(spans), size)
    # The first of equal runs ends at the match, but an answer more often follows its question's words.
    while worth.any() and first + 1 < last and not worth[first : first + 2].any():
        first += 1
    while first and len(text) - spans[first - 1][0] <= size:
        first -= 1
    return text[spans[first][0] :][:size]

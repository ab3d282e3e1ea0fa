"""Copies of one text take one place in the results."""

import numpy as np

from ..index.arrays import Array, top
from ..index.snapshot import Index

MOST_LISTED = 20
_MOST_FOUND = 1_000
# Scores that differ by less than this differ only by the words of their files' names and titles.
_AS_GOOD = 0.5


def originals(index: Index, rows: Array, scores: Array, chosen: Array) -> Array:
    """For each row, the place in `rows` of the one that stands for it.

    That is the best of its copies; among equals, the one that is not archived, then the newest, then the one
    with the shortest path. A file's own repeats are no copies, nor are two that the question names apart.
    """
    wordings, catalog = index.structures.wordings[rows], index.catalog
    _, group, sizes = np.unique(wordings, return_inverse=True, return_counts=True)
    stands = np.arange(len(rows))

    def preference(at: int) -> tuple[int, str, int, int]:
        number = index.document_numbers[rows[at]]
        stage, version = (int(catalog.edition(part)[number]) for part in ("stage", "version"))
        return stage, catalog.date(number) or "", version, -len(catalog.name(number))

    for each in np.flatnonzero(sizes > 1):
        places = np.flatnonzero(group == each)
        first = max(places[scores[places] >= scores[places].max() - _AS_GOOD].tolist(), key=preference)
        file = _file(index, rows[first])
        for at in places:
            if _file(index, rows[at]) != file and chosen[rows[at]] in (0, chosen[rows[first]]):
                stands[at] = first
    return stands


def copies_of(index: Index, row: int) -> Array:
    """The rows of other files in scope that have the same text, by their files' names."""
    wordings = index.structures.wordings
    same = np.flatnonzero(wordings == wordings[row])
    if len(same := same[index.lexicon.inside[same]]) < 2:
        return same[:0]
    same, own = same[top(index.structures.keys[same], _MOST_FOUND)], _file(index, row)
    paths = index.catalog.values("path", index.document_numbers[same])
    return index.in_order(same[[path != own for path in paths]])


def _file(index: Index, row: int) -> str:
    return index.catalog.path(index.document_numbers[row])

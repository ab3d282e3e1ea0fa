"""Keeping one section, or copies of one text, from filling the results."""

import numpy as np

from ..index.arrays import Array
from ..index.snapshot import Index

# What a passage's log odds lose for each better one from its section, and for each that it nearly repeats.
_SAME_SECTION, _SAME_TEXT = 0.7, 2.0
# The share of their terms that two near copies have in common.
_NEARLY = 0.8


def varied(index: Index, rows: Array, scores: Array) -> Array:
    """The scores, less what each passage loses to those that are taken before it."""
    repeats = _near_copies(index, rows)
    cost = _SAME_SECTION * _same_section(index, rows) + _SAME_TEXT * repeats
    scores, waiting = scores.astype(float), np.ones(len(rows), bool)
    for _ in rows:
        taken = np.where(waiting, scores, -np.inf).argmax()
        waiting[taken] = False
        scores[waiting] -= cost[taken, waiting]
    return scores


def _same_section(index: Index, rows: Array) -> Array:
    """Under one heading of one document. A text with no headings has no sections."""
    headed = np.array([" > " in unit.title for unit in index.units(rows)], bool)
    documents, sections = index.document_numbers[rows], index.structures.sections[rows]
    return np.asarray(headed & (documents == documents[:, None]) & (sections == sections[:, None]))


def _near_copies(index: Index, rows: Array) -> Array:
    own = index.analyses(rows).terms
    distinct, term = np.unique(own.values, return_inverse=True)
    held = np.zeros((len(rows), len(distinct)), np.float32)
    held[own.owners, term] = 1
    sizes = held.sum(axis=1)
    common = held[:, held.sum(axis=0) > 1]
    shared = common @ common.T
    return np.asarray(shared > _NEARLY * (sizes + sizes[:, None] - shared))

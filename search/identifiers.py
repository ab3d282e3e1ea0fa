"""The passages that hold a question's identifiers exactly: an order number, a request id, a setting."""

import re

import numpy as np
import pyarrow.compute as pc

from ..index.arrays import Array
from ..index.snapshot import Index
from ..language.identifiers import identifiers_in
from ..language.terms import fold, terms

_MOST_IDENTIFIERS = 8
_MOST_CHECKED = 500


def identifier_holders(index: Index, query: str) -> dict[str, Array]:
    """Each identifier as it was typed, with the rows in scope that hold it. Common ones are left out."""
    holders: dict[str, Array] = {}
    for typed, label in identifiers_in(query):
        if len(holders) < _MOST_IDENTIFIERS and (rows := _holders(index, fold(typed), label)) is not None:
            holders[typed] = np.union1d(rows, _rows_with_id(index, typed))
    return holders


def _holders(index: Index, token: str, label: str) -> Array | None:
    """None if it is too common to tell passages apart."""
    anywhere = index.lexicon.holders_of_phrase(terms(token), _MOST_CHECKED + 1)
    labelled = index.lexicon.holders_of_phrase(terms(f"{label} {token}"), _MOST_CHECKED + 1)
    exact = rf"{re.escape(token)}(?![a-z0-9]|_[a-z0-9]|[.,]\d)"
    if label and len(anywhere) <= _MOST_CHECKED:
        # The clause itself opens with its number. Other passages only refer to it.
        opening = rf"(?m)^[#*| -]*(?:{re.escape(label)}){'?' * ('.' in token)}{exact}"
        if len(own := _matching(index, opening, anywhere)):
            return own
    likely = labelled if len(labelled) or (label and token.isdigit() and len(token) < 3) else anywhere
    if len(likely) > _MOST_CHECKED or (label and not len(likely) and len(anywhere)):
        return None
    return _matching(index, rf"(?<![a-z0-9_])(?<!\d[.,]){exact}", likely)


def _matching(index: Index, pattern: str, rows: Array) -> Array:
    # Markdown may escape an underscore.
    folded = (fold(f"{unit.title}\n{unit.text}").replace("\\_", "_") for unit in index.units(rows))
    return np.array([row for row, text in zip(rows, folded, strict=True) if re.search(pattern, text)], int)


def _rows_with_id(index: Index, token: str) -> Array:
    """A row that is a document of its own has its id in its name alone."""
    numbers = np.flatnonzero(pc.ends_with(index.catalog.column("name"), f"#{token}"))
    rows = index.catalog.rows_of(numbers)
    return np.asarray(rows[index.lexicon.inside[rows]])

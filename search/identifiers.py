"""The passages that hold a question's identifiers exactly: an order number, a setting, a section."""

import re
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from ..index import words
from ..index.arrays import Array
from ..index.keys import term_keys
from ..index.snapshot import Index
from ..language.identifiers import identifiers_in, part_number, provisions_of, spellings
from ..language.terms import fold, terms

_MOST_IDENTIFIERS = 8
_MOST_CHECKED = 500


def identifier_holders(index: Index, query: str, chosen: Array) -> dict[str, Array]:
    """Each identifier as it was typed, with the rows in scope that hold it. Common ones are left out.

    `chosen` marks the passages of the documents that the question names.
    """
    holders: dict[str, Array] = {}
    for typed, label in islice(identifiers_in(query), _MOST_IDENTIFIERS):
        number = part_number(typed, label)
        if number and len(
            own := _parts(index, number, {*terms(query)} - {*terms(f"{label} {typed}")}, chosen)
        ):
            holders[typed] = own
        elif (rows := _holders(index, fold(typed), label)) is not None:
            holders[typed] = np.union1d(rows, _rows_with_id(index, typed))
    return holders


def _parts(index: Index, number: str, asked: set[str], chosen: Array) -> Array:
    """The sections with this number: of the documents that the question's other terms name best, if any."""
    among = index.narrowed(chosen > 0) if chosen.any() else index
    keys = [term_keys(terms(each)) for each in spellings(number)]
    leading = words.any_of(words.all_of(words.term("lead", key) for key in own) for own in keys if len(own))
    by_terms = words.by_weights(dict.fromkeys(asked, 1.0))
    found = [
        among.lexicon.best(words.aided_by(holding, by_terms), _MOST_CHECKED // 2)
        for holding in (leading, words.any_of(map(words.phrase, keys)))
    ]
    rows = np.unique(np.concatenate(found))
    rows = rows[[number in provisions_of(unit.title, unit.text) for unit in index.units(rows)]]
    naming, catalog = {}, index.catalog
    for document in np.unique(index.document_numbers[rows]).tolist():
        own = asked.intersection(terms(f"{catalog.name(document)} {catalog.value('title', document)}"))
        naming[document] = sum(max(index.lexicon.idf(term), 1) for term in sorted(own))
    best = [document for document, worth in naming.items() if worth == max(naming.values())]
    return np.asarray(rows[np.isin(index.document_numbers[rows], best)])


def _holders(index: Index, token: str, label: str) -> Array | None:
    """None if it is too common to tell passages apart."""
    anywhere = index.lexicon.holders_of_phrase(terms(token), _MOST_CHECKED + 1)
    labelled = index.lexicon.holders_of_phrase(terms(f"{label} {token}"), _MOST_CHECKED + 1)
    exact = rf"{re.escape(token)}(?![a-z0-9]|_[a-z0-9]|[.,]\d)"
    if label and len(anywhere) <= _MOST_CHECKED:
        # The item itself opens with its number. Other passages only refer to it.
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

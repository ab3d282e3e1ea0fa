"""Finding the later note that changes a rule. It may share no word with a question about that rule."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..evidence import Passage
from ..index import words
from ..index.arrays import Array, top
from ..index.keys import pair_keys, term_keys
from ..index.snapshot import Index
from ..language.dates import dates_in
from ..language.identifiers import provisions_cited, provisions_of
from ..language.sentences import sentence_spans
from ..language.stemming import terms_in
from ..language.terms import terms
from .series import is_later

NOTE = 3  # A document of at most so many passages is a note, not a work with rules of its own.

_QUANTITY = re.compile(r"([$€£¥₹]) ?(\d[\d,.]*\d|\d)|(?<![\w.])(\d[\d,.]*\d|\d)\)? ?(%|[^\W\d]+)")
_MOST_TERMS, _MOST_FOUND, _MOST_CHECKED = 24, 100, 12
_MOST_NOTES = 2
# A pair of words is rare when at most this many passages hold it.
_RARE = 5


def notes_changing(index: Index, row: int) -> list[int]:
    """Later passages that give this one's number, or rare words of it beside another figure. Newest first.

    Where a date is missing, it takes both the number and another figure.
    """
    catalog, rule = index.catalog, index.passage(row)
    others = _possible_notes(index, row, rule)
    if not len(others):
        return []
    shared, found = _shared_phrases(index, rule, others), []
    numbers = provisions_of(rule.title, rule.text)
    language = catalog.value("language", index.document_numbers[row])
    is_note = catalog.sizes[index.document_numbers[others]] <= NOTE
    checked = top(np.array(list(map(len, shared))) + is_note, _MOST_CHECKED)
    for at, other in zip(checked, index.passages(others[checked]), strict=True):
        cited = provisions_cited(f"{other.title}\n{other.text}")
        cited -= set() if is_note[at] else provisions_of(other.title, "")
        cites = not cited.isdisjoint(numbers)
        if not (cites or (shared[at] and is_note[at] and not (cited and numbers))):
            continue
        differing = list(_with_other_figures(rule.text, other.text))
        points = _names_its_document(f"{other.title} {other.text}", rule, language), bool(shared[at])
        # A longer work means its own sections, or only refers to the rule, unless it is titled after it.
        if not (is_note[at] or _names_its_document(_title(other), rule, language)):
            continue
        if not is_later(other.date, rule.date):
            changes = cites and bool(differing) and any(points)
        elif cites:
            changes = sum([*points, bool(differing), bool(is_note[at])]) >= 2
        else:
            changes = any(shared[at] & _pairs(old) & _pairs(new) for old, new in differing)
        if changes and not is_sibling(other, rule):
            found.append((other.date or "", int(others[at])))
    return [other for _, other in sorted(found, key=lambda pair: pair[0], reverse=True)[:_MOST_NOTES]]


def is_sibling(one: Passage, other: Passage) -> bool:
    """Of one kind and about different things, as two clients' leases are. Neither is the other's update."""
    names = {each.document.rpartition("/")[2] for each in (one, other)}
    return len(names) == 1 or _title(one) == _title(other)


def _title(passage: Passage) -> str:
    return passage.title.partition(" > ")[0]


def _possible_notes(index: Index, row: int, rule: Passage) -> Array:
    """Passages like it, from documents that are dated later. Where a date is missing, from other files."""
    catalog, own = index.catalog, index.analyses(np.array([row]))
    if not (rule.date or provisions_of(rule.title, rule.text)):
        return np.zeros(0, np.int64)
    keys = np.unique(own.terms.values)
    keys = np.union1d(keys[top(-index.lexicon.frequencies(keys), _MOST_TERMS)], own.title_terms.values)
    like_it = index.lexicon.best(words.any_of(words.term("terms", key) for key in keys), _MOST_FOUND)
    number, kept = index.document_numbers[row], []
    for other in np.unique(index.document_numbers[like_it]).tolist():
        date = catalog.date(other)
        is_open = not (date and rule.date) and catalog.path(other) != catalog.path(number)
        kept += [other] * (is_open or is_later(date, rule.date))
    return index.in_order(like_it[np.isin(index.document_numbers[like_it], kept)])


def _with_other_figures(rule: str, note: str) -> Iterator[tuple[str, str]]:
    """A sentence of each, where the note's has a figure that the rule's has not, in the same unit."""
    old, new = (
        [(text[start:end], _quantities(text[start:end])) for start, end in sentence_spans(text)]
        for text in (rule, note)
    )
    for (before, figures), (after, others) in product(old, new):
        if any(others[unit] - figures[unit] for unit in figures.keys() & others.keys()):
            yield before, after


def _quantities(text: str) -> dict[str, set[str]]:
    """The figures of each currency or unit. A date counts nothing."""
    for _, start, end in dates_in(text):
        text = text[:start] + " " * (end - start) + text[end:]
    found: dict[str, set[str]] = {}
    for currency, amount, figure, unit in _QUANTITY.findall(text):
        for each in [currency or unit] if currency or unit in ("%", "am") else terms(unit):
            found.setdefault(each, set()).add(amount or figure)
    return found


def _pairs(text: str) -> set[int]:
    return set(pair_keys(term_keys(terms(text))).tolist())


def _names_its_document(text: str, rule: Passage, language: str) -> bool:
    title = {term for term in terms_in(_title(rule), language) if not term.isdigit()}
    return 2 * len(title.intersection(terms_in(text, language))) > len(title)


def _shared_phrases(index: Index, rule: Passage, rows: Array) -> list[set[int]]:
    """The rule's rare pairs of terms that each row holds, other than those of its title."""
    keys, title = (term_keys(terms(text)) for text in (rule.text, rule.title))
    pairs, firsts = np.unique(pair_keys(keys), return_index=True)
    held = index.analyses(rows).pairs().counts(pairs) > 0
    likely = held.any(axis=0) & (held.sum(axis=0) < _RARE) & ~np.isin(pairs, pair_keys(title))
    rare = [
        at for at in np.flatnonzero(likely) if index.lexicon.phrase_frequency(keys[firsts[at] :][:2]) <= _RARE
    ]
    return [set(pairs[rare][own].tolist()) for own in held[:, rare]]

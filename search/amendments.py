"""Finding the later passage that changes a rule. It shares few words with a question about that rule."""

import re

import numpy as np

from ..evidence import Passage
from ..index import words
from ..index.arrays import Array, top
from ..index.keys import pair_keys, term_keys
from ..index.snapshot import Index
from ..language.terms import terms

# In a title or a passage's first words, these say what the text is.
_KINDS = term_keys(terms("amendment addendum erratum errata corrigendum variation"))
_CHANGES = term_keys(terms("amend replace supersede repeal revoke rescind substitute delete revise"))
_LABEL = r"(?:article|by-?e?law|clause|paragraph|regulation|rule|schedule|section) "
_NUMBER = r"(\d+(?:\.\d+)*[a-z]?)\b"
_PROVISION = re.compile(rf"\b{_LABEL}{_NUMBER}", re.IGNORECASE)
# A provision's own number opens its heading or its line.
_NUMBERED = re.compile(rf"(?:^|> )[#* ]*(?:{_LABEL}|(?=\d+[.)])){_NUMBER}", re.MULTILINE)
_MOST_COMPARED, _MOST_CHECKED = 50, 20
_MOST_AMENDMENTS = 2
# A pair of words is rare when at most this many passages hold it.
_RARE = 5


def amendments_of(index: Index, row: int) -> list[int]:
    """Passages of other files, none of them older, that say that they change this one. Newest first."""
    lexicon, catalog = index.lexicon, index.catalog
    own_terms = np.unique(index.analyses(np.array([row])).terms.values)
    like_it = words.any_of(words.term("terms", key) for key in own_terms)
    declared, changing = (
        lexicon.best(words.ranked_by(like_it, words.one_of(*each)), _MOST_COMPARED)
        for each in (("lead", _KINDS), ("terms", _CHANGES))
    )
    file = catalog.path(index.document_numbers[row])
    others = np.array(
        [
            each
            for each in np.union1d(declared, changing).tolist()
            if catalog.path(index.document_numbers[each]) != file
        ],
        np.int64,
    )
    if not len(others):
        return []
    rule, others = index.passage(row), index.in_order(others)
    shared = _shared_phrases(index, rule, others)
    found = []
    for at in top(shared + np.isin(others, declared), _MOST_CHECKED):
        other = index.passage(others[at])
        is_later = bool(other.date and rule.date and other.date > rule.date)
        is_earlier = bool(other.date and rule.date and other.date < rule.date[: len(other.date)])
        cites, signs = _cites(other, rule), shared[at] + _names_its_document(other, rule)
        if others[at] in declared:
            in_order = is_later or not (is_earlier or row in declared)
            changes = in_order and (signs >= 1 if cites else cites is None and signs >= 2)
        else:
            # Two editions of one report both say "as amended", in the same words.
            changes = is_later and bool(cites) and signs >= 1 and row not in changing
        if changes:
            found.append((other.date or "", int(others[at])))
    return [other for _, other in sorted(found, key=lambda pair: pair[0], reverse=True)[:_MOST_AMENDMENTS]]


def _cites(other: Passage, rule: Passage) -> bool | None:
    """Whether `other` gives the rule's number. None if either has no number to go by."""
    cited = {number.lower() for number in _PROVISION.findall(f"{other.title}\n{other.text}")}
    own = set(_NUMBERED.findall(f"{rule.title}\n{rule.text}".lower()))
    return not cited.isdisjoint(own) if cited and own else None


def _names_its_document(other: Passage, rule: Passage) -> bool:
    title = {term for term in terms(rule.title.partition(" > ")[0]) if not term.isdigit()}
    return bool(title) and 2 * len(title.intersection(terms(f"{other.title} {other.text}"))) >= len(title)


def _shared_phrases(index: Index, rule: Passage, rows: Array) -> Array:
    """How many of the rule's rare pairs of terms each row holds, other than its number and its title's."""
    keys, title = (
        term_keys(terms(text)) for text in (_PROVISION.sub("", rule.text), rule.title.partition(" > ")[0])
    )
    pairs, firsts = np.unique(pair_keys(keys), return_index=True)
    held = index.analyses(rows).pairs().counts(pairs) > 0
    likely = held.any(axis=0) & (held.sum(axis=0) < _RARE) & ~np.isin(pairs, pair_keys(title))
    rare = [
        at for at in np.flatnonzero(likely) if index.lexicon.phrase_frequency(keys[firsts[at] :][:2]) <= _RARE
    ]
    return np.asarray(held[:, rare].sum(axis=1))

"""Finding the later passage that changes a rule. It shares few words with a question about that rule."""

import re

import numpy as np

from ...language.terms import terms
from ..arrays import Array, top
from ..graph.phrases import lead_keys, pair_keys, text_keys
from ..index import Index

# In a title or a passage's first words, these say what the text is.
_KINDS = text_keys(terms("amendment addendum erratum errata corrigendum variation revision correction"))
_CHANGES = text_keys(terms("amend replace supersede repeal revoke rescind substitute delete revise"))
_PROVISION = re.compile(
    r"\b(?:article|by-?e?law|clause|paragraph|regulation|rule|schedule|section) \d+(?:\.\d+)*[a-z]?\b",
    re.IGNORECASE,
)
# A clause that opens a line with its bare number.
_NUMBERED_LINE = re.compile(r"(?:^|> )[#* ]*(\d+(?:\.\d+)+|\d+(?=\. ))", re.MULTILINE)
_MOST_CHECKED = 20
_MOST_AMENDMENTS = 2
# Pairs of words that the two passages share, and at most this many others hold.
_LEAST_SHARED, _RARE = 2, 5


def amendments_of(index: Index, row: int) -> list[int]:
    """Passages of other documents, none of them older, that say that they change this one. Newest first."""
    lexicon, catalog, numbers = index.lexicon, index.catalog, index.document_numbers
    declared = np.unique(lexicon.holders_of_each(lead_keys(_KINDS))[1])
    changing = np.union1d(declared, lexicon.holders_of_each(_CHANGES)[1])
    changing = changing[numbers[changing] != numbers[row]]
    if not len(changing):
        return []
    rule = index.passage(row)
    own = f"{rule.title}\n{rule.text}"
    provisions = {found.lower() for found in _PROVISION.findall(own)}
    clauses = set(_NUMBERED_LINE.findall(own))
    shared = _shared_phrases(index, own, changing)
    found = []
    for at in top(shared + np.isin(changing, declared), _MOST_CHECKED):
        other = index.passage(changing[at])
        if catalog.file(numbers[changing[at]]) == catalog.file(numbers[row]) and "#" in other.document:
            continue  # Rows of one file are records, not a rule and its amendment.
        is_declared = changing[at] in declared
        is_later = bool(other.date and rule.date and other.date > rule.date)
        is_earlier = bool(other.date and rule.date and other.date < rule.date[: len(other.date)])
        cited = {each.lower() for each in _PROVISION.findall(f"{other.title}\n{other.text}")}
        cites = bool(cited & provisions) or any(each.split()[1] in clauses for each in cited)
        quotes = shared[at] >= _LEAST_SHARED and not (cited and (provisions or clauses))
        if is_declared:
            changes = (
                not is_earlier and (is_later or row not in declared) and ((cites and shared[at]) or quotes)
            )
        else:
            # Two editions of one report both say "as amended", in the same words.
            changes = is_later and cites and shared[at] >= _LEAST_SHARED and row not in _holders(index)
        if changes:
            found.append((other.date or "", int(changing[at])))
    return [other for _, other in sorted(found, key=lambda pair: pair[0], reverse=True)[:_MOST_AMENDMENTS]]


def _holders(index: Index) -> Array:
    return index.lexicon.holders_of_each(_CHANGES)[1]


def _shared_phrases(index: Index, text: str, rows: Array) -> Array:
    """How many of the text's rare pairs of terms each of the rows holds."""
    pairs = np.unique(pair_keys(text_keys(terms(text))))
    _, holders = index.lexicon.holders_of_each(pairs[index.lexicon.frequencies(pairs) <= _RARE])
    return np.bincount(holders, minlength=index.passage_count)[rows]

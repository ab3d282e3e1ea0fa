"""Whether the passages found are about a question at all, or share its words by chance."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..language.terms import terms, words
from ..models.embedding import embed
from .coverage import MOST_TERMS, likeness
from .questions import ASKING
from .routing import route, without_framing
from .vocabulary import names_in

# Log odds that the documents are on the question's subject, fitted on the benchmark's tuning half with
# a wrong refusal counted several times worse than a wrong answer.
_WEIGHTS = {
    "base": 5.3,
    "meaning": 5.5,
    "share": 3.3,
    "phrases": 3.7,
    "rarity": -1.6,
    "missing_words": -0.8,
    "names_found": 1.3,
    "name_lost": -1.9,
    "broad": 0.5,
}
# The rarer the words, the larger the corpus, and the likelier that some passage has them by chance.
_LEAST_RARITY = 4.3
_MOST_MISSING_WORDS = 3
_ENGLISH = frozenset([*ASKING.split("|"), "the", "of", "is", "are", "does", "about"])


def is_on_topic(question: str, texts: Sequence[str], idf: Mapping[str, float]) -> bool:
    """`texts` are the best passages, and `idf` has the question's terms that the documents hold."""
    subject, is_broad = set(words(without_framing(question))), route(question) != "entity"
    if not terms(" ".join(subject)):
        return True
    # "Key" frames "the key risks", but in a narrow question it may be a thing that the documents know.
    spellings = [(term, word) for word in words(question) for term in terms(word)]
    asked = dict(
        [(term, word) for term, word in spellings if word in subject or (term in idf and not is_broad)][
            :MOST_TERMS
        ]
    )
    known = [idf[term] for term in asked if term in idf]
    own_terms = [terms(text) for text in texts]
    written = np.array([[term in own for term in asked] for own in map(set, own_terms)])
    held = np.maximum(written, likeness(list(asked.values()), texts))
    vectors = embed([" ".join(dict.fromkeys(asked.values())), *texts])
    phrases = set(pairwise(terms(question)))
    found = _names_found(question, texts)
    # Another language's small words are no stop words, so they would all count as missing.
    is_english = not _ENGLISH.isdisjoint(words(question))
    missing = (1 - held.max(axis=0)) @ [term not in idf for term in asked]
    signals = {
        "base": 1.0,
        "meaning": (vectors[1:] @ vectors[0]).max(),
        "share": held.mean(axis=1).max(),
        "phrases": len(phrases & {pair for own in own_terms for pair in pairwise(own)})
        / max(len(phrases), 1),
        "rarity": max(sum(known) / max(len(known), 1), _LEAST_RARITY),
        "missing_words": is_english * min(missing, _MOST_MISSING_WORDS),
        "names_found": bool(found) and all(found),
        "name_lost": is_english and not all(found),
        "broad": is_broad,
    }
    return bool(sum(weight * signals[name] for name, weight in _WEIGHTS.items()) >= 0)


def _names_found(question: str, texts: Sequence[str]) -> list[bool]:
    everything = f" {' | '.join(' '.join(words(text)) for text in texts)} "
    return [f" {' '.join(words(name))} " in everything for name in names_in(question) if len(name) > 2]

"""Whether the passages found are about a question at all, or share its words by chance."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..language.terms import terms, words
from ..models.embedding import embed
from .coverage import MOST_TERMS, likeness
from .routing import route, without_framing
from .vocabulary import names_in

# Log odds that the documents are on the question's subject, fitted on the benchmark's tuning half with
# a wrong refusal counted several times worse than a wrong answer.
_WEIGHTS = {
    "base": 2.2,
    "meaning": 4.5,
    "share": 2.3,
    "phrases": 4.0,
    "rarity": -1.2,
    "names_found": 1.5,
    "name_lost": -1.0,
    "broad": 0.4,
}
# In a handful of passages no word can be rare, which would pass every question.
_LEAST_RARITY = 2.8


def is_on_topic(question: str, texts: Sequence[str], idf: Mapping[str, float]) -> bool:
    """`texts` are the best passages, and `idf` has the question's terms that the documents hold."""
    subject = words(without_framing(question))[: 2 * MOST_TERMS]
    asked = {term: word for word in subject for term in terms(word)}
    if not asked:
        return True
    rarest = max(idf.values(), default=1.0)
    weights = np.array([idf.get(term, rarest) for term in asked])
    own_terms = [terms(text) for text in texts]
    written = np.array([[term in own for term in asked] for own in map(set, own_terms)])
    held = np.maximum(written, likeness(list(asked.values()), texts))
    vectors = embed([" ".join(dict.fromkeys(asked.values())), *texts])
    phrases = set(pairwise(terms(question)))
    found = _names_found(question, texts)
    signals = {
        "base": 1.0,
        "meaning": (vectors[1:] @ vectors[0]).max(),
        # Two passages may hold a question between them.
        "share": np.max(np.maximum(held[:, None], held) @ weights) / weights.sum(),
        "phrases": len(phrases & {pair for own in own_terms for pair in pairwise(own)})
        / max(len(phrases), 1),
        "rarity": max(weights.mean(), _LEAST_RARITY),
        "names_found": bool(found) and all(found),
        "name_lost": not all(found),
        "broad": route(question) != "entity",
    }
    return bool(sum(weight * signals[name] for name, weight in _WEIGHTS.items()) >= 0)


def _names_found(question: str, texts: Sequence[str]) -> list[bool]:
    everything = f" {' | '.join(' '.join(words(text)) for text in texts)} "
    return [f" {' '.join(words(name))} " in everything for name in names_in(question) if len(name) > 2]

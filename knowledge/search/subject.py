"""What a broad question is about, once the words that only frame it are set aside."""

from dataclasses import dataclass

import numpy as np

from ...language.names import name_spans
from ...language.terms import STOP_WORDS, terms, words
from ...models.embedding import embed
from ..arrays import Array
from ..index import Index

# fmt: off
# Verbs of saying: their subject is who speaks in the documents, not what is spoken of.
_REPORTING = frozenset(terms(
    "say said talk speak spoke discuss mention describe tell told think thought believe feel felt perceive "
    "address highlight emphasize emphasise suggest express cite"
))
# Words for the answer that is wanted, or for the collection itself.
_FRAMING = _REPORTING | frozenset(terms(
    "main major key overall general common recurring recurrent important biggest top central primary "
    "frequently often typically specific particular various different several "
    "theme topic subject idea point takeaway insight highlight pattern gist summary summarize summarise overview "
    "explain list give show please cover appear emerge come arise regarding concerning across throughout "
    "document file text corpus collection dataset folder note transcript material content whole entire "
    "everything big picture high level"
))
_SCOPE = frozenset({"across", "throughout", "among", "amongst"})
# fmt: on
_ASIDE = 0.15
_EVERYWHERE = 0.5
_FEWEST_TO_JUDGE = 20


@dataclass(frozen=True)
class Subject:
    """The words that say what is asked about, the weights of the terms to match, and an embedding.

    There are no words when the question is about everything, as "What are the main themes?" is.
    """

    words: list[str]
    weights: dict[str, float]
    vector: Array


def subject_of(index: Index, query: str) -> Subject:
    content = [word for word in words(query) if word not in STOP_WORDS or word in _SCOPE or word == "by"]
    names = {word for start, end in name_spans(query) if start for word in words(query[start:end])}
    weights: dict[str, float] = {}
    kept = []
    for at, word in enumerate(content):
        framing = _is_among(word, _FRAMING) and (word not in names or query.istitle() or query.isupper())
        if word in STOP_WORDS or framing or is_everywhere(index, word):
            continue
        aside = _only_frames(content, at) and word not in names
        if not aside:
            kept.append(word)
        for term in filter(index.lexicon.frequency, terms(word)):
            weights[term] = max(weights.get(term, 0), _ASIDE if aside else 1)
    # Word by word, so that the rare words set the direction.
    rarity = index.lexicon.rarity(np.array([_frequency(index, word) for word in kept]))
    return Subject(kept, weights if kept else {}, unit(rarity @ embed(kept)).astype(np.float32))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _only_frames(content: list[str], at: int) -> bool:
    """Whether a word is the speaker ("do staff say", "said by staff") or the scope ("across the firm")."""
    before, after = ["", "", *content[max(at - 2, 0) : at]], "".join(content[at + 1 : at + 2])
    speaks = _is_among(after, _REPORTING) and not after.endswith(("ed", "ion", "ions"))
    return speaks or before[-1] in _SCOPE or (before[-1] == "by" and _is_among(before[-2], _REPORTING))


def _is_among(word: str, stems: frozenset[str]) -> bool:
    return not stems.isdisjoint(terms(word))


def is_everywhere(index: Index, text: str) -> bool:
    """Whether most passages hold these words, which therefore tell none apart."""
    return _frequency(index, text) > max(_EVERYWHERE * index.passage_count, _FEWEST_TO_JUDGE)


def _frequency(index: Index, text: str) -> int:
    return min(map(index.lexicon.frequency, terms(text)), default=0)

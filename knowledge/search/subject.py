"""What a broad question is about, once the words that only frame it are set aside."""

import re
from dataclasses import dataclass

from ...language.terms import STOP_WORDS, terms, words
from ..index import Index

# fmt: off
# Verbs of saying: their subject is who speaks in the documents, not what is spoken of.
_REPORTING = frozenset(terms(
    "say said talk speak spoke discuss mention describe tell told think thought believe feel felt perceive "
    "highlight emphasize emphasise suggest express cite"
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
    """`weights` has the subject's terms that the documents hold; `text` is its words, to embed.

    Both are empty when the question is about everything, as "What are the main themes?" is.
    """

    weights: dict[str, float]
    text: str


def subject_of(index: Index, query: str) -> Subject:
    content = [word for word in words(query) if word not in STOP_WORDS or word in _SCOPE or word == "by"]
    weights: dict[str, float] = {}
    kept = []
    for at, word in enumerate(content):
        if word in STOP_WORDS or _is_among(word, _FRAMING) or _is_everywhere(index, word):
            continue
        aside = _only_frames(content, at) and not re.search(rf"\b{re.escape(word.title())}\b", query)
        if not aside:
            kept.append(word)
        for term in filter(index.lexicon.frequency, terms(word)):
            weights[term] = max(weights.get(term, 0), _ASIDE if aside else 1)
    return Subject(weights, " ".join(kept)) if kept else Subject({}, "")


def _only_frames(content: list[str], at: int) -> bool:
    """Whether a word is the speaker ("do staff say", "said by staff") or the scope ("across the firm")."""
    before, after = ["", "", *content[max(at - 2, 0) : at]], "".join(content[at + 1 : at + 2])
    speaks = _is_among(after, _REPORTING) and not after.endswith(("ed", "ion", "ions"))
    return speaks or before[-1] in _SCOPE or (before[-1] == "by" and _is_among(before[-2], _REPORTING))


def _is_among(word: str, stems: frozenset[str]) -> bool:
    return not stems.isdisjoint(terms(word))


def _is_everywhere(index: Index, word: str) -> bool:
    rarest = min(map(index.lexicon.frequency, terms(word)), default=0)
    return rarest > max(_EVERYWHERE * index.passage_count, _FEWEST_TO_JUDGE)

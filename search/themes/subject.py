"""What a broad question is about, once the words that only frame it are set aside."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...index.arrays import Array
from ...index.keys import term_keys
from ...index.snapshot import Index
from ...language.names import name_spans
from ...language.terms import STOP_WORDS, terms, words
from ...models.encoders.static import embed

# Verbs of saying: their subject is who speaks in the documents, not what is spoken of.
_SAYING = (
    "say talk speak discuss mention describe tell think believe feel perceive address highlight emphasize "
    "emphasise suggest express cite share offer provide give recommend raise"
)
_SAYS = frozenset(f"{verb}{ending}" for verb in words(_SAYING) for ending in ("", "s", "es"))
# Words for the kind of answer that is wanted, and for the collection itself.
_FRAMING = frozenset(
    terms(
        f"{_SAYING} said spoke told felt "
        "main major key overall general common recurring recurrent important biggest top central primary "
        "frequently often typically specific particular various different several whole entire everything "
        "theme topic subject idea point takeaway insight pattern gist summary summarize summarise overview "
        "big picture high level role kind type way example context according regarding concerning across "
        "throughout explain list show please cover contain appear come arise run focus use make made play "
        "seem compare vary relate consider document docs file text corpus collection dataset folder note "
        "transcript material content story book report meeting conversation interview episode "
        "organization organisation company"
    )
)
# The same in Chinese and Japanese, where no spaces set them apart.
_UNSPACED_FRAMING = re.compile(
    "(?:这些|這些)?(?:文档|文件)[的中]?|主要|主[题題]|是什[么麼]|有哪些|[总總][结結]|概述|"
    "(?:これらの|この)?文書の?|主な|テーマ|は何(?:ですか)?|要約(?:して)?|ください"
)
# People ask for trouble by any of these words, which static embeddings hold to be far apart.
_TROUBLES = words("challenges problems issues concerns risks difficulties obstacles threats weaknesses")
_BEFORE_THE_SCOPE = frozenset({"across", "throughout", "among", "this", "these", "according"})
_PASSED_OVER = frozenset({"the", "to", "often", "most", "also", "all"})
_ASIDE = 0.1
_SET_PHRASE = 0.15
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
    """Words that only frame the question count for little, since the odd one is meant: "key" may be a key."""
    asked = [word for word in words(_UNSPACED_FRAMING.sub(" ", query)) if word not in _PASSED_OVER]
    if any(word in _TROUBLES and not _frequency(index, word) for word in asked):
        asked += [word for word in _TROUBLES if word not in asked and _frequency(index, word)]
    meant = _in_names(index, query) | _in_set_phrases(index, asked)
    weights: dict[str, float] = {}
    kept = []
    for at, word in enumerate(asked):
        if word in STOP_WORDS or is_everywhere(index, word):
            continue
        aside = word not in meant and (_frames(word) or _is_speaker_or_scope(asked, at))
        if not aside:
            kept.append(word)
        for term in filter(index.lexicon.frequency, terms(word)):
            weights[term] = max(weights.get(term, 0), _ASIDE if aside else 1)
    # Word by word, so that the rare words set the direction.
    rarity = index.lexicon.rarity(np.array([_frequency(index, word) for word in kept]))
    return Subject(kept, weights, unit(rarity @ embed(kept)).astype(np.float32))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _in_names(index: Index, query: str) -> set[str]:
    names = (query[start:end] for start, end in name_spans(query) if start)
    return {word for name in names if index.graph.find(name) is not None for word in words(name)}


def _in_set_phrases(index: Index, asked: list[str]) -> set[str]:
    """Framing words that the documents often put with the word beside them, as in "primary school"."""
    found: set[str] = set()
    for pair in pairwise(asked):
        own = terms(" ".join(pair))
        if len(own) == 2 and not _FRAMING.issuperset(own):
            together = index.lexicon.phrase_frequency(term_keys(own))
            if together > 1 and together >= _SET_PHRASE * min(map(index.lexicon.frequency, own)):
                found.update(pair)
    return found


def _is_speaker_or_scope(asked: list[str], at: int) -> bool:
    """As "staff" is in "do staff say" and "said by staff", and "firm" in "across the firm"."""
    *_, earlier, before = ["", "", *asked[max(at - 2, 0) : at]]
    after = next((word for word in asked[at + 1 : at + 3] if not word.endswith("ly")), "")
    return after in _SAYS or before in _BEFORE_THE_SCOPE or (before == "by" and _frames(earlier))


def _frames(word: str) -> bool:
    return not _FRAMING.isdisjoint(terms(word))


def is_everywhere(index: Index, text: str) -> bool:
    """Whether most passages hold these words, which therefore tell none apart."""
    return _frequency(index, text) > max(_EVERYWHERE * index.lexicon.passage_count, _FEWEST_TO_JUDGE)


def _frequency(index: Index, text: str) -> int:
    return min(map(index.lexicon.frequency, terms(text)), default=0)

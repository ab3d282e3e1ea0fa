"""A question's terms, with the other words that a passage might use for them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..index.phrases import text_key, text_keys
from ..index.snapshot import Index
from ..language.spelling import spellings_meant
from ..language.terms import terms, words
from ..models.encoders.static import embed, related_words, word_pieces

# A longer question is searched by its rarest terms.
_MOST_TERMS = 64
_RELATED_WORDS, _LEAST_LIKENESS = 12, 0.35
_MOST_TYPOS, _PASSAGES_READ = 3, 20


@dataclass(frozen=True)
class Term:
    key: int
    word: str
    place: int


def corrections(index: Index, query: str) -> dict[str, str]:
    """Each uncommon word that no passage holds, and the word that it is a typo for, if any."""
    lexicon = index.lexicon
    unknown = [word for word in dict.fromkeys(words(query)) if not all(map(lexicon.frequency, terms(word)))]
    found = {}
    for typo in [word for word in unknown if word.isalpha() and len(word_pieces(word)) > 1][:_MOST_TYPOS]:
        guesses = spellings_meant(typo, lambda stems: lexicon.frequencies(text_keys(stems)).tolist())
        if meant := next((guess for guess in guesses if _is_written(index, guess)), None):
            found[typo] = meant
    return found


def _is_written(index: Index, word: str) -> bool:
    """A made-up word may share its stem with a real one, as "newes" does."""
    rows = index.lexicon.holders_of_all(text_keys(terms(word)))[:_PASSAGES_READ]
    return any(word in words(f"{index.column('title')[row]} {index.column('text')[row]}") for row in rows)


def question_terms(index: Index, query: str) -> list[Term]:
    """In order, with repeats. A typo stands for the word that was meant."""
    lexicon, meant = index.lexicon, corrections(index, query)
    found = [(text_key(term), word) for word in words(query) for term in terms(meant.get(word, word))]
    keys = np.array([key for key, _ in found], np.uint64)
    frequencies = lexicon.frequencies(keys)
    rarest = np.argsort(np.where(frequencies, frequencies, np.inf), kind="stable")[:_MOST_TERMS]
    return [Term(int(keys[place]), found[place][1], place) for place in sorted(rarest.tolist())]


@lru_cache(maxsize=1 << 14)
def related_keys(word: str) -> tuple[tuple[int, float], ...]:
    """The terms of everyday words with a like meaning, and how alike they are, from 0 to 1."""
    likeness: dict[int, float] = {}
    for other, cosine in related_words(embed([word]), _RELATED_WORDS)[0]:
        if cosine > _LEAST_LIKENESS:
            for term in terms(other):
                likeness.setdefault(text_key(term), cosine)
    return tuple(likeness.items())

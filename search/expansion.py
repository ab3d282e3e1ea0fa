"""The other words that a passage might use for a question's: the one that a typo meant, and related ones."""

from functools import lru_cache

from ..index.keys import term_key, text_key
from ..index.snapshot import Index
from ..language.detection import ENGLISH
from ..language.spelling import spellings_meant
from ..language.stemming import stem
from ..language.stop_words import is_stop_word
from ..language.terms import fold, terms, words, written_words
from ..models.encoders.static import embed, related_words, word_pieces

_RELATED_WORDS, _LEAST_LIKENESS = 12, 0.35
_MOST_TYPOS, _PASSAGES_READ = 3, 20


def corrections(index: Index, query: str, language: str = ENGLISH) -> dict[str, str]:
    """Each uncommon word that no passage holds, and the word that it is a typo for, if any."""
    lexicon = index.lexicon
    unknown = [word for word in dict.fromkeys(words(query)) if not all(map(lexicon.frequency, terms(word)))]
    if language != ENGLISH:
        own = (
            w
            for w in written_words(query)
            if is_stop_word(w, language) or lexicon.frequency(stem(w, language))
        )
        known = set(map(fold, own))
        unknown = [word for word in unknown if word not in known]
    found = {}
    for typo in [word for word in unknown if word.isalpha() and len(word_pieces(word)) > 1][:_MOST_TYPOS]:
        # Not by `term_key`, whose cache the made-up words would flood.
        guesses = spellings_meant(
            typo, lambda stems: [lexicon.holding("terms", text_key(stem)) for stem in stems]
        )
        if meant := next((guess for guess in guesses if _is_written(index, guess)), None):
            found[typo] = meant
    return found


def _is_written(index: Index, word: str) -> bool:
    """A made-up word may share its stem with a real one, as "newes" does."""
    units = index.units(index.lexicon.holders_of_all(terms(word), _PASSAGES_READ))
    return any(word in words(f"{unit.title} {unit.text}") for unit in units)


@lru_cache(maxsize=1 << 14)
def related_keys(word: str) -> tuple[tuple[int, float], ...]:
    """The terms of everyday words with a like meaning, and how alike they are, from 0 to 1."""
    likeness: dict[int, float] = {}
    for other, cosine in related_words(embed([word]), _RELATED_WORDS)[0]:
        if cosine > _LEAST_LIKENESS:
            for term in terms(other):
                likeness.setdefault(term_key(term), cosine)
    return tuple(likeness.items())

"""The stems of other languages than English, and the parts of their compounds.

`terms` treats all text alike, so that a name or an identifier matches across languages. A passage in
another language is listed under these as well.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from functools import lru_cache

import Stemmer

from .stop_words import is_stop_word
from .terms import fold, terms, written_words

# fmt: off
_STEMMED = frozenset({
    "ar", "ca", "cs", "da", "de", "el", "eo", "es", "et", "eu", "fa", "fi", "fr", "ga", "hi", "hu", "hy",
    "id", "it", "lt", "ne", "nl", "no", "pl", "pt", "ro", "ru", "sr", "sv", "ta", "tr", "yi",
})
# fmt: on
_COMPOUNDING = frozenset({"da", "de", "et", "fi", "hu", "nl", "no", "sv"})
_COMPOUND_LETTERS = range(7, 41)
_SHORTEST_PART = 3
# A shorter word turns up inside others by chance.
_TELLING_PART = 4


@lru_cache(maxsize=1 << 17)
def stem(word: str, language: str) -> str:
    """`word` is in lower case, with its accents, which a stemmer needs. The stem has none."""
    return fold(Stemmer.Stemmer(language, 0).stemWord(word) if language in _STEMMED else word)


def terms_in(text: str, language: str) -> list[str]:
    """As `terms`, but by that language's stemmer and stop words."""
    if language not in _STEMMED:
        return terms(text)
    return [stem(word, language) for word in written_words(text) if not is_stop_word(word, language)]


def compound_parts(word: str, language: str, frequency: Callable[[str], int]) -> list[str]:
    """The stems of the likeliest two words that it is made of, by their frequency, less an unknown one."""
    splits = [
        (
            frequency(head) * frequency(tail),
            max(map(len, filter(frequency, (head, tail))), default=0),
            head,
            tail,
        )
        for head, tail, _ in _splits(word, language)
    ]
    both, letters, *parts = max(splits, default=(0, 0, "", ""))
    return list(filter(frequency, parts)) if both or letters > _TELLING_PART else []


class DocumentStems:
    """For the passages of one document. Its own words are the dictionary by which compounds are split."""

    def __init__(self, texts: Iterable[str], language: str) -> None:
        self._language = language
        self._of_word: dict[str, list[str]] = {}
        self._known: set[str] = set()
        if language in _COMPOUNDING:
            words = {
                word for text in texts for word in written_words(text) if not is_stop_word(word, language)
            }
            self._known = {stem(word, language) for word in words}
            # "Ruhe" may never stand alone, but "Ruhezeit" and "Ruhetag" show it to be a word.
            seen = Counter(part for word in words for part in set(_parts(word, language, self._known)))
            self._known.update(part for part, count in seen.items() if count > 1)

    def beyond_terms(self, text: str) -> list[str]:
        """The stems and parts that `terms` does not give."""
        if self._language not in _STEMMED:
            return []
        return [each for word in written_words(text) for each in self._beyond_term(word)]

    def _beyond_term(self, word: str) -> list[str]:
        if word not in self._of_word:
            language = self._language
            found = [stem(word, language), *_parts(word, language, self._known)]
            own = terms(word)
            is_telling = not is_stop_word(word, language)
            self._of_word[word] = [each for each in dict.fromkeys(found) if is_telling and each not in own]
        return self._of_word[word]


def _splits(word: str, language: str) -> Iterator[tuple[str, str, int]]:
    """The stems of each head and tail, and the tail's length. A stemmer takes off what joins them."""
    if language in _COMPOUNDING and len(word) in _COMPOUND_LETTERS and word.isalpha():
        whole = stem(word, language)
        for cut in range(_TELLING_PART, len(word) - _SHORTEST_PART + 1):
            head, tail = stem(word[:cut], language), stem(word[cut:], language)
            if min(len(head), len(tail)) >= _SHORTEST_PART and head != whole:
                yield head, tail, len(word) - cut


def _parts(word: str, language: str, known: Container[str]) -> Iterator[str]:
    """Of every split that a known word vouches for. A wrong part costs little, since nobody asks for it."""
    for *split, letters in _splits(word, language):
        held = [part for part in split if part in known]
        if len(held) == 2 or (held and letters >= _TELLING_PART):
            yield from split

"""The words of a text, in the form that the index matches them."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# fmt: off
STOP_WORDS = frozenset({
    "a", "about", "above", "after", "again", "against", "all", "also", "am", "among", "an", "and", "any",
    "are", "as", "at", "be", "because", "been", "before", "being", "below", "between", "both", "but", "by",
    "can", "could", "did", "do", "does", "doing", "during", "each", "either", "for", "from", "had", "has",
    "have", "having", "he", "her", "here", "hers", "herself", "him", "himself", "his", "how", "i", "if", "in",
    "into", "is", "it", "its", "itself", "just", "many", "me", "might", "more", "most", "much", "must", "my",
    "myself", "neither", "no", "nor", "not", "of", "off", "on", "onto", "or", "other", "our", "ours", "out",
    "over", "same", "shall", "she", "should", "so", "some", "such", "than", "that", "the", "their", "theirs",
    "them", "themselves", "then", "there", "these", "they", "this", "those", "through", "to", "too", "under",
    "until", "up", "upon", "very", "was", "we", "were", "what", "when", "where", "whether", "which", "while",
    "who", "whom", "whose", "why", "will", "with", "within", "would", "you", "your", "yours",
})
# fmt: on

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff"
# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, and Korean joins its particles to the word.
UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7af{_HAN}"
# `\w` leaves out the vowel signs of Indic scripts, and would cut their words to pieces.
_INDIC = "\u0900-\u0963\u0966-\u0dff"

_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{_INDIC}])+(?:\+\+|#(?!\w))?")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|#(?!\w))?")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_IS_HAN = re.compile(f"[{_HAN}]")
# Accents, the optional vowel marks of Hebrew and Arabic, and the soft hyphen.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
_ODD_LETTER = re.compile(f"[{''.join(_PLAIN_LETTERS)}]")
_CONTRACTION = re.compile(r"'(?<=\w')(?:s|d|ll|re|ve|m)\b")
_NEGATION = re.compile(r"\b[a-z]{1,6}n't\b")


def fold(text: str) -> str:
    """Text without case, accents or differences of width, so "Zoë" and "ZOE" compare equal."""
    if text.isascii():
        return text.lower()
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _ODD_LETTER.sub(lambda letter: _PLAIN_LETTERS[letter[0]], bare))


def words(text: str) -> list[str]:
    """Folded words in order, stop words included. A run of an unspaced script is one word."""
    folded = _CONTRACTION.sub("", fold(text))
    if "n't" in folded:
        folded = _NEGATION.sub("not", folded)
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def written_words(text: str) -> list[str]:
    """In lower case, but with their accents, for a stemmer or a list of stop words."""
    return _WORD.findall(_MARKS.sub("", unicodedata.normalize("NFKC", text).lower()))


def terms(text: str) -> list[str]:
    """Folded, stemmed words without stop words. Unspaced scripts give overlapping pairs of characters."""
    return [term for word in words(text) for term in _word_terms(word)]


def is_unspaced(word: str) -> bool:
    return _IS_UNSPACED.match(word) is not None


@lru_cache(maxsize=1 << 17)
def _word_terms(word: str) -> tuple[str, ...]:
    if word in STOP_WORDS:
        return ()
    if len(word) > 1 and is_unspaced(word):
        # One Han character is often a whole word, so it is a term by itself too.
        return (*(word[at : at + 2] for at in range(len(word) - 1)), *_IS_HAN.findall(word))
    # A stemmer keeps state, so threads cannot share one; without its cache it costs nothing to make.
    return (Stemmer.Stemmer("english", 0).stemWord(word),)

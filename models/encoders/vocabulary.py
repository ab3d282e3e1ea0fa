"""Telling ordinary words from names, with the static embedding's tokenizer as the dictionary."""

from functools import lru_cache

from ...language.terms import terms
from .static import word_pieces


@lru_cache(maxsize=1 << 16)
def is_ordinary(word: str) -> bool:
    """Whether English uses the word without a capital. Right about nine times in ten."""
    word = word.lower().partition("-")[0]
    if len(word) > 5 and word.endswith(("ed", "ing", "ly", "tion", "ity", "ment")):
        return True
    stem = "".join(terms(word)[:1])
    return any(len(word_pieces(form)) == 1 for form in (word, stem, f"{stem}e") if len(form) > 2)

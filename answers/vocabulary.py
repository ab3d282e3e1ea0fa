"""Telling ordinary words from names, with the embedding's tokenizer as the dictionary."""

import re
from functools import lru_cache

from ..language.names import name_spans, opens_sentence
from ..language.terms import terms
from ..models.embedding import word_pieces

_ORDINARY_ENDING = re.compile(
    r"(?:[aeilst]ly|ing|ed|tions?|ments?|less|ity|ness|ive|ous|ble|ure|ship|ists?)$"
)
_ONE_WORD = re.compile(r"([^\W\d_]+)(?:-[a-z]+)*")
_OPENING_VERB = re.compile(
    r"(?:Compare|Contrast|Describe|Explain|Find|Give|List|Name|Outline|Show|Summari[sz]e|"
    r"Using|Today|\w{4,}[lt]ly) (?:the )?"
)


@lru_cache(maxsize=4096)
def is_ordinary(word: str) -> bool:
    """Whether the word is in everyday use in lower case. Right about nine times in ten, for English."""
    lower = word.lower()
    stem = next(iter(terms(lower)), "")
    pieces = word_pieces(lower)
    if len(pieces[0].lstrip("▁")) >= len(stem) or (len(lower) > 5 and _ORDINARY_ENDING.search(lower)):
        return True
    is_inflected = len(lower) > 6 and stem != lower
    return is_inflected and len(pieces) == 2 <= len(word_pieces(lower.title()))


def names_in(text: str) -> list[str]:
    """The distinct names in order, without the ordinary word that a sentence or label starts with."""
    names = []
    for start, end in name_spans(text):
        if opens_sentence(text, start) and (verb := _OPENING_VERB.match(text, start, end)):
            start = verb.end()
        name = text[start:end]
        one_word = _ONE_WORD.fullmatch(name) if opens_sentence(text, start) else None
        is_adverb = text.startswith(",", end) and name.endswith(("ly", "while", "more", "wise", "fore"))
        if not (one_word and one_word[1].istitle() and (is_adverb or is_ordinary(one_word[1]))):
            names.append(name)
    return list(dict.fromkeys(names))


def rare_words(text: str) -> list[str]:
    """The capitalised words that are no ordinary ones: both of "Ann Okoro", neither of "Start Date"."""
    return [word for word in re.findall(r"[^\W\d_]{3,}", text) if word[0].isupper() and not is_ordinary(word)]

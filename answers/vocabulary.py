"""Telling ordinary words from names, with the embedding's tokenizer as the dictionary."""

from functools import lru_cache

from ..language.names import name_spans, opens_sentence
from ..language.terms import terms
from ..models.embedding import _model

_ENDINGS = (
    "ally",
    "ily",
    "tly",
    "ely",
    "sly",
    "ing",
    "ed",
    "tion",
    "tions",
    "ment",
    "ments",
    "more",
    "less",
    "wise",
)


@lru_cache(maxsize=4096)
def is_ordinary(word: str) -> bool:
    """Whether the word is in everyday use in lower case: its stem is one token, or its ending gives it away."""
    lower = word.lower()
    if len(lower) > 6 and lower.endswith(_ENDINGS):
        return True
    stem = next(iter(terms(lower)), "")
    return len(_model()[0].encode(lower, add_special_tokens=False).tokens[0].lstrip("▁")) >= len(stem)


def names_in(text: str) -> list[str]:
    """The distinct names in order, without the ordinary word that a sentence or label starts with."""
    names = []
    for start, end in name_spans(text):
        name = text[start:end]
        if not (name.istitle() and name.isalpha() and opens_sentence(text, start) and is_ordinary(name)):
            names.append(name)
    return list(dict.fromkeys(names))

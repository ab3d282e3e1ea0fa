"""The words by which a question leans on the one before it, in each language that has a list."""

import re
from typing import NamedTuple

from .detection import ENGLISH, question_language
from .stop_words import is_stop_word
from .terms import written_words


class _Words(NamedTuple):
    openings: str  # Of a fragment, such as "And in May?"
    people: str
    others: str  # The other words that point back.
    # Where such a word points at nothing, or at the question's own subject.
    idioms: str = "(?!)"


_WORDS = {
    "en": _Words(
        "and|what about|how about",
        "he|she|him|his|her",
        r"it|its|they|them|their|those|(?:that|this|these)(?=\W*$)",
    ),
    "de": _Words(
        "und|was ist mit|wie ist es mit",
        "er|sie|ihn|ihm|ihre?[mnrs]?|seine[mnrs]?",
        r"es|dort|dessen|deren|da(?:für|von|mit|zu|bei|nach|vor|rauf|ran|rüber)|das(?= [a-zäöü]+\W*$|\W*$)",
        r"gibt es|es gibt|\b(?:der|die|das|ein|eine) .* (?:sein|ihr)\w*",
    ),
    "es": _Words(
        "y|qué hay de",
        "él|ella|su|sus",
        r"ellos|ellas|eso|esto|ello|allí|ahí",
        r"\b(?:el|la|los|las|una?) .* sus?\b",
    ),
    "fr": _Words(
        "et|qu.en est-il",
        "il|elle|lui|son|sa|ses",
        "ils|elles|leurs?|ça|cela|c(?=.est)|là",
        r"(?:y a-t|faut|existe-t)-il|il (?:y a|faut)"
        r"|\b(?:le|la|les|une?) .*(?:-ils?|-elles?| son| sa| ses)\b",
    ),
    "it": _Words("e", "lui|lei|suo|sua|suoi|sue", "esso|essa|loro|ciò|lì"),
    "nl": _Words(
        "en|hoe zit het met", "hij|zij|ze|hem|haar", r"hun|daar\w*|er(?:van|voor|mee)|(?:dat|het)(?=\W*$)"
    ),
    "pt": _Words("e", "ele|ela|dele|dela|seu|sua", "eles|elas|isso|disso|lá"),
}


def opening_of(question: str, language: str) -> str:
    """The words that open a fragment, such as "And what about ", or nothing."""
    match = re.match(rf"\W*(?:(?:{_of(language).openings})\b\s*)+", question, re.IGNORECASE)
    return match[0] if match else ""


def points_back(question: str, language: str = ENGLISH) -> bool:
    """Only a word in lower case does: "IT" is a department, and the German "Sie" is the reader."""
    words = _of(language)
    return bool(re.search(rf"\b(?:{words.people}|{words.others})\b", _without_idioms(question, words)))


def points_to_a_person(question: str, language: str) -> bool:
    words = _of(language)
    return bool(re.search(rf"\b(?:{words.people})\b", _without_idioms(question.lower(), words)))


def conversation_language(question: str, asked: str) -> str:
    """A follow-up is often too short to tell by itself, so the question before it counts too."""
    found = (question_language(text, tuple(_WORDS)) for text in (f"{question} {asked}", asked))
    return next(filter(None, found), ENGLISH)


def _without_idioms(question: str, words: _Words) -> str:
    return re.sub(words.idioms, "", question, flags=re.IGNORECASE)


def telling_words(question: str, language: str) -> list[str]:
    return [word for word in written_words(question) if not is_stop_word(word, language)]


def _of(language: str) -> _Words:
    return _WORDS.get(language, _Words("(?!)", "(?!)", "(?!)"))

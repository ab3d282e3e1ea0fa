"""Signs that a sentence uses a statement's own words to say something else."""

import re
from itertools import pairwise

from ..language.terms import terms, words
from .vocabulary import names_in

_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.)|never|neither|nor|none|cannot)\b|n['’]t\b", re.IGNORECASE
)
# Words that a faithful rewording may trade for a "not".
_IMPLIED_NEGATION = re.compile(
    r"\b(?:(?:un|non|dis|im)[a-z-]{4,}|[a-z]+less|fail\w*|lack\w*|refus\w+|den(?:y|ied)|zero|only|until|"
    r"reject\w*|declin\w+|prohibit\w*|forbid\w*|ban(?:s|ned)?|avoid\w*|rather|instead|without)\b"
)
# How many words away such a word still bears on another.
_REACH = 3
_SYMMETRIC = frozenset({"and", "or", "with", "married", "met", "spouse", "sibling", "brother", "sister"})
_PRONOUNS = frozenset({"he", "she", "it", "they", "his", "her", "its", "their", "i", "we"})


def negates(sentence: str, statement: str) -> bool:
    """Whether one of them denies a word that the other asserts."""
    if bool(_NEGATION.search(sentence)) == bool(_NEGATION.search(statement)):
        return False
    negative, positive = (sentence, statement) if _NEGATION.search(sentence) else (statement, sentence)
    # "Ann, not Bob, leads it" does not deny "Ann leads it": the word denied must be one that both use.
    after = (terms(negative[match.end() : match.end() + 60]) for match in _NEGATION.finditer(negative))
    denied = {following[0] for following in after if following}
    said = words(positive)
    implied = set(_IMPLIED_NEGATION.findall(" ".join(said))) - set(words(negative))
    return any(
        denied.intersection(terms(word)) and implied.isdisjoint(said[max(at - _REACH, 0) : at + _REACH + 1])
        for at, word in enumerate(said)
    )


def swaps_names(sentence: str, statement: str) -> bool:
    """Whether two names change places around the same words: "Ann hired Bob" for "Bob hired Ann"."""
    mine, theirs = " ".join(words(sentence)), " ".join(words(statement))
    for first, second in pairwise(" ".join(words(name)) for name in names_in(sentence)):
        between = mine.partition(first)[2].partition(second)[0]
        is_one_way = bool(terms(between)) and _SYMMETRIC.isdisjoint(between.split())
        if is_one_way and f"{second}{between}{first}" in theirs:
            return f"{first}{between}{second}" not in theirs
    return False


def replaces_name(name: str, sentence: str, statement: str) -> bool:
    """Whether `name` stands beside the word that, in the statement, has another name beside it."""
    if name.isupper() or not _PRONOUNS.isdisjoint(words(statement)[:3]):
        return False
    own = set(terms(sentence))
    rivals = [other for other in names_in(statement) if not own.issuperset(terms(other))]
    return any(_beside(name, sentence) & _beside(rival, statement) for rival in rivals)


def _beside(name: str, text: str) -> set[str]:
    before, _, after = text.partition(name)
    return {*terms(before)[-1:], *terms(after)[:1]}

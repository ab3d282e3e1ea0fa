"""Deciding, with no model, that the documents do not hold an answer.

This catches an unknown name and a question on another subject. It cannot see that one fact about a known
thing is missing.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from ..evidence import SearchResult
from ..language.names import HONORIFICS
from ..language.terms import terms, words
from .routing import without_framing
from .spelling import best_texts, respelled, strangers_in, typos_in
from .support import Source, is_spliced, stand_together
from .topicality import is_on_topic
from .vocabulary import is_ordinary, names_in, rare_words

_SIMILAR = 0.7
# German gives every noun a capital.
_GERMAN = re.compile(
    r"\W*(?:we[rmn]|wie|wo(?:her|hin)?|wann|warum|welche\w?|was (?:ist|sind|hat))\b", re.IGNORECASE
)


def missing_evidence(question: str, results: Sequence[SearchResult]) -> str | None:
    """Why the documents cannot answer, as a sentence to follow "They do not hold it", or None if they may."""
    for name in absent_names(question, results)[:1]:
        near = (other for result in results for other in result.context.unknown_names.get(name, []))
        similar = ", ".join(other for other in dict.fromkeys(near) if _is_similar(name, other))
        return f'They do not mention "{name}".' + (f" Similar names: {similar}." if similar else "")
    texts = best_texts(results)
    if texts and is_on_topic(respelled(question, results), texts, results):
        return None
    return "Nothing in them is close to the question."


def absent_names(question: str, results: Sequence[SearchResult]) -> list[str]:
    """The question's names that are in no document."""
    texts, strangers, typos = (
        best_texts(results),
        strangers_in(question, results),
        typos_in(question, results),
    )
    # A plan's other searches may have been for other names.
    unknown = [name for result in results for name in result.context.unknown_names if name in question]
    known = {name for result in results for name in result.context.entities}
    return [
        *(name for name in unknown if _is_absent(name, question, strangers, typos)),
        *_spliced_names(respelled(question, results), texts, known),
        *_lower_case_names(question, texts, strangers - typos.keys()),
    ]


def _is_similar(name: str, other: str) -> bool:
    share_a_word = not set(terms(name)).isdisjoint(terms(other))
    return share_a_word or SequenceMatcher(None, name, other).ratio() >= _SIMILAR


def _is_absent(name: str, question: str, strangers: set[str], typos: dict[str, str]) -> bool:
    """Whether a name that no passage holds is really another name, and not a slip or a turn of phrase."""
    if (_is_title_case(question) and not rare_words(name)) or _GERMAN.match(question):
        return False
    if set(words(name)).isdisjoint(words(without_framing(question))):
        return False
    if own := strangers.intersection(words(" ".join(word for word in name.split() if not word.islower()))):
        return not own <= typos.keys()
    return len(terms(name)) <= 3 and name.istitle()


def _spliced_names(question: str, texts: Sequence[str], known: set[str]) -> list[str]:
    """Known words that make no known name: "Ann Roe" from "Ann Lee" and "Bob Roe", or a new "Project X"."""
    if _is_title_case(question) or _GERMAN.match(question):
        return []
    sources = [Source(text) for text in texts]
    starts = Counter(first for first, _ in {pair for source in sources for pair in source.pairs})
    pairs = {name: words(name) for name in names_in(question) if name.istitle() and name not in known}
    return [
        name
        for name, parts in pairs.items()
        if len(parts) == len(terms(name)) == 2
        and parts[0] not in HONORIFICS
        and (starts[parts[0]] > 1 or is_spliced(parts[0], parts[1], sources))
        and not stand_together(parts[0], parts[1], sources)
    ]


def _is_title_case(question: str) -> bool:
    return all(word[0].isupper() for word in re.findall(r"\b(?<!['’])[^\W\d_]+", question))


def _lower_case_names(question: str, texts: Sequence[str], strangers: set[str]) -> list[str]:
    """An unknown word after one that starts several names, as in "project nova"."""
    if not question[1:].islower():
        return []
    starts = Counter(parts[0] for parts in map(words, names_in("\n".join(texts))) if len(parts) == 2)
    pairs = [
        (first, word) for first, word in pairwise(words(question)) if starts[first] > 1 and word in strangers
    ]
    return [f"{first} {word}" for first, word in pairs if not is_ordinary(word)]

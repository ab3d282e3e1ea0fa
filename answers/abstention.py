"""Deciding, with no model, that the documents do not hold an answer.

This catches an unknown name and a question on another subject. It cannot see that one fact about a known
thing is missing.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import chain, pairwise

from ..evidence import SearchResult
from ..language.terms import terms, words
from .routing import without_framing
from .support import Source, is_spliced
from .topicality import is_on_topic
from .vocabulary import is_ordinary, names_in, rare_words

_PASSAGES_READ = 8
_SHORTEST_TYPO = 4
# German gives every noun a capital.
_GERMAN = re.compile(
    r"\W*(?:we[rmn]|wie|wo(?:her|hin)?|wann|warum|welche\w?|was (?:ist|sind|hat))\b", re.IGNORECASE
)


def missing_evidence(question: str, results: Sequence[SearchResult]) -> str | None:
    """Why the documents cannot answer, as a sentence to follow "They do not hold it", or None if they may."""
    best = (sorted(result.sources, key=lambda one: -one.score)[:_PASSAGES_READ] for result in results)
    texts = list(dict.fromkeys(f"{one.title}\n{one.text}" for passages in best for one in passages))
    # A plan's other searches may have been for other names.
    unknown = {name: near for result in results for name, near in result.context.unknown_names.items()}
    unknown = {name: near for name, near in unknown.items() if name in question}
    unknown_terms = {term for result in results for term in result.context.unknown_terms}
    spellings = set(words(" ".join([*texts, *chain.from_iterable(unknown.values())])))
    strangers = {word for word in words(question) if not unknown_terms.isdisjoint(terms(word))}
    typos = {word: meant for word in strangers if (meant := _meant(word, spellings))}
    absent = [name for name in unknown if _is_absent(name, question, strangers, typos)]
    absent += _spliced_names(question, texts) + _lower_case_names(question, texts, strangers - typos.keys())
    if absent:
        near = ", ".join(unknown.get(absent[0], []))
        return f'They do not mention "{absent[0]}".' + (f" Similar names: {near}." if near else "")
    corrected = re.sub(r"\w+", lambda word: typos.get(word.group().lower(), word.group()), question)
    idf = {term: weight for result in results for term, weight in result.context.term_weights.items()}
    return (
        None if texts and is_on_topic(corrected, texts, idf) else "Nothing in them is close to the question."
    )


def _is_absent(name: str, question: str, strangers: set[str], typos: dict[str, str]) -> bool:
    """Whether a name that no passage holds is really another name, and not a slip or a turn of phrase."""
    is_title_case = all(word[0].isupper() for word in re.findall(r"\b(?<!['’])[^\W\d_]+", question))
    if (is_title_case and not rare_words(name)) or _GERMAN.match(question):
        return False
    if set(words(name)).isdisjoint(words(without_framing(question))):
        return False
    if own := strangers.intersection(words(" ".join(word for word in name.split() if not word.islower()))):
        return not own <= typos.keys()
    return len(terms(name)) <= 3 and name.istitle()


def _meant(word: str, spellings: set[str]) -> str | None:
    """A slip keeps the first letter and nearly all the others: "Aplha" is Alpha, but "Zeta" is not Beta."""
    if len(word) < _SHORTEST_TYPO or not word.isalpha() or is_ordinary(word):
        return None
    rivals = [other for other in spellings if other[0] == word[0] and abs(len(other) - len(word)) <= 1]
    return next(iter(get_close_matches(word, rivals, 1, 0.8)), None)


def _spliced_names(question: str, texts: Sequence[str]) -> list[str]:
    """One person's first name with another's last, which the index takes for known words."""
    sources = [Source(text) for text in texts]
    pairs = [(name, words(name)) for name in names_in(question) if len(rare_words(name)) == 2]
    return [name for name, parts in pairs if len(parts) == 2 and is_spliced(parts[0], parts[1], sources)]


def _lower_case_names(question: str, texts: Sequence[str], strangers: set[str]) -> list[str]:
    """An unknown word after one that starts several names, as in "project nova"."""
    if not question[1:].islower():
        return []
    starts = Counter(parts[0] for parts in map(words, names_in("\n".join(texts))) if len(parts) == 2)
    pairs = [
        (first, word) for first, word in pairwise(words(question)) if starts[first] > 1 and word in strangers
    ]
    return [f"{first} {word}" for first, word in pairs if not is_ordinary(word)]

"""A question in the documents' own spelling: slips mended, and names given their capitals."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import chain

from ..evidence import SearchResult
from ..language.terms import terms, words
from ..models.embedding import word_pieces
from .vocabulary import is_ordinary, names_in, rare_words

_PASSAGES_READ = 8
_SHORTEST_TYPO = 4
_LONG_WORD = 7
_WORDS_READ = 30
_SAME_NAME = 0.92
_HEADING_OR_FIELD = re.compile(r"^#.*|^\*\*[^*\n]+\*\*$|\*\*[^*\n]+:\*\*", re.MULTILINE)


def best_texts(results: Sequence[SearchResult]) -> list[str]:
    """The best few passages of each search, with their titles."""
    best = (sorted(result.sources, key=lambda one: -one.score)[:_PASSAGES_READ] for result in results)
    return list(dict.fromkeys(f"{one.title}\n{one.text}" for passages in best for one in passages))


def strangers_in(question: str, results: Sequence[SearchResult]) -> set[str]:
    """The question's words that no document holds."""
    unknown = {term for result in results for term in result.context.unknown_terms}
    return {word for word in words(question) if not unknown.isdisjoint(terms(word))}


def typos_in(question: str, results: Sequence[SearchResult]) -> dict[str, str]:
    """Each unknown word that is a slip for a word of the passages, or of a near name, and that word."""
    if not (strangers := strangers_in(question, results)):
        return {}
    near = (name for result in results for names in result.context.unknown_names.values() for name in names)
    spellings = set(words(" ".join(chain(best_texts(results), near))))
    return {word: meant for word in strangers if (meant := _meant(word, spellings))}


def respelled(question: str, results: Sequence[SearchResult]) -> str:
    """So that "who is jenifer park" is read as "who is Jennifer Park"."""
    typos = typos_in(question, results)

    def mend(match: re.Match[str]) -> str:
        meant = typos.get(match.group().lower(), match.group())
        return meant[0].upper() + meant[1:] if match.group()[0].isupper() else meant

    mended = re.sub(r"\w+", mend, question)
    return with_capitals(mended, "\n".join(one.text for result in results for one in result.sources[:3]))


def with_capitals(question: str, text: str) -> str:
    """A question typed with no capitals, with each name of several words as `text` writes it."""
    if not question[1:].islower():
        return question
    typed = re.findall(r"\w+", question)[:_WORDS_READ]
    # A heading gives capitals to ordinary words too.
    in_prose = names_in(_HEADING_OR_FIELD.sub("", text))
    for name in dict.fromkeys([*in_prose, *filter(rare_words, names_in(text))]):
        size = len(name.split())
        runs = [" ".join(typed[at : at + size]) for at in range(len(typed) - size + 1)] if size > 1 else []
        # A slip is forgiven only in a name that is no ordinary phrase: "design teams" stays as it is.
        for run in get_close_matches(name.lower(), runs, 1, _SAME_NAME if rare_words(name) else 1):
            question = name.join(re.split(rf"\b{re.escape(run)}\b", question))
    return question


def _meant(word: str, spellings: set[str]) -> str | None:
    """A slip keeps the first letter and nearly all the others: "Aplha" is Alpha, but "Zeta" is not Beta."""
    if len(word) < _SHORTEST_TYPO or not word.isalpha():
        return None
    # A long slip, such as "tresurer", has an ordinary word's ending, so it must be the closer instead.
    looks_right = is_ordinary(word)
    if looks_right and (len(word) < _LONG_WORD or len(word_pieces(word)) == 1):
        return None
    rivals = sorted(other for other in spellings if other[0] == word[0] and abs(len(other) - len(word)) <= 1)
    return next(iter(get_close_matches(word, rivals, 1, 0.9 if looks_right else 0.8)), None)

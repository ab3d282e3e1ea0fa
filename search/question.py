"""A question, analysed once against an index: its terms, its typos, and its known and unknown names."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS, SearchContext
from ..index.keys import term_key, term_keys
from ..index.snapshot import Index
from ..language.names import FISCAL_YEAR, name_key, name_spans, opens_sentence
from ..language.terms import STOP_WORDS, is_unspaced, terms, words
from .expansion import corrections
from .near_names import near_names
from .phrases import find_phrases

_MAX_UNKNOWN_NAMES = 5
# A longer question is searched by its rarest terms, and by the names in its beginning.
_MOST_TERMS, _NAMED_CHARS = 64, 2_000
_GERMAN = re.compile(
    r"^(?:wer|wie|wo|wann|warum|welche\w*)\b|\b(?:das|dem|eine\w?|und|ist|sind|wird|wurden?|für|zu[mr]?)\b",
    re.IGNORECASE,
)
_PART_OF_YEAR = re.compile(r"\b(?:Q[1-4]|H[12])\b")


class Term(NamedTuple):
    key: int
    word: str
    place: int


class Named(NamedTuple):
    """An entity or subject whose name is in the question."""

    entity: int
    listed: bool
    terms: list[str]
    nested: bool
    passages: int  # How many mention it.
    # From 0 to 1: how much of the corpus's use of these words is this name.
    certainty: float


def check_question(query: str) -> None:
    if not query.strip():
        raise InputError('The question is empty. Give one, such as "Who leads the project?"')
    if len(query) > MAX_QUESTION_CHARS:
        raise InputError(
            f"The question has {len(query):,} characters; the limit is {MAX_QUESTION_CHARS:,}. Shorten it."
        )


class Question:
    def __init__(self, index: Index, text: str) -> None:
        self.index, self.text = index, text

    def reworded(self, text: str) -> "Question":
        """With some of its words left out."""
        if text == self.text:
            return self
        other = Question(self.index, text)
        other.corrections = self.corrections
        return other

    @cached_property
    def corrections(self) -> dict[str, str]:
        return corrections(self.index, self.text)

    @cached_property
    def terms(self) -> list[Term]:
        """In order, with repeats. A typo stands for the word that was meant."""
        meant = self.corrections
        found = [(term_key(term), word) for word in words(self.text) for term in terms(meant.get(word, word))]
        places = range(len(found))
        if len(found) > _MOST_TERMS:
            frequencies = self.index.lexicon.frequencies(key for key, _ in found)
            places = sorted(
                np.argsort(np.where(frequencies, frequencies, np.inf), kind="stable")[:_MOST_TERMS].tolist()
            )  # type: ignore[assignment]
        return [Term(*found[place], place) for place in places]

    @cached_property
    def named(self) -> list[Named]:
        """Names are found by their words alone, so a question typed in lower case finds the same."""
        graph, lexicon = self.index.graph, self.index.lexicon
        named: dict[int, Named] = {}
        reach = -1
        for phrase in find_phrases(self.index, [self.text[:_NAMED_CHARS]], any_case=True)[0]:
            entity, listed = phrase.name.entity, bool(phrase.name.listed)
            if len(phrase.words) == 1 and phrase.words[0] in STOP_WORDS:
                continue
            keys = graph.keys([entity])[entity]
            passages = sum(lexicon.holding("names" if listed else "subjects", key) for key in keys)
            if not passages or not graph.is_written(phrase.key):
                continue
            own = terms(("" if is_unspaced(phrase.words[0]) else " ").join(phrase.words))
            holders = lexicon.phrase_frequency(term_keys(own)) if own else self.index.passage_count
            nested, reach = phrase.nested and phrase.stop <= reach, max(reach, phrase.stop)
            if holders or not STOP_WORDS.intersection(phrase.words):  # "the rapist" is no "therapist".
                named.setdefault(
                    entity, Named(entity, listed, own, nested, passages, min(1.0, passages / max(holders, 1)))
                )
        return list(named.values())

    def context(self, labels: Sequence[str] = (), missing: Sequence[str] = ()) -> SearchContext:
        """`labels` are file names and identifiers that were found; `missing`, identifiers that were not."""
        index, query = self.index, self.text
        weights = {term: index.lexicon.idf(term) for term in terms(query)}
        spelt = {name_key(query[start:end]) for start, end in name_spans(query)}
        rest = FISCAL_YEAR.sub(",", query)
        for label in labels:
            rest = re.sub(rf"(?<![A-Za-z0-9]){re.escape(label)}(?![A-Za-z0-9])", ",", rest)
        known = set(terms(query)) - set(terms(rest))
        names = _unknown_names(index, _PART_OF_YEAR.sub(",", rest))
        names += [each for each in missing if each in rest and each not in " ".join(names)]
        unknown = {name: near_names(index, name, 3) for name in names[:_MAX_UNKNOWN_NAMES]}
        # "Citus" is no typo for "cites".
        meant_as_typed = {word for name, near in unknown.items() if not near for word in words(name)}
        may_be_typos = set(words(rest)) - meant_as_typed
        titles = [
            (name, index.graph.name(name.entity)) for name in self.named if name.listed and not name.nested
        ]
        return SearchContext(
            entities=[title for name, title in titles if name.certainty >= 0.5 or name_key(title) in spelt],
            unknown_names=unknown,
            corrections={typo: word for typo, word in self.corrections.items() if typo in may_be_typos},
            term_weights={term: round(weight, 4) for term, weight in weights.items() if weight},
            unknown_terms=[term for term, weight in weights.items() if not weight and term not in known],
            passage_count=index.lexicon.passage_count,
        )


def _unknown_names(index: Index, query: str) -> list[str]:
    """Capitalised names whose words no single passage holds."""
    if _GERMAN.search(query):  # Every noun has a capital.
        return []
    unknown = []
    for start, end in name_spans(query):
        name = query[start:end]
        # "Describe Project Nova" may owe its first capital to the sentence.
        surely = name.partition(" ")[2] if opens_sentence(query, start) else name
        own_terms = terms(name_key(surely))
        if own_terms and index.graph.find(name) is None and not index.lexicon.holds_all(own_terms):
            unknown.append(name)
    return list(dict.fromkeys(unknown))

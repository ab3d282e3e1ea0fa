"""A question, analysed once against an index: its terms, its typos, and its known and unknown names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS, SearchContext
from ..index.keys import term_key, term_keys
from ..index.languages import is_multilingual, languages_in, usual_languages
from ..index.snapshot import Index
from ..language.detection import CAPITALISED_NOUNS, ENGLISH, question_language
from ..language.names import FISCAL_YEAR, name_key, name_spans, opens_sentence
from ..language.stemming import compound_parts, stem
from ..language.stop_words import is_stop_word
from ..language.terms import STOP_WORDS, fold, is_unspaced, terms, words, written_words
from .expansion import corrections
from .near_names import near_names
from .phrases import find_phrases

_MAX_UNKNOWN_NAMES = 5
# A longer question is searched by its rarest terms, and by the names in its beginning.
_MOST_TERMS, _NAMED_CHARS = 64, 2_000
# A compound that more passages hold is searched as it is, and not also by its parts.
_FEW, _RARE_SHARE = 3, 0.02
_NO_PLACE = -2
# The scores of words and paths lean on English: its related words, its static embedding and its capitals.
_TRUST_OUTSIDE_ENGLISH = 0.5
# "CEO" or "A4" may stand for what the documents say in words, so it is only a word that they lack.
_SHORTHAND = re.compile(r"[A-Z]{2,4}s?|[A-Z]\d")
_PART_OF_YEAR = re.compile(r"\b(?:Q[1-4]|H[12])\b")


class Term(NamedTuple):
    key: int
    word: str
    place: int
    as_written: int  # Its key before the stemmer of another language than English. Phrases are made of these.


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
        other.language, other.corrections = self.language, self.corrections
        return other

    @cached_property
    def language(self) -> str:
        """In doubt, the documents'. Foreign words that the documents use too are a name or a quotation."""
        index, usual = self.index, usual_languages(self.index.structures, self.index.lexicon.scope)
        detected = question_language(self.text, usual)
        if detected in languages_in(index.structures, index.lexicon.scope):
            return detected
        return detected if detected and not all(map(index.lexicon.frequency, terms(self.text))) else usual[0]

    @property
    def multilingual(self) -> bool:
        """Whether it calls for the multilingual embedder and reranker."""
        is_other = self.language != ENGLISH and self.index.meta.origin.language != ENGLISH
        return is_other or is_multilingual(self.index.structures, self.index.lexicon.scope.readable)

    @property
    def _is_foreign(self) -> bool:
        """Whether no document is in its language. Then a word that none holds is no typo, and no bad sign."""
        return self.language not in languages_in(self.index.structures, self.index.lexicon.scope)

    @property
    def trust_in_words(self) -> float:
        """What its words and paths count for beside its vector. In a rare language, few words can match."""
        trust = 1.0 if self.language == ENGLISH else _TRUST_OUTSIDE_ENGLISH
        if self.terms and self.language not in usual_languages(
            self.index.structures, self.index.lexicon.scope
        ):
            trust *= float(np.mean(self.index.lexicon.frequencies(term.key for term in self.terms) > 0))
        return trust

    @cached_property
    def corrections(self) -> dict[str, str]:
        return {} if self._is_foreign else corrections(self.index, self.text, self.language)

    @cached_property
    def terms(self) -> list[Term]:
        """In order, with repeats, and then the parts of compounds. A typo stands for the word meant."""
        lexicon, language = self.index.lexicon, self.language
        found = [
            Term(term_key(form), word, place, term_key(term))
            for place, (term, form, word) in enumerate(self._forms(self.text, self.corrections))
            if form
        ]
        telling = [
            word for word in written_words(self.text[:_NAMED_CHARS]) if not is_stop_word(word, language)
        ]
        for word in dict.fromkeys(telling):
            is_rare = lexicon.frequency(stem(word, language)) <= max(
                _FEW, _RARE_SHARE * lexicon.passage_count
            )
            for part in compound_parts(word, language, lexicon.frequency) if is_rare else ():
                found.append(Term(term_key(part), part, _NO_PLACE, term_key(part)))
        if len(found) > _MOST_TERMS:
            frequencies = lexicon.frequencies(term.key for term in found)
            rarest = np.argsort(np.where(frequencies, frequencies, np.inf), kind="stable")[:_MOST_TERMS]
            return [found[at] for at in np.sort(rarest)]
        return found

    def _forms(self, text: str, meant: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
        """Each of `terms`, the form in which to search for it ("" for a stop word), and its word."""
        language, frequency = self.language, self.index.lexicon.frequency
        written = {} if language == ENGLISH else {fold(word): word for word in written_words(text)}
        for word in words(text):
            for term in terms(meant.get(word, word)):
                if word not in written or is_unspaced(word):
                    yield term, term, word
                elif is_stop_word(written[word], language):
                    yield term, "", word
                else:
                    # A name may be more common as it stands, in documents of another language.
                    yield term, max(stem(meant.get(word, written[word]), language), term, key=frequency), word

    @cached_property
    def named(self) -> list[Named]:
        """Names are found by their words alone, so a question typed in lower case finds the same."""
        graph, lexicon = self.index.graph, self.index.lexicon
        named: dict[int, Named] = {}
        reach = -1
        for phrase in find_phrases(self.index, [self.text[:_NAMED_CHARS]], any_case=True)[0]:
            entity, listed = phrase.name.entity, bool(phrase.name.listed)
            if len(phrase.words) == 1 and self._says_nothing(phrase.words[0]):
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

    def _says_nothing(self, word: str) -> bool:
        return word in STOP_WORDS or is_stop_word(word, self.language)

    def context(self, labels: Sequence[str] = (), missing: Sequence[str] = ()) -> SearchContext:
        """`labels` are file names and identifiers that were found; `missing`, identifiers that were not."""
        index, query = self.index, self.text
        weights = {term: index.lexicon.idf(form) for term, form, _ in self._forms(query, {}) if form}
        spelt = {name_key(query[start:end]) for start, end in name_spans(query)}
        rest = FISCAL_YEAR.sub(",", query)
        for label in labels:
            rest = re.sub(rf"(?<![A-Za-z0-9]){re.escape(label)}(?![A-Za-z0-9])", ",", rest)
        known = set(terms(query)) - set(terms(rest))
        has_names = not (self._is_foreign or self.language in CAPITALISED_NOUNS)
        names = _unknown_names(index, _PART_OF_YEAR.sub(",", rest)) if has_names else []
        names += [each for each in missing if each in rest and each not in " ".join(names)]
        names = [name for name in names if not _SHORTHAND.fullmatch(name)]
        unknown = {name: near_names(index, name, 3) for name in names[:_MAX_UNKNOWN_NAMES]}
        # "Citus" is no typo for "cites".
        meant_as_typed = {word for name, near in unknown.items() if not near for word in words(name)}
        may_be_typos = set(words(rest)) - meant_as_typed
        names_of = index.graph.names(name.entity for name in self.named if not name.nested)
        titles = [
            (name, index.graph.name(name.entity))
            for name in self.named
            if name.entity in names_of and names_of[name.entity].is_entity
        ]
        absent = [term for term, weight in weights.items() if not weight and term not in known]
        return SearchContext(
            entities=[title for name, title in titles if name.certainty >= 0.5 or name_key(title) in spelt],
            unknown_names=unknown,
            corrections={typo: word for typo, word in self.corrections.items() if typo in may_be_typos},
            term_weights={term: round(weight, 4) for term, weight in weights.items() if weight},
            unknown_terms=[] if self._is_foreign else absent,
            passage_count=index.lexicon.passage_count,
            multilingual=self.multilingual,
        )


def _unknown_names(index: Index, query: str) -> list[str]:
    """Capitalised names whose words no single passage holds."""
    unknown = []
    for start, end in name_spans(query):
        name = query[start:end]
        # "Describe Project Nova" may owe its first capital to the sentence.
        surely = (
            name.partition(" ")[2]
            if opens_sentence(query.replace("¿", "?").replace("¡", "!"), start)
            else name
        )
        own_terms = terms(name_key(surely))
        if own_terms and index.graph.find(name) is None and not index.lexicon.holds_all(own_terms):
            unknown.append(name)
    return list(dict.fromkeys(unknown))

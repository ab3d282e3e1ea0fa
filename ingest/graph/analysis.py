"""All the work on a document that needs no other document: its terms, its names and their relations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ...index.keys import key_of_name, term_keys
from ...index.records import Analysed, Analysis, Document, Mention, Relation, TextUnit
from ...language.detection import document_language
from ...language.names import HONORIFICS, name_spans
from ...language.sentences import sentence_spans
from ...language.stemming import DocumentStems
from ...language.terms import terms
from ...models.encoders.static import embed
from ...models.encoders.vocabulary import is_ordinary
from .candidates import Candidate, initials, sentence_candidates
from .subjects import OUTER_TITLE, TITLE, subject_candidates
from .usage import Sentence, common_terms, join_cut_names

_PASSAGES_AT_ONCE = 500
_NO_MENTION = Mention(0, "")


class _Found(NamedTuple):
    """One passage's candidates: those of each sentence, and those that it may be about."""

    sentences: list[list[Candidate]]
    subjects: list[Candidate]

    def candidates(self) -> Iterator[Candidate]:
        for sentence in self.sentences:
            yield from sentence
        yield from self.subjects


def analyse(documents: Iterable[Document], language: str = "auto") -> Iterator[Analysed]:
    """A few at a time, since the embedding is quicker in batches."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.units)
        if size >= _PASSAGES_AT_ONCE:
            yield from _analysed(batch, language)
            batch, size = [], 0
    yield from _analysed(batch, language)


def _analysed(documents: Sequence[Document], language: str) -> Iterator[Analysed]:
    meanings = _meanings([unit for document in documents for unit in document.units])
    for document in documents:
        own = document_language([unit.text for unit in document.units]) if language == "auto" else language
        yield Analysed(document, _analyses(document, own, meanings), own)


def _meanings(units: Sequence[TextUnit]) -> Iterator[bytes]:
    for start in range(0, len(units), _PASSAGES_AT_ONCE):
        vectors = embed([f"{unit.title}\n{unit.text}" for unit in units[start : start + _PASSAGES_AT_ONCE]])
        vectors *= 127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
        yield from map(bytes, np.rint(vectors).astype(np.int8))


def _analyses(document: Document, language: str, meanings: Iterator[bytes]) -> Iterator[Analysis]:
    """What a short name stands for is decided over a stretch of passages, so that memory is bounded."""
    for start in range(0, len(document.units), 4 * _PASSAGES_AT_ONCE):
        units = document.units[start : start + 4 * _PASSAGES_AT_ONCE]
        found = _candidates(units, language)
        full_names = _FullNames(found)
        stems = DocumentStems((f"{unit.title} {unit.text}" for unit in units), language)
        used = {key_of_name(each.spelling) for own in found for each in own.candidates() if each.sure}
        for unit, own in zip(units, found, strict=True):
            short_for = full_names.short_names(own)
            keys, in_title = (
                term_keys(terms(text) + stems.beyond_terms(text)).astype("<i8").tobytes()
                for text in (unit.text, unit.title)
            )
            yield Analysis(
                keys, in_title, next(meanings), _mentions(own, short_for), _relations(own, short_for, used)
            )


def _candidates(units: Sequence[TextUnit], language: str) -> list[_Found]:
    passages, is_english = [list(_sentences(unit.text)) for unit in units], language in ("", "en")
    if is_english:
        join_cut_names([sentence for own in passages for sentence in own])
    found = []
    for unit, own in zip(units, passages, strict=True):
        opening = next((each.text for each in own if not each.is_heading), "")
        sentences = [list(sentence_candidates(*each, language)) for each in own if each.spans]
        found.append(_Found(sentences, list(subject_candidates(unit.title, opening))))
    sentences = [sentence for own in found for sentence in own.sentences]
    if is_english and (common := common_terms("\n".join(unit.text for unit in units), chain(*sentences))):
        for sentence in sentences:
            sentence[:] = [each.as_term() if each.spelling in common else each for each in sentence]
    return found


def _sentences(text: str) -> Iterator[Sentence]:
    for start, end in sentence_spans(text):
        yield Sentence(text[start:end], name_spans(text[start:end]), text[max(0, start - 2) : start] == "# ")


class _FullNames:
    """The names that a document gives in full, by their initials and by their last words.

    A first word is no safe short form until a model has said that the name is a person's: "Durham
    University" is not "Durham".
    """

    def __init__(self, found: Sequence[_Found]) -> None:
        every = [each for own in found for each in own.candidates()]
        self._in_document = self._owners(every)
        # An acronym that the document explains is not guessed from another name's initials.
        for each in every:
            if each.alias_of and each.spelling.isupper():
                self._in_document.get(~key_of_name(each.spelling), set()).add(key_of_name(each.alias_of))
        introduced = set()
        for each in every if self._in_document else ():
            key = key_of_name(each.alias_of or each.spelling)
            introduced.add(key)
            # "Paris" is not "Disneyland Paris" if it comes first, or if anything is said to be in it.
            if key in self._in_document and (each.placed or introduced.isdisjoint(self._in_document[key])):
                del self._in_document[key]

    def short_names(self, own: _Found) -> dict[int, int]:
        """For a name such as "Dr. King" or "UN", the only full name nearby that it fits."""
        written = [each.spelling for each in own.candidates() if each.uses]
        # An acronym is kept apart from the word that it spells. A surname may be shouted.
        forms = [(key, key) for key in map(key_of_name, written)]
        forms += [(key, ~key) for key in map(key_of_name, filter(str.isupper, written))]
        if not (short := [(key, form) for key, form in forms if form in self._in_document]):
            return {}
        owners = self._owners(own.candidates())
        nearby = {key: owners.get(form) or self._in_document[form] for key, form in short}
        return {key: min(names) for key, names in nearby.items() if len(names) == 1 and key not in names}

    def _owners(self, candidates: Iterable[Candidate]) -> dict[int, set[int]]:
        owners = defaultdict(set)
        for each in candidates:
            if each.sure and " " in each.spelling:
                for short in _short_forms(each.spelling):
                    owners[short].add(key_of_name(each.alias_of or each.spelling))
        return owners


@lru_cache(maxsize=1 << 16)
def _short_forms(name: str) -> tuple[int, ...]:
    parts = name.split()
    has_title = parts[0].rstrip(".").lower() in HONORIFICS
    if len(parts) < 2 + has_title:
        return ()
    acronym = "" if has_title or parts[0].isupper() else initials(name)
    forms = [~key_of_name(acronym)] * (len(acronym) > 1)
    is_plain = len(parts) <= 3 + has_title and all(part[0].isupper() for part in parts)
    if (
        is_plain
        and len(parts[-1]) > 1
        and (has_title or not (is_ordinary(parts[0]) or is_ordinary(parts[-1])))
    ):
        forms.append(key_of_name(parts[-1]))
    return tuple(forms)


def _mentions(found: _Found, short_for: dict[int, int]) -> list[Mention]:
    """One for each spelling."""
    mentions: dict[tuple[str, str], Mention] = {}
    for spelling, sure, about, alias_of, count, inside, alone, common, _ in found.candidates():
        if not (key := key_of_name(spelling)):
            continue
        same = mentions.get((spelling, alias_of), _NO_MENTION)
        target = key_of_name(alias_of)
        mentions[spelling, alias_of] = Mention(
            key,
            spelling,
            count + same.uses,
            max(about, same.about),
            sure + same.sure,
            inside + same.inside,
            alone + same.alone,
            common + same.common,
            target * (target != key),
            short_for.get(key, 0),
        )
    return list(mentions.values())


def _relations(found: _Found, short_for: dict[int, int], used: set[int]) -> list[Relation]:
    """A name is related to the next one in its sentence, and to the subject of its passage.

    Relating all pairs in a sentence would grow with the square of a list's length, and say no more.
    """
    subject, about = _subject(found.subjects, used)
    subject = short_for.get(subject, subject)
    weights: dict[tuple[int, int], float] = defaultdict(float)
    for sentence in found.sentences:
        names = [each.spelling for each in sentence if each.uses]
        keys = [key_of_name(name) for name in names if key_of_name(name) in used or not is_ordinary(name)]
        keys = [short_for.get(key, key) for key in keys if key]
        beside = set[int]()
        for pair in pairwise(keys):
            weights[pair] += 1
            beside.update(pair if subject in pair else ())
        for key in keys if subject else ():
            weights[subject, key] += about**2 * (key not in beside)
    return [Relation(*pair, weight) for pair, weight in weights.items() if weight and pair[0] != pair[1]]


def _subject(candidates: Sequence[Candidate], used: set[int]) -> tuple[int, float]:
    """The name that a passage is most surely about, or 0, and how surely."""
    keyed = [(key_of_name(each.alias_of or each.spelling), each.about) for each in candidates]
    likely = [
        (key, about) for key, about in keyed if about == TITLE or (about >= OUTER_TITLE and key in used)
    ]
    return max(likely, key=lambda pair: (pair[0] in used, pair[1]), default=(0, 0.0))

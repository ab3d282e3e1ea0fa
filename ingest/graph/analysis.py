"""All the work on a document that needs no other document: its terms, its names and their relations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...index.keys import key_of_name, term_keys
from ...index.records import Analysed, Analysis, Document, Mention, Relation, TextUnit
from ...language.entity_types import EntityType
from ...language.names import name_key, name_spans
from ...language.sentences import sentence_spans
from ...language.terms import terms
from ...models.encoders.static import embed
from ...models.encoders.vocabulary import is_ordinary
from .candidates import Candidate, sentence_candidates
from .subjects import OUTER_TITLE, TITLE, subject_candidates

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


def analyse(documents: Iterable[Document]) -> Iterator[Analysed]:
    """A few at a time, since the embedding is quicker in batches."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.units)
        if size >= _PASSAGES_AT_ONCE:
            yield from _analysed(batch)
            batch, size = [], 0
    yield from _analysed(batch)


def _analysed(documents: Sequence[Document]) -> Iterator[Analysed]:
    meanings = _meanings([unit for document in documents for unit in document.units])
    for document in documents:
        yield Analysed(document, _analyses(document, meanings))


def _meanings(units: Sequence[TextUnit]) -> Iterator[bytes]:
    for start in range(0, len(units), _PASSAGES_AT_ONCE):
        vectors = embed([f"{unit.title}\n{unit.text}" for unit in units[start : start + _PASSAGES_AT_ONCE]])
        vectors *= 127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
        yield from map(bytes, np.rint(vectors).astype(np.int8))


def _analyses(document: Document, meanings: Iterator[bytes]) -> Iterator[Analysis]:
    """What a short name stands for is decided over a stretch of passages, so that memory is bounded."""
    for start in range(0, len(document.units), 4 * _PASSAGES_AT_ONCE):
        units = document.units[start : start + 4 * _PASSAGES_AT_ONCE]
        found = [_candidates(unit) for unit in units]
        people = _People(found)
        used = {key_of_name(each.spelling) for own in found for each in own.candidates() if each.sure}
        for unit, own in zip(units, found, strict=True):
            short_for = people.short_names(own)
            keys, in_title = (
                term_keys(terms(text)).astype("<i8").tobytes() for text in (unit.text, unit.title)
            )
            yield Analysis(
                keys, in_title, next(meanings), _mentions(own, short_for), _relations(own, short_for, used)
            )


def _candidates(unit: TextUnit) -> _Found:
    text, sentences, opening = unit.text, [], ""
    for (start, end), following in pairwise([*sentence_spans(text), (0, 0)]):
        sentence, heading = text[start:end], text[max(0, start - 2) : start] == "# "
        if spans := name_spans(sentence):
            sentences.append(list(sentence_candidates(sentence, spans, heading, text[slice(*following)])))
        opening = opening or ("" if heading else sentence)
    return _Found(sentences, list(subject_candidates(unit.title, opening)))


class _People:
    """The people whom a document names in full, by the first and the last word of their names."""

    def __init__(self, found: Sequence[_Found]) -> None:
        votes: dict[int, Counter[EntityType]] = defaultdict(Counter)
        for own in found:
            for each in own.candidates():
                if each.vote[1]:
                    votes[key_of_name(each.spelling)][each.vote[0]] += each.vote[1]
        self._types = {key: min(own, key=lambda kind: (-own[kind], kind)) for key, own in votes.items()}
        self._in_document = self._owners(each for own in found for each in own.candidates())

    def short_names(self, own: _Found) -> dict[int, int]:
        """For a name such as "Ada" or "Dr. King", the only person nearby who has it."""
        owners = self._owners(own.candidates()) if self._in_document else {}
        short_for = {}
        for each in own.candidates() if self._in_document else ():
            key = key_of_name(each.spelling)
            nearby = owners.get(key) or self._in_document.get(key, set())
            if each.uses and len(nearby) == 1 and self._types.get(key, 0) <= EntityType.PERSON:
                (short_for[key],) = nearby
        return short_for

    def _owners(self, candidates: Iterable[Candidate]) -> dict[int, set[int]]:
        owners = defaultdict(set)
        for each in candidates:
            if each.sure and self._types.get(key_of_name(each.spelling)) is EntityType.PERSON:
                first, *rest = name_key(each.spelling).split() or [""]
                for word in (first, rest[-1]) if rest else ():
                    owners[key_of_name(word)].add(key_of_name(each.alias_of or each.spelling))
        return owners


def _mentions(found: _Found, short_for: dict[int, int]) -> list[Mention]:
    """One for each spelling and type."""
    mentions: dict[tuple[str, str, EntityType], Mention] = {}
    for spelling, (kind, vote), sure, about, alias_of, uses, inside, alone in found.candidates():
        if not (key := key_of_name(spelling)):
            continue
        same, target = mentions.get((spelling, alias_of, kind), _NO_MENTION), key_of_name(alias_of)
        mentions[spelling, alias_of, kind] = Mention(
            key,
            spelling,
            same.uses + uses,
            max(same.about, about),
            same.sure + sure,
            same.inside + inside,
            same.alone + alone,
            0 if target == key else target,
            short_for.get(key, 0),
            kind.name if vote else "",
            same.vote + vote,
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

"""What the passages in scope say of an entity or a relationship, and which passage says it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..evidence import Passage
from ..index.arrays import Array
from ..index.entity_graph import Relationship
from ..index.snapshot import Index
from ..language.names import PRONOUNS, name_key
from ..language.sentences import sentence_spans
from ..language.terms import is_unspaced, words

_PASSAGES_FOR_A_FACT = 3
_PASSAGES_FOR_A_RELATIONSHIP = 5
_DESCRIPTION_FACTS = 2
_TELLING_WORDS = 8
_MAX_QUOTE_CHARS = 320

Rank = tuple[float, ...]
"""The lowest is the best."""


class _Sentence(NamedTuple):
    text: str
    said: str  # Its words, each between spaces.
    is_heading: bool

    @property
    def points_back(self) -> bool:
        return not PRONOUNS.isdisjoint(self.said.split()[:1])

    def mentions(self, keys: Sequence[str]) -> bool:
        return any((key if is_unspaced(key) else f" {key} ") in self.said for key in keys)


class Sentences:
    """One passage's sentences, each on one line."""

    def __init__(self, text: str) -> None:
        quotes = [
            (_quoted(text[start:end]), text.endswith("# ", 0, start)) for start, end in sentence_spans(text)
        ]
        self._all = [
            _Sentence(quote, f" {' '.join(words(quote))} ", is_heading) for quote, is_heading in quotes
        ]

    def facts(self, names: Sequence[str], about: float) -> Iterator[tuple[Rank, str]]:
        """Those that name the entity or follow its heading, and that are true of it when read alone."""
        keys, is_next = _keys(names), False
        for place, sentence in enumerate(self._all):
            named, follows_name = sentence.mentions(keys), is_next
            is_next = named and name_key(sentence.text) in keys
            if not (sentence.is_heading or is_next) and (not sentence.points_back if named else follows_name):
                leads = (
                    named
                    and name_key(sentence.text).startswith(tuple(keys)) + sentence.mentions(keys[:1]) / 2
                )
                fullness = min((sentence.said.count(" ") - 1) / _TELLING_WORDS, 1)
                yield (-(leads + 2 * fullness + about**2 * (1 + 2 / (1 + place))), place), sentence.text

    def relating(self, one: Sequence[str], other: Sequence[str]) -> tuple[Rank, str]:
        """The one that best shows how two entities are related, after any that its pronoun points to."""
        ends = _keys(one), _keys(other)
        ranked = [
            (
                (
                    -sum(map(sentence.mentions, ends)),
                    not sentence.mentions(ends[1]),
                    sentence.is_heading,
                    sentence.said.count(" ") <= _TELLING_WORDS,
                ),
                place,
            )
            for place, sentence in enumerate(self._all)
        ]
        rank, place = min(ranked, default=((0,), 0))
        first = place - (place > 0 and self._all[place].points_back)
        return rank, " ".join(sentence.text for sentence in self._all[first : place + 1])


def entity_passages(index: Index, entity: int, limit: int) -> tuple[Array, Array]:
    """Those in scope that are about it, then those that name it most; and how surely each is about it."""
    rows = index.in_order(index.graph.holders([entity], max(limit, 500)))
    links = index.analyses(rows).links
    own = np.isin(links.values["key"], index.graph.keys([entity])[entity])
    about = np.zeros(len(rows))
    np.maximum.at(about, links.owners[own], links.values["about"][own])
    order = np.lexsort((-np.bincount(links.owners[own], links.values["count"][own], len(rows)), -about))[
        :limit
    ]
    return rows[order], about[order]


def entity_facts(index: Index, entity: int, limit: int) -> list[tuple[str, Passage]]:
    """Those that best introduce it first."""
    names, ranked = _names(index, entity), dict[str, tuple[Rank, int]]()
    rows, abouts = entity_passages(index, entity, _PASSAGES_FOR_A_FACT * limit)
    for row, about, unit in zip(rows.tolist(), abouts.tolist(), index.units(rows), strict=True):
        for rank, text in Sentences(unit.text).facts(names, about):
            ranked.setdefault(text, (rank, row))
    best = sorted(ranked, key=lambda text: ranked[text][0])[:limit]
    return list(zip(best, index.passages(ranked[text][1] for text in best), strict=True))


def entity_description(index: Index, entity: int) -> str:
    """A model's, or else the sentences that best introduce it."""
    return index.graph.description(entity) or "\n".join(
        text for text, _ in entity_facts(index, entity, _DESCRIPTION_FACTS)
    )


def relationship_evidence(index: Index, link: Relationship) -> tuple[str, int]:
    """A description that draws on nothing out of scope, and the row of the passage behind it."""
    rows, ends = (
        link.passages[:_PASSAGES_FOR_A_RELATIONSHIP],
        (_names(index, link.source), _names(index, link.target)),
    )
    shown = [
        (*Sentences(unit.text).relating(*ends), row)
        for row, unit in zip(rows, index.units(rows), strict=True)
    ]
    _, text, row = min(shown, key=lambda each: each[0])
    return link.description or text, row


def _names(index: Index, entity: int) -> list[str]:
    return [index.graph.name(entity), *index.graph.aliases(entity)]


def _keys(names: Sequence[str]) -> list[str]:
    return list(filter(None, map(name_key, names)))


def _quoted(sentence: str) -> str:
    """The sentence's words on one line, without Markdown's bold marks and table pipes."""
    if sentence[0] == "|":
        sentence = "; ".join(cell.strip() for cell in sentence.split("|") if cell.strip())
    sentence = " ".join(sentence.replace("**", "").split())
    if len(sentence) <= _MAX_QUOTE_CHARS:
        return sentence
    return sentence[:_MAX_QUOTE_CHARS].rsplit(" ", 1)[0]

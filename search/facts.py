"""What the passages in scope say of an entity or a relationship, and which passage says it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..evidence import Passage
from ..index.entity_graph import Relationship
from ..index.snapshot import Index
from ..ingest.graph.analysis import quoted
from ..language.names import PRONOUNS, name_key
from ..language.sentences import sentence_spans
from ..language.terms import is_unspaced, words

_PASSAGES_FOR_A_FACT = 3
_PASSAGES_FOR_A_RELATIONSHIP = 10
_DESCRIPTION_FACTS = 2
_TELLING_WORDS = 8


class _Sentence(NamedTuple):
    text: str
    before: str
    is_heading: bool

    @property
    def whole(self) -> str:
        """With the sentence that its opening pronoun points to."""
        return f"{self.before} {self.text}".strip() if _points_back(self.text) else self.text


def entity_facts(index: Index, row: int, limit: int) -> list[tuple[str, Passage]]:
    """Sentences that name the entity or follow its heading, and that are true of it when read alone."""
    names = _names(index, row)
    introduction = index.graph.description(row).split("\n")
    ranked: dict[str, tuple[tuple[bool, ...], Passage]] = {}
    for passage in map(index.passage, index.graph.passages[row][: _PASSAGES_FOR_A_FACT * limit]):
        for sentence in _sentences(passage.text):
            text = sentence.text
            if sentence.is_heading or name_key(text) in names:
                continue
            named = _mentions(text, names)
            if (named and not _points_back(text)) or (not named and name_key(sentence.before) in names):
                leads = name_key(text).startswith(tuple(names))
                rank = (text not in introduction, len(words(text)) < _TELLING_WORDS, not leads)
                ranked.setdefault(text, (rank, passage))
    return [(text, ranked[text][1]) for text in sorted(ranked, key=lambda text: ranked[text][0])[:limit]]


def entity_description(index: Index, row: int) -> str:
    """The stored one, unless it may draw on passages out of scope."""
    if not index.graph.is_whole(row):
        return "\n".join(text for text, _ in entity_facts(index, row, _DESCRIPTION_FACTS))
    lines = index.graph.description(row).split("\n")
    # Indexes of format 1 quote sentences such as "It will close once <the entity> opens."
    name = [name_key(index.graph.name(row))]
    return "\n".join(line for line in lines if not (_points_back(line) and _mentions(line, name)))


def relationship_evidence(index: Index, link: Relationship) -> tuple[str, str | None]:
    """A description that draws on nothing out of scope, and the id of the passage behind it."""
    rows = link.passages[index.lexicon.inside[link.passages]]
    found = [
        (sentence, passage.passage_id)
        for passage in map(index.passage, rows[:_PASSAGES_FOR_A_RELATIONSHIP])
        for sentence in _sentences(passage.text)
    ]
    same = [(sentence, passage_id) for sentence, passage_id in found if sentence.text == link.description]
    ends = _names(index, link.source), _names(index, link.target)
    best = max(
        same or found, key=lambda pair: sum(_mentions(pair[0].text, end) for end in ends), default=None
    )
    if best is None:
        return link.description, None
    is_unread = len(rows) > _PASSAGES_FOR_A_RELATIONSHIP
    if same or is_unread or len(rows) < len(link.passages):
        return best[0].whole, best[1]
    return link.description, best[1]  # A model wrote it.


def _sentences(text: str) -> Iterator[_Sentence]:
    before = ""
    for start, end in sentence_spans(text):
        sentence = quoted(text[start:end])
        yield _Sentence(sentence, before, text.endswith("# ", 0, start))
        before = sentence


def _names(index: Index, row: int) -> list[str]:
    return [key for name in (index.graph.name(row), *index.graph.aliases(row)) if (key := name_key(name))]


def _mentions(sentence: str, names: list[str]) -> bool:
    said = f" {' '.join(words(sentence))} "
    return any((name if is_unspaced(name) else f" {name} ") in said for name in names)


def _points_back(sentence: str) -> bool:
    return not PRONOUNS.isdisjoint(words(sentence)[:1])

"""Whom a lone given name or surname means in each document, once a model has said who is a person."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import PurePosixPath

import numpy as np

from ...index import words
from ...index.arrays import Array
from ...index.corrections import is_in
from ...index.keys import key_of_name
from ...index.lexicon import MOST_HOLDERS
from ...index.names import namesakes_in
from ...index.namesakes import JOINED, SHARED, Graph, Meaning, meaning, without_meanings
from ...index.snapshot import Index
from ...index.store import Store
from ...index.writer import writing
from ...language.names import name_key
from ...models.encoders.vocabulary import is_ordinary

# Passages whose static embeddings are this alike are on one subject.
_ALIKE = 0.45
# A name in more documents than this is taken as it stands.
_MOST_DOCUMENTS = 300


@dataclass
class _Uses:
    """A name's passages in one document, and the other names in them."""

    rows: list[int] = field(default_factory=list)
    companions: set[int] = field(default_factory=set)


def tell_people_apart(store: Store, index: Index) -> None:
    """Hold the store's lock."""
    people = _People(index)
    changes = list(people.changes())
    with writing(store) as writer:
        for key, rows, meanings in changes:

            def change(
                document: str, graph: Graph, key: int = key, own: dict[str, Meaning] = meanings
            ) -> Graph:
                plain = without_meanings(graph, [key], (JOINED, SHARED))
                revised = meaning(plain, key, own[document]) if document in own else plain
                return graph if Counter(revised.mentions) == Counter(graph.mentions) else revised

            writer.revise(index.structures.numbers[rows].tolist(), change)
        writer.meta.unclustered += writer.has_changed_graph


class _People:
    def __init__(self, index: Index) -> None:
        self._index = index
        select = (
            "SELECT names.key, spelling, counts, verdict, entity, type, listed, candidate "
            "FROM judgements JOIN names ON names.key = judgements.key ORDER BY names.key"
        )
        judged = index.reader.connection.rows(select)
        self._names = {row[0] for row in judged if row[3]}
        self._lone = [(*row[:5], row[7]) for row in judged if " " not in name_key(row[1])]
        self._uses: dict[int, dict[str, _Uses]] = {}
        # For a first or last word, each person who has it: the key of that full name, and the entity.
        self._owners: dict[int, dict[int, int]] = defaultdict(dict)
        self._surnames: set[tuple[int, int]] = set()
        for key, spelling, _, _, entity, kind, listed, _ in judged:
            first, *rest = name_key(spelling).split()
            if rest and listed and kind == "PERSON":
                for word in (first, rest[-1]):
                    self._owners[key_of_name(word)][key] = entity
                self._surnames.add((key_of_name(rest[-1]), entity))

    def changes(self) -> Iterator[tuple[int, Array, dict[str, Meaning]]]:
        """Each name that has or had a meaning of its own somewhere: its rows, and its meaning by document."""
        for key, spelling, counts, verdict, entity, passages in self._lone:
            earlier = namesakes_in(counts)
            is_person = verdict == "PERSON"
            # A speaker's label in minutes looks to the model like the place that opens a news report.
            is_place = verdict == "GEO" and 2 * json.loads(counts).get("inside", 0) >= passages
            may_be = key in self._owners and not (is_place or spelling.isupper() or is_ordinary(spelling))
            if not (earlier or is_person or may_be):
                continue
            rows = self._index.lexicon.best(words.one_of("names", [key, *earlier]), self._index.passage_count)
            meanings = {}
            if (is_person or may_be) and entity == key and len(rows) <= MOST_HOLDERS:
                meanings = self._meanings(key, spelling, self._uses_in(key, rows), is_person)
            if meanings or earlier:
                yield key, rows, meanings

    def _meanings(
        self, key: int, spelling: str, uses: dict[str, _Uses], is_person: bool
    ) -> dict[str, Meaning]:
        meanings = {}
        for document, own in uses.items():
            if owner := self._owner(key, document, own, is_person):
                meanings[document] = Meaning(owner, JOINED)
        left = {document: own for document, own in uses.items() if document not in meanings}
        if is_person and 1 < len(left) <= _MOST_DOCUMENTS and len(groups := self._groups(left)) > 1:
            for group, (label, place) in zip(groups, _labels(groups), strict=True):
                title = f"{spelling} ({label})"
                for document in group:
                    # The title tells of its place, so it is kept only where that can be read.
                    meanings[document] = Meaning(key_of_name(title), SHARED, title * is_in(document, place))
        return meanings

    def _owner(self, key: int, document: str, own: _Uses, is_person: bool) -> int | None:
        """The full name of the one person that the document leaves no doubt of."""
        owners = self._owners.get(key, {})
        fitting = [full for full in owners if document in self._of(full)]
        if not fitting and is_person and "#" not in document:
            is_only = len(set(owners.values())) == 1
            fitting = [
                full
                for full, entity in owners.items()
                if any(
                    len(own.companions & theirs.companions) + (_folder(other) == _folder(document) != "") > 1
                    or (is_only and (key, entity) in self._surnames and _folder(other) == _folder(document))
                    for other, theirs in self._of(full).items()
                )
            ]
        return min(fitting) if len({owners[full] for full in fitting}) == 1 else None

    def _groups(self, uses: dict[str, _Uses]) -> list[list[str]]:
        """The documents that have to do with one another, each group with its main one first."""
        documents = sorted(uses, key=lambda document: (-len(uses[document].rows), document))
        subjects = np.array(
            [self._index.analyses(np.array(uses[each].rows)).vectors.sum(0) for each in documents]
        )
        subjects /= np.maximum(np.linalg.norm(subjects, axis=1, keepdims=True), 1e-9)
        alike = subjects @ subjects.T > _ALIKE
        group = list(range(len(documents)))
        for one, other in combinations(range(len(documents)), 2):
            ours, theirs = documents[one], documents[other]
            if group[one] != group[other] and (
                alike[one, other]
                or uses[ours].companions & uses[theirs].companions
                or _folder(ours) == _folder(theirs) != ""
            ):
                kept, gone = sorted((group[one], group[other]))
                group = [kept if each == gone else each for each in group]
        members = defaultdict(list)
        for document, number in zip(documents, group, strict=True):
            members[number].append(document)
        return list(members.values())

    def _of(self, full: int) -> dict[str, _Uses]:
        if full not in self._uses:
            rows = self._index.lexicon.best(words.term("names", full), self._index.passage_count)
            self._uses[full] = self._uses_in(full, self._index.in_order(rows)[:MOST_HOLDERS])
        return self._uses[full]

    def _uses_in(self, key: int, rows: Array) -> dict[str, _Uses]:
        index, names = self._index, defaultdict(set)
        for row, own, short_for in index.reader.select("key, short_for", "mentions", rows, "uses > 0"):
            names[row].add(short_for or own)
        uses: dict[str, _Uses] = defaultdict(_Uses)
        for row in sorted(row for row, own in names.items() if key in own):
            own = uses[index.catalog.name(int(index.document_numbers[row]))]
            own.rows.append(row)
            own.companions |= (names[row] & self._names) - {key}
        return dict(uses)


def _folder(document: str) -> str:
    """Or the file, for one of its rows."""
    return document.partition("#")[0] if "#" in document else document.rpartition("/")[0]


def _labels(groups: list[list[str]]) -> list[tuple[str, str]]:
    """For each group, the shortest label that tells its main document from the others', and what it names."""
    choices = []
    for main, *_ in groups:
        file = main.partition("#")[0]
        folder = file.partition("/")[0] if "/" in file else ""
        choices.append([*[(folder, folder)] * bool(folder), (PurePosixPath(file).stem, file), (main, main)])
    taken = Counter(key for own in choices for key in {key_of_name(label) for label, _ in own})
    return [next((each for each in own if taken[key_of_name(each[0])] == 1), own[-1]) for own in choices]

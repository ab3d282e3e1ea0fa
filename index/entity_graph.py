"""The entities that the passages in one scope name, and how those passages relate them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..language.names import has_extras, name_key
from . import words
from .arrays import Array
from .joins import parted_names
from .keys import key_of_name
from .lexicon import MOST_HOLDERS, Lexicon
from .names import LINK, Name, is_renamed_by_hand, meanings_in
from .reader import Reader

_NAME = ", ".join(Name._fields)
_AT_ONCE = 20_000
_MOST_NAMESAKES = 50
_SPELLINGS_SEEN = 200


class Relationship(NamedTuple):
    """Of two entities, by their keys. `passages` are the rows in scope that show it, the surest first."""

    source: int
    target: int
    weight: float
    description: str
    passages: list[int]


class EntityGraph:
    """An entity is known by the key of its main name. A subject that is not `listed` only links passages."""

    def __init__(self, reader: Reader, lexicon: Lexicon) -> None:
        self._reader, self._lexicon = reader, lexicon
        self._names: dict[int, Name | None] = {}
        self._keys: dict[int, list[int]] = {}

    @property
    def parted(self) -> dict[int, Name]:
        """The names that only documents hidden from the user join to their entity, as they are without."""
        return parted_names(self._reader.structures, self._reader.connection, self._lexicon.scope.readable)

    def names(self, keys: Iterable[int]) -> dict[int, Name]:
        """Those of the keys that are names anywhere in the index, whatever the scope."""
        wanted = list(dict.fromkeys(keys))
        if unread := [key for key in wanted if key not in self._names]:
            self._names |= dict.fromkeys(unread)
            rows = self._reader.connection.rows(f"SELECT key, {_NAME} FROM names WHERE key IN ?", unread)
            parted = self.parted
            self._names |= {key: parted.get(key) or Name(*rest) for key, *rest in rows}
        return {key: name for key in wanted if (name := self._names[key])}

    def keys(self, entities: Iterable[int]) -> dict[int, list[int]]:
        """For each entity, its own key and then its aliases'."""
        wanted = list(entities)
        if unread := {entity: [entity] for entity in wanted if entity not in self._keys}:
            select = "SELECT entity, key FROM names WHERE alias_of != 0 AND alias_of IN ? AND key != entity"
            targets, parted = list(unread), self.parted
            while targets:  # An alias may have aliases.
                rows = sorted(self._reader.connection.rows(select, targets))
                rows = [(parted[key].entity if key in parted else entity, key) for entity, key in rows]
                rows = [(entity, key) for entity, key in rows if entity in unread and key != entity]
                for entity, key in rows:
                    unread[entity].append(key)
                targets = [key for _, key in rows]
            self._keys |= unread
        return {entity: self._keys[entity] for entity in wanted}

    def find(self, name: str) -> int | None:
        """The entity with this name or alias in scope, whatever its case, accents and punctuation."""
        return self._own_entity(key_of_name(name)) or next(iter(self.namesakes(name)), None)

    def namesakes(self, name: str) -> list[int]:
        """The entities that passages in scope mean by this name: its own, and then the most mentioned."""
        key = key_of_name(name)
        rows = self._reader.connection.rows("SELECT counts FROM names WHERE key = ?", key)
        meant = Counter(meanings_in(rows[0][0]) if rows else {})
        others = {
            found.entity
            for found in self.names(other for other, _ in meant.most_common(_MOST_NAMESAKES)).values()
            if found.is_entity and self._is_called(found.entity, key)
        }
        own = self._own_entity(key)
        ranked = sorted(others - {own}, key=lambda entity: (-self.count(entity), self.name(entity)))
        return [own, *ranked] if own else ranked

    def is_written(self, key: int) -> bool:
        """Whether a passage in scope has the name in this form, or it is what a person has called it."""
        if self._lexicon.scope.is_whole or self._lexicon.holding("names", key):
            return True
        name = self.names([key])[key]
        if key != name.entity and key == key_of_name(name.title):
            return self.is_written(name.entity)
        return self._is_called(name.entity, key)  # A short form is listed under its full one.

    def name(self, entity: int) -> str:
        """Not "Ada King", if in scope she is only ever "Ada"."""
        if self.is_written(entity):
            return self.as_written(entity, self.names([entity])[entity].title)
        return max(self._written(entity), key=len, default="")

    def as_written(self, key: int, usual: str) -> str:
        """Not "Dr Ada King" or "Acme GmbH", if only documents hidden from the user say so much."""
        scope = self._lexicon.scope
        if scope.readable is None or not has_extras(usual):
            return usual
        if (known := ("written", key, usual)) not in scope.memo:
            scope.memo[known] = self._spelling_in_scope(key, usual)
        return str(scope.memo[known])

    def type(self, entity: int) -> str:
        return self.names([entity])[entity].type

    def aliases(self, entity: int) -> list[str]:
        own = key_of_name(self.name(entity))
        return sorted({each for each in self._written(entity) if key_of_name(each) != own})

    def description(self, entity: int) -> str:
        """What a model wrote of it, unless that may draw on passages out of scope."""
        rows = self._reader.connection.rows("SELECT description FROM descriptions WHERE key = ?", entity)
        return str(rows[0][0]) if rows and self._is_all_in_scope(entity) else ""

    def count(self, entity: int) -> int:
        """How many passages in scope mention it."""
        return self._lexicon.count(words.one_of("names", self.keys([entity])[entity]))

    def holders(self, entities: Iterable[int], limit: int = MOST_HOLDERS) -> Array:
        """Rows in scope that mention any of them. Past the limit, those about one are kept."""
        keys = [key for own in self.keys(entities).values() for key in own]
        ranked = words.ranked_by(words.one_of("subjects", keys), words.one_of("names", keys))
        return self._lexicon.best(ranked, limit)

    def links(self, rows: Array) -> tuple[Array, Array]:
        """The links to entities and subjects: each one's place in `rows`, and itself as a `LINK`."""
        own = self._reader.analyses(rows).links
        names = self.names(own.values["key"].tolist())
        links = own.values.copy()
        links["key"] = [names[key].entity for key in own.values["key"].tolist()]
        kept = np.array([names[key].listed for key in own.values["key"].tolist()], bool) | (
            links["about"] > 0
        )
        return own.owners[kept], links[kept].astype(LINK)

    def relationships(self, entities: Sequence[int], limit: int = MOST_HOLDERS) -> list[Relationship]:
        """Those of these entities with others, the strongest first, as up to `limit` passages show them."""
        keys = [key for own in self.keys(entities).values() for key in own]
        columns, condition = "source, target, weight, description", "(source IN ? OR target IN ?)"
        rows = self._reader.select(
            columns, "relationships", self.holders(entities, limit), condition, keys, keys
        )
        names = self.names(key for row in rows for key in row[1:3])
        order = self._reader.structures.keys
        shown = defaultdict(list)
        for row, source, target, weight, description in sorted(
            rows, key=lambda row: (-row[3], order[row[0]])
        ):
            one, other = names[source], names[target]
            if one.is_entity and other.is_entity and one.entity != other.entity:
                pair = frozenset((one.entity, other.entity))
                shown[pair].append((one.entity, other.entity, weight, description, row))
        found = [
            Relationship(
                *own[0][:2],
                round(sum(each[2] for each in own), 6),
                own[0][3] if all(map(self._is_all_in_scope, own[0][:2] if own[0][3] else ())) else "",
                list(dict.fromkeys(each[4] for each in own)),
            )
            for own in shown.values()
        ]
        return sorted(found, key=lambda link: (-link.weight, link.source, link.target))

    def census(self) -> list[tuple[int, str, int]]:
        """Every entity in scope, with its type and about how many passages mention it, the most first."""
        memo = self._lexicon.scope.memo
        if "census" not in memo:
            entities = self._all_entities() if self._lexicon.scope.is_whole else self._entities_in_scope()
            memo["census"] = sorted(entities, key=lambda entity: (-entity[2], entity[0]))
        return memo["census"]  # type: ignore[no-any-return]

    def _all_entities(self) -> list[tuple[int, str, int]]:
        pages = self._reader.connection.pages("key, type, passages", "names", "listed = 1 AND key = entity")
        kinds: dict[str, str] = {}
        return [(key, kinds.setdefault(kind, kind), count) for page in pages for key, kind, count in page]

    def _entities_in_scope(self) -> list[tuple[int, str, int]]:
        rows, counts = np.flatnonzero(self._lexicon.inside), Counter[int]()
        for start in range(0, len(rows), _AT_ONCE):
            found = self._reader.select("links", "analyses", rows[start : start + _AT_ONCE])
            counts.update(np.frombuffer(b"".join(links for _, links in found), LINK)["key"].tolist())
        entities = Counter[tuple[int, str]]()
        select = "SELECT key, entity, type FROM names WHERE listed = 1 AND key IN ?"
        parted = self.parted
        for key, entity, kind in self._reader.connection.rows(select, list(counts)):
            own = parted.get(key)
            entities[(own.entity, own.type) if own else (entity, kind)] += counts[key]
        return [(*entity, count) for entity, count in entities.items()]

    def _written(self, entity: int) -> list[str]:
        names = self.names(self.keys([entity])[entity])
        return [self.as_written(key, name.spelling) for key, name in names.items() if self.is_written(key)]

    def _spelling_in_scope(self, key: int, usual: str) -> str:
        ((counts,),) = self._reader.connection.rows("SELECT counts FROM names WHERE key = ?", key)
        if is_renamed_by_hand(counts):
            return usual
        rows = self.holders([self.names([key])[key].entity], _SPELLINGS_SEEN)
        seen = Counter(
            spelling for _, spelling in self._reader.select("spelling", "mentions", rows, "key = ?", key)
        )
        if usual.casefold() in map(str.casefold, seen):
            return usual
        return max(sorted(seen), key=seen.__getitem__, default=name_key(usual).title())

    def _own_entity(self, key: int) -> int | None:
        found = self.names([key]).get(key)
        is_there = found and found.is_entity and self.is_written(key)
        return found.entity if found and is_there and self.count(found.entity) else None

    def _is_called(self, entity: int, key: int) -> bool:
        """Whether one of its passages in scope has this name."""
        return bool(self._reader.select("key", "mentions", self.holders([entity]), "key = ?", key))

    def _is_all_in_scope(self, entity: int) -> bool:
        query = words.one_of("names", self.keys([entity])[entity])
        return self._lexicon.scope.is_whole or self.count(entity) == self._reader.structures.words.count(
            query
        )

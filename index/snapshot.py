"""One state of an index, open for one search."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import cast

import numpy as np

from ..evidence import Link, Passage
from ..filters import Filters, Permitted, Rights
from .arrays import Array
from .database import Connection, Database
from .entity_graph import EntityGraph
from .lexicon import Lexicon, Scope
from .reader import Analyses, Reader
from .records import TextUnit
from .structures import Structures

_MAIN_ENTITIES = 8
_REMEMBERED_SCOPES = 32


class Index:
    """Passages are known by their rows. It holds a transaction open, so keep it briefly."""

    def __init__(self, structures: Structures, database: Database, connection: Connection) -> None:
        self.structures, self.meta, self.catalog = structures, structures.meta, structures.catalog
        self.passage_count = structures.passage_count
        self.document_numbers = structures.document_numbers
        self.reader = Reader(structures, database, connection)
        self._enter(self._scope(None))

    def within(self, filters: Filters | None) -> "Index":
        """An index that knows only of the passages in scope. Rows keep their numbers."""
        if not filters:
            return self
        scope = self._scope(filters)
        return (
            self._in(scope) if self.lexicon.scope.is_whole else self._narrowed(scope.inside, scope.readable)
        )

    def narrowed(self, allowed: Array) -> "Index":
        return self._narrowed(allowed, None)

    def analyses(self, rows: Array) -> Analyses:
        return self.reader.analyses(rows)

    def units(self, rows: Iterable[int] | Array) -> list[TextUnit]:
        return self.reader.units(rows)

    def in_order(self, rows: Array) -> Array:
        """By their files' names, and then as each file has them. Rows alone go by when they were written."""
        catalog, documents = self.catalog, self.document_numbers[rows]
        if len(rows) * 50 < len(catalog):
            paths = list(map(catalog.path, documents.tolist()))
            return rows[sorted(range(len(rows)), key=lambda at: (paths[at], rows[at]))]
        if "ranks" not in self.structures.memo:
            self.structures.memo["ranks"] = np.argsort(catalog.order)
        return np.asarray(rows[np.lexsort((rows, self.structures.memo["ranks"][documents]))])

    def passage(self, row: int, score: float = 0.0, via: Link | None = None) -> Passage:
        return next(self.passages([row])).model_copy(update={"score": score, "via": via})

    def passages(self, rows: Iterable[int] | Array) -> Iterator[Passage]:
        rows = np.fromiter(rows, np.int64)
        links = self.analyses(rows).links
        names = self.graph.names(links.values["key"].tolist())
        scope = self.lexicon.scope
        is_all = scope.passage_count == (scope.readable or self).passage_count  # All that its user may read.
        for at, unit in enumerate(self.units(rows)):
            own = {key: names[key] for key in links[at]["key"].tolist() if names[key].is_entity}
            # Out of scope may be all that tells whose alias a name is.
            titles = {
                name.entity: (name.entity, name.title)
                if name.entity in own or (is_all and self.graph.is_written(name.entity))
                else (key, name.spelling)
                for key, name in own.items()
            }
            yield Passage(
                passage_id=unit.id,
                document=unit.document,
                location=unit.location,
                title=unit.title,
                text=unit.text,
                date=self.catalog.date(self.document_numbers[rows[at]]),
                entities=[self.graph.as_written(*each) for each in list(titles.values())[:_MAIN_ENTITIES]],
            )

    def passage_id(self, row: int) -> str:
        return self.units([row])[0].id

    def passage_row(self, passage_id: str) -> int | None:
        """None for a passage that is gone, or out of scope."""
        storable = passage_id.encode(errors="replace").decode()
        found = self.reader.connection.rows("SELECT number FROM passages WHERE id = ?", storable)
        rows = self.structures.rows_of(np.array([number for (number,) in found], np.int64))
        return next((int(row) for row in rows if self.lexicon.inside[row]), None)

    def _scope(self, filters: Filters | None) -> Scope:
        if (scope_of := self.structures.memo.get("scopes")) is None:
            # Threads share the cache. It is the structures' own, so it must not keep them alive.
            scope_of = self.structures.memo.setdefault("scopes", _scopes(weakref.proxy(self.structures)))
        return cast(Scope, scope_of(filters))

    def _narrowed(self, allowed: Array, readable: Scope | None) -> "Index":
        own = self.lexicon.scope
        return self._in(Scope(self.structures, allowed & own.inside, readable or own.readable))

    def _in(self, scope: Scope) -> "Index":
        if scope.passage_count == self.lexicon.passage_count:
            return self
        part = copy(self)
        part._enter(scope)
        return part

    def _enter(self, scope: Scope) -> None:
        self.lexicon = Lexicon(self.reader, scope)
        self.graph = EntityGraph(self.reader, self.lexicon)


def _scopes(structures: Structures) -> Callable[[Filters | None], Scope]:
    def passages(filters: Filters | None) -> Array | None:
        chosen = structures.catalog.select(filters)
        return None if chosen is None else np.repeat(chosen, structures.catalog.sizes)

    @lru_cache(_REMEMBERED_SCOPES)
    def readable(rights: tuple[Rights, ...]) -> Scope:
        return Scope(structures, passages(Permitted(rights=rights)))

    @lru_cache(_REMEMBERED_SCOPES)
    def scope(filters: Filters | None) -> Scope:
        return Scope(
            structures,
            passages(filters),
            readable(filters.rights) if isinstance(filters, Permitted) else None,
        )

    return scope

"""The part of the map that someone is looking at. Its size does not depend on the map's."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from ...errors import InputError
from ...filters import Filters
from ...index.arrays import Array, run_starts
from ...index.snapshot import Index
from ...language.terms import fold
from ..near_names import near_names
from .entity_map import EntityMap, entity_map, held_map
from .layout import radius

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_LINKS_EACH = 3
_MOST_COMMUNITIES = 40
_MAJOR = 30  # Entities.
_LEADING_NAMES = 3


class MappedEntity(BaseModel):
    name: str
    type: str
    mentions: int = Field(description="How many passages mention it.")
    community: int | None = Field(description="Null for a minor one, of which there may be thousands.")
    x: float
    y: float
    radius: float = Field(description="The room that it has to itself.")


class Community(BaseModel):
    number: int = Field(description="The most mentioned is 0.")
    names: list[str] = Field(description="Of its most mentioned entities.")
    entities: int
    box: Box


class MapView(BaseModel):
    entities: list[MappedEntity] = Field(description="The most mentioned, or the closest, first.")
    named: int = Field(description="How many of them, at the start, are those that were asked for by name.")
    links: list[tuple[int, int, float]] = Field(
        description="The strongest among `entities`: the places of both ends in that list, and a weight."
    )
    total: int = Field(description="How many entities match, shown or not.")
    communities: list[Community] = Field(description="The largest of the whole map.")
    types: dict[str, int] = Field(description="Every type of the whole map, with its number of entities.")
    box: Box = Field(description="Of the whole map: left, top, right and bottom.")
    version: str = Field(description="Places and communities hold for as long as this stays the same.")
    typing: float | None = Field(
        None, description="While the entity model is at work, the share that is done."
    )
    notices: list[str] = []


def view_map(
    index: Index,
    limit: int,
    *,
    box: Sequence[float] | None = None,
    types: Sequence[str] = (),
    search: str = "",
    names: Sequence[str] = (),
    neighbours: bool = False,
    held: dict[bytes, EntityMap] | None = None,
    filters: Filters | None = None,
) -> MapView:
    """`names` are shown whatever their type and place. The other arguments narrow the rest."""
    index = index.within(filters)
    whole = entity_map(index) if held is None else held_map(index, held)
    named = _ranks(index, whole, names)
    if names:
        found = _neighbours(whole, named) if neighbours else named[:0]
    else:
        found = _matches(index, whole, search) if search.strip() else np.arange(len(whole.names))
    if box:
        left, top, right, bottom = box
        if left > right or top > bottom:
            raise InputError("The box is inside out. Give its left, top, right and bottom, in that order.")
        x, y = whole.places.real[found], whole.places.imag[found]
        found = found[(x >= left) & (x <= right) & (y >= top) & (y <= bottom)]
    if types:
        wanted = {kind.strip().casefold() for kind in types}
        found = found[
            np.isin(whole.types[found], [kind for kind in whole.type_counts if kind.casefold() in wanted])
        ]
    shown = np.append(named, found)[:limit]
    return MapView(
        entities=_entities(whole, shown),
        named=min(len(named), limit),
        links=_links(whole, shown, len(named)),
        total=len(named) + len(found),
        communities=_communities(whole),
        types=whole.type_counts,
        box=_box(whole, np.arange(len(whole.names))),
        version=whole.version,
        notices=index.catalog.notices(filters),
    )


def _ranks(index: Index, whole: EntityMap, names: Sequence[str]) -> Array:
    keys = dict.fromkeys(filter(None, map(index.graph.find, names)))
    return np.array([rank for key in keys for rank in np.flatnonzero(whole.keys == key)], np.int64)


def _neighbours(whole: EntityMap, named: Array) -> Array:
    """They take turns, each with its closest first, so that a hub does not crowd out the others'."""
    source, target, _ = whole.links
    own = [(source + target - rank)[(source == rank) | (target == rank)] for rank in named]
    turns = np.concatenate([named[:0], *(np.arange(len(each)) for each in own)])
    found = np.concatenate([named[:0], *own])[np.argsort(turns, kind="stable")]
    found = found[np.sort(np.unique(found, return_index=True)[1])]
    return np.asarray(found[~np.isin(found, named)])


def _matches(index: Index, whole: EntityMap, search: str) -> Array:
    """The entity of that name or alias, and those whose names hold every word; or else names like it."""
    holds = np.ones(len(whole.names), bool)
    for word in set(fold(search).split()):
        holds &= np.asarray(pc.match_substring(whole.folded_names, word))
    exact = _ranks(index, whole, [search])
    holds[exact] = False
    found = np.append(exact, np.flatnonzero(holds))
    return found if len(found) else _ranks(index, whole, near_names(index, search))


def _entities(whole: EntityMap, ranks: Array) -> list[MappedEntity]:
    sizes, rooms = np.bincount(whole.communities), radius(whole.mentions[ranks]).round(2).tolist()
    return [
        MappedEntity(
            name=whole.names[rank],
            type=whole.types[rank],
            mentions=whole.mentions[rank],
            community=community if community < _MOST_COMMUNITIES or sizes[community] >= _MAJOR else None,
            x=whole.places[rank].real,
            y=whole.places[rank].imag,
            radius=room,
        )
        for rank, community, room in zip(ranks.tolist(), whole.communities[ranks], rooms, strict=True)
    ]


def _links(whole: EntityMap, shown: Array, named: int) -> list[tuple[int, int, float]]:
    """Each entity's strongest few, and all those of the first `named`."""
    place = np.full(len(whole.names), -1)
    place[shown] = np.arange(len(shown))
    ends = np.column_stack([place[whole.links.source], place[whole.links.target]])
    among = np.flatnonzero((ends[:, 0] >= 0) & (ends[:, 1] >= 0))
    owners = ends[among].ravel()
    order = np.argsort(owners, kind="stable")
    starts = run_starts(owners[order])
    turn = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    kept = among[np.unique(order[(turn < _LINKS_EACH) | (owners[order] < named)] // 2)]
    return list(zip(*ends[kept].T.tolist(), whole.links.weight[kept].round(2).tolist(), strict=True))


def _communities(whole: EntityMap) -> list[Community]:
    members = (np.flatnonzero(whole.communities == number) for number in range(_MOST_COMMUNITIES))
    return [
        Community(
            number=number,
            names=[whole.names[rank] for rank in own[:_LEADING_NAMES]],
            entities=len(own),
            box=_box(whole, own),
        )
        for number, own in enumerate(members)
        if len(own) > 1
    ]


def _box(whole: EntityMap, ranks: Array) -> Box:
    if not len(ranks):
        return 0, 0, 0, 0
    x, y = whole.places.real[ranks], whole.places.imag[ranks]
    return x.min(), y.min(), x.max(), y.max()

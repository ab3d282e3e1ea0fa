"""Looking up entities, passages and paths by name or id. A name is text, never a pattern."""

from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from ..errors import InputError
from ..evidence import Passage
from ..filters import Filters
from ..index.arrays import Array, best_of_each, top
from ..index.snapshot import Index
from .facts import entity_description, entity_facts, relationship_evidence
from .scope import scope_notices, within

PROFILE_RELATIONSHIPS = 15
PROFILE_PASSAGES = 5
PROFILE_FACTS = 6
MAX_PATH_STEPS = 8


class Entity(BaseModel):
    name: str
    type: str
    description: str
    mentions: int = Field(description="How many passages mention it.")


class Relationship(BaseModel):
    source: str
    target: str
    description: str
    passage_id: str | None = Field(description="A passage that shows it.")
    document: str | None = Field(None, description="That passage's document.")


class Fact(BaseModel):
    text: str = Field(description="A sentence on the entity, in the passage's own words.")
    passage_id: str
    document: str
    location: str


class _Found(BaseModel):
    notices: list[str] = Field([], description="What the user should know, such as a filter with no match.")


class EntityList(_Found):
    entities: list[Entity]
    total: int = Field(description="How many entities of the type there are in all.")
    types: dict[str, int] = Field(description="Every type in the index, with its number of entities.")


class EntityProfile(_Found):
    found: bool
    entity: Entity | None = None
    aliases: list[str] = []
    facts: list[Fact] = Field([], description="Those that best introduce it first.")
    relationships: list[Relationship] = Field([], description="The strongest first.")
    sources: list[Passage] = Field([], description="Some of its passages; `entity.mentions` counts all.")
    near_matches: list[str] = Field([], description="Names to try, when this one was not found.")


class PassageInPlace(_Found):
    sources: list[Passage] = Field(description="The one passage.")
    previous_id: str | None
    next_id: str | None
    offset: int = Field(0, description="Its place in its document, as `read_document` counts.")


class EntityPath(_Found):
    found: bool
    path: list[str] = Field([], description="The entities' names, from source to target.")
    relationships: list[Relationship] = Field([], description="One for each step.")
    sources: list[Passage] = []
    near_matches: dict[str, list[str]] = Field({}, description="Each unknown name, with names to try.")


def list_entities(
    index: Index, entity_type: str | None = None, limit: int = 20, *, filters: Filters | None = None
) -> EntityList:
    """The most often mentioned entities. A type may be given in any case; an unknown one matches none."""
    index = within(index, filters)
    kinds, listed = pc.dictionary_encode(index.graph.types), index.graph.listed
    names, kind = kinds.dictionary.to_pylist(), np.from_dlpack(kinds.indices)[listed]
    wanted = (entity_type or "").strip().casefold()
    rows = listed[np.isin(kind, [n for n, name in enumerate(names) if wanted in ("", name.casefold())])]
    counts = np.bincount(kind, minlength=len(names))
    return EntityList(
        entities=[_entity(index, row) for row in rows[top(index.graph.passages.sizes[rows], limit)].tolist()],
        total=len(rows),
        types={names[n]: int(counts[n]) for n in top(counts, len(names)) if counts[n]},
        notices=scope_notices(index, filters),
    )


def get_entity(
    index: Index, name: str, *, filters: Filters | None = None, offset: int = 0, limit: int = PROFILE_PASSAGES
) -> EntityProfile:
    """`offset` and `limit` choose among its passages, of which those about it come first."""
    index = within(index, filters)
    graph = index.graph
    row = graph.find(_checked(name))
    if row is None:
        return EntityProfile(
            found=False, near_matches=graph.near(name), notices=scope_notices(index, filters)
        )
    return EntityProfile(
        found=True,
        entity=_entity(index, row),
        aliases=graph.aliases(row),
        facts=[
            Fact(text=text, **passage.model_dump(include={"passage_id", "document", "location"}))
            for text, passage in entity_facts(index, row, PROFILE_FACTS)
        ],
        relationships=[_relationship(index, edge) for edge in graph.edges[row][:PROFILE_RELATIONSHIPS]],
        sources=_passages(index, graph.passages[row][offset : offset + limit]),
    )


def get_passage(index: Index, passage_id: str, *, filters: Filters | None = None) -> PassageInPlace:
    index = within(index, filters)
    row, inside = index.passage_row(passage_id.strip()), index.lexicon.inside
    if row is None or not inside[row]:
        scope = f" in scope{filters.aside}" if filters and filters.aside else ""
        raise InputError(f"There is no passage {passage_id!r}{scope}. Use a passage_id from a new search.")
    follows = row > 0 and index.continues[row - 1] and inside[row - 1]
    goes_on = row + 1 < index.passage_count and index.continues[row] and inside[row + 1]
    return PassageInPlace(
        sources=[index.passage(row)],
        previous_id=index.passage_id(row - 1) if follows else None,
        next_id=index.passage_id(row + 1) if goes_on else None,
        offset=int(np.count_nonzero(index.document_numbers[:row] == index.document_numbers[row])),
    )


def find_path(index: Index, source: str, target: str, *, filters: Filters | None = None) -> EntityPath:
    """The shortest chain of relationships; of several, the one through the least common entities."""
    index = within(index, filters)
    graph = index.graph
    start, goal = graph.find(_checked(source)), graph.find(_checked(target))
    if start is None or goal is None:
        unknown = [name for name, row in ((source, start), (target, goal)) if row is None]
        near = {name: graph.near(name) for name in unknown}
        return EntityPath(found=False, near_matches=near, notices=scope_notices(index, filters))
    came_from, came_by = _breadth_first(index, start, goal)
    if came_from[goal] < 0:
        return EntityPath(found=False)
    rows = [goal]
    while rows[0] != start:
        rows.insert(0, int(came_from[rows[0]]))
    steps = [_relationship(index, edge) for edge in came_by[rows[1:]]]
    shown_in = (index.passage_row(step.passage_id) for step in steps if step.passage_id)
    return EntityPath(
        found=True,
        path=[graph.name(row) for row in rows],
        relationships=steps,
        sources=_passages(index, (row for row in shown_in if row is not None)),
    )


def _breadth_first(index: Index, start: int, goal: int) -> tuple[Array, Array]:
    """For each entity reached, the entity before it and the relationship between them; else -1."""
    graph = index.graph
    came_from, came_by = np.full((2, graph.entity_count), -1)
    came_from[start] = start
    frontier, cost = np.array([start]), np.zeros(1)
    for _ in range(MAX_PATH_STEPS):
        if came_from[goal] >= 0 or not len(frontier):
            break
        origin, reached = graph.neighbours.take(frontier)
        new = np.flatnonzero(came_from[reached] < 0)
        best = new[best_of_each(reached[new], -cost[origin[new]])]
        came_from[reached[best]] = frontier[origin[best]]
        came_by[reached[best]] = graph.edges.take(frontier)[1][best]
        frontier = reached[best]
        cost = cost[origin[best]] + np.log1p(graph.passages.sizes[frontier])
    return came_from, came_by


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("The name is empty. Give an entity's name; list_entities shows some.")
    return name


def _entity(index: Index, row: int) -> Entity:
    graph = index.graph
    return Entity(
        name=graph.name(row),
        type=graph.type(row),
        description=entity_description(index, row),
        mentions=len(graph.passages[row]),
    )


def _relationship(index: Index, row: int) -> Relationship:
    link = index.graph.relationship(int(row))
    description, passage_id = relationship_evidence(index, link)
    shown_in = index.passage_row(passage_id) if passage_id else None
    return Relationship(
        source=index.graph.name(link.source),
        target=index.graph.name(link.target),
        description=description,
        passage_id=passage_id,
        document=None if shown_in is None else index.passage(shown_in).document,
    )


def _passages(index: Index, rows: Iterable[int]) -> list[Passage]:
    return [index.passage(row) for row in dict.fromkeys(map(int, rows))]

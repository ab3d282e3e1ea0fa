"""Looking up entities, passages and paths by name or id. A name is text, never a pattern."""

from collections import Counter

from pydantic import BaseModel, Field

from ..errors import InputError
from ..evidence import Passage
from ..filters import Filters
from ..index import entity_graph
from ..index.names import UNTYPED
from ..index.snapshot import Index
from .chains import shortest_chain
from .facts import entity_description, entity_facts, entity_passages, relationship_evidence
from .near_names import entities_named, near_names

PROFILE_RELATIONSHIPS = 15
PROFILE_PASSAGES = 5
PROFILE_FACTS = 6
PROFILE_NAMESAKES = 10


class Entity(BaseModel):
    name: str
    type: str
    description: str
    mentions: int = Field(description="How many passages mention it.")


class Relationship(BaseModel):
    source: str
    target: str
    description: str
    quote: str = Field("", description="The words that show it, as the passage has them.")
    passage_id: str | None = Field(description="A passage that shows it.")
    document: str | None = Field(None, description="That passage's document.")


class Fact(BaseModel):
    text: str = Field(description="The passage's own words, with any heading or column names that they need.")
    quote: str = Field("", description="Those words as the passage has them.")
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
    namesakes: list[Entity] = Field([], description="Other entities that go by the name asked for.")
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
    index: Index,
    entity_type: str | None = None,
    limit: int = 20,
    *,
    search: str = "",
    filters: Filters | None = None,
) -> EntityList:
    """The most often mentioned entities. A type may be given in any case; an unknown one matches none.

    With `search`, only those with a name that holds each of its words.
    """
    index = index.within(filters)
    census, wanted = index.graph.census(), (entity_type or "").strip().casefold()
    entities = [entity for entity, kind, _ in census if wanted in ("", kind.casefold())]
    if search.strip():
        entities = list(filter(entities_named(index, search).__contains__, entities))
    types = Counter(kind for _, kind, _ in census)
    untyped = f"{types[UNTYPED]:,} entities have no type yet, and are listed only when no type is given."
    return EntityList(
        entities=sorted(
            (_entity(index, entity) for entity in entities[:limit]),
            key=lambda each: (-each.mentions, each.name),
        ),
        total=len(entities),
        types=dict(sorted(types.items(), key=lambda pair: (-pair[1], pair[0]))),
        notices=index.catalog.notices(filters)
        + [untyped] * (wanted not in ("", "untyped") and UNTYPED in types),
    )


def get_entity(
    index: Index, name: str, *, filters: Filters | None = None, offset: int = 0, limit: int = PROFILE_PASSAGES
) -> EntityProfile:
    """`offset` and `limit` choose among its passages, of which those about it come first."""
    index = index.within(filters)
    graph = index.graph
    entity = graph.find(_checked(name))
    if entity is None:
        return EntityProfile(
            found=False, near_matches=near_names(index, name), notices=index.catalog.notices(filters)
        )
    return EntityProfile(
        found=True,
        entity=_entity(index, entity),
        aliases=graph.aliases(entity),
        namesakes=[_entity(index, other) for other in graph.namesakes(name)[1:][:PROFILE_NAMESAKES]],
        facts=[
            Fact(**fact._asdict(), **passage.model_dump(include={"passage_id", "document", "location"}))
            for fact, passage in entity_facts(index, entity, PROFILE_FACTS)
        ],
        relationships=[
            _relationship(index, link) for link in graph.relationships([entity])[:PROFILE_RELATIONSHIPS]
        ],
        sources=list(index.passages(entity_passages(index, entity, offset + limit)[0][offset:])),
    )


def get_passage(index: Index, passage_id: str, *, filters: Filters | None = None) -> PassageInPlace:
    index = index.within(filters)
    row, inside = index.passage_row(passage_id.strip()), index.lexicon.inside
    if row is None:
        scope = filters.aside if filters else ""
        raise InputError(f"There is no passage {passage_id!r}{scope}. Use a passage_id from a new search.")
    follows = row > 0 and index.structures.continues[row - 1] and inside[row - 1]
    goes_on = row + 1 < index.passage_count and index.structures.continues[row] and inside[row + 1]
    return PassageInPlace(
        sources=[index.passage(row)],
        offset=row - int(index.catalog.starts[index.document_numbers[row]]),
        previous_id=index.passage_id(row - 1) if follows else None,
        next_id=index.passage_id(row + 1) if goes_on else None,
    )


def find_path(index: Index, source: str, target: str, *, filters: Filters | None = None) -> EntityPath:
    """The shortest chain of relationships; of several, the one through the least common entities."""
    index = index.within(filters)
    graph = index.graph
    start, goal = graph.find(_checked(source)), graph.find(_checked(target))
    if start is None or goal is None:
        unknown = [name for name, entity in ((source, start), (target, goal)) if entity is None]
        near = {name: near_names(index, name) for name in unknown}
        return EntityPath(found=False, near_matches=near, notices=index.catalog.notices(filters))
    if (chain := shortest_chain(index, start, goal)) is None:
        return EntityPath(found=False)
    entities, links = chain
    steps = [_relationship(index, link) for link in links]
    shown_in = dict.fromkeys(index.passage_row(step.passage_id or "") for step in steps)
    return EntityPath(
        found=True,
        path=list(map(graph.name, entities)),
        relationships=steps,
        sources=list(index.passages(row for row in shown_in if row is not None)),
    )


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("The name is empty. Give an entity's name; list_entities shows some.")
    return name


def _entity(index: Index, entity: int) -> Entity:
    graph = index.graph
    return Entity(
        name=graph.name(entity),
        type=graph.type(entity),
        description=entity_description(index, entity),
        mentions=graph.count(entity),
    )


def _relationship(index: Index, link: entity_graph.Relationship) -> Relationship:
    (description, quote), row = relationship_evidence(index, link)
    (unit,) = index.units([row])
    return Relationship(
        source=index.graph.name(link.source),
        target=index.graph.name(link.target),
        description=description,
        quote=quote,
        passage_id=unit.id,
        document=unit.document,
    )

"""Making and undoing people's corrections of entities."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...errors import InputError
from ...index import words
from ...index.corrections import (
    Action,
    Correction,
    UnknownCorrection,
    is_in,
    last_correction,
    stored_corrections,
)
from ...index.keys import key_of_name
from ...index.names import meanings_in
from ...index.namesakes import BY_HAND, JOINED, SHARED, Graph, split_by_hand, split_keys, without_meanings
from ...index.records import no_progress
from ...index.snapshot import Index
from ...index.store import Store
from ...index.writer import Writer, writing
from .candidates import MAX_NAME_CHARS

_TYPE = re.compile(r"[^\W\d_][\w -]{0,39}")


def correct(
    store: Store, current: Callable[[], Index], action: Action, name: str, to: str, documents: Sequence[str]
) -> Correction:
    with _changing(store, current) as (index, writer):
        correction = _checked(
            index, last_correction(writer.connection) + 1, action, name, " ".join(to.split()), documents
        )
        _apply(index, writer, correction, 1)
    return correction


def undo(store: Store, current: Callable[[], Index], number: int | None) -> Correction:
    """The one with this number, or else the latest."""
    with _changing(store, current) as (index, writer):
        found = [each for each in stored_corrections(writer.connection) if number in (None, each.number)]
        if not found:
            raise UnknownCorrection(
                f"There is no correction {'to undo' if number is None else number}. "
                "`graphcrew entities corrections` lists those in force."
            )
        _apply(index, writer, found[-1], -1)
    return found[-1]


@contextmanager
def _changing(store: Store, current: Callable[[], Index]) -> Iterator[tuple[Index, Writer]]:
    if not store.database.is_writable:
        raise InputError(f"The index in {store} is read-only, so its entities cannot be corrected.")
    with store.locked(no_progress):
        index = current()
        with writing(store) as writer:
            yield index, writer


def _apply(index: Index, writer: Writer, correction: Correction, sign: int) -> None:
    writer.put_correction(correction, sign)
    writer.meta.unclustered += writer.meta.origin.method == "fast"
    if correction.action != "split":
        return
    keys = split_keys(correction)

    def change(document: str, graph: Graph) -> Graph:
        if not correction.covers(document):
            return graph
        splits = [split for split in writer.splits if split.covers(document)]
        return split_by_hand(without_meanings(graph, keys, (BY_HAND, JOINED, SHARED)), splits)

    stored = writer.connection.rows("SELECT counts FROM names WHERE key IN ?", keys)
    meant = [key for (counts,) in stored for key in meanings_in(counts)]
    rows = index.lexicon.best(words.one_of("names", keys + meant), index.passage_count)
    writer.revise(index.structures.numbers[rows].tolist(), change)


def _checked(
    index: Index, number: int, action: Action, name: str, to: str, places: Sequence[str]
) -> Correction:
    graph = index.graph
    entity = (action == "retype" and _left_out(index, name)) or _entity(index, name, action != "split")
    title = graph.name(entity)
    if places and action != "split":
        raise InputError("Only a split takes documents. Leave them out.")
    if action == "split":
        return _split(index, number, name, entity, to, places)
    if action == "merge":
        if (other := _entity(index, to)) == entity:
            raise InputError(f"{name!r} and {to!r} are one entity already: {title}.")
        to = graph.names([other])[other].spelling
    elif action == "rename":
        _check_title(to)
        taken = graph.names([key_of_name(to)]).get(key_of_name(to))
        if taken and taken.is_entity and taken.entity != entity:
            raise InputError(f"There is an entity {to!r} already. Merge the two, or choose another name.")
    elif action == "retype":
        if not _TYPE.fullmatch(to):
            raise InputError(f"{to!r:.60} is no type. Give a word such as PERSON, ORGANIZATION or PRODUCT.")
        to = to.upper()
    else:
        to = ""
    return Correction(number=number, action=action, name=graph.names([entity])[entity].spelling, to=to)


def _split(index: Index, number: int, name: str, entity: int, to: str, places: Sequence[str]) -> Correction:
    graph, key = index.graph, key_of_name(name)
    spelling, title = graph.names([key])[key].spelling, graph.name(entity)
    if not places:
        if key in (entity, key_of_name(title)) or to:
            raise InputError(
                f"Say in which files or folders {spelling} is another thing, as with --in FOLDER. "
                "Only an alias is split off without."
            )
        return Correction(number=number, action="split", name=spelling, to=spelling)
    places = list(dict.fromkeys(place.removeprefix("./").strip("/") for place in places))
    rows = graph.holders(graph.namesakes(name), index.passage_count)
    documents = sorted(set(map(index.catalog.name, set(index.document_numbers[rows].tolist()))))
    for place in places:
        if not any(is_in(document, place) for document in documents):
            raise InputError(
                f"Nothing in {place!r:.200} mentions {spelling}. Give a file or folder that does, "
                f"such as {documents[0]}."
            )
    to = to or f"{spelling} ({places[0].rpartition('/')[2].partition('.')[0]})"
    _check_title(to)
    own = graph.names(graph.keys([entity])[entity]).values() if key == entity else ()
    if key_of_name(to) in (key, *(key_of_name(each.spelling) for each in own)):
        raise InputError(f"{to!r} is a name of {title}. Give the other thing a name of its own.")
    aliases = sorted({each.spelling for each in own if key_of_name(each.spelling) != key})
    return Correction(number=number, action="split", name=spelling, to=to, aliases=aliases, documents=places)


def _left_out(index: Index, name: str) -> int:
    """A name that the documents have, but that the rules or the model took for none; or 0."""
    graph, key = index.graph, key_of_name(name[: 2 * MAX_NAME_CHARS])
    found = graph.names([key]).get(key)
    if not found or not found.passages or graph.namesakes(name):
        return 0
    for each in stored_corrections(index.reader.connection):
        if each.action == "hide" and key_of_name(each.name) == found.entity:
            raise InputError(f"{each.name} is hidden. Undo that first: graphcrew entities undo {each.number}")
    return found.entity


def _entity(index: Index, name: str, is_exact: bool = True) -> int:
    graph = index.graph
    found = graph.namesakes(name[: 2 * MAX_NAME_CHARS])
    if not found:
        raise InputError(f"There is no entity {name!r:.100}. Look for it: graphcrew entities list WORDS")
    if is_exact and len(found) > 1 and graph.names([key_of_name(name)])[key_of_name(name)].entity != found[0]:
        raise InputError(f"{name!r} is several entities. Name one: {'; '.join(map(graph.name, found))}.")
    return found[0]


def _check_title(title: str) -> None:
    if not key_of_name(title) or len(title) > MAX_NAME_CHARS or not title.isprintable():
        raise InputError(f"{title!r:.60} is no name. Give one of at most {MAX_NAME_CHARS} plain characters.")

"""New generations that need no source: after documents are added or deleted, or files are damaged."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import InputError
from ..index.generation import Generation, last_generation
from ..index.records import Document, Progress
from ..index.store import DamagedIndexError, Manifest, Origin, Store
from ..index.tables import SCHEMAS, read_tables, stored_documents
from . import parser_cache
from .added import load_added, save_added, with_added
from .assemble import write_fast_index, write_search_structures
from .graph import analysis
from .parser_cache import Reading, stored_reading
from .sources import Sources

_TABLES = [f"{name}.parquet" for name in SCHEMAS]


def publish_fast(
    store: Store,
    reading: Reading,
    added: Sequence[Document],
    origin: Origin,
    previous: Generation | None,
    progress: Progress,
) -> Manifest:
    """Call it inside `store.writing`."""
    folder = store.new_generation()
    # With no checksum, damage to an earlier analysis would be carried on unseen.
    is_sound = previous and previous.has(analysis.FILE) and previous.manifest.checksums
    earlier = previous.folder if previous and is_sound else None
    write_fast_index(with_added(reading.documents, added), folder, earlier, progress)
    reading.save(folder)
    save_added(added, folder)
    return store.publish(folder, origin, reading.reader)


def change_added(
    store: Store, add: Sequence[Document], remove: Collection[str], progress: Progress
) -> list[str]:
    """Make the index if it is new. Returns the names that were removed."""
    with store.writing(progress):
        previous = last_generation(store)
        origin = previous.manifest.origin if previous else Origin(method="fast", source="")
        if origin.method != "fast":
            raise InputError(
                "A model built this index, so documents can't be added to it or deleted one by one. "
                "Change the files in its folder and index it again, or use another index."
            )
        reading = _reading_of(previous) if previous else Reading()
        before = {document.name: document for document in load_added(previous)}
        of_files = {name for each in reading.documents for name in (each.name, each.file)} - before.keys()
        for name in of_files.intersection(remove):
            raise InputError(
                f"{name} is a file of the indexed folder, so the next update would bring it back. "
                "Remove the file, or exclude it. Nothing was deleted."
            )
        after = {name: each for name, each in before.items() if name not in remove}
        after |= {document.name: document for document in add}
        if previous is None or previous.damaged or after != before:
            publish_fast(store, reading, [after[name] for name in sorted(after)], origin, previous, progress)
        return [name for name in before if name in remove]


def can_repair(generation: Generation) -> bool:
    if generation.manifest.origin.method == "fast":
        return generation.has(parser_cache.FILE) or generation.has("documents.parquet", "text_units.parquet")
    return generation.has(*_TABLES)


def repair(store: Store, progress: Progress) -> None:
    """Make damaged files again from those that are whole. No model is called."""
    with store.writing(progress):
        previous = last_generation(store, thorough=True)
        if previous is None or not can_repair(previous):
            raise DamagedIndexError(store.folder)
        if not previous.damaged:
            return
        origin = previous.manifest.origin
        if origin.method == "fast":
            publish_fast(store, _reading_of(previous), load_added(previous), origin, previous, progress)
            return
        folder = store.new_generation()
        for name in _TABLES:
            shutil.copyfile(previous.folder / name, folder / name)
        write_search_structures(read_tables(folder), folder, progress)
        _carry_on(previous, folder)
        store.publish(folder, origin, previous.manifest.reader)


def _carry_on(previous: Generation, folder: Path) -> None:
    (stored_reading(previous) or Reading(Sources.load(previous.folder))).save(folder)
    save_added(load_added(previous), folder)


def _reading_of(generation: Generation) -> Reading:
    if reading := stored_reading(generation):
        return reading
    if not generation.has("documents.parquet", "text_units.parquet"):
        raise DamagedIndexError(generation.folder.parent, generation.damaged)
    documents = [each for each in stored_documents(generation.folder) if each.file]
    return Reading(Sources.load(generation.folder), documents, reader=generation.manifest.reader)

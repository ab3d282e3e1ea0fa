"""Making an index that Microsoft GraphRAG built searchable."""

from pathlib import Path

from ..errors import InputError
from ..index.generation import last_generation
from ..index.records import Progress
from ..index.store import Origin, Store


def adopt_foreign(path: Path, home: Path, progress: Progress) -> Store:
    """Our search structures for someone else's tables, kept in the home so theirs is never written to."""
    from .foreign import find_foreign, foreign_fingerprint, read_foreign

    tables_folder = find_foreign(path) if path.is_dir() else None
    if tables_folder is None:
        raise InputError(
            f"There is no index in {path}. Build one with `graphcrew index PATH --index {path}`, "
            "or give a folder of documents as --docs PATH."
        )
    store = Store.under(home / "foreign", tables_folder)
    origin = Origin(
        method="foreign", source=str(tables_folder.resolve()), fingerprint=foreign_fingerprint(tables_folder)
    )
    if _holds(store, origin):
        return store

    from ..index.tables import write_tables
    from ..ingest.assemble import write_search_structures

    tables = read_foreign(tables_folder)
    with store.writing(progress):
        if not _holds(store, origin):
            generation = store.new_generation()
            write_tables(tables, generation)
            write_search_structures(tables, generation, progress)
            store.publish(generation, origin)
    return store


def _holds(store: Store, origin: Origin) -> bool:
    generation = last_generation(store)
    return generation is not None and generation.manifest.origin == origin and not generation.damaged

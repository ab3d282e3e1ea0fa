"""Making an index that Microsoft GraphRAG built searchable."""

from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..index.database import DamagedIndexError
from ..index.records import File, Origin, Progress
from ..index.store import Store, adopt_draft, drafting
from ..index.stored import check
from ..index.writer import writing
from ..ingest.updating import Parsed


def foreign_store(path: Path, home: Path) -> Store:
    """Where our copy of someone else's tables is kept: in the home, so that theirs is never written to."""
    from .foreign import find_foreign

    tables_folder = find_foreign(path) if path.is_dir() else None
    if tables_folder is None:
        raise InputError(
            f"There is no index in {path}. Build one with `graphcrew index PATH --index {path}`, "
            "or give a folder of documents as --docs PATH."
        )
    return Store(Store.under(home / "foreign", tables_folder).place, home)


def adopt_foreign(store: Store, path: Path, progress: Progress, thorough: bool = False) -> None:
    """Copy the tables again if they have changed, or if our copy is damaged."""
    from .foreign import find_foreign, foreign_fingerprint, read_foreign

    folder = find_foreign(path)
    assert folder is not None
    origin = Origin(
        method="foreign", sources=[str(folder.resolve())], fingerprint=foreign_fingerprint(folder)
    )
    if _holds(store, origin, thorough):
        return
    from .importing import documents_in, put_model_built

    tables = read_foreign(folder)
    with store.locked(progress):
        if _holds(store, origin, thorough):
            return
        with drafting(store) as draft:
            with writing(draft) as writer:
                writer.meta.origin = origin
                with suppress(DamagedIndexError), store.database.reading() as old:
                    writer.meta.embedders = store.meta(old).embedders
                    writer.keep_vectors(old.rows("SELECT embedder, key, vector FROM vectors"))
                progress("Reading GraphRAG's tables", 0, 1)
                documents = documents_in(tables.documents, tables.text_units)
                put_model_built(writer, [Parsed(File(""), documents, None)], tables)
            adopt_draft(store, draft)
            progress("Reading GraphRAG's tables", 1, 1)
        for aside in store.local.glob("damaged-*"):
            aside.unlink()


def _holds(store: Store, origin: Origin, thorough: bool) -> bool:
    with suppress(DamagedIndexError):
        if thorough:
            check(store)
        return store.is_built() and store.meta().origin == origin
    return False

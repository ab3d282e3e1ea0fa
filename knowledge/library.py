"""Opening whichever index the settings name, and following it as it is rebuilt."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..settings import Settings
from .build import IndexSummary, index_command, refresh_index
from .index import Index
from .records import Progress, no_progress
from .store import DamagedIndexError, Manifest, Origin, Store, last_built, remember_last_built


class Library:
    """The newest finished generation of one index. `notices` are lines that its user should see."""

    def __init__(self, store: Store, notices: Sequence[str] = ()) -> None:
        self.folder = store.folder
        self.notices = list(notices)
        self._store = store
        self._opening = threading.Lock()
        self.manifest, self._index = self._open()

    def current(self) -> Index:
        """Call it once for each search: an `Index` stays whole even after a newer one replaces it."""
        with self._opening:
            # An index that is being restored or moved must not stop a server that has it open.
            with suppress(InputError):
                if self._store.manifest().generation != self.manifest.generation:
                    self.manifest, self._index = self._open()
            return self._index

    def tables_folder(self) -> Path:
        """Where the current tables are, in GraphRAG 3's form."""
        return self.current().folder

    def _open(self) -> tuple[Manifest, Index]:
        manifest = self._store.manifest()
        while True:
            with suppress(FileNotFoundError):
                if self._store.is_whole(manifest):
                    return manifest, Index(self.folder / manifest.generation)
            # Either a writer removed this generation as we opened it, or its files are lost.
            tried, manifest = manifest, self._store.manifest()
            if manifest == tried:
                raise DamagedIndexError(self.folder)


def open_library(settings: Settings, progress: Progress | None = None) -> Library:
    """Open `docs` after updating its index, or else `index`, `default_docs`, or the index last built."""
    if settings.docs:
        summary = refresh_index(settings, progress)
        store = Store(Path(summary.index))
        remember_last_built(settings.home, store)
        return Library(store, _notices(summary, settings, store.manifest().origin))
    if settings.index:
        if Store(settings.index).exists():
            return Library(Store(settings.index))
        return Library(_adopt_foreign(settings.index, settings.home, progress or no_progress))
    if settings.default_docs:
        summary = refresh_index(settings.model_copy(update={"docs": settings.default_docs}), progress)
        return Library(Store(Path(summary.index)))
    if (folder := last_built(settings.home)) and Store(folder).exists():
        return Library(Store(folder))
    raise InputError("There is no index yet. Give --docs PATH, or build one: graphcrew index PATH")


def _notices(summary: IndexSummary, settings: Settings, origin: Origin) -> list[str]:
    if summary.changes and not summary.written:
        return [
            f"This model-built index is stale: it is older than the files ({summary.changes}). "
            f"To update it: {index_command(settings, origin)}"
        ]
    if summary.written and summary.skipped:
        first, *others = summary.skipped
        more = f" and {len(others):,} more" if others else ""
        return [f"Skipped {first.path}{more}. To see why: {index_command(settings, origin)}"]
    return []


def _adopt_foreign(path: Path, home: Path, progress: Progress) -> Store:
    """Our search structures for someone else's tables, kept in the home so theirs is never written to."""
    from .graphrag.foreign import find_foreign, foreign_fingerprint, read_foreign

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

    from .assemble import write_search_structures
    from .tables import write_tables

    tables = read_foreign(tables_folder)
    with store.writing(progress):
        if not _holds(store, origin):
            generation = store.new_generation()
            write_tables(tables, generation)
            write_search_structures(tables, generation, progress)
            store.publish(generation, origin)
    return store


def _holds(store: Store, origin: Origin) -> bool:
    try:
        manifest = store.manifest()
    except DamagedIndexError:
        return False
    return manifest.origin == origin and store.is_whole(manifest)

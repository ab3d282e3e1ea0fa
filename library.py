"""Opening whichever index the settings name, and following it as it is rebuilt."""

import hashlib
import shlex
import threading
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from .errors import InputError
from .index.cells import Cells
from .index.generation import damaged_files, last_generation
from .index.records import Progress, no_progress
from .index.snapshot import Index
from .index.store import DamagedIndexError, Manifest, Store, last_built, remember_last_built
from .index.vectors import PassageVectors
from .ingest import roots
from .ingest.build import IndexSummary, index_command, refresh_index
from .ingest.sources import Skipped, Sources
from .microsoft_graphrag.adoption import adopt_foreign
from .models.encoders import hub
from .settings import Settings

if TYPE_CHECKING:
    from .ingest.added import Given

# Vectors that would take longer are left to `graphcrew index`.
_VECTOR_SECONDS = 60


class Library:
    """The newest finished generation of one index. Any thread may use it."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.folder = store.folder
        self.settings = settings
        self.vectors = PassageVectors(store.folder, settings)
        self.cells = Cells(store.folder)
        self._store = store
        self._opening, self._changing = threading.Lock(), threading.Lock()
        self._notices: dict[str, list[str]] = {}
        self.manifest, self._index, self._files = self._open()

    def current(self) -> Index:
        """Call it once for each search: an `Index` stays whole even after a newer one replaces it."""
        with self._opening:
            # An index that is being restored or moved must not stop a server that has it open.
            with suppress(InputError, OSError):
                if self._store.manifest().generation != self.manifest.generation:
                    self.manifest, self._index, self._files = self._open()
            return self._index

    def tables_folder(self) -> Path:
        """Where the current tables are, in GraphRAG 3's form."""
        return self.current().folder

    @property
    def sources(self) -> list[Path]:
        """The folders and files that the index is made from; none for a foreign one."""
        return [source.resolve() for source in self.settings.sources] or self.manifest.origin.paths

    @property
    def skipped(self) -> list[Skipped]:
        self.current()
        return self._files.left_out()

    @property
    def warnings(self) -> list[str]:
        """The notices, but for the one about skipped files."""
        return [line for own in list(self._notices.values()) for line in own]

    @property
    def notices(self) -> list[str]:
        """Lines that the library's user should see."""
        lines = self.warnings
        if paths := list(dict.fromkeys(each.path for each in self._files.left_out())):
            part = "part of " if paths[0] in self._files.versions and self._holds(paths[0]) else ""
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            why = self._command("documents")
            lines.append(f"Skipped {part}{' '.join(paths[0].splitlines())}{more}. To see why: {why}")
        return lines

    def check(self) -> None:
        """Read every byte of the index. Damage raises an error that names the files and the fix."""
        generation = last_generation(self._store, thorough=True)
        if generation is None or generation.damaged:
            raise DamagedIndexError(self.folder, generation.damaged if generation else ())

    def name_of(self, path: Path) -> str:
        """The name that a file in one of the sources has in the index."""
        if (name := roots.name_of(path, self.sources)) is None:
            raise InputError(f"{path} is in none of the index's folders.")
        return name

    def original(self, document: str) -> tuple[Path, bytes]:
        """The file that a document or row was read from, exactly as it was read."""
        catalog = self.current().catalog
        number = catalog.find(document)
        if number is None and not self._holds(document):
            raise InputError(f"There is no document {document!r} in the index.")
        name = document if number is None else catalog.file(number)
        if not name or name not in self._files.versions or not (path := roots.path_of(name, self.sources)):
            raise InputError(f"The index holds the text of {document}, but it has no original file.")
        try:
            data = path.read_bytes() if path.is_file() else None
        except OSError:
            data = None
        if data is None:
            raise InputError(f"The file {name} is gone since it was indexed. Update the index.")
        if hashlib.sha256(data).hexdigest() != self._files.versions[name].digest:
            raise InputError(f"The file {name} has changed since it was indexed. Update the index.")
        return path, data

    def refresh(self, progress: Progress | None = None) -> IndexSummary:
        """Update the index from its sources now. With their last file gone, it is empty."""
        if not self.sources:
            raise InputError("This index has no folder of documents to update it from.")
        source = {"docs": tuple(self.sources), "index": self.folder, "include": [], "exclude": []}
        with self._changing:
            before = self._index
            summary = refresh_index(self.settings.model_copy(update=source), progress, allow_empty=True)
            self._note(summary)
            if self.current() is not before:
                self._fill_vectors(progress, _VECTOR_SECONDS)
            return summary

    def add_documents(self, documents: Iterable["Given"], progress: Progress | None = None) -> list[str]:
        """Add each (name, text, metadata), replacing any document of that name. Returns the names."""
        from .ingest.added import as_documents
        from .ingest.rewrite import change_added

        made = as_documents(documents)
        with self._changing:
            change_added(self._store, made, (), progress or no_progress)
            self._fill_vectors(progress, _VECTOR_SECONDS)
        return [document.name for document in made]

    def delete(self, names: Iterable[str], progress: Progress | None = None) -> list[str]:
        """Delete documents that were added. Returns the names deleted, and warns of the others."""
        from .ingest.rewrite import change_added

        wanted = {names} if isinstance(names, str) else set(names)
        with self._changing:
            removed = change_added(self._store, (), wanted, progress or no_progress)
            self._fill_vectors(progress, _VECTOR_SECONDS)
        if unknown := sorted(wanted.difference(removed)):
            warnings.warn(f"Not in the index, so not deleted: {', '.join(unknown)}.", stacklevel=3)
        return removed

    def prepare_search(self, progress: Progress | None, max_seconds: float | None) -> list[str]:
        """Fetch the search models and make the missing vectors. Returns the notices about either."""
        self._notices["models"] = hub.notices(self.settings, progress)
        self._fill_vectors(progress, max_seconds)
        return self._notices["models"] + self._notices["vectors"]

    def _fill_vectors(self, progress: Progress | None, max_seconds: float | None) -> None:
        lines = self.vectors.fill(self.current(), progress, max_seconds)
        self._notices["vectors"] = [f"{line} Run: {self._command('index')}" for line in lines]

    def _command(self, name: str) -> str:
        """What to type to run a command on this index, without updating it."""
        folder = self.settings.index or self.folder
        if self.settings.docs and not self.settings.index and name != "index":
            return shlex.join(["graphcrew", name, *(f"--docs={path}" for path in self.settings.sources)])
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        return shlex.join(["graphcrew", name, "--index", str(shown)])

    def _holds(self, file: str) -> bool:
        return bool(file) and file in self._index.catalog.column("file").to_pylist()

    def _note(self, summary: IndexSummary) -> None:
        """Take in what an update found."""
        self.current()
        lines = []
        if summary.repaired:
            lines.append(f"The index was damaged ({', '.join(summary.repaired)}), and is repaired.")
        if summary.changes and not summary.written and summary.method == "standard":
            lines.append(
                f"This model-built index is stale: it is older than the files ({summary.changes}). "
                f"To update it: {index_command(self.settings, self.manifest.origin)}"
            )
        self._notices["update"] = lines
        if not summary.written:
            # A file that is skipped by its name alone makes no new generation.
            self._files.skipped = {each.path: each.reason for each in summary.skipped}

    def _open(self) -> tuple[Manifest, Index, Sources]:
        manifest = self._store.manifest()
        while True:
            folder = self.folder / manifest.generation
            if not (damaged := damaged_files(folder, manifest)):
                with suppress(FileNotFoundError, pa.ArrowException):
                    opened = manifest, Index(folder), Sources.load(folder)
                    if self._store.manifest() == manifest:
                        return opened
            # Either a writer removed this generation as we opened it, or its files are damaged.
            tried, manifest = manifest, self._store.manifest()
            if manifest == tried:
                raise DamagedIndexError(self.folder, damaged)

    @classmethod
    def open(
        cls, settings: Settings, progress: Progress | None = None, allow_empty: bool = False
    ) -> "Library":
        """As `open_library`, but with no download and no new vectors."""
        if settings.default_docs and not (settings.docs or settings.index):
            settings = settings.model_copy(update={"docs": settings.default_docs})
        if settings.docs:
            summary = refresh_index(
                settings, progress, allow_empty or settings.allow_uploads or settings.watch
            )
            library = cls(Store(Path(summary.index)), settings)
            library._note(summary)
            if settings.docs != settings.default_docs:
                remember_last_built(settings.home, library._store)
            return library
        library = cls(_stored(settings, progress or no_progress, allow_empty), settings)
        origin, patterns = library.manifest.origin, (settings.include, settings.exclude)
        if any(patterns) and patterns != (origin.include, origin.exclude):
            line = (
                "include and exclude choose the files to index, so they do nothing beside an index that is "
                "already built. To search some of its documents, use documents= (--in)."
            )
            library._notices["patterns"] = [line]
            warnings.warn(line, stacklevel=2)
        return library


def open_library(settings: Settings, progress: Progress | None = None, allow_empty: bool = False) -> Library:
    """Open `docs` after updating its index, or else `index`, `default_docs`, or the index last built.

    With `allow_empty`, a folder with no documents and an `index` that is new give an empty index.
    """
    library = Library.open(settings, progress, allow_empty)
    library.prepare_search(progress, _VECTOR_SECONDS)
    return library


def _stored(settings: Settings, progress: Progress, allow_empty: bool) -> Store:
    if settings.index is None:
        if (folder := last_built(settings.home)) and Store(folder).exists():
            return Store(folder)
        raise InputError("There is no index yet. Give --docs PATH, or build one: graphcrew index PATH")
    store = Store(settings.index)
    if allow_empty and store.is_unused():
        from .ingest.rewrite import change_added

        change_added(store, (), (), progress)
    return store if store.exists() else adopt_foreign(settings.index, settings.home, progress)

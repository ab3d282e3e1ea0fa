"""Opening whichever index the settings name, and following it as it changes."""

import hashlib
import shlex
import threading
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from .addresses import Source
from .errors import InputError
from .filters import Filters
from .index.cells import Cells
from .index.corrections import Action, Correction, stored_corrections
from .index.languages import is_multilingual
from .index.records import Origin, Progress, no_progress
from .index.replica import Replica
from .index.snapshot import Index
from .index.store import Store, last_built
from .index.stored import check, skipped_files, stored_file
from .index.vectors import fill_vectors, missing_vectors
from .ingest import roots
from .ingest.sources import Skipped
from .lifecycle.build import index_command, level_communities, refresh_index, store_for
from .lifecycle.diagnosis import Diagnosis
from .lifecycle.migration import in_todays_format
from .lifecycle.summary import IndexSummary, only_copy_notices
from .microsoft_graphrag.adoption import adopt_foreign, foreign_store
from .models.encoders import hub
from .models.encoders.embedder import load_embedder
from .models.encoders.reranker import Reranker, load_reranker
from .search.question import Question
from .search.similarity import Vectors
from .settings import Settings

if TYPE_CHECKING:
    from .ingest.added import Given

# Vectors that would take longer are left to `graphcrew index`.
_VECTOR_SECONDS = 60
# In an index of more passages, a correction leaves the communities to the next `graphcrew index`.
_QUICKLY_CLUSTERED = 20_000


class Fate(NamedTuple):
    """What became of a document, and its name now."""

    state: Literal["present", "renamed", "deleted"]
    name: str


class Library:
    """One index, as it is at each moment. Any thread may use it."""

    def __init__(self, store: Store, settings: Settings, progress: Progress | None = None) -> None:
        self.store, self.settings = store, settings
        self.vectors = Vectors(settings)
        self.diagnosis = Diagnosis(store)
        self._replica = Replica(store)
        self._changing = threading.Lock()
        self._embedding = threading.Lock()
        self._too_long_at = ""  # The state of the documents whose multilingual vectors would take too long.
        self._notices: dict[str, list[str]] = {}
        with self.diagnosis.naming_damage():
            is_whole = store.is_built() and self._replica.current(progress or no_progress).meta.mark
        if not is_whole:
            raise InputError(
                f"The index in {store} is unfinished. To finish it: {index_command(settings, Origin())}"
            )

    def current(self) -> Index:
        """Call it once for each search: an `Index` stays as it is, whatever is written meanwhile."""
        with self.diagnosis.naming_damage():
            return self._replica.current()

    @property
    def origin(self) -> Origin:
        return self.current().meta.origin

    @property
    def cells(self) -> Cells:
        return Cells(self.store.database)

    @property
    def sources(self) -> list[Source]:
        """The folders, files and URLs that the index is made from; none for a foreign one."""
        own = [source.resolve() if isinstance(source, Path) else source for source in self.settings.sources]
        return own or self.origin.places

    @property
    def skipped(self) -> list[Skipped]:
        index = self.current()
        if "skipped" not in (memo := index.structures.memo):
            memo["skipped"] = [
                Skipped(path=path, reason=why) for path, why in skipped_files(index.reader.connection)
            ]
        return list(memo["skipped"])

    @property
    def warnings(self) -> list[str]:
        """The notices, but for the one about skipped files."""
        lines = [line for own in list(self._notices.values()) for line in own]
        if (meta := self.current().meta).unfinished:
            command = index_command(self.settings, meta.origin)
            lines.append(f"The index lacks some files. Unless it is being built, finish it: {command}")
        return lines

    @property
    def notices(self) -> list[str]:
        """Lines that the library's user should see."""
        lines = self.warnings
        if paths := list(dict.fromkeys(each.path for each in self.skipped)):
            part = "part of " if self._holds(paths[0]) else ""
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            why = self._command("documents")
            lines.append(f"Skipped {part}{' '.join(paths[0].splitlines())}{more}. To see why: {why}")
        return lines

    def check(self) -> list[str]:
        """Read every byte of the index. Returns what was made again; a damaged record raises an error."""
        check(self.store)
        return self.check_structures(no_progress)

    def check_structures(self, progress: Progress) -> list[str]:
        self._replica.current(progress, thorough=True)
        return ["search structures"] * self._replica.was_damaged

    def name_of(self, path: Path) -> str:
        """The name that a file in one of the sources has in the index."""
        if (name := roots.name_of(path, self.sources)) is None:
            raise InputError(f"{path} is in none of the index's folders.")
        return name

    def original(self, document: str) -> tuple[Path, bytes]:
        """The name of the file that a document or row was read from, and its bytes as they were read."""
        index = self.current()
        number = index.catalog.find(document)
        if number is None and not self._holds(document):
            raise InputError(f"There is no document {document!r} in the index.")
        name = document if number is None else index.catalog.file(number)
        if not name or not (file := stored_file(index.reader.connection, name)):
            raise InputError(f"The index holds the text of {document}, but it has no original file.")
        try:
            data = roots.read_source(name, self.sources)
        except OSError:
            raise InputError(f"The file {name} is gone since it was indexed. Update the index.") from None
        if hashlib.sha256(data).hexdigest() != file.digest:
            raise InputError(f"The file {name} has changed since it was indexed. Update the index.")
        return Path(name), data

    def fate(self, document: str) -> Fate:
        index = self.current()
        if index.catalog.find(document) is not None:
            return Fate("present", document)
        files = [document[:end] for end in range(1, len(document) + 1) if document[end : end + 1] in "#"]
        for old, new in index.reader.connection.rows("SELECT old, new FROM renames WHERE old IN ?", files):
            if index.catalog.find(name := new + document.removeprefix(old)) is not None:
                return Fate("renamed", name)
        return Fate("deleted", document)

    def refresh(self, progress: Progress | None = None) -> IndexSummary:
        """Update the index from its sources now."""
        if not self.sources:
            raise InputError("This index has no folder of documents to update it from.")
        source: dict[str, object] = {
            "docs": tuple(self.sources),
            "index": None,
            "include": [],
            "exclude": [],
            "ignore": None,
        }
        with self._changing:
            summary = refresh_index(
                self.store, self.settings.model_copy(update=source), progress, allow_empty=True
            )
            self._note(summary)
            if summary.written:
                self._fill_vectors(progress, _VECTOR_SECONDS)
            return summary

    def add_documents(self, documents: Iterable["Given"], progress: Progress | None = None) -> list[str]:
        """Add each (name, text, metadata). Returns the names."""
        from .ingest.added import add_documents

        with self._changing, self.diagnosis.naming_damage():
            names = add_documents(self.store, documents, progress or no_progress)
            level_communities(self.store, progress or no_progress)
            self._fill_vectors(progress, _VECTOR_SECONDS)
        return names

    def delete(self, names: Iterable[str], progress: Progress | None = None) -> list[str]:
        """Delete documents that were added. Returns the names deleted, and warns of the others."""
        from .ingest.added import delete_documents

        wanted = {names} if isinstance(names, str) else set(names)
        with self._changing, self.diagnosis.naming_damage():
            removed = delete_documents(self.store, wanted, progress or no_progress)
            level_communities(self.store, progress or no_progress)
            self._fill_vectors(progress, _VECTOR_SECONDS)
        if unknown := sorted(wanted.difference(removed)):
            warnings.warn(f"Not in the index, so not deleted: {', '.join(unknown)}.", stacklevel=3)
        with self.store.database.reading() as connection:
            for notice in only_copy_notices(connection):
                warnings.warn(notice, stacklevel=3)
        return removed

    def prepare_search(self, progress: Progress | None, max_seconds: float | None) -> list[str]:
        """Fetch the search models and make the missing vectors. Returns the notices about either."""
        multilingual = is_multilingual(self._replica.current(progress or no_progress).structures)
        self._notices["models"] = hub.notices(self.settings, progress, multilingual)
        self._fill_vectors(progress, max_seconds)
        return self._notices["models"] + self._notices["vectors"]

    @property
    def has_untyped(self) -> bool:
        """Whether `type_entities` may have work to do."""
        from .ingest.graph.judging import is_judged

        return self._can_type and not is_judged(self.current())

    @property
    def _can_type(self) -> bool:
        is_wanted = self.settings.entity_model.lower() != hub.NONE
        return is_wanted and self.origin.method == "fast" and self.store.database.is_writable

    def type_entities(self, progress: Progress | None = None, most: int | None = None) -> list[str]:
        """Fetch the entity model, and have it judge the `most` mentioned names. Returns notices."""
        from .ingest.graph.judging import MOST_JUDGED, judge_names
        from .models.encoders.tagger import load_tagger

        name, told = self.settings.entity_model, progress or no_progress
        if not self._can_type:
            return []
        if (tagger := load_tagger(self.settings, progress)) is None:
            return [
                f"Could not download the entity_model {name} from the Hugging Face hub, so new entities "
                "have no types. Run this again when online, or set GRAPHCREW_ENTITY_MODEL to a model's "
                "folder (or to none)."
            ]
        judge_names(self.store, self.current, tagger, told, most or MOST_JUDGED)
        level_communities(self.store, told, always=True)
        return []

    @property
    def corrections(self) -> list[Correction]:
        """Those in force, the earliest first."""
        with self.store.database.reading() as connection:
            return stored_corrections(connection)

    def correct(self, action: Action, name: str, to: str = "", documents: Sequence[str] = ()) -> Correction:
        from .ingest.graph.correcting import correct

        correction = correct(self.store, self.current, action, name, to, documents)
        level_communities(self.store, no_progress, self.current().passage_count <= _QUICKLY_CLUSTERED)
        return correction

    def undo_correction(self, number: int | None = None) -> Correction:
        """The one with this number, or else the latest."""
        from .ingest.graph.correcting import undo

        correction = undo(self.store, self.current, number)
        level_communities(self.store, no_progress, self.current().passage_count <= _QUICKLY_CLUSTERED)
        return correction

    def prepare_question(self, query: str, filters: Filters | None = None) -> tuple[Reranker, list[str]]:
        """Its reranker, and any notices. A question in another language first gets its vectors."""
        index = self.current()
        multilingual = Question(index.within(filters), query).multilingual
        lines = []
        if multilingual and not is_multilingual(index.structures):
            lines = hub.notices(self.settings, None, multilingual) + self._fill_multilingual_vectors()
        return load_reranker(self.settings, multilingual), lines

    def _fill_multilingual_vectors(self) -> list[str]:
        embedder = self.vectors.embedder(True)
        if embedder is None or hub.model_name(self.settings, "embedder", True) == self.settings.embedder:
            return []
        with self._embedding:
            structures = self.current().structures
            if not len(missing_vectors(structures, embedder)):
                return []
            if self._too_long_at != structures.meta.content_mark:
                if not fill_vectors(self.store, structures, embedder, no_progress, _VECTOR_SECONDS):
                    return []
                self._too_long_at = structures.meta.content_mark
        return [
            "A question in another language than the documents' needs multilingual vectors, which this index "
            f"lacks. To make them: GRAPHCREW_EMBEDDER={embedder.name} {self._command('index')}"
        ]

    def _fill_vectors(self, progress: Progress | None, max_seconds: float | None) -> None:
        told, lines = progress or no_progress, []
        structures = self._replica.current(told).structures
        if embedder := load_embedder(self.settings, is_multilingual(structures)):
            lines = fill_vectors(self.store, structures, embedder, told, max_seconds)
            self._replica.current(told)
        self._notices["vectors"] = [f"{line} Run: {self._command('index')}" for line in lines]

    def _command(self, name: str) -> str:
        """What to type to run a command on this index, without updating it."""
        place = self.settings.index or self.store.place
        if self.settings.docs and not self.settings.index and name != "index":
            return shlex.join(["graphcrew", name, *(f"--docs={path}" for path in self.settings.sources)])
        if isinstance(place, Path) and place.is_relative_to(Path.cwd()):
            place = place.relative_to(Path.cwd())
        return shlex.join(["graphcrew", name, "--index", str(place)])

    def _holds(self, file: str) -> bool:
        select = "SELECT 1 FROM files WHERE name = ? AND name != '' AND stop > start"
        index = self.current()
        return bool(index.reader.connection.rows(select, file))

    def _note(self, summary: IndexSummary) -> None:
        """Take in what an update found."""
        lines = list(summary.notices)
        if summary.changes and not summary.written and summary.method == "standard":
            lines.append(
                f"This model-built index is stale: it is older than the files ({summary.changes}). "
                f"To update it: {index_command(self.settings, self.origin)}"
            )
        self._notices["update"] = lines

    @classmethod
    def open(
        cls, settings: Settings, progress: Progress | None = None, allow_empty: bool = False
    ) -> "Library":
        """As `open_library`, but with no download and no new vectors."""
        told = progress or no_progress
        if settings.default_docs and not (settings.docs or settings.index):
            settings = settings.model_copy(update={"docs": settings.default_docs})
        if settings.docs:
            store = in_todays_format(store_for(settings), told)
            summary = refresh_index(
                store, settings, told, allow_empty or settings.allow_uploads or settings.watch
            )
            library = cls(store, settings, told)
            library._note(summary)
            return library
        library = cls(existing_store(settings, told, allow_empty), settings, told)
        origin, patterns = library.origin, (settings.include, settings.exclude)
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


def existing_store(
    settings: Settings, progress: Progress, allow_empty: bool = False, thorough: bool = False
) -> Store:
    """The settings' `index` or the one last built, in today's format. A foreign one is first copied."""
    store = Store(settings.index, settings.home) if settings.index else last_built(settings.home)
    if store is None or not (settings.index or store.exists()):
        raise InputError("There is no index yet. Give --docs PATH, or build one: graphcrew index PATH")
    if allow_empty and store.is_unused():
        from .ingest.added import add_documents

        add_documents(store, (), progress)
    if store.exists():
        return in_todays_format(store, progress)
    if not isinstance(settings.index, Path):
        raise InputError(f"There is no index in {store}. Build one: graphcrew index PATH --index URL")
    store = in_todays_format(foreign_store(settings.index, settings.home), progress)
    adopt_foreign(store, settings.index, progress, thorough)
    return store

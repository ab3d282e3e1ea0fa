"""What an update has to do: the sources as they are now, against their index. Nothing is written."""

import json
from typing import Self

from ..addresses import address
from ..errors import InputError
from ..index.records import File, Method, Origin, Progress
from ..index.store import Meta, Store, is_index_folder, read_value
from ..index.stored import skipped_files, stored_files
from ..index.writer import Writer
from ..ingest.graph import ANALYSIS_VERSION
from ..ingest.listing import SourceFile
from ..ingest.roots import list_sources
from ..ingest.sources import compare
from ..ingest.updating import Parsed, as_stored, is_outdated, parse, renamed_files, to_parse, unshadowed
from ..settings import Settings


class Plan:
    """`meta` is the index's state, and `origin` what it is to be made from.

    `reread` reads every file again, and `retry` those that crashed their reader.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        allow_empty: bool = False,
        reread: bool = False,
        retry: bool = False,
    ) -> None:
        self.store, self.settings = store, settings
        self._allow_empty, self._reread, self._retry = allow_empty, reread, retry
        self.meta, stored, self._skipped_before = Meta(), dict[str, File](), {}
        if store.is_built():
            with store.database.reading() as connection:
                self.meta, stored = store.meta(connection), stored_files(connection)
                self._skipped_before = json.loads(read_value(connection, "skipped") or "{}")
        self.origin = origin = _origin(settings, self.meta.origin)
        ours = {settings.home.resolve(), store.local}
        listing = list_sources(
            settings.sources,
            origin.include,
            origin.exclude,
            lambda path: path in ours or is_index_folder(path),
            origin.ignore,
        )
        self._listing, self.found = listing, compare(listing, stored)
        self.changes = self.found.changes
        self.is_outdated = any(is_outdated(stored[name]) for name in stored.keys() & self.found.listed.keys())
        self.unread = to_parse(
            self.found, lambda file: reread or is_outdated(file) or (retry and not file.digest)
        )
        is_emptied = bool(stored) and self.found.kept == len(stored) and not listing.files
        if not self.found.file_count or is_emptied or (self.is_current and not self.meta.documents):
            self._refuse_empty()

    def renewed(self) -> Self:
        """Another, if some writer has changed the index since this was made."""
        if self.store.meta().mark == self.meta.mark:
            return self
        return type(self)(self.store, self.settings, self._allow_empty, self._reread, self._retry)

    @property
    def is_model_built(self) -> bool:
        return self.meta.origin.method == "standard"

    @property
    def is_current(self) -> bool:
        if not self.meta.mark or self.meta.unfinished or self.changes or self._reread:
            return False
        return self.is_model_built or (
            self.kept_origin == self.origin and not self.unread and self.meta.analysis == ANALYSIS_VERSION
        )

    @property
    def kept_origin(self) -> Origin:
        """For an index that is left as it is. A project that is moved has the same files in another place."""
        return self.meta.origin.model_copy(update={"sources": self.origin.sources})

    @property
    def standard_origin(self) -> Origin:
        models = list(filter(None, (self.settings.model, self.settings.embedding_model)))
        return self.origin.model_copy(update={"method": "standard", "models": models})

    @property
    def has_new_listing(self) -> bool:
        """Whether it found what spares the next look some work, or belongs in a summary."""
        is_moved = self.kept_origin != self.meta.origin
        return bool(self.found.retagged) or self.found.skipped != self._skipped_before or is_moved

    @property
    def notices(self) -> list[str]:
        return self._listing.notices(self.found.kept)

    def all_files(self, method: Method, progress: Progress) -> list[Parsed]:
        """What the index would hold: files in order of name, and then what was added."""
        unread = list(self.unread)
        if self.is_model_built and method == "standard":
            # New passages from an unchanged file would be paid for again.
            unread = to_parse(self.found, lambda file: self._reread or not file.digest)
        if self.store.is_built():
            with self.store.database.reading() as connection:
                moved = list(renamed_files(connection, self.found, unread))
                fresh = [unshadowed(connection, each) for each in moved + self._parsed(unread, progress)]
                gone = {*self.changes.removed, *self.changes.renamed, *(each.file.name for each in fresh)}
                kept = [file for name, file in self.found.stored.items() if name not in gone]
                kept += stored_files(connection, added=True).values()
                files = fresh + [as_stored(self.store, connection, file) for file in kept]
        else:
            files = self._parsed(unread, progress)
        if not any(parsed.documents for parsed in files if not parsed.file.added):
            self._refuse_empty([(each.file.name, cause) for each in files for cause in each.file.problems])
        return sorted(files, key=lambda parsed: (parsed.file.added, parsed.file.name))

    def refuse_if_left_empty(self, writer: Writer) -> None:
        if not writer.connection.rows("SELECT 1 FROM files WHERE added = 0 AND stop > start LIMIT 1"):
            self._refuse_empty(skipped_files(writer.connection))

    def _parsed(self, files: list[SourceFile], progress: Progress) -> list[Parsed]:
        done = iter(range(1, len(files) + 1))
        return list(parse(files, self.found, lambda: progress("Reading files", next(done), len(files))))

    def _refuse_empty(self, problems: list[tuple[str, str]] | None = None) -> None:
        """A folder that has lost all its files is more often unmounted than meant to be empty."""
        found, changes = self.found, self.changes
        has_only_added = self.meta.documents and not (changes.removed or changes.edited or found.kept)
        if self._allow_empty or has_only_added:
            return
        if problems is None:
            listed = (file for name, file in found.stored.items() if name in found.listed)
            problems = [(file.name, cause) for file in listed for cause in file.problems]
        if skipped := sorted({*found.skipped.items(), *problems}):
            more = f" ({len(skipped) - 1} more skipped.)" if len(skipped) > 1 else ""
            advice = f"{skipped[0][0]}: {skipped[0][1]}{more}"
        elif self.origin.include or self.origin.exclude:
            advice = "Check the include and exclude patterns."
        else:
            advice = "Add Markdown, text, PDF, Office, HTML, CSV or JSON files, or name another folder."
        kept = " Its index is unchanged." if self.meta.mark else ""
        places = ", ".join(map(str, self.settings.sources))
        lines = [f"There are no documents to index in {places}.{kept}", *self._listing.notices(0), advice]
        raise InputError(" ".join(lines))


def _origin(settings: Settings, before: Origin) -> Origin:
    """An index keeps its patterns until others are given. An empty one clears them."""
    return Origin(
        sources=sorted(set(map(address, settings.sources))),
        include=list(filter(None, settings.include or before.include)),
        exclude=list(filter(None, settings.exclude or before.exclude)),
        ignore=before.ignore if settings.ignore is None else settings.ignore,
        language=settings.language or before.language,
    )

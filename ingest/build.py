"""Building an index from its sources, and bringing it up to date.

`ask --docs` comes here on every call, so whatever only a build needs is imported when it builds.
"""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel, Field

from ..addresses import address
from ..errors import InputError
from ..evidence import Usage
from ..index.database import DamagedIndexError
from ..index.records import File, Method, Origin, Progress, no_progress
from ..index.store import Meta, Store, is_index_folder, read_value, remember_last_built
from ..index.stored import check, skipped_files, stored_files
from ..index.writer import Writer, writing
from ..settings import Settings
from .graph import ANALYSIS_VERSION
from .listing import SourceFile
from .migration import in_todays_format, rehearsal_of
from .roots import list_sources
from .sources import Changes, Skipped, compare
from .updating import (
    Parsed,
    apply_changes,
    as_stored,
    is_outdated,
    note_listing,
    parse,
    renamed_files,
    to_parse,
    unshadowed,
)


class IndexSummary(BaseModel):
    """An index as it stands, and what this run found and did."""

    index: str
    source: str
    sources: list[str] = []
    include: list[str] = []
    exclude: list[str] = []
    method: str
    written: bool = Field(False, description="False when nothing had changed, and in a dry run.")
    files: int = 0
    documents: int = 0
    passages: int = 0
    entities: int = 0
    relationships: int = 0
    communities: int = 0
    changes: Changes = Changes()
    skipped: list[Skipped] = []
    repaired: list[str] = Field(
        [], description="The parts of the index that were damaged, and are made again."
    )
    outdated: bool = Field(False, description="Whether today's readers would find more in the same files.")
    notices: list[str] = []
    estimate: dict[str, int] | None = None
    usage: Usage = Usage()
    cached_calls: int = 0
    failures: list[dict[str, str]] = Field([], description="The step, name and cause of each failed call.")


def store_for(settings: Settings) -> Store:
    """The settings' `index`, or else their sources' own in the home."""
    return (
        Store(settings.index, settings.home)
        if settings.index
        else Store.under(settings.home, *settings.sources)
    )


def build_index(
    settings: Settings,
    *,
    method: Method | None = None,
    max_tokens: int | None = None,
    dry_run: bool = False,
    reread: bool = False,
    announce: Callable[[str], None] = lambda line: None,
    progress: Progress | None = None,
) -> IndexSummary:
    """Index `settings.docs`, as `graphcrew index` does: it checks every byte, and may change the sources.

    With no `method` it is fast, but a model-built index stays one: its own models update it.
    `announce` gets the standard method's estimate before any model is called. `reread` reads every file
    again; without it, a model-built index keeps what older readers made of the files that are unchanged.
    """
    if not settings.sources:
        raise InputError("Name the documents to index: graphcrew index PATH")
    store, progress = store_for(settings), progress or no_progress
    store.refuse_if_not_ours()
    if dry_run:
        with rehearsal_of(store) as (copy, repaired):
            summary = _Update(copy, settings, progress, reread=reread, retry=True).rehearse(method, announce)
        return summary.model_copy(update={"index": str(store), "repaired": repaired})
    store = in_todays_format(store, progress, copy_if_read_only=False)
    update = _repairing(
        lambda: _Update(store, settings, progress, reread=reread, retry=True), store, progress, thorough=True
    )
    if method is None and update.is_model_built and not update.is_current:
        update.refuse_unless_built_alike()
        method = "standard"
    if method == "standard":
        summary = update.write_standard(max_tokens, announce)
    elif update.is_current and not (method == "fast" and update.is_model_built):
        summary = update.keep(level=True)
    else:
        summary = update.write_fast(replace_model_built=method == "fast", level=True)
    remember_last_built(store)
    return summary


def refresh_index(
    store: Store, settings: Settings, progress: Progress | None = None, allow_empty: bool = False
) -> IndexSummary:
    """Update the index as `--docs` does: never with a model, and never from other sources than its own.

    A model-built or read-only index is left as it is, with its `changes` not `written`.
    """
    told = progress or no_progress
    store.refuse_if_not_ours()
    update = _repairing(lambda: _Update(store, settings, told, allow_empty=allow_empty), store, told)
    if settings.index and update.meta.origin.sources not in ([], update.origin.sources):
        update.refuse_other_sources()
        return update.summary(written=False)
    can_wait = update.meta.mark and not update.changes and not store.database.is_writable
    if update.is_current or update.is_model_built or can_wait:
        return update.keep(level=False)
    return update.write_fast(replace_model_built=False, level=False)


def mend_index(store: Store, settings: Settings, progress: Progress, dry_run: bool = False) -> IndexSummary:
    """Check and repair an index, with no look at its sources unless damage has cost it some files."""
    if dry_run:
        with rehearsal_of(store) as (copy, repaired):
            return summary_of(copy).model_copy(update={"index": str(store), "repaired": repaired})
    repair = _repair_if_damaged(store, progress)
    meta = store.meta()
    if repair and meta.unfinished and meta.origin.sources and meta.origin.method == "fast":
        own = settings.model_copy(update={"docs": tuple(meta.origin.places), "index": store.place})
        refresh_index(store, own, progress, allow_empty=True)
    elif meta.unfinished or not meta.mark:
        raise InputError(
            f"The index in {store} is unfinished. To finish it: {index_command(settings, meta.origin)}"
        )
    level_communities(store, progress, always=True)
    return summary_of(store).model_copy(update=(repair | {"written": True}) if repair else {})


def index_command(settings: Settings, origin: Origin) -> str:
    """What to type to update an index in the way that it was built."""
    command = ["graphcrew", "index", *map(str, settings.sources or origin.sources or ["PATH"])]
    if settings.index:
        command += ["--index", str(settings.index)]
    if origin.method == "standard":
        command += ["--method", "standard"]
    for flag, name in zip(("--model", "--embedding-model"), origin.models, strict=False):
        command += [flag, name]
    return shlex.join(command)


def summary_of(store: Store) -> IndexSummary:
    meta, files, skipped = Meta(), 0, []
    if store.is_built():
        with store.database.reading() as connection:
            meta, skipped = store.meta(connection), skipped_files(connection)
            ((files,),) = connection.rows("SELECT count(*) FROM files WHERE added = 0 AND name != ''")
    origin = meta.origin
    return IndexSummary(
        index=str(store),
        source="".join(origin.sources[:1]),
        sources=list(map(str, origin.places)),
        files=files,
        **origin.model_dump(include={"method", "include", "exclude"}),
        **meta.model_dump(include={"documents", "passages", "entities", "relationships", "communities"}),
        skipped=[Skipped(path=path, reason=reason) for path, reason in skipped],
    )


def level_communities(store: Store, progress: Progress, always: bool = False) -> None:
    """Unless `always`, only when they lag far behind."""
    meta = store.meta()
    if meta.unclustered and meta.origin.method == "fast" and store.database.is_writable:
        from .graph.clustering import lags_far, update_communities

        if always or lags_far(meta):
            progress("Finding communities", 0, 1)
            update_communities(store)
            progress("Finding communities", 1, 1)


def _repair_if_damaged(store: Store, progress: Progress) -> dict[str, list[str]]:
    """Returns what a summary says of the repair."""
    try:
        if store.is_built():
            check(store)
    except DamagedIndexError:
        from .recovery import recover

        return {"repaired": ["record"], "notices": recover(store, progress)}
    return {}


def _repairing(
    begin: Callable[[], "_Update"], store: Store, progress: Progress, thorough: bool = False
) -> "_Update":
    repair = _repair_if_damaged(store, progress) if thorough else {}
    try:
        update = begin()
    except DamagedIndexError:
        repair = _repair_if_damaged(store, progress)
        update = begin()
    update.repair = repair
    return update


class _Update:
    """The sources, compared with their index. With `retry`, files that crashed their reader are read."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        progress: Progress,
        allow_empty: bool = False,
        reread: bool = False,
        retry: bool = False,
    ) -> None:
        self.store, self.settings, self.progress = store, settings, progress
        self.allow_empty, self.reread, self.retry = allow_empty, reread, retry
        self.repair: dict[str, list[str]] = {}
        self._compare()

    def _compare(self) -> None:
        settings, stored = self.settings, dict[str, File]()
        self.meta, self._stored_skipped = Meta(), {}
        if self.store.is_built():
            with self.store.database.reading() as connection:
                self.meta, stored = self.store.meta(connection), stored_files(connection)
                self._stored_skipped = json.loads(read_value(connection, "skipped") or "{}")
        before = self.meta.origin
        self.origin = origin = Origin(
            sources=sorted(set(map(address, settings.sources))),
            # An index keeps its patterns until others are given. An empty one clears them.
            include=list(filter(None, settings.include or before.include)),
            exclude=list(filter(None, settings.exclude or before.exclude)),
            ignore=before.ignore if settings.ignore is None else settings.ignore,
            language=settings.language or before.language,
        )
        ours = {settings.home.resolve(), self.store.local}
        self.listing = list_sources(
            settings.sources,
            origin.include,
            origin.exclude,
            lambda path: path in ours or is_index_folder(path),
            origin.ignore,
        )
        self.found = compare(self.listing, stored)
        self.changes = self.found.changes
        self.is_outdated = any(is_outdated(stored[name]) for name in stored.keys() & self.found.listed.keys())
        self._unread = to_parse(
            self.found, lambda file: self.reread or is_outdated(file) or (self.retry and not file.digest)
        )
        is_emptied = bool(stored) and self.found.kept == len(stored) and not self.listing.files
        if not self.found.file_count or is_emptied or (self.is_current and not self.meta.documents):
            self._refuse_empty()

    @property
    def is_model_built(self) -> bool:
        return self.meta.origin.method == "standard"

    @property
    def is_current(self) -> bool:
        if not self.meta.mark or self.meta.unfinished or self.changes or self.reread:
            return False
        # A project that is moved has the same files in another place.
        is_alike = self.meta.origin.model_copy(update={"sources": self.origin.sources}) == self.origin
        return self.is_model_built or (
            is_alike and not self._unread and self.meta.analysis == ANALYSIS_VERSION
        )

    def refuse_other_sources(self) -> None:
        """The same files in another place, as in a container, are not other sources."""
        if self.changes or self.found.kept:
            raise InputError(
                f"The index in {self.store} holds {', '.join(self.meta.origin.sources)}, so it was left "
                "as it is. Leave out --docs to search it, or give another --index. "
                f"To change what it holds: {index_command(self.settings, self.meta.origin)}"
            )

    def refuse_unless_built_alike(self) -> None:
        """Another model would be paid for everything, and other patterns would send it other files."""
        if self.meta.origin != self._standard_origin():
            raise self._needs_its_model()

    def keep(self, level: bool) -> IndexSummary:
        origin = self.meta.origin.model_copy(update={"sources": self.origin.sources})
        is_new = (
            self.found.retagged or self.found.skipped != self._stored_skipped or origin != self.meta.origin
        )
        if not self.changes and self.store.database.is_writable:
            if is_new:
                with writing(self.store) as writer:
                    if writer.meta.content_mark == self.meta.content_mark:
                        writer.meta.origin = origin
                        note_listing(writer, self.found)
            self.store.write_manifest(origin)
        if level:
            level_communities(self.store, self.progress, always=True)
        return self.summary(written=False)

    def rehearse(self, method: Method | None, announce: Callable[[str], None]) -> IndexSummary:
        if method is None and self.is_model_built and not self.is_current:
            self.refuse_unless_built_alike()
            method = "standard"
        files = self._all_files(method or "fast")
        documents = [document for parsed in files for document in parsed.documents]
        problems = {(parsed.file.name, cause) for parsed in files for cause in parsed.file.problems}
        return IndexSummary(
            index=str(self.store),
            source=self.origin.sources[0],
            **self.origin.model_dump(include={"sources", "include", "exclude"}),
            method=method or "fast",
            files=self.found.file_count,
            documents=len(documents),
            passages=sum(len(document.units) for document in documents),
            changes=self.changes,
            skipped=[
                Skipped(path=path, reason=why)
                for path, why in sorted(problems.union(self.found.skipped.items()))
            ],
            outdated=self.is_outdated,
            notices=self.listing.notices(self.found.kept),
            estimate=self._estimate(files, announce) if method == "standard" else None,
        )

    def write_fast(self, replace_model_built: bool, level: bool) -> IndexSummary:
        with self._alone():
            if self.is_model_built and not replace_model_built:
                raise self._needs_its_model()  # A model built it while we waited for the lock.
            is_written = not self.is_current or self.is_model_built
            if is_written:
                apply_changes(self.store, self.found, self._unread, self.origin, self.progress, self._check)
                self.is_outdated = False
            if self.is_model_built:
                # Its replies quote the documents, and nothing would prune them from now on.
                shutil.rmtree(self.store.model_cache, ignore_errors=True)
            level_communities(self.store, self.progress, always=level)
        return self.summary(is_written)

    def write_standard(self, max_tokens: int | None, announce: Callable[[str], None]) -> IndexSummary:
        """Runs even when no file changed: the model may be another, and failed calls are tried again."""
        from ..microsoft_graphrag.importing import put_model_built
        from ..microsoft_graphrag.standard import build_standard

        with self._alone():
            files = self._all_files("standard")
            estimate = self._estimate(files, announce)
            documents = [document for parsed in files for document in parsed.documents]
            self.store.make_local()
            tables, report = build_standard(
                documents, self.settings, self.store.model_cache, max_tokens, self.progress
            )
            with writing(self.store) as writer:
                writer.meta.origin = self._standard_origin()
                put_model_built(writer, files, tables)
                for old, new in self.changes.renamed.items():
                    writer.note_rename(old, new)
                note_listing(writer, self.found)
            self.store.write_manifest(self._standard_origin())
        self.is_outdated = any(is_outdated(each.file) for each in files if not each.file.added)
        summary = self.summary(written=True)
        summary.estimate, summary.usage, summary.cached_calls = estimate, report.usage, report.cached_calls
        summary.failures = [failure.model_dump() for failure in report.failures]
        return summary

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self.store.locked(self.progress):
            if not self.store.is_built():
                self.store.database.create_tables()
                self.store.write_manifest(self.origin)
            if self.store.meta().mark != self.meta.mark:
                self._compare()  # Another writer finished while we waited for the lock.
            yield

    def _all_files(self, method: Method) -> list[Parsed]:
        """What the index would hold: files in order of name, and then what was added."""
        unread = list(self._unread)
        if self.is_model_built and method == "standard":
            # New passages from an unchanged file would be paid for again.
            unread = to_parse(self.found, lambda file: self.reread or not file.digest)
        files: list[Parsed] = []
        if self.store.is_built():
            with self.store.database.reading() as connection:
                files += renamed_files(connection, self.found, unread)
                gone = {*self.changes.removed, *self.changes.renamed}
                fresh = [unshadowed(connection, each) for each in [*files, *self._parsed(unread)]]
                gone.update(each.file.name for each in fresh)
                kept = [file for name, file in self.found.stored.items() if name not in gone]
                kept += stored_files(connection, added=True).values()
                files = fresh + [as_stored(self.store, connection, file) for file in kept]
        else:
            files = self._parsed(unread)
        if not any(parsed.documents for parsed in files if not parsed.file.added):
            self._refuse_empty([(each.file.name, cause) for each in files for cause in each.file.problems])
        return sorted(files, key=lambda parsed: (parsed.file.added, parsed.file.name))

    def _parsed(self, files: list[SourceFile]) -> list[Parsed]:
        done = iter(range(1, len(files) + 1))
        return list(parse(files, self.found, lambda: self.progress("Reading files", next(done), len(files))))

    def _estimate(self, files: list[Parsed], announce: Callable[[str], None]) -> dict[str, int]:
        from ..microsoft_graphrag.standard import estimate

        documents = [document for parsed in files for document in parsed.documents]
        expected = estimate(documents, self.settings, self.store.model_cache)
        announce(str(expected))
        return expected.model_dump()

    def _standard_origin(self) -> Origin:
        models = list(filter(None, (self.settings.model, self.settings.embedding_model)))
        return self.origin.model_copy(update={"method": "standard", "models": models})

    def _needs_its_model(self) -> InputError:
        return InputError(
            f"A model built the index in {self.store}. Add --method fast to replace it, or update it, "
            f"paying only for what changed: {index_command(self.settings, self.meta.origin)}"
        )

    def summary(self, written: bool) -> IndexSummary:
        summary = summary_of(self.store).model_copy(update=self.repair)
        summary.written, summary.changes, summary.outdated = (
            written or bool(self.repair),
            self.changes,
            self.is_outdated,
        )
        summary.notices = summary.notices + self.listing.notices(self.found.kept)
        return summary

    def _check(self, writer: Writer) -> None:
        if not writer.connection.rows("SELECT 1 FROM files WHERE added = 0 AND stop > start LIMIT 1"):
            self._refuse_empty(skipped_files(writer.connection))

    def _refuse_empty(self, problems: list[tuple[str, str]] | None = None) -> None:
        """A folder that has lost all its files is more often unmounted than meant to be empty."""
        has_only_added = self.meta.documents and not (
            self.changes.removed or self.changes.edited or self.found.kept
        )
        if self.allow_empty or has_only_added:
            return
        stored = [
            (name, cause)
            for name, file in self.found.stored.items()
            if name in self.found.listed
            for cause in file.problems
        ]
        if skipped := sorted({*self.found.skipped.items(), *(stored if problems is None else problems)}):
            more = f" ({len(skipped) - 1} more skipped.)" if len(skipped) > 1 else ""
            advice = f"{skipped[0][0]}: {skipped[0][1]}{more}"
        elif self.origin.include or self.origin.exclude:
            advice = "Check the include and exclude patterns."
        else:
            advice = "Add Markdown, text, PDF, Office, HTML, CSV or JSON files, or name another folder."
        kept = " Its index is unchanged." if self.meta.mark else ""
        places = ", ".join(map(str, self.settings.sources))
        raise InputError(
            " ".join(
                [f"There are no documents to index in {places}.{kept}", *self.listing.notices(0), advice]
            )
        )

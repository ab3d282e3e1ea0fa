"""Building an index from a folder, and bringing it up to date.

`ask --docs` comes here on every call, so whatever only a build needs is imported when it builds.
"""

import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, Field

from ..errors import InputError
from ..evidence import Usage
from ..index.generation import last_generation
from ..index.records import Document, Progress, no_progress
from ..index.store import ADDED, MANIFEST, Manifest, Method, Origin, Store, remember_last_built
from ..settings import Settings
from .parser_cache import Reading, Stored, is_outdated, read_sources
from .roots import list_sources
from .sources import Changes, Skipped, Sources, survey


class IndexSummary(BaseModel):
    """An index as it stands, and what this run found and did."""

    index: str
    source: str
    sources: list[str] = []
    method: str
    written: bool = Field(False, description="False when nothing had changed, and in a dry run.")
    files: int = 0
    documents: int = 0
    passages: int = 0
    entities: int = 0
    relationships: int = 0
    communities: int = 0
    changes: Changes
    skipped: list[Skipped]
    repaired: list[str] = Field([], description="The index's files that were damaged, and are made again.")
    outdated: bool = Field(False, description="Whether today's readers would find more in the same files.")
    notices: list[str] = []
    estimate: dict[str, int] | None = None
    usage: Usage = Usage()
    cached_calls: int = 0
    failures: list[dict[str, str]] = Field([], description="The step, name and cause of each failed call.")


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
    """Index `settings.docs` into `settings.index`, or into a folder of its own under the home.

    With no `method` it is fast, but a model-built index stays one: its own models update it.
    `announce` gets the standard method's estimate before any model is called. `reread` reads every file
    again; without it, a model-built index keeps what older readers made of the files that are unchanged.
    """
    update = _Update(settings, progress or no_progress, thorough=True, reread=reread)
    if not dry_run and method != "fast":
        update.repair_model_built()
    if method is None and update.is_model_built and not update.is_current:
        update.refuse_unless_built_alike()
        method = "standard"
    if dry_run:
        return update.rehearse(method or "fast", announce)
    if method == "standard":
        summary = update.write_standard(max_tokens, announce)
    elif update.is_current and not (method == "fast" and update.is_model_built):
        summary = update.keep()
    else:
        summary = update.write_fast(replace_model_built=method == "fast")
    remember_last_built(settings.home, update.store)
    return summary


def refresh_index(
    settings: Settings, progress: Progress | None = None, allow_empty: bool = False
) -> IndexSummary:
    """Update the index as `--docs` does: by the patterns it was built with, and never with a model.

    A model-built index is left as it is, with its `changes` not `written`.
    """
    update = _Update(settings, progress or no_progress, keep_patterns=True, allow_empty=allow_empty)
    update.repair_model_built()
    is_read_only = not os.access(update.store.folder, os.W_OK)
    if update.is_current or (
        update.is_whole and (update.is_model_built or (is_read_only and not update.changes))
    ):
        return update.keep()
    return update.write_fast(replace_model_built=False)


def mend_index(store: Store, settings: Settings, progress: Progress, dry_run: bool = False) -> IndexSummary:
    """Repair an index from its own files, with no look at its sources."""
    before = last_generation(store, thorough=True)
    damaged = before.damaged if before else []
    if before is None or (damaged and not dry_run):
        from .rewrite import can_repair, repair

        if before and before.manifest.origin.paths and not can_repair(before):
            raise InputError(
                f"The index in {store.folder} is damaged ({', '.join(damaged)}), and needs its documents. "
                f"Repair it: {index_command(settings, before.manifest.origin)}"
            )
        repair(store, progress)
    manifest = before.manifest if before and dry_run else store.manifest()
    sources = Sources.load(store.folder / manifest.generation)
    summary = _summary(store, manifest.origin, manifest.rows, sources, Changes())
    return summary.model_copy(update={"repaired": damaged, "written": bool(damaged) and not dry_run})


def index_command(settings: Settings, origin: Origin) -> str:
    """What to type to update an index in the way that it was built."""
    command = ["graphcrew", "index", *map(str, settings.sources or origin.paths)]
    if settings.index:
        command += ["--index", str(settings.index)]
    command += [f"--include={pattern}" for pattern in origin.include]
    command += [f"--exclude={pattern}" for pattern in origin.exclude]
    if origin.method == "standard":
        command += ["--method", "standard"]
    for flag, name in zip(("--model", "--embedding-model"), origin.models, strict=False):
        command += [flag, name]
    return shlex.join(command)


def _summary(
    store: Store, origin: Origin, rows: dict[str, int], sources: Sources, changes: Changes
) -> IndexSummary:
    return IndexSummary(
        index=str(store.folder),
        source=origin.source,
        sources=list(map(str, origin.paths)),
        method=origin.method,
        files=len(sources.versions),
        **{"passages" if table == "text_units" else table: count for table, count in rows.items()},
        changes=changes,
        skipped=sources.left_out(),
    )


class _Update:
    """The sources, compared with their index."""

    def __init__(
        self,
        settings: Settings,
        progress: Progress,
        *,
        keep_patterns: bool = False,
        allow_empty: bool = False,
        thorough: bool = False,
        reread: bool = False,
    ) -> None:
        if not settings.sources:
            raise InputError("Name the documents to index: graphcrew index PATH")
        self.settings, self.progress = settings, progress
        self.allow_empty, self.thorough, self.reread = allow_empty, thorough, reread
        self.store = (
            Store(settings.index) if settings.index else Store.under(settings.home, *settings.sources)
        )
        self.store.refuse_if_not_ours()
        self.include, self.exclude = settings.include, settings.exclude
        manifest = self.store.last_manifest()
        if manifest and keep_patterns and not (self.include or self.exclude):
            self.include, self.exclude = manifest.origin.include, manifest.origin.exclude
        self.repaired: list[str] = []
        self._compare()

    def _compare(self) -> None:
        self.previous = last_generation(self.store, self.thorough)
        self.manifest = self.previous.manifest if self.previous else None
        self.damaged = (
            self.previous.damaged if self.previous else [MANIFEST] * (self.store.folder / MANIFEST).exists()
        )
        self.stored = Sources.load(self.previous.folder) if self.previous else Sources()
        ours = {self.settings.home.resolve(), self.store.folder}
        self.listing = list_sources(
            self.settings.sources,
            self.include,
            self.exclude,
            lambda path: path in ours or Store(path).exists(),
        )
        self.sources = survey(self.listing, self.stored)
        self.changes = self.sources.changes_since(self.stored)
        self.is_outdated = self.previous is not None and is_outdated(self.previous, self.sources)
        if not self.sources.versions or (
            self.manifest and self.is_current and not self.manifest.rows["documents"]
        ):
            self._refuse_empty()

    @property
    def is_model_built(self) -> bool:
        return self.manifest is not None and self.manifest.origin.method == "standard"

    @property
    def is_whole(self) -> bool:
        return self.previous is not None and not self.damaged

    @property
    def is_current(self) -> bool:
        if self.manifest is None or self.damaged or self.changes or self.reread:
            return False
        origin = self.manifest.origin
        is_alike = (origin.include, origin.exclude) == (self.include, self.exclude) and bool(origin.source)
        return self.is_model_built or (is_alike and not self.is_outdated)

    def repair_model_built(self) -> None:
        """What the model wrote is in the tables, so the rest is made again at no cost."""
        if self.previous and self.damaged and self.is_model_built:
            from .rewrite import can_repair, repair

            if can_repair(self.previous):
                repair(self.store, self.progress)
                self.repaired = self.damaged
                self._compare()

    def refuse_unless_built_alike(self) -> None:
        """Another model would be paid for everything, and other patterns would send it other files."""
        assert self.manifest
        if self.manifest.origin != self._origin("standard"):
            raise self._needs_its_model()

    def _needs_its_model(self) -> InputError:
        assert self.manifest
        damage = f", and it is damaged ({', '.join(self.damaged)})" if self.damaged else ""
        return InputError(
            f"A model built the index in {self.store.folder}{damage}. "
            "Add --method fast to replace it, or update it, "
            f"paying only for what changed: {index_command(self.settings, self.manifest.origin)}"
        )

    def keep(self) -> IndexSummary:
        assert self.manifest and self.previous
        if not self.changes and self.sources != self.stored:
            # New stamps only spare the next run some hashing, and the index may be read-only.
            with suppress(OSError):
                self.sources.save(self.previous.folder)
        self.store.tidy_if_idle()
        return self._summary(self.manifest.origin.method, self.manifest)

    def rehearse(self, method: Method, announce: Callable[[str], None]) -> IndexSummary:
        _, _, documents = self._read(method)
        summary = self._summary(method, None)
        summary.documents = len(documents)
        summary.passages = sum(len(document.units) for document in documents)
        if method == "standard":
            summary.estimate = self._estimate(documents, announce)
        return summary

    def write_fast(self, replace_model_built: bool) -> IndexSummary:
        from .rewrite import publish_fast

        with self.store.writing(self.progress):
            self._compare_again()
            if self.is_model_built and not replace_model_built:
                # Its tables are damaged, or a model built it while we waited for the lock.
                raise self._needs_its_model()
            if self.is_current and not self.is_model_built:
                return self._summary("fast", self.manifest)
            reading, added, _ = self._read("fast")
            manifest = publish_fast(
                self.store, reading, added, self._origin("fast"), self.previous, self.progress
            )
            if self.is_model_built:
                # The model's replies quote the documents, and nothing would prune them from now on.
                shutil.rmtree(self.store.model_cache, ignore_errors=True)
            return self._written(manifest, reading)

    def write_standard(self, max_tokens: int | None, announce: Callable[[str], None]) -> IndexSummary:
        """Runs even when no file changed: the model may be another, and failed calls are tried again."""
        from ..index.tables import with_details, write_tables
        from ..microsoft_graphrag.standard import build_standard
        from .added import save_added
        from .assemble import write_search_structures

        with self.store.writing(self.progress):
            self._compare_again()
            reading, added, documents = self._read("standard")
            estimate = self._estimate(documents, announce)
            tables, report = build_standard(
                documents, self.settings, self.store.model_cache, max_tokens, self.progress
            )
            tables = replace(tables, documents=with_details(tables.documents, documents))
            generation = self.store.new_generation()
            write_tables(tables, generation)
            write_search_structures(tables, generation, self.progress)
            reading.save(generation)
            save_added(added, generation)
            manifest = self.store.publish(generation, self._origin("standard"), reading.reader)
        summary = self._written(manifest, reading)
        summary.estimate, summary.usage, summary.cached_calls = estimate, report.usage, report.cached_calls
        summary.failures = [failure.model_dump() for failure in report.failures]
        return summary

    def _compare_again(self) -> None:
        """Another writer may have finished while we waited for the lock."""
        if self.damaged or self.store.last_manifest() != self.manifest:
            self._compare()

    def _read(self, method: Method) -> tuple[Reading, list[Document], list[Document]]:
        """The files' reading, the documents that were added, and all documents."""
        from .added import load_added, with_added

        def reusable(stored: Stored) -> bool:
            # New passages from an unchanged file would be paid for again.
            return not self.reread and ((self.is_model_built and method == "standard") or stored.is_current())

        reading = read_sources(self.listing, self.sources, self.previous, reusable, self.progress)
        self.sources = reading.sources
        if not reading.documents:
            self._refuse_empty()
        added = load_added(self.previous)
        return reading, added, with_added(reading.documents, added)

    def _estimate(self, documents: list[Document], announce: Callable[[str], None]) -> dict[str, int]:
        from ..microsoft_graphrag.standard import estimate

        expected = estimate(documents, self.settings, self.store.model_cache)
        announce(str(expected))
        return expected.model_dump()

    def _written(self, manifest: Manifest, reading: Reading) -> IndexSummary:
        summary = self._summary(manifest.origin.method, manifest)
        summary.written, summary.outdated = True, not all(map(Stored.is_current, reading.stored.values()))
        return summary

    def _origin(self, method: Method) -> Origin:
        models = (self.settings.model, self.settings.embedding_model) if method == "standard" else ()
        first, *others = sorted({str(source.resolve()) for source in self.settings.sources})
        return Origin(
            method=method,
            source=first,
            more_sources=others,
            include=self.include,
            exclude=self.exclude,
            models=list(filter(None, models)),
        )

    def _summary(self, method: str, manifest: Manifest | None) -> IndexSummary:
        rows = manifest.rows if manifest else {}
        summary = _summary(self.store, self._origin("fast"), rows, self.sources, self.changes)
        found = {"method": method, "repaired": self.repaired or self.damaged, "outdated": self.is_outdated}
        return summary.model_copy(update=found)

    def _refuse_empty(self) -> None:
        """A folder that has lost all its files is more often unmounted than meant to be empty."""
        has_added = self.manifest is not None and ADDED in self.manifest.sizes
        if self.allow_empty or (has_added and not self.changes.removed):
            return
        if skipped := self.sources.left_out():
            more = f" ({len(skipped) - 1} more skipped.)" if len(skipped) > 1 else ""
            advice = f"{skipped[0].path}: {skipped[0].reason}{more}"
        elif self.include or self.exclude:
            advice = "Check the include and exclude patterns."
        else:
            advice = "Add Markdown, text, PDF, Office, HTML, CSV or JSON files, or name another folder."
        kept = " Its index is unchanged." if self.manifest else ""
        places = ", ".join(map(str, self.settings.sources))
        raise InputError(f"There are no documents to index in {places}.{kept} {advice}")

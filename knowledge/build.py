"""Building an index from a folder, and bringing it up to date.

`ask --docs` comes here on every call, so whatever only a build needs is imported when it builds.
"""

import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from ..errors import InputError
from ..evidence import Usage
from ..settings import Settings
from .reading.folder import list_files
from .records import Progress, no_progress
from .sources import Changes, Reading, Sources, read_sources, survey
from .store import DamagedIndexError, Manifest, Method, Origin, Store, remember_last_built


class Skipped(BaseModel):
    """A file that was left out, wholly or in part."""

    path: str
    reason: str


class IndexSummary(BaseModel):
    """An index as it stands, and what this run found and did."""

    index: str
    source: str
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
    announce: Callable[[str], None] = lambda line: None,
    progress: Progress | None = None,
) -> IndexSummary:
    """Index `settings.docs` into `settings.index`, or into a folder of its own under the home.

    With no `method` it is fast, but a model-built index stays one: its own models update it.
    `announce` gets the standard method's estimate before any model is called.
    """
    update = _Update(settings, progress or no_progress)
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


def refresh_index(settings: Settings, progress: Progress | None = None) -> IndexSummary:
    """Update the index as `--docs` does: by the patterns it was built with, and never with a model.

    A model-built index is left as it is, with its `changes` not `written`.
    """
    update = _Update(settings, progress or no_progress, keep_patterns=True)
    if update.is_current or (update.is_model_built and update.previous):
        return update.keep()
    return update.write_fast(replace_model_built=False)


def index_command(settings: Settings, origin: Origin) -> str:
    """What to type to update an index in the way that it was built."""
    command = ["graphcrew", "index", str(settings.docs)]
    if settings.index:
        command += ["--index", str(settings.index)]
    command += [f"--include={pattern}" for pattern in origin.include]
    command += [f"--exclude={pattern}" for pattern in origin.exclude]
    if origin.method == "standard":
        command += ["--method", "standard"]
    for flag, name in zip(("--model", "--embedding-model"), origin.models, strict=False):
        command += [flag, name]
    return shlex.join(command)


class _Update:
    """A source, compared with its index."""

    def __init__(self, settings: Settings, progress: Progress, keep_patterns: bool = False) -> None:
        if settings.docs is None:
            raise InputError("Name the documents to index: graphcrew index PATH")
        self.settings, self.source, self.progress = settings, settings.docs, progress
        self.store = Store(settings.index) if settings.index else Store.under(settings.home, self.source)
        self.store.refuse_if_not_ours()
        self.include, self.exclude = settings.include, settings.exclude
        manifest = self._read_manifest()
        if manifest and keep_patterns and not (self.include or self.exclude):
            self.include, self.exclude = manifest.origin.include, manifest.origin.exclude
        self._compare()

    def _read_manifest(self) -> Manifest | None:
        try:
            return self.store.manifest()
        except DamagedIndexError:
            return None

    def _compare(self) -> None:
        self.manifest = self._read_manifest()
        self.previous: Path | None = None
        if self.manifest and self.store.is_whole(self.manifest):
            self.previous = self.store.folder / self.manifest.generation
        self.stored = Sources.load(self.previous) if self.previous else Sources()
        ours = {self.settings.home.resolve(), self.store.folder}
        self.listing = list_files(
            self.source, self.include, self.exclude, lambda folder: folder in ours or Store(folder).exists()
        )
        self.sources = survey(self.listing, self.stored)
        if not self.sources.versions:
            raise self._nothing_to_index()
        self.changes = self.sources.changes_since(self.stored)

    @property
    def is_model_built(self) -> bool:
        return self.manifest is not None and self.manifest.origin.method == "standard"

    @property
    def is_current(self) -> bool:
        if self.manifest is None or self.changes:
            return False
        origin = self.manifest.origin
        return self.is_model_built or (origin.include, origin.exclude) == (self.include, self.exclude)

    def refuse_unless_built_alike(self) -> None:
        """Another model would be paid for everything, and other patterns would send it other files."""
        assert self.manifest
        if self.manifest.origin != self._origin("standard"):
            raise self._needs_its_model()

    def _needs_its_model(self) -> InputError:
        assert self.manifest
        return InputError(
            f"A model built the index in {self.store.folder}. Add --method fast to replace it, or update it, "
            f"paying only for what changed: {index_command(self.settings, self.manifest.origin)}"
        )

    def keep(self) -> IndexSummary:
        assert self.manifest and self.previous
        if not self.changes and self.sources != self.stored:
            # New stamps only spare the next run some hashing, and the index may be read-only.
            with suppress(OSError):
                self.sources.save(self.previous)
        self.store.tidy_if_idle()
        return self._summary(self.manifest.origin.method, self.manifest)

    def rehearse(self, method: Method, announce: Callable[[str], None]) -> IndexSummary:
        reading = self._read()
        summary = self._summary(method, None)
        summary.documents = len(reading.documents)
        summary.passages = sum(len(document.units) for document in reading.documents)
        if method == "standard":
            summary.estimate = self._estimate(reading, announce)
        return summary

    def write_fast(self, replace_model_built: bool) -> IndexSummary:
        from .assemble import write_fast_index

        with self.store.writing(self.progress):
            self._compare_again()
            if self.is_model_built and not replace_model_built:
                # Its files are damaged, or a model built it while we waited for the lock.
                raise self._needs_its_model()
            if self.is_current and not self.is_model_built:
                return self._summary("fast", self.manifest)
            reading = self._read()
            generation = self.store.new_generation()
            previous = None if self.is_model_built else self.previous
            write_fast_index(reading.documents, generation, previous, self.progress)
            summary = self._publish(generation, reading, "fast")
            if self.is_model_built:
                # The model's replies quote the documents, and nothing would prune them from now on.
                shutil.rmtree(self.store.model_cache, ignore_errors=True)
            return summary

    def write_standard(self, max_tokens: int | None, announce: Callable[[str], None]) -> IndexSummary:
        """Runs even when no file changed: the model may be another, and failed calls are tried again."""
        from .assemble import write_search_structures
        from .graphrag.standard import build_standard
        from .tables import write_tables

        with self.store.writing(self.progress):
            self._compare_again()
            reading = self._read()
            estimate = self._estimate(reading, announce)
            tables, report = build_standard(
                reading.documents, self.settings, self.store.model_cache, max_tokens, self.progress
            )
            generation = self.store.new_generation()
            write_tables(tables, generation)
            write_search_structures(tables, generation, self.progress)
            summary = self._publish(generation, reading, "standard")
        summary.estimate, summary.usage, summary.cached_calls = estimate, report.usage, report.cached_calls
        summary.failures = [failure.model_dump() for failure in report.failures]
        return summary

    def _compare_again(self) -> None:
        """Another writer may have finished while we waited for the lock."""
        if self._read_manifest() != self.manifest:
            self._compare()

    def _read(self) -> Reading:
        reading = read_sources(self.listing, self.sources, self.previous, self.progress)
        self.sources = reading.sources
        if not reading.documents:
            raise self._nothing_to_index()
        return reading

    def _estimate(self, reading: Reading, announce: Callable[[str], None]) -> dict[str, int]:
        from .graphrag.standard import estimate

        expected = estimate(reading.documents, self.settings, self.store.model_cache)
        announce(str(expected))
        return expected.model_dump()

    def _publish(self, generation: Path, reading: Reading, method: Method) -> IndexSummary:
        reading.save(generation)
        summary = self._summary(method, self.store.publish(generation, self._origin(method)))
        summary.written = True
        return summary

    def _origin(self, method: Method) -> Origin:
        models = (self.settings.model, self.settings.embedding_model) if method == "standard" else ()
        return Origin(
            method=method,
            source=str(self.source.resolve()),
            include=self.include,
            exclude=self.exclude,
            models=list(filter(None, models)),
        )

    def _summary(self, method: str, manifest: Manifest | None) -> IndexSummary:
        rows = manifest.rows if manifest else {}
        return IndexSummary(
            index=str(self.store.folder),
            source=str(self.source.resolve()),
            method=method,
            files=len(self.sources.versions),
            **{"passages" if table == "text_units" else table: count for table, count in rows.items()},
            changes=self.changes,
            skipped=self._skipped(),
        )

    def _skipped(self) -> list[Skipped]:
        problems = [(name, cause) for name, causes in self.sources.problems.items() for cause in causes]
        return [
            Skipped(path=name, reason=cause)
            for name, cause in sorted([*self.listing.skipped.items(), *problems])
        ]

    def _nothing_to_index(self) -> InputError:
        if skipped := self._skipped():
            more = f" ({len(skipped) - 1} more skipped.)" if len(skipped) > 1 else ""
            advice = f"{skipped[0].path}: {skipped[0].reason}{more}"
        elif self.include or self.exclude:
            advice = "Check the include and exclude patterns."
        else:
            advice = "Add Markdown, text, PDF, Office, HTML, CSV or JSON files, or name another folder."
        kept = " Its index is unchanged." if self.manifest else ""
        return InputError(f"There are no documents to index in {self.source}.{kept} {advice}")

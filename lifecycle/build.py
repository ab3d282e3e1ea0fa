"""Building an index from its sources, and bringing it up to date.

`ask --docs` comes here on every call, so whatever only a build needs is imported when it builds.
"""

import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from ..errors import InputError
from ..index.database import DamagedIndexError
from ..index.records import Method, Origin, Progress, no_progress
from ..index.store import Store, remember_last_built
from ..index.stored import check
from ..index.writer import writing
from ..ingest.sources import Skipped
from ..ingest.updating import Parsed, apply_changes, is_outdated, note_listing
from ..settings import Settings
from .diagnosis import Diagnosis
from .migration import in_todays_format, rehearsal_of
from .plan import Plan
from .summary import IndexSummary, summary_of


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
            plan = Plan(copy, settings, reread=reread, retry=True)
            summary = _rehearse(plan, method or _own_method(plan), announce, progress)
        return summary.model_copy(update={"index": str(store), "repaired": repaired})
    store = in_todays_format(store, progress, copy_if_read_only=False)
    repairs = _repair_if_damaged(store, progress)
    plan = Plan(store, settings, reread=reread, retry=True)
    replace_model_built = method == "fast" and plan.is_model_built
    if (method or _own_method(plan)) == "standard":
        summary = _write_standard(plan, max_tokens, announce, progress)
    elif plan.is_current and not replace_model_built:
        summary = _keep(plan, progress, level=True)
    else:
        summary = _write_fast(plan, progress, level=True, replace_model_built=method == "fast")
    remember_last_built(store)
    return _with_repairs(summary, repairs)


def refresh_index(
    store: Store, settings: Settings, progress: Progress | None = None, allow_empty: bool = False
) -> IndexSummary:
    """Update the index as `--docs` does: never with a model, and never from other sources than its own.

    A model-built index is left as it is, with its `changes` not `written`.
    """
    progress = progress or no_progress
    store.refuse_if_not_ours()
    try:
        with Diagnosis(store).naming_damage():
            return _refresh(Plan(store, settings, allow_empty), progress)
    except DamagedIndexError:
        repairs = _repair_if_damaged(store, progress)
        return _with_repairs(_refresh(Plan(store, settings, allow_empty), progress), repairs)


def _refresh(plan: Plan, progress: Progress) -> IndexSummary:
    store, settings = plan.store, plan.settings
    # Newer readers or a newer analysis are no reason to refuse a read-only index.
    can_wait = plan.meta.mark and not plan.changes and not store.database.is_writable
    if settings.index and plan.meta.origin.sources not in ([], plan.origin.sources):
        _refuse_other_sources(plan)
        return _summary(plan, written=False)
    if plan.is_current or plan.is_model_built or can_wait:
        return _keep(plan, progress, level=False)
    return _write_fast(plan, progress, level=False)


def mend_index(store: Store, settings: Settings, progress: Progress, dry_run: bool = False) -> IndexSummary:
    """Check and repair an index, with no look at its sources unless damage has cost it some files."""
    if dry_run:
        with rehearsal_of(store) as (copy, repaired):
            return summary_of(copy).model_copy(update={"index": str(store), "repaired": repaired})
    repairs, meta = _repair_if_damaged(store, progress), store.meta()
    if meta.unfinished or not meta.mark:
        with store.locked(progress):  # It may be that another process is building it.
            meta = store.meta()
    if repairs and meta.unfinished and meta.origin.sources and meta.origin.method == "fast":
        own = settings.model_copy(update={"docs": tuple(meta.origin.places), "index": store.place})
        refresh_index(store, own, progress, allow_empty=True)
    elif meta.unfinished or not meta.mark:
        command = index_command(settings, meta.origin)
        raise InputError(" ".join([*repairs, f"The index in {store} is unfinished. To finish it: {command}"]))
    level_communities(store, progress, always=True)
    return _with_repairs(summary_of(store), repairs)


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


def level_communities(store: Store, progress: Progress, always: bool = False) -> None:
    """Unless `always`, only when they lag far behind."""

    def is_due() -> bool:
        meta = store.meta()
        if not meta.unclustered or meta.origin.method != "fast":
            return False
        from ..ingest.graph.clustering import lags_far

        return always or lags_far(meta)

    if not is_due() or not store.database.is_writable:
        return
    from ..ingest.graph.clustering import update_communities

    # Two at once would each count the same changes as clustered. Only `always` waits for the other.
    with closing(store.database.connect()) as own, own.lock("communities", wait=always) as is_held:
        if is_held and is_due():
            progress("Finding communities", 0, 1)
            update_communities(store)
            progress("Finding communities", 1, 1)


def _repair_if_damaged(store: Store, progress: Progress) -> list[str]:
    """Returns the notices of the repair, if there was one."""
    try:
        if store.is_built():
            check(store)
    except DamagedIndexError:
        from .recovery import recover

        return recover(store, progress)
    return []


def _with_repairs(summary: IndexSummary, notices: list[str]) -> IndexSummary:
    if notices:
        summary.repaired, summary.written, summary.notices = ["record"], True, notices + summary.notices
    return summary


def _own_method(plan: Plan) -> Method:
    """Another model would be paid for everything, and other patterns would send it other files."""
    if not plan.is_model_built or plan.is_current:
        return "fast"
    if plan.meta.origin != plan.standard_origin:
        raise _needs_its_model(plan)
    return "standard"


def _keep(plan: Plan, progress: Progress, level: bool) -> IndexSummary:
    store = plan.store
    if not plan.changes and store.database.is_writable:
        if plan.has_new_listing:
            with writing(store) as writer:
                if writer.meta.content_mark == plan.meta.content_mark:
                    writer.meta.origin = plan.kept_origin
                    note_listing(writer, plan.found)
        store.write_manifest(plan.kept_origin)
    if level:
        level_communities(store, progress, always=True)
    return _summary(plan, written=False)


def _write_fast(
    plan: Plan, progress: Progress, level: bool, replace_model_built: bool = False
) -> IndexSummary:
    store = plan.store
    with _alone(plan, progress) as plan:
        if plan.is_model_built and not replace_model_built:
            raise _needs_its_model(plan)  # A model built it while we waited for the lock.
        if is_written := not plan.is_current or plan.is_model_built:
            apply_changes(store, plan.found, plan.unread, plan.origin, progress, plan.refuse_if_left_empty)
        if plan.is_model_built:
            # Its replies quote the documents, and nothing would prune them from now on.
            shutil.rmtree(store.model_cache, ignore_errors=True)
    level_communities(store, progress, always=level)
    return _summary(plan, is_written).model_copy(update={"outdated": False})


def _write_standard(
    plan: Plan, max_tokens: int | None, announce: Callable[[str], None], progress: Progress
) -> IndexSummary:
    """Runs even when no file changed: the model may be another, and failed calls are tried again."""
    from ..microsoft_graphrag.importing import put_model_built
    from ..microsoft_graphrag.standard import build_standard

    store = plan.store
    with _alone(plan, progress) as plan:
        files = plan.all_files("standard", progress)
        estimate = _estimate(plan, files, announce)
        documents = [document for parsed in files for document in parsed.documents]
        tables, report = build_standard(documents, plan.settings, store.model_cache, max_tokens, progress)
        with writing(store) as writer:
            writer.meta.origin = plan.standard_origin
            put_model_built(writer, files, tables)
            for old, new in plan.changes.renamed.items():
                writer.note_rename(old, new)
            note_listing(writer, plan.found)
        store.write_manifest(plan.standard_origin)
    summary = _summary(plan, written=True)
    summary.outdated = any(is_outdated(each.file) for each in files if not each.file.added)
    summary.estimate, summary.usage, summary.cached_calls = estimate, report.usage, report.cached_calls
    summary.failures = [failure.model_dump() for failure in report.failures]
    return summary


def _rehearse(
    plan: Plan, method: Method, announce: Callable[[str], None], progress: Progress
) -> IndexSummary:
    files = plan.all_files(method, progress)
    documents = [document for parsed in files for document in parsed.documents]
    problems = {(parsed.file.name, cause) for parsed in files for cause in parsed.file.problems}
    skipped = sorted(problems.union(plan.found.skipped.items()))
    return IndexSummary(
        index=str(plan.store),
        source=plan.origin.sources[0],
        **plan.origin.model_dump(include={"sources", "include", "exclude"}),
        method=method,
        files=plan.found.file_count,
        documents=len(documents),
        passages=sum(len(document.units) for document in documents),
        changes=plan.changes,
        skipped=[Skipped(path=path, reason=why) for path, why in skipped],
        outdated=plan.is_outdated,
        notices=plan.notices,
        estimate=_estimate(plan, files, announce) if method == "standard" else None,
    )


@contextmanager
def _alone(plan: Plan, progress: Progress) -> Iterator[Plan]:
    """Be the index's only writer, with a plan that allows for any that we waited for."""
    with plan.store.locked(progress):
        if not plan.store.is_built():
            plan.store.database.create_tables()
            plan.store.write_manifest(plan.origin)
        yield plan.renewed()


def _estimate(plan: Plan, files: list[Parsed], announce: Callable[[str], None]) -> dict[str, int]:
    from ..microsoft_graphrag.standard import estimate

    documents = [document for parsed in files for document in parsed.documents]
    expected = estimate(documents, plan.settings, plan.store.model_cache)
    announce(str(expected))
    return expected.model_dump()


def _summary(plan: Plan, written: bool) -> IndexSummary:
    summary = summary_of(plan.store)
    found = {"changes": plan.changes, "outdated": plan.is_outdated, "notices": plan.notices + summary.notices}
    return summary.model_copy(update={"written": written, **found})


def _refuse_other_sources(plan: Plan) -> None:
    """The same files in another place, as in a container, are not other sources."""
    if plan.changes or plan.found.kept:
        raise InputError(
            f"The index in {plan.store} holds {', '.join(plan.meta.origin.sources)}, so it was left "
            "as it is. Leave out --docs to search it, or give another --index. "
            f"To change what it holds: {index_command(plan.settings, plan.meta.origin)}"
        )


def _needs_its_model(plan: Plan) -> InputError:
    return InputError(
        f"A model built the index in {plan.store}. Add --method fast to replace it, or update it, "
        f"paying only for what changed: {index_command(plan.settings, plan.meta.origin)}"
    )

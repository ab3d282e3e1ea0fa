"""`graphcrew index`"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import click

from . import options
from .progress import progress_bar
from .terminal import plain, print_json, tell_of_tracing

if TYPE_CHECKING:
    from ..ingest.sources import Skipped
    from ..lifecycle.summary import IndexSummary

_NAMES_FOR_EACH_REASON = 10


@click.command("index")
@click.argument("docs", metavar="[PATH]...", nargs=-1)
@click.option("--index", metavar="DIR|URL", help="A folder, or postgresql://... Default: in the home.")
@click.option(
    "--method",
    type=click.Choice(["fast", "standard"]),
    help="fast (the default) calls no model; standard is GraphRAG's own pipeline, and needs --model.",
)
@click.option("--include", metavar="PATTERN", multiple=True, help="Read only such files, as in '*.pdf'.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out such files, as in 'drafts/'.")
@click.option("--ignore/--no-ignore", default=None, help="Whether to obey .gitignore files. Default: yes.")
@options.model
@click.option("--embedding-model", metavar="NAME", help="For --method standard. Default: the built-in one.")
@click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="Never spend more tokens.")
@click.option("--reread", is_flag=True, help="Read every file again, even for a model-built index.")
@click.option("--dry-run", is_flag=True, help="Show what would change and what it would cost; write nothing.")
@options.as_json
def command(
    method: Literal["fast", "standard"] | None,
    max_tokens: int | None,
    reread: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Index folders or files, or bring their index up to date.

    An index keeps its patterns until others are given; an empty one, as in --exclude '', clears them.
    With --index and no PATH, check that index, repair it, and make its missing vectors.
    """
    from ..errors import InputError
    from ..index.store import Store
    from ..library import Library, existing_store
    from ..lifecycle.build import build_index, mend_index, store_for
    from ..settings import Settings

    settings = Settings.load(**flags)
    if settings.model:
        tell_of_tracing()
    with progress_bar() as progress:
        store, has_patterns = None, flags["include"] or flags["exclude"] or flags["ignore"] is not None
        if settings.index and not (settings.docs or method or reread or has_patterns):
            store = Store(settings.index, settings.home)
            if not dry_run:
                store = existing_store(settings, progress, thorough=True)
            elif not store.exists():
                raise InputError("Name the documents to index: graphcrew index PATH --dry-run")
            summary = mend_index(store, settings, progress, dry_run)
        else:
            summary = build_index(
                settings,
                method=method,
                max_tokens=max_tokens,
                dry_run=dry_run,
                reread=reread,
                announce=lambda line: click.echo(plain(line), err=as_json),
                progress=progress,
            )
        if not dry_run:
            store = store or store_for(settings)
            library = Library(store, settings, progress)
            summary.repaired += library.check_structures(progress)
            summary.notices += library.prepare_search(progress, None) + library.type_entities(progress)
            counts = library.current().meta.model_dump(include={"entities", "relationships", "communities"})
            summary = summary.model_copy(update=counts)
    if summary.outdated and summary.method == "standard":
        summary.notices.append(
            "Older readers read some of its files. Add --reread to read them again; "
            "the model is paid for the text that then differs (--dry-run shows the cost)."
        )
    for notice in summary.notices:
        click.echo(plain(notice), err=True)
    if summary.method == "fast" and (flags["model"] or flags["embedding_model"]):
        click.echo("The fast method calls no model. To use the one named, add --method standard.", err=True)
    if as_json:
        print_json(summary.model_dump())
    else:
        click.echo(plain("\n".join(_describe(summary, dry_run, bool(settings.docs)))))


def _describe(summary: "IndexSummary", dry_run: bool, has_sources: bool) -> Iterator[str]:
    if summary.repaired:
        yield f"{'Would repair' if dry_run else 'Repaired'} the damaged {', '.join(summary.repaired)}."
    unchanged = "Up to date:" if has_sources and not summary.repaired else "The index holds"
    verb = "Would index" if dry_run else "Indexed" if summary.written else unchanged
    yield f"{verb} {count(summary.documents, 'document')} in {count(summary.passages, 'passage')}."
    if not dry_run:
        graph = (
            count(summary.entities, "entity", "entities"),
            count(summary.relationships, "relationship"),
            count(summary.communities, "community", "communities"),
        )
        yield f"Graph: {', '.join(graph)} (method {summary.method})."
    if summary.changes:
        yield f"Files: {summary.changes}."
    if summary.method == "standard" and summary.written and has_sources:
        calls, tokens = count(summary.usage.model_calls, "call"), count(summary.usage.total_tokens, "token")
        yield f"Model: {calls}, {tokens}; {count(summary.cached_calls, 'reply', 'replies')} reused."
    for name, patterns in (("Only", summary.include), ("Left out", summary.exclude)):
        if patterns:
            yield f"{name}: {', '.join(patterns)}"
    yield f"Index: {summary.index}"
    yield from describe_skipped(summary.skipped, _NAMES_FOR_EACH_REASON)
    if summary.failures:
        failed = count(len(summary.failures), "model call")
        yield f"\n{failed} failed. Run this again with --method standard to retry only those:"
        yield from (f"  {each['step']} of {each['name']}: {each['cause']}" for each in summary.failures)


def describe_skipped(skipped: list["Skipped"], most: int | None) -> Iterator[str]:
    """The files by cause, with at most `most` names for each."""
    if skipped:
        yield f"\nSkipped {count(len({each.path for each in skipped}), 'file')}:"
    paths = defaultdict(list)
    for each in skipped:
        paths[each.reason].append(" ".join(each.path.splitlines()))
    for reason, alike in paths.items():
        unnamed = len(alike) - len(alike[:most])
        more = f" and {unnamed:,} more (--json lists all)" if unnamed else ""
        yield f"  {', '.join(alike[:most])}{more}: {reason}"


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"

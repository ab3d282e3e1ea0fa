"""`graphcrew index`"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import click

from . import options
from .progress import progress_bar
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..knowledge.build import IndexSummary

_NAMES_FOR_EACH_REASON = 10


@click.command("index")
@click.argument("docs", metavar="PATH", required=False)
@click.option("--index", metavar="DIR", help="Where to keep the index. Default: under the home folder.")
@click.option(
    "--method",
    type=click.Choice(["fast", "standard"]),
    help="fast (the default) calls no model; standard is GraphRAG's own pipeline, and needs --model.",
)
@click.option("--include", metavar="PATTERN", multiple=True, help="Read only such files, as in '*.pdf'.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out such files, as in 'drafts/'.")
@options.model
@click.option("--embedding-model", metavar="NAME", help="For --method standard. Default: the built-in one.")
@click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="Never spend more tokens.")
@click.option("--dry-run", is_flag=True, help="Show what would change and what it would cost; write nothing.")
@options.as_json
def command(
    method: Literal["fast", "standard"] | None,
    max_tokens: int | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Index a folder or file, or bring its index up to date."""
    from ..knowledge.build import build_index
    from ..settings import Settings

    settings = Settings.load(**flags)
    with progress_bar() as progress:
        summary = build_index(
            settings,
            method=method,
            max_tokens=max_tokens,
            dry_run=dry_run,
            announce=lambda line: click.echo(plain(line), err=as_json),
            progress=progress,
        )
    if summary.method == "fast" and (flags["model"] or flags["embedding_model"]):
        click.echo("The fast method calls no model. To use the one named, add --method standard.", err=True)
    if as_json:
        print_json(summary.model_dump())
    else:
        click.echo(plain("\n".join(_describe(summary, dry_run))))


def _describe(summary: "IndexSummary", dry_run: bool) -> Iterator[str]:
    verb = "Would index" if dry_run else "Indexed" if summary.written else "Up to date:"
    yield f"{verb} {_count(summary.documents, 'document')} in {_count(summary.passages, 'passage')}."
    if not dry_run:
        graph = (
            _count(summary.entities, "entity", "entities"),
            _count(summary.relationships, "relationship"),
            _count(summary.communities, "community", "communities"),
        )
        yield f"Graph: {', '.join(graph)} (method {summary.method})."
    if summary.changes:
        yield f"Files: {summary.changes}."
    if summary.method == "standard" and summary.written:
        calls, tokens = _count(summary.usage.model_calls, "call"), _count(summary.usage.total_tokens, "token")
        yield f"Model: {calls}, {tokens}; {_count(summary.cached_calls, 'reply', 'replies')} reused."
    yield f"Index: {summary.index}"
    if summary.skipped:
        yield f"\nSkipped {_count(len(summary.skipped), 'file')}:"
        yield from _describe_skipped(summary)
    if summary.failures:
        failed = _count(len(summary.failures), "model call")
        yield f"\n{failed} failed. Run this again with --method standard to retry only those:"
        yield from (f"  {each['step']} of {each['name']}: {each['cause']}" for each in summary.failures)


def _describe_skipped(summary: "IndexSummary") -> Iterator[str]:
    paths = defaultdict(list)
    for skipped in summary.skipped:
        paths[skipped.reason].append(" ".join(skipped.path.splitlines()))
    for reason, alike in paths.items():
        unnamed = len(alike) - _NAMES_FOR_EACH_REASON
        more = f" and {unnamed:,} more (--json lists all)" if unnamed > 0 else ""
        yield f"  {', '.join(alike[:_NAMES_FOR_EACH_REASON])}{more}: {reason}"


def _count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"

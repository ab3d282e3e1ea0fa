"""Options that several commands share. Their names are those of `Settings` and `Filters` fields."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def combined(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds all the options, in the order given."""

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _conditions(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in given:
        key, equals, value = condition.partition("=")
        if not (equals and key.strip()):
            raise click.BadParameter(f"{condition!r} is not KEY=VALUE. Write it like owner=ann.")
        conditions.setdefault(key.strip(), []).append(value.strip())
    return conditions


def _remembering(context: click.Context, option: click.Parameter, docs: tuple[str, ...]) -> tuple[str, ...]:
    """The next bare command uses this one's index. What a Python program opens never becomes that."""

    def remember() -> None:
        from ..errors import GraphcrewError
        from ..index.store import remember_last_built
        from ..lifecycle.build import store_for
        from ..settings import Settings

        with suppress(GraphcrewError):
            store = store_for(Settings.load(docs=docs, index=context.params.get("index")))
            if store.is_built() and store.meta().mark:
                remember_last_built(store)

    if docs:
        context.call_on_close(remember)
    return docs


library = combined(
    click.option(
        "--docs",
        metavar="PATH",
        multiple=True,
        callback=_remembering,
        help="Index this folder, file or URL first, or update its index. Repeatable.",
    ),
    click.option("--index", metavar="DIR|URL", help="Use this index: ours, or Microsoft GraphRAG's."),
)
source = combined(
    library,
    click.option("--mcp-url", metavar="URL", help="Search through this MCP server."),
)
model = click.option("--model", metavar="NAME", help="A model's name, or azure:DEPLOYMENT. Default: none.")
engine = click.option(
    "--engine", type=click.Choice(["graphcrew", "graphrag"]), help="Whose search engines to use."
)
access = click.option(
    "--access", metavar="FILE", help="The users, and what each may read. Default: no users."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
temporal = click.option(
    "--temporal", metavar="ADDRESS", help="The Temporal server of the workers: HOST:PORT."
)
budgets = combined(
    click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="Stop at this many tokens."),
    click.option(
        "--max-model-calls", type=click.IntRange(min=0), metavar="N", help="Stop at this many calls."
    ),
)
filters = combined(
    click.option(
        "--in",
        "documents",
        metavar="PATTERN",
        multiple=True,
        callback=lambda context, option, given: given or None,
        help="Only documents that match, as in .gitignore. Repeatable.",
    ),
    click.option(
        "--where",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_conditions,
        help="Only documents with this field. Repeatable.",
    ),
    click.option("--since", metavar="DATE", help="Only documents from this day, month or year on."),
    click.option("--until", metavar="DATE", help="Only documents up to this day, month or year."),
)
running = combined(
    click.option("--thread", "thread_id", metavar="ID", help="Follow up on this thread, or start it."),
    budgets,
    click.option(
        "--pause-before",
        metavar="AGENT",
        multiple=True,
        help="Wait for approval before this agent. Repeatable.",
    ),
    temporal,
    as_json,
)

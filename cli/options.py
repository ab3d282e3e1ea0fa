"""Options that several commands share. Their names are those of `Settings` fields."""

from collections.abc import Callable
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


library = combined(
    click.option("--docs", metavar="PATH", help="Index this folder or file first, or update its index."),
    click.option("--index", metavar="DIR", help="Use this index: ours, or Microsoft GraphRAG's."),
)
source = combined(
    library,
    click.option("--mcp-url", metavar="URL", help="Search through this MCP server."),
)
model = click.option("--model", metavar="NAME", help="A model's name, or azure:DEPLOYMENT. Default: none.")
engine = click.option(
    "--engine", type=click.Choice(["graphcrew", "graphrag"]), help="Whose search engines to use."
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

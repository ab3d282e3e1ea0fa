"""`graphcrew search`"""

import asyncio
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import options
from .progress import progress_bar
from .terminal import plain, print_json, tell_of_tracing

if TYPE_CHECKING:
    from ..clients.knowledge import KnowledgeClient
    from ..evidence import SearchResult, SearchType
    from ..filters import Filters
    from ..settings import Settings

_PREVIEW_CHARS = 320
_OPENING_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n+)+(?=\S)")


@click.command("search")
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option(
    "--queries",
    type=click.Path(path_type=Path),
    metavar="FILE.jsonl",
    help="Search for each line's `question` or `query`.",
)
@click.option(
    "--mode",
    type=click.Choice(["local", "global", "drift", "basic"], case_sensitive=False),
    help="local (the default) finds facts, global finds themes; the others need --engine graphrag.",
)
@click.option("-k", "limit", type=click.IntRange(min=1), metavar="N", help="At most N passages. Local: 8.")
@click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="Evidence budget. Global: 8000.")
@click.option(
    "--community-level", type=click.IntRange(min=0), metavar="N", help="0 gives the broadest themes."
)
@click.option("--thorough", is_flag=True, help="Global search over much more, read by the model in batches.")
@options.filters
@options.source
@options.model
@options.engine
@options.as_json
def command(
    words: tuple[str, ...],
    queries: Path | None,
    mode: "SearchType | None",
    limit: int | None,
    max_tokens: int | None,
    community_level: int | None,
    thorough: bool,
    documents: tuple[str, ...],
    where: dict[str, list[str]],
    since: str | None,
    until: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Show the passages that a question finds, and how each was reached."""
    question = " ".join(words) if words else None
    if (question is None) == (queries is None):
        raise InputError(
            'Give one question, or a file of them: graphcrew search "QUESTION" or --queries FILE'
        )
    if thorough and mode not in (None, "global"):
        raise InputError(f"--thorough is a global search. Leave out --mode {mode}.")

    from ..filters import Filters
    from ..search.question import check_question
    from ..settings import Settings

    if question is not None:
        check_question(question)
    questions = _read_queries(queries) if queries else [{"query": question}]
    filters = Filters.of(documents=documents, where=where, since=since, until=until)
    settings = Settings.load(**flags)
    if settings.model:
        tell_of_tracing()
    search = _Search(settings, mode or "local", limit, max_tokens, community_level, thorough, filters)
    if not asyncio.run(search.print_each(questions, as_json)):
        sys.exit(1)


def _read_queries(path: Path) -> list[dict[str, Any]]:
    from ..evaluation.questions import read_questions

    return [({"id": one.id} if one.id else {}) | {"query": one.question} for one in read_questions(path)]


@dataclass(frozen=True)
class _Search:
    settings: "Settings"
    mode: "SearchType"
    limit: int | None
    max_tokens: int | None
    community_level: int | None
    thorough: bool
    filters: "Filters"

    async def print_each(self, questions: list[dict[str, Any]], as_json: bool) -> bool:
        """Print each result as it comes, and say whether all were whole."""
        client = await self._connect()
        whole, told = True, set(await client.notices_within(self.filters))
        for asked in questions:
            result = await self._run(client, asked["query"])
            if as_json:
                print_json(asked | _record(result))
            else:
                click.echo("\n".join(_lines(result, headed=len(questions) > 1)))
            for notice in result.context.notices:
                if notice not in told:
                    told.add(notice)
                    click.echo(plain(notice), err=True)
            for failure in result.context.failures:
                click.echo(plain(failure), err=True)
                whole = False
        return whole

    async def _connect(self) -> "KnowledgeClient":
        from ..clients.knowledge import KnowledgeClient
        from ..models.chat.factory import check_model

        if self.thorough and self.settings.model:
            check_model(self.settings.model, self.settings)
        elif self.thorough:
            click.echo(
                "With no model to read them, these are all the passages. Name one with --model.", err=True
            )
        with progress_bar() as progress:
            client = KnowledgeClient(self.settings, progress)
            await client.connect()
        for notice in await client.notices_within(self.filters):
            click.echo(plain(notice), err=True)
        return client

    async def _run(self, client: "KnowledgeClient", query: str) -> "SearchResult":
        search = partial(
            client.search, query, limit=self.limit, community_level=self.community_level, filters=self.filters
        )
        if not self.thorough:
            return await search(self.mode, max_tokens=self.max_tokens)

        from ..answers.thorough import THOROUGH_TOKENS
        from ..mcp_server.answering import DEFAULT_RESPONSE, Answerer

        result = await search("global", max_tokens=self.max_tokens or THOROUGH_TOKENS)
        # GraphRAG's own global search is a map-reduce already, and comes with its answer.
        if self.settings.model and not result.answer:
            return await Answerer(self.settings).answer_thoroughly(result, DEFAULT_RESPONSE)
        return result


def _record(result: "SearchResult") -> dict[str, Any]:
    passages = [source.model_dump() | {"reached": source.reached} for source in result.sources]
    return {"passages": passages} | result.model_dump(exclude={"sources"})


def _lines(result: "SearchResult", headed: bool) -> Iterator[str]:
    if headed:
        yield click.style(_one_line(result.query), bold=True, underline=True)
    if result.answer:
        yield f"{plain(result.answer)}\n"
    for sentence in result.unsupported:
        yield click.style(f"Not supported by its passages: {_one_line(sentence)}", fg="yellow")
    for name, near in result.context.unknown_names.items():
        hint = f" Did you mean {', '.join(near)}?" if near else ""
        yield click.style(_one_line(f'No document mentions "{name}".{hint}'), fg="yellow")
    if result.context.corrections:
        read_as = ", ".join(f'"{word}" for "{typo}"' for typo, word in result.context.corrections.items())
        yield click.style(_one_line(f"Searched for {read_as}."), dim=True)
    if not result.sources and not result.context.notices:
        yield "No passage matches. Try other words."
    numbers = {source.passage_id: number for number, source in enumerate(result.sources, 1)}
    opened_by = {theme.passage_ids[0]: theme for theme in result.context.themes if theme.passage_ids}
    for number, source in enumerate(result.sources, 1):
        if theme := opened_by.get(source.passage_id):
            count = f"{theme.documents:,} document{'' if theme.documents == 1 else 's'}"
            yield f"{click.style(_one_line(theme.name), bold=True)} ({count})\n"
        place = click.style(
            _one_line(source.location) + (f" ({source.date})" if source.date else ""), dim=True
        )
        yield f"{click.style(f'[{number}]', fg='cyan')} {_one_line(source.document)}, {place}"
        if source.title and "#" in source.document:  # A row's id says nothing of what it is.
            yield click.style(f"    {_one_line(source.title)}", bold=True)
        if source.earlier_than:
            yield click.style(f"    earlier than {_one_line(source.earlier_than)}", dim=True)
        if source.copies:
            yield click.style(f"    also in {_one_line(source.also_in)}", dim=True)
        if source.amends in numbers:
            yield click.style(f"    amends [{numbers[source.amends]}]", dim=True)
        elif source.via:
            origin = f"[{numbers[source.via.passage_id]}]" if source.via.passage_id in numbers else "a match"
            yield click.style(f"    linked from {origin} through {_one_line(source.via.entity)}", dim=True)
        yield f"{_preview(source.text)}\n"


def _preview(text: str) -> str:
    line = _one_line(_OPENING_HEADINGS.sub("", text))  # The location gives the heading.
    line = line if len(line) <= _PREVIEW_CHARS else f"{line[: _PREVIEW_CHARS - 1]}…"
    width = max(min(shutil.get_terminal_size().columns, 120), 20)
    return textwrap.fill(line, width, initial_indent="    ", subsequent_indent="    ")


def _one_line(text: str) -> str:
    return " ".join(plain(text).split())

"""`graphcrew entities`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from . import options
from .index import count
from .progress import progress_bar
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..index.corrections import Correction
    from ..library import Library
    from ..search.lookup import EntityProfile


class _Entities(click.Group):
    """With no subcommand, it lists."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_given = bool(args) and (not args[0].startswith("-") or args[0] in ctx.help_option_names)
        return super().parse_args(ctx, args if is_given else ["list", *args])


@click.group("entities", cls=_Entities)
def command() -> None:
    """List, show and correct the graph's entities."""


@command.command("list")
@click.argument("words", nargs=-1)
@click.option("--type", "kind", metavar="TYPE", help="Only this type, such as person.")
@click.option("--limit", type=click.IntRange(min=1), default=30, show_default=True, metavar="N")
@options.filters
@options.library
@options.as_json
def list_command(
    words: tuple[str, ...], kind: str | None, limit: int, docs: Any, index: Any, as_json: bool, **scope: Any
) -> None:
    """List the most mentioned entities, or those whose names have these words."""
    from ..filters import Filters
    from ..search.lookup import list_entities

    filters, library = Filters.of(**scope), _opened(docs, index)
    found = list_entities(library.current(), kind, limit, search=" ".join(words), filters=filters)
    _tell(*found.notices)
    if found.types.keys() == {"UNTYPED"} and library.has_untyped:
        _tell("The entities have no types yet. To type them: graphcrew entities judge")
    if as_json:
        print_json(found.model_dump())
        return
    rows = [(each.name, each.type, f"{each.mentions:,}") for each in found.entities]
    rows = [("NAME", "TYPE", "PASSAGES"), *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    total = f"{len(found.entities):,} of {count(found.total, 'entity', 'entities')}."
    types = f" The types are {', '.join(found.types)}." if kind and not rows and found.types else ""
    click.echo(plain("\n".join([*lines, total + types])))


@command.command("show")
@click.argument("name")
@options.filters
@options.library
@options.as_json
def show(name: str, docs: Any, index: Any, as_json: bool, **scope: Any) -> None:
    """Show an entity's facts and relationships."""
    from ..errors import InputError
    from ..filters import Filters
    from ..search.lookup import get_entity

    filters = Filters.of(**scope)
    profile = get_entity(_opened(docs, index).current(), name, filters=filters)
    _tell(*profile.notices)
    if as_json:
        print_json(profile.model_dump())
    elif profile.found:
        click.echo(plain("\n".join(_described(profile))))
    if not profile.found:
        near = (
            f"Try: {'; '.join(profile.near_matches)}." if profile.near_matches else "Try: graphcrew entities"
        )
        raise InputError(f"There is no entity {name!r:.100}. {near}")


@command.command("judge")
@click.option("--most", type=click.IntRange(min=1), metavar="N", help="How many names. Default: 5,000.")
@options.library
@options.as_json
def judge(most: int | None, docs: Any, index: Any, as_json: bool) -> None:
    """Have the entity model judge the most mentioned names, as `graphcrew index` does."""
    from ..search.lookup import list_entities

    library = _opened(docs, index)
    with progress_bar() as progress:
        notices = library.type_entities(progress, most)
    _tell(*notices)
    types = list_entities(library.current(), limit=0).types
    if as_json:
        print_json({"types": types, "notices": notices})
    else:
        click.echo(plain(", ".join(f"{number:,} {kind}" for kind, number in types.items()) or "No entities."))


@command.command("merge")
@click.argument("name")
@click.argument("into")
@options.library
@options.as_json
def merge(name: str, into: str, docs: Any, index: Any, as_json: bool) -> None:
    """Make NAME another name of INTO."""
    _done(_opened(docs, index).correct("merge", name, into), as_json)


@command.command("split")
@click.argument("name")
@click.option("--in", "places", metavar="PATH", multiple=True, help="A file or folder. Repeatable.")
@click.option("--as", "title", metavar="NAME", default="", help="Its name there: a new one, or an entity's.")
@options.library
@options.as_json
def split(name: str, places: tuple[str, ...], title: str, docs: Any, index: Any, as_json: bool) -> None:
    """Make NAME another entity in some documents. With no --in, detach an alias from its entity."""
    _done(_opened(docs, index).correct("split", name, title, places), as_json)


@command.command("rename")
@click.argument("name")
@click.argument("new_name")
@options.library
@options.as_json
def rename(name: str, new_name: str, docs: Any, index: Any, as_json: bool) -> None:
    """Give an entity another name. The old one still finds it."""
    _done(_opened(docs, index).correct("rename", name, new_name), as_json)


@command.command("retype")
@click.argument("name")
@click.argument("kind", metavar="TYPE")
@options.library
@options.as_json
def retype(name: str, kind: str, docs: Any, index: Any, as_json: bool) -> None:
    """Give an entity a type: PERSON, ORGANIZATION, GEO, or one of your own."""
    _done(_opened(docs, index).correct("retype", name, kind), as_json)


@command.command("hide")
@click.argument("name")
@options.library
@options.as_json
def hide(name: str, docs: Any, index: Any, as_json: bool) -> None:
    """Take an entity out of the graph. Its passages can still be found."""
    _done(_opened(docs, index).correct("hide", name), as_json)


@command.command("corrections")
@options.library
@options.as_json
def corrections(docs: Any, index: Any, as_json: bool) -> None:
    """List the corrections in force."""
    found = _opened(docs, index).corrections
    if as_json:
        print_json([each.model_dump() for each in found])
    else:
        click.echo(
            plain("\n".join(f"{each.number}  {each}" for each in found) or "There are no corrections.")
        )


@command.command("undo")
@click.argument("number", type=click.IntRange(min=1), required=False)
@options.library
@options.as_json
def undo(number: int | None, docs: Any, index: Any, as_json: bool) -> None:
    """Undo the correction with this number, or the latest."""
    undone = _opened(docs, index).undo_correction(number)
    if as_json:
        print_json(undone.model_dump())
    else:
        click.echo(plain(f"Undid correction {undone.number}: {undone}."))


def _opened(docs: Any, index: Any) -> "Library":
    from ..library import Library
    from ..settings import Settings

    with progress_bar() as progress:
        library = Library.open(Settings.load(docs=docs, index=index), progress)
    click.get_current_context().with_resource(library.diagnosis.naming_damage())
    _tell(*library.warnings)
    return library


def _done(correction: "Correction", as_json: bool) -> None:
    if as_json:
        print_json(correction.model_dump())
    else:
        click.echo(plain(f"Correction {correction.number}: {correction}."))


def _described(profile: "EntityProfile") -> Iterator[str]:
    assert profile.entity
    name = profile.entity.name
    yield f"{name}: {profile.entity.type}, in {count(profile.entity.mentions, 'passage')}"
    if profile.aliases:
        yield f"Also written: {'; '.join(profile.aliases)}"
    if profile.namesakes:
        yield f"Others of that name: {'; '.join(each.name for each in profile.namesakes)}"
    for fact in profile.facts:
        yield f"\n{fact.text}\n  {' '.join(fact.document.splitlines())}, {fact.location}".removesuffix(", ")
    if others := [link.target if link.source == name else link.source for link in profile.relationships]:
        yield f"\nLinked to: {'; '.join(others)}"


def _tell(*lines: str) -> None:
    for line in lines:
        click.echo(plain(line), err=True)

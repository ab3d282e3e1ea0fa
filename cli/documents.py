"""`graphcrew documents`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from . import options
from .index import count, describe_skipped
from .progress import progress_bar
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..evidence import DocumentInfo

_WIDEST_NAME = 60


@click.command("documents")
@options.library
@options.filters
@options.as_json
def command(docs: Any, index: str | None, as_json: bool, **scope: Any) -> None:
    """List an index's documents, and the files that were skipped."""
    from ..filters import Filters
    from ..library import Library
    from ..settings import Settings

    filters = Filters.of(**scope)
    with progress_bar() as progress:
        library = Library.open(Settings.load(docs=docs, index=index), progress)
    catalog = library.current().catalog
    chosen = catalog.select(filters)
    documents = [catalog.info(number) for number in range(len(catalog)) if chosen is None or chosen[number]]
    for notice in filter(None, [*library.warnings, catalog.no_match(filters)]):
        click.echo(plain(notice), err=True)
    if as_json:
        skipped = [each.model_dump() for each in library.skipped]
        print_json({"documents": [each.model_dump() for each in documents], "skipped": skipped})
        return
    of_all = f" of {len(catalog):,}" if filters else ""
    total = f"{count(len(documents), 'document')}{of_all}."
    click.echo(plain("\n".join([*_table(documents), total, *describe_skipped(library.skipped, most=None)])))


def _table(documents: list["DocumentInfo"]) -> Iterator[str]:
    if not documents:
        return
    rows = [("NAME", "KIND", "DATE", "PASSAGES", "TITLE")]
    for each in documents:
        date = f"{each.date} (name)" if each.date_source == "name" else each.date or "-"
        name, title = (" ".join(text.splitlines()) for text in (each.name, each.title))
        rows.append((name, each.kind, date, f"{each.passages:,}", title))
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield ""

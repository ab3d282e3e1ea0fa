"""`graphcrew export`"""

from pathlib import Path
from typing import Any

import click

from . import options
from .progress import progress_bar
from .terminal import plain, print_json


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["graphrag", "graphml"]),
    required=True,
    help="GraphRAG's Parquet tables, or GraphML for Gephi and NetworkX.",
)
@options.library
@options.as_json
def command(folder: Path, form: str, as_json: bool, **flags: Any) -> None:
    """Write an index to a folder, for other tools."""
    from ..errors import InputError
    from ..homes import make_private
    from ..index.store import is_index_folder
    from ..library import Library
    from ..microsoft_graphrag.export import export_tables
    from ..search.graphml import export_graphml
    from ..settings import Settings

    folder = folder.expanduser()
    if folder.is_file() or is_index_folder(folder):
        raise InputError(f"{folder} is {'a file' if folder.is_file() else 'an index'}. Name another folder.")
    with progress_bar() as progress:
        library = Library.open(Settings.load(**flags), progress)
    for notice in library.warnings:
        click.echo(plain(notice), err=True)
    make_private(folder)
    index = library.current()
    with library.diagnosis.naming_damage():
        files = (
            [export_graphml(index, folder)]
            if form == "graphml"
            else export_tables(library.store, index, folder)
        )
    if as_json:
        print_json({"format": form, "files": list(map(str, files))})
    else:
        click.echo(plain(f"Wrote {', '.join(file.name for file in files)} in {folder}."))

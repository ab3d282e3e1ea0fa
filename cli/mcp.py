"""`graphcrew mcp`"""

from contextlib import nullcontext, suppress
from typing import Any

import click

from . import options
from .progress import progress_bar
from .terminal import plain, tell_of_tracing


@click.command("mcp")
@click.option("--port", type=click.IntRange(0, 65535), default=8011, show_default=True, metavar="N")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any but loopback needs GRAPHCREW_TOKEN or --access.",
)
@click.option("--stdio", is_flag=True, help="Serve on standard input and output, not HTTP.")
@click.option("--watch", is_flag=True, default=None, help="Update the index as the documents change.")
@options.access
@options.library
@options.model
@options.engine
def command(port: int, host: str, stdio: bool, access: str | None, **flags: Any) -> None:
    """Serve the search tools to any MCP client."""
    import asyncio

    from ..access.gate import Gate
    from ..access.unmatched import files_of, unmatched
    from ..library import open_library
    from ..lifecycle.watch import watching
    from ..mcp_server.guard import require_token
    from ..mcp_server.server import create_server
    from ..mcp_server.transport import address_of, http_app, listen, serve
    from ..models.chat.factory import check_model
    from ..settings import Settings

    settings = Settings.load(**flags)
    if stdio and access is not None:
        raise click.UsageError("Whoever starts --stdio can read the files. For --access, serve over HTTP.")
    gate = None if access is None else Gate(access, settings.home, _tell)
    if not (stdio or gate):
        require_token(settings, host)
    if settings.model:
        check_model(settings.model, settings)
        tell_of_tracing()
    with progress_bar() as progress:
        library = open_library(settings, progress)
    for notice in [*library.notices, *(unmatched(gate.rules(), files_of(library)) if gate else [])]:
        _tell(notice)
    server = create_server(settings, library)
    with suppress(KeyboardInterrupt), watching(library, _tell) if settings.watch else nullcontext():
        if stdio:
            server.run("stdio")
            return
        listener = listen(host, port)
        click.echo(f"Serving MCP at {address_of(listener)}/mcp (Ctrl-C stops it)", err=True)
        asyncio.run(serve(http_app(server, settings, host, gate), listener))


def _tell(notice: str) -> None:
    click.echo(plain(notice), err=True)

"""`graphcrew serve`."""

import gc
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

import click

from . import options
from .progress import progress_bar
from .terminal import plain

if TYPE_CHECKING:
    from ..server.dispatcher import Dispatcher


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8010, show_default=True, metavar="N")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any but loopback needs GRAPHCREW_TOKEN or --access.",
)
@click.option("--crew", "crews", multiple=True, metavar="CREW.yaml", help="Serve this crew too. Repeatable.")
@options.source
@options.model
@options.engine
@click.option("--max-runs", type=click.IntRange(min=1), metavar="N", help="Runs in flight. Default: 128.")
@click.option("--allow-uploads", is_flag=True, default=None, help="Let visitors add files to the folder.")
@click.option("--watch", is_flag=True, default=None, help="Update the index as the folder changes.")
@options.access
@options.temporal
def command(port: int, host: str, crews: tuple[str, ...], access: str | None, **flags: Any) -> None:
    """Serve the page, the HTTP API, MCP and A2A."""
    import asyncio

    from ..mcp_server.guard import require_token
    from ..settings import Settings

    if access is None:
        require_token(Settings.load(**flags), host)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(host, port, crews, flags | {"access": access}))


async def _serve(host: str, port: int, crew_files: tuple[str, ...], flags: dict[str, Any]) -> None:
    from ..graphs.crew_file import load_crew
    from ..lifecycle.watch import watching
    from ..mcp_server.transport import address_of, listen, serve
    from ..server.app import create_app
    from ..server.dispatcher import Dispatcher

    crews = [load_crew(path) for path in crew_files]
    async with AsyncExitStack() as stack:
        with progress_bar() as progress:
            dispatcher = Dispatcher(crews, with_built_ins=True, progress=progress, tell=_say, **flags)
            await stack.enter_async_context(dispatcher)
        if dispatcher.settings.watch:
            stack.enter_context(watching(await dispatcher.library("--watch"), _say))
        listener = stack.enter_context(listen(host, port))
        app = create_app(dispatcher, host)
        _collect_less()
        _say(await _greeting(dispatcher, address_of(listener)))
        await serve(app, listener, on_stop=dispatcher.close)


def _say(text: str) -> None:
    click.echo(plain(text), err=True)


def _collect_less() -> None:
    """By default the collector walks the libraries, the index and the runs in flight over and over."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 5, 5)


async def _greeting(dispatcher: "Dispatcher", address: str) -> str:
    offers = dispatcher.offers.values()
    lines = list(await dispatcher.notices())
    for reason in dict.fromkeys(offer.reason for offer in offers if not offer.available):
        lines.append(f"Not available: {', '.join(o.name for o in offers if o.reason == reason)}. {reason}")
    lines += [f"Serving at {address} (Ctrl-C stops it)", f"  API  {address}/openapi.json"]
    if dispatcher.knowledge.server:
        lines.append(f"  MCP  {address}/mcp")
    lines.append(f"  A2A  {address}/a2a/NAME, for {', '.join(o.name for o in offers if o.available)}")
    return "\n".join(lines)

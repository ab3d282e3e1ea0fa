"""`graphcrew doctor`."""

import asyncio
import sys
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, TypedDict

import click

from . import options
from .progress import progress_bar
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..settings import Settings


class Check(TypedDict):
    name: str
    ok: bool
    detail: str


@click.command("doctor")
@options.source
@options.model
@options.as_json
def command(as_json: bool, **flags: Any) -> None:
    """Check the index, the stored runs and the models, and name the fix for each fault."""
    checks = asyncio.run(_examine(flags))
    healthy = all(check["ok"] for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    else:
        for check in checks:
            mark = click.style("ok  ", "green") if check["ok"] else click.style("FAIL", "red")
            click.echo(f"{mark} {check['name']}: {plain(check['detail'])}")
    sys.exit(0 if healthy else 1)


async def _examine(flags: dict[str, Any]) -> list[Check]:
    from ..agents.step import describe
    from ..models.tracing import tracing_notice
    from ..runs.history import check_store
    from ..settings import Settings

    settings = Settings.load(**flags)

    async def check(name: str, probe: Awaitable[str]) -> Check:
        try:
            return Check(name=name, ok=True, detail=await probe)
        except Exception as error:
            return Check(name=name, ok=False, detail=describe(error, settings))

    checks = [] if settings.mcp_url else [await check("Index", _index(settings))]
    if all(each["ok"] for each in checks):
        checks.append(await check("MCP server", _mcp_server(settings)))
    names = dict.fromkeys(
        filter(None, [settings.model, *(agent.model for agent in settings.agents.values())])
    )
    for name in names:
        checks += await _model(name, settings)
    if not names:
        detail = "none is named, so answers are quotations. Name one with --model or GRAPHCREW_MODEL."
        checks.append(Check(name="Model", ok=True, detail=detail))
    for setting in () if settings.mcp_url else ("embedder", "reranker"):
        checks.append(await check(setting.title(), _search_model(setting, settings)))
    checks.append(await check("Runs", check_store(settings)))
    if notice := tracing_notice():
        checks.append(Check(name="Tracing", ok=True, detail=notice))
    if settings.agents and all(each["ok"] for each in checks):
        checks.append(await check("Agents", _agents(flags)))
    return checks


async def _index(settings: "Settings") -> str:
    from ..library import Library

    with progress_bar() as progress:
        library = await asyncio.to_thread(Library.open, settings, progress)
    await asyncio.to_thread(library.check)
    index = library.current()
    return f"{index.passage_count:,} passages and {index.meta.entities:,} entities in {library.store}"


async def _mcp_server(settings: "Settings") -> str:
    from ..clients.knowledge import KnowledgeClient

    # With no search models, so that nothing is downloaded or embedded.
    client = KnowledgeClient(settings.model_copy(update={"embedder": "none", "reranker": "none"}))
    await client.connect()
    await client.call("list_entities", {"limit": 1})
    return f"{len(await client.tools())} tools answer {'at its address' if settings.mcp_url else 'in memory'}"


async def _search_model(setting: str, settings: "Settings") -> str:
    """One that is yet to be fetched is no fault, since search works without it."""
    from ..models.encoders import hub
    from ..models.encoders.embedder import load_embedder
    from ..models.encoders.reranker import load_reranker

    name, variable = getattr(settings, setting), f"GRAPHCREW_{setting.upper()}"
    if name.lower() == hub.NONE:
        return f"none, so search is weaker. Unset {variable} to use the default."
    is_local = setting in hub.local_models(settings)
    if is_local and hub.on_disk(setting, name) is None:
        return (
            f"{name} is not here yet, and search is weaker without it. The next search downloads it, as does "
            f"`hf download {name}`. Offline, copy its folder here and set {variable} to it."
        )
    if setting == "reranker":
        await asyncio.to_thread(lambda: load_reranker(settings).score("ready", ["ready"]))
    else:
        await asyncio.to_thread(
            lambda: (embedder := load_embedder(settings)) and embedder.embed_query("ready")
        )
    return f"{name} works{' on this machine' if is_local else ''}."


async def _agents(flags: dict[str, Any]) -> str:
    from ..graphs.catalog import DEFAULT_WORKFLOW
    from ..runs.workflow import Workflow

    async with Workflow(DEFAULT_WORKFLOW, store=False, **flags) as workflow:
        return f"settings of their own for {', '.join(workflow.settings.agents)}"


async def _model(name: str, settings: "Settings") -> list[Check]:
    from ..models.chat.probing import probe

    return [Check(name=each.name, ok=each.ok, detail=each.detail) for each in await probe(name, settings)]

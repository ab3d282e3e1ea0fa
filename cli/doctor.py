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
    """Check the index, the MCP server and the model, and name the fix for each fault."""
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
    from ..runtime.step import describe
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
    checks += [await check("Model", _model(name, settings)) for name in names]
    if not names:
        detail = "none is named, so answers are quotations. Name one with --model or GRAPHCREW_MODEL."
        checks.append(Check(name="Model", ok=True, detail=detail))
    if settings.agents and all(each["ok"] for each in checks):
        checks.append(await check("Agents", _agents(flags)))
    return checks


async def _index(settings: "Settings") -> str:
    from ..knowledge.library import open_library

    with progress_bar() as progress:
        library = await asyncio.to_thread(open_library, settings, progress)
    index = library.current()
    return f"{index.passage_count:,} passages and {index.graph.entity_count:,} entities in {library.folder}"


async def _mcp_server(settings: "Settings") -> str:
    from ..clients.knowledge import KnowledgeClient

    client = KnowledgeClient(settings)
    await client.connect()
    await client.call("list_entities", {"limit": 1})
    return f"{len(await client.tools())} tools answer {'at its address' if settings.mcp_url else 'in memory'}"


async def _agents(flags: dict[str, Any]) -> str:
    from ..graphs.catalog import DEFAULT_WORKFLOW
    from ..runs.workflow import Workflow

    async with Workflow(DEFAULT_WORKFLOW, store=False, **flags) as workflow:
        return f"settings of their own for {', '.join(workflow.settings.agents)}"


async def _model(name: str, settings: "Settings") -> str:
    from ..errors import GraphcrewError
    from ..models.chat import chat_model, close_chat_model, explain_model_error

    model = chat_model(name, settings.model_copy(update={"model_retries": 0}))
    try:
        await model.ainvoke("Reply with the one word: ready")
    except Exception as error:
        raise GraphcrewError(explain_model_error(error, name, settings)) from error
    finally:
        await close_chat_model(model)
    return f"{name} replies. GRAPHCREW_CONTEXT_TOKENS keeps prompts to {settings.context_tokens:,} tokens."

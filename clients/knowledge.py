"""The agents' only way to the knowledge graph: MCP, in memory or over streamable HTTP."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeVar

from mcp import ClientSession, types
from mcp.server.fastmcp import FastMCP
from mcp.shared.memory import create_connected_server_and_client_session

from ..access.principal import (
    ANY_DOCUMENT,
    Forbidden,
    current_rights,
    current_user,
    note_influence,
    note_result,
    permitted,
)
from ..errors import GraphcrewError, InputError
from ..evidence import SearchResult, SearchType
from ..filters import Filters
from ..mcp_server.guard import bearer_header
from ..mcp_server.protocol import RIGHTS, RIGHTS_KEPT, SERVER_FAULT
from ..settings import Settings
from .streamable import Fixes, RemoteServer, SessionPerCall

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from ..library import Library

T = TypeVar("T")

_FIXES = Fixes(
    token="Set GRAPHCREW_TOKEN to the server's.",
    host="Add it to the server's GRAPHCREW_ALLOWED_HOSTS.",
    timeout="Check it, or raise GRAPHCREW_MCP_TIMEOUT.",
    address="Start it with `graphcrew mcp`, or correct --mcp-url.",
)
# One search by GraphRAG's engines can be hundreds of model calls.
_ENGINE_SECONDS = 3600


class KnowledgeClient:
    """Calls the MCP tools, from any event loop.

    Each call has a session of its own, so calls run side by side, and a server that restarts is used again.
    `library` and `server` are those in memory: None before the first call, and with `mcp_url`.
    A call keeps to the rights of the user for whom it is made. `library` itself does not.
    """

    def __init__(self, settings: Settings, progress: Callable[[str, int, int], None] | None = None) -> None:
        self._settings = settings
        self._progress = progress
        self._opening = threading.Lock()
        self._remote: RemoteServer | None = None
        self._has_graphrag_engines = settings.engine == "graphrag"
        self._ignores_filters = False
        self.needs_user = False  # On a server with users, a call for nobody is a fault, and is refused.
        self.server: FastMCP | None = None
        self.library: Library | None = None

    @property
    def notices(self) -> list[str]:
        """Lines about the index that its user should see."""
        return self.library.notices if self.library and not current_rights() else []

    async def notices_within(self, scope: Filters) -> list[str]:
        """The same, telling of no file outside the scope or the user's rights."""
        if self.library is None or not (scope := permitted(scope)):
            return await asyncio.to_thread(lambda: self.notices)
        return await asyncio.to_thread(_notices_within, self.library, scope)

    async def connect(self) -> None:
        """Open the index, building it if need be, or check that the server at `mcp_url` answers."""
        await self._exchange(self._check_server)

    async def search(
        self,
        query: str,
        search_type: SearchType,
        *,
        limit: int | None = None,
        max_tokens: int | None = None,
        community_level: int | None = None,
        filters: Filters | None = None,
    ) -> SearchResult:
        """The evidence for a question. Only GraphRAG's own engines also write an answer."""
        options = {"limit": limit, "max_tokens": max_tokens, "community_level": community_level}
        arguments = {name: value for name, value in options.items() if value is not None}
        given = {
            "query": query,
            "response_type": "evidence",
            **arguments,
            **(filters or Filters()).arguments(),
        }
        if search_type in ("local", "global"):
            reply = await self.call(f"{search_type}_search", given)
        else:
            reply = await self.call("search_knowledge_graph", given | {"search_type": search_type})
        return SearchResult.model_validate(reply)

    async def call(self, tool_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """A tool's structured result. Arguments that the tool refuses raise `InputError`."""
        return (await self._call(tool_name, arguments)).structuredContent or {}

    async def tools(self) -> "list[BaseTool]":
        """The server's tools for LangChain. They work on any event loop, and raise as `call` does."""
        from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool

        listed = await self._exchange(ClientSession.list_tools)
        session: Any = SessionPerCall(self._call)
        return [convert_mcp_tool_to_langchain_tool(session, tool) for tool in listed.tools]

    async def _call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            json.dumps(arguments, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise InputError(
                "The question holds bytes that are not UTF-8. Set the terminal to UTF-8."
            ) from None
        if self._ignores_filters and any(arguments.get(part) for part in Filters.model_fields):
            raise InputError("The MCP server is too old to keep to a filter. Upgrade its graphcrew.")
        if self.needs_user and current_user() is None:
            raise Forbidden(
                "This search is for no user. In a thread, run it in a copy of the caller's context."
            )
        # `ClientSession.call_tool` would first fetch every tool's schema, again for each new session.
        params = {"name": name, "arguments": arguments, "_meta": rights_to_send()}
        request = types.ClientRequest(types.CallToolRequest.model_validate({"params": params}))
        extra_time = _ENGINE_SECONDS if self._has_graphrag_engines and "search" in name else 0
        result = await self._exchange(
            lambda session: session.send_request(request, types.CallToolResult), extra_time
        )
        result = await checked(name, result)
        if result.isError:
            message = " ".join(block.text for block in result.content if block.type == "text")
            raise (GraphcrewError if SERVER_FAULT in (result.meta or {}) else InputError)(message)
        return result

    async def _check_server(self, session: ClientSession) -> None:
        if self._remote is None:
            return
        tools = {tool.name: tool for tool in (await session.list_tools()).tools}
        if "search_knowledge_graph" not in tools:
            raise InputError(
                f"{self._remote.address} has no graphcrew tools. Start one with `graphcrew mcp`."
            )
        if "documents" not in tools["search_knowledge_graph"].inputSchema["properties"]:
            self._ignores_filters = True
        search_types = tools["search_knowledge_graph"].inputSchema["properties"]["search_type"]["enum"]
        self._has_graphrag_engines = "drift" in search_types
        if self._settings.engine == "graphrag" and not self._has_graphrag_engines:
            raise InputError("The MCP server chooses the engine. Start it with `--engine graphrag` too.")

    async def _exchange(self, exchange: Callable[[ClientSession], Awaitable[T]], extra_time: float = 0) -> T:
        if not (self.server or self._remote):
            await asyncio.to_thread(self._open)
        if self._remote:
            return await self._remote.exchange(exchange, extra_time)
        assert self.server
        async with create_connected_server_and_client_session(self.server) as session:
            return await exchange(session)

    def _open(self) -> None:
        with self._opening:
            if self._settings.mcp_url:
                self._remote = self._remote or RemoteServer(
                    self._settings.mcp_url, bearer_header(self._settings), self._settings.mcp_timeout, _FIXES
                )
            elif self.server is None:
                # Imported here, so a client of a remote server never loads the search code.
                from ..library import open_library
                from ..mcp_server.server import create_server

                self.library = open_library(self._settings, self._progress)
                self.server = create_server(self._settings, self.library)


def _notices_within(library: "Library", scope: Filters) -> list[str]:
    from ..index.filtering import unread_in_scope

    lines = (
        [] if current_rights() else list(library.warnings)
    )  # They count and name files of the whole index.
    paths = list(dict.fromkeys(each.path for each in library.skipped))
    if own := list(compress(paths, unread_in_scope(paths, scope))):
        more = f" and {len(own) - 1:,} more" if len(own) > 1 else ""
        lines.append(
            f"Skipped all or part of {' '.join(own[0].splitlines())}{more}. The list of documents says why."
        )
    return lines


def rights_to_send() -> dict[str, Any] | None:
    """A call's `_meta`."""
    return {RIGHTS: rights.model_dump(mode="json")} if (rights := current_rights()) else None


async def checked(tool: str, result: types.CallToolResult) -> types.CallToolResult:
    """A graphcrew server's result, if it has kept to the rights that were sent."""
    if current_rights() and RIGHTS_KEPT not in (result.meta or {}):
        raise Forbidden("The MCP server is too old to keep to a user's rights. Upgrade its graphcrew.")
    if result.isError:  # It may suggest a document's name, or quote a table's cell.
        await note_influence([ANY_DOCUMENT])
    else:
        await note_result(tool, result.structuredContent or {})
    return result

"""Another MCP server's tools, for an agent."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcp import ClientSession, McpError, types

from ..errors import GraphcrewError, InputError
from .knowledge import checked, rights_to_send
from .streamable import Fixes, RemoteServer, SessionPerCall

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

_FIXES = Fixes(
    token="Give it as token= in Python, or name its variable with token_env in a crew file.",
    host="Use an address that the server allows.",
    timeout="Check it, or raise the tool's timeout.",
    address="Start it, or correct its address.",
)


class ToolServer:
    """An MCP server at a streamable HTTP address. In an agent's `tools`, it stands for all that it offers.

    `only` picks some by name. `token` is sent as a bearer token; GRAPHCREW_TOKEN never is.
    """

    def __init__(
        self, url: str, *, only: Sequence[str] | None = None, token: str | None = None, timeout: float = 60
    ) -> None:
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._server = RemoteServer(url, headers, timeout, _FIXES)
        self._only = [only] if isinstance(only, str) else only
        self._is_graphcrew = False

    async def tools(self) -> "list[BaseTool]":
        """The tools as the server lists them now. Each call opens a session of its own."""
        from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool as convert

        offered = {tool.name: tool for tool in await self._server.exchange(_every_tool)}
        self._is_graphcrew = "search_knowledge_graph" in offered
        for name in self._only or ():
            if name not in offered:
                choices = ", ".join(offered)
                raise InputError(f"{self._server.address} has no tool '{name}'. Use one of: {choices}.")
        session: Any = SessionPerCall(self._call)
        return [convert(session, offered[name]) for name in self._only or offered]

    async def _call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        meta = rights_to_send() if self._is_graphcrew else None

        async def call(session: ClientSession) -> types.CallToolResult:
            try:
                return await session.call_tool(name, arguments, meta=meta)
            except McpError as error:
                if error.error.code != types.INVALID_PARAMS:
                    raise
                # Some servers refuse bad arguments this way. The model can mend them; the server is well.
                raise GraphcrewError(str(error)) from None

        result = await self._server.exchange(call)
        return _as_one_text(await checked(name, result) if self._is_graphcrew else result)


def _as_one_text(result: types.CallToolResult) -> types.CallToolResult:
    """LangChain joins a result's blocks with nothing between them, and shows a model no structured part."""
    texts = [text for block in result.content if (text := _text_of(block))]
    if not texts and result.structuredContent is not None:
        texts = [json.dumps(result.structuredContent, ensure_ascii=False)]
    text = "\n".join(texts) or "The tool returned nothing."
    return result.model_copy(update={"content": [types.TextContent(type="text", text=text)]})


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"({block.type} content, which cannot be shown)"


async def _every_tool(session: ClientSession) -> list[types.Tool]:
    page = await session.list_tools()
    tools = list(page.tools)
    while page.nextCursor:
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=page.nextCursor))
        tools += page.tools
    return tools

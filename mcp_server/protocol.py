"""FastMCP, set up as a stateless server whose every error is one plain line."""

import logging
from importlib.metadata import version
from typing import Any

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, ValidationError

from ..errors import GraphcrewError, InputError, root_cause

# Set in a failed result's `_meta` when the fault is the server's, so that other arguments would not help.
SERVER_FAULT = "graphcrew/server-fault"

_log = logging.getLogger(__name__)


class ToolServer(FastMCP):
    """A server for tools that return pydantic models."""

    def __init__(self, name: str, instructions: str) -> None:
        # FastMCP configures the root logger unless it has a handler, and that logger is the application's.
        placeholder = logging.NullHandler()
        logging.getLogger().addHandler(placeholder)
        super().__init__(
            name,
            instructions,
            stateless_http=True,
            json_response=True,
            # `Guard` makes these checks, for every route and on any address.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        logging.getLogger().removeHandler(placeholder)
        self._mcp_server.version = version("graphcrew")

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        tool = self._tool_manager.get_tool(name)
        if tool is None:
            names = ", ".join(known.name for known in self._tool_manager.list_tools())
            return _failure(f"There is no tool named {name[:80]!r}. Use: {names}.")
        try:
            reply: BaseModel = await tool.run(arguments)
        except ToolError as error:
            return _explained(name, root_cause(error.__cause__ or error))
        # A finished result spares the library's second check by jsonschema, which costs more than a search.
        return CallToolResult(
            content=[TextContent(type="text", text=reply.model_dump_json())],
            structuredContent=reply.model_dump(mode="json"),
        )


def _explained(tool: str, error: BaseException) -> CallToolResult:
    if isinstance(error, ValidationError):
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        return _failure(f"Wrong arguments for {tool}. {faults}.")
    if isinstance(error, GraphcrewError):
        return _failure(str(error), server_fault=not isinstance(error, InputError))
    # The text of an unforeseen error may hold a path or a key, so it stays in the server's log.
    _log.error("%s failed", tool, exc_info=error)
    message = f"{tool} failed with {type(error).__name__}. Set GRAPHCREW_DEBUG=1 on the server to see where."
    return _failure(message, server_fault=True)


def _failure(message: str, server_fault: bool = False) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=message)],
        isError=True,
        _meta={SERVER_FAULT: True} if server_fault else None,
    )

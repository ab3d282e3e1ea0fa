"""FastMCP, set up as a stateless server whose every error is one plain line."""

import inspect
import logging
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.exceptions import ToolError
from mcp.server.fastmcp.tools import Tool
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import TypeAdapter, ValidationError

from ..access.principal import acting_as, current_rights, documents_in, may_read_all, note_result
from ..errors import GraphcrewError, InputError, root_cause
from ..evidence import SearchResult
from ..filters import Rights
from .arguments import call_rights
from .guard import PRINCIPAL, REFUSED

# Set in a failed result's `_meta` when the fault is the server's, so that other arguments would not help.
SERVER_FAULT = "graphcrew/server-fault"
# In a call's `_meta`, the rights of the user for whom the caller acts. They can only narrow its own.
RIGHTS = "graphcrew/rights"
# Set in a result's `_meta` by a server that has kept to them.
RIGHTS_KEPT = "graphcrew/rights-kept"

_WRITING = ("map_entities",)  # Its `start_typing` stores the entity model's verdicts in the index.
_MAYBE_RIGHTS = TypeAdapter[Rights | None](Rights | None)
_log = logging.getLogger(__name__)


class ToolServer(FastMCP):
    """A server for tools that return pydantic models with `notices`."""

    def __init__(self, name: str, instructions: str, functions: Iterable[Callable[..., Any]]) -> None:
        self._tools = {function.__name__: _tool(function) for function in functions}
        # FastMCP configures the root logger unless it has a handler, and that logger is the application's.
        placeholder = logging.NullHandler()
        logging.getLogger().addHandler(placeholder)
        super().__init__(
            name,
            instructions,
            tools=list(self._tools.values()),
            stateless_http=True,
            json_response=True,
            # `Guard` makes these checks, for every route and on any address.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        logging.getLogger().removeHandler(placeholder)
        self._mcp_server.version = version("graphcrew")  # FastMCP has no argument for it.

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        """Every call passes here, and this is where its rights are set."""
        try:
            context = self._mcp_server.request_context
        except LookupError:  # It is called from Python.
            return await self._call(name, arguments, None)
        scope = context.request.scope if context.request else {}
        with acting_as(principal := scope.get(PRINCIPAL)):
            result = await self._call(name, arguments, delegated := getattr(context.meta, RIGHTS, None))
            if delegated:
                result.meta = {**(result.meta or {}), RIGHTS_KEPT: True}
            if principal and result.isError:
                scope[REFUSED](tool=name[:80])
            elif principal:
                await note_result(name, result.structuredContent or {})
        return result

    async def _call(self, name: str, arguments: dict[str, Any], delegated: object) -> CallToolResult:
        tool = self._tools.get(name)
        if tool is None:
            return _failure(f"There is no tool named {name[:80]!r}. Use: {', '.join(self._tools)}.")
        try:
            given = current_rights(), _MAYBE_RIGHTS.validate_python(delegated)
        except ValidationError:
            return _failure(f"_meta's {RIGHTS} is not a user's rights. Leave it out.")
        rights = tuple(dict.fromkeys(filter(None, given)))
        before = call_rights.set(rights)
        try:
            reply = await tool.run(arguments)
        except ToolError as error:
            return _explained(name, root_cause(error.__cause__ or error))
        finally:
            call_rights.reset(before)
        known = tool.parameters["properties"]
        if unknown := [repr(argument[:80]) for argument in arguments if argument not in known]:
            notices = (reply.context if isinstance(reply, SearchResult) else reply).notices
            notices.append(f"{name} ignored {', '.join(unknown[:10])}. Its arguments: {', '.join(known)}.")
        structured = reply.model_dump(mode="json")
        # A tool that forgot its filters fails, where it would have leaked.
        if not all(may_read_all(each, documents_in(structured)) for each in rights):
            return _explained(
                name, PermissionError("The result names a document that the user may not read.")
            )
        # A finished result spares the library's second check by jsonschema, which costs more than a search.
        return CallToolResult(
            content=[TextContent(type="text", text=reply.model_dump_json())],
            structuredContent=structured,
        )


def _tool(function: Callable[..., Any]) -> Tool:
    return Tool.from_function(
        function,
        title=function.__name__.replace("_", " ").capitalize(),
        description=inspect.getdoc(function),
        annotations=ToolAnnotations(
            readOnlyHint=function.__name__ not in _WRITING,
            destructiveHint=False,
            idempotentHint=True,
            openWorldHint=False,
        ),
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

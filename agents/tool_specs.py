"""A knowledge tool as a model is shown it. Every writer's call pays for these, so they are kept short."""

from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..filters import Filters
from ..models.chat.tool_calls import ToolSpec

# We set most of these ourselves, and a small model does better with fewer choices. `where` is an object with
# no fixed fields, which not every provider's schemas allow.
_HIDDEN = ("response_type", "max_tokens", "community_level", "where")
# The server checks the rest, and its error goes back to the model.
_KEPT_KEYWORDS = ("type", "description", "enum", "items")


def knowledge_spec(tool: BaseTool, scope: Filters) -> ToolSpec:
    """A model may choose documents, where the run has not. Only a list of them is worth dates too."""
    hidden = set(_HIDDEN)
    if tool.name != "list_documents":
        hidden |= {"since", "until"}
    if scope.documents or tool.name not in ("list_documents", "local_search", "find_text"):
        hidden.add("documents")
    function = convert_to_openai_tool(tool)["function"]
    arguments = function["parameters"]["properties"]
    shown = {name: _plain(schema) for name, schema in arguments.items() if name not in hidden}
    # An agent gets evidence alone, and no `answer`.
    description = function["description"].partition("\nReturns `answer`")[0].strip()
    parameters = {**function["parameters"], "properties": shown}
    return {
        "type": "function",
        "function": {**function, "description": description, "parameters": parameters},
    }


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Of several types, the first: an optional argument can simply be left out."""
    schema = {**schema.get("anyOf", [{}])[0], **schema}
    return {keyword: schema[keyword] for keyword in _KEPT_KEYWORDS if keyword in schema}

"""Tools for any model: under names that providers accept and, where a server has no tools, in the prompt."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

ToolSpec = dict[str, Any]

_LONGEST_NAME = 64
_MOST_OBJECTS = 50


def accepted_names(tools: Sequence[ToolSpec]) -> dict[str, str]:
    """Another name for each tool whose own would be refused, such as MCP's `files.read`."""
    own = [tool["function"]["name"] for tool in tools if "function" in tool]
    taken, renamed = set(own), {}
    for name in own:
        if (plain := re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:_LONGEST_NAME]) != name:
            stem, count = plain[: _LONGEST_NAME - 5], 1
            while plain in taken:
                count += 1
                plain = f"{stem}_{count}"
            taken.add(plain)
            renamed[name] = plain
    return renamed


def renamed_tools(tools: Sequence[ToolSpec], names: dict[str, str]) -> list[ToolSpec]:
    return [
        {**tool, "function": {**tool["function"], "name": names[name]}}
        if (name := tool.get("function", {}).get("name")) in names
        else tool
        for tool in tools
    ]


def renamed_calls(message: BaseMessage, names: dict[str, str]) -> Any:
    if isinstance(message, AIMessage) and names:
        calls = [{**call, "name": names.get(call["name"], call["name"])} for call in message.tool_calls]
        return message.model_copy(update={"tool_calls": calls})
    if isinstance(message, ToolMessage) and message.name in names:
        return message.model_copy(update={"name": names[message.name]})
    return message


def tools_in_words(tools: Sequence[ToolSpec]) -> str:
    listed = "\n".join(json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in tools)
    return (
        f"You have these tools:\n{listed}\n"
        'To use one, reply with only this JSON: {"tool": "its name", "arguments": {...}}. '
        "You will be given its result. When you need no tool, give your answer as usual."
    )


def calls_in_words(text: str, tools: Sequence[ToolSpec]) -> list[ToolCall]:
    names = [tool.get("function", tool).get("name") for tool in tools]
    return [
        ToolCall(name=str(name), args=arguments, id=new_call_id(), type="tool_call")
        for each in json_objects(text)
        if (name := each.get("tool") or each.get("name")) in names
        and isinstance(arguments := each.get("arguments", {}), dict)
    ]


def history_in_words(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Earlier calls and their results in the user's turn, where they need no signature and no support."""
    plain: list[BaseMessage] = []
    arguments: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, AIMessage) and message.tool_calls:
            arguments = {
                call["id"]: json.dumps(call["args"], ensure_ascii=False) for call in message.tool_calls
            }
        elif isinstance(message, ToolMessage):
            earlier = f"{plain.pop().text}\n\n" if plain and plain[-1].type == "human" else ""
            called = f"{message.name}, which you called with {arguments.get(message.tool_call_id)}"
            plain.append(HumanMessage(f"{earlier}Result of {called}:\n{message.text}"))
        else:
            plain.append(message)
    return plain


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost objects in a reply. Models put a code fence or a remark around what was asked for."""
    at = text.find("{")
    for _ in range(_MOST_OBJECTS):
        if at < 0:
            return
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, at)
        except json.JSONDecodeError as error:
            at = max(error.pos, at + 1)  # An object inside one that is broken is not the reply.
        except (RecursionError, ValueError):
            return
        else:
            yield value
        at = text.find("{", at)


def new_call_id() -> str:
    return f"call_{uuid.uuid4().hex}"

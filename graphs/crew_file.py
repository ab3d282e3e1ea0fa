"""A crew from a YAML file. The file only names and describes things: nothing in it is run as code."""

import json
import os
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, cast

from dotenv import dotenv_values
from langgraph.graph import START

from ..agents.agent import Agent
from ..agents.checks import check_seconds
from ..agents.crew import NestedCrew
from ..agents.member import Member
from ..agents.subgraphs import Graph
from ..agents.toolbox import KNOWLEDGE_TOOLS, ToolLike
from ..clients.tool_server import ToolServer
from ..crews import located_yaml
from ..crews.builder import GraphBuilder, ShapeError
from ..crews.conditions import ENDS
from ..crews.located_yaml import Fields, Value
from ..crews.patterns import parallel, pipeline
from ..crews.swarm import swarm
from ..crews.wiring import Wiring, as_member
from .catalog import WORKFLOWS, built_in

_SWARM_BOUNDS = (
    "max_handoffs",
    "max_iterations",
    "execution_timeout",
    "node_timeout",
    "repetitive_handoff_window",
    "repetitive_handoff_min_unique_agents",
)
_LABELS = ("name", "description")
_CREW_KEYS = ("pattern", *_LABELS, "model", "agents")
_PATTERN_KEYS = {
    "pipeline": (),
    "parallel": ("synthesizer", "max_concurrency"),
    "swarm": ("entry", "routing_model", "answer_from", *_SWARM_BOUNDS),
    "graph": ("entry", "edges", "answer_from", "max_iterations"),
}
_AGENT_KEYS = (*_LABELS, "instructions", "model", "tools", "output", "max_turns")
_CONNECTION_KEYS = ("token_env", "timeout")
_ANY_CREW_KEYS = (*_CREW_KEYS, *dict.fromkeys(key for keys in _PATTERN_KEYS.values() for key in keys))
_KEY_ADVICE = {
    key: f"`{key}` goes with pattern: {' or '.join(p for p, keys in _PATTERN_KEYS.items() if key in keys)}."
    for key in _ANY_CREW_KEYS[len(_CREW_KEYS) :]
} | {
    key: f"A budget belongs to a run: give it as --{key.replace('_', '-')}."
    for key in ("max_tokens", "max_model_calls")
}
_TOOL_ADVICE = (
    "List several as [one, another]. Another server's tools are {mcp: URL}, "
    "and an agent as a tool is {name: ..., instructions: ...}."
)


def load_crew(path: str | Path) -> Graph:
    """The file's crew, named by its `name` or else by the file's. A mistake raises `InputError`."""
    path = Path(path).expanduser()
    graph = _crew(located_yaml.read(path), None, path.stem)
    cast(Wiring, graph.builder).crew_file = str(path.absolute())
    return graph


def _crew(value: Value, model: str | None, name: str | None = None) -> Graph:
    """`model` is the enclosing crew's: the default for all that is inside it."""
    if "pattern" not in (given := value.fields()):
        value.fields(_ANY_CREW_KEYS)  # It may be there, misspelt.
        raise value.mistake(f"`pattern` is missing. Use one of: {', '.join(_PATTERN_KEYS)}.")
    pattern = given["pattern"].choice("pattern", _PATTERN_KEYS)
    fields = value.fields((*_CREW_KEYS, *_PATTERN_KEYS[pattern]), _KEY_ADVICE)
    model = fields.texts("model").get("model", model)
    if not fields["agents"].is_list or not fields["agents"].items():
        raise fields["agents"].mistake("`agents` is a list. Start each with a dash, as in `- name: writer`.")
    members: list[Member] = []
    for item in fields["agents"].items():
        members.append(_member(item, model, members))
    names = [member.name for member in members]
    options: dict[str, Any] = {"routing_model": model} if pattern == "swarm" else {}
    options |= {"name": name} | fields.texts(*_LABELS, "routing_model")
    options |= fields.numbers("max_concurrency", *_SWARM_BOUNDS)
    options |= {key: fields[key].choice("agent", names) for key in ("entry", "answer_from") if key in fields}
    if "synthesizer" in fields and fields["synthesizer"].is_text:
        options["synthesizer"] = members.pop(names.index(fields["synthesizer"].choice("agent", names)))
    elif "synthesizer" in fields:
        options["synthesizer"] = _member(fields["synthesizer"], model, members)
    with fields.blamed():
        if pattern == "graph":
            return _graph(fields, members, options)
        patterns: dict[str, Callable[..., Graph]] = {
            "pipeline": pipeline,
            "parallel": parallel,
            "swarm": swarm,
        }
        return patterns[pattern](members, **options)


def _graph(fields: Fields, members: Sequence[Member], options: dict[str, Any]) -> Graph:
    builder = GraphBuilder()
    places: dict[tuple[str, str], Value] = {}
    for member, item in zip(members, fields["agents"].items(), strict=True):
        builder.add_node(member)
        places["node", member.name] = item
    names = [member.name for member in members]

    def origin(value: Value) -> str:
        starts = value.text() in ("START", "start") and value.text() not in names
        return START if starts else value.choice("agent", [*names, "START"])

    def target(value: Value) -> str:
        return value.text() if value.text() in ENDS else value.choice("agent", [*names, "END"])

    for item in fields["edges"].items() if "edges" in fields else ():
        edge = item.fields(("from", "to", "choices", "default"))
        if edge.keys() == {"from", "to"}:
            sources, targets = map(origin, edge["from"].items()), map(target, edge["to"].items())
            for pair in product(dict.fromkeys(sources), dict.fromkeys(targets)):
                builder.add_edge(*pair)
        elif "choices" in edge and "to" not in edge:
            source, choices = edge["from"].choice("agent", names), edge["choices"]
            places["fork", source] = item
            labelled = {c.text(): c for c in choices.items()} if choices.is_list else choices.pairs()
            builder.add_conditional_edge(
                source,
                {label: target(each) for label, each in labelled.items()},
                default=target(edge["default"]) if "default" in edge else None,
            )
        else:
            raise item.mistake("An edge has `from`, and either `to` or `choices` with an optional `default`.")
    try:
        return builder.build(**options)
    except ShapeError as error:
        raise places[error.place].mistake(error) from None


def _member(value: Value, model: str | None, others: Sequence[Member] = ()) -> Member:
    given = value.fields(_AGENT_KEYS) if value.is_text or value.is_list else value.fields()
    with given.blamed():
        if "pattern" in given:
            return as_member(_crew(value, model), others, given.texts("name").get("name"))
        if "workflow" in given:
            return as_member(_workflow(value.fields(("workflow", *_LABELS))), others)
        if "a2a" in given:
            return as_member(_remote(value.fields(("a2a", *_LABELS, *_CONNECTION_KEYS))), others)
        return as_member(
            _agent(value.fields((*_AGENT_KEYS, "a2a", "workflow", "pattern"), _KEY_ADVICE), model), others
        )


def _agent(fields: Fields, model: str | None) -> Agent:
    return Agent(
        fields["name"].text(),
        model=fields["model"].text() if "model" in fields else model,
        **fields.texts("description", "instructions"),
        **fields.numbers("max_turns"),
        tools=[_tool(item, model) for item in fields["tools"].items()] if "tools" in fields else [],
        output=_as_json(fields["output"]) if "output" in fields else None,
    )


def _as_json(value: Value) -> Any:
    """Only what JSON reads as a number, a boolean or null is one, so `no` and `2031-04-09` stay text."""
    if value.is_list:
        return [_as_json(item) for item in value.items()]
    if not value.is_text:
        return {key: _as_json(each) for key, each in value.pairs().items()}
    try:
        return value.text() if getattr(value.node, "style", None) else json.loads(value.text())
    except ValueError:
        return value.text()


def _workflow(fields: Fields) -> Member:
    crew = NestedCrew(built_in(fields["workflow"].choice("workflow", WORKFLOWS)), **fields.texts("name"))
    crew.description = fields.texts("description").get("description", crew.description)
    return crew


def _remote(fields: Fields) -> Member:
    from ..agents.remote import A2AAgent

    return A2AAgent(fields["a2a"].text(), **fields.texts(*_LABELS), **_connection(fields))


def _tool(value: Value, model: str | None) -> ToolLike:
    if value.is_text:
        return value.choice("tool", KNOWLEDGE_TOOLS, _TOOL_ADVICE)
    if "mcp" not in value.fields():
        return _member(value, model)
    fields = value.fields(("mcp", "only", *_CONNECTION_KEYS))
    only = [item.text() for item in fields["only"].items()] if "only" in fields else None
    with fields.blamed():
        return ToolServer(fields["mcp"].text(), only=only, **_connection(fields))


def _connection(fields: Fields) -> dict[str, Any]:
    """A token is named by its variable, so that the file can be shared."""
    options = fields.numbers("timeout")
    if options:
        check_seconds("timeout", options["timeout"])
    if variable := fields.get("token_env"):
        known = {**dotenv_values(".env", encoding="utf-8-sig"), **os.environ}
        if not (token := known.get(variable.text())):
            raise variable.mistake("`token_env` names no variable that is set. Set it, or add it to .env.")
        options["token"] = token
    return options

"""The built-in workflows by name. Importing this loads none of them."""

import importlib
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from ..agents.subgraphs import Graph

WORKFLOWS = ("single", "sequential", "concurrent", "handoff", "swarm", "survey")
DEFAULT_WORKFLOW = "handoff"


def built_in(name: str) -> "Graph":
    if name not in WORKFLOWS:
        raise InputError(f"There is no workflow named '{name}'. Use one of: {', '.join(WORKFLOWS)}.")
    graph: Graph = importlib.import_module(f".{name}", __package__).graph
    return graph

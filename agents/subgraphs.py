"""A graph that runs inside one node of another, under that node's checkpoint."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.graph.state import CompiledStateGraph

Graph = CompiledStateGraph[Any, Any, Any, Any]

# A graph with no checkpointer inherits "sync" from its parent, and then waits for a checkpoint that it never
# began to write. The `durability` argument sets this key too, but warns when there is no checkpointer.
# It is LangGraph's own, so pyproject.toml bounds the version and tests/graphs/test_research.py tries it.
_DURABILITY_KEY = "__pregel_durability"


async def run_whole(graph: Graph, given: Any, config: RunnableConfig, **options: Any) -> Any:
    """Run it with no checkpoints of its own. Traces and streams still show it as a subgraph."""
    config = {**config, "configurable": {**config.get("configurable", {}), _DURABILITY_KEY: "async"}}
    if graph.checkpointer is not False:
        graph = graph.copy({"checkpointer": False})
    return await graph.ainvoke(given, config, **options)


@contextmanager
def streamed_as(node_metadata: Mapping[str, Any]) -> Iterator[None]:
    """Model calls made meanwhile belong to that outer node, so `stream_mode="messages"` has their tokens."""
    config = ensure_config()
    token = var_child_runnable_config.set({**config, "metadata": {**config["metadata"], **node_metadata}})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)

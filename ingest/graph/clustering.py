"""Bringing the stored communities level with the graph. Between times they lag behind small changes."""

import numpy as np

from ...index.store import Meta, Store
from ...index.whole_graph import WholeGraph, whole_graph
from ...index.writer import Writer, writing
from .communities import NOWHERE, Network, Rows, cluster

# Clustering takes time in step with the whole graph, so it waits until this share of it has changed.
_LAG = 0.05


def lags_far(meta: Meta) -> bool:
    return meta.unclustered > _LAG * meta.passages


def update_communities(store: Store) -> None:
    with store.database.reading() as connection:
        graph, done = whole_graph(connection), store.meta(connection).unclustered
    levels = communities_of(graph)
    with writing(store) as writer:
        if writer.meta.origin.method != "fast":  # A model built it meanwhile.
            return
        put_communities(writer, graph.keys, levels)
        writer.meta.relationships = len(graph.source)
        writer.meta.unclustered -= done


def communities_of(graph: WholeGraph) -> Rows:
    """Each entity's community at each level, as levels × entities."""
    held = graph.passages
    return cluster(
        Network(held.sizes, held.values[held.offsets[:-1]], graph.source, graph.target, graph.weight)
    )


def put_communities(writer: Writer, entities: Rows, levels: Rows) -> None:
    """In place of all the stored ones. An entity's path has its communities from the top level down."""
    writer.connection.rows("DELETE FROM communities")
    for start in range(0, len(entities), 100_000):
        paths = np.ascontiguousarray(levels[:, start : start + 100_000].T, "<i4")
        writer.connection.insert(
            "communities",
            list(zip(entities[start : start + 100_000].tolist(), map(bytes, paths), strict=True)),
        )
    writer.meta.communities = len(np.unique(levels[levels != NOWHERE]))

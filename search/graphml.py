"""The graph as GraphML, which Gephi, Cytoscape and NetworkX read."""

import re
import secrets
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lxml import etree

from ..index.snapshot import Index
from ..index.whole_graph import whole_graph

FILE = "graph.graphml"

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_ATTRIBUTES = {
    "node": {"label": "string", "type": "string", "aliases": "string", "passages": "int", "community": "int"},
    "edge": {"weight": "double", "passages": "int", "document": "string"},
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_AT_ONCE = 5_000

Item = tuple[str, dict[str, str], tuple[object, ...]]


def export_graphml(index: Index, folder: Path) -> Path:
    draft = folder / f".{FILE}.{secrets.token_hex(4)}"
    try:
        with draft.open("wb") as file, etree.xmlfile(file, encoding="utf-8") as xml:
            xml.write_declaration()
            with xml.element("graphml", xmlns=_NAMESPACE):
                for tag, attributes in _ATTRIBUTES.items():
                    for name, kind in attributes.items():
                        about = {"id": f"{tag}_{name}", "for": tag, "attr.name": name, "attr.type": kind}
                        xml.write("\n", etree.Element("key", about))
                with xml.element("graph", edgedefault="undirected"):
                    for tag, attributes, values in _items(index):
                        element = etree.Element(tag, attributes)
                        for name, value in zip(_ATTRIBUTES[tag], values, strict=True):
                            data = etree.SubElement(element, "data", key=f"{tag}_{name}")
                            data.text = _NOT_XML.sub("", str(value))
                        xml.write("\n", element)
        return draft.replace(folder / FILE)
    finally:
        draft.unlink(missing_ok=True)


def _items(index: Index) -> Iterator[Item]:
    """An entity's id is its key, which stays the same from one export to the next."""
    connection = index.reader.connection
    graph = whole_graph(connection)
    keys, sizes = graph.keys.tolist(), graph.passages.sizes.tolist()
    ids = [f"e{key % 2**64:016x}" for key in keys]
    for start in range(0, len(keys), _AT_ONCE):
        some = keys[start : start + _AT_ONCE]
        paths = dict[int, bytes](
            connection.rows("SELECT entity, path FROM communities WHERE entity IN ?", some)
        )
        index.graph.names(key for own in index.graph.keys(some).values() for key in own)
        for place, key in enumerate(some, start):
            community = int(np.frombuffer(paths[key], "<i4")[0]) if key in paths else -1
            about = index.graph.name(key), index.graph.type(key), "; ".join(index.graph.aliases(key))
            yield "node", {"id": ids[place]}, (*about, sizes[place], community)
    surest = index.document_numbers[
        index.structures.rows_of(graph.shown_in.values[graph.shown_in.offsets[:-1]])
    ]
    columns = graph.source, graph.target, graph.weight, graph.shown_in.sizes, surest
    for source, target, weight, passages, document in zip(*(each.tolist() for each in columns), strict=True):
        ends = {"source": ids[source], "target": ids[target]}
        yield "edge", ends, (weight, passages, index.catalog.name(document))

"""XML's elements, for every format that is made of them."""

from typing import Any

from lxml import etree


def parse_xml(data: bytes) -> Any:
    """The root element. No entity or DTD is fetched, from a file or from the network."""
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    return etree.fromstring(data.lstrip(), parser)

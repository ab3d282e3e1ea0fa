"""XML, as records of named values."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from lxml import etree

from ..contents import Body, Contents, Excerpt, UnreadableError
from ..decoding import label, normalize, one_line, raised
from ..passages import LARGEST
from ..records import Record, record_excerpts
from ..xml_tree import parse_xml
from .json_files import MAX_DEPTH, TOO_DEEP

_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w{2,30};)", re.DOTALL)


def read_xml(data: bytes) -> Contents:
    try:
        root = parse_xml(_ENTITY.sub(_spelled, data) if b"<!ENTITY" not in data else data)
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise UnreadableError(TOO_DEEP) from None
        raise UnreadableError(f"It is not valid XML ({label(error.msg)}). Correct it.") from None
    return Contents([Body(list(_excerpts(root, ())))])


def _spelled(entity: re.Match[bytes]) -> bytes:
    """DocBook and JATS take names such as `&nbsp;` from a DTD, which is not fetched."""
    characters = html5.get(entity[1].decode(), "") if entity[1] else ""
    return "".join(f"&#{ord(character)};" for character in characters).encode() or entity[0]


def _excerpts(element: Any, path: tuple[str, ...]) -> Iterator[Excerpt]:
    """Each child that fits a passage is a record. A larger one is a section, under its name."""
    if len(path) > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    if _is_text(element):
        yield from record_excerpts([Record(element.sourceline, list(_values(element, ())))], "line", path)
        return
    path = (*path, label(f"{_name(element.tag)} {_identifier(element)}"))
    records = [Record(element.sourceline, list(_attributes(element, (_name(element.tag),))))]
    for child in element.iterchildren("*"):
        if _is_text(child) or _fits(child):
            values = list(_values(child, ()))
            records.append(Record(child.sourceline, values))
        else:
            yield from record_excerpts(records, "line", path)
            records = []
            yield from _excerpts(child, path)
    yield from record_excerpts(records, "line", path)


def _fits(element: Any) -> bool:
    room = LARGEST
    for inner in element.iter("*"):
        room -= len((inner.text or "").strip()) + len(_name(inner.tag)) + sum(map(len, inner.values()))
        if room < 0:
            return False
    return True


def _is_text(element: Any) -> bool:
    """Whether it is a value, or prose with markup inside it."""
    return not len(element) or any(
        (text or "").strip() for text in (element.text, *(e.tail for e in element))
    )


def _values(element: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    path = (*path, _name(element.tag))
    if len(path) > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    yield from _attributes(element, path)
    if _is_text(element):
        yield label(" ".join(path[1:] or path)), normalize(_words(element))
    else:
        for child in element.iterchildren("*"):
            yield from _values(child, path)


def _attributes(element: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for key, value in element.items():
        yield label(" ".join([*(path[1:] or path), _name(key)])), normalize(value)


def _words(element: Any) -> str:
    text: str = element.text or ""
    for child in element:
        inner = _words(child)
        if _name(child.tag) in ("sup", "superscript"):
            inner = raised(inner)
        # Neighbours with nothing between them are values of their own, not halves of a word.
        text += inner + (child.tail or " ")
    return text


def _identifier(element: Any) -> str:
    named = (element.get(key) or element.findtext(f"{{*}}{key}") for key in ("title", "name", "id"))
    return one_line(normalize(next(filter(None, named), "")))


def _name(tag: object) -> str:
    return str(tag).rpartition("}")[2]

"""The tables that stand in a document's text: Markdown, HTML, Word and their relatives."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..decoding import decode, label, one_line
from ..grids import Grid, Row, captions_among
from ..outline import Outline
from ..unpacking import COMPOUND_FILE

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_MEANS = {"<sup>": "^", "<s>": "~~", "</s>": "~~", "<del>": "~~", "</del>": "~~"}


class Found(NamedTuple):
    """A table, with the heading or sheet that it is under and the lines above it."""

    heading: str
    grid: Grid
    captions: tuple[str, ...] = ()
    is_marked: bool = False  # Whether marked rows at its top are its header, whatever they hold.


def is_web_page(data: bytes) -> bool:
    """Many programs export a web page's table under the suffix .xls, which Excel opens."""
    return not data.startswith((COMPOUND_FILE, b"PK")) and bool(re.search(rb"(?i)<t[dh][\s>]", data))


def _in_markdown(data: bytes) -> Iterator[Found]:
    heading, captions, rows = "", list[str](), list[list[str]]()
    tokens = _MARKDOWN.parse(decode(data))
    for before, token in zip([None, *tokens], tokens, strict=False):
        opened = before.type if before and token.type == "inline" else ""
        if opened == "heading_open":
            heading, captions = label(_words(token)), []
        elif opened == "paragraph_open":
            captions = captions_among([*captions, _words(token)])
        elif opened:
            rows[-1].append(_words(token))
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            filled = [Row(at, cells, at == 1) for at, cells in enumerate(rows, 1) if any(cells)]
            yield Found(heading, Grid(filled), tuple(captions), is_marked=True)
            captions, rows = [], []


def _words(inline: Token) -> str:
    """A raised or struck figure keeps its marks, and so is no number."""
    return one_line(
        "".join(
            _MEANS.get(part.content, " " * part.content.startswith("<br"))
            if part.type == "html_inline"
            else part.content
            for part in inline.children or ()
        )
    )


def _in_page(data: bytes) -> Iterator[Found]:
    from ..web.html import write_page
    from ..web.html_tree import parse

    write_page(parse(decode(data)), outline := Outline())
    return _in_outline(outline)


def _in_office(data: bytes) -> Iterator[Found]:
    from ..office.reader import office_outline

    return _in_outline(office_outline(data))


def _in_outline(outline: Outline) -> Iterator[Found]:
    return (Found(*table, is_marked=True) for table in outline.tables)


FINDERS: dict[str, Callable[[bytes], Iterator[Found]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt"), _in_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _in_page),
    **dict.fromkeys((".docx", ".docm", ".doc", ".odt", ".rtf", ".pptx", ".pptm", ".odp"), _in_office),
}

"""A web page's elements, without what is no content: scripts, styles and navigation bars."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

from lxml import etree

# fmt: off
BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
    "hgroup", "hr", "html", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary",
    "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
})
# fmt: on
_UNSEEN = {"head", "title", "script", "style", "template", "noscript", "svg", "iframe", "ix:header"}
# The sounds above a word, which would split it.
_UNSEEN |= {"rp", "rt"}
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_BOXES = re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid|table)", re.IGNORECASE)
_BOX_CLASSES = {"flex", "inline-flex", "d-flex", "grid", "row"}
_ANCHORS = {"¶", "#", "§", "↩", "↩︎", "🔗"}
_DEEPEST = 120
_BAR_ROLES = {"navigation", "menu", "menubar", "search", "doc-toc"}
_BAR_NAME = re.compile(r"nav|menu|breadcrumb|sidebar|pagination|pager|footer|cookie|(?<![a-z])toc(?![a-z])")
# A bar names the pages next to this one, or the site, besides its links.
_MOST_UNLINKED = 200


class _Builder:
    """Takes any depth, which unclosed tags soon reach. Past a bound, only text and line ends are kept."""

    def __init__(self) -> None:
        self._tree = TreeBuilder()
        self._root = self._tree.start("html", {})
        self._depth = 0
        self.data = self._tree.data

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth <= _DEEPEST or tag in ("script", "style"):
            self._tree.start(tag, dict(attributes))
        elif tag in BLOCKS or tag == "br":
            self._tree.start("br", {})
            self._tree.end("br")

    def end(self, tag: str) -> None:
        if self._depth <= _DEEPEST or tag in ("script", "style"):
            self._tree.end(tag)
        self._depth -= 1

    def close(self) -> Element:
        self._tree.end("html")
        return self._root


def parse(page: str) -> Element:
    parser = etree.HTMLParser(target=_Builder(), huge_tree=True)
    parser.feed(page or " ")
    root: Element = parser.close()
    return root


class _Amount(NamedTuple):
    letters: int
    linked: int
    links: int
    has_title: bool


def keep_content(root: Element) -> None:
    """Empty the elements that a reader of the page does not read. A page of links alone keeps them."""
    for element in list(root.iter()):
        is_permalink = element.tag == "a" and not len(element) and (element.text or "").strip() in _ANCHORS
        if element.tag in _UNSEEN or is_permalink or _is_hidden_word(element):
            _empty(element)
        elif _is_row_of_boxes(element):
            for box in element:
                box.tail = box.tail or " "
    amounts = _amounts(root)
    has_main = any(map(_is_main, root.iter()))
    bars = []
    # The letters that may yet come before the page has begun. Above a title, there is room for a notice.
    opening = _MOST_UNLINKED if amounts[root].has_title else 0

    def visit(element: Element, in_margin: bool) -> None:
        nonlocal opening
        in_margin = (in_margin or element.tag in ("header", "footer", "aside")) and not _is_main(element)
        if element.tag in BLOCKS and _is_bar(element, amounts[element], in_margin or opening >= 0):
            bars.append(element)
            return
        opening = -1 if element.tag == "h1" and amounts[element].letters else opening
        opening -= len((element.text or "").strip())
        for child in element:
            visit(child, in_margin)
            opening -= len((child.tail or "").strip())

    visit(root, has_main)
    if sum(amounts[bar].letters for bar in bars) < amounts[root].letters:
        for bar in bars:
            _empty(bar)


def _is_hidden_word(element: Element) -> bool:
    """Such as a table's sort key, which would join the figure beside it. A hidden block is a tab to open."""
    is_hidden = "hidden" in element.attrib or _HIDDEN.search(element.get("style", ""))
    return bool(is_hidden) and not any(inner.tag in BLOCKS for inner in element.iter())


def _is_row_of_boxes(element: Element) -> bool:
    """Its children are shown apart even with no space between them, so their figures must not join."""
    if element.get("role") == "row" or _BOXES.search(element.get("style", "")):
        return True
    return not _BOX_CLASSES.isdisjoint(element.get("class", "").split())


def _is_main(element: Element) -> bool:
    return element.tag == "main" or element.get("role") == "main"


def _is_bar(element: Element, amount: _Amount, in_margin: bool) -> bool:
    """A name is no proof, as a restaurant has a menu too: it must also be made of links."""
    if element.tag == "nav" or element.get("role") in _BAR_ROLES:
        return True
    if element.tag in ("html", "body") or amount.has_title or not amount.links:
        return False
    unlinked = amount.letters - amount.linked
    if _BAR_NAME.search(f"{element.get('class', '')} {element.get('id', '')}".lower()):
        return unlinked <= amount.letters / 5 or (amount.links > 1 and unlinked <= _MOST_UNLINKED)
    return in_margin and amount.links > 2 and unlinked <= amount.letters / 10


def _amounts(root: Element) -> dict[Element, _Amount]:
    amounts: dict[Element, _Amount] = {}
    for element in reversed(list(root.iter())):
        inner = [amounts[child] for child in element]
        own = "".join([element.text or "", *(child.tail or "" for child in element)])
        letters = sum(map(len, own.replace("|", " ").split())) + sum(part.letters for part in inner)
        is_link = element.tag == "a" and not element.get("href", "tel:").startswith(("mailto:", "tel:"))
        amounts[element] = _Amount(
            letters,
            letters if is_link else sum(part.linked for part in inner),
            is_link + sum(part.links for part in inner),
            (element.tag == "h1" and letters > 0) or any(part.has_title for part in inner),
        )
    return amounts


def _empty(element: Element) -> None:
    tail = element.tail
    element.clear()
    element.tag, element.tail = "div" if element.tag in BLOCKS else "span", tail

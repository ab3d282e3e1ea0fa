"""The automatic numbers of OpenDocument's clauses, written into their text.

A list that resumes at a deep level opens with items that only hold the next level. anydoc counts those too.
"""

from collections.abc import Iterator
from typing import Any

from ..decoding import numeral

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_LIST = f"{_TEXT}list"


class _Counter:
    """Counts the items of a list, and of those that continue it."""

    def __init__(self, style: Any) -> None:
        self._levels = {int(level.get(f"{_TEXT}level", 0)): level for level in style}
        self._counts: dict[int, int] = {}

    def is_numbered(self, depth: int) -> bool:
        return depth in self._levels and bool(self._levels[depth].get(f"{_STYLE}num-format"))

    def label(self, depth: int, restart: str | None = None) -> str:
        counts = self._counts = {at: count for at, count in self._counts.items() if at <= depth}
        counts[depth] = int(restart) if restart else counts.get(depth, self._start(depth) - 1) + 1
        if not self.is_numbered(depth):
            return "-"
        level = self._levels[depth]
        shown = range(max(depth - int(level.get(f"{_TEXT}display-levels", 1)), 0) + 1, depth + 1)
        number = ".".join(
            numeral(counts.setdefault(at, self._start(at)), self._levels[at].get(f"{_STYLE}num-format"))
            for at in filter(self.is_numbered, shown)
        )
        return f"{level.get(f'{_STYLE}num-prefix', '')}{number}{level.get(f'{_STYLE}num-suffix', '')}"

    def _start(self, depth: int) -> int:
        return int(self._levels[depth].get(f"{_TEXT}start-value", 1)) if depth in self._levels else 1


def write_numbers(root: Any, styles: Any) -> None:
    """Lists with a numbered item become plain paragraphs."""
    named = {s.get(f"{_STYLE}name"): s for tree in (styles, root) for s in tree.iter(f"{_TEXT}list-style")}
    by_id: dict[str, _Counter] = {}
    by_style: dict[str, _Counter] = {}
    for whole in list(root.iter(_LIST)):
        name, parent = whole.get(f"{_TEXT}style-name"), whole.getparent()
        is_inside = next(whole.iterancestors(_LIST, f"{_TEXT}tracked-changes"), None) is not None
        if name not in named or is_inside or not any(each is root for each in whole.iterancestors()):
            continue
        resumed = by_style.get(name) if whole.get(f"{_TEXT}continue-numbering") == "true" else None
        counter = by_id.get(whole.get(f"{_TEXT}continue-list", "?")) or resumed or _Counter(named[name])
        by_id[whole.get(_XML_ID, "")] = by_style[name] = counter
        blocks = list(_labelled(whole, counter, 1))
        if any(label.strip("-") for label, _ in blocks):
            for label, block in blocks:
                block.text = f"{label} {block.text or ''}" if label else block.text
                whole.addprevious(block)
            parent.remove(whole)


def _labelled(items: Any, counter: _Counter, depth: int) -> Iterator[tuple[str, Any]]:
    """Each block of a list, after the label that is shown before it."""
    for item in items:
        is_counted = item.tag == f"{_TEXT}list-item"
        for block in item:
            if block.tag == _LIST:
                yield from _labelled(block, counter, depth + 1)
            elif block.tag in (f"{_TEXT}p", f"{_TEXT}h"):
                yield counter.label(depth, item.get(f"{_TEXT}start-value")) if is_counted else "", block
            else:
                continue  # A page break, or a stale copy of the number.
            is_counted = False

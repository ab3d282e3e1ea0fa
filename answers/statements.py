"""A passage as statements that can be quoted alone: sentences, list items, table rows and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .markers import disarm

Kind = Literal["sentence", "item", "row", "code"]

# Text from a PDF or a mail is indented and underlined without meaning code or a heading by it.
_BLOCKS = MarkdownIt("js-default").disable(["code", "lheading", "reference", "inline"])
_INLINE = MarkdownIt("js-default", {"html": True}).disable("text_join")
_TAGS = {"<sup>": "^", "<sub>": "_", "br": " ", "del": "~~", "s": "~~", "strike": "~~"}
_TAGS |= dict.fromkeys(("sup", "sub", "a", "b", "i", "u", "em", "strong", "p", "span", "div", "img"), "")
_DEFINITION = re.compile(r"^:[ \t]+", re.MULTILINE)
_FIGURE = re.compile(r"\| [$€£(-]{0,2}(?!(?:19|20)\d\d\b)\d[\d,.]*[ %)]*\||[$€£]\d")
_STOPS = (".", "!", "。", "”", '"')
_HEAD_ROWS = 5
_LONGEST_LEAD = 200


@dataclass(frozen=True)
class Statement:
    """`start` and `end` are places in the passage. `lead` is what it hangs from, such as a table's head."""

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    kind: Kind
    lead: str

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @property
    def context(self) -> str:
        return " > ".join(filter(None, [*self.headings, self.lead]))


def statements_of(passage: Passage) -> list[Statement]:
    """In the passage's order. Headings and leads are context, unless the passage has nothing else."""
    text, found, lead = passage.text, [], ""
    starts = [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n)?", text)))]
    headings = title = tuple(plain(part) for part in passage.title.split(" > ") if part.strip())
    parents: dict[int, str] = {}  # The latest paragraph at each depth of a list.
    columns: list[str] = []
    tokens = _BLOCKS.parse(text)
    for at, token in enumerate(tokens):
        start, end = (starts[line] for line in token.map or (0, 0))
        parents = {depth: words for depth, words in parents.items() if depth <= token.level + 1}
        above = next((words for depth, words in reversed(parents.items()) if depth < token.level), lead)
        if token.type == "heading_open":
            heading, lead = plain(tokens[at + 1].content), ""
            headings = title if heading in title else (*title, heading)
        elif token.type == "fence" and (code := token.content.strip("\n").rstrip()):
            found.append(Statement(start, end, code, headings, "code", parents.get(token.level, above)))
        elif token.type == "tr_open":
            row = (tokens[place] for place in range(at + 2, len(tokens), 3))
            cells = [plain(cell.content) for cell in takewhile(lambda cell: cell.type == "inline", row)]
            if tokens[at - 1].type == "thead_open":
                columns = cells
            elif fields := [
                f"{n}: {cell}" if n else cell for n, cell in zip(columns, cells, strict=False) if cell
            ]:
                found.append(Statement(start, end, "; ".join(fields), headings, "row", above))
        elif token.type == "paragraph_open":
            if definition := _DEFINITION.search(text, start, end):
                above = lead = plain(text[start : definition.start()])[-_LONGEST_LEAD:] or lead
                start = definition.end()
            spans = [(first, last, plain(text[first:last])) for first, last in _unbroken(text, start, end)]
            if text.startswith("|", start):
                found += _rows(spans, headings, above)
            elif spans and spans[0][2] not in title:
                is_inside = token.level or definition or text[start] in " \t"
                kind: Kind = "item" if token.level > 1 else "sentence"
                found += [Statement(*span, headings, kind, above if is_inside else "") for span in spans]
                last = spans[-1][2]
                leads = len(last) <= _LONGEST_LEAD and (token.level or not last.endswith(_STOPS))
                if token.level:
                    parents[token.level] = last.rstrip(":") if leads else above
                elif not is_inside:
                    lead = last.rstrip(":") if leads else ""
    whole = [
        Statement(*span, plain(text[slice(*span)]), title, "sentence", "")
        for span in sentence_spans(text)[-1:]
    ]
    return [one for one in found or whole if one.text]


def _rows(spans: list[tuple[int, int, str]], headings: tuple[str, ...], caption: str) -> list[Statement]:
    """A table that names no header: each row hangs from those above the first figure, or else the top one."""
    first = next((at for at, (*_, row) in enumerate(spans[: _HEAD_ROWS + 1]) if _FIGURE.search(row)), 1)
    head = [row for at, (*_, row) in enumerate(spans[:first]) if row.count("|") > 2 or not at]
    lead = " ".join([caption, *head]).strip()[-2 * _LONGEST_LEAD :]
    return [
        Statement(*span, headings, "row", lead if at >= first else caption) for at, span in enumerate(spans)
    ]


def _unbroken(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Sentences, joined where struck-out text or code runs on from one into the next."""
    spans = [(start + first, start + last) for first, last in sentence_spans(text[start:end])]
    opened = None
    for first, last in spans:
        opened = first if opened is None else opened
        if last == spans[-1][1] or not any(text.count(mark, opened, last) % 2 for mark in ("~~", "`")):
            yield opened, last
            opened = None


def plain(markdown: str) -> str:
    """One line of Markdown without its bold and its links' addresses. What carries meaning stays."""
    return disarm(
        "".join(map(_written, _INLINE.parseInline(" ".join(markdown.split()))[0].children or [])).strip()
    )


def _written(token: Token) -> str:
    if token.type == "html_inline":
        tag = token.content.lower()
        return _TAGS.get(tag, _TAGS.get(tag.strip("</>").partition(" ")[0], f"`{token.content}`"))
    if token.type == "code_inline":
        return f"{token.markup}{token.content}{token.markup}"
    if token.type == "text_special":
        return token.markup if token.content in "*_`~<[" else token.content
    return "" if token.markup in ("**", "autolink") else token.content or token.markup

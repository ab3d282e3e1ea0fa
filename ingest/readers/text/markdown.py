"""Markdown and plain text: passages that stay under one heading and are slices of the text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..contents import Body, Contents, Excerpt
from ..decoding import LONGEST_LABEL, decode, one_line
from ..grids import captions_among
from ..metadata import date_of, front_matter_fields, opening_title, sole_top_heading, title_of
from ..numbering import Heading, capital_headings, numbered_headings, with_bibliography, with_outdented
from ..passages import LARGEST, Span, pack, size, trim
from .logs import read_log
from .transcripts import transcript
from .wrapping import tidied, unwrapped


def _outliner(*without: str) -> MarkdownIt:
    """Only the outline is needed. A `<div>` left to the HTML rule would hide the headings inside it."""
    return MarkdownIt("commonmark").enable("table").disable(["inline", "reference", "html_block", *without])


_MARKDOWN = _outliner()
# A line of tildes or backticks underlines a title there. As a fence, it would hide all later headings.
_RESTRUCTURED = _outliner("heading", "fence")
# In these, `#` opens a comment, and a line of dashes a listing.
_PLAIN = _outliner("heading", "lheading", "fence")
_INLINE = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=\n*(?:#.*\n)*[\"']?\w[\w -]*[\"']?[:=])"
    r"((?s:.{0,20000}?)\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_MEANS = re.compile(r"</?(?:su[bp]|s|del|strike)>")
_LINE = re.compile(".+")
# Longer than any novel. Parsing takes some 15 times a text's size.
_LONGEST_WRITTEN = 5 * 2**20


class _Block(NamedTuple):
    span: Span
    kind: str
    level: int = 0
    heading: str = ""


@dataclass
class _Section:
    headings: tuple[str, ...]
    blocks: list[_Block] = field(default_factory=list)
    has_text: bool = False


def read_markdown(data: bytes) -> Contents:
    return Contents([split_markdown(decode(data))])


def read_restructured(data: bytes) -> Contents:
    return Contents([split_markdown(decode(data), parser=_RESTRUCTURED)])


def read_text(data: bytes, parser: MarkdownIt = _MARKDOWN) -> Contents:
    if len(data) > _LONGEST_WRITTEN:
        return read_log(data)
    text = decode(data)
    return Contents([transcript(text) or split_markdown(text, parser, is_plain=True)])


def read_plain(data: bytes) -> Contents:
    return read_text(data, _PLAIN)


def split_markdown(
    text: str,
    parser: MarkdownIt = _MARKDOWN,
    place: Callable[[int], str] | None = None,
    is_plain: bool = False,
) -> Body:
    """Passages located by their heading, and by their lines or the `place` of the first.

    A plain text may also have a title and headings that nothing marks.
    """
    line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    front_matter = _FRONT_MATTER.match(text)
    body_start = front_matter.end() if front_matter else 0
    tokens = parser.parse(text[body_start:])
    body_lines = line_starts[text.count("\n", 0, body_start) :]
    blocks = [_Block((0, body_start), "front_matter")] * bool(body_start) + list(
        _blocks(tokens, text, body_lines)
    )
    # An indent means code only in Markdown.
    kinds = ("paragraph_open", "code_block") if is_plain else ("paragraph_open",)
    prose = [(body_lines[t.map[0]], body_lines[t.map[1]]) for t in tokens if t.map and t.type in kinds]
    headings = [(block.level, block.heading) for block in blocks if block.kind == "heading"]
    title = sole_top_heading(headings)
    if is_plain:
        title = title if blocks and blocks[0].kind != "text" else opening_title(text)
        unmarked = numbered_headings(text)
        if not headings:
            unmarked = with_outdented(text, unmarked) or capital_headings(text)
        # A few lines of dashes, as for a signature, are no outline.
        if len(unmarked := with_bibliography(text, unmarked)) > len(headings):
            blocks = list(_cut_at(unmarked, blocks, text))
            title = "" if blocks[0].kind == "heading" else title
    text = unwrapped(text, prose)
    excerpts: list[Excerpt] = []
    for section in _sections(blocks):
        heading = section.headings[-1] if section.headings else ""
        for (start, end), passage in _passages(text, section.blocks):
            first, last = (bisect_right(line_starts, at) for at in (start, end - 1))
            # A quote's line is counted from a first line, which joined or repeated lines would throw off.
            lines = f"line {first}" if last - first == passage.count("\n") else f"lines {first}-{last}"
            location = f"{heading}, {place(first) if place else lines}".removeprefix(", ")
            excerpts.append(Excerpt(section.headings, location, tidied(passage)))
    fields = front_matter_fields(front_matter[2], front_matter[1] == "+++") if front_matter else {}
    return Body(excerpts, title_of(fields) or title, None, date_of(fields), fields)


def _blocks(tokens: list[Token], text: str, line_starts: list[int]) -> Iterator[_Block]:
    for number, token in enumerate(tokens):
        if token.level or token.map is None or token.type == "hr":
            continue
        first, last = (line_starts[line] for line in token.map)
        span = trim(text, (first, last))
        words = tokens[number + 1].content if token.type == "heading_open" else ""
        # A rule typed straight under a paragraph makes a heading of it, which its writer never meant.
        if 0 < len(words) <= LONGEST_LABEL and "\n" not in words:
            yield _Block(span, "heading", int(token.tag[1]), _without_markup(words))
        else:
            yield _Block(span, "table" if token.type == "table_open" else "text")


def _cut_at(headings: list[Heading], blocks: list[_Block], text: str) -> Iterator[_Block]:
    """The blocks with these headings in place of their own. One may stand in the middle of a block."""
    due = headings[::-1]
    taken = 0
    for block in blocks:
        start, end = block.span
        kind = "text" if block.kind == "heading" else block.kind
        while due and due[-1].start < end:
            heading = due.pop()
            if text[(first := max(start, taken)) : heading.start].strip():
                yield _Block((first, heading.start), "text")
            yield _Block((heading.start, heading.end), "heading", heading.level, heading.text)
            kind, taken = "text", heading.end
        if text[(first := max(start, taken)) : end].strip():
            yield _Block((first, end), kind)


def _without_markup(heading: str) -> str:
    if not any(mark in heading for mark in "*_`[<&\\"):
        return one_line(heading)
    parts = _INLINE.parseInline(heading)[0].children or []
    # Struck and raised text keeps its marks, without which it would mean something else.
    kept = (part for part in parts if part.type in ("text", "code_inline") or _MEANS.match(part.content))
    return one_line("".join(part.content for part in kept))


def _sections(blocks: list[_Block]) -> list[_Section]:
    """A heading with nothing under it joins the next section, or at the very end the last one."""
    sections = [_Section(())]
    path: list[_Block] = []
    for block in blocks:
        if block.kind == "heading":
            path = [*(above for above in path if above.level < block.level), block]
            if sections[-1].has_text:
                sections.append(_Section(()))
            sections[-1].headings = tuple(above.heading for above in path if above.heading)
        sections[-1].blocks.append(block)
        sections[-1].has_text |= block.kind in ("text", "table")
    if len(sections) > 1 and not sections[-1].has_text:
        trailing = sections.pop()
        sections[-1].blocks += trailing.blocks
    return sections


def _passages(text: str, blocks: list[_Block]) -> Iterator[tuple[Span, str]]:
    """Each passage with its place. One that starts inside a table gets its caption and header on top."""
    spans: list[Span] = []
    headers: dict[int, str] = {}
    for number, block in enumerate(blocks):
        start, end = block.span
        if block.kind != "table" or size(text[start:end]) <= LARGEST:
            spans.append(block.span)
            continue
        _, rule, *rows = (trim(text, line.span()) for line in _LINE.finditer(text, start, end))
        spans += [(start, rows[0][1] if rows else end), *rows[1:]]
        above = takewhile(lambda block: block.kind == "text", reversed(blocks[max(number - 3, 0) : number]))
        lines = captions_among([text[slice(*block.span)] for block in above][::-1])
        caption = "".join(f"{line}\n\n" for line in lines)
        headers[start] = caption
        if size(header := f"{caption}{text[start : rule[1]]}\n") <= LARGEST:
            headers.update((row_start, header) for row_start, _ in rows[1:])
    for start, end in pack(text, spans):
        yield (start, end), headers.get(start, "") + text[start:end]

"""A passage as statements that can be quoted alone: sentences, list items, table rows and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .markers import disarm

# Text from a PDF or a mail is indented and underlined without meaning code or a heading by it.
_BLOCKS = MarkdownIt("js-default").disable(["code", "lheading", "reference", "inline"])
_INLINE = MarkdownIt("js-default", {"html": True}).disable("text_join")
_TAGS = {"<sup>": "^", "<sub>": "_", "br": " ", "del": "~~", "s": "~~", "strike": "~~"}
_TAGS |= dict.fromkeys(("sup", "sub", "a", "b", "i", "u", "em", "strong", "p", "span", "div", "img"), "")
_FIGURE = re.compile(r"\| [$€£(-]{0,2}(?!(?:19|20)\d\d\b)\d[\d,.]*[ %)]*\||[$€£] ?\d")
_HEAD_ROWS, _LEAD_CHARS = 8, 200


@dataclass(eq=False)
class Statement:
    """`lead` is what it hangs from, such as a table's head. `link` is the step that names its subject."""

    passage: Passage
    headings: list[str]
    lead: str
    start: int
    end: int
    text: str
    score: float = 0.0
    link: "Statement | None" = None

    def leads_to(self, other: "Statement") -> bool:
        return other.passage is self.passage and other is not self and self.text.rstrip(":") in other.lead

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def in_context(self) -> str:
        """After its file's name and its headings. The id of a file's row says nothing."""
        name = "" if "#" in self.passage.document else self.passage.document
        context = " > ".join(filter(None, [*self.headings, self.lead]))[-_LEAD_CHARS:]
        return f"{name} {context}: {self.text}".lstrip(" :")


def statements_of(passage: Passage) -> list[Statement]:
    """In the passage's order. Headings are context, unless the passage has nothing else."""
    text, found, columns, tokens = passage.text, [], [], _BLOCKS.parse(passage.text)
    starts = [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n)?", text)))]
    title = [plain(part) for part in passage.title.split(" > ") if part.strip()]
    headings = title[:1] if text.startswith("---\n") else title  # Front matter is under no heading.
    leads: dict[int, str] = {}  # What the latest paragraph at each depth of a list leads on with.
    for at, token in enumerate(tokens):
        start, end = (starts[line] for line in token.map or (0, 0))
        leads = {depth: words for depth, words in leads.items() if depth <= token.level}
        lead = next(filter(None, reversed(leads.values())), "")
        if token.type == "heading_open":
            heading, leads = plain(tokens[at + 1].content), {}
            headings = title if heading in title else [*title, heading]
        elif token.type == "fence" and (code := token.content.strip("\n").rstrip()):
            is_short = "\n" not in code and "`" not in code
            block = f"`{code.strip()}`" if is_short else f"\n{token.markup}\n{code}\n{token.markup}\n"
            found.append(Statement(passage, headings, lead, start, end, block))
        elif token.type == "tr_open":
            row = (tokens[place] for place in range(at + 2, len(tokens), 3))
            cells = [plain(cell.content) for cell in takewhile(lambda cell: cell.type == "inline", row)]
            if tokens[at - 1].type == "thead_open":
                columns = [name and f"{name}: " for name in cells]
            elif fields := [name + cell for name, cell in zip(columns, cells, strict=False) if cell]:
                found.append(Statement(passage, headings, lead, start, end, "; ".join(fields)))
        elif token.type == "paragraph_open" and (spans := list(_sentences(text, start, end))):
            if (last := spans[-1][2]).startswith("|"):
                # With no header marked, rows hang from those above the first figure, or from the top one.
                size = next((n for n, row in enumerate(spans[:_HEAD_ROWS]) if _FIGURE.search(row[2])), 1)
                top = [row for n, (_, _, row) in enumerate(spans[:size]) if not n or row.count("|") > 2]
                head = "\n".join([lead, *top]).strip()[-2 * _LEAD_CHARS :]
                found += [Statement(passage, headings, lead, *span) for span in spans[:size]]
                found += [Statement(passage, headings, head, *span) for span in spans[size:]]
            elif last not in title:
                found += [Statement(passage, headings, lead if token.level else "", *span) for span in spans]
                leads_on = len(last) <= _LEAD_CHARS and (token.level or last[-1] not in '.!。”"')
                leads[token.level] = last.rstrip(":") if leads_on else ""
    return found or [Statement(passage, title, "", *span) for span in _sentences(text, 0, len(text))]


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """Joined where struck-out text or code runs on from one into the next."""
    spans, opened = [(start + first, start + last) for first, last in sentence_spans(text[start:end])], None
    for first, last in spans:
        opened = first if opened is None else opened
        if last == spans[-1][1] or not any(text.count(mark, opened, last) % 2 for mark in ("~~", "`")):
            if words := plain(text[opened:last]).removeprefix(": "):
                yield opened, last, words
            opened = None


def plain(markdown: str) -> str:
    """One line of Markdown without its bold and its links' addresses. What carries meaning stays."""
    tokens = _INLINE.parseInline(" ".join(markdown.split()))[0].children or []
    return disarm("".join(map(_written, tokens)).strip())


def _written(token: Token) -> str:
    if token.type == "html_inline":
        tag = token.content.lower()
        return _TAGS.get(tag, _TAGS.get(tag.strip("</>").partition(" ")[0], f"`{token.content}`"))
    if token.type == "code_inline":
        return f"{token.markup}{token.content}{token.markup}"
    if token.type == "text_special":
        return token.markup if token.content in "*_`~<[" else token.content
    return "" if token.markup in ("**", "autolink") else token.content or token.markup

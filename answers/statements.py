"""A passage as statements that can be quoted alone: sentences, list items, table rows and code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, dropwhile, groupby, takewhile, zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .markers import disarm
from .tables import cells_of, row_of

# Text from a PDF or a mail is indented and underlined without meaning code or a heading by it.
_BLOCKS = MarkdownIt("js-default").disable(["code", "lheading", "reference", "inline"])
_INLINE = MarkdownIt("js-default", {"html": True}).disable("text_join")
_TAGS = {"<sup>": "^", "<sub>": "_", "br": " ", "del": "~~", "s": "~~", "strike": "~~"}
_TAGS |= dict.fromkeys(("sup", "sub", "a", "b", "i", "u", "em", "strong", "p", "span", "div", "img"), "")
_FIGURE = re.compile(r"\| [$€£(-]{0,2}(?!(?:19|20)\d\d\b)\d[\d,.]*[ %)]*\||[$€£] ?\d")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
# The bullets and numbers that Markdown does not take for a list's.
_TYPED_ITEM = re.compile(
    r"[ \t]*(?:[•◦▪■●○·–—☐☑☒]|\\?\[[ xX]\\?\]|\(?(?:[a-z]|[ivx]{1,4})[.)]\s|\(\w{1,3}\)|\d+(?:\.\d+)+\s)"
)
_CHECKBOX = re.compile(r"\\?\[[ xX]\\?\](?!\()|[☐☑☒]")
_HEAD_ROWS = 8
_LEAD_CHARS = 200

Span = tuple[int, int]


class Lead(NamedTuple):
    """What a statement hangs from, such as a list's opening line or a table's head, and where that is."""

    text: str = ""
    spans: tuple[Span, ...] = ()


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(eq=False)
class Statement:
    """`link` is the step that names its subject."""

    passage: Passage
    headings: list[str]
    lead: Lead
    start: int
    end: int
    text: str
    is_row: bool = False
    score: float = 0.0
    link: "Statement | None" = None

    def leads_to(self, other: "Statement") -> bool:
        return other.passage is self.passage and (self.start, self.end) in other.lead.spans

    @property
    def spans(self) -> list[Span]:
        """The parts of its passage that must be read together."""
        return [*self.lead.spans, (self.start, self.end)]

    @property
    def line(self) -> str:
        """From the start of its paragraph or row, which has a clause's number, to its own end."""
        return self.passage.text[self.passage.text.rfind("\n", 0, self.start) + 1 : self.end]

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def in_context(self) -> str:
        """After its file's name and its headings. The id of a file's row says nothing."""
        name = "" if "#" in self.passage.document else self.passage.document
        context = " > ".join(filter(None, [*self.headings, self.lead.text]))[-_LEAD_CHARS:]
        return f"{name} {context}: {self.text}".lstrip(" :")


def statements_of(passage: Passage) -> list[Statement]:
    """In the passage's order. Headings are context, unless the passage has nothing else."""
    return _Splitter(passage).split()


def table_heads(statements: Sequence[Statement]) -> set[Statement]:
    """The rows that other rows hang from."""
    rows = [one for one in statements if one.is_row]
    leads = {(one.passage.passage_id, span) for one in rows for span in one.lead.spans}
    return {one for one in rows if (one.passage.passage_id, (one.start, one.end)) in leads}


class _Splitter:
    """Walks a passage's blocks, and keeps track of the headings and leads above each."""

    def __init__(self, passage: Passage) -> None:
        self._passage, self._text = passage, passage.text
        self._title = [plain(part) for part in passage.title.split(" > ") if part.strip()]
        is_front_matter = self._text.startswith("---\n")  # It is under no heading.
        self._headings = self._title[:1] if is_front_matter else self._title
        self._leads: dict[int, Lead] = {}  # What the latest paragraph at each depth of a list leads on with.
        self._columns: list[str] = []
        self._header: Span = (0, 0)
        self._found: list[Statement] = []

    def split(self) -> list[Statement]:
        tokens = _BLOCKS.parse(self._text)
        line_starts = [0, *accumulate(map(len, _LINE.findall(self._text)))]
        for at, token in enumerate(tokens):
            start, end = (line_starts[line] for line in token.map or (0, 0))
            self._leads = {depth: lead for depth, lead in self._leads.items() if depth <= token.level}
            if token.type == "heading_open":
                heading, self._leads = plain(tokens[at + 1].content), {}
                self._headings = self._title if heading in self._title else [*self._title, heading]
            elif token.type == "fence":
                self._code(token, start, end)
            elif token.type == "tr_open":
                row = (tokens[place] for place in range(at + 2, len(tokens), 3))
                cells = [plain(cell.content) for cell in takewhile(lambda cell: cell.type == "inline", row)]
                if tokens[at - 1].type == "thead_open":
                    self._columns, self._header = cells, (start, line_starts[line_starts.index(start) + 2])
                else:
                    self._named_row(cells, start, end)
            elif token.type == "paragraph_open":
                self._paragraph(start, end, token.level)
        if not self._found:
            for sentence in _sentences(self._text, 0, len(self._text)):
                self._found.append(Statement(self._passage, self._title, Lead(), *sentence))
        return self._found

    def _add(self, lead: Lead, sentence: _Sentence, is_row: bool = False) -> None:
        self._found.append(Statement(self._passage, self._headings, lead, *sentence, is_row))

    def _lead(self) -> Lead:
        """The nearest, after any outer one that ends in a colon: that may be what forbids the whole list."""
        *outer, nearest = [lead for lead in self._leads.values() if lead.text] or [Lead()]
        chain = [*(lead for lead in outer if self._ends_in_colon(lead)), nearest]
        spans = tuple(span for lead in chain for span in lead.spans)
        return Lead(": ".join(lead.text for lead in chain), spans)

    def _ends_in_colon(self, lead: Lead) -> bool:
        return any(self._text[start:end].rstrip("*_").endswith(":") for start, end in lead.spans)

    def _code(self, token: Token, start: int, end: int) -> None:
        if code := token.content.strip("\n").rstrip():
            is_short = "\n" not in code and "`" not in code
            block = f"`{code.strip()}`" if is_short else f"\n{token.markup}\n{code}\n{token.markup}\n"
            self._add(self._item_above(start) or self._lead(), _Sentence(start, end, block))

    def _item_above(self, start: int) -> Lead | None:
        """Code that is not indented under the list's item that announces it stands outside the list."""
        for above in self._found[-1:]:
            if above.text.endswith(":") and not self._text[above.end : start].strip():
                text = ": ".join(filter(None, [above.lead.text, above.text.rstrip(":")]))
                return Lead(text, (*above.lead.spans, (above.start, above.end)))
        return None

    def _named_row(self, cells: list[str], start: int, end: int) -> None:
        """The parser drops the cells that the header has no room for. Such a row's columns are not known."""
        lead, written = self._lead(), self._text[start:end].strip()
        if any(cells_of(written)[len(self._columns) :]):
            text = row_of(map(plain, cells_of(written)))
        else:
            named = zip(self._columns, cells, strict=False)
            text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)
        if text:
            self._add(Lead(lead.text, (*lead.spans, self._header)), _Sentence(start, end, text), is_row=True)

    def _paragraph(self, start: int, end: int, depth: int) -> None:
        """A caption or a footnote may stand right against the rows of a table."""
        own = dropwhile(self._is_heading, _sentences(self._text, start, end))
        for are_rows, run in groupby(own, lambda each: each.text[0] == "|"):
            sentences = list(run)
            if are_rows:
                self._rows_with_no_header(sentences)
            elif sentences[-1].text not in self._title:
                self._prose(sentences, depth)

    def _is_heading(self, sentence: _Sentence) -> bool:
        """Plain text does not mark the headings that open a passage, but its title has them."""
        if self._found or "#" in self._text[: sentence.start]:
            return False
        return any(sentence.text.rstrip(".:") in heading for heading in self._title[1:])

    def _rows_with_no_header(self, rows: list[_Sentence]) -> None:
        """They hang from the rows above the first figure, or from the top one."""
        size = next((n for n, row in enumerate(rows[:_HEAD_ROWS]) if _FIGURE.search(row.text)), 1)
        top = [row for n, row in enumerate(rows[:size]) if not n or row.text.count("|") > 2]
        while len(top) > 1 and sum(len(row.text) for row in top) > 2 * _LEAD_CHARS:
            del top[0]
        lead = self._lead()
        text = "\n".join([lead.text, *(row.text for row in top)]).strip()
        head = Lead(text, (*lead.spans, *((row.start, row.end) for row in top)))
        for number, row in enumerate(rows):
            self._add(lead if number < size else head, row, is_row=True)

    def _prose(self, sentences: list[_Sentence], depth: int) -> None:
        """Outside a Markdown list, what follows a colon on a line of its own may be an item all the same."""
        above = self._lead()
        opening = above if self._ends_in_colon(above) and not depth else Lead()
        for sentence, following in zip_longest(sentences, sentences[1:]):
            line_start = self._text.rfind("\n", 0, sentence.start) + 1
            opens_line = not any(map(str.isalpha, self._text[line_start : sentence.start]))
            if opens_line and not (_TYPED_ITEM.match(self._text, line_start) or sentence.text[0].islower()):
                opening = Lead()
            self._add(above if depth else opening, sentence)
            has_boxes = following and sentence.text.endswith("?") and _CHECKBOX.match(following.text)
            if sentence.text.endswith(":") or has_boxes:
                opening = _lead_of(sentence)
        last = sentences[-1]
        if opening.text and (not depth or last.text.endswith(":")):
            self._leads[depth] = opening
        else:
            leads_on = len(last.text) <= _LEAD_CHARS and (depth or last.text[-1] not in '.!。”"')
            self._leads[depth] = _lead_of(last) if leads_on else Lead()


def _lead_of(sentence: _Sentence) -> Lead:
    return Lead(sentence.text.rstrip(":"), ((sentence.start, sentence.end),))


def _sentences(text: str, start: int, end: int) -> Iterator[_Sentence]:
    """Joined where struck-out text or code runs on into the next, and a form's question with its boxes."""
    spans = [(start + first, start + last) for first, last in sentence_spans(text[start:end])]
    opened = None
    for (first, last), following in zip_longest(spans, spans[1:]):
        opened = first if opened is None else opened
        is_open = any(text.count(mark, opened, last) % 2 for mark in ("~~", "`"))
        if following and (is_open or _has_boxes(text[last : following[1]])):
            continue
        if words := plain(text[opened:last]).removeprefix(": "):
            yield _Sentence(opened, last, words)
        opened = None


def _has_boxes(rest: str) -> bool:
    return bool(_CHECKBOX.search(rest.partition("\n")[0]))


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

"""A passage as statements that can be quoted alone: sentences, list items, table rows and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .markers import disarm, outside_code

Kind = Literal["sentence", "item", "heading", "code"]
Span = tuple[int, int]

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(?P<code>(?s:.*?))(?:^[ \t]*\1|\Z)", re.MULTILINE)
_HEADING = re.compile(r"[ \t]*#{1,6}\s")
_BULLET = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,3}[.)])\s")
_TABLE_RULE = re.compile(r"(?=.*--)[|\s:-]+$")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?")
_FIELD = re.compile(r"\*\*[^*]{1,50}(?::\*\*|\*\*:)")
_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: [A-Z][\w.'’-]*){0,4}): ")
_DEFINING_DASH = re.compile(r"[^(]+ [-–—] \w")
_PRONOUN = re.compile(r"(?:He|She|They|It|Its|His|Her|Their|This|That|These|Those)\b")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"]*\")?\)")
_DECORATION = re.compile(
    r"\*\*+|~~|^\[[ xX]\] |</?(?:br|b|i|u|em|strong|su[bp]|p|span|div|a|img)\b[^<>]*>|"
    r"(?<![\w*])(?P<mark>[*_])(?P<stressed>[^\s*_][^*_]{0,200})(?P=mark)(?![\w*])"
)
_CAPITALISED = re.compile(r"\b[A-Z]\w+")
_LONGEST_LEAD = 120


@dataclass(frozen=True)
class Statement:
    """`start` and `end` are places in the passage, and `text` is those words without their Markdown.

    `lead` is what it hangs from: the line above a list or code block, a parent item, a label or a speaker.
    `antecedent` is the sentence before, if this one starts with a pronoun.
    """

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    kind: Kind = "sentence"
    lead: str = ""
    antecedent: "Statement | None" = None

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def context_terms(self) -> frozenset[str]:
        return frozenset(terms(" ".join([*self.headings, self.lead])))

    @cached_property
    def capitalised(self) -> frozenset[str]:
        """The terms with a capital, past the first word and the field's name."""
        return frozenset(terms(" ".join(_CAPITALISED.findall(self.text, self.text.find(": ", 0, 40) + 2))))

    @property
    def starts_with_pronoun(self) -> bool:
        return bool(_PRONOUN.match(self.text))


def statements_of(passage: Passage) -> list[Statement]:
    """In the passage's order. Headings and leads are context, unless the passage has nothing else."""
    text = passage.text
    reader = _Reader(text, tuple(plain(part) for part in passage.title.split(" > ") if part.strip()))
    position = 0
    for fence in _FENCE.finditer(text):
        reader.read_prose(position, fence.start())
        reader.read_code(*fence.span("code"))
        position = fence.end()
    reader.read_prose(position, len(text))
    if not reader.statements:
        reader.add(sentence_spans(text)[-1:], "sentence")
    return reader.statements


def plain(markdown: str) -> str:
    """One line without emphasis, link addresses or bracketed numbers. Inline code stays as it is."""
    unlinked = _LINK.sub(r"\1", " ".join(markdown.split()))
    bare = outside_code(unlinked, lambda prose: _DECORATION.sub(lambda mark: mark["stressed"] or "", prose))
    return disarm(bare.strip())


class _Reader:
    """Walks down a passage, keeping the headings, column names and parent items in force."""

    def __init__(self, text: str, title: tuple[str, ...]) -> None:
        self.text = text
        self.title = self.headings = title
        self.statements: list[Statement] = []
        self.lead = ""
        self.parents: list[tuple[int, str]] = []
        self.columns: list[str] = []

    def add(self, spans: list[Span], kind: Kind, lead: str = "") -> None:
        for start, end in spans:
            if words := plain(self.text[start:end]):
                last = self.statements[-1] if self.statements else None
                follows = last and last.kind == kind == "sentence" and _PRONOUN.match(words)
                antecedent = (last.antecedent or last) if last and follows else None
                self.statements.append(Statement(start, end, words, self.headings, kind, lead, antecedent))

    def read_code(self, start: int, end: int) -> None:
        if code := self.text[start:end].lstrip("\r\n").rstrip():
            lead = self.parents[-1][1] if self.parents else self.lead
            self.statements.append(Statement(start, end, code, self.headings, "code", lead))

    def read_prose(self, first: int, last: int) -> None:
        for line, following, spans in self._lines(first, last):
            whole = spans[0][0], spans[-1][1]
            words = plain(self.text[slice(*whole)])
            if _HEADING.match(line) or set(following.strip()) == {"="}:
                self._read_heading(whole, words)
            elif line.lstrip().startswith("|"):
                self._read_row(whole, is_header=bool(_TABLE_RULE.match(following)))
            elif bullet := _BULLET.match(line):
                self._read_item(spans, len(bullet[1].expandtabs(4)), words)
            else:
                self._read_paragraph(spans, line, words)

    def _lines(self, first: int, last: int) -> Iterator[tuple[str, str, list[Span]]]:
        """Each line in which sentences start, the line after it, and those sentences."""
        prose = self.text[first:last]
        spans = [(first + start, first + end) for start, end in reversed(sentence_spans(prose))]
        lines = prose.split("\n")
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            first += len(line) + 1
            own: list[Span] = []
            # A wrapped paragraph's later sentences stay with its first line.
            while spans and (
                spans[-1][0] < first or (own and "\n" not in self.text[own[-1][1] : spans[-1][0]])
            ):
                own.append(spans.pop())
            if own:
                yield line, following, own

    def _read_heading(self, span: Span, words: str) -> None:
        is_known = any(part.endswith(words) for part in self.title)
        self.headings = self.title if is_known else (*self.title, words)
        self.lead, self.parents = "", []
        # "Ann Lee - Head of Sales" states a fact.
        if _DEFINING_DASH.match(words) and self.headings[1:] and self.headings[-1].endswith(words):
            self.add([span], "heading")

    def _read_row(self, span: Span, *, is_header: bool) -> None:
        row = self.text[slice(*span)].removeprefix("|").removesuffix("|")
        cells = [plain(cell.replace("\\|", "|")) for cell in _CELL_EDGE.split(row)]
        if is_header:
            self.columns = cells
            return
        names = self.columns if len(self.columns) == len(cells) else [""] * len(cells)
        fields = [
            f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell
        ]
        if fields:
            self.statements.append(Statement(*span, "; ".join(fields), self.headings, "item", self.lead))

    def _read_item(self, spans: list[Span], indent: int, words: str) -> None:
        while self.parents and self.parents[-1][0] >= indent:
            self.parents.pop()
        lead = self.parents[-1][1] if self.parents else self.lead
        self.parents.append((indent, _as_lead(words)))
        if not (words.endswith(":") and _as_lead(words)):
            self.add([(spans[0][0], spans[-1][1])] if len(words) < 3 * _LONGEST_LEAD else spans, "item", lead)

    def _read_paragraph(self, spans: list[Span], line: str, words: str) -> None:
        self.parents, self.lead = [], ""
        last = _as_lead(plain(self.text[slice(*spans[-1])]))
        if words.endswith(":") and last:
            self.add(spans[:-1], "sentence")
            self.lead = last
        elif _BOLD_LINE.fullmatch(line.strip()) and not words.endswith("."):
            self.add(spans, "item")
            self.lead = last
        else:
            label = _LABEL.match(words)
            self.add(spans[:1], "item" if _FIELD.match(line) and not spans[1:] else "sentence")
            self.add(spans[1:], "sentence", label[1] if label else "")


def _as_lead(words: str) -> str:
    return words.rstrip(": ") if len(words) <= _LONGEST_LEAD else ""

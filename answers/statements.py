"""A passage as statements that can be quoted alone: sentences, list items, table rows and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..evidence import Passage
from ..language.sentences import sentence_spans
from ..language.terms import terms
from .markers import disarm, outside_code

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(?P<code>(?s:.*?))(?:^[ \t]*\1|\Z)", re.MULTILINE)
_HEADING = re.compile(r"[ \t]*#{1,6}\s")
_BULLET = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,3}[.)])\s")
_TABLE_RULE = re.compile(r"[|\s:]*-{2,}[|\s:-]*$")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?")
_FIELD = re.compile(r"\*\*[^*]{1,50}(?::\*\*|\*\*:)")
_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: [A-Z][\w.'’-]*){0,4}): ")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_DECORATION = re.compile(
    r"!?\[(?P<label>[^\[\]]*)\]\([^()\s]*(?: \"[^\"]*\")?\)|\*\*+|~~|^\[[ xX]\] |</?(?:br|b|i|u|em|strong|su[bp]|p|span)\s?/?>|"
    r"(?<![\w*])(?P<mark>[*_])(?P<stressed>[^\s*_][^*_]{0,200})(?P=mark)(?![\w*])"
)
_LONGEST_LEAD = 90


@dataclass(frozen=True)
class Statement:
    """`start` and `end` are places in the passage. `text` is the same words without their Markdown.

    `lead` is the line that a list item or code block hangs from; `kind` is how it stood on the page.
    """

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    lead: str = ""
    kind: str = "sentence"

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def context_terms(self) -> frozenset[str]:
        return frozenset(terms(" ".join([*self.headings, self.lead])))


def statements_of(passage: Passage) -> list[Statement]:
    """In the passage's order. Headings are context, unless the passage has nothing else."""
    text = passage.text
    reader = _Reader(text, tuple(plain(part) for part in passage.title.split(" > ") if part.strip()))
    position = 0
    for fence in _FENCE.finditer(text):
        reader.read_prose(position, fence.start())
        reader.read_code(*fence.span("code"))
        position = fence.end()
    reader.read_prose(position, len(text))
    return reader.statements or [
        Statement(start, end, plain(text[start:end]), reader.headings) for start, end in sentence_spans(text)
    ]


def plain(markdown: str) -> str:
    """One line without emphasis or link addresses. Inline code stays as it is."""
    undecorated = outside_code(
        re.sub(r"!?\[([^\[\]]*)\]\([^()\s]*\)", r"\1", " ".join(markdown.split())),
        lambda prose: _DECORATION.sub(lambda mark: mark["label"] or mark["stressed"] or "", prose),
    )
    return disarm(undecorated.strip())


class _Reader:
    """Walks down a passage, keeping the headings, column names and parent items in force."""

    def __init__(self, text: str, headings: tuple[str, ...]) -> None:
        self.text = text
        self.headings = self.title = headings
        self.statements: list[Statement] = []
        self.lead = ""
        self.parents: list[tuple[int, str]] = []
        self.columns: list[str] = []

    def read_code(self, start: int, end: int) -> None:
        if code := self.text[start:end].strip("\r\n"):
            self.statements.append(Statement(start, end, code, self.headings, self.lead, "code"))

    def read_prose(self, first: int, last: int) -> None:
        for line, following, spans in self._lines(first, last):
            words = plain(self.text[spans[0][0] : spans[-1][1]])
            if _HEADING.match(line) or (following.strip() and not following.strip("=\r ")):
                self.headings = self.title if words in self.title else (*self.title, words)
                self.lead, self.parents = "", []
            elif line.lstrip().startswith("|"):
                self._read_row(spans[0][0], spans[-1][1], is_header=bool(_TABLE_RULE.match(following)))
            elif bullet := _BULLET.match(line):
                self._read_item(spans, len(bullet[1].expandtabs(4)), words)
            else:
                self._read_paragraph(spans, line, words)

    def _lines(self, first: int, last: int) -> Iterator[tuple[str, str, list[tuple[int, int]]]]:
        """Each line in which sentences start, the line after it, and those sentences."""
        spans = [
            (first + start, first + end) for start, end in reversed(sentence_spans(self.text[first:last]))
        ]
        lines = self.text[first:last].split("\n")
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            first += len(line) + 1
            own: list[tuple[int, int]] = []
            # A wrapped paragraph's later sentences stay with its first line.
            while spans and (
                spans[-1][0] < first or (own and "\n" not in self.text[own[-1][1] : spans[-1][0]])
            ):
                own.append(spans.pop())
            if own:
                yield line, following, own

    def _read_row(self, start: int, end: int, *, is_header: bool) -> None:
        cells = [plain(cell) for cell in _CELL_EDGE.split(self.text[start:end].strip("|"))]
        if is_header:
            self.columns = cells
            return
        names = self.columns if len(self.columns) == len(cells) else [""] * len(cells)
        fields = [
            f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell
        ]
        self.statements.append(Statement(start, end, "; ".join(fields), self.headings, self.lead, "item"))

    def _read_item(self, spans: list[tuple[int, int]], indent: int, words: str) -> None:
        while self.parents and self.parents[-1][0] >= indent:
            self.parents.pop()
        self._add(spans, self.parents[-1][1] if self.parents else self.lead, "item")
        self.parents.append((indent, _as_lead(words)))

    def _read_paragraph(self, spans: list[tuple[int, int]], line: str, words: str) -> None:
        self.parents, self.lead = [], ""
        is_label = _BOLD_LINE.fullmatch(line.strip()) and not words.endswith(".")
        if is_label or (words.endswith(":") and spans[-1][1] - spans[-1][0] <= _LONGEST_LEAD):
            self._add(spans[:-1], "", "sentence")
            self.lead = _as_lead(plain(self.text[slice(*spans[-1])]))
            if is_label and not words.endswith(":"):
                self._add(spans[-1:], "", "item")
        else:
            # What follows "Background:" or a speaker's name still belongs to it.
            label = _LABEL.match(words)
            self._add(spans[:1], "", "item" if _FIELD.match(line) and len(spans) == 1 else "sentence")
            self._add(spans[1:], label[1] if label else "", "sentence")

    def _add(self, spans: list[tuple[int, int]], lead: str, kind: str) -> None:
        for start, end in spans:
            if words := plain(self.text[start:end]):
                self.statements.append(Statement(start, end, words, self.headings, lead, kind))


def _as_lead(words: str) -> str:
    return words.rstrip(": ") if len(words) <= _LONGEST_LEAD else ""

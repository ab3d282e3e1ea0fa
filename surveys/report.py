"""A table as cited text. Code writes every list and count, so that none is cut short or guessed."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from ..answers.markers import disarm
from ..answers.numbering import Numbering
from ..answers.statements import plain, statements_of
from ..answers.tables import cells_of
from ..evidence import Citation, Cited
from ..table import Cell, Coverage, Row, Table, counted
from .values import shown

LISTED = 300

_MARKUP = re.compile(r"[\\`*<\[]|(?<![^\W_])_|_(?![^\W_])")
_NAMED = 10
_QUOTE_CHARS, _CHANGE_CHARS = 400, 4_000


class Report:
    """Lines of Markdown, and the citations that their markers name."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._citations: list[Citation] = []

    def add(self, *lines: str) -> None:
        self._lines += lines

    def mark(self, citations: Iterable[Citation]) -> str:
        first = len(self._citations) + 1
        for each in {each.passage_id: each for each in citations}.values():
            self._citations.append(each.model_copy(update={"number": len(self._citations) + 1}))
        markers = "".join(f"[{number}]" for number in range(first, len(self._citations) + 1))
        return markers and f" {markers}"

    def quotation(self, citation: Citation, most: int = _QUOTE_CHARS) -> str:
        text = sentence_of(citation)
        text = text if len(text) <= most else f"{text[:most].rsplit(' ', 1)[0]}…"
        text = text.replace("`", "") if text.count("`") % 2 else text
        return f"“{text}”{self.mark([citation])}"

    def cited(self) -> Cited:
        return Numbering().adopt(Cited(text="\n".join(self._lines).strip(), citations=self._citations))


def sentence_of(citation: Citation) -> str:
    """Its quote on one line, without the marks of a list, a heading or bold."""
    text = plain(citation.quote).removeprefix("- ").lstrip("# ")
    if text.startswith("|"):  # A table's row is shown with its columns' names.
        at = citation.text.find(citation.quote)
        text = next((one.text for one in statements_of(citation.passage()) if one.start == at), text)
    if text.startswith("|"):  # It is a heading, or its columns have no names.
        text = "; ".join(cell.replace("\\|", "|") for cell in cells_of(text) if cell.strip("-: "))
    return text


def literal(text: str) -> str:
    """One line that Markdown shows as it is, and that has no citation's marker."""
    return _MARKUP.sub(lambda sign: f"\\{sign[0]}", disarm(" ".join(text.split())))


def listing(table: Table, rows: Sequence[Row], most: int = LISTED) -> Cited:
    report = Report()
    if table.kind == "changes":
        for section, own in groupby(rows[:most], lambda row: shown(row.cells["section"].value)):
            report.add(
                "", f"**{literal(section)}**" if section else "", *(_change(row, report) for row in own)
            )
    elif table.kind == "events":
        report.add(*(_event(row, report) for row in rows[:most]))
    else:
        is_named = table.kind == "documents" or len({row.document for row in rows}) > 1
        report.add(*(_document(row, report, is_named) for row in rows[:most]))
    if rows[most:]:
        report.add("", f"The table has {counted(len(rows) - most, 'more row')}.")
    return report.cited()


def undecided(rows: Sequence[Row]) -> str:
    names = [row.document for row in rows if row.matches is None and not row.error]
    return f"Not decided, for want of a checked quote: {_some(names)}." if names else ""


def covered(coverage: Coverage, with_model: bool, chosen: str) -> str:
    """`chosen` is how the plan narrowed the scope, which the user did not see."""
    total = counted(coverage.in_scope, "document")
    line = f"{'Read' if with_model else 'Searched'} {coverage.read:,} of {total} in scope"
    line += f" ({literal(chosen)})" if chosen else ""
    if coverage.failed or coverage.skipped:
        line += f": {coverage.failed:,} failed, and {coverage.skipped:,} skipped"
    unseen = f" Skipped by indexing, wholly or in part: {_some(coverage.not_indexed)}."
    return f"{line}.{unseen if coverage.not_indexed else ''}"


def gaps(errors: Iterable[tuple[str, str]]) -> list[str]:
    """The unread documents, each with its cause, as a line for each of the first causes."""
    by_cause: dict[str, list[str]] = {}
    for document, cause in errors:
        by_cause.setdefault(cause, []).append(document)
    lines = [f"Not read: {_some(names)}. {cause}" for cause, names in by_cause.items()]
    return lines[:3] + ["The table has the other causes."] * (len(lines) > 3)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(map(literal, names[:_NAMED])) + more


def _document(row: Row, report: Report, is_named: bool) -> str:
    cells = [
        f"{literal(name)}: {_cell(cell, report)}"
        if len(row.cells) > 1 or not is_named
        else _cell(cell, report)
        for name, cell in row.cells.items()
    ]
    return f"- **{literal(row.document)}**: {'; '.join(cells)}" if is_named else f"- {'; '.join(cells)}"


def _cell(cell: Cell, report: Report) -> str:
    if cell.status == "quoted":
        return report.quotation(cell.citations[0]) if cell.citations else "no passage"
    if cell.value is None:
        return cell.status.replace("_", " ") + report.mark(cell.citations)
    value = literal(shown(cell.value, cell.unit)) + report.mark(cell.citations)
    if cell.status == "unverified":
        return f"{value} (unverified)"
    return f"{value} ({literal(cell.remark).rstrip('.')})" if cell.remark else value


def _event(row: Row, report: Report) -> str:
    date, event = row.cells["date"], row.cells["event"]
    source = " (its document's date)" * bool(date.remark)
    return f"- **{date.value or 'Undated'}**{source}: {_cell(event, report)}"


def _change(row: Row, report: Report) -> str:
    quotes = [
        report.quotation(each, _CHANGE_CHARS)
        for side in ("before", "after")
        for each in row.cells[side].citations
    ]
    return f"- {shown(row.cells['change'].value).capitalize()}: {' → '.join(quotes)}"

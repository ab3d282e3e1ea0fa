"""The tables whose rows are not documents: a timeline's events, and a comparison's changes."""

import re
from collections.abc import Iterator, Sequence

from ..evidence import Citation, Passage
from ..language.dates import dates_in
from ..table import Cell, Column, Row, Table
from .changes import Change, Side
from .quotes import cite
from .report import sentence_of
from .values import period

_DATED = re.compile(r"(\d{4}(?:-\d\d){0,2}|\w{1,12}): ?(.+)")
_NO_DATE = ("date", "null", "undated", "unknown")
_EVENT = [Column(name="date", type="date", question="When?"), Column(name="event", question="What happened?")]
_CHANGE = [
    Column(name="section", question="Where is it?"),
    Column(name="change", question="What was done?", choices=["added", "removed", "changed"]),
    Column(name="before", question="What did it say?"),
    Column(name="after", question="What does it say now?"),
]


def timeline(rows: Sequence[Row]) -> Table:
    """From rows with one cell: a model's list of events, or quotations. Undated events come last."""
    events = [event for row in rows for cell in row.cells.values() for event in _events(row.document, cell)]
    events.sort(key=lambda row: str(row.cells["date"].value or "~"))
    return Table(kind="events", columns=_EVENT, rows=events)


def changes_table(first: str, second: str, changes: Sequence[Change], sources: Sequence[Passage]) -> Table:
    passages = {each.passage_id: each for each in sources}

    def cell(side: Side | None) -> Cell:
        if side is None:
            return Cell(status="not_stated")
        return Cell(
            value=" ".join(side.quote.split()),
            status="found",
            citations=[cite(passages[side.passage_id], side.quote)],
        )

    rows = [
        Row(
            document=second if change.after else first,
            cells={
                "section": Cell(
                    value=change.section or None, status="found" if change.section else "not_stated"
                ),
                "change": Cell(value=change.kind, status="found"),
                "before": cell(change.before),
                "after": cell(change.after),
            },
        )
        for change in changes
    ]
    return Table(kind="changes", columns=_CHANGE, rows=rows)


def _events(document: str, cell: Cell) -> Iterator[Row]:
    if cell.status == "quoted":
        for citation in cell.citations:
            dates = dates_in(sentence_of(citation))  # The figures of a link's address are no date.
            yield _row(document, dates[0].period if dates else None, Cell(status="quoted"), citation)
    for at, item in enumerate(cell.value if isinstance(cell.value, list) else []):
        match = _DATED.fullmatch(item)
        date = period(match[1]) if match else None
        text = match[2] if match and (date or match[1].lower() in _NO_DATE) else item
        own = cell.citations[at] if at < len(cell.citations) else None
        yield _row(document, date, Cell(value=text, status="found" if own else "unverified"), own)


def _row(document: str, date: str | None, event: Cell, citation: Citation | None) -> Row:
    event.citations = [citation.model_copy(update={"number": 1})] if citation else []
    when = Cell(value=date, status=event.status, citations=event.citations)
    if date is None and citation and citation.date:
        when = Cell(value=citation.date, status=event.status, remark="The document's date.")
    return Row(
        document=document, cells={"date": when if when.value else Cell(status="not_stated"), "event": event}
    )

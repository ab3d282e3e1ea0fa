"""The tables of a file with named columns and typed cells, for queries."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate, takewhile, zip_longest
from typing import NamedTuple

from ..contents import UnreadableError
from ..credentials import mask_column
from ..formats import naming_damage, suffix_of
from ..grids import Grid, Row, find_grids, is_figure, names_under, whole_line
from .cells import UNIT, Cell, Locale, Typed, is_error, is_number, locale_of, typed
from .delimited import document_rows, read_rows
from .embedded import FINDERS, Found, is_web_page

_DELIMITED = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_DELIMITED, *_WORKBOOKS, *FINDERS)

_TOTAL = re.compile(r"\b(?:sub)?tota(?:le?s?|al|ux)\b|\bsum\b|summe?a?\b|gesamt|итого|合[計计]|总计", re.I)
_LONGEST_LABEL = 60
_ROUNDING = 0.011
_MOST_SUBTOTALS = 8


class Table(NamedTuple):
    """Column names are unique whatever their case. A column's cells are of one type, or None."""

    name: str
    columns: list[str]
    rows: list[list[Cell]]
    left_out: Sequence[str] = ()  # The rows that are no data, such as totals and footnotes.
    units: Sequence[str] = ()  # For each column, the currency or % that its numbers were written with.
    doubts: Sequence[str] = ()  # For each column, how something was read that could mean something else.
    above: Sequence[str] = ()  # The captions and heading lines that gave no column its name.


class Tables(NamedTuple):
    """In the file's order, named by sheet or heading: "Costs", then "Costs 2"."""

    tables: list[Table]
    hidden_sheets: Sequence[str] = ()


class _Layout(NamedTuple):
    """`names` are by the columns' places in a row, and `cells` has each column down the `body`."""

    names: dict[int, str]
    above: list[str]
    body: list[Row]
    cells: list[list[Cell]]
    footnotes: list[Row]


def read_tables(name: str, data: bytes, only: Collection[str] | None = None) -> Tables:
    """`only` has the IDs of the rows to take, where rows are documents. Raises `UnreadableError`."""
    suffix, hidden, delimiter = suffix_of(name), [], ""
    if suffix not in SUFFIXES:
        raise UnreadableError(f"Tables are read only from {', '.join(SUFFIXES)} files.")
    documents: dict[str, Row] = {}
    with naming_damage(name):
        if suffix in _DELIMITED:
            rows, delimiter = read_rows(data)
            if documents := document_rows(rows):
                first = len(rows) - len(documents)
                grid = Grid([rows[first - 1]._replace(marked=True), *rows[first:]])
                found = [Found("", grid, is_marked=True)]
            else:
                found = [Found("", grid) for grid in find_grids(rows)]
        elif suffix in _WORKBOOKS and not is_web_page(data):
            from .workbook import other_period, read_sheets

            sheets = list(read_sheets(data))
            found = []
            for sheet in sheets:
                for at, grid in enumerate(sheet.grids):
                    period = at and other_period(sheet.name, grid)
                    found.append(Found(f"{sheet.name}: {period}" if period else sheet.name, grid))
            hidden = [sheet.name for sheet in sheets if sheet.is_hidden]
        else:
            found = [each for each in FINDERS.get(suffix, FINDERS[".html"])(data) if each.grid.rows[1:]]
        found = [each for each in found if each.grid.rows]
        layouts = list(map(_layout, found))
        columns = (column for layout in layouts for column in layout.cells)
        locale = locale_of(columns, "," if delimiter == ";" else ".")
        if only is not None:
            numbers = {documents[key].number for key in only if key in documents}
            layouts = [_with_rows(layout, numbers) for layout in layouts if documents]
        names = _distinct(mask_column("", [each.heading or "table" for each in found]))
        return Tables([_table(*pair, locale) for pair in zip(names, layouts, strict=False)], hidden)


def _distinct(headings: list[str]) -> list[str]:
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for heading in headings:
        name = heading
        while name.casefold() in names:
            counts[heading] += 1
            name = f"{heading} {counts[heading] + 1}"
        names[name.casefold()] = name
    return list(names.values())


def names_a_total(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and bool(_TOTAL.search(cell))


def _layout(found: Found) -> _Layout:
    """A query needs names, so the last full row above the figures gives them even if it is not marked."""
    grid = found.grid._replace(rows=_without_secrets(found.grid.rows))
    columns = grid.columns or grid.rows[0].filled
    top, head = _header_rows(grid, columns, found.is_marked)
    header = max(reversed(grid.rows[top:head]), key=lambda row: len(row.filled), default=Row(0, []))
    # A heading that is merged over columns is known to belong to each. One that is only typed there is not.
    naming = [
        row
        for row in grid.rows[top:head]
        if row is header or (len(row.filled) > 1 and (None in row.cells or None in header.cells))
    ]
    names: dict[int, str] = {}
    taken: set[str] = set()
    for position, (at, wanted) in enumerate(names_under(naming, columns).items(), 1):
        wanted = wanted or f"column_{position}"
        while wanted.lower() in taken:
            wanted += f"_{position}"
        taken.add(wanted.lower())
        names[at] = wanted
    above = [
        *mask_column("", found.captions),
        *(whole_line(row, columns) for row in grid.rows[:head] if row not in naming),
    ]

    if found.is_marked and naming and not header.marked and not any(row.has_figures for row in grid.rows):
        above.append("(The file marks no header, so the first row was taken for the columns' names.)")

    # Exports that were joined, or printed by the page, repeat the header.
    body = [row for row in grid.rows[head:] if row.cells != header.cells]
    for at in columns:
        texts = [row.cell(at) for row in body]
        for place, safe in enumerate(mask_column(header.cell(at), texts)):
            if safe != texts[place]:
                body[place] = _with_text(body[place], at, safe)
    end = _footnotes_start(body) if len(columns) > 1 else len(body)
    cells = [[_value(row, at) for row in body[:end]] for at in columns]
    return _Layout(names, above, body[:end], cells, body[end:])


def _header_rows(grid: Grid, columns: list[int], is_marked: bool) -> tuple[int, int]:
    """Where the rows that may name the columns start and end."""
    marked = len(list(takewhile(lambda row: row.marked, grid.rows))) if is_marked else 0
    if 0 < marked < len(grid.rows):
        return 0, marked
    top, head = grid.start, grid.head
    if grid.top == len(grid.rows):
        top, head = 0, int(not grid.rows[0].has_figures)
    # Under a full row of names, a row with a label is data even if it has no figure. One without gives units.
    if set(grid.rows[top].filled) >= set(columns[1:]):
        labelled = (at for at in range(top + 1, head) if grid.rows[at].cell(columns[0]))
        head = next((at for at in labelled if not grid.rows[at].marked), head)
    head += head == top and _has_name_over_figures(grid.rows[top:], columns)
    below = [row.cell(at) for row in grid.rows[head : head + 1] for at in row.filled if row.cell(at) != "-"]
    return top, head + bool(head > top and below and all(map(UNIT.fullmatch, below)))


def _without_secrets(rows: list[Row]) -> list[Row]:
    """Each row is searched as a line, since a secret's name may stand in the cell to its left."""
    lines = [" | ".join((cell or "").replace("|", "¦") for cell in row.cells) for row in rows]
    rows = list(rows)
    for place, safe in enumerate(mask_column("", lines)):
        if safe != lines[place]:
            for at, (old, new) in enumerate(zip_longest(lines[place].split("|"), safe.split("|"))):
                if old != new and at < len(rows[place].cells):
                    rows[place] = _with_text(rows[place], at, (new or "").strip().replace("¦", "|"))
    return rows


def _with_text(row: Row, at: int, text: str) -> Row:
    values = [*row.values[:at], text, *row.values[at + 1 :]] if at < len(row.values) else row.values
    return row._replace(cells=[*row.cells[:at], text, *row.cells[at + 1 :]], values=values)


def _line(row: Row) -> str:
    return " | ".join(map(row.cell, row.filled))


def _with_rows(layout: _Layout, numbers: set[int]) -> _Layout:
    """Whatever is said of the table, down to its currency, then comes from these rows alone."""
    kept = [at for at, row in enumerate(layout.body) if row.number in numbers]
    cells = [[column[at] for at in kept] for column in layout.cells]
    return _Layout(layout.names, [], [layout.body[at] for at in kept], cells, [])


def _table(name: str, layout: _Layout, locale: Locale) -> Table:
    def columns_of(kept: Sequence[int]) -> list[Typed]:
        rows = [layout.body[at] for at in kept]
        return [
            _counted_once(typed([cells[place] for place in kept], locale), rows, at, position)
            for position, (at, cells) in enumerate(zip(layout.names, layout.cells, strict=True))
        ]

    # Left in, a total would double each sum, and its label would turn a column of dates into text.
    failed = {at for column in layout.cells for at, cell in enumerate(column) if is_error(cell)}
    totals = {at for at in failed if any(names_a_total(column[at]) for column in layout.cells)}
    kept = [at for at in range(len(layout.body)) if at not in totals]
    columns = columns_of(kept)
    if adding_up := _totals([column.cells for column in columns]):
        totals.update(kept[at] for at in adding_up)
        columns = columns_of(kept := [at for at in kept if at not in totals])
    body = [layout.body[at] for at in kept]
    return Table(
        name,
        list(layout.names.values()),
        [list(row) for row in zip(*(column.cells for column in columns), strict=True)],
        [_line(row) for row in (*(layout.body[at] for at in sorted(totals)), *layout.footnotes)],
        [_unit(body, at, column.cells) for at, column in zip(layout.names, columns, strict=True)],
        [column.doubt for column in columns],
        layout.above,
    )


def _counted_once(column: Typed, rows: list[Row], at: int, position: int) -> Typed:
    """A label that is merged over rows belongs to each, and so does a year or a number that opens the row."""
    are_years = all(isinstance(cell, int) and 1900 <= cell < 2100 for cell in column.cells if cell)
    copies = {
        place
        for place, row in enumerate(rows)
        if at in row.repeats
        and (is_figure(row.cell(at)) or (is_number(column.cells[place]) and not are_years))
        and (position or UNIT.search(row.cell(at)) or not row.cell(at).isdecimal())
    }
    if not copies:
        return column
    doubt = "has figures that are merged over several rows. Each is in the first of its rows only."
    cells = [None if place in copies else cell for place, cell in enumerate(column.cells)]
    return Typed(cells, f"{column.doubt} It {doubt}" if column.doubt else doubt)


def _unit(rows: list[Row], at: int, cells: Sequence[Cell]) -> str:
    """A sheet formats each cell apart, and may show a % sign that is only a label."""
    figures = [(row.cell(at), cell) for row, cell in zip(rows, cells, strict=True) if is_number(cell)]
    shown = sorted(set(UNIT.findall("\n".join(text for text, _ in figures))))
    if shown != ["%"]:
        return " and ".join(shown)
    sizes = [(text, abs(cell)) for text, cell in figures if "%" in text and isinstance(cell, int | float)]
    text, size = max(sizes, key=lambda pair: pair[1])
    (written,) = typed([UNIT.sub("", text).strip()], Locale(".", False, None)).cells
    is_label = size and isinstance(written, int | float) and math.isclose(abs(written), size, rel_tol=0.5)
    return "%" if is_label else "fractions, shown as %"


def _has_name_over_figures(rows: list[Row], columns: list[int]) -> bool:
    """Then the first row names the columns, even if another of its names is a figure, such as "10%"."""
    named = (
        at for at in columns if rows[0].cell(at)[:1].isalpha() and not Row(0, [rows[0].cell(at)]).has_figures
    )
    return len(rows) > 2 and any(all(is_figure(row.cell(at)) for row in rows[1:]) for at in named)


def _footnotes_start(rows: list[Row]) -> int:
    """Lines of one cell, below a gap at the end."""
    start = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        if len(rows[at].filled) > 1:
            break
        if rows[at].number - rows[at - 1].number > 1 and not rows[at].has_figures:
            start = at
    return start


def _totals(columns: list[Sequence[Cell]]) -> dict[int, None]:
    """The rows that are labelled as totals and do add up those above, or an unlabelled last one that does."""
    figures = [column for column in columns if any(map(is_number, column))]
    labels = [column for column in columns if any(column) and not any(map(is_number, column))]
    labelled = {at for column in labels for at, cell in enumerate(column) if names_a_total(cell)}
    last = len(columns[0]) - 1 if columns else -1
    is_unlabelled = last > 1 and bool(labels) and all(column[last] is None for column in labels)
    if not (labelled or is_unlabelled):
        return {}
    numbers = [[cell if isinstance(cell, int | float) else 0 for cell in column] for column in figures]
    running = [[0, *accumulate(column)] for column in numbers]
    found: dict[int, None] = {}
    # Where a total's rows may begin: at the top, or after an earlier total. Each has the totals before it.
    starts = [(0, [0.0] * len(numbers))]
    for at in sorted(labelled | ({last} if is_unlabelled else set())):
        counted = starts[-1][1]
        for start, earlier in (starts[0], *starts[-_MOST_SUBTOTALS:]):
            tolerance = _ROUNDING if at in labelled and at - start > 1 else 1e-9
            agree = [
                math.isclose(own[at], sums[at] - sums[start] - (now - then), rel_tol=tolerance)
                for own, sums, now, then in zip(numbers, running, counted, earlier, strict=True)
                if own[at]
            ]
            # A column of prices or rates has no sum, so beside a label not all need agree.
            if agree and (all(agree) or (at in labelled and (agree[-1] or sum(agree) > len(agree) / 2))):
                found[at] = None
                starts.append((at + 1, [now + own[at] for now, own in zip(counted, numbers, strict=True)]))
                break
    return found


def _value(row: Row, at: int) -> Cell:
    value = row.values[at] if at < len(row.values) else (row.cells[at] if at < len(row.cells) else None)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    assert isinstance(value, Cell)
    return value.strip() or None if isinstance(value, str) else value

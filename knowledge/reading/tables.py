"""The tables of a CSV file or workbook with typed cells, for queries."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...language.dates import dates_in
from .contents import UnreadableError
from .formats import naming_damage, suffix_of
from .grids import Grid, Row, find_grids
from .text import label

Cell = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta | None

_DELIMITED = (".csv", ".tsv")
SUFFIXES = (*_DELIMITED, ".xlsx", ".xlsm", ".xls", ".ods")

_MISSING = frozenset({"", "-", "–", "—", "n/a", "na", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!"})
_AMOUNT = re.compile(
    r"(?P<open>[-−+(]?)(?P<unit>[$€£¥]?) ?(?P<sign>-?)(?P<digits>[\d.,' ]+?) ?(?P<after>[$€£%]?)\)?"
)
# A leading zero or more than 15 digits make an identifier, which is no number.
_WITH_POINT = re.compile(r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[,' ]\d{3}){1,4})(?:\.\d+)?|\.\d+")
_WITH_COMMA = re.compile(r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[.' ]\d{3}){1,4})(?:,\d+)?")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Table(NamedTuple):
    """Column names are unique whatever their case. A column's cells are of one type, or None."""

    name: str
    columns: list[str]
    rows: list[list[Cell]]


def read_tables(name: str, data: bytes) -> list[Table]:
    """In the file's order, named by sheet: "Costs", then "Costs 2". Raises `UnreadableError`."""
    if suffix_of(name) not in SUFFIXES:
        raise UnreadableError(f"It is no table. Only {', '.join(SUFFIXES)} files are.")
    with naming_damage(name):
        if suffix_of(name) in _DELIMITED:
            from .delimited import read_rows

            rows, delimiter = read_rows(data)
            sheets = [("table", find_grids(rows))]
        else:
            from .workbook import read_sheets

            sheets, delimiter = [(sheet.name, sheet.grids) for sheet in read_sheets(data)], ""
        return [
            _table(f"{sheet} {number}" if number > 1 else sheet, grid, delimiter == ";")
            for sheet, grids in sheets
            for number, grid in enumerate((grid for grid in grids if grid.rows), 1)
        ]


def _table(name: str, grid: Grid, has_decimal_commas: bool) -> Table:
    """A query needs names, so the last full row above the figures gives them even if it is not marked."""
    top, head, columns = grid.start, grid.head, grid.columns
    if not columns:
        top, head, columns = 0, int(not grid.rows[0].has_figures), grid.rows[0].filled
    # Under a full row of names, a row with a label is data even if it has no figure. One without gives units.
    if set(grid.rows[top].filled) >= set(columns[1:]):
        labelled = (at for at in range(top + 1, head) if grid.rows[at].cell(columns[0]))
        head = next((at for at in labelled if not grid.rows[at].marked), head)
    header = max(reversed(grid.rows[top:head]), key=lambda row: len(row.filled), default=Row(0, []))
    names: dict[str, str] = {}
    for position, at in enumerate(columns, 1):
        wanted = label(header.cell(at)) or f"column_{position}"
        while wanted.lower() in names:
            wanted += f"_{position}"
        names[wanted.lower()] = wanted
    typed = [_typed([_value(row, at) for row in grid.rows[head:]], has_decimal_commas) for at in columns]
    return Table(name, list(names.values()), [list(row) for row in zip(*typed, strict=True)])


def _value(row: Row, at: int) -> Cell:
    value = row.values[at] if at < len(row.values) else (row.cells[at] if at < len(row.cells) else None)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    assert isinstance(value, Cell)
    return value.strip() or None if isinstance(value, str) else value


def _typed(cells: list[Cell], has_decimal_commas: bool) -> Sequence[Cell]:
    """Numbers or dates if every cell that is not missing is one, and otherwise text."""
    present = [None if isinstance(cell, str) and cell.lower() in _MISSING else cell for cell in cells]
    texts = {cell for cell in present if isinstance(cell, str)}
    forms = (_WITH_COMMA, _WITH_POINT) if has_decimal_commas else (_WITH_POINT, _WITH_COMMA)
    for parse in (*map(_number_parser, forms), *_day_parsers(texts)):
        try:
            parsed = {text: parse(text) for text in texts}
        except ValueError:
            continue
        values = [parsed[cell] if isinstance(cell, str) else cell for cell in present]
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) == 1:
            return values
        if kinds == {int, float}:
            return [float(value) if isinstance(value, int) else value for value in values]
        if kinds == {datetime.date, datetime.datetime}:
            return [datetime.datetime.fromisoformat(str(value)) if value else None for value in values]
    return [None if cell is None else str(cell) for cell in cells]


def _number_parser(form: re.Pattern[str]) -> Callable[[str], Cell]:
    units: set[str] = set()

    def parse(text: str) -> Cell:
        if re.fullmatch(r"-?\d\.\d+[eE][-+]?\d+", text):
            return float(text)
        amount = _AMOUNT.fullmatch(text.replace("\xa0", " ").replace("\u202f", " "))
        if not amount or not form.fullmatch(amount["digits"]) or text.startswith("(") != text.endswith(")"):
            raise ValueError(text)
        # Dollars and euros must not be added up.
        units.update(amount["unit"] + amount["after"])
        if len(units) > 1:
            raise ValueError(text)
        digits = re.sub(r"[,' ]" if form is _WITH_POINT else r"[.' ]", "", amount["digits"]).replace(",", ".")
        number = float(digits) if "." in digits else int(digits)
        return -number if amount["sign"] or amount["open"] in ("-", "−", "(") else number

    return parse


def _day(text: str) -> Cell:
    if _ISO_DAY.fullmatch(text[:10]) and text[10:]:
        return datetime.datetime.fromisoformat(text)
    found = dates_in(text)
    if not found or found[0].end - found[0].start < len(text):
        raise ValueError(text)
    return datetime.date.fromisoformat(found[0].period)


def _day_parsers(texts: set[str]) -> list[Callable[[str], Cell]]:
    """03/04/2031 is a date only if another in its column, such as 25/04/2031, settles the order."""
    orders = []
    for order in ("%d/%m/%Y", "%m/%d/%Y"):
        with suppress(ValueError):
            orders.append({text: datetime.datetime.strptime(text, order).date() for text in texts})
    return [orders[0].__getitem__] if len(orders) == 1 else [_day]

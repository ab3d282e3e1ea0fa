"""The tables of a CSV file or workbook with typed cells, for queries."""

import datetime
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import NamedTuple

from ....language.dates import dates_in
from ..contents import UnreadableError
from ..decoding import label
from ..formats import naming_damage, suffix_of
from ..grids import Grid, Row, find_grids, is_figure

Cell = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta | None

_DELIMITED = (".csv", ".tsv")
SUFFIXES = (*_DELIMITED, ".xlsx", ".xlsm", ".xls", ".ods")

_MISSING = frozenset({"", "-", "–", "—", "n/a", "na", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!"})
# Letters touch the digits of an identifier, such as INV204, and stand apart from those of an amount.
_CURRENCY = r"(?:[A-Z]{1,2}(?=\$))?[$¢-¥฿₠-⃀]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|AED|kr|zł|Kč"
_UNIT = re.compile(rf"{_CURRENCY}|\b(?:{_CODES})\b|%")
_AMOUNT = re.compile(r"(?P<open>[-−+(]?) ?(?P<digits>[\d.,'’ ]+?) ?(?P<close>[-)]?)")
# A leading zero or more than 15 digits make an identifier, which is no number.
_WITH_POINT = re.compile(
    r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[,'’ ]\d{3}){1,4}|[1-9]\d?(?:,\d\d){1,5},\d{3})(?:\.\d+)?|\.\d+"
)
_WITH_COMMA = re.compile(r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[.' ]\d{3}){1,4})(?:,\d+)?")
_SCIENTIFIC = re.compile(r"-?(?:\d\.\d+e[-+]?\d+|\de[-+]\d+|inf|infinity)", re.I)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMERIC_DAY = re.compile(
    r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", re.I
)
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


def names_a_total(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and bool(_TOTAL.search(cell))


def _table(name: str, grid: Grid, has_decimal_commas: bool) -> Table:
    """A query needs names, so the last full row above the figures gives them even if it is not marked."""
    top, head, columns = grid.start, grid.head, grid.columns
    if not columns:
        top, head, columns = 0, int(not grid.rows[0].has_figures), grid.rows[0].filled
    # Under a full row of names, a row with a label is data even if it has no figure. One without gives units.
    if set(grid.rows[top].filled) >= set(columns[1:]):
        labelled = (at for at in range(top + 1, head) if grid.rows[at].cell(columns[0]))
        head = next((at for at in labelled if not grid.rows[at].marked), head)
    head += head == top and _has_name_over_figures(grid.rows[top:], columns)
    header = max(reversed(grid.rows[top:head]), key=lambda row: len(row.filled), default=Row(0, []))
    names: dict[str, str] = {}
    for position, at in enumerate(columns, 1):
        wanted = label(header.cell(at)) or f"column_{position}"
        while wanted.lower() in names:
            wanted += f"_{position}"
        names[wanted.lower()] = wanted

    def typed(rows: list[Row]) -> list[Sequence[Cell]]:
        return [_typed([_value(row, at) for row in rows], has_decimal_commas) for at in columns]

    # Exports that were joined, or printed by the page, repeat the header.
    body = [row for row in grid.rows[head:] if row.cells != header.cells]
    end = _footnotes_start(body) if len(columns) > 1 else len(body)
    cells = typed(body[:end])
    # Left in, a total would double each sum, and its label would turn a column of dates into text.
    if totals := _totals(cells):
        cells = typed([row for at, row in enumerate(body[:end]) if at not in totals])
    left_out = [" | ".join(map(body[at].cell, body[at].filled)) for at in (*totals, *range(end, len(body)))]
    kept = [row for at, row in enumerate(body[:end]) if at not in totals]
    units = [_unit(kept, at, column) for at, column in zip(columns, cells, strict=True)]
    rows = [list(row) for row in zip(*cells, strict=True)]
    return Table(name, list(names.values()), rows, left_out, units)


def _unit(rows: list[Row], at: int, cells: Sequence[Cell]) -> str:
    """A sheet holds 0.075 where it shows 7.5%, and formats each cell apart."""
    figures = [row for row, cell in zip(rows, cells, strict=True) if _is_number(cell)]
    shown = sorted({unit for row in figures for unit in _UNIT.findall(row.cell(at))})
    is_fraction = shown == ["%"] and _is_number(_value(figures[0], at))
    return "fractions, shown as %" if is_fraction else " and ".join(shown)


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
    figures = [column for column in columns if any(map(_is_number, column))]
    labels = [column for column in columns if any(column) and not any(map(_is_number, column))]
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


def _is_number(cell: Cell) -> bool:
    return type(cell) in (int, float)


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
    for parse in chain(map(_number_parser, forms), _day_parsers(texts)):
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
    plain = _plain_figures(texts, forms)
    return [None if cell is None else plain.get(cell) or _as_text(cell) for cell in cells]


def _as_text(cell: Cell) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _plain_figures(texts: set[str], forms: Sequence[re.Pattern[str]]) -> dict[Cell, str]:
    """Amounts among words such as "pending" lose their formatting, or TRY_CAST would skip them unseen."""
    figures = [text for text in texts if any(map(str.isdigit, text))]
    for form in forms:
        parse = _number_parser(form)
        with suppress(ValueError):
            plain = {text: _as_text(parse(text)) for text in figures}
            # 1.10 may be a version, and casts as it is.
            return {
                text: plain[text] for text in figures if form is _WITH_COMMA or text.strip("-.0123456789")
            }
    return {}


def _number_parser(form: re.Pattern[str]) -> Callable[[str], Cell]:
    units: set[str] = set()

    def parse(text: str) -> Cell:
        if _SCIENTIFIC.fullmatch(text):
            return float(text)
        # Dollars and euros must not be added up.
        units.update(_UNIT.findall(text))
        if len(units) > 1:
            raise ValueError(text)
        bare = " ".join(_UNIT.sub("", text).split())
        if bare == "-":  # How accounts write nought: "$ -".
            return 0
        amount = _AMOUNT.fullmatch(bare)
        signs = amount and amount["open"] + amount["close"]
        if not amount or not form.fullmatch(amount["digits"]) or signs not in ("", "+", "-", "−", "()"):
            raise ValueError(text)
        digits = re.sub(r"[^\d.]" if form is _WITH_POINT else r"[^\d,]", "", amount["digits"])
        number = float(digits.replace(",", ".")) if not digits.isdigit() else int(digits)
        return number if signs in ("", "+") else -number

    return parse


def _day(text: str) -> Cell:
    if _ISO_DAY.fullmatch(text[:10]) and text[10:]:
        return datetime.datetime.fromisoformat(text)
    found = dates_in(text)
    if not found or found[0].end - found[0].start < len(text):
        raise ValueError(text)
    return datetime.date.fromisoformat(found[0].period)


def _day_parsers(texts: set[str]) -> Iterator[Callable[[str], Cell]]:
    """03/04/2031 is a date only if another in its column, such as 25/04/2031, settles the order."""
    orders = []
    for day_first in (True, False):
        with suppress(ValueError):
            orders.append({text: _numeric_day(text, day_first) for text in texts})
    yield orders[0].__getitem__ if len(orders) == 1 else _day


def _numeric_day(text: str, day_first: bool) -> Cell:
    if not (parts := _NUMERIC_DAY.fullmatch(text)):
        raise ValueError(text)
    first, _, second, year, hour, minute, seconds, half = parts.groups("")
    form = f"{'%d %m' if day_first else '%m %d'} {'%Y' if len(year) > 2 else '%y'}"
    day = datetime.datetime.strptime(f"{first} {second} {year}", form)
    if not hour:
        return day.date()
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return day.replace(hour=hours, minute=int(minute), second=int(seconds or 0))

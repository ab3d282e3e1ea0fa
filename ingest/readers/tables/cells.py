"""A column's cells as numbers or dates, read as a spreadsheet would read them."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from ....language.dates import dates_in
from ..decoding import NOT_CALCULATED

Cell = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta | None

_MISSING = frozenset({"", "-", "–", "—", "n/a", "na", "nan", "null"})
_ERROR = re.compile(rf"#N/A|#[A-ZÀ-Ý/_0]{{3,16}}[!?]|Err:\d+|{re.escape(NOT_CALCULATED)}")
# Letters touch the digits of an identifier, such as INV204, and stand apart from those of an amount.
_CURRENCY = r"(?:[A-Z]{1,2}(?=\$))?[$¢-¥฿₠-⃀]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|AED|kr|zł|Kč"
UNIT = re.compile(rf"{_CURRENCY}|\b(?:{_CODES})\b|%")
_AMOUNT = re.compile(r"(?P<open>[-−+(]?) ?(?P<digits>[\d.,'’ ]+?) ?(?P<close>[-)]?)")
# By the decimal mark. A leading zero or more than 15 digits make an identifier, which is no number.
_FORMS = {
    ".": re.compile(
        r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[,'’ ]\d{3}){1,4}|[1-9]\d?(?:,\d\d){1,5},\d{3})(?:\.\d+)?|\.\d+"
    ),
    ",": re.compile(r"(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[.' ]\d{3}){1,4})(?:,\d+)?"),
}
_PLAIN = {mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?") for mark in _FORMS}
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Full-width forms, as typed in East Asia.
_SCIENTIFIC = re.compile(r"-?(?:\d\.\d+e[-+]?\d+|\de[-+]\d+|inf|infinity)", re.I)
_YEAR_FIRST = re.compile(r"\d{4}([-/])\d\d\1\d\d")
_NUMERIC_DAY = re.compile(
    # Two digits after a dot are a year only among others, since 1.2.10 is a version.
    r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?:(?<=/)|(?<=\d\d\.\d\d\.))\d\d)"
    r"(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?",
    re.I,
)
_SHORT_YEAR = re.compile(r"(?<=\d-[A-Za-z]{3}-)\d\d$")
_OFFSET = re.compile(r"(?<=:\d\d)(?:\.\d+)? ?(Z|[-+]\d\d:?\d\d)$")
# Excel and LibreOffice put a year of two digits between 1930 and 2029.
_FIRST_YEAR = 1930


class Locale(NamedTuple):
    """How a file writes what can be read in two ways, such as 1.250 and 03/04/2031."""

    decimal_mark: str
    is_guess: bool
    day_first: bool | None


class Typed(NamedTuple):
    """`doubt` says how something was read that could mean something else."""

    cells: Sequence[Cell]
    doubt: str = ""


def is_error(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_ERROR.fullmatch(cell))


def is_number(cell: Cell) -> bool:
    return type(cell) in (int, float)


def locale_of(columns: Iterable[Sequence[Cell]], usual_mark: str) -> Locale:
    """From those columns of a file that can be read in one way only, if they agree."""
    marks, orders = set[str](), set[bool]()
    for column in columns:
        texts = {cell for cell in column if isinstance(cell, str) and any(map(str.isdigit, cell))}
        marked = [text for text in texts if "." in text or "," in text]
        if len(fitting := [mark for mark in _FORMS if _parsed(marked, partial(_number, mark=mark))]) == 1:
            marks.update(fitting)
        if len(days := _numeric_days(texts)) == 1:
            orders.update(days)
    order = orders.pop() if len(orders) == 1 else None
    return Locale(marks.pop(), False, order) if len(marks) == 1 else Locale(usual_mark, True, order)


def typed(cells: Sequence[Cell], locale: Locale) -> Typed:
    """Numbers or dates if every cell that is not missing is one, and otherwise text."""
    present = [None if isinstance(cell, str) and cell.lower() in _MISSING else cell for cell in cells]
    texts = {cell for cell in present if isinstance(cell, str)}
    parsed, doubt = _numbers(texts, locale) or _days(texts, locale) or ({}, "")
    if len(parsed) == len(texts):
        values = [parsed[cell] if isinstance(cell, str) else cell for cell in present]
        kinds = set(map(type, values)) - {type(None)}
        if len(kinds) == 1:
            return Typed(values, doubt)
        if kinds == {int, float}:
            return Typed([float(value) if isinstance(value, int) else value for value in values], doubt)
        if kinds == {datetime.date, datetime.datetime}:
            return Typed([datetime.datetime.fromisoformat(str(v)) if v else None for v in values], doubt)
    # Amounts among words such as "pending" lose their formatting, or TRY_CAST would skip them unseen.
    figures = {text for text in texts if any(map(str.isdigit, text)) and not is_error(text)}
    parsed, doubt = _numbers(figures, locale) or ({}, "")
    # 1.10 may be a version, and casts as it is.
    plain: dict[Cell, str] = {
        text: _as_text(number) for text, number in parsed.items() if not _casts_to(text, number)
    }
    return Typed([None if cell is None else plain.get(cell) or _as_text(cell) for cell in cells], doubt)


def _as_text(cell: Cell) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _casts_to(text: str, number: Cell) -> bool:
    return bool(_PLAIN["."].fullmatch(text)) and float(text) == number


def _parsed(texts: Iterable[str], parse: Callable[[str], Cell]) -> dict[str, Cell]:
    """All of them, or none."""
    with suppress(ValueError):
        return {text: parse(text) for text in texts}
    return {}


def _numbers(texts: set[str], locale: Locale) -> tuple[dict[str, Cell], str] | None:
    usual, other = (partial(_number, mark=mark) for mark in sorted(_FORMS, key=locale.decimal_mark.__ne__))
    parsed = _parsed(texts, usual) or _parsed(texts, other)
    # Dollars and euros must not be added up.
    if not parsed or len(set(UNIT.findall("\n".join(texts)))) > 1:
        return None
    # Where a point is the usual mark, nobody doubts 1,200.
    is_doubted = locale.is_guess and (locale.decimal_mark == "," or any("." in text for text in texts))
    otherwise = _parsed(texts, other) if is_doubted else {}
    if text := min((text for text in otherwise if otherwise[text] != parsed[text]), default=None):
        read, alternative = _as_text(parsed[text]), _as_text(otherwise[text])
        return parsed, f"has {text}, which is read as {read}. Nothing in the file rules out {alternative}."
    return parsed, ""


def _number(text: str, mark: str) -> Cell:
    if plain := _PLAIN[mark].fullmatch(text):
        return float(text.replace(",", ".")) if plain[1] else int(text)
    if _SCIENTIFIC.fullmatch(text):
        return float(text)
    bare = " ".join(UNIT.sub("", text := text.translate(_NARROW)).split())
    if bare == "-":  # How accounts write nought: "$ -".
        return 0
    amount = _AMOUNT.fullmatch(bare)
    signs = amount and amount["open"] + amount["close"]
    if not amount or not _FORMS[mark].fullmatch(amount["digits"]) or signs not in ("", "+", "-", "−", "()"):
        raise ValueError(text)
    digits = re.sub(rf"[^\d{mark}]", "", amount["digits"]).replace(",", ".")
    number = (
        float(Decimal(digits).scaleb(-2)) if "%" in text else float(digits) if "." in digits else int(digits)
    )
    return number if signs in ("", "+") else -number


def _days(texts: set[str], locale: Locale) -> tuple[dict[str, Cell], str] | None:
    """03/04/2031 is a date only if another in its column or file, such as 25/04/2031, settles the order."""
    orders = _numeric_days(texts)
    order = next(iter(orders)) if len(orders) == 1 else locale.day_first
    parsed = orders[order] if order is not None and order in orders else _parsed(texts, _day)
    if not parsed:
        return None
    offsets = {found[1] for text in texts if (found := _OFFSET.search(text))}
    return parsed, "has times in several zones. Each is taken as it is written." * (len(offsets) > 1)


def _day(text: str) -> Cell:
    if _YEAR_FIRST.match(text):
        day = datetime.datetime.fromisoformat(text.replace("/", "-"))
        # Moved to another zone, a time might fall on another day than the file gives.
        return day.replace(tzinfo=None) if text[10:] else day.date()
    text = _SHORT_YEAR.sub(lambda year: str(_full_year(year[0])), text)
    found = dates_in(text)
    if not found or found[0].end - found[0].start < len(text):
        raise ValueError(text)
    return datetime.date.fromisoformat(found[0].period)


def _numeric_days(texts: set[str]) -> dict[bool, dict[str, Cell]]:
    """Their readings with the day first and with the month first, where all are dates."""
    orders = {first: _parsed(texts, partial(_numeric_day, day_first=first)) for first in (True, False)}
    return {first: days for first, days in orders.items() if days}


def _numeric_day(text: str, day_first: bool) -> Cell:
    # Those who write dates with dots put the day first.
    if not (parts := _NUMERIC_DAY.fullmatch(text)) or (parts[2] == "." and not day_first):
        raise ValueError(text)
    first, _, second, year, hour, minute, seconds, half = parts.groups("")
    month, day = map(int, (second, first) if day_first else (first, second))
    if not hour:
        return datetime.date(_full_year(year), month, day)
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return datetime.datetime(_full_year(year), month, day, hours, int(minute), int(seconds or 0))


def _full_year(year: str) -> int:
    return int(year) if len(year) > 2 else _FIRST_YEAR + (int(year) - _FIRST_YEAR) % 100

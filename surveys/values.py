"""A model's words as a value of a column's type."""

import math
import re
from decimal import Decimal

from ..errors import InputError
from ..filters import Filters
from ..language.dates import dates_in
from ..table import Column, Value

FORMS = {
    "text": "text",
    "boolean": "yes or no",
    "number": "a number in plain digits, then any unit or currency code, like 1500000.5 EUR",
    "date": "a date as YYYY-MM-DD, YYYY-MM or YYYY",
    "list": "a list",
}

_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP"}
_NUMBER = re.compile(
    r"(?P<minus>[-−])?(?P<before>[^\d\s.,−-]{0,4}) ?(?P<figure>-?(?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.\d+)?)"
    rf" ?(?:(?P<scale>{'|'.join(_SCALES)})\b)? ?(?P<after>(?:[^\d\s.,].{{0,30}})?)",
    re.IGNORECASE,
)
_UNCLEAR = re.compile(r"(?<![a-z])\d|(?<=\d)(?:k|m|mn|b|bn)\b", re.IGNORECASE)


def form_of(column: Column) -> str:
    return FORMS.get(column.type) or f"one of: {' | '.join(column.choices)}"


def typed(text: str, column: Column) -> tuple[Value, str]:
    """The value and its unit. Raises `ValueError` if the text does not have the column's form."""
    text = " ".join(text.split())
    value: Value = text
    if column.type == "number":
        return _number(text)
    if column.type == "boolean":
        value = _ANSWERS.get(text.lower().rstrip("."))
    elif column.type == "choice":
        value = next((each for each in column.choices if each.casefold() == text.casefold()), None)
    elif column.type == "date":
        value = period(text)
    if value is None:
        raise ValueError(text)
    return value, ""


def period(text: str) -> str | None:
    """The one date in the text, as YYYY-MM-DD, YYYY-MM or YYYY."""
    try:
        return Filters.of(since=text).since
    except InputError:
        dates = dates_in(text) if re.search(r"[^\d\s-]", text) else []
        return dates[0].period if len(dates) == 1 else None


def shown(value: Value, unit: str = "") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,} {unit}".strip() if unit or abs(value) >= 10_000 else str(value)
    return "; ".join(value) if isinstance(value, list) else value or ""


def _number(text: str) -> tuple[int | float, str]:
    # A second figure makes a range, and a letter such as the k of 5k may be a scale or a unit.
    if not (match := _NUMBER.fullmatch(text)) or _UNCLEAR.search(text, match.end("figure")):
        raise ValueError(text)
    exact = Decimal(match["figure"].replace(",", "")) * _SCALES.get((match["scale"] or "").lower(), 1)
    exact = -exact if match["minus"] else exact
    unit = " ".join(filter(None, [_CURRENCIES.get(match["before"], match["before"]), match["after"]]))
    return plain_number(exact), " ".join(dict.fromkeys(_CURRENCIES.get(each, each) for each in unit.split()))


def plain_number(exact: Decimal) -> int | float:
    """A checkpoint holds no integer of over 64 bits."""
    return int(exact) if exact == math.floor(exact) and abs(exact) < 2**63 else float(exact)

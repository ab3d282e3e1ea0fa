"""The identifiers in a question: an order number, a request id, a setting."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .dates import dates_in
from .names import FISCAL_YEAR
from .terms import UNSPACED, fold

T = TypeVar("T")

_PART = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(rf"(?<![$€£\d,])(?>{_PART}+(?:[-_./:]{_PART}+)*)(?![%]|,\d)")
# Underscores, a long number, or letters and several digits: not "B12", "5000", "1990s" or "21st".
_IDENTIFIER = re.compile(
    r".*_|\d{4,}+(?<!00)(?!\w|[-/]\d{2,4}$)|\d+(?:\.\d+){2}|(?!\d+(?:s|st|nd|rd|th|-[a-z-]+)$)(?=.*[a-z])(?:\D*\d){3}"
)
# A short number is one when it follows what it numbers: "clause 4.2", "order 17".
_NUMBER = re.compile(r"\d+(?:\.\d+)*[a-z]?")
_NUMBERED = re.compile(
    r"\b(?:article|case|clause|code|error|id|invoice|issue|item|no\.?|number|order|rule|section|ticket) #?$"
    r"|#$"
)
_VERSION = re.compile(r"v?\d+(?:\.\d+){2}")
_SHORTEST_SERIAL = 4


def identifiers_in(question: str) -> Iterator[tuple[str, str]]:
    """Each as it was typed, with the label before it, such as "order ", if it is a number that has one."""
    dated = [(start, end) for period, start, end in dates_in(question)]
    dated += [match.span() for match in FISCAL_YEAR.finditer(question)]
    for match in _TOKEN.finditer(question):
        token, before = fold(match[0]), question[max(match.start() - 12, 0) : match.start()].lower()
        label = _NUMBERED.search(before) if _NUMBER.fullmatch(token) else None
        is_date = any(start < match.end() and match.start() < end for start, end in dated)
        if label or (_IDENTIFIER.match(token) and not is_date):
            yield match[0], label[0] if label else ""


def without_lookalikes(question: str, items: Sequence[T], text_of: Callable[[T], str]) -> list[T]:
    """Where an item has the identifier asked for, those that have only others of its form are left out."""
    asked = {fold(typed) for typed, _ in identifiers_in(question)}
    forms = {form for form in map(_form, asked) if form.count("#") >= _SHORTEST_SERIAL}
    if not forms:
        return list(items)
    held = [
        {token for token in _TOKEN.findall(fold(text_of(item))) if _form(token) in forms} for item in items
    ]
    if not any(tokens & asked for tokens in held):
        return list(items)
    return [
        item
        for item, tokens in zip(items, held, strict=True)
        if not tokens or any(each in fold(text_of(item)) for each in asked)
    ]


def _form(token: str) -> str:
    """`req-######` for `req-7f3a9c`. All version numbers have one form, however long their parts."""
    if _VERSION.fullmatch(token):
        return "##.##.##"
    return re.sub(r"[a-z\d]+", lambda run: run[0] if run[0].isalpha() else "#" * len(run[0]), token)

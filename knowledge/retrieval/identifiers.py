"""The passages that hold a question's identifiers exactly: an order number, a request id, a setting."""

import re

import numpy as np

from ...language.dates import dates_in
from ...language.names import FISCAL_YEAR
from ...language.terms import UNSPACED, fold, terms
from ..arrays import Array
from ..index import Index

_PART = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(rf"(?<![$€£\d,]){_PART}++(?:[-_./:]{_PART}++)*+(?![%]|,\d)")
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
_MOST_IDENTIFIERS = 8
_MOST_CHECKED = 500


def identifier_holders(index: Index, query: str) -> dict[str, Array]:
    """Each identifier as it was typed, with the rows in scope that hold it. Common ones are left out."""
    dated = [(start, end) for period, start, end in dates_in(query)]
    dated += [match.span() for match in FISCAL_YEAR.finditer(query)]
    holders: dict[str, Array] = {}
    for match in _TOKEN.finditer(query):
        token, before = fold(match[0]), query[max(match.start() - 12, 0) : match.start()].lower()
        label = _NUMBERED.search(before) if _NUMBER.fullmatch(token) else None
        is_date = any(start < match.end() and match.start() < end for start, end in dated)
        if len(holders) == _MOST_IDENTIFIERS or not (label or (_IDENTIFIER.match(token) and not is_date)):
            continue
        if (rows := _holders(index, token, label[0] if label else "")) is not None:
            holders[match[0]] = np.union1d(rows, _rows_with_id(index, match[0]))
    return holders


def _holders(index: Index, token: str, label: str) -> Array | None:
    """None if it is too common to tell passages apart."""
    anywhere = index.lexicon.holders_of_phrase(terms(token))
    labelled = index.lexicon.holders_of_phrase(terms(f"{label} {token}"))
    exact = rf"{re.escape(token)}(?![a-z0-9]|_[a-z0-9]|[.,]\d)"
    if label and len(anywhere) <= _MOST_CHECKED:
        # The clause itself opens with its number. Other passages only refer to it.
        opening = rf"(?m)^[#*| -]*(?:{re.escape(label)}){'?' * ('.' in token)}{exact}"
        if len(own := _matching(index, opening, anywhere)):
            return own
    likely = labelled if len(labelled) or (label and token.isdigit() and len(token) < 3) else anywhere
    if len(likely) > _MOST_CHECKED or (label and not len(likely) and len(anywhere)):
        return None
    return _matching(index, rf"(?<![a-z0-9_])(?<!\d[.,]){exact}", likely)


def _matching(index: Index, pattern: str, rows: Array) -> Array:
    titles, texts = index.column("title"), index.column("text")
    # Markdown may escape an underscore.
    folded = (fold(f"{titles[row]}\n{texts[row]}").replace("\\_", "_") for row in rows)
    return np.array([row for row, text in zip(rows, folded, strict=True) if re.search(pattern, text)], int)


def _rows_with_id(index: Index, token: str) -> Array:
    """A row that is a document of its own has its id in its name alone."""
    ending = f"#{token}"
    numbers = [number for number, name in enumerate(index.catalog.names) if name.endswith(ending)]
    return np.flatnonzero(np.isin(index.document_numbers, numbers) & index.lexicon.inside)

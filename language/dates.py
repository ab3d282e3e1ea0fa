"""Dates in text and in file names, as ISO periods: YYYY-MM-DD, YYYY-MM or YYYY."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

# English with its abbreviations, then German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january jan januar jänner janvier enero gennaio janeiro januari",
    "february feb februar février febrero febbraio fevereiro februari",
    "march mar märz mars marzo março maart",
    "april apr avril abril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug août agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember décembre diciembre dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_YEAR = r"(?P<year>(?:1[6-9]|20)[0-9]{2})"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|\.)?"
_GAP = r"(?:,?\s(?:of\s|de\s)?|[-_,])"
# A date is no part of a longer figure, such as 1.2024 or 2024,500.
_START, _END = r"(?<![0-9])(?<![0-9][.,])", r"(?![0-9]|[.,][0-9])"
_WORD_START = r"(?<![^\W\d_])"
_FORMS = (
    rf"{_YEAR}(?P<mark>[-/._])(?P<month>[0-9]{{1,2}})(?P=mark)(?P<day>[0-9]{{1,2}})(?![0-9])",
    rf"{_YEAR}\s?[年년]\s?(?P<month>[0-9]{{1,2}})\s?[月월](?:\s?(?P<day>[0-9]{{1,2}})\s?[日일])?",
    rf"(?P<first>[0-9]{{1,2}})(?P<mark>[-/._])(?P<second>[0-9]{{1,2}})(?P=mark){_YEAR}(?![0-9])",
    rf"{_WORD_START}{_DAY}{_GAP}?{_MONTH}{_GAP}?{_YEAR}{_END}",
    rf"{_WORD_START}{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}{_END}",
    rf"{_WORD_START}{_MONTH}{_GAP}?{_YEAR}{_END}",
    # FY2011-12 is a financial year, and no December.
    rf"(?<!fy)(?<!fy[-_ ]){_YEAR}[-_](?P<month>0[1-9]|1[0-2])(?![0-9]|[-_][0-9])",
)
_IN_TEXT = (*_FORMS, rf"(?<![\w$€£#]){_YEAR}{_END}(?![\w%])")
_IN_NAMES = (
    *_FORMS,
    rf"{_YEAR}(?P<month>[01][0-9])(?P<day>[0-3][0-9])(?:[0-2][0-9][0-5][0-9](?:[0-5][0-9])?)?(?![0-9])",
    rf"{_YEAR}[-_ ]{_MONTH}(?:[-_ ](?P<day>[0-9]{{1,2}}))?(?![^\W_])",
    # Not the digits of a hash, nor a year that most likely numbers something, as in "invoice-1742".
    rf"(?:{_WORD_START}|(?<=fy)|(?<=[a-z]{{3}}[g-z]))(?P<year>19[5-9][0-9]|20[0-4][0-9])(?=$|[\W_]|[qh][1-4])",
)
# Numbers and versions that only look like dates.
_NO_DATE = re.compile(
    r"(?<![a-z])(?:(?:img|dsc[nf]?|rfc|iso|pep|issue|ticket|bug|pr|no|nr|page|room)"
    r"[-_ .]?[0-9]{4}(?![-_.]?[0-9])|v[0-9]+\.[0-9]+\.[0-9]+)",
    re.IGNORECASE,
)
_ANY_YEAR = re.compile(_YEAR)


class Mention(NamedTuple):
    """A date, and where it stands in the text."""

    period: str
    start: int
    end: int


def dates_in(text: str) -> list[Mention]:
    """Each date that has a year, in order. 03/04/2031, which may be March or April, gives only its year."""
    return _mentions(text, _IN_TEXT)


def date_in_name(path: str) -> str | None:
    """The most exact date in a file's name, or else in its folders, of which the nearest counts."""
    for part in reversed(path.split("/")):
        periods = [mention.period for mention in _mentions(_NO_DATE.sub(" ", part), _IN_NAMES)]
        # A year alone may be the start of folders such as 2031/04/09.
        if folders := re.search(rf"(?:^|/)({re.escape(part)}/[01][0-9](?:/[0-3][0-9])?)/", path):
            periods += [mention.period for mention in dates_in(folders[1].replace("/", "-"))]
        if periods:
            return max(periods, key=len)
    return None


def _mentions(text: str, forms: tuple[str, ...]) -> list[Mention]:
    if not _ANY_YEAR.search(text):
        return []
    found = []
    taken: set[int] = set()
    for form in forms:
        for match in re.finditer(_START + form, text, re.IGNORECASE):
            if taken.isdisjoint(range(*match.span())) and (periods := set(_readings(match.groupdict()))):
                taken.update(range(*match.span()))
                found.append(Mention(periods.pop() if len(periods) == 1 else match["year"], *match.span()))
    return sorted(found, key=lambda mention: mention.start)


def _readings(parts: dict[str, str]) -> Iterator[str]:
    """The periods of the calendar that a match may mean."""
    if "first" in parts:
        orders = [(parts["second"], parts["first"])]
        # Those who write dates with dots put the day first.
        orders += [] if parts["mark"] == "." else [(parts["first"], parts["second"])]
    else:
        orders = [(parts.get("month", ""), parts.get("day", ""))]
    for month, day in orders:
        try:
            numbers = [MONTHS.get(part.lower()) or int(part) for part in (month, day) if part]
            date = datetime.date(int(parts["year"]), *[*numbers, 1, 1][:2])
        except ValueError:
            continue
        yield date.isoformat()[: 4 + 3 * len(numbers)]

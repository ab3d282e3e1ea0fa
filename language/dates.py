"""Dates in text and in file names, as ISO periods: YYYY-MM-DD, YYYY-MM or YYYY."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import NamedTuple

_ENGLISH = "january february march april may june july august september october november december"
_WESTERN = "en de fr es it pt nl"
_FURTHER = "sv da nb fi is pl cs sk sl hu ro bg ru uk el tr id ca et lv lt ar he hi bn sr"


@cache
def _month_names(languages: str) -> tuple[dict[str, int], dict[str, int]]:
    """The whole names with English abbreviations, and all names with all abbreviations.

    They are dateparser's. Importing its package takes a tenth of a second, so only its tables are loaded.
    """
    package = find_spec("dateparser")
    assert package is not None and package.submodule_search_locations
    folders = [f"{folder}/data/date_translation_data" for folder in package.submodule_search_locations]
    whole: dict[str, int] = {}
    every: dict[str, int] = {}
    for language in languages.split():
        spec = PathFinder.find_spec(language, folders)
        assert spec is not None and spec.loader is not None
        spec.loader.exec_module(table := module_from_spec(spec))
        for number, month in enumerate(_ENGLISH.split(), 1):
            names = {
                name.lower().rstrip(".") for name in table.info[month] if len(name) > 2 and " " not in name
            }
            for name in names:
                is_cut = any(other != name and other.startswith(name) for other in names) and len(name) < 5
                if every.setdefault(name, number) == number and (language == "en" or not is_cut):
                    whole[name] = number
    return whole, every


# Those that may stand with no year.
MONTHS = _month_names(_WESTERN)[0]
# Each era of Japan's calendar, with the year before its first.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}

_YEAR = r"(?P<year>(?:1[6-9]|20)[0-9]{2})"
# The vowel signs of India's scripts are no letters to `\w`.
_MONTH = r"(?P<month>(?>(?:[^\W\d_]|[\u0900-\u0963\u0980-\u09e3]){3,14}))\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|\.?[º°]|\.)?"
_GAP = r"(?:,?\s{1,3}(?:(?:day\s)?of\s|del?\s)?|[-_,])"
# A date is no part of a longer figure, such as 1.2024 or 2024,500.
_START, _END = r"(?<![0-9])(?<![0-9][.,])", r"(?![0-9]|[.,][0-9])"
_WORD_START = r"(?<![^\W\d_])"
_FORMS = (
    rf"{_YEAR}(?P<mark>[-/._])(?P<month>[0-9]{{1,2}})(?P=mark)(?P<day>[0-9]{{1,2}})(?![0-9])",
    rf"{_YEAR}\s?[年년]\s?(?P<month>[0-9]{{1,2}})\s?[月월](?:\s?(?P<day>[0-9]{{1,2}})\s?[日일])?",
    rf"(?P<era>{'|'.join(_ERAS)})(?P<year>[0-9]{{1,2}}|元)年(?P<month>[0-9]{{1,2}})月(?:(?P<day>[0-9]{{1,2}})日)?",
    rf"(?:(?P<day>[0-9]{{1,2}})\s)?tháng\s(?P<month>[0-9]{{1,2}})(?:\snăm|,)\s{_YEAR}{_END}",
    rf"{_YEAR}\.\s{_MONTH}\s(?P<day>[0-9]{{1,2}})\.(?![0-9])",
    rf"(?P<first>[0-9]{{1,2}})(?P<mark>[-/._])(?P<second>[0-9]{{1,2}})(?P=mark){_YEAR}(?![0-9])",
    rf"{_WORD_START}{_DAY}{_GAP}?{_MONTH}{_GAP}?{_YEAR}{_END}",
    rf"{_WORD_START}{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}{_END}",
    rf"{_WORD_START}{_MONTH}{_GAP}?{_YEAR}{_END}",
    # FY2011-12 is a financial year, and no December.
    rf"(?<!fy)(?<!fy[-_ ]){_YEAR}[-_](?P<month>0[1-9]|1[0-2])(?![0-9]|[-_][0-9])",
)
_IN_TEXT = (*_FORMS, rf"{_YEAR}(?=[年년])", rf"(?<![\w$€£#]){_YEAR}{_END}(?![\w%])")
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
_ANY_YEAR = re.compile("|".join([_YEAR, *_ERAS]))
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")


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
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)
    if not _ANY_YEAR.search(text):
        return []
    found = []
    taken: set[int] = set()
    for form in forms:
        for match in re.finditer(_START + form, text, re.IGNORECASE):
            if taken.isdisjoint(range(*match.span())) and (periods := set(_readings(match))):
                taken.update(range(*match.span()))
                found.append(Mention(periods.pop() if len(periods) == 1 else match["year"], *match.span()))
    return sorted(found, key=lambda mention: mention.start)


def _readings(match: re.Match[str]) -> Iterator[str]:
    """The periods of the calendar that a match may mean."""
    parts, is_marked = match.groupdict(), "." in match[0] or "-" in match[0]
    if "first" in parts:
        orders = [(parts["second"], parts["first"])]
        # Those who write dates with dots put the day first.
        orders += [] if parts["mark"] == "." else [(parts["first"], parts["second"])]
    else:
        orders = [(parts.get("month", ""), parts.get("day", ""))]
    for month, day in orders:
        try:
            numbers = [int(part) for part in (month and _month(month, bool(day), is_marked), day) if part]
            year = int(parts["year"].replace("元", "1")) + _ERAS.get(parts.get("era", ""), 0)
            date = datetime.date(year, *[*numbers, 1, 1][:2])
        except ValueError:
            continue
        yield date.isoformat()[: 4 + 3 * len(numbers)]


def _month(word: str, has_day: bool, is_marked: bool) -> str:
    """Its number, or the word again if it is none.

    Other languages' short names are English words too, as in "5 out of 2031" and "Wal-Mart 2031". They need a
    day, and an abbreviation also needs a mark, as in "5. Okt 2031" or "5-out-2031".
    """
    name = word.replace("İ", "i").lower()
    if name in MONTHS or name.isdecimal():
        return str(MONTHS.get(name, name))
    whole, every = _month_names(f"{_WESTERN} {_FURTHER}")
    if has_day and (is_marked or not name.isascii()):
        return str(every.get(name, word))
    return str(whole.get(name, word)) if has_day or len(name) > 4 or not name.isascii() else word

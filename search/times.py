"""The time that a question asks about. Unless it names one, that is now."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from ..index.snapshot import Index
from ..language.dates import dates_in
from ..language.editions import part_of_year, version_in
from ..language.names import FISCAL_YEAR
from ..language.terms import fold
from .series import Series, is_later

# Places in a series, counted from the newest. -1 is the oldest.
ORDINALS = {
    **dict.fromkeys(("latest", "newest", "recent", "last"), 0),
    **dict.fromkeys(("previous", "old", "older", "earlier", "former"), 1),
    **dict.fromkeys(("first", "original", "oldest", "earliest"), -1),
}
# No passage needs to have these to answer a question that does.
WORDS_OF_TIME = frozenset(
    {*ORDINALS, "now", "today", "current", "currently", "previously", "formerly", "originally"}
)
_LATEST = re.compile(r"\b(?:latest|newest|most recent)\b")
_BEFORE = re.compile(r"\b(?:before|prior to|vor|avant|antes del?|prima del)(?: the| dem| le)? $")
_ADVERB = re.compile(r"\b(previous|former|original)ly\b")


@dataclass(frozen=True)
class Time:
    until: str = ""  # The latest date in the question.
    version: int = 0
    place: int | None = None  # As `ORDINALS` counts, if it has one.
    part: int = 0  # Its quarter or week.

    @property
    def is_now(self) -> bool:
        return not (self.until or self.version or self.place)

    def preferred(self, index: Index, series: Series) -> list[int]:
        """The documents that may lead, the most fitting first."""
        documents, catalog = series.newest_first(), index.catalog
        if self.part:
            names = zip(documents, catalog.values("name", documents), strict=True)
            documents = [each for each, name in names if part_of_year(name) == self.part] or documents
        if self.version and series.supersedes:
            return [each for each in documents if catalog.edition("version")[each] == self.version]
        if self.until:
            dates = catalog.values("date", documents)
            return [
                each
                for each, own in zip(documents, dates, strict=True)
                if own and not is_later(own, self.until)
            ]
        if self.place == -1:
            return documents[::-1]
        return [
            each for each in documents if series.ranks[each] <= series.ranks[documents[0]] - (self.place or 0)
        ]


def time_of(question: str, place: int | None) -> Time:
    """`place` is that of a document that it names by an ordinal."""
    periods = [
        _day_before(period) if follows_before(question, start) else period
        for period, start, _ in dates_in(question)
    ]
    periods += [f"20{match['year']}"[-4:] for match in FISCAL_YEAR.finditer(question)]
    adverb = _ADVERB.search(folded := fold(question))
    place = 0 if place is None and _LATEST.search(folded) else place
    place = ORDINALS[adverb[1]] if adverb else place
    return Time(max(periods, default=""), version_in(folded), place, part_of_year(question))


def follows_before(question: str, start: int) -> bool:
    """Whether the date that starts there ends the time that is asked about, and is no part of it."""
    return bool(_BEFORE.search(fold(question[:start])))


def _day_before(period: str) -> str:
    return str(date.fromisoformat(f"{period}-01-01"[:10]) - timedelta(1))

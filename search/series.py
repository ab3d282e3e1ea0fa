"""Which documents in scope are versions or instalments of one another, and in what order."""

from dataclasses import dataclass

import numpy as np

from ..index.arrays import Array, top
from ..index.snapshot import Index
from ..language.editions import PUT_ASIDE, part_of_year

_AT_EACH_END = 100


@dataclass(frozen=True)
class Series:
    """`ranks` has each document's place in time, from 0. Those of which neither is later have the same."""

    ranks: dict[int, int]
    # Whether each takes the place of the one before, as a policy's versions do and weekly reports do not.
    supersedes: bool

    def newest_first(self) -> list[int]:
        return list(reversed(self.ranks))


def series_of(index: Index, document: int) -> Series | None:
    """None unless it is known to be earlier or later than some other."""
    catalog = index.catalog
    named, titled = (catalog.sharing(part, document) for part in ("name", "title"))
    names = catalog.edition("name")
    members = np.append(named, titled[(names[titled] != names[document]) | (not len(named))])
    members = _of_one_folder(index, document, members[index.lexicon.inside[catalog.starts[members]]])
    members = _shortlisted(index, document, members)
    if len(members) < 2:
        return None
    dates = dict(zip(members.tolist(), catalog.values("date", members), strict=True))
    versions, stages = (catalog.edition(part)[members].tolist() for part in ("version", "stage"))
    marks = {
        number: (stage > PUT_ASIDE, version, stage)
        for number, version, stage in zip(dates, versions, stages, strict=True)
    }
    supersedes = len(set(marks.values())) > 1
    paths = dict(zip(members.tolist(), catalog.values("name", members), strict=True))
    # "Q3 2031" is dated by its year alone, which may be a financial one, and "week-9" not at all.
    parts = {number: part_of_year(path) for number, path in paths.items()}
    parts = parts if all(parts.values()) else dict.fromkeys(parts, 0)
    if not supersedes and (any(dates.values()) or not any(parts.values())):
        dates = {number: date for number, date in dates.items() if date}
    if all(dates.values()):
        # A year says nothing of its order among its own days.
        known = set(dates.values())
        dates = {number: _as_vague(date, known) for number, date in dates.items()}
        times = {
            number: (marks[number][0], date, parts[number], marks[number]) for number, date in dates.items()
        }
    else:
        times = {number: (marks[number][0], "", parts[number], marks[number]) for number in dates}
    order = {time: rank for rank, time in enumerate(sorted(set(times.values())))}
    if len(order) < 2 or document not in times:
        return None
    in_order = sorted(times, key=lambda number: (times[number], -len(paths[number]), paths[number]))
    return Series({number: order[times[number]] for number in in_order}, supersedes)


def is_later(date: str | None, other: str | None) -> bool:
    return bool(date and other and date[: len(other)] > other[: len(date)])


def _shortlisted(index: Index, document: int, members: Array) -> Array:
    """Of a very long series: its newest, its oldest, and those nearest to this one."""
    if len(members) <= 3 * _AT_EACH_END:
        return members
    catalog = index.catalog
    days = catalog.days[members]
    # Among equals the choice is by content, so it does not depend on the order of writing.
    lots = index.structures.keys[catalog.starts[members]] / 2.0**65
    ends = (days + catalog.edition("version")[members], -days, -abs(days - catalog.days[document]))
    return np.union1d(members[np.concatenate([top(end + lots, _AT_EACH_END) for end in ends])], document)


def _as_vague(date: str, among: set[str]) -> str:
    return next((date[:size] for size in (4, 7) if date[:size] in among), date)


def _of_one_folder(index: Index, document: int, members: Array) -> Array:
    """Two clients' folders may each have a "contract". A top archive serves the only folder that has one."""
    folders, stages = (index.catalog.edition(part) for part in ("folder", "stage"))
    in_archive = (folders[members] == 0) & (stages[members] == PUT_ASIDE)
    others = folders[members[~in_archive]]
    if len(others) and (others == others[0]).all():
        return members
    return np.asarray(members[folders[members] == folders[document]])

"""Reading one document in order: its outline, and a section, page or range of it."""

import re
from itertools import groupby

from pydantic import BaseModel, Field

from ...errors import InputError
from ...evidence import DocumentInfo
from ...filters import Filters
from ...index.snapshot import Index
from .listing import brief
from .resolution import named
from .results import PAGE_BYTES, SUMMARY_BYTES, Paged, clipped, next_offset, one_page

_PAGES = re.compile(r"\b(?:page|slide)s? ([0-9]+)(?:[-–]([0-9]+))?")
_LEVELS = " > "
_DEEPEST = 6
_HEADING_CHARS = 160


class Section(BaseModel):
    heading: str = Field(description="With the headings above it, joined by ' > '.")
    location: str
    offset: int = Field(description="Where it begins among the document's passages.")


class DocumentPart(Paged):
    document: DocumentInfo
    renamed_from: str | None = Field(None, description="The name that was asked for, if it is an old one.")
    outline: list[Section] = Field([], description="Only with the start of the whole document.")
    total: int = Field(description="How many passages the section, page or document has.")


def read_document(
    index: Index,
    document: str,
    section: str | None = None,
    page: int | None = None,
    offset: int = 0,
    limit: int = 8,
    *,
    filters: Filters | None = None,
) -> DocumentPart:
    """`offset` and `limit` count the passages of the section or page, or else of the whole document."""
    name, numbers = named(index, document, filters)
    rows = index.catalog.rows_of(numbers)
    info = brief(index.catalog.info(int(numbers[0])))
    if info.name != name:  # A file of rows.
        info = DocumentInfo(name=name, kind=info.kind, passages=len(rows))
    places = list(range(len(rows)))
    titles, locations = list[str](), list[str]()
    if section or page is not None or not offset:
        _, titles, locations = map(
            list, zip(*sorted(index.reader.select("title, location", "passages", rows)), strict=True)
        )
    if section and section.strip():
        places = _in_section(section, titles, name)
    if page is not None:
        places = _on_page(page, places, locations, name)
    outline, notices = list[Section](), []
    if not (offset or section or page):
        outline, is_whole = _outline(titles, locations, info.title)
        if not is_whole:
            notices.append("The outline is shortened. `section` also takes headings that it leaves out.")
    wanted = rows[places[offset : offset + limit]].tolist()
    sources = one_page(index.passages(wanted), PAGE_BYTES - SUMMARY_BYTES * bool(outline))
    return DocumentPart(
        document=info,
        outline=outline,
        sources=sources,
        total=len(places),
        next_offset=next_offset(offset, len(sources), len(places)),
        notices=notices,
    )


def _in_section(section: str, titles: list[str], name: str) -> list[int]:
    """The passages under that very heading or, if there is none, under any that holds its words."""
    wanted, paths = _plain(section), [f"{_LEVELS}{_plain(title)}{_LEVELS}" for title in titles]
    for part in (f"{_LEVELS}{wanted}{_LEVELS}", wanted):
        if places := [place for place, path in enumerate(paths) if part in path]:
            return places
    raise InputError(f"{name} has no section {section!r}. Give no section to see its outline.")


def _on_page(page: int, places: list[int], locations: list[str], name: str) -> list[int]:
    matches = {place: _PAGES.search(locations[place]) for place in places}
    spans = {place: (int(at[1]), int(at[2] or at[1])) for place, at in matches.items() if at}
    if not spans:
        raise InputError(f"{name} has no pages. Give a section or an offset.")
    if found := [place for place, (first, last) in spans.items() if first <= page <= last]:
        return found
    first, last = min(spans.values())[0], max(spans.values())[1]
    raise InputError(f"There is no text on page {page} of {name}. Give a page from {first} to {last}.")


def _outline(titles: list[str], locations: list[str], title: str) -> tuple[list[Section], bool]:
    """As many levels of headings as fit, and whether that is all of them."""
    paths = [each.removeprefix(f"{title}{_LEVELS}").split(_LEVELS) for each in titles]
    deepest = min(max(map(len, paths)), _DEEPEST)
    for depth in range(deepest, 0, -1):
        headings = [_LEVELS.join(path[:depth]) for path in paths]
        starts = [next(run) for heading, run in groupby(range(len(paths)), headings.__getitem__) if heading]
        sections = (
            Section(heading=clipped(headings[at], _HEADING_CHARS), location=locations[at], offset=at)
            for at in starts
        )
        if len(outline := one_page(sections, SUMMARY_BYTES)) == len(starts):
            return outline, depth == deepest
    return outline, False


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())

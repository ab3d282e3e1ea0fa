"""Every exact match of some text, counted for each document."""

import re
import unicodedata
from collections import Counter
from itertools import groupby, takewhile
from operator import eq, itemgetter
from pathlib import PurePosixPath

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from ...errors import InputError
from ...filters import Filters
from ...index.snapshot import Index
from .results import PAGE_BYTES, SUMMARY_BYTES, Paged, computed, next_offset, one_page

_TYPED_ALIKE = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011")
_SPACE = r"[*`]{0,3}\s+[*`]{0,3}"  # With any marks of emphasis or code around it.
_ROWS = re.compile(r"\brows ([0-9]+)-([0-9]+)$")
# In other kinds, such as logs and code, a line that recurs outside a table is the file's own.
_LAID_OUT = ("pdf", "html", "htm", "xhtml", "docx", "pptx", "odt", "odp", "rtf", "epub")
_SHEETS = ("csv", "tsv", "xlsx", "xlsm", "xls", "ods")
_COLUMN_NAME = re.compile(r"(?:^|; )([^:;]{1,200}): ")
_LONGEST_HEADING = 500


class Count(BaseModel):
    document: str = Field(description="The rows of a file count together.")
    matches: int


class Matches(Paged):
    total: int = Field(description="How many matches there are in all.")
    document_count: int = Field(description="How many documents have one.")
    passage_count: int = Field(description="How many passages have one.")
    documents: list[Count] = Field(description="Those with the most matches first.")


def find_text(
    index: Index,
    text: str,
    match_case: bool = False,
    whole_words: bool = False,
    offset: int = 0,
    limit: int = 5,
    *,
    filters: Filters | None = None,
) -> Matches:
    """`text` is never a pattern, and any white space matches any other.

    Each page goes on with both lists: the counts, and the passages that match. The first source states
    the counts.
    """
    if not text.strip():
        raise InputError("The text is empty. Give the exact word, phrase or identifier to find.")
    text = unicodedata.normalize("NFC", text)
    found = _count_by_passage(index, text, _pattern(text, match_case, whole_words), filters)
    catalog, rows, counts = index.catalog, sorted(found), Counter[str]()
    for row in rows:
        number = int(index.document_numbers[row])
        counts[catalog.file(number) or catalog.names[number]] += found[row]
    ranked = [Count(document=name, matches=count) for name, count in counts.most_common()]
    # A few passages at a time would take many pages to reach the last counts, so those that fit come first.
    is_long = len(one_page(ranked, SUMMARY_BYTES)) < len(ranked)
    documents = one_page(ranked[offset:], SUMMARY_BYTES) if is_long else ranked
    counted = offset + len(documents)
    sources = one_page(map(index.passage, rows[offset : offset + limit]), PAGE_BYTES - 2 * SUMMARY_BYTES)
    lines = [
        f'The text "{text.strip()}" occurs {_counted(counts.total(), "time")}, '
        f"in {_counted(len(counts), 'document')}"
        f"{f' ({filters})' if filters else ''}.",
        *(f"- {each.document}: {each.matches:,}" for each in documents),
    ]
    notices = [
        catalog.no_match(filters),
        counted < len(ranked)
        and f"The totals are complete. For more documents' counts, give offset {counted}.",
    ]
    return Matches(
        total=counts.total(),
        document_count=len(counts),
        passage_count=len(rows),
        documents=documents,
        sources=[computed("find_text", "counts", "\n".join(lines)), *sources],
        next_offset=next_offset(offset, len(sources), len(rows)),
        notices=[notice for notice in notices if notice],
    )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _pattern(text: str, match_case: bool, whole_words: bool) -> re.Pattern[str]:
    def sign(each: str) -> str:
        alike = next((signs for signs in _TYPED_ALIKE if each in signs), each)
        return each if each.isalnum() else rf"\\?[{re.escape(alike)}]"  # Markdown may escape it.

    expression = _SPACE.join("".join(map(sign, word)) for word in text.split())
    return re.compile(rf"(?<!\w){expression}(?!\w)" if whole_words else expression, 0 if match_case else re.I)


def _count_by_passage(
    index: Index, text: str, pattern: re.Pattern[str], filters: Filters | None
) -> Counter[int]:
    word = max(re.findall(r"[^\W_]+", text), key=len, default="")
    in_title, in_text = (
        np.asarray(pc.match_substring(index.column(name), word, ignore_case=True))
        for name in ("title", "text")
    )
    allowed = index.allowed(filters)
    rows = np.flatnonzero((in_title | in_text) & (True if allowed is None else allowed))
    columns = (index.column(name).take(rows).to_pylist() for name in ("document", "title", "text"))
    counts = Counter[int]()
    for document, passages in groupby(zip(rows.tolist(), *columns, strict=True), itemgetter(1)):
        # Every passage has its headings, and most readers keep them in the text too.
        headings: dict[str, int] = {}
        seen = {"" if "#" in document else _letters(PurePosixPath(document).stem)}  # It may be the title.
        named: dict[str, set[str]] = {}
        for row, _, title, body in passages:
            if in_text[row]:
                own = _without_repeated_head(index, row, body)
                counts[row] = len(pattern.findall(own))
                if counts[row] and _kind(index, row) in (*_LAID_OUT, *_SHEETS):
                    counts[row] -= _in_repeated_names(pattern, own, named.setdefault(title, set()))
            if in_title[row]:
                headings = dict.fromkeys(title.split(" > "), row) | headings
            seen.update(_letters(line) for line in body.split("\n") if len(line) < _LONGEST_HEADING)
        for heading, row in headings.items():
            if _letters(heading) not in seen:
                counts[row] += len(pattern.findall(heading))
    return +counts


def _in_repeated_names(pattern: re.Pattern[str], text: str, seen: set[str]) -> int:
    """A table's rows may be written as "name: value; name: value". Its header has each name once."""
    repeats = 0
    for line in text.split("\n"):
        names = _COLUMN_NAME.findall(line)
        if len(names) > 1 or seen.issuperset(names):
            repeats += sum(len(pattern.findall(name)) for name in names if name in seen)
            seen.update(names)
    return repeats


def _kind(index: Index, row: int) -> str:
    return str(index.catalog.column("kind")[index.document_numbers[row]])


def _without_repeated_head(index: Index, row: int, text: str) -> str:
    """Each passage of a long table begins with the caption and header, which the document has once."""
    if not row or index.document_numbers[row - 1] != index.document_numbers[row]:
        return text
    lines, earlier = (
        list(filter(None, each.split("\n"))) for each in (text, str(index.column("text")[row - 1]))
    )
    # A sheet's own rows may equal earlier ones, but its location tells how many they are.
    span = _ROWS.search(str(index.column("location")[row]))
    most = len(lines) - 1 - (int(span[2]) - int(span[1]) if span else 0)
    starts = (at for at, line in enumerate(earlier) if line == lines[0])
    shared = max(
        (sum(takewhile(bool, map(eq, lines[: max(most, 0)], earlier[at:]))) for at in starts), default=0
    )
    is_head = shared and (span or _kind(index, row) in _LAID_OUT or lines[shared].startswith("|"))
    return "\n".join(lines[shared:]) if is_head else text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)

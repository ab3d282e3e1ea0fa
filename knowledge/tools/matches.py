"""Every exact match of some text, counted for each document."""

import re
from collections import Counter
from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from ...errors import InputError
from ...filters import Filters
from ..index import Index
from .results import PAGE_BYTES, SUMMARY_BYTES, Paged, computed, next_offset, one_page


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
    expression = r"\s+".join(map(re.escape, text.split()))
    pattern = re.compile(
        rf"(?<!\w){expression}(?!\w)" if whole_words else expression, 0 if match_case else re.I
    )
    catalog, rows, counts = index.catalog, list[int](), Counter[str]()
    for row in _candidates(index, max(text.split(), key=len), filters):
        if found := sum(len(pattern.findall(part)) for part in _own_text(index, row)):
            number = int(index.document_numbers[row])
            counts[catalog.file(number) or catalog.names[number]] += found
            rows.append(row)
    ranked = [Count(document=name, matches=count) for name, count in counts.most_common()]
    # A few passages at a time would take many pages to reach the last counts, so those that fit come first.
    is_long = len(one_page(ranked, SUMMARY_BYTES)) < len(ranked)
    documents = one_page(ranked[offset:], SUMMARY_BYTES) if is_long else ranked
    sources = one_page(map(index.passage, rows[offset : offset + limit]), PAGE_BYTES - 2 * SUMMARY_BYTES)
    lines = [
        f'The text "{text.strip()}" occurs {counts.total():,} times, in {len(counts):,} documents'
        f"{f' ({filters})' if filters else ''}.",
        *(f"- {each.document}: {each.matches:,}" for each in documents),
    ]
    notices = [
        catalog.no_match(filters),
        is_long and "The totals are complete; `documents` goes on by offset.",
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


def _candidates(index: Index, word: str, filters: Filters | None) -> list[int]:
    title, text = (
        np.asarray(pc.match_substring(index.column(name), word, ignore_case=True))
        for name in ("title", "text")
    )
    allowed = index.allowed(filters)
    return list(np.flatnonzero((title | text) & (True if allowed is None else allowed)).tolist())


def _own_text(index: Index, row: int) -> list[str]:
    """The passage's text and headings, without those that it repeats from the passage before.

    Each passage of a section has its headings, and each passage of a long table its caption.
    """
    title, text = (str(index.column(name)[row]) for name in ("title", "text"))
    headings, lines = title.split(" > "), text.split("\n")
    if row and index.document_numbers[row - 1] == index.document_numbers[row]:
        headings = _after_shared(headings, str(index.column("title")[row - 1]).split(" > "))
        if not headings:
            lines = _after_shared(lines, str(index.column("text")[row - 1]).split("\n")) or lines
    file_name = PurePosixPath(str(index.column("document")[row])).stem.replace("_", " ")
    # A title may be only the file's name, and some readers keep a heading in the text too.
    in_text = {file_name, *(line.strip("#* ") for line in text.split("\n"))}
    own = [heading for heading in headings if heading not in in_text]
    return [*own, "\n".join(lines)]


def _after_shared(parts: list[str], earlier: list[str]) -> list[str]:
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(parts, earlier, strict=False))
    return parts[len(list(shared)) :]

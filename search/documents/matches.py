"""Every exact match of some text, counted for each document."""

import re
import unicodedata
from collections import Counter
from itertools import chain, groupby, takewhile, zip_longest
from operator import eq
from pathlib import PurePosixPath

import numpy as np
from pydantic import BaseModel, Field

from ...errors import InputError
from ...evidence import Passage
from ...filters import Filters
from ...index.records import TextUnit
from ...index.snapshot import Index
from ...language.sentences import sentence_spans
from .results import PAGE_BYTES, SUMMARY_BYTES, Paged, computed, next_offset, one_page

_TYPED_ALIKE = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011")
_SPACE = r"[*`]{0,3}\s+[*`]{0,3}"  # With any marks of emphasis or code around it.
_ROWS = re.compile(r"\brows ([0-9]+)-([0-9]+)$")
# In other kinds, such as logs and code, a line that recurs outside a table is the file's own.
_LAID_OUT = ("pdf", "html", "htm", "xhtml", "docx", "pptx", "odt", "odp", "rtf", "epub")
_SHEETS = ("csv", "tsv", "xlsx", "xlsm", "xls", "ods")
_COLUMN_NAME = re.compile(r"(?:^|; )([^:;]{1,200}): ")
_LONGEST_HEADING = 500
_TABLE_HEAD = re.compile(r"^\|.*\n\|[ :|-]+$", re.MULTILINE)
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*+•]|\(?\w{1,3}[.)])[ \t]")
_LIST_LEAD = re.compile(r"^.*:[*_]{0,2}[ \t]*$", re.MULTILINE)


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
    limit: int = 30,
    *,
    filters: Filters | None = None,
) -> Matches:
    """`text` is never a pattern, and any white space matches any other.

    Each page goes on with both lists: the counts, and the passages that match, cut to their matching lines.
    Documents take turns, so that a first page shows as many as it can. The first source states the counts.
    """
    if not text.strip():
        raise InputError("The text is empty. Give the exact word, phrase or identifier to find.")
    text = unicodedata.normalize("NFC", text)
    pattern = _pattern(text, match_case, whole_words)
    found = _count_by_passage(index, text, pattern, filters)
    catalog, counts = index.catalog, Counter[str]()
    rows_of: dict[str, list[int]] = {}
    for row in index.in_order(np.fromiter(found, np.int64)).tolist():
        name = catalog.path(index.document_numbers[row])
        counts[name] += found[row]
        rows_of.setdefault(name, []).append(row)
    ranked = [Count(document=name, matches=count) for name, count in counts.most_common()]
    turns = zip_longest(*(rows_of[each.document] for each in ranked))
    rows = [row for row in chain.from_iterable(turns) if row is not None]
    # A few passages at a time would take many pages to reach the last counts, so those that fit come first.
    is_long = len(one_page(ranked, SUMMARY_BYTES)) < len(ranked)
    documents = one_page(ranked[offset:], SUMMARY_BYTES) if is_long else ranked
    counted = offset + len(documents)
    matching = (
        _matching_lines(passage, pattern) for passage in index.passages(rows[offset : offset + limit])
    )
    sources = one_page(matching, PAGE_BYTES - 2 * sum(len(each.model_dump_json()) for each in documents))
    lines = [
        f'The text "{text.strip()}" occurs {_counted(counts.total(), "time")}, '
        f"in {_counted(len(counts), 'document')}"
        f"{filters.aside if filters else ''}.",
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


def _matching_lines(passage: Passage, pattern: re.Pattern[str]) -> Passage:
    """Whole sentences and rows. A row comes with its table's header, and an item with its list's lead."""
    text, spans = passage.text, []
    sentences = sentence_spans(text) or [(0, len(text))]
    for match in pattern.finditer(text):
        around = [span for span in sentences if span[0] < match.end() and match.start() < span[1]]
        start, end = min([match.span(), *around])[0], max(span[1] for span in [match.span(), *around])
        line_start = text.rfind("\n", 0, start) + 1
        if not any(map(str.isalpha, text[line_start:start])):
            start = line_start
        spans.append((start, end))
        if text.startswith("|", line_start):
            spans += [head.span() for head in _TABLE_HEAD.finditer(text, 0, line_start)][-1:]
        elif _LIST_ITEM.match(text, line_start):
            spans += [lead.span() for lead in _LIST_LEAD.finditer(text, 0, line_start)][-1:]
    # With no match in the text, it was in a heading above.
    return passage.excerpt(spans or sentences[:1]).model_copy(update={"entities": []})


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
    # The database rules most passages out. It knows the cases of ASCII's letters alone.
    letters = max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="")
    word = re.compile(re.escape(max(re.findall(r"[^\W_]+", text), key=len, default="")), re.IGNORECASE)
    found = index.reader.scan(np.flatnonzero(index.within(filters).lexicon.inside), letters)
    counts = Counter[int]()
    for document, passages in groupby(found, lambda each: each[1].document):
        # Every passage has its headings, and most readers keep them in the text too.
        headings: dict[str, int] = {}
        seen = {"" if "#" in document else _letters(PurePosixPath(document).stem)}  # It may be the title.
        named: dict[str, set[str]] = {}
        for row, unit in passages:
            title, body = unit.title, unit.text
            if pattern.search(body):
                own = _without_repeated_head(index, row, unit)
                counts[row] = len(pattern.findall(own))
                if counts[row] and _kind(index, row) in (*_LAID_OUT, *_SHEETS):
                    counts[row] -= _in_repeated_names(pattern, own, named.setdefault(title, set()))
            if word.search(title):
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
    return index.catalog.value("kind", index.document_numbers[row])


def _without_repeated_head(index: Index, row: int, unit: TextUnit) -> str:
    """Each passage of a long table begins with the caption and header, which the document has once."""
    text = unit.text
    if not row or index.document_numbers[row - 1] != index.document_numbers[row]:
        return text
    lines, earlier = (list(filter(None, each.split("\n"))) for each in (text, index.units([row - 1])[0].text))
    # A sheet's own rows may equal earlier ones, but its location tells how many they are.
    span = _ROWS.search(unit.location)
    most = len(lines) - 1 - (int(span[2]) - int(span[1]) if span else 0)
    starts = (at for at, line in enumerate(earlier) if line == lines[0])
    shared = max(
        (sum(takewhile(bool, map(eq, lines[: max(most, 0)], earlier[at:]))) for at in starts), default=0
    )
    is_head = shared and (span or _kind(index, row) in _LAID_OUT or lines[shared].startswith("|"))
    return "\n".join(lines[shared:]) if is_head else text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)

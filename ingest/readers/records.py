"""Records of named values, from JSON, XML or the rows of a CSV file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .contents import Body, Excerpt, Fields
from .decoding import label, one_line
from .metadata import LONGEST_FIELD, date_of
from .passages import LARGEST_ROW, Part, located, size, split_prose


class Record(NamedTuple):
    """`number` is where the user finds it. `lists` has the items of those values that are lists."""

    number: int
    values: list[tuple[str, str]]
    lists: Mapping[str, list[str]] | None = None

    def get(self, name: str) -> str | None:
        return next((value for key, value in self.values if key.lower() == name), None)

    def __str__(self) -> str:
        pairs = ((key, one_line(value)) for key, value in self.values)
        return "; ".join(f"{key}: {value}" if key else value for key, value in pairs if value)


def record_excerpts(records: Sequence[Record], unit: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Passages of whole records, each located like "items 2-9"."""
    lines = ((record, str(record)) for record in records)
    parts = [
        Part(line, record.number, lead=line.partition("; ")[0][:80] if len(record.values) > 1 else "")
        for record, line in lines
        if line
    ]
    return located(parts, unit, headings)


def record_bodies(records: Sequence[Record], unit: str) -> list[Body]:
    """One document for all records with no `text` field, then a document for each of the others."""
    bodies = []
    others = []
    taken: Counter[str] = Counter()
    for position, record in enumerate(records, 1):
        if record.get("text") is None:
            others.append(record)
            continue
        key = wanted = label(record.get("id") or "") or str(position)
        while key in taken:
            taken[wanted] += 1
            key = f"{wanted}~{taken[wanted]}"
        taken[key] = 1
        bodies.append(_body(record, key, f"{unit} {record.number}"))
    return [Body(record_excerpts(others, unit)), *bodies]


def _body(record: Record, key: str, location: str) -> Body:
    title = label(record.get("title") or "")
    rest = Record(0, [pair for pair in record.values if pair[0].lower() not in ("id", "title", "text")])
    text = f"{(record.get('text') or '').strip()}\n\n{rest}".strip() or title
    spans = [(0, len(text))] if size(text) <= LARGEST_ROW else split_prose(text)
    fields: Fields = {
        name: (record.lists or {}).get(name) or value.strip()
        for name, value in record.values
        if name and name.lower() not in ("title", "text") and 0 < len(value.strip()) <= LONGEST_FIELD
    }
    excerpts = [Excerpt((), location, text[start:end]) for start, end in spans]
    return Body(excerpts, title, key, date_of(fields), fields)

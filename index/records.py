"""Documents as read, and the GraphRAG tables that every kind of index is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

Progress = Callable[[str, int, int], None]
"""Told the stage of a build, how much of it is done, and its total."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True, slots=True)
class TextUnit:
    """A passage as stored. Its id depends on its document, title and text, not on its position."""

    id: str
    document: str
    title: str
    location: str
    text: str


@dataclass(frozen=True, slots=True)
class Document:
    """A file, or one row of a file of rows. `name` is the path in the indexed folder, or FILE#ID."""

    id: str
    name: str
    title: str
    text: str
    units: tuple[TextUnit, ...]
    kind: str = ""
    date: str | None = None
    date_source: Literal["document", "name"] | None = None
    fields: dict[str, str | list[str]] = field(default_factory=dict)
    file: str = ""  # Empty for a document that was added with no file.


@dataclass(frozen=True, slots=True)
class Tables:
    """GraphRAG 3's output tables.

    `text_units` also has our `document`, `title` and `location`, and `documents` may have our `details`.
    """

    documents: pa.Table
    text_units: pa.Table
    entities: pa.Table
    relationships: pa.Table
    communities: pa.Table
    community_reports: pa.Table

"""What is written to an index: files, their documents, and each passage with its analysis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ..addresses import Source, as_source

Progress = Callable[[str, int, int], None]
"""Told the stage of a build, how much of it is done, and its total."""

Method = Literal["fast", "standard"]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Origin(BaseModel):
    """What an index is made from, and how."""

    method: Method | Literal["foreign"] = "fast"
    sources: list[str] = Field([], description="Folders, files and URLs; for a foreign index, its tables.")
    include: list[str] = []
    exclude: list[str] = []
    ignore: bool = Field(True, description="Whether .gitignore files are obeyed.")
    language: str = Field("auto", description="Of all its documents, or auto to detect each one's.")
    models: list[str] = Field([], description="The chat model that built it, then any embedding model.")
    fingerprint: str = Field("", description="The state of a foreign index's tables.")

    @property
    def places(self) -> list[Source]:
        """The sources of documents."""
        return [] if self.method == "foreign" else list(map(as_source, self.sources))


class File(NamedTuple):
    """A file of a source or, if it is `added`, the texts that a program gave under one name."""

    name: str
    added: bool = False
    digest: str = ""  # For added texts, their `source`: each of its rows is a file of its own.
    tag: str = ""  # While its listing gives the same, so are its bytes.
    reader: int = 0  # The version of the readers that parsed it.
    problems: Sequence[str] = ()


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
    units: tuple[TextUnit, ...]
    kind: str = ""
    date: str | None = None
    date_source: Literal["document", "name"] | None = None
    fields: dict[str, str | list[str]] = field(default_factory=dict)
    file: str = ""  # Empty for a whole document that was added with no file.

    @property
    def text(self) -> str:
        return "\n\n".join(unit.text for unit in self.units)


class Mention(NamedTuple):
    """What one passage says of one spelling of a name. Its analysis reads no other document."""

    key: int
    spelling: str
    uses: int = 0
    about: float = 0.0  # How surely the passage is about it.
    sure: int = 0  # Uses whose capitals cannot be put down to a heading, a label or a sentence's start.
    inside: int = 0  # Uses in mid-sentence.
    alone: int = 0  # Uses as a whole line or sentence.
    common: int = 0  # Uses that are a common noun's, each weighed by how surely.
    alias_of: int = 0  # The name that the text says it stands for.
    short_for: int = 0  # The one fuller name in its document.
    # The rest says which of several things of one name is meant: see `namesakes.py`.
    namesake: int = 0
    split_from: int = 0
    basis: int = 0

    @property
    def link(self) -> int:
        """The name that its passage is found by."""
        return self.namesake or self.short_for or self.key


class Relation(NamedTuple):
    """Two names that one passage relates."""

    source: int
    target: int
    weight: float
    description: str = ""  # A model's. Otherwise the passage's sentence is found when it is wanted.


class Analysis(NamedTuple):
    """All that is worked out from one passage. The first three are arrays, as bytes."""

    terms: bytes
    title_terms: bytes
    meaning: bytes  # Its static embedding, in 8 bits.
    mentions: list[Mention]
    relations: list[Relation]


class Analysed(NamedTuple):
    document: Document
    analyses: Iterator[
        Analysis
    ]  # Each is made when it is asked for, so take them all before the next document.
    language: str = ""

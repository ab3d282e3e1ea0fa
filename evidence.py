"""What a search returns and what an answer cites. These shapes cross MCP, so keep them plain."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

SearchType = Literal["local", "global", "drift", "basic"]

MAX_QUESTION_CHARS = 20_000
COMPUTED = "computed-"  # Starts the id of a source that a tool worked out.
OMISSION = "\n…\n"  # Stands between the parts of an excerpt.

_FIRST_LINE = re.compile(r"(?:^|(?<=, ))line (\d+)$")
# Their passages are records, written anew, so a line of the text is no line of the file.
_RECORD_FILES = re.compile(r"\.(?:xml|jsonl|ndjson)(?:$|#)", re.IGNORECASE)
_MARKDOWN_FILES = re.compile(r"\.(?:md|mdx|markdown|txt)$", re.IGNORECASE)


class Usage(BaseModel):
    """What some work cost at the model."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - getattr(other, name) for name, value in self})


class Link(BaseModel):
    """The graph edge that led a search to a passage."""

    passage_id: str = Field(description="The passage that the search came from.")
    entity: str = Field(description="The entity that both passages mention.")


class Passage(BaseModel):
    """A piece of a document, and how a search reached it."""

    passage_id: str
    document: str = Field(description="Path relative to the indexed folder; FILE#ID for a row.")
    location: str = Field(description="Heading, line, page, slide or sheet.")
    title: str = Field("", description="The document's title and the headings above, joined by ' > '.")
    text: str
    date: str | None = Field(None, description="The document's date: YYYY-MM-DD, YYYY-MM or YYYY.")
    score: float = 0.0
    relevance: float | None = Field(None, description="The reranker's logit, if it read the passage.")
    via: Link | None = Field(None, description="Null when the passage matched the question itself.")
    amends: str | None = Field(None, description="The id of the passage that this later one changes.")
    earlier_than: str | None = Field(None, description="A later document that has the newer word on this.")
    copies: list[str] = Field([], description="Up to 20 other documents that have the same text.")
    entities: list[str] = Field([], description="The main entities that it mentions.")

    @property
    def reached(self) -> str:
        if self.via is None:
            return "matched the question"
        return f"linked from {self.via.passage_id} through {self.via.entity}"

    @property
    def also_in(self) -> str:
        """Its first few copies, in words."""
        return ", ".join(self.copies[:3]) + " and others" * (len(self.copies) > 3)

    def location_at(self, first: int, last: int | None = None) -> str:
        """The location of the character at `first` in the text, or of those up to `last`."""
        if OMISSION in self.text:  # Its lines cannot be counted.
            return self.location
        lines = [_lines_above(self.document, self.text, at) for at in (first, last or first)]
        return _moved(self.document, self.location, *lines)

    def excerpt(self, spans: Sequence[tuple[int, int]]) -> "Passage":
        """The passage with only these stretches of its text, each verbatim."""
        joined: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if joined and not self.text[joined[-1][1] : start].strip():
                start, end = joined[-1][0], max(end, joined.pop()[1])
            joined.append((start, end))
        text = OMISSION.join(self.text[start:end].rstrip() for start, end in joined)
        location = self.location_at(joined[0][0], joined[-1][0])
        return self.model_copy(update={"text": text, "location": location})

    def is_within(self, text: str) -> bool:
        """Whether that text has all of this passage or excerpt."""
        return all(part in text for part in self.text.split(OMISSION))

    def merged(self, other: "Passage") -> "Passage":
        """Two excerpts of one passage as one. Either may be the whole."""
        if other.is_within(self.text):
            return self
        if self.is_within(other.text):
            return other
        parts = dict.fromkeys([*self.text.split(OMISSION), *other.text.split(OMISSION)])
        places = ", ".join(dict.fromkeys([*self.location.split(", "), *other.location.split(", ")]))
        return self.model_copy(update={"text": OMISSION.join(parts), "location": places})


def _lines_above(document: str, text: str, offset: int) -> int:
    """The fence around a source file's passage is not in the file."""
    is_fenced = text.startswith(("```", "~~~")) and not _MARKDOWN_FILES.search(document)
    return max(text.count("\n", 0, max(offset, 0)) - is_fenced, 0)


def _moved(document: str, location: str, first: int, last: int) -> str:
    """A location that ends in a line's number, moved down by `first` lines, or spread up to `last`."""
    line = _FIRST_LINE.search(location)
    if not line or _RECORD_FILES.search(document):
        return location
    first, last = max(int(line[1]) + first, 1), max(int(line[1]) + last, 1)
    return location[: line.start()] + (f"line {first}" if first == last else f"lines {first}-{last}")


class DocumentInfo(BaseModel):
    """What and when a document is."""

    name: str = Field(description="Path relative to the indexed folder; FILE#ID for a row.")
    title: str = ""
    kind: str = Field("", description="The file's format, such as pdf, docx or eml.")
    date: str | None = Field(None, description="YYYY-MM-DD, YYYY-MM or YYYY.")
    date_source: Literal["document", "name"] | None = None
    fields: dict[str, str | list[str]] = Field({}, description="Front matter, mail headers, a row's columns.")
    passages: int = 0


class Theme(BaseModel):
    """A community that a global search drew on."""

    name: str
    documents: int = Field(description="How many documents its passages are from.")
    passage_ids: list[str]
    summary: str = ""


class SearchContext(BaseModel):
    """What the index knows about the question, beyond the passages."""

    entities: list[str] = Field([], description="Entities that the question names.")
    unknown_names: dict[str, list[str]] = Field(
        {}, description="Names in the question that no document holds, each with its near matches."
    )
    corrections: dict[str, str] = Field({}, description="Typos in the question, each with the word searched.")
    term_weights: dict[str, float] = Field(
        {}, description="Inverse document frequency of each of the question's terms that the documents hold."
    )
    unknown_terms: list[str] = Field([], description="The question's terms that no document holds.")
    passage_count: int = Field(0, description="How many passages the index holds.")
    multilingual: bool = Field(False, description="Whether the documents or the question are not in English.")
    themes: list[Theme] = []
    complete: bool = Field(False, description="Whether the sources are every passage in scope.")
    notices: list[str] = Field([], description="What the user should know, such as a filter with no match.")
    failures: list[str] = Field([], description="Parts of the search that failed, each with its cause.")


class Citation(BaseModel):
    """The passage behind an answer's `[number]`."""

    number: int
    document: str
    passage_id: str
    quote: str = Field(description="A verbatim part of the passage.")
    parts: list[str] = Field([], description="The sentences or rows that were used. `quote` spans them.")
    location: str = Field(description="The passage's. A line is the one on which the quote starts.")
    title: str = ""
    date: str | None = None
    earlier_than: str | None = None
    copies: list[str] = []
    text: str = Field("", description="The whole passage, so a stored run outlives its index.")

    def passage(self) -> Passage:
        """The passage that it was made from, located by its own first line."""
        above = (
            0 if OMISSION in self.text else _lines_above(self.document, self.text, self.text.find(self.quote))
        )
        location = _moved(self.document, self.location, -above, -above)
        return Passage(**self.model_dump() | {"location": location})


class Cited(BaseModel):
    """Text whose every `[n]` has a citation."""

    text: str
    citations: list[Citation] = []
    unsupported: list[str] = Field([], description="Verbatim sentences that their passages do not support.")


class SearchResult(BaseModel):
    """The reply to a search. `[n]` in the answer is the nth source."""

    query: str
    search_type: SearchType
    answer: str = ""
    unsupported: list[str] = Field([], description="Sentences of the answer that its sources do not support.")
    sources: list[Passage] = []
    context: SearchContext = SearchContext()
    usage: Usage = Usage()

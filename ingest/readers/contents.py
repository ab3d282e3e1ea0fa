"""What a reader finds in a file's bytes. None of it depends on the file's name, so a rename costs nothing."""

from collections.abc import Sequence
from typing import NamedTuple

Fields = dict[str, str | list[str]]

# A smaller picture is mostly a logo or a portrait. This is an eighth of a page.
LARGE_PICTURE_CM2 = 75
PICTURES = "Left out its pictures. Save any that hold text as files of their own."
HIDDEN_TEXT = "Left out its hidden text. Unhide it to have it read."
_MOST_LISTED = 5


class UnreadableError(Exception):
    """A file that can't be indexed. The message gives the cause and the fix, without the file's name."""


class Excerpt(NamedTuple):
    """A passage before it has a document and an id."""

    headings: tuple[str, ...]
    location: str
    text: str


class Body(NamedTuple):
    """A document before it has a name. `row` is the ID of FILE#ID, and None for a whole file.

    `date` is the one that the document gives itself, as YYYY-MM-DD, YYYY-MM or YYYY.
    """

    excerpts: list[Excerpt]
    title: str = ""
    row: str | None = None
    date: str | None = None
    fields: Fields | None = None


class Contents(NamedTuple):
    """A file's documents, and what was left out of them, each with its cause."""

    bodies: list[Body]
    problems: tuple[str, ...] = ()


def listed(unit: str, numbers: Sequence[int]) -> str:
    """Such as "slides 2, 5", or "lines 1, 2, 3, 4, 5 and 9 more"."""
    more = f" and {len(numbers) - _MOST_LISTED} more" if len(numbers) > _MOST_LISTED else ""
    return f"{unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_LISTED]))}{more}"

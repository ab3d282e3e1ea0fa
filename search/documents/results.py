"""What the tools' results share: a size that clients accept, and a citable form."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel, Field

from ...evidence import Passage

Item = TypeVar("Item", bound=BaseModel)

# Desktop clients refuse a result of about 25,000 tokens, and each is sent twice: as text and as structure.
PAGE_BYTES = 20_000
SUMMARY_BYTES = 6_000


class Paged(BaseModel):
    next_offset: int | None = Field(None, description="The offset of the next page; null on the last.")
    sources: list[Passage] = []
    notices: list[str] = []


def one_page(items: Iterable[Item], size: int = PAGE_BYTES) -> list[Item]:
    """The first items that fit, and always the very first."""
    page: list[Item] = []
    for item in items:
        size -= len(item.model_dump_json().encode())
        if page and size < 0:
            break
        page.append(item)
    return page


def next_offset(offset: int, shown: int, total: int) -> int | None:
    return offset + shown if offset + shown < total else None


def computed(document: str, location: str, text: str) -> Passage:
    """A source that a tool worked out, so that an answer can cite it and be checked against it."""
    digest = hashlib.sha256(f"{document}\0{text}".encode()).hexdigest()[:16]
    return Passage(passage_id=f"computed-{digest}", document=document, location=location, text=text)


def clipped(text: str, length: int) -> str:
    """Cut between words, where the text has spaces."""
    if len(text) <= length:
        return text
    return f"{text[:length].rpartition(' ')[0] or text[: length - 1]}…"

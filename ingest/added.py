"""Documents that a program adds to an index. They have no file, so each generation carries them on."""

import datetime
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..index.generation import Generation
from ..index.records import Document, TextUnit
from ..index.store import ADDED
from ..index.tables import stored_documents
from ..language.dates import dates_in
from .naming import name_documents
from .readers.contents import Body, Contents, Excerpt, Fields
from .readers.formats import read_contents

# A loader's `creationdate` or `last_modified` tells when the file was saved, which is not its date.
_DATE_KEYS = ("date", "published", "publish_date", "sent")
_PLACE_KEYS = ("source", "page", "page_label", "page_number", "row", "start_index")

Given = tuple[str | None, str, Mapping[str, Any]]
"""A name, a text and its metadata. With no name, one is made from the text."""


def as_documents(given: Iterable[Given]) -> list[Document]:
    """Texts of one name, such as a loader's pages, are the parts of one document."""
    parts: dict[str, list[tuple[str, Mapping[str, Any]]]] = {}
    for name, text, metadata in given:
        text = _storable(text)
        name = _storable(name or "").strip() or f"document-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        parts.setdefault(name, []).append((text, metadata))
    return [_document(name, own) for name, own in parts.items()]


def save_added(documents: Sequence[Document], generation: Path) -> None:
    if documents:
        (generation / ADDED).write_text(json.dumps([asdict(document) for document in documents]))


def load_added(generation: Generation | None) -> list[Document]:
    if generation is None or ADDED not in generation.manifest.sizes:
        return []
    if generation.has(ADDED):
        return [
            Document(**each | {"units": tuple(TextUnit(**unit) for unit in each["units"])})
            for each in json.loads((generation.folder / ADDED).read_bytes())
        ]
    if generation.has("documents.parquet", "text_units.parquet"):
        return [document for document in stored_documents(generation.folder) if not document.file]
    folder = generation.folder.parent
    raise InputError(
        f"The index in {folder} is damaged ({', '.join(generation.damaged)}), and with it both copies of the "
        "documents that were added to it. Restore it from a backup, or delete it and add them again."
    )


def with_added(of_files: Sequence[Document], added: Sequence[Document]) -> list[Document]:
    """An added document stands in for a file, or a row, of the same name."""
    names = {document.name for document in added}
    return [*(each for each in of_files if each.name not in names and each.file not in names), *added]


def _document(name: str, parts: list[tuple[str, Mapping[str, Any]]]) -> Document:
    from_zero = any(metadata.get("page") == 0 or "total_pages" in metadata for _, metadata in parts)
    excerpts: list[Excerpt] = []
    bodies: list[Body] = []
    for number, (text, metadata) in enumerate(parts, 1):
        place = _page(metadata, from_zero) or (f"part {number}" if len(parts) > 1 else "")
        for body in read_contents("added.md", text.encode()).bodies:
            bodies.append(body)
            excerpts += [each._replace(location=place or each.location) for each in body.excerpts]
    if not excerpts:
        raise InputError(f"The document {name!r} holds no text, so nothing was added. Leave it out.")
    fields = (bodies[0].fields or {}) | _fields(metadata for _, metadata in parts)
    first = {
        key.lower(): value if isinstance(value, str) else value[0] for key, value in fields.items() if value
    }
    dates = (mention.period for key in _DATE_KEYS for mention in dates_in(first.get(key, "")))
    whole = Body(excerpts, first.get("title") or bodies[0].title, None, next(dates, bodies[0].date), fields)
    return replace(name_documents(name, Contents([whole]))[0], file="")


def _page(metadata: Mapping[str, Any], from_zero: bool) -> str:
    page = metadata.get("page")
    page = page + from_zero if isinstance(page, int) else metadata.get("page_number", page)
    return "" if page is None else _storable(f"page {page}")


def _fields(each_part: Iterable[Mapping[str, Any]]) -> Fields:
    """A field whose value is a list, or differs among the parts, has several values."""
    values: dict[str, dict[str, None]] = {}
    lists = set()
    for metadata in each_part:
        for key, value in metadata.items():
            key, is_list = _storable(key), isinstance(value, list | tuple | set)
            lists |= {key} if is_list else set()
            for item in value if is_list else [value]:
                if key not in _PLACE_KEYS and item is not None and (text := _as_text(item)):
                    values.setdefault(key, {})[text] = None
    return {
        key: list(own) if key in lists or len(own) > 1 else next(iter(own)) for key, own in values.items()
    }


def _as_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime.date) else _storable(value).strip()


def _storable(value: Any) -> str:
    """Without the lone surrogates that some PDF loaders give."""
    return str(value).encode(errors="replace").decode()

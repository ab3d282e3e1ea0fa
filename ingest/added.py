"""Documents that a program adds to an index. They have no file, so the record is all that holds them."""

import datetime
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from ..errors import InputError
from ..index.database import Connection
from ..index.records import Document, File, Progress
from ..index.store import Store
from ..index.stored import parsed_contents, stored_file
from ..index.writer import Writer, writing
from ..language.dates import dates_in
from .graph import ANALYSIS_VERSION
from .naming import name_documents
from .readers.contents import Body, Contents, Excerpt, Fields
from .readers.credentials import LEFT_OUT, mask, mask_fields
from .readers.formats import read_contents
from .updating import Parsed, as_stored, decoded, put

# A loader's `creationdate` or `last_modified` tells when the file was saved, which is not its date.
_DATE_KEYS = ("date", "published", "publish_date", "sent")
_PLACE_KEYS = ("source", "page", "page_label", "page_number", "row", "start_index")

Given = tuple[str | None, str, Mapping[str, Any]]
"""A name, a text and its metadata. With no name, one is made from the text."""


class _Part(NamedTuple):
    """One text. `page` and `row` are as its loader gave them, and `first_page` is how that one counts."""

    text: str
    fields: Fields
    page: int | str | None = None
    row: int | str | None = None
    first_page: int | None = None


def add_documents(store: Store, given: Iterable[Given], progress: Progress) -> list[str]:
    """Make the index if it is new. Returns the names."""
    parts: dict[str, list[_Part]] = {}
    for name, text, metadata in given:
        text = _storable(text)
        name = _storable(name or "").strip() or f"document-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        parts.setdefault(name, []).append(_part(mask(text), metadata))
    with store.locked(progress):
        if not store.is_built():
            store.database.create_tables()
        with writing(store) as writer:
            _refuse_model_built(writer)
            if not writer.meta.passages:
                writer.meta.analysis = ANALYSIS_VERSION
            for done, (name, own) in enumerate(parts.items(), 1):
                _add(store, writer, name, own)
                progress("Adding documents", done, len(parts))
        store.write_manifest(writer.meta.origin)
    return list(parts)


def delete_documents(store: Store, names: Collection[str], progress: Progress) -> list[str]:
    """Returns those of the names that were added, as a source or as one of its rows."""
    with store.locked(progress), writing(store) as writer:
        _refuse_model_built(writer)
        connection, deleted = writer.connection, []
        for name in sorted(names):
            files = _files_of(connection, name) or (
                [name] if stored_file(connection, name, added=True) else []
            )
            if not files and _file_named(connection, name):
                raise InputError(
                    f"{name} is a file of the indexed folder, so the next update would bring it back. "
                    "Remove the file, or exclude it. Nothing was deleted."
                )
            for file in files:
                writer.delete(file, added=True)
            if files:
                deleted.append(name)
                _rewrite_shadowed(store, writer, name)
    return deleted


def parsed_from(file: File, contents: bytes) -> Parsed:
    """The documents of the parts that were stored under one name."""
    parts, source = _counted_alike([_Part(*part) for part in json.loads(contents)]), file.digest
    # As one document, a filter on a field would give each of these the others' texts.
    runs = [list(run) for _, run in groupby(parts, lambda part: part.fields)]
    if file.name != source:
        row = file.name.removeprefix(f"{source}#")
        ids = [row, *(f"{row}~{number}" for number in range(2, len(runs) + 1))]
        return Parsed(file, [_document(source, *each) for each in zip(runs, ids, strict=True)], contents)
    written = [part for part in parts if part.text.strip()] or parts
    if all(part.fields == written[0].fields for part in written):
        return Parsed(file, [_document(source, parts if len(runs) == 1 else written, None)], contents)
    rows = [
        _document(source, run, str(number))
        for number, run in enumerate(runs, 1)
        if any(part.text.strip() for part in run)
    ]
    return Parsed(file, rows, contents)


def _counted_alike(parts: list[_Part]) -> list[_Part]:
    """One page 0 tells that all the source's pages count from 0."""
    if not any(part.page == 0 or part.first_page == 0 for part in parts):
        return parts
    return [part._replace(first_page=0) if part.first_page is None else part for part in parts]


def _add(store: Store, writer: Writer, source: str, parts: list[_Part]) -> None:
    """Pages or rows join those of their source, unless it has one of them: then they replace it."""
    connection, files = writer.connection, dict[str, list[_Part]]()
    if all(part.row is not None for part in parts):
        for part in filter(lambda part: part.text.strip(), parts):
            files.setdefault(f"{source}#{part.row}", []).append(part)
        is_more = not connection.rows("SELECT 1 FROM files WHERE added = 1 AND name IN ?", [source, *files])
    else:
        earlier = _stored_parts(store, connection, source)
        pages, new = ({part.page for part in each} for each in (earlier, parts))
        is_more = bool(earlier) and None not in pages | new and pages.isdisjoint(new)
        files[source] = (
            sorted(earlier + parts, key=lambda part: str(part.page).zfill(9)) if is_more else parts
        )
    for name in [] if is_more else _files_of(connection, source):
        writer.delete(name, added=True)
    for name, own in files.items():
        put(writer, parsed_from(File(name, True, source), json.dumps(own).encode()))
    _rewrite_shadowed(store, writer, source)


def _stored_parts(store: Store, connection: Connection, source: str) -> list[_Part]:
    if (file := stored_file(connection, source, added=True)) is None:
        return []
    if contents := parsed_contents(connection, file):
        return [_Part(*part) for part in json.loads(contents)]
    # A migrated index has only the passages, whose pages count from 1.
    return [
        _Part(
            "\n\n".join(unit.text for unit in units),
            document.fields,
            int(page) - 1 if page.isdecimal() else None,
            None,
            0,
        )
        for document in as_stored(store, connection, file).documents
        for page, units in groupby(document.units, lambda unit: unit.location.removeprefix("page "))
    ]


def _files_of(connection: Connection, source: str) -> list[str]:
    select = "SELECT name FROM files WHERE added = 1 AND name >= ? AND name < ? AND digest = ?"
    return [name for (name,) in connection.rows(select, source, f"{source}$", source)]


def _file_named(connection: Connection, name: str) -> File | None:
    """The source's file that has this name, or has a row of it."""
    files = (
        stored_file(connection, name[:end]) for end in range(len(name), 0, -1) if name[end : end + 1] in "#"
    )
    return next(filter(None, files), None)


def _rewrite_shadowed(store: Store, writer: Writer, name: str) -> None:
    if file := _file_named(writer.connection, name):
        contents = parsed_contents(writer.connection, file)
        put(
            writer,
            decoded(file, contents)
            if contents
            else as_stored(store, writer.connection, file._replace(reader=0)),
        )


def _refuse_model_built(writer: Writer) -> None:
    if writer.meta.origin.method != "fast":
        raise InputError(
            "A model built this index, so documents can't be added to it or deleted one by one. "
            "Change the files in its folder and index it again, or use another index."
        )


def _part(text: str, metadata: Mapping[str, Any]) -> _Part:
    def place(key: str) -> int | str | None:
        value = metadata.get(key)
        return value if value is None or isinstance(value, int) else _storable(value)

    fields = mask_fields(_fields([metadata]))
    row = place("row" if "row" in metadata else "seq_num")  # JSONLoader's name for it.
    if isinstance(metadata.get("page"), int):
        return _Part(text, fields, place("page"), row, 0 if "total_pages" in metadata else None)
    return _Part(text, fields, place("page_number") or place("page"), row, 1)


def _document(name: str, parts: Sequence[_Part], row: str | None) -> Document:
    excerpts: list[Excerpt] = []
    bodies: list[Body] = []
    problems: tuple[str, ...] = ()
    for number, part in enumerate(parts, 1):
        page = part.page + 1 if isinstance(part.page, int) and part.first_page == 0 else part.page
        place = f"page {page}" if page is not None else f"part {number}" if len(parts) > 1 else ""
        found = read_contents("added.md", part.text.encode())
        problems += found.problems
        for body in found.bodies:
            bodies.append(body)
            excerpts += [each._replace(location=place or each.location) for each in body.excerpts]
    if not excerpts:
        fault = "is a credential" if LEFT_OUT in problems else "holds no text"
        whole_name = f"{name}#{row}" if row else name
        raise InputError(f"The document {whole_name!r} {fault}, so nothing was added. Leave it out.")
    fields = (bodies[0].fields or {}) | _fields(part.fields for part in parts)
    first = {
        key.lower(): value if isinstance(value, str) else value[0] for key, value in fields.items() if value
    }
    dates = (mention.period for key in _DATE_KEYS for mention in dates_in(first.get(key, "")))
    whole = Body(excerpts, first.get("title") or bodies[0].title, row, next(dates, bodies[0].date), fields)
    (document,) = name_documents(name, Contents([whole]))
    return document if row else replace(document, file="")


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

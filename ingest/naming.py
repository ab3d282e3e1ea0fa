"""Giving a file's contents their names and ids."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..index.records import Document, TextUnit
from ..language.dates import date_in_name
from .readers.contents import Body, Contents
from .readers.formats import kind_of, suffix_of
from .readers.metadata import dated, titled

_ROW_OF_FILE = re.compile(r"(.*?\.[A-Za-z0-9]+)#")


def name_documents(file_name: str, contents: Contents) -> list[Document]:
    return [_document(file_name, body) for body in contents.bodies]


def _document(file_name: str, body: Body) -> Document:
    if body.row is None:
        name, title = file_name, titled(file_name, _title_from(file_name), body)
    else:
        name, title = f"{file_name}#{body.row}", body.title
    units = []
    repeats: Counter[tuple[str, str]] = Counter()
    for headings, location, text in body.excerpts:
        path = " > ".join(dict.fromkeys(part for part in (title, *headings) if part))
        repeats[path, text] += 1
        units.append(TextUnit(_id(name, path, text, str(repeats[path, text])), name, path, location, text))
    date, date_source = dated(file_name, body)
    return Document(
        _id(name),
        name,
        title,
        tuple(units),
        kind=kind_of(file_name),
        date=date,
        date_source=date_source,
        fields=body.fields or {},
        file=file_name,
    )


def named_only(key: str, name: str, units: Sequence[TextUnit]) -> Document:
    """A document of which nothing is known but its name and passages."""
    row = _ROW_OF_FILE.match(name)
    file = row[1] if row else name
    date, title = date_in_name(file), units[0].title.partition(" > ")[0]
    return Document(key, name, title, tuple(units), kind_of(file), date, "name" if date else None, file=file)


def _title_from(file_name: str) -> str:
    path = PurePosixPath(file_name)
    stem = path.stem if suffix_of(file_name) else path.name
    return " ".join(unicodedata.normalize("NFC", stem).replace("_", " ").split())


def _id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]

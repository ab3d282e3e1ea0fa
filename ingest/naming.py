"""Giving a file's contents their names and ids."""

import hashlib
import unicodedata
from collections import Counter
from pathlib import PurePosixPath

from ..index.records import Document, TextUnit
from .readers.contents import Body, Contents
from .readers.formats import kind_of, suffix_of
from .readers.metadata import dated, titled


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
    text = "\n\n".join(unit.text for unit in units)
    date, date_source = dated(file_name, body)
    return Document(
        _id(name),
        name,
        title,
        text,
        tuple(units),
        kind=kind_of(file_name),
        date=date,
        date_source=date_source,
        fields=body.fields or {},
    )


def _title_from(file_name: str) -> str:
    path = PurePosixPath(file_name)
    stem = path.stem if suffix_of(file_name) else path.name
    return " ".join(unicodedata.normalize("NFC", stem).replace("_", " ").split())


def _id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]

"""Finding the document that a caller names."""

import unicodedata
from pathlib import PurePosixPath

import numpy as np
import pyarrow.compute as pc

from ...errors import InputError
from ...filters import Filters
from ...index.arrays import Array
from ...index.snapshot import Index
from ...language.spelling import closest

_SUGGESTIONS = 5
_COMPARED = 5_000


def in_scope(index: Index, filters: Filters | None) -> Array:
    """The numbers of the documents that the filters allow."""
    chosen = index.catalog.select(filters)
    return np.arange(len(index.catalog)) if chosen is None else np.flatnonzero(chosen)


def named(index: Index, name: str, filters: Filters | None) -> tuple[str, Array]:
    """The whole name, and its documents in scope: one, or the rows of a file. Its folder may be left off."""
    catalog, allowed = index.catalog, in_scope(index, filters)
    if reason := catalog.no_match(filters):
        raise InputError(reason)
    names, files = (catalog.column(column).take(allowed) for column in ("name", "file"))
    files = pc.if_else(pc.equal(files, ""), names, files)
    for column in (files, names):
        if len(found := allowed[np.asarray(pc.equal(column, name))]):
            return name, found
    known: list[str] = sorted(pc.unique(files).to_pylist())
    wanted = _folded(name.strip().removeprefix("./"))
    alike = [each for each in known if wanted in _spellings(each)]
    if len(alike) == 1:
        return alike[0], allowed[np.asarray(pc.equal(files, alike[0]))]
    near = alike[:_SUGGESTIONS] or closest(name, known[:_COMPARED], _SUGGESTIONS)
    problem = f"Several documents are named {name!r}" if alike else f"There is no document {name!r}"
    advice = f"Try: {', '.join(near)}." if near else "list_documents shows the names."
    raise InputError(f"{problem}{' in scope' if filters and filters.aside else ''}. {advice}")


def _spellings(name: str) -> tuple[str, ...]:
    path = PurePosixPath(_folded(name))
    return str(path), path.name, path.stem


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())

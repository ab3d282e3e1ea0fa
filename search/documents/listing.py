"""The documents of an index, a page at a time."""

from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from ...evidence import DocumentInfo
from ...filters import Filters
from ...index.snapshot import Index
from .resolution import in_scope
from .results import PAGE_BYTES, Paged, clipped, computed, next_offset, one_page

Order = Literal["name", "newest", "oldest"]

_FIELDS, _VALUES, _FIELD_CHARS = 20, 10, 200
_LINE_CHARS = 200


class DocumentList(Paged):
    documents: list[DocumentInfo]
    total: int = Field(description="How many documents match, on all pages.")


def list_documents(
    index: Index,
    search: str | None = None,
    sort: Order = "name",
    offset: int = 0,
    limit: int = 50,
    *,
    filters: Filters | None = None,
) -> DocumentList:
    """Each word of `search` is part of the name or title. Documents with no date sort last."""
    catalog, numbers = index.catalog, in_scope(index, filters)
    for word in (search or "").split():
        name, title = (
            np.asarray(pc.match_substring(catalog.column(column).take(numbers), word, ignore_case=True))
            for column in ("name", "title")
        )
        numbers = numbers[name | title]
    names, files, dates = (catalog.column(column).take(numbers) for column in ("name", "file", "date"))
    # By file, and so the rows of a file stay in their order.
    paths = pc.utf8_lower(pc.if_else(pc.equal(files, ""), names, files))
    table = pa.table({"undated": pc.equal(dates, ""), "date": dates, "path": paths})
    by_date = [("undated", "ascending"), ("date", "descending" if sort == "newest" else "ascending")]
    order = np.asarray(pc.sort_indices(table, [*(by_date if sort != "name" else []), ("path", "ascending")]))
    wanted = numbers[order[offset : offset + limit]].tolist()
    page = one_page((brief(catalog.info(number)) for number in wanted), PAGE_BYTES * 3 // 5)
    return DocumentList(
        documents=page,
        total=len(numbers),
        next_offset=next_offset(offset, len(page), len(numbers)),
        sources=[
            computed("list_documents", f"by {sort}", _as_text(page, len(numbers), offset, search, filters))
        ],
        notices=list(filter(None, [catalog.no_match(filters)])),
    )


def brief(document: DocumentInfo) -> DocumentInfo:
    """With its fields cut to a size that leaves room for other documents."""
    fields = {
        clipped(key, _FIELD_CHARS): clipped(value, _FIELD_CHARS)
        if isinstance(value, str)
        else [clipped(item, _FIELD_CHARS) for item in value[:_VALUES]]
        for key, value in islice(document.fields.items(), _FIELDS)
    }
    return document.model_copy(update={"title": clipped(document.title, _FIELD_CHARS), "fields": fields})


def _as_text(
    page: list[DocumentInfo], total: int, offset: int, search: str | None, filters: Filters | None
) -> str:
    conditions = "; ".join(filter(None, [search and f"named like {search}", str(filters or "")]))
    heading = f"Documents{f' ({conditions})' if conditions else ''}: {total:,} in all."
    if page and len(page) < total:
        heading += f" These are numbers {offset + 1:,} to {offset + len(page):,}."
    return "\n".join([heading, *map(_line, page)])


def _line(document: DocumentInfo) -> str:
    """All that an agent's model sees of the document, so its length is bounded."""
    fields = (
        f"{key}: {value if isinstance(value, str) else ', '.join(value)}"
        for key, value in ({"title": document.title} | document.fields).items()
        if value and not (key == "title" and str(value) in document.name)
    )
    about = clipped(" ".join("; ".join(fields).split()), _LINE_CHARS)
    date = f"dated {document.date}" if document.date else "with no date"
    return f"- {document.name}, {date}{f' ({about})' if about else ''}"

"""The tools that take documents one by one. Surveys read through them, and so may a client's own model."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Annotated, Any

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS, Passage
from ..filters import Filters
from ..index.filtering import unread_in_scope
from ..index.snapshot import Index
from ..language.tokens import count_tokens
from ..library import Library
from ..models.encoders.transformer import in_model_thread
from ..search.documents.resolution import in_scope, named
from ..search.documents.results import PAGE_BYTES, Paged, next_offset
from ..search.local import local_search
from ..surveys.changes import Change, changes_between
from ..surveys.file_names import as_pattern
from ..surveys.reading import running_text
from .arguments import Offset, PageLimit

_PAGE_TOKENS = PAGE_BYTES // 4
_MOST_TOKENS = 5_000_000

Query = Annotated[
    str | None,
    Field(
        description="What to look for in each. With none, each from its start.", max_length=MAX_QUESTION_CHARS
    ),
]
Passages = Annotated[int, Field(description="The most passages from each document.", ge=0)]
Names = Annotated[
    list[str] | None,
    Field(description="Only documents with exactly these names, or rows of these files.", max_length=1000),
]
PageTokens = Annotated[int, Field(description="The size of a page.", ge=1, le=_MOST_TOKENS)]
Document = Annotated[str, Field(description="A document's name.", max_length=1000)]


class Searched(BaseModel):
    document: str
    passages: int = Field(description="How many it has in all.")
    tokens: int = Field(description="About how long it is.")
    digest: str = Field(description="Changes whenever its text does.")


class DocumentResults(Paged):
    documents: list[Searched] = Field(description="Those of this page. Their passages are in `sources`.")
    total: int = Field(description="How many documents are in scope.")
    not_indexed: list[str] = Field([], description="On the first page: files that indexing skipped.")


class Comparison(Paged):
    first: str
    second: str
    changes: list[Change] = Field(description="Their passages are in `sources`.")
    total: int = Field(description="How many sentences were added, removed or changed.")


def each_document_tools(library: Library) -> list[Callable[..., Any]]:
    async def search_documents(
        query: Query = None,
        passages: Passages = 3,
        names: Names = None,
        offset: Offset = 0,
        limit: PageLimit = 20,
        max_tokens: PageTokens = _PAGE_TOKENS,
        *,
        filters: Filters,
    ) -> DocumentResults:
        """Get the best passages of each document, to answer "which", "how many" or "for each" about them all.

        Go on from `next_offset` until it is null. The best passages cannot prove that a document lacks
        something.
        """
        index = await asyncio.to_thread(library.current)
        numbers = await asyncio.to_thread(_chosen, index, names, filters)
        page = DocumentResults(documents=[], total=len(numbers))
        wanted = numbers[offset : offset + limit]

        def best(name: str) -> list[Passage]:
            own = filters.model_copy(update={"documents": [as_pattern(name)]})
            reranker, _ = library.prepare_question(query or "", own)
            found = local_search(
                index, query or "", passages, filters=own, vectors=library.vectors, reranker=reranker
            )
            return [each for each in found.sources if each.document == name]

        def fill() -> None:
            room = max_tokens
            for number in wanted:
                whole = _passages(index, [number])
                about = _about(whole)
                sources = best(about.document) if query and passages else whole[:passages]
                room -= sum(len(each.model_dump_json()) for each in [about, *sources]) // 4
                if room < 0 and page.documents:
                    return
                page.documents.append(about)
                page.sources += sources

        await (in_model_thread(fill) if query else asyncio.to_thread(fill))
        page.next_offset = next_offset(offset, len(page.documents), len(numbers))
        page.notices += filter(None, [index.catalog.no_match(filters)])
        if not offset and names is None:
            page.not_indexed = await asyncio.to_thread(_not_indexed, library, filters)
        return page

    async def compare_documents(
        first: Document,
        second: Document,
        offset: Offset = 0,
        limit: PageLimit = 50,
        max_tokens: PageTokens = _PAGE_TOKENS,
        *,
        filters: Filters,
    ) -> Comparison:
        """List every sentence that was added, removed or changed from `first` to `second`, by section.

        Code finds them, so none is missed. Use it for two versions of one document.
        """

        def compare() -> Comparison:
            index = library.current()
            sides = [named(index, name, filters) for name in (first, second)]
            if sides[0][0] == sides[1][0]:
                raise InputError(f"Both documents are {sides[0][0]}. Name two different ones.")
            old, new = (_passages(index, numbers) for _, numbers in sides)
            changes = changes_between(old, new)
            page = Comparison(first=sides[0][0], second=sides[1][0], changes=[], total=len(changes))
            for change, sources in _fitting(changes[offset : offset + limit], old + new, max_tokens):
                page.changes.append(change)
                page.sources += sources
            page.next_offset = next_offset(offset, len(page.changes), len(changes))
            return page

        return await asyncio.to_thread(compare)

    return [search_documents, compare_documents]


def _chosen(index: Index, names: list[str] | None, filters: Filters) -> list[int]:
    numbers: list[int] = in_scope(index, filters).tolist()
    if names is None:
        return numbers
    catalog, allowed, chosen = index.catalog, set(numbers), list[int]()
    for name in names:
        number = catalog.find(name)
        chosen += _rows_of(index, name) if number is None else [number]
    return [number for number in dict.fromkeys(chosen) if number in allowed]


def _rows_of(index: Index, file: str) -> list[int]:
    found = np.flatnonzero(np.asarray(pc.equal(index.catalog.column("file"), file)))
    return list(found.tolist()) if file else []


def _passages(index: Index, numbers: Any) -> list[Passage]:
    """With no entities, which would take longer to find than the text."""
    catalog = index.catalog
    return [
        Passage(
            passage_id=u.id,
            document=u.document,
            location=u.location,
            title=u.title,
            text=u.text,
            date=catalog.date(number),
        )
        for number in numbers
        for u in index.units(catalog.rows(number))
    ]


def _about(passages: Sequence[Passage]) -> Searched:
    digest = hashlib.sha256()
    for each in passages:
        digest.update(repr((each.passage_id, each.date, each.location, each.title, each.text)).encode())
    return Searched(
        document=passages[0].document,
        passages=len(passages),
        tokens=sum(map(count_tokens, running_text(passages))),
        digest=digest.hexdigest()[:24],
    )


def _fitting(
    changes: Sequence[Change], passages: Sequence[Passage], room: int
) -> Iterator[tuple[Change, list[Passage]]]:
    unsent = {each.passage_id: each for each in passages}
    for change in changes:
        ids = [side.passage_id for side in (change.before, change.after) if side]
        sources = [unsent.pop(each) for each in ids if each in unsent]
        room -= sum(len(each.model_dump_json()) for each in [change, *sources]) // 4
        if room < 0 and change is not changes[0]:
            return
        yield change, sources


def _not_indexed(library: Library, filters: Filters) -> list[str]:
    paths = list(dict.fromkeys(each.path for each in library.skipped))
    return list(compress(paths, unread_in_scope(paths, filters)))

"""The tools for whole documents. Their docstrings go into a small model's prompt, so they are short."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from ..access.principal import may_read_all
from ..errors import InputError
from ..filters import Filters, Permitted
from ..library import Library
from ..search.documents import contents, listing, matches
from ..search.sql.query import QueryResult, TableQueries
from .arguments import Offset, PageLimit
from .each_document import each_document_tools

Document = Annotated[str, Field(description="The document's name.", max_length=1000)]
Search = Annotated[str | None, Field(description="Part of a name or title.", max_length=500)]
Order = Annotated[listing.Order, Field(description="By name or by date.")]
Section = Annotated[str | None, Field(description="A heading.", max_length=500)]
Page = Annotated[int | None, Field(description="A page or slide number.")]
Text = Annotated[str, Field(description="Plain text, not a pattern.", max_length=1000)]
MatchCase = Annotated[bool, Field(description="Tell capitals from small letters.")]
WholeWords = Annotated[bool, Field(description="Not inside longer words.")]
Sql = Annotated[str | None, Field(description="DuckDB's SQL.", max_length=10_000)]
Sheet = Annotated[str | None, Field(description="The sheet or table, if there are several.", max_length=500)]


def document_tools(library: Library) -> list[Callable[..., Any]]:
    tables = TableQueries(library.current, library.original)

    async def list_documents(
        search: Search = None,
        sort: Order = "name",
        offset: Offset = 0,
        limit: PageLimit = 50,
        *,
        filters: Filters,
    ) -> listing.DocumentList:
        """List documents with their titles, dates and fields: to see what there is, or which is latest."""
        return await asyncio.to_thread(
            lambda: listing.list_documents(library.current(), search, sort, offset, limit, filters=filters)
        )

    async def read_document(
        document: Document,
        section: Section = None,
        page: Page = None,
        offset: Offset = 0,
        limit: PageLimit = 8,
        *,
        filters: Filters,
    ) -> contents.DocumentPart:
        """Read a document in order: its outline and start, a `section` by its heading, or a `page`."""

        def read() -> contents.DocumentPart:
            # Within the scope, or a passage's entities would have names that only other documents give.
            index, fate = library.current().within(filters), library.fate(document)
            # Nor may a user learn that there was a document under a name that they could not read.
            rights = filters.rights if isinstance(filters, Permitted) else ()
            if fate.state == "renamed" and all(may_read_all(each, [document]) for each in rights):
                # An error here would give away a new name that is out of scope.
                with suppress(InputError):
                    part = contents.read_document(
                        index, fate.name, section, page, offset, limit, filters=filters
                    )
                    if part.document.name == fate.name:  # Not another folder's file of that name.
                        return part.model_copy(update={"renamed_from": document})
            return contents.read_document(index, document, section, page, offset, limit, filters=filters)

        return await asyncio.to_thread(read)

    async def find_text(
        text: Text,
        match_case: MatchCase = False,
        whole_words: WholeWords = False,
        offset: Offset = 0,
        limit: PageLimit = 30,
        *,
        filters: Filters,
    ) -> matches.Matches:
        """Find the lines with a word, phrase or identifier, with complete counts for each document."""
        return await asyncio.to_thread(
            lambda: matches.find_text(
                library.current(), text, match_case, whole_words, offset, limit, filters=filters
            )
        )

    async def query_table(
        document: Document,
        sql: Sql = None,
        table: Sheet = None,
        offset: Offset = 0,
        *,
        filters: Filters,
    ) -> QueryResult:
        """Sum, count or sort a file's table by one SELECT from `t`. With no `sql`, see its columns."""
        return await tables.query(document, sql, table, offset, filters)

    return [list_documents, read_document, find_text, query_table, *each_document_tools(library)]

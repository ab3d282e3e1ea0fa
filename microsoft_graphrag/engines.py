"""`--engine graphrag`: GraphRAG's own local, global, DRIFT and basic search, with our citations."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..errors import InputError
from ..evidence import SearchResult, SearchType
from ..index.snapshot import Index
from ..index.store import Store
from ..models.chat.factory import check_model
from ..search.question import check_question
from ..settings import Settings
from .loops import background_loop

if TYPE_CHECKING:
    from .upstream.searches import Searches

DEFAULT_LEVEL = 2
DEFAULT_RESPONSE_TYPE = "Multiple Paragraphs"


class _Library(Protocol):
    store: Store

    def current(self) -> Index: ...


class GraphRagEngines:
    """Engines are built on first use, and again when the library has a new index."""

    def __init__(self, library: _Library, settings: Settings) -> None:
        if not settings.model:
            raise InputError(
                "GraphRAG's engines need a model. Name one with --model, or leave out --engine graphrag."
            )
        check_model(settings.model, settings)
        self._library = library
        self._settings = settings
        self._built: tuple[str, Searches] | None = None

    async def search(
        self,
        query: str,
        search_type: SearchType,
        community_level: int | None = None,
        response_type: str = DEFAULT_RESPONSE_TYPE,
    ) -> SearchResult:
        """Calls that failed are in `context.failures`. If they left no answer, it raises GraphcrewError."""
        check_question(query)
        level = DEFAULT_LEVEL if community_level is None else community_level
        if level < 0:
            raise InputError("community_level is negative. Use 0 for the broadest communities, or more.")

        async def run() -> SearchResult:
            return await self._searches().search(query, search_type, level, response_type)

        # GraphRAG builds a context without yielding, and scribbles on shared records while it does.
        # So all searches share one loop, which is never the caller's.
        loop = background_loop("graphrag-engines")
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))

    def _searches(self) -> "Searches":
        index = self._library.current()
        state = index.meta.content_mark
        if self._built is None or self._built[0] != state:
            from .export import as_tables
            from .upstream.searches import Searches

            origin = index.meta.origin
            claims = Path(origin.sources[0], "covariates.parquet") if origin.method == "foreign" else None
            self._built = (
                state,
                Searches(
                    as_tables(self._library.store, index),
                    claims,
                    self._library.store.model_cache,
                    self._settings,
                ),
            )
        return self._built[1]

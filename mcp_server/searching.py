"""One search, by the engine that the settings name."""

import asyncio
from typing import TYPE_CHECKING

from ..answers.writing import within
from ..errors import InputError
from ..evidence import SearchResult, SearchType
from ..knowledge.library import Library
from ..knowledge.retrieval.local import local_search
from ..knowledge.retrieval.question import check_question
from ..knowledge.retrieval.themes import EVIDENCE_TOKENS, global_search
from ..settings import Settings
from .answering import DEFAULT_RESPONSE, Answerer

if TYPE_CHECKING:
    from ..knowledge.graphrag.engines import GraphRagEngines

EVIDENCE = "evidence"
OWN_SEARCHES = ("local", "global")
LOCAL_PASSAGES = 8
MAX_PASSAGES = 1000
MAX_EVIDENCE_TOKENS = 500_000


class Searcher:
    def __init__(self, library: Library, settings: Settings) -> None:
        self._library = library
        self._answerer = Answerer(settings)
        self._graphrag: GraphRagEngines | None = None
        if settings.engine == "graphrag":
            from ..knowledge.graphrag import engines

            self._graphrag = engines.GraphRagEngines(library, settings)

    async def search(
        self,
        query: str,
        search_type: SearchType,
        community_level: int | None,
        response_type: str,
        limit: int | None,
        max_tokens: int | None,
    ) -> SearchResult:
        check_question(query)
        evidence_only = response_type.strip().lower() == EVIDENCE
        form = DEFAULT_RESPONSE if evidence_only else response_type.strip() or DEFAULT_RESPONSE
        if self._graphrag:
            # GraphRAG's engines find their evidence by writing an answer, so it is always returned.
            return await self._graphrag.search(query, search_type, community_level, form)
        if search_type not in OWN_SEARCHES:
            raise InputError(
                f"The {search_type} search is GraphRAG's own. Use --engine graphrag, or local or global."
            )
        result = await asyncio.to_thread(
            self._evidence, query, search_type, community_level, limit, max_tokens
        )
        return result if evidence_only else await self._answerer.answer(result, form)

    def _evidence(
        self,
        query: str,
        search_type: SearchType,
        level: int | None,
        limit: int | None,
        max_tokens: int | None,
    ) -> SearchResult:
        index = self._library.current()
        if search_type == "global":
            return global_search(index, query, level, max_tokens or EVIDENCE_TOKENS, limit)
        result = local_search(index, query, limit or LOCAL_PASSAGES)
        if max_tokens:
            result.sources = within(result.sources, max_tokens)
        return result

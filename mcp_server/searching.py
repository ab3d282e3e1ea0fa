"""One search, by the engine that the settings name."""

from typing import TYPE_CHECKING

from ..access.principal import Forbidden, current_user
from ..answers.context import fit
from ..errors import InputError
from ..evidence import SearchResult, SearchType
from ..filters import Filters, Permitted
from ..library import Library
from ..models.encoders.transformer import in_model_thread
from ..search.local import local_search
from ..search.question import check_question
from ..search.themes.overview import EVIDENCE_TOKENS, global_search
from ..settings import Settings
from .answering import DEFAULT_RESPONSE, Answerer

if TYPE_CHECKING:
    from ..microsoft_graphrag.engines import GraphRagEngines

EVIDENCE = "evidence"
OWN_SEARCHES = ("local", "global")
LOCAL_PASSAGES = 8
MAX_PASSAGES = 1000
MAX_EVIDENCE_TOKENS = 500_000

_WEAKER = "The search was weaker than usual. An admin who asks the same is told why."


class Searcher:
    def __init__(self, library: Library, settings: Settings) -> None:
        self._library, self._settings = library, settings
        self._answerer = Answerer(settings)
        self._quoter = Answerer(settings.model_copy(update={"model": None}))
        self._graphrag: GraphRagEngines | None = None
        if settings.engine == "graphrag":
            from ..microsoft_graphrag import engines

            self._graphrag = engines.GraphRagEngines(library, settings)

    async def search(
        self,
        query: str,
        search_type: SearchType,
        community_level: int | None,
        response_type: str,
        limit: int | None,
        max_tokens: int | None,
        filters: Filters | None = None,
    ) -> SearchResult:
        check_question(query)
        evidence_only = response_type.strip().lower() == EVIDENCE
        form = DEFAULT_RESPONSE if evidence_only else response_type.strip() or DEFAULT_RESPONSE
        has_budget = (user := current_user()) is not None and user.daily_tokens is not None
        if self._graphrag:
            if isinstance(filters, Permitted) or has_budget:
                raise Forbidden(
                    "GraphRAG's engines cannot keep to a user's rights or daily budget. "
                    "Ask the server's owner to drop --engine graphrag."
                )
            if filters:
                raise InputError("GraphRAG's engines cannot keep to a filter. Drop it, or --engine graphrag.")
            # GraphRAG's engines find their evidence by writing an answer, so it is always returned.
            return await self._graphrag.search(query, search_type, community_level, form)
        if search_type not in OWN_SEARCHES:
            raise InputError(
                f"The {search_type} search is GraphRAG's own. Use --engine graphrag, or local or global."
            )
        result = await in_model_thread(
            lambda: self._evidence(query, search_type, community_level, limit, max_tokens, filters)
        )
        # Only a run's tokens are counted against a budget.
        answerer = self._quoter if has_budget else self._answerer
        return result if evidence_only else await answerer.answer(result, form)

    def _evidence(
        self,
        query: str,
        search_type: SearchType,
        level: int | None,
        limit: int | None,
        max_tokens: int | None,
        filters: Filters | None,
    ) -> SearchResult:
        if search_type == "global":
            index = self._library.current()
            return global_search(index, query, level, max_tokens or EVIDENCE_TOKENS, limit, filters=filters)
        reranker, notices = self._library.prepare_question(query, filters)
        index, vectors = self._library.current(), self._library.vectors
        result = local_search(
            index, query, limit or LOCAL_PASSAGES, filters=filters, vectors=vectors, reranker=reranker
        )
        if notices := list(filter(None, [*notices, vectors.failure])):
            # They give the index's path, and tell of all its documents.
            result.context.notices += [_WEAKER] if isinstance(filters, Permitted) else notices
        if max_tokens:
            fitted = fit(result.sources, max_tokens)
            result.context.complete &= fitted == result.sources
            result.sources = fitted
        return result

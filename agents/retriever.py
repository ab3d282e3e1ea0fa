"""A knowledge base in LangChain's shapes: a retriever, and tools for anyone's agent."""

import warnings
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import ConfigDict, Field

from ..answers.context import quoted
from ..clients.knowledge import KnowledgeClient
from ..errors import InputError
from ..evidence import Passage, SearchResult
from ..filters import Filters
from .blocking import wait_for
from .checks import check_count, unknown
from .langchain_documents import as_document
from .step import current_step
from .tool_runs import SEARCH_TOOLS, within_scope
from .tool_specs import knowledge_spec
from .toolbox import facts_of

DEFAULT_PASSAGES = 8
TOOLS = ("local_search", "global_search", "list_documents", "read_document", "find_text", "query_table")

# The server's own speak of a written answer, which these tools leave to their caller.
_DESCRIPTIONS = {
    "local_search": "Find the passages that answer a question about particular people, things or facts.",
    "global_search": "Find passages on the main themes of all the documents, for an overview.",
}
_OVERVIEW_TOKENS = 4_000


def filters_from(given: dict[str, Any]) -> Filters:
    for name in given.keys() - Filters.model_fields.keys():
        raise unknown("filter", name, Filters.model_fields)
    return Filters.of(**given)


async def find(client: KnowledgeClient, query: str, k: int, filters: Filters) -> SearchResult:
    check_count("k", k)
    if not isinstance(query, str):
        raise InputError(f"The query is a {type(query).__name__}. Give the question as one string.")
    result = await client.search(query, "local", limit=k, filters=_in_run(filters))
    return result if result.answer else result.model_copy(update={"sources": result.sources[:k]})


class KnowledgeRetriever(BaseRetriever):
    """`invoke` also takes `k` and the filters, which replace the retriever's own. None leaves them."""

    model_config = ConfigDict(extra="forbid")

    client: KnowledgeClient = Field(exclude=True, repr=False)
    k: int = DEFAULT_PASSAGES
    filters: Filters = Filters()

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return wait_for(self._find(query, **options))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await self._find(query, **options)

    async def _find(
        self, query: str, k: int | None = None, verbose: bool = False, **filters: Any
    ) -> list[Document]:
        """`verbose` is LangChain's, which passes it on."""
        scope = Filters.of(**self.filters.arguments() | filters_from(filters).arguments())
        k = self.k if k is None else k
        result = await find(self.client, query, k, scope)
        if not result.sources:  # A list has no place for the reason, such as a filter that matches nothing.
            for notice in result.context.notices:
                warnings.warn(notice, stacklevel=1)
        return [as_document(passage) for passage in result.sources[:k]]


def as_tool(client: KnowledgeClient, served: BaseTool, scope: Filters) -> BaseTool:
    """The model reads passages under their documents' names. The artifact has them as `Document`s."""
    name, shown = served.name, knowledge_spec(served, scope)["function"]

    async def acall(**arguments: Any) -> tuple[str, list[Document]]:
        bound = _in_run(scope)
        if name in SEARCH_TOOLS:
            arguments["response_type"] = "evidence"
        if name == "global_search":
            arguments["max_tokens"] = _OVERVIEW_TOKENS
        try:
            result = await client.call(name, within_scope(bound, arguments))
        except InputError as error:
            raise ToolException(str(error)) from None
        passages = [Passage(**source) for source in result.get("sources", [])]
        # With no numbers: those of one call would mean other passages in the next.
        texts = [quoted(0, passage).replace("[0] ", "", 1) for passage in passages]
        text = "\n".join(filter(None, [facts_of(result), *texts]))
        return text or "No passages were found.", [as_document(passage) for passage in passages]

    def call(**arguments: Any) -> tuple[str, list[Document]]:
        return wait_for(acall(**arguments))

    return StructuredTool(
        name=name,
        description=_DESCRIPTIONS.get(name) or shown["description"],
        args_schema=shown["parameters"],
        func=call,
        coroutine=acall,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


def _in_run(own: Filters) -> Filters:
    """Inside one of our runs, its scope holds as well. Neither may widen the other."""
    if not (step := current_step.get()) or not (run := step.scope.filters):
        return own
    both = Filters.of(**within_scope(run, own.arguments()))
    if own.documents not in ([], both.documents) or any(both.where.get(k) != v for k, v in own.where.items()):
        raise InputError(f"This search has a scope ({own}), and the run has another ({run}). Drop one.")
    return both

"""`KnowledgeBase`: an index for a program to search and add to, with no workflow and no chat model."""

import datetime
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool
from typing_extensions import TypedDict

from .agents.blocking import wait_for
from .agents.checks import check_count, unknown
from .agents.retriever import DEFAULT_PASSAGES, TOOLS, KnowledgeRetriever, as_tool, filters_from, find
from .agents.services import Model, Progress, Services
from .clients.knowledge import KnowledgeClient
from .errors import InputError
from .evidence import DocumentInfo, SearchResult
from .filters import Filters
from .settings import SOURCE_FIELDS, Settings

if TYPE_CHECKING:
    from .library import Library

Place = str | os.PathLike[str]

_FIXED_WHEN_OPENED = (
    *SOURCE_FIELDS,
    "include",
    "exclude",
    "ignore",
    "engine",
    "embedder",
    "reranker",
    "mcp_timeout",
)


class FilterOptions(TypedDict, total=False):
    """Which documents a search may draw on."""

    documents: str | Sequence[str] | None
    where: Mapping[str, Any] | None
    since: str | datetime.date | None
    until: str | datetime.date | None


class KnowledgeBase:
    """Opens `docs` after updating their index, or an `index`, which is made if it is new, or an `mcp_url`.

    With none of them it starts empty, in a temporary folder that goes when it does. Other keywords are
    settings. Any thread and any event loop may use it, and it needs no closing.
    """

    def __init__(
        self,
        docs: Place | Iterable[Place | Document] | None = None,
        *,
        index: Place | None = None,
        mcp_url: str | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        is_many = isinstance(docs, Iterable) and not isinstance(docs, str | Document)
        given: list[Any] = [] if docs is None else list(docs) if is_many else [docs]  # type: ignore[arg-type]
        if mcp_url and (given or index):
            raise InputError("With mcp_url, the server chooses the documents. Leave out docs and index.")
        if settings.get("watch"):
            raise InputError("watch is for servers. Run `graphcrew mcp --watch`, and give its mcp_url.")
        paths = [each for each in given if not isinstance(each, Document)]
        if any(isinstance(each, str) and "\n" in each for each in paths):
            raise InputError("A string among docs is a path. For text, give Document(text).")
        in_memory = [each for each in given if isinstance(each, Document)]
        folder = None
        if index is None and not mcp_url and (in_memory or not paths):
            index = folder = tempfile.mkdtemp(prefix="graphcrew-")
        self._given = {"docs": paths, "index": index, "mcp_url": mcp_url, **settings}
        self._settings = Settings.load(**self._given)
        self._client, self._progress = KnowledgeClient(self._settings, progress), progress
        if folder:
            # By the client's life, since a retriever or a workflow may outlive this object.
            weakref.finalize(self._client, shutil.rmtree, folder, ignore_errors=True)
        if mcp_url:
            wait_for(self._client.connect())
        else:
            from .library import open_library
            from .mcp_server.server import create_server

            self._client.library = open_library(self._settings, progress, allow_empty=True)
            self._client.server = create_server(self._settings, self._client.library)
        if in_memory:
            self.add_documents(in_memory)

    @property
    def notices(self) -> list[str]:
        """Lines about the index that its user should see, such as files that were skipped."""
        return self._client.notices

    def search(self, query: str, k: int = DEFAULT_PASSAGES, **filters: Unpack[FilterOptions]) -> SearchResult:
        """The best `k` passages are its `sources`. It calls no chat model."""
        return wait_for(self.asearch(query, k, **filters))

    async def asearch(
        self, query: str, k: int = DEFAULT_PASSAGES, **filters: Unpack[FilterOptions]
    ) -> SearchResult:
        return await find(self._client, query, k, filters_from({**filters}))

    def as_retriever(
        self, k: int = DEFAULT_PASSAGES, *, name: str | None = None, **filters: Unpack[FilterOptions]
    ) -> BaseRetriever:
        """Each `Document` is a passage, with its document's name as `source`."""
        check_count("k", k)
        return KnowledgeRetriever(client=self._client, k=k, name=name, filters=filters_from({**filters}))

    def as_tools(self, only: Sequence[str] = TOOLS, **filters: Unpack[FilterOptions]) -> list[BaseTool]:
        """LangChain tools, blocking and async. A model can narrow the filters, and never widen them."""
        scope = filters_from({**filters})
        served = {tool.name: tool for tool in wait_for(self._client.tools())}
        names = [only] if isinstance(only, str) else only
        for name in set(names) - served.keys():
            raise unknown("tool", name, served)
        return [as_tool(self._client, served[name], scope) for name in names]

    def documents(self, **filters: Unpack[FilterOptions]) -> list[DocumentInfo]:
        """Each document's name, title, date and fields."""
        scope = filters_from({**filters})
        if self._client.library is None:
            return wait_for(self._listed_remotely(scope))
        catalog = self._client.library.current().catalog
        chosen = catalog.select(scope)
        return [catalog.info(number) for number in catalog.order.tolist() if chosen is None or chosen[number]]

    def add_documents(self, documents: Iterable[Document]) -> list[str]:
        """Returns their names: each one's `source`, or else its id. It replaces any document of that name.

        Those of one name in one call, such as a loader's pages, are the parts of one document, unless their
        metadata differ. Further pages or rows of a source, added later, join those that it has.
        """
        given = [documents] if isinstance(documents, Document | str) else list(documents)
        for each in given:
            if not isinstance(each, Document):
                raise InputError(
                    f"A {type(each).__name__} cannot be added. Give LangChain documents, such as "
                    'Document("text", metadata={"source": "memo"}).'
                )
        named = [
            (str(each.metadata.get("source") or each.id or ""), each.page_content, each.metadata)
            for each in given
        ]
        # A loader gives such a document for a scan or an empty file, and the rest are still wanted.
        with_text = {name for name, text, _ in named if text.strip()}
        kept, blank = [], []
        for name, text, metadata in named:
            if text.strip() or (name and name in with_text):
                kept.append((name, text, metadata))
            else:
                blank.append(name or "one with no name")
        if blank:
            warnings.warn(f"With no text, so not added: {', '.join(dict.fromkeys(blank))}.", stacklevel=2)
        return self._library.add_documents(kept, self._progress)

    def delete(self, names: Place | Iterable[Place]) -> list[str]:
        """Delete documents that were added. Returns the names deleted, and warns of the others."""
        given = [names] if isinstance(names, str | os.PathLike) else names
        return self._library.delete(map(str, given), self._progress)

    def services(self, model: Model | None, flags: Mapping[str, Any]) -> Services:
        """What a workflow runs on: this index as it is open, and these settings over its own."""
        given = {name: value for name, value in flags.items() if value is not None}
        settings = Settings.load(**self._given | given)
        for name in given.keys() & set(_FIXED_WHEN_OPENED):
            if getattr(settings, name) != getattr(self._settings, name):
                raise InputError(
                    f"The KnowledgeBase is already open. Give {name} to it, not to the workflow."
                )
        services = Services(settings, model)
        services.knowledge = self._client
        return services

    @property
    def _library(self) -> "Library":
        if self._client.library is None:
            raise InputError(
                "An MCP server's documents cannot be changed from here. Open its index= instead."
            )
        return self._client.library

    async def _listed_remotely(self, scope: Filters) -> list[DocumentInfo]:
        listed: list[DocumentInfo] = []
        offset: int | None = 0
        while offset is not None:
            page = await self._client.call(
                "list_documents", {"offset": offset, "limit": 1000, **scope.arguments()}
            )
            listed += map(DocumentInfo.model_validate, page["documents"])
            offset = page["next_offset"]
        return listed

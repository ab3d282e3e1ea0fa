"""GraphRAG's search engines over one index, each made by its own factory and kept."""

import asyncio
from collections.abc import Callable
from copy import copy
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from graphrag.config.models.graph_rag_config import GraphRagConfig
from graphrag.query import factory, indexer_adapters
from graphrag.query.structured_search.drift_search import primer
from graphrag.query.structured_search.drift_search import search as drift
from graphrag_llm.completion import register_completion
from graphrag_llm.embedding import register_embedding
from graphrag_vectors import VectorStoreDocument, VectorStoreSearchResult

from ...errors import InputError
from ...evidence import SearchType
from ...models.encoders.static import embed
from ...settings import Settings
from ..tables import Tables
from ..vectors import Vectors, embedded_texts, stored_vectors
from .adapters import Ask, Completion

_OURS = "graphcrew"
Embed = Callable[[list[str]], Vectors]


class _Embedding:
    """The part of `LLMEmbedding` that the engines use."""

    def __init__(self, embed: Embed, **_: Any) -> None:
        self._embed = embed

    def embedding(self, input: list[str]) -> Any:
        return SimpleNamespace(first_embedding=self._embed(input)[0].tolist())


class _VectorStore:
    """The part of `VectorStore` that the engines use: an exact search, in memory."""

    def __init__(self, ids: list[str], vectors: Vectors) -> None:
        self._ids, self._vectors = ids, vectors

    def similarity_search_by_text(
        self, text: str, text_embedder: Callable[[str], list[float]], k: int
    ) -> list[VectorStoreSearchResult]:
        scores = self._vectors @ np.array(text_embedder(text), np.float32)
        return [
            VectorStoreSearchResult(VectorStoreDocument(self._ids[row], None), float(scores[row]))
            for row in np.argsort(-scores, kind="stable")[:k]
        ]


register_completion(_OURS, Completion)  # type: ignore[arg-type]
register_embedding(_OURS, _Embedding)  # type: ignore[arg-type]
# DRIFT draws progress bars on standard error, and has no option against it.
for module in (drift, primer):
    vars(module)["tqdm_asyncio"] = SimpleNamespace(gather=lambda *calls, leave: asyncio.gather(*calls))


class Engines:
    """`embed_named` embeds with the named model. It is used only if a build stored that model's vectors."""

    def __init__(
        self,
        tables: Tables,
        claims: pd.DataFrame | None,
        model_cache: Path,
        settings: Settings,
        ask: Ask,
        embed_named: Embed,
    ) -> None:
        self._tables, self._claims = tables, claims
        self._texts = embedded_texts(tables)
        self._stored: dict[str, Any] = {}
        if settings.embedding_model:
            for name, texts in self._texts.items():
                self._stored[name] = stored_vectors(texts, settings.embedding_model, model_cache)
        if any(vectors is None for vectors in self._stored.values()):
            self._stored = {}
        self._config = engine_config(settings, ask, embed_named if self._stored else embed)
        self._deepest = max(tables.communities["level"].to_pylist(), default=0)
        self._engine = cache(self._build)
        self._vectors = cache(self._embed_table)

    def for_one_search(self, search_type: SearchType, level: int, response_type: str, callbacks: Any) -> Any:
        """A light copy of the kept engine, so that searches share no state."""
        engine = copy(self._engine(search_type, 0 if search_type == "basic" else min(level, self._deepest)))
        if search_type == "drift":
            # A DRIFT engine that is used again goes on with its first question.
            builder = copy(engine.context_builder)
            builder.response_type = response_type
            return drift.DRIFTSearch(engine.model, builder, engine.tokenizer, callbacks=[callbacks])
        engine.response_type, engine.callbacks = response_type, [callbacks]
        return engine

    def _build(self, search_type: SearchType, level: int) -> Any:
        shared: dict[str, Any] = {"config": self._config, "response_type": ""}
        if search_type == "basic":
            return factory.get_basic_search_engine(self._text_units, self._store("text_units"), **shared)

        communities, reports = (
            self._tables.communities.to_pandas(),
            self._tables.community_reports.to_pandas(),
        )
        if reports.empty:
            raise InputError(
                f"GraphRAG's {search_type} search needs communities, and this index has none. "
                "Leave out --engine graphrag, or use its basic search."
            )
        shared["reports"] = indexer_adapters.read_indexer_reports(reports, communities, level)
        shared["entities"] = indexer_adapters.read_indexer_entities(
            self._tables.entities.to_pandas(), communities, level
        )
        if search_type == "global":
            known = indexer_adapters.read_indexer_communities(communities, reports)
            return factory.get_global_search_engine(communities=known, **shared)

        shared["text_units"] = self._text_units
        shared["relationships"] = self._relationships
        shared["description_embedding_store"] = self._store("entities")
        if search_type == "local":
            claims = [] if self._claims is None else indexer_adapters.read_indexer_covariates(self._claims)
            return factory.get_local_search_engine(covariates={"claims": claims}, **shared)

        vectors = dict(zip(reports["id"], self._vectors("community_reports").tolist(), strict=True))
        for report in shared["reports"]:
            report.full_content_embedding = vectors[report.id]
        return factory.get_drift_search_engine(**shared)

    @cached_property
    def _text_units(self) -> list[Any]:
        return indexer_adapters.read_indexer_text_units(self._tables.text_units.to_pandas())

    @cached_property
    def _relationships(self) -> list[Any]:
        return indexer_adapters.read_indexer_relationships(self._tables.relationships.to_pandas())

    def _store(self, table: str) -> Any:
        return _VectorStore(getattr(self._tables, table)["id"].to_pylist(), self._vectors(table))

    def _embed_table(self, table: str) -> Vectors:
        return self._stored[table] if self._stored else embed(self._texts[table])


def engine_config(settings: Settings, ask: Ask, embed_query: Embed) -> GraphRagConfig:
    """GraphRAG's defaults, within our settings' context window."""
    model = {"type": _OURS, "model_provider": _OURS, "model": _OURS, "metrics": None}
    window = {"max_context_tokens": settings.context_tokens}
    return GraphRagConfig.model_validate(
        {
            "completion_models": {"default_completion_model": model | {"ask": ask}},
            "embedding_models": {"default_embedding_model": model | {"embed": embed_query}},
            "concurrent_requests": settings.model_concurrency,
            "local_search": window,
            "basic_search": window,
            "global_search": window | {"data_max_tokens": settings.context_tokens},
            "drift_search": {"local_search_max_data_tokens": settings.context_tokens},
        }
    )

"""One search by a GraphRAG engine, watched so that its costs, sources and swallowed failures are known."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import pandas as pd
from graphrag.callbacks.noop_query_callbacks import NoopQueryCallbacks
from graphrag.query.llm.text_utils import try_parse_json_object

from ...errors import GraphcrewError
from ...evidence import SearchContext, SearchResult, SearchType
from ...settings import Settings
from ..meter import CallFailed, Clients, Messages, Meter
from ..references import Records
from ..tables import Tables
from ..vectors import Vectors
from .engines import Engines


class _Watch(NoopQueryCallbacks):
    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.calls = 0
        self.causes: Counter[str] = Counter()
        self.shown: dict[int, None] = {}

    def on_context(self, context: Any) -> None:
        sources = context.get("sources")
        if sources is not None and "id" in sources:
            self.shown |= dict.fromkeys(map(int, sources["id"]))

    @property
    def failures(self) -> list[str]:
        return [
            f"{count} of {self.calls} model calls failed. {cause}" for cause, count in self.causes.items()
        ]


# The engines are shared, so their model learns from this which search is calling.
_watch: ContextVar[_Watch] = ContextVar("watch")


class Searches:
    def __init__(
        self, tables: Tables, claims_file: Path | None, model_cache: Path, settings: Settings
    ) -> None:
        claims = pd.read_parquet(claims_file) if claims_file and claims_file.is_file() else None
        self._settings = settings
        self._clients = Clients(settings)
        self._records = Records(tables, [] if claims is None else claims.to_dict("records"))
        self._engines = Engines(tables, claims, model_cache, settings, self._ask, self._embed)
        self._threads = ThreadPoolExecutor(settings.model_concurrency, "graphrag-calls")

    async def search(
        self, query: str, search_type: SearchType, level: int, response_type: str
    ) -> SearchResult:
        watch = _Watch(Meter(self._settings, clients=self._clients))
        _watch.set(watch)
        engine = self._engines.for_one_search(search_type, level, response_type, watch)
        try:
            # As in GraphRAG's API. `search()` swallows errors, and the basic engine's never awaits its model.
            answer = "".join([piece async for piece in engine.stream_search(query)])
            if watch.meter.stopped:
                raise watch.meter.stopped
        except GraphcrewError:
            raise
        except Exception as error:
            cause = str(error) or type(error).__name__
            raise GraphcrewError(f"GraphRAG's {search_type} search failed. {cause}") from error
        finally:
            watch.meter.stop(GraphcrewError("The search has ended."))
        if not answer.strip() or 0 < watch.calls == watch.causes.total():
            cause = " ".join(watch.failures) or "The model's reply was empty."
            raise GraphcrewError(f"GraphRAG's {search_type} search failed. {cause}")

        resolved = self._records.resolve(answer, watch.shown)
        failures = watch.failures
        if resolved.unknown:
            failures.append(f"The answer cited records that it was not given: {', '.join(resolved.unknown)}.")
        return SearchResult(
            query=query,
            search_type=search_type,
            answer=resolved.text,
            sources=resolved.sources,
            context=SearchContext(failures=failures),
            usage=watch.meter.usage,
        )

    async def _ask(self, messages: Messages, form: dict[str, Any] | None) -> str:
        watch = _watch.get()
        watch.calls += 1
        try:
            loop = asyncio.get_running_loop()
            reply = await loop.run_in_executor(self._threads, watch.meter.complete, messages, form)
        except CallFailed as error:
            watch.causes[str(error)] += 1
            raise
        if form == {"type": "json_object"} and not _is_step_result(reply):
            watch.causes["The reply was not the JSON that was asked for."] += 1
            return "{}"
        return reply

    def _embed(self, texts: list[str]) -> Vectors:
        return _watch.get().meter.embed(texts)


def _is_step_result(reply: str) -> bool:
    """Whether GraphRAG can read the reply to a map step or a DRIFT step. It takes any other for "no data"."""
    parsed = try_parse_json_object(reply, verbose=False)[1]
    return isinstance(parsed, dict) and ("points" in parsed or "response" in parsed)

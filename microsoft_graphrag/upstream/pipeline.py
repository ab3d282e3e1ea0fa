"""GraphRAG's standard steps in order, over our passages.

Its own runner is not used: it hides failed calls, numbers rows anew on each run, and chunks the text itself.
"""

from collections.abc import Sequence
from math import ceil

from graphrag.config.defaults import graphrag_config_defaults as defaults

from ...errors import GraphcrewError
from ...index.records import Document, Progress
from ...settings import Settings
from ..cache import PaidCache
from ..chunks import Chunk, chunks_of
from ..costs import BuildReport, Estimate, Step
from ..meter import Meter
from ..tables import Tables
from ..vectors import embedded_texts
from .adapters import TOKENIZER
from .calls import Calls
from .communities import find_communities, was_clustered
from .extraction import SUMMARY_TOKENS, Graph, describe, extract_graph, gleanings
from .output import output_tables
from .reports import PROMPT_TOKENS, write_reports

# Round figures for work that cannot be counted before a model has read the text.
_REPLY_TOKENS: dict[Step, int] = {"extraction": 400, "summary": SUMMARY_TOKENS, "report": 700, "embedding": 0}
_TEXT_TOKENS_FOR_A_SUMMARY, _SUMMARY_PROMPT_TOKENS = 500, 400
_TEXT_TOKENS_FOR_A_REPORT, _REPORT_CONTEXT_TOKENS = 500, 1_000
_TEXT_TOKENS_FOR_AN_EMBEDDING, _EMBEDDING_TOKENS = 1_000, 3_000


def build(
    documents: Sequence[Document], settings: Settings, cache: PaidCache, cap: int | None, progress: Progress
) -> tuple[Tables, BuildReport]:
    meter = Meter(settings, cap)
    calls = Calls(settings, cache, meter, progress)
    graph = extract_graph(_chunks(documents, settings), calls)
    if not graph.entities:
        cause = f"Failed calls: {len(calls.failures)}. {calls.failures[0]}" if calls.failures else ""
        raise GraphcrewError(
            f"The model found no entities. {cause or 'Try another model, or --method fast.'}"
        )
    tables = _finish(documents, graph, calls)
    failures = sorted(calls.failures, key=lambda failure: (failure.step, failure.name))
    return tables, BuildReport(usage=meter.usage, cached_calls=calls.cached, failures=failures)


def rehearse(documents: Sequence[Document], settings: Settings, cache: PaidCache) -> Estimate:
    """Run the build as far as the cache goes, count the calls that it lacks, and guess what follows them."""
    calls, chunks = Calls(settings, cache, meter=None), _chunks(documents, settings)
    graph = extract_graph(chunks, calls)
    prompts, unread = calls.unpaid, _tokens_in(graph.unread)
    if graph.unread:
        # A first look's reply is about as long as its text, and a second look is sent that reply again.
        first_looks = prompts["extraction"][: len(graph.unread)]
        prompts["extraction"] += [size + unread // len(first_looks) for size in first_looks] * gleanings(
            settings
        )
        text = unread if was_clustered(cache) else _tokens_in(chunks)
        prompts["summary"] += [_SUMMARY_PROMPT_TOKENS] * (text // _TEXT_TOKENS_FOR_A_SUMMARY)
        prompts["report"] += [PROMPT_TOKENS + _REPORT_CONTEXT_TOKENS] * ceil(text / _TEXT_TOKENS_FOR_A_REPORT)
        if settings.embedding_model:
            prompts["embedding"] += [_EMBEDDING_TOKENS] * ceil(text / _TEXT_TOKENS_FOR_AN_EMBEDDING)
    else:
        _finish(documents, graph, calls)
    passages = sum(len(document.units) for document in documents)
    return Estimate(
        passages=passages,
        cached_passages=passages - sum(len(chunk.units) for chunk in graph.unread),
        model_calls=sum(map(len, prompts.values())),
        input_tokens=sum(map(sum, prompts.values())),
        output_tokens=unread + sum(len(sizes) * _REPLY_TOKENS[step] for step, sizes in prompts.items()),
    )


def _tokens_in(chunks: Sequence[Chunk]) -> int:
    return sum(TOKENIZER.num_tokens(chunk.text) for chunk in chunks)


def _chunks(documents: Sequence[Document], settings: Settings) -> list[Chunk]:
    tokens = min(defaults.chunking.size, settings.context_tokens // 5)
    return [chunk for document in documents for chunk in chunks_of(document, tokens, TOKENIZER.num_tokens)]


def _finish(documents: Sequence[Document], graph: Graph, calls: Calls) -> Tables:
    describe(graph, calls)
    communities = find_communities(graph, calls.cache)
    tables = output_tables(documents, graph, communities, write_reports(communities, graph, calls))
    if calls.settings.embedding_model:
        calls.embed([text for texts in embedded_texts(tables).values() for text in texts])
    return tables

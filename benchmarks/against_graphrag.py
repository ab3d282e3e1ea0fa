"""Our search against GraphRAG's on the same tables.

Local search is timed on a graph of over 100,000 entities, with a model that replies at once. Global search
is counted on the index of A Christmas Carol that GraphRAG's own tests use.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import harness
from peers import graphcrew_model

from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.library import open_library
from graphcrew.microsoft_graphrag.export import as_tables
from graphcrew.microsoft_graphrag.upstream.engines import engine_config
from graphcrew.microsoft_graphrag.vectors import embedded_texts
from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.models.encoders.static import DIMENSIONS, embed
from graphcrew.search.local import local_search
from graphcrew.settings import Settings

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.commands import graphcrew_json
from support.graphrag_model import graphrag_model
from support.graphrag_project import run_python, write_project
from support.scripted import ScriptedServer

CORPORA = ("hotpotqa", "2wiki", "musique")
LEVEL = 2
THEME_QUESTION = "What are the main themes of this story?"


async def instant_model(messages, response_format):
    return "An answer."


async def timed(search, questions):
    """Median wall and CPU seconds."""
    times = []
    for question in questions:
        wall, cpu = time.perf_counter(), time.process_time()
        assert await search(question)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return tuple(map(statistics.median, zip(*times, strict=True)))


def graphrag_searches(tables, settings, scratch):
    """`api.local_search`, and the engine that it builds, kept. Both search GraphRAG's LanceDB store."""
    from graphrag import api
    from graphrag.query import factory, indexer_adapters
    from graphrag.utils.api import get_embedding_store
    from graphrag_vectors import VectorStoreDocument

    config = engine_config(settings, instant_model, embed)
    config.reporting.base_dir = str(scratch / "logs")
    config.vector_store.db_uri = str(scratch / "lancedb")
    config.vector_store.index_schema["entity_description"].vector_size = DIMENSIONS
    store = get_embedding_store(config.vector_store, "entity_description")
    store.create_index()
    vectors = embed(embedded_texts(tables)["entities"])
    store.load_documents(list(map(VectorStoreDocument, tables.entities["id"].to_pylist(), vectors)))

    names = ("entities", "communities", "community_reports", "text_units", "relationships")
    frames = {name: getattr(tables, name).to_pandas() for name in names}
    engine = factory.get_local_search_engine(
        config,
        indexer_adapters.read_indexer_reports(frames["community_reports"], frames["communities"], LEVEL),
        indexer_adapters.read_indexer_text_units(frames["text_units"]),
        indexer_adapters.read_indexer_entities(frames["entities"], frames["communities"], LEVEL),
        indexer_adapters.read_indexer_relationships(frames["relationships"]),
        covariates={},
        response_type="One Line",
        description_embedding_store=store,
    )

    async def through_api(question):
        options = {"covariates": None, "community_level": LEVEL, "response_type": "One Line"}
        return (await api.local_search(config, **frames, **options, query=question))[0]

    async def reused(question):
        return (await engine.search(question)).response

    return through_api, reused


async def compare_local(data, scratch, index, with_vectors):
    (scratch / "docs").mkdir()
    for name in CORPORA:
        (scratch / "docs" / f"{name}.jsonl").write_bytes((data / name / "corpus.jsonl").read_bytes())
    env = {} if with_vectors else {"GRAPHCREW_EMBEDDER": "none"}
    built = graphcrew_json("index", scratch / "docs", "--index", index, env=env, timeout=7200)
    questions = [row["question"] for row in harness.read_rows(data / CORPORA[0] / "questions.jsonl")[:20]]
    questions, others = questions[:10], questions[10:]  # The reranker remembers a question's scores.
    settings = Settings(index=index, home=scratch / "home")
    library, client = open_library(settings), KnowledgeClient(settings)
    through_api, reused = graphrag_searches(as_tables(library.store, library.current()), settings, scratch)

    async def ours(question):
        models = {"vectors": library.vectors, "reranker": load_reranker(settings)}
        return local_search(library.current(), question, **models).sources

    async def with_no_model(question):
        return local_search(library.current(), question).sources

    async def over_mcp(question):
        return (await client.search(question, "local")).sources

    times = {
        "graphcrew `local_search`": await timed(ours, questions),
        "graphcrew, as an MCP tool call in memory": await timed(over_mcp, others),
        "graphcrew, with no model": await timed(with_no_model, questions),
        "GraphRAG, engine reused": await timed(reused, questions),
        "GraphRAG `api.local_search`": await timed(through_api, questions[:3]),
    }
    (direct, _), (tool, _), *_ = times.values()
    print(f"{built['entities']:,} entities, {built['relationships']:,} relationships\n")
    print("| local search | median ms | CPU ms | times our search | times our tool call |")
    print("|---|--:|--:|--:|--:|")
    for name, (wall, cpu) in times.items():
        print(
            f"| {name} | {wall * 1000:,.1f} | {cpu * 1000:,.1f} | {wall / direct:,.1f} | {wall / tool:,.1f} |"
        )


def compare_global(data, scratch):
    carol = data / "graphrag-indexes" / "v3-carol"
    print("\n| global search | model calls | prompt tokens |\n|---|--:|--:|")

    def report(name, server):
        tokens = sum(request.prompt_tokens for request in server.requests)
        print(f"| {name} | {len(server.requests)} | {tokens:,} |")

    with ScriptedServer(graphcrew_model) as server:
        env = server.env | {"GRAPHCREW_HOME": str(scratch / "home")}
        graphcrew_json("ask", THEME_QUESTION, "--index", carol, "--model", "scripted", env=env)
        report("`graphcrew ask`", server)
    with ScriptedServer(graphrag_model) as server:
        write_project(scratch / "project", server)
        (scratch / "project" / "output").mkdir()
        for table in carol.glob("*.parquet"):
            (scratch / "project" / "output" / table.name).write_bytes(table.read_bytes())
        run_python(
            "-m", "graphrag", "query", THEME_QUESTION, "--root", scratch / "project", "--method", "global"
        )
        report("`graphrag query --method global`", server)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--no-vectors", action="store_true", help="embed nothing, which saves 15 CPU minutes")
    parser.add_argument("--index", type=Path, help="keep the large index and its vectors in this folder")
    given = parser.parse_args()
    data = given.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        index = (given.index or Path(scratch, "index")).resolve()
        asyncio.run(compare_local(data, Path(scratch), index, not given.no_vectors))
        compare_global(data, Path(scratch))


if __name__ == "__main__":
    main()

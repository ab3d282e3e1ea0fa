"""GraphRAG itself, with none of our code, on our tables: the steps in docs/graphrag.md."""

import json
from pathlib import Path

from graphcrew.lifecycle.build import build_index
from graphcrew.settings import Settings
from support.commands import graphcrew_json
from support.graphrag_model import graphrag_model
from support.graphrag_project import run_python, write_project
from support.scripted import ScriptedServer

QUERIES = """
import asyncio, json, os, sys, tracemalloc
from pathlib import Path
import pandas as pd
from graphrag import api
from graphrag.config.load_config import load_config

tracemalloc.start = int  # GraphRAG would trace every allocation, which takes a minute.

async def ask(project):
    config = load_config(project)
    assert not any(run.error for run in await api.build_index(config))
    def tables(*names):
        return {name: pd.read_parquet(project / "output" / f"{name}.parquet") for name in names}
    question = {"config": config, "query": "Who repairs ships at Grey Dock?", "response_type": "One Line"}
    graph = question | tables("entities", "communities", "community_reports") | {"community_level": 2}
    whole = graph | tables("text_units", "relationships")
    return {
        "local": (await api.local_search(**whole, covariates=None))[0],
        "global": (await api.global_search(**graph, dynamic_community_selection=False))[0],
        "drift": (await api.drift_search(**whole))[0],
        "basic": (await api.basic_search(**question, **tables("text_units")))[0],
    }

print(json.dumps([asyncio.run(ask(Path(project))) for project in sys.argv[1:]]), flush=True)
os._exit(0)  # LanceDB's threads sometimes abort a Python that is shutting down.
"""


def test_its_query_api_runs_on_the_tables_of_both_methods(tmp_path):
    Path("docs").mkdir()
    Path("docs/dock.md").write_text("Otto Lind repairs ships at Grey Dock. Grey Dock belongs to North Ferry.")
    projects = [tmp_path / "fast", tmp_path / "standard"]

    with ScriptedServer(graphrag_model) as server:
        for project in projects:
            index = project / "ours"
            address = server.env["OPENAI_BASE_URL"]
            settings = Settings.load(docs="docs", index=index, model="scripted", openai_base_url=address)
            build_index(settings, method=project.name)
            write_project(project, server, workflows=["generate_text_embeddings"])
            graphcrew_json("export", project / "output", "--format", "graphrag", "--index", index)
        printed = run_python("-c", QUERIES, *projects)

    for answers in json.loads(printed.splitlines()[-1]):
        assert answers["local"].startswith("Otto Lind repairs ships at Grey Dock")
        assert answers["basic"] == answers["local"]
        assert answers["global"].startswith("A theme [Data: Reports (")
        assert answers["drift"] == "Found [Data: Sources (0)]."

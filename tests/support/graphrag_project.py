"""A GraphRAG project whose models are a `ScriptedServer`."""

import os
import subprocess
import sys

import yaml


def write_project(folder, server, **more):
    """GraphRAG's default settings, apart from the models and the length of their vectors."""
    model = {
        "model_provider": "openai",
        "api_base": server.env["OPENAI_BASE_URL"],
        "api_key": server.env["OPENAI_API_KEY"],
    }
    settings = {
        "completion_models": {"default_completion_model": model | {"model": "scripted"}},
        "embedding_models": {"default_embedding_model": model | {"model": "scripted-vectors"}},
        "vector_store": {"vector_size": 64},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings | more))


def run_python(*arguments):
    """GraphRAG patches asyncio and changes the working folder, so it gets a process of its own."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout

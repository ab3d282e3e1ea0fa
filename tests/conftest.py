import os
import tempfile

import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import settings

from graphcrew.lifecycle.build import build_index
from graphcrew.settings import DEFAULT_EMBEDDER, DEFAULT_ENTITY_MODEL, DEFAULT_RERANKER, Settings
from support.places import EXAMPLE_DOCS, NO_SKIPS, require

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


NO_MODELS = {"GRAPHCREW_EMBEDDER": "none", "GRAPHCREW_RERANKER": "none", "GRAPHCREW_ENTITY_MODEL": "none"}


def pytest_configure(config):
    os.environ.update(NO_MODELS)  # For fixtures that outlive a test.
    # Many container images turn bytecode files off. The tests start dozens of processes, each of which would
    # then compile every library again, so they share a cache that is thrown away afterwards.
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["PYTHONPYCACHEPREFIX"] = cache.name


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not NO_SKIPS:
        pytest.skip("slow: set GRAPHCREWTEST_NO_SKIPS=1 to run it")


@pytest.fixture(autouse=True)
def clean_place(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with none of the developer's settings or keys."""
    for name in list(os.environ):
        if name.startswith(("GRAPHCREW_", "OPENAI_", "AZURE_OPENAI_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    for name, value in NO_MODELS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def search_models(monkeypatch):
    """The default embedder and reranker, which a test goes without unless it asks for them here."""
    for name in (DEFAULT_EMBEDDER, DEFAULT_RERANKER):
        cached = try_to_load_from_cache(name, "model.safetensors")
        require(cached or NO_SKIPS, f"needs {name}, which the first `graphcrew ask` downloads")
    for name in ("GRAPHCREW_EMBEDDER", "GRAPHCREW_RERANKER"):
        monkeypatch.delenv(name)


@pytest.fixture
def entity_model(monkeypatch):
    """The default model of names, likewise."""
    cached = try_to_load_from_cache(DEFAULT_ENTITY_MODEL, "model.safetensors")
    require(cached or NO_SKIPS, f"needs {DEFAULT_ENTITY_MODEL}, which `graphcrew index` downloads")
    monkeypatch.delenv("GRAPHCREW_ENTITY_MODEL")


@pytest.fixture(scope="session")
def example_index(tmp_path_factory):
    """An index of the bundled example, for tests that only read it."""
    home = tmp_path_factory.mktemp("example")
    build_index(Settings(home=home, docs=EXAMPLE_DOCS, index=home / "index", model=None, _env_file=None))
    return home / "index"

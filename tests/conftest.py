import os
import tempfile

import pytest
from hypothesis import settings

from graphcrew.knowledge.build import build_index
from graphcrew.settings import Settings
from support.places import EXAMPLE_DOCS, NO_SKIPS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_configure(config):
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
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def example_index(tmp_path_factory):
    """An index of the bundled example, for tests that only read it."""
    home = tmp_path_factory.mktemp("example")
    build_index(Settings(home=home, docs=EXAMPLE_DOCS, index=home / "index", model=None, _env_file=None))
    return home / "index"

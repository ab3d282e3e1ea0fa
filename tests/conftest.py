import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def clean_place(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with none of the developer's settings or keys."""
    for name in list(os.environ):
        if name.startswith(("GRAPHCREW_", "OPENAI_", "AZURE_OPENAI_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

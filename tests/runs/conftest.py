import shutil
import uuid
from importlib.util import find_spec

import pytest

from support import infrastructure
from support.durable import Script
from support.mcp_servers import mcp_in_thread
from support.places import require
from support.scripted import ScriptedServer


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def model(script, monkeypatch):
    """The scripted server, as the model of every run in this test and in the processes that it starts."""
    with ScriptedServer(script) as server:
        settings = {"GRAPHCREW_MODEL": "scripted", "GRAPHCREW_MODEL_RETRIES": "1"}
        for name, value in (server.env | settings).items():
            monkeypatch.setenv(name, value)
        yield server
        script.release()


@pytest.fixture
def knowledge(example_index, monkeypatch):
    with mcp_in_thread(example_index) as url:
        monkeypatch.setenv("GRAPHCREW_MCP_URL", url)
        yield url


@pytest.fixture(scope="session")
def postgres_server():
    require(
        shutil.which("initdb") and find_spec("psycopg"), "needs PostgreSQL on PATH and the postgres extra"
    )
    with infrastructure.postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    monkeypatch.setenv("GRAPHCREW_DATABASE_URL", url := postgres_server.new_database())
    return url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request):
    """Runs the test on each store."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def temporal_server():
    require(shutil.which("temporal") and find_spec("temporalio"), "needs temporal on PATH and its extra")
    with infrastructure.temporal() as address:
        yield address


@pytest.fixture
def temporal(temporal_server, postgres, monkeypatch):
    """Temporal's address, with a database and a queue of this test's own."""
    monkeypatch.setenv("GRAPHCREW_TEMPORAL_QUEUE", uuid.uuid4().hex)
    return temporal_server

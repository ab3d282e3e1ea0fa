import shutil
from importlib.util import find_spec

import pytest

from support.infrastructure import postgres
from support.places import require


@pytest.fixture(scope="session")
def index_server():
    require(shutil.which("initdb") and find_spec("psycopg"), "needs PostgreSQL and the postgres extra")
    with postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_place(request, tmp_path):
    """Gives a new folder, or a new database, each time."""
    if request.param == "postgresql":
        return request.getfixturevalue("index_server").new_database
    numbers = iter(range(10**6))
    return lambda: str(tmp_path / f"index-{next(numbers)}")


@pytest.fixture
def place(new_place):
    return new_place()

import pytest

from graphcrew.library import open_library
from graphcrew.settings import Settings
from support.files import write_files


@pytest.fixture(scope="session")
def index_of(tmp_path_factory):
    """Indexes the files given as {name: text}."""

    def build(files):
        home = tmp_path_factory.mktemp("folder")
        return open_library(
            Settings.load(docs=write_files(home / "docs", files), home=home / "home")
        ).current()

    return build

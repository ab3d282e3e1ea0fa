"""Where things are, and what to do when an optional one is missing."""

import os
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE_DOCS = ROOT / "examples" / "docs"
NO_SKIPS = bool(os.environ.get("GRAPHCREWTEST_NO_SKIPS"))


def require(present, reason):
    """Skip a test that lacks something optional. In CI nothing is optional."""
    if not present:
        (pytest.fail if NO_SKIPS else pytest.skip)(reason)


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    require(path.exists(), f"needs the public data set ../shared/data/{name}")
    return path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]

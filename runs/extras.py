"""What to say when an optional part of graphcrew is not installed."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into the command that mends it."""
    try:
        yield
    except ImportError as error:
        requirement = shlex.quote(_requirement(extra))
        raise InputError(
            f"This needs graphcrew's {extra} extra ({error.name or error} is missing). "
            f"Install it with `pip install {requirement}`, or in a clone with `uv sync --extra {extra}`."
        ) from None


def _requirement(extra: str) -> str:
    """Names the place that this copy came from: the name alone would fetch whatever an index holds."""
    from importlib.metadata import distribution

    project = Path(__file__).resolve().parents[1]
    if (project / "pyproject.toml").is_file():
        return f"{project}[{extra}]"
    if not (origin := json.loads(distribution("graphcrew").read_text("direct_url.json") or "{}")):
        return f"graphcrew[{extra}]"
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f"graphcrew[{extra}] @ {url}"

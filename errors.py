"""Errors meant for people: each message is one line that names the cause and the fix."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path


class GraphcrewError(Exception):
    """A failure that is shown without a traceback. The command line exits with 1."""


class InputError(GraphcrewError, ValueError):
    """Bad input or settings, which no retry can mend. The command line exits with 2."""


class UnreachableError(GraphcrewError, ConnectionError):
    """A server did not answer. It may come back, so the work is worth retrying."""


def root_cause(error: BaseException) -> BaseException:
    """The first real error inside nested exception groups, as task groups raise them."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def install_command(extra: str) -> str:
    """What adds an extra to this environment. It names the packages: an index's "graphcrew" is not ours."""
    python = sys.executable
    installer = (
        [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "-p", python]
    )
    return shlex.join([*installer, *_requirements(extra)])


def _requirements(extra: str) -> list[str]:
    import tomllib
    from importlib.metadata import requires

    if (project := Path(__file__).with_name("pyproject.toml")).is_file():
        listed = tomllib.loads(project.read_text("utf-8"))["project"]["optional-dependencies"].get(extra, [])
    else:
        listed = [line.partition(";")[0] for line in requires("graphcrew") or () if f'== "{extra}"' in line]
    found: list[str] = []
    for requirement in listed:
        ours = re.fullmatch(r"graphcrew\[(\w+)]", requirement)
        found += _requirements(ours[1]) if ours else [requirement]
    return found

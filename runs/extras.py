"""What to say when an optional part of graphcrew is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError, install_command


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into the command that mends it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"This needs graphcrew's {extra} extra ({error.name or error} is missing). "
            f"Install it: {install_command(extra)}"
        ) from None

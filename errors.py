"""Errors meant for people: each message is one line that names the cause and the fix."""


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

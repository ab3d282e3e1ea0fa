"""Real processes that start at once: they are forked from a server that has imported the libraries."""

import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

PATIENCE = 240  # Seconds. Only a test that has already failed waits so long.

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *(
            f"graphcrew.{name}"
            for name in ("cli.running", "cli.rendering", "graphs.crew_file", "runs.worker")
        ),
        *("langchain_openai", "openai.resources.chat", "pytest", "psycopg", "temporalio.worker"),
    ]
)


class Forked:
    """Calls a function of an importable module, which may be async. Leaving the `with` kills it."""

    def __init__(self, function, *arguments, env=None):
        self._folder = tempfile.TemporaryDirectory()
        given = (function, arguments, {**os.environ, **(env or {})}, self._folder.name)
        for name in ("stdout", "stderr"):
            Path(self._folder.name, name).touch()
        self._process = _context.Process(target=_enter, args=given)
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        print(self.stderr, end="", file=sys.stderr)
        self._folder.cleanup()

    @property
    def stdout(self):
        return Path(self._folder.name, "stdout").read_text(encoding="utf-8")

    @property
    def stderr(self):
        return Path(self._folder.name, "stderr").read_text(encoding="utf-8")

    @property
    def exit_code(self):
        return self._process.exitcode

    def send(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()

    async def ended(self):
        await until(lambda: self.exit_code is not None)
        return self.exit_code

    async def says(self, words):
        await until(lambda: words in self.stderr or self.exit_code is not None)
        assert words in self.stderr, self.stderr


def command(*arguments, env=None):
    """The command line, in a process of its own."""
    return Forked(_command, *map(str, arguments), env=env)


async def finished(*arguments, env=None):
    """A command's exit code, standard output and standard error."""
    with command(*arguments, env=env) as process:
        return await process.ended(), process.stdout, process.stderr


async def until(condition):
    """The first true value of a function, which may be async."""
    deadline = time.monotonic() + PATIENCE
    while True:
        value = condition()
        if value := await value if asyncio.iscoroutine(value) else value:
            return value
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.05)


def _command(*arguments):
    from graphcrew.cli.main import main

    sys.argv = ["graphcrew", *arguments]
    main()


def _enter(function, arguments, env, folder):
    os.environ.clear()
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    for descriptor, name in enumerate(("stdout", "stderr"), 1):
        os.dup2(os.open(Path(folder, name), os.O_WRONLY), descriptor)
    if asyncio.iscoroutine(work := function(*arguments)):
        asyncio.run(work)

"""A real PostgreSQL and a real Temporal development server, from PATH, on free loopback ports."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from support.forked import PATIENCE
from support.places import free_port

_STARTS = 3  # Another process may take a free port first.


class Server:
    """`command` gives the command line for a port. `ready` is what the server prints once it answers."""

    def __init__(self, command, ready, folder, **options):
        self._command, self._ready, self._options = command, ready, options
        self._log = Path(folder, "log")
        self.port = None

    def __enter__(self):
        for _ in range(_STARTS):
            self.port = free_port()
            if self.start():
                return self
        raise AssertionError(self._log.read_text())

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        with self._log.open("w") as log:
            command = [str(word) for word in self._command(self.port)]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        deadline = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            if self._ready in self._log.read_text():
                return True
            time.sleep(0.05)
        self.stop()
        return False

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)  # For both, the quickest end that leaves no child.
        self._process.wait()


class Postgres(Server):
    def new_database(self):
        """The address of an empty database."""
        import psycopg

        name, server = f"runs_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextmanager
def postgres(*, fsync=False):
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": {**os.environ, "LC_ALL": "C"}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        initdb = ["initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)

        def command(port):
            return ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", f"--fsync={fsync}"]

        with Postgres(command, "ready to accept connections", folder, **options) as server:
            yield server


@contextmanager
def temporal():
    """Yields its address."""

    def command(port):
        return ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]

    env = {**os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with tempfile.TemporaryDirectory() as folder, Server(command, "Server:", folder, env=env) as server:
        yield f"127.0.0.1:{server.port}"

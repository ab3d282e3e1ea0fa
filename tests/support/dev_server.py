"""`langgraph dev` on a copy of the project's langgraph.json, with no browser and no call home."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from langgraph_sdk import get_sync_client

from .places import ROOT, free_port


@contextmanager
def dev_server(folder, config="langgraph.json", env=None):
    """An SDK client of the server. `config` is a path in the project."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(ROOT / config, folder / config)
    address, log = f"http://127.0.0.1:{free_port()}", folder / "dev.log"
    program = shutil.which("langgraph", path=Path(sys.executable).parent)
    command = [
        program,
        "dev",
        "--config",
        config,
        "--no-browser",
        "--no-reload",
        "--port",
        address.split(":")[2],
    ]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GRAPHCREW_", "LANGSMITH_"))}
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=inherited | quiet | (env or {}), stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while not _is_up(address):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.2)
        yield get_sync_client(url=address, api_key=None)
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        server.kill()


def _is_up(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/ok").is_success
    return False

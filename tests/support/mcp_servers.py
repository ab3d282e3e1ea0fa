"""Our MCP server on loopback: in a thread, which is quick to start and stop, or as the real command."""

import subprocess
import threading
import time
from contextlib import contextmanager

import uvicorn

from graphcrew.mcp_server.server import create_server
from graphcrew.mcp_server.transport import address_of, http_app, listen
from graphcrew.settings import Settings
from support.commands import GRAPHCREW


@contextmanager
def serving(app, port=0):
    """Any ASGI app; yields its address."""
    listener = listen("127.0.0.1", port)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while not server.started:
        assert thread.is_alive()
        time.sleep(0.01)
    try:
        yield address_of(listener)
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def mcp_in_thread(index, port=0, **flags):
    settings = Settings.load(index=index, **flags)
    with serving(http_app(create_server(settings), settings, "127.0.0.1"), port) as address:
        yield f"{address}/mcp"


@contextmanager
def mcp_command(*arguments):
    """`graphcrew mcp` on a free port; yields the address that it prints."""
    command = [*GRAPHCREW, "mcp", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield next(line for line in process.stderr if line.startswith("Serving")).split()[3]
        finally:
            process.terminate()

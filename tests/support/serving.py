"""Servers for tests: `graphcrew serve` in a process of its own, or an app on the test's event loop."""

import asyncio
import json
import os
import re
import subprocess
import uuid
from contextlib import asynccontextmanager, contextmanager

import httpx
import uvicorn

from support.commands import GRAPHCREW

PATIENCE = 180  # Seconds. Only a test that has already failed waits so long.


@contextmanager
def served(*args, env=None):
    """The process, whose `url` is its address."""
    command = [*GRAPHCREW, "serve", "--port", "0", *map(str, args)]
    with subprocess.Popen(
        command, env={**os.environ, **(env or {})}, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            process.said = ""
            while not (found := re.search(r"Serving at (http://\S+)", process.said)):
                line = process.stderr.readline()
                assert line, process.said
                process.said += line
            process.url = found[1].rstrip("/")
            yield process
        finally:
            process.kill()


@asynccontextmanager
async def hosting(app):
    """The address of an ASGI app that answers on loopback."""
    from graphcrew.mcp_server.transport import address_of, listen

    listener = listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    running = asyncio.create_task(server.serve([listener]))
    try:
        while not (server.started or running.done()):
            await asyncio.sleep(0.005)
        yield address_of(listener)
    finally:
        server.should_exit = True
        await running


@asynccontextmanager
async def serving(*crews, **options):
    """A client of all that `graphcrew serve` answers. Its `url` is the server's address."""
    from graphcrew.server.app import create_app
    from graphcrew.server.dispatcher import Dispatcher

    async with (
        Dispatcher(crews, with_built_ins=True, **options) as dispatcher,
        hosting(create_app(dispatcher, "127.0.0.1")) as url,
        httpx.AsyncClient(base_url=url, timeout=PATIENCE, trust_env=False, verify=False) as client,
    ):
        client.url = url
        yield client


class Gate:
    """A model's script that holds each call until `open` is set."""

    def __init__(self, reply="Done."):
        self.reply = reply
        self.reached, self.open, self.abandoned = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def __call__(self, call):
        self.reached.set()
        try:
            await self.open.wait()
        except asyncio.CancelledError:
            self.abandoned.set()
            raise
        return self.reply


STREAM = {"Accept": "text/event-stream"}


async def frames(response):
    """The JSON of each server-sent event."""
    assert response.headers["content-type"].startswith("text/event-stream"), await response.aread()
    async for line in response.aiter_lines():
        if line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))


async def streamed(client, method, path, **options):
    async with client.stream(method, path, **{"headers": STREAM, **options}) as response:
        return [frame async for frame in frames(response)]


async def start_and_leave(client, **body):
    """Start a run, and hang up after its first event. Returns the run's id."""
    async with client.stream("POST", "/api/runs", json=body, headers=STREAM) as response:
        async for event in frames(response):
            return event["run_id"]
    raise AssertionError("The stream was empty.")


def rpc(method, **params):
    """The keywords of an A2A request. Methods of protocol 0.3 have a slash, and need no version header."""
    headers = {} if "/" in method else {"A2A-Version": "1.0"}
    return {"json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, "headers": headers}


def message(text, **fields):
    return {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": text}], **fields}


def old_message(text):
    """In the form of protocol 0.3."""
    return message(text) | {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}

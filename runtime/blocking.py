"""Async work for callers that block."""

import asyncio
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run async work from blocking code.

    `asyncio.run` would fail inside a notebook's loop, and would close the loop that a model's connections
    belong to, so all blocking callers share one loop in the background.
    """
    with _starting:
        loop = _background_loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()


_starting = threading.Lock()


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="graphcrew", daemon=True).start()
    return loop

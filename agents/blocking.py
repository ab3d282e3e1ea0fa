"""Async work for callers that block."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD = "graphcrew"


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run async work from blocking code.

    `asyncio.run` would fail inside a notebook's loop, and would close the loop that a model's connections
    belong to, so all blocking callers share one loop in the background.
    """
    if threading.current_thread().name == _THREAD:
        # An async tool may block, on the very loop that would do the work.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(contextvars.copy_context().run, lambda: asyncio.run(work)).result()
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
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop

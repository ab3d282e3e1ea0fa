"""Users' blocking tools and models, each call in a thread of its own.

The loop's own pool has a few threads only. Blocking calls there would queue, so that a parallel crew took
longer than its slowest agent, and a few that hang would starve the store and keep the process from ending.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from langchain_core.language_models import BaseChatModel, SimpleChatModel
from langchain_core.tools import BaseTool, StructuredTool, Tool

T = TypeVar("T")


def only_blocks(thing: object) -> bool:
    """Whether a tool or a model has no async or streaming form of its own."""
    if isinstance(thing, StructuredTool | Tool):
        return thing.coroutine is None
    if isinstance(thing, BaseTool):
        return _inherits(thing, BaseTool, "_arun", "ainvoke")
    base = SimpleChatModel if isinstance(thing, SimpleChatModel) else BaseChatModel
    return isinstance(thing, base) and _inherits(
        thing, base, "_agenerate", "_astream", "_stream", "ainvoke", "astream"
    )


async def in_own_thread(call: Callable[[], T]) -> T:
    """A caller that is cancelled stops waiting. The call cannot be stopped, and its result is dropped."""
    outcome: Future[T] = Future()

    def run() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            outcome.set_result(call())
        except StopIteration as error:  # An asyncio future cannot carry this one.
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _inherits(thing: object, base: type, *methods: str) -> bool:
    return all(getattr(type(thing), name) is getattr(base, name) for name in methods)

"""Saying how many documents a filter by date has left out for having none."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..filters import Filters
from ..library import Library


def noting_undated(library: Library, tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    @functools.wraps(tool)
    async def call(*, filters: Filters, **arguments: Any) -> Any:
        reply = await tool(**arguments, filters=filters)
        if (filters.since or filters.until) and (count := await asyncio.to_thread(_count, library, filters)):
            some = (
                "1 document has no date, and was"
                if count == 1
                else f"{count:,} documents have no date, and were"
            )
            getattr(reply, "context", reply).notices.append(
                f"{some} not searched. Drop the dates to include them."
            )
        return reply

    return call


def _count(library: Library, filters: Filters) -> int:
    catalog = library.current().catalog
    others = catalog.select(filters.model_copy(update={"since": None, "until": None}))
    undated = np.asarray(pc.equal(catalog.column("date"), ""))
    return int((undated if others is None else undated & others).sum())

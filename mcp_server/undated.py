"""Saying how many documents a filter by date has left out for having none."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..answers.policy import undated_notice, with_undated
from ..evidence import SearchResult
from ..filters import Filters
from ..library import Library


def noting_undated(library: Library, tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    @functools.wraps(tool)
    async def call(*, filters: Filters, **arguments: Any) -> Any:
        reply = await tool(**arguments, filters=filters)
        if (filters.since or filters.until) and (count := await asyncio.to_thread(_count, library, filters)):
            getattr(reply, "context", reply).notices.append(undated_notice(count))
            if isinstance(reply, SearchResult):
                reply.answer = with_undated(reply.answer, reply.context.notices)
        return reply

    return call


def _count(library: Library, filters: Filters) -> int:
    catalog = library.current().catalog
    others = catalog.select(filters.model_copy(update={"since": None, "until": None}))
    undated = np.asarray(pc.equal(catalog.column("date"), ""))
    return int((undated if others is None else undated & others).sum())

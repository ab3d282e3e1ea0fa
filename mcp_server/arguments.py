"""The arguments that tools share: scope and paging."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Annotated, Any

from pydantic import Field

from ..filters import Filters, Permitted, Rights

MAX_OFFSET = 10**7

# Those of the call in hand, which come with its transport. It has no default, so that no tool runs without.
call_rights = ContextVar[tuple[Rights, ...]]("graphcrew_call_rights")

Offset = Annotated[int, Field(description="Where to go on: a result's `next_offset`.", ge=0, le=MAX_OFFSET)]
PageLimit = Annotated[int, Field(description="The most to return.", ge=1, le=1000)]

_SCOPE = {
    "documents": Annotated[
        list[str] | str | None, Field(description="Only these files or folders, as in .gitignore.")
    ],
    "where": Annotated[dict[str, Any] | None, Field(description="Only documents with these field values.")],
    "since": Annotated[
        str | int | None, Field(description="Only documents from this date on: YYYY[-MM[-DD]].")
    ],
    "until": Annotated[str | int | None, Field(description="Only documents up to this date.")],
}


def scoped(tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """The tool with `documents`, `where`, `since` and `until` in place of its argument `filters`.

    The filters that it gets hold the caller's rights too.
    """

    @functools.wraps(tool)
    async def call(**arguments: Any) -> Any:
        # A model fills what it has no use for with blanks. But no `documents` must never mean all of them.
        documents = arguments.pop("documents")
        others = {name: arguments.pop(name) or None for name in _SCOPE if name != "documents"}
        filters = Filters.of(documents=documents, **others)
        if rights := call_rights.get():
            filters = Permitted(**filters.arguments(), rights=rights)
        return await tool(**arguments, filters=filters)

    signature = inspect.signature(tool)
    own = [parameter for name, parameter in signature.parameters.items() if name != "filters"]
    scope = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _SCOPE.items()
    ]
    call.__signature__ = signature.replace(parameters=own + scope)  # type: ignore[attr-defined]
    return call

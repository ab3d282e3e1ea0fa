"""The routes that correct entities. Their docstrings are the OpenAPI description."""

import asyncio
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Path
from pydantic import Field, computed_field

from ..access.principal import require_admin
from ..index.corrections import Action, Correction
from ..library import Library
from .routing import UNKNOWN, Body, Served, api_router, problems

_MOST_PLACES = 1_000


class CorrectionRequest(Body):
    action: Action
    name: str = Field(description="The entity. For a split with no `documents`, the alias to detach.")
    to: str = Field("", description="The entity to merge into, the new name, the type, or a split's name.")
    documents: list[str] = Field([], max_length=_MOST_PLACES, description="A split's files and folders.")


class Corrected(Correction):
    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """What it says, in words."""
        return str(self)


async def _library(served: Served) -> Library:
    """A correction holds for every user, and its refusals may name any document."""
    if served.uploads is None:
        raise HTTPException(
            HTTPStatus.FORBIDDEN, "Corrections are off. Start the server with --allow-uploads."
        )
    require_admin("correct entities")
    return await served.library("Correcting entities")


Correctable = Annotated[Library, Depends(_library)]

router = api_router()
_REFUSED = problems(forbidden="The server was started without --allow-uploads, or the caller is no admin.")


@router.get("/corrections", responses=_REFUSED)
async def list_corrections(library: Correctable) -> list[Corrected]:
    """The corrections in force, the earliest first."""
    return [Corrected(**dict(each)) for each in await asyncio.to_thread(lambda: library.corrections)]


@router.post("/corrections", status_code=HTTPStatus.CREATED, responses=_REFUSED)
async def correct_entity(body: CorrectionRequest, library: Correctable, served: Served) -> Corrected:
    """Merge, split, rename, retype or hide an entity, for every user."""
    made = await asyncio.to_thread(library.correct, body.action, body.name, body.to, body.documents)
    served.audit("corrected", correction=made.number)
    return Corrected(**dict(made))


@router.delete("/corrections/{number}", status_code=HTTPStatus.NO_CONTENT, responses=_REFUSED | UNKNOWN)
async def undo_correction(number: Annotated[int, Path(ge=1)], library: Correctable, served: Served) -> None:
    """Undo one correction. The others stay."""
    await asyncio.to_thread(library.undo_correction, number)
    served.audit("corrected", undone=number)

"""What the routes of the HTTP API share."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from ..agents.turn import MAX_TASK_CHARS
from ..filters import Filters
from .dispatcher import Dispatcher

Offset = Annotated[int, Query(ge=0, le=10**9)]


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause and the fix.")


class Body(BaseModel):
    """The folders, models and servers are the owner's to set, so no field names one."""

    # With any bound on a string, pydantic also refuses half a surrogate pair, which no store can hold.
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_TASK_CHARS)


class Scoped(Body):
    documents: list[str] | str | None = Field(None, description="Only these documents, as in .gitignore.")
    where: dict[str, str | int | float | bool | list[str | int | float | bool]] | None = Field(
        None, description="Only documents whose fields have these values."
    )
    since: str | int | None = Field(None, description="Only documents from this day, month or year on.")
    until: str | int | None = Field(None, description="Only documents up to this day, month or year.")

    @property
    def filters(self) -> Filters:
        return Filters.of(**self.model_dump(include=set(Filters.model_fields)))


async def _dispatcher(request: Request) -> Dispatcher:
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher


Served = Annotated[Dispatcher, Depends(_dispatcher)]


def problems(**descriptions: str) -> dict[int | str, dict[str, Any]]:
    return {
        HTTPStatus[name.upper()].value: {"model": Problem, "description": description}
        for name, description in descriptions.items()
    }


UNKNOWN = problems(not_found="There is none of that id or name.")


def api_router() -> APIRouter:
    return APIRouter(
        prefix="/api",
        responses=problems(unauthorized="The token is missing or wrong.", unprocessable_entity="Bad input."),
        generate_unique_id_function=lambda route: route.name,
    )

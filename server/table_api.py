"""The route that gives a survey's table as a file. Its docstring is the OpenAPI description."""

import asyncio
from typing import Literal

from fastapi import Response

from ..surveys.files import table_file
from .routing import UNKNOWN, Served, api_router

_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

router = api_router()


@router.get("/runs/{run_id}/table", response_class=Response, responses=UNKNOWN)
async def download_table(run_id: str, served: Served, format: Literal["csv", "xlsx"] = "csv") -> Response:
    """A survey's table, as `graphcrew extract --out` saves it."""
    data = await asyncio.to_thread(table_file, await served.runs.get(run_id), f".{format}")
    served.audit("read", run_id=run_id)
    headers = {"Content-Disposition": f'attachment; filename="survey.{format}"'}
    return Response(data, media_type=_MEDIA_TYPES[format], headers=headers)

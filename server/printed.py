"""A PDF's page as a picture, so that no script, link or form of the file reaches a browser."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, Field

from ..errors import InputError
from ..ingest.workers import Budget, LimitError, WorkerError, run_limited

_MAX_CHARS = 40_000
_SECONDS = 10

# Threads of its own to wait for the drawing in, so that slow pages hold up no other route.
DRAWING = ThreadPoolExecutor(8, "graphcrew-drawing")

Box = tuple[float, float, float, float]


class PrintedPage(BaseModel):
    page: int
    pages: int
    width: int
    height: int
    image: str = Field(description="A PNG, as a data URL.")
    marks: list[Box] = Field(description="Left, top, width and height, as fractions of the picture.")


def printed_page(data: bytes, number: int, quotes: Sequence[str], passage: str) -> PrintedPage:
    """Each page is drawn in a process of its own, under a limit."""
    from ..ingest.readers.pdf.drawing import draw_page

    if sum(map(len, [*quotes, passage])) > _MAX_CHARS:
        raise InputError(f"The quotes and their passage are over {_MAX_CHARS:,} characters. Send less.")
    budget = Budget(_SECONDS, Budget.for_file(len(data)).memory)
    try:
        pages, width, height, png, marks = run_limited(budget, draw_page, data, number, quotes, passage)
    except WorkerError as error:
        cause = f"takes {error}" if isinstance(error, LimitError) else "failed"
        raise InputError(f"Drawing this page {cause}. Download the file instead.") from None
    image = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return PrintedPage(page=number, pages=pages, width=width, height=height, image=image, marks=marks)

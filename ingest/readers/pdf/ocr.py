"""Scans and images, read by RapidOCR when the `ocr` extra is installed."""

import io
import math
import os
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from ....errors import install_command
from ...workers import uncounted
from ..contents import Contents, UnreadableError
from .cells import Cell, Page
from .layout import arrange
from .pages import excerpts_of
from .properties import describe

if TYPE_CHECKING:
    from PIL.Image import Image

# Every problem that installing the extra would solve holds this text.
EXTRA = "the ocr extra"
# The longer side in pixels. RapidOCR shrinks anything larger to this.
LONGEST_SIDE = 2000
# Processor time for drawing or unpacking a scanned page, which may take very little room in its file.
_SECONDS_FOR_A_PAGE = 2
_SMALLEST_SIDE = 16
_SURE = 0.85
_ENGINE_LOCK = threading.Lock()


class _Reading(NamedTuple):
    """Lines of text. The corners of their boxes run clockwise from the top left."""

    boxes: list[list[list[float]]]
    texts: list[str]
    confidence: float
    height: int

    @property
    def share_upended(self) -> float:
        tall = sum(math.dist(a, d) > 2 * math.dist(a, b) for a, b, _, d in self.boxes)
        return tall / max(1, len(self.boxes))

    @property
    def worth(self) -> float:
        return self.confidence * (1 - self.share_upended) * sum(map(len, self.texts))


def is_installed() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime"))


@cache
def install_hint() -> str:
    return f"{EXTRA}: {install_command('ocr')}"


def read_image(data: bytes) -> Contents:
    if not is_installed():
        raise UnreadableError(f"Reading text in a picture takes {install_hint()}")
    from PIL import Image, ImageOps, ImageSequence

    try:
        picture = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise UnreadableError("It has too many pixels. Scale it down.") from None
    pages = []
    with picture:
        # The frames of a TIFF are pages; those of other kinds are animation or previews.
        for number, frame in enumerate(
            ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture], 1
        ):
            upright = ImageOps.exif_transpose(frame).convert("RGBA")
            upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            paper = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
            pages.append(recognize(paper, number, paper.height))
    if not any(page.lines for page in pages):
        raise UnreadableError("OCR found no text in it.")
    return Contents([describe(excerpts_of(pages, {}), {}, pages[0])])


def recognize(picture: "Image", number: int, height: float) -> Page:
    """The page in a picture, scaled to be `height` high."""
    if min(picture.size) < _SMALLEST_SIDE:
        return Page(number, height, [])
    picture = picture.convert("RGB")
    found = _read(picture)
    if 2 * found.share_upended > 1 or (found.texts and found.confidence < _SURE):
        # A sheet may have been fed in sideways or upside down.
        turns = (90, 270) if 2 * found.share_upended > 1 else (180,)
        turned = [_read(picture.rotate(degrees, expand=True)) for degrees in turns]
        found = max([found, *turned], key=lambda reading: reading.worth)
    if not found.texts:
        return Page(number, height, [])
    scale = height / found.height
    boxes = [[[scale * x, scale * y] for x, y in box] for box in found.boxes]
    return Page(number, height, arrange(_cells(boxes, found.texts)))


def _read(picture: "Image") -> _Reading:
    with _ENGINE_LOCK, uncounted(_SECONDS_FOR_A_PAGE):
        found = _engine()(picture)
    if not getattr(found, "txts", None):
        return _Reading([], [], 0, picture.height)
    confidence = sum(found.scores) / len(found.scores)
    return _Reading(found.boxes.tolist(), list(found.txts), confidence, picture.height)


@cache
def _engine() -> Any:
    # The variable must be set before ONNX Runtime loads. Its older builds for Windows heed only the call.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import_module("onnxruntime").disable_telemetry_events()
    from rapidocr import RapidOCR

    # The step that looks for upside-down lines turns good ones over, which loses them.
    return RapidOCR(params={"Global.use_cls": False, "Global.log_level": "error"})


def _cells(boxes: list[list[list[float]]], texts: list[str]) -> list[Cell]:
    """The boxes row by row, with the page's slant taken out."""
    widest = sorted(boxes, key=lambda box: box[0][0] - box[1][0])[: len(boxes) // 3 + 1]
    slopes = sorted((b[1] - a[1]) / max(1, b[0] - a[0]) for a, b, _, _ in widest)
    slope = slopes[len(slopes) // 2]
    heights = [math.dist(box[0], box[3]) for box in boxes]
    usual = sorted(heights)[len(heights) // 2]
    cells = []
    for box, text, height in zip(boxes, texts, heights, strict=True):
        if text.strip():
            x, y = (sum(corner[axis] for corner in box) / 4 for axis in (0, 1))
            half = math.dist(box[0], box[1]) / 2
            # A box's height follows its letters' shapes, so only a large difference is one of type size.
            size = 0.85 * (height if height > 1.6 * usual else usual)
            x, y = x + slope * y, y - slope * x
            cells.append(Cell(" ".join(text.split()), x - half, x + half, y, size))
    rows: list[list[Cell]] = []
    for cell in sorted(cells, key=lambda cell: cell.y):
        if not rows or cell.y - rows[-1][0].y > 0.4 * usual:
            rows.append([])
        rows[-1].append(cell)
    return [cell for row in rows for cell in sorted(row, key=lambda cell: cell.left)]

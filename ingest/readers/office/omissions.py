"""What an Office or OpenDocument file holds that is not read."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..contents import HIDDEN_TEXT, LARGE_PICTURE_CM2, PICTURES
from .marks import hidden_runs, part
from .open_document import attributes, chart_of, hidden_spans

# Headers and slide masters, where logos are, are not among them.
_CONTENT = re.compile(r"content\.xml|word/document\.xml|(?:ppt/slides|xl/drawings)/[^/]+\.xml")
_HINT = re.compile(
    rb"[<:](?:pic|image|object|object-ole|oleObj|OLEObject|altChunk|annotation|vanish)\b|display=.none"
)
_EMU_IN_CM = 360_000
_CM = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72}
_LENGTH = re.compile(r"(\d+(?:\.\d+)?)(cm|mm|in|pt)")
_COMMENTS = "Left out its comments. Copy them into its text to have them read."
_OBJECTS = "Left out its embedded objects. Save them as files of their own."


def omissions(package: zipfile.ZipFile) -> tuple[str, ...]:
    names = package.namelist()
    parts = (name for name in filter(_CONTENT.fullmatch, names) if _HINT.search(package.read(name)))
    found = [problem for name in parts for problem in _in_part(part(package, name), package)]
    if any(name.startswith("xl/embeddings/") for name in names):
        found.append(_OBJECTS)
    if any(name.startswith("ppt/comments/") for name in names):
        found.append(_COMMENTS)
    return tuple(dict.fromkeys(found))


def _in_part(root: Any, package: zipfile.ZipFile) -> Iterator[str]:
    if hidden_runs(root) or hidden_spans(root):
        yield HIDDEN_TEXT
    if root.find(".//{*}altChunk") is not None:
        yield "Left out a file that was pasted in whole. Open the document in Word, and save it."
    if any(True for _ in root.iter("{*}OLEObject", "{*}oleObj", "{*}object-ole")):
        yield _OBJECTS
    if any(chart_of(each, partial(part, package)) is None for each in root.iterfind(".//{*}frame/{*}object")):
        yield "Left out its formulas or other objects. Save it in Microsoft Office's format."
    if root.find(".//{*}table-cell/{*}annotation") is not None:
        yield _COMMENTS
    if any(area >= LARGE_PICTURE_CM2 for area in _picture_areas(root)):
        yield PICTURES


def _picture_areas(root: Any) -> Iterator[float]:
    for picture in root.iter("{*}pic"):
        size = picture.find(".//{*}xfrm/{*}ext")
        # One with no size of its own fills a slide's placeholder, or a range of cells.
        yield LARGE_PICTURE_CM2 if size is None else int(size.get("cx")) * int(size.get("cy")) / _EMU_IN_CM**2
    for frame in root.iter("{*}frame"):
        # A table or an object has a picture of itself after it.
        if len(frame) and frame[0].tag.endswith("}image"):
            width, height = (_LENGTH.match(attributes(frame).get(side, "")) for side in ("width", "height"))
            if width and height:
                yield float(width[1]) * _CM[width[2]] * float(height[1]) * _CM[height[2]]

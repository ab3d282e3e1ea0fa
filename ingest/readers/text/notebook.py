"""Jupyter notebooks: their prose, their code, and what it printed."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..contents import Contents
from ..decoding import decode, normalize
from ..outline import fenced
from ..web.html import html_body
from .markdown import split_markdown

_CLASS_NAME = re.compile(r"<[\w.]+(?: object)?(?: at 0x\w+)?>")


def read_notebook(data: bytes) -> Contents:
    notebook = json.loads(decode(data))
    cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
    texts = ["\n\n".join(_blocks(cell)) + "\n\n" for cell in cells]
    starts = list(accumulate((text.count("\n") for text in texts), initial=1))
    return Contents([split_markdown("".join(texts), place=lambda line: f"cell {bisect_right(starts, line)}")])


def _blocks(cell: dict[str, Any]) -> Iterator[str]:
    if source := _joined(cell.get("source") or cell.get("input")):
        yield source if cell.get("cell_type") == "markdown" else fenced(source)
    for output in cell.get("outputs", ()):
        forms = output.get("data", {})
        if "ename" in output:
            yield f"Error:\n{fenced(_joined([output['ename'], ': ', output.get('evalue', '')]))}"
        # A picture's plain form is only the name of its class.
        elif not any(kind.startswith("image/") for kind in forms):
            text = _joined(output.get("text") or forms.get("text/markdown") or forms.get("text/plain"))
            # So is that of a web page, or of a table with styles.
            if "text/html" in forms and (not text or _CLASS_NAME.fullmatch(text)):
                text = "\n\n".join(
                    excerpt.text for excerpt in html_body(_joined(forms["text/html"])).excerpts
                )
            if text:
                yield f"Output:\n{fenced(text)}"


def _joined(lines: str | list[str] | None) -> str:
    return normalize("".join(lines or "")).strip("\n").rstrip()

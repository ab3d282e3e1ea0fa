"""OpenDocument's share of `office_marks`: what anydoc would pass over or run together."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from lxml import etree

from ..decoding import HEADER, HIDDEN_SLIDE, NOT_CALCULATED, SLIDE, TITLE, lowered, one_line, raised, struck
from .open_document_numbers import write_numbers
from .symbols import in_font

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"

# Gives the root of the package's part of that name.
Parts = Callable[[str], Any]


def attributes(element: Any) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def hidden_spans(root: Any) -> list[Any]:
    hiding = {name for name, look in _looks(root).items() if look.get("display") == "none"}
    return [span for span in root.iter("{*}span") if attributes(span).get("style-name") in hiding]


def chart_of(embedded: Any, part: Parts) -> Any:
    """The content of an embedded object, if it is a chart."""
    content = part(posixpath.normpath(f"{attributes(embedded).get('href', '?')}/content.xml"))
    return content.find("{*}body/{*}chart")


def mark_open_document(root: Any, part: Parts) -> None:
    looks = _looks(styles := part("styles.xml")) | _looks(root)
    # A sheet's charts only show its cells.
    for embedded in (
        root.findall(".//{*}frame/{*}object") if root.find("{*}body/{*}spreadsheet") is None else ()
    ):
        if (chart := chart_of(embedded, part)) is not None:
            _write_chart(chart, embedded.getparent())
    for span in hidden_spans(root):
        _replace(span, "")
    for span in root.iter("{*}span"):
        if span.text and (look := looks.get(attributes(span).get("style-name", ""))):
            span.text = _as_shown(span, look)
    for comment in list(root.iter("{*}annotation")):
        _move_comment(comment)
    for field in list(root.iter("{*}fieldmark")):
        _replace(field, _form_value(field))
    for number in list(root.iter("{*}page-number")):
        _replace(number, "")
    for frame in root.iterfind(f".//{_TEXT}p/{_DRAWING}*"):
        frame.tail = f" {frame.tail or ''}"  # Or the words in it would join those after it.
    write_numbers(root, styles)
    for paragraph in root.iter(f"{_TEXT}p"):
        if attributes(paragraph).get("style-name") == "Title":
            paragraph.text = TITLE + (paragraph.text or "")
    for row in root.iterfind(".//{*}text//{*}table-header-rows/{*}table-row"):
        if (first := row.find(".//{*}p")) is not None:
            first.text = HEADER + (first.text or "")
    for cell in root.iter("{*}table-cell"):
        if "formula" in (names := attributes(cell)) and "value-type" not in names and not len(cell):
            _add(cell, f"{_TEXT}p").text = NOT_CALCULATED
        elif names.get("value", "").startswith("-") and _is_unsigned(cell.find(f"{_TEXT}p")):
            figure = cell.find(f"{_TEXT}p")
            figure.text = f"-{figure.text or ''}"
    shows = root.iter("{*}drawing-page-properties")
    hiding = {
        attributes(s.getparent()).get("name") for s in shows if attributes(s).get("visibility") == "hidden"
    }
    # A page of its own, as anydoc puts a page's title before whatever else is on it.
    for page in root.findall(".//{*}presentation/{*}page"):
        page.addprevious(bound := etree.Element(page.tag))
        mark = HIDDEN_SLIDE if attributes(page).get("style-name") in hiding else SLIDE
        _add(bound, f"{_DRAWING}frame", f"{_DRAWING}text-box", f"{_TEXT}p").text = mark


def _is_unsigned(figure: Any) -> bool:
    """Whether a negative figure is marked only by its colour."""
    text = "" if figure is None else "".join(figure.itertext())
    return bool(re.search("[1-9]", text)) and not re.search("[-−–(▼]|[CD][Rr]", text)


def _write_chart(chart: Any, frame: Any) -> None:
    """Fill the frame with the chart's titles and the table of its figures."""
    frame[:] = []
    box = _add(frame, f"{_DRAWING}text-box")
    titles = (one_line(" ".join(title.itertext())) for title in chart.iter("{*}title", "{*}subtitle"))
    _add(box, f"{_TEXT}p").text = "; ".join(titles)
    for cell in chart.iter("{*}table-cell"):
        # It also holds the address of its source.
        cell[:] = [] if attributes(cell).get("value") == "NaN" else cell.findall(f"{_TEXT}p")
        cell.attrib.clear()
    for heading in chart.iter("{*}table-header-rows"):
        heading.tag = heading.tag.replace("header-", "")
    box.extend(chart.findall(".//{*}table"))


def _looks(root: Any) -> dict[str, dict[str, str]]:
    found = root.iter("{*}text-properties")
    return {attributes(look.getparent()).get("name", ""): attributes(look) for look in found}


def _as_shown(span: Any, look: dict[str, str]) -> str:
    text = in_font(span.text, look.get("font-name", "").rstrip("0123456789"))
    position = look.get("text-position", "")
    if re.match("super|[1-9]", position):
        text = raised(text)
    elif re.match("sub|-", position):
        before = span.getprevious()
        text = lowered(text, (span.getparent().text if before is None else before.tail or before.text) or "")
    # anydoc knows only the line's style, which Calc leaves out.
    has_line = look.get("text-line-through-type", "none") != "none"
    return struck(text) if has_line and "text-line-through-style" not in look else text


def _move_comment(comment: Any) -> None:
    words = one_line(" ".join("".join(line.itertext()) for line in comment.iter(f"{_TEXT}p")))
    note = f" [Comment by {comment.findtext('{*}creator') or 'a reader'}: {words}]"
    holder = next(comment.iterancestors(f"{_TEXT}p", f"{_TEXT}h"), comment.getparent())
    _replace(comment, "")
    if holder.tag == f"{_DRAWING}page":
        _add(holder, f"{_DRAWING}frame", f"{_DRAWING}text-box", f"{_TEXT}p").text = note
    elif holder.tag.startswith(_TEXT):
        _add(holder, f"{_TEXT}span").text = note


def _form_value(field: Any) -> str:
    given = [(found.get("name"), found.get("value", "")) for found in map(attributes, field)]
    if attributes(field).get("type", "").endswith("CHECKBOX"):
        return "[x]" if ("Checkbox_Checked", "true") in given else "[ ]"
    choices = [value for name, value in given if name == "Dropdown_ListEntry"]
    return "".join(choices[int(dict(given).get("Dropdown_Selected", 0)) :][:1])


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = f"{_TEXT}span", text


def _add(parent: Any, *tags: str) -> Any:
    for tag in tags:
        parent = etree.SubElement(parent, tag)
    return parent

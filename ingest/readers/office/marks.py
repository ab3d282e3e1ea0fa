"""What the libraries would pass over, written into a document's text before it is converted.

anydoc has no superscripts, comments or slide bounds, and does not tell a marked header from a guessed one.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from lxml import etree

from ..decoding import HEADER, HIDDEN_SLIDE, SLIDE, TITLE, lowered, one_line, raised, struck
from ..xml_tree import parse_xml
from .charts import mark_chart
from .open_document import mark_open_document
from .symbols import SYMBOL_FONTS, in_font, symbol

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OFF = ("0", "false", "off")
_WORD_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_DRAWING_PART = re.compile(r"ppt/(?:slides|notesSlides)/[^/]+\.xml")
_CHART_PART = re.compile(r"(?:word|ppt)/(?:slides/)?charts/chart[^/]*\.xml")
_CELL_PART = re.compile(r"xl/(?:sharedStrings|worksheets/[^/]+)\.xml")
_CELL_RUN = re.compile(rb"(<rPr>(?:\s*<[^<>]+/>){1,20}\s*</rPr>\s*<t(?: [^<>]*)?>)([^<]+)")
_STRIKE = re.compile(rb'<strike(?: val="(?:1|true)")? ?/>')
_MEDIA = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|mp[34]|mov|wav|m4a)", re.IGNORECASE)
_RTF_LOWERED = re.compile(
    rb"\d(?:[{}\r\n]|\\(?!sub\b)[a-z]++-?\d*+ ?){0,40}\\sub\b(?>(?:\\[a-z]++-?\d*+|\s)*)(?=\d)"
)
# The private codes of μ, ≤, ≥, ± and ×.
_RTF_SYMBOL = re.compile(rb"\\u(61549|61603|61619|61617|61620|-3987|-3933|-3917|-3919|-3916)(?!\d)")
_RTF_LABEL = re.compile(rb"\{\\listtext(?:\\pard)?([^{}]{0,500})\}")
_RTF_LIST = re.compile(rb"(?<!\\)\\ls\d+ ?")
_RTF_CODE = re.compile(rb"\\[a-z]+-?\d*|\\'..")
_RTF_RAISED = re.compile(rb"\\(?:super|up[1-9]\d*)(?![a-z])(?>(?:\\[a-z]++-?\d*+|\s)*)(?=[-+]?\d)")


def marked_rtf(data: bytes) -> bytes:
    """anydoc would run deleted text into what replaces it, so it is struck out, as Word shows it."""
    data = _RTF_LOWERED.sub(rb"\g<0>_", _RTF_RAISED.sub(rb"\g<0>^", data))
    if b"{\\listtext" in data:
        # Each item stores its number as it is shown, and anydoc's own count misses restarts and cells.
        data = _RTF_LIST.sub(b"{}", _RTF_LABEL.sub(_as_text, data))
    data = _RTF_SYMBOL.sub(lambda code: rb"\u%d" % ord(symbol(chr(int(code[1]) % 2**16), b"symbol")), data)
    return re.sub(rb"(?<!\\)\\deleted(?![a-z])", rb"\\strike", data)


def _as_text(label: re.Match[bytes]) -> bytes:
    shown = _RTF_CODE.sub(b"", label[1]).strip()
    return b"{%s }" % (label[1] if re.search(rb"\d|\w[.):]|\w{2}", shown) else b"-")


def marked_workbook(package: zipfile.ZipFile) -> bytes | None:
    """A copy with marks for the raised and struck parts of cells, or None if there are none."""

    def mark(run: re.Match[bytes]) -> bytes:
        text = raised(run[2].decode()) if b'"superscript"' in run[1] else run[2].decode()
        return run[1] + (struck(text) if _STRIKE.search(run[1]) else text).encode()

    changed = {}
    for name in filter(_CELL_PART.fullmatch, package.namelist()):
        content = package.read(name)
        if (marked := _CELL_RUN.sub(mark, content)) != content:
            changed[name] = marked
    return _copy(package, lambda name: changed.get(name) or package.read(name)) if changed else None


def marked_package(package: zipfile.ZipFile) -> bytes:
    def content(name: str) -> bytes:
        if (mark := _marker(name)) is None:
            return package.read(name)
        root = parse_xml(package.read(name))
        mark(root, package)
        return bytes(etree.tostring(root, encoding="utf-8"))

    return _copy(package, content)


def _copy(package: zipfile.ZipFile, content: Callable[[str], bytes]) -> bytes:
    """Pictures and films are emptied."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as written:
        for name in dict.fromkeys(package.namelist()):
            written.writestr(name, b"" if _MEDIA.fullmatch(name) else content(name))
    return copy.getvalue()


def _marker(name: str) -> Callable[[Any, zipfile.ZipFile], None] | None:
    if _WORD_PART.fullmatch(name):
        return _mark_word
    if _DRAWING_PART.fullmatch(name):
        return _mark_slide
    if _CHART_PART.fullmatch(name):
        return lambda root, _: mark_chart(root)
    if name == "content.xml":
        return lambda root, package: mark_open_document(root, partial(part, package))
    return None


def part(package: zipfile.ZipFile, name: str) -> Any:
    """The root of an XML part, or an empty element if the package has none."""
    return parse_xml(package.read(name) if name in package.namelist() else b"<none/>")


def word_text(element: Any) -> str:
    lines = ("".join(text.text or "" for text in p.iter("{*}t")) for p in element.iter("{*}p"))
    return one_line(" ".join(lines))


def hidden_runs(root: Any) -> list[Any]:
    runs = (
        mark.getparent().getparent() for mark in root.iter(f"{_W}vanish") if mark.get(f"{_W}val") not in _OFF
    )
    return [run for run in runs if (run.findtext(f"{_W}t") or "").strip()]


def _mark_word(root: Any, package: zipfile.ZipFile) -> None:
    styles = list(part(package, "word/styles.xml").iter(f"{_W}style"))
    titles = {s.get(f"{_W}styleId") for s in styles if (_value(s, "name") or "").lower() == "title"}
    raising = {s.get(f"{_W}styleId") for s in styles if _value(s, "rPr/vertAlign") == "superscript"}
    comments = {comment.get(f"{_W}id"): comment for comment in part(package, "word/comments.xml")}

    def is_raised(run: Any) -> bool:
        is_lifted = (_value(run, "rPr/position") or "").isdecimal() and int(
            _value(run, "rPr/position") or 0
        ) > 3
        if is_lifted and (run.findtext(f"{_W}t") or "").strip().isdecimal():
            return True
        return _value(run, "rPr/vertAlign") == "superscript" or _value(run, "rPr/rStyle") in raising

    for hyphen in root.iter(f"{_W}noBreakHyphen"):
        hyphen.tag, hyphen.text = f"{_W}t", "-"
    _write_symbols(root)
    for field in root.iter(f"{_W}ffData"):
        if value := _form_value(field):
            run = etree.Element(f"{_W}r")
            _add_text(run, value)
            field.getparent().getparent().addprevious(run)
    for run in hidden_runs(root):
        run.getparent().remove(run)
    # A clause that is deleted as a tracked change gives up its number.
    for paragraph in root.xpath("//w:p[w:pPr/w:rPr[w:del or w:moveFrom]]", namespaces={"w": _W[1:-1]}):
        if not paragraph.xpath(".//w:t[not(ancestor::w:moveFrom)]", namespaces={"w": _W[1:-1]}):
            paragraph.clear(keep_tail=True)
    for run in root.iter(f"{_W}r"):
        before, node = run.getprevious(), run.find(f"{_W}t")
        if _value(run, "rPr/vertAlign") == "subscript" and before is not None and node is not None:
            follows_figure = (before.findtext(f"{_W}t") or "")[-1:].isdigit()
            if follows_figure and _value(before, "rPr/vertAlign") != "subscript":
                node.text = f"_{node.text or ''}"
    for paragraph in list(root.iter(f"{_W}p")):
        # A run may lie inside a link or a content control. A text box has paragraphs of its own.
        runs = [run for run in paragraph.iter(f"{_W}r") if next(run.iterancestors(f"{_W}p")) is paragraph]
        _raise(runs, is_raised)
        if _value(paragraph, "pPr/pStyle") in titles:
            _append(paragraph, TITLE)
    for reference in list(root.iter(f"{_W}commentReference")):
        if (comment := comments.pop(reference.get(f"{_W}id"), None)) is not None:
            author = comment.get(f"{_W}author") or "a reader"
            _append(next(reference.iterancestors(f"{_W}p")), f" [Comment by {author}: {word_text(comment)}]")
    for row in root.iter(f"{_W}tr"):
        if (
            _value(row, "trPr/tblHeader") not in (None, *_OFF)
            and (first := row.find(f".//{_W}p")) is not None
        ):
            _append(first, HEADER)


def _write_symbols(root: Any) -> None:
    """In the Symbol font, m shows as μ: read as it is stored, 5 μg would be 5 mg."""
    for sign in root.iter(f"{_W}sym"):
        code = chr(0xF000 | int(sign.get(f"{_W}char", "20"), 16) & 0xFF)
        sign.tag, sign.text = f"{_W}t", symbol(code, sign.get(f"{_W}font", "").encode())
    for fonts in root.iterfind(f".//{_W}r/{_W}rPr/{_W}rFonts"):
        if (font := fonts.get(f"{_W}ascii", "")) in SYMBOL_FONTS:
            for node in fonts.getparent().itersiblings(f"{_W}t"):
                node.text = in_font(node.text or "", font)


def _form_value(field: Any) -> str:
    """A tick or a choice in one of Word's older forms, which is not stored as text."""
    if _value(field, "checkBox") is not None:
        states = (_value(field, "checkBox/checked"), _value(field, "checkBox/default"), "0")
        return "[ ]" if next(state for state in states if state is not None) in _OFF else "[x]"
    choices = [str(entry.get(f"{_W}val", "")) for entry in field.iter(f"{_W}listEntry")]
    return "".join(choices[int(_value(field, "ddList/result") or _value(field, "ddList/default") or 0) :][:1])


def _value(element: Any, path: str) -> str | None:
    found = element.find(_W + path.replace("/", f"/{_W}"))
    return None if found is None else str(found.get(f"{_W}val", ""))


def _append(paragraph: Any, text: str) -> None:
    _add_text(etree.SubElement(paragraph, f"{_W}r"), text)


def _add_text(run: Any, text: str) -> None:
    node = etree.SubElement(run, f"{_W}t")
    node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    node.text = text


def _raise(runs: Iterable[Any], is_raised: Callable[[Any], bool]) -> None:
    """Neighbouring raised runs are one superscript."""
    for is_up, group in groupby(runs, is_raised):
        if is_up and (nodes := [node for run in group for node in run.iterchildren("{*}t")]):
            text = raised("".join(node.text or "" for node in nodes))
            for node in nodes:
                node.text, text = text, ""


def _mark_slide(root: Any, package: zipfile.ZipFile) -> None:
    def is_raised(run: Any) -> bool:
        return any(style.get("baseline", "0")[:1] in "123456789" for style in run.iterchildren("{*}rPr"))

    for paragraph in root.iter("{*}p"):
        before = ""
        for run in paragraph.iterchildren("{*}r"):
            if (node := run.find("{*}t")) is not None and node.text:
                text, is_low = node.text, run.xpath("*[starts-with(@baseline, '-')]")
                for font in run.xpath("*/*[local-name()='latin' or local-name()='sym']"):
                    node.text = in_font(node.text, font.get("typeface", ""), font.tag.endswith("latin"))
                node.text = lowered(node.text, before) if is_low else node.text
                before = "" if is_low else text
        _raise(paragraph.iterchildren("{*}r"), is_raised)
    if root.tag.endswith("}sld") and (shapes := root.find(".//{*}spTree")) is not None:
        mark = HIDDEN_SLIDE if root.attrib.pop("show", None) in _OFF else SLIDE
        space = etree.QName(root).namespace
        shapes.insert(
            0,
            etree.fromstring(
                f'<sp xmlns="{space}"><txBody><p xmlns="{space.replace("presentationml", "drawingml")}">'
                f"<r><t>{mark}</t></r></p></txBody></sp>"
            ),
        )

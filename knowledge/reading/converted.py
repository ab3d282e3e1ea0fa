"""Web pages, Word and PowerPoint, by way of MarkItDown.

Only its converters for these formats are used, and only on bytes: none of them opens an address.
"""

import re
from typing import Any

from bs4 import BeautifulSoup
from markitdown import ArchiveLimits, DocumentConverterResult, StreamInfo
from markitdown.converters import DocxConverter, HtmlConverter, PptxConverter

from .contents import Body, Contents, Excerpt, UnreadableError
from .html_tables import spell_out_tables
from .markdown import split_markdown
from .office import open_package
from .text import decode, label, normalize
from .unpacking import MAX_RATIO, MAX_UNPACKED_BYTES

MAX_TAGS = 2_000_000

# The converter numbers each item by counting those before it.
_LONGEST_NUMBERED_LIST = 1000
# Readers of a citation want the words as they saw them: no addresses, escapes or emphasis marks.
_PLAIN_WORDS: dict[str, Any] = {
    "strip": ["a", "img", "b", "strong", "i", "em", "u"],
    "escape_asterisks": False,
    "escape_underscores": False,
    "table_infer_header": True,
    "bullets": "-",
    "wrap": True,
    "wrap_width": None,
}
_NOT_CONTENT = ["head", "title", "script", "style", "template", "noscript", "nav", "svg"]
# Headings move one level down, to leave the first to the document's title.
_WORD_STYLES = "\n".join(
    ["p[style-name='Title'] => h1:fresh"]
    + [f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)]
)
_WORD_LIMITS = ArchiveLimits(
    max_member_bytes=MAX_UNPACKED_BYTES,
    max_total_bytes=MAX_UNPACKED_BYTES,
    max_compression_ratio=MAX_RATIO,
    ratio_grace_bytes=MAX_UNPACKED_BYTES,
)
_FIGURE = re.compile(r"[-−+]?\d")
_SLIDE_MARK = re.compile(r"^<!-- Slide number: (\d+) -->$", re.MULTILINE)
_PICTURE = re.compile(r"^!\[([^\]\n]*)\]\(\w*\.jpg\)$", re.MULTILINE)
_PARAGRAPH_END = re.compile(r"(?<!\|)\n+|\n+(?!\|)")


class _Html(HtmlConverter):
    """MarkItDown's step from HTML to Markdown, which Word's and PowerPoint's tables pass through too."""

    def convert_string(self, html_content: str, **options: Any) -> DocumentConverterResult:
        if html_content.count("<") > MAX_TAGS:
            raise UnreadableError(f"It has more than the limit of {MAX_TAGS:,} tags. Split it.")
        page = BeautifulSoup(html_content, "lxml")
        title = label(normalize(page.title.get_text())) if page.title else ""
        for element in page(_NOT_CONTENT):
            # Taking an element out searches its siblings, which is quadratic on a long page.
            element.clear()
            element.name = "span"
        for numbered in page("ol"):
            if len(numbered.contents) > _LONGEST_NUMBERED_LIST:
                numbered.name = "ul"
        _set_off_raised_figures(page)
        spell_out_tables(page)
        converted = super().convert_string(str(page), **_PLAIN_WORDS)
        return DocumentConverterResult(converted.markdown, title=title)


def _set_off_raised_figures(page: BeautifulSoup) -> None:
    """Run together, ten to the sixth would read 106, and 40 with footnote 2 would read 402."""
    for raised in page("sup"):
        before = raised.find_previous(string=True)
        if before and before[-1:].isdigit() and _FIGURE.match(raised.get_text()):
            raised.insert(0, "^")


class _Word(DocxConverter):
    def __init__(self) -> None:
        self._html_converter = _Html()


class _Slides(PptxConverter):
    def __init__(self) -> None:
        self._html_converter = _Html()

    def _convert_chart_to_markdown(self, chart: Any) -> str:
        """MarkItDown runs the next shape into the last row, and gives None for some charts."""
        markdown = super()._convert_chart_to_markdown(chart)  # type: ignore[no-untyped-call]
        return f"{markdown or ''}\n".replace("### Chart", "Chart", 1)


def read_html(data: bytes) -> Contents:
    converted = _Html().convert_string(decode(data))
    body = _split(converted.markdown, "")
    return Contents([body._replace(title=body.title or converted.title or "")])


def read_word(data: bytes) -> Contents:
    package = open_package(data)
    converted = _Word().convert(package, StreamInfo(), style_map=_WORD_STYLES, archive_limits=_WORD_LIMITS)
    return Contents([_split(converted.markdown, "")])


def read_slides(data: bytes) -> Contents:
    _, *parts = _SLIDE_MARK.split(_Slides().convert(open_package(data), StreamInfo()).markdown)
    excerpts: list[Excerpt] = []
    for number, slide in zip(parts[::2], parts[1::2], strict=True):
        text = _PICTURE.sub(r"\1", slide).replace("\v", " ").replace("\n### Notes:\n", "\nNotes:\n")
        # Each line is a paragraph or a bullet of its own, except in a table.
        excerpts += _split(_PARAGRAPH_END.sub("\n\n", text), f"slide {number}").excerpts
    return Contents([Body(excerpts)])


def _split(markdown: str, place: str) -> Body:
    return split_markdown(normalize(markdown).replace("\xa0", " "), place)

"""Web pages, Word and PowerPoint, by way of MarkItDown.

Only its converters for these formats are used, and only on bytes: none of them opens an address.
"""

import re

from bs4 import BeautifulSoup
from markitdown import ArchiveLimits, StreamInfo
from markitdown.converters import DocxConverter, HtmlConverter, PptxConverter

from .contents import Body, Contents, Excerpt
from .markdown import split_markdown
from .office import MAX_RATIO, MAX_UNPACKED_BYTES, open_package
from .rows import name_columns
from .text import decode, normalize, one_line

# Readers of a citation want the words as they saw them: no addresses, escapes or emphasis marks.
_PLAIN_WORDS = {
    "strip": ["a", "img", "b", "strong", "i", "em", "u"],
    "escape_asterisks": False,
    "escape_underscores": False,
    "table_infer_header": True,
    "bullets": "-",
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
_SLIDE_MARK = re.compile(r"^<!-- Slide number: (\d+) -->$", re.MULTILINE)
_PICTURE = re.compile(r"^!\[([^\]\n]*)\]\(\w*\.jpg\)$", re.MULTILINE)
_TABLE = re.compile(r"^(\|.*\|)\n\|(?: ?-{3,} ?\|)+((?:\n\|.*\|)+)$", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def read_html(data: bytes) -> Contents:
    page = BeautifulSoup(decode(data), "lxml")
    title = one_line(normalize(page.title.get_text())) if page.title else ""
    for element in page(_NOT_CONTENT):
        element.extract()
    markdown = HtmlConverter().convert_string(str(page), **_PLAIN_WORDS).markdown  # type: ignore[arg-type]
    body = _split(markdown, "")
    return Contents([body._replace(title=body.title or title)])


def read_word(data: bytes) -> Contents:
    converted = DocxConverter().convert(  # type: ignore[no-untyped-call]
        open_package(data), StreamInfo(), style_map=_WORD_STYLES, archive_limits=_WORD_LIMITS, **_PLAIN_WORDS
    )
    return Contents([_split(converted.markdown, "")])


def read_slides(data: bytes) -> Contents:
    converter = PptxConverter()  # type: ignore[no-untyped-call]
    _, *parts = _SLIDE_MARK.split(
        converter.convert(open_package(data), StreamInfo(), **_PLAIN_WORDS).markdown
    )
    excerpts: list[Excerpt] = []
    for number, slide in zip(parts[::2], parts[1::2], strict=True):
        text = _PICTURE.sub(r"\1", slide).replace("\v", " ").replace("\n### Notes:\n", "\nNotes:\n")
        # Each line is a paragraph or a bullet of its own, except in a table.
        excerpts += _split(re.sub(r"(?<![|\n])\n|\n(?![|\n])", "\n\n", text), f"slide {number}").excerpts
    return Contents([Body(excerpts)])


def _split(markdown: str, place: str) -> Body:
    return split_markdown(_TABLE.sub(_as_rows, normalize(markdown).replace("\xa0", " ")), place)


def _as_rows(table: re.Match[str]) -> str:
    """Rows that carry their column names, so that one can be quoted alone."""
    grid = [_CELL_BORDER.split(line)[1:-1] for line in (table[1] + table[2]).split("\n")]
    # Two columns are as often labels and values, whose first row names nothing.
    if len(grid[0]) < 3:
        return table[0]
    notes, rows = name_columns(grid)
    return "\n\n".join(map(str, [*notes, *rows])).replace("\\|", "|")

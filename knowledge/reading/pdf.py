"""PDF, page by page. PDFium reads the text; pdfplumber, which is far slower, only pages with ruled tables."""

import io
import threading
import unicodedata
from contextlib import closing, suppress
from itertools import islice, pairwise

import pdfplumber
import pypdfium2 as pdfium
from pdfplumber.page import Page
from pdfplumber.utils.exceptions import MalformedPDFException, PdfminerException

from .contents import Body, Contents, Excerpt, UnreadableError
from .passages import split_prose
from .pdf_columns import split_at_tables
from .pdf_streams import check_streams
from .rows import name_columns_or_labels
from .text import label, normalize

# PDFium may not be called from two threads at once, even for different files.
_PDFIUM = threading.Lock()
# Fewer drawn lines than this make no table; more are a chart or a map, and slow to search for one.
_TABLE_LINES = range(4, 2000)
# A table that ends this near the foot of a page may go on this near the top of the next.
_MARGIN = 0.2
_FULL_LINE = 0.75
_NARROWEST_COLUMN = 30
_PAGES_NAMED = 10
_BULLETS = ("•", "◦", "▪", "- ", "\uf0b7")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

# The column names of tables that may go on, by the next page's number and the columns' left edges.
_Headers = dict[tuple[int, tuple[int, ...]], list[str]]


def read_pdf(data: bytes) -> Contents:
    check_streams(data)
    with _PDFIUM, closing(_open(data)) as document:
        pages = [_read_page(document, number) for number in range(len(document))]
    texts = [text for text, _, _ in pages]
    if ruled := [
        number for number, (text, lines, _) in enumerate(pages, 1) if text and lines in _TABLE_LINES
    ]:
        # PDFium mends faults that stop pdfplumber, and the plain text is worth more than its tables.
        with (
            suppress(PdfminerException, MalformedPDFException),
            pdfplumber.open(io.BytesIO(data), ruled) as plumbed,
        ):
            headers: _Headers = {}
            for page in plumbed.pages:
                with closing(page):
                    texts[page.page_number - 1] = _with_tables(page, headers) or texts[page.page_number - 1]
    if not any(texts):
        raise UnreadableError("It has no text, so it may be a scan. Add a text layer with OCR.")
    excerpts = [
        Excerpt((), f"page {number}", text[start:end])
        for number, text in enumerate(texts, 1)
        for start, end in split_prose(text)
    ]
    scans = [str(number) for number, (text, _, pictured) in enumerate(pages, 1) if pictured and not text]
    named = ", ".join(scans[:_PAGES_NAMED]) + (" and more" if len(scans) > _PAGES_NAMED else "")
    problem = f"Left out page {named}: a picture with no text. If it is a scan, add a text layer with OCR."
    return Contents([Body(excerpts)], (problem,) if scans else ())


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("It is locked by a password. Save a copy without one.") from None
        raise


def _read_page(document: pdfium.PdfDocument, number: int) -> tuple[str, int, bool]:
    """A page's paragraphs, the number of lines drawn on it, and whether it has a picture."""
    with closing(document[number]) as page:
        with closing(page.get_textpage()) as words:
            parts = split_at_tables(words) or [words.get_text_bounded()]
        text = "\n\n".join(_paragraphs(part) if isinstance(part, str) else str(part) for part in parts)
        drawn = page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_PATH])
        pictures = page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])
        return text, len(list(islice(drawn, _TABLE_LINES.stop))), not text and any(True for _ in pictures)


def _paragraphs(text: str) -> str:
    """Undo the line breaks of layout: only a line that stops short ends a paragraph."""
    # PDFium marks a hyphen that only broke a word over two lines, and joins the lines itself.
    text = normalize(text).replace("\x02", "").replace("\ufffe", "")
    lines = [line for line in map(str.strip, text.translate(_LIGATURES).split("\n")) if line]
    lengths = sorted(map(len, lines))
    full = max(_NARROWEST_COLUMN, _FULL_LINE * lengths[len(lengths) * 3 // 4]) if lines else 0
    joined = []
    for line, following in pairwise([*lines, ""]):
        joined += [line, " " if _wraps(line, following, full) else "\n\n"]
    return "".join(joined).strip()


def _wraps(line: str, following: str, full: float) -> bool:
    if following.startswith(_BULLETS) or following.isdecimal():
        return False
    if line.endswith((".", ":")):
        return len(line) >= full and not following[:1].isdigit()
    return len(line) >= full or following[:1].islower()


def _with_tables(page: Page, headers: _Headers) -> str:
    """The page from top to bottom with each row under its column names, or "" if it has no table."""
    parts = []
    top = page.bbox[1]
    rest = page
    tables = [(table, table.extract()) for table in page.find_tables()]
    tables = [(table, grid) for table, grid in tables if len(grid[0]) > 1 and len(grid) > 1]
    if not tables:
        return ""
    for table, _ in tables:
        rest = rest.outside_bbox(table.bbox, strict=False)
    for table, grid in sorted(tables, key=lambda pair: pair[0].bbox[1]):
        parts.append(_between(rest, top, table.bbox[1]))
        top, bottom = table.bbox[1], table.bbox[3]
        cells = [[normalize(cell or "") for cell in row] for row in grid]
        edges = tuple(round(column.bbox[0]) for column in table.columns)
        header = headers.pop((page.page_number, edges), None)
        if header and top < page.bbox[1] + _MARGIN * page.height and header != list(map(label, cells[0])):
            cells.insert(0, header)
        notes, rows = name_columns_or_labels(cells)
        parts += map(str, [*notes, *rows])
        if rows and bottom > page.bbox[3] - _MARGIN * page.height:
            headers[page.page_number + 1, edges] = [name for name, _ in rows[0].fields]
    parts.append(_between(rest, top, page.bbox[3]))
    return "\n\n".join(filter(None, parts))


def _between(page: Page, top: float, bottom: float) -> str:
    band = page.filter(lambda item: top <= item["top"] < bottom)
    return _paragraphs(band.extract_text(use_text_flow=True, x_tolerance_ratio=0.15))

"""PDF, read by PDFium. A large file can be read in parts, by several processes."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import NamedTuple

import pypdfium2 as pdfium

from ..contents import PICTURES, Contents, UnreadableError
from . import ocr
from .cells import Page
from .layout import arrange
from .pages import Outline, excerpts_of, outline_key
from .properties import describe
from .text import read_text

# PDFium may not be called from two threads at once, even for different files.
PDFIUM_LOCK = threading.RLock()

# pypdfium2 tells users to rebuild it whenever a form also has an XFA copy, which we do not need.
logging.getLogger("pypdfium2").addHandler(logging.NullHandler())

_PAGES_IN_A_PART = 40
_PAGES_NAMED = 10
_LONGEST_OUTLINE = 10_000
# A scan may carry a stamp or a page number as real text.
_STAMP_CHARACTERS = 100
_SCAN_SHARE = 0.5
_NEEDS_OCR = f"a picture with no text. If it is a scan, reading it takes the ocr extra: {ocr.INSTALL}"
_GARBLED = f"its fonts do not say which letters they show. Reading it takes the ocr extra: {ocr.INSTALL}"
_GARBLED_SHARE = 0.3
_MEANINGLESS = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_NOTHING_FOUND = "a picture in which OCR found no text."


class Part(NamedTuple):
    """Some pages of a file. The part with the first page also has what describes the whole."""

    pages: list[Page]
    outline: Outline
    metadata: dict[str, str]
    has_attachments: bool


def read_pdf(data: bytes) -> Contents:
    return join_pages([read_pages(data)])


def page_ranges(data: bytes) -> list[range]:
    """The parts in which to read a file."""
    with _opened(data) as document, PDFIUM_LOCK:
        count = len(document)
    parts = max(1, count // _PAGES_IN_A_PART)
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def read_pages(data: bytes, indexes: range | None = None) -> Part:
    with _opened(data) as document:
        with PDFIUM_LOCK:
            indexes = range(len(document)) if indexes is None else indexes
            outline, metadata = (_outline(document), _metadata(document)) if 0 in indexes else ({}, {})
            has_attachments = document.count_attachments() > 0
        return Part([_read_page(document, index) for index in indexes], outline, metadata, has_attachments)


def join_pages(parts: Sequence[Part]) -> Contents:
    pages = [page for part in parts for page in part.pages]
    left_out = defaultdict(list)
    for page in pages:
        if page.problem:
            left_out[page.problem].append(str(page.number))
    problems = tuple(
        PICTURES.replace("its pictures", f"the pictures on page {_listed(numbers)}")
        if why == PICTURES
        else f"Left out page {_listed(numbers)}: {why}"
        for why, numbers in left_out.items()
    )
    if parts[0].has_attachments:
        problems += ("Left out the files that are attached to it. Save them as files of their own.",)
    excerpts = excerpts_of(pages, parts[0].outline)
    if not excerpts:
        return Contents([], problems or ("It has no text, and no scan to read by OCR.",))
    return Contents([describe(excerpts, parts[0].metadata)], problems)


def _listed(numbers: list[str]) -> str:
    more = len(numbers) - _PAGES_NAMED
    return ", ".join(numbers[:_PAGES_NAMED]) + (f" and {more} more" if more > 0 else "")


@contextmanager
def _opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    with PDFIUM_LOCK:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise UnreadableError("It is locked by a password. Save a copy without one.") from None
            raise
    try:
        with PDFIUM_LOCK:
            if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL and len(document) == 1:
                raise UnreadableError("It is an XFA form, which has no pages of its own. Print it to PDF.")
            document.init_forms()
        yield document
    finally:
        with PDFIUM_LOCK:
            document.close()


def _outline(document: pdfium.PdfDocument) -> Outline:
    outline = {}
    for bookmark in islice(document.get_toc(), _LONGEST_OUTLINE):
        target = bookmark.get_dest()
        if (
            target
            and (index := target.get_index()) is not None
            and (key := outline_key(bookmark.get_title()))
        ):
            outline[index + 1, key] = bookmark.level
    return outline


def _metadata(document: pdfium.PdfDocument) -> dict[str, str]:
    return dict(document.get_metadata_dict(skip_empty=True))


def _read_page(document: pdfium.PdfDocument, index: int) -> Page:
    """The lock is held for one page, and not during OCR, so that a server can draw pages meanwhile."""
    picture = None
    with PDFIUM_LOCK:
        try:
            page = document[index]
        except pdfium.PdfiumError:
            return Page(index + 1, 0, [], problem="it is damaged.")
        with closing(page):
            with closing(page.get_textpage()) as words:
                cells, asides, height, has_picture = read_text(page, words)
            text = "".join(cell.text for cell in cells)
            if is_garbled := len(_MEANINGLESS.findall(text)) > _GARBLED_SHARE * len(text):
                cells, asides, text = [], [], ""
            is_scan = is_garbled or _is_scan(page, len(text))
            if is_scan and ocr.is_installed():
                with closing(page.render(scale=ocr.LONGEST_SIDE / max(page.get_size()))) as bitmap:
                    picture = bitmap.to_pil().copy()
    read = Page(index + 1, height, arrange(cells), asides, PICTURES if has_picture else "")
    if picture is None:
        return read._replace(problem=_GARBLED if is_garbled else _NEEDS_OCR) if is_scan else read
    scanned = ocr.recognize(picture, index + 1, height)
    if sum(len(cell.text) for line in scanned.lines for cell in line) > 1.2 * len(text):
        return scanned
    return read if cells else read._replace(problem=_NOTHING_FOUND)


def _pictures(page: pdfium.PdfPage) -> list[pdfium.PdfImage]:
    return list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _is_scan(page: pdfium.PdfPage, characters: int) -> bool:
    """Whether the page may show words that it does not store: in a picture, or drawn as outlines."""
    if characters > _STAMP_CHARACTERS:
        return False
    pictures = [picture.get_bounds() for picture in _pictures(page)]
    if characters:
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
        return bool(covered > _SCAN_SHARE * page.get_width() * page.get_height())
    return bool(pictures) or len(list(islice(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_PATH]), 10))) == 10

"""PDF, read by PDFium. A large file can be read in parts, by several processes.

PDFium may not be called from two threads at once, even for different files: call this in a worker.
"""

import logging
import re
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
from .text import page_text
from .visibility import may_have_layers

# pypdfium2 tells users to rebuild it whenever a form also has an XFA copy, which we do not need.
logging.getLogger("pypdfium2").addHandler(logging.NullHandler())

_PAGES_IN_A_PART = 40
_PAGES_NAMED = 10
_LONGEST_OUTLINE = 10_000
# A scan may carry a stamp or a page number as real text.
_STAMP_CHARACTERS = 100
_SCAN_SHARE = 0.5
_NEEDS_OCR = "a picture with no text. If it is a scan, reading it takes "
_GARBLED = "its fonts do not say which letters they show. Reading it takes "
_GARBLED_SHARE = 0.3
_MEANINGLESS = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_NOTHING_FOUND = "a picture in which OCR found no text."
_HIDDEN = "hidden"
_PARTLY = {
    PICTURES: PICTURES.replace("its pictures", "the pictures on page {}"),
    _HIDDEN: "Left out the hidden text on page {}: it is cropped off, or on a layer that is switched off.",
}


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
    with _opened(data) as document:
        count = len(document)
    parts = max(1, count // _PAGES_IN_A_PART)
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def read_pages(data: bytes, indexes: range | None = None) -> Part:
    with _opened(data) as document:
        indexes = range(len(document)) if indexes is None else indexes
        outline, metadata = (_outline(document), _metadata(document)) if 0 in indexes else ({}, {})
        has_layers = may_have_layers(data)
        pages = [_read_page(document, index, has_layers) for index in indexes]
        return Part(pages, outline, metadata, document.count_attachments() > 0)


def join_pages(parts: Sequence[Part]) -> Contents:
    pages = [page for part in parts for page in part.pages]
    left_out = defaultdict(list)
    for page in pages:
        for problem in page.problems:
            left_out[problem].append(str(page.number))
    problems = tuple(
        _PARTLY.get(why, "Left out page {}: " + why).replace("{}", _listed(numbers))
        for why, numbers in left_out.items()
    )
    if parts[0].has_attachments:
        problems += ("Left out the files that are attached to it. Save them as files of their own.",)
    excerpts = excerpts_of(pages, parts[0].outline)
    if not excerpts:
        return Contents([], problems or ("It has no text, and no scan to read by OCR.",))
    return Contents([describe(excerpts, parts[0].metadata, pages[0])], problems)


def _listed(numbers: list[str]) -> str:
    more = len(numbers) - _PAGES_NAMED
    return ", ".join(numbers[:_PAGES_NAMED]) + (f" and {more} more" if more > 0 else "")


@contextmanager
def _opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("It is locked by a password. Save a copy without one.") from None
        raise
    with closing(document):
        if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL and len(document) == 1:
            raise UnreadableError("It is an XFA form, which has no pages of its own. Print it to PDF.")
        document.init_forms()
        yield document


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


def _read_page(document: pdfium.PdfDocument, index: int, has_layers: bool) -> Page:
    try:
        page = document[index]
    except pdfium.PdfiumError:
        return Page(index + 1, 0, [], problems=["it is damaged."])
    with closing(page):
        found = page_text(page, has_layers)
        hidden = [_HIDDEN] if found.has_hidden_text else []
        sideways = [cell for table in found.sideways for line in table for cell in line]
        text = "".join(
            cell.text for cell in (*found.cells, *found.asides, *sideways) if cell.size or cell.spans
        )
        if is_garbled := len(_MEANINGLESS.findall(text)) > _GARBLED_SHARE * len(text):
            read, text = Page(index + 1, found.height, []), ""
        else:
            asides = [cell.text for cell in found.asides]
            read = Page(index + 1, found.height, arrange(found.cells), asides, found.sideways)
        if not (is_garbled or _is_scan(page, len(text))):
            return read._replace(problems=[*hidden, PICTURES] if found.has_picture else hidden)
        if not ocr.is_installed():
            return read._replace(
                problems=[*hidden, (_GARBLED if is_garbled else _NEEDS_OCR) + ocr.install_hint()]
            )
    # Loaded again, as reading may have given its letters an outline.
    with (
        closing(document[index]) as page,
        closing(page.render(ocr.LONGEST_SIDE / max(page.get_size()))) as bitmap,
    ):
        scanned = ocr.recognize(bitmap.to_pil(), index + 1, read.height)
    if sum(len(cell.text) for line in scanned.lines for cell in line) > 1.2 * len(text):
        return scanned._replace(problems=hidden)
    missed = [PICTURES] * found.has_picture if text else [_NOTHING_FOUND]
    return read._replace(problems=hidden + missed)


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

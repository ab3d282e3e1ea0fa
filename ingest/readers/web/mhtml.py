"""A web page that was saved as one file, with its frames and style sheets."""

import codecs
import email
from collections.abc import Iterator
from email.message import Message

from ..contents import Contents, UnreadableError
from ..decoding import decode
from .html import html_body


def read_mhtml(data: bytes) -> Contents:
    archive = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())
    style_sheet = "".join(_texts(archive, "text/css"))
    pages = [html_body(page, style_sheet) for page in _texts(archive, "text/html")]
    if not pages:
        raise UnreadableError("It holds no web page. Save it again from the browser.")
    return Contents([pages[0]._replace(excerpts=[excerpt for page in pages for excerpt in page.excerpts])])


def _texts(archive: Message, kind: str) -> Iterator[str]:
    for part in archive.walk():
        if part.get_content_type() == kind and isinstance(payload := part.get_payload(decode=True), bytes):
            yield decode(payload)

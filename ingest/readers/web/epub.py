"""EPUB books: web pages in a package, in the order of its spine."""

import posixpath
from urllib.parse import unquote

from ..contents import Contents, Fields, UnreadableError
from ..decoding import decode, label, normalize
from ..metadata import date_of
from ..outline import Outline
from ..unpacking import open_package
from ..xml_tree import parse_xml
from .html import write_page
from .html_tree import parse

_FIELDS = {"creator": "author", "publisher": "publisher", "language": "language", "date": "date"}


def read_epub(data: bytes) -> Contents:
    package = open_package(data)
    names = set(package.namelist())
    path = parse_xml(package.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
    book = parse_xml(package.read(path))
    files = {
        item.get("id"): posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(item.get("href"))))
        for item in book.iterfind(".//{*}item")
        if "nav" not in item.get("properties", "").split()
    }
    spine = (files.get(item.get("idref")) for item in book.iterfind(".//{*}itemref"))
    chapters = [name for name in dict.fromkeys(spine) if name]
    if "META-INF/encryption.xml" in names:
        locked = parse_xml(package.read("META-INF/encryption.xml")).iterfind(".//{*}CipherReference")
        if any(unquote(reference.get("URI", "")) in chapters for reference in locked):
            raise UnreadableError("It is locked by DRM. Get a copy without it.")
    style_sheet = "".join(decode(package.read(name)) for name in sorted(names) if name.endswith(".css"))
    outline = Outline()
    for name in filter(names.__contains__, chapters):
        page = decode(package.read(name))
        write_page(parse(page), outline, style_sheet)

    def stated(tag: str) -> str:
        return label(normalize(book.findtext(f".//{{http://purl.org/dc/elements/1.1/}}{tag}") or ""))

    fields: Fields = {name: stated(tag) for tag, name in _FIELDS.items() if stated(tag)}
    body = outline.body()
    return Contents(
        [body._replace(title=stated("title") or body.title, date=date_of(fields), fields=fields)],
        tuple(f"Left out {name}: the book names it but lacks it." for name in chapters if name not in names),
    )

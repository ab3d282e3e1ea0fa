"""Copies of a workbook's package with some parts changed, for libraries that take only a whole file."""

import io
import zipfile
from collections.abc import Mapping

_STRICT = b"http://purl.oclc.org/ooxml/"
_NAMESPACES = {
    b"spreadsheetml/main": b"spreadsheetml/2006/main",
    b"officeDocument/relationships": b"officeDocument/2006/relationships",
    b"drawingml/": b"drawingml/2006/",
}


def with_parts(package: zipfile.ZipFile, changed: Mapping[str, bytes]) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_STORED) as written:
        for name in dict.fromkeys(package.namelist()):
            written.writestr(name, changed.get(name) or package.read(name))
    return copy.getvalue()


def transitional(package: zipfile.ZipFile) -> bytes | None:
    """A Strict workbook under the usual namespaces, the only ones that openpyxl knows. None for any other."""
    if "_rels/.rels" not in package.namelist() or _STRICT not in package.read("_rels/.rels"):
        return None
    changed = {name: package.read(name) for name in package.namelist() if name.endswith((".xml", ".rels"))}
    for name in changed:
        for strict, usual in _NAMESPACES.items():
            changed[name] = changed[name].replace(
                _STRICT + strict, b"http://schemas.openxmlformats.org/" + usual
            )
    return with_parts(package, changed)

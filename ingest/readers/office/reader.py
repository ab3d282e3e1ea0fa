"""Word, PowerPoint, OpenDocument and RTF, by way of anydoc's document model.

Only `to_document` is called, which works on bytes and opens no address.
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby

import anydoc

from ..contents import LARGE_PICTURE_CM2, PICTURES, Contents, Fields, UnreadableError, listed
from ..decoding import HEADER, HIDDEN_SLIDE, SLIDE, TITLE, decode, label, normalize, numeral, one_line, struck
from ..grids import Grid, Row
from ..metadata import LONGEST_FIELD
from ..outline import Outline
from ..passages import LARGEST
from ..text.transcripts import transcript
from ..unpacking import COMPOUND_FILE, LOCKED, check_unlocked, open_package
from .binary import shown_only
from .marks import marked_package, marked_rtf, part, word_text
from .omissions import omissions

_NUMERALS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_PROPERTIES = {
    "title": ("title",),
    "author": ("initial-creator", "creator"),
    "subject": ("subject",),
    "keywords": ("keywords", "keyword"),
    "created": ("created", "creation-date"),
}
# What programs and their blank templates fill in, which says nothing of the document.
_DEFAULTS = {
    *("PowerPoint Presentation", "Slide 1", "Word Document", "python-docx", "openpyxl"),
    *("2013-12-23T23:15:00", "2013-01-27T09:14:16"),
}
_TWIPS_IN_CM = 567
_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")


def read_office(data: bytes) -> Contents:
    writer, fields, problems = _written(data)
    writer.outline.find_headings()
    body = transcript(writer.outline.text()) or writer.outline.body()
    fields |= body.fields or {}
    if hidden := writer.hidden_slides:
        problems += (f"Left out what is hidden: {listed('slide', hidden)}. Unhide a slide to have it read.",)
    stated = str(fields.pop("title", ""))
    return Contents(
        [body._replace(title=writer.title or body.title or label(stated), fields=fields)], problems
    )


def office_outline(data: bytes) -> Outline:
    return _written(data)[0].outline


def _written(data: bytes) -> tuple["Writer", Fields, tuple[str, ...]]:
    problems: tuple[str, ...] = ()
    fields: Fields
    if data.lstrip().startswith(b"{\\rtf"):
        document, fields = convert(marked_rtf(data.lstrip())), {}
        problems = (PICTURES,) if _has_large_picture(data) else ()
    elif data.startswith(COMPOUND_FILE):
        check_unlocked(data)
        shown, problems = shown_only(data)
        document, fields = convert(shown), {}
    else:
        package = open_package(data)
        document, fields = convert(marked_package(package)), properties(package)
        problems = omissions(package)
    writer = Writer(document)
    writer.write_document()
    return writer, fields, problems


def read_old_word(data: bytes) -> Contents:
    """Many programs save a web page as .doc, as Word opens it."""
    from ..web.html import read_html
    from ..web.mhtml import read_mhtml

    opening = decode(data[:1000]).lstrip() if not data.startswith((COMPOUND_FILE, b"PK")) else ""
    if opening.startswith("<") and "<w:wordDocument" not in opening:
        return read_html(data)
    return read_mhtml(data) if "MIME-Version:" in opening else read_office(data)


def _has_large_picture(rtf: bytes) -> bool:
    sizes = re.findall(rb"\\picwgoal(\d{1,6})\s*\\pichgoal(\d{1,6})", rtf)
    return any(int(width) * int(height) >= LARGE_PICTURE_CM2 * _TWIPS_IN_CM**2 for width, height in sizes)


def convert(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise UnreadableError(LOCKED) from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"It is too large or too deeply nested ({error}). Split it.") from None


def properties(package: zipfile.ZipFile) -> Fields:
    """The title, author and so on that an Office or OpenDocument file records, and its running lines."""
    if b"encryption-data" in _content(package, "META-INF/manifest.xml"):
        raise UnreadableError(LOCKED)
    root = part(package, "meta.xml" if "meta.xml" in package.namelist() else "docProps/core.xml")
    fields: Fields = {}
    for name, tags in _PROPERTIES.items():
        value = next(filter(None, (root.findtext(f".//{{*}}{tag}") for tag in tags)), "").strip()
        if value and value.removesuffix("Z") not in _DEFAULTS:
            fields[name] = one_line(normalize(value))[:LONGEST_FIELD]
    # A file that lived for years was made from an older one, and an export is stamped when it is saved.
    created, saved = str(fields.get("created", "")), root.findtext("{*}modified") or ""
    is_export = (
        "xl/workbook.xml" in package.namelist() and "author" not in fields and created[:10] == saved[:10]
    )
    if is_export or (created[:4].isdecimal() and saved[:4] > str(int(created[:4]) + 1)):
        fields.pop("created", None)
    for name, text in _running_lines(package):
        if any(map(str.isalpha, text)):
            fields.setdefault(name, label(normalize(text)))
    return fields


def _running_lines(package: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    for name in package.namelist():
        if margin := _MARGIN.fullmatch(name):
            yield margin[1], word_text(part(package, name))
    if _content(package, "mimetype").endswith(b".text"):
        for line in part(package, "styles.xml").iter("{*}header", "{*}footer"):
            yield line.tag.rpartition("}")[2], " ".join("".join(p.itertext()) for p in line.iter("{*}p"))


def _content(package: zipfile.ZipFile, name: str) -> bytes:
    return package.read(name) if name in package.namelist() else b""


class Writer:
    """Writes a document's blocks to an outline. A footnote follows the paragraph that refers to it."""

    def __init__(self, document: anydoc.Document) -> None:
        self.outline = Outline()
        self.title = ""
        self.hidden_slides: list[int] = []
        self._blocks = document.blocks
        self._notes = {note.id: note for note in document.notes}
        self._numbers: dict[str, int] = {}
        self._due: list[str] = []
        self._is_deck = self._is_item = False

    def write_document(self) -> None:
        slides: list[list[anydoc.Block]] = [[]]
        for block in self._blocks:
            marks = {inline.text for inline in block.content or ()} if block.kind == "paragraph" else set()
            if HIDDEN_SLIDE in marks:
                self.hidden_slides.append(len(slides))
            if marks & {SLIDE, HIDDEN_SLIDE}:
                slides.append([])
            elif len(slides) - 1 not in self.hidden_slides[-1:]:
                slides[-1].append(block)
        self._write(slides[0])
        self._is_deck = True
        for number, blocks in enumerate(slides[1:], 1):
            self.outline.start(f"slide {number}")
            # A slide's title is shown on top, wherever it is stored.
            self._write(sorted(blocks, key=lambda block: block.kind != "heading"))

    def _write(self, blocks: Sequence[anydoc.Block], marker: str = "", depth: int = 0) -> None:
        for block in blocks:
            if block.content is not None:
                text = self._words(block.content)
                if TITLE in text:
                    text = text.replace(TITLE, "")
                    self.title = self.title or label(normalize(text))
                    self.outline.heading(0, text)
                elif block.kind == "heading":
                    self.outline.heading(block.level or 1, marker.lstrip(" -") + text)
                elif text.strip():
                    self.outline.paragraph(
                        marker + text.strip(), tight=self._is_item and marker.strip() == "-"
                    )
                self._is_item = marker.strip() == "-"
                marker = ""
            elif block.list:
                for item, own in self._items(block.list):
                    self._write(item.blocks, f"{'  ' * min(depth, 1)}{own} ", depth + 1)
            elif block.table:
                self._is_item = False
                self._write_table(block.table)
            elif block.blocks:
                self.outline.paragraph("Notes:" if self._is_deck else "")
                self._write(block.blocks)
            elif block.text:
                self.outline.code(block.text)
            self._write_notes()

    @staticmethod
    def _items(items: anydoc.List) -> Iterator[tuple[anydoc.ListItem, str]]:
        for number, item in enumerate(items.items, items.start):
            counted = f"{numeral(number, _NUMERALS.get(items.marker, '1'))}."
            yield item, "-" if items.marker == "bullet" else item.marker_label or counted

    def _write_notes(self) -> None:
        while self._due:
            note = self._notes[self._due.pop(0)]
            self.outline.paragraph(f"Footnote {self._numbers[note.id]}: {self._flat(note.blocks)}")

    def _write_table(self, table: anydoc.Table) -> None:
        rows = self.rows(table)
        grid = Grid(rows)
        is_long = any(len(cell or "") > LARGEST for row in rows for cell in row.cells)
        if table.kind == "layout" or grid.top == len(rows) or (is_long and not rows[0].marked):
            self._write([block for row in table.grid for s in row if s.cell for block in s.cell.blocks])
        else:
            header = next((at for at, row in enumerate(rows[grid.top :]) if not row.marked), 0)
            self.outline.table(Grid(rows, header))

    def rows(self, table: anydoc.Table) -> list[Row]:
        """The filled rows. A cell that spans rows is repeated in each."""
        rows: list[Row] = []
        for number, slots in enumerate(table.grid, 1):
            cells: list[str | None] = []
            repeats = []
            is_header = False
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    text = self._flat(cell.blocks)
                    is_header |= HEADER in text
                    cells.append(text.replace(HEADER, "").strip())
                elif slot.origin_col == column and slot.origin_row is not None:
                    cells.append(label(rows[slot.origin_row].cell(column)))
                    repeats.append(column)
                else:
                    cells.append(None)
            rows.append(Row(number, cells, is_header, repeats=repeats))
        return [row for row in rows if row.filled]

    def _flat(self, blocks: Sequence[anydoc.Block]) -> str:
        """Blocks on one line, as in a table's cell."""
        pieces = []
        for block in blocks:
            if block.list:
                pieces += [f"{own} {self._flat(item.blocks)}" for item, own in self._items(block.list)]
            elif block.table:
                pieces += [f"({', '.join(map(row.cell, row.filled))})" for row in self.rows(block.table)]
            else:
                pieces += [self._words(block.content or []), self._flat(block.blocks or []), block.text or ""]
        return one_line(normalize(" ".join(pieces))).replace(TITLE, "")

    def _words(self, inlines: Sequence[anydoc.Inline]) -> str:
        runs = groupby(inlines, lambda inline: bool(inline.style and inline.style.strike))
        texts = ((is_struck, "".join(map(self._inline, run))) for is_struck, run in runs)
        return "".join(struck(text) if is_struck else text for is_struck, text in texts)

    def _inline(self, inline: anydoc.Inline) -> str:
        if inline.kind == "note_ref" and (key := inline.note_id) in self._notes:
            if key not in self._numbers:
                self._numbers[key] = len(self._numbers) + 1
                self._due.append(key)
            return f"[^{self._numbers[key]}]"
        if inline.kind == "checkbox":
            return "[x] " if inline.checked else "[ ] "
        if inline.kind == "line_break":
            return "\n"
        if inline.kind == "math":
            return f"${inline.text}$"
        return inline.text or self._words(inline.content or [])

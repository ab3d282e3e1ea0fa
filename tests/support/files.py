"""The bytes of small files in each format, and what the readers make of them."""

import io
import zipfile

import docx
import openpyxl
import pptx
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from graphcrew.ingest.naming import name_documents
from graphcrew.ingest.readers.formats import read_contents


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def word(*parts):
    """Each part is a paragraph, a (level, heading) pair with 0 for the title, or a table's rows."""
    document = docx.Document()
    for part in parts:
        if isinstance(part, str):
            document.add_paragraph(part)
        elif isinstance(part, tuple):
            document.add_heading(part[1], part[0])
        else:
            _fill(document.add_table(len(part), len(part[0])), part)
    return saved(document)


def slides(*pages):
    """Each page is (title, text or a table's rows, notes)."""
    deck = pptx.Presentation()
    for title, body, notes in pages:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
        if isinstance(body, str):
            slide.placeholders[1].text = body
        else:
            _fill(
                slide.shapes.add_table(len(body), len(body[0]), 0, 3_000_000, 5_000_000, 900_000).table, body
            )
        slide.notes_slide.notes_text_frame.text = notes
    return saved(deck)


def _fill(table, rows):
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            table.cell(row, column).text = text


def workbook(sheets, formats=None, merged=()):
    """For the first sheet, `formats` maps cells such as "B2" to number formats, and `merged` lists ranges."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, style in (formats or {}).items():
        book.worksheets[0][cell].number_format = style
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    return saved(book)


def pdf(*pages, password=None, table_style=(("GRID", (0, 0), (-1, -1), 0.5, "black"),)):
    """Each page is a list of paragraphs and of tables' rows."""
    style = getSampleStyleSheet()["BodyText"]
    story = []
    for page in pages:
        story += [Paragraph(p, style) if isinstance(p, str) else Table(p, style=table_style) for p in page]
        story += [Spacer(1, 1), PageBreak()]
    stream = io.BytesIO()
    SimpleDocTemplate(stream, encrypt=password).build(story)
    return stream.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def package(members):
    """A ZIP file, as EPUB and OpenDocument are."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def contents_of(name, content):
    return read_contents(name, content.encode() if isinstance(content, str) else content)


def documents_of(name, content):
    return name_documents(name, contents_of(name, content))


def passages_of(name, content):
    return [unit for document in documents_of(name, content) for unit in document.units]


def text_of(name, content):
    return "\n\n".join(unit.text for unit in passages_of(name, content))

"""Small PDFs, drawn word by word or laid out as a word processor would."""

import io

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from graphcrew.ingest.readers.formats import read_contents

BODY = ParagraphStyle("body", fontSize=10, leading=12, spaceAfter=6)


def drawn(*pages, **metadata):
    """Each page is a list of (x, y from the top, text[, size[, font]]) and of functions of the canvas."""
    stream = io.BytesIO()
    canvas = Canvas(stream, pagesize=(600, 800), invariant=True)
    for name, text in metadata.items():
        getattr(canvas, f"set{name.title()}")(text)
    for page in pages:
        for item in page:
            item(canvas) if callable(item) else _write(canvas, *item)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def _write(canvas, x, y, text, size=10, font="Helvetica"):
    canvas.setFont(font, size)
    canvas.drawString(x, 800 - y, text)


def lines(texts, x=50, y=150, step=12):
    return [(x, y + step * at, text) for at, text in enumerate(texts)]


def cells(rows, y=150, step=14, width=110):
    """Row by row."""
    return [
        (50 + width * column, y + step * at, text)
        for at, row in enumerate(rows)
        for column, text in enumerate(row)
        if text
    ]


def typeset(*story, password=None):
    """Strings are paragraphs, in ReportLab's markup."""
    stream = io.BytesIO()
    flowables = [Paragraph(part, BODY) if isinstance(part, str) else part for part in story]
    SimpleDocTemplate(stream, encrypt=password).build(flowables)
    return stream.getvalue()


def wrapping_table(rows, widths, align):
    paragraphs = [[Paragraph(text, BODY) for text in row] for row in rows]
    return Table(paragraphs, widths, style=[("VALIGN", (0, 0), (-1, -1), align)])


def body_of(data):
    contents = read_contents("a.pdf", data)
    assert not contents.problems
    (body,) = contents.bodies
    return body


def lines_of(data):
    return [line for excerpt in body_of(data).excerpts for line in excerpt.text.split("\n") if line]


def row(texts):
    return "|" + "|".join(f" {text} " if text else " " for text in texts) + "|"


def written(content, resources="", objects=(), page="", catalog=""):
    """A page in PDF's own syntax. /F is a font, and `objects` are numbered from 5."""
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    parts = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {page} "
        f"/Resources << {font} {resources} >> >>",
        f"<< >> stream\n{content}\nendstream",
        *objects,
    ]
    body = "".join(f"{number} 0 obj {part} endobj\n" for number, part in enumerate(parts, 1))
    return f"%PDF-1.5\n{body}trailer << /Root 1 0 R >>\n%%EOF".encode()


def form(content, entries=""):
    return f"<< /Subtype /Form /BBox [0 0 600 800] {entries} >> stream\n{content}\nendstream"


def nested_forms(depth):
    """A word that is drawn ten to the power of `depth` times."""
    forms = [form("/X Do " * 10, f"/Resources << /XObject << /X {6 + at} 0 R >> >>") for at in range(depth)]
    return written("/X Do", "/XObject << /X 5 0 R >>", [*forms, form("BT /F 9 Tf 50 50 Td (Ebb) Tj ET")])

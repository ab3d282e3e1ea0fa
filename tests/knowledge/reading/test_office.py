"""Word, PowerPoint, OpenDocument and RTF."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from support import files
from support.files import documents_of, passages_of, text_of

STAFF = [["Name", "Role"], ["Zoë Marsh", "Pilot"]]
WHOLE = "| Name | Role |\n| Zoë Marsh | Pilot |"
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def with_parts(data, owner, added, old=b"", new=b""):
    """`added` maps each kind of relationship to a part, which is put beside its `owner`."""
    parts = files.members(data)
    folder, _, name = owner.rpartition("/")
    for kind, content in added.items():
        parts[f"{folder}/{kind}.xml"] = content
        links = f"{folder}/_rels/{name}.rels"
        link = f'<Relationship Id="{kind}" Type="{RELATIONSHIP}/{kind}" Target="{kind}.xml"/></Relationships>'
        parts[links] = parts[links].replace(b"</Relationships>", link.encode())
    parts[owner] = parts[owner].replace(old, new, 1)
    return files.package(parts)


def word_xml(body, **added):
    return with_parts(files.word(), "word/document.xml", added, b"<w:body>", f"<w:body>{body}".encode())


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_word_passages_are_located_by_heading():
    units = passages_of("a.docx", files.word((0, "Harbour"), "Read file_one * 2.", (1, "Staff"), STAFF))
    assert [(unit.title, unit.location, unit.text) for unit in units] == [
        ("Harbour", "Harbour", "# Harbour\n\nRead file_one * 2."),
        ("Harbour > Staff", "Staff", f"# Staff\n\n{WHOLE}"),
    ]


def test_a_row_that_word_repeats_as_a_header_names_the_columns():
    document = docx.Document()
    table = document.add_table(2, 2)
    for row, cells in zip(table.rows, STAFF, strict=True):
        row.cells[0].text, row.cells[1].text = cells
    table.rows[0]._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {W}/>"))
    assert text_of("a.docx", files.saved(document)) == "Name: Zoë Marsh; Role: Pilot"


def test_clauses_keep_their_automatic_numbers():
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (start, form, text) in enumerate(
            [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerLetter", "(%3)")]
        )
    )
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{at}"/><w:numId w:val="1"/></w:numPr></w:pPr>{run(text)}</w:p>'
        for at, text in [(0, "Payment"), (1, "Due"), (1, "Late"), (2, "Interest"), (0, "End")]
    )
    parts = files.members(word_xml(body))
    parts["word/numbering.xml"] = f"""<w:numbering {W}><w:abstractNum w:abstractNumId="0">{levels}
        </w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>"""
    lines = [line.strip() for line in text_of("a.docx", files.package(parts)).split("\n\n")]
    assert lines == ["4. Payment", "4.1 Due", "4.2 Late", "(a) Interest", "5. End"]


def test_a_footnote_follows_its_paragraph_and_does_not_join_the_figure():
    body = (
        f'<w:p>{run("It costs 40")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p><w:p>{run("End.")}</w:p>'
    )
    notes = (
        f'<w:footnotes {W}><w:footnote w:id="7"><w:p>{run("Before tax.")}</w:p></w:footnote></w:footnotes>'
    )
    text = text_of("a.docx", word_xml(body, footnotes=notes))
    assert text == "It costs 40[^1]\n\nFootnote 1: Before tax.\n\nEnd."


UP = '<w:vertAlign w:val="superscript"/>'


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("10") + run("1", UP) + run("2", UP) + run(" on the 3") + run("rd", UP), "10^12 on the 3rd"),
        (run("£9", "<w:strike/>") + run("00 ", "<w:strike/><w:b/>") + run("£400"), "~~£900~~ £400"),
        (
            f"<w:del><w:r><w:delText>14</w:delText></w:r></w:del><w:ins>{run('21')}</w:ins>{run(' days')}",
            "21 days",
        ),
        (run("12") + "<w:r><w:noBreakHyphen/><w:t>15</w:t></w:r>", "12-15"),
        (run("101") + run("2", '<w:vertAlign w:val="subscript"/>'), "101_2"),
        (run("10") + run("3", '<w:position w:val="8"/>'), "10^3"),
        (f"{run('Name: ')}<w:sdt><w:sdtContent>{run('Ann')}</w:sdtContent></w:sdt>", "Name: Ann"),
    ],
)
def test_words_text_keeps_its_meaning(runs, text):
    assert text_of("a.docx", word_xml(f"<w:p>{runs}</w:p>")) == text


def test_hidden_text_is_left_out_and_reported():
    data = word_xml(f"<w:p>{run('£50 ', '<w:vanish/>')}{run('£65')}</w:p>")
    assert text_of("a.docx", data) == "£65"
    assert "hidden text" in files.contents_of("a.docx", data).problems[0]


def test_a_chart_in_word_gives_its_figures():
    figures = CategoryChartData()
    figures.categories = ["East", "West"]
    figures.add_series("May", [1.5, 2])
    space = "http://schemas.openxmlformats.org/drawingml/2006/"
    drawing = f"""<w:p><w:r><w:drawing><wp:inline><graphic xmlns="{space}main">
        <graphicData uri="{space}chart">
        <chart xmlns="{space}chart" r:id="chart"/></graphicData></graphic>
        </wp:inline></w:drawing></w:r></w:p>"""
    chart = figures.xml_bytes(XL_CHART_TYPE.LINE)
    assert "| East | 1.5 |\n| West | 2 |" in text_of("a.docx", word_xml(drawing, chart=chart))


def test_comments_are_labelled_and_running_headers_are_fields():
    document = docx.Document()
    document.add_comment(document.add_paragraph("It sails.").runs, "Not in May.", author="Ann")
    document.sections[0].header.paragraphs[0].text = "Draft"
    (found,) = documents_of("a.docx", files.saved(document))
    assert (found.text, found.fields) == ("It sails. [Comment by Ann: Not in May.]", {"header": "Draft"})


def test_slides_keep_their_numbers_tables_and_notes():
    deck = files.slides(("Welcome", "", ""), ("", "", ""), ("", "Untitled", ""), ("Staff", STAFF, "Thanks."))
    assert [(unit.location, unit.text) for unit in passages_of("a.pptx", deck)] == [
        ("slide 1", "## Welcome"),
        ("slide 3", "- Untitled"),
        ("slide 4", f"## Staff\n\n{WHOLE}\n\nNotes:\n\nThanks."),
    ]


def test_a_hidden_slide_with_a_chart_and_a_superscript():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.element.set("show", "0")
    slide.shapes.title.text = "Sales in 10"
    power = slide.shapes.title.text_frame.paragraphs[0].add_run()
    power.text = "3"
    power.font._element.set("baseline", "30000")
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("May", [1.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 900_000, 900_000, figures)
    assert text_of("a.pptx", files.saved(deck)) == "## Sales in 10^3\n\n|  | May |\n\n| East | 1.5 |"


def test_smartart_is_read():
    space = "http://schemas.openxmlformats.org/drawingml/2006/"
    points = "".join(
        f'<pt modelId="{n}"><t><a:p><a:r><a:t>{n}</a:t></a:r></a:p></t></pt>' for n in ("Survey", "Paint")
    )
    data = f'<dataModel xmlns="{space}diagram" xmlns:a="{space}main"><ptLst>{points}</ptLst></dataModel>'
    frame = f"""<p:graphicFrame><a:graphic><a:graphicData uri="{space}diagram">
        <relIds xmlns="{space}diagram" r:dm="diagramData"/>
        </a:graphicData></a:graphic></p:graphicFrame></p:spTree>"""
    deck = files.slides(("Refit", "", ""))
    deck = with_parts(deck, "ppt/slides/slide1.xml", {"diagramData": data}, b"</p:spTree>", frame.encode())
    assert text_of("a.pptx", deck) == "## Refit\n\n- Survey\n- Paint"


def open_document(kind, body):
    names = {"draw": "drawing", **{name: name for name in ("office", "text", "table", "style")}}
    spaces = " ".join(f'xmlns:{a}="urn:oasis:names:tc:opendocument:xmlns:{b}:1.0"' for a, b in names.items())
    content = f"""<office:document-content {spaces}><office:automatic-styles>
        <style:style style:name="up" style:family="text">
        <style:text-properties style:text-position="super 58%"/>
        </style:style></office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    return files.package({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


POWER = '<text:p>10<text:span text:style-name="up">3</text:span> litres</text:p>'
PAGE = f"<draw:page><draw:frame><draw:text-box>{POWER}</draw:text-box></draw:frame></draw:page>"
CELL = f'<table:table-cell office:value-type="string">{POWER}</table:table-cell>'
SHEET = f"""<table:table table:name="Tanks"><table:table-row table:number-rows-repeated="2"/>
    <table:table-row>{CELL}</table:table-row></table:table>"""


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("a.odt", open_document("text", POWER), ["part 1"]),
        ("a.odp", open_document("presentation", PAGE * 2), ["slide 1", "slide 2"]),
        ("a.ods", open_document("spreadsheet", SHEET), ["sheet Tanks, row 3"]),
        ("a.rtf", r"{\rtf1\ansi 10{\super\fs20 3} litres\par}", ["part 1"]),
    ],
    ids=["odt", "odp", "ods", "rtf"],
)
def test_opendocument_and_rtf(name, content, places):
    assert [(u.location, u.text) for u in passages_of(name, content)] == [(p, "10^3 litres") for p in places]


def test_an_opendocument_formula_with_no_value_is_reported():
    sheet = open_document(
        "spreadsheet", SHEET.replace(CELL, CELL + '<table:table-cell table:formula="of:=1"/>')
    )
    assert text_of("a.ods", sheet) == "| 10^3 litres | (not calculated) |"
    assert "row 3 of sheet Tanks" in files.contents_of("a.ods", sheet).problems[0]


def test_a_web_page_exported_as_xls_is_read():
    assert text_of("a.xls", "<table><tr><td>Skua<td>4</table>") == "| Skua | 4 |"

"""Word, PowerPoint, OpenDocument and RTF."""

import datetime
import io

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from PIL import Image
from pptx.chart.data import CategoryChartData, XyChartData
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


def form_field(kind):
    opening = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{kind}</w:ffData></w:fldChar></w:r>'
    return f'{opening}<w:r><w:fldChar w:fldCharType="end"/></w:r>'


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
        (f"<w:sdt><w:sdtContent>{run('10')}{run('6', UP)}</w:sdtContent></w:sdt>", "10^6"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 μg"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        (form_field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>') + run(" Yes"), "[x] Yes"),
        (form_field('<w:checkBox><w:default w:val="0"/></w:checkBox>') + run(" No"), "[ ] No"),
        (
            form_field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="S"/><w:listEntry w:val="L"/></w:ddList>'
            ),
            "L",
        ),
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


def test_a_hidden_slide_and_its_notes_are_left_out_and_listed():
    deck = pptx.Presentation(
        io.BytesIO(files.slides(("One", "", ""), ("Cuts", "Ann", "Hush"), ("Three", "", "")))
    )
    deck.slides[1].element.set("show", "0")
    units = passages_of("a.pptx", files.saved(deck))
    assert [(unit.location, unit.text) for unit in units] == [("slide 1", "## One"), ("slide 3", "## Three")]
    assert "hidden: slide 2." in files.contents_of("a.pptx", files.saved(deck)).problems[0]


def test_a_slide_with_a_chart_and_a_superscript():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales in 10"
    power = slide.shapes.title.text_frame.paragraphs[0].add_run()
    power.text = "3"
    power.font._element.set("baseline", "30000")
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("May", [1.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 900_000, 900_000, figures)
    assert text_of("a.pptx", files.saved(deck)) == "## Sales in 10^3\n\n|  | May |\n\n| East | 1.5 |"


def chart_rows(figures, kind=XL_CHART_TYPE.LINE):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 900_000, 900_000, figures)
    return [line for line in text_of("a.pptx", files.saved(deck)).split("\n") if line][1:]


def test_a_gap_in_a_chart_moves_no_figure_and_each_is_in_its_format():
    figures = CategoryChartData(number_format="0%")
    figures.categories = [datetime.date(2031, month, 1) for month in (1, 2, 3)]
    figures.add_series("East", [0.15, None, 0.6])
    figures.add_series("West", [0.2, 0.3, 0.5])
    assert chart_rows(figures) == [
        "| 2031-01-01 | 15% | 20% |",
        "| 2031-02-01 |  | 30% |",
        "| 2031-03-01 | 60% | 50% |",
    ]


def test_a_charts_grouped_categories_name_their_group():
    figures = CategoryChartData()
    for year in ("2030", "2031"):
        group = figures.add_category(year)
        group.add_sub_category("H1")
        group.add_sub_category("H2")
    figures.add_series("Trips", [1, 2, 3, 4])
    assert chart_rows(figures)[1:3] == ["| 2030 H2 | 2 |", "| 2031 H1 | 3 |"]


def test_a_chart_keeps_the_unit_that_its_axis_gives():
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("May", [1.5])
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    chart = shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 900_000, 900_000, figures).chart
    chart.value_axis.axis_title.text_frame.text = "EUR millions"
    assert text_of("a.pptx", files.saved(deck)).startswith("EUR millions\n")
    chart.chart_title.text_frame.text = "Sales"
    assert text_of("a.pptx", files.saved(deck)).startswith("Sales; EUR millions\n")


def test_each_series_of_a_scatter_chart_keeps_its_own_points():
    figures = XyChartData()
    figures.add_series("A").add_data_point(1, 10)
    figures.add_series("B").add_data_point(5, 50)
    assert chart_rows(figures, XL_CHART_TYPE.XY_SCATTER) == ["| 1 | 10 |", "| 5 |  | 50 |"]


@pytest.mark.parametrize(("centimetres", "is_reported"), [(3, False), (14, True)])
def test_a_picture_is_reported_unless_it_is_as_small_as_a_logo(centimetres, is_reported):
    picture = io.BytesIO()
    Image.new("RGB", (8, 6)).save(picture, "png")
    document, deck = docx.Document(), pptx.Presentation()
    document.add_paragraph("Words.").add_run().add_picture(picture, docx.shared.Cm(centimetres))
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Words"
    slide.shapes.add_picture(picture, 0, 0, pptx.util.Cm(centimetres))
    for name, made in (("a.docx", document), ("a.pptx", deck)):
        assert ("its pictures" in "".join(files.contents_of(name, files.saved(made)).problems)) == is_reported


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


LOOKS = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
    for name, look in {
        "low": 'style:text-position="sub 58%"',
        "greek": 'style:font-name="Symbol1"',
        "hidden": 'text:display="none"',
        "struck": 'style:text-line-through-type="single"',
    }.items()
)


def open_document(kind, body):
    names = {
        "draw": "drawing",
        **{name: name for name in ("office", "text", "table", "style", "presentation")},
    }
    spaces = " ".join(f'xmlns:{a}="urn:oasis:names:tc:opendocument:xmlns:{b}:1.0"' for a, b in names.items())
    content = f"""<office:document-content {spaces}><office:automatic-styles>
        <style:style style:name="up" style:family="text">
        <style:text-properties style:text-position="super 58%"/>
        </style:style><style:style style:name="off" style:family="drawing-page">
        <style:drawing-page-properties presentation:visibility="hidden"/>
        </style:style>{LOOKS}</office:automatic-styles>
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


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ('101<text:span text:style-name="low">2</text:span>', "101_2"),
        ('5 <text:span text:style-name="greek">m</text:span>g', "5 μg"),
        ('<text:span text:style-name="hidden">50</text:span>65', "65"),
        ('<text:span text:style-name="struck">50</text:span> 65', "~~50~~ 65"),
        (
            "4<office:annotation><text:p>2 more</text:p></office:annotation>0",
            "40 [Comment by a reader: 2 more]",
        ),
    ],
)
def test_opendocument_text_keeps_its_meaning(inside, text):
    assert text_of("a.odt", open_document("text", f"<text:p>{inside}</text:p>")) == text


def test_an_opendocument_slides_title_stays_on_its_slide():
    titled = PAGE.replace("<draw:frame>", '<draw:frame presentation:class="title">')
    deck = open_document("presentation", titled + titled.replace("litres", "tons"))
    assert [(u.location, u.text) for u in passages_of("a.odp", deck)] == [
        ("slide 1", "## 10^3 litres"),
        ("slide 2", "## 10^3 tons"),
    ]


def test_an_opendocument_object_is_reported():
    text = open_document("text", "<text:p>Sales<draw:frame><draw:object/></draw:frame></text:p>")
    assert "other objects" in files.contents_of("a.odt", text).problems[0]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"{\deleted\revauthdel1 30}{\revised 45} days", "~~30~~45 days"),
        (r"{101}{\loch\sub\loch 2} H{\sub 2}O", "101_2 H2O"),
        (r"5 \u61549\'3fg", "5 μg"),
    ],
)
def test_rtf_text_keeps_its_meaning(source, text):
    assert text_of("a.rtf", rf"{{\rtf1\ansi {source}\par}}") == text


def table_of(*rows):
    cell = '<table:table-cell office:value="{0}"><text:p>{0}</text:p></table:table-cell>'
    lines = (f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    return f"<table:table>{''.join(lines)}</table:table>"


@pytest.mark.parametrize(
    ("name", "kind", "around"),
    [("a.odt", "text", "<text:p>{}</text:p>"), ("a.odp", "presentation", "<draw:page>{}</draw:page>")],
)
def test_an_opendocument_chart_gives_its_titles_and_figures(name, kind, around):
    link = 'xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="./Object 1"'
    parts = files.members(
        open_document(kind, around.format(f"<draw:frame><draw:object {link}/></draw:frame>"))
    )
    figures = table_of(["Port", "May", "June"], ["East", "NaN", "2"])
    chart = open_document("chart", f"<title><text:p>Tonnes</text:p></title>{figures}")
    made = files.package(parts | {"Object 1/content.xml": files.members(chart)["content.xml"]})
    assert text_of(name, made) == "Tonnes\n\n| Port | May | June |\n| East |  | 2 |"
    assert not files.contents_of(name, made).problems


def test_an_opendocument_figure_that_is_only_red_gets_its_sign():
    sheet = table_of(["Loss", "-5", "-7"]).replace("<text:p>-5", "<text:p>5").replace(">-7", ">(7)")
    assert text_of("a.ods", open_document("spreadsheet", sheet)) == "| Loss | -5 | (7) |"


def test_an_opendocument_header_is_a_field():
    styles = "<styles><master-page><header><p>Dra<span>ft</span></p></header></master-page></styles>"
    made = files.package(files.members(open_document("text", POWER)) | {"styles.xml": styles})
    assert documents_of("a.odt", made)[0].fields == {"header": "Draft"}


def test_an_opendocument_clause_keeps_its_number_after_other_text():
    levels = """<text:list-style style:name="L">
        <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
        <text:list-level-style-number text:level="2" style:num-format="1" text:display-levels="2"/>
        </text:list-style>"""
    whole = """<text:list text:style-name="L" text:continue-numbering="true">
        <text:list-item>{}</text:list-item></text:list>"""
    inner = "<text:list><text:list-item><text:p>{}</text:p></text:list-item></text:list>"
    body = whole.format("<text:p>Fees</text:p>" + inner.format("Pay.")) + "<text:p>See the table.</text:p>"
    body += whole.format(inner.format("Be prompt.")) + whole.format("<text:p>Notice</text:p>")
    parts = files.members(open_document("text", body))
    parts["content.xml"] = parts["content.xml"].replace(LOOKS.encode(), levels.encode())
    lines = ["1. Fees", "1.1 Pay.", "See the table.", "1.2 Be prompt.", "2. Notice"]
    assert text_of("a.odt", files.package(parts)) == "\n\n".join(lines)


def test_an_rtf_item_has_the_number_that_was_shown():
    item = r"{\listtext\pard\plain %s\tab}\pard\ls1 %s\par"
    source = r"{\rtf1\ansi " + item % ("7.2", "Pay.") + item % (r"\'b7", "Rope") + "}"
    assert text_of("a.rtf", source).split() == ["7.2", "Pay.", "-", "Rope"]


def test_a_clause_that_is_deleted_as_a_tracked_change_gives_up_its_number():
    document = docx.Document()
    _, deleted, _ = (document.add_paragraph(text, "List Number") for text in ("Pay.", "", "Leave."))
    deleted._p.pPr.append(parse_xml(f'<w:rPr {W}><w:del w:id="1" w:author="Ann"/></w:rPr>'))
    assert text_of("a.docx", files.saved(document)) == "1. Pay.\n\n2. Leave."


def test_a_hidden_opendocument_slide_is_left_out_and_listed():
    deck = open_document(
        "presentation", PAGE.replace("<draw:page>", '<draw:page draw:style-name="off">') + PAGE
    )
    assert [unit.location for unit in passages_of("a.odp", deck)] == ["slide 2"]
    assert "hidden: slide 1." in files.contents_of("a.odp", deck).problems[0]

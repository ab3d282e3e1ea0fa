"""What a viewer shows of a PDF is read, in whichever direction it runs, and what it hides is not."""

import pytest

from graphcrew.ingest.readers.formats import read_contents
from support.pdfs import cells, drawn, form, lines, lines_of, row, written

LAYERS = "/OCProperties << /OCGs [5 0 R 6 0 R] /D << /OFF [6 0 R] >> >>"
GROUPS = ["<< /Type /OCG /Name (Layer) >>"] * 2


def text(words, x=50, y=600, state=""):
    return f"BT /F 10 Tf {state} {x} {y} Td ({words}) Tj ET "


def read(data):
    (body,), problems = read_contents("a.pdf", data)
    return " ".join(" ".join(excerpt.text for excerpt in body.excerpts).split()), " ".join(problems)


@pytest.mark.parametrize(
    "hidden",
    [
        f"/OC /Off BDC {text('Fee 90.', y=400)} EMC",
        f"/OC /Off BDC /OC /On BDC {text('Fee 90.', y=400)} EMC EMC",
        "/OC /Off BDC /Plain Do EMC",
        "/Layered Do",
    ],
)
def test_a_layer_that_is_off_is_left_out_and_listed(hidden):
    resources = "/Properties << /On 5 0 R /Off 6 0 R >> /XObject << /Plain 7 0 R /Layered 8 0 R >>"
    forms = [form(text("Fee 90.", y=400)), form(text("Fee 90.", y=400), "/OC 6 0 R")]
    content = f"{text('Open daily.')} /OC /On BDC {text('Fee 40.', y=500)} EMC {hidden}"
    found, problems = read(written(content, resources, GROUPS + forms, catalog=LAYERS))
    assert found == "Open daily. Fee 40."
    assert "hidden text on page 1" in problems


def test_the_invisible_text_of_a_scan_stays():
    objects = [*GROUPS, form(text("Fee 40.", state="3 Tr"))]
    assert read(written("/X Do", "/XObject << /X 7 0 R >>", objects, catalog=LAYERS)) == ("Fee 40.", "")


@pytest.mark.parametrize("rotation", [0, 90])
def test_words_outside_the_crop_box_are_left_out_and_no_figure_is_cut(rotation):
    content = (
        text("Above", y=750) + text("The fee is 12,345 unless waived", x=240) + text("Beside", x=400, y=500)
    )
    content += "BT /F 10 Tf 0 1 -1 0 500 500 Tm (Sideways) Tj ET"
    note = "/Annots [<< /Subtype /FreeText /Rect [400 100 500 120] /Contents (Note) >>]"
    found, problems = read(written(content, page=f"/CropBox [0 300 300 700] /Rotate {rotation} {note}"))
    assert found == "The fee is 12,345"
    assert "hidden text on page 1" in problems


@pytest.mark.parametrize("degrees", [90, 270])
def test_a_sideways_table_on_an_upright_page_keeps_its_rows(degrees):
    rows = [["Boat", "2030", "2031"], ["Tern", "12", "15"], ["Skua", "7", "9"]]

    def turn(canvas):
        canvas.translate(300, 400)
        canvas.rotate(degrees)
        canvas.translate(-200, -400)

    prose = lines(["The board met in May, and heard how each of the boats had done in the year."] * 4, y=60)
    assert lines_of(drawn([*prose, turn, *sorted(cells(rows, y=400))]))[-3:] == [*map(row, rows)]


def test_vertical_japanese_in_a_font_that_is_not_embedded_reads_as_sentences():
    font = (
        "<< /Type /Font /Subtype /Type0 /BaseFont /Absent /Encoding /UniJIS-UCS2-H /DescendantFonts [<< "
        "/Subtype /CIDFontType0 /BaseFont /Absent /FontDescriptor << /FontName /Absent /Flags 6 >> "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> >>] >>"
    )
    content = "".join(
        f"BT /J 10 Tf {500 - 15 * column} {700 - 10 * at} Td <{ord(letter):04x}> Tj ET "
        for column, letters in enumerate(["船は正午に港", "を出ます。", "犬は無料です。"])
        for at, letter in enumerate(letters)
    )
    data = written(content, objects=[font]).replace(b"/Font << /F", b"/Font << /J 5 0 R /F")
    assert lines_of(data) == ["船は正午に港を出ます。", "犬は無料です。"]


def test_each_row_of_a_forms_fields_is_a_row():
    def fields(canvas):
        for at, values in enumerate([("Ann", "B2", "18"), ("Ivo", "C7", "9")]):
            for column, value in enumerate(values):
                canvas.acroForm.textfield(value, x=70 + 150 * column, y=645 - 16 * at, width=110, height=15)

    assert lines_of(drawn([*lines(["1.", "2."], step=16), fields])) == [
        row(["1. Ann", "B2", "18"]),
        row(["2. Ivo", "C7", "9"]),
    ]

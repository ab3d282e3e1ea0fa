"""Each format, as people save it, becomes passages that say where they come from."""

import io
import json
import re
import socket
import unicodedata
from datetime import date

import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from graphcrew.knowledge.reading.documents import name_documents
from graphcrew.knowledge.reading.formats import read_contents
from support import files

STAFF = [["Name", "Role", "Base"], ["Zoë Marsh", "Pilot", "Oban"], ["René Roy", "Cook", "Skye"]]
STAFF_ROWS = "Name: Zoë Marsh; Role: Pilot; Base: Oban\n\nName: René Roy; Role: Cook; Base: Skye"


def read(name, content):
    contents = read_contents(name, content.encode() if isinstance(content, str) else content)
    return [unit for document in name_documents(name, contents) for unit in document.units]


def problem(name, content):
    (cause,) = read_contents(name, content.encode() if isinstance(content, str) else content).problems
    return cause


def sentences(count, subject="The ferry"):
    return " ".join(f"{subject} made crossing number {n} before the tide turned." for n in range(count))


def test_markdown_passages_know_their_headings_and_lines():
    text = (
        "# Harbour\n\n## Crew\n\n### **Ann** Lee\nShe steers.\n\n---\n\n## Boats\n\n```\n# a comment\n```\n"
    )
    assert [(unit.title, unit.location, unit.text) for unit in read("plan.md", text)] == [
        (
            "Harbour > Crew > Ann Lee",
            "Ann Lee, line 1",
            "# Harbour\n\n## Crew\n\n### **Ann** Lee\nShe steers.",
        ),
        ("Harbour > Boats", "Boats, line 10", "## Boats\n\n```\n# a comment\n```"),
    ]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Just words.", "tide tables"),
        ("Tides\n=====\n\nWords.", "Tides"),
        ("---\ntitle: 'Spring tides'\n---\nWords.", "Spring tides"),
        ("# One\n\nWords.\n\n# Two\n\nMore.", "tide tables > One"),
        ("A paragraph of\ntwo lines\n---\nWords.", "tide tables"),
    ],
)
def test_a_document_is_titled_by_its_own_title_or_its_file_name(text, title):
    assert read("notes/tide_tables.md", text)[0].title == title


@pytest.mark.parametrize(
    ("name", "text", "titles"),
    [
        ("run.log", "# started\nFerry docked", ["run"]),
        ("guide.adoc", "Type this:\n\n----\nmake all\n----", ["guide"]),
        ("a.rst", "Boats\n=====\n\nSkua\n~~~~\n\nRed.\n\nFees\n====\n\nLow.", ["a > Boats", "a > Fees"]),
    ],
)
def test_the_marks_of_other_text_formats_are_not_taken_for_markdown(name, text, titles):
    assert [unit.title for unit in read(name, text)] == titles


def test_a_long_text_is_cut_between_sentences_into_passages_of_a_readable_size():
    units = read("log.txt", sentences(300))
    assert all(100 <= len(unit.text.split()) <= 300 for unit in units[:-1])
    assert all(unit.text.startswith("The ferry") and unit.text.endswith("turned.") for unit in units)


def test_text_with_no_spaces_or_stops_is_still_cut():
    units = read("log.txt", "潮" * 5000)
    assert "".join(unit.text for unit in units) == "潮" * 5000
    assert max(len(unit.text) for unit in units) < 700


def test_a_pasted_image_makes_no_passages():
    (unit,) = read("a.md", f"# Map\n\nThe pier.\n\n![map](data:image/png;base64,{'iVBORw0K' * 20_000})")
    assert unit.text == "# Map\n\nThe pier.\n\n![map](data:image/png;base64,"


def test_every_part_of_a_long_markdown_table_has_the_column_names():
    header = "| Boat | Berth |\n|---|---|\n"
    units = read("a.md", header + "".join(f"| Boat number {n} | Berth {n} |\n" for n in range(200)))
    assert len(units) > 3
    assert all(unit.text.startswith(header + "| Boat number") for unit in units)


LINES = st.sampled_from(
    ["", "", "# Top", "## Sub", "- item", "1. step", "> said", "```", "---", "===", "    code", "é\f\u2028x"]
) | st.builds(sentences, st.integers(1, 60))


@given(st.lists(LINES, max_size=25).map("\n".join))
def test_passages_are_verbatim_on_the_line_they_name_and_lose_no_word(text):
    units = read("a.md", text)
    lines = text.split("\n")
    for unit in units:
        first = int(unit.location.rpartition("line ")[2]) - 1
        assert unit.text in "\n".join(lines[first : first + unit.text.count("\n") + 1])
    assert re.findall(r"\w+", " ".join(unit.text for unit in units)) == re.findall(r"\w+", text)
    assert len({unit.id for unit in units}) == len(units)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Café\n\nJosé Núñez paid €40 for the crème brûlée — “a bargain”.\n"),
        ("a.csv", "name,city\nRené,Besançon\nSøren,Århus\n"),
        ("a.jsonl", '{"id": 1, "text": "Zoë Müller steers."}\n{"id": 2, "text": "Ann rows."}\n'),
        ("a.html", "<html><body><h1>Café</h1>\n<p>Zoë Müller steers.</p></body></html>"),
    ],
)
def test_a_file_saved_on_windows_reads_like_a_clean_one(name, text, encoding):
    assert read(name, text.replace("\n", "\r\n").encode(encoding)) == read(name, text) != []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Паромом управляет Иван Петров из Москвы.", "cp1251"),
        ("Паромом управляет Иван Петров из Москвы.", "utf-16-le"),
        ("Kapitanem promu jest Łukasz Wałęsa, który mieszka w Gdańsku.", "cp1250"),
        ("Kapitánem trajektu je Jiří Dvořák, který žije v Plzni.", "cp1250"),
        ("Feribotun kaptanı Ayşe Yıldız, İstanbul'da yaşıyor.", "cp1254"),
        ("Kelto kapitonas yra Šarūnas, kuris gyvena Klaipėdoje.", "cp1257"),
        ("กัปตันเรือข้ามฟากคือสมชาย", "cp874"),
        ("フェリーの船長は田中さんです。", "shift_jis"),
        ("Ο καπετάνιος του πλοίου είναι ο Νίκος.", "cp1253"),
        ("רב החובל של המעבורת הוא דוד לוי.", "cp1255"),
        ("قبطان العبارة هو أحمد من القاهرة.", "cp1256"),
        ("渡轮的船长是王伟，他在上海工作。", "gbk"),
        ("여객선의 선장은 김민수입니다.", "cp949"),
    ],
)
def test_legacy_code_pages_of_other_scripts(text, encoding):
    assert read("a.txt", text.encode(encoding))[0].text == text


@pytest.mark.parametrize("text", ["BMW built Zoë's engine.", "A bell \x07 and a blank \x1b[2J screen."])
def test_text_is_not_mistaken_for_binary_data(text):
    assert read("a.txt", text)[0].text == text


def test_an_export_padded_with_nuls_is_not_taken_for_utf_16():
    assert read("a.txt", "Zoë 101,Oban\0\n" * 3)[0].text.splitlines() == ["Zoë 101,Oban"] * 3


def test_a_saved_terminal_log_loses_its_colours():
    assert read("a.log", "\x1b[32mFerry\x1b[0m docked")[0].text == "Ferry docked"


def test_accents_typed_as_two_characters_read_as_one():
    assert read("a.txt", unicodedata.normalize("NFD", "Zoë"))[0].text == "Zoë"


def test_each_row_with_text_is_a_document_named_by_its_id_or_number():
    rows = [
        {"id": "x", "title": "Ferry", "text": sentences(70)},
        {"text": "No id.", "author": "Ann", "embedding": [0.25] * 100},
        {"id": "x", "text": "The same id."},
        {"boat": "Skua", "crew": {"size": 3}},
    ]
    units = read("rows.jsonl", "\n".join(map(json.dumps, rows)))
    assert [(unit.document, unit.title, unit.location, unit.text) for unit in units] == [
        ("rows.jsonl", "rows", "line 4", "boat: Skua; crew size: 3"),
        ("rows.jsonl#x", "Ferry", "line 1", sentences(70)),
        ("rows.jsonl#2", "", "line 2", "No id.\n\nauthor: Ann"),
        ("rows.jsonl#x~2", "", "line 3", "The same id."),
    ]


def test_a_bad_line_is_named_and_the_other_rows_are_read():
    text = '{"text": "One."}\n{"text": \n{"text": "Three \\ud800."}\n'
    assert [(unit.document, unit.text) for unit in read("a.jsonl", text)] == [
        ("a.jsonl#1", "One."),
        ("a.jsonl#3", "Three ?."),
    ]
    assert "line 2: not valid JSON" in problem("a.jsonl", text)


def test_json_values_keep_their_keys():
    text = '{"port": "Oban", "fee": 1.10, "fleet": {"boats": [{"name": "Skua", "tags": ["red", "old"]}]}}'
    assert [(unit.location, unit.text) for unit in read("a.json", text)] == [
        ("keys 1-2", "port: Oban\n\nfee: 1.10"),
        ("fleet boats, item 1", "name: Skua; tags: red, old"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Role,Base\nZoë Marsh,Pilot,Oban\nRené Roy,Cook,Skye",
        "Name;Role;Base;;\n\nZoë Marsh;Pilot;Oban;;\n;;;;\nRené Roy;Cook;Skye;;\n",
        "sep=|\nName|Role|Base\nZoë Marsh|Pilot|Oban\nRené Roy|Cook|Skye\n",
        "\tName\tRole\tBase\n\tZoë Marsh\tPilot\tOban\n\tRené Roy\tCook\tSkye\n",
        'Staff, 2024\n\nName, Role, Base\n"Zoë\nMarsh", "Pilot", Oban\nRené Roy, Cook, Skye\n',
    ],
)
def test_csv_rows_keep_their_column_names(text):
    assert read("a.csv", text)[-1].text.endswith(STAFF_ROWS)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Boat,2023,,2024,\n,In,Out,In,Out\nSkua,1,2,3,4", "Boat: Skua; 2023 In: 1; 2023 Out: 2; 2024 In: 3"),
        (",2023,2024\nSkua,1,2", "Skua; 2023: 1; 2024: 2"),
        ("Tern,7,8\nSkua,1,2", "Skua; 1; 2"),
    ],
)
def test_headers_of_two_rows_of_years_or_none(text, row):
    assert row in read("a.csv", text)[-1].text


def test_csv_rows_with_a_text_column_are_documents():
    units = read("a.csv", f'ID,Title,Text\n007,Ferry,"It sails, daily."\n,,{sentences(3000)}\n')
    assert (units[0].document, units[0].title, units[0].text) == ("a.csv#007", "Ferry", "It sails, daily.")
    assert {(unit.document, unit.location) for unit in units[1:]} == {("a.csv#2", "row 3")}


def test_a_long_table_is_located_by_the_rows_that_each_passage_holds():
    for unit in read("a.csv", "Boat,Row\n" + "".join(f"Skua,r{n}\n" for n in range(2, 300))):
        numbers = re.findall(r"Row: r(\d+)", unit.text)
        assert unit.location == f"rows {numbers[0]}-{numbers[-1]}"


def test_a_workbook_is_read_sheet_by_sheet_as_its_cells_show():
    costs = [["Costs for the year"], [], ["Due", "Fee", "Share", "Code"], [date(2024, 3, 9), 4.1, 0.07, 42]]
    book = files.workbook({"Costs": costs, "Staff": STAFF}, {"B4": "[$€-407]0.0", "C4": "0%", "D4": "0000"})
    assert [(unit.location, unit.text) for unit in read("a.xlsx", book)] == [
        ("sheet Costs, rows 1-4", "Costs for the year\n\nDue: 2024-03-09; Fee: €4.1; Share: 7%; Code: 0042"),
        ("sheet Staff, rows 2-3", STAFF_ROWS),
    ]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (100 / 3, "€#,##0.00", "€33.33"),
        (2.675, "0.00", "2.68"),
        (1 / 3, "0.0%", "33.3%"),
        (0.000123, "0.00E+00", "0.000123"),
        (1.23456, "General", "1.23456"),
    ],
)
def test_a_figure_has_no_more_decimals_than_its_cell_shows(value, style, shown):
    book = files.workbook({"Costs": [["Item", "Unit", "Cost"], ["Rope", "m", value]]}, {"C2": style})
    assert read("a.xlsx", book)[0].text == f"Item: Rope; Unit: m; Cost: {shown}"


def test_a_cell_merged_over_rows_counts_for_each():
    rows = [["Port", "Boat", "Crew"], ["Oban", "Skua", 4], [None, "Tern", 6], [None, "Auk", 2]]
    (unit,) = read("fleet.xlsx", files.workbook({"Fleet": rows}, merged=["A2:A3"]))
    assert unit.text.split("\n\n")[1:] == ["Port: Oban; Boat: Tern; Crew: 6", "Boat: Auk; Crew: 2"]


def test_word_passages_are_located_by_heading():
    units = read("a.docx", files.word((0, "Harbour"), "Read file_one * 2.", (1, "Staff"), STAFF))
    assert [(unit.title, unit.location, unit.text) for unit in units] == [
        ("Harbour", "Harbour", "# Harbour\n\nRead file_one * 2."),
        ("Harbour > Staff", "Staff", f"## Staff\n\n{STAFF_ROWS}"),
    ]


def test_slides_keep_their_numbers_tables_and_notes():
    units = read("a.pptx", files.slides(("Welcome", "", ""), ("Staff", STAFF, "Thank the cook.")))
    assert [(unit.location, unit.text) for unit in units] == [
        ("slide 1", "# Welcome"),
        ("slide 2", f"# Staff\n\n{STAFF_ROWS}\n\nNotes:\n\nThank the cook."),
    ]


def test_a_chart_is_a_table_that_ends_before_the_next_shape():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales"
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("May", [1.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 900_000, 900_000, figures)
    deck.save(saved := io.BytesIO())
    text = "\n\n".join(unit.text for unit in read("a.pptx", saved.getvalue()))
    assert text == "Chart\n\n| Category | May |\n|---|---|\n| East | 1.5 |\n\n# Sales"


def test_a_raised_figure_does_not_join_the_number_before_it():
    page = "<p>On the 1<sup>st</sup>, 10<sup>6</sup> litres covered <b>40</b><sup>2</sup> m<sup>2</sup>."
    assert read("a.html", page)[0].text == "On the 1st, 10^6 litres covered 40^2 m2."


@pytest.mark.parametrize(
    ("text", "declared", "saved"),
    [
        ("Księgową jest Agnieszka Śliwińska.", "iso-8859-2", "iso-8859-2"),
        ("Паромом управляет Иван Петров.", "koi8-r", "koi8-r"),
        ("フェリーの船長は田中さんです。", "euc-jp", "euc-jp"),
        ("Zoë Müller said “yes”.", "iso-8859-1", "cp1252"),
        ("Zoë Müller said “yes”.", "utf-8", "cp1252"),
        ("Zoë Müller steers.", "windows-1252", "utf-8"),
    ],
)
def test_a_web_page_is_read_whether_or_not_it_declares_its_encoding_rightly(text, declared, saved):
    assert read("a.html", f"<meta charset='{declared}'><p>{text}</p>".encode(saved))[0].text == text


def test_a_web_page_gives_its_words_without_menus_scripts_or_addresses():
    page = """<title>Harbour</title><nav>Home</nav><script>track()</script>
        <p>The <a href="/x">ferry</a>\n sails <b>daily</b>.<img src="map.png"></p>"""
    assert [(unit.title, unit.text) for unit in read("a.html", page)] == [
        ("Harbour", "The ferry sails daily.")
    ]


def test_nothing_that_a_page_refers_to_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        page = f'<!DOCTYPE html SYSTEM "{url}"><img src="{url}"><iframe src="{url}"></iframe>Hi'
        assert read("a.html", page)[0].text == "Hi"
        assert read("a.txt", url)[0].text == url
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_merged_cells_stay_under_their_own_columns_even_inside_a_layout_table():
    page = """<table><tr><td><h1>Fleet</h1></td></tr><tr><td><table>
        <tr><th>Port<th>Boat<th>Days<th>Fee
        <tr><td rowspan="2">Oban<td>Skua<br>II<td>Mon | Tue<td>4
        <tr><td colspan="2">Tern<td>9</table></td></tr></table>"""
    assert read("a.html", page)[0].text == (
        "# Fleet\n\nPort: Oban; Boat: Skua II; Days: Mon | Tue; Fee: 4\n\nPort: Oban; Boat: Tern; Fee: 9"
    )


@pytest.mark.filterwarnings("ignore:HTML document is too deeply nested")
def test_a_deeply_nested_page_keeps_its_text():
    assert read("a.html", "<div>" * 3000 + "The ferry sails.")[0].text == "The ferry sails."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", lambda: "", "empty"),
        ("a.md", lambda: "\n---\n", "no text"),
        ("a.txt", lambda: bytes(range(256)) * 9, "binary"),
        ("a.docx", lambda: files.word("Words")[:900], "damaged"),
        ("a.docx", lambda: files.padded(files.word("Words"), 30), "more than 20 MB"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.json", lambda: '{"a": 1,\n"b"}', "line 2"),
        ("a.json", lambda: "[" * 100_000, "nested"),
        ("a.csv", lambda: 'a,b\n1,"open\n2,3\n', "row 2"),
    ],
)
def test_an_unreadable_file_gives_its_cause(name, content, cause):
    assert cause in problem(name, content())
    assert read(name, content()) == []

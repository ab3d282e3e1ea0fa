"""Each format, as people save it, becomes passages that say where they come from."""

import json
import re
import socket
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import files
from support.files import passages_of as read


def problem(name, content):
    (cause,) = files.contents_of(name, content).problems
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


def test_every_part_of_a_long_markdown_table_has_its_caption_and_header():
    header = "Berths in 2031\n\n(in metres)\n\n| Boat | Berth |\n|---|---|\n"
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


@pytest.mark.parametrize("bad", ['{"text": ', "[" * 5000, '{"a":' * 200 + "1" + "}" * 200, '[{"text": "cut'])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_bad_line_of_any_sort_loses_only_itself(bad, position):
    lines = ['{"id": "a", "text": "One."}', '{"id": "b", "text": "Two."}']
    lines.insert(position, bad)
    assert [unit.document for unit in read("a.jsonl", "\n".join(lines))] == ["a.jsonl#a", "a.jsonl#b"]
    assert f"line {position + 1}:" in problem("a.jsonl", "\n".join(lines))


def test_json_values_keep_their_keys():
    text = '{"port": "Oban", "fee": 1.10, "fleet": {"boats": [{"name": "Skua", "tags": ["red", "old"]}]}}'
    assert [(unit.location, unit.text) for unit in read("a.json", text)] == [
        ("keys 1-2", "port: Oban\n\nfee: 1.10"),
        ("fleet boats, item 1", "name: Skua; tags: red, old"),
    ]


def test_csv_rows_with_a_text_column_are_documents():
    units = read("a.csv", f'ID,Title,Text\n007,Ferry,"It sails, daily."\n,,{sentences(3000)}\n')
    assert (units[0].document, units[0].title, units[0].text) == ("a.csv#007", "Ferry", "It sails, daily.")
    assert {(unit.document, unit.location) for unit in units[1:]} == {("a.csv#2", "row 3")}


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


def test_a_deeply_nested_page_keeps_its_text():
    assert read("a.html", "<div>" * 3000 + "The ferry sails.")[0].text == "The ferry sails."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", lambda: "", "empty"),
        ("a.md", lambda: "\n---\n", "no text"),
        ("a.txt", lambda: bytes(range(256)) * 9, "binary"),
        ("a.docx", lambda: files.word("Words")[:900], "damaged"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.json", lambda: '{"a": 1,\n"b"}', "line 2"),
        ("a.json", lambda: "[" * 100_000, "nested"),
        ("a.xml", lambda: "<a>" * 300 + "x" + "</a>" * 300, "nested"),
        ("a.xml", lambda: "<a>\n<b></a>", "line 2"),
        ("a.msg", lambda: "Words", "damaged"),
        ("a.xls", lambda: b"\xd0\xcf\x11\xe0 cut off", "damaged"),
        ("a.ipynb", lambda: "{}", "damaged"),
        ("a.eml", lambda: "Just words.", "no mail headers"),
        ("program", lambda: b"\x7fELF" + bytes(range(256)) * 9, "binary"),
        ("a.csv", lambda: 'a,b\n1,"open\n2,3\n', "row 2"),
    ],
)
def test_an_unreadable_file_gives_its_cause(name, content, cause):
    assert cause in problem(name, content())
    assert read(name, content()) == []


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.log", "a.html", "a.csv", "a.jsonl", "a.py"])
def test_a_stray_byte_in_utf_8_costs_only_itself_and_is_reported(name):
    data = '{"text": "The café’s fee is €5 for Zo?."}'.encode().replace(b"?", b"\xeb")
    assert "The café’s fee is €5 for Zo\ufffd." in files.text_of(name, data)
    assert "not UTF-8" in problem(name, data)


def test_a_log_is_cut_between_its_records_and_names_their_lines():
    record = "10:00:{0:02} ERROR the pump {0} stopped\n  at Pump.run\n  at Boat.sail"
    lines = "\n".join(map(record.format, range(200))).split("\n")
    units = read("a.log", "\r\n".join(lines))
    assert "\n".join(unit.text for unit in units).split("\n") == lines
    for unit in units:
        assert unit.text.startswith(lines[int(unit.location.removeprefix("line ")) - 1])
        assert unit.text.endswith("Boat.sail") and len(unit.text) < 1600


def test_a_page_saved_as_one_file_is_read_with_its_styles():
    archive = (
        'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n'
        "--b\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
        '<title>Fees</title><p>Now <i class=3D"was">50</i> =C2=A365, a ni=\nght\n'
        "--b\nContent-Type: text/css\n\n.was {text-decoration: line-through}\n--b--\n"
    )
    for name in ("a.mhtml", "a.doc"):
        assert [(unit.title, unit.text) for unit in read(name, archive)] == [
            ("Fees", "Now ~~50~~ £65, a night")
        ]


@pytest.mark.parametrize("name", ["LICENSE-2.0", "Dr. Lee's letter", "server.log.1"])
def test_a_dot_in_a_name_need_not_begin_a_suffix(name):
    assert [(unit.title, unit.text) for unit in read(name, "It sails.")] == [(name, "It sails.")]


def test_a_document_with_no_suffix_is_told_to_get_one():
    assert "give it its suffix" in problem("report", files.word("It sails."))

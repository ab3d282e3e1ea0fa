"""Source code, settings, XML and notebooks."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.files import contents_of, passages_of, text_of

PYTHON = '''import os

# Not a heading.
@cache
def fare(*args, **kwargs):
    """Two lines,
def not_a_function():
    """
    return __name__

class Boat:
    pass
'''


@pytest.mark.parametrize(
    ("name", "code", "places"),
    [
        ("a.py", PYTHON, ["line 1", "fare, line 3", "Boat, line 11"]),
        ("a.py", "def old():\n    print 'x'\ndef new():\n    pass", ["old, line 1", "new, line 3"]),
        (
            "a.go",
            "package a\n\n// Sail goes.\nfunc (b *Boat) Sail() {\n\tgo()\n}",
            ["line 1", "Sail, line 3"],
        ),
        (
            "a.ts",
            "export const go = async () => {\n}\nexport class Boat {\n}",
            ["go, line 1", "Boat, line 3"],
        ),
        ("a.c", "#include <a.h>\n\nstatic int *fare(int a)\n{\n  return a;\n}", ["line 1", "fare, line 3"]),
        ("a.sql", "CREATE TABLE boats (\n  id int\n);", ["boats, line 1"]),
    ],
)
def test_code_is_cut_at_its_definitions(name, code, places):
    assert [unit.location for unit in passages_of(name, code)] == places


def test_a_large_class_is_cut_at_its_methods():
    body = "        count += 1;\n" * 100
    code = "public class Boat {\n" + "".join(f"    void {n}(int a) {{\n{body}    }}\n" for n in "xy") + "}"
    titles = [unit.title for unit in passages_of("a.java", code)]
    assert titles == ["a > Boat", "a > Boat > x", "a > Boat > y"]


LINES = st.sampled_from(["", "# c", "@d", "def f():", "    x = 1", "class A {", "}", "k:", "  - v", "[t]"])


@given(
    st.lists(LINES | st.just("    y = 2\n" * 200), max_size=20), st.sampled_from(["a.py", "a.rs", "a.yml"])
)
def test_code_is_verbatim_on_the_line_it_names_and_loses_no_word(lines, name):
    code = "\n".join(lines)
    units = passages_of(name, code)
    for unit in units:
        first = int(unit.location.rpartition("line ")[2]) - 1
        assert "\n".join(code.split("\n")[first:]).startswith(unit.text[4:-4])
    assert re.findall(r"\w+", text_of(name, code)) == re.findall(r"\w+", code)


@pytest.mark.parametrize(
    ("name", "opening", "line"),
    [
        ("a.yaml", "boats:\n  skua:\n", "    port_{}: no # kept\n"),
        ("a.toml", "[boats.skua]\n", "p{} = 1.10\n"),
    ],
)
def test_each_passage_of_long_settings_names_the_keys_above_it(name, opening, line):
    units = passages_of(name, opening + "".join(map(line.format, range(300))))
    assert all(unit.location.startswith("boats.skua, line") for unit in units[1:])
    assert line.format(299) in units[-1].text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("deploy", "-----BEGIN RSA PRIVATE KEY-----\n" + "A" * 64, "credentials"),
        ("db.yaml", "apiVersion: v1\nkind: Secret\ndata: {}", "credentials"),
        ("app.js", "/* v1 */\n" + "var a=1;" * 500, "minified"),
    ],
)
def test_keys_and_minified_code_are_told_by_their_content(name, content, cause):
    found = contents_of(name, content)
    assert found.bodies == []
    assert cause in found.problems[0]


def test_a_placeholder_is_no_key():
    assert contents_of("a.sh", "export KEY=sk-your-key-goes-right-here-1").problems == ()


def test_xml_knows_the_entities_of_html():
    xml = '<!DOCTYPE a SYSTEM "a.dtd"><a>4&ndash;5 &lt; <![CDATA[&pound;]]></a>'
    assert text_of("a.xml", xml) == "a: 4–5 < &pound;"


def test_xml_entities_do_not_multiply_a_file():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    assert (
        "amplification"
        in contents_of("a.xml", f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e9;</a>').problems[0]
    )


def test_xml_values_keep_their_names():
    xml = """<fleet xmlns="urn:a"><!-- old -->
        <boat id="7"><name>Skua &amp; Tern</name><fee currency="EUR">4</fee></boat>
        <note>Holds 10<sup>3</sup> <b>litres</b>.</note></fleet>"""
    assert [(unit.location, unit.text) for unit in passages_of("a.xml", xml)] == [
        ("lines 2-3", "boat id: 7; name: Skua & Tern; fee currency: EUR; fee: 4\n\nnote: Holds 10^3 litres.")
    ]


def test_xml_reads_no_other_file(tmp_path):
    (tmp_path / "other").write_text("Private")
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "other").as_uri()}">]><a>&e;</a>'
    assert "Private" not in repr(contents_of("a.xml", xml))


def test_a_notebook_gives_its_prose_code_and_printed_results():
    picture = {"data": {"image/png": "iVBOR", "text/plain": ["<Figure>"]}}
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "Words."]},
        {"cell_type": "markdown", "source": "## Mean"},
        {"cell_type": "code", "source": ["# sum\n", "mean()"], "outputs": [{"text": ["4.2\n"]}, picture]},
    ]
    assert [(u.title, u.location, u.text) for u in passages_of("a.ipynb", json.dumps({"cells": cells}))] == [
        ("Tides", "Tides, cell 1", "# Tides\nWords."),
        ("Tides > Mean", "Mean, cell 2", "## Mean\n\n```\n# sum\nmean()\n```\n\nOutput:\n```\n4.2\n```"),
    ]


def test_a_default_export_is_named_by_its_function():
    (unit,) = passages_of("a.ts", "export default async function handler(request) {\n}\n")
    assert unit.location == "handler, line 1"


def test_a_notebooks_result_that_is_only_a_web_page_is_read():
    forms = {"text/plain": "<IPython.core.display.HTML object>", "text/html": ["<b>Accuracy</b> 93%"]}
    text = text_of("a.ipynb", json.dumps({"cells": [{"outputs": [{"data": forms}]}]}))
    assert text == "Output:\n```\nAccuracy 93%\n```"

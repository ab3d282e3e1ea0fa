"""How the page sets and exports text from models and documents, in headless Chromium."""

import random
import re

import pytest
from markdown_it import MarkdownIt
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from support.browser import PHONE, chromium, is_in_view
from support.mcp_servers import serving
from support.places import ROOT

pytestmark = pytest.mark.slow

RAGGED = "| Month | Notices | Closures |\n|---|---|---|\n| July | 71 | 11 | 212 |\n| May | 3 | 4 |"
CODE = "# Retry twice\nrun(**options, **more)\nsize = 2**3**4\nfind src/**/a/**/b"
MODULES = ("dom", "export", "markdown", "quoting", "tables", "words")
GFM = MarkdownIt().enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def page():
    """The page with no server behind it, and the functions of some modules as globals."""
    files = StaticFiles(directory=ROOT / "server" / "page", html=True)
    app = Starlette(routes=[Mount("/page", files), Mount("/", files)])
    with serving(app) as address, chromium() as tab:
        tab.set_viewport_size(PHONE["viewport"])
        tab.goto(address)
        for name in MODULES:
            tab.evaluate("async name => void Object.assign(window, await import(`/page/${name}.js`))", name)
        tab.evaluate(
            """() => {
                const cells = (row) => [...row.cells].map((cell) => cell.textContent.trim());
                const names = (table) => table.querySelector("th") && cells(table.rows[0]);
                const rows = (table) => [...table.querySelectorAll("tr:not(:has(th))")].map(cells);
                window.tables = (nodes) =>
                    [...el("div", {}, nodes).querySelectorAll("table")].map((t) => [names(t), rows(t)]);
            }"""
        )
        yield tab


def exported(page, *answers, quote="Ann won."):
    export = """([answers, quote]) => answers.map((answer) => asMarkdown({
        query: "Who won?", question: "Who won?", filters: { documents: [], where: {} }, started_at: 0, answer,
        unsupported: ["won"], citations: [{ number: 1, document: "race_2031.md", quote: quote ?? answer }],
    }, []))"""
    return page.evaluate(export, [answers, quote])


def test_markdown_becomes_elements_and_nothing_else_does(page):
    text = "**a** *b* 2 * 3 * 4 `*c*` [1] [2]\r\n> d\n---\n- e\n\n|f|\n|-|\n|<b>g</b>|\n[h](/planted)"
    render = "text => el('div', {}, markdown(text, { cite: (n) => n === 1 && el('button', {}) })).innerHTML"
    assert page.evaluate(render, text) == (
        '<p><strong>a</strong> <em>b</em> 2 * 3 * 4 <code dir="auto">*c*</code>'
        '<span class="marker">&nbsp;<button></button></span> [2]</p>'
        "<blockquote><p>d</p></blockquote><hr><ol><li>e</li></ol>"
        "<table><tr><th>f</th></tr><tr><td>&lt;b&gt;g&lt;/b&gt;</td></tr></table><p>[h](/planted)</p>"
    )


def test_quotes_keep_their_meaning_and_a_doubt_is_marked_once(page):
    text = r"\*.tmp and \*.bak cost ~~£50~~ 10<sup>3</sup>. Ann won. Ann won."
    render = "([text, unsupported]) => el('div', {}, markdown(text, { unsupported })).innerHTML"
    html = page.evaluate(render, [text, ["Ann won.", "Ann won.", "won."]])
    assert html.startswith("<p>*.tmp and *.bak cost <s>£50</s> 10<sup>3</sup>. ")
    assert html.count('class="doubt"') == 2
    error = "It failed: <html><title>502 Bad Gateway</title><body>. Retry."
    assert page.evaluate("error => withoutWebPage(error)", error) == "It failed: 502 Bad Gateway. Retry."


def test_an_unsupported_row_stays_in_its_table(page):
    text = "| Boat | Crew |\n|---|---|\n| Tern | 6 |\n| Skua | 2 |"
    shown = page.evaluate("text => tables(markdown(text, { unsupported: ['| Tern | 6 |'] }))", text)
    assert shown == [[["Boat", "Crew"], [["Tern", "6 unsupported"], ["Skua", "2"]]]]


@pytest.mark.parametrize("drawn", ["markdown(text)", "passageText({ text, document: 'a.pdf' })"])
def test_no_value_stands_under_a_name_that_is_not_known_to_be_its_own(page, drawn):
    def tables(text):
        return page.evaluate(f"text => tables({drawn})", text)

    assert tables(RAGGED) == [
        [None, [["Month", "Notices", "Closures"]]],
        [None, [["July", "71", "11", "212"]]],
        [["Month", "Notices", "Closures"], [["May", "3", "4"]]],
    ]
    assert "not known to line up" in page.evaluate(f"text => el('div', {{}}, {drawn}).textContent", RAGGED)
    unnamed = [[None, [["Tern", "6"], ["-", "-"], ["Skua", "2"]]]]
    assert tables("| Tern | 6 |\n| - | - |\n| Skua | 2 |") == unnamed
    assert tables("|  |  |\n|---|---|\n| Tern | 6 |\n| - | - |\n| Skua | 2 |") == unnamed


def test_a_marker_after_a_row_is_not_counted_as_a_cell(page):
    shown = page.evaluate("text => tables(markdown(text))", "| A | B | C |\n|---|---|---|\n| 1 | 2 | [1]")
    assert shown == [[None, [["A", "B", "C"]]], [None, [["1", "2", "[1]"]]]]


def test_a_sheets_short_rows_keep_their_columns(page):
    text = "|  | Year \\| half |\n| Fares | 1 | 2 |"
    shown = page.evaluate("text => tables(passageText({ text, document: 'a.xlsx' }))", text)
    assert shown == [[None, [["", "Year | half", ""], ["Fares", "1", "2"]]]]


@pytest.mark.parametrize("head", ["| Boat | Crew |\n|---|---|\n", ""], ids=["named", "unnamed"])
def test_only_the_quoted_rows_of_a_table_are_highlighted(page, head):
    parts = ["| **Tern** | 6 |", "| Skua | 2 |"]
    text = f"# Fleet\n\n{head}{parts[0]}\n| <i> | 4 |\n{parts[1]}\n\nThat is all."
    render = """([text, parts]) => {
        const passage = { text, document: "a.md" };
        const texts = (selector) => [...passageText(passage, parts).querySelectorAll(selector)]
            .map((element) => element.textContent.trim());
        return [texts("mark"), texts("td"), unmarked(parts[0], passage)];
    }"""
    assert page.evaluate(render, [text, parts]) == [
        ["Tern", "6", "Skua", "2"],
        ["Tern", "6", "<i>", "4", "Skua", "2"],
        "Tern · 6",
    ]


def test_a_wide_sheet_opens_at_its_quoted_row_and_stays_a_table(page):
    rows = [f"| Item{n}{' | 123,456' * 12} |" for n in range(60)]
    show = """([text, quotes]) => {
        fill(byId("turns"), passageText({ text, document: "a.xlsx" }, quotes));
        revealQuote(byId("turns"));
    }"""
    page.evaluate(show, ["\n".join(rows), [*rows[:3], rows[45]]])
    assert is_in_view(page.get_by_text("Item45")) and page.locator(".stacked").count() == 0


@pytest.mark.parametrize("rows", [1, 20])
def test_a_wide_tables_citations_are_in_view_on_a_phone_and_a_short_ones_figures_too(page, rows):
    text = f"|{' Heading |' * 12}\n|{'---|' * 12}" + f"\n|{' 123,456 |' * 11} 212 [1] |" * rows
    show = """text => {
        const shown = markdown(text, { cite: () => el("button.number", {}, "1") });
        fitTables(fill(byId("turns"), el("div.answer", {}, shown)));
        byId("turns").scrollIntoView();
    }"""
    page.evaluate(show, text)
    assert is_in_view(page.locator(".answer .number").first)
    name, figure = page.locator("th").last, page.get_by_text("212").first
    if rows == 1:
        assert is_in_view(figure) and figure.bounding_box()["y"] == name.bounding_box()["y"]
    else:
        assert "Scroll" in page.locator("table").evaluate("t => getComputedStyle(t, '::before').content")


@pytest.mark.parametrize(
    ("document", "text"),
    [
        ("a.py", f"{CODE}\n\n# Alone\n\n**a**"),
        ("a.pdf", CODE),
        ("a.md", CODE),
        ("a.md", "```\n# A\n\n**b**\n| c |\n```"),
    ],
)
def test_code_is_shown_letter_for_letter(page, document, text):
    render = "passage => [passageText(passage).textContent, unmarked(passage.text, passage)]"
    shown, in_a_list = page.evaluate(render, {"document": document, "text": text})
    assert shown == text and in_a_list.startswith(text[:12])


def test_markdown_prose_is_set_and_flows_again_and_code_keeps_its_lines(page):
    line = "The harbour board met on Tuesday and agreed, after a long debate,"
    text = f"## Board\n\n{line}\n    to dredge. It **rained** hard.\nthen\n```\n{line}\ncode\n```"
    render = """([text, document]) => {
        const shown = passageText({ text, document }, ["rained** hard."]);
        return [shown.textContent, shown.querySelector("mark").textContent];
    }"""
    set_text = text[3:].replace("\n    ", " ").replace("**", "")
    assert page.evaluate(render, [text, "a.md"]) == [set_text, "rained hard."]
    assert page.evaluate(render, [text, "a.py"]) == [text, "rained** hard."]


def test_an_exported_table_is_valid_and_shows_what_the_page_does(page):
    [text] = exported(page, f"The totals:\n{RAGGED}")
    rows = re.findall("<tr>(.*?)</tr>", GFM.render(text), re.DOTALL)
    assert [re.findall("<t[dh]>(.*)</", row) for row in rows] == [
        *([""] * 3, ["Month", "Notices", "Closures"]),
        *([""] * 4, ["July", "71", "11", "212"]),
        *(["Month", "Notices", "Closures"], ["May", "3", "4"]),
    ]


@pytest.mark.parametrize("quote", ["R&D's max_size is <5 [sic], see #4.", "Use *.tmp, `x` and <b>a</b>\\n."])
def test_an_exported_quote_has_no_escapes_and_reads_as_it_was_written(page, quote):
    [text] = exported(page, "Ann [1]: she led.", quote=quote)
    assert quote in text and "race_2031.md" in text and "[1]: she" in text
    last = [token for token in GFM.parse(text) if token.content][-1]
    assert "".join(each.content for each in last.children or [last]).strip() == quote


def test_nothing_in_an_export_is_live(page):
    pieces = [
        *["<img src=x>", "<!-- ", "<http://a.b>", "[a](b)", "![a]", "(b)", "[a]: b", "[1]", "<sup>", "won"],
        *[
            "`",
            "``",
            "```",
            "~~~",
            "\\",
            "|",
            "|-|",
            "> ",
            "- ",
            "1. ",
            "    ",
            "# ",
            "*",
            "_",
            " ",
            "a",
            "\r",
        ],
        *["\n"] * 6,
    ]
    chance = random.Random(0)
    answers = ["".join(chance.choices(pieces, k=chance.randint(2, 20))) for _ in range(3000)]
    for answer, text in zip(answers, exported(page, *answers, quote=None), strict=True):
        assert not re.search("<(img|a |!--)", GFM.render(text)), answer

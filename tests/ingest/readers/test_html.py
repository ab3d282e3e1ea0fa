"""Web pages and e-books."""

import pytest

from support import files
from support.files import contents_of, documents_of, passages_of, text_of

LINKS = "<a href='/'>Home</a> | <a href='/a'>About</a> | <a href='/c'>Contact</a>"
PROSE = "The ferry waits for the tide before it sails. " * 8


@pytest.mark.parametrize(
    "page",
    [
        f"<div>{LINKS}</div><p>It sails.</p>",
        f"<p>It sails.</p><div class='navfooter'><table><tr><td>{LINKS}<td>Chapter 2</table></div>",
        f"<main><p>It sails.</p></main><ul><li>{LINKS}</ul>",
        f"<div class='wy-nav-content'><p>It sails.</p></div><footer>{LINKS}</footer>",
        "<div role='navigation'>Skip</div><p>It sails.<a href='#top'>¶</a></p>",
    ],
)
def test_navigation_bars_are_left_out(page):
    assert text_of("a.html", page) == "It sails."


@pytest.mark.parametrize(
    "page",
    [
        f"<div class='menu'><p>Soup, £4. {PROSE} {LINKS}</p></div>",
        f"<p>Soup is sold by:</p><p>{LINKS}</p>",
        f"<p>{LINKS}</p>",
    ],
)
def test_content_that_looks_like_a_bar_stays(page):
    assert "About" in text_of("a.html", page)


def test_a_long_definition_is_a_section_and_a_note_does_not_end_it():
    page = f"""<h1>Options</h1><dl><dt>wait_time</dt><dd><p>{PROSE * 3}</p>
        <div class="note"><h3>Note</h3><p>{PROSE * 3}</p></div></dd>
        <dt>-q</dt><dt>--quiet</dt><dd><p>No horn.</p></dd></dl><p>That is all.</p>"""
    units = passages_of("a.html", page)
    assert [unit.title for unit in units] == ["Options > wait_time", "Options > wait_time", "Options"]
    assert units[-1].text == "-q, --quiet: No horn.\n\nThat is all."


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "1<sup>st</sup>, 10<sup>6</sup>, <b>40</b><sup>2</sup>, 2<sup>n+1</sup>",
            "1st, 10^6, 40^2, 2^(n+1)",
        ),
        ("H<sub>2</sub>O is 101<sub>2</sub>", "H2O is 101_2"),
        ("<s>£50</s> <span style='text-decoration: line-through'>£60 </span>£65", "~~£50~~ ~~£60~~ £65"),
        ("<style>.was{text-decoration:line-through}</style><p class='was'>£50<p>£65", "~~£50~~\n\n£65"),
        ("<p>Delete *.tmp and __pycache__", "Delete *.tmp and __pycache__"),
        ("<ol type='i' start='4'><li>Go<li value='9'><p>Stop</ol>", "iv. Go\nix. Stop"),
        ("<pre>if x:\n    <b>go</b>()</pre>", "```\nif x:\n    go()\n```"),
        (
            "Name <input value='Ann'><input type='hidden' value='9'><input type='checkbox' checked>",
            "Name Ann [x]",
        ),
        (
            "<table><tr><td>Item 1.<td>Boats<tr><td>Item 2.<td>Crew</table>",
            "| Item 1. | Boats |\n| Item 2. | Crew |",
        ),
        ("<table><tr><th>Port<td>Oban<tr><th>Berths<td>40</table>", "| Port | Oban |\n| Berths | 40 |"),
        (
            "<table><tr><th rowspan=2>Boat<th colspan=2>2031<tr><th>In<th>Out<tr><td>Skua<td>1<td>2</table>",
            "Boat: Skua; 2031 In: 1; 2031 Out: 2",
        ),
        (
            "<table><tr><th>Boat<th>Crew<tr><td>Skua<td>4<tr><th>Shed<th>Rent<tr><td>Loft<td>9</table>",
            "| Boat | Crew |\n| Skua | 4 |\n| Shed | Rent |\n| Loft | 9 |",
        ),
    ],
)
def test_text_keeps_its_meaning(page, text):
    assert text_of("a.html", page) == text


def test_merged_cells_stay_under_their_own_columns_even_inside_a_layout_table():
    page = """<table><tr><td><h1>Fleet</h1></td></tr><tr><td><table>
        <tr><th>Port<th>Boat<th>Mon<th>Tue
        <tr><td rowspan="2">Oban<td>Skua<br>II<td>4<td>5
        <tr><td>Tern<td colspan="2">9</table></td></tr></table>"""
    assert text_of("a.html", page) == (
        "# Fleet\n\nPort: Oban; Boat: Skua II; Mon: 4; Tue: 5\n\nPort: Oban; Boat: Tern; Mon / Tue: 9"
    )


def test_every_passage_of_a_long_table_has_the_lines_above_it():
    rows = "".join(f"<tr><td>Route {n}<td>{n}<td>{n}" for n in range(200))
    page = f"<p>{PROSE}<p>Fares<table><caption>(in euros)</caption><tr><td><td>2030<td>2031{rows}</table>"
    units = passages_of("a.html", page)
    assert len(units) > 3
    assert all(unit.text.startswith("Fares\n(in euros)\n|  | 2030 | 2031 |\n| Route") for unit in units[1:])


def book(chapters, spine):
    items = "".join(f"<item id='{name}' href='text/{name}%20a.xhtml'/>" for name in spine)
    order = "".join(f"<itemref idref='{name}'/>" for name in spine)
    return files.package(
        {
            "META-INF/container.xml": "<container><rootfile full-path='book/all.opf'/></container>",
            "book/all.opf": f"""<package xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Tides</dc:title>
                <dc:date>2031-04</dc:date><manifest>{items}</manifest><spine>{order}</spine></package>""",
            **{f"book/text/{name} a.xhtml": page for name, page in chapters.items()},
        }
    )


def test_a_book_is_read_in_the_order_of_its_spine():
    head = "<?xml version='1.0'?><html><head><title/><script src='a.js'/></head><body>"
    chapters = {"a": f"{head}<h1>Ebb</h1><p>Out.</p></body></html>", "b": "<h1>Flood</h1><p>In.</p>"}
    epub = book(chapters, ["b", "lost", "a"])
    (document,) = documents_of("a.epub", epub)
    assert [(unit.title, unit.text) for unit in document.units] == [
        ("Tides > Flood", "# Flood\n\nIn."),
        ("Tides > Ebb", "# Ebb\n\nOut."),
    ]
    assert document.date == "2031-04"
    assert "lost a.xhtml" in contents_of("a.epub", epub).problems[0]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<span style='display:none'>7004</span>12,400<span hidden>0</span>", "12,400"),
        ("<div hidden><p>Second tab.</p></div>", "Second tab."),
        ("<math><msup><mn>10</mn><mn>3</mn></msup><annotation>10^3</annotation></math>", "10^3"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2 1/2"),
        ("<p>It costs 40<a href='#note'>1</a>", "It costs 40^1"),
        ("<table><tr><th>Port<th>Fuel<tr><td>Oban<td><img alt='Yes'></table>", "Port: Oban; Fuel: Yes"),
    ],
)
def test_figures_read_as_they_are_shown(page, text):
    assert text_of("a.html", page) == text


def test_a_bar_above_the_title_is_left_out_although_a_notice_comes_first():
    page = f"<p>We use cookies.</p><div>{LINKS}</div><h1>Links</h1><div>{LINKS}</div>"
    assert text_of("a.html", page) == "We use cookies.\n\n# Links\n\nHome | About | Contact"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<div style="display: flex"><span>12</span><span>34</span></div>', "12 34"),
        ("<p><span>12</span><span>34</span>", "1234"),
        (
            "<style>.price .was {text-decoration: line-through}</style>"
            '<p class="price"><b class="was">£50</b> £65<p class="was">£9',
            "~~£50~~ £65\n\n£9",
        ),
        ('<ol style="list-style-type: lower-roman"><li>Pay<li>Leave</ol>', "i. Pay\nii. Leave"),
        ("<ruby>漢<rt>かん</rt>字<rt>じ</rt></ruby>", "漢字"),
        ("<table><tr><th>2030<th>2031<tr><td>Fees<td>2<td>3</table>", "| 2030 | 2031 |\n| Fees | 2 | 3 |"),
    ],
)
def test_markup_that_changes_what_is_shown(page, text):
    assert text_of("a.html", page) == text

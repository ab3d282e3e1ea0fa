"""The explorer and corrections in headless Chromium, against `graphcrew serve`, and behind it."""

import re
import shutil

import httpx
import pytest

from support.browser import PHONE, WIDE, chromium, has_focus, is_in_view, visiting
from support.files import write_files
from support.firefox import ENTER, firefox
from support.places import EXAMPLE_DOCS
from support.serving import PATIENCE, served

pytestmark = pytest.mark.slow

LETTER = "The keeper Hamish Muir wrote a long letter to Isla Drever about the lamp, and posted it."
FILES = {
    "light/2020-01-05.md": LETTER.replace("Hamish Muir", "**Hamish Muir**").replace(" and ", "\nand "),
    "light/2020-02-05.md": "That winter the painter Isla Drever stayed with Ewan Flett for a month.",
    "city/2021-02-05.md": "The bank has made Ewan Flett its manager for the north.",
}
# Keeps what the latest frame drew: each label's place, and the middle of each curve.
WATCH = """() => {
    const canvas = CanvasRenderingContext2D.prototype;
    const after = (name, note) => {
        const own = canvas[name];
        canvas[name] = function (...given) { note(...given); own.apply(this, given); };
    };
    let from;
    after("setTransform", () => (window.drawn = { labels: {}, curves: [] }));
    after("fillText", (text, x, y) => (drawn.labels[text] = { x, y }));
    after("moveTo", (...point) => (from = point));
    after("quadraticCurveTo", (a, b, x, y) =>
        drawn.curves.push({ x: (from[0] + 2 * a + x) / 4, y: (from[1] + 2 * b + y) / 4 }));
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as tab:
        tab.add_init_script(f"({WATCH})()")
        yield tab


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_files(shutil.copytree(EXAMPLE_DOCS, tmp_path_factory.mktemp("shelf") / "island"), FILES)


@pytest.fixture(scope="module")
def address(tab, folder):
    with served(
        "--docs", folder, "--allow-uploads", env={"GRAPHCREW_HOME": str(folder.parent / "home")}
    ) as server:
        yield server.url


@pytest.fixture
def page(tab, address):
    with visiting(tab, address, "/#explore", **WIDE) as page:
        row(page, "Maren Okafor").wait_for()
        yield page
    with httpx.Client(base_url=address, timeout=PATIENCE, trust_env=False) as client:
        for correction in reversed(client.get("/api/corrections").json()):
            client.delete(f"/api/corrections/{correction['number']}")


def row(page, name):
    return page.locator(".listing").get_by_role("button", name=re.compile(f"^{re.escape(name)}, .* passage"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def find(page, name):
    page.get_by_label("Find an entity").fill(name)
    page.keyboard.press("Enter")
    page.locator(".listing").get_by_role("heading", name=re.compile(f"^{name}|^Path|^No path")).wait_for()


def labels_become(page, *names):
    page.wait_for_function(
        "names => Object.keys(drawn.labels).sort().join() === names.join()", arg=sorted(names)
    )


def marked(page):
    page.locator("#panel mark").first.wait_for()
    return "".join(page.locator("#panel mark").all_text_contents())


def correct(page, name, how, *values):
    find(page, name)
    button(page, "Facts").click()
    page.locator("#panel summary", has_text="Correct").click()
    page.get_by_label("Correction", exact=True).select_option(label=how)
    for field, value in zip(page.locator(".correcting input").all(), values, strict=True):
        field.fill(value)
    button(page, "Apply").click()


def test_a_pointer_opens_an_entity_and_the_sentence_behind_a_link(page):
    canvas = page.locator("canvas")
    canvas.click(position=page.wait_for_function("() => drawn.labels['Maren Okafor']").json_value())
    page.locator("#panel .statements").wait_for()
    assert page.locator("#panel-title").inner_text() == "Maren Okafor"
    button(page, "Close").click()

    find(page, "Hamish Muir")
    labels_become(page, "Hamish Muir", "Isla Drever")
    page.wait_for_timeout(300)
    canvas.click(position=page.evaluate("drawn.curves.at(-1)"))
    page.locator(".hop").get_by_role("button", name="light/2020-01-05.md").click()

    assert marked(page) == LETTER


def test_a_fact_opens_with_its_words_marked_and_leads_to_the_map(page):
    find(page, "Hamish Muir")
    button(page, "Facts").click()
    page.locator(".statements button").first.click()
    assert marked(page) == LETTER

    page.locator("#panel").get_by_role("button", name="Isla Drever").click()
    button(page, "Show on the map").click()
    labels_become(page, "Hamish Muir", "Isla Drever", "Ewan Flett")


def test_the_keyboard_alone_expands_a_neighbourhood_and_finds_a_path(page):
    find(page, "Hamish")
    for _ in range(5):
        page.keyboard.press("Tab")
    assert has_focus(button(page, "Expand Isla Drever"))
    page.keyboard.press("Enter")
    labels_become(page, "Hamish Muir", "Isla Drever", "Ewan Flett")

    button(page, "Path to…").last.press("Enter")
    page.keyboard.type("ewan")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Path of 2 steps").wait_for()
    assert page.locator(".path .row bdi").all_inner_texts() == ["Hamish Muir", "Isla Drever", "Ewan Flett"]
    assert "stayed with Ewan Flett" in page.locator(".hop").last.inner_text()

    page.keyboard.press("Escape")
    page.get_by_role("heading", name="In view").wait_for()


def test_moving_the_map_loads_and_lists_what_is_in_view(page):
    def loaded_after(move):
        with page.expect_response("**/api/map") as reply:
            move()
        return {entity["name"] for entity in reply.value.json()["entities"]}

    page.wait_for_load_state("networkidle")
    everything = loaded_after(button(page, "Show the whole map").click)
    for key in ["+"] * 5 + ["ArrowLeft"] * 40:
        page.locator("canvas").press(key)
    page.wait_for_function("() => document.querySelectorAll('.entities li').length < 30")
    at_the_edge = loaded_after(lambda: page.keyboard.press("ArrowLeft"))

    assert 0 < len(at_the_edge) < len(everything) / 2
    assert set(page.locator(".entities bdi").all_inner_texts()) < everything


def test_dates_and_types_narrow_the_map(page, address):
    httpx.post(
        f"{address}/api/corrections",
        json={"action": "retype", "name": "Isla Drever", "to": "painter"},
        trust_env=False,
    )
    button(page, "Scope and dates").click()
    page.get_by_label("Until").fill("2020-12-31")
    labels_become(page, "Hamish Muir", "Isla Drever", "Ewan Flett")

    button(page, "painter 1").click()
    labels_become(page, "Isla Drever")


def test_a_rename_shows_at_once_stays_text_and_can_be_undone(page):
    name = "<i>Ham</i> Muir"
    correct(page, "Hamish Muir", "Rename", name)
    labels_become(page, name, "Isla Drever")
    page.locator("#panel-title", has_text=name).wait_for()

    button(page, "Undo").click()
    labels_become(page, "Hamish Muir", "Isla Drever")


def test_entities_are_split_merged_and_hidden_and_the_list_undoes_each(page):
    correct(page, "Ewan Flett", "Split in two", "nowhere/", "")
    assert "Nothing in 'nowhere' mentions Ewan Flett" in page.locator(".correcting .error").inner_text()
    page.get_by_label("File or folder").fill("city/")
    page.keyboard.press("Enter")
    page.locator("#panel").get_by_role("button", name="Ewan Flett (city)").wait_for()

    correct(page, "Hamish Muir", "Merge into another", "Isla Drever")
    page.locator("#panel").get_by_text("also Hamish Muir").wait_for()
    labels_become(page, "Isla Drever", "Ewan Flett")
    button(page, "Close").click()

    correct(page, "Isla Drever", "Hide")
    page.get_by_role("heading", name="Not on the map").wait_for()
    button(page, "← Whole map").click()
    button(page, "Corrections").click()
    for left in (3, 2, 1):
        page.wait_for_function("left => document.querySelectorAll('#panel li').length === left", arg=left)
        button(page, "Undo").first.click()
    page.get_by_text("None is in force.").wait_for()
    find(page, "Isla Drever")
    labels_become(page, "Hamish Muir", "Isla Drever", "Ewan Flett")


def test_it_works_on_a_phone_behind_an_mcp_server_with_no_corrections(tab, address, folder):
    with (
        served("--mcp-url", f"{address}/mcp", env={"GRAPHCREW_HOME": str(folder.parent / "far")}) as server,
        visiting(tab, server.url, color_scheme="dark", **PHONE) as page,
    ):
        page.get_by_role("link", name="Explore").click()
        find(page, "Hamish Muir")
        labels_become(page, "Hamish Muir", "Isla Drever")
        assert is_in_view(page.locator("canvas")) and is_in_view(button(page, "Facts"))
        button(page, "Facts").click()
        page.locator("#panel .statements").wait_for()
        assert not page.locator(".correcting").count()

        button(page, "Close").click()
        page.get_by_role("link", name="Ask", exact=True).click()
        page.get_by_role("heading", name="Ask your documents").wait_for()
        assert all(map(is_in_view, page.locator("header > :visible").all()))


def test_it_draws_and_finds_in_firefox(address, tmp_path):
    with firefox(tmp_path / "profile") as tab:
        tab.go(f"{address}/#explore", WIDE["viewport"])
        tab.text(".entities", "Maren Okafor")
        tab.click("canvas")
        tab.click(".seeking input")
        tab.type(f"Hamish{ENTER}")
        tab.text(".card", "Hamish Muir")
        tab.click(".listing .tool")
        assert LETTER in tab.text(".hop")

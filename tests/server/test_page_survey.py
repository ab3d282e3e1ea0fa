"""A survey on the page, in headless Chromium, against the real `graphcrew serve`."""

import csv
import io
import re
import threading
from functools import partial

import pytest
from openpyxl import load_workbook

from support.browser import ENDED, PHONE, WIDE, ask, chromium, downloaded, has_focus, is_in_view, visiting
from support.files import write_files
from support.scripted import ScriptedServer
from support.serving import PATIENCE, served

pytestmark = pytest.mark.slow

QUESTION = "Which boats have a winch, and how long is each?"
BOATS = {
    f"boats/boat{n:02}.md": f"# Boat {n}\n\nShe is {100 - 7 * n} feet long. "
    + ("She has a steam winch. " if n % 2 else "")
    + f"Her skipper is <b>Skipper{n}</b>."
    for n in range(12)
}
PLAN = {
    "kind": "table",
    "columns": [
        {"name": "winch", "type": "boolean", "question": "Has it a winch?"},
        {"name": "length", "type": "number", "question": "How long is it?"},
    ],
    "conditions": [{"column": "winch", "operator": "is", "value": "yes"}],
}
FINDS = {
    "winch": r"She has a steam winch()",
    "length": r"She is (\d+) feet",
    "skipper": r"Her skipper is (.*)\.",
}

released = threading.Event()


def cells(request):
    found = []
    for number, text in re.findall(r"<document>\nDocument (\d+)(.*?)</document>", request.text, re.DOTALL):
        if "boat11" in text:
            released.wait(PATIENCE)
        for column, pattern in FINDS.items():
            match = re.search(pattern, text)
            quote, value = (match[0], match[1] or "yes") if match else ("", None)
            quote = "It was never written." if "boat03" in text and column == "winch" else quote
            found.append({"document": int(number), "column": column, "quote": quote, "value": value})
    return {"cells": found}


def script(request):
    if request.schema:
        return PLAN if request.schema == "SurveyPlan" else cells(request)
    if "You route" in request.system:
        return "survey"
    return QUESTION if "Rewrite the" in request.system else "Some have a steam winch [1]."


@pytest.fixture(scope="module")
def tab():
    with chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def visit(tab, tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("fleet"), BOATS)
    with ScriptedServer(script) as model:
        env = {**model.env, "GRAPHCREW_HOME": str(tmp_path_factory.mktemp("home"))}
        with served("--docs", folder, "--model", "m", env=env | {"GRAPHCREW_SURVEY_TOKENS": "10"}) as server:
            yield partial(visiting, tab, server.url)
        released.set()


def column(turn, number):
    return turn.locator(f".window tbody :is(th, td):nth-child({number + 1})").all_inner_texts()


def test_a_costly_survey_is_offered_and_its_grid_fills_as_it_runs(visit):
    with visit(**WIDE) as page:
        sample = ask(page, QUESTION).first
        assert sample.locator(ENDED).inner_text() == "partial"
        assert re.search(r"sample.*12 documents.*tokens", sample.locator(".warning").inner_text())
        sample.get_by_role("button", name="Read every document").click()

        turn = page.locator(".turn").nth(1)
        turn.get_by_text("10 of 12 documents read").wait_for()
        turn.get_by_role("button", name="93", exact=True).click()
        assert page.locator("#panel mark").inner_text().startswith("She is 93 feet")
        assert column(turn, 2)[-1] == "waiting"
        page.reload()
        turn.get_by_role("button", name="93", exact=True).wait_for()
        released.set()
        turn.locator(ENDED).wait_for()
        assert column(turn, 2) == [str(100 - 7 * n) for n in range(12)]


@pytest.mark.parametrize("screen", [WIDE, PHONE], ids=["desktop", "phone"])
def test_a_grid_is_sorted_filtered_downloaded_and_given_a_column(visit, screen):
    released.set()
    with visit(**screen) as page:
        page.get_by_label("Workflow").select_option("survey")
        turn = ask(page, QUESTION).first
        turn.locator(ENDED).wait_for()
        assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")
        turn.get_by_role("button", name="length", exact=True).click()
        turn.get_by_label("Filter by winch").select_option("yes")
        assert column(turn, 2) == ["23", "37", "51", "65", "93"]  # Not the unverified one, of 79 feet.
        turn.get_by_label("Filter by length").fill(">= 51")
        assert column(turn, 2) == ["51", "65", "93"] and turn.get_by_text("3 of 12 rows").is_visible()
        turn.get_by_label("Filter by winch").select_option("unverified")
        turn.locator("[data-status=unverified] button").click()
        page.locator("#panel", has_text="not counted").get_by_role("button", name="Close").click()

        name, data = downloaded(page, turn.get_by_role("button", name="Download CSV"))
        rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
        assert name.endswith(".csv") and [row["document"] for row in rows] == list(BOATS)
        _, data = downloaded(page, turn.get_by_role("button", name="Download Excel"))
        assert len(list(load_workbook(io.BytesIO(data)).active.rows)) == 13

        turn.get_by_role("button", name="Add a column").click()
        turn.get_by_label("Question to ask").fill("Who commands it?")
        turn.get_by_label("Name", exact=True).fill("skipper")
        page.keyboard.press("Enter")
        wider = page.locator(".turn").nth(1)
        wider.locator(ENDED).wait_for()
        assert wider.locator("thead button").all_inner_texts() == ["Document", "winch", "length", "skipper"]
        assert column(wider, 3)[0] == "<b>Skipper0</b>" and wider.locator("h2").inner_text()


def test_thousands_of_rows_are_few_elements_and_each_can_be_reached(visit):
    show = """async () => {
        const { Grid } = await import("/page/grid.js");
        const cell = (n) => ({ value: n, status: n % 10 ? "found" : "unverified", unit: "", citations: [] });
        const row = (_, n) => ({ document: `${n}.md`, cells: { fee: cell(n) } });
        const rows = Array.from({ length: 5000 }, row);
        const grid = new Grid();
        welcome.hidden = true;
        turns.append(grid.element);
        grid.finish({ table: { columns: [{ name: "fee", type: "number" }], rows } });
    }"""
    with visit() as page:
        page.locator("#welcome h1").wait_for()
        page.evaluate(show)
        for _ in range(2):
            page.get_by_role("button", name="fee", exact=True).click()
        page.get_by_role("button", name="4999.md").focus()
        for key in ["ArrowRight", *["PageDown"] * 9]:
            page.keyboard.press(key)
        reached = page.get_by_role("button", name="4919", exact=True)
        assert has_focus(reached) and is_in_view(reached)

        page.locator(".window").evaluate("window => window.scrollTop = window.scrollHeight")
        assert is_in_view(page.get_by_role("button", name="unverified 4990"))
        assert page.locator(".window tr").count() < 50

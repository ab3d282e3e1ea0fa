"""The page in headless Chromium, against the real `graphcrew serve`."""

import importlib.util
import re
import shutil
import threading
from contextlib import contextmanager

import httpx
import pytest

from support.places import require
from support.research import FACT, QUESTION, cite, researcher
from support.scripted import Reply, ScriptedServer
from support.serving import PATIENCE, served

MARKUP = '<img src="/planted.png"> ![picture](/planted.png) <script>document.title = "planted"</script>'
TOKEN = "a-token-for-the-page"
ENDED = ".status:not([data-status=running])"

pytestmark = pytest.mark.slow
mended = threading.Event()


def writing(request):
    if "slowly" in request.last:
        return Reply(f"{FACT}, and " * 500, delay=PATIENCE * 2, chunks=1000)
    if "broken" in request.last and not mended.is_set():
        return Reply("Out of order", status=400)
    return f"{FACT} {cite(request)}. Leonard Quill paid £91 for it {cite(request)}.\n\n{MARKUP}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    require(
        program and importlib.util.find_spec("playwright"), "needs chromium on PATH, and `uv sync --group ci`"
    )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def address(browser, example_index, tmp_path_factory):
    script = researcher(
        writing=writing, router=lambda request: "both" if "priorities" in request.last else "entity"
    )
    with ScriptedServer(script) as model:
        env = {**model.env, "GRAPHCREW_TOKEN": TOKEN, "GRAPHCREW_HOME": str(tmp_path_factory.mktemp("page"))}
        with served("--index", example_index, "--model", "m", env=env) as server:
            yield server.url


@pytest.fixture
def visit(browser, address):
    @contextmanager
    def visiting(path="/", **options):
        with browser.new_context(**options) as context:
            page, faults, loaded = context.new_page(), [], []
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: loaded.append(request.url))
            page.goto(address + path)
            page.get_by_label("GRAPHCREW_TOKEN").fill(TOKEN)
            page.keyboard.press("Enter")
            page.locator("#workflow option").first.wait_for(state="attached")
            yield page
            assert faults == []
            assert [url for url in loaded if "planted" in url or not url.startswith(address)] == []

    return visiting


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return page.locator(".turn", has=page.get_by_role("heading", name=question))


def test_an_answer_shows_how_it_was_made_and_reopens_by_its_address(visit):
    with visit() as page:
        turn = ask(page, QUESTION)
        assert turn.locator(ENDED).inner_text() == "completed"
        assert "Leonard Quill paid" in "".join(turn.locator(".unsupported").all_inner_texts())
        assert FACT not in "".join(turn.locator(".unsupported").all_inner_texts())
        assert '<img src="/planted.png">' in turn.locator(".answer").inner_text()

        turn.get_by_label("Citation 1").first.press("Enter")
        assert page.locator("#panel mark").inner_text().startswith(FACT)
        page.keyboard.press("Escape")

        turn.locator(".picture").get_by_role("button", name="Project Undertow", exact=True).click()
        page.locator("#panel").get_by_role("button", name="Maren Okafor", exact=True).click()
        page.locator("#panel").get_by_role("button", name="Project Undertow", exact=True).first.wait_for()
        assert page.locator("#panel-title").inner_text() == "Maren Okafor"
        page.keyboard.press("Escape")

        turn.locator("summary", has_text="EntityExpert").press("Enter")
        assert re.search(r"\d+ in, \d+ out, 1 model call", turn.locator("details[open]").inner_text())

        ask(page, "And what does it cost?").locator(ENDED).wait_for()
        place = page.url.partition("#")[2]

    with visit(f"/#{place}") as page:
        page.locator(ENDED).nth(1).wait_for()
        assert page.locator(".turn > h2").all_inner_texts() == [QUESTION, "And what does it cost?"]
        assert "What does Project Undertow cost?" in page.locator(".turn").nth(1).text_content()

        page.locator("#runs").get_by_role("link", name=QUESTION).first.press("Enter")
        page.locator(".turn:first-child:focus").wait_for()


def test_a_passage_opens_beside_its_answer_and_leads_on_to_its_neighbours(visit):
    with visit(viewport={"width": 1400, "height": 800}) as page:
        turn, panel = ask(page, QUESTION), page.locator("#panel")
        citation = turn.get_by_label("Citation 1").first
        citation.press("Enter")
        answer = turn.bounding_box()
        assert answer["x"] + answer["width"] <= panel.bounding_box()["x"]
        panel.get_by_role("button", name="Maren Okafor", exact=True).wait_for()

        panel.get_by_role("button", name="Next passage").press("Enter")
        panel.locator(".passage").filter(has_not_text=FACT).wait_for()
        panel.get_by_role("button", name="Previous passage").press("Enter")
        panel.locator(".passage", has_text=FACT).wait_for()
        page.keyboard.press("Escape")
        assert panel.is_hidden() and citation.evaluate("button => button === document.activeElement")


def test_a_draft_streams_and_can_be_stopped_even_after_a_reload(visit):
    with visit() as page:
        ask(page, "Tell me slowly: who leads Project Undertow?").locator(".draft", has_text=FACT).wait_for()
        page.reload()
        page.locator(".draft", has_text=FACT).wait_for()
        page.get_by_role("button", name="Stop").click()
        assert page.locator(ENDED).inner_text() == "cancelled"


def test_a_failed_run_says_why_and_can_be_tried_again(visit):
    with visit() as page:
        turn = ask(page, "Who leads Project Undertow, if the model is broken?")
        assert "Out of order" in turn.locator(".error").inner_text()
        mended.set()
        turn.get_by_role("button", name="Try again").press("Enter")
        turn.get_by_label("Citation 1").first.wait_for()
        assert turn.locator(ENDED).inner_text() == "completed"


def test_a_paused_run_shows_its_plan_and_can_be_approved(visit, address):
    body = {"query": QUESTION, "workflow": "sequential", "pause_before": ["KnowledgeSearcher"]}
    headers = {"Authorization": f"Bearer {TOKEN}"}
    paused = httpx.post(f"{address}/api/runs", json=body, headers=headers, timeout=PATIENCE, trust_env=False)

    with visit(f"/#run={paused.json()['run_id']}") as page:
        assert page.locator(ENDED).inner_text() == "paused"
        assert "What does Project Undertow cost?" in page.locator(".answer").inner_text()
        page.get_by_role("button", name="Approve").click()
        page.get_by_label("Citation 1").first.wait_for()
        assert page.locator(".step", has_text="QueryAnalyzer").count() == 1


def test_markdown_becomes_elements_and_nothing_else_does(visit):
    text = "**a** *b* 2 * 3 * 4 `*c*` [1] [2]\r\n> d\n---\n- e\n\n|f|\n|-|\n|<b>g</b>|\n[h](/planted)"
    render = """async (text) => {
        const { markdown } = await import("/page/markdown.js"), { el } = await import("/page/dom.js");
        const cite = (number) => number === 1 && el("button", {});
        return el("div", {}, markdown(text, { cite })).innerHTML;
    }"""
    with visit() as page:
        assert page.evaluate(render, text) == (
            "<p><strong>a</strong> <em>b</em> 2 * 3 * 4 <code>*c*</code>"
            '<span class="marker">&nbsp;<button></button></span> [2]</p>'
            "<blockquote><p>d</p></blockquote><hr><ol><li>e</li></ol>"
            "<table><tr><th>f</th></tr><tr><td>&lt;b&gt;g&lt;/b&gt;</td></tr></table><p>[h](/planted)</p>"
        )


def test_a_quote_is_highlighted_in_a_passages_table_and_listed_without_its_marks(visit):
    quote = "| **Tern** | 6 |"
    text = f"# Fleet\n\n| Boat | Crew |\n|---|---|\n| <i> | 4 |\n{quote}\n\nThat is all."
    render = """async ([text, quote]) => {
        const { passageText, unmarked } = await import("/page/passage.js");
        const { el } = await import("/page/dom.js");
        return [el("div", {}, passageText(text, quote)).innerHTML, unmarked(quote)];
    }"""
    with visit() as page:
        assert page.evaluate(render, [text, quote]) == [
            "<b>Fleet</b><table><tr><th> Boat </th><th> Crew </th></tr>"
            "<tr><td> &lt;i&gt; </td><td> 4 </td></tr>"
            "<tr><td><mark> <b>Tern</b> </mark></td><td><mark> 6 </mark></td></tr></table>That is all.",
            "Tern, 6.",
        ]


def test_parallel_steps_stand_side_by_side_on_a_narrow_dark_screen(visit):
    with visit(viewport={"width": 375, "height": 700}, color_scheme="dark") as page:
        turn = ask(page, "Who leads Project Undertow, and what are the main priorities?")
        turn.locator(ENDED).wait_for()

        router, entity, themes = (step.bounding_box() for step in turn.locator(".step").all())
        assert router["y"] < entity["y"] == themes["y"]
        assert page.evaluate(
            "[document.documentElement, scroller].every(e => e.scrollWidth <= e.clientWidth)"
        )
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
        turn.get_by_label("Citation 1").first.click()
        assert page.locator("#panel:modal").bounding_box()["width"] == 375

"""Runs on the page, in headless Chromium, against the real `graphcrew serve`."""

import re
import threading
from functools import partial

import httpx
import pytest
from markdown_it import MarkdownIt

from support.browser import ENDED, PHONE, WIDE, ask, chromium, downloaded, has_focus, visiting
from support.research import FACT, QUESTION, cite, researcher
from support.scripted import Reply, ScriptedServer
from support.serving import PATIENCE, served

MARKUP = '<img src="/planted.png"> ![picture](/planted.png) <script>document.title = "planted"</script>'
TOKEN = "a-token-for-the-page"

pytestmark = pytest.mark.slow
mended, released = threading.Event(), threading.Event()


def writing(request):
    if "slowly" in request.last:
        return Reply(f"{FACT}, and " * 500, delay=PATIENCE * 2, chunks=1000)
    if "patiently" in request.last:
        released.wait(PATIENCE)
    if "at length" in request.last:
        return Reply(f"{FACT} {cite(request)}. She also", finish_reason="length")
    if "rudely" in request.last:
        return Reply(f"{FACT} {cite(request)}. She also", finish_reason="content_filter")
    if "broken" in request.last and not mended.is_set():
        return Reply("Out of order", status=400)
    return f"{FACT} {cite(request)}. Leonard Quill paid **£91** for it {cite(request)}.\n\n{MARKUP}"


@pytest.fixture(autouse=True)
def held():
    """A model that is asked "patiently" replies once `released` is set."""
    released.clear()
    yield
    released.set()


@pytest.fixture(scope="module")
def tab():
    with chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def model():
    script = researcher(
        writing=writing, router=lambda request: "both" if "priorities" in request.last else "entity"
    )
    with ScriptedServer(script) as model:
        yield model


@pytest.fixture(scope="module")
def address(tab, model, example_index, tmp_path_factory):
    env = {**model.env, "GRAPHCREW_TOKEN": TOKEN, "GRAPHCREW_HOME": str(tmp_path_factory.mktemp("page"))}
    with served("--index", example_index, "--model", "m", env=env) as server:
        yield server.url


@pytest.fixture(scope="module")
def api(address):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"{address}/api", headers=headers, timeout=PATIENCE, trust_env=False) as api:
        yield api


@pytest.fixture
def visit(tab, address):
    return partial(visiting, tab, address, token=TOKEN)


def run(api, query, **fields):
    return api.post("/runs", json={"query": query, **fields}).json()


def test_an_answer_shows_how_it_was_made_and_reopens_by_its_address(visit):
    with visit() as page:
        turn = ask(page, QUESTION)
        assert turn.locator(ENDED).inner_text() == "completed"
        assert "Leonard Quill paid" in "".join(turn.locator(".unsupported").all_inner_texts())
        assert FACT not in "".join(turn.locator(".unsupported").all_inner_texts())
        assert '<img src="/planted.png">' in turn.locator(".answer").inner_text()
        assert (
            page.locator("#announcer")
            .text_content()
            .startswith(f"completed. {FACT}. Leonard Quill paid £91 for it. unsupported")
        )

        turn.get_by_label("Citation 1").first.press("Enter")
        assert page.locator("#panel mark").inner_text().startswith(FACT)
        page.keyboard.press("Escape")

        turn.locator(".picture").get_by_role("button", name="Project Undertow", exact=True).click()
        page.locator("#panel").get_by_role("button", name="Maren Okafor", exact=True).click()
        page.locator("#panel").get_by_role("button", name="Project Undertow", exact=True).first.wait_for()
        assert page.locator("#panel-title").inner_text() == "Maren Okafor"
        page.keyboard.press("Escape")

        turn.locator("summary", has_text="EntityExpert").press("Enter")
        assert re.search(r"\d+ in, \d+ out, 1 model call", turn.locator("details[open] dl").inner_text())

        ask(page, "And what does it cost?").locator(ENDED).wait_for()
        place = page.url.partition("#")[2]

    with visit(f"/#{place}") as page:
        page.locator(ENDED).nth(1).wait_for()
        assert page.locator(".turn > h2").all_inner_texts() == [QUESTION, "And what does it cost?"]
        assert page.locator(".reading").inner_text() == "Read as: What does Project Undertow cost?"

        page.locator("#runs").get_by_role("link", name=QUESTION).first.wait_for()


def test_a_passage_opens_beside_its_answer_and_leads_on_to_its_neighbours(visit):
    with visit(**WIDE) as page:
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
        assert panel.is_hidden() and has_focus(citation)


def test_an_entity_has_sourced_facts_and_all_its_passages_and_back_retraces_the_way(visit):
    with visit(**PHONE) as page:
        panel, title = page.locator("#panel"), page.locator("#panel-title")
        citation = ask(page, QUESTION).get_by_label("Citation 1").first
        assert min(citation.bounding_box()[side] for side in ("width", "height")) >= 32
        citation.click()
        panel.get_by_role("button", name="Project Undertow", exact=True).click()
        panel.locator(".mentions").wait_for()
        assert f"in {panel.locator('.mentions li').count()} passages" in panel.inner_text()
        assert panel.locator(".mentions li").count() > 5
        assert "drying shed" in panel.locator(".statements li", has_text="It will switch").inner_text()
        assert all(name.endswith(".md") for name in panel.locator("small .link").all_inner_texts())
        panel.locator(".statements li", has_text=FACT).get_by_role("button").click()
        assert panel.locator("mark").inner_text() == f"{FACT}."

        page.go_back()
        panel.get_by_role("button", name="Maren Okafor", exact=True).click()
        title.get_by_text("Maren Okafor").wait_for()
        panel.get_by_role("button", name="Back").click()
        title.get_by_text("Project Undertow").wait_for()
        page.go_back()
        title.get_by_text("tidal-power.md").wait_for()
        page.go_back()
        panel.wait_for(state="hidden")
        assert citation.is_visible()


def test_a_draft_streams_and_can_be_stopped_after_a_reload_and_resumed(visit):
    with visit() as page:
        ask(page, "Tell me slowly: who leads Project Undertow?").locator(".draft", has_text=FACT).wait_for()
        page.reload()
        page.locator(".draft", has_text=FACT).wait_for()
        page.get_by_role("button", name="Stop", exact=True).click()
        assert page.locator(ENDED).inner_text() == "stopped"
        page.get_by_role("button", name="Resume").click()
        page.locator(".draft", has_text=FACT).wait_for()
        page.get_by_role("button", name="Stop", exact=True).click()
        page.locator(ENDED).wait_for()


def test_a_double_click_makes_one_run_whose_open_step_stays_open(visit, api):
    query = "Tell me patiently, once: who leads Project Undertow?"
    with visit() as page:
        page.locator("#welcome h1").wait_for()
        page.get_by_label("Question", exact=True).fill(query)
        page.get_by_role("button", name="Ask", exact=True).dblclick(delay=100, force=True)
        step = page.locator("summary", has_text="EntityExpert")
        step.press("Enter")
        released.set()
        assert page.locator(ENDED).inner_text() == "completed"
        assert "model call" in page.locator("details[open]").inner_text() and has_focus(step)
    assert [each["query"] for each in api.get("/runs").json()].count(query) == 1


def test_a_question_asked_while_a_thread_opens_joins_it(visit, api):
    first = run(api, "On a slow link, who leads Project Undertow?")
    with visit() as page:
        waiting = []
        page.route(f"**/api/runs/{first['run_id']}", lambda route: waiting.append(route), times=1)
        page.locator("#runs").get_by_role("link", name="On a slow link").click()
        turn = ask(page, "And what does it cost?")
        while not waiting:
            page.wait_for_timeout(20)
        waiting[0].continue_()
        turn.locator(ENDED).wait_for()
        assert page.locator(".turn > h2").all_inner_texts() == [first["query"], "And what does it cost?"]
    assert len(api.get("/runs", params={"thread_id": first["thread_id"]}).json()) == 2


def test_the_history_catches_up_with_a_run_that_was_left(visit):
    with visit() as page:
        ask(page, "Tell me patiently, while I leave: who leads Project Undertow?")
        listed = page.locator("#runs a", has_text="while I leave")
        listed.filter(has_text="running").wait_for()
        page.get_by_role("link", name="New question").click()
        page.locator("#welcome h1").wait_for()
        released.set()
        listed.filter(has_text="completed").wait_for()


def test_a_stream_that_ends_early_keeps_its_steps_and_is_followed_again(visit):
    def cut_short(route):
        stream = route.fetch().text()
        route.fulfill(
            body=stream[: stream.rindex("event: agent_completed") + 40], content_type="text/event-stream"
        )

    with visit() as page:
        page.route("**/api/runs", cut_short)
        page.route("**/events", lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"))
        turn = ask(page, QUESTION)
        turn.get_by_text("Reconnecting…").wait_for()
        assert turn.locator(".step b").all_inner_texts() == ["Router", "EntityExpert"]
        page.unroute("**/events")
        assert turn.locator(ENDED).inner_text() == "completed"
        assert turn.locator(".step").count() == 2 and "Reconnecting" not in turn.inner_text()


@pytest.mark.parametrize(
    ("status", "kind", "said"),
    [
        (200, "text/event-stream", "before the run began"),
        (200, "text/html", "proxy"),
        (502, "text/html", "502"),
    ],
)
def test_a_run_that_never_began_gives_its_question_back(visit, status, kind, said):
    with visit() as page:
        page.route(
            "**/api/runs", lambda route: route.fulfill(status=status, content_type=kind, body="<html>")
        )
        ask(page, QUESTION)
        page.locator("#problem", has_text=said).wait_for()
        assert page.locator("#question").input_value() == QUESTION
        assert page.locator(".turn").count() == 0 and "<" not in page.locator("#problem").inner_text()


def test_a_wrong_token_is_named_and_a_closed_dialog_can_be_opened_again(visit):
    with visit(token=None) as page:
        token = page.get_by_label("GRAPHCREW_TOKEN")
        token.fill("a guess")
        page.keyboard.press("Enter")
        page.get_by_text("That token is wrong").wait_for()
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Sign in").click()
        token.fill(TOKEN)
        page.keyboard.press("Enter")
        page.locator("#welcome h1").wait_for()
        assert page.locator("#workflow option").count() >= 5 and page.locator("#problem").is_hidden()


def test_a_cut_reply_says_so_and_can_be_asked_again(visit):
    with visit() as page:
        turn = ask(page, "Tell me at length: who leads Project Undertow?").first
        assert turn.locator(ENDED).inner_text() == "cut short"
        assert "cut off" in turn.locator(".warning").inner_text()
        turn.get_by_role("button", name="Retry").click()
        page.locator(ENDED).nth(1).wait_for()


def test_a_filtered_reply_is_not_put_down_to_its_length(visit):
    with visit() as page:
        said = ask(page, "Tell me rudely: who leads Project Undertow?").locator(".notice").first.inner_text()
        assert "content filter" in said and "limit" not in said


def test_a_limit_is_named_in_words(visit, api):
    with visit(f"/#run={run(api, QUESTION, max_model_calls=1)['run_id']}") as page:
        assert "its budget of model calls" in page.locator(".warning").inner_text()
        assert "_" not in page.locator(".turn").inner_text()


def test_verify_is_offered_and_sent(visit):
    with visit() as page:
        page.route("**/api/runs", lambda route: route.abort())
        page.get_by_label("Verify").check()
        # Only once it has failed is it sure not to reach the server when the route is taken away.
        with page.expect_event("requestfailed", lambda request: request.method == "POST") as sent:
            ask(page, QUESTION)
        assert sent.value.post_data_json["verify"] is True


def test_an_answer_is_exported_with_its_sources_and_nothing_active(visit):
    with visit() as page:
        name, content = downloaded(page, ask(page, QUESTION).get_by_role("button", name="Export"))
    text = content.decode()
    html = MarkdownIt().render(text)

    assert name == "who-leads-project-undertow.md" and text.startswith(f"# {QUESTION}")
    assert "projects/tidal-power.md" in text and f"> {FACT}" in text
    assert re.search(r"£91\*\* .*\*\(unsupported\)\*", text)
    assert "planted.png" in html and not re.search("<(img|script|a)", html)


def test_a_failed_run_says_why_and_can_be_tried_again(visit):
    with visit() as page:
        turn = ask(page, "Who leads Project Undertow, if the model is broken?")
        assert "Out of order" in turn.locator(".error").inner_text()
        mended.set()
        turn.get_by_role("button", name="Try again").press("Enter")
        turn.get_by_label("Citation 1").first.wait_for()
        assert turn.locator(ENDED).inner_text() == "completed"


def test_a_paused_run_shows_its_plan_and_can_be_refused_or_approved(visit, api):
    paused = run(api, QUESTION, workflow="sequential", pause_before=["KnowledgeSearcher"])

    with visit(f"/#run={paused['run_id']}") as page:
        assert page.locator(ENDED).inner_text() == "paused"
        assert "What does Project Undertow cost?" in page.locator(".answer").inner_text()
        page.get_by_role("button", name="Refuse").click()
        page.locator(".warning", has_text="refused").get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Approve").click()
        page.get_by_label("Citation 1").first.wait_for()
        assert page.locator(".step", has_text="QueryAnalyzer").count() == 1
        page.locator("summary", has_text="KnowledgeSearcher").click()
        assert not re.search(r"linked from \w{8}", page.locator(".turn").text_content())


def paused_twice(api):
    gates = ["KnowledgeSearcher", "ReportWriter"]
    return run(api, QUESTION, workflow="sequential", pause_before=gates)


def test_a_second_tab_follows_the_first_and_cannot_pass_a_gate_that_it_has_not_shown(visit, api):
    first = paused_twice(api)
    address = f"/runs/{first['run_id']}"
    with visit(f"/#run={first['run_id']}", **PHONE) as page:
        page.get_by_text("before KnowledgeSearcher").wait_for()
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
        api.post(f"{address}/resume")
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("before ReportWriter").wait_for()
        assert page.locator("#problem").is_visible() and api.get(address).json()["status"] == "paused"

        page.evaluate("delete document.hidden")
        api.post(f"{address}/resume")
        page.locator(".status", has_text="completed").wait_for()
        run(api, "And what does it cost?", thread_id=first["thread_id"])
        page.get_by_role("heading", name="And what does it cost?").wait_for()


def test_a_stale_resume_button_approves_nothing(visit, api):
    run_id = paused_twice(api)["run_id"]
    api.post(f"/runs/{run_id}/refuse")
    with visit(f"/#run={run_id}") as page:
        page.get_by_role("button", name="Resume").wait_for()
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
        api.post(f"/runs/{run_id}/resume")
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Approve").wait_for()
        assert api.get(f"/runs/{run_id}").json()["paused_before"] == ["KnowledgeSearcher"]


def test_a_resumed_run_keeps_its_earlier_steps_on_a_reload(visit, api):
    query = "Tell me patiently, after a pause: who leads Project Undertow?"
    paused = run(api, query, pause_before=["EntityExpert"])
    with visit(f"/#run={paused['run_id']}") as page:
        page.get_by_role("button", name="Approve").click()
        page.locator(".step[data-status=running]").wait_for()
        page.reload()
        page.locator(".step[data-status=running]").wait_for()
        assert page.locator(".step b").all_inner_texts() == ["Router", "EntityExpert"]


def test_a_paused_draft_shows_its_citations_and_doubts(visit, api):
    paused = run(api, QUESTION, workflow="concurrent", pause_before=["AnswerSynthesizer"])
    with visit(f"/#run={paused['run_id']}") as page:
        page.locator(".answer .unsupported", has_text="Leonard Quill").wait_for()
        page.locator(".answer").get_by_label("Citation 1").first.click()
        assert page.locator("#panel mark").inner_text().startswith(FACT)


@pytest.mark.parametrize("status", [404, 503])
def test_a_thread_that_fails_to_load_does_not_block_a_question(visit, status):
    with visit() as page:
        page.route("**/api/runs/lost", lambda route: route.fulfill(status=status, json={"detail": "No."}))
        page.locator("#welcome h1").wait_for()
        page.evaluate("location.hash = 'run=lost'")
        page.locator("#problem", has_text="starts a new one").wait_for()
        assert ask(page, QUESTION).locator(ENDED).inner_text() == "completed"


def test_a_crew_that_never_searches_has_its_own_welcome_and_a_long_history(tab, tmp_path):
    crew = tmp_path / "poets.yaml"
    crew.write_text(
        "description: Writes verse.\npattern: pipeline\nagents: [{name: poet, instructions: Rhyme.}]"
    )
    with (
        ScriptedServer(lambda request: "A verse.") as model,
        served("--crew", crew, "--model", "m", env=model.env) as server,
        httpx.Client(base_url=f"{server.url}/api", timeout=PATIENCE, trust_env=False) as api,
    ):
        for number in range(83):
            run(api, f"Verse {number}.", thread_id="long" if number < 52 else None)
        with visiting(tab, server.url) as page:
            page.locator("#welcome h1").wait_for()
            assert page.locator("#welcome").inner_text().split() == ["poets", "Writes", "verse."]
            assert page.get_by_role("button", name="Scope").is_hidden()

            page.get_by_role("button", name="Show older threads").click()
            page.locator("#runs a", has_text="52 turns").wait_for()
            assert page.locator("#runs a").count() == page.locator("#runs time").count() == 32
            page.get_by_label("Search the history").fill("VERSE 17.")
            page.get_by_role("link", name="Verse 17.").click()
            page.locator(".turn:focus", has_text="Verse 17.").wait_for()
            assert page.locator(".turn > h2").all_inner_texts() == [f"Verse {n}." for n in range(52)]


def test_parallel_steps_stand_side_by_side_on_a_narrow_dark_screen(visit):
    with visit(**PHONE, color_scheme="dark") as page:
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
        page.get_by_role("button", name="Close").click()
        page.get_by_role("link", name="New question").click()
        page.locator("#welcome h1").wait_for()

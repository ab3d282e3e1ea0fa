"""Documents on the page, in headless Chromium, against `graphcrew serve` with no model, and behind it."""

import hashlib
import shutil
from functools import partial

import httpx
import pytest

from support.browser import ENDED, PHONE, WIDE, ask, chromium, downloaded, is_in_view, visiting
from support.files import write_files
from support.firefox import ENTER, ESCAPE, firefox
from support.pdfs import drawn
from support.places import EXAMPLE_DOCS, shared_data
from support.serving import PATIENCE, served

pytestmark = pytest.mark.slow

DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
LAMP = "The Skerry lighthouse lamp burns whale oil."
PDF = drawn([(50, 100, "Nothing of note stands here.")], [(50, 400, LAMP)])
COLUMNS = [f"Measurement{number}" for number in range(9)]
FILES = {
    "lamp.pdf": PDF,
    "old.pages": "Unreadable",
    "logs/[a] 2031-03-04.md": "The kiln was fired to 900 degrees.",
    "logs/2032-03-04.md": "The kiln was fired to 1200 degrees.",
    "harbour.md": "Tarnsey افتتح الميناء الجديد في عام 2031 بتكلفة أربعة ملايين دينار.",
    "buoys.md": f"|Buoy|{'|'.join(COLUMNS)}|Draught|\n{'|-' * 11}|\n|Quillon{'|1' * 9}|47 metres|",
    "book.pdf": drawn(*([(50, 100, f"Leaf{n} tells of the voyage number {n}.")] for n in range(1, 61))),
    "tickets.csv": "id,title,text\n"
    + "".join(f"{n},Ticket {n},{f'The winch {n} is stuck fast. ' * 12}\n" for n in range(3)),
    "leases/a.md": "# Lease\n\nThe boathouse rent is 40 crowns.",
    "leases/b.md": "# Lease\n\nThe net loft costs 75 crowns.",
    **{f"years/y{n:03}/note.md": f"Note {n}." for n in range(110)},
    "tolls_v1.md": "# Tolls\n\nThe tunnel toll is 8 crowns.",
    "tolls_v2.md": "# Tolls\n\nThe tunnel toll is 12 crowns.",
    "spare/tolls_v2.md": "# Tolls\n\nThe tunnel toll is 12 crowns.",
    "mill.md": "# Mill\n\nIt is old.\n\nIt is tall.\n\nThe millstone weighs two tons.",
    "long.md": "\n\n".join(f"# Chapter {n}\n\n{f'Word{n} follows on. ' * 40}" for n in range(30)),
}


@pytest.fixture(scope="module")
def tab():
    with chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_files(shutil.copytree(EXAMPLE_DOCS, tmp_path_factory.mktemp("shelf") / "island"), FILES)


@pytest.fixture(scope="module")
def address(tab, folder):
    env = {"GRAPHCREW_HOME": str(folder.parent / "home")}
    with served("--docs", folder, "--allow-uploads", env=env) as server:
        yield server.url


@pytest.fixture(scope="module")
def behind_mcp(address, folder):
    with served("--mcp-url", f"{address}/mcp", env={"GRAPHCREW_HOME": str(folder.parent / "far")}) as server:
        yield server.url


@pytest.fixture(params=["files, laptop", "MCP, phone"])
def visit_each(request, tab, address):
    if "MCP" in request.param:
        return partial(visiting, tab, request.getfixturevalue("behind_mcp"), **PHONE)
    return partial(visiting, tab, address)


@pytest.fixture
def reindex(address):
    """An upload makes the server read its folder again, at a moment that the test knows."""
    upload = {"files": {"file": ("nudge.md", b"Nudge.")}, "data": {"replace": True}, "trust_env": False}
    return lambda: httpx.post(f"{address}/api/documents", timeout=PATIENCE, **upload).raise_for_status()


@pytest.fixture
def visit(tab, address):
    return partial(visiting, tab, address)


def test_the_documents_are_counted_searched_and_read(visit, address):
    total = httpx.get(f"{address}/api/documents", timeout=PATIENCE, trust_env=False).json()["total"]
    with visit() as page:
        panel = page.locator("#panel")
        assert page.locator("#welcome .lead").inner_text() == f"{total} documents in island"
        assert "needs a model" in page.locator("option[value=swarm]").inner_text()
        page.locator("#library").click()
        panel.get_by_label("Search the documents").fill("kiln")
        panel.get_by_role("heading", name="0 documents").wait_for()
        page.locator("#welcome").get_by_role("button", name="See why").click()
        assert "old.pages" in panel.locator(".skipped").inner_text()
        assert "2032-03-04" in panel.locator("time").all_inner_texts()

        panel.get_by_label("Search the documents").fill("LONG")
        panel.get_by_role("heading", name="1 document").wait_for()
        panel.get_by_role("button", name="long.md").click()
        while "Word29" not in panel.locator(".reader").inner_text():
            panel.get_by_role("button", name="Show more").click()
            panel.locator(".more:not([aria-disabled])").wait_for(state="attached")
        assert panel.locator(".more").is_hidden()
        page.go_back()
        assert panel.get_by_label("Search the documents").input_value() == "LONG"


def test_a_document_opens_at_its_citation_and_has_a_page_box(visit_each):
    with visit_each() as page:
        panel = page.locator("#panel")
        ask(page, "What does Leaf51 tell of?").get_by_label("Citation 1").first.click()
        panel.get_by_role("button", name="Read the document").click()
        assert is_in_view(panel.locator(".reader mark", has_text="Leaf51"))
        assert panel.get_by_role("spinbutton", name="Page").input_value() == "51"
        panel.get_by_role("button", name="Show earlier").click()
        panel.get_by_text("Leaf41").wait_for()

        panel.get_by_role("spinbutton", name="Page").fill("99")
        page.keyboard.press("Enter")
        panel.get_by_text("from 1 to 60").wait_for()
        panel.get_by_role("spinbutton", name="Page").fill("7")
        page.keyboard.press("Enter")
        assert is_in_view(panel.get_by_text("Leaf7 "))


def test_the_outline_leads_to_a_section_and_back_keeps_every_place(visit_each):
    with visit_each() as page:
        panel = page.locator("#panel")
        page.locator("#library").click()
        panel.get_by_role("button", name="Show more").click()
        far = panel.get_by_role("button", name="years/y070/note.md")
        far.click()
        panel.get_by_text("Note 70.").wait_for()
        page.go_back()
        assert is_in_view(far)

        panel.get_by_role("button", name="long.md").click()
        panel.get_by_label("Outline").select_option(label="Chapter 21")
        chapter = panel.locator(".reader li", has_text="Word23").get_by_role("button")
        chapter.click()
        panel.get_by_role("button", name="Next passage").wait_for()
        page.go_back()
        assert is_in_view(chapter)


def test_a_file_of_rows_and_a_folder_past_the_hundred_largest_can_be_ticked(visit_each):
    with visit_each() as page:
        page.get_by_role("button", name="Scope").click()
        page.get_by_label("Ask about tickets.csv", exact=True).check()
        page.get_by_label("Search the documents").fill("y109")
        page.get_by_label("Ask about years/y109/", exact=True).check()
        page.get_by_role("button", name="Close").click()
        turn = ask(page, "Which winch is stuck?")
        assert "tickets.csv#" in turn.locator(".sources").inner_text()
        assert turn.locator(".scope .chip").all_inner_texts() == ["tickets.csv", "years/y109/"]


def test_a_passage_does_not_lead_on_to_another_file_with_the_same_heading(visit_each):
    with visit_each() as page:
        ask(page, "What is the boathouse rent?").get_by_label("Citation 1").first.click()
        page.locator("#panel mark").wait_for()
        assert page.locator("#panel-title").inner_text() == "leases/a.md"
        assert page.get_by_role("button", name="Next passage").count() == 0


def test_the_line_above_a_passage_is_that_of_its_quote(visit_each):
    with visit_each() as page:
        ask(page, "What does the millstone weigh?").get_by_label("Citation 1").first.click()
        page.locator("#panel mark").wait_for()
        assert page.locator("#panel-body > p").first.inner_text().endswith("line 7")


def test_an_old_citation_says_whether_its_file_was_edited_renamed_or_deleted(visit_each, folder, reindex):
    text = "The Vorland beacon flashes every {} seconds. It stands on the north mole."
    path = write_files(folder, {"beacon.md": text.format(12), "leases/beacon.md": "Another."}) / "beacon.md"
    reindex()
    with visit_each() as page:
        panel = page.locator("#panel")
        citation = ask(page, "How often does the Vorland beacon flash?").get_by_label("Citation 1").first
        citation.wait_for()

        def said_after(change):
            page.keyboard.press("Escape")
            change()
            reindex()
            citation.click()
            return panel.locator(".warning").inner_text()

        assert "edited" in said_after(lambda: path.write_text(text.format(15)))
        assert "every 12 seconds" in panel.locator("mark").first.inner_text()
        assert panel.locator("ins").all_inner_texts() == ["15"]
        assert "renamed to light.md" in said_after(lambda: path.rename(folder / "light.md"))
        assert "deleted" in said_after((folder / "light.md").unlink)
        assert panel.get_by_role("button", name="Download").count() == 0


def test_replace_and_remove_are_offered_only_for_a_file_that_is_as_it_was_uploaded(visit, folder, reindex):
    with visit() as page:
        page.locator("#library").click()
        page.evaluate(DROP, {"tides.md": "High water is at six."})
        page.locator("[data-state=done]").wait_for()
        row = page.locator(".documents li", has_text="tides.md")
        row.get_by_role("button", name="Remove").wait_for()
        write_files(folder, {"uploads/tides.md": "The owner's own words."})
        reindex()
        row.get_by_role("button", name="Remove").wait_for(state="detached")

        page.evaluate(DROP, {"tides.md": "High water is at seven."})
        assert "Replace" not in page.locator("[data-state=failed]").inner_text()
        for _ in range(2):
            page.get_by_label("Dismiss tides.md").first.click()
        assert page.locator(".uploads li").count() == 0


def test_leaving_during_a_drop_warns_and_then_names_the_files_that_were_waiting(visit):
    with visit() as page:
        warnings = []
        page.route("**/api/documents", lambda route: None)
        page.locator("#library").click()
        page.get_by_role("button", name="Add files").wait_for()
        page.evaluate(DROP, {"one.md": "One.", "two.md": "Two."})
        page.once("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
        lists = []  # The list opens twice, and the first reply comes last.
        page.route("**/api/documents?*", lambda route: route.continue_() if lists else lists.append(route))
        page.reload()
        page.locator("[data-state=failed]", has_text="two.md").wait_for()
        with page.expect_response("**/api/documents?*"):
            lists[0].continue_()
        page.wait_for_timeout(300)
        assert warnings == ["beforeunload"] and page.locator("[data-state=failed]").count() == 2


def test_a_survey_with_no_model_quotes_each_document_and_claims_nothing(visit_each):
    with visit_each() as page:
        page.get_by_role("button", name="Scope").click()
        page.get_by_label("Ask about logs/", exact=True).check()
        page.get_by_role("button", name="Close").click()
        page.get_by_label("Workflow").select_option("survey")
        cells = ask(page, "To how many degrees was each kiln fired?").locator("td[data-status=quoted]")
        cells.nth(1).click()
        assert "1200" in page.locator("#panel mark").inner_text() + cells.first.inner_text()
        assert cells.count() == 2 and "No model read" in page.locator(".about-cell").inner_text()


def test_the_main_path_in_firefox(address, tmp_path):
    with firefox(tmp_path / "profile") as tab:
        tab.go(address, WIDE["viewport"])
        tab.text("#welcome h1")
        tab.type(f"What does Leaf51 tell of?{ENTER}")
        assert tab.text(ENDED) == "completed"
        tab.click(".answer .number")
        assert "Leaf51" in tab.text("#panel mark") and tab.text(".printed", "51 of 60")
        tab.click("#panel button", "Read the document")
        assert "Leaf51" in tab.text(".reader mark")
        tab.back()
        tab.text(".printed")
        tab.type(ESCAPE)

        tab.go(address + "/?again", PHONE["viewport"])
        tab.click("#menu")
        tab.click("#runs a", "Leaf51")
        tab.text(".answer", "voyage number 51")
        tab.click("#narrow")
        tab.click(".folders label", "logs/")
        tab.click("#close")
        tab.click("#question")
        tab.type(f"How hot was the kiln fired?{ENTER}")
        assert "logs/" in tab.text(".scope") and tab.text(".answer", "degrees")

        tab.click("#fresh")
        tab.text("#welcome h1")
        tab.choose("#workflow", "survey")
        tab.click("#question")
        tab.type(f"To how many degrees was each kiln fired?{ENTER}")
        tab.text(ENDED)
        tab.click(".window td button", "900")
        assert "900" in tab.text("#panel mark")


def test_a_question_keeps_to_the_chosen_files_or_dates_and_shows_them(visit):
    with visit(**WIDE) as page:
        page.get_by_role("button", name="Scope").click()
        page.get_by_label("Ask about logs/[a] 2031-03-04.md").check()
        turn = ask(page, "To how many degrees was the kiln fired?")
        assert "logs/[a] 2031-03-04.md" in turn.locator(".scope").inner_text()
        assert "900" in turn.inner_text() and "1200" not in turn.inner_text()

        page.get_by_label("Remove logs/[a] 2031-03-04.md from the scope").click()
        page.get_by_role("button", name="Scope").click()
        page.get_by_label("Ask about logs/", exact=True).check()
        page.get_by_label("From", exact=True).fill("2032-01-01")
        turn = ask(page, "How hot was the kiln fired?")
        turn.locator(ENDED).wait_for()
        assert turn.locator(".scope .chip").all_inner_texts() == ["logs/", "from 2032-01-01"]
        assert "1200" in turn.inner_text() and "900" not in turn.locator(".answer").inner_text()


def test_a_cited_pdf_shows_its_printed_page_until_the_file_changes(visit, folder):
    with visit(**WIDE) as page:
        citation = ask(page, "What does the Skerry lighthouse lamp burn?").get_by_label("Citation 1").first
        citation.click()
        sheet = page.get_by_alt_text("Page 2 of lamp.pdf").bounding_box()
        mark = page.locator(".highlight").bounding_box()
        assert (mark["y"] - sheet["y"]) / sheet["height"] == pytest.approx(0.49, abs=0.01)
        assert is_in_view(page.locator(".highlight"))
        assert downloaded(page, page.get_by_role("button", name="Download")) == ("lamp.pdf", PDF)
        page.get_by_role("button", name="← Page").click()
        page.get_by_alt_text("Page 1 of lamp.pdf").wait_for()

        page.keyboard.press("Escape")
        write_files(folder, {"lamp.pdf": PDF + b"\n"})
        citation.click()
        assert "has changed" in page.locator("#panel .warning").inner_text()
        assert page.locator("#panel mark").inner_text() == LAMP


def test_on_a_phone_a_wide_row_and_every_theme_are_in_view(visit):
    with visit(**PHONE) as page:
        ask(page, "What is the draught of the Quillon buoy?").get_by_label("Citation 1").first.click()
        assert is_in_view(page.locator("#panel mark", has_text="47 metres"))
        page.get_by_role("button", name="Close").click()

        turn = ask(page, "What are the main themes in these documents?")
        turn.locator(ENDED).wait_for()
        cited = turn.locator(".sources .number").all_inner_texts()
        assert len(cited) > 6 and set(turn.locator(".theme .number").all_inner_texts()) == set(cited)
        assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")


def test_arabic_runs_from_the_right_even_after_a_latin_name(visit):
    with visit() as page:
        turn = ask(page, "متى افتتح الميناء الجديد؟")
        turn.get_by_label("Citation 1").first.click()
        for text in (turn.locator("h2"), turn.locator(".answer > *").first, page.locator(".passage")):
            assert text.evaluate("element => getComputedStyle(element).direction") == "rtl"


def test_files_are_dropped_into_an_empty_folder_asked_about_replaced_and_removed(tab, tmp_path):
    (tmp_path / "inbox").mkdir()
    with served("--docs", "inbox", "--allow-uploads", "--watch") as server, visiting(tab, server.url) as page:
        page.get_by_role("heading", name="No documents yet").wait_for()
        page.evaluate(DROP, {"ferry.md": "The ferry leaves at noon.", "torn.pdf": "No PDF"})
        assert "ferry.md" in page.locator("[data-state=done]").inner_text()
        assert "torn.pdf was not added" in page.locator("[data-state=failed]").inner_text()
        turn = ask(page, "When does the ferry leave?")
        turn.locator(".answer", has_text="at noon").wait_for()

        page.locator("#library").click()
        with page.expect_file_chooser() as chooser:
            page.locator("#panel").get_by_role("button", name="Add files").click()
        chooser.value.set_files({"name": "ferry.md", "mimeType": "", "buffer": b"The ferry leaves at dusk."})
        page.get_by_role("button", name="Replace").click()
        page.locator("[data-state=done]").nth(1).wait_for()
        assert "dusk" in (tmp_path / "inbox/uploads/ferry.md").read_text()

        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove").click()
        page.locator("#library", has_text="0 documents").wait_for()
        turn.get_by_label("Citation 1").first.click()
        page.locator("#panel", has_text="deleted").locator("mark", has_text="at noon").wait_for()

        page.locator("#library").click()
        page.get_by_role("heading", name="0 documents").wait_for()
        write_files(tmp_path / "inbox", {"bus.md": "The bus leaves at ten."})
        page.get_by_role("button", name="bus.md").wait_for()


def test_the_figures_of_a_real_report_stand_beside_their_own_names(tab):
    report = shared_data("formats/files/ca-warn-report.pdf")
    with served("--docs", report) as server, visiting(tab, server.url, **PHONE) as page:
        turn = ask(page, "How many permanent closures were there in total in the WARN report?")
        name, figure = (turn.get_by_text(text, exact=True).first for text in ("Permanent Closure", "212"))
        assert is_in_view(figure) and name.bounding_box()["y"] == figure.bounding_box()["y"]


def test_each_user_sees_their_own_uploads_where_they_may_and_leaves_nothing_behind(tab, tmp_path):
    def write_access(**tokens):
        digests = {name: hashlib.sha256(token.encode()).hexdigest() for name, token in tokens.items()}
        lines = [
            *(
                f'users.{name} = {{token_sha256 = "{each}", groups = ["{name}"]}}'
                for name, each in digests.items()
            ),
            'groups.ann = {read = ["/hr/", "/uploads/"], write = ["/uploads/hr/", "/uploads/staff/"]}',
            'groups.bob = {read = ["/public/"]}',
        ]
        (tmp_path / "access.toml").write_text("\n".join(lines))

    def sign_in(token):
        page.locator("#login[open] #token").fill(token)
        page.keyboard.press("Enter")

    write_files(tmp_path / "team", {"hr/pay.md": "The pilot is paid 900 crowns.", "public/a.md": "Hello."})
    write_access(ann="ann's", bob="bob's")
    with (
        served("--docs", "team", "--allow-uploads", "--access", "access.toml") as server,
        visiting(tab, server.url, **PHONE) as page,
    ):
        sign_in("ann's")
        page.locator("#library").click()
        page.get_by_role("combobox", name="To").select_option("uploads/staff")
        for text in ("The tug is red.", "The tug is green."):
            page.evaluate(DROP, {"tug.md": text})
        page.get_by_role("button", name="Replace").click()
        page.locator("[data-state=done]").nth(1).wait_for()
        assert "green" in (tmp_path / "team/uploads/staff/tug.md").read_text()
        page.get_by_role("button", name="Close").click()
        ask(page, "What is the pilot paid?").get_by_label("Citation 1").first.click()
        page.locator("#panel mark").wait_for()
        page.get_by_role("button", name="Close").click()

        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("button", name="History").click()
        page.get_by_role("button", name="Sign out").click()
        sign_in("bob's")
        page.locator("#welcome h1").wait_for()
        page.go_forward()
        page.locator("#problem", has_text="no such run").wait_for()
        assert "pilot" not in page.locator("body").text_content()
        page.locator("#library").click()
        page.get_by_role("heading", name="1 document").wait_for()
        assert page.get_by_role("button", name="Add files").count() == 0

        write_access(ann="ann's")
        page.locator("#login[open]", has_text="expired").wait_for()


def test_a_passage_tells_of_the_later_word_on_it_and_of_its_copies(visit):
    with visit() as page:
        ask(page, "What is the tunnel toll?")
        panel, sources = page.locator("#panel"), page.locator(".sources .source")
        sources.filter(has_text="Also in 1 other document").click()
        panel.get_by_role("button", name="spare/tolls_v2.md").wait_for()
        sources.filter(has_text="Earlier than").click()
        panel.locator(".warning").get_by_role("button", name="tolls_v2.md").click()
        panel.locator(".reader").get_by_text("12 crowns").wait_for()

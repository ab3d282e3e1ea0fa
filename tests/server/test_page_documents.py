"""Documents on the page, in headless Chromium, against `graphcrew serve` with no model."""

import shutil
from functools import partial

import httpx
import pytest

from support.browser import ENDED, PHONE, WIDE, ask, chromium, downloaded, is_in_view, visiting
from support.files import write_files
from support.pdfs import drawn
from support.places import EXAMPLE_DOCS
from support.serving import PATIENCE, served

pytestmark = pytest.mark.slow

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
    with served("--docs", folder, env={"GRAPHCREW_HOME": str(folder.parent / "home")}) as server:
        yield server.url


@pytest.fixture
def visit(tab, address):
    return partial(visiting, tab, address)


def test_the_documents_are_counted_searched_and_read(visit, address):
    total = httpx.get(f"{address}/api/documents", timeout=PATIENCE, trust_env=False).json()["total"]
    with visit() as page:
        panel = page.locator("#panel")
        assert page.locator("#welcome .lead").inner_text() == f"{total} documents in island"
        assert "needs a model" in page.locator("option[value=swarm]").inner_text()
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
    drop = """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["The ferry leaves at noon."], "ferry.md"));
        dataTransfer.items.add(new File(["No PDF"], "torn.pdf"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    (tmp_path / "inbox").mkdir()
    with served("--docs", "inbox", "--allow-uploads") as server, visiting(tab, server.url) as page:
        page.get_by_role("heading", name="No documents yet").wait_for()
        page.evaluate(drop)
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
        page.locator("#panel", has_text="changed or gone").locator("mark", has_text="at noon").wait_for()

"""The page in headless Chromium."""

import importlib.util
import shutil
from contextlib import contextmanager

from support.places import require
from support.serving import PATIENCE

ENDED = ".status:not([data-status=running])"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
WIDE = {"viewport": {"width": 1400, "height": 800}}


@contextmanager
def chromium():
    """Keep it to one module: Playwright's event loop would stand in the way of later async tests."""
    program = shutil.which("chromium")
    require(
        program and importlib.util.find_spec("playwright"), "needs chromium on PATH, and `uv sync --group ci`"
    )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def visiting(browser, address, path="/", token=None, **options):
    """A page that must raise no error, and load nothing from elsewhere or named "planted"."""
    with browser.new_context(**options) as context:
        page, faults, loaded = context.new_page(), [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: loaded.append(request.url))
        if token:
            page.add_init_script(f"sessionStorage.token = {token!r}")
        page.goto(address + path)
        yield page
        assert faults == []
        assert [url for url in loaded if "planted" in url or not url.startswith(address)] == []


def ask(page, question):
    """The question's turn."""
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return page.locator(".turn", has=page.get_by_role("heading", name=question))


def downloaded(page, button):
    """The name and the bytes of the file that a button saves."""
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def has_focus(locator):
    return locator.evaluate("element => element === document.activeElement")


def is_in_view(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    return all(
        0 <= box[start] <= screen[size] - box[size] for start, size in [("x", "width"), ("y", "height")]
    )

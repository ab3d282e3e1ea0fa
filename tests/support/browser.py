"""The page in headless Chromium."""

import importlib.util
import shutil
from contextlib import contextmanager

from support.places import require
from support.serving import PATIENCE

ENDED = ".status:not([data-status=running])"
LAPTOP = {"width": 1280, "height": 720}
PHONE = {"viewport": {"width": 375, "height": 700}}
WIDE = {"viewport": {"width": 1400, "height": 800}}


@contextmanager
def chromium():
    """One tab for all visits, since opening a window costs more than most tests do.

    Keep it to one module: Playwright's event loop would stand in the way of later async tests.
    """
    program = shutil.which("chromium")
    require(program and importlib.util.find_spec("playwright"), "needs chromium on PATH, and playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page(reduced_motion="reduce")


@contextmanager
def visiting(page, address, path="/", token=None, viewport=LAPTOP, color_scheme="light"):
    """A visit that must raise no error, and load nothing from elsewhere or named "planted"."""
    faults, loaded = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda request: loaded.append(request.url),
    }
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(f"{address}/page/icon.svg")
    page.set_viewport_size(viewport)
    page.emulate_media(color_scheme=color_scheme)
    page.evaluate("token => token ? sessionStorage.token = token : sessionStorage.clear()", token)
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        page.goto(address + path)
        yield page
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        page.unroute_all(behavior="ignoreErrors")
    assert faults == [], faults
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

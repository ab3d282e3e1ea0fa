"""Two users at one browser, in headless Chromium."""

import re
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from graphcrew.access import oidc
from graphcrew.agents.blocking import wait_for
from support.browser import ENDED, ask, chromium
from support.identity import provider, trust
from support.serving import PATIENCE
from support.team import ASK_SALARY, team, write_access

pytestmark = pytest.mark.slow


@pytest.fixture
def page(monkeypatch):
    """At the page of a server in this process, so that a test can move its clock."""
    stack = AsyncExitStack()
    with provider() as issuer:
        trust(issuer, monkeypatch)
        users = wait_for(stack.enter_async_context(team()))
        try:
            with chromium() as page:
                faults = []
                page.on("pageerror", lambda error: faults.append(error.stack))
                page.set_default_timeout(PATIENCE * 1000)
                # The provider's form would fetch its style from elsewhere.
                page.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), lambda route: route.abort())
                page.goto(users.url)
                yield page
                assert faults == []
        finally:
            wait_for(stack.aclose())


def sign_in(page, who):
    page.get_by_role("button", name="Sign in with your organisation").click()
    page.get_by_role("button", name=who, exact=True).click()
    page.locator("#account").get_by_text(f"{who}@example.org").wait_for()


def give_token(page, who):
    page.locator("#token").fill(f"token-of-{who}")
    page.get_by_role("button", name="Continue").click()
    page.locator("#account").get_by_text(who, exact=True).wait_for()


def answer_to(page, question):
    turn = ask(page, question)
    turn.locator(ENDED).wait_for()
    return turn.text_content()


def test_each_sees_their_own_through_sign_in_expiry_and_sign_out(page, monkeypatch):
    sign_in(page, "ann")
    page.locator("#library").get_by_text("2 documents").wait_for()
    assert "918,273" in answer_to(page, ASK_SALARY)
    anns_thread = page.url
    assert "#run=" in anns_thread and "code=" not in anns_thread

    with monkeypatch.context() as patch:
        patch.setattr(
            oidc, "time", SimpleNamespace(time=lambda: time.time() + 7200, monotonic=time.monotonic)
        )
        page.reload()
        page.get_by_text("Your sign-in has expired").wait_for()
        assert "918,273" not in page.content()
    sign_in(page, "ann")
    page.locator(".turn").get_by_text("918,273").first.wait_for()

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "bob")
    page.locator("#library").get_by_text("1 document").wait_for()
    assert "Odile" not in page.content()
    page.goto(anns_thread)
    page.get_by_text("There is no such run").wait_for()
    assert "918,273" not in answer_to(page, ASK_SALARY) + page.content()

    page.get_by_role("button", name="Sign out").click()
    give_token(page, "ann")
    assert "918,273" in answer_to(page, ASK_SALARY)
    write_access(users={"ann": None})
    page.locator("#library").click()
    page.get_by_text("or was revoked").wait_for()
    with page.expect_navigation():
        give_token(page, "bob")
    page.locator("#library").get_by_text("1 document").wait_for()
    assert "Odile" not in page.content()

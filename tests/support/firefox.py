"""Debian's own Firefox, over WebDriver BiDi. Playwright drives only a build that it has patched."""

import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from support.places import require
from support.serving import PATIENCE

ENTER, ESCAPE = "\ue007", "\ue00c"

_FIND = """(selector, text) => [...document.querySelectorAll(selector)]
    .find((each) => each.checkVisibility() && each.textContent.includes(text) && !each.ariaDisabled)"""


def _finding(selector, text):
    return f"({_FIND})({json.dumps(selector)}, {json.dumps(text)})"


class Tab:
    """Elements are named by a CSS selector and some of their text, and are waited for."""

    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.faults = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": (sent := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(PATIENCE))).get("id") != sent:
            if reply["params"]["level"] == "error":
                self.faults.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def _evaluate(self, expression):
        target = {"context": self._context}
        reply = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _found(self, selector, text, then=""):
        deadline = time.monotonic() + PATIENCE
        while (found := self._evaluate(_finding(selector, text) + then))["type"] == "undefined":
            assert time.monotonic() < deadline and not self.faults, (selector, text, self.faults)
            time.sleep(0.1)
        return found

    def go(self, address, viewport):
        self._send("browsingContext.setViewport", context=self._context, viewport=viewport)
        self._send("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def back(self):
        self._evaluate("history.back()")

    def text(self, selector, text=""):
        return self._found(selector, text, "?.textContent")["value"]

    def click(self, selector, text=""):
        origin = {"type": "element", "element": {"sharedId": self._found(selector, text)["sharedId"]}}
        self._evaluate(f"{_finding(selector, text)}.scrollIntoView({{ block: 'nearest' }})")
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *press])

    def choose(self, selector, value):
        self._evaluate(f"{_finding(selector, '')}.value = {json.dumps(value)}")

    def type(self, keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])


@contextmanager
def firefox(profile):
    """A tab, in which no script may fail."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "needs firefox-esr on PATH")
    profile.mkdir()
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(found[0] for line in process.stdout if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None) as socket:
                yield (tab := Tab(socket))
                assert tab.faults == [], tab.faults
        finally:
            process.terminate()

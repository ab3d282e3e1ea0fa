"""Whether the explorer is as smooth on 100,000 entities as on 2,000. Needs Chromium and Playwright.

Both indexes are of the multi-hop corpora, with no models. Times are of the processor, not of the clock.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from harness import arguments, print_table, read_rows, write_rows
from playwright.sync_api import sync_playwright

CORPORA = ("hotpotqa", "2wiki", "musique")
SMALL = 300  # Passages.
NO_MODELS = {f"GRAPHCREW_{name}": "none" for name in ("EMBEDDER", "RERANKER", "ENTITY_MODEL")}
FRAMES = 40
DRAG = """async (frames) => {
    const canvas = document.querySelector("canvas");
    for (let frame = 0; frame < frames; frame++) {
        const turn = { deltaY: frame % 2 ? 5 : -5, clientX: 800, clientY: 400 };
        canvas.dispatchEvent(new WheelEvent("wheel", turn));
        await new Promise(requestAnimationFrame);
    }
}"""


@contextmanager
def serving(docs, home):
    command = [sys.executable, "-m", "graphcrew", "serve", "--port", "0", "--docs", str(docs)]
    env = os.environ | NO_MODELS | {"GRAPHCREW_HOME": str(home)}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = next(
                filter(None, (re.search(r"Serving at (http://\S+)", line) for line in process.stderr))
            )
            yield found[1], psutil.Process(process.pid)
        finally:
            process.kill()


def measure(url, server, page):
    client = httpx.Client(base_url=url, timeout=600, trust_env=False)

    def timed(route, bodies):
        """The server's mean milliseconds for a request, and the last reply."""
        before = sum(server.cpu_times()[:2])
        replies = [client.post(f"api/{route}", json=body).raise_for_status().json() for body in bodies]
        return 1000 * (sum(server.cpu_times()[:2]) - before) / len(bodies), replies[-1]

    client.get("api/library")
    layout, whole = timed("map", [{"limit": 1200}])
    leading, (left, top, right, bottom) = whole["entities"][:200:10], whole["box"]
    sizes = {"x": right - left, "y": bottom - top}
    boxes = [
        [each[axis] + way * size / zoom for way in (-1, 1) for axis, size in sizes.items()]
        for zoom, each in enumerate(leading, 1)
    ]
    names = [each["name"] for each in leading]
    figures = {
        "entities": whole["total"],
        "first opening, ms": layout,
        "the whole map again, ms": timed("map", [{"limit": 1200}] * 10)[0],
        "its reply, KB": len(json.dumps(whole, separators=",:")) / 1000,
        "a move, ms": timed("map", [{"limit": 1200, "box": box} for box in boxes])[0],
        "a search, ms": timed("map", [{"search": name[:5]} for name in names])[0],
        "a neighbourhood, ms": timed("map", [{"names": [name], "neighbours": True} for name in names])[0],
        "a path, ms": timed("path", [{"source": names[at], "target": names[-1 - at]} for at in range(5)])[0],
    }
    page.goto(f"{url}#explore")
    page.locator(".listing .row").first.wait_for()
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable", {"timeDomain": "threadTicks"})

    def scripting():
        metrics = browser.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ScriptDuration")

    rounds = []
    for _ in range(3):
        before = scripting()
        page.evaluate(DRAG, FRAMES)
        rounds.append(1000 * (scripting() - before) / FRAMES)
    return figures | {"a frame's script, ms": statistics.median(rounds)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--work", type=Path, help="keep the indexes here")
    options = parser.parse_args()
    rows = [
        row | {"id": f"{name}-{row['id']}"}
        for name in CORPORA
        for row in read_rows(options.data / name / "corpus.jsonl")
    ]
    columns = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        work = options.work or Path(scratch)
        work.mkdir(exist_ok=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for some in (rows[:SMALL], rows):
            with serving(write_rows(work / f"{len(some)}.jsonl", some), work / "home") as (url, server):
                columns.append(
                    measure(url, server, browser.new_page(viewport={"width": 1440, "height": 820}))
                )
    small, large = columns
    print_table(
        ["", "small", "large", "ratio"],
        [
            [name, f"{small[name]:,.0f}", f"{large[name]:,.0f}", f"{large[name] / small[name]:.1f}"]
            for name in small
        ],
    )


if __name__ == "__main__":
    main()

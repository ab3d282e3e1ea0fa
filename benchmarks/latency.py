"""What graphcrew adds to a cold start, and to the time of a workflow's model calls. Both are ratios."""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import arguments

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from graphcrew import Workflow
from support.commands import GRAPHCREW
from support.places import EXAMPLE_DOCS
from support.research import QUESTION, researcher
from support.scripted import ScriptedServer

BARE = [sys.executable, "-c", "import langgraph.graph, langchain_mcp_adapters.client, mcp.server.fastmcp"]
COLD_PAIRS = 7
RUNS = 5


def seconds(command: list[str], folder: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def cold_ask(name: str, docs: Path, question: str, folder: str) -> None:
    seconds([*GRAPHCREW, "index", str(docs)], folder)
    ask = [*GRAPHCREW, "ask", question]
    _, *pairs = [(seconds(ask, folder), seconds(BARE, folder)) for _ in range(COLD_PAIRS + 1)]
    ours, bare = map(median, zip(*pairs, strict=True))
    print(f"| {name} | {ours:.2f} s | {bare:.2f} s | {median(a / b for a, b in pairs):.2f} |")


async def overhead(name: str, route: str, folder: str) -> None:
    with ScriptedServer(researcher(delay=1, router=route)) as server:
        options = {"docs": EXAMPLE_DOCS, "home": folder, "openai_base_url": server.env["OPENAI_BASE_URL"]}
        async with Workflow(name, model="scripted", **options) as workflow:
            times = []
            for _ in range(RUNS):
                server.requests.clear()
                began = time.perf_counter()
                assert (await workflow.run(QUESTION)).status == "completed"
                times.append(time.perf_counter() - began)
    chain = server.longest_chain
    label = f"{name}, {route}" if route else name
    print(f"| {label} | {chain} | {times[0] / chain:.2f} | {median(times[1:]) / chain:.2f} |")


def main() -> None:
    corpus = arguments(__doc__).parse_args().data.resolve() / "hotpotqa" / "corpus.jsonl"
    with tempfile.TemporaryDirectory() as folder:
        print("| index | cold `ask` | bare import | ratio |\n|---|---|---|---|")
        cold_ask("examples/docs", EXAMPLE_DOCS, QUESTION, folder)
        cold_ask("hotpotqa", corpus, "Which river flows through the capital of France?", folder)
        print("\n| workflow | calls in a row | first run | later runs |\n|---|---|---|---|")
        cases = [
            ("single", ""),
            ("sequential", ""),
            ("concurrent", ""),
            ("handoff", "entity"),
            ("handoff", "both"),
        ]
        for name, route in cases:
            asyncio.run(overhead(name, route, folder))


if __name__ == "__main__":
    main()

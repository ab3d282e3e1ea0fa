"""How `graphcrew serve` holds many streaming runs at once, and whether its memory stays flat.

    python benchmarks/load.py [--at-once 100] [--runs 2000]

The model is scripted: each reply takes 1 s and, when streamed, comes in 100 chunks. It repeats its question's
ticket in every chunk, so a piece that is lost, or that reaches the wrong client, is counted.
"""

import argparse
import json
import multiprocessing
import random
import re
import statistics
import string
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.places import EXAMPLE_DOCS
from support.research import QUESTION, role_of
from support.scripted import Reply, ScriptedServer
from support.serving import served

CHUNKS = 100
WAVES = 3
CREW = "pattern: pipeline\nname: one-agent\nagents: [{name: writer, instructions: Answer.}]\n"
HEADERS = {"Content-Type": "application/json", "Accept": "text/event-stream"}


def reply_to(ticket):
    """Letters mark the places: a model does not coin 100 words a reply, nor give 100 figures to check."""
    return " ".join(
        f"{ticket} {'abcdefghij'[place // 10]}{'klmnopqrst'[place % 10]}" for place in range(CHUNKS)
    )


def script(request):
    if role_of(request) == "router":
        return Reply("entity", delay=1)
    return Reply(reply_to(re.search(r"ticket (\w+)", request.text)[1]), delay=1, chunks=CHUNKS)


def run_model(pipe):
    with ScriptedServer(script) as server:
        pipe.send(server.env)
        pipe.recv()


@contextmanager
def model_environment():
    """The model has its own process, so that its threads do not hold up the clients' clocks."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=run_model, args=(theirs,), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send("stop")
        process.join()


def ask(url, workflow):
    """One streaming run's seconds, and whether all of its own reply, and nothing else, arrived."""
    ticket = "".join(random.choices(string.ascii_lowercase, k=9))
    body = json.dumps({"query": f"{QUESTION} (ticket {ticket})", "workflow": workflow}).encode()
    began = time.perf_counter()
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(f"{url}/api/runs", body, HEADERS), timeout=300) as response:
            events = [json.loads(line[6:]) for line in response if line.startswith(b"data: ")]
    except OSError:
        return time.perf_counter() - began, False
    seconds = time.perf_counter() - began
    result = events[-1].get("result", {})
    writer = [event["step_id"] for event in events if event["type"] == "agent_completed"][-1:]
    draft = "".join(e["text"] for e in events if e["type"] == "text_delta" and e["step_id"] in writer)
    return seconds, result.get("status") == "completed" and reply_to(ticket) == draft == result["answer"]


def many(url, workflow, runs, at_once):
    with ThreadPoolExecutor(at_once) as clients:
        return list(clients.map(lambda _: ask(url, workflow), range(runs)))


def measure_time(server, workflow, at_once):
    process = psutil.Process(server.pid)
    ask(server.url, workflow)
    lone = statistics.median(ask(server.url, workflow)[0] for _ in range(3))
    cpu_before = sum(process.cpu_times()[:2])
    outcomes = [outcome for _ in range(WAVES) for outcome in many(server.url, workflow, at_once, at_once)]
    cpu = (sum(process.cpu_times()[:2]) - cpu_before) / len(outcomes)
    print_row(workflow, lone, outcomes, f"{cpu * 1000:.0f} ms")


def measure_beside(server, at_once):
    """A stream that needs no search, while other runs keep every core busy reranking."""
    lone = statistics.median(ask(server.url, "one-agent")[0] for _ in range(3))
    with ThreadPoolExecutor(1) as thread:
        others, outcomes = thread.submit(many, server.url, "handoff", at_once * WAVES, at_once), []
        while not others.done():
            outcomes.append(ask(server.url, "one-agent"))
    print_row(f"one-agent, beside {at_once} handoff", lone, outcomes, "")


def print_row(name, lone, outcomes, cpu):
    cuts = statistics.quantiles([seconds for seconds, _ in outcomes], n=20)
    wrong = f"{sum(not whole for _, whole in outcomes)} of {len(outcomes)}"
    times = " | ".join(f"{seconds:.2f} s" for seconds in (lone, cuts[9], cuts[-1]))
    print(f"| {name} | {times} | {cuts[-1] / lone:.1f} | {wrong} | {cpu} |", flush=True)


def measure_memory(server, workflow, runs, at_once):
    process = psutil.Process(server.pid)
    print("\n| further runs | server's memory | lost or mixed up |\n|---|---|---|")
    print(f"| 0 | {process.memory_info().rss / 2**20:.0f} MB | |")
    for quarter in range(1, 5):
        wrong = sum(not whole for _, whole in many(server.url, workflow, runs // 4, at_once))
        print(f"| {runs // 4 * quarter} | {process.memory_info().rss / 2**20:.0f} MB | {wrong} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--at-once", type=int, default=100)
    parser.add_argument("--runs", type=int, default=2000, help="For the memory table; 0 leaves it out.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, model_environment() as env:
        (crew := Path(home, "crew.yaml")).write_text(CREW)
        flags = [
            "--docs",
            EXAMPLE_DOCS,
            "--model",
            "scripted",
            "--crew",
            crew,
            "--max-runs",
            arguments.at_once * 2,
        ]
        with served(*flags, env={**env, "GRAPHCREW_HOME": home}) as server:
            print("| workflow | alone | median | p95 | ratio | lost or mixed up | CPU a run |")
            print("|---|---|---|---|---|---|---|")
            for workflow in ("one-agent", "handoff"):
                measure_time(server, workflow, arguments.at_once)
            measure_beside(server, arguments.at_once)
            if arguments.runs:
                measure_memory(server, "handoff", arguments.runs, arguments.at_once)


if __name__ == "__main__":
    main()

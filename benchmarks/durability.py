"""What durability adds to each step, and what a second worker adds, against a model that only waits.

Needs `initdb`, `postgres` and `temporal` on PATH, unless given --sqlite-only.
"""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from pathlib import Path
from statistics import median

import psutil
from harness import print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from graphcrew import Workflow, load_crew
from support import infrastructure
from support.forked import command
from support.scripted import Reply, ScriptedServer

CALL_SECONDS = 1
TEXT = "A sentence of an answer. " * 40
STEPS = 4
TIMED_RUNS = 3
CREW = "crew.yaml"
WARM_UP = "Warm-up"


def reply(request):
    return Reply(TEXT, delay=0 if WARM_UP in request.text else CALL_SECONDS)


async def finish(workflow, runs, task="Task"):
    """The seconds that so many runs take, all started at once."""
    began = time.perf_counter()
    results = await asyncio.gather(*(workflow.run(f"{task} {number}") for number in range(runs)))
    assert {result.status for result in results} == {"completed"}, results[0].error
    return time.perf_counter() - began


async def overhead(name, model, **options):
    """All of a run's time but that which the model's server spent on its calls, for each step."""
    added = []
    async with Workflow(load_crew(CREW), **options) as workflow:
        await finish(workflow, 1, WARM_UP)
        for _ in range(TIMED_RUNS):
            model.requests.clear()
            seconds = await finish(workflow, 1)
            added.append((seconds - sum(call.ended - call.started for call in model.requests)) / STEPS)
    each = median(added)
    return name, f"{each * 1000:.0f} ms", f"{each / CALL_SECONDS:.1%}"


async def throughput(workers, slots, rounds, model, **options):
    """Steps a second, and the workers' CPU time for each. `rounds` is the runs for each slot."""
    async with Workflow(load_crew(CREW), **options) as workflow:
        await finish(workflow, slots * len(workers), WARM_UP)
        model.requests.clear()
        runs, cpu = rounds * slots * len(workers), -cpu_seconds(workers)
        seconds = await finish(workflow, runs)
    assert len(model.requests) == runs * STEPS
    return runs, runs * STEPS / seconds, (cpu + cpu_seconds(workers)) / (runs * STEPS)


def cpu_seconds(workers):
    return sum(sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in workers)


async def measure(arguments, model, stack):
    costs = [await overhead("SQLite", model)]
    rates = []
    if not arguments.sqlite_only:
        postgres = stack.enter_context(infrastructure.postgres(fsync=True))
        os.environ["GRAPHCREW_DATABASE_URL"] = postgres.new_database()
        costs.append(await overhead("PostgreSQL", model))

        address, workers = stack.enter_context(infrastructure.temporal()), []
        for _ in range(2):
            workers.append(
                stack.enter_context(command("worker", "--temporal", address, "--slots", arguments.slots))
            )
            await workers[-1].says("Taking steps")
            if len(workers) == 1:
                costs.append(await overhead("Temporal and PostgreSQL", model, temporal=address))
            rates.append(
                await throughput(workers, arguments.slots, arguments.rounds, model, temporal=address)
            )

    print_table(["runs are kept in", "added to each step", f"of a {CALL_SECONDS} s call"], costs)
    if rates:
        print()
        print_table(
            ["workers", "runs", "steps a second", "against one worker", "worker CPU for each step"],
            [
                (count, runs, f"{rate:.2f}", f"{rate / rates[0][1]:.2f}", f"{cpu * 1000:.0f} ms")
                for count, (runs, rate, cpu) in enumerate(rates, 1)
            ],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqlite-only", action="store_true")
    parser.add_argument("--slots", type=int, default=4, help="steps that each worker takes at once")
    parser.add_argument("--rounds", type=int, default=5, help="runs for each slot")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("GRAPHCREW_", "LANGSMITH_"))]:
        del os.environ[name]
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        model = stack.enter_context(ScriptedServer(reply))
        os.environ.update(model.env, GRAPHCREW_MODEL="scripted")
        agents = "".join(f"  - {{name: agent{number}, instructions: Go on.}}\n" for number in range(STEPS))
        Path(CREW).write_text(f"pattern: pipeline\nagents:\n{agents}")
        asyncio.run(measure(arguments, model, stack))


if __name__ == "__main__":
    main()

"""A crew of each pattern, one script that plays them all, and ways to stop a run at a chosen call."""

import itertools
import json
import os
import re
import signal
import threading
import zlib
from collections import Counter

from graphcrew import END, Agent, GraphBuilder, Runs, Workflow, parallel, pipeline, swarm
from graphcrew.graphs.catalog import WORKFLOWS
from graphcrew.runs.leases import Lease
from support.forked import PATIENCE, until
from support.research import FACT, QUESTION, cite, researcher
from support.scripted import Reply, call


def named(name, **options):
    return Agent(name, f"You are <{name}>.", **options)


def _looping():
    builder = (
        GraphBuilder().add_node(named("drafter")).add_node(named("critic")).add_edge("drafter", "critic")
    )
    builder.add_conditional_edge("critic", lambda step: END if step.output.endswith("#4") else "drafter")
    return builder.build(entry="drafter", name="loop")


CREWS = {
    crew.get_name(): crew
    for crew in (
        pipeline([named("first"), named("second"), named("third")], name="row"),
        parallel([named("left"), named("right")], synthesizer=named("merger"), name="fan"),
        swarm([named("opener"), named("Writer")], name="team"),
        _looping(),
        pipeline([named("boss", tools=[pipeline([named("aide"), named("clerk")])])], name="delegation"),
        pipeline([named("head"), pipeline([named("inner1"), named("inner2")]), named("tail")], name="nested"),
        parallel([pipeline([named("deep1"), named("deep2")]), named("beside")], name="nested_fan"),
    )
}
# A survey keeps its work in a cache that these runs would share, so it has tests of its own.
PATTERNS = [*(name for name in WORKFLOWS if name != "survey"), *CREWS]
WITH_BRANCHES = {"concurrent", "fan", "nested_fan"}
CREW_FILE = """
name: pair
pattern: pipeline
agents:
  - {name: first, instructions: You are <first>.}
  - {name: second, instructions: You are <second>.}
"""


def graph_of(pattern):
    return CREWS.get(pattern, pattern)


def _route(request):
    """To the writer, and then to the end."""
    return {"next_agent": "finish" if "\n2. " in request.last else re.search("(?i)writer", request.system)[0]}


def _write(request):
    """The captain searches again first, so that a run can also be stopped inside the research graph."""
    if "list_entities" in request.tools and request.messages[-1]["role"] == "user":
        return call("local_search", query="Where did Maren Okafor study?")
    return f"{FACT} {cite(request) or '[1]'}."


_research = researcher(router="both", SwarmHandoffDecision=_route, writing=_write, themes=_write)


def who(request):
    found = re.search(r"You are <(\w+)>", request.system)
    return found and found[1]


def play(request):
    """Each reply depends on its whole prompt, so an equal answer shows that every step had equal input."""
    if not who(request):
        return _research(request)
    if request.tools and request.messages[-1]["role"] == "user":
        return call(request.tools[0], task="Look into it.")
    depth = 1 + max(map(int, re.findall(r" #(\d+)", request.last)), default=0)
    return f"{who(request)} wrote {zlib.crc32(request.text.encode())} #{depth}"


def prompt_of(request):
    return json.dumps(request.messages)


def key_of(request):
    return request.headers["authorization"].removeprefix("Bearer ")


def calls(server):
    return Counter(map(who, server.requests))


def essence(result):
    """What must not depend on where a run ran, or how often it stopped."""
    steps = [(step.agent_name, step.kind, step.status, step.output, step.usage) for step in result.steps]
    return result.status, result.answer, result.citations, result.path, result.usage, steps


class Script:
    """Plays every agent, but keeps those in `held` waiting, and gives those in `failing` an HTTP status."""

    def __init__(self):
        self.held, self.failing, self.waiting = set(), {}, Counter()
        self._changed = threading.Condition()

    def __call__(self, request):
        name = who(request)
        with self._changed:
            self.waiting[name] += name in self.held
            self._changed.wait_for(lambda: name not in self.held, PATIENCE)
        if status := self.failing.get(name):
            return Reply(f"No service for {key_of(request)}", status=status)
        return play(request)

    async def reached(self, name, times=1):
        await until(lambda: self.waiting[name] >= times)

    def release(self):
        with self._changed:
            self.held.clear()
            self._changed.notify_all()


async def status_of(runs, run_id):
    return (await runs.get(run_id)).status


async def carry_on(pattern, run_id, options=None):
    """Start the run, or resume it if it is stored."""
    async with Workflow(graph_of(pattern)) as workflow:
        if run_id in [run.run_id for run in await workflow.runs.list()]:
            await workflow.resume(run_id)
        else:
            await workflow.run(QUESTION, run_id=run_id, **options or {})


async def die_at_write(number, pattern):
    """Start a run whose id is the number, and be killed as that write to the store begins."""
    counter, write = itertools.count(), Lease.write

    async def doomed(lease, work):
        if next(counter) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return await write(lease, work)

    Lease.write = doomed
    await carry_on(pattern, str(number))


async def converse(thread_id, turns):
    async with Workflow(CREWS["fan"]) as workflow:
        for turn in range(turns):
            result = await workflow.run(f"Turn {turn} of {thread_id}", thread_id=thread_id)
            assert result.status == "completed", result.error
    async with Runs() as runs:
        await runs.prune()


async def address_of(server):
    """Where a `graphcrew serve` process answers."""
    await server.says("Serving at")
    return re.search(r"Serving at (http://[\d.:]+)", server.stderr)[1]

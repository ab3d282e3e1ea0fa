"""Real processes are killed, and the model's server counts what is asked twice."""

import asyncio
import itertools
import threading
from collections import Counter
from functools import partial

import pytest

from graphcrew import Runs, ThreadBusy, Workflow
from graphcrew.graphs.catalog import WORKFLOWS
from graphcrew.runs.journal import stored_replies
from support import durable
from support.durable import CREWS, calls, carry_on, essence, key_of, play, prompt_of, status_of
from support.forked import PATIENCE, Forked, until
from support.research import QUESTION


class Attempt:
    """A script for one process. It answers the calls that an earlier one died in, and holds any other."""

    def __init__(self, number, died_in, answered):
        self.key = f"sk-attempt-{number}"
        self.held = set()
        self.over = threading.Event()
        self._died_in, self._answered = frozenset(died_in), answered
        self._lock = threading.Lock()

    def __call__(self, request):
        prompt = prompt_of(request)
        if key_of(request) == self.key:
            with self._lock:
                if prompt in self._died_in and not self.held:
                    self._answered[prompt] += 1
                    return play(request)
                self.held.add(prompt)
            self.over.wait(PATIENCE)
        return "Nobody hears this."


async def kill_at_each_call(pattern, model):
    async with Workflow(durable.graph_of(pattern), store=False) as workflow:
        undisturbed = await workflow.run(QUESTION)
    needed = Counter(map(prompt_of, model.requests))
    assert undisturbed.status == "completed" and len(needed) == needed.total() > 1
    died_in, answered, began = set(), Counter(), {}

    async def replies_have_arrived():
        return len(await runs.database.read(partial(stored_replies, run_id="r"))) >= len(answered)

    async with Runs() as runs:
        for number in range(3 * len(needed)):
            model.script = attempt = Attempt(number, died_in, answered)
            with Forked(carry_on, pattern, "r", env={"OPENAI_API_KEY": attempt.key}) as process:
                await until(lambda: attempt.held or process.exit_code is not None)  # noqa: B023
                if not attempt.held:
                    break
                if pattern in durable.WITH_BRANCHES:  # Another branch's reply may still be in flight.
                    await until(replies_have_arrived)
                assert await status_of(runs, "r") == "running"
            attempt.over.set()
            died_in |= attempt.held
            await until(lambda: is_interrupted(runs))
            if pattern not in durable.WITH_BRANCHES:
                for step in (await runs.get("r")).steps:
                    if step.kind != "tool" and pattern != "delegation":
                        began.setdefault(step.step_id, step.started_at)
        result = await runs.get("r")

    assert essence(result) == essence(undisturbed)
    assert died_in == set(needed)
    assert answered == needed
    assert began.items() <= {step.step_id: step.started_at for step in result.steps}.items()


async def is_interrupted(runs):
    return await status_of(runs, "r") == "interrupted"


@pytest.mark.parametrize(
    "pattern",
    [name if name == "nested" else pytest.param(name, marks=pytest.mark.slow) for name in durable.PATTERNS],
)
async def test_a_run_killed_at_each_call_repeats_only_those_in_flight(pattern, model, request):
    if pattern in WORKFLOWS:
        request.getfixturevalue("knowledge")
    await kill_at_each_call(pattern, model)


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["nested", "nested_fan"])
async def test_the_same_holds_on_postgres(pattern, model, postgres):
    await kill_at_each_call(pattern, model)


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["nested", "nested_fan", "delegation", "team"])
async def test_a_run_killed_between_any_two_writes_loses_at_most_one_call_for_each_branch(pattern, model):
    branches = 1 + (pattern in durable.WITH_BRANCHES)
    async with Workflow(CREWS[pattern]) as workflow:
        undisturbed = await workflow.run(QUESTION)
        for number in itertools.count():
            model.requests.clear()
            with Forked(durable.die_at_write, number, pattern) as process:
                if await process.ended() == 0:
                    break
            assert essence(await workflow.resume(str(number))) == essence(undisturbed), number
            assert len(model.requests) <= undisturbed.usage.model_calls + branches, number
    assert number > 2 * len(undisturbed.steps)


async def test_a_thread_is_busy_while_its_process_lives_and_free_once_it_dies(store, script, model):
    script.held = {"second"}
    async with Workflow(CREWS["row"]) as workflow:
        with Forked(carry_on, "row", "r", {"thread_id": "t"}):
            await script.reached("second")
            with pytest.raises(ThreadBusy, match="runs cancel r"):
                await workflow.resume("r")
            with pytest.raises(ThreadBusy):
                await workflow.run("Another question", thread_id="t")
        await until(lambda: is_interrupted(workflow.runs))
        assert (await workflow.runs.get("r")).path == ["first"]

        script.release()
        assert (await workflow.resume("r")).status == "completed"
    assert calls(model) == {"first": 1, "second": 2, "third": 1}


async def test_a_budget_counts_what_a_killed_process_spent(script, model):
    script.held = {"second"}
    with Forked(carry_on, "row", "r", {"max_model_calls": 2}):
        await script.reached("second")
    script.release()

    async with Workflow(CREWS["row"]) as workflow:
        result = await workflow.resume("r")

    assert (result.status, result.stop_reason) == ("limit_reached", "max_model_calls")
    assert result.usage.model_calls == 2
    assert calls(model) == {"first": 1, "second": 2}


async def test_another_process_cancels_a_run(store, script, model):
    script.held = {"second"}
    async with Runs() as runs:
        with Forked(carry_on, "row", "r") as process:
            await script.reached("second")
            await runs.cancel("r")
            assert await process.ended() == 0
        assert await status_of(runs, "r") == "cancelled"
    assert calls(model) == {"first": 1, "second": 1}


async def test_many_processes_make_and_share_one_store(store, model):
    processes = [Forked(durable.converse, f"thread-{number}", 3) for number in range(4)]
    with processes[0], processes[1], processes[2], processes[3]:
        assert await asyncio.gather(*(process.ended() for process in processes)) == [0] * 4

    async with Runs() as runs:
        listed = await runs.list(status="completed")
    assert Counter(run.thread_id for run in listed) == {f"thread-{number}": 3 for number in range(4)}
    assert calls(model) == {"left": 12, "right": 12, "merger": 12}

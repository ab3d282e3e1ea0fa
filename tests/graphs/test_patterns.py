"""Pipelines, parallel crews, and one crew inside another."""

import asyncio
import threading

import pytest
from langchain_core.language_models import SimpleChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcrew import Agent, GraphBuilder, InputError, Workflow, parallel, pipeline, swarm
from graphcrew.models.threads import in_own_thread
from support.models import PlainModel, after, agent, result_of, routing, use


def signing(name):
    return agent(name, lambda call: f"{call.last} > {name}")


async def test_each_output_is_the_next_input():
    first, second = signing("first"), signing("second")
    result = await result_of(pipeline([first, second, first]))
    assert result.answer == "the task > first > second > first"
    assert (result.status, result.workflow_type) == ("completed", "pipeline")
    assert result.path == ["first", "second", "first"]
    assert result.usage.model_dump() == {"model_calls": 3, "input_tokens": 30, "output_tokens": 15}
    assert "the task" in second.model.calls[0].system


async def test_a_failed_agent_ends_a_pipeline_with_no_answer():
    last = agent("last")
    result = await result_of(pipeline([agent("first"), agent("broken", ValueError("no ink")), last]))
    assert (result.status, result.answer, result.error) == ("failed", "", "ValueError: no ink")
    assert [step.status for step in result.steps] == ["completed", "failed"]
    assert not last.model.calls


async def test_an_empty_reply_is_passed_over_and_reported():
    result = await result_of(pipeline([signing("first"), agent("mute", " "), signing("last")]))
    assert result.status == "partial"
    assert result.answer.startswith("the task > first > last\n\nMissing from this answer. mute:")


async def test_parallel_agents_run_at_once_and_keep_their_order():
    everyone_began = asyncio.Barrier(3)

    def analyst(name, seconds):
        async def reply(call):
            await asyncio.wait_for(everyone_began.wait(), 20)
            return await after(seconds, f"{name} on {call.last}")(call)

        return agent(name, reply)

    result = await result_of(parallel([analyst("z", 0.04), analyst("a", 0.02), analyst("m", 0)]))
    assert list(result.outputs.items()) == [(name, f"{name} on the task") for name in "zam"]
    assert result.answer == "## z\n\nz on the task\n\n## a\n\na on the task\n\n## m\n\nm on the task"
    assert all(step.metadata["parallel"] for step in result.steps)


async def test_blocking_tools_and_models_run_at_once_too():
    everyone_began = threading.Barrier(40, timeout=60)  # More than the threads of any loop's own pool.

    def meet() -> str:
        everyone_began.wait()
        return "met"

    class Blocking(SimpleChatModel):
        _llm_type = property(lambda self: "blocking")

        def _call(self, *arguments, **options):
            return meet()

    callers = [agent(f"t{n}", use("meet"), lambda call: call.last, tools=[meet]) for n in range(20)]
    result = await result_of(parallel([*callers, *(Agent(f"m{n}", model=Blocking()) for n in range(20))]))
    assert list(result.outputs.values()) == ["met"] * 40


async def test_a_members_output_is_its_own_when_another_also_consults_it():
    expert = agent("expert", lambda call: f"On {call.last}")
    result = await result_of(
        parallel([expert, agent("boss", use("expert", task="x"), "Done.", tools=[expert])])
    )
    assert result.outputs == {"expert": "On the task", "boss": "Done."}


async def test_one_failure_gives_a_partial_answer_and_the_synthesizer_is_told():
    chair = agent("chair", "Merged.")
    result = await result_of(parallel([agent("a"), agent("b", ValueError("no ink"))], synthesizer=chair))
    assert result.status == "partial"
    assert result.answer == "Merged.\n\nMissing from this answer. b: ValueError: no ink"
    assert all(part in chair.model.calls[0].last for part in ("the task", "a's work", "b failed"))


async def test_when_every_branch_fails_nothing_is_synthesized():
    chair = agent("chair")
    result = await result_of(parallel([agent(name, ValueError(name)) for name in "ab"], synthesizer=chair))
    assert (result.status, result.answer, chair.model.calls) == ("failed", "", [])


async def test_concurrency_can_be_bounded():
    running, counts = set(), []

    async def reply(call):
        running.add(id(call))
        counts.append(len(running))
        await asyncio.sleep(0.05)
        running.remove(id(call))
        return "done"

    result = await result_of(parallel([agent(f"a{n}", reply) for n in range(6)], max_concurrency=2))
    assert (result.status, len(counts), max(counts)) == ("completed", 6, 2)


def nested():
    ring = swarm([agent("s1"), agent("s2")], routing_model=routing("s2", "finish"))
    chain = GraphBuilder().add_node(agent("g1")).add_node(agent("g2")).add_edge("g1", "g2").build()
    row = pipeline([signing("p1"), signing("p2")])
    return pipeline([agent("open", "opened"), parallel([ring, chain, row]), signing("close")])


async def test_every_pattern_can_be_a_member_and_each_step_counts_once():
    result = await result_of(nested())
    assert result.path == ["open", "s1", "s2", "g1", "g2", "p1", "p2", "close"]
    assert result.answer == (
        "## swarm\n\ns2's work\n\n## graph\n\ng2's work\n\n## pipeline\n\nopened > p1 > p2 > close"
    )
    assert result.usage.model_calls == 10
    assert len({step.step_id for step in result.steps}) == 10


def test_a_crew_is_a_plain_compiled_graph():
    crew = nested()
    assert isinstance(crew, CompiledStateGraph)
    state = crew.invoke({"query": "the task"})
    assert state["answer"].endswith("opened > p1 > p2 > close")
    assert state["usage"]["model_calls"] == 10


async def test_a_bound_inside_a_member_ends_the_whole_run_with_its_work():
    ring = swarm([agent("a"), agent("b")], routing_model=routing("b"), max_handoffs=1)
    result = await result_of(pipeline([ring, agent("later")]))
    assert (result.status, result.stop_reason, result.answer) == ("limit_reached", "max_handoffs", "b's work")
    assert result.path == ["a", "b"]


async def test_a_follow_up_starts_afresh_but_agents_see_the_earlier_turn():
    model = PlainModel(script=lambda call: f"On {call.last}")
    async with Workflow(pipeline([Agent("solo")]), model=model) as workflow:
        first = await workflow.run("tides")
        second = await workflow.run("and waves", thread_id=first.thread_id)
    assert [message.text for message in model.calls[1].messages] == ["tides", "On tides", "and waves"]
    assert (second.path, second.usage.model_calls) == (["solo"], 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pipeline([]), "needs a list of members"),
        (lambda: pipeline(agent("a")), "needs a list of members"),
        (lambda: pipeline(["writer"]), "'writer' cannot be a member"),
        (lambda: parallel([agent("a"), agent("a")]), "Two members are named 'a'"),
        (lambda: parallel([agent("a")], synthesizer=agent("a")), "Two members are named 'a'"),
        (lambda: parallel([agent("a")], max_concurrency=0), "max_concurrency is 0"),
        (lambda: pipeline([agent("a:b")]), "no : or |"),
        (lambda: parallel([Agent(f"a{n}") for n in range(257)]), "at most 256 members"),
    ],
)
def test_a_wrong_crew_is_refused_when_it_is_made(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_blocking_caller_runs_a_wide_crew_all_at_once():
    everyone = threading.Barrier(40)

    async def meet(call):
        await in_own_thread(lambda: everyone.wait(60))
        return "Here."

    state = parallel([agent(f"a{number}", meet) for number in range(40)]).invoke({"query": "the task"})
    assert state["status"] == "completed"

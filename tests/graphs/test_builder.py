"""Graphs that users wire themselves."""

from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.graph import START

from graphcrew import END, GraphBuilder, InputError, pipeline
from support.models import agent, events_of, result_of


def builder_of(*members, edges=""):
    """`members` are agents or their names; `edges` is like "ab bc"."""
    builder = GraphBuilder()
    for member in members:
        builder.add_node(agent(member) if isinstance(member, str) else member)
    for source, target in edges.split():
        builder.add_edge(source, target)
    return builder


def review_loop(*verdicts, **options):
    builder = builder_of(agent("writer", "draft 1", "draft 2", "draft 3"), agent("reviewer", *verdicts))
    builder.add_edge("writer", "reviewer")
    builder.add_conditional_edge("reviewer", {"approved": END, "revise": "writer"})
    return builder.build(answer_from="writer", **options)


async def by_coroutine(result):
    return result.output


@pytest.mark.parametrize(
    "edge",
    [
        (lambda result: result.output,),
        (by_coroutine,),
        (lambda result: result.output, ["billing", "technical"]),
        (lambda result: result.output == "billing", {True: "billing", False: "technical"}),
        (lambda result: result.output, {"money": "billing", "faults": "technical"}),
        (["billing", "technical"],),
    ],
)
async def test_triage_sends_the_request_to_one_specialist(edge):
    billing = agent("billing")
    builder = builder_of(agent("triage", "billing"), billing, "technical").add_conditional_edge(
        "triage", *edge
    )
    events = await events_of(builder.build(), "I was charged twice.")
    result = events[-1].result
    assert (result.path, result.answer) == (["triage", "billing"], "billing's work")
    assert [step.agent_name for step in result.steps] == result.path
    assert [(e.from_agent, e.to_agent) for e in events if e.type == "handoff"] == [("triage", "billing")]
    assert "I was charged twice." in billing.model.calls[0].last


async def test_a_review_loop_answers_with_the_draft_and_the_writer_sees_the_notes():
    graph = review_loop("Too long.\nrevise", "Good.\n**Approved**")
    result = await result_of(graph)
    assert (result.status, result.answer) == ("completed", "draft 2")
    writer, reviewer = (member.model.calls for member in graph.builder.members)
    assert writer[1].last.endswith("## writer\n\ndraft 1\n\n## reviewer\n\nToo long.\nrevise")
    assert "approved, revise" in reviewer[0].system


async def test_a_loop_stops_at_its_bound_with_the_latest_draft():
    result = await result_of(review_loop("revise", max_iterations=5))
    assert (result.status, result.stop_reason, result.answer) == (
        "limit_reached",
        "max_iterations",
        "draft 3",
    )
    assert len(result.path) == 5


async def test_a_loop_that_ends_on_its_last_iteration_is_complete():
    assert (await result_of(review_loop("revise", "approved", max_iterations=4))).status == "completed"


async def test_a_loop_with_no_way_out_is_bounded_by_default_and_its_prompts_stop_growing():
    talker = agent("a", "word " * 600)
    result = await result_of(builder_of(talker, "b", edges="ab ba").build())
    assert (result.status, len(result.path)) == ("limit_reached", 20)
    assert len(talker.model.calls[-1].last) == len(talker.model.calls[-2].last)


@pytest.mark.parametrize(
    ("reply", "route"),
    [
        ("It needs no more work to revise.\n\nAPPROVED.", "a"),
        ("Revise\nOnce that is done it can be approved.", "r"),
        ("I read it.\nVerdict: approved", "a"),
        ("This is not approved, so revise it.", "r"),
        ("No changes, approved", "a"),
        ("It can't be approved.", "d"),
        ("Either revise it or call it approved.", "d"),
        ("Disapproved", "d"),
    ],
)
def test_a_choice_is_read_as_models_write_it(reply, route):
    builder = builder_of(agent("judge", reply), "a", "r", "d")
    builder.add_conditional_edge("judge", {"approved": "a", "revise": "r"}, default="d")
    assert builder.build().invoke({"query": "x"})["answer"] == f"{route}'s work"


async def test_with_no_default_a_wrong_route_fails_and_names_the_choices():
    unclear = await result_of(review_loop("Hmm."))
    assert unclear.status == "failed"
    assert "reviewer names no single choice. It must be one of: approved, revise" in unclear.error
    wrong = await result_of(builder_of("a", "b").add_conditional_edge("a", lambda result: "c").build())
    assert "returned 'c'. It must be one of: a, b" in wrong.error


async def test_uneven_branches_meet_once():
    last = agent("e")
    result = await result_of(builder_of(*"abcd", last, edges="ab ac cd be de").build())
    assert result.path == list("abcde")
    assert all(f"{name}'s work" in last.model.calls[0].last for name in "abcd")


async def test_a_node_after_alternatives_does_not_wait_for_the_one_not_taken():
    builder = builder_of(*"abcd", edges="bd cd").add_conditional_edge("a", lambda result: "c", ["b", "c"])
    assert (await result_of(builder.build())).path == list("acd")


async def test_a_short_branch_does_not_end_the_run_early():
    result = await result_of(builder_of(*"abcde", edges="ab ac cd de").build())
    assert (result.path, result.answer, result.status) == (list("abcde"), "e's work", "completed")


async def test_nodes_can_be_named_and_the_entry_chosen():
    writer, crew = agent("writer"), pipeline([agent("checker")])
    builder = GraphBuilder().add_node("polish", writer).add_node(crew).add_node("draft", writer)
    builder.add_edge("draft", crew).add_edge(crew, "polish").add_edge("polish", END)
    events = await events_of(builder.build("draft"))
    assert (events[0].entry_agent, events[-1].result.path) == ("draft", ["draft", "checker", "polish"])
    assert (await result_of(builder.add_edge(START, "draft").build())).path[0] == "draft"
    assert writer.name == "writer"


def test_conditional_edges_are_drawn_with_their_labels():
    drawn = {(e.source, e.data, e.target) for e in review_loop("").get_graph().edges if e.conditional}
    assert drawn == {("reviewer", "approved", "finish_turn"), ("reviewer", "revise", "writer")}


def only_b(result) -> Literal["b"]:
    return "b"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b: b.add_edge("a", "x").build(), "Unknown node 'x'. Use one of: a, b, c, END"),
        (lambda b: b.add_edge("x", "a").build(), "Unknown node 'x'. Use one of: a, b, c"),
        (lambda b: b.add_conditional_edge("a", str, {1: "x"}).build(), "Unknown node 'x'"),
        (lambda b: b.build("x"), "Unknown node 'x'"),
        (lambda b: b.add_edge("a", "b").build(), "'c' is unreachable. Add an edge to it from one of: a, b"),
        (lambda b: b.add_conditional_edge("a", only_b).build(), "'c' is unreachable"),
        (
            lambda b: b.add_conditional_edge("a", str).add_conditional_edge("a", str).build(),
            "two conditional",
        ),
        (lambda b: b.add_conditional_edge("a", {"Yes": "b", "yes!": "c"}).build(), "cannot tell"),
        (lambda b: b.build(max_iterations=0), "max_iterations is 0"),
        (lambda b: b.add_node(agent("a")), "Two members are named 'a'"),
        (lambda b: b.add_node("d"), "add_node\\(agent\\)"),
        (lambda b: GraphBuilder().build(), "no nodes"),
    ],
)
def test_a_wrong_graph_is_refused_with_the_valid_names(make, message):
    with pytest.raises(InputError, match=message):
        make(builder_of(*"abc"))


NODES = st.sampled_from("abcde")


@given(
    parents=st.tuples(*(st.sampled_from("abcde"[:count]) for count in range(1, 5))),
    edges=st.lists(st.tuples(NODES, NODES), max_size=3),
    routes=st.dictionaries(NODES, st.sampled_from([*"abcde", END]), max_size=2),
    most=st.integers(1, 7),
)
def test_any_graph_ends_once_and_within_its_bound(parents, edges, routes, most):
    builder = builder_of(*"abcde")
    for source, target in [*zip(parents, "bcde", strict=True), *edges]:
        builder.add_edge(source, target)
    for source, target in routes.items():
        builder.add_conditional_edge(source, lambda result, target=target: target, [target])
    state = builder.build(max_iterations=most).invoke({"query": "x"})
    rounds = {step["order"][0] for step in state["steps"]}
    assert len(state["history"]) == 1
    if state["status"] == "completed":
        assert len(rounds) <= most
        assert {step["agent_name"] for step in state["steps"]} == set("abcde")
    else:
        assert (state["stop_reason"], len(rounds)) == ("max_iterations", most)

"""The research graph: searching again, verifying, and one policy for a reply at every entry point."""

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from graphcrew import Agent, Workflow
from graphcrew.answers.policy import NOT_IN_DOCUMENTS
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.graphs import catalog, handoff
from graphcrew.graphs.catalog import built_in
from graphcrew.language.tokens import count_tokens
from graphcrew.settings import Settings
from support.models import PlainModel, ToolModel, replying, use
from support.research import FACT, QUESTION, cite, researcher, role_of
from support.scripted import Reply, call

WORKFLOWS = [name for name in catalog.WORKFLOWS if name != "survey"]  # It runs no research graph.
OTHER_QUESTION = "When was the cooperative founded?"
SWAPPED = "Project Undertow leads Maren Okafor"


def writers(reply, **others):
    """Every agent that writes from passages gives this reply."""
    return researcher(writing=reply, themes=reply, SwarmHandoffDecision={"next_agent": "finish"}, **others)


def searching_first(query):
    def write(request):
        if request.tools and request.messages[-1]["role"] == "user":
            return Reply("Let me look.", tool_calls=(("local_search", {"query": query}),))
        return f"{FACT} {cite(request)}."

    return write


@pytest.mark.parametrize(
    ("reply", "status", "kept"),
    [
        (f"{FACT} CITE.", "completed", FACT),
        (f"{FACT} CITE. The passages do not state her age.", "completed", "do not state her age"),
        (f"{FACT} CITE. She has 4,711 cats CITE.", "completed", "4,711 cats"),
        ("NO_EVIDENCE", "no_evidence", NOT_IN_DOCUMENTS),
        ("[1]", "partial", FACT),
        ("", "partial", FACT),
        ('<tool_call>[{"name": "local_se', "partial", FACT),
        (Reply(f"{FACT} [1], on a budget of £6", finish_reason="length"), "partial", "budget of £6"),
    ],
)
async def test_every_entry_point_treats_a_reply_alike(reply, status, kept, serve, example_index):
    serve(writers(lambda r: reply if isinstance(reply, Reply) else reply.replace("CITE", cite(r) or "[1]")))
    outcomes = {}
    async with Workflow("single", index=example_index, model="scripted", store=False) as first:
        for name in WORKFLOWS:
            result = await (await first.with_graph(name)).run(QUESTION)
            outcomes[name] = result.status, kept in result.answer, len(result.unsupported)

    client = KnowledgeClient(Settings.load(index=example_index, model="scripted"))
    found = await client.call("local_search", {"query": QUESTION})
    declined = "no_evidence" if found["answer"].startswith(NOT_IN_DOCUMENTS) else "completed"
    over_mcp = "partial" if found["context"]["failures"] else declined
    expected = (status, True, len(found["unsupported"]))

    assert (over_mcp, kept in found["answer"]) == (status, True)
    assert outcomes == dict.fromkeys(WORKFLOWS, expected)


@pytest.mark.parametrize("name", WORKFLOWS)
async def test_a_writer_that_lacks_a_fact_searches_again_and_cites_what_it_finds(name, serve, ask):
    plan = {"primary_question": OTHER_QUESTION, "search_type": "local", "sub_questions": [OTHER_QUESTION]}
    server = serve(writers(searching_first(QUESTION), Plan=plan))
    result = await ask(name, OTHER_QUESTION)

    assert f"{FACT} [1]." in result.answer and "Let me look" not in result.answer
    assert result.citations[0].document == "projects/tidal-power.md"
    assert sum(step.metadata.get("search_rounds", 0) for step in result.steps) == 1
    first, second = [request for request in server.requests if request.tools]
    assert [message["role"] for message in first.messages] == ["system", "user"]
    assert "left: 3" in first.system and "left: 2" in second.last
    assert second.messages[:2] == first.messages


@pytest.mark.parametrize("name", ["single", Agent("own", tools=["local_search"])], ids=["single", "agent"])
async def test_a_draft_is_withdrawn_when_its_writer_searches_again(name, serve, example_index):
    serve(writers(searching_first(QUESTION)))
    draft = ""
    async with Workflow(name, index=example_index, model="scripted") as workflow:
        async for event in workflow.stream(OTHER_QUESTION, run_id="r"):
            if event.type == "text_delta":
                draft = ("" if event.restart else draft) + event.text
        stored = [event async for event in workflow.runs.follow("r") if event.type == "text_delta"]
    assert draft.startswith(FACT)
    assert [event.text for event in stored] == ["Let me look.", "", draft]
    assert [event.restart for event in stored] == [False, True, False]


@pytest.mark.parametrize("context_tokens", [12_000, 2_000])
async def test_a_writer_that_only_ever_searches_must_answer_on_its_fourth_call(context_tokens, serve, ask):
    queries = iter(["ferries", "kelp", QUESTION])

    def stubborn(request):
        return call("local_search", query=next(queries)) if request.tools else f"{FACT} {cite(request)}."

    server = serve(stubborn)
    result = await ask("single", OTHER_QUESTION, context_tokens=context_tokens)
    assert [bool(request.tools) for request in server.requests] == [True, True, True, False]
    assert (result.answer, result.unsupported) == (f"{FACT} [1].", [])
    assert max(count_tokens(request.text) for request in server.requests) <= context_tokens
    assert all(f'"{query}"' in server.requests[-1].last for query in ("ferries", "kelp"))


async def test_a_report_that_lacks_a_section_does_not_say_that_there_is_no_answer(serve, ask):
    plan = {"primary_question": QUESTION, "sub_questions": [QUESTION, "How do volcanoes erupt?"]}
    serve(researcher(Plan=plan))
    result = await ask("sequential")
    assert f"## {QUESTION}" in result.answer and NOT_IN_DOCUMENTS not in result.answer


async def test_the_last_call_of_a_budget_is_spent_on_an_answer(serve, ask):
    serve(writers(searching_first("kelp")))
    result = await ask("handoff", max_model_calls=2)
    assert (result.status, result.answer) == ("completed", f"{FACT} [1].")


async def test_a_model_that_cannot_call_tools_still_answers(ask):
    result = await ask("single", model=PlainModel(script=replying(f"{FACT}.")))
    assert (result.status, result.answer, result.usage.model_calls) == ("completed", f"{FACT} [1].", 1)


@pytest.mark.parametrize(
    "garbled",
    [
        "<tool_call>local_search",
        AIMessage("", invalid_tool_calls=[{"name": "local_search", "args": "{", "id": "1", "error": None}]),
    ],
)
async def test_a_model_that_garbles_a_tool_call_is_asked_again_with_no_tools(garbled, ask):
    model = ToolModel(script=lambda asked: garbled if asked.tools else f"{FACT}.")
    result = await ask("single", model=model)
    assert (result.status, result.answer, len(model.calls)) == ("completed", f"{FACT} [1].", 2)


async def test_a_models_own_message_goes_back_whole_after_a_resume(example_index):
    signed = use("local_search", query="kelp")
    signed.content = [{"type": "thinking", "thinking": "Kelp?", "signature": "abc"}]
    signed.additional_kwargs = {"reasoning_content": "Kelp?"}
    model = ToolModel(script=replying(signed, ValueError("down"), f"{FACT}."))
    async with Workflow("single", index=example_index, model=model) as workflow:
        failed = await workflow.run(QUESTION)
        result = await workflow.resume(failed.run_id)

    assert (failed.status, result.status, len(model.calls)) == ("failed", "completed", 3)
    sent = model.calls[-1].messages[2]
    for field in ("content", "additional_kwargs", "tool_calls"):
        assert getattr(sent, field) == getattr(signed, field)


@pytest.mark.parametrize(
    "name", [*WORKFLOWS, Agent("own", tools=["local_search"])], ids=[*WORKFLOWS, "agent"]
)
async def test_verify_gives_the_writer_one_chance_to_revise(name, serve, ask):
    def write(request):
        return f"{SWAPPED} {cite(request)}." if cite(request) else call("local_search", query=QUESTION)

    server = serve(
        writers(write, verifying="S1: unsupported", revising=lambda request: f"{FACT} {cite(request)}.")
    )
    result = await ask(name, options={"verify": True})

    assert f"{FACT} [1]." in result.answer and SWAPPED not in result.answer
    assert (result.status, result.unsupported) == ("completed", [])
    roles = [role_of(request) for request in server.requests]
    assert (roles.count("verifying"), roles.count("revising")) == (1, 1)


@pytest.mark.parametrize(
    ("verdict", "revise", "options", "status", "calls", "marked"),
    [
        ("S1: supported", None, {}, "completed", 2, False),
        ("I like it.", None, {}, "completed", 2, False),
        (Reply("planted", status=400), None, {}, "partial", 1, False),
        ("S1: unsupported", "NO_EVIDENCE", {}, "completed", 3, True),
        ("S1: unsupported", Reply("Maren [1] lea", finish_reason="length"), {}, "partial", 3, True),
        ("S1: unsupported", None, {"max_model_calls": 2}, "limit_reached", 2, True),
    ],
)
async def test_verifying_never_loses_the_answer(verdict, revise, options, status, calls, marked, serve, ask):
    serve(researcher(verifying=verdict, revising=revise))
    result = await ask("single", options={"verify": True, **options})
    assert result.answer.startswith(f"{FACT} [1].")
    assert (result.status, result.usage.model_calls, bool(result.unsupported)) == (status, calls, marked)
    assert any("not verified" in notice for notice in result.notices) == (verdict == "I like it.")


async def test_verify_with_no_model_says_that_it_did_nothing(ask):
    result = await ask("handoff", model=None, options={"verify": True})
    assert any("--verify needs a model" in notice for notice in result.notices)


@pytest.mark.parametrize("name", WORKFLOWS)
def test_studio_draws_the_research_graph_inside_each_workflow(name):
    edges = built_in(name).get_graph(xray=True).edges
    drawn = {(e.source.rpartition(":")[2], e.target.rpartition(":")[2], e.conditional) for e in edges}
    assert {("retrieve", "write", False), ("write", "search_again", True), ("write", "verify", True)} <= drawn


class ToolRuns(BaseCallbackHandler):
    def __init__(self):
        self.started = []

    def on_tool_start(self, serialized, input_str, *, inputs, metadata, **options):
        self.started.append((metadata["langgraph_node"], serialized["name"], inputs["query"]))


def test_callbacks_and_streams_see_the_stages_and_their_searches(serve, example_index):
    """With durability="sync", this also tries the one private key of LangGraph's that we set."""
    serve(writers(searching_first("kelp")))
    graph, runs = handoff.build(checkpointer=InMemorySaver()), ToolRuns()
    options = {"context": {"index": str(example_index), "model": "scripted"}, "durability": "sync"}
    config = {"callbacks": [runs], "configurable": {"thread_id": "t"}}

    updates = graph.stream({"query": QUESTION}, config, stream_mode="updates", subgraphs=True, **options)
    stages = [node for inside, update in updates if inside for node in update]
    assert stages == ["retrieve", "write", "search_again", "write"]
    assert runs.started == [("retrieve", "local_search", QUESTION), ("search_again", "local_search", "kelp")]

    tokens = list(
        graph.stream(
            {"query": QUESTION}, {"configurable": {"thread_id": "u"}}, stream_mode="messages", **options
        )
    )
    assert FACT in "".join(token.text for token, _ in tokens)
    assert {metadata["langgraph_node"] for _, metadata in tokens} == {"EntityExpert"}


async def test_a_models_reading_of_a_follow_up_stands_even_if_it_changes_nothing(serve, ask):
    asked = "And how many members joined this year?"
    serve(researcher(**{"follow-up": asked}))
    result = await ask("handoff", QUESTION, asked)
    assert result.question == result.steps[1].metadata["searches"][0]["query"] == asked


async def test_a_total_that_the_writer_queries_for_is_cited_and_checked(serve, ask, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "orders.csv").write_text("order,amount\n" + "".join(f"{n},{n % 7}\n" for n in range(1, 701)))

    def write(request):
        if request.messages[-1]["role"] == "user":
            return call("query_table", document="orders.csv", sql="select sum(amount) as total from t")
        return f"The total amount is 2,100 {cite(request, 'total: 2100')}."

    serve(researcher(writing=write))
    result = await ask("handoff", "What is the total amount of all orders?", index=None, docs=docs)
    assert (result.answer, result.unsupported) == ("The total amount is 2,100 [1].", [])
    assert "sum(amount)" in result.citations[0].text

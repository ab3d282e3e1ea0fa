"""What a writer is shown when it searches again, and what the user is shown of that."""

import re

import pytest

from graphcrew import Workflow
from support.research import FACT, QUESTION, cite, first_sentence, researcher, role_of
from support.scripted import Reply, call

FILLER = " The paint was renewed in spring, as the board had asked." * 14


@pytest.fixture
def boats(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for name in ("skiff", "barge", "yawl"):
        sections = (f"## Part {n}\n\nThe {name} has mark m{n}x.{FILLER}" for n in range(30))
        (docs / f"{name}.md").write_text("\n\n".join(sections))
    return {"index": None, "docs": docs}


def marks(text, name, rest=""):
    return {int(n) for n in re.findall(rf"The {name} has mark m(\d+)x.{rest}", text)}


async def test_later_searches_push_out_nothing_that_was_found(serve, ask, boats):
    queries = iter(["barge mark", "yawl mark", "barge yawl paint"])

    def write(request):
        if not request.tools:
            return first_sentence(request)
        note = "The fifth matters [5]." if request.messages[-1]["role"] == "user" else ""
        return Reply(note, tool_calls=(("local_search", {"query": next(queries)}),))

    server = serve(write)
    await ask("single", "Which mark has the skiff?", context_tokens=5000, **boats)
    first, last = server.requests[0].text, server.requests[-1].text
    assert len(marks(first, "skiff")) == 8 and marks(last, "skiff") >= marks(first, "skiff")
    assert FILLER in re.search(r"\[5\] skiff.*?</passage>", last, re.DOTALL)[0]


async def test_a_raised_limit_brings_that_many_passages(serve, ask, boats):
    def write(request):
        is_first = request.messages[-1]["role"] == "user"
        return call("local_search", query="barge mark", limit=30) if is_first else first_sentence(request)

    server = serve(write)
    await ask("single", "Which mark has the skiff?", **boats)
    assert len(marks(server.requests[-1].last, "barge")) == 30


async def test_reading_on_skips_nothing(serve, ask, boats):
    def write(request):
        if not request.tools:
            return first_sentence(request)
        offsets = re.findall(r"give offset (\d+)", request.text)
        return call("read_document", document="barge.md", offset=max(map(int, offsets), default=0), limit=30)

    server = serve(write)
    await ask("single", "Which mark has the skiff?", context_tokens=5000, **boats)
    seen = set().union(*(marks(request.text, "barge", FILLER) for request in server.requests))
    assert len(seen) > 10 and seen == set(range(len(seen)))


async def test_a_tools_advice_to_the_model_is_no_notice(serve, ask, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "fees.csv").write_text("boat,due\nSkua,5\nTern,2000\nAuk,pending\n")

    def write(request):
        is_first = request.messages[-1]["role"] == "user"
        return call("query_table", document="fees.csv", colour="red") if is_first else "Skua owes 5 [1]."

    server = serve(write)
    result = await ask("single", "What does Skua owe?", index=None, docs=docs)
    assert "colour" in server.requests[-1].last and result.notices == []


async def test_a_refusal_that_says_what_was_found_is_streamed_without_our_word(serve, example_index):
    serve(researcher(writing=lambda request: f"NO_EVIDENCE. {FACT} {cite(request)}."))
    async with Workflow("single", index=example_index, model="scripted") as workflow:
        events = [event async for event in workflow.stream(QUESTION)]
    assert "".join(event.text for event in events if event.type == "text_delta").startswith(FACT)
    assert (events[-1].result.status, len(events[-1].result.citations)) == ("no_evidence", 1)


@pytest.mark.parametrize(("reason", "is_cut"), [("content_filter", False), ("length", True)])
async def test_only_a_reply_that_was_cut_is_called_so(reason, is_cut, serve, ask):
    serve(researcher(writing=Reply(f"{FACT} [1].", finish_reason=reason)))
    result = await ask("single")
    assert (result.status, result.steps[0].metadata.get("truncated", False)) == ("partial", is_cut)


async def test_a_paused_runs_draft_is_checked(serve, example_index):
    serve(researcher(writing=lambda request: f"She has 4,711 cats {cite(request)}."))
    options = {"index": example_index, "model": "scripted", "pause_before": ["AnswerSynthesizer"]}
    async with Workflow("concurrent", **options) as workflow:
        result = await workflow.run(QUESTION)
    draft = result.steps[0]
    assert (result.status, draft.unsupported, len(draft.citations)) == ("paused", [draft.output], 1)


async def test_the_writer_names_the_themes_in_its_one_call(serve, ask):
    server = serve(
        researcher(router="themes", themes=lambda request: f"**Sea power:** {first_sentence(request)}")
    )
    result = await ask("handoff", "What are the main themes?")
    themes = result.steps[1].metadata["searches"][0]["themes"]
    [named] = [theme for theme in themes if theme["name"] == "Sea power"]
    assert result.citations[0].passage_id in named["passage_ids"] and len(server.requests) == 2


async def test_both_is_one_answer_from_both_searches(serve, ask):
    server = serve(researcher(router="both", themes=lambda request: f"{FACT} {cite(request)}."))
    result = await ask("handoff")
    assert (result.answer, result.path) == (f"{FACT} [1].", ["Router", "GeneralExpert"])
    assert (result.steps[1].metadata["search_type"], len(server.requests)) == ("both", 2)


async def test_a_clause_that_points_back_is_no_separate_part(serve, ask):
    serve(researcher(router="both"))
    result = await ask("handoff", "Who leads Project Undertow, and what are its main themes?")
    assert result.path == ["Router", "GeneralExpert"]


async def test_two_separate_parts_go_to_an_expert_each(serve, ask):
    server = serve(researcher(router="both"))
    result = await ask("handoff", "Who leads Project Undertow, and what are the main themes?")
    asked = {role_of(request): request.last.rpartition("Question: ")[2] for request in server.requests[1:]}
    assert asked == {"writing": QUESTION, "themes": "What are the main themes?"}
    assert result.answer.count("## ") == 2

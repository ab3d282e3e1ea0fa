"""`Agent(output=...)`."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from graphcrew import Agent, GraphBuilder, InputError, Workflow, load_crew, pipeline
from graphcrew.agents.structured import cited_fields
from graphcrew.evidence import Passage
from support.models import PlainModel, agent, replying, result_of, use
from support.research import QUESTION
from support.scripted import ScriptedServer


class Order(BaseModel):
    item: str = Field(alias="itemName")
    sizes: list[int]
    due: datetime.date
    urgent: bool = False


ORDER = {"itemName": "rope", "sizes": [1], "due": "2031-04-09"}


class Project(BaseModel):
    leader: str
    budget_in_pounds: int
    suppliers: list[str]
    finished: bool


async def test_the_output_is_validated_and_the_answer_is_its_json():
    result = await result_of(
        pipeline([pipeline([agent("clerk", f"Here:\n```json\n{json.dumps(ORDER)}\n```", output=Order)])])
    )
    assert (result.output, result.usage.model_calls) == (Order(**ORDER), 1)
    assert json.loads(result.answer) == result.steps[0].structured == ORDER | {"urgent": False}
    assert json.loads(result.model_dump_json())["output"]["due"] == "2031-04-09"


async def test_a_misfit_goes_back_once_with_its_reason():
    clerk = agent("clerk", ORDER | {"due": "soon"}, ORDER, output=Order)
    assert (await result_of(clerk)).output == Order(**ORDER)
    assert "due: Input should be a valid date" in clerk.model.calls[1].last
    result = await result_of(agent("clerk", {"itemName": "rope"}, output=Order))
    assert (result.status, result.output, result.usage.model_calls) == ("partial", None, 2)
    assert "sizes: Field required" in result.error


@pytest.mark.parametrize("prose_first", [False, True])
async def test_each_value_is_cited_or_marked(example_index, prose_first):
    written = {
        "leader": "Maren Okafor [1]",
        "budget_in_pounds": 6_400_000,
        "suppliers": ["Corrigan Marine", "Zenith Blades"],
        "finished": False,
    }
    replies = [use("local_search", query=QUESTION), *["Maren leads it."] * prose_first, written]
    result = await result_of(
        agent("a", *replies, tools=["local_search"], output=Project), index=example_index
    )
    assert result.output == Project(**written | {"leader": "Maren Okafor"})
    lines = result.answer.splitlines()
    assert lines[:2] == ["- leader: Maren Okafor [1]", "- budget in pounds: 6400000 [1]"]
    assert lines[2].startswith("- suppliers: Corrigan Marine [")
    assert result.unsupported == ["suppliers: Zenith Blades"]
    assert "£6.4 million" in result.citations[0].quote


async def test_it_survives_a_resume_in_another_workflow():
    def crew(*replies):
        clerk = agent("clerk", *replies, output=Order)
        builder = GraphBuilder().add_node(clerk).add_node(agent("filer")).add_edge("clerk", "filer")
        return builder.build(answer_from="clerk")

    async with Workflow(crew(ORDER), pause_before="filer") as workflow:
        paused = await workflow.run("the task")
    assert (paused.status, paused.output) == ("paused", None)
    async with Workflow(crew(AssertionError("asked again"))) as workflow:
        for _ in range(2):  # The second time, it is the stored result.
            assert (await workflow.resume(paused.run_id)).output == Order(**ORDER)


async def test_a_named_model_is_sent_the_schema(monkeypatch):
    @dataclass
    class Count:
        boats: int

    with ScriptedServer(lambda request: {"boats": 3}) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        assert (await result_of(Agent("a", output=Count), model="scripted")).output == Count(3)
    assert server.requests[0].schema == "Count"


CREW = """pattern: pipeline
agents:
  - name: clerk
    output:
      type: object
      properties:
        paid: {enum: [yes, no, "1"]}
        count: {type: integer, minimum: 1}
      required: [paid, count]
      additionalProperties: false
"""


async def test_a_crew_file_gives_a_json_schema():
    Path("crew.yaml").write_text(CREW)
    model = PlainModel(script=replying({"paid": "no", "count": 0}, {"paid": "no", "count": 2}))
    assert (await result_of(load_crew("crew.yaml"), model=model)).output == {"paid": "no", "count": 2}
    assert "count: 0 is less than the minimum of 1" in model.calls[1].last
    Path("crew.yaml").write_text(CREW.replace("integer", "whole"))
    with pytest.raises(InputError, match=r"line 5: output is not a JSON schema: at properties\.count\.type"):
        load_crew("crew.yaml")


@pytest.mark.parametrize(
    "output",
    [
        int,
        list[Order],
        "Order",
        Order(**ORDER),
        {"name": "string"},
        {"properties": {"a": {"$ref": "other.json"}}},
    ],
)
def test_what_is_no_schema_is_refused_at_once(output):
    with pytest.raises(InputError, match=r"^output "):
        Agent("a", output=output)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(max_size=8), VALUES, max_size=4))
def test_any_fields_make_a_list_whose_markers_all_have_citations(fields):
    cited = cited_fields(fields, [Passage(passage_id="p", document="d", location="l", text="It is 1.")], "")
    assert all(line.lstrip().startswith("- ") for line in cited.text.splitlines())
    assert ("[1]" in cited.text) == bool(cited.citations)

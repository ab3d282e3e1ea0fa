"""Crew files: every form, as people type them, and where their mistakes are."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew import InputError, load_crew
from support.models import PlainModel, result_of
from support.places import ROOT
from support.research import FACT, QUESTION
from support.scripted import ScriptedServer

ROW = "pattern: pipeline\nagents:\n"
RING = "pattern: swarm\nagents:\n  - name: a\n"
GRAPH = "pattern: graph\nagents:\n  - name: a\n  - name: b\n  - name: c\nedges:\n"


def crew(text, encoding="utf-8"):
    Path("crew.yaml").write_bytes(text.encode(encoding))
    return load_crew("crew.yaml")


def reciting():
    """A model whose reply is the first line of its instructions."""
    return PlainModel(script=lambda call: call.system.partition("\n")[0] or "work")


TIDY = ROW + "  - name: no\n    instructions: Résumé for the café in Zürich, at 3.10 €\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TIDY, "utf-8"),
        (TIDY, "utf-8-sig"),
        (TIDY, "utf-16"),
        (TIDY.replace("\n", "\r\n"), "cp1252"),
        (TIDY.replace("\n", "\r"), "utf-8"),
        (TIDY.replace(": ", ":\t").replace("\n", " \t\n"), "utf-8"),
        (f"# Mine\n---\n\n{TIDY}    tools:\n    model:".replace("\n  ", "\n"), "utf-8"),
    ],
)
async def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    result = await result_of(crew(text, encoding), model=reciting())
    assert (result.workflow, result.outputs) == ("crew", {"no": "Résumé for the café in Zürich, at 3.10 €"})


async def test_each_agent_and_the_router_get_their_model_and_the_bounds_hold():
    text = """
    pattern: swarm
    model: usual
    routing_model: small
    entry: b
    max_handoffs: 1
    agents:
      - &shared {name: a, instructions: Be brief.}
      - {<<: *shared, name: b, model: 3.10}
    """
    with ScriptedServer(lambda request: {"next_agent": "a"} if request.schema else "work") as server:
        result = await result_of(crew(text), openai_base_url=server.env["OPENAI_BASE_URL"])
    assert (result.path, result.stop_reason) == (["b", "a"], "max_handoffs")
    assert [request.body["model"] for request in server.requests] == ["3.10", "small", "usual", "small"]
    assert server.requests[0].system.startswith("Be brief.")


async def test_a_graph_fans_out_joins_and_loops_on_declared_choices():
    text = """
    pattern: graph
    max_iterations: 4
    answer_from: writer
    agents:
      - name: pro
      - name: con
      - {name: writer, instructions: A draft.}
      - {name: judge, instructions: "No."}
    edges:
      - {from: START, to: [pro, con]}
      - {from: [pro, con], to: writer}
      - {from: writer, to: judge}
      - {from: judge, choices: {yes: END, no: writer}}
    """
    result = await result_of(crew(text), model=reciting())
    assert result.path == ["pro", "con", "writer", "judge", "writer"]
    assert (result.stop_reason, result.answer) == ("max_iterations", "A draft.")


async def test_a_synthesizer_that_is_named_among_the_agents_takes_only_the_last_turn():
    text = "pattern: parallel\nsynthesizer: chair\nagents: [{name: chair}, {name: pro}, {name: con}]"
    assert (await result_of(crew(text), model=reciting())).path == ["pro", "con", "chair"]


async def test_a_crew_and_a_built_in_workflow_are_members(example_index):
    text = """
    pattern: parallel
    agents:
      - {workflow: handoff, name: facts}
      - {pattern: pipeline, name: themes, agents: [{workflow: single}]}
    """
    result = await result_of(crew(text), QUESTION, index=example_index)
    assert FACT in result.outputs["facts"] and FACT in result.outputs["themes"]


BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
MISTAKES = [
    ("patern: pipeline\nagents: []", 1, "Did you mean pattern?"),
    ("agents: []", 1, "Use one of: pipeline, parallel, swarm, graph"),
    ("name: x\npattern: swam", 2, "Did you mean swarm? Use one of: pipeline, parallel, swarm, graph"),
    ("pattern:pipeline\nagents:\n  - name: a", 1, "Put a space after a key's colon"),
    (ROW, 1, "`agents` is missing"),
    (f"```yaml\n{ROW}  - name: a\n```", 1, "Remove the lines of backticks"),
    (ROW.replace(" ", "\xa0") + "  - name: a", 1, "not a no-break space"),
    (ROW + "  - name: __interrupt__", 3, "cannot name a node '__interrupt__'"),
    (ROW + '  - name: a\nname: "a\\0b"', 4, "one line of text"),
    ("pattern: parallel\nsynthesizer: b\nagents: [{name: a}]", 2, "Unknown agent 'b'"),
    (ROW + "  a: {instructions: x}", 3, "Start each with a dash"),
    (ROW + "\t- name: a", 3, "not with tabs"),
    (ROW + "\xa0\xa0- name: a", 3, "no-break spaces"),
    (ROW + "  - name: a\n    instruction: x", 4, "Did you mean instructions?"),
    (ROW + "  - name: a\n    name: b", 4, "'name' is given twice"),
    (ROW + "  - name: a\n  - name: a", 4, "Two members are named 'a'"),
    (ROW + "  - instructions: x", 3, "`name` is missing"),
    (ROW + "  - {name: a, instructions: Be brief, please}", 3, "text that has a comma in quotes"),
    (ROW + "  - name: a\n    instructions: Reply with: yes", 4, "Put text in quotes"),
    (ROW + '  - name: "a\n  - name: b\n', 4, "quoted scalar (line 3)"),
    (ROW + "  - name: a\n    tools:\n      - local_serch", 5, "Use one of: local_search, global_search"),
    (ROW + "  - name: a\n    tools:\n      - mcp: nowhere", 5, "not a web address"),
    (ROW + "  - {a2a: 'http://127.0.0.1/a2a/x', token_env: NO_SUCH}", 3, "names no variable that is set"),
    (ROW + "  - workflow: handof", 3, "Use one of: single, sequential, concurrent, handoff, swarm"),
    (ROW + "  - name: a\nmax_handoffs: 3", 4, "goes with pattern: swarm"),
    (ROW + "  - name: a\nmax_model_calls: 3", 4, "--max-model-calls"),
    (ROW + "  - name: !!python/object/apply:os.getcwd []", 3, "are not read"),
    (ROW + "  - name: a\x07", 3, "is not plain text"),
    (ROW + "  - &loop {pattern: pipeline, agents: [*loop]}", 3, "*loop names nothing"),
    (RING + "entry: b", 4, "Unknown agent 'b'. Use one of: a"),
    (RING + "node_timeout: 5m", 4, "with no unit"),
    (RING + "max_handoffs: 2.5", 4, "Give a whole number"),
    (GRAPH + "  - {from: a, to: b}", 5, "'c' is unreachable. Add an edge to it from one of: a, b"),
    (GRAPH + "  - {from: a, to: [b, d]}", 7, "Use one of: a, b, c, END"),
    (GRAPH + "  - {from: a, to: b, when: 'len(output) > 3'}", 7, "Use one of: from, to, choices, default"),
    (GRAPH + "  - {from: a, choices: [b]}\n  - {from: a, choices: [c]}", 8, "two conditional edges"),
    (GRAPH + "  - {from: a, choices: {OK: b, ok: c}}", 7, "cannot tell these choices apart"),
    (GRAPH + "  - from: a\n    choices:\n      x: b\n      y: c\n      z:", 11, "Use one of: a, b, c, END"),
    (BOMB, 9, "too large"),
    (f"a: &a {'word ' * 20_000}\nb: [{'*a, ' * 100}]", 2, "too large"),
    ("a:\n  " + "- " * 100, 2, "nested over 40 deep"),
]


@pytest.mark.parametrize(("text", "line", "advice"), MISTAKES, ids=[advice for _, _, advice in MISTAKES])
def test_a_mistake_is_reported_with_its_line_and_its_fix(text, line, advice):
    with pytest.raises(InputError) as refusal:
        crew(text)
    assert str(refusal.value).startswith(f"crew.yaml, line {line}: ")
    assert advice in str(refusal.value)


def test_a_file_that_is_no_crew_file_is_refused():
    for text, message in [("# Nothing yet\n", "is empty"), ("#" * 1_000_001, "over 1,000,000 bytes")]:
        with pytest.raises(InputError, match=message):
            crew(text)
    with pytest.raises(InputError, match=r"Cannot read missing\.yaml"):
        load_crew("missing.yaml")


EXAMPLES = [path.read_text() for path in sorted((ROOT / "examples" / "crews").glob("*.yaml"))]
TYPOS = st.tuples(st.integers(0, 600), st.integers(0, 12), st.sampled_from(["", *'\t\n :-,[]{}"*&?|']))


@given(text=st.sampled_from(EXAMPLES), typos=st.lists(TYPOS, min_size=1, max_size=3))
def test_no_typo_gives_a_traceback(tmp_path_factory, text, typos):
    text = text.partition("\n")[2]
    for place, dropped, typed in typos:
        place %= len(text)
        text = text[:place] + typed + text[place + dropped :]
    (path := tmp_path_factory.getbasetemp() / "typo.yaml").write_text(text)
    try:
        load_crew(path)
    except InputError as error:
        assert str(error).startswith(f"{path}, line ")

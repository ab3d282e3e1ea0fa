import datetime
import json
from typing import Literal
from unittest.mock import patch

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

from graphcrew import InputError, KnowledgeBase, Workflow
from graphcrew.events import RowsRead, SurveyStarted
from graphcrew.graphs import reading as reading_graph
from graphcrew.graphs.survey import build
from graphcrew.index.cells import Cells
from graphcrew.nodes.survey_planner import confirmation
from graphcrew.surveys import cell_file
from support.research import researcher
from support.scripted import Reply
from support.surveying import (
    COLUMNS,
    LEASES,
    PLAN,
    WHICH,
    columns_in,
    documents_in,
    reading,
    readings,
    surveyor,
    write_documents,
)

FILLER = "\n\n".join(
    f"## Clause {n}\n\n" + f"The hedge number {n} is trimmed in spring. " * 20 for n in range(12)
)


@pytest.fixture
def docs(tmp_path):
    return write_documents(tmp_path / "docs", LEASES)


async def run(docs, query="", name="survey", model="scripted", settings=None, **options):
    async with Workflow(name, docs=docs, model=model, **settings or {}) as workflow:
        return await workflow.run(query, **options)


def cells(result, column):
    return {row.document: (row.cells[column].value, row.cells[column].status) for row in result.table.rows}


async def test_plain_ask_reads_every_document_and_code_filters_sums_and_sorts(docs, serve):
    server = serve(surveyor(writing="Two leases allow pets [1]."))

    result = await run(docs, WHICH, "handoff")

    assert (result.status, result.path) == (
        "completed",
        ["Router", "SurveyPlanner", "SurveyReader", "SurveyWriter"],
    )
    assert [(row.document, row.matches) for row in result.table.rows] == [
        ("shops/yew.md", True),
        ("flats/elm.md", True),
        ("flats/oak.md", False),
        ("shops/ash.md", False),
    ]
    assert cells(result, "pets")["shops/ash.md"] == (False, "not_stated")
    assert "Where pets is yes: 2 of 4 documents." in result.answer
    assert "Sum of rent: 1,600 EUR, over 2 documents." in result.answer
    assert result.answer.startswith("Two leases allow pets [1].") and not result.unsupported
    assert result.answer.endswith("Read 4 of 4 documents in scope.") and "oak.md" not in result.answer
    assert {each.document for each in result.citations} == {"survey", "shops/yew.md", "flats/elm.md"}
    for citation in (
        each for row in result.table.rows for cell in row.cells.values() for each in cell.citations
    ):
        assert citation.quote in citation.text
    assert sorted(len(documents_in(each)) for each in readings(server)) == [2, 2]  # A call for each folder.
    assert all(
        each.body["response_format"]["json_schema"]["strict"] for each in server.requests if each.schema
    )


async def test_columns_may_be_a_pydantic_model_and_need_no_plan_or_writer(docs, serve):
    class Lease(BaseModel):
        rent: float = Field(description="What is the rent?")
        signed: datetime.date | None
        tenants: list[str]
        pets: Literal["yes", "no"] | None

    server = serve(surveyor())

    async with Workflow("survey", docs=docs, model="scripted") as workflow:
        events = [event async for event in workflow.stream(columns=Lease, documents="flats/")]

    result = events[-1].result
    assert Lease(**result.table.rows[1].values) == Lease(
        rent=1250.5, signed="2030-01-15", tenants=["Cy"], pets="no"
    )
    assert result.table.rows[0].cells["tenants"].value == ["Ada", "Bo"]
    assert [each.schema for each in server.requests] == ["Cells"]
    (started,) = (event for event in events if isinstance(event, SurveyStarted))
    assert (started.documents, started.estimate.model_calls) == (["flats/elm.md", "flats/oak.md"], 1)
    assert [(len(event.rows), event.done) for event in events if isinstance(event, RowsRead)] == [(2, 2)]


async def test_only_new_columns_edited_files_and_other_models_are_paid_for(docs, serve):
    server = serve(surveyor())

    async def paid(columns, **options):
        server.requests.clear()
        result = await run(docs, columns=columns, **options)
        assert result.coverage.read == 4
        return {
            (name, column)
            for each in server.requests
            for name, _ in documents_in(each)
            for column in columns_in(each)
        }

    assert len(await paid(COLUMNS)) == 8
    assert await paid(COLUMNS) == set()
    assert await paid([*COLUMNS, "signed:date=When?"]) == {(name, "signed") for name in LEASES}
    write_documents(docs, {"shops/ash.md": "# Ash Square\n\nRent: 5 USD"})
    assert await paid(COLUMNS) == {("shops/ash.md", "rent"), ("shops/ash.md", "pets")}
    assert cells(await run(docs, columns=COLUMNS), "rent")["shops/ash.md"] == (5, "found")
    assert len(await paid(COLUMNS, model="other")) == 8


async def test_a_question_asked_again_keeps_its_plan_and_so_its_cells(docs, serve):
    server = serve(surveyor())
    estimated = await run(docs, WHICH, dry_run=True)
    assert [each.schema for each in server.requests] == ["SurveyPlan"]
    assert (estimated.table, estimated.estimate.model_calls) == (None, 3)

    assert (await run(docs, WHICH)).usage.model_calls == 3
    assert (await run(docs, WHICH)).usage.model_calls == 1


async def test_cells_are_cached_in_home_where_the_index_cannot_be_written(docs, serve, monkeypatch):
    def refuse(cells, rows):
        raise OSError("read-only")

    server, base = serve(surveyor()), KnowledgeBase(docs)
    async with Workflow("survey", docs=base, model="scripted") as workflow:
        monkeypatch.setattr(type(workflow.knowledge.library.cells), "put", refuse)
        results = [await workflow.run(columns=COLUMNS) for _ in range(2)]

    assert len(server.requests) == 2 and results[0].table == results[1].table


async def test_cells_in_home_hold_nothing_that_could_outlive_their_document(docs, tmp_path, serve):
    server, home = serve(surveyor()), tmp_path / "caller"

    async def calls():
        server.requests.clear()
        async with Workflow("survey", docs=docs, model="scripted", home=home) as workflow:
            with patch.object(Cells, "put", side_effect=OSError("read-only")):
                await workflow.run(WHICH)
        return len(server.requests)

    assert (await calls(), await calls()) == (4, 1)
    stored = (home / cell_file.FILE).read_bytes()
    assert not any(text in stored for text in (b"1,250.50 EUR", b"oak.md", b"question"))
    write_documents(docs, {"flats/oak.md": "# Oak\n\nRent: 77 EUR"})
    assert await calls() == 2


@pytest.mark.parametrize("has_model", [False, True])
@pytest.mark.parametrize("kind", ["summary", "comparison"])
async def test_a_file_of_rows_is_summarized_or_compared_whole(docs, serve, kind, has_model):
    texts = ["The ferry leaves the harbour at nine each day.", "Ivo Brandt cooks for the crew on Fridays."]
    rows = "\n".join(json.dumps({"id": number, "text": text}) for number, text in enumerate(texts))
    write_documents(docs, {"crew-log.jsonl": rows})
    plan = {"kind": kind, "documents": ["crew-log.jsonl", "flats/elm.md"][: 1 + (kind == "comparison")]}
    server = serve(surveyor(SurveyPlan=plan))
    question = (
        "Summarize crew-log.jsonl" if kind == "summary" else "What changed between crew-log.jsonl and elm.md?"
    )

    async with Workflow("handoff", docs=docs, model="scripted" if has_model else None) as workflow:
        result = await workflow.run(question)

    read = server.requests[-1].last if has_model else result.answer
    assert all(text in read for text in texts) and result.coverage.read == 2 + (kind == "comparison")


async def test_later_parts_are_shown_the_opening_when_a_list_is_asked_for(tmp_path, serve):
    docs = write_documents(tmp_path / "docs", {"a.md": f"# Lease\n\nTenants: Ada\n\n{FILLER}\n\n{FILLER}"})
    server, settings = serve(surveyor()), {"context_tokens": 3_200}

    result = await run(docs, columns=["tenants:list=Who are the tenants?"], settings=settings)

    assert len(server.requests) > 1 and all("Tenants: Ada" in each.last for each in server.requests)
    assert cells(result, "tenants") == {"a.md": (["Ada"], "found")}


async def test_a_summary_that_has_no_checked_point_is_partial(docs, serve):
    write_documents(docs, {"long.md": f"# Garden\n\n{FILLER}"})
    serve(surveyor(SurveyPlan={"kind": "summary"}))

    result = await run(docs, "Summarize long.md", settings={"context_tokens": 1_400})

    assert result.status == "partial" and "no point with a quote" in result.answer


async def test_with_no_model_a_row_has_no_bars_and_a_link_is_no_date(tmp_path):
    notes = {
        "2031-05-02.md": "The bridge was agreed in [#1650](https://example.org/issues/1650).",
        "tolls.md": "| | |\n|---|---|\n| Heavy lorries | banned | at night |",
    }
    docs = write_documents(tmp_path / "docs", notes)

    listed = await run(docs, "Which documents mention lorries?", model=None)
    dated = await run(docs, "How did the bridge develop?", model=None)

    assert "“Heavy lorries; banned; at night”" in listed.answer and "|" not in listed.answer
    assert "not_read" not in {status for _, status in cells(listed, "answer").values()}
    assert "**2031-05-02** (its document's date)" in dated.answer


@pytest.mark.parametrize(
    ("name", "model"),
    [("single", None), ("handoff", "scripted"), ("sequential", "scripted"), ("concurrent", "scripted")],
)
async def test_a_count_that_is_drawn_from_a_search_says_so(example_index, serve, name, model):
    serve(researcher())

    async with Workflow(name, index=example_index, model=model) as workflow:
        counted = await workflow.run("How many projects does Maren Okafor lead?")
        looked_up = await workflow.run("Who leads Project Undertow?")

    assert "This is a sample" in counted.answer and "sample" not in looked_up.answer


async def test_a_number_of_twenty_digits_does_not_fail_the_run(docs, serve):
    write_documents(docs, {"shops/ash.md": "# Ash Square\n\nRent: 50000000000000000000"})
    serve(surveyor())

    assert cells(await run(docs, columns=COLUMNS), "rent")["shops/ash.md"] == (5e19, "found")


@pytest.mark.parametrize("model", [None, "scripted"])
@pytest.mark.parametrize("question", ["Summarize fir.md", "What changed between elm.md and fir.md?"])
async def test_other_documents_do_not_stand_in_for_a_named_one_that_is_not_there(
    docs, serve, question, model
):
    server = serve(surveyor())

    result = await run(docs, question, "handoff", model)

    assert (result.status, result.answer) == ("no_evidence", "No document in scope is named fir.md.")
    assert not readings(server)


async def test_an_invented_quote_gets_one_retry_and_is_then_neither_yes_nor_no(docs, serve):
    def inventing(request):
        reply = reading(request)
        for cell in reply["cells"]:
            name = documents_in(request)[cell["document"] - 1][0]
            if cell["column"] == "pets" and (name == "shops/ash.md" or "faults" not in request.last):
                # It is in another document of the same call, which must not count.
                cell.update(quote="Pets: yes" if name == "shops/ash.md" else "Cats are welcome", value="yes")
        return reply

    server = serve(surveyor(Cells=inventing))

    result = await run(docs, WHICH)

    assert cells(result, "pets") == {
        "shops/yew.md": (True, "found"),
        "flats/elm.md": (True, "found"),
        "flats/oak.md": (False, "found"),
        "shops/ash.md": (True, "unverified"),
    }
    assert result.table.rows[-1].matches is None and result.table.rows[-1].values["pets"] is None
    assert (
        "2 of 4" in result.answer
        and "Not decided, for want of a checked quote: shops/ash.md." in result.answer
    )
    assert [list(columns_in(each)) for each in readings(server) if "faults" in each.last] == [["pets"]] * 2


@pytest.mark.parametrize(
    ("column", "is_whole", "value"),
    [
        ("pets:boolean=Are pets allowed?", False, True),
        ("smoking:boolean=May one smoke?", True, True),
        ("parking:boolean=Is there parking?", True, False),
        ("tenants:list=Who are the tenants?", True, ["Ada", "Bo"]),
    ],
)
async def test_a_long_document_is_read_likeliest_part_first_until_it_is_settled(
    tmp_path, serve, column, is_whole, value
):
    text = f"# Lease\n\nTenants: Ada\n\nSmoking: no\n\n{FILLER}\n\n## End\n\nPets: yes\n\nTenants: Bo"
    text = text.replace("## Clause 6\n\n", "## Clause 6\n\nTerrace only.\n\nSmoking: yes\n\n" * is_whole)
    server = serve(surveyor())

    result = await run(
        write_documents(tmp_path / "docs", {"a.md": text}),
        columns=[column],
        settings={"context_tokens": 1400},
    )

    assert list(result.table.rows[0].values.values()) == [value]
    shown = " ".join(each.last for each in server.requests)
    if column.startswith(("parking", "tenants")):
        assert all(f"hedge number {n} " in shown for n in range(12))
    assert (len(server.requests) > 1) == is_whole
    assert all(each.prompt_tokens < 1400 for each in server.requests)


@pytest.mark.parametrize(
    "failure", [Reply(status=500), Reply("no JSON"), Reply('{"cells": [', finish_reason="length")]
)
async def test_one_failing_document_fails_only_its_row(docs, serve, failure):
    serve(surveyor(Cells=lambda request: failure if "Oak Lane" in request.last else reading(request)))

    result = await run(docs, WHICH)

    assert result.status == "partial" and "Not read: flats/oak.md." in result.answer
    assert (result.coverage.read, result.coverage.failed) == (3, 1)
    assert cells(result, "pets")["flats/oak.md"] == (None, "not_read")
    assert cells(result, "pets")["flats/elm.md"] == (True, "found")


async def test_a_model_that_is_down_fails_the_run_early_and_a_resume_pays_for_the_rest(
    tmp_path, serve, monkeypatch
):
    monkeypatch.setattr(reading_graph, "LEAST_BATCH", 15)
    docs = write_documents(tmp_path / "docs", {f"{n:02}/a.md": f"Rent: {n + 1} EUR" for n in range(60)})
    is_down = True
    server = serve(
        surveyor(Cells=lambda r: Reply(status=401) if is_down and len(server.requests) > 20 else reading(r))
    )

    async with Workflow("survey", docs=docs, model="scripted", model_concurrency=1) as workflow:
        failed = await workflow.run(columns=COLUMNS)
        assert failed.status == "failed" and len(server.requests) == 30
        is_down = False
        result = await workflow.resume(failed.run_id)

    assert [row.values["rent"] for row in result.table.rows] == list(range(1, 61))
    assert len(server.requests) == 70 and result.path.count("SurveyReader") == 4


async def test_a_budget_ends_the_reading_and_keeps_the_rows_so_far(docs, serve):
    server = serve(surveyor())

    result = await run(docs, columns=COLUMNS, max_model_calls=1)

    assert (result.status, result.stop_reason, len(server.requests)) == ("partial", "max_model_calls", 1)
    assert "Stopped at max_model_calls. Not read: " in result.answer
    assert (result.coverage.read, result.coverage.skipped) == (2, 2)
    assert sorted(status for _, status in cells(result, "rent").values()) == ["found"] * 2 + ["not_read"] * 2


async def test_a_costly_survey_that_nobody_asked_for_gives_a_sample_and_its_estimate(docs, serve):
    server, settings = serve(surveyor(writing="Pets: yes [1].")), {"survey_tokens": 100}

    async def answering(yes):
        async def confirm(estimate):
            assert estimate.model_calls == 3
            return yes

        token = confirmation.set(confirm)
        try:
            return await run(docs, WHICH, "handoff", settings=settings)
        finally:
            confirmation.reset(token)

    for result in (await run(docs, WHICH, "handoff", settings=settings), await answering(False)):
        assert (result.status, result.table, result.path[-1]) == ("partial", None, "EntityExpert")
        assert result.answer.count("is a sample") == 1 and result.estimate.command in result.answer
        assert result.estimate.command.startswith("graphcrew ask --workflow survey --docs=")
    assert not readings(server)
    assert (await answering(True)).coverage.read == 4
    assert (await run(docs, WHICH, settings=settings)).coverage.read == 4


async def test_the_planner_may_hand_a_look_up_back_and_the_next_turn_has_no_table(docs, serve):
    serve(surveyor(SurveyPlan=lambda request: PLAN if WHICH in request.last else {"kind": "lookup"}))

    async with Workflow("handoff", docs=docs, model="scripted") as workflow:
        first = await workflow.run(WHICH)
        second = await workflow.run("What is the rent at Elm Street?", thread_id=first.thread_id)

    assert first.table and (second.table, second.coverage, second.path[-1]) == (None, None, "EntityExpert")


async def test_a_named_file_is_read_whatever_the_plan_says_but_never_outside_the_scope(docs, serve):
    serve(surveyor(SurveyPlan={**PLAN, "documents": ["flats/"]}))
    question = "Which flats allow pets, and does yew.md?"

    result = await run(docs, question)
    scoped = await run(docs, question, documents=["elm.md", "ash.md"])

    assert set(cells(result, "pets")) == {"flats/elm.md", "flats/oak.md", "shops/yew.md"}
    assert set(cells(await run(docs, columns=COLUMNS, **result.coverage.filters), "pets")) == set(
        cells(result, "pets")
    )
    assert result.answer.endswith("Read 3 of 3 documents in scope (in flats/).")
    assert set(cells(scoped, "pets")) == {"flats/elm.md"}


async def test_a_plan_that_cannot_be_run_is_sent_back_once_and_then_replaced(docs, serve):
    server = serve(surveyor(SurveyPlan={**PLAN, "sort_by": "size"}))

    result = await run(docs, WHICH)

    plans = [each for each in server.requests if each.schema == "SurveyPlan"]
    assert len(plans) == 2 and "no column 'size'" in plans[1].last
    assert [(each.name, each.question) for each in result.table.columns] == [("answer", WHICH)]


async def test_a_look_up_that_a_weak_model_misroutes_and_cannot_plan_is_searched_for(docs, serve):
    server = serve(surveyor(SurveyPlan="survey"))

    result = await run(docs, "What is the rent at Elm Street?", "handoff")

    assert (result.status, result.path[-1], readings(server)) == ("completed", "EntityExpert", [])


async def test_skipped_files_are_named_and_a_long_spreadsheet_is_not_read(docs, serve):
    write_documents(
        docs, {"shops/scan.pdf": "no PDF", "flats/log.csv": "day,guests\n" + "Monday,12\n" * 3000}
    )
    serve(surveyor())

    result = await run(docs, columns=COLUMNS)

    assert (result.status, result.coverage.skipped, result.coverage.not_indexed) == (
        "partial",
        1,
        ["shops/scan.pdf"],
    )
    assert "shops/scan.pdf" in result.answer and "Not read: flats/log.csv." in result.answer
    assert (await run(docs, columns=COLUMNS, documents="flats/")).coverage.not_indexed == []


async def test_a_spreadsheets_rows_go_to_sql(docs, serve):
    rows = "".join(f"Guest {n},{'Rome' if n % 2 else 'Oslo'}\n" for n in range(900))
    write_documents(docs, {"guests.csv": f"name,town\n{rows}"})
    queries = iter([{"sql": "SELECT nom FROM t"}, {"sql": "SELECT name FROM t WHERE town = 'Oslo'"}])
    server = serve(
        surveyor(SurveyPlan={"kind": "sql", "documents": ["guests.csv"]}, SqlQuery=lambda _: next(queries))
    )

    result = await run(docs, "List all the guests from Oslo")

    assert [row.values["name"] for row in result.table.rows] == [f"Guest {n}" for n in range(0, 900, 2)]
    assert result.status == "completed" and "450 rows" in result.answer and not readings(server)
    assert result.table.rows[-1].cells["name"].citations[0].quote == "name: Guest 898"


@pytest.mark.parametrize("context_tokens", [12_000, 1_400])
async def test_a_summary_shows_the_model_all_of_its_document_and_keeps_citations(docs, serve, context_tokens):
    def points(request):
        line = documents_in(request)[0][1].splitlines()[-1][:40]
        return {"cells": [{"column": "points", "quote": line.rpartition(" ")[0], "value": line}]}

    write_documents(docs, {"long.md": f"# Garden\n\n{FILLER}"})
    server = serve(
        surveyor(SurveyPlan={"kind": "summary"}, Cells=points, writing="The hedge is trimmed in spring [1].")
    )

    result = await run(docs, "Summarize long.md", settings={"context_tokens": context_tokens})

    shown = " ".join(each.last for each in server.requests[1:])
    assert all(f"hedge number {n} " in shown for n in range(12)) and "Elm" not in shown
    assert bool(readings(server)) == (context_tokens < 12_000)
    assert (result.status, [each.document for each in result.citations]) == ("completed", ["long.md"])


async def test_a_timeline_is_sorted_by_code(tmp_path, serve):
    notes = {
        "a.md": "Events: 2031-05: It opened\n\nEvents: It was praised",
        "b.md": "Events: 2029-12-01: It was planned",
    }
    serve(surveyor(SurveyPlan={"kind": "timeline"}))

    result = await run(write_documents(tmp_path / "docs", notes), "How did the bridge develop?")

    dates = [(row.values["date"], row.values["event"]) for row in result.table.rows]
    assert [each for each in dates if "praised" not in each[1]] == [
        ("2029-12-01", "It was planned"),
        ("2031-05", "It opened"),
    ]
    assert result.answer.index("It was planned") < result.answer.index("It opened") and len(dates) == 3


@pytest.mark.parametrize("model", [None, "scripted"])
async def test_a_comparison_quotes_both_sides_with_or_without_a_model(docs, serve, model):
    old = "# Lease\n\n## Rent\n\nThe rent is 900 a month.\n\n## Pets\n\nNo pets are allowed."
    write_documents(
        docs, {"v1.md": old, "v2.md": old.replace("900", "950") + "\n\n## Keys\n\nThere are two keys."}
    )
    serve(surveyor(SurveyPlan={"kind": "comparison"}))

    result = await run(docs, "What changed between v1.md and v2.md?", "handoff", model)

    assert result.status == "completed" and "No pets" not in result.answer
    assert (
        "Changed: “The rent is 900 a month.” [" in result.answer
        and "→ “The rent is 950 a month.” [" in result.answer
    )
    assert "Added: “There are two keys.”" in result.answer
    assert {"v1.md", "v2.md"} <= {each.document for each in result.citations}


async def test_with_no_model_cells_are_quoted_and_nothing_is_counted(docs):
    result = await run(docs, WHICH, "handoff", None)

    assert set(cells(result, "answer").values()) == {(None, "quoted")}
    assert {row.matches for row in result.table.rows} == {None} and result.coverage.read == 4
    assert "- **flats/elm.md**: “Pets: yes”" in result.answer and "No model wrote this" in result.answer


async def test_with_no_model_a_summarys_quotations_are_spread_over_the_whole(docs):
    write_documents(docs, {"long.md": f"# Garden\n\n{FILLER}"})

    result = await run(docs, "Summarize long.md", "handoff", None)

    assert all(f"hedge number {n} " in result.answer for n in (0, 5, 11))


async def test_checkpoints_hold_no_rows_and_a_bare_graph_gives_the_table(docs, serve):
    serve(surveyor())
    graph, config = build(InMemorySaver()), {"configurable": {"thread_id": "1"}}

    state = await graph.ainvoke(
        {"query": "Rents"}, config, context={"docs": docs, "model": "scripted", "columns": COLUMNS}
    )

    assert len(state["table"]["rows"]) == 4
    before = [each async for each in graph.aget_state_history(config) if each.next == ("SurveyWriter",)]
    assert before and "900 EUR" not in repr(before[0].values)


async def test_mistakes_are_refused_before_a_run_starts(docs):
    for name, columns, message in [
        ("single", COLUMNS, "Use the workflow survey"),
        ("survey", ["rent"], "NAME"),
        ("survey", ["rent:money=How much?"], "'text', 'number'"),
        ("survey", ["a=One?", "A=Two?"], "Two columns"),
        ("survey", ["a:choice=Which?"], "needs its choices"),
    ]:
        with pytest.raises(InputError, match=message):
            await run(docs, "Rents", name, None, columns=columns)
    assert (await run(docs, model=None, columns=COLUMNS, documents="nowhere/")).status == "no_evidence"

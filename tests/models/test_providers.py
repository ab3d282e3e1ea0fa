"""Every workflow against each provider's rules, through the real integration packages."""

import json
import re

import pytest
from pydantic import BaseModel

from graphcrew import Agent, Workflow
from graphcrew.evaluation.judge import Judge
from graphcrew.evaluation.questions import Question
from graphcrew.evidence import Cited
from graphcrew.graphs.catalog import WORKFLOWS
from graphcrew.microsoft_graphrag.meter import Meter
from graphcrew.models.chat.probing import probe
from graphcrew.settings import Settings
from support.models import events_of, result_of
from support.providers import KEY, PROVIDERS, loopback_only, use_provider  # noqa: F401
from support.research import FACT, PLAN, QUESTION, cite
from support.scripted import Reply, call

# One provider for each protocol.
PROTOCOLS = ["anthropic-compatible", "azure", "gpt-pro", "anthropic", "gemini", "bedrock", "ollama"]
CUT_SHORT = "The budget is £6"


def script(request):
    """It knows a role by what is asked for, in the request's own fields or in words."""
    asked = request.schema or next(iter(re.findall(r'schema: \{"title": "(\w+)"', request.text)), None)
    if asked == "Cells":
        said = (FACT if FACT in text else None for text in request.text.split("<document>\n")[1:])
        return {
            "cells": [
                {"document": n, "column": "lead", "quote": f, "value": f} for n, f in enumerate(said, 1)
            ]
        }
    if asked == "SurveyPlan":
        return {"kind": "table", "columns": [{"name": "lead", "question": QUESTION}]}
    if asked:
        return {**PLAN, "queries": [], "next_agent": None, "message": "Done.", "total": 5}
    has_result = any(message["role"] == "tool" for message in request.messages) or "Result of" in request.text
    offered = request.tools or re.findall(r'^\{"name": "(\w+)"', request.text, re.MULTILINE)
    if "locker_code" in offered and not has_result:
        return call("locker_code", locker="north")
    if "local_search" in offered and not has_result:
        return Reply(tool_calls=[("local_search", {"query": query}) for query in (QUESTION, "Undertow")])
    if "You route" in request.text:
        return "entity"
    return f"{FACT} {cite(request)}."


@pytest.mark.parametrize("name", PROVIDERS)
async def test_every_workflow_keeps_the_providers_rules(name, example_index, monkeypatch):
    provider = use_provider(name)
    with provider.serving(script, monkeypatch) as server:
        for workflow in WORKFLOWS:
            server.requests.clear()
            server.refusals.clear()
            async with Workflow(workflow, index=example_index, model=provider.model, store=False) as crew:
                events = [event async for event in crew.stream(QUESTION)]

            result = events[-1].result
            assert (result.status, result.error) == ("completed", None), workflow
            assert FACT in result.answer and result.citations and not result.unsupported, workflow
            assert not any("Zebedee" in event.model_dump_json() for event in events), workflow
            assert not any("Zebedee" in request.text for request in server.requests), workflow
            assert len(set(server.refusals)) <= provider.refusals, workflow
            assert result.usage.model_calls == len(server.requests) - len(server.refusals), workflow
            assert 0 < result.usage.input_tokens <= sum(each.prompt_tokens for each in server.requests)
            refuses = name == "bare" and workflow != "survey"  # A survey offers no tools.
            assert sum("refuses tools" in notice for notice in result.notices) == refuses
            if workflow == "handoff":
                assert result.steps[0].output == "entity"
            if workflow == "single":
                assert any(m["role"] == "tool" for m in server.requests[-1].messages) or name == "bare"


@pytest.mark.parametrize("name", PROVIDERS)
async def test_the_doctor_finds_what_workflows_need_and_a_refusal_is_met_once(name, monkeypatch):
    provider = use_provider(name)
    with provider.serving(script, monkeypatch) as server:
        outcomes = await probe(provider.model, Settings.load())

    assert [outcome.ok for outcome in outcomes] == [True] * 4, outcomes
    assert len(server.refusals) <= provider.refusals and len(server.requests) == 5 + len(server.refusals)
    assert ("refuses" in outcomes[2].detail) == (name == "bare")


@pytest.mark.parametrize("name", PROTOCOLS)
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ({"finish_reason": "length"}, "cut off at .*GRAPHCREW_OUTPUT_TOKENS"),
        ({"finish_reason": "content_filter"}, "content filter|refused"),
        ({"finish_reason": "refusal"}, "content filter|refused"),
        ({"unended": True}, "no finish reason.*GRAPHCREW_MODEL_STREAMING"),
        ({"cut": True}, None),
    ],
    ids=["length", "filter", "refusal", "unended", "cut"],
)
async def test_a_reply_that_did_not_finish_is_never_completed(name, ending, cause, monkeypatch):
    provider = use_provider(name)
    with provider.serving(lambda request: Reply(CUT_SHORT, **ending), monkeypatch):
        result = await result_of(Agent("clerk"), model=provider.model, model_retries=0, store=False)

    # Bedrock's integration takes a stream with no finish reason for a lost connection.
    is_lost = "cut" in ending or (name == "bedrock" and "unended" in ending)
    assert result.status == ("failed" if is_lost else "partial")
    assert re.search("broke off.*GRAPHCREW_MODEL_RETRIES" if is_lost else cause, result.error), result.error


@pytest.mark.parametrize("name", PROTOCOLS)
async def test_transient_errors_are_retried_by_us_alone_and_a_broken_draft_is_withdrawn(name, monkeypatch):
    monkeypatch.setattr("graphcrew.models.chat.retrying._LONGEST_BACKOFF", 0)
    provider = use_provider(name)
    replies = [
        Reply(status=429),
        Reply(status=503),
        Reply(CUT_SHORT, cut=True),
        Reply(CUT_SHORT, unended=True),
    ]
    replies.append(f"{CUT_SHORT}.4 million.")
    with provider.serving(lambda request: replies.pop(0), monkeypatch):
        events = await events_of(Agent("clerk"), model=provider.model, model_retries=4, store=False)

    draft, result = "", events[-1].result
    for event in events:
        if event.type == "text_delta":
            draft = "" if event.restart else draft + event.text
    assert (result.status, result.steps[0].metadata["retries"]) == ("completed", 4), result.error
    assert draft == result.answer == "The budget is £6.4 million."


@pytest.mark.parametrize("name", PROTOCOLS)
async def test_a_refused_key_costs_one_request_and_is_never_shown(name, monkeypatch):
    provider = use_provider(name)
    with provider.serving(lambda request: Reply(f"{KEY} is wrong", status=403), monkeypatch) as server:
        result = await result_of(Agent("clerk"), model=provider.model, store=False)

    assert (result.status, len(server.requests)) == ("failed", 1)
    assert "refused the key" in result.error and (KEY not in result.error or name == "ollama")


@pytest.mark.parametrize(
    "name", ["anthropic", "anthropic-compatible", "deepseek-compatible", "gpt-pro", "think-tags"]
)
async def test_graphrag_and_the_judge_take_the_same_path(name, monkeypatch):
    class Finding(BaseModel):
        summary: str

    class Report(BaseModel):
        findings: list[Finding]

    provider, said = use_provider(name), {"findings": [], "verdict": "yes"}
    forms = [{"type": "json_object"}, {"json_schema": {"schema": Report.model_json_schema()}}]
    with provider.serving(lambda request: said, monkeypatch) as server:
        meter, judge = Meter(Settings.load(model=provider.model)), Judge(provider.model, Settings.load())
        for form in forms * 2:
            assert json.loads(meter.complete([{"role": "user", "content": "Report."}], form)) == said
        assert await judge.correctness(Question(question="Who?", answers=["Ada"]), Cited(text="Ada")) == 1
        await judge.aclose()

    assert meter.usage.model_calls == 4 and len(server.refusals) <= 2

import json
import re
from itertools import groupby
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphcrew import InputError, Workflow
from graphcrew.cli.main import graphcrew as cli
from graphcrew.models.encoders.reranker import CrossEncoder
from support.commands import graphcrew
from support.encoders import write_model
from support.files import write_files
from support.langsmith_stand_in import LangSmithStandIn
from support.research import FACT, QUESTION, researcher
from support.scripted import Reply, ScriptedServer

THEMES = "What are the main themes in these documents?"
QUESTIONS = [
    {
        "question": QUESTION,
        "answers": ["Maren Okafor"],
        "gold_ids": ["projects/tidal-power.md", "nowhere.md"],
    },
    {"query": "When was the cooperative founded?", "ground_truth": "<b>1066", "expected_route": "themes"},
    {"question": THEMES, "expected_tools": ["global_search"]},
    {"question": "What is the capital of Australia?", "answerable": False},
]


@pytest.fixture
def evaluate(example_index):
    Path("questions.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))

    def run(*arguments, env=None):
        arguments = ["eval", "questions.jsonl", "--index", str(example_index), *arguments]
        return CliRunner().invoke(cli, arguments, env=env, catch_exceptions=False)

    return run


def test_workflows_are_scored_side_by_side(evaluate):
    report = json.loads(evaluate("--workflow", "handoff", "--workflow", "single", "--json").stdout)

    assert list(report["workflows"]) == ["handoff", "single"]
    expected = {
        **{
            "exact_match": 0,
            "contains": 0.5,
            "evidence_recall": 0.5,
            "supported": 1,
            "routing_accuracy": 0.5,
        },
        **{
            "tool_choice": 1,
            "right_abstentions": 1,
            "wrong_abstentions": 0,
            "model_calls": 0,
            "questions": 4,
        },
    }
    assert {metric: report["workflows"]["handoff"][metric] for metric in expected} == expected
    assert report["confusion"]["handoff"] == {"themes": {"entity": 1, "themes": 1}}
    assert report["intervals"]["handoff"]["contains"] == pytest.approx(
        {"low": 0.095, "high": 0.905, "questions": 2}, abs=0.001
    )
    assert [comparison["clear"] for comparison in report["comparisons"]] == [False]
    assert len(report["rows"]) == 8


def test_a_floor_is_a_gate_and_the_report_shows_the_worst_answers(evaluate):
    assert evaluate("--workflow", "handoff", "--fail-under", "contains=0.5").exit_code == 0
    done = evaluate("--workflow", "handoff", "--fail-under", "contains=0.6", "--report", "report.html")

    assert done.exit_code == 1
    assert "handoff: contains is 0.500, under 0.6." in done.stderr
    assert "took themes" in done.stdout
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "&lt;b&gt;1066" in page
    assert "matched the question" in page
    assert QUESTION not in page
    assert "http" not in page.replace("http-equiv", "")


def test_four_workflows_fit_a_terminal_and_a_tie_takes_one_line(evaluate):
    lines = evaluate("--limit", "2", env={"COLUMNS": "80"}).stdout.splitlines()

    assert next(line for line in lines if line.startswith("contains")).count("0.50 .09-.91") == 4
    assert lines[-3:-1] == ["", "No pair of workflows clearly differs on contains."]
    assert re.fullmatch(
        r"Pick handoff: these questions cannot tell .* apart, and it is the default\.", lines[-1]
    )


def test_a_gold_id_that_is_no_document_is_named(evaluate):
    said = evaluate("--workflow", "handoff", "--limit", "1").stderr
    assert "no document for 1 of the gold_ids, such as 'nowhere.md'" in said


def test_a_crew_that_never_searches_has_no_scores_for_evidence(evaluate):
    Path("poets.yaml").write_text("pattern: pipeline\nagents: [{name: poet, instructions: Rhyme.}]")
    with ScriptedServer(lambda request: {"verdict": "yes"} if request.schema else "A verse.") as server:
        arguments = ["--crew", "poets.yaml", "--model", "m", "--judge", "j", "--limit", "1", "--json"]
        scores = json.loads(evaluate(*arguments, env=server.env).stdout)["workflows"]["poets"]

    assert scores["correctness"] == 1
    assert not scores.keys() & {"faithfulness", "supported", "evidence_recall", "citation_recall"}


def test_a_bad_answer_says_whether_search_or_writing_failed(evaluate):
    def writer(request):
        return "Ines Varga leads Project Undertow [1]." if not request.schema else researcher()(request)

    with ScriptedServer(writer) as server:
        arguments = ["--workflow", "handoff", "--model", "m", "--limit", "2", "--report", "r.html", "--json"]
        questions = [{"question": QUESTION, "answers": [name]} for name in ("Maren Okafor", "Zebedee")]
        Path("questions.jsonl").write_text("\n".join(map(json.dumps, questions)))
        report = json.loads(evaluate(*arguments, env=server.env).stdout)

    assert [row["diagnosis"]["stage"] for row in report["rows"]] == ["writing", "search"]
    assert report["headline"] == "No workflow scored on contains, so there is none to pick."
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<mark>Ines Varga leads Project Undertow" in page
    assert "Model: m." in page
    assert "The whole answer equals a reference" in page


def test_a_metric_that_does_not_apply_is_left_out(evaluate):
    scores = json.loads(evaluate("--workflow", "handoff", "--workflow", "concurrent", "--json").stdout)
    assert scores["workflows"]["handoff"].keys() - scores["workflows"]["concurrent"].keys() == {
        "routing_accuracy",
        "tool_choice",
    }


def test_when_every_run_fails_that_is_the_headline(evaluate):
    with ScriptedServer(lambda request: Reply(status=401)) as server:
        done = evaluate(
            "--workflow", "handoff", "--model", "m", "--limit", "1", "--report", "r.html", env=server.env
        )

    assert done.exit_code == 1
    assert done.stdout.startswith("Every run failed")
    assert 'class="headline bad">Every run failed' in Path("r.html").read_text(encoding="utf-8")


def test_a_scope_binds_every_question_and_is_not_confused_with_another(evaluate):
    def found(*scope):
        report = json.loads(evaluate("--workflow", "handoff", "--limit", "1", "--json", *scope).stdout)
        return report["workflows"]["handoff"]["evidence_recall"]

    assert [found(), found("--in", "reports/")] == [0.5, 0]


def test_a_gate_on_what_cannot_be_measured_does_not_pass(evaluate):
    assert evaluate("--workflow", "handoff", "--limit", "1", "--fail-under", "tool_choice=0").exit_code == 1
    for floor, fix in (
        ("fun=1", "contains"),
        ("f1=80", "0 to 1"),
        ("f1=nan", "0 to 1"),
        ("correctness=1", "--judge"),
    ):
        with pytest.raises(InputError, match=fix):
            evaluate("--fail-under", floor)


def test_failed_runs_score_zero_and_only_they_are_run_again(evaluate):
    down, working = True, researcher()

    def script(request):
        return Reply(status=400) if down and "founded" in request.last else working(request)

    arguments = ("--workflow", "handoff", "--model", "m", "--limit", "2", "--json")
    with ScriptedServer(script) as server:
        first = json.loads(evaluate(*arguments, env=server.env).stdout)["workflows"]["handoff"]
        down, paid = False, len(server.requests)
        second = json.loads(evaluate(*arguments, env=server.env).stdout)["workflows"]["handoff"]
        assert len(server.requests) == paid + 2
        evaluate(*arguments, "--fresh", env=server.env)
        assert len(server.requests) == paid + 6

    # The answer has five words and the reference two of them, and the failed run halves the mean.
    assert len(FACT.split()) == 5
    assert (first["failed_runs"], first["contains"], first["f1"]) == (1, 0.5, pytest.approx(4 / 7 / 2))
    assert second["failed_runs"] == 0


def test_a_judge_is_asked_in_both_orders_and_its_failures_are_not_scored(evaluate):
    def judge(request):
        if request.schema == "Preference":
            return {"winner": "A"}
        return "Let me think" if "1066" in request.last else {"verdict": "yes"}

    with ScriptedServer(judge) as server:
        done = evaluate(
            "--workflow", "handoff", "--workflow", "sequential", "--judge", "j", "--json", env=server.env
        )

    scores = json.loads(done.stdout)["workflows"]["handoff"]
    assert (scores["correctness"], scores["faithfulness"], scores["failed_judgements"]) == (1, 1, 1)
    assert scores["comprehensiveness"] == 0.5
    assert "2 judgements failed" in done.stderr


def test_the_same_scores_reach_a_langsmith_experiment(evaluate, example_index):
    with LangSmithStandIn() as langsmith:
        arguments = [
            "questions.jsonl",
            "--index",
            example_index,
            "--workflow",
            "handoff",
            "--langsmith",
            "--json",
        ]
        done = graphcrew("eval", *arguments, env=langsmith.env)

    assert json.loads(done.stdout)["workflows"]["handoff"]["contains"] == 0.5
    assert (len(langsmith.datasets), len(langsmith.examples), len(langsmith.sessions)) == (1, 4, 1)
    assert sorted(each["score"] for each in langsmith.feedback if each["key"] == "contains") == [0, 1]
    assert "Router" in {run["name"] for run in langsmith.runs.values()}


def test_a_reply_that_is_cut_off_shows_in_the_scores(evaluate):
    def cut(request):
        return researcher()(request) if request.schema else Reply(f"{FACT} [1] She", finish_reason="length")

    with ScriptedServer(cut) as server:
        done = evaluate("--workflow", "handoff", "--model", "m", "--limit", "1", "--json", env=server.env)

    report = json.loads(done.stdout)
    assert [report["workflows"]["handoff"][metric] for metric in ("contains", "cut_short")] == [1, 1]
    assert "cut short (1 of handoff)" in report["headline"]
    assert "GRAPHCREW_OUTPUT_TOKENS" in report["rows"][0]["diagnosis"]["reason"]


def test_no_workflow_loads_the_models_or_finds_another_s_scores_remembered(evaluate, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    write_model(Path("model"), scores=1)
    log, logits, run = [], CrossEncoder._logits, Workflow.run

    def scoring(self, query, texts):
        log.append("scored")
        return logits(self, query, texts)

    def running(self, query, **options):
        log.append(self.graph.get_name())
        return run(self, query, **options)

    monkeypatch.setattr(CrossEncoder, "_logits", scoring)
    monkeypatch.setattr(Workflow, "run", running)
    arguments = ["--workflow", "handoff", "--workflow", "single", "--limit", "2", "--concurrency", "1"]
    evaluate(*arguments, env={"GRAPHCREW_RERANKER": "model"})

    order = [name for name, _ in groupby(log)]
    assert order[::2] == ["scored"] * 5
    assert order[1::2] == ["handoff", "single", "single", "handoff"]


def test_a_survey_is_scored_against_a_table_of_right_values():
    leases = {"a.md": "Ohio", "b.md": "Texas", "unlabelled.md": "Maine"}
    write_files(Path("docs"), {name: f"The laws of {law} govern this lease." for name, law in leases.items()})
    Path("right.csv").write_text("document,law\na.md,Ohio\nb.md,Utah\nlost.md,Iowa\n")

    def reader(request):
        found = enumerate(re.finditer(r"The laws of (\w+) govern this lease", request.last), 1)
        return {
            "cells": [{"document": n, "column": "law", "quote": at[0], "value": at[1]} for n, at in found]
        }

    def run(*more):
        arguments = ["eval", "right.csv", "--docs", "docs", "--column", "law=Whose law governs it?", *more]
        return CliRunner().invoke(cli, arguments, env=server.env, catch_exceptions=False)

    with ScriptedServer(reader) as server:
        report = json.loads(run("--model", "m", "--json").stdout)
        gated = run("--model", "m", "--fail-under", "precision=0.6")
        with pytest.raises(InputError, match="--model"):
            run()

    assert report["columns"]["law"]["cells"] == {"right": 1, "wrong": 1, "unknown": 1}
    assert not any("Maine" in request.last for request in server.requests)
    assert gated.exit_code == 1
    assert "b.md, law: Texas (right: Utah)" in gated.stdout
    assert "such as 'lost.md'" in gated.stderr
    assert "precision is 0.500, under 0.6." in gated.stderr

import re
from dataclasses import replace

from graphcrew import Workflow
from graphcrew.evaluation.diagnosis import Diagnosis
from graphcrew.evaluation.metrics import score
from graphcrew.evaluation.questions import Question
from graphcrew.evaluation.report import render_report
from graphcrew.evaluation.summary import Summary
from graphcrew.evaluation.trial import Row
from support.research import QUESTION


async def test_workflows_with_the_same_figures_can_all_be_seen_on_the_plot(example_index):
    question = Question(question=QUESTION, answers=["Maren Okafor"])
    async with Workflow("handoff", index=example_index, store=False) as workflow:
        result = await workflow.run(QUESTION)
    row = Row("first", question, result, score(question, result), reused=False)

    page = render_report(Summary([row, replace(row, workflow="second")]), "questions")

    assert re.findall(r'r="(\d+)"[^>]*><title>(\w+)', page) == [("9", "first"), ("6", "second")]


async def test_the_worst_answers_cover_each_question_before_they_repeat_one(example_index):
    async with Workflow("handoff", index=example_index, store=False) as workflow:
        result = await workflow.run(QUESTION)
    right, wrong = (Question(question=name, answers=[name]) for name in ("Okafor", "Zebedee"))
    rows = [
        Row(name, question, result, score(question, result), False, diagnosis=Diagnosis("writing", "Poor."))
        for name in ("first", "second")
        for question in (right, wrong)
    ]

    assert [row.question for row in Summary(rows).worst(3)] == [wrong, right, wrong]


async def test_the_worst_answers_come_from_every_workflow(example_index):
    async with Workflow("handoff", index=example_index, store=False) as workflow:
        result = await workflow.run(QUESTION)
    rows = [
        Row(name, question, result, score(question, result), False, diagnosis=Diagnosis("writing", "Poor."))
        for name in ("first", "second")
        for question in (Question(question=letter, answers=["Zebedee"]) for letter in "abcd")
    ]

    assert [row.workflow for row in Summary(rows).worst(4)] == ["first", "second", "first", "second"]

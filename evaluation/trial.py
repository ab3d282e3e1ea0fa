"""Running questions through workflows, and scoring each run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from itertools import combinations
from statistics import fmean
from typing import Any

from pydantic import SecretStr

from ..agents.crew import members_of
from ..agents.member import everyone
from ..agents.services import Progress
from ..answers.routing import route
from ..errors import GraphcrewError
from ..filters import Filters
from ..models.encoders.embedder import LocalEmbedder, load_embedder
from ..models.encoders.reranker import CrossEncoder, load_reranker
from ..models.encoders.transformer import in_model_thread
from ..runs.workflow import Workflow
from ..settings import Settings
from ..state import WorkflowResult
from .diagnosis import Diagnosis, diagnose
from .journal import Journal
from .judge import Judge, JudgementFailed
from .metrics import answer_of, has_failed, passages_found, score, why_cut
from .questions import Question


@dataclass
class Row:
    """One question through one workflow."""

    workflow: str
    question: Question
    result: WorkflowResult
    scores: dict[str, float]
    reused: bool
    judge_errors: list[str] = field(default_factory=list)
    diagnosis: Diagnosis | None = None

    async def judged(self, metric: str, judgement: Awaitable[float]) -> float | None:
        try:
            return await judgement
        except JudgementFailed as error:
            self.judge_errors.append(f"{metric}: {error}")
            return None


class Trial:
    """`rows[name][i]` is the ith question through that workflow, once `row` has been awaited for it."""

    def __init__(
        self,
        questions: Sequence[Question],
        workflows: Mapping[str, Workflow],
        journals: Mapping[str, Journal],
        judge: Judge | None,
        concurrency: int,
        progress: Progress,
        filters: Filters,
    ) -> None:
        self.questions = questions
        self.rows: dict[str, dict[int, Row]] = {name: {} for name in workflows}
        self.concurrency = concurrency
        self._workflows = workflows
        self._journals = journals
        self._judge = judge
        self._progress = progress
        self._filters = filters
        self._is_warm = False

    async def complete(self) -> list[Row]:
        """Every row, by workflow and then by question."""
        names, indexes = list(self.rows), range(len(self.questions))
        # A round asks each question once, and the workflows take turns. So none finds another's work in a
        # cache, and all share alike in whatever is slow at first, such as a model server that has to load.
        for turn in range(len(names)):
            await self.start_round()
            await self._each([partial(self.row, names[(turn + at) % len(names)], at) for at in indexes])
        if self._judge and len(self.rows) > 1:
            broad = await in_model_thread(self._broad_questions)
            await self._each(
                [partial(self._compare, self._judge, index) for index in broad], "Comparing answers"
            )
        return [self.rows[name][index] for name in names for index in indexes]

    async def start_round(self) -> None:
        """Load what a search needs, and empty what the search models remember of earlier questions."""
        workflow = next(iter(self._workflows.values()))
        settings = workflow.settings
        if not self._is_warm and self._has_more_to_ask():
            self._is_warm = True
            await in_model_thread(lambda: route(self.questions[0].question, settings))
            # GraphRAG's engines call a model, and so may whatever is behind a URL.
            for kind in (
                ("local", "global") if settings.engine == "graphcrew" and not settings.mcp_url else ()
            ):
                with suppress(GraphcrewError):  # The runs will report it.
                    await workflow.knowledge.search(self.questions[0].question, kind, filters=self._filters)
        if self._is_warm:
            await in_model_thread(partial(_forget, settings))

    def _has_more_to_ask(self) -> bool:
        journals = self._journals.values()
        return not all(journal.get(each.question) for journal in journals for each in self.questions)

    async def row(self, name: str, index: int) -> Row:
        if index not in self.rows[name]:
            self.rows[name][index] = await self._run(name, self.questions[index])
            done = sum(map(len, self.rows.values()))
            self._progress("Asking", done, len(self.rows) * len(self.questions))
        return self.rows[name][index]

    async def _run(self, name: str, question: Question) -> Row:
        if kept := self._journals[name].get(question.question):
            result = WorkflowResult.model_validate(kept)
        else:
            result = await self._workflows[name].run(question.question, **self._filters.arguments())
            # A failure may pass, so the next evaluation tries it again.
            if not (has_failed(result) or why_cut(result)):
                self._journals[name].put(question.question, result.model_dump(mode="json"))
        searches = any(member.uses_knowledge for member in everyone(members_of(self._workflows[name].graph)))
        row = Row(name, question, result, score(question, result, searches), reused=bool(kept))
        if self._judge:
            answer, judged = answer_of(result), {}
            if question.answers and question.answerable:
                judged["correctness"] = await row.judged(
                    "correctness", self._judge.correctness(question, answer)
                )
            if result.status != "no_evidence" and (searches or result.citations):
                judged["faithfulness"] = await row.judged("faithfulness", self._judge.faithfulness(answer))
            row.scores |= {metric: value for metric, value in judged.items() if value is not None}
        if diagnose(question, result, row.scores, None):
            retrieved = await _texts_found(self._workflows[name], result) if searches else None
            row.diagnosis = diagnose(question, result, row.scores, retrieved)
        return row

    def _broad_questions(self) -> list[int]:
        settings = next(iter(self._workflows.values())).settings
        routes = (each.route or route(each.question, settings) for each in self.questions)
        return [index for index, taken in enumerate(routes) if taken != "entity"]

    async def _compare(self, judge: Judge, index: int) -> None:
        rows = [rows[index] for rows in self.rows.values()]
        wins: dict[str, list[float]] = {row.workflow: [] for row in rows}
        for first, second in combinations(rows, 2):
            judgement = judge.comprehensiveness(
                first.question, answer_of(first.result), answer_of(second.result)
            )
            if (won := await first.judged("comprehensiveness", judgement)) is not None:
                wins[first.workflow].append(won)
                wins[second.workflow].append(1 - won)
        for row in rows:
            if wins[row.workflow]:
                row.scores["comprehensiveness"] = 0.0 if has_failed(row.result) else fmean(wins[row.workflow])

    async def _each(self, jobs: Sequence[Callable[[], Awaitable[Any]]], stage: str | None = None) -> None:
        waiting, done = iter(jobs), 0

        async def work() -> None:
            nonlocal done
            for job in waiting:
                await job()
                done += 1
                if stage:
                    self._progress(stage, done, len(jobs))

        async with asyncio.TaskGroup() as group:
            for _ in range(self.concurrency):
                group.create_task(work())


def _forget(settings: Settings) -> None:
    if isinstance(reranker := load_reranker(settings), CrossEncoder):
        reranker.forget()
    if not settings.mcp_url and isinstance(embedder := load_embedder(settings), LocalEmbedder):
        embedder.forget()


async def _texts_found(workflow: Workflow, result: WorkflowResult) -> list[str]:
    """A trace keeps only the ids of its passages."""
    texts = [citation.text for citation in result.citations]
    for passage_id in dict.fromkeys(passage["passage_id"] for passage in passages_found(result)):
        with suppress(GraphcrewError):  # GraphRAG's reports are sources too, and no passages.
            reply = await workflow.knowledge.call("get_passage", {"passage_id": passage_id})
            texts += [f"{source['title']}\n{source['text']}" for source in reply["sources"]]
    return texts


def journal_for(name: str, workflow: Workflow, definition: str, filters: Filters, fresh: bool) -> Journal:
    """Answers are reused only while the version, crew, settings, scope and index are all the same."""
    settings, library = workflow.settings, workflow.knowledge.library
    public = {key: value for key, value in settings if not isinstance(value, SecretStr | None)}
    public |= filters.arguments()
    prompts = [member.instructions for member in everyone(members_of(workflow.graph))]
    state = library and library.current().meta.content_mark
    return Journal(settings.home, version("graphcrew"), name, definition, prompts, public, state, fresh=fresh)

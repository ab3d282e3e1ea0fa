"""The SurveyWriter: code makes the table, its lists and its counts, and a model explains them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ..agents.asking import ask, room
from ..agents.budget import BoundReached
from ..agents.member import Member, Role
from ..agents.step import Step, describe
from ..agents.verifying import revised, verified
from ..answers.context import CITING, quoted
from ..answers.numbering import Numbering
from ..answers.policy import read_reply
from ..errors import GraphcrewError
from ..evidence import Citation, Cited, Passage
from ..filters import Filters
from ..language.detection import is_all_english
from ..language.tokens import clip_to_tokens, count_tokens
from ..models.encoders.reranker import load_reranker
from ..models.encoders.transformer import in_model_thread
from ..surveys import report
from ..surveys.changes import Change
from ..surveys.counting import figures, judged, selected
from ..surveys.derived import changes_table, timeline
from ..surveys.plan import Survey
from ..surveys.quotations import likeliest_first, spread_over
from ..surveys.values import shown
from ..table import Cell, Coverage, Row, Table, counted
from .survey_reader import LONG_SPREADSHEET, OUT_OF_BUDGET
from .survey_sources import fetch, whole_pages
from .survey_sql import queried
from .survey_store import Cache, kept_rows

_EXPLAIN = (
    "Code has worked out the first passage from all the documents, and the whole list will be printed after "
    "your reply. Give the answer in a few sentences, with an example or two. Take every count and total from "
    "that first passage: never count or add up yourself, and do not repeat the list."
)
_SUMMARIZE = "The passages cover the whole of the text, in order. Give its start, middle and end their due."
_CONDENSE = "These are a part of the notes. Shorten them to a quarter, in order, keeping what matters most."
_CLOSEST = "Each document's closest sentence, the likeliest first. With no model, none is a yes or a no."
_EXAMPLE_ROWS = 30
_NOTE_TOKENS = 150


@dataclass
class Findings:
    """What code has made of the documents. A model is shown `facts`, and then the notes."""

    table: Table | None = None
    facts: list[str] = field(default_factory=list)
    listing: Cited = field(default_factory=lambda: Cited(text=""))
    notes: list[str] = field(default_factory=list)
    task: str = _EXPLAIN
    errors: dict[str, str] = field(default_factory=dict)  # Why each unread document was not read.


class SurveyWriter(Role):
    name = "SurveyWriter"
    description = "Counts in code, and explains the result."
    instructions = (
        "You answer a question from what was found by reading documents whole. Lead with the answer."
    )

    def __init__(self, reader: Member) -> None:
        self._reader = reader

    async def work(self, step: Step) -> Cited:
        survey, question = Survey.model_validate(step.state["survey"]), step.state["question"]
        if survey.plan.kind != "summary":
            step.sources.number(_worked_out(step, ""))  # So that it is the first.
        found = await self._findings(step, survey, question)
        skipped = sum(error in (OUT_OF_BUDGET, LONG_SPREADSHEET) for error in found.errors.values())
        coverage = Coverage(
            in_scope=len(survey.documents),
            read=len(survey.documents) - len(found.errors),
            failed=len(found.errors) - skipped,
            skipped=skipped,
            not_indexed=survey.not_indexed,
            filters=survey.filters,
        )
        step.update |= {
            "table": found.table and found.table.model_dump(),
            "coverage": coverage.model_dump(),
            "survey": None,
        }
        step.fall_short(report.gaps(found.errors.items()))
        step.quoted = step.model is None and survey.plan.kind != "comparison"
        chosen = str(Filters.of(**survey.plan.scope)) if survey.plan.kind in ("table", "timeline") else ""
        closing = report.covered(coverage, step.model is not None or not survey.columns, chosen)

        def answer(written: Cited | str) -> Cited:
            return Numbering().join(
                [written, "\n".join(map(report.literal, found.facts)), found.listing, closing]
            )

        if found.table and not (found.table.rows or found.errors) and survey.plan.kind == "timeline":
            step.status = "no_evidence"
        if survey.bound:
            problem = f"Stopped at {survey.bound}. {step.error or ''} Ask again: filled cells are cached."
            raise BoundReached(survey.bound, "partial", answer(""), problem)
        if step.model is None or not (survey.explained and found.notes):
            return answer("")
        try:
            return answer(await _written(step, question, found))
        except BoundReached as bound:
            bound.work = answer(bound.work or "")
            raise
        except GraphcrewError as error:
            if not found.facts:
                raise
            step.fall_short([f"The result was not explained. {describe(error, step.settings)}"])
            return answer("")

    async def _findings(self, step: Step, survey: Survey, question: str) -> Findings:
        kind, names = survey.plan.kind, [each.name for each in survey.documents]
        if kind == "comparison":
            return await _comparison(step, *survey.plan.documents)
        if kind == "sql":
            table, sources, errors = await queried(step, question, survey.plan.documents)
            facts = [f"{counted(len(table.rows), 'row')}, by SQL."] if sources else []
            notes = [quoted(step.sources.number(each), each) for each in sources]
            listing = report.listing(table, table.rows)
            return Findings(table, facts, listing, notes, errors=errors)
        if not survey.columns:
            documents = await fetch(step, names)
            gone = dict.fromkeys(set(names) - {each.name for each in documents}, "It has left the index.")
            if step.model is None:
                return Findings(
                    listing=await asyncio.to_thread(spread_over, list(documents.values())), errors=gone
                )
            notes = [quoted(step.sources.number(each), each) for own in documents.values() for each in own]
            return Findings(notes=notes, task=_SUMMARIZE, errors=gone)
        rows = await self._rows(step, survey)
        make = {"summary": _summary, "timeline": _timeline}.get(kind)
        found = make(step, rows) if make else await _table(step, survey, question, rows)
        found.errors = {row.document: row.error for row in rows if row.error}
        return found

    async def _rows(self, step: Step, survey: Survey) -> list[Row]:
        """A bare graph that was resumed in another process has only the cache for its earlier batches."""
        rows = kept_rows(step)
        rest = [each for each in survey.documents if each.name not in rows]
        for name, known in (await Cache(step, self._reader).cells(rest, survey.columns)).items():
            cells = {column.name: known.get(column.name, Cell()) for column in survey.columns}
            cause = OUT_OF_BUDGET if survey.bound else "Its row was lost in a restart. Ask again."
            rows[name] = Row(document=name, cells=cells, error=cause if len(known) < len(cells) else None)
        return [rows[each.name] for each in survey.documents]


async def _table(step: Step, survey: Survey, question: str, rows: list[Row]) -> Findings:
    plan, columns = survey.plan, survey.columns
    if any(cell.status == "quoted" for row in rows for cell in row.cells.values()):
        if not survey.explained:
            return Findings(Table(columns=columns, rows=rows))
        quotes = [each.quote for row in rows for cell in row.cells.values() for each in cell.citations]
        multilingual = not is_all_english(question, quotes)
        rows = await in_model_thread(
            lambda: likeliest_first(question, rows, load_reranker(step.settings, multilingual))
        )
        table = Table(columns=columns, rows=rows)
        return Findings(table, [_CLOSEST], report.listing(table, rows))
    table = Table(columns=columns, rows=judged(rows, columns, plan))
    found = Findings(table, list(figures(table.rows, columns, plan)))
    if survey.explained:
        chosen = selected(table.rows, plan)
        doubts = report.undecided(table.rows) if plan.conditions else ""
        found.listing = Numbering().join([report.listing(table, chosen), doubts])
        examples = [
            _note(step, f"{name}: {shown(cell.value, cell.unit)}", cell.citations[0])
            for row in chosen[:_EXAMPLE_ROWS]
            for name, cell in row.cells.items()
            if cell.status == "found"
        ]
        found.notes = _batches(examples, step.settings.context_tokens // 3)[0] if examples else []
    return found


def _summary(step: Step, rows: list[Row]) -> Findings:
    cells = [cell for row in rows for cell in row.cells.values()]
    points = [
        each for c in cells if isinstance(c.value, list) for each in zip(c.value, c.citations, strict=False)
    ]
    if not points:
        step.fall_short(
            ["The model gave no point with a quote that is in the text. Name a stronger --model."]
        )
        return Findings()
    return Findings(notes=[_note(step, point, citation) for point, citation in points], task=_SUMMARIZE)


def _timeline(step: Step, rows: list[Row]) -> Findings:
    table = timeline(rows)
    holders = {row.document for row in table.rows}
    facts = [f"{counted(len(table.rows), 'event')}, in {counted(len(holders), 'document')}."]
    notes = [
        _note(step, f"{row.cells['date'].value or 'Undated'}: {event.value}", event.citations[0])
        for row in table.rows
        if (event := row.cells["event"]).status == "found"
    ]
    return Findings(table, facts, report.listing(table, table.rows), notes)


async def _comparison(step: Step, first: str, second: str) -> Findings:
    changes: list[Change] = []
    sources: list[Passage] = []
    async for page in whole_pages(step, "compare_documents", first=first, second=second):
        changes += map(Change.model_validate, page["changes"])
        sources += map(Passage.model_validate, page["sources"])
    table, kinds = changes_table(first, second, changes, sources), Counter(each.kind for each in changes)
    counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("changed", "added", "removed"))
    facts = [f"From {first} to {second}, {f'sentences: {counts}' if changes else 'no sentence differs'}."]
    notes = [
        "\n".join(
            _note(step, f"{row.cells['change'].value}, {side}", citation)
            for side in ("before", "after")
            for citation in row.cells[side].citations
        )
        for row in table.rows
    ]
    task = f"{_EXPLAIN} Name the changes that matter most, with both sides of each."
    return Findings(table, facts, report.listing(table, table.rows), notes, task)


def _note(step: Step, point: str, citation: Citation) -> str:
    """A finding with its quote alone. The check of the reply has the whole passage."""
    passage = citation.passage()
    text = f'{point}: "{clip_to_tokens(" ".join(citation.quote.split()), _NOTE_TOKENS)}"'
    brief = passage.model_copy(
        update={"text": text, "location": "", "title": passage.title.rpartition(" > ")[2]}
    )
    return quoted(step.sources.number(passage), brief)


def _worked_out(step: Step, text: str) -> Passage:
    return Passage(passage_id=f"computed-{step.id}", document="survey", location="counts", text=text)


async def _written(step: Step, question: str, found: Findings) -> Cited:
    """Notes that do not fit one prompt are first shortened in batches, which keep their citations."""
    text = clip_to_tokens("\n".join(found.facts), step.settings.context_tokens // 4)
    worked_out = _worked_out(step, text)
    opening = [quoted(step.sources.number(worked_out), worked_out)] if text else []

    def prompt(task: str, parts: Sequence[str]) -> list[BaseMessage]:
        system = f"{step.instructions}\n{task} Use only the passages. {CITING}"
        return [SystemMessage(system), HumanMessage("\n".join([*parts, f"\nQuestion: {question}"]))]

    async def shortened(notes: Sequence[str]) -> str:
        async with slots:
            return clip_to_tokens(str((await ask(step, prompt(_CONDENSE, notes))).text), space // 3)

    slots = asyncio.Semaphore(step.settings.model_concurrency)
    space = max(room(step, prompt(found.task, opening)), _NOTE_TOKENS)
    notes = found.notes
    while len(batches := _batches(notes, space)) > 1:
        results = await asyncio.gather(*map(shortened, batches), return_exceptions=True)
        for error in (each for each in results if isinstance(each, BaseException)):
            raise error
        notes = list(map(str, results))
    reply = await ask(step, prompt(found.task, [*opening, *batches[0]]), stream=True)
    written = await asyncio.to_thread(read_reply, reply.text, step.sources.passages, question)
    if not isinstance(written, Cited):
        raise GraphcrewError("The model's reply held no answer. Ask again, or name another --model.")
    if step.scope.verify and (checked := await verified(step, question, written)):
        return await revised(step, question, checked) if checked.unsupported else checked
    return written


def _batches(notes: Sequence[str], space: int) -> list[list[str]]:
    batches: list[list[str]] = [[]]
    used = 0
    for note in (clip_to_tokens(each, space) for each in notes):
        size = count_tokens(note) + 1
        if batches[-1] and used + size > space:
            batches.append([])
            used = 0
        batches[-1].append(note)
        used += size
    return batches

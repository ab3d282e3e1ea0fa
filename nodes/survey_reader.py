"""The SurveyReader's one stage: reading a document, or a few short ones, for the cells that they lack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..agents.asking import ask
from ..agents.budget import BoundReached
from ..agents.step import Step, describe
from ..errors import GraphcrewError
from ..events import RowsRead
from ..evidence import Passage
from ..language.detection import is_all_english
from ..models.chat.replies import ending_of, parse, why_unfinished
from ..models.encoders.reranker import load_reranker
from ..models.encoders.transformer import in_model_thread
from ..state import Update
from ..surveys.plan import Survey
from ..surveys.quotations import PASSAGES, dated_cell, quoted_cell
from ..surveys.reading import (
    Cells,
    Group,
    Listed,
    Window,
    cells_in,
    is_settled,
    of_the_whole,
    reading_messages,
    window_tokens,
    windows_of,
)
from ..table import Cell, Column, Row
from .survey_sources import fetch
from .survey_store import Cache

OUT_OF_BUDGET = "The run's budget ended first."
LONG_SPREADSHEET = "It is a long spreadsheet. Ask about its rows by its name, and SQL will answer."

_GONE = "It has left the index since the survey began."
_NOT_JSON = "The model's reply was not the JSON that was asked for. Name a stronger --model."
_FAILURES_IN_A_ROW = 10
# With more columns, their likeliest passages are most of a document, and ranking them gains nothing.
_RANKED_COLUMNS, _RANKED_PASSAGES = 3, 5
_MOST_FAULTS = 5
_TIMELINE_PASSAGES = 8


class Unreadable(GraphcrewError):
    """The model replied, and the reply was of no use."""


class Reading(TypedDict):
    group: Group


@dataclass
class Batch:
    """The documents that one step reads, and what has become of them."""

    step: Step
    survey: Survey
    cache: Cache
    cells: dict[str, dict[str, Cell]]
    rows: dict[str, Row] = field(default_factory=dict)
    bound: str | None = None
    failures: list[Exception] = field(default_factory=list)

    @property
    def is_hopeless(self) -> bool:
        """Whether it is the model or the server that fails, and not a document."""
        is_any_read = self.survey.done or not all(row.error for row in self.rows.values())
        is_all = bool(self.failures) and len(self.rows) == len(self.cells) and not is_any_read
        return is_all or len(self.failures) >= _FAILURES_IN_A_ROW

    def finish(self, documents: Sequence[Listed], error: str | None = None) -> None:
        rows = []
        for name in (each.name for each in documents):
            cells = {column.name: self.cells[name].get(column.name, Cell()) for column in self.survey.columns}
            is_whole = len(self.cells[name]) == len(cells)
            self.rows[name] = Row(document=name, cells=cells, error=None if is_whole else error or _GONE)
            brief = self.rows[name].model_dump()
            for citation in (each for cell in brief["cells"].values() for each in cell["citations"]):
                citation["text"] = ""
            rows.append(Row(**brief))
        if rows:
            whose = {"agent_name": self.step.name, "step_id": self.step.id}
            done, total = self.survey.done + len(self.rows), len(self.survey.documents)
            self.step.emit(RowsRead(**whose, rows=rows, done=done, total=total))


async def read(state: Reading, runtime: Runtime[Batch]) -> Update:
    await _read(runtime.context, state["group"])
    return {}


async def _read(batch: Batch, group: Group) -> None:
    """A failure is its row's alone, so documents that shared the call are read again, each by itself."""
    if batch.bound or batch.is_hopeless:
        return
    try:
        await (_quote if batch.step.model is None else _fill)(batch, group)
    except BoundReached as bound:
        batch.bound = bound.stop["reason"]
        batch.finish(group.documents, OUT_OF_BUDGET)
    except Exception as error:
        if len(group.documents) > 1:
            for document in group.documents:
                await _read(batch, Group([document], group.columns))
            return
        batch.failures += [] if isinstance(error, Unreadable) else [error]
        batch.finish(group.documents, describe(error, batch.step.settings))
    else:
        batch.failures = batch.failures if batch.is_hopeless else []
        batch.finish(group.documents)


async def _quote(batch: Batch, group: Group) -> None:
    step, is_timeline = batch.step, batch.survey.plan.kind == "timeline"

    def cell_of(question: str, passages: list[Passage]) -> Cell:
        if is_timeline:
            return dated_cell(question, passages)
        multilingual = not is_all_english(question, [passage.text for passage in passages])
        return quoted_cell(question, passages, load_reranker(step.settings, multilingual))

    names, count = [each.name for each in group.documents], _TIMELINE_PASSAGES if is_timeline else PASSAGES
    for column in group.columns:
        for document, passages in (await fetch(step, names, column.question, count)).items():
            cell = await in_model_thread(partial(cell_of, column.question, passages))
            await _keep(batch, [(document, column, cell)])


async def _fill(batch: Batch, group: Group) -> None:
    step, columns = batch.step, group.columns
    documents = await fetch(step, [each.name for each in group.documents])
    if len(documents) > 1:
        replies = await _ask_twice(step, [Window(passages) for passages in documents.values()], columns)
        pairs = zip(documents, replies, strict=True)
        await _keep(
            batch, [(each, column, cells[column.name]) for each, cells in pairs for column in columns]
        )
        return
    for document, passages in documents.items():
        # Or a later part would add "the Buyer" to a list that has her name.
        with_opening = batch.survey.plan.kind == "table" and any(each.type == "list" for each in columns)
        windows = windows_of(passages, window_tokens(columns, step.settings.context_tokens), with_opening)
        parts: dict[str, dict[int, Cell]] = {column.name: {} for column in columns}
        for place in await _likeliest_first(step, windows, columns):
            (cells,) = await _ask_twice(step, [windows[place]], columns)
            for name, cell in cells.items():
                parts[name][place] = cell
            settled = [column for column in columns if is_settled(cells[column.name], column)]
            await _keep(batch, [(document, column, cells[column.name]) for column in settled])
            if not (columns := [column for column in columns if column not in settled]):
                break
        await _keep(batch, [(document, each, of_the_whole(parts[each.name], each)) for each in columns])


async def _keep(batch: Batch, cells: Sequence[tuple[Listed, Column, Cell]]) -> None:
    for document, column, cell in cells:
        batch.cells[document.name][column.name] = cell
    await batch.cache.keep_cells(cells)


async def _likeliest_first(step: Step, windows: Sequence[Window], columns: Sequence[Column]) -> list[int]:
    places = list(range(len(windows)))
    if len(windows) == 1 or len(columns) > _RANKED_COLUMNS or any(each.type == "list" for each in columns):
        return places
    window_of = {each.passage_id: place for place in places for each in windows[place].passages}
    odds: Counter[int | None] = Counter()
    for column in columns:
        for passages in (
            await fetch(step, [windows[0].document], column.question, _RANKED_PASSAGES)
        ).values():
            for rank, passage in enumerate(passages):
                odds[window_of.get(passage.passage_id)] += 2 ** (_RANKED_PASSAGES - rank)
    return sorted(places, key=lambda place: -odds[place])


async def _ask_twice(
    step: Step, windows: Sequence[Window], columns: Sequence[Column]
) -> list[dict[str, Cell]]:
    """Each window's cells. Those that fail their check are asked for once more, and no others."""
    try:
        first = await _ask(step, windows, columns)
    except Unreadable:
        return await _ask(step, windows, columns, ["It was not whole JSON of the form that was asked for."])
    faulty = [at for at, cells in enumerate(first) if any(not cell.is_known for cell in cells.values())]
    if not faulty:
        return first
    faults = [
        (name, f"Document {number}, {name}: {cell.remark}")
        for number, at in enumerate(faulty, 1)
        for name, cell in first[at].items()
        if not cell.is_known
    ]
    again = [column for column in columns if column.name in dict(faults)]
    try:
        second = await _ask(
            step, [windows[at] for at in faulty], again, [f for _, f in faults[:_MOST_FAULTS]]
        )
    except Unreadable:
        return first
    for at, cells in zip(faulty, second, strict=True):
        for name, cell in cells.items():
            if not first[at][name].is_known and (cell.is_known or cell.value is not None):
                first[at][name] = cell
    return first


async def _ask(
    step: Step, windows: Sequence[Window], columns: Sequence[Column], faults: Sequence[str] = ()
) -> list[dict[str, Cell]]:
    reply = await ask(step, reading_messages(step.instructions, columns, windows, faults), schema=Cells)
    if (ending := ending_of(reply)) not in ("finished", "unknown"):
        raise Unreadable(why_unfinished(ending, step.settings.output_tokens, True, False))
    if (cells := parse(str(reply.text), Cells)) is None:
        raise Unreadable(_NOT_JSON)
    return cells_in(cells, windows, columns)

"""The graph that the SurveyReader runs on each batch of documents: one `Send` for each call's worth."""

import math

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Send
from typing_extensions import TypedDict

from ..agents.member import Role
from ..agents.step import Step
from ..agents.subgraphs import run_whole
from ..evidence import Cited
from ..nodes.survey_reader import LONG_SPREADSHEET, OUT_OF_BUDGET, Batch, Reading, read
from ..nodes.survey_store import Cache, keep_rows
from ..surveys.plan import Survey
from ..surveys.reading import Group, work_left

# Each step stores the state, so a bound on their number keeps a survey's checkpoints linear in its size.
LEAST_BATCH, MOST_BATCHES = 100, 32


class Groups(TypedDict):
    groups: list[Group]


def each_group(state: Groups) -> list[Send]:
    return [Send("read", Reading(group=group)) for group in state["groups"]]


builder = StateGraph(Groups, context_schema=Batch)
builder.add_node(read, input_schema=Reading)

builder.add_conditional_edges(START, each_group, ["read"])
builder.add_edge("read", END)
# Its reader's step is one checkpoint. Each cell is cached as it comes, so a resume pays for none again.
graph = builder.compile(checkpointer=False, name="reading")


class SurveyReader(Role):
    """Its step is one batch, which on Temporal is one activity."""

    name = "SurveyReader"
    description = "Reads each document, and fills its row."
    instructions = "You read documents and fill in a table about them."
    subgraph = graph

    async def work(self, step: Step) -> Cited:
        survey = Survey.model_validate(step.state["survey"])
        batch = await self.read(step, survey, Cache(step, self))
        start, end = survey.done, survey.done + len(batch.rows)
        keep_rows(step, start, list(batch.rows.values()))
        step.update["survey"] = {**survey.model_dump(mode="json"), "done": end, "bound": batch.bound}
        # A reply that was cut off has failed its row, which the writer reports.
        step.status, step.error, step.quoted = "completed", None, step.model is None
        step.metadata.pop("truncated", None)
        return Cited(text=f"Documents {start + 1:,} to {end:,} of {len(survey.documents):,}.")

    async def read(self, step: Step, survey: Survey, cache: Cache) -> Batch:
        """The survey's next batch, with a row for each of its documents."""
        documents = survey.documents[survey.done : survey.done + batch_size(survey)]
        batch = Batch(step, survey, cache, await cache.cells(documents, survey.columns))
        context_tokens = step.settings.context_tokens if step.model else None
        groups = work_left(documents, survey.columns, batch.cells, context_tokens, survey.named)
        waiting = {each.name for group in groups for each in group.documents}
        batch.finish([each for each in documents if each.name not in waiting], LONG_SPREADSHEET)

        config = RunnableConfig(max_concurrency=step.settings.model_concurrency)
        await run_whole(graph, Groups(groups=groups), config, context=batch, control=RunControl())
        if batch.is_hopeless:
            raise batch.failures[-1]
        batch.finish([each for each in documents if each.name not in batch.rows], OUT_OF_BUDGET)
        return batch


def batch_size(survey: Survey) -> int:
    return max(LEAST_BATCH, math.ceil(len(survey.documents) / MOST_BATCHES))

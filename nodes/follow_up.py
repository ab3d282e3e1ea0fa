"""Turning a follow-up on a thread into a question that stands alone."""

import asyncio
from functools import partial

from ..agents.asking import ask
from ..agents.step import Step
from ..agents.tool_runs import try_search
from ..agents.turn import check_query
from ..answers.followups import candidate_queries, choose_reading, read_rewrite, rewrite_messages
from ..models.encoders.transformer import in_model_thread


async def standalone_question(step: Step) -> str:
    """The step's question. The first agents of a turn resolve it, sharing one call if there are several."""
    question = check_query(step.task.input.text)
    if step.state["history"]:
        shared, key = step.scope.shared, (step.state["turn_id"], "question")
        async with shared.setdefault((*key, "lock"), asyncio.Lock()):
            if key not in shared:
                shared[key] = await _resolve(step, question)
        question = step.metadata["question"] = shared[key]
    step.update["question"] = question
    return question


async def _resolve(step: Step, question: str) -> str:
    """A model's rewrite stands. With none, each reading is searched for, and the evidence decides."""
    earlier = [(turn["question"], turn["answer"]) for turn in step.state["history"]]
    if step.model is not None:
        reply = await ask(step, rewrite_messages(question, earlier, step.settings.context_tokens))
        if rewritten := read_rewrite(reply.text, question):
            return rewritten
    readings = await in_model_thread(partial(candidate_queries, question, earlier))
    if len(readings) == 1:
        return readings[0]
    step.metadata["readings"] = readings
    async with asyncio.TaskGroup() as group:
        searches = [group.create_task(try_search(step, reading)) for reading in readings]
    results = [task.result() for task in searches]
    return (await in_model_thread(partial(choose_reading, question, results, step.settings))).query

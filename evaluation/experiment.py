"""The same evaluation as LangSmith experiments: one data set, and one experiment for each workflow."""

import asyncio
import hashlib
from typing import Any

from langsmith import Client, aevaluate
from langsmith.evaluation import EvaluationResult, EvaluationResults
from langsmith.schemas import Example
from langsmith.utils import LangSmithError

from ..errors import GraphcrewError, InputError
from .trial import Trial


async def run_experiments(trial: Trial, title: str) -> None:
    """Run every row inside an experiment, so that each has its trace."""
    client = Client()
    if not client.api_key:
        raise InputError("--langsmith needs LANGSMITH_API_KEY. Set it, in the environment or in .env.")
    try:
        examples = await asyncio.to_thread(_upload, client, trial, title)
        for name in trial.rows:
            await trial.start_round()
            await _experiment(client, trial, name, examples)
    except LangSmithError as error:
        raise GraphcrewError(
            f"LangSmith failed with {type(error).__name__}. Check LANGSMITH_API_KEY and LANGSMITH_ENDPOINT."
        ) from error
    finally:
        await asyncio.to_thread(client.flush)


def _upload(client: Client, trial: Trial, title: str) -> list[Example]:
    """The data set is named for its content, so the same questions are compared across experiments."""
    digest = hashlib.sha256("".join(each.model_dump_json() for each in trial.questions).encode()).hexdigest()
    name = f"graphcrew {title} {digest[:8]}"
    if not client.has_dataset(dataset_name=name):
        client.create_dataset(name)
    present = {
        example.inputs["number"] for example in client.list_examples(dataset_name=name) if example.inputs
    }
    missing = [
        {
            "inputs": {"number": number, "question": question.question},
            "outputs": question.model_dump(exclude={"question"}),
        }
        for number, question in enumerate(trial.questions, 1)
        if number not in present
    ]
    if missing:
        client.create_examples(dataset_name=name, examples=missing)
    return list(client.list_examples(dataset_name=name))


async def _experiment(client: Client, trial: Trial, name: str, examples: list[Example]) -> None:
    async def target(inputs: dict[str, Any]) -> dict[str, Any]:
        row = await trial.row(name, inputs["number"] - 1)
        return row.result.model_dump(mode="json", include={"answer", "status", "citations", "error"})

    async def scores(inputs: dict[str, Any]) -> EvaluationResults:
        row = await trial.row(name, inputs["number"] - 1)
        # LangSmith counts tokens itself, from the trace.
        return {
            "results": [
                EvaluationResult(key=key, score=round(value, 4))
                for key, value in row.scores.items()
                if key != "tokens"
            ]
        }

    evaluators: list[Any] = [scores]
    await aevaluate(
        target,
        data=examples,
        evaluators=evaluators,
        experiment_prefix=name,
        metadata={"workflow": name},
        max_concurrency=trial.concurrency,
        client=client,
    )

"""A model too small to make sense. Whatever it says, a run must end well, within its calls."""

import os
import re

import pytest

from graphcrew import Workflow
from graphcrew.graphs.catalog import WORKFLOWS
from support.places import require
from support.research import QUESTION

WRITER = 4  # Its answer, and three rounds of searches.
MOST_CALLS = {
    "single": WRITER,
    "sequential": 2 + WRITER,
    "concurrent": 2 + WRITER,
    "handoff": 1 + 2 * WRITER,
    "swarm": 4,  # A budget, as such a model may hand off twenty times.
    "survey": 6,  # A budget too.
}


@pytest.mark.parametrize(
    ("name", "model"),
    [*((name, "smollm2-135m") for name in WORKFLOWS), ("sequential", "ollama:smollm2-135m")],
)
async def test_every_workflow_survives_a_tiny_real_model(name, model, example_index, monkeypatch):
    address = os.environ.get("GRAPHCREWTEST_OLLAMA")
    require(
        address, "needs Ollama with smollm2-135m (.ci/create-model), at the address in GRAPHCREWTEST_OLLAMA"
    )
    monkeypatch.setenv("OLLAMA_HOST", address)
    settings = {"openai_base_url": f"{address}/v1", "context_tokens": 1300, "output_tokens": 80}
    endings = ["completed", "no_evidence", "partial"]
    if name in ("swarm", "survey", "handoff"):
        settings["max_model_calls"] = MOST_CALLS[name]
        endings.append("limit_reached")

    async with Workflow(name, index=example_index, model=model, **settings) as workflow:
        events = [event async for event in workflow.stream(QUESTION)]

    result = events[-1].result
    assert result.status in endings, result.error
    assert result.answer
    assert 1 <= result.usage.model_calls <= MOST_CALLS[name]
    assert result.usage.input_tokens > result.usage.output_tokens > 0
    assert {int(n) for n in re.findall(r" \[(\d+)\]", result.answer)} <= {c.number for c in result.citations}
    assert all(citation.quote in citation.text for citation in result.citations)

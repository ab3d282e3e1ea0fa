"""A survey on a real Temporal development server."""

import threading

import pytest

from graphcrew import Worker, Workflow
from graphcrew.graphs import reading as reading_graph
from support.scripted import ScriptedServer
from support.surveying import COLUMNS, documents_in, reading, surveyor, write_documents

pytestmark = pytest.mark.slow


async def test_workers_read_batches_side_by_side_and_each_call_is_paid_once(temporal, tmp_path, monkeypatch):
    monkeypatch.setattr(reading_graph, "LEAST_BATCH", 2)
    docs = write_documents(tmp_path / "docs", {f"{n:02}/a.md": f"Rent: {n + 1} EUR" for n in range(11)})
    both = threading.Barrier(2, timeout=60)

    def meeting(request):
        """Each worker has one slot, so these two batches are only both in flight if both workers read."""
        if documents_in(request)[0][0] in ("00/a.md", "02/a.md"):
            both.wait()
        return reading(request)

    with ScriptedServer(surveyor(Cells=meeting)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        options = {"temporal": temporal, "docs": docs}
        async with (
            Worker(slots=1, **options),
            Worker(slots=1, **options),
            Workflow("survey", model="scripted", **options) as workflow,
        ):
            result = await workflow.run(columns=COLUMNS)

    assert [row.values["rent"] for row in result.table.rows] == list(range(1, 12))
    assert (result.status, result.usage.model_calls, len(server.requests)) == ("completed", 11, 11)
    assert result.path.count("SurveyReader") == 6

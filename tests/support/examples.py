"""Runs the programs in `examples/` with a scripted model. It needs no test library, so an install can too."""

import contextlib
import io
import os
import runpy
from pathlib import Path
from unittest import mock

from .research import FACT, QUESTION, cite
from .scripted import ScriptedServer, call

PRINTED = {
    "retriever_in_your_agent": [f"{FACT}."],
    "your_parts_in_a_crew": [f"{FACT} [1].", f"[1] wiki/projects, page 2: {FACT}."],
    "structured_extraction": [
        "Project(leader='Maren Okafor', budget_in_pounds=6400000, turbine_supplier='Corrigan Marine')",
        "- leader: Maren Okafor [1]",
        "- budget in pounds: 6400000 [1]",
        "- turbine supplier: Corrigan Marine [1]",
        "[1] projects/tidal-power.md, Plan, line 7",
    ],
}


def script(request):
    if not request.tools:
        return request.last
    if request.messages[-1]["role"] == "user":
        return call(request.tools[0], query=QUESTION)
    assert FACT in request.last
    if "turbine_supplier" in request.system:
        return {"leader": "Maren Okafor", "budget_in_pounds": 6400000, "turbine_supplier": "Corrigan Marine"}
    return f"{FACT} {cite(request)}".strip() + "."


def run_example(path):
    """The lines that it prints."""
    with (
        ScriptedServer(script) as server,
        mock.patch.dict(os.environ, server.env, GRAPHCREW_MODEL="scripted"),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        runpy.run_path(str(path), run_name="__main__")
    return printed.getvalue().splitlines()


if __name__ == "__main__":
    assert {path.stem: run_example(path) for path in Path("examples").glob("*.py")} == PRINTED

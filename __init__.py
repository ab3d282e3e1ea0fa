"""Ask a folder of documents a hard question, and get a cited answer from a crew of agents."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import GraphcrewError as GraphcrewError
    from .errors import InputError as InputError
    from .evidence import Citation as Citation
    from .graphs.patterns import parallel as parallel
    from .graphs.patterns import pipeline as pipeline
    from .nodes.agent import Agent as Agent
    from .runs.research import ExpertHandoffWorkflow as ExpertHandoffWorkflow
    from .runs.research import ParallelSearchWorkflow as ParallelSearchWorkflow
    from .runs.research import ResearchPipelineWorkflow as ResearchPipelineWorkflow
    from .runs.workflow import Workflow as Workflow
    from .state import WorkflowResult as WorkflowResult
    from .state import WorkflowStep as WorkflowStep
    from .state import WorkflowType as WorkflowType

# Loaded on first use, so that `graphcrew --help` imports no heavy library.
_HOMES = {
    "Agent": "nodes.agent",
    "Citation": "evidence",
    "ExpertHandoffWorkflow": "runs.research",
    "GraphcrewError": "errors",
    "InputError": "errors",
    "ParallelSearchWorkflow": "runs.research",
    "ResearchPipelineWorkflow": "runs.research",
    "Workflow": "runs.workflow",
    "WorkflowResult": "state",
    "WorkflowStep": "state",
    "WorkflowType": "state",
    "parallel": "graphs.patterns",
    "pipeline": "graphs.patterns",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

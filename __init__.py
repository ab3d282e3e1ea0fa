"""Ask a folder of documents a hard question, and get a cited answer from a crew of agents."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .clients.tool_server import ToolServer as ToolServer
    from .errors import GraphcrewError as GraphcrewError
    from .errors import InputError as InputError
    from .evidence import Citation as Citation
    from .graphs.builder import END as END
    from .graphs.builder import GraphBuilder as GraphBuilder
    from .graphs.crew_file import load_crew as load_crew
    from .graphs.patterns import parallel as parallel
    from .graphs.patterns import pipeline as pipeline
    from .graphs.swarming import swarm as swarm
    from .runs.history import Runs as Runs
    from .runs.records import ThreadBusy as ThreadBusy
    from .runs.research import ExpertHandoffWorkflow as ExpertHandoffWorkflow
    from .runs.research import ParallelSearchWorkflow as ParallelSearchWorkflow
    from .runs.research import ResearchPipelineWorkflow as ResearchPipelineWorkflow
    from .runs.worker import Worker as Worker
    from .runs.workflow import Workflow as Workflow
    from .runtime.agent import Agent as Agent
    from .runtime.knowledge_base import KnowledgeBase as KnowledgeBase
    from .runtime.remote import A2AAgent as A2AAgent
    from .runtime.swarm_router import SwarmHandoffDecision as SwarmHandoffDecision
    from .server.mounting import mount_a2a as mount_a2a
    from .state import WorkflowResult as WorkflowResult
    from .state import WorkflowStep as WorkflowStep
    from .state import WorkflowType as WorkflowType

# Loaded on first use, so that `graphcrew --help` imports no heavy library.
_HOMES = {
    "END": "graphs.builder",
    "A2AAgent": "runtime.remote",
    "Agent": "runtime.agent",
    "Citation": "evidence",
    "ExpertHandoffWorkflow": "runs.research",
    "GraphBuilder": "graphs.builder",
    "GraphcrewError": "errors",
    "InputError": "errors",
    "KnowledgeBase": "runtime.knowledge_base",
    "ParallelSearchWorkflow": "runs.research",
    "ResearchPipelineWorkflow": "runs.research",
    "Runs": "runs.history",
    "SwarmHandoffDecision": "runtime.swarm_router",
    "ThreadBusy": "runs.records",
    "ToolServer": "clients.tool_server",
    "Worker": "runs.worker",
    "Workflow": "runs.workflow",
    "WorkflowResult": "state",
    "WorkflowStep": "state",
    "WorkflowType": "state",
    "load_crew": "graphs.crew_file",
    "mount_a2a": "server.mounting",
    "parallel": "graphs.patterns",
    "pipeline": "graphs.patterns",
    "swarm": "graphs.swarming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

"""Ask a folder of documents a hard question, and get a cited answer from a crew of agents."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agents.agent import Agent as Agent
    from .agents.remote import A2AAgent as A2AAgent
    from .agents.swarm_router import SwarmHandoffDecision as SwarmHandoffDecision
    from .clients.tool_server import ToolServer as ToolServer
    from .crews.builder import END as END
    from .crews.builder import GraphBuilder as GraphBuilder
    from .crews.patterns import parallel as parallel
    from .crews.patterns import pipeline as pipeline
    from .crews.swarm import swarm as swarm
    from .errors import GraphcrewError as GraphcrewError
    from .errors import InputError as InputError
    from .evidence import Citation as Citation
    from .graphs.crew_file import load_crew as load_crew
    from .knowledge_base import KnowledgeBase as KnowledgeBase
    from .runs.history import Runs as Runs
    from .runs.records import ThreadBusy as ThreadBusy
    from .runs.research import ExpertHandoffWorkflow as ExpertHandoffWorkflow
    from .runs.research import ParallelSearchWorkflow as ParallelSearchWorkflow
    from .runs.research import ResearchPipelineWorkflow as ResearchPipelineWorkflow
    from .runs.worker import Worker as Worker
    from .runs.workflow import Workflow as Workflow
    from .server.mounting import mount_a2a as mount_a2a
    from .state import WorkflowResult as WorkflowResult
    from .state import WorkflowStep as WorkflowStep
    from .state import WorkflowType as WorkflowType

# Loaded on first use, so that `graphcrew --help` imports no heavy library.
_HOMES = {
    "END": "crews.builder",
    "A2AAgent": "agents.remote",
    "Agent": "agents.agent",
    "Citation": "evidence",
    "ExpertHandoffWorkflow": "runs.research",
    "GraphBuilder": "crews.builder",
    "GraphcrewError": "errors",
    "InputError": "errors",
    "KnowledgeBase": "knowledge_base",
    "ParallelSearchWorkflow": "runs.research",
    "ResearchPipelineWorkflow": "runs.research",
    "Runs": "runs.history",
    "SwarmHandoffDecision": "agents.swarm_router",
    "ThreadBusy": "runs.records",
    "ToolServer": "clients.tool_server",
    "Worker": "runs.worker",
    "Workflow": "runs.workflow",
    "WorkflowResult": "state",
    "WorkflowStep": "state",
    "WorkflowType": "state",
    "load_crew": "graphs.crew_file",
    "mount_a2a": "server.mounting",
    "parallel": "crews.patterns",
    "pipeline": "crews.patterns",
    "swarm": "crews.swarm",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

"""The research workflows under their own names. Each takes the keywords of `Workflow`."""

from typing import Any

from .workflow import Workflow


class ResearchPipelineWorkflow(Workflow):
    """`sequential`: plan, search, then write a report."""

    def __init__(self, **options: Any) -> None:
        super().__init__("sequential", **options)


class ParallelSearchWorkflow(Workflow):
    """`concurrent`: search for facts and for themes at once, then merge the two."""

    def __init__(self, **options: Any) -> None:
        super().__init__("concurrent", **options)


class ExpertHandoffWorkflow(Workflow):
    """`handoff`: a router hands the question to an entity expert, a themes expert, or both."""

    def __init__(self, **options: Any) -> None:
        super().__init__("handoff", **options)

"""What can take a step in a crew."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config
from langchain_core.tools import BaseTool

from ..evidence import Cited
from ..settings import AgentSettings, Settings
from ..state import StepKind, Update
from .blocking import wait_for
from .delegation import MemberTool
from .foreign_node import take_step
from .services import Model, Services
from .step import Step
from .subgraphs import Graph


class Member(Runnable[Any, Update], ABC):
    """An agent, a research role, a remote agent or a nested crew."""

    name: str
    description: str = ""
    instructions: str = ""
    heading = ""  # For its output, where that is joined with others. By default, its name.
    model: Model | None = None
    subgraph: Graph | None = None  # The graph that its step runs, if any.
    kind: StepKind = "agent"
    built_in = False  # Whether `[agents.NAME]` in graphcrew.toml may change it.

    @abstractmethod
    async def work(self, step: Step) -> Cited:
        """Do `step.task`. Timing, usage, events and failure are the step's business."""

    @property
    def uses_knowledge(self) -> bool:
        return False

    @property
    def needs_model(self) -> bool:
        return False

    def inner_members(self) -> Iterator["Member"]:
        """The members that it may run inside its own step."""
        return iter(())

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:  # type: ignore[override]
        """A LangChain tool that gives this member a task. Its steps and citations join the caller's run."""
        return MemberTool.of(self, name, description)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        """As a node of any graph: from `messages` or `query`, to `messages`, `answer` and `citations`."""
        return wait_for(self.ainvoke(input, ensure_config(config), **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        async def run(given: Any, config: RunnableConfig) -> Update:
            update = await take_step(self, given, config, **kwargs)
            return update | ({"output": self.typed(update["output"])} if "output" in update else {})

        return dict(await RunnableLambda(run, name=self.name).ainvoke(input, config))

    def typed(self, structured: Any) -> Any:
        """A step's structured output, as the type that the member was given for it."""
        return structured

    def chosen_model(self, services: Services) -> Model | None:
        return self._configured(services.settings).model or self.model or services.model

    def chosen_instructions(self, settings: Settings) -> str:
        return self._configured(settings).instructions or self.instructions

    def _configured(self, settings: Settings) -> AgentSettings:
        return (self.built_in and settings.agents.get(self.name)) or AgentSettings()


class Role(Member):
    """A built-in member of a research workflow. It works by rule when there is no model."""

    built_in = True

    @property
    def uses_knowledge(self) -> bool:
        return True


def everyone(members: Sequence[Member]) -> list[Member]:
    """The members and all those inside them, each once."""
    found: dict[Member, None] = {}
    waiting = deque(members)
    while waiting:
        if (member := waiting.popleft()) not in found:
            found[member] = None
            waiting += member.inner_members()
    return list(found)

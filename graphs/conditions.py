"""How an agent's result picks the next node: by a function, or by the choice that its reply names."""

import inspect
import re
import typing
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..errors import GraphcrewError
from ..language.terms import fold
from ..nodes.node import wait_for
from ..nodes.step import summary
from ..state import WorkflowStep

Condition = Callable[[WorkflowStep], Any]

OTHERWISE = "otherwise"
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|t)(?: \w+){0,2} $")
_NEGATION_CHARS = 40


@dataclass(frozen=True)
class Fork:
    """A conditional edge. `routes` leads from each label to a node, and is drawn as the edge's arrows."""

    routes: Mapping[Hashable, str]
    condition: Condition | None  # With none, the agent is told the labels and names one.
    default: str | None

    @property
    def arrows(self) -> dict[Hashable, str]:
        arrows: dict[Hashable, str] = {str(label): node for label, node in self.routes.items()}
        return arrows if self.default is None else {OTHERWISE: self.default} | arrows

    @property
    def instructions(self) -> str:
        if self.condition:
            return ""
        return f"End your reply with a line that holds only one of these choices: {self._labels}."

    def follow(self, result: WorkflowStep) -> str:
        """The label of the arrow to take."""
        label = self.condition(result) if self.condition else self._named_in(result.output)
        if inspect.iscoroutine(label):
            label = wait_for(label)
        if isinstance(label, Hashable) and label in self.routes:
            return str(label)
        if self.default is not None:
            return OTHERWISE
        if self.condition:
            problem = f"The condition after {result.agent_name} returned {summary(repr(label))}"
        else:
            problem = f"The reply of {result.agent_name} names no single choice"
        raise GraphcrewError(f"{problem}. It must be one of: {self._labels}; or give the edge a default.")

    @property
    def _labels(self) -> str:
        return ", ".join(map(str, self.routes))

    def _named_in(self, reply: str) -> Hashable | None:
        """The choice on the last line, as asked; or else the one that opens the reply, or the only one."""
        labels = {_bare(str(label)): label for label in self.routes}
        lines = [line for line in map(_bare, reply.splitlines()) if line] or [""]
        for line in (lines[-1], lines[0]):
            if line in labels:
                return labels[line]
        for text in (lines[-1], " ".join(lines)):
            if len(named := _affirmed(labels.keys(), text)) == 1:
                return labels[named.pop()]
        return None


def declared_returns(condition: Condition) -> tuple[Any, ...]:
    """The values in a `-> Literal[...]` annotation, from which LangGraph too learns a function's arrows."""
    try:
        returns = typing.get_type_hints(condition).get("return")
    except (NameError, TypeError):
        return ()
    return typing.get_args(returns) if typing.get_origin(returns) is Literal else ()


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def _affirmed(labels: typing.Iterable[str], text: str) -> set[str]:
    """The labels that the text mentions, but not as in "not approved"."""
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return {
        match[0]
        for match in re.finditer(rf"\b(?:{longest_first})\b", text)
        if not _NEGATION.search(text, max(match.start() - _NEGATION_CHARS, 0), match.start())
    }

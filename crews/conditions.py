"""How an agent's result picks the next node: by a function, or by the choice that its reply names."""

import inspect
import re
import typing
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from langgraph.graph import END

from ..agents.blocking import wait_for
from ..agents.member import Member
from ..agents.step import summary
from ..answers.numbering import without_markers
from ..errors import GraphcrewError
from ..language.terms import fold
from ..state import WorkflowStep
from .wiring import FINISH_TURN

Condition = Callable[[WorkflowStep], Any]

ENDS = (END, "END", "end")
OTHERWISE = "(otherwise)"
_CLAUSE_END = re.compile(r"[.,;:!?\n]")
# `t` is what is left of "isn't" and "can't".
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|t)(?: \w+){0,2} $")
_NEGATION_CHARS = 40


@dataclass(frozen=True)
class Fork:
    """A conditional edge. `routes` leads from each label to a node, and is drawn as the edge's arrows."""

    routes: Mapping[Hashable, str]
    condition: Condition | None  # With none, the agent is told the labels and names one.
    default: str | None

    @property
    def ambiguous(self) -> bool:
        spellings = {_words(str(label)) for label in self.routes} - {""}
        return not self.condition and len(spellings) < len(self.routes)

    @property
    def arrows(self) -> dict[Hashable, str]:
        arrows: dict[Hashable, str] = {str(label): node for label, node in self.routes.items()}
        return arrows if self.default is None else arrows | {OTHERWISE: self.default}

    @property
    def instructions(self) -> str:
        if self.condition:
            return ""
        return f"End your reply with a line that holds only one of these choices: {self.labels}."

    def follow(self, result: WorkflowStep) -> str:
        """The label of the arrow to take."""
        given = self.condition(result) if self.condition else self._named_in(without_markers(result.cited))
        if inspect.iscoroutine(given):
            given = wait_for(given)
        if isinstance(given, Hashable) and given in self.routes:
            return str(given)
        # A function may name the node itself, whatever the arrow to it is called.
        node = given.name if isinstance(given, Member) else FINISH_TURN if given in ENDS else given
        if label := next((label for label, target in self.arrows.items() if target == node), None):
            return str(label)
        if self.default is not None:
            return OTHERWISE
        if self.condition:
            problem = f"The condition after {result.agent_name} returned {summary(repr(given))}"
        else:
            problem = f"The reply of {result.agent_name} names no single choice"
        raise GraphcrewError(f"{problem}. It must be one of: {self.labels}; or give the edge a default.")

    @property
    def labels(self) -> str:
        return ", ".join("END" if label == END else str(label) for label in self.routes)

    def _named_in(self, reply: str) -> Hashable | None:
        """The choice on the last line, as asked; or else the one that opens the reply, or the only one."""
        labels = {_words(str(label)): label for label in self.routes}
        lines = [line for line in reply.splitlines() if _words(line)] or [""]
        for line in (_words(lines[-1]), _words(lines[0])):
            if line in labels:
                return labels[line]
        for text in (lines[-1], reply):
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


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def _affirmed(labels: Iterable[str], text: str) -> set[str]:
    """The labels that the text mentions, but not as in "not approved"."""
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return {
        match[0]
        for clause in map(_words, _CLAUSE_END.split(text))
        for match in re.finditer(rf"\b(?:{longest_first})\b", clause)
        if not _NEGATION.search(clause, max(match.start() - _NEGATION_CHARS, 0), match.start())
    }

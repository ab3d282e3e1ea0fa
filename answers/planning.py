"""A research plan, and how one is made with no chat model."""

from typing import Literal

from pydantic import BaseModel, Field

from ..evidence import SearchResult
from ..language.follow_ups import points_back
from ..settings import Settings
from .followups import with_context
from .routing import clauses, route
from .support import names_in

MAX_SUB_QUESTIONS = 3


class Plan(BaseModel):
    """How to research a question."""

    primary_question: str = Field(description="The question, worded so that it stands alone.")
    search_type: Literal["local", "global"] = Field(
        "local", description="global only for a broad question about the documents as a whole."
    )
    entities_of_interest: list[str] = Field([], description="The people, places and things that it names.")
    sub_questions: list[str] = Field([], description="One to three questions to search for.")


def plan_without_model(question: str, settings: Settings, local: SearchResult | None = None) -> Plan:
    return Plan(
        primary_question=question,
        search_type="local" if route(question, settings, local) == "entity" else "global",
        entities_of_interest=names_in(question),
        sub_questions=sub_questions(question),
    )


def parts_by_route(question: str, settings: Settings) -> dict[str, str]:
    """The clauses of each kind, if the question has separate parts of more than one kind.

    A clause that points back, as "and what caused it?" does, is not separate.
    """
    if any(map(points_back, clauses(question)[1:])):
        return {}
    clauses_of: dict[str, list[str]] = {}
    parts = sub_questions(question)
    for part in parts if len(parts) > 1 else ():
        clauses_of.setdefault(route(part, settings), []).append(part)
    return {kind: " ".join(own) for kind, own in clauses_of.items()} if len(clauses_of) > 1 else {}


def sub_questions(question: str) -> list[str]:
    """One for each clause that asks something. A later one that points back is about the first."""
    parts, last = clauses(question), MAX_SUB_QUESTIONS - 1
    if len(parts) < 2:
        return [question]
    parts = [part for part in [*parts[:last], " ".join(parts[last:])] if part]
    first, *others = (part[0].upper() + part[1:].rstrip("?？.; ") + "?" for part in parts)
    subject = ", ".join(names_in(first)) or first
    return [first, *(with_context(part, subject) if points_back(part) else part for part in others)]

"""A research plan made by rule, and what its searches left open."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ..evidence import SearchResult
from ..language.terms import terms
from ..settings import Settings
from .followups import resolve_by_rule
from .questions import clauses
from .routing import route
from .vocabulary import names_in

MAX_SUB_QUESTIONS = 3

_COMPARISON = re.compile(r"\b(?:compare[ds]?|comparison|differ\w*|versus|vs)\b", re.IGNORECASE)


class Plan(BaseModel):
    """How to research a question."""

    primary_question: str = Field(description="The question, worded so that it stands alone.")
    search_type: Literal["local", "global"] = Field(
        "local", description="global only for a broad question about the documents as a whole."
    )
    entities_of_interest: list[str] = Field([], description="The people, places and things that it names.")
    sub_questions: list[str] = Field([], description="One to three questions to search for.")


def plan_by_rule(question: str) -> Plan:
    """One sub-question for each thing asked or compared, with pronouns filled in from the part before."""
    names = names_in(question)
    parts: list[str] = []
    asked, last = clauses(question), MAX_SUB_QUESTIONS - 1
    for clause in filter(None, [*asked[:last], " ".join(asked[last:])]):
        standalone = resolve_by_rule(clause, [(part, "") for part in parts])
        parts.append(standalone[:1].upper() + standalone[1:])
    if len(parts) > 1:
        parts = [part.rstrip("?？.; ") + "?" for part in parts]
    elif _COMPARISON.search(question) and len(names) == 2:
        parts = [_one_side(question, name, names) for name in names]
    return Plan(
        primary_question=question,
        search_type="local" if route(question) == "entity" else "global",
        entities_of_interest=names,
        sub_questions=parts or [question],
    )


def plan_without_model(question: str, settings: Settings) -> Plan:
    return plan_by_rule(question)


def _one_side(question: str, name: str, names: list[str]) -> str:
    """What a comparison asks of one of its two names."""
    rest = _COMPARISON.sub("", question.replace(names[0], "").replace(names[1], ""))
    aspects = " ".join(word for word in re.findall(r"[\w-]+", rest) if terms(word))
    return f"What about {name}'s {aspects}?" if aspects else f"What is {name}?"


def still_missing(plan: Plan, results: Sequence[SearchResult]) -> list[str]:
    """Searches for the names and words of the plan that the documents hold but no result brought."""
    found = {
        term
        for result in results
        for passage in result.sources
        for term in terms(f"{passage.title} {passage.text}")
    }
    absent = {term for result in results for term in result.context.unknown_terms}
    absent.update(term for result in results for name in result.context.unknown_names for term in terms(name))
    settled = found | absent
    searches = [name for name in plan.entities_of_interest if not settled.issuperset(terms(name))]
    for question in plan.sub_questions:
        if words := [word for word in re.findall(r"\w+", question) if not settled.issuperset(terms(word))]:
            searches.append(" ".join(dict.fromkeys([*names_in(question)[:1], *words])))
    tried = {result.query for result in results}
    return [search for search in dict.fromkeys(searches) if search not in tried][:MAX_SUB_QUESTIONS]

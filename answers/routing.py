"""Whether a question asks about particular things, about the documents as a whole, or both."""

import re
from typing import Literal

from .questions import clauses
from .vocabulary import names_in

Route = Literal["entity", "themes", "both"]


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_CORPUS = r"documents?|docs|files|notes|corpus|collection|folder|data ?set|archive|material|sources|texts"
_WHOLE = r"company|organi[sz]ation|business|firm|institution"
_KINDS = (
    r"topics|subjects|ideas|issues|problems|challenges|risks|concerns|priorities|goals|strategies|"
    r"initiatives|technologies|values|lessons|insights|views|opinions|perspectives|attitudes|approaches|"
    r"factors|areas|practices|principles|strengths|weaknesses|opportunities|tensions|arguments"
)

# Only a survey of many passages answers these, whatever the question names.
_SURVEY = _cue(
    r"themes|(?:main|central|common|overall|key|major) theme|trends?|patterns|recurr\w+|overarching|"
    r"takeaways|big(?:ger)? picture|in general|generally|as a whole|on the whole|at a high level|"
    r"high-level|broad(?:ly|er)|wider|landscape|consensus|commonly|frequently|repeatedly|typically|"
    r"most (?:often|common|frequent|discussed|mentioned)|(?:keeps?|kept) (?:com|go|happen)\w+|tend to|"
    r"again and again|over time|over the years|throughout|gist|tl;?dr|"
    rf"across (?:all|the|these|different|various|our|its|every|\w+s)|(?:these|all the|all of the) (?:{_CORPUS})|"
    rf"(?:{_CORPUS}|this|it all) (?:\w+ )?(?:about|cover)(?=\W*$)|"
    r"(?:organi[sz]ational|overall|management|corporate) (?:structure|strategy|culture|direction|picture)|"
    rf"(?:main|major|key|biggest|common|core|top|principal|chief|important) (?:\w+ )?(?:{_KINDS}|projects|points|events)"
)
# These ask for breadth too, unless the question is about one named thing.
_BREADTH = _cue(
    rf"summar\w+|overview|overall|outline|culture|strategy|structured?|organi[sz]ed|evolved?|{_KINDS}|"
    rf"(?:kinds|types|sorts) of|various|(?:the|this|our) (?:{_WHOLE}|{_CORPUS})|everything|"
    r"(?:how|what|why|where) do (?!i\b|you\b|we\b)(?:the )?(?:\w+ )?(?:\w+s|people)|in what ways"
)
_INVENTORY = _cue(rf"(?:what|which) (?:\w+ )?(?:{_KINDS}) (?:do|does|did|are|is|has|have)")
_ONE_FACT = re.compile(
    r"^\W*(?:(?:in|on|at|by|to|for|from|since) )?(?:who|whom|whose|when|where (?:is|was|did|does)|"
    r"how (?:many|much|long|old|far|big|large)|(?:what|which) (?:year|date|day|time))\b",
    re.IGNORECASE,
)
_PLACE_IN_WHOLE = _cue(
    r"fits? (?:in|into|with|within)|relates? to|reflects?|contributes? to|compares? (?:to|with)|role"
)


def route(question: str) -> Route:
    """Choose the search by the question's wording. A question with no sign of breadth is `entity`."""
    kinds = {_route_clause(clause) for clause in clauses(question)}
    return kinds.pop() if len(kinds) == 1 else "both"


def _route_clause(clause: str) -> Route:
    if _ONE_FACT.match(clause):
        return "entity"
    named = bool(names_in(clause))
    if _SURVEY.search(clause):
        placed = _PLACE_IN_WHOLE.search(clause)
        return "both" if placed and names_in(clause[: placed.start()]) else "themes"
    if _INVENTORY.search(clause) or (_BREADTH.search(clause) and not named):
        return "themes"
    return "entity"

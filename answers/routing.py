"""Whether a question asks about particular things, about the documents as a whole, or both."""

import re
from functools import lru_cache
from typing import Literal

from ..language.terms import terms, words
from ..models.embedding import embed
from ..settings import Settings
from .questions import clauses
from .vocabulary import names_in
from .weights import Signals, log_odds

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

# As a rule, only a survey of many passages answers these, whatever the question names.
_SURVEY = _cue(
    r"themes|(?:main|central|common|overall|key|major) theme|trends?|patterns|recur\w*|overarching|"
    r"takeaways|big(?:ger)? picture|in general|generally|as a whole|on the whole|high[- ]level|"
    r"broad(?:ly|er)|wider|landscape|consensus|in a nutshell|catch me up|up to speed|gist|tl;?dr|"
    r"most (?:often|frequent\w*|discussed|mentioned)|keeps? (?:com|go|happen)\w+|tend to|again and again|"
    r"over time|over the years|across (?:all|the|these|different|various|our|its|every|\w+s)|"
    rf"(?:these|all the|all of the) (?:{_CORPUS})|"
    rf"(?:{_CORPUS}|this|it all) (?:\w+ )?(?:about|cover)(?=\W*$)|"
    r"(?:organi[sz]ational|overall|corporate) (?:structure|strategy|culture|direction|picture|approach)|"
    r"(?:main|major|key|biggest|common|core|top|principal|chief|important) (?:\w+ )?"
    rf"(?:{_KINDS}|projects|points|events)|"
    rf"(?:what|which) (?:\w+ )?(?:{_KINDS}) (?:do|does|did|are|is|has|have)"
)
# These ask for breadth too, unless the question is about one named thing.
_BREADTH = _cue(
    rf"summar\w+|overview|overall|outline|culture|strategy|structured?|organi[sz]ed|evol\w+|{_KINDS}|"
    rf"(?:kinds|types|sorts|examples) of|various|(?:the|this|our) (?:{_WHOLE}|{_CORPUS})|everything|"
    r"broad|commonly|frequently|repeatedly|typically|throughout|most(?=\W*$)|most common|in what ways|"
    r"discuss\w*|mentioned|conversations|talk about|what are some|in common|runs? through|"
    r"(?:^|how |often |what |why |where )do (?!i\b|you\b|we\b)(?:the )?(?:\w+ )?(?:\w+s|people)"
)
_FRAMING = _cue(
    r"hi|hello|hey|please|kindly|thanks?|tell|give|show|list|name|describe|explain|remind|know|learn|"
    r"(?:any )?(?:idea|clue)|come up|"
    r"main|major|key|important|interesting|things?|stuff|anything|something|say|said"
)
_ONE_FACT = re.compile(
    r"^\W*(?:(?:in|on|at|by|to|for|from|since) )?(?:who|whom|whose|when|where (?:was|did)|what about|"
    r"how (?:many|much|long|old|far|big|large)|(?:what|which) (?:year|date|day|time))\b",
    re.IGNORECASE,
)
_PLACE_IN_WHOLE = _cue(
    r"fits? (?:in|into|with|within)|relates? to|reflects?|illustrates?|contributes? to|compares?|plays? in|"
    r"in the context of|(?:typical|representative) of"
)
# An embedding has no word order, so a question's grammar is given apart.
_FORMS = [
    re.compile(rf"^\W*(?:{form})", re.IGNORECASE)
    for form in (
        r"(?:what|which)(?: is|['’]?s| was) (?:the|our|an?) (?:\w+ )?\w+[^s\W](?: (?:of|for|on|in)\b.*)?\W*$",
        r"how (?:do|can|should) (?:i|you)\b",
        r"(?:is|are|do|does|did|can|has|should|was|were)\b",
        r"which\b",
        r"how (?:is|are|has|have|does|well|\w+ (?:is|are))\b",
        r"(?:where|why)\b",
        r"(?:list|name|show|find|define)\b",
        r"\b.*\b(?:all|every|whole|each other|one another|these|here)\b",
    )
]
_PLURAL = re.compile(r"\w\w[^siu]s$|^(?:people|children|women|men)$")
# Beside signals of 0 or 1, a unit vector's 256 small parts would bear too much of the fit's penalty.
_MEANING_SCALE = 2.0


def route(question: str, settings: Settings | None = None) -> Route:
    """Choose the search by the question's wording. Each clause is judged by itself."""
    first, *others = clauses(question)
    kinds = {_route_clause(first)}
    # A part that only points back ("and how do they cope?") is as broad as the one before.
    kinds.update(_route_clause(clause) for clause in others if not re.search(r"\b(?:they|them)\b", clause))
    return kinds.pop() if len(kinds) == 1 else "both"


@lru_cache(maxsize=256)
def _route_clause(clause: str) -> Route:
    if _ONE_FACT.match(clause) or log_odds("routing", breadth_signals(clause)) <= 0:
        return "entity"
    placed = _PLACE_IN_WHOLE.search(clause)
    return "both" if placed and names_in(clause[: placed.start()]) else "themes"


def breadth_signals(clause: str) -> Signals:
    """What speaks for or against a broad question. The embedding carries words that no cue lists."""
    # A short acronym, such as AI or HR, is more often a field than a thing.
    names = [name for name in names_in(clause) if len(name) > 2]
    named = set(words(" ".join(names)))
    said = [word for word in words(clause) if word not in named]
    plurals = [word for word in said if _PLURAL.search(word) and terms(word)]
    is_broad = bool(_BREADTH.search(clause))
    return {
        "base": 1.0,
        "survey": bool(_SURVEY.search(clause)),
        "survey_of_a_name": bool(_SURVEY.search(clause) and names),
        "breadth": is_broad and not names,
        "breadth_of_a_name": is_broad and bool(names),
        "names": min(len(names), 2),
        "figure": any(map(str.isdigit, clause)),
        "plurals": min(len(plurals), 2),
        "past": not {"did", "was", "were"}.isdisjoint(said),
        "form": [bool(form.search(clause)) for form in _FORMS],
        "meaning": _MEANING_SCALE * embed([" ".join(filter(str.isascii, said))])[0],
    }


def without_framing(question: str) -> str:
    """The question without its courtesies and the words that only ask for breadth."""
    return _FRAMING.sub(" ", _BREADTH.sub(" ", _SURVEY.sub(" ", re.sub(r"['’]s\b", "", question))))

"""What a name stands for, judged by its own words and by the words around it."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from importlib.resources import files

from .names import HONORIFICS
from .terms import words


class EntityType(IntEnum):
    """The first four after CONCEPT are GraphRAG's own."""

    CONCEPT = 0
    PERSON = 1
    ORGANIZATION = 2
    GEO = 3
    EVENT = 4
    PROJECT = 5
    PRODUCT = 6
    WORK = 7
    ROLE = 8


# A type and how much it counts when the mentions of a name disagree.
Vote = tuple[EntityType, int]
NO_VOTE: Vote = (EntityType.CONCEPT, 0)

_DEFINITION = re.compile(
    r"[\"”*_ ]{0,4}(?:\([^()]{0,160}\) ?)?(?:,? (?:is|was|are|were) |(?<= )(?:is|was) )"
    r"(?:an?|the|our|his|her|its|their) "
    r"([^,.;:()]{1,90}?)(?=[,.;:()]|$| (?:of|in|on|at|by|for|from|to|with|that|which|who|and|\w{3,}ed) )"
)
_LIFE = re.compile(r" ?\((?:[^()]{0,60}[ ;])?(?:born |née |\d{3,4} ?[–-] ?[^()]{0,20}\d{3,4} ?\))")
_AFTER = re.compile(
    r"(?P<PERSON>,? (?:who|said|says|wrote|married|died|was born|graduated|studied|reports to)"
    r"| (?:(?:heads|leads|chairs|manages|headed|chaired) (?:the|our|Project)|asked|replied|objected))\b"
    r"|(?P<ORGANIZATION> (?:team|department|division|manufactures|sells|employs)\b"
    r"| (?:makes|builds|supplies) (?:[a-z]+ )?[a-z]{3,}s\b)"
)
_TRADES = ("ologist", "ician", "onist", "rist", "woman", "sman", "grapher")
_BEFORE = re.compile(
    r"\b(?:(?P<GEO>(?:born|based|located|died|lives|lived|offices?) (?:in|near)"
    r"|(?:city|town|village|port|island) of)"
    r"|(?P<PERSON>(?:directed|written|founded|managed) by|married|starring)"
    r"|(?P<ORGANIZATION>works? at|worked at|joined|acquired|employed by)"
    r"|(?P<PRODUCT>using|built on|built with|runs on|written in|powered by)) $"
)


def type_in_context(sentence: str, start: int, end: int) -> Vote:
    """The type of the name at this place in the sentence."""
    if _LIFE.match(sentence, end):
        return EntityType.PERSON, 8
    definition = _DEFINITION.match(sentence, end) if start < 6 else None
    if definition and (kind := type_of_noun(definition[1])):
        return kind, 8
    vote = type_of_name(sentence[start:end])
    if vote != NO_VOTE:
        return vote
    cue = _AFTER.match(sentence, end) or _BEFORE.search(sentence, max(0, start - 16), start)
    return (EntityType[cue.lastgroup], 1) if cue and cue.lastgroup else NO_VOTE


@lru_cache(maxsize=1 << 16)
def type_of_name(name: str) -> Vote:
    parts = words(name)
    if not parts:
        return NO_VOTE
    if parts[0] in HONORIFICS and len(parts) > 1:
        return EntityType.PERSON, 4
    known = _type_words()
    if kind := known["whole"].get("_".join(parts)):
        return kind, 4
    first = known["first"].get(parts[0])
    head = known["head"].get(parts[parts.index("of", 1) - 1] if "of" in parts[1:] else parts[-1])
    # "Ada Park" is a person, while "Ada King Park" and "Edward University" are not.
    if first is EntityType.PERSON and head is EntityType.GEO and len(parts) == 2:
        return first, 2
    if first is EntityType.PRODUCT and head is not EntityType.ROLE:
        return first, 2
    if head and head is not EntityType.PERSON and (len(parts) > 1 or head is EntityType.ROLE):
        return head, 2
    return (first, 2) if first and (len(parts) > 1 or first is EntityType.PERSON) else NO_VOTE


def type_of_noun(phrase: str) -> EntityType | None:
    """The type of whatever a phrase such as "French film director" is said of."""
    noun = "".join(words(phrase)[-1:])
    kind = _type_words()["head"].get(noun, EntityType.PERSON if noun.endswith(_TRADES) else None)
    return EntityType.PERSON if kind is EntityType.ROLE else kind


@cache
def _type_words() -> dict[str, dict[str, EntityType]]:
    text = files(__package__).joinpath("type_words.txt").read_text(encoding="utf-8")
    known: dict[str, dict[str, EntityType]] = {}
    for kind, place, listed in re.findall(r"^\[(\w+) (\w+)\]([^\[]*)", text, re.MULTILINE):
        known.setdefault(place, {}).update(dict.fromkeys(listed.split(), EntityType[kind]))
    return known

"""The names that one passage offers. Which of them are entities is decided over the whole corpus."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...language.entity_types import NO_VOTE, EntityType, Vote, type_in_context, type_of_name
from ...language.names import JOINERS, opens_sentence
from ...language.terms import is_unspaced
from ...models.encoders.vocabulary import is_ordinary

MAX_NAME_CHARS = 100
_SHOUTED_WORDS = 6
_PRONOUN = re.compile(r"(?:He|She|His|Her) ")
_MAY_BE_PERSON = (EntityType.CONCEPT, EntityType.PERSON)
_ACRONYM = re.compile(r"[*_]{0,2} ?\(([A-Z]{2,8})\)")
_COMPANY_ENDINGS = frozenset({"Corporation", "Group", "Holdings", "Limited"})
_LABEL_END = re.compile(r"[*_ ]{0,3}[:\d]")
_BARE = re.compile(r"[\W\d_]*(?:The )?[\W_]*")
_VERB = re.compile(r"[*_]{0,2}(?:['’]s| is| was| has| had) ")


class Candidate(NamedTuple):
    spelling: str
    vote: Vote = NO_VOTE
    # Its capitals cannot be put down to a heading, a label or the start of a sentence.
    sure: bool = False
    about: float = 0.0
    alias_of: str = ""
    uses: int = 0  # 1 where the text uses it, and 0 for a name that is only inferred.
    inside: bool = False  # In mid-sentence.
    alone: bool = False  # As the whole sentence.


def sentence_candidates(
    sentence: str, spans: list[tuple[int, int]], heading: bool, following: str
) -> Iterator[Candidate]:
    """`following` is the next sentence, whose "He" or "She" shows that this one opens with a person."""
    if sentence.isupper() and sentence.count(" ") >= _SHOUTED_WORDS:
        return
    for start, end in spans:
        name = sentence[start:end]
        if len(name) > MAX_NAME_CHARS:
            continue
        if "_" in name:
            # An identifier that only ever labels a value is a table's column.
            is_used = not sentence.startswith((":", '":'), end)
            yield Candidate(name, sure=is_used, uses=1, inside=is_used)
            continue
        vote = type_in_context(sentence, start, end)
        if not start and " " in name and vote[0] in _MAY_BE_PERSON and _PRONOUN.match(following):
            vote = EntityType.PERSON, 3
        opens = opens_sentence(sentence, start) and not is_unspaced(name)
        if holder := _after_role(name):
            name, vote, opens = holder, (EntityType.PERSON, 4), False
        elif opens and not heading and (rest := _after_verb(name, vote)):
            yield Candidate(name, vote)
            name, vote, opens = rest, type_of_name(rest), False
        if vote == NO_VOTE and _reads_as_place(sentence, start, end):
            vote = EntityType.GEO, 1
        sure = _is_sure(name, vote[0], sentence[end : end + 8], opens, heading)
        is_label = sentence.endswith("; ", 0, start) and sentence.startswith(":", end)
        inside = not (opens or heading or is_label)
        role, of, holder = name.partition(" of ")
        if of and type_of_name(role)[0] is EntityType.ROLE and not role.endswith(("President", "Minister")):
            yield Candidate(role, type_of_name(role), sure, uses=1, inside=inside)
            yield Candidate(holder, type_of_name(holder), sure, uses=1, inside=True)
            continue
        acronym = _ACRONYM.match(sentence, end)
        if acronym and acronym[1] == "".join(word[0] for word in name.split() if word not in JOINERS):
            yield Candidate(acronym[1], sure=True, alias_of=name)
            sure = True
        short, _, last = name.rpartition(" ")
        if short and last in _COMPANY_ENDINGS and not is_ordinary(short.partition(" ")[0]):
            yield Candidate(short, alias_of=name)
        alone = (
            len(spans) == 1 and " " not in name and bool(_BARE.fullmatch(sentence[:start] + sentence[end:]))
        )
        yield Candidate(name, vote, sure, uses=1, inside=inside, alone=alone)


def _after_role(name: str) -> str:
    """The person in "CEO Ada King", if it is one."""
    role, *person = name.rsplit(" ", 2)
    if len(person) < 2 or type_of_name(role)[0] is not EntityType.ROLE or " of " in role:
        return ""
    holder = " ".join(person)
    return holder if type_of_name(holder)[0] is EntityType.PERSON else ""


def _after_verb(name: str, vote: Vote) -> str:
    """The real name in an opening such as "Mentors Ada King" or "Leading Project Nova", if it is one."""
    first, _, rest = name.partition(" ")
    if " " not in rest or not rest[0].isupper() or vote[0] is EntityType.PERSON:
        return ""
    is_verb = first.endswith(("ed", "ing")) and vote == NO_VOTE
    return rest if is_verb or type_of_name(rest)[0] in (EntityType.PERSON, EntityType.PROJECT) else ""


def _reads_as_place(sentence: str, start: int, end: int) -> bool:
    """Whether a word that English does not otherwise use is said as in "a yard in Oban."."""
    name = sentence[start:end]
    placed = sentence.endswith(" in ", 0, start) and sentence.startswith((".", ","), end)
    return placed and name.isalpha() and name.istitle() and not is_ordinary(name)


def _is_sure(name: str, kind: EntityType, after: str, opens: bool, heading: bool) -> bool:
    first, _, rest = name.partition(" ")
    if not rest and name.partition("-")[2].islower():  # "Real-time", "AI-powered"
        return False
    if kind is EntityType.PERSON or _has_inner_capital(name if heading else first):
        return True
    if heading:
        return kind in (EntityType.ORGANIZATION, EntityType.GEO) and not is_ordinary(first)
    if not is_ordinary(first):
        # One unknown word at the start of a sentence may be a verb that English has no single token for.
        return not opens or bool(rest) or kind is not EntityType.CONCEPT or bool(_VERB.match(after))
    if opens:
        return bool(rest and _VERB.match(after)) or kind is EntityType.GEO
    return bool(rest) or not _LABEL_END.match(after)


def _has_inner_capital(name: str) -> bool:
    return " " not in name and "-" not in name and not name[1:].islower()

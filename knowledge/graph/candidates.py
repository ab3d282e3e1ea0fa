"""The names that one passage offers. Which of them are entities is decided over the whole corpus."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...language.entity_types import NO_VOTE, EntityType, Vote, type_in_context, type_of_name, type_of_noun
from ...language.names import HONORIFICS, JOINERS, name_spans, opens_sentence
from ...language.terms import STOP_WORDS, is_unspaced, terms, words
from ...models.embedding import word_pieces

# How surely a passage is about a name.
TITLE, OPENING, OUTER_TITLE, PART_OF_TITLE, FIRST_NAME = 1.0, 1.0, 0.5, 0.7, 0.4

_MAX_NAME_CHARS = 100
_MAX_SUBJECT_WORDS = 10
_OPENING = re.compile(
    r"[\"“*_ ]{0,3}(?P<name>[^(\"“”*|:;\n]{2,90}?)[\"”*_]{0,2}"
    r"(?: ?\(|, [a-z]|,? (?:is|was|are|were|refers to) |(?<=[\"”]) |[是は（])"
)
_QUALIFIER = re.compile(r" ?[(（]([^()（）]{1,80})[)）]$")
_SUBTITLE = re.compile(r" [-–—|] |: |, ")
_NUMBERING = re.compile(r"^\d{1,2}(?:\.\d{1,2}){0,3}[.)] |^\d{1,2}(?:\.\d{1,2}){1,3} ")
_ACRONYM = re.compile(r"[*_]{0,2} ?\(([A-Z]{2,8})\)")
_COMPANY_ENDINGS = frozenset({"Corporation", "Group", "Holdings", "Limited"})
_LABEL_END = re.compile(r"[*_ ]{0,3}[:\d]")
_VERB = re.compile(r"[*_]{0,2}(?:['’]s| is| was| has| had) ")


class Candidate(NamedTuple):
    spelling: str
    vote: Vote = NO_VOTE
    # Its capitals cannot be put down to a heading, a label or the start of a sentence.
    sure: bool = False
    about: float = 0.0
    alias_of: str = ""


def sentence_candidates(sentence: str, spans: list[tuple[int, int]], heading: bool) -> Iterator[Candidate]:
    for start, end in spans:
        name = sentence[start:end]
        if len(name) > _MAX_NAME_CHARS:
            continue
        vote = type_in_context(sentence, start, end)
        opens = opens_sentence(sentence, start) and not is_unspaced(name)
        if opens and not heading and (rest := _after_verb(name, vote)):
            yield Candidate(name, vote)
            name, vote, opens = rest, type_of_name(rest), False
        sure = _is_sure(name, vote[0], sentence[end : end + 8], opens, heading)
        role, of, holder = name.partition(" of ")
        if of and type_of_name(role)[0] is EntityType.ROLE and not role.endswith(("President", "Minister")):
            yield Candidate(role, type_of_name(role), sure)
            yield Candidate(holder, type_of_name(holder), sure)
            continue
        acronym = _ACRONYM.match(sentence, end)
        if acronym and acronym[1] == "".join(word[0] for word in name.split() if word not in JOINERS):
            yield Candidate(acronym[1], sure=True, alias_of=name)
            sure = True
        short, _, last = name.rpartition(" ")
        if short and last in _COMPANY_ENDINGS and not _is_ordinary(short.partition(" ")[0]):
            yield Candidate(short, alias_of=name)
        yield Candidate(name, vote, sure)


def _after_verb(name: str, vote: Vote) -> str:
    """The real name in an opening such as "Mentors Ada King" or "Leading Project Nova", if it is one."""
    first, _, rest = name.partition(" ")
    if " " not in rest or not rest[0].isupper() or vote[0] is EntityType.PERSON:
        return ""
    is_verb = first.endswith(("ed", "ing")) and vote == NO_VOTE
    return rest if is_verb or type_of_name(rest)[0] in (EntityType.PERSON, EntityType.PROJECT) else ""


def _is_sure(name: str, kind: EntityType, after: str, opens: bool, heading: bool) -> bool:
    first, _, rest = name.partition(" ")
    if not rest and name.partition("-")[2].islower():  # "Real-time", "AI-powered"
        return False
    if kind is EntityType.PERSON or _has_inner_capital(name if heading else first):
        return True
    if heading:
        return kind in (EntityType.ORGANIZATION, EntityType.GEO) and not _is_ordinary(first)
    if not _is_ordinary(first):
        # One unknown word at the start of a sentence may be a verb that English has no single token for.
        return not opens or bool(rest) or kind is not EntityType.CONCEPT or bool(_VERB.match(after))
    if opens:
        return bool(rest and _VERB.match(after)) or kind is EntityType.GEO
    return bool(rest) or not _LABEL_END.match(after)


def subject_candidates(title: str, opening: str) -> Iterator[Candidate]:
    """What a passage is about, by its title and headings and by its first sentence of prose."""
    headings = [_NUMBERING.sub("", heading.strip("*_ ")) for heading in title.split(" > ") if heading.strip()]
    for depth, heading in enumerate(reversed(headings)):
        yield from _title_candidates(heading, OUTER_TITLE if depth else TITLE)
    subject = _opening_subject(opening)
    if subject is not None:
        name, vote = subject
        known_as = _QUALIFIER.sub("", headings[-1]) if headings else ""
        if _is_fuller_name(name, known_as, vote):
            yield Candidate(name, vote, True, OPENING, alias_of=known_as)
        else:
            yield Candidate(name, vote, not headings, PART_OF_TITLE if headings else OPENING)
        parts = [part for part in name.split() if part.rstrip(".").lower() not in HONORIFICS]
        if vote[0] is EntityType.PERSON and len(parts) > 2 and all(part[0].isupper() for part in parts):
            yield Candidate(f"{parts[0]} {parts[-1]}", about=PART_OF_TITLE)
        elif ", " in name:
            yield Candidate(name.partition(", ")[0], about=PART_OF_TITLE)
    elif not headings:
        for start, end in name_spans(opening)[:1]:
            yield Candidate(opening[start:end], about=FIRST_NAME)


def _title_candidates(heading: str, about: float) -> Iterator[Candidate]:
    qualifier = _QUALIFIER.search(heading)
    name = heading[: qualifier.start()] if qualifier else heading
    kind = type_of_noun(qualifier[1]) if qualifier else None
    if len(name) <= _MAX_NAME_CHARS:
        yield Candidate(name, (kind, 8) if kind else type_of_name(name), about=about)
    short, *subtitles = _SUBTITLE.split(name, maxsplit=1)
    if subtitles and len(short) <= _MAX_NAME_CHARS:
        # What follows a dash describes the name; what follows a comma or colon tells it from its namesakes.
        described = name[len(short)] == " "
        yield Candidate(short, type_of_name(short), about=about * (1 if described else PART_OF_TITLE))


def _opening_subject(sentence: str) -> tuple[str, Vote] | None:
    """The name in an opening such as "Ada King (born 1815) was a ..."."""
    match = _OPENING.match(_without_nickname(sentence))
    if match is None:
        return None
    name = match["name"].strip(" ,")
    parts = name.split()
    if not parts or all(word in STOP_WORDS for word in words(name)):
        return None
    ordinary = sum(part[0].islower() and part not in STOP_WORDS and part not in JOINERS for part in parts)
    if is_unspaced(name):
        named = len(name) <= 15 and name.isalnum()
    elif parts[0].lower() in STOP_WORDS and parts[0].lower() not in ("the", "a", "an"):
        # "In the Heat of the Night is ...", but not "In 1950, Paris was ..."
        named = not ordinary and parts[-1][0].isupper() and "," not in name
    else:
        named = not ordinary or ordinary == 1 < len(parts) - 1 or match[0].endswith("(")
    if not named or len(parts) > _MAX_SUBJECT_WORDS or not name[0].isalnum():
        return None
    return name, type_in_context(match.string, *match.span("name"))


def _without_nickname(sentence: str) -> str:
    return re.sub(r'(?<=[a-z.]) ?["“] ?[A-Z][\w .]{1,20}["”](?= [A-Z])', "", sentence[:400], count=1)


def _is_fuller_name(name: str, title: str, vote: Vote) -> bool:
    """Whether "Augusta Ada King" is the person that a passage titled "Ada King" is about."""
    full, short = words(name), words(title)
    return vote[0] is EntityType.PERSON and len(short) > 1 and short[-1] in full[1:] and "," not in title


def _has_inner_capital(name: str) -> bool:
    return " " not in name and "-" not in name and not name[1:].islower()


@lru_cache(maxsize=1 << 16)
def _is_ordinary(word: str) -> bool:
    """Whether English uses the word without a capital."""
    word = word.lower().partition("-")[0]
    if len(word) > 5 and word.endswith(("ed", "ing", "ly", "tion", "ity", "ment")):
        return True
    stem = "".join(terms(word)[:1])
    return any(len(word_pieces(form)) == 1 for form in (word, stem, f"{stem}e") if len(form) > 2)

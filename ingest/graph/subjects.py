"""What a passage is about, by its title and headings and by its first sentence of prose."""

import re
from collections.abc import Iterator

from ...language.names import HONORIFICS, JOINERS, name_spans
from ...language.terms import STOP_WORDS, is_unspaced, words
from ...models.encoders.vocabulary import is_ordinary
from .candidates import MAX_NAME_CHARS, Candidate

# How surely a passage is about a name.
TITLE, OPENING, OUTER_TITLE, PART_OF_TITLE, FIRST_NAME = 1.0, 1.0, 0.5, 0.7, 0.4

_MAX_SUBJECT_WORDS = 10
_OPENING_CHARS = 400
_OPENING = re.compile(
    r"[\"“*_ ]{0,3}(?P<name>[^(\"“”*|:;\n]{2,90}?)[\"”*_]{0,2}"
    r"(?: ?\(|, [a-z]|,? (?:is|was|are|were|refers to) |(?<=[\"”]) |[是は（])"
)
_NICKNAME = re.compile(r'(?<=[a-z.]) ?["“] ?([A-Z][\w .]{1,20})["”](?= [A-Z])')
_HONOURS = re.compile(r"(?<=[a-z])(?:,? (?![IVX]+\b)[A-Z]{2,5})+$")
_KNOWN_AS = re.compile(
    r"\b(?:known|credited|referred to)(?: \w+ly)? (?:as|(?:by|under) \w+ (?:\w+ )?name,?)[ \"“]+(?:the )?"
)
_LIFE = re.compile(r" ?\((?:[^()]{0,60}[ ;])?(?:born |née |\d{3,4} ?[–-] ?[^()]{0,20}\d{3,4} ?\))")
_QUALIFIER = re.compile(r" ?[(（]([^()（）]{1,80})[)）]$")
_SUBTITLE = re.compile(r" [-–—|] |: |, ")
_NUMBERING = re.compile(r"^\d{1,2}(?:\.\d{1,2}){0,3}[.)] |^\d{1,2}(?:\.\d{1,2}){1,3} ")


def subject_candidates(title: str, opening: str) -> Iterator[Candidate]:
    headings = [_NUMBERING.sub("", heading.strip("*_ ")) for heading in title.split(" > ") if heading.strip()]
    for depth, heading in enumerate(reversed(headings)):
        yield from _title_candidates(heading, OUTER_TITLE if depth else TITLE)
    opening = opening[:_OPENING_CHARS]
    subject = _opening_subject(_NICKNAME.sub("", opening, count=1))
    if subject is None:
        if not headings:
            yield from (
                Candidate(opening[slice(*span)], about=FIRST_NAME) for span in name_spans(opening)[:1]
            )
        return
    name, is_personal = subject
    known_as = _QUALIFIER.sub("", headings[-1]) if headings else ""
    if is_personal and _is_fuller_name(name, known_as):
        yield Candidate(name, True, OPENING, alias_of=known_as)
    else:
        yield Candidate(name, not headings, PART_OF_TITLE if headings else OPENING)
    yield from (Candidate(other, about=PART_OF_TITLE) for other in _other_names(name, is_personal, opening))


def _title_candidates(heading: str, about: float) -> Iterator[Candidate]:
    qualifier = _QUALIFIER.search(heading)
    name = heading[: qualifier.start()] if qualifier else heading
    short, *subtitles = _SUBTITLE.split(name, maxsplit=1)
    # What follows a dash describes the name; what follows a comma or colon tells it from its namesakes.
    described = bool(subtitles) and name[len(short)] == " "
    if len(name) <= MAX_NAME_CHARS:
        yield Candidate(name, about=about)
    if subtitles and len(short) <= MAX_NAME_CHARS:
        yield Candidate(short, about=about * (1 if described else PART_OF_TITLE))


def _opening_subject(sentence: str) -> tuple[str, bool] | None:
    """The name in an opening such as "Ada King (born 1815) was a ...", and whether it is like a person's."""
    match = _OPENING.match(sentence)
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
        named = not ordinary and parts[-1][0].isupper() and "," not in match[0]
    else:
        named = not ordinary or ordinary == 1 < len(parts) - 1 or match[0].endswith("(")
    if not named or len(parts) > _MAX_SUBJECT_WORDS or not name[0].isalnum():
        return None
    bare = _HONOURS.sub("", name)
    is_personal = bool(_LIFE.match(match.string, match.end("name"))) or _has_personal_form(bare)
    return bare if is_personal else name, is_personal


def _has_personal_form(name: str) -> bool:
    parts = name.partition(", ")[0].split()
    is_plain = len(parts) > 1 and all(part[0].isupper() for part in parts) and parts[0] != "The"
    return is_plain and not is_ordinary(parts[-1])


def _other_names(name: str, is_personal: bool, opening: str) -> Iterator[str]:
    """What other passages may call the subject of this opening."""
    main, comma, _ = name.partition(", ")
    if comma:
        yield main
    if " or " in main:
        yield from main.split(" or ")
    elif is_personal:
        nickname = _NICKNAME.search(opening)
        yield from _everyday_names(main, nickname[1] if nickname else "")
    if known := _KNOWN_AS.search(opening):
        rest = opening[known.end() :]
        yield from (rest[:end] for start, end in name_spans(rest)[:1] if not start)


def _everyday_names(name: str, nickname: str) -> Iterator[str]:
    """ "Augusta Ada King" is also "Augusta King", "Ada King" and "Augusta A. King"."""
    parts = [part for part in name.split() if part.rstrip(".").lower() not in HONORIFICS | {"jr", "sr"}]
    if len(parts) < 2 or not all(part[0].isupper() for part in parts):
        return
    *given, surname = parts
    yield from (f"{first} {surname}" for first in [*given, nickname] if len(first) > 2 and [first] != given)
    if len(given) == 2:
        yield f"{given[0]} {given[1][0]}. {surname}"


def _is_fuller_name(name: str, title: str) -> bool:
    """Whether "Augusta Ada King" is the person that a passage titled "Ada King" is about."""
    full, short = words(name), words(title)
    return len(short) > 1 and short[-1] in full[1:] and "," not in title

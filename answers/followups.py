"""Turning a follow-up into a question that stands alone, by rule."""

import re
from collections.abc import Sequence

from ..language.terms import terms
from .markers import MARKER
from .questions import ASKING
from .vocabulary import names_in

_OPENER = re.compile(r"^\W*(?:(?:and|but|also|so|then|ok|okay|thanks)\b\W*)+", re.IGNORECASE)
_WHAT_ABOUT = re.compile(r"^(?:what|how) about\b\s*", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:(?P<person>he|she|him|his|her)|(?P<thing>its?|they|them|their)|"
    r"(?P<pointer>(?:that|this|those|these)(?: ones?)?(?=\W*$| (?:cost|mean|happen|take|work|go|start|end)\b)))\b"
)
_POINTS_BACK = re.compile(
    r"\b(?:else|the (?:same|former|latter|other)|there\W*$|then\W*$|tell me more|more detail|elaborate|"
    r"(?:is|was|are|were|did|does|do|of|in|on|for|about|to|with) (?:that|this|those|these))",
    re.IGNORECASE,
)
_EMPTY_IT = re.compile(
    r"\b(?:is|was) it (?:possible|true|safe|ok|okay|necessary|allowed)\b|\bit takes? to\b", re.IGNORECASE
)
_ABOUT_THE_CORPUS = re.compile(
    r"\b(?:this|these) (?:documents?|docs|files|notes|folder|corpus)\b", re.IGNORECASE
)
_ASKS_WHO = re.compile(r"\bwho(?:m|se)?\b(?! (?:is|was) (?-i:[A-Z]))", re.IGNORECASE)
_AFTER_OBJECT = re.compile(r"\W*$|\s+(?:to|in|on|at|for|with|from|and|a|the)\b")
_PERSONAL_NAME = re.compile(r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d]+(?:[ '’-][^\W\d]+){1,3}")
_HEADING = re.compile(r"\*\*[^*\n]+\*\*[:\n]|^#.*|^_.*_$|^- [^:\n]{1,40}:", re.MULTILINE)


def is_follow_up(question: str) -> bool:
    """Whether the question leans on an earlier turn."""
    text = _ABOUT_THE_CORPUS.sub("documents", _EMPTY_IT.sub("", question.strip()))
    rest = _OPENER.sub("", text)
    if _WHAT_ABOUT.match(rest) or _dangling_pronoun(rest):
        return True
    if rest != text and not re.match(rf"(?:{ASKING})\b", rest, re.IGNORECASE):
        return len(rest.split()) <= 4
    return not names_in(rest) and (rest != text or not terms(rest) or bool(_POINTS_BACK.search(rest)))


def resolve_by_rule(question: str, earlier: Sequence[tuple[str, str]]) -> str:
    """The question with its subject filled in. `earlier` holds (standalone question, answer), oldest first."""
    if not earlier or not is_follow_up(question):
        return question
    asked, answer = earlier[-1]
    rest = _OPENER.sub("", question.strip()) or question
    fragment = _WHAT_ABOUT.sub("", rest).rstrip("?.! ")
    new_names, old_names = names_in(f"on {fragment}"), names_in(asked)
    if new_names and old_names and set(terms(fragment)) <= set(terms(" ".join(new_names))):
        return asked.replace(_most_like(new_names[0], old_names), fragment, 1)

    subject = " and ".join(old_names[:2]) or _topic(asked)
    pronoun = _dangling_pronoun(rest)
    if pronoun is None:
        return _capitalised(f"{rest.rstrip('?.! ')} ({subject if terms(rest) else asked.rstrip('?.! ')})?")
    if pronoun["person"]:
        subject = _person(asked, answer) or subject
    elif pronoun.group() == "their":
        subject = (_ASKS_WHO.search(asked) and _person(asked, answer)) or subject
    else:
        subject = _thing(earlier)
    after = rest[pronoun.end() :]
    owns = pronoun.group() in ("his", "its", "their") or (
        pronoun.group() == "her" and not _AFTER_OBJECT.match(after)
    )
    return _capitalised(rest[: pronoun.start()] + subject + ("'s" if owns else "") + after)


def _dangling_pronoun(question: str) -> re.Match[str] | None:
    """The first pronoun, unless the question itself gives it something to stand for."""
    pronoun = _PRONOUN.search(question[:1].lower() + question[1:])
    if pronoun is None:
        return None
    before = question[: pronoun.start()]
    has_own_subject = names_in(before) or (
        len(terms(before)) >= 1 and re.search(r",|\b(?:and|when|if)\s", before[5:])
    )
    return None if has_own_subject or len(terms(before)) >= 4 else pronoun


def _person(asked: str, answer: str) -> str | None:
    """Who "she" is: the answer to a question that asked who, or else the person that it named."""
    named = [name for name in names_in(asked) if _PERSONAL_NAME.fullmatch(name)]
    if named and not _ASKS_WHO.search(asked):
        return named[0]
    known = set(terms(asked))
    for text in (_HEADING.sub("", answer), answer):
        for name in names_in(MARKER.sub("", text)):
            if _PERSONAL_NAME.fullmatch(name) and known.isdisjoint(terms(name)):
                return name
    return named[0] if named else None


def _thing(earlier: Sequence[tuple[str, str]]) -> str:
    """What "it" is: the latest subject that was not itself a person given in an answer."""
    people = {_person(asked, answer) for asked, answer in earlier if _ASKS_WHO.search(asked)}
    for asked, _ in reversed(earlier):
        names = names_in(asked)
        if things := [name for name in names if name not in people]:
            return things[-1]
        if not names:
            return _topic(asked)
    return _topic(earlier[-1][0])


def _topic(question: str) -> str:
    """What a question with no name is about: its last "the ..." phrase, or else its content words."""
    words = question.rstrip("?.! ").split()
    articles = [place for place, word in enumerate(words[:-1]) if word.lower() in ("the", "our")]
    return " ".join(words[articles[0] :] if articles else [word for word in words if terms(word)][-6:])


def _most_like(name: str, candidates: list[str]) -> str:
    words = name.split()
    return max(
        candidates, key=lambda other: (len(set(words) & set(other.split())), len(words) == len(other.split()))
    )


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]

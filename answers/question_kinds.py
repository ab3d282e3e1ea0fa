"""With no chat model: whether a question is about every document, or about the whole of one or two.

A sentence's embedding is mostly its subject, and this turns on its form. So each word is embedded alone and
stands for the class that it is nearest to, and the kind is learnt from the runs of classes in examples.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

import numpy as np

from ..language.terms import terms
from ..models.encoders.static import embed
from ..models.encoders.transformer import Floats

SurveyKind = Literal["table", "summary", "comparison", "timeline"]

_CLASSES = {
    "DOCUMENT": "document file report letter paper memo email message minutes meeting agreement invoice "
    "story policy study interview review ticket lease transcript article version draft contract proposal",
    "SUMMARY": "summarize summary overview abstract outline synopsis gist plot",
    "COMPARE": "compare differ difference diff",
    "CHANGE": "change changed",
    "DEVELOP": "develop evolve unfold progress",
    "TIMELINE": "timeline chronology chronological history",
    "LIST": "list table extract count find show",
    "MENTION": "mention discuss",
}
_FORM_WORDS = ("each", "every", "all", "any", "many", "much", "which", "time", "across", "between", "ones")
_OF_SEVERAL = frozenset({"DOCUMENTs", "LIST", "each", "every", "all", "ones", "them", "these"})
_WHICH = re.compile(r"\^ which (?:_s|can|are|have|were|do) ")
_FILE = re.compile(r"\w\w\.[a-z]\w{1,4}$")
_WORD = re.compile(r"\w+(?:[./-]\w+)*")
_NEAR, _RIDGE = 0.55, 0.3
_MOST_WORDS, _MOST_CHARS = 60, 1_000


def survey_kind(question: str) -> SurveyKind | None:
    numbers, weights = _learnt()
    form = _form(question)
    scores = _features(form, numbers) @ weights
    if scores.max() <= 1 - scores.sum():  # What is left of the vote is for a look-up.
        return None
    kind: SurveyKind = get_args(SurveyKind)[scores.argmax()]
    return (
        None
        if kind == "table" and _OF_SEVERAL.isdisjoint(form) and not _WHICH.match(" ".join(form))
        else kind
    )


def names_documents(question: str) -> bool:
    """Whether it asks about a kind of document by name, as "which letters" or "each report" does."""
    return bool(
        re.search(r"(?:which|many|each|every|all|any|of)(?: \w+)? DOCUMENT", " ".join(_form(question)))
    )


def _form(question: str) -> list[str]:
    words = _WORD.findall(re.sub(r"['’]s\b", "", question[:_MOST_CHARS].lower()))[:_MOST_WORDS]
    names, anchors = _anchors()
    form = ["^"]
    for word, cosines in zip(words, embed(words) @ anchors.T if words else [], strict=True):
        plural = "s" * (word.endswith("s") and not word.endswith(("ss", "us", "is")))
        if _FILE.search(word):
            form.append("FILE")
        elif word in _FORM_WORDS or not terms(word):
            form.append(word)
        elif cosines.max() >= _NEAR:
            form.append((name := names[cosines.argmax()]) + plural * (name == "DOCUMENT"))
        elif form[-1] != "_" or plural:
            form.append(f"_{plural}")
    return [*form, "$"]


def _runs(form: list[str]) -> set[str]:
    return {" ".join(form[at : at + size]) for size in (1, 2, 3) for at in range(len(form) - size + 1)}


def _features(form: list[str], numbers: dict[str, int]) -> Floats:
    runs, row = _runs(form), np.zeros(len(numbers), np.float32)
    row[[numbers[run] for run in runs if run in numbers]] = len(runs) ** -0.5
    return row


@cache
def _anchors() -> tuple[list[str], Floats]:
    pairs = [(name, word) for name, words in _CLASSES.items() for word in words.split()]
    pairs += [(name, f"{word}s".replace("ys", "ies")) for name, word in pairs if name == "DOCUMENT"]
    return [name for name, _ in pairs], embed([word for _, word in pairs])


@cache
def _learnt() -> tuple[dict[str, int], Floats]:
    """Each run's number, and its weight for each kind, by ridge regression."""
    text = files("graphcrew.language").joinpath("question_kinds.txt").read_text(encoding="utf-8")
    parts = re.split(r"^\[(\w+)\]\n", text, flags=re.MULTILINE)
    examples = [
        (k, line) for k, lines in zip(parts[1::2], parts[2::2], strict=True) for line in lines.splitlines()
    ]
    forms = [_form(line) for _, line in examples]
    runs = sorted({run for form in forms for run in _runs(form)})
    numbers = {run: number for number, run in enumerate(runs)}
    rows = np.stack([_features(form, numbers) for form in forms])
    wanted = np.array([[kind == each for each in get_args(SurveyKind)] for kind, _ in examples], np.float32)
    return numbers, rows.T @ np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), wanted)

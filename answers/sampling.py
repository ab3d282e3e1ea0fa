"""Whether an answer from a search lists or counts things, and so may have missed some.

This errs towards yes, as a needless note costs a line. `question_kinds` errs towards no, as a needless survey
costs a reading of every document.
"""

import re

from ..evidence import Cited
from .markers import MARKER
from .question_kinds import names_documents, survey_kind

_PLURAL = r"(?!(?:was|has|does|its)\b)(?:[\w-]+[^\Wsui]s|people)\b"
_OF_THE = r"(?:(?:of|all|the|these|those|our|my|their) )*"
_COUNT = re.compile(
    r"(?:\bhow many|^count|\bwhat(?: is|'s) the (?:total )?number of"
    r"|\bwhat (?:share|percentage|proportion) of)"
    rf" {_OF_THE}(?:[\w-]+ ){{0,2}}?({_PLURAL})"
)
_LIST = re.compile(
    r"^(?:please )?(?:list|enumerate)\b|\b(?:name|find|(?:show|give)(?: me)?|(?:who|what) (?:are|were)) all\b"
    rf"|^(?:\w+ )?which {_OF_THE}{_PLURAL}|^are there any {_PLURAL}"
    rf"|^(?:which|what) (?:[\w-]+ ){{0,2}}{_PLURAL} (?:are|were|have|can|do)\b"
)
_UNITS = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_NUMBER = rf"\b(?:\d+(?:[,.]\d+)*|{_UNITS}|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b"
_ITEM = re.compile(r"^ *(?:[-*|]|\d+[.)]) .*", re.MULTILINE)
_LEAST_DOCUMENTS = 3


def lists_or_counts(question: str, answer: Cited, is_written: bool) -> bool:
    """By the question's English wording, or in any language by a model's items from several documents."""
    asked = _plain(question)
    if names_documents(question) and survey_kind(question) == "table":
        return True
    if count := _COUNT.search(asked):
        return not _states_count(count[1], asked, answer, is_written)
    documents = {str(each.number): each.document for each in answer.citations}
    listed = {documents.get(number) for item in _ITEM.findall(answer.text) for number in MARKER.findall(item)}
    is_spread = is_written and len(listed) >= _LEAST_DOCUMENTS
    return is_spread or bool(_LIST.search(asked)) or survey_kind(question) == "table"


def _states_count(things: str, asked: str, answer: Cited, is_written: bool) -> bool:
    """Whether the first source has the figure itself, as in "twelve new turbines", so nobody counted."""
    quote, things = _plain(answer.citations[0].quote), re.escape(things)
    if re.search(rf"{_NUMBER} (?:[\w-]+ ){{0,2}}{things}\b|\b{things}(?: ?[:|]| is| was) ?\d", quote):
        return True
    given = re.findall(_NUMBER, asked)
    figures = [each for each in re.findall(_NUMBER, _plain(MARKER.sub("", answer.text))) if each not in given]
    is_one_source = len({each.document for each in answer.citations}) == 1
    return is_written and is_one_source and bool(figures) and figures[0] in re.findall(_NUMBER, quote)


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("*", "").split())

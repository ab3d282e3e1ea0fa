"""What a file's name and title say of its place among others: `policy_v3`, `status-2031-03`, `old/terms`."""

import re
from functools import lru_cache
from typing import NamedTuple

from .dates import MONTHS
from .terms import fold

_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,4}$")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_VERSION = re.compile(r"(?<![a-z0-9])(?:v|ver|version|rev|revision)[ ._-]?(\d{1,3}(?:\.\d{1,3}){0,3})(?!\d)")
_BARE_VERSION = re.compile(r"(?<=[a-z])[ ._-](\d{1,3}(?:\.\d{1,3}){1,3})$")
# As drawings and specifications are. "The revision a client wants" is not.
_LETTERED = re.compile(r"(?<![a-z0-9])(?:rev|revision)[ ._-]+(?!a [a-z])([a-z])(?![a-z0-9])")
# What file managers add to the name of a copy.
_COPY = re.compile(r"^copy of |[ _-]+(?:copy|kopie|copie|copia)(?: \d+)?$| ?\(\d{1,2}\)$")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_DATE = re.compile(
    r"(?<!\d)(?:fy)?(?:\d\d?[-_.]){0,2}(?:19|20)\d\d(?:[-_.]?\d\d?){0,2}(?!\d)"
    r"|(?<![a-z])(?:q|h|kw|week ?)\d\d?"
)
_PART_OF_YEAR = re.compile(r"(?<![a-z])(?:q|h|kw|week)[ _-]?(\d\d?)(?!\d)")
_AFTER_NUMBER = re.compile(r"(?<=\d)(?:[a-z]|st|nd|rd|th)(?![a-z0-9])")
_MONTH_OR_DAY = re.compile(r"[0-3]\d")  # In folders such as 2031/04/09.
# How people mark a file, or its folder, as put aside, unfinished or finished.
_MARKS = {
    -2: "archive archives archived old previous superseded obsolete outdated deprecated backup bak "
    "older earlier past prior "
    "archiv alt veraltet ancien ancienne anciens antiguo antigua anterior obsoleto vecchio archivio oud",
    -1: "draft drafts entwurf entwurfe brouillon borrador borradores bozza rascunho",
    1: "final new updated revised current latest neu aktuell nouveau nouvelle finale definitif definitive "
    "nuevo nueva definitivo definitiva actualizado vigente nuovo novo nieuw definitief",
}
_STAGES = {word: stage for stage, words in _MARKS.items() for word in words.split()}
# These are marks at the start of a name too. The others may be part of it: "new starters", "old town survey".
_OPENING_MARKS = ("draft", "entwurf", "brouillon", "borrador", "superseded", "obsolete", "updated", "revised")
_EDITIONS = ("version", "versions", "revisions", "editions", "versionen", "versiones")
PUT_ASIDE = -2


class Edition(NamedTuple):
    """Files of one folder that share `name` or `title` are versions or instalments of one another.

    Each is empty where it would say nothing.
    """

    name: str
    title: str
    folder: str
    version: int  # 0 if it has none.
    stage: int  # Below 0 for an archived file or a draft, and above for a final one.


@lru_cache(maxsize=1 << 13)
def edition_of(path: str, title: str) -> Edition:
    *folders, name = fold(_CAMEL.sub(" ", path)).split("/")
    name, title = _COPY.sub("", _SUFFIX.sub("", name)), _COPY.sub("", fold(_CAMEL.sub(" ", title)))
    name, title = _numbered(name), _numbered(title)
    if any(map(_holds_editions, folders)):  # Elsewhere "lesson-2.1" may well stand beside "lesson-2.2".
        name, title = (_BARE_VERSION.sub(r" v\1", each) for each in (name, title))
    version = next(filter(None, map(version_in, [name, title, *reversed(folders)])), 0)
    own, in_title, stages, places = _words(name), _words(title), [], []
    # Any mark may open a name in capitals, or where the title leaves it out: "old_rota" headed "Rota".
    opening = _WORD.findall(path.rpartition("/")[2])[:2]
    is_shouted = [word.isupper() for word in opening] == [True, False]
    is_marked = own[1:] == in_title or is_shouted
    for words in (own, in_title):
        if len(words) > 1 and words[0] in (_STAGES if is_marked else _OPENING_MARKS):
            stages.append(_STAGES[words.pop(0)])
        while len(words) > 1 and words[-1] in _STAGES:
            stages.append(_STAGES[words.pop()])
    for folder in folders:
        if _holds_editions(folder):
            stages += [_STAGES[word] for word in _words(folder) if word in _STAGES]
        elif not _MONTH_OR_DAY.fullmatch(folder):
            places += _undated(folder)
    # The number of "rfc-2616" is no date or version, so only its title can tell that it has a successor.
    is_numbered = any(map(str.isdigit, _undated(name)))
    return Edition(
        name=" ".join([*own, *in_title] if is_numbered else own) if own else "",
        # "acme.md" and "beta.md" may both be headed "Lease".
        title=" ".join(in_title) if {*own} <= {*in_title} else "",
        folder=" ".join(places),
        version=version,
        stage=min(stages, default=0),
    )


def version_in(text: str) -> int:
    """A number that sorts as the version in a folded text does, or 0."""
    if not (match := _VERSION.search(_numbered(text))):
        return 0
    return 1 + sum(int(part) * 1000 ** (3 - place) for place, part in enumerate(match[1].split(".")))


def part_of_year(text: str) -> int:
    """The number of the quarter, half or week in a file's name or a question, or 0."""
    return int([0, *_PART_OF_YEAR.findall(fold(text))][-1])


def without_marks(title: str) -> str:
    """A title as it would be in any version or copy of its file."""
    return _VERSION.sub("", _COPY.sub("", title.lower())).strip()


def _holds_editions(folder: str) -> bool:
    """As "old", "drafts" and "previous versions" do."""
    return bool(words := _words(folder)) and all(word in _STAGES or word in _EDITIONS for word in words)


def _numbered(text: str) -> str:
    return _LETTERED.sub(lambda mark: f"rev {ord(mark[1]) - ord('a') + 1}", text)


def _undated(text: str) -> list[str]:
    return [word for word in _WORD.findall(_DATE.sub(" ", _VERSION.sub(" ", text))) if word not in MONTHS]


def _words(text: str) -> list[str]:
    """The letter of "10k" goes with its number, but that of "appendix-b" tells it from another."""
    return [word for word in _undated(_AFTER_NUMBER.sub("", text)) if not word.isdigit()]

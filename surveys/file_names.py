"""The files that a question names as they are written."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePosixPath

_MOST_TRIED = 8
# A word with a suffix, or with a hyphen, underscore or digit that sets it apart from plain words.
_LABEL = re.compile(r"\w[\w./-]*\w")
_MARK = re.compile(r"\.[A-Za-z]\w{0,4}$|[^\W\d].*[\d_-]|[\d_-].*[^\W\d]")
# Other suffixes are as likely to end a product's name or an address, as in Node.js.
_DOCUMENT = re.compile(r"\.(?:md|txt|pdf|docx?|odt|rtf|pptx?|epub|eml|msg|xlsx?|csv)$", re.IGNORECASE)
_ROW = re.compile(r"(.+?\.\w{1,8})#")


def file_of(name: str) -> str:
    """The file that a row is in, or else the name itself."""
    return row[1] if (row := _ROW.match(name)) else name


def labels_in(question: str) -> list[str]:
    """The words that may be a file's name, or its end, those with a suffix first."""
    labels = dict.fromkeys(
        word for word in _LABEL.findall(question) if len(word) < 300 and _MARK.search(word)
    )
    return sorted(labels, key=lambda label: "." not in label)[:_MOST_TRIED]


def unknown_in(question: str, named: Sequence[str]) -> list[str]:
    """The words that are plainly documents' names, and the end of none of `named`."""
    labels = filter(_DOCUMENT.search, labels_in(question))
    return [each for each in labels if not any(_folded(name).endswith(_folded(each)) for name in named)]


def named_in(question: str, names: Iterable[str]) -> list[str]:
    """In the question's order. A name that is only a part of a longer one there does not count.

    A file of rows is given by its own name.
    """
    asked, found = _folded(question), list[tuple[int, int, str]]()
    for name in dict.fromkeys(each for given in names for each in (given, file_of(given))):
        path = PurePosixPath(_folded(name))
        endings = ["/".join(path.parts[start:]) for start in range(len(path.parts))]
        if _MARK.search(path.stem) and name == file_of(name):
            endings += [each.removesuffix(path.suffix) for each in endings]
        for ending in (each for each in endings if each in asked):
            pattern = rf"(?<![a-z0-9_-]){re.escape(ending)}(?![a-z0-9_-]|\.[a-z0-9])"
            found += [(*match.span(), name) for match in re.finditer(pattern, asked)]
    spans = {(start, end) for start, end, _ in found}
    inner = {a for a in spans for b in spans if a != b and b[0] <= a[0] and a[1] <= b[1]}
    typed, named = unicodedata.normalize("NFC", question), list[str]()
    for (start, end), own in groupby(sorted(found), lambda each: each[:2]):
        if (start, end) not in inner:
            words = (typed if len(typed) == len(asked) else asked)[start:end]
            named += _meant_by(words, [name for *_, name in own])
    return list(dict.fromkeys(named))


def _meant_by(words: str, names: list[str]) -> list[str]:
    """A document's whole name means that one alone, and in another case only if none is spelt so."""
    spelt = [name for name in names if unicodedata.normalize("NFC", name) == words]
    return spelt or [name for name in names if _folded(name) == _folded(words)] or names


def as_pattern(name: str) -> str:
    """The pattern of a filter that matches this document."""
    return "/" + re.sub(r"[\\\[\]*?]| $", lambda sign: f"\\{sign[0]}", name)


def matching(patterns: Sequence[str], names: Iterable[str]) -> list[str]:
    """Those that a filter's patterns keep, for names that no index is there to filter."""
    from pathspec import GitIgnoreSpec

    lines = [_folded(each).removeprefix("./") for each in patterns]
    spec = GitIgnoreSpec.from_lines(["*", *lines] if not lines or lines[0].startswith("!") else lines)
    return [name for name in names if name in patterns or spec.match_file(_folded(name).partition("#")[0])]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())

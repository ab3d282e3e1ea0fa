"""Finding documents by the words of their files' and folders' names."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import compress, count
from operator import ne
from weakref import WeakKeyDictionary

import numpy as np

from ..index.arrays import Array, Ragged, run_starts
from ..index.blocks import Block
from ..index.catalog import Catalog
from ..index.snapshot import Index
from ..language.terms import fold, is_unspaced, terms

_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}$", re.MULTILINE)
# "BoardMinutes_03Mar" has the words board, minutes, 3 and mar.
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GAP = re.compile(r"(?:[^\w\n]|_)+|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_LEADING_ZEROS = re.compile(r"(?<= )0+(?=\d)")
_LABEL_MARK = re.compile(r"[\d_-]")
_SHORTEST_STEM, _SHORTEST_PREFIX = 5, 4


class _Files:
    """The files of one block's documents."""

    def __init__(self, block: Block) -> None:
        paths = [
            file or name
            for file, name in zip(block["file"].to_pylist(), block["name"].to_pylist(), strict=True)
        ]
        self.opens = np.array([True, *map(ne, paths[1:], paths)])  # Whether each document is a file's first.
        self.starts = np.append(np.flatnonzero(self.opens), len(paths))
        self.paths = [unicodedata.normalize("NFC", paths[at]).replace("\n", " ") for at in self.starts[:-1]]
        self.names = [path.rpartition("/")[2].lower() for path in self.paths]
        self.stems = [_SUFFIX.sub("", name) for name in self.names]
        self.words = _spaced(_SUFFIX.sub("", "\n".join(self.paths)))
        self.letters = self.words.replace(" ", "")
        self.line_ends = np.cumsum([len(line) + 1 for line in self.words.split("\n")])


_KNOWN: WeakKeyDictionary[Block, _Files] = WeakKeyDictionary()


class FileNames:
    """Each method that finds files returns the numbers of their documents."""

    def __init__(self, catalog: Catalog) -> None:
        self._parts: list[tuple[int, _Files]] = []
        opens, offset, last = [np.zeros(0, bool)], 0, None
        for block in catalog.blocks:
            files = _KNOWN.get(block) or _KNOWN.setdefault(block, _Files(block))
            self._parts.append((offset, files))
            opens += [np.array([files.paths[0] != last]), files.opens[1:]]
            offset, last = offset + len(files.opens), files.paths[-1]
        self._of_document = np.cumsum(np.concatenate(opens), dtype=np.int32)

    def count(self, documents: Array) -> int:
        """How many files these documents, which are in order, belong to."""
        return len(run_starts(self._of_document[documents]))

    def written_in(self, question: str) -> Iterator[tuple[tuple[int, int], Array, bool]]:
        """Where a file's name stands as it is written, the longest first, and whether with its suffix."""
        lower = question.lower()
        found: dict[tuple[tuple[int, int], bool], list[Array]] = {}
        for offset, files in self._parts:
            for file in compress(count(), map(lower.__contains__, files.stems)):
                name, stem = files.names[file], files.stems[file]
                if not ((whole := name != stem and name in lower) or _is_label(stem)):
                    continue
                folders = [re.escape(folder) for folder in files.paths[file].split("/")[:-1]]
                pattern = "".join(["(?:" * len(folders), *(rf"{folder}[/\\])?" for folder in folders)])
                pattern += re.escape(name if whole else stem)
                if match := re.search(rf"(?<![a-z0-9_-]){pattern}(?![a-z0-9_-])", question, re.IGNORECASE):
                    found.setdefault((match.span(), whole), []).append(
                        offset + np.arange(*files.starts[file : file + 2])
                    )
        for span, whole in sorted(found, key=lambda key: (key[0][0] - key[0][1], key)):
            yield span, np.concatenate(found[span, whole]), whole

    def holding(self, phrase: str, as_prefix: bool) -> Array:
        """With these words in a row, however they are spaced or the last ends: "Red Kite" finds REDKITE.

        With `as_prefix`, a word may also open a longer one: "Brask" finds BRASKNORDIC.
        """
        wanted = _spaced(phrase).replace(" ", "")
        term = terms(wanted)
        # A stem may change its last letter: "policy" has "polici".
        root = wanted[: max(len(term[0]) - 1, 2)] if term and wanted.isalpha() else wanted
        as_prefix = as_prefix and len(wanted) >= _SHORTEST_PREFIX and wanted.isalpha()
        documents = [np.zeros(0, np.int64)]
        for offset, files in self._parts if root else ():
            if root not in files.letters:
                continue
            places = [
                match.start()
                for match in re.finditer(rf" {' ?'.join(map(re.escape, root))}\w*", files.words)
                if (word := match[0].replace(" ", "")) == wanted
                or terms(word) == term
                or (as_prefix and word.startswith(wanted) and len(word) >= len(wanted) + _SHORTEST_PREFIX)
            ]
            found = np.unique(np.searchsorted(files.line_ends, places, "right"))
            documents.append(offset + Ragged(files.starts, np.arange(len(files.opens))).take(found)[1])
        return np.concatenate(documents)


def file_names(index: Index) -> FileNames:
    memo = index.structures.memo
    if FileNames not in memo:
        memo[FileNames] = FileNames(index.catalog)
    return memo[FileNames]  # type: ignore[no-any-return]


def _spaced(lines: str) -> str:
    """Folded words, each after a space."""
    return _LEADING_ZEROS.sub("", " " + _GAP.sub(" ", fold(_CAMEL.sub(" ", lines))).replace("\n", "\n "))


def _is_label(stem: str) -> bool:
    """Whether a name with no suffix is still more than a word or a number."""
    if is_unspaced(stem):
        return len(stem) > 2
    return len(stem) >= _SHORTEST_STEM and not stem.isdigit() and _LABEL_MARK.search(stem) is not None

"""Finding documents by the words of their files' and folders' names."""

import re
import unicodedata
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ..index.arrays import Array
from ..index.catalog import Catalog
from ..language.terms import fold, is_unspaced, terms

_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}$", re.MULTILINE)
# "BoardMinutes_03Mar" has the words board, minutes, 3 and mar.
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GAP = re.compile(r"(?:[^\w\n]|_)+|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_LEADING_ZEROS = re.compile(r"(?<= )0+(?=\d)")
_LABEL_MARK = re.compile(r"[\d_-]")
_SHORTEST_STEM, _SHORTEST_PREFIX = 5, 4


class FileNames:
    """Each method that finds files returns a mask over the catalog's documents."""

    def __init__(self, catalog: Catalog) -> None:
        numbers: dict[str, int] = {}
        files = zip(catalog.column("file").to_pylist(), catalog.names, strict=True)
        self.of_document: Array = np.array(
            [numbers.setdefault(file or name, len(numbers)) for file, name in files], np.int64
        )
        self._paths = [unicodedata.normalize("NFC", path).replace("\n", " ") for path in numbers]
        self._names = [path.rpartition("/")[2].lower() for path in self._paths]
        self._stems = [_SUFFIX.sub("", name) for name in self._names]
        self._words = _spaced(_SUFFIX.sub("", "\n".join(self._paths)))
        self._line_ends = np.cumsum([len(line) + 1 for line in self._words.split("\n")])

    def written_in(self, question: str) -> Iterator[tuple[tuple[int, int], Array, bool]]:
        """Where a file's name stands as it is written, the longest first, and whether with its suffix."""
        lower = question.lower()
        found: dict[tuple[tuple[int, int], bool], list[int]] = {}
        for file, (name, stem) in enumerate(zip(self._names, self._stems, strict=True)):
            whole = name != stem and name in lower
            if whole or (stem in lower and _is_label(stem)):
                folders = [re.escape(folder) for folder in self._paths[file].split("/")[:-1]]
                pattern = "".join(["(?:" * len(folders), *(rf"{folder}[/\\])?" for folder in folders)])
                pattern += re.escape(name if whole else stem)
                match = re.search(rf"(?<![a-z0-9_-]){pattern}(?![a-z0-9_-])", question, re.IGNORECASE)
                if match:
                    found.setdefault((match.span(), whole), []).append(file)
        for span, whole in sorted(found, key=lambda key: key[0][0] - key[0][1]):
            yield span, np.isin(self.of_document, found[span, whole]), whole

    def holding(self, phrase: str, as_prefix: bool) -> Array:
        """With these words in a row, however they are spaced or the last ends: "Red Kite" finds REDKITE.

        With `as_prefix`, a word may also open a longer one: "Brask" finds BRASKNORDIC.
        """
        wanted = _spaced(phrase).replace(" ", "")
        term = terms(wanted)
        # A stem may change its last letter: "policy" has "polici".
        root = wanted[: max(len(term[0]) - 1, 2)] if term and wanted.isalpha() else wanted
        as_prefix = as_prefix and len(wanted) >= _SHORTEST_PREFIX and wanted.isalpha()
        places = [
            match.start()
            for match in re.finditer(rf" {' ?'.join(map(re.escape, root))}\w*", self._words if root else "")
            if (word := match[0].replace(" ", "")) == wanted
            or terms(word) == term
            or (as_prefix and word.startswith(wanted) and len(word) >= len(wanted) + _SHORTEST_PREFIX)
        ]
        files = np.zeros(len(self._paths), bool)
        files[np.searchsorted(self._line_ends, places, "right")] = True
        return np.asarray(files[self.of_document])


_KNOWN: WeakKeyDictionary[Catalog, FileNames] = WeakKeyDictionary()


def file_names(catalog: Catalog) -> FileNames:
    if catalog not in _KNOWN:
        _KNOWN[catalog] = FileNames(catalog)
    return _KNOWN[catalog]


def _spaced(lines: str) -> str:
    """Folded words, each after a space."""
    return _LEADING_ZEROS.sub("", " " + _GAP.sub(" ", fold(_CAMEL.sub(" ", lines))).replace("\n", "\n "))


def _is_label(stem: str) -> bool:
    """Whether a name with no suffix is still more than a word or a number."""
    if is_unspaced(stem):
        return len(stem) > 2
    return len(stem) >= _SHORTEST_STEM and not stem.isdigit() and _LABEL_MARK.search(stem) is not None

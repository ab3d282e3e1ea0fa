"""What the readers found in each file, kept by content so that no file is read twice."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..index.generation import Generation
from ..index.records import Document, Progress
from .listing import Listing
from .readers.contents import Body, Contents, Excerpt
from .readers.formats import READER_VERSION, suffix_of
from .sources import Sources

FILE = "readings.parquet"
_STAGE = "Reading files"
_OCR_EXTRA = "graphcrew[ocr]"


class Stored(NamedTuple):
    """One file's `Contents` as JSON, and the version of the readers that made it."""

    encoded: bytes
    reader: int

    def is_current(self) -> bool:
        return self.reader >= READER_VERSION and not (
            _OCR_EXTRA.encode() in self.encoded and _ocr_would_help(_decode(self.encoded).problems)
        )


@dataclass
class Reading:
    """The documents of all files, with what a generation keeps of them."""

    sources: Sources = field(default_factory=Sources)
    documents: list[Document] = field(default_factory=list)
    stored: dict[str, Stored] = field(default_factory=dict)
    reader: int = READER_VERSION  # The oldest version that read any file.

    def save(self, generation: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        columns = {
            "key": list(self.stored),
            "contents": pa.array([each.encoded for each in self.stored.values()], pa.large_binary()),
            "reader": [each.reader for each in self.stored.values()],
        }
        pq.write_table(
            pa.table(columns),
            generation / FILE,
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
        )
        self.sources.save(generation, with_backup=True)


def is_outdated(generation: Generation, sources: Sources) -> bool:
    """Whether today's readers would find more in the same files."""
    problems = tuple(cause for causes in sources.problems.values() for cause in causes)
    return generation.manifest.reader < READER_VERSION or _ocr_would_help(problems)


def _ocr_would_help(problems: tuple[str, ...]) -> bool:
    if not (any(_OCR_EXTRA in problem for problem in problems) and find_spec("rapidocr")):
        return False
    from .readers.pdf.ocr import is_installed

    return is_installed()


def read_sources(
    listing: Listing,
    sources: Sources,
    previous: Generation | None,
    reusable: Callable[[Stored], bool],
    progress: Progress,
) -> Reading:
    """Read the files of which the previous generation holds no reusable reading."""
    from .parsing import CRASHED, read_files

    # A crash may have come of a lack of memory, so each update tries again.
    known = {
        key: each
        for key, each in _load(previous).items()
        if reusable(each) and each.encoded != CRASHED.encode()
    }
    versions = dict(sources.versions)
    unopened = {name: causes for name, causes in sources.problems.items() if name not in versions}
    files = [file for file in listing.files if file.name in versions]
    unread = [file for file in files if _key(file.name, versions[file.name].digest) not in known]
    progress(_STAGE, 0, len(unread))
    with closing(read_files(unread)) as finished:
        for done, (file, read) in enumerate(finished, 1):
            digest, encoded = read or (versions[file.name].digest, CRASHED)
            if digest:
                # The file may have been saved again since the survey.
                versions[file.name] = versions[file.name]._replace(digest=digest)
                known[_key(file.name, digest)] = Stored(encoded.encode(), READER_VERSION)
            else:
                del versions[file.name]
                unopened[file.name] = [encoded]
            progress(_STAGE, done, len(unread))
    return _gathered(Sources(versions, unopened, sources.skipped), known)


def stored_reading(generation: Generation) -> Reading | None:
    """The generation's own reading, without a look at any source. None if it is lost or empty."""
    sources, known = Sources.load(generation.folder), _load(generation)
    keys = {_key(name, version.digest) for name, version in sources.versions.items()}
    return _gathered(sources, known) if keys and keys == known.keys() else None


def _gathered(sources: Sources, known: dict[str, Stored]) -> Reading:
    from .naming import name_documents

    reading = Reading(sources)
    for name, version in sources.versions.items():
        key = _key(name, version.digest)
        reading.stored[key] = known[key]
        contents = _decode(known[key].encoded)
        reading.documents += [replace(each, file=name) for each in name_documents(name, contents)]
        if contents.problems:
            sources.problems[name] = list(contents.problems)
    reading.reader = min((each.reader for each in reading.stored.values()), default=READER_VERSION)
    return reading


def _key(name: str, digest: str) -> str:
    return digest + suffix_of(name)


def _load(generation: Generation | None) -> dict[str, Stored]:
    from pyarrow.parquet import ParquetFile

    if not (generation and generation.has(FILE)):
        return {}
    with ParquetFile(generation.folder / FILE) as file:
        return {row["key"]: Stored(row["contents"], row.get("reader", 1)) for row in file.read().to_pylist()}


def _decode(encoded: bytes) -> Contents:
    bodies, problems = json.loads(encoded)
    return Contents(
        [
            Body([Excerpt(tuple(headings), *rest) for headings, *rest in excerpts], *about)
            for excerpts, *about in bodies
        ],
        tuple(problems),
    )

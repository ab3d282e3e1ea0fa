"""The files behind a generation: what changed since, and what need not be read again."""

import hashlib
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from .reading.contents import Body, Contents, Excerpt
from .reading.documents import name_documents
from .reading.folder import Listing, cannot_open
from .reading.formats import read_contents, suffix_of
from .records import Document, Progress
from .store import SOURCES, replace_file

_READINGS = "readings.parquet"

# File systems round times to as much as two seconds, so a newer file may change and keep its stamp.
_SETTLED_NS = 2 * 10**9


class Version(NamedTuple):
    """A file's content, and the stamp that vouches for it (empty when the file must be hashed again)."""

    digest: str
    stamp: list[int]


class Changes(BaseModel):
    """File names, by what happened to them. `renamed` maps each old name to the new."""

    added: list[str] = []
    edited: list[str] = []
    renamed: dict[str, str] = {}
    removed: list[str] = []

    def __bool__(self) -> bool:
        return any(names for _, names in self)

    def __str__(self) -> str:
        return ", ".join(f"{len(names):,} {kind}" for kind, names in self if names)


@dataclass
class Sources:
    """The version of each file, and what was wrong with those that could not be read whole."""

    versions: dict[str, Version] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def load(cls, generation: Path) -> "Sources":
        """With no usable record, every file counts as new."""
        try:
            stored = json.loads((generation / SOURCES).read_bytes())
            return cls(
                {name: Version(*kept) for name, kept in stored["versions"].items()}, stored["problems"]
            )
        except (OSError, ValueError):
            return cls()

    def save(self, generation: Path) -> None:
        replace_file(generation / SOURCES, json.dumps(vars(self)).encode())

    def changes_since(self, earlier: "Sources") -> Changes:
        changes = Changes()
        gone = defaultdict(list)
        for name in sorted(earlier.versions.keys() - self.versions.keys(), reverse=True):
            gone[earlier.versions[name].digest].append(name)
        for name, version in self.versions.items():
            if name in earlier.versions:
                if version.digest != earlier.versions[name].digest:
                    changes.edited.append(name)
            elif gone[version.digest]:
                changes.renamed[gone[version.digest].pop()] = name
            else:
                changes.added.append(name)
        changes.removed = sorted(name for names in gone.values() for name in names)
        return changes


def survey(listing: Listing, earlier: Sources) -> Sources:
    """The present version of each file, hashing only those whose stamp is new."""
    settled = time.time_ns() - _SETTLED_NS
    sources = Sources()
    for file in listing.files:
        version = earlier.versions.get(file.name)
        if version is None or version.stamp != list(file.stamp):
            try:
                with Path(file.path).open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
            except OSError as error:
                sources.problems[file.name] = [cannot_open(error)]
                continue
            version = Version(digest, list(file.stamp) if file.touched_ns < settled else [])
        sources.versions[file.name] = version
        if file.name in earlier.problems and file.name in earlier.versions:
            sources.problems[file.name] = earlier.problems[file.name]
    return sources


@dataclass
class Reading:
    """All documents of a source, and what a generation keeps so that no file is converted twice."""

    sources: Sources
    documents: list[Document] = field(default_factory=list)
    encoded: dict[str, bytes] = field(default_factory=dict)

    def save(self, generation: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        contents = pa.array(self.encoded.values(), pa.large_binary())
        table = pa.table({"key": list(self.encoded), "contents": contents})
        pq.write_table(
            table, generation / _READINGS, compression="zstd", use_dictionary=False, write_statistics=False
        )
        self.sources.save(generation)


def read_sources(listing: Listing, sources: Sources, previous: Path | None, progress: Progress) -> Reading:
    """Read the files whose content the previous generation doesn't hold."""
    known = _load_readings(previous) if previous else {}
    unopened = {name: causes for name, causes in sources.problems.items() if name not in sources.versions}
    reading = Reading(Sources(problems=unopened))
    files = [file for file in listing.files if file.name in sources.versions]
    for done, file in enumerate(files):
        progress("Reading files", done, len(files))
        version = sources.versions[file.name]
        key = version.digest + suffix_of(file.name)
        if key in known:
            contents = _decode(known[key])
        else:
            try:
                data = Path(file.path).read_bytes()
            except OSError as error:
                reading.sources.problems[file.name] = [cannot_open(error)]
                continue
            # The file may have been saved again since the survey.
            version = version._replace(digest=hashlib.sha256(data).hexdigest())
            key = version.digest + suffix_of(file.name)
            contents = read_contents(file.name, data)
            known[key] = json.dumps(contents).encode()
        reading.encoded[key] = known[key]
        reading.documents += [replace(each, file=file.name) for each in name_documents(file.name, contents)]
        reading.sources.versions[file.name] = version
        if contents.problems:
            reading.sources.problems[file.name] = list(contents.problems)
    progress("Reading files", len(files), len(files))
    return reading


def _load_readings(generation: Path) -> dict[str, bytes]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(generation / _READINGS) as file:
        return dict(zip(*file.read().to_pydict().values(), strict=True))


def _decode(encoded: bytes) -> Contents:
    bodies, problems = json.loads(encoded)
    return Contents(
        [
            Body([Excerpt(tuple(headings), *rest) for headings, *rest in excerpts], *about)
            for excerpts, *about in bodies
        ],
        tuple(problems),
    )

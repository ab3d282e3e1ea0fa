"""The files behind a generation: their versions, what changed since, and what was left out."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ..index.store import SOURCES, replace_file
from .listing import Listing, cannot_open

_BACKUP = "sources.backup.json"


class Version(NamedTuple):
    """A file's content, and the tag that vouches for it."""

    digest: str
    tag: str


class Skipped(BaseModel):
    """A file that was left out, wholly or in part."""

    path: str
    reason: str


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
    """Each file's version, what its reader left out, and the files that were not opened, with the cause."""

    versions: dict[str, Version] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, generation: Path) -> "Sources":
        """With no usable record, every file counts as new."""
        for file in (SOURCES, _BACKUP):
            with suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads((generation / file).read_bytes())
                versions = {name: Version(*kept) for name, kept in stored["versions"].items()}
                return cls(versions, stored["problems"], stored.get("skipped", {}))
        return cls()

    def save(self, generation: Path, with_backup: bool = False) -> None:
        content = json.dumps(vars(self)).encode()
        replace_file(generation / SOURCES, content)
        if with_backup:
            (generation / _BACKUP).write_bytes(content)

    def left_out(self) -> list[Skipped]:
        problems = [(name, cause) for name, causes in self.problems.items() for cause in causes]
        return [Skipped(path=name, reason=why) for name, why in sorted({*self.skipped.items(), *problems})]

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
    """The present version of each file, hashing only those whose tag is new."""
    sources = Sources(skipped=listing.skipped)
    for file in listing.files:
        version = earlier.versions.get(file.name)
        if version is None or version.tag != file.tag:
            try:
                digest = hashlib.sha256(file.read()).hexdigest()
            except OSError as error:
                sources.problems[file.name] = [cannot_open(error)]
                continue
            version = Version(digest, file.tag)
        sources.versions[file.name] = version
        if file.name in earlier.problems and file.name in earlier.versions:
            sources.problems[file.name] = earlier.problems[file.name]
    return sources

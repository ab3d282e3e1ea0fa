"""The sources' files as they are now, against those that the index holds."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from ..index.records import File
from .listing import Listing, SourceFile, cannot_open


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
class Comparison:
    listed: dict[str, SourceFile]
    stored: Mapping[str, File]
    skipped: dict[str, str]  # Files that were not opened, with the cause.
    changes: Changes = field(default_factory=Changes)
    retagged: dict[str, str] = field(
        default_factory=dict
    )  # The new tags of files that are otherwise the same.
    kept: int = 0  # Stored files that the listing could not see.

    @property
    def file_count(self) -> int:
        return len(self.stored) + len(self.changes.added) - len(self.changes.removed)


def compare(listing: Listing, stored: Mapping[str, File]) -> Comparison:
    """Only a file with a new tag is opened, and a new file only if it may be a rename."""
    found = Comparison({file.name: file for file in listing.files}, stored, dict(listing.skipped))
    gone = defaultdict(list)
    for name in sorted(stored.keys() - found.listed.keys(), reverse=True):
        if listing.keeps(name, stored[name].tag):
            found.kept += 1
        else:
            gone[stored[name].digest].append(name)
    may_be_renamed, changes = bool(gone), found.changes
    for file in listing.files:
        before = stored.get(file.name)
        if before and before.tag == file.tag:
            continue
        try:
            digest = hashlib.sha256(file.read()).hexdigest() if before or may_be_renamed else None
        except OSError as error:
            found.skipped[file.name] = cannot_open(error)
            continue
        if before and before.digest == digest:
            found.retagged[file.name] = file.tag
        elif before:
            changes.edited.append(file.name)
        elif digest and gone[digest]:
            changes.renamed[gone[digest].pop()] = file.name
        else:
            changes.added.append(file.name)
    changes.removed = sorted(name for names in gone.values() for name in names)
    return found

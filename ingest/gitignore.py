"""What Git ignores in a source."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .readers.decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILE = ".gitignore"


class Ignored(NamedTuple):
    """The .gitignore files in force in a folder, nearest first, each after its own folder's name.

    Those names start at the top of the repository, from where `base` leads down to the source.
    """

    files: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()
    base: str = ""
    everything: bool = False

    @classmethod
    def above(cls, source: Path) -> "Ignored":
        """The rules of the repository that holds a folder, unless they ignore it: the user named it."""
        top = next((folder for folder in (source, *source.parents) if (folder / ".git").exists()), source)
        ignored = cls()
        for part in source.relative_to(top).parts:
            if (path := top / ignored.base / FILE).is_file():
                ignored = ignored.with_file(path.read_bytes(), "")
            if ignored.names(f"{part}/"):
                ignored = ignored._replace(files=())
            ignored = ignored._replace(base=f"{ignored.base}{part}/")
        return ignored

    def with_file(self, content: bytes, folder: str) -> "Ignored":
        from pathspec import GitIgnoreSpec

        lines = []
        for line in decode(content).split("\n"):
            # Git too passes over a pattern that it can't read.
            with suppress(ValueError, re.error):
                GitIgnoreSpec.from_lines([line])
                lines.append(line)
        return self._replace(files=((self.base + folder, GitIgnoreSpec.from_lines(lines)), *self.files))

    def inside(self, folder: str) -> "Ignored":
        return self._replace(everything=self.names(folder))

    def names(self, name: str) -> bool:
        if self.everything:
            return True
        for folder, spec in self.files:
            if (verdict := spec.check_file((self.base + name).removeprefix(folder)).include) is not None:
                return verdict
        return False

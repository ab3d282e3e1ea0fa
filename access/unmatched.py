"""Rules that match nothing. A misspelt exception would show what it was meant to hide."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..filters import Rights
from .rules import Rules

if TYPE_CHECKING:
    from ..library import Library


def read_rules(rules: Rules) -> dict[str, Rights]:
    """Each `read` pattern as rights of its own, under the line that reports it."""
    return {
        f"The rule {pattern} of the group {name} matches no document. Check its path and its case.": Rights(
            grants=((pattern.removeprefix("!"),),)
        )
        for name, group in rules.groups.items()
        for pattern in group.read
    }


def unmatched(rules: Rules, files: Sequence[str]) -> list[str]:
    from ..index.arrays import strings
    from ..index.filtering import granted

    names = strings(files)
    return [line for line, rights in read_rules(rules).items() if not granted(names, rights).any()]


def files_of(library: "Library") -> list[str]:
    """A document that was added with no file goes by its name."""
    catalog = library.current().catalog
    files, names = (catalog.column(column).to_pylist() for column in ("file", "name"))
    return sorted({file or name for file, name in zip(files, names, strict=True)})

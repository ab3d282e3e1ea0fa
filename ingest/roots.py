"""Several folders and files in one index, under names that don't collide."""

from collections.abc import Callable, Sequence
from pathlib import Path

from .listing import Listing, list_files


def labels(sources: Sequence[Path]) -> dict[Path, str]:
    """What each source's names begin with: its own name, and as many folders above as tell it apart.

    A source that stands alone adds nothing, unless it is a file.
    """
    roots = sorted({source.resolve() for source in sources})
    if len(roots) == 1:
        return {roots[0]: sources[0].name if roots[0].is_file() else ""}
    depths = dict.fromkeys(roots, 1)
    while True:
        named = {root: "/".join(root.parts[1:][-depth:]) or "root" for root, depth in depths.items()}
        clashing = [
            root
            for root in roots
            if depths[root] < len(root.parts) - 1
            and any(other != root and _overlap(named[root], named[other]) for other in roots)
        ]
        if not clashing:
            return named
        for root in clashing:
            depths[root] += 1


def _overlap(one: str, other: str) -> bool:
    one, other = sorted((f"{one}/".casefold(), f"{other}/".casefold()))
    return other.startswith(one)


def list_sources(
    sources: Sequence[Path], include: Sequence[str], exclude: Sequence[str], is_ours: Callable[[Path], bool]
) -> Listing:
    """Patterns are relative to each source. A file that two sources hold is listed under the outer one."""
    found = {source.resolve(): list_files(source, include, exclude, is_ours) for source in sources}
    if len(found) == 1:
        return next(iter(found.values()))
    whole, seen = Listing([], {}), set[Path]()
    for root, label in labels(sources).items():
        is_folder = root.is_dir()
        for file in found[root].files:
            if (path := root / file.name if is_folder else root) not in seen:
                seen.add(path)
                whole.files.append(file._replace(name=f"{label}/{file.name}" if is_folder else label))
        for name, reason in found[root].skipped.items():
            whole.skipped[f"{label}/{name}" if is_folder else label] = reason
    return Listing(sorted(whole.files), whole.skipped)


def path_of(name: str, sources: Sequence[Path]) -> Path | None:
    """Where the file with this name in the index would be."""
    for root, label in labels(sources).items():
        if name == label:
            return root
        if not label or name.startswith(f"{label}/"):
            return root / name[len(label) :].lstrip("/")
    return None


def name_of(path: Path, sources: Sequence[Path]) -> str | None:
    """The name in the index of a file in one of the sources."""
    path = path.parent.resolve() / path.name
    for root, label in labels(sources).items():
        if path.is_relative_to(root):
            return (Path(label) / path.relative_to(root)).as_posix()
    return None

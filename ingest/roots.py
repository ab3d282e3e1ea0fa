"""Several folders, files and URLs in one index, under names that don't collide."""

import errno
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ..addresses import Source
from . import remote
from .listing import Choice, Listing, list_files


def _labels(sources: Sequence[Source]) -> dict[Source, str]:
    """What each source's names begin with: its own name, and as many folders above as tell it apart."""
    parts: dict[Source, Sequence[str]] = {}
    for root in sorted(set(map(_resolved, sources)), key=lambda root: Path(root).parts):
        if isinstance(root, str):
            parts[root] = [root.partition(":")[0], *remote.parts_of(root)]
        else:
            parts[root] = root.parts[1:]
    depths = dict.fromkeys(parts, 1)
    while True:
        named = {root: "/".join(parts[root][-depth:]) or "root" for root, depth in depths.items()}
        clashing = [
            root
            for root in parts
            if depths[root] < len(parts[root])
            and any(other != root and _overlap(named[root], named[other]) for other in parts)
        ]
        if not clashing:
            return named
        for root in clashing:
            depths[root] += 1


def _resolved(source: Source) -> Source:
    return source if isinstance(source, str) else source.resolve()


def _overlap(one: str, other: str) -> bool:
    one, other = sorted((f"{one}/".casefold(), f"{other}/".casefold()))
    return other.startswith(one)


def _is_file(root: Source) -> bool:
    return not remote.Tree(root).top.is_dir() if isinstance(root, str) else root.is_file()


def list_sources(
    sources: Sequence[Source],
    include: Sequence[str],
    exclude: Sequence[str],
    is_ours: Callable[[Path], bool],
    ignore: bool = True,
) -> Listing:
    """Patterns are relative to each source. A file that two sources hold is listed under the outer one."""
    choice, labels = Choice(include, exclude, is_ours, ignore), _labels(sources)
    if len(labels) == 1:
        return list_files(sources[0], choice)
    whole, seen = Listing(), set[str]()
    for root, label in labels.items():
        found = list_files(root, choice, [other for other in labels if isinstance(other, Path)])
        named = partial(_labelled, label, _is_file(root))
        whole.files += [file._replace(name=named(file.name)) for file in found.files if file.path not in seen]
        seen.update(file.path for file in found.files)
        whole.skipped |= {named(name): reason for name, reason in found.skipped.items()}
        whole.unseen.update(map(named, found.unseen))
        whole.bare.update(map(named, found.bare))
        whole.ignored += found.ignored
    whole.files.sort()
    return whole


def _labelled(label: str, is_file: bool, name: str) -> str:
    return label if is_file else f"{label}/{name}"


def path_of(name: str, sources: Sequence[Source]) -> Source | None:
    """Where the file with this name in the index would be."""
    labels = _labels(sources)
    for root, label in labels.items():
        # A source that stands alone adds nothing to its files' names.
        prefix = f"{label}/" if len(labels) > 1 else ""
        if name == label if prefix else _is_file(root):
            return root
        if name.startswith(prefix):
            rest = name.removeprefix(prefix)
            return remote.join(root, rest) if isinstance(root, str) else root / rest
    return None


def read_source(name: str, sources: Sequence[Source]) -> bytes:
    """The bytes that a listed file has now, or an `OSError`."""
    path = path_of(name, sources)
    if isinstance(path, str):
        return remote.read(path)
    if path is None or not path.is_file():
        raise FileNotFoundError(errno.ENOENT, "No such file", name)
    return path.read_bytes()


def name_of(path: Path, sources: Sequence[Source]) -> str | None:
    """The name in the index of a file in one of the sources."""
    path, labels = path.parent.resolve() / path.name, _labels(sources)
    for root, label in labels.items():
        if isinstance(root, Path) and path.is_relative_to(root):
            above = label if len(labels) > 1 or path == root else ""
            return (Path(above) / path.relative_to(root)).as_posix()
    return None

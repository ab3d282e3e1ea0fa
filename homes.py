"""The folders that graphcrew makes for itself, which hold the text of the user's documents."""

from contextlib import suppress
from pathlib import Path


def make_private(folder: Path) -> None:
    """Create a home or an index, for its owner alone and ignored by Git. One that exists keeps its mode."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    # Any other folder may hold the user's own files.
    if folder.name == ".graphcrew" or not any(folder.iterdir()):
        with suppress(OSError), (folder / ".gitignore").open("x") as rules:
            rules.write("*\n")

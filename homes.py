"""The folders that graphcrew makes for itself, which hold the text of the user's documents."""

from contextlib import suppress
from pathlib import Path


def make_private(folder: Path) -> None:
    """Create a home or an index, for its owner alone and ignored by Git. One that exists is left as it is."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    # An empty folder that the user made may be a volume that others share, so it keeps its mode.
    if not any(folder.iterdir()):
        (folder / ".gitignore").write_text("*\n")

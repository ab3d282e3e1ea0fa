"""What the routes show of the index's files, which no tool gives. This is their only way to the library."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from ..access.principal import current_rights, permitted
from ..errors import InputError
from ..filters import Filters
from ..index.filtering import unread_in_scope
from ..ingest.sources import Skipped
from ..library import Library


class Files:
    """As the user of the request may see them."""

    def __init__(self, library: Library) -> None:
        self._library = library

    @property
    def name(self) -> str:
        """Of several sources, only those that hold something for the user."""
        names = [Path(source).name for source in self._library.sources or [str(self._library.store)]]
        if len(names) > 1 and current_rights():
            seen = {part for file in pc.unique(self._column("file")).to_pylist() for part in file.split("/")}
            names = [name for name in names if name in seen]
        return ", ".join(names)

    @property
    def has_originals(self) -> bool:
        return bool(self._library.sources)

    def folders(self) -> Counter[str]:
        """Each with its number of documents."""
        folders: Counter[str] = Counter()
        for file, documents in Counter(self._column("file").to_pylist()).items():
            folders.update(dict.fromkeys(map(str, PurePosixPath(file).parents[:-1]), documents))
        return folders

    def skipped(self) -> Sequence[Skipped]:
        skipped = self._library.skipped
        return list(compress(skipped, unread_in_scope([each.path for each in skipped], permitted(Filters()))))

    def original(self, name: str) -> tuple[Path, bytes]:
        if not (name and any(pc.any(pc.equal(self._column(c), name)).as_py() for c in ("name", "file"))):
            raise InputError(f"There is no document {name!r} in the index.")
        return self._library.original(name)

    def _column(self, name: str) -> pa.Array:
        catalog = self._library.current().catalog
        chosen = catalog.select(permitted(Filters()))
        return catalog.column(name) if chosen is None else catalog.column(name).filter(chosen)

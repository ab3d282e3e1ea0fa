"""Opening indexes of formats 1 and 2, which were generations of Parquet files.

The record is made beside the old files, and the manifest names format 3 only once it is whole. So a
migration that is killed leaves the old index as it was.
"""

import hashlib
import io
import json
import os
import shutil
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..index.database import DamagedIndexError
from ..index.records import Document, File, Origin, Progress, TextUnit, no_progress
from ..index.store import MANIFEST, Store, adopt_draft, drafting, write_value
from ..index.stored import check
from ..index.writer import writing
from ..ingest.graph import ANALYSIS_VERSION
from ..ingest.readers.formats import suffix_of
from ..ingest.updating import Parsed, decoded, put_all

_GENERATIONS = "generation-" + "[0-9a-f]" * 16


def in_todays_format(store: Store, progress: Progress, copy_if_read_only: bool = True) -> Store:
    """The same store, migrated if need be; or for a read-only one, a migrated copy in the home."""
    if not store.is_folder or not any(store.local.glob(_GENERATIONS)):
        return store
    if not os.access(store.local, os.W_OK) and copy_if_read_only:
        return store if store.is_built() else _copied(store, progress)
    with store.locked(progress):
        if not store.is_built():
            _migrate(store.local, store, progress)
        _remove_old_parts(store.local)
    return store


def _remove_old_parts(index: Path) -> None:
    """The generations go last, since they are the sign that anything is left."""
    output = index / "output"
    if output.is_symlink():
        output.unlink()
    elif (output / "sources.json").exists():  # Copying the index made the link a folder.
        shutil.rmtree(output)
    for path in [*index.glob("vectors-1"), *index.glob(_GENERATIONS)]:
        shutil.rmtree(path)


@contextmanager
def rehearsal_of(store: Store) -> Iterator[tuple[Store, list[str]]]:
    """A store to compare sources with, though nothing is written to the index; and what is damaged in it."""
    with tempfile.TemporaryDirectory(prefix="graphcrew-") as folder:
        copy = Store(Path(folder), store.home)
        copy.model_cache = store.model_cache
        if store.is_built():
            try:
                check(store)
            except DamagedIndexError:
                yield copy, ["record"]
            else:
                yield store, []
        else:
            if store.is_folder and any(store.local.glob(_GENERATIONS)):
                _migrate(store.local, copy, no_progress)
            yield copy, []


def _copied(store: Store, progress: Progress) -> Store:
    old = _Generation(store.local)
    name = hashlib.sha256(bytes(store.local)).hexdigest()[:16]
    nearest = next(filter(os.path.exists, [store.home.resolve(), *store.home.resolve().parents]))
    home = store.home if os.access(nearest, os.W_OK) else _temporary_home()
    copy = Store(home / "migrated" / f"{name}-{old.folder.name}", home)
    copy.model_cache = store.model_cache
    with copy.locked(progress):
        if not copy.is_built():
            _migrate(store.local, copy, progress)
    for earlier in copy.local.parent.glob(f"{name}-*"):
        if earlier != copy.local:
            shutil.rmtree(earlier, ignore_errors=True)
    return copy


def _temporary_home() -> Path:
    import atexit

    folder = tempfile.mkdtemp(prefix="graphcrew-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _migrate(folder: Path, store: Store, progress: Progress) -> None:
    from ..ingest.graph.clustering import update_communities
    from ..microsoft_graphrag.importing import put_model_built

    old = _Generation(folder)
    files = old.files()
    with drafting(store) as draft:
        with writing(draft) as writer:
            writer.meta.origin, writer.meta.analysis = old.origin, ANALYSIS_VERSION
            for embedder, part in _vectors(folder):
                writer.meta.embedders[embedder] = part["vector"].shape[1]
                keys = part["key"].astype(np.int64).tolist()
                writer.keep_vectors(
                    (embedder, key, bytes(vector)) for key, vector in zip(keys, part["vector"], strict=True)
                )
            if old.origin.method == "fast":
                put_all(writer, files, lambda done: progress("Upgrading the index", done, len(files)))
            else:
                put_model_built(writer, files, old.tables())
            write_value(writer.connection, "skipped", json.dumps(old.skipped, sort_keys=True))
        if old.origin.method == "fast":
            update_communities(draft)
        store.local.joinpath("record.sqlite").unlink(missing_ok=True)  # Of a migration that was killed.
        adopt_draft(store, draft)


class _Generation:
    """The last one published. Where it keeps a thing twice, a damaged copy gives way to the other."""

    def __init__(self, index: Path) -> None:
        self._index = index
        copies = sorted(index.glob(f"{_GENERATIONS}/manifest.json"), key=os.path.getmtime, reverse=True)
        manifests = [each for each in map(_json, [index / MANIFEST, *copies]) if "generation" in each]
        self._manifest = next(
            (each for each in manifests if (index / each["generation"]).is_dir()), None
        ) or self._refuse(MANIFEST)
        self.folder = index / self._manifest["generation"]
        origin = self._manifest["origin"]
        sources = list(filter(None, [origin.pop("source"), *origin.pop("more_sources", [])]))
        self.origin = Origin(sources=sources, **origin)
        self._sources = _json(self.folder / "sources.json") or _json(self.folder / "sources.backup.json")
        unopened = self._sources.get("problems", {}).keys() - self._sources.get("versions", {}).keys()
        self.skipped = self._sources.get("skipped", {}) | {
            name: self._sources["problems"][name][0] for name in unopened
        }

    def tables(self) -> Any:
        from ..microsoft_graphrag.tables import SCHEMAS, Tables

        tables = {name: self._table(name) for name in SCHEMAS}
        for name in (name for name, table in tables.items() if table is None):
            self._refuse(f"{name}.parquet")
        return Tables(**tables)

    def files(self) -> list[Parsed]:
        from ..microsoft_graphrag.importing import documents_in

        tables = self._table("documents"), self._table("text_units")
        by_file: dict[str, list[Document]] = defaultdict(list)
        if has_tables := all(table is not None for table in tables):
            for document in documents_in(*tables):
                by_file[document.file].append(document)
        added = by_file.pop("", [])
        if not has_tables and "added.json" in self._manifest["sizes"]:
            stored = json.loads(self._bytes("added.json") or self._refuse("added.json"))
            added = [_added_document(**each) for each in stored]
        readings = self._table("readings")
        parsed = {row["key"]: row for row in (readings.to_pylist() if readings else [])}
        files, versions = [], self._sources.get("versions", {})
        for name in sorted(versions.keys() | by_file.keys()):
            digest, stamp = versions.get(name, ("", []))
            reading = parsed.get(digest + suffix_of(name), {})
            reader = reading.get("reader", 1) if reading else self._manifest.get("reader", 1)
            problems = self._sources.get("problems", {}).get(name, [])
            file = File(name, False, digest, ":".join(map(str, stamp)), reader, problems)
            if has_tables:
                files.append(Parsed(file, by_file[name], reading.get("contents")))
            else:
                files.append(decoded(file, reading.get("contents") or self._refuse("text_units.parquet")))
        return files + [Parsed(File(each.name, True, each.name), [each], None) for each in added]

    def _table(self, name: str) -> Any:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError):
            return pq.read_table(pa.BufferReader(self._bytes(f"{name}.parquet") or b""))
        return None

    def _bytes(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            data: bytes = (self.folder / name).read_bytes()
            if self._manifest.get("checksums", {}).get(name) in (None, zlib.crc32(data)):
                return data
        return None

    def _refuse(self, name: str) -> Any:
        raise DamagedIndexError(
            f"The index in {self._index} is of an older format, and damaged ({name}), so it can't be "
            "upgraded. Restore it from a backup, or delete it and index its documents again."
        )


def _added_document(text: str, units: list[dict[str, str]], **rest: Any) -> Document:
    return Document(units=tuple(TextUnit(**unit) for unit in units), **rest)


def _json(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        if isinstance(stored := json.loads(path.read_bytes()), dict):
            return stored
    return {}


def _vectors(index: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each embedder's fingerprint with a part of its vectors. A part is named by its checksum and size."""
    for path in sorted(index.glob("vectors-1/*/*.npy")):
        content = path.read_bytes()
        if path.name == f"{zlib.crc32(content):08x}-{len(content)}.npy":
            yield path.parent.name, np.load(io.BytesIO(content))

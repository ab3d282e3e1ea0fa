"""The vectors of an index's passages, cached by content and model.

They lie beside the generations, not in one: an update embeds only what changed, and an index is searchable
before it has them. Each model has a folder of parts. A part is written whole and named by its checksum, so
a killed run goes on, two writers need no lock, and a damaged part is only made again.
"""

import hashlib
import io
import re
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from ..errors import GraphcrewError, InputError
from ..models.encoders.embedder import Embedder, load_embedder
from ..settings import Settings
from .arrays import Array, find
from .records import Progress, no_progress
from .store import replace_file

if TYPE_CHECKING:
    from .snapshot import Index

FOLDER = "vectors-1"
_STAGE = "Embedding passages"
_CHUNK = 32
_SAVE_SECONDS = 5
_TRIAL_SECONDS = 1  # Long enough to tell how fast this machine is.
_MOST_PARTS = 8
_SEPARATORS = re.compile(r"[/_\s]+")


def passage_text(document: str, title: str, text: str) -> str:
    """A passage as the models read it: under its file's name and its headings. A row has only its title."""
    name = (
        "" if "#" in document else _SEPARATORS.sub(" ", document.removesuffix(PurePosixPath(document).suffix))
    )
    heading = title if title.casefold().startswith(name.casefold()) else f"{name}: {title}"
    return f"{heading}\n{text}".strip()


@dataclass
class _Matrix:
    """One generation's vectors, in the order of its passages."""

    index: "Index"
    keys: Array
    missing: Array
    vectors: Array | None = None
    parts: set[str] = field(default_factory=set)

    def take(self, part: Array) -> None:
        order = np.argsort(part["key"])
        places = find(part["key"][order], self.keys)
        rows = np.flatnonzero((places >= 0) & self.missing)
        if self.vectors is None:
            self.vectors = np.zeros((len(self.keys), part["vector"].shape[1]), np.float32)
        self.vectors[rows] = part["vector"][order[places[rows]]]
        self.missing[rows] = False


class PassageVectors:
    """Any thread may use it, with any generation of the index in `folder`."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._root = folder / FOLDER
        self._settings = settings
        self._lock = threading.Lock()
        self._matrix: _Matrix | None = None
        self.failure: str | None = None  # Why the last question got no vector.

    @cached_property
    def _embedder(self) -> Embedder | None:
        return load_embedder(self._settings)

    def similarities(self, index: "Index", query: str) -> Array | None:
        """Each passage's cosine with the query, NaN where it has no vector. None when none has."""
        if self._embedder is None or not self._embedder.reads(query):
            return None
        if (matrix := self._current(index, self._embedder)).vectors is None:
            return None
        try:
            asked = self._comparable(self._embedder.embed_query(query), matrix)
        except InputError:
            raise
        except GraphcrewError as error:
            self.failure = f"The search went without vectors. {error}"
            return None
        self.failure = None
        return np.where(matrix.missing, np.float32(np.nan), matrix.vectors @ asked)

    def missing(self, index: "Index") -> int:
        """How many passages have no vector yet."""
        return int(self._current(index, self._embedder).missing.sum()) if self._embedder else 0

    def fill(
        self, index: "Index", progress: Progress | None = None, max_seconds: float | None = None
    ) -> list[str]:
        """Make the missing vectors, unless that would take over `max_seconds`. Returns notices."""
        if self._embedder is None:
            if self._root.exists():
                self._tidy(_keys(index))
            return []
        matrix = self._current(index, self._embedder)
        try:
            seconds_left = self._embed(matrix, self._embedder, progress or no_progress, max_seconds)
        except GraphcrewError as error:
            if isinstance(error, InputError) or max_seconds is None:
                raise
            return [f"Some passages have no vectors, so they are found by their words alone. {error}"]
        finally:
            self._tidy(matrix.keys)
        if not seconds_left:
            return []
        return [
            f"{matrix.missing.sum():,} of {len(matrix.keys):,} passages have no vectors yet, so they are "
            f"found by their words alone. Making the rest takes about {max(round(seconds_left / 60), 1)} min."
        ]

    def _embed(
        self, matrix: _Matrix, embedder: Embedder, progress: Progress, max_seconds: float | None
    ) -> float:
        """Returns the seconds that the passages left out would take."""
        wanted = np.flatnonzero(matrix.missing)
        # In the order of their keys, which is random, so the first few tell the time of all.
        rows = wanted[np.unique(matrix.keys[wanted], return_index=True)[1]]
        if not len(rows):
            return 0
        progress(_STAGE, 0, len(rows))
        embedder.embed_query("warm")  # Loading the model is no part of the pace.
        made: list[Array] = []
        began = saved = time.monotonic()
        try:
            for start in range(0, len(rows), _CHUNK):
                chunk = rows[start : start + _CHUNK]
                vectors = self._comparable(embedder.embed_passages(_texts(matrix.index, chunk)), matrix)
                part = np.zeros(len(chunk), [("key", "<u8"), ("vector", "<f2", vectors.shape[1:])])
                part["key"], part["vector"] = matrix.keys[chunk], vectors
                made.append(part)
                done, now = start + len(chunk), time.monotonic()
                progress(_STAGE, done, len(rows))
                left = (now - began) / done * (len(rows) - done)
                if (
                    max_seconds is not None
                    and now - began > _TRIAL_SECONDS
                    and now - began + left > max_seconds
                ):
                    return left
                if now - saved > _SAVE_SECONDS:
                    self._keep(matrix, embedder, made)
                    saved = now
        finally:
            self._keep(matrix, embedder, made)
        return 0

    def _comparable(self, vectors: Array, matrix: _Matrix) -> Array:
        """A server may run another model under the name that it had before."""
        if matrix.vectors is not None and vectors.shape[-1] != matrix.vectors.shape[1]:
            raise GraphcrewError(
                f"The embedder now gives {vectors.shape[-1]} dimensions, and its stored vectors have "
                f"{matrix.vectors.shape[1]}. Give the new model a name of its own in GRAPHCREW_EMBEDDER."
            )
        return vectors

    def _keep(self, matrix: _Matrix, embedder: Embedder, made: list[Array]) -> None:
        if not made:
            return
        part = np.concatenate(made)
        made.clear()
        with self._lock:
            matrix.take(part)
            # A read-only index has its vectors for as long as it is open.
            with suppress(OSError):
                matrix.parts.add(_write(self._root / embedder.fingerprint, part))

    def _current(self, index: "Index", embedder: Embedder) -> _Matrix:
        """With whatever another process has added since the last look."""
        with self._lock:
            matrix = self._matrix
            if matrix is None or matrix.index is not index:
                keys = _keys(index)
                matrix = self._matrix = _Matrix(index, keys, np.ones(len(keys), bool))
            if matrix.missing.any():
                for path in _parts(self._root / embedder.fingerprint):
                    if path.name not in matrix.parts and (part := _read(path)) is not None:
                        matrix.parts.add(path.name)
                        matrix.take(part)
            return matrix

    def _tidy(self, keys: Array) -> None:
        """Merge each model's parts, without the vectors of deleted text."""
        with suppress(OSError):
            for folder in self._root.iterdir():
                paths = _parts(folder)
                if len(paths) <= _MOST_PARTS and all(_holds_only(path, keys) for path in paths):
                    continue
                if parts := [part for part in map(_read, paths) if part is not None]:
                    merged = np.concatenate(parts)
                    merged = merged[np.intersect1d(merged["key"], keys, return_indices=True)[1]]
                    paths = [path for path in paths if path.name != _name(_encoded(merged))]
                    if len(merged):
                        _write(folder, merged)
                for path in paths:
                    path.unlink(missing_ok=True)


def _texts(index: "Index", rows: Array) -> list[str]:
    columns = (index.column(name) for name in ("document", "title", "text"))
    first, second, third = ([column[row].as_py() for row in rows.tolist()] for column in columns)
    return list(map(passage_text, first, second, third))


def _keys(index: "Index") -> Array:
    columns = (index.column(name).to_pylist() for name in ("document", "title", "text"))
    digests = (hashlib.sha256(text.encode()).digest()[:8] for text in map(passage_text, *columns))
    return np.frombuffer(b"".join(digests), "<u8")


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9a-f]*.npy"))


def _encoded(part: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, part)
    return content.getvalue()


def _name(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}-{len(content)}.npy"


def _write(folder: Path, part: Array) -> str:
    content = _encoded(part)
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / _name(content), content)
    return _name(content)


def _read(path: Path) -> Array | None:
    """None for a part that is damaged, or that another process has just merged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return np.load(io.BytesIO(content)) if _name(content) == path.name else None


def _holds_only(path: Path, keys: Array) -> bool:
    part = _read(path)
    return part is not None and bool(np.isin(part["key"], keys).all())

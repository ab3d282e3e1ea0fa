"""Making the passages' vectors. An index is searchable without them, and processes may share the work."""

import time
from contextlib import closing

import numpy as np

from ..errors import GraphcrewError, InputError
from ..models.encoders.embedder import Embedder
from .arrays import Array
from .database import Connection
from .keys import passage_text, vector_key
from .records import Progress
from .store import Store, read_value, write_value
from .structures import Structures
from .writer import transaction

_STAGE = "Embedding passages"
# Whoever holds the lock of a run of this many passage numbers makes its vectors.
_RUN = 64
_LOCKS = 16
_TRIAL_SECONDS = 1  # Long enough to tell how fast this machine is.


def missing_vectors(structures: Structures, embedder: Embedder) -> Array:
    """The numbers of the passages that have no vector from it."""
    return np.delete(structures.numbers, structures.embedded(embedder.fingerprint))


def embedder_name(connection: Connection, fingerprint: str) -> str | None:
    """What the embedder was called when it last made vectors for this index."""
    return read_value(connection, f"embedder {fingerprint}")


def fill_vectors(
    store: Store, structures: Structures, embedder: Embedder, progress: Progress, max_seconds: float | None
) -> list[str]:
    """Make the missing vectors, unless that would take over `max_seconds`. Returns notices."""
    missing = missing_vectors(structures, embedder)
    if not len(missing):
        return []
    if not store.database.is_writable:
        return [
            "The index is read-only and lacks some vectors, so those passages are found by their words alone."
        ]
    try:
        left, seconds = _embed(store, missing, embedder, progress, max_seconds)
    except GraphcrewError as error:
        if isinstance(error, InputError) or max_seconds is None:
            raise
        return [f"Some passages have no vectors, so they are found by their words alone. {error}"]
    if not left:
        return []
    return [
        f"{left:,} of {structures.passage_count:,} passages have no vectors yet, so they are found by their "
        f"words alone. Making the rest takes about {max(round(seconds / 60), 1)} min."
    ]


def _embed(
    store: Store, missing: Array, embedder: Embedder, progress: Progress, max_seconds: float | None
) -> tuple[int, float]:
    """Returns how many passages were left out, and the seconds that they would take."""
    runs, sizes = np.unique(missing // _RUN, return_counts=True)
    # In random order, so that the first few tell the time of all, and two processes seldom meet.
    waiting = [
        (int(runs[at]), int(sizes[at]), False) for at in np.random.default_rng().permutation(len(runs))
    ]
    progress(_STAGE, 0, len(missing))
    embedder.embed_query("warm")  # Loading the model is no part of the pace.
    done, began = 0, time.monotonic()
    with closing(store.database.connect()) as connection:
        for run, size, wait in waiting:
            with connection.lock(f"vectors-{run % _LOCKS}", wait) as is_held:
                if not is_held:
                    # Its holder may be killed, so it is looked at again at the end.
                    waiting.append((run, size, True))
                    continue
                _embed_run(store, connection, run, embedder)
            done, spent = done + size, time.monotonic() - began
            progress(_STAGE, done, len(missing))
            seconds_left = spent / done * (len(missing) - done)
            if max_seconds is not None and spent > _TRIAL_SECONDS and spent + seconds_left > max_seconds:
                return len(missing) - done, seconds_left
    return 0, 0


def _embed_run(store: Store, connection: Connection, run: int, embedder: Embedder) -> None:
    name, numbers = embedder.fingerprint, range(run * _RUN, (run + 1) * _RUN)
    select = (
        "SELECT number, document, title, text FROM passages WHERE number >= ? AND number < ? AND NOT EXISTS "
        "(SELECT 1 FROM vectors WHERE vectors.number = passages.number AND embedder = ?)"
    )
    if not (passages := connection.rows(select, numbers.start, numbers.stop, name)):
        return
    vectors = embedder.embed_passages([passage_text(*passage[1:]) for passage in passages]).astype("<f2")
    with transaction(store, connection) as writer:
        check_dimensions(writer.meta.embedders.setdefault(name, vectors.shape[1]), vectors.shape[1])
        write_value(connection, f"embedder {name}", embedder.name)
        # A passage may have been deleted meanwhile.
        still_wanted = set(connection.rows(select, numbers.start, numbers.stop, name))
        rows = [
            (passage[0], name, vector_key(*passage[1:]), vector.tobytes())
            for passage, vector in zip(passages, vectors, strict=True)
            if passage in still_wanted
        ]
        connection.insert("vectors", rows)
        writer.log(numbers)


def check_dimensions(stored: int, given: int) -> None:
    """A server may run another model under the name that it had before."""
    if stored != given:
        raise GraphcrewError(
            f"The embedder now gives {given} dimensions, and its stored vectors have {stored}. "
            "Give the new model a name of its own in GRAPHCREW_EMBEDDER."
        )

"""Having a small model go through the candidates, the most mentioned first, and storing its verdicts."""

from collections.abc import Callable

from ...index.records import Progress
from ...index.snapshot import Index
from ...index.store import Store, read_value, write_value
from ...index.writer import writing
from ...models.encoders.tagger import Tagger
from .people import tell_people_apart
from .samples import sample_of
from .verdicts import verdicts_on

# The long tail is most of the names and little of the graph.
MOST_JUDGED = 5_000

STAGE = "Typing entities"
_VERSION = 4  # Raise it when the same model would give other verdicts.
_NAMES_AT_ONCE = 100


def is_judged(index: Index) -> bool:
    """Whether some model has been through the documents as they are now."""
    return (read_value(index.reader.connection, "judged") or "").endswith(f" {index.meta.content_mark}")


def judge_names(
    store: Store, current: Callable[[], Index], tagger: Tagger, progress: Progress, most: int = MOST_JUDGED
) -> None:
    """Judge the `most` mentioned candidates. It may be stopped, and goes on from there."""
    model = f"{_VERSION} {tagger.fingerprint}"
    index = current()
    if read_value(index.reader.connection, "judged") == f"{model} {most} {index.meta.content_mark}":
        return
    waiting, began = _waiting(index, model, most), index.meta
    del index  # It would keep the database from clearing its log.
    for start in range(0, len(waiting), _NAMES_AT_ONCE):
        progress(STAGE, start, len(waiting))
        with store.locked(progress):
            _judge(store, current(), tagger, model, waiting[start : start + _NAMES_AT_ONCE])
    with store.locked(progress):
        tell_people_apart(store, current())
        with writing(store) as writer:
            is_done = writer.meta.next_number == began.next_number and writer.meta.passages == began.passages
            write_value(writer.connection, "judged", f"{model} {most} {writer.meta.content_mark}" * is_done)
    if waiting:
        progress(STAGE, len(waiting), len(waiting))


def _waiting(index: Index, model: str, most: int) -> list[int]:
    rows = index.reader.connection.rows
    select = "SELECT key FROM names WHERE candidate > 0 ORDER BY candidate DESC, key LIMIT ?"
    done = {key for (key,) in rows("SELECT key FROM judgements WHERE stale = 0 AND model = ?", model)}
    return [key for (key,) in rows(select, most) if key not in done]


def _judge(store: Store, index: Index, tagger: Tagger, model: str, keys: list[int]) -> None:
    rows = index.reader.connection.rows
    names = rows("SELECT key, spelling, counts FROM names WHERE key IN ?", keys)
    samples = [sample_of(index, tagger, *name) for name in names]
    select = "SELECT key, sample, verdict FROM judgements WHERE model = ? AND key IN ?"
    before = {key: (sample, verdict) for key, sample, verdict in rows(select, model, keys)}
    new = [each for each in samples if before.get(each.key, (None,))[0] != each.digest]
    verdicts = dict(zip((each.key for each in new), verdicts_on(tagger, new), strict=True))
    with writing(store) as writer:
        writer.connection.rows("DELETE FROM judgements WHERE key IN ?", keys)
        judged = [
            (
                each.key,
                model,
                each.digest,
                verdicts[each.key] if each.key in verdicts else before[each.key][1],
                0,
            )
            for each in samples
        ]
        writer.connection.insert("judgements", judged)
        changed = [key for key, verdict in verdicts.items() if before.get(key, (0, None))[1] != verdict]
        writer.names.touch(verdicts)
        writer.meta.unclustered += len(changed)
        writer.has_changed_graph = bool(verdicts)

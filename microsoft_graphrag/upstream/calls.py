"""The model calls of one build: answered from the cache where they can be, and named when they fail."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

import numpy as np

from ...errors import GraphcrewError
from ...index.records import Progress, no_progress
from ...settings import Settings
from ..cache import PaidCache, cache_key
from ..costs import Failure, Step
from ..meter import CallFailed, Messages, Meter
from .adapters import TOKENIZER

Job = TypeVar("Job")
T = TypeVar("T")

TRIES_FOR_A_USABLE_REPLY = 2
# When this many calls have failed and none has ever worked, the rest would only waste time or money.
HOPELESS_AFTER = 12
_EMBEDDING_BATCH = 16
_EMBEDDING_TOKENS = 8_000


class Calls:
    """With no meter this is a rehearsal: a call that the cache lacks is noted in `unpaid`, and fails."""

    def __init__(
        self, settings: Settings, cache: PaidCache, meter: Meter | None, progress: Progress = no_progress
    ) -> None:
        self.settings = settings
        self.cache = cache
        self.failures: list[Failure] = []
        self.unpaid: dict[Step, list[int]] = defaultdict(list)
        self._meter = meter
        self._progress = progress
        self._was_cached: dict[str, bool] = {}
        self._in_flight: dict[str, threading.Lock] = {}

    @property
    def cached(self) -> int:
        return sum(self._was_cached.values())

    def each(self, stage: str, jobs: Sequence[Job], work: Callable[[Job], Coroutine[Any, Any, T]]) -> list[T]:
        """Do the jobs concurrently. Each has a thread and a loop of its own, so it may block."""

        def run(job: Job) -> T:
            return asyncio.run(work(job))

        pool = ThreadPoolExecutor(self.settings.model_concurrency)
        try:
            futures = [pool.submit(run, job) for job in jobs]
            for done, future in enumerate(as_completed(futures), 1):
                # GraphRAG's extractors swallow every error, so the meter is asked instead.
                if self._meter and self._meter.stopped:
                    raise self._meter.stopped
                future.result()
                self._progress(stage, done, len(jobs))
        except BaseException:
            if self._meter:
                self._meter.stop(GraphcrewError("The build was interrupted."))
            raise
        finally:
            pool.shutdown(cancel_futures=True)  # Waits for the replies in flight, which are paid for.
        return [future.result() for future in futures]

    def ask(
        self,
        step: Step,
        name: str,
        messages: Messages,
        form: dict[str, Any] | None,
        check: Callable[[str], Any],
    ) -> str:
        """A reply that passes `check`, which raises CallFailed otherwise. Only such replies are kept."""
        key = cache_key(self.settings.model, messages)
        # Copies of one document make equal calls at the same time.
        with self._in_flight.setdefault(key, threading.Lock()):
            if (stored := self.cache.get(key)) is not None:
                self._was_cached.setdefault(key, True)
                return stored.decode()
            if self._meter is None:
                self.unpaid[step].append(TOKENIZER.num_prompt_tokens(messages))
                raise CallFailed
            try:
                reply = _checked_reply(self._meter, messages, form, check)
                self.cache.put(key, reply.encode())
            except CallFailed as error:
                self._note(self._meter, Failure(step=step, name=name, cause=str(error)))
                raise
            except GraphcrewError as error:
                raise self._meter.stop(error) from None
            self._was_cached[key] = False
            return reply

    def embed(self, texts: Sequence[str]) -> None:
        """Store the named embedding model's vector of each text, for GraphRAG's engines to find."""
        model = self.settings.embedding_model
        missing = [text for text in dict.fromkeys(texts) if self.cache.get(cache_key(model, text)) is None]

        async def embed_batch(start: int) -> None:
            batch = missing[start : start + _EMBEDDING_BATCH]
            encoded = [TOKENIZER.encode(text)[:_EMBEDDING_TOKENS] for text in batch]
            if self._meter is None:
                self.unpaid["embedding"].append(sum(map(len, encoded)))
                return
            try:
                vectors = self._meter.embed([TOKENIZER.decode(tokens) for tokens in encoded])
            except CallFailed as error:
                name = f"{len(batch)} texts, from {' '.join(batch[0][:40].split())!r}"
                self.failures.append(Failure(step="embedding", name=name, cause=str(error)))
                return
            for text, vector in zip(batch, vectors, strict=True):
                self.cache.put(cache_key(model, text), vector.astype(np.float32).tobytes())

        self.each("Embedding", range(0, len(missing), _EMBEDDING_BATCH), embed_batch)

    def _note(self, meter: Meter, failure: Failure) -> None:
        self.failures.append(failure)
        if len(self.failures) >= HOPELESS_AFTER and not self._was_cached:
            meter.stop(GraphcrewError(f"Stopped, as the first {HOPELESS_AFTER} calls all failed. {failure}"))


def _checked_reply(
    meter: Meter, messages: Messages, form: dict[str, Any] | None, check: Callable[[str], Any]
) -> str:
    for _ in range(TRIES_FOR_A_USABLE_REPLY):
        reply = meter.complete(messages, form)
        try:
            check(reply)
        except CallFailed as error:
            fault = error
        else:
            return reply
    raise fault

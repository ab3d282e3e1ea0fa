"""How well each of some texts answers a question: by a cross-encoder or, with none, by shared words."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...language.detection import question_language
from ...language.stemming import terms_in
from ...settings import DEFAULT_RERANKER, Settings
from .hub import NONE, fetch, model_name, on_disk
from .transformer import Encoder

MAX_TOKENS = 384
_QUERY_CHARS = 1_000
_PAIRS_REMEMBERED = 50_000


class Reranker(Protocol):
    name: str
    neural: bool

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """A logit for each text: about -11 for an unrelated one, and above 0 for one that answers."""

    def reads(self, query: str) -> bool:
        """Whether a model gives the scores for this question. If not, shared words do."""


class WordOverlap:
    """The share of the question's terms that a text holds, the rarer among the texts counting for more."""

    name = NONE
    neural = False

    def reads(self, query: str) -> bool:
        return False

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        language = question_language(query)
        asked, said = (
            sorted(set(terms_in(query, language))),
            (set(terms_in(text, language)) for text in texts),
        )
        held = np.array([[term in each for term in asked] for each in said], float)
        if not held.size:
            return np.full(len(texts), -11, np.float32)
        weights = np.log(1 + (len(texts) + 1) / (held.sum(axis=0) + 1))
        return np.asarray(22 * held @ weights / weights.sum() - 11, np.float32)


class CrossEncoder:
    """A model that reads the question and a text together. It remembers the pairs that it scored last."""

    neural = True

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._encoder = Encoder("reranker", name, folder)
        self._remembered: OrderedDict[int, float] = OrderedDict()
        self._remembering = threading.Lock()

    def forget(self) -> None:
        with self._remembering:
            self._remembered.clear()

    def reads(self, query: str) -> bool:
        return self._encoder.reads(query)

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        if not self.reads(query):
            return WordOverlap().score(query, texts)
        keys = [hash((query, text)) for text in texts]
        with self._remembering:
            scores = {key: self._remembered[key] for key in keys if key in self._remembered}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in scores}:
            scores.update(zip(new, self._logits(query, list(new.values())), strict=True))
            with self._remembering:
                self._remembered.update(scores)
                while len(self._remembered) > _PAIRS_REMEMBERED:
                    self._remembered.popitem(last=False)
        return np.array([scores[key] for key in keys], np.float32)

    def _logits(self, query: str, texts: list[str]) -> list[float]:
        head = self._encoder.head
        if len(head.get("output.bias", ())) != 1:
            raise InputError(
                f"{self._encoder.label} is not a cross-encoder with one score. "
                f"Choose one like {DEFAULT_RERANKER}."
            )
        states = self._encoder.encode(texts, MAX_TOKENS, itemgetter(0), first=query[:_QUERY_CHARS])
        hidden = np.tanh(states @ head["hidden.weight"].T + head["hidden.bias"])
        return list((hidden @ head["output.weight"][0] + head["output.bias"][0]).tolist())


def load_reranker(settings: Settings, multilingual: bool = False) -> Reranker:
    """Shared words stand in when there is to be no model, or it could not be downloaded."""
    name = model_name(settings, "reranker", multilingual)
    folder = None if name.lower() == NONE else fetch("reranker", name)
    if folder is None and name != settings.reranker:
        name, folder = settings.reranker, on_disk("reranker", settings.reranker)
    return _cross_encoder(name, folder.resolve()) if folder else WordOverlap()


_cross_encoder = cache(CrossEncoder)

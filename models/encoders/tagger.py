"""Whether some words of a sentence are a name, and of what: by a token classifier."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...settings import DEFAULT_ENTITY_MODEL, Settings
from .hub import NONE, Progress, fetch
from .transformer import Encoder, Floats

NOT_A_NAME = ""
KINDS = (NOT_A_NAME, "PERSON", "ORGANIZATION", "GEO", "CONCEPT")

_MAX_TOKENS = 128
# The labels of CoNLL-2003 and OntoNotes. Any other is a name of some other kind.
_KIND_OF_LABEL = {
    **dict.fromkeys(("PER", "PERSON"), "PERSON"),
    **dict.fromkeys(("ORG", "ORGANIZATION"), "ORGANIZATION"),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "FAC"), "GEO"),
    **dict.fromkeys(("O", "DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"), NOT_A_NAME),
}


class Snippet(NamedTuple):
    """A short text, and the place in it of the words to judge."""

    text: str
    start: int
    end: int


class Tagger:
    def __init__(self, name: str, folder: Path) -> None:
        self._encoder = Encoder("entity_model", name, folder)
        labels = self._encoder.options("config.json").get("id2label", {})
        if "O" not in labels.values():
            raise InputError(
                f"{self._encoder.label} is not a token classifier for names. "
                f"Choose one like {DEFAULT_ENTITY_MODEL}."
            )
        self._kinds = np.zeros((len(labels), len(KINDS)), np.float32)
        for number, label in labels.items():
            kind = _KIND_OF_LABEL.get(label.rpartition("-")[2].upper(), "CONCEPT")
            self._kinds[int(number), KINDS.index(kind)] = 1

    @property
    def fingerprint(self) -> str:
        return self._encoder.fingerprint

    def reads(self, language: str) -> bool:
        """One whose vocabulary is all Latin is taken for English. So is a text of no known language."""
        return language in ("", "en") or self._encoder.knows_scripts

    def judge(self, snippets: Sequence[Snippet]) -> Floats:
        """For each snippet, how likely its words are each of `KINDS`."""
        head = self._encoder.head

        def likelihoods(states: Floats) -> Floats:
            logits = states @ head["output.weight"].T + head["output.bias"]
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            return np.asarray(odds / odds.sum(axis=1, keepdims=True) @ self._kinds)

        texts = list(dict.fromkeys(snippet.text for snippet in snippets))
        tagged = dict(zip(texts, self._encoder.encode_tokens(texts, _MAX_TOKENS, likelihoods), strict=True))
        judged = np.zeros((len(snippets), len(KINDS)), np.float32)
        for row, (text, start, end) in enumerate(snippets):
            tokens, kinds = tagged[text]
            # Such models are trained on the first token of each word.
            firsts: dict[int, int] = {}
            for token, (word, (left, right)) in enumerate(zip(tokens.word_ids, tokens.offsets, strict=True)):
                if word is not None and start < right <= end and any(map(str.isalnum, text[left:right])):
                    firsts.setdefault(word, token)
            if firsts:
                judged[row] = kinds[list(firsts.values())].mean(axis=0)
        return judged


def load_tagger(settings: Settings, progress: Progress | None = None) -> Tagger | None:
    """None when there is to be no model, or it could not be downloaded."""
    name = settings.entity_model
    folder = None if name.lower() == NONE else fetch("entity_model", name, progress)
    return _tagger(name, folder.resolve()) if folder else None


_tagger = cache(Tagger)

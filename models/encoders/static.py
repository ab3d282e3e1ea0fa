"""Static embeddings from the weights inside wordllama's wheel: no download, no model call."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import Split

DIMENSIONS = 256
_BATCH = 256
# The mean of more text than this says nothing more, and would take memory in proportion.
_MAX_CHARS = 20_000
_EVERYDAY = re.compile("▁[a-z]{3,}")


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A unit vector for each text, or zeros for a blank one. It does not depend on the other texts."""
    tokenizer, weights = _model()
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    for first in range(0, len(texts), _BATCH):
        batch = [_plain(text) for text in texts[first : first + _BATCH]]
        for row, encoding in enumerate(tokenizer.encode_batch_fast(batch, add_special_tokens=False), first):
            vectors[row] = weights[encoding.ids].sum(axis=0, dtype=np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors


def salience(word: str) -> float:
    """The length of the word's vector: about 2 for "the", 10 for "people" and 20 for "puppy"."""
    tokenizer, weights = _model()
    ids = tokenizer.encode(_plain(word), add_special_tokens=False).ids
    return float(np.linalg.norm(weights[ids].sum(axis=0, dtype=np.float32)))


def word_pieces(word: str) -> list[str]:
    """The word's tokens. Only a common word, in its usual case, is a single one."""
    return [token.value for token in _model()[0].model.tokenize(f"▁{_plain(word)}")]


def related_words(vectors: NDArray[np.float32], count: int) -> list[list[tuple[str, float]]]:
    """For each embedding, the nearest everyday English words and their cosines, nearest first."""
    known, known_vectors = _everyday_words()
    cosines = vectors @ known_vectors.T
    nearest = np.argpartition(-cosines, count, axis=1)[:, :count]
    return [
        sorted(((known[at], float(row[at])) for at in places), key=lambda pair: (-pair[1], pair[0]))
        for row, places in zip(cosines, nearest, strict=True)
    ]


@cache
def _everyday_words() -> tuple[list[str], NDArray[np.float32]]:
    """The tokens that start a word and are long enough to be one."""
    tokenizer, weights = _model()
    tokens = map(tokenizer.id_to_token, range(len(weights)))
    ids = {token[1:]: at for at, token in enumerate(tokens) if token and _EVERYDAY.fullmatch(token)}
    vectors = weights[list(ids.values())].astype(np.float32)
    return list(ids), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _plain(text: str) -> str:
    """Single spaces, and none of the lone surrogates that the tokenizer refuses."""
    return " ".join(text[:_MAX_CHARS].encode(errors="ignore").decode().split())


@cache
def _model() -> tuple[Tokenizer, NDArray[np.float16]]:
    # Importing wordllama is slow and turns the root logger to INFO, so only its files are read.
    spec = find_spec("wordllama")
    assert spec is not None and spec.origin is not None
    package = Path(spec.origin).parent
    tokenizer = Tokenizer.from_file(str(package / "tokenizers" / "l2_supercat_tokenizer_config.json"))
    # No token spans two words, and word by word the tokenizer can use its cache.
    tokenizer.pre_tokenizer = Split("▁", "merged_with_next")
    return tokenizer, load_file(package / "weights" / "l2_supercat_256.safetensors")["embedding.weight"]

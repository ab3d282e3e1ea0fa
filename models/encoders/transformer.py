"""A small transformer on the CPU, in 8 bits: what the embedder, the reranker and the tagger share."""

import asyncio
import contextvars
import hashlib
import json
import os
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Encoding, Tokenizer

from ...errors import InputError
from .hub import WEIGHTS

T = TypeVar("T")
Floats = NDArray[np.float32]
Pooling = Callable[[Floats], Floats]

HEAD = "head.safetensors"
THREADS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
_ARCHITECTURES = ("bert", "distilbert", "roberta", "xlm-roberta")
_CONVERSION = 1  # Raised when `convert` writes something else.
# Small batches stay in the processor's cache, and spread evenly over the cores.
_BATCH_TOKENS = 512
_CHARS_PER_TOKEN_AT_MOST = 16
_SCRIPT_SAMPLE = 500
_OTHER_SCRIPTS = 0.3
_LAST_LATIN = "\u024f"
_SAMPLES, _SAMPLE_BYTES = 64, 4096

_batches = ThreadPoolExecutor(THREADS, "graphcrew-batch")
_waiting = ThreadPoolExecutor(2 * THREADS, "graphcrew-model")


async def in_model_thread(work: Callable[[], T]) -> T:
    """Run work that uses an encoder. In asyncio's own few threads, it would hold up every other run."""
    return await asyncio.get_running_loop().run_in_executor(_waiting, contextvars.copy_context().run, work)


class Encoder:
    """A checkpoint's folder. Its weights load on first use, and any thread may use it."""

    def __init__(self, setting: str, name: str, folder: Path) -> None:
        self.label, self._folder = f"The {setting} {name}", folder
        self._config = self.options("config.json")
        if self._config.get("model_type") not in _ARCHITECTURES:
            raise InputError(
                f"{self.label} is of type {self._config.get('model_type')}, which graphcrew cannot run. "
                f"Choose one of type {', '.join(_ARCHITECTURES)}."
            )
        if self._config["model_type"] == "distilbert":
            self._config = _as_bert(self._config)
        self._loading = threading.Lock()
        self._loaded: tuple[Any, dict[str, Floats]] | None = None
        self._tokenizers: dict[int, Tokenizer] = {}

    def options(self, file: str) -> Any:
        """One of the checkpoint's JSON files; empty if it has none."""
        path = self._folder / file
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise self._damaged(error) from None

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same weights wherever they lie, and quick: it reads only samples of them."""
        digest = hashlib.sha256(json.dumps([_CONVERSION, self._config], sort_keys=True).encode())
        with (self._folder / WEIGHTS).open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for sample in range(_SAMPLES):
                file.seek(size * sample // _SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()[:16]

    @property
    def head(self) -> dict[str, Floats]:
        """A classifier's `output` layer and any `hidden` one, each with a `.weight` and a `.bias`."""
        return self._model()[1]

    def reads(self, text: str) -> bool:
        """False for a script that it was not made for: it has no tokens for that, or only single letters."""
        letters = [letter for letter in text[:_SCRIPT_SAMPLE] if letter.isalpha()]
        other = sum(not unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
        return other <= len(letters) * _OTHER_SCRIPTS or self.knows_scripts

    @cached_property
    def knows_scripts(self) -> bool:
        """Whether much of its vocabulary is in other scripts than Latin."""
        tokenizer = self._tokenizer(_SCRIPT_SAMPLE)
        words = [tokenizer.decode([token]) for token in range(0, tokenizer.get_vocab_size(), 20)]
        return sum(word[-1:].isalpha() and word[-1] > _LAST_LATIN for word in words) > len(words) * 0.15

    def encode(
        self, texts: Sequence[str], max_tokens: int, pool: Pooling, first: str | None = None
    ) -> Floats:
        """One pooled row for each text, which follows `first` as a pair. No row depends on another text."""
        cut = [_well_formed(text[: max_tokens * _CHARS_PER_TOKEN_AT_MOST]) for text in texts]
        inputs = cut if first is None else [(_well_formed(first), text) for text in cut]
        pooled = self._forward(self._tokenizer(max_tokens).encode_batch_fast(inputs), pool)
        return np.array(pooled, np.float32).reshape(len(texts), self._config["hidden_size"])

    def encode_tokens(
        self, texts: Sequence[str], max_tokens: int, project: Pooling
    ) -> list[tuple[Encoding, Floats]]:
        """Each text's tokens, with a projected row for each. The texts must have no lone surrogates."""
        encodings = self._tokenizer(max_tokens).encode_batch(list(texts))
        return list(zip(encodings, self._forward(encodings, project), strict=True))

    def _forward(self, encodings: list[Encoding], pool: Pooling) -> list[Floats]:
        model, _ = self._model()
        has_types = self._config["type_vocab_size"] > 1

        def run(rows: list[int]) -> list[Floats]:
            ids = [encodings[row].ids for row in rows]
            types = [encodings[row].type_ids for row in rows] if has_types else None
            output = model.forward_batch(ids, token_type_ids=types)
            states = np.asarray(output.last_hidden_state)
            return [pool(each[: len(tokens)]).copy() for each, tokens in zip(states, ids, strict=True)]

        pooled: dict[int, Floats] = {}
        batches = list(_by_length([len(encoding) for encoding in encodings]))
        # A lone question must not queue behind other callers' passages.
        results = _batches.map(run, batches) if len(batches) > 1 else map(run, batches)
        for rows, result in zip(batches, results, strict=True):
            pooled.update(zip(rows, result, strict=True))
        return [pooled[row] for row in range(len(encodings))]

    def _tokenizer(self, max_tokens: int) -> Tokenizer:
        max_tokens = min(max_tokens, self._config["max_position_embeddings"] - 2)
        with self._loading:
            if max_tokens not in self._tokenizers:
                try:
                    tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
                except Exception as error:  # The library raises nothing narrower.
                    raise self._damaged(error) from None
                tokenizer.no_padding()
                tokenizer.enable_truncation(max_tokens)
                self._tokenizers[max_tokens] = tokenizer
            return self._tokenizers[max_tokens]

    def _model(self) -> tuple[Any, dict[str, Floats]]:
        from huggingface_hub.constants import HF_ASSETS_CACHE

        with self._loading:
            if self._loaded is None:
                kept = Path(HF_ASSETS_CACHE, "graphcrew", self.fingerprint)
                try:
                    self._loaded = _load(kept)
                except Exception:  # It was never converted, or its files are damaged.
                    self._loaded = self._convert(kept)
            return self._loaded

    def _convert(self, kept: Path) -> tuple[Any, dict[str, Floats]]:
        from safetensors import SafetensorError

        from .conversion import convert

        with tempfile.TemporaryDirectory() as scratch:
            try:
                convert(self._folder, self._config, Path(scratch), HEAD)
            except (KeyError, TypeError, ValueError, SafetensorError) as error:
                raise self._damaged(error) from None
            # With a read-only cache, each process converts it again, which takes a second.
            with suppress(OSError):
                draft = kept.with_name(Path(scratch).name)
                shutil.copytree(scratch, draft)
                draft.chmod(0o755)
                shutil.rmtree(kept, ignore_errors=True)
                draft.rename(kept)
            return _load(Path(scratch))

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self.label} cannot be loaded ({type(error).__name__}: {error}). "
            f"Delete {self._folder} and fetch it again, or choose another model."
        )


def _as_bert(config: dict[str, Any]) -> dict[str, Any]:
    """DistilBERT is BERT with no token types, and with other names for its options."""
    renamed = {"dim": "hidden_size", "n_layers": "num_hidden_layers", "n_heads": "num_attention_heads"}
    renamed["activation"] = "hidden_act"
    options = {renamed.get(option, option): value for option, value in config.items()}
    return options | {"type_vocab_size": 0, "layer_norm_eps": 1e-12}


def _load(folder: Path) -> tuple[Any, dict[str, Floats]]:
    import ctranslate2

    head = load_file(folder / HEAD)
    # One thread for each batch: threads that share a batch spin while they wait, and starve a busy machine.
    return ctranslate2.Encoder(str(folder), compute_type="auto", inter_threads=THREADS, intra_threads=1), head


def _by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Batches of rows of about one length, so that little is padding."""
    rows = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(rows):
        size = max(_BATCH_TOKENS // lengths[rows[start]], 1)
        yield rows[start : start + size]
        start += size


def _well_formed(text: str) -> str:
    """The tokenizer refuses lone surrogates."""
    return text.encode(errors="ignore").decode()

"""Vectors for questions and passages: from a small model on this machine, or from an embedding server."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ...errors import GraphcrewError, InputError
from ...settings import Settings
from .hub import NONE, POOLING, SERVER_PREFIX, fetch, model_name, on_disk
from .transformer import Encoder, Floats

if TYPE_CHECKING:
    from openai import OpenAI

_MAX_TOKENS = 256
_SERVER_BATCH = 32
_SERVER_CHARS = 2_000
_SERVER_SECONDS = 30
# No model's window is shorter, so a text that is refused at this length is refused for another cause.
_SERVER_LEAST_CHARS = 64
# llama.cpp answers an input that is too long with 500, as it does a fault of its own.
_TOO_LONG = re.compile(r"too (?:large|long)|exceed|context (?:length|size)")
_REPRESENT = "Represent this sentence for searching relevant passages: "
_INSTRUCT = "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: "
# What a family was trained to have before a question and a passage, which its server does not add.
_PROMPTS = {
    r"\be5\b.*instruct|qwen3-embedding": (_INSTRUCT, ""),
    r"\be5\b": ("query: ", "passage: "),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
    r"embedding-?gemma": ("task: search result | query: ", "title: none | text: "),
    r"arctic-embed(?:2|.*-v2)": ("query: ", ""),
    r"arctic-embed|mxbai-embed-large|bge-(?:small|base|large)(?!-zh)": (_REPRESENT, ""),
}


class Embedder(Protocol):
    name: str

    @property
    def fingerprint(self) -> str:
        """Equal for embedders whose vectors can be compared."""

    def reads(self, query: str) -> bool:
        """Whether it was made for the question's script."""

    def embed_query(self, query: str) -> Floats:
        """A unit vector."""

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text, or for as much of it as the model can read."""


class LocalEmbedder:
    """A sentence-transformers model with mean or first-token pooling."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._encoder = encoder = Encoder("embedder", name, folder)
        self._first_token = _pooling(encoder) == "cls"
        if any(module["type"].endswith("Dense") for module in encoder.options("modules.json")):
            raise InputError(
                f"{encoder.label} has a Dense layer, which graphcrew cannot run. Choose another."
            )
        trained_on = encoder.options("sentence_bert_config.json").get("max_seq_length") or _MAX_TOKENS
        self._max_tokens = min(trained_on, _MAX_TOKENS)
        prompts = encoder.options("config_sentence_transformers.json").get("prompts") or {}
        own = str(prompts.get("query") or ""), str(prompts.get("document") or prompts.get("passage") or "")
        self._query_prompt, self._passage_prompt = own if any(own) else _prompts(Path(name).name)
        self.fingerprint = _digest(encoder.fingerprint, self._passage_prompt, self._max_tokens)
        self._query_vector = lru_cache(256)(lambda query: self._embed([self._query_prompt + query])[0])

    def forget(self) -> None:
        self._query_vector.cache_clear()

    def reads(self, query: str) -> bool:
        return self._encoder.reads(query)

    def embed_query(self, query: str) -> Floats:
        return np.array(self._query_vector(query))

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        return self._embed([self._passage_prompt + text for text in texts])

    def _embed(self, texts: Sequence[str]) -> Floats:
        return _unit(self._encoder.encode(texts, self._max_tokens, self._pool))

    def _pool(self, states: Floats) -> Floats:
        return np.asarray(states[0] if self._first_token else states.mean(axis=0))


class ServerEmbedder:
    """A model behind OpenAI's `/embeddings` route."""

    def __init__(self, model: str, address: str | None, key: str) -> None:
        from openai import OpenAI

        self.name, self._model = SERVER_PREFIX + model, model
        self._client = OpenAI(base_url=address, api_key=key, timeout=_SERVER_SECONDS)
        self._query_prompt, self._passage_prompt = _prompts(model)
        self.fingerprint = _digest(SERVER_PREFIX, model, *filter(None, [self._passage_prompt]))

    def reads(self, query: str) -> bool:
        return True

    def embed_query(self, query: str) -> Floats:
        return np.asarray(self._embed([self._query_prompt + query])[0])

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        return self._embed([self._passage_prompt + text for text in texts])

    def _embed(self, texts: Sequence[str]) -> Floats:
        cut = [text[:_SERVER_CHARS] for text in texts]
        batches = (cut[at : at + _SERVER_BATCH] for at in range(0, len(cut), _SERVER_BATCH))
        return _unit(np.concatenate([self._request(batch, self._client) for batch in batches]))

    def _request(self, texts: list[str], client: "OpenAI") -> Floats:
        """A server tells its window only by refusing. The batch is halved, then the text to blame is cut."""
        from openai import APIStatusError, OpenAIError

        try:
            reply = client.embeddings.create(model=self._model, input=texts, encoding_format="float")
            rows = sorted(reply.data, key=lambda row: row.index or 0)
            return np.array([row.embedding for row in rows], np.float32).reshape(
                len(texts), len(rows[0].embedding)
            )
        except (OpenAIError, ValueError, TypeError, AttributeError) as error:
            if isinstance(error, APIStatusError) and _may_be_too_long(error.status_code, error.message):
                once, half = client.with_options(max_retries=0), len(texts) // 2
                if half:
                    return np.concatenate(
                        [self._request(part, once) for part in (texts[:half], texts[half:])]
                    )
                if len(texts[0]) > _SERVER_LEAST_CHARS:
                    return self._request([texts[0][: len(texts[0]) * 2 // 3]], once)
            # A server's own words may quote the key.
            cause = f"HTTP {error.status_code}" if isinstance(error, APIStatusError) else type(error).__name__
            raise GraphcrewError(
                f"The embedder {self._model} at {self._client.base_url.host} failed ({cause}). "
                "Check its server, and GRAPHCREW_EMBEDDER."
            ) from None


def load_embedder(settings: Settings, multilingual: bool = False) -> Embedder | None:
    """None when there is to be none, or it could not be downloaded. The first call may download it."""
    name = model_name(settings, "embedder", multilingual)
    if name.lower() == NONE:
        return None
    if not name.startswith(SERVER_PREFIX):
        folder = fetch("embedder", name)
        return _local(name, folder.resolve()) if folder else None
    model, own_server, rest = name.removeprefix(SERVER_PREFIX).partition("@http")
    if own_server:  # OpenAI's key is not for another server to see.
        return _served(model, f"http{rest}", "unused")
    if not (settings.openai_api_key or settings.openai_base_url):
        raise InputError(
            f"The embedder {name} needs a key or a server. Set OPENAI_API_KEY or OPENAI_BASE_URL, "
            f"or write {name}@http://HOST:PORT/v1."
        )
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "unused"
    return _served(model, settings.openai_base_url, key)


def embedder_at_hand(name: str) -> Embedder | None:
    """A model that is on this machine. The name may come from an index, so nothing is fetched or called."""
    with suppress(InputError, OSError):
        if folder := on_disk("embedder", name):
            return _local(name, folder.resolve())
    return None


_local = cache(LocalEmbedder)
_served = cache(ServerEmbedder)


def _pooling(encoder: Encoder) -> str:
    paths = [each["path"] for each in encoder.options("modules.json") if each["type"].endswith("Pooling")]
    file = f"{paths[0]}/config.json" if paths else POOLING
    if not (options := encoder.options(file)) and paths:
        raise InputError(f"{encoder.label} has no {file}, which says how to pool. Copy the whole model.")
    chosen = [name.split("_")[2] for name, is_on in options.items() if "_mode_" in name and is_on]
    mode = options.get("pooling_mode") or "+".join(chosen) or "mean"
    if mode not in ("mean", "cls"):
        raise InputError(f"{encoder.label} has {mode} pooling, which graphcrew cannot run. Choose another.")
    return str(mode)


def _prompts(name: str) -> tuple[str, str]:
    plain = name.lower().replace("_", "-")
    return next((prompts for family, prompts in _PROMPTS.items() if re.search(family, plain)), ("", ""))


def _may_be_too_long(status: int, message: str) -> bool:
    return status in (400, 413, 422) or (status == 500 and bool(_TOO_LONG.search(message)))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

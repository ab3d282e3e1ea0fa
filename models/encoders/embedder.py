"""Vectors for questions and passages: from a small model on this machine, or from an embedding server."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from ...errors import GraphcrewError, InputError
from ...settings import Settings
from .hub import NONE, SERVER_PREFIX, fetch
from .transformer import Encoder, Floats

_MAX_TOKENS = 256
_SERVER_BATCH = 32
_SERVER_CHARS = 2_000
_SERVER_SECONDS = 30
# The E5 family was trained with these prefixes, and its files do not say so.
_E5 = re.compile(r"\be5\b")
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class Embedder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Equal for embedders whose vectors can be compared."""

    def reads(self, query: str) -> bool:
        """Whether it was made for the question's script."""

    def embed_query(self, query: str) -> Floats:
        """A unit vector."""

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""


class LocalEmbedder:
    """A sentence-transformers model with mean or first-token pooling."""

    def __init__(self, name: str, folder: Path) -> None:
        self._encoder = encoder = Encoder("embedder", name, folder)
        pooling = encoder.options("1_Pooling/config.json")
        self._first_token = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        if any(module["type"].endswith("Dense") for module in encoder.options("modules.json")):
            raise InputError(
                f"{encoder.label} has a Dense layer, which graphcrew cannot run. Choose another."
            )
        trained_on = encoder.options("sentence_bert_config.json").get("max_seq_length") or _MAX_TOKENS
        self._max_tokens = min(trained_on, _MAX_TOKENS)
        prompts = encoder.options("config_sentence_transformers.json").get("prompts") or {}
        if not any(prompts.values()) and _E5.search(Path(name).name):
            prompts = _E5_PROMPTS
        self._query_prompt = prompts.get("query", "")
        self._passage_prompt = prompts.get("document") or prompts.get("passage", "")
        self.fingerprint = _digest(encoder.fingerprint, self._passage_prompt, self._max_tokens)
        self._query_vector = lru_cache(256)(lambda query: self._embed([self._query_prompt + query])[0])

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

        self._model = model
        self._client = OpenAI(base_url=address, api_key=key, timeout=_SERVER_SECONDS)
        self.fingerprint = _digest(SERVER_PREFIX, model)

    def reads(self, query: str) -> bool:
        return True

    def embed_query(self, query: str) -> Floats:
        return np.asarray(self.embed_passages([query])[0])

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        starts = range(0, len(texts), _SERVER_BATCH)
        return _unit(np.concatenate([self._request(texts[at : at + _SERVER_BATCH]) for at in starts]))

    def _request(self, texts: Sequence[str]) -> Floats:
        from openai import APIStatusError, OpenAIError

        try:
            reply = self._client.embeddings.create(
                model=self._model, input=[text[:_SERVER_CHARS] for text in texts], encoding_format="float"
            )
            rows = sorted(reply.data, key=lambda row: row.index or 0)
            return np.array([row.embedding for row in rows], np.float32).reshape(
                len(texts), len(rows[0].embedding)
            )
        except (OpenAIError, ValueError, TypeError, AttributeError) as error:
            # A server's own words may quote the key.
            cause = f"HTTP {error.status_code}" if isinstance(error, APIStatusError) else type(error).__name__
            raise GraphcrewError(
                f"The embedder {self._model} at {self._client.base_url.host} failed ({cause}). "
                "Check its server, and GRAPHCREW_EMBEDDER."
            ) from None


def load_embedder(settings: Settings) -> Embedder | None:
    """None when there is to be none, or it could not be downloaded. The first call may download it."""
    name = settings.embedder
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


_local = cache(LocalEmbedder)
_served = cache(ServerEmbedder)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

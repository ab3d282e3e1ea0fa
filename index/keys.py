"""Terms, names and passages as 64-bit keys, which compare quickly and hold no text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b, sha256
from pathlib import PurePosixPath

import numpy as np

from ..language.names import name_key
from .arrays import Array

_MULTIPLIER = np.int64(-0x61C8864680B583EB)
_SEPARATORS = re.compile(r"[/_\s]+")


def text_key(text: str) -> int:
    """Signed, as databases store integers."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


term_key = lru_cache(maxsize=1 << 17)(text_key)


def term_keys(terms: Iterable[str]) -> Array:
    return np.fromiter(map(term_key, terms), np.int64)


@lru_cache(maxsize=1 << 16)
def key_of_name(name: str) -> int:
    """The key that all spellings of a name share, however they are spaced, or 0 if it has no words."""
    letters = name_key(name).replace(" ", "")
    return text_key(letters) if letters else 0


def pair_keys(keys: Array) -> Array:
    """The key of each two in a row."""
    return np.asarray(keys[:-1] * _MULTIPLIER + keys[1:])


def passage_text(document: str, title: str, text: str) -> str:
    """A passage as the models read it: under its file's name and its headings. A row has only its title."""
    name = (
        "" if "#" in document else _SEPARATORS.sub(" ", document.removesuffix(PurePosixPath(document).suffix))
    )
    heading = title if title.casefold().startswith(name.casefold()) else f"{name}: {title}"
    return f"{heading}\n{text}".strip()


def vector_key(document: str, title: str, text: str) -> int:
    """Equal for passages that an embedder would read alike."""
    digest = sha256(passage_text(document, title, text).encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)

"""What an evaluation has already paid for, so that it can be resumed."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..homes import make_private

FORMAT = 1


class Journal:
    """Lines of JSON in a file named for everything that their values depend on."""

    def __init__(self, home: Path, *depends_on: Any, fresh: bool = False) -> None:
        self._path = home / "evaluations" / f"{_digest([FORMAT, *depends_on])}.jsonl"
        make_private(home)
        self._path.parent.mkdir(exist_ok=True)
        self._entries: dict[str, Any] = {}
        if fresh:
            self._path.unlink(missing_ok=True)
        elif self._path.exists():
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):  # A kill may have torn a line.
                    self._entries.update(json.loads(line))

    def get(self, key: Any) -> Any:
        return self._entries.get(_digest(key))

    def put(self, key: Any, value: Any) -> None:
        with self._path.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps({_digest(key): value})}")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]

"""The audit log: who did what, one JSON object to a line."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from ..errors import GraphcrewError
from ..homes import make_private

FILE_NAME = "audit.jsonl"

Action = Literal["signed_in", "asked", "resumed", "read", "uploaded", "removed", "corrected", "refused"]


class AuditLog:
    """Each record is one append to a file opened anew, so processes may share it and it may be rotated."""

    def __init__(self, home: Path) -> None:
        self._path = home.absolute() / FILE_NAME
        make_private(home)
        self._append(b"")

    def record(self, user: str | None, action: Action, **details: Any) -> None:
        """Details are names and ids, never text that was asked or read. What cannot be recorded fails."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._append(json.dumps({"time": now, "user": user, "action": action, **details}).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        try:
            with open(self._path, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
                log.write(line)
        except OSError as error:
            raise GraphcrewError(
                f"The audit log cannot be written: {error.strerror}. Check the disk of GRAPHCREW_HOME."
            ) from error

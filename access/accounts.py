"""Adding and removing users in the access file, whose comments and layout are kept."""

import secrets
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from ..errors import InputError
from .rules import Rules, digest_of, read_file


def add_user(path: Path, name: str, groups: Sequence[str]) -> tuple[str, list[str]]:
    """The user's token, and the groups that had to be made, with no rights."""
    token = secrets.token_hex(32)
    with _editing(path, may_be_new=True) as document:
        if name in _section(document, "users"):
            raise InputError(f"{path} has {name} already. For a new token, revoke them and add them again.")
        new_groups = [group for group in dict.fromkeys(groups) if group not in document.get("groups", {})]
        document["users"][name] = {"token_sha256": digest_of(token), "groups": list(groups)}
        for group in new_groups:
            _section(document, "groups")[group] = {"read": []}
    return token, new_groups


def remove_user(path: Path, name: str) -> None:
    with _editing(path, may_be_new=False) as document:
        require_user(document.get("users", {}), name, path)
        del document["users"][name]


def require_user(users: Collection[str], name: str, path: Path) -> None:
    if name not in users:
        raise InputError(f"{path} has no user {name!r}. `graphcrew users list` shows those that it has.")


def _section(document: Any, name: str) -> Any:
    return document.setdefault(name, tomlkit.table(is_super_table=True))


@contextmanager
def _editing(path: Path, may_be_new: bool) -> Iterator[Any]:
    """A server never reads half a file, or one that this has made wrong."""
    target = path.resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        data = b"" if may_be_new and not target.exists() else read_file(path)
        Rules.parse(data, path)
        document = tomlkit.parse(data.decode("utf-8-sig"))
        yield document
        data = tomlkit.dumps(document).encode(errors="replace")
        Rules.parse(data, path)
        staged = target.with_name(f".{target.name}.new")
        staged.touch(0o600)
        staged.write_bytes(data)
        if target.exists():
            shutil.copymode(target, staged)
        staged.replace(target)

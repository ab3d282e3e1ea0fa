"""The access file: users, groups and the OpenID Connect provider."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError
from ..filters import Rights
from .principal import User, allows

USER_NAME = re.compile(r"\w[\w.@+-]{0,99}")
_EVERYTHING = {"/", "/*", "/**"}


def _anchored(pattern: str) -> str:
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if not path or path != path.strip() or not path.isprintable() or "\\" in path or ".." in path.split("/"):
        raise ValueError(f"{pattern!r} is not a pattern. Write it like /handbook/, with forward slashes")
    return f"{sign}/{path.removeprefix('./').lstrip('/')}"


def _digest(given: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", given) or given.lower() == digest_of(""):
        raise ValueError("give a token's SHA-256 in 64 hexadecimal digits, as `graphcrew users add` does")
    return given.lower()


def _secure(address: str) -> str:
    parts = urlsplit(address)
    on_loopback = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not ((parts.scheme == "https" and parts.hostname) or on_loopback):
        raise ValueError("give an https:// address")
    return address


Pattern = Annotated[str, AfterValidator(_anchored)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Account(_Table):
    token_sha256: Annotated[str, AfterValidator(_digest)]
    groups: list[str] = []
    daily_tokens: int | None = Field(None, ge=0)


class Group(_Table):
    read: list[Pattern] = []
    write: list[Pattern] = []
    admin: bool = False
    daily_tokens: int | None = Field(None, ge=0)


class Oidc(_Table):
    issuer: Annotated[str, AfterValidator(_secure)]
    client_id: str = Field(min_length=1)
    client_secret_env: str | None = None
    audience: str | None = Field(None, min_length=1)
    groups_claim: str = "groups"
    scope: str = "openid profile email"


class Rules(_Table):
    users: dict[str, Account] = {}
    groups: dict[str, Group] = {}
    oidc: Oidc | None = None

    @classmethod
    def parse(cls, data: bytes, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(data.decode("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise InputError(f"{path} is not valid UTF-8 TOML: {error}. Correct the file.") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
            cause = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
            raise InputError(f"{path} is wrong{place}: {cause.removeprefix('Value error, ')}.") from None

    def holder_of(self, token: str) -> User | None:
        name = self._by_digest.get(digest_of(token))
        return self.user(name) if name else None

    def user(self, name: str) -> User:
        account = self.users[name]
        return self.member(name, name, account.groups, account.daily_tokens)

    def member(self, name: str, label: str, claimed: Iterable[str], daily_tokens: int | None = None) -> User:
        """Someone with all the rights of these groups. Groups that the file does not have give none."""
        groups = {each: self.groups[each] for each in claimed if each in self.groups}
        admin = any(group.admin for group in groups.values())
        read = _rights(patterns for group in groups.values() for patterns in (group.read, group.write))
        budgets = [group.daily_tokens for group in groups.values() if group.daily_tokens is not None]
        return User(
            name=name,
            label=label,
            groups=tuple(groups),
            admin=admin,
            read=None if admin or any((each,) in read.grants for each in _EVERYTHING) else read,
            write=_rights(group.write for group in groups.values()),
            daily_tokens=max(budgets, default=None) if daily_tokens is None else daily_tokens,
        )

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        return {account.token_sha256: name for name, account in self.users.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, account in self.users.items():
            if not USER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot be a user's name. Use letters, digits and . @ + - _")
            if (other := self._by_digest[account.token_sha256]) != name:
                raise ValueError(f"{name} and {other} have the same token. Give each their own")
            for group in set(account.groups) - self.groups.keys():
                raise ValueError(f"{name} is in the group {group}, which is not there. Add [groups.{group}]")
        # A pattern that cannot be compiled must stop the server, not its first search.
        allows(_rights(each for group in self.groups.values() for each in (group.read, group.write)), [""])
        return self


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"The access file {path} cannot be read: {error.strerror}. `graphcrew users add` makes one."
        ) from None


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _rights(lists: Iterable[list[str]]) -> Rights:
    """Patterns with no exception among them are grants of their own, so that rights compare as sets."""
    grants: set[tuple[str, ...]] = set()
    for patterns in lists:
        has_exception = any(pattern.startswith("!") for pattern in patterns)
        grants.update([tuple(patterns)] if has_exception else zip(patterns))
    return Rights(grants=tuple(sorted(grants)))

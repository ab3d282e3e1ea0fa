"""Whom the work in hand is for.

The guard sets the principal for a request, and a lease for a run. The tools' client and the runs' history
read it, so it is never an argument that a route could leave out or a model could choose.
"""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ..errors import InputError
from ..filters import Filters, Permitted, Rights

# Stands for every document in scope, in the place of names that a tool's result does not give.
ANY_DOCUMENT = "*"
_NAME_THEIR_SOURCES = (
    "local_search",
    "global_search",
    "search_knowledge_graph",
    "get_passage",
    "list_documents",
    "read_document",
    "find_text",
    "query_table",
    "search_documents",
    "compare_documents",
)
# Their keys are a document's fields, a table's columns or a question's words, so they may be anything.
_KEYED_BY_DATA = ("fields", "rows", "context")
_REMEMBERED_RIGHTS, _REMEMBERED_FILES = 64, 10_000


class Forbidden(InputError):
    """The user is known, and has no right to this."""


class User(BaseModel):
    """A run stores its user, so these fields are part of the store's format."""

    model_config = ConfigDict(frozen=True)

    name: str
    label: str = ""
    groups: tuple[str, ...] = ()
    admin: bool = False
    read: Rights | None = Field(Rights(), description="None is every document.")
    write: Rights = Rights()
    daily_tokens: int | None = None

    def reads_all_of(self, other: "User") -> bool:
        """Whatever the index holds."""
        return self.read is None or (other.read is not None and {*other.read.grants} <= {*self.read.grants})

    def may_read(self, files: Sequence[str]) -> list[bool]:
        return [True] * len(files) if self.read is None else allows(self.read, files)

    def may_write(self, files: Sequence[str]) -> list[bool]:
        return allows(self.write, files)


@dataclass(frozen=True)
class Principal:
    user: User
    # By which tool, or none, and which documents.
    note_read: Callable[[str, Collection[str]], Awaitable[None]]


_principal = ContextVar[Principal | None]("graphcrew_principal", default=None)


@contextmanager
def acting_as(principal: Principal | None) -> Iterator[None]:
    """With None, whoever is acting goes on doing so."""
    before = _principal.set(principal or _principal.get())
    try:
        yield
    finally:
        _principal.reset(before)


def current_user() -> User | None:
    """None where there are no users: the owner of the process may do anything."""
    return principal.user if (principal := _principal.get()) else None


def current_rights() -> Rights | None:
    """None for whoever may read every document."""
    return user.read if (user := current_user()) else None


def permitted(filters: Filters) -> Filters:
    """The filters under the current user's rights."""
    return Permitted(**filters.arguments(), rights=(rights,)) if (rights := current_rights()) else filters


def require_admin(action: str) -> None:
    if (user := current_user()) and not user.admin:
        raise Forbidden(f"Only an admin may {action}. Ask one.")


async def note_result(tool: str, result: dict[str, Any]) -> None:
    """Record what a tool gave the principal, before anyone sees it."""
    if principal := _principal.get():
        near_matches = result.get("context", {}).get("unknown_names", {}).values()
        unnamed = set() if tool in _NAME_THEIR_SOURCES and not any(near_matches) else {ANY_DOCUMENT}
        await principal.note_read(tool, documents_in(result) | unnamed)


async def note_influence(documents: Collection[str]) -> None:
    """Record that a run's text may stem from these documents, though no tool's result gave them."""
    if principal := _principal.get():
        await principal.note_read("", documents)


def documents_in(value: Any) -> set[str]:
    """The documents that a tool's result names, at any depth."""
    if isinstance(value, list):
        return set().union(*map(documents_in, value))
    if not isinstance(value, dict) or str(value.get("passage_id")).startswith("computed-"):
        return set()
    names = [value.get("name") if "date_source" in value else value.get("document")]
    if "passage_id" in value:
        names += [value.get("earlier_than"), *value.get("copies", ())]
    inner = documents_in([each for key, each in value.items() if key not in _KEYED_BY_DATA])
    return inner | {name for name in names if isinstance(name, str)}


def may_read_all(rights: Rights | None, documents: Collection[str]) -> bool:
    if rights is None:
        return True
    files = [possible_files(document) for document in documents]
    every = [file for own in files for file in own]
    allowed = set(compress(every, allows(rights, every)))
    return not any(map(allowed.isdisjoint, files))


def possible_files(document: str) -> list[str]:
    """A row is named FILE#ID, and either part may hold a # of its own."""
    return [document[:at] for at, sign in enumerate(f"{document}#") if sign == "#"]


def allows(rights: Rights, files: Sequence[str]) -> list[bool]:
    """Each result of a tool is checked, and compiling the patterns would cost more than a look-up."""
    known = _verdicts(rights)
    verdicts = {file: known.get(file) for file in files}
    if new := [file for file, verdict in verdicts.items() if verdict is None]:
        # Imported here, so a client of a remote server never loads the index's libraries.
        from ..index.arrays import strings
        from ..index.filtering import granted

        found = dict(zip(new, granted(strings(new), rights).tolist(), strict=True))
        verdicts |= found
        if len(known) + len(new) <= _REMEMBERED_FILES:
            known |= found
    return [bool(verdicts[file]) for file in files]


@lru_cache(_REMEMBERED_RIGHTS)
def _verdicts(rights: Rights) -> dict[str, bool]:
    return {}

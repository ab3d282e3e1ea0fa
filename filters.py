"""The scope of a question: which documents a search may draw on."""

import datetime
import re
from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from .errors import InputError

MAX_CONDITIONS = 1_000
_PERIOD = re.compile(r"([0-9]{4})(?:[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?)?")


class Filters(BaseModel):
    """A document is in scope when it meets every part. Use `Filters.of` for what a user typed."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    documents: list[str] = Field([], description="Patterns as in .gitignore.", max_length=MAX_CONDITIONS)
    where: dict[str, list[str]] = Field(
        {}, description="Each field must have one of its values.", max_length=MAX_CONDITIONS
    )
    since: str | None = Field(None, description="The first day, month or year: YYYY-MM-DD, YYYY-MM or YYYY.")
    until: str | None = Field(None, description="The last day, month or year.")

    @classmethod
    def of(cls, **given: Any) -> "Filters":
        """None counts as not given. A mistake raises `InputError`."""
        if isinstance(documents := given.get("documents"), Iterable) and not isinstance(documents, str):
            given["documents"] = list(documents)  # A generator tells that it is empty only once it is read.
        if given.get("documents") == []:
            # A user who may see no documents must not be shown them all.
            raise InputError("The filter documents is empty. Name some, or leave it out to search them all.")
        try:
            return cls(**{name: value for name, value in given.items() if value not in (None, (), [], {})})
        except ValidationError as error:
            first = error.errors()[0]
            name = f" {first['loc'][0]}" if first["loc"] else ""
            raise InputError(
                f"The filter{name} is wrong: {first['msg'].removeprefix('Value error, ')}."
            ) from None

    def __bool__(self) -> bool:
        return any(value for _, value in self)

    def __str__(self) -> str:
        parts = [f"in {', '.join(self.documents)}"] if self.documents else []
        parts += [f"where {key}={' or '.join(values)}" for key, values in self.where.items()]
        parts += [f"{name} {getattr(self, name)}" for name in ("since", "until") if getattr(self, name)]
        return "; ".join(parts)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def aside(self) -> str:
        """For the end of a message: the filters in brackets, if any were asked for."""
        return f" ({self})" if str(self) else ""

    def arguments(self) -> dict[str, Any]:
        """The parts that are set, as a tool or a search takes them."""
        return self.model_dump(include=set(Filters.model_fields), exclude_defaults=True)

    def covers(self, other: "Filters") -> bool:
        """Whether every document of the other scope is in this one, whatever the index holds."""
        leaves_out = any(pattern.startswith("!") for pattern in [*self.documents, *other.documents])
        among = bool(other.documents) and not leaves_out and set(other.documents) <= set(self.documents)
        return (
            (self.documents in ([], other.documents) or among)
            and all(key in other.where and {*other.where[key]} <= {*own} for key, own in self.where.items())
            and (other.since or "") >= (self.since or "")
            and f"{other.until or ''}~" <= f"{self.until or ''}~"
        )

    @field_validator("documents", mode="before")
    @classmethod
    def _patterns(cls, given: Any) -> Any:
        patterns = [given] if isinstance(given, str | PathLike) else given
        if not isinstance(patterns, list | tuple | set):
            return given
        patterns = [fspath(each) if isinstance(each, PathLike) else each for each in patterns]
        if any(isinstance(each, str) and not each.strip() for each in patterns):
            # A variable left unset in a script must not widen the scope to everything.
            raise ValueError("a pattern is empty. Name a file or folder, such as reports/")
        return patterns

    @field_validator("where", mode="before")
    @classmethod
    def _conditions(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError('give fields and their values, such as {"owner": "ann"}')
        return {
            key: list(map(str, value)) if isinstance(value, list | tuple | set) else [str(value)]
            for key, value in given.items()
        }

    @field_validator("since", "until", mode="before")
    @classmethod
    def _period(cls, given: Any) -> str | None:
        if given is None:
            return None
        text = given.isoformat()[:10] if isinstance(given, datetime.date) else str(given).strip()
        match = _PERIOD.fullmatch(text)
        parts = [int(part) for part in match.groups() if part] if match else [0]
        try:
            day = datetime.date(*[*parts, 1, 1][:3])
        except ValueError:
            raise ValueError(f"{text[:40]!r} is not a date. Write 2031-04-09, 2031-04 or 2031") from None
        return day.isoformat()[: 1 + 3 * len(parts)]

    @model_validator(mode="after")
    def _in_order(self) -> "Filters":
        if self.since and self.until and self.since[: len(self.until)] > self.until:
            raise ValueError(f"since {self.since} is after until {self.until}. Swap them")
        return self


class Rights(BaseModel):
    """The files that a user may read, or write: those that any one grant allows.

    A grant is a list of patterns, of which the last that matches decides.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    grants: tuple[tuple[str, ...], ...] = ()


class Permitted(Filters):
    """Filters under a user's rights, all of which hold. A document that they deny is not there at all.

    The rights are never shown or sent as arguments, since a pattern may name what it hides.
    """

    rights: tuple[Rights, ...]

    __hash__ = Filters.__hash__

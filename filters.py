"""The scope of a question: which documents a search may draw on."""

import datetime
import re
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
        """None, and the () of a flag that was left out, count as not given. A mistake raises `InputError`."""
        if given.get("documents") in ([], set()):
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

    def arguments(self) -> dict[str, Any]:
        """The parts that are set, as a tool or a search takes them."""
        return self.model_dump(exclude_defaults=True)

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

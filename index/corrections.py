"""What people have said of entities. It is kept by name, so it outlasts the passages that it was said of."""

import zlib
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import BaseModel, Field

from ..errors import InputError
from .database import Connection, DamagedIndexError
from .keys import key_of_name
from .store import read_value, write_value

Action = Literal["merge", "split", "rename", "retype", "hide"]

# The first character of a ruling says what it is about.
ALIAS, TITLE, TYPE, HIDDEN = ">", "=", ":", "-"


class UnknownCorrection(InputError):
    pass


class Correction(BaseModel):
    number: int = Field(description="Undo it by this.")
    action: Action
    name: str
    to: str = Field("", description="The entity merged into, the new name, or the type.")
    aliases: list[str] = Field([], description="The other names that a split takes along.")
    documents: list[str] = Field([], description="The files and folders of a split. None stands for all.")

    def __str__(self) -> str:
        where = f" in {', '.join(self.documents)} is {self.to}" if self.documents else " stands alone"
        return {
            "merge": f"{self.name} is merged into {self.to}",
            "split": f"{self.name}{where}",
            "rename": f"{self.name} is renamed to {self.to}",
            "retype": f"{self.name} is of type {self.to}",
            "hide": f"{self.name} is hidden",
        }[self.action]

    def rulings(self) -> Iterator[tuple[int, str, str]]:
        """Each name that it rules on: its key, its spelling and the ruling."""
        key, other = key_of_name(self.name), key_of_name(self.to)
        if self.action == "merge":
            yield key, self.name, f"{ALIAS}{other}"
        elif self.action == "split" and not self.documents:
            yield key, self.name, ALIAS
        elif self.action == "rename":
            yield key, self.name, TITLE + self.to
            if other != key:
                yield other, self.to, f"{ALIAS}{key}"
        elif self.action == "retype":
            yield key, self.name, TYPE + self.to
        elif self.action == "hide":
            yield key, self.name, HIDDEN

    def covers(self, document: str) -> bool:
        return not self.documents or any(is_in(document, place) for place in self.documents)

    def after_rename(self, old: str, new: str) -> Self:
        """A split follows a file that moves."""
        places = [new + place[len(old) :] if is_in(place, old) else place for place in self.documents]
        moved = self.model_copy(update={"documents": places})
        if self.covers(old) and not moved.covers(new):
            moved.documents.append(new)
        return moved


def is_in(document: str, place: str) -> bool:
    """Whether it is that document, a row of that file, or under that folder."""
    return document == place or document.startswith((f"{place}/", f"{place}#"))


def stored_corrections(connection: Connection, number: int | None = None) -> list[Correction]:
    """Those in force, in order; or the one with this number, if it is."""
    select = "SELECT number, correction, checksum FROM corrections WHERE number >= ? AND number <= ?"
    rows = sorted(connection.rows(select, number or 0, 2**62 if number is None else number))
    if number and not rows:
        raise DamagedIndexError(f"The index's correction {number} is missing. Repair it: graphcrew index")
    for own, text, checksum in rows:
        if zlib.crc32(str(text).encode()) != checksum:
            raise DamagedIndexError(f"The index's correction {own} is damaged. Repair it: graphcrew index")
    return [Correction.model_validate_json(text) for _, text, _ in rows if text]


def insert_correction(connection: Connection, number: int, correction: Correction | None) -> None:
    text = correction.model_dump_json() if correction else ""
    connection.rows("DELETE FROM corrections WHERE number = ?", number)
    connection.insert("corrections", [(number, text, zlib.crc32(text.encode()))])
    write_value(connection, "corrections", str(max(number, last_correction(connection))))


def last_correction(connection: Connection) -> int:
    """Its number is kept apart from them, so that a repair can tell which are lost."""
    return int(read_value(connection, "corrections") or 0)

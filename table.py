"""What a survey is asked for, and what it gives: typed columns, cited cells, coverage and cost."""

import datetime
import enum
import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, Field, ValidationError, model_validator

from .errors import InputError
from .evidence import Citation

MAX_COLUMNS = 100

ColumnType = Literal["text", "number", "date", "boolean", "list", "choice"]
CellStatus = Literal["found", "not_stated", "unverified", "not_read", "quoted"]
Value = bool | int | float | str | list[str] | None

_WRITTEN = re.compile(r"([^:=]*)(?::\s*(\w*)\s*(?:\(([^)]*)\))?\s*)?=(.*)", re.DOTALL)
_PYTHON_TYPES: dict[ColumnType, tuple[type, ...]] = {
    "boolean": (bool,),
    "number": (int, float, Decimal),
    "date": (datetime.date,),
    "list": (list, set, tuple),
    "text": (str,),
}


class Column(BaseModel):
    """One question, which is asked of every document."""

    name: str = Field(min_length=1, max_length=100)
    question: str = Field(min_length=1, max_length=2_000)
    type: ColumnType = "text"
    choices: list[str] = Field([], description="The values that a choice may have.", max_length=200)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.name, self.question = " ".join(self.name.split()), self.question.strip()
        if not (self.name and self.question):
            raise ValueError("it needs a name and a question")
        if self.choices and self.type == "text":
            self.type = "choice"
        if self.type == "choice" and not self.choices:
            raise ValueError("a choice needs its choices, as in NAME:choice(red|green)=QUESTION")
        return self


class Cell(BaseModel):
    """A document's answer to a column. Only `found` and `not_stated` cells are counted."""

    value: Value = Field(None, description="A date is YYYY-MM-DD, YYYY-MM or YYYY.")
    status: CellStatus = "not_read"
    citations: list[Citation] = Field([], description="For a list, one for each item, in their order.")
    unit: str = Field("", description="A number's currency or unit.")
    remark: str = Field("", description="A doubt of the model's, or why the cell is unverified.")

    @property
    def is_known(self) -> bool:
        return self.status in ("found", "not_stated")


class Row(BaseModel):
    document: str
    cells: dict[str, Cell] = {}
    matches: bool | None = Field(None, description="Whether it meets the question's conditions, if known.")
    error: str | None = Field(None, description="Why the document was not read.")

    @property
    def values(self) -> dict[str, Value]:
        """By column. A value that is unverified or merely quoted is None."""
        return {name: cell.value if cell.is_known else None for name, cell in self.cells.items()}


class Table(BaseModel):
    """Its rows are the documents in scope, a timeline's events, a comparison's changes or a query's rows."""

    kind: Literal["documents", "events", "changes", "rows"] = "documents"
    columns: list[Column]
    rows: list[Row]


class Coverage(BaseModel):
    """How many documents a survey read. Those in scope are `read`, `failed` or `skipped`."""

    in_scope: int
    read: int = Field(0, description="With no chat model, searched.")
    failed: int = 0
    skipped: int = Field(0, description="Left unread: a budget ended, or it is a long spreadsheet.")
    not_indexed: list[str] = Field([], description="Files that indexing skipped, in whole or in part.")
    filters: dict[str, Any] = Field({}, description="The scope that gives the same documents again.")


class Estimate(BaseModel):
    """What reading would cost, before retries. Cached cells are free, and a long document may end early."""

    documents: int
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_cells: int = 0
    command: str = Field("", description="What runs the survey, if it was too large to run unasked.")

    def __str__(self) -> str:
        cost = f"about {counted(self.model_calls, 'model call')} and {self.tokens:,} tokens"
        cached = f" ({counted(self.cached_cells, 'cell')} cached)" if self.cached_cells else ""
        return (
            f"{counted(self.documents, 'document')}: {cost if self.model_calls else 'no model calls'}{cached}"
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def columns_of(given: Any) -> list[Column]:
    """From a pydantic model, or a list of columns, dicts or `NAME[:TYPE]=QUESTION`. Raises `InputError`."""
    if isinstance(given, type) and issubclass(given, BaseModel):
        given = [
            _of_field(name, field.annotation, field.description) for name, field in given.model_fields.items()
        ]
    given = [given] if isinstance(given, str | Column) else given
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MAX_COLUMNS:
        raise InputError(
            f"columns is a pydantic model, or a list of 1 to {MAX_COLUMNS}, each NAME[:TYPE]=QUESTION."
        )
    columns = [_column(each, number) for number, each in enumerate(given, 1)]
    name, uses = Counter(column.name.casefold() for column in columns).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two columns are named {name!r}. Give each a name of its own.")
    return columns


def _column(given: Any, number: int) -> Column:
    if isinstance(given, str):
        if not (written := _WRITTEN.fullmatch(given)):
            raise InputError(
                f'{given[:80]!r} is not NAME[:TYPE]=QUESTION. Write "paid:date=When was it paid?".'
            )
        name, kind, listed, question = written.groups("")
        choices = [each.strip() for each in re.split(r"\|" if "|" in listed else ",", listed) if each.strip()]
        given = {"name": name, "type": kind.lower() or "text", "choices": choices, "question": question}
    try:
        return Column.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = repr(given["name"])[:80] if isinstance(given, Mapping) and given.get("name") else str(number)
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
        raise InputError(f"The column {name} is wrong: {cause}. Correct it.") from None


def _of_field(name: str, annotation: Any, description: str | None) -> dict[str, Any]:
    column = {"name": name, "question": description or name.replace("_", " ")}
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(each for each in get_args(annotation) if each is not NoneType)
    kind = get_origin(annotation) or annotation
    if kind is Literal:
        return column | {"type": "choice", "choices": [str(each) for each in get_args(annotation)]}
    if isinstance(kind, enum.EnumType):
        return column | {"type": "choice", "choices": [str(each.value) for each in kind]}  # type: ignore[var-annotated]
    is_nested = any(isinstance(each, type) and issubclass(each, BaseModel) for each in get_args(annotation))
    for column_type, classes in _PYTHON_TYPES.items():
        if isinstance(kind, type) and issubclass(kind, classes) and not is_nested:
            return column | {"type": column_type}
    raise InputError(
        f"The field {name} cannot be a column. Use str, a number, bool, date, list, Literal or an Enum."
    )

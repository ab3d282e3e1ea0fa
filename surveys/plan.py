"""A question as a plan: which documents, which columns, and what code is to work out from the cells."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from ..table import Column, ColumnType, columns_of
from .reading import Listed
from .values import typed

Kind = Literal["table", "summary", "comparison", "timeline", "sql", "lookup"]
Operator = Literal["is", "is_not", "above", "below", "at_least", "at_most", "stated", "not_stated"]

FORM = """Reply with a JSON object. Its kind is one of:
- table: the same questions are put to every document, to list, count, sum or compare the documents.
- summary: one document, or a few, to be summarized whole.
- comparison: what changed between two documents.
- timeline: how something developed over time.
- sql: the answer is in the rows of a spreadsheet.{lookup}
documents: for a summary, comparison (the older first) or sql, their names. Otherwise leave it empty, unless \
the question names folders or files: then give patterns as in .gitignore. Never choose by subject; add a \
boolean column for that.
where, since, until (YYYY-MM-DD, YYYY-MM or YYYY): only if the question limits the documents by a field \
that they are shown to have, or by their own dates.
For a table:
columns: as few as will do, each with a short name, a type (text, number, date, boolean, list, or choice \
with its choices), and a question that someone who holds just one document can answer. Never ask a column \
to count or sum across documents.
conditions: what a document must meet to be listed and counted; none, to list them all. Each has a column, \
an operator and a value (yes or no for a boolean). match is all or any.
totals: each has a function (sum, mean, min, max) and a column. group_by and sort_by each name a column, or \
are null. descending is true or false."""
LOOKUP = "\n- lookup: one search will find the answer, as it is stated in a passage or two."

Text = Annotated[str, BeforeValidator(lambda given: "" if given is None else str(given))]


class Wanted(BaseModel):
    name: str
    type: ColumnType = "text"
    question: str
    choices: list[str] = []


class Condition(BaseModel):
    column: str
    operator: Operator = "is"
    value: Text = ""


class Total(BaseModel):
    function: Literal["sum", "mean", "min", "max"]
    column: str


class FieldValue(BaseModel):
    field: str
    value: Text


class SurveyPlan(BaseModel):
    kind: Kind
    documents: list[str] = []
    where: list[FieldValue] = []
    since: str | None = None
    until: str | None = None
    columns: list[Wanted] = []
    conditions: list[Condition] = []
    match: Literal["all", "any"] = "all"
    totals: list[Total] = []
    group_by: str | None = None
    sort_by: str | None = None
    descending: bool = False

    @property
    def scope(self) -> dict[str, Any]:
        where: dict[str, list[str]] = {}
        for each in self.where:
            where.setdefault(each.field, []).append(each.value)
        parts = {"documents": self.documents, "where": where, "since": self.since, "until": self.until}
        return {name: value for name, value in parts.items() if value}

    def checked_columns(self) -> list[Column]:
        """Raises `ValueError` unless all that the plan computes fits its columns."""
        columns = {each.name: each for each in columns_of([each.model_dump() for each in self.columns])}
        used = [each.column for each in [*self.conditions, *self.totals]] + [self.group_by, self.sort_by]  # type: ignore[attr-defined]
        for name in set(filter(None, used)) - columns.keys():
            raise ValueError(f"There is no column {name!r}.")
        for condition in self.conditions:
            if "stated" not in condition.operator:
                try:
                    column = columns[condition.column]
                    typed(condition.value, column)
                    if column.type == "list" and not condition.operator.startswith("is"):
                        float(condition.value)  # It is compared with the list's length.
                except ValueError:
                    raise ValueError(f"{condition.value!r} is no value of {condition.column}.") from None
        for total in self.totals:
            if columns[total.column].type not in (
                "number",
                "date" if total.function in ("min", "max") else "",
            ):
                raise ValueError(f"{total.column} has no {total.function}, as it is not a number.")
        return list(columns.values())


class Survey(BaseModel):
    """A survey in progress, as the state holds it."""

    plan: SurveyPlan
    columns: list[Column] = Field(description="Empty where the writer itself reads the documents.")
    documents: list[Listed]
    named: list[str] = []
    filters: dict[str, Any] = {}
    not_indexed: list[str] = []
    explained: bool = Field(True, description="Whether there is a question for the writer to answer.")
    done: int = 0
    bound: str | None = Field(None, description="The budget that ended the reading.")

    @property
    def has_more(self) -> bool:
        return bool(self.columns) and self.done < len(self.documents) and not self.bound


def columns_for(plan: SurveyPlan, question: str, has_model: bool, fits_one_prompt: bool) -> list[Column]:
    """Summaries by sections and timelines are lists, so each of their items has a checked quote too."""
    asked = " ".join(question.split())[:1_000]
    if plan.kind == "table":
        return plan.checked_columns() if plan.columns else [Column(name="answer", question=asked)]
    if plan.kind == "timeline":
        wanted = (
            f'Each event that bears on "{asked}". Write it as DATE: what happened, with DATE as YYYY-MM-DD, '
            "YYYY-MM or YYYY. If the text does not date it, give what happened alone."
        )
        return [Column(name="events", type="list", question=wanted if has_model else asked)]
    if plan.kind == "summary" and has_model and not fits_one_prompt:
        wanted = (
            f'The main points of all this text, in order, each as a full sentence, as notes for: "{asked}"'
        )
        return [Column(name="points", type="list", question=wanted)]
    return []

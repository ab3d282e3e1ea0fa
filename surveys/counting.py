"""Filtering, counting, summing and sorting cells. One that is unverified or unread is neither yes nor no."""

import operator
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from statistics import mean
from typing import Any

from ..language.terms import words
from ..table import Cell, Column, Row, counted
from .plan import Condition, SurveyPlan, Total
from .values import plain_number, shown, typed

_ORDER = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}
_FUNCTIONS: dict[str, Callable[[list[Any]], Any]] = {"sum": sum, "mean": mean, "min": min, "max": max}
_NAMES = {"sum": "Sum", "mean": "Mean", "min": "Least", "max": "Greatest"}
_GROUPS = 100


def judged(rows: Sequence[Row], columns: Sequence[Column], plan: SurveyPlan) -> list[Row]:
    """The rows in the plan's order, each marked with whether it meets the conditions."""
    by_name = {column.name: column for column in columns}
    decisive = plan.match == "any"
    for row in rows if plan.conditions else ():
        verdicts = [_meets(row.cells[each.column], each, by_name[each.column]) for each in plan.conditions]
        row.matches = decisive if decisive in verdicts else None if None in verdicts else not decisive
    if not (name := plan.sort_by):
        return list(rows)
    stated = [row for row in rows if row.values[name] is not None]
    stated.sort(key=lambda row: _sortable(row.cells[name]), reverse=plan.descending)
    return stated + [row for row in rows if row.values[name] is None]


def selected(rows: Sequence[Row], plan: SurveyPlan) -> list[Row]:
    return [row for row in rows if row.matches or not plan.conditions]


def figures(rows: Sequence[Row], columns: Sequence[Column], plan: SurveyPlan) -> Iterator[str]:
    """What code has worked out, a sentence each."""
    chosen = selected(rows, plan)
    if plan.conditions:
        joint = " and " if plan.match == "all" else " or "
        conditions = joint.join(_described(each, columns) for each in plan.conditions)
        yield f"Where {conditions}: {len(chosen):,} of {counted(len(rows), 'document')}."
    for column in columns:
        cells = [row.cells[column.name] for row in rows]
        if not plan.conditions:
            yield f"{column.name}: {_tally(cells, column)}."
        if len(units := {cell.unit for cell in cells if cell.status == "found"}) > 1:
            named = ", ".join(sorted(unit or "none" for unit in units))
            yield f"{column.name} has several units ({named}), which were not converted."
    for total in plan.totals:
        yield f"{_total(chosen, total)}."
    if plan.group_by:
        groups = _grouped(chosen, plan.group_by)
        for label, own in groups[:_GROUPS]:
            parts = [counted(len(own), "document"), *(_total(own, total) for total in plan.totals)]
            yield f"{plan.group_by} = {label}: {'. '.join(parts)}."
        if groups[_GROUPS:]:
            yield f"{plan.group_by} has {counted(len(groups) - _GROUPS, 'rarer value')} too."


def _meets(cell: Cell, condition: Condition, column: Column) -> bool | None:
    if not cell.is_known:
        return None
    if "stated" in condition.operator:
        return (cell.status == "found") == (condition.operator == "stated")
    if cell.value is None:
        return False
    held: Any = cell.value
    wanted: Any = typed(condition.value, column)[0]
    if column.type == "date":
        if len(held) < len(wanted) and wanted.startswith(held):
            return None  # Only its year or month is known.
        held = held[: len(wanted)]
    if compare := _ORDER.get(condition.operator):
        return bool(compare(len(held), float(wanted)) if column.type == "list" else compare(held, wanted))
    if column.type in ("text", "list"):
        phrase = _spaced(wanted)
        is_same = any(phrase in _spaced(each) for each in (held if column.type == "list" else [held]))
    else:
        is_same = held == wanted
    return is_same == (condition.operator == "is")


def _spaced(text: str) -> str:
    return f" {' '.join(words(text)).casefold()} "


def _described(condition: Condition, columns: Sequence[Column]) -> str:
    column = next(each for each in columns if each.name == condition.column)
    relation = condition.operator.replace("_", " ").removeprefix("is").strip()
    value = "" if "stated" in relation else shown(*typed(condition.value, column))
    return " ".join(filter(None, [column.name, "is", relation, value]))


def _tally(cells: Sequence[Cell], column: Column) -> str:
    def label(cell: Cell) -> str:
        if cell.is_known and column.type in ("boolean", "choice") and cell.value is not None:
            return shown(cell.value)
        return cell.status.replace("_", " ")

    labels = list(map(label, cells))
    return ", ".join(f"{labels.count(each):,} {each}" for each in sorted(set(labels), key=_stated_first))


def _stated_first(label: str) -> tuple[bool, bool, str]:
    return label in ("not stated", "not read", "unverified"), label != "yes", label


def _total(rows: Sequence[Row], total: Total) -> str:
    """Amounts in different units are never added."""
    by_unit: dict[str, list[Any]] = {}
    for cell in (row.cells[total.column] for row in rows):
        if cell.status == "found":
            exact = cell.value if isinstance(cell.value, str) else Decimal(str(cell.value))
            by_unit.setdefault(cell.unit, []).append(exact)
    results = []
    for unit, values in by_unit.items():
        result: Any = _FUNCTIONS[total.function](values)
        result = round(result, 4) if total.function == "mean" else result
        value = result if isinstance(result, str) else plain_number(result)
        results.append(f"{shown(value, unit)}, over {counted(len(values), 'document')}")
    return f"{_NAMES[total.function]} of {total.column}: {'; '.join(results) or 'no document states it'}"


def _grouped(rows: Sequence[Row], name: str) -> list[tuple[str, list[Row]]]:
    groups: dict[str, tuple[str, list[Row]]] = {}
    for row in rows:
        value, cell = row.values[name], row.cells[name]
        alone = cell.status.replace("_", " ") if value is None else shown(value, cell.unit)
        for label in value if isinstance(value, list) else [alone]:
            groups.setdefault(label.casefold().rstrip("."), (label, []))[1].append(row)
    return sorted(groups.values(), key=lambda group: (_stated_first(group[0])[0], -len(group[1])))


def _sortable(cell: Cell) -> Any:
    value = cell.value
    return len(value) if isinstance(value, list) else value.casefold() if isinstance(value, str) else value

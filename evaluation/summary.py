"""The rows of an evaluation as figures for each workflow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ..graphs.catalog import DEFAULT_WORKFLOW
from .diagnosis import is_long
from .intervals import Estimate, is_clear, resampled, share
from .metrics import route_taken, why_cut
from .names import COSTS, SHARES, TIMES
from .trial import Row

_QUALITY = ("correctness", "contains", "evidence_recall", "comprehensiveness", "supported")


@dataclass(frozen=True)
class Comparison:
    """Two workflows on the same questions. `first` is the one that scored no lower."""

    metric: str
    first: str
    second: str
    difference: Estimate
    clear: bool

    def as_win(self) -> str:
        value, low, high, _ = self.difference
        return f"{self.first} beats {self.second} on {self.metric}: {value:+.2f} ({low:+.2f} to {high:+.2f})"


class Summary:
    def __init__(self, rows: Sequence[Row], setup: Mapping[str, str] | None = None) -> None:
        """`setup` names what the figures depend on, such as the model."""
        self.rows, self.setup = rows, dict(setup or {})
        self._by_workflow: dict[str, list[Row]] = {}
        for row in rows:
            self._by_workflow.setdefault(row.workflow, []).append(row)
        self.questions = len(rows) // len(self._by_workflow)
        self.estimates = {name: _estimates(own) for name, own in self._by_workflow.items()}
        self.metrics = [
            m for m in (*SHARES, *COSTS, *TIMES) if any(m in each for each in self.estimates.values())
        ]
        # The best measure of quality that these questions allow. A long reference is never quoted whole.
        measured = [m for m in _QUALITY if m in self.metrics] or ["supported"]
        self.quality = measured[0]
        if self.quality == "contains" and all(map(_has_long_references, rows)):
            self.quality = "f1"
        # With no model there are no tokens, and time is the only cost.
        self.cost = "tokens" if any(row.scores["tokens"] for row in rows) else "median_seconds"
        self.all_failed = all(row.scores["failed"] for row in rows)
        pairs = (self._compared(*pair) for pair in combinations(self._by_workflow, 2))
        self.comparisons = [pair for pair in pairs if pair]
        self.routes = list(
            dict.fromkeys(["entity", "themes", "both", *(route_taken(row.result) for row in rows)])
        )
        self.judge_errors = [error for row in rows for error in row.judge_errors]

    @property
    def headline(self) -> str:
        """What to pick, or else why there is nothing to pick from."""
        cut = [row for row in self.rows if row.scores["cut_short"]]
        if self.all_failed or not cut:
            return self._advice()
        counts = ", ".join(f"{n} of {name}" for name, n in Counter(row.workflow for row in cut).items())
        return f"{self._advice()} Some runs were cut short ({counts}). The first: {why_cut(cut[0].result)}"

    def _advice(self) -> str:
        if self.all_failed:
            first = self.rows[0].result
            return f"Every run failed, so nothing was measured. The first: {first.error or first.status}"
        scores = {
            name: each[self.quality].value for name, each in self.estimates.items() if self.quality in each
        }
        if not any(scores.values()):
            return f"No workflow scored on {self.quality}, so there is none to pick."
        best = max(scores, key=scores.__getitem__)
        if len(scores) == 1:
            return f"{best} scores {scores[best]:.2f} on {self.quality}."
        beaten = {each.second for each in self.comparisons if each.clear}
        tied = [name for name in scores if name not in beaten and scores[name]] or [best]
        if tied == [best]:
            return f"Pick {best}: it is ahead on {self.quality}, at {scores[best]:.2f}."
        pick, why = self._tie_break(tied)
        advice = f"Pick {pick}: these questions cannot tell {', '.join(tied)} apart, and it {why}."
        if scores[best] > scores[pick]:
            advice += (
                f" {best} scores higher on {self.quality} ({scores[best]:.2f} against {scores[pick]:.2f});"
                " more questions would show whether that is chance."
            )
        return advice

    @property
    def verdicts(self) -> list[str]:
        """Each clear win, and one line for all the pairs that may differ by chance."""
        wins = [each.as_win() for each in self.comparisons if each.clear]
        if len(wins) == len(self.comparisons):
            return wins
        return [*wins, f"No {'other ' if wins else ''}pair of workflows clearly differs on {self.quality}."]

    def confusion(self, workflow: str) -> dict[str, Counter[str]]:
        """For each expected route, how often each route was taken."""
        table: dict[str, Counter[str]] = {}
        for row in self._by_workflow[workflow]:
            if row.question.route and "routing_accuracy" in row.scores:
                table.setdefault(row.question.route, Counter())[route_taken(row.result)] += 1
        return table

    def worst(self, count: int) -> list[Row]:
        """Each workflow's worst in turn, failures first. No question comes twice before all came once."""
        flawed = [row for row in self.rows if row.diagnosis]
        flawed.sort(key=lambda row: (-row.scores["failed"], self._quality_of(row)))
        questions, workflows = Counter[str](), Counter[str]()
        chosen: list[Row] = []
        while flawed and len(chosen) < count:
            turns = [(questions[row.question.question], workflows[row.workflow]) for row in flawed]
            chosen.append(row := flawed.pop(turns.index(min(turns))))
            questions[row.question.question] += 1
            workflows[row.workflow] += 1
        return chosen

    def as_json(self) -> dict[str, Any]:
        return {
            "headline": self.headline,
            "setup": self.setup,
            "workflows": {
                name: {
                    **{metric: estimate.value for metric, estimate in self.estimates[name].items()},
                    "questions": len(own),
                    "failed_runs": sum(int(row.scores["failed"]) for row in own),
                    "cut_runs": sum(int(row.scores["cut_short"]) for row in own),
                    "failed_judgements": sum(len(row.judge_errors) for row in own),
                }
                for name, own in self._by_workflow.items()
            },
            "intervals": {
                name: {
                    metric: {"low": e.low, "high": e.high, "questions": e.size} for metric, e in each.items()
                }
                for name, each in self.estimates.items()
            },
            "confusion": {name: self.confusion(name) for name in self.estimates},
            "comparisons": [
                {**vars(each), "difference": each.difference._asdict()} for each in self.comparisons
            ],
            "rows": [
                {
                    "workflow": row.workflow,
                    **row.question.model_dump(include={"id", "question", "answers"}),
                    **row.result.model_dump(include={"status", "answer", "error"}),
                    "route": route_taken(row.result),
                    "seconds": row.result.total_elapsed_seconds,
                    "scores": row.scores,
                    "diagnosis": row.diagnosis and row.diagnosis._asdict(),
                    "judge_errors": row.judge_errors,
                }
                for row in self.rows
            ],
        }

    def _tie_break(self, tied: list[str]) -> tuple[str, str]:
        """One of them, and why. Time comes last, since runs share the machine."""
        figures = {name: {m: each.value for m, each in self.estimates[name].items()} for name in tied}
        demerits = {
            "fails least": {name: figures[name]["failed"] for name in tied},
            "is cut short least": {name: figures[name]["cut_short"] for name in tied},
            "uses the fewest tokens": {name: figures[name]["tokens"] for name in tied},
            "scores highest": {name: -figures[name][self.quality] for name in tied},
            "is the default": {name: float(name != DEFAULT_WORKFLOW) for name in tied},
            "is the fastest": {name: figures[name]["median_seconds"] for name in tied},
        }
        reasons = []
        for reason, demerit in demerits.items():
            least = min(demerit[name] for name in tied)
            if len(kept := [name for name in tied if demerit[name] == least]) < len(tied):
                tied = kept
                reasons.append(reason)
        return tied[0], " and, of those that do, ".join(reasons) or "is as good as any"

    def _quality_of(self, row: Row) -> float:
        if not row.question.answerable:
            return row.scores["right_abstentions"]
        return row.scores.get(self.quality, 1 - row.scores["wrong_abstentions"])

    def _compared(self, first: str, second: str) -> Comparison | None:
        differences = [
            a.scores[self.quality] - b.scores[self.quality]
            for a, b in zip(self._by_workflow[first], self._by_workflow[second], strict=True)
            if self.quality in a.scores and self.quality in b.scores
        ]
        if sum(differences) < 0:
            first, second, differences = second, first, [-each for each in differences]
        return (
            Comparison(self.quality, first, second, resampled(differences), is_clear(differences))
            if differences
            else None
        )


def shown(metric: str, estimate: Estimate | None) -> tuple[str, str]:
    """A figure and its interval, as a table prints them."""
    if estimate is None:
        return "", ""
    form = ",.0f" if metric == "tokens" else ".2f"
    # With no leading zeros in the intervals, four workflows fit a terminal of 80 columns.
    low, high = (f"{end:{form}}" for end in (estimate.low, estimate.high))
    low, high = (end[1:] if end.startswith("0.") else end for end in (low, high))
    return f"{estimate.value:{form}}", f"{low}-{high}"


def _has_long_references(row: Row) -> bool:
    return all(map(is_long, row.question.answers))


def _estimates(rows: Sequence[Row]) -> dict[str, Estimate]:
    estimates = {}
    for metric in (*SHARES, *COSTS):
        if values := [row.scores[metric] for row in rows if metric in row.scores]:
            estimates[metric] = share(values) if metric in SHARES else resampled(values)
    seconds = [row.result.total_elapsed_seconds for row in rows]
    return estimates | {
        metric: resampled(seconds, partial(np.percentile, q=q)) for metric, q in TIMES.items()
    }

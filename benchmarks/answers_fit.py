"""Fits `CALIBRATIONS` of answers/confidence.py for one reranker: when quotations count as an answer.

A logistic regression gives the weights, with an intercept for each set, since some sets are simply harder.
The threshold keeps a share of the right answers on the real folders. Each set is also reported under a fit
that left it out. With --work, the searches are kept, and a second fit costs only the quoting.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table, read_rows, write_rows
from real import is_right_answer
from recall_sets import Set, set_arguments

from graphcrew.answers.confidence import Signals
from graphcrew.answers.extractive import PASSAGES_TO_QUOTE, evidence, extractive_answer
from graphcrew.evidence import SearchResult
from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.search.local import local_search
from graphcrew.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER, Settings

SETS = ("real/manual", "real/filings", "real/team", "real/terms", "covidqa:50", "musique:30", "squad2:60")
RIDGE = 4.0


def searches(spec, given, reranker):
    name, _, count = spec.partition(":")
    path = given.work / "searches" / given.reranker.replace("/", "-") / f"{name.replace('/', '-')}.jsonl"
    if not path.exists():
        library = Set(given.data, given.work, name).library(vectors=given.embedder != "none")
        asked = read_rows(given.data / name / "questions.jsonl")
        asked = [row for row in asked if not row.get("follows_previous")][: int(count) if count else None]
        for row in asked:
            row["search"] = local_search(
                library.current(),
                row["question"],
                PASSAGES_TO_QUOTE,
                vectors=library.vectors,
                reranker=reranker,
            ).model_dump()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_rows(path, asked)
    return read_rows(path)


def examples(given):
    """Each question's set, whether it has an answer, whether the quotations hold it, and its signals."""
    reranker = load_reranker(Settings.load())
    for spec in given.sets:
        for row in searches(spec, given, reranker):
            asked = row["question"], [SearchResult(**row["search"])], reranker
            found, quotations = evidence(*asked), extractive_answer(*asked)
            text = quotations.cited.text if quotations else ""
            signals = found.signals if found else [np.nan] * len(Signals._fields)
            yield spec.partition(":")[0], bool(row["answers"]), is_right_answer(row, text), signals


def fit(sets, right, signals, keep):
    """By Newton's method, on signals of one spread."""
    quoted = ~np.isnan(signals[:, 0])
    sets, right, signals = sets[quoted], right[quoted], signals[quoted]
    spread, intercepts = signals.std(axis=0) + 1e-9, sets[:, None] == np.unique(sets)
    table = np.column_stack([signals / spread, intercepts])
    penalty = np.diag([RIDGE] * len(spread) + [0.01] * intercepts.shape[1])
    weights = np.zeros(table.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-table @ weights))
        curvature = table.T @ (table * (chance * (1 - chance))[:, None]) + penalty
        weights -= np.linalg.solve(curvature, table.T @ (chance - right) + penalty @ weights)
    weights = (weights[: len(spread)] / spread).round(3)
    is_real = np.char.startswith(sets, "real/")
    sums = signals[right & (is_real | ~is_real.any())] @ weights
    return weights, round(float(np.quantile(sums, 1 - keep)), 3)


def figures(answerable, right, completed):
    pairs = (right[completed], completed[right], ~completed[~answerable])
    return [f"{each.sum()} of {len(each)} ({each.sum() / max(len(each), 1):.0%})" for each in pairs]


def main(given):
    sets, answerable, right, signals = map(np.array, zip(*examples(given), strict=True))
    held_out = np.zeros(len(sets), bool)
    for name in np.unique(sets):
        own = sets == name
        weights, least = fit(sets[~own], right[~own], signals[~own], given.keep)
        held_out[own] = signals[own] @ weights >= least
    weights, least = fit(sets, right, signals, given.keep)
    is_real = np.char.startswith(sets, "real/")
    rows = [(f"{name}, left out", sets == name, held_out) for name in dict.fromkeys(sets)]
    rows += [
        ("real, each left out", is_real, held_out),
        ("real, fitted", is_real, signals @ weights >= least),
        ("real, with no threshold", is_real, ~np.isnan(signals[:, 0])),
    ]
    print_table(
        ["set", "right among completed", "right ones kept", "unanswerable declined"],
        [[label, *figures(answerable[own], right[own], completed[own])] for label, own, completed in rows],
    )
    print(f'\n"{given.reranker}": ({tuple(weights.tolist())}, {least}),')


if __name__ == "__main__":
    parser = set_arguments(__doc__)
    parser.add_argument("--reranker", default=DEFAULT_RERANKER, help="a model, or none")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER, help="a model, or none")
    parser.add_argument("--sets", nargs="+", default=SETS, help="two or more, each NAME or NAME:QUESTIONS")
    parser.add_argument("--keep", type=float, default=0.88, help="the share of right answers to keep")
    given = parser.parse_args()
    os.environ.update(GRAPHCREW_RERANKER=given.reranker, GRAPHCREW_EMBEDDER=given.embedder)
    with tempfile.TemporaryDirectory() as scratch:
        given.work = given.work or Path(scratch)
        main(given)

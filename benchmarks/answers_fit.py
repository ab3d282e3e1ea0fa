"""Fit answers/weights.json on the `tune` halves, and on nothing that the answers benchmark reports.

Each model is linear, with an L2 penalty, and starts from zero, so the same data gives the same weights.
Routing is fitted first, since the other two read the route.
"""

import json

import numpy as np
from answers_abstention import FOREIGN, KINDS, questions_for
from answers_sets import QUESTIONS, ROOT, Sets, contains, sets_from
from harness import arguments, read_rows

from graphcrew.answers import weights
from graphcrew.answers.abstention import absent_names
from graphcrew.answers.quoting import merged
from graphcrew.answers.relevance import measure, statements_in
from graphcrew.answers.routing import breadth_signals
from graphcrew.answers.spelling import best_texts, respelled
from graphcrew.answers.topicality import topic_signals

WEIGHTS = ROOT / "answers" / "weights.json"
# How many times worse it is to refuse an answerable question than to answer a foreign one.
WRONG_REFUSAL = 2.0
# The public sets are large and all of one kind, so each of their questions counts for less.
PUBLIC_SHARE = 0.3
STEPS = 40


def routing(sets: Sets) -> dict:
    own = [*read_rows(QUESTIONS / "routing-training.jsonl"), *sets.own("routing")]
    examples = [(row["question"], row["expected_route"], 1.0) for row in own]
    examples += [
        (row["question"], "entity", 1.0) for row in sets.facts("techventure") + sets.facts("examples")
    ]
    for name, route in (("podcast", "themes"), ("hotpotqa", "entity"), ("2wiki", "entity")):
        examples += [(row["question"], route, PUBLIC_SHARE) for row in sets.public(name)]
    rows = [
        (breadth_signals(text), route == "themes", worth)
        for text, route, worth in examples
        if route != "both"
    ]
    return logistic(rows, penalty=0.3)


def topic(sets: Sets) -> dict:
    rows = []
    for corpus, asked in questions_for(sets).items():
        for kind, question in asked:
            results = sets.search(corpus, question)
            is_answerable = kind.startswith("Answerable")
            is_labelled = is_answerable or kind.startswith((FOREIGN, KINDS["off topic"]))
            if is_labelled and best_texts(results) and not absent_names(question, results):
                signals = topic_signals(respelled(question, results), best_texts(results), results)
                if not isinstance(signals, bool):
                    rows.append((signals, is_answerable, WRONG_REFUSAL if is_answerable else 1.0))
    return logistic(rows, penalty=0.1)


def fact(sets: Sets) -> dict:
    """A softmax over each question's statements, towards those that hold its reference answer."""
    groups = []
    for corpus, worth in (
        ("techventure", 1),
        ("examples", 1),
        ("hotpotqa", PUBLIC_SHARE),
        ("2wiki", PUBLIC_SHARE),
    ):
        for row in sets.facts(corpus):
            results = sets.search(corpus, row["question"], "entity")
            found = statements_in(merged(results))
            right = np.array(
                [
                    contains(f"{one.statement.lead} {one.statement.text}", row["answers"])
                    and ("gold_ids" not in row or one.passage.document.partition("#")[2] in row["gold_ids"])
                    for one in found
                ]
            )
            if right.any():
                signals, _ = measure(respelled(row["question"], results), found)
                groups.append((np.column_stack(list(signals.values())), right, worth))
    return dict(zip(signals, solve(groups, penalty=0.2), strict=True))


def logistic(rows: list[tuple[dict, bool, float]], penalty: float) -> dict:
    """A choice between two rows: the signals for yes, and zeros for no."""
    groups = [
        (np.outer([1.0, 0.0], np.hstack(list(signals.values()))), np.array([label, not label]), worth)
        for signals, label, worth in rows
    ]
    fitted = iter(solve(groups, penalty))
    return {
        name: [next(fitted) for _ in value] if np.ndim(value) else next(fitted)
        for name, value in rows[0][0].items()
    }


def solve(groups: list[tuple[np.ndarray, np.ndarray, float]], penalty: float) -> list[float]:
    """The weights that put most of each table's softmax on its right rows, by damped Newton steps."""
    vector = np.zeros(groups[0][0].shape[1])
    for _ in range(STEPS):
        slope, spread = penalty * vector, []
        for table, right, worth in groups:
            chances = softmax(table @ vector)
            mean = chances @ table
            slope += worth * (mean - softmax(table[right] @ vector) @ table[right])
            spread.append(np.sqrt(worth * chances)[:, None] * (table - mean))
        stacked = np.vstack(spread)
        vector -= np.linalg.solve(stacked.T @ stacked + penalty * np.eye(len(vector)), slope) / 2
    return vector.round(2).tolist()


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


MODELS = {model.__name__: model for model in (routing, topic, fact)}


def refit(sets: Sets, names: list[str]) -> None:
    for name in names:
        models = json.loads(WEIGHTS.read_bytes()) | {name: MODELS[name](sets)}
        lines = [f" {json.dumps(key)}: {json.dumps(model)}" for key, model in sorted(models.items())]
        WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        weights._models.cache_clear()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", action="append", choices=MODELS, help="A model to fit; all by default.")
    given, tuning = sets_from(parser, half="tune")
    refit(tuning, given.only or list(MODELS))

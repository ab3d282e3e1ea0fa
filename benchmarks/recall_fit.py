"""Fit the weights of the path search on half of each set of questions, and write them to their module.

Needs SciPy. Each round searches with the weights so far, and then makes the paths through gold passages as
likely as it can.
"""

import random
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from recall_sets import MULTI_HOP, REPORTED, UNTITLED, Set, row_id, set_arguments
from scipy import optimize, sparse

from graphcrew.language.terms import terms, words
from graphcrew.search import weights
from graphcrew.search.candidates import working_set
from graphcrew.search.coverage import Coverage
from graphcrew.search.paths import best_paths, start_scores
from graphcrew.search.question import Question as Asked

# A question of a small or hard set counts for more.
COUNTS_AS = {
    "2wiki": 0.6,
    "hotpotqa": 1,
    "musique": 2.5,
    "qmsum-committee": 0.7,
    "one passage": 0.7,
    "keywords": 1,
}
ONE_PASSAGE = ("covidqa", "squad2", "tatqa")
KEYWORD_QUESTIONS = 40
# Without a reward for a path of gold passages alone, the longest paths would always win.
EXACT_PATH = 0.3
SHRINKAGE = 0.3
# These questions do not show it, but of two passages with a word, the one that dwells on it should lead.
AT_LEAST = {"start_bm25": 0.3}
UNFINDABLE = 1e-3


@dataclass
class Question:
    index: object
    text: str
    gold: list  # For each piece of evidence, the rows that hold it.
    kind: str


def training_questions(data, work):
    for name in [*MULTI_HOP, "qmsum-committee", *ONE_PASSAGE]:
        one = Set(data, work, name)
        index = one.library(vectors=False).current()
        ids = np.array(list(map(row_id, index.catalog.names)))[index.document_numbers]
        if name in ONE_PASSAGE:  # As most questions that people ask are.
            for q in one.questions()[REPORTED : REPORTED + 150]:
                yield Question(
                    index, q["question"], [np.flatnonzero(np.isin(ids, q["gold_ids"]))], "one passage"
                )
        else:
            for q in one.questions()[::2]:
                gold = [np.flatnonzero(ids == each) for each in q["gold_ids"]]
                yield Question(index, q["question"], gold, name.removesuffix(UNTITLED))
        yield from keyword_questions(index)


def keyword_questions(index):
    """People also type a few words that they remember from a passage."""
    chance = random.Random(0)
    for row in chance.choices(range(index.passage_count), k=KEYWORD_QUESTIONS):
        if own := [word for word in words(index.passage(row).text) if terms(word)]:
            yield Question(index, " ".join(chance.choices(own, k=chance.randint(2, 4))), [[row]], "keywords")


def searched(question):
    """The features of the paths found, and what should be likely: a worth for each path, and a weight."""
    index = question.index
    coverage = Coverage(Asked(index, question.text))
    at_hand = working_set(index, coverage, None, np.zeros(index.passage_count))
    levels = best_paths(index, coverage, at_hand, start_scores(coverage, at_hand))
    features = np.concatenate([level.features for level in levels]).astype(np.float32)
    length = np.concatenate([np.full(len(level.rows), level.rows.shape[1]) for level in levels])
    held = [np.concatenate([np.isin(one.rows, gold).sum(axis=1) for one in levels]) for gold in question.gold]
    if question.kind in ("one passage", "keywords"):
        return features, [((held[0] > 0) / length, 1)]
    exact = sum(held) == length
    if question.kind != "qmsum-committee":
        exact &= length == length[exact].max(initial=0)
    return features, [*((count > 0, 1 / len(held)) for count in held), (exact, EXACT_PATH)]


def refitted(questions):
    found = [searched(question) for question in questions]
    features = np.concatenate([table - table[0] for table, _ in found])
    sizes = [len(table) for table, _ in found]
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(found)), sizes)
    goals = sparse.block_diag(
        [sparse.csr_array(np.array([worth for worth, _ in wanted], float)) for _, wanted in found], "csr"
    )
    counts = np.array(
        [COUNTS_AS[q.kind] * x for q, (_, wanted) in zip(questions, found, strict=True) for _, x in wanted]
    )
    spread = features.std(axis=0)

    def loss(scaled):
        w = scaled / spread
        scores = (features @ w.astype(np.float32)).astype(float)
        chance = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chance /= np.add.reduceat(chance, starts)[owner]
        met = goals @ chance + UNFINDABLE
        credit = goals.T @ (counts / met) * chance
        slope = (np.add.reduceat(credit, starts)[owner] * chance - credit).astype(np.float32) @ features
        return SHRINKAGE * w @ w - counts @ np.log(met), (slope + 2 * SHRINKAGE * w) / spread

    bounds = optimize.Bounds([AT_LEAST.get(name, -np.inf) for name in weights.NAMES] * spread)
    return optimize.minimize(loss, weights.WEIGHTS * spread, jac=True, bounds=bounds).x / spread


def main():
    parser = set_arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        questions = list(training_questions(options.data, options.work or Path(folder)))
        for _ in range(options.rounds):
            weights.WEIGHTS[:] = refitted(questions)
    module = Path(weights.__file__)
    fitted = dict(zip(weights.NAMES, weights.WEIGHTS, strict=True))
    line = re.compile(r'^    "(\w+)": [-\d.]+,', re.MULTILINE)
    module.write_text(line.sub(lambda old: f'    "{old[1]}": {fitted[old[1]]:.1f},', module.read_text()))


if __name__ == "__main__":
    main()

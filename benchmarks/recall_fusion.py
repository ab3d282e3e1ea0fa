"""Fit the weights that fuse words, paths, vectors and the reranker, and print them.

Needs SciPy. It makes each gold passage as likely as it can against the question's other candidates.
"""

import tempfile
from pathlib import Path

import numpy as np
from real import is_right_passage
from recall_sets import REPORTED, Set, row_id, set_arguments
from scipy import optimize

from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.search.boosts import boosts_of
from graphcrew.search.candidates import find_candidates
from graphcrew.search.fusion import SIGNALS, signals
from graphcrew.search.local import reranked
from graphcrew.search.question import Question

FITTED_ON = {
    "covidqa": slice(REPORTED, REPORTED + 60),
    "musique": slice(0, None, 2),
    "qmsum-committee": slice(0, 80, 2),
    "real/manual": slice(None),
}
# The real folder counts as much as the public sets together.
WORTH = {"real/manual": 3}
SHRINKAGE = 0.002
UNFINDABLE = 0.01


def gold_numbers(question, passages):
    """For each passage, which piece of the question's evidence it holds, or -1."""
    if "evidence" in question or "pages" in question:
        return np.array([is_right_passage(question, passage) - 1 for passage in passages])
    numbers = {name: number for number, name in enumerate(question["gold_ids"])}
    return np.array([numbers.get(row_id(passage.document), -1) for passage in passages])


def contests(one, with_reranker, with_vectors):
    """For each piece of evidence: the signals of its passages and their rivals, which are its, a weight."""
    library = one.library(vectors=True)
    index, questions = library.current(), one.questions()[FITTED_ON[one.name]]
    for question in questions:
        boosts = boosts_of(Question(index, question["question"]))
        found = find_candidates(boosts, {}, library.vectors if with_vectors else None)
        relevance = None
        if with_reranker:
            relevance = reranked(index, found, boosts.question.text, load_reranker(library.settings))
            if relevance is None:
                continue
        table, gold = signals(found, relevance), gold_numbers(question, map(index.passage, found.rows))
        for number in set(gold) - {-1}:
            kept = (gold == number) | (gold < 0)
            worth = WORTH.get(one.name, 1) / len(questions) / max(len(question["gold_ids"]), 1)
            yield table[kept], gold[kept] == number, worth


def fitted(found):
    tables, golds, counts = zip(*found, strict=True)
    sizes = list(map(len, tables))
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    table, gold, counts = np.concatenate(tables), np.concatenate(golds), np.array(counts)

    def loss(w):
        scores = table @ w
        chance = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chance /= np.add.reduceat(chance, starts)[owner]
        met = np.add.reduceat(chance * gold, starts)
        slope = ((counts / (met + UNFINDABLE))[owner] * chance * (met[owner] - gold)) @ table
        return SHRINKAGE * w @ w - counts @ np.log(met + UNFINDABLE), slope + 2 * SHRINKAGE * w

    return optimize.minimize(loss, np.full(table.shape[1], 0.1), jac=True, bounds=optimize.Bounds(0)).x


def main():
    given = set_arguments(__doc__).parse_args()
    print("#", ", ".join(SIGNALS))
    with tempfile.TemporaryDirectory() as scratch:
        sets = [Set(given.data, given.work or Path(scratch), name) for name in FITTED_ON]
        for models in ((False, False), (False, True), (True, False), (True, True)):
            weights = fitted([contest for one in sets for contest in contests(one, *models)])
            print(f"{models}: ({', '.join(f'{weight:.2f}' for weight in weights)}),", flush=True)


if __name__ == "__main__":
    main()

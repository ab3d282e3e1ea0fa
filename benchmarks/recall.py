"""Recall@5 of local search, with its models and without, and of stemmed BM25."""

import tempfile
from pathlib import Path
from statistics import mean

from harness import print_table, stemmed_bm25
from recall_sets import MULTI_HOP, ONE_PASSAGE, REPORTED, Set, row_id, set_arguments

from graphcrew.index.languages import is_multilingual
from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.search.local import local_search

SETS = [*ONE_PASSAGE, *MULTI_HOP, "qmsum-committee"]
K = 5
# A long row is several passages, and recall counts distinct documents.
PASSAGES = 20


def recall(questions, rankings):
    return 100 * mean(
        len(set(question["gold_ids"]) & set(list(dict.fromkeys(ids))[:K])) / len(question["gold_ids"])
        for question, ids in zip(questions, rankings, strict=True)
    )


def measure(one, first, with_vectors):
    questions = one.questions()[: REPORTED if one.name in ONE_PASSAGE else None][:first]
    library = one.library(with_vectors)
    index = library.current()

    def rankings(**models):
        results = (local_search(index, question["question"], PASSAGES, **models) for question in questions)
        return [[row_id(passage.document) for passage in result.sources] for result in results]

    systems = [
        rankings(
            vectors=library.vectors,
            reranker=load_reranker(library.settings, is_multilingual(index.structures)),
        ),
        rankings(vectors=library.vectors),
        rankings(),
        stemmed_bm25(one.rows())([question["question"] for question in questions], K),
    ]
    return [one.name, len(questions), *(f"{recall(questions, each):.1f}" for each in systems)]


def main():
    parser = set_arguments(__doc__)
    parser.add_argument("--set", action="append", choices=SETS, dest="sets", help="only this set")
    parser.add_argument("--first", type=int, metavar="N", help="only each set's first N questions")
    parser.add_argument("--no-vectors", action="store_true", help="embed nothing, which saves about an hour")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sets = [Set(given.data, given.work or Path(scratch), name) for name in given.sets or SETS]
        table = [measure(one, given.first, not given.no_vectors) for one in sets]
    print_table(["set", "questions", "graphcrew", "no reranker", "no model", "BM25"], table)


if __name__ == "__main__":
    main()

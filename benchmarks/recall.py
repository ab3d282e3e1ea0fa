"""Recall@5 of `graphcrew search` and of stemmed BM25, with titles and without."""

import json
import tempfile
from pathlib import Path
from statistics import mean, stdev

from harness import arguments, graphcrew, print_table, read_rows, stemmed_bm25, write_rows

SETS = ["2wiki", "hotpotqa", "musique", "qmsum-committee"]
K = 5
# A long row is several passages, and recall counts distinct documents.
PASSAGES = 20


def recalls(questions, rankings):
    return [
        100 * len(set(question["gold_ids"]) & set(list(dict.fromkeys(ids))[:K])) / len(question["gold_ids"])
        for question, ids in zip(questions, rankings, strict=True)
    ]


def our_rankings(rows, questions):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        corpus = write_rows(home / "corpus.jsonl", rows)
        asked = write_rows(home / "questions.jsonl", [{"question": q["question"]} for q in questions])
        run = graphcrew("search", "--docs", corpus, "--queries", asked, "-k", PASSAGES, "--json", home=home)
    results = map(json.loads, run.output.rstrip("\n").split("\n"))
    return [[passage["document"].partition("#")[2] for passage in result["passages"]] for result in results]


def measure(label, rows, questions):
    ours = recalls(questions, our_rankings(rows, questions))
    bm25 = recalls(questions, stemmed_bm25(rows)([question["question"] for question in questions], K))
    margin = 1.96 * stdev(ours) / len(ours) ** 0.5
    # The weights were fitted on the questions at even places.
    figures = [mean(ours[1::2]), mean(bm25[1::2])]
    return [
        label,
        len(questions),
        f"{mean(ours):.1f} ± {margin:.1f}",
        *(f"{x:.1f}" for x in (mean(bm25), *figures)),
    ]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--set", action="append", choices=SETS, dest="sets", help="only this set")
    options = parser.parse_args()
    table = []
    for name in options.sets or SETS:
        rows = read_rows(options.data / name / "corpus.jsonl")
        questions = [q for q in read_rows(options.data / name / "questions.jsonl") if q["gold_ids"]]
        table.append(measure(name, rows, questions))
        if name != "qmsum-committee":
            untitled = [{"id": row["id"], "text": row["text"]} for row in rows]
            table.append(measure(f"{name}, titles removed", untitled, questions))
    print_table(
        ["set", "questions", "graphcrew", "BM25", "graphcrew, held-out half", "BM25, held-out half"], table
    )


if __name__ == "__main__":
    main()

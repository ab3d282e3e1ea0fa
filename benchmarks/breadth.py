"""Global search against plain top-k, at the same budget of evidence.

python benchmarks/breadth.py [--data ../shared/data]
"""

import json
import tempfile
from pathlib import Path
from statistics import mean

from harness import arguments, graphcrew, print_table, read_rows, stemmed_bm25, write_rows

from graphcrew.language.terms import terms
from graphcrew.language.tokens import count_tokens
from graphcrew.search.themes.overview import EVIDENCE_TOKENS

RANKED = 200


def by_global_search(folder, questions):
    """For each question, its evidence as (document id, text) pairs."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".env").write_text(
            "GRAPHCREW_EMBEDDER=none\nGRAPHCREW_RERANKER=none\n"
        )  # It uses neither.
        asked = write_rows(Path(home, "questions.jsonl"), questions)
        corpus = folder.resolve() / "corpus.jsonl"
        run = graphcrew(
            "search", "--docs", corpus, "--queries", asked, "--mode", "global", "--json", home=home
        )
    return [
        [(passage["document"].partition("#")[2], passage["text"]) for passage in json.loads(line)["passages"]]
        for line in run.output.rstrip().split("\n")
    ]


def by_bm25(corpus, questions):
    texts = {row["id"]: row["text"] for row in corpus}
    ranked = stemmed_bm25(corpus)([one["question"] for one in questions], RANKED)
    return [[(id_, texts[id_]) for id_ in ids] for ids in ranked]


def within_budget(evidence):
    spent = 0
    for count, (_, text) in enumerate(evidence):
        spent += count_tokens(text)
        if spent > EVIDENCE_TOKENS:
            return evidence[:count]
    return evidence


def report(folder, questions, works):
    corpus = read_rows(folder / "corpus.jsonl")
    titles = {row["id"]: row["title"] for row in corpus}
    ours, ranked = by_global_search(folder, questions), by_bm25(corpus, questions)
    systems = {
        "global search": ours,
        "BM25, same budget": list(map(within_budget, ranked)),
        "BM25, as many passages, whole": [all_[: len(own)] for all_, own in zip(ranked, ours, strict=True)],
    }
    measures = {
        "tokens": lambda found, _: sum(count_tokens(text) for _, text in found),
        "passages": lambda found, _: len(found),
        f"distinct {works}": lambda found, _: len({titles[id_] for id_, _ in found}),
    }
    if questions[0]["gold_ids"]:
        measures |= {"gold recall, %": gold_recall, "reference's terms, %": reference_terms}
    print(f"\n`{folder.name}`, {len(questions)} questions\n")
    rows = []
    for name, found in systems.items():
        figures = (mean(map(measure, found, questions)) for measure in measures.values())
        rows.append([name, *(f"{x:,.0f}" if x > 1000 else f"{x:.1f}" for x in figures)])
    print_table(["evidence", *measures], rows)


def gold_recall(found, question):
    return 100 * len({id_ for id_, _ in found} & set(question["gold_ids"])) / len(question["gold_ids"])


def reference_terms(found, question):
    """An excerpt counts as its whole passage for recall. This shows what the cutting loses."""
    wanted = set(terms(" ".join(question["answers"])))
    held = {term for id_, text in found if id_ in question["gold_ids"] for term in terms(text)}
    return 100 * len(wanted & held) / len(wanted)


def main():
    data = arguments(__doc__).parse_args().data
    labelled = [one for one in read_rows(data / "qmsum-committee/questions.jsonl") if one["gold_ids"]]
    # The weights were chosen on the other half.
    report(data / "qmsum-committee", labelled[1::2], "meetings")
    report(data / "podcast", read_rows(data / "podcast/questions.jsonl"), "episodes")


if __name__ == "__main__":
    main()

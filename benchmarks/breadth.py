"""Global search against plain top-k, at the same budget of evidence.

python benchmarks/breadth.py [--data ../shared/data]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import bm25s
import Stemmer

from graphcrew.knowledge.search.themes import EVIDENCE_TOKENS
from graphcrew.language.terms import terms
from graphcrew.language.tokens import count_tokens

RANKED = 200


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def by_global_search(folder, questions):
    """For each question, its evidence as (document id, text) pairs."""
    with tempfile.TemporaryDirectory() as home:
        asked = Path(home, "questions.jsonl")
        asked.write_text("\n".join(json.dumps({"question": one["question"]}) for one in questions))
        files = ["--docs", folder.resolve() / "corpus.jsonl", "--queries", asked]
        command = [sys.executable, "-m", "graphcrew", "search", "--mode", "global", "--json", *files]
        output = subprocess.run(command, cwd=home, check=True, stdout=subprocess.PIPE).stdout
    return [
        [(passage["document"].partition("#")[2], passage["text"]) for passage in json.loads(line)["passages"]]
        for line in output.splitlines()
    ]


def by_bm25(corpus, questions):
    def tokens(texts):
        return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), show_progress=False)

    ranker = bm25s.BM25()
    ranker.index(tokens([f"{row['title']}\n{row['text']}" for row in corpus]), show_progress=False)
    ranked, _ = ranker.retrieve(tokens([one["question"] for one in questions]), k=RANKED, show_progress=False)
    return [[(corpus[row]["id"], corpus[row]["text"]) for row in rows] for rows in ranked]


def within_budget(evidence):
    spent = 0
    for count, (_, text) in enumerate(evidence):
        spent += count_tokens(text)
        if spent > EVIDENCE_TOKENS:
            return evidence[:count]
    return evidence


def report(folder, questions, works):
    corpus = read_lines(folder / "corpus.jsonl")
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
    print("| evidence |", " | ".join(measures), "|")
    print("|---|" + "---:|" * len(measures))
    for name, found in systems.items():
        figures = (mean(map(measure, found, questions)) for measure in measures.values())
        print(f"| {name} |", " | ".join(f"{x:,.0f}" if x > 1000 else f"{x:.1f}" for x in figures), "|")


def gold_recall(found, question):
    return 100 * len({id_ for id_, _ in found} & set(question["gold_ids"])) / len(question["gold_ids"])


def reference_terms(found, question):
    """An excerpt counts as its whole passage for recall. This shows what the cutting loses."""
    wanted = set(terms(" ".join(question["answers"])))
    held = {term for id_, text in found if id_ in question["gold_ids"] for term in terms(text)}
    return 100 * len(wanted & held) / len(wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    labelled = [one for one in read_lines(data / "qmsum-committee/questions.jsonl") if one["gold_ids"]]
    # The weights were chosen on the other half.
    report(data / "qmsum-committee", labelled[1::2], "meetings")
    report(data / "podcast", read_lines(data / "podcast/questions.jsonl"), "episodes")


if __name__ == "__main__":
    main()

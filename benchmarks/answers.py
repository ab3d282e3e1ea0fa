"""How good graphcrew is with no model: routing, quoted answers, abstention and the citation check.

Weights and rules were tuned on the `tune` half of each set; the `report` half is the default.
"""

import asyncio
from pathlib import Path
from statistics import median

from answers_abstention import abstention
from answers_citations import citations
from answers_sets import HALVES, QUESTIONS, Sets, contains, sets_from, share
from harness import arguments, print_table, read_rows, stemmed_bm25

from graphcrew.answers.routing import route

CHARS = 1000
WORKFLOWS = ("single", "sequential", "concurrent", "handoff")


async def routing(sets: Sets) -> None:
    own = [route(row["question"]) == row["expected_route"] for row in sets.own("routing")]
    rows = [["Model-labelled, three corpora", share(own)]]
    for name, expected in (("podcast", "themes"), ("hotpotqa", "entity"), ("2wiki", "entity")):
        routes = [route(row["question"]) for row in sets.public(name)]
        rows.append([f"`{name}`, all taken as `{expected}`", share([each == expected for each in routes])])
    print_table(["Questions", "Routed rightly"], rows)


async def quotations(sets: Sets) -> None:
    rows = []
    for name in ("hotpotqa", "2wiki"):
        questions = sets.facts(name)
        async with sets.workflow(name) as workflow:
            answers = [(await workflow.run(row["question"])).answer for row in questions]
        baseline = bm25_passages(sets.source(name), [row["question"] for row in questions])
        scores = [
            share(
                [contains(text[:CHARS], row["answers"]) for text, row in zip(texts, questions, strict=True)]
            )
            for texts in (answers, baseline)
        ]
        rows.append([f"`{name}`", *scores, f"{median(map(len, answers)):.0f}"])
    print_table(
        ["Set", "Answer contains the reference", "BM25's first 1,000 characters", "Median characters"], rows
    )


def bm25_passages(corpus: Path, questions: list[str]) -> list[str]:
    rows = read_rows(corpus)
    texts = {row["id"]: f"{row['title']}\n{row['text']}" for row in rows}
    return ["\n".join(texts[key] for key in best) for best in stemmed_bm25(rows)(questions, 20)]


async def workflows(sets: Sets) -> None:
    """The references of techventure's ten questions are sentences, so each is scored by its key facts."""
    golden = read_rows(sets.data / "techventure" / "golden_questions.jsonl")
    keys = read_rows(QUESTIONS / "techventure-keys.jsonl")
    rows = []
    for name in WORKFLOWS:
        async with sets.workflow("techventure", name) as workflow:
            ten = []
            for key in keys:
                answer = (await workflow.run(golden[key["row"] - 1]["query"])).answer
                ten.append(all(fact in answer for fact in key["needs"]))
            own = {"reworded": [], "two-step": []}
            for row in sets.own("techventure"):
                if row["type"] in own:
                    own[row["type"]].append(
                        contains((await workflow.run(row["question"])).answer, row["answers"])
                    )
        rows.append([f"`{name}`", *(f"{sum(each)}/{len(each)}" for each in (ten, *own.values()))])
    print_table(["Workflow", "techventure's ten", "Reworded", "Two-step"], rows)


PARTS = {part.__name__: part for part in (routing, workflows, quotations, abstention, citations)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="A part to run; all by default.")
    parser.add_argument("--half", choices=HALVES, default="report")
    given, sets = sets_from(parser)
    for name in given.only or PARTS:
        asyncio.run(PARTS[name](sets))
        print()


if __name__ == "__main__":
    main()

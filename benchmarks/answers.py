"""Answers with no chat model: quotations, routing and follow-ups. `real.py` measures the real folders."""

import tempfile
from pathlib import Path
from statistics import median

from answers_citations import share
from harness import print_table, read_rows
from recall_sets import Set, set_arguments

from graphcrew.answers.extractive import PASSAGES_TO_QUOTE, extractive_answer
from graphcrew.answers.followups import candidate_queries, choose_reading
from graphcrew.answers.routing import route
from graphcrew.models.encoders.reranker import load_reranker
from graphcrew.search.local import local_search

QUOTED_SETS = ("covidqa", "squad2", "hotpotqa", "2wiki")
ROUTED_SETS = {"podcast": "themes", "squad2": "entity", "covidqa": "entity"}


class Corpus:
    """One public set, with its index kept under --work."""

    def __init__(self, name, given):
        self._library = Set(given.data, given.work, name).library(vectors=True)
        self.settings = self._library.settings
        self.questions = read_rows(given.data / name / "questions.jsonl")

    def search(self, query):
        reranker = load_reranker(self.settings)
        return local_search(
            self._library.current(),
            query,
            PASSAGES_TO_QUOTE,
            vectors=self._library.vectors,
            reranker=reranker,
        )


def holds(text, answers):
    return any(" ".join(each.casefold().split()) in " ".join(text.casefold().split()) for each in answers)


def quotations(given):
    """The first answerable questions, but for those that ask yes or no. A declined one's quotations count."""
    rows = []
    for name in given.sets or QUOTED_SETS:
        corpus = Corpus(name, given)
        asked = [row for row in corpus.questions if row.get("answerable", True)]
        asked = [row for row in asked if row["answers"][0].lower() not in ("yes", "no")][: given.questions]
        answers = [
            extractive_answer(
                row["question"], [corpus.search(row["question"])], load_reranker(corpus.settings)
            )
            for row in asked
        ]
        texts = [each.cited.text if each else "" for each in answers]
        pairs = list(zip(texts, asked, strict=True))
        within = [
            share([holds(each[:chars], row["answers"]) for each, row in pairs]) for chars in (300, 1000)
        ]
        declined = share([not each or bool(each.doubt) for each in answers])
        rows.append([f"`{name}`", *within, declined, f"{median(map(len, texts)):.0f}"])
    print_table(["Set", "Answer in 300 characters", "In 1,000", "Declined", "Median characters"], rows)


def routing(given):
    rows = []
    for name, expected in ROUTED_SETS.items():
        corpus, routes = Corpus(name, given), []
        for row in corpus.questions[: given.questions]:
            chosen = route(row["question"], corpus.settings)
            if chosen == "themes":
                chosen = route(row["question"], corpus.settings, corpus.search(row["question"]))
            routes.append(chosen == expected)
        rows.append([f"`{name}`, all taken as `{expected}`", share(routes)])
    print_table(["Questions", "Routed rightly"], rows)


def follow_ups(given):
    """Recall@5 for the last turn of `mtrag`'s answerable conversations."""
    corpus, recalls = (
        Corpus("mtrag", given),
        {"as typed": [], "always with the earlier turn": [], "as chosen": []},
    )
    for row in [row for row in corpus.questions if row["answerable"] and row["history"]][: given.questions]:
        said = [turn["content"] for turn in row["history"]]
        question, earlier = row["question"], list(zip(said[::2], said[1::2], strict=True))
        results = [corpus.search(query) for query in candidate_queries(question, earlier)]
        joined = corpus.search(f"{question} {earlier[-1][0]}")
        readings = results[0], joined, choose_reading(question, results, corpus.settings)
        for own, result in zip(recalls.values(), readings, strict=True):
            found = list(dict.fromkeys(passage.document.partition("#")[2] for passage in result.sources))[:5]
            own.append(len(set(found) & set(row["gold_ids"])) / len(row["gold_ids"]))
    print_table(
        ["Searched", "Recall@5"],
        [[name, f"{100 * sum(own) / len(own):.1f}"] for name, own in recalls.items()],
    )


PARTS = {part.__name__: part for part in (quotations, routing, follow_ups)}

if __name__ == "__main__":
    parser = set_arguments(__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="a part to run; all by default")
    parser.add_argument("--sets", nargs="+", choices=QUOTED_SETS, help="the sets to quote from")
    parser.add_argument("--questions", type=int, default=100, help="how many of each set")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given.work = given.work or Path(scratch)
        for part in given.only or PARTS:
            PARTS[part](given)

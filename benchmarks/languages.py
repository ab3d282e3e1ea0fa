"""The same questions of `xquad` in each language, answered with no chat model and default settings.

`de:en` asks the German questions of the English passages. A declined question's quotations count.
"""

import tempfile
from pathlib import Path

from answers_citations import share
from harness import print_table, read_rows
from real import is_right_answer
from recall_sets import Set, row_id, set_arguments

from graphcrew.answers.extractive import PASSAGES_TO_QUOTE, extractive_answer
from graphcrew.search.local import local_search

PAIRS = ("en", "de", "zh", "ar", "de:en", "zh:en")


def marks(pair, given):
    asked_in, written_in = pair[:2], pair[-2:]
    passages = Set(given.data, given.work, f"xquad/{written_in}")
    library, right = passages.library(vectors=True), {row["id"]: row for row in passages.questions()}
    for row in read_rows(given.data / "xquad" / asked_in / "questions.jsonl")[: given.questions]:
        question, own = row["question"], right[row["id"]]
        reranker, _ = library.prepare_question(question)
        found = local_search(
            library.current(), question, PASSAGES_TO_QUOTE, vectors=library.vectors, reranker=reranker
        )
        quoted = extractive_answer(question, [found], reranker)
        text = quoted.cited.text if quoted else ""
        yield (
            any(row_id(passage.document) in own["gold_ids"] for passage in found.sources[:5]),
            is_right_answer(own, text[:300]),
            is_right_answer(own, text),
            not quoted or bool(quoted.doubt),
        )


if __name__ == "__main__":
    parser = set_arguments(__doc__)
    parser.add_argument("--pairs", nargs="+", default=PAIRS, help="each LANGUAGE or QUESTIONS:PASSAGES")
    parser.add_argument("--questions", type=int, default=100, help="how many of each language")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given.work = given.work or Path(scratch)
        print_table(
            ["Language", "Right passage in the top 5", "Answer in 300 characters", "In 1,000", "Declined"],
            [[pair, *map(share, zip(*marks(pair, given), strict=True))] for pair in given.pairs],
        )

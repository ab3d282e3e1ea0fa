"""Index time against bm25s, and how time and memory grow on ten times the corpus, and what vectors add."""

import re
import string
import tempfile
import time
from pathlib import Path

from harness import arguments, graphcrew, print_table, read_rows, stemmed_bm25, write_rows

from graphcrew.language.terms import STOP_WORDS

QUESTIONS = 200


def renamed(text, copy):
    """The text with a suffix on every capitalised word, so that each copy has names of its own."""
    suffix = "x" + string.ascii_lowercase[copy] if copy else ""
    return re.sub(r"\b[A-Z]\w{2,}", lambda word: word[0] + suffix * (word[0].lower() not in STOP_WORDS), text)


def measure(rows, questions):
    """The run of `index`, and the CPU milliseconds of a search without the command's start-up."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        # The models' time is in step with the text, and would hide how the rest grows.
        (home / ".env").write_text("GRAPHCREW_EMBEDDER=none\nGRAPHCREW_RERANKER=none\n")
        index = graphcrew("index", write_rows(home / "corpus.jsonl", rows), home=home)
        one, all_of_them = (
            graphcrew("search", "--queries", write_rows(home / "asked.jsonl", asked), "--json", home=home)
            for asked in (questions[:1], questions)
        )
    return index, 1000 * (all_of_them.cpu_seconds - one.cpu_seconds) / (len(questions) - 1)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--copies", type=int, default=10, help="size of the large corpus; 1 leaves it out")
    options = parser.parse_args()
    rows = read_rows(options.data / "hotpotqa" / "corpus.jsonl")
    questions = read_rows(options.data / "hotpotqa" / "questions.jsonl")[:QUESTIONS]

    stemmed_bm25(rows[:10])  # Its imports are not its work.
    began = time.process_time()
    stemmed_bm25(rows)
    bm25 = time.process_time() - began
    small, small_search = measure(rows, questions)
    with tempfile.TemporaryDirectory() as home:
        embedded = graphcrew("index", write_rows(Path(home, "corpus.jsonl"), rows), home=home)
    table = [
        ("index of hotpotqa with no vectors against bm25s, CPU s", small.cpu_seconds, bm25, 25),
        ("with vectors against without, CPU s", embedded.cpu_seconds, small.cpu_seconds, ""),
        ("with vectors against without, s", embedded.seconds, small.seconds, ""),
    ]
    if options.copies > 1:
        copies = [
            {
                "id": f"{row['id']}-{copy}",
                "title": renamed(row["title"], copy),
                "text": renamed(row["text"], copy),
            }
            for copy in range(options.copies)
            for row in rows
        ]
        large, large_search = measure(copies, questions)
        times = f"{options.copies} times the corpus"
        table += [
            (f"{times}: index, CPU s", large.cpu_seconds, small.cpu_seconds, 12),
            (f"{times}: peak memory, MB", large.peak_megabytes, small.peak_megabytes, "12; under 4 GB"),
            (f"{times}: a search, CPU ms", large_search, small_search, 5),
        ]
    print_table(
        ["what", "measured", "baseline", "ratio", "target"],
        [
            (what, f"{ours:.1f}", f"{base:.1f}", f"{ours / base:.1f}", goal)
            for what, ours, base, goal in table
        ],
    )


if __name__ == "__main__":
    main()

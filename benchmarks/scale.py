"""Building, changing and searching large indexes, against small ones in the same run.

The corpus is made of the public sets. Each copy of them has names of its own, and some words of its own, so
the vocabulary keeps growing. Builds run with no vectors and no entity model. The vectors that are searched
are random stand-ins, and say nothing of quality.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from harness import arguments, graphcrew, print_table, read_rows

from graphcrew.language.terms import STOP_WORDS

SETS = ("hotpotqa", "2wiki", "musique")
PASSAGES_IN_A_FILE, FILES_IN_A_FOLDER = 50, 100
QUESTIONS = 60
CHANGES = 5
NO_MODELS = "GRAPHCREW_EMBEDDER=none\nGRAPHCREW_RERANKER=none\nGRAPHCREW_ENTITY_MODEL=none\n"
EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "docs"
OWN_WORD = re.compile(r"\b[A-Z]\w{2,}|\b[a-z]{11,}")


def suffixed(text, copy):
    suffix = "".join("aeiou"[int(digit) % 5] + "kx"[int(digit) // 5] for digit in str(copy)) if copy else ""
    return OWN_WORD.sub(lambda word: word[0] + suffix * (word[0].lower() not in STOP_WORDS), text)


def write_corpus(data, docs, size):
    rows = [
        row for name in SETS for row in read_rows(data / name / "corpus.jsonl") if len(row["text"]) < 1_200
    ]
    sections = cycle(f"# {row['title']}\n\n{row['text']}\n\n" for row in rows)
    for number in range(size // PASSAGES_IN_A_FILE):
        path = docs / f"part-{number // FILES_IN_A_FOLDER}" / f"notes-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        text = "".join(islice(sections, PASSAGES_IN_A_FILE))
        path.write_text(suffixed(text, number * PASSAGES_IN_A_FILE // len(rows)), encoding="utf-8")


def peak_megabytes():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def opened():
    from graphcrew.library import Library
    from graphcrew.settings import DEFAULT_EMBEDDER, Settings

    return Library.open(Settings.load(embedder=DEFAULT_EMBEDDER))


def give_vectors(data):
    from graphcrew.index import vectors
    from graphcrew.models.encoders.embedder import load_embedder

    library = opened()
    embedder, chance = load_embedder(library.settings), np.random.default_rng(0)
    width, vectors._RUN = len(embedder.embed_query("width")), 8_192
    embedder.embed_passages = lambda texts: (
        chance.standard_normal((len(texts), width), np.float32) / width**0.5
    )
    library.prepare_search(None, None)
    return {}


def searches(data):
    """Each scoped search has a scope that is new, of one folder or of half the index."""
    from graphcrew.filters import Filters
    from graphcrew.search.local import local_search

    library, figures = opened(), {}
    folders = sorted(path.name for path in Path("docs").iterdir())
    questions = [row["question"] for row in read_rows(data / SETS[0] / "questions.jsonl")]
    chance = random.Random(0)
    scopes = {
        "search, ms": lambda: None,
        "search in a folder, ms": lambda: [f"/{chance.choice(folders)}/"],
        "search in half, ms": lambda: [
            f"/{name}/" for name in chance.sample(folders, max(len(folders) // 2, 1))
        ],
    }
    local_search(library.current(), questions.pop(), vectors=library.vectors)
    for name, scope in scopes.items():
        seconds = []
        for question in (questions.pop() for _ in range(QUESTIONS)):
            filters, began = Filters.of(documents=scope()), time.perf_counter()
            local_search(library.current(), question, filters=filters, vectors=library.vectors)
            seconds.append(time.perf_counter() - began)
        figures[name] = 1000 * median(seconds)
    return figures | {"searches, peak MB": peak_megabytes()}


def changes(data):
    """Each until a search shows it, with its real vector."""
    from graphcrew.search.local import local_search

    library, file = opened(), Path("docs/part-0/ferry.md")
    steps = {
        "add, s": lambda text: library.add_documents([("memo", text, {})]),
        "edit, s": lambda text: library.add_documents([("memo", text, {})]),
        "delete, s": lambda text: library.delete("memo"),
        "write a file and look at the folder, s": lambda text: (file.write_text(text), library.refresh()),
    }
    seconds = {name: [] for name in steps}
    for number in range(CHANGES + 1):
        for step, (name, change) in enumerate(steps.items()):
            text, began = f"Maren Holt steers ferry {number}{step} for Oban Ferries.", time.perf_counter()
            change(text)
            found = local_search(
                library.current(), "Which ferry does Maren Holt steer?", vectors=library.vectors
            )
            seconds[name].append(time.perf_counter() - began)
            texts = {
                passage.text for passage in found.sources if passage.document in ("memo", "part-0/ferry.md")
            }
            assert (
                "memo" not in [each.document for each in found.sources] if "delete" in name else text in texts
            )
    return {name: median(each[1:]) for name, each in seconds.items()}


def in_a_new_process(function, data, home):
    command = [sys.executable, __file__, "--data", data.resolve(), "--only", function.__name__]
    return json.loads(subprocess.check_output(command, cwd=home))


def cold_answer(home):
    (home / ".env").write_text("GRAPHCREW_ENTITY_MODEL=none\n")
    seconds = min(graphcrew("ask", "Who founded the company?", "--json", home=home).seconds for _ in "12")
    (home / ".env").write_text(NO_MODELS)
    return seconds


def built(home, docs):
    (home / ".env").write_text(NO_MODELS)
    return graphcrew("index", docs, "--json", home=home)


def measure(data, home, size):
    """A build that is in `home` already is not made again."""
    if not (record := home / "build.json").exists():
        write_corpus(data, home / "docs", size)
        run = built(home, "docs")
        stored = sum(path.stat().st_size for path in (home / ".graphcrew").rglob("*") if path.is_file())
        counts = {name: json.loads(run.output)[name] for name in ("passages", "entities")}
        times = {
            "build, s": run.seconds,
            "build, CPU s": run.cpu_seconds,
            "build, peak MB": run.peak_megabytes,
        }
        record.write_text(json.dumps(counts | times | {"on disk with no vectors, MB": stored / 2**20}))
    figures = json.loads(record.read_text())
    for function in (give_vectors, searches, changes):
        figures |= in_a_new_process(function, data, home)
    return figures | {"open and answer, s": cold_answer(home)}


def long_log(home):
    chance, home = random.Random(0), home / "log"
    (home / "docs").mkdir(parents=True, exist_ok=True)
    with (home / "docs" / "server.log").open("w") as log:
        while log.tell() < 50 * 10**6:
            took, request = chance.randrange(900), chance.getrandbits(40)
            log.write(
                f"2031-04-09 10:{took % 60:02}:07 INFO Served req-{request:010x} to u{took} in {took} ms\n"
            )
    run = built(home, "docs")
    return f"A 50 MB log: {run.seconds:.0f} s, {run.peak_megabytes:,.0f} MB at the peak."


def main():
    parser = arguments(__doc__)
    parser.add_argument(
        "--sizes", type=int, nargs="*", default=[5_000, 100_000, 1_000_000], metavar="PASSAGES"
    )
    parser.add_argument("--work", type=Path, help="keep the corpora and indexes in this folder")
    parser.add_argument("--no-log", action="store_true", help="leave out the 50 MB log")
    parser.add_argument(
        "--only", choices=["give_vectors", "searches", "changes"], help="one step, in this folder"
    )
    given = parser.parse_args()
    if given.only:
        for name in [name for name in os.environ if name.startswith("GRAPHCREW_")]:
            del os.environ[name]
        print(json.dumps(globals()[given.only](given.data)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        work = given.work or Path(scratch)
        columns = [measure(given.data, work / str(size), size) for size in given.sizes]
        rows = (
            [[name, *(f"{each[name]:,.{2 * (each[name] < 20)}f}" for each in columns)] for name in columns[0]]
            if columns
            else []
        )
        print_table(["", *(f"{size:,}" for size in given.sizes)], rows)
        (work / "examples").mkdir(parents=True, exist_ok=True)
        built(work / "examples", EXAMPLES)
        print(f"\nOpen the examples and answer: {cold_answer(work / 'examples'):.2f} s.")
        if not given.no_log:
            print(long_log(Path(scratch)))


if __name__ == "__main__":
    main()

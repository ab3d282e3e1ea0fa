"""What the benchmark scripts share: the data option, measured commands and Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of the data sets")
    return parser


def read_rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def graphcrew(*args, home):
    """Run the real command line with no model, and measure that process alone. Needs Linux or macOS."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GRAPHCREW_")}
    command = [sys.executable, "-m", "graphcrew", *map(str, args)]
    began = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, cwd=home, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Run(output.read().decode(), seconds, usage.ru_utime + usage.ru_stime, peak)


def indexed(docs, **options):
    """The library of these documents with every vector made, as `graphcrew index` leaves it."""
    from graphcrew.library import open_library
    from graphcrew.lifecycle.build import build_index
    from graphcrew.settings import Settings

    build_index(Settings.load(docs=docs, **options))
    library = open_library(Settings.load(**options))
    if notices := library.prepare_search(None, max_seconds=None):
        sys.exit("\n".join(notices))
    return library


def stemmed_bm25(rows):
    """Index the rows with bm25s. Returns a function from questions to the ids of their best rows."""
    import bm25s
    import Stemmer

    def tokenised(texts):
        return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False)

    retriever = bm25s.BM25()
    retriever.index(
        tokenised([f"{row.get('title', '')}\n{row['text']}" for row in rows]), show_progress=False
    )

    def search(questions, k):
        found, _ = retriever.retrieve(tokenised(questions), k=k, show_progress=False)
        return [[rows[at]["id"] for at in places] for places in found]

    return search


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

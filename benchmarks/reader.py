"""F1 of a real model on 2wiki, reading our passages against reading BM25's.

Both go through `graphcrew eval` with the same workflow, prompt and budget: BM25 is served as an MCP server
in the place of ours. The model is named on the command line and reached through OPENAI_BASE_URL.
"""

import argparse
import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Literal

import bm25s
import Stemmer
from mcp.server.fastmcp import FastMCP

from graphcrew.evaluation.intervals import resampled
from graphcrew.evidence import Passage, SearchContext, SearchResult
from graphcrew.language.terms import terms

PASSAGES = 8
INSTRUCTIONS = "Answer with the name, place or date alone, in as few words as you can."
# The Router has no model, so it routes by rule and each question costs one call.
CONFIG = """
context_tokens = {budget}
output_tokens = 24
model_timeout = 1800
[agents.EntityExpert]
model = "{model}"
instructions = "{instructions}"
[agents.ThemesExpert]
model = "{model}"
instructions = "{instructions}"
"""


def serve_bm25(corpus: Path, port: int) -> None:
    rows = [json.loads(line) for line in corpus.read_text(encoding="utf-8").splitlines()]
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    retriever = bm25s.BM25()
    retriever.index(
        bm25s.tokenize([f"{row['title']}\n{row['text']}" for row in rows], **options), show_progress=False
    )
    server = FastMCP(port=port, stateless_http=True, json_response=True, log_level="ERROR")

    def search(query: str, search_type: Literal["local", "global"] = "local") -> SearchResult:
        found, _ = retriever.retrieve(bm25s.tokenize(query, **options), k=PASSAGES, show_progress=False)
        sources = [
            Passage(
                passage_id=row["id"],
                document=f"#{row['id']}",
                location="",
                title=row["title"],
                text=row["text"],
            )
            for row in (rows[number] for number in found[0])
        ]
        context = SearchContext(term_weights=dict.fromkeys(terms(query), 1.0))
        return SearchResult(query=query, search_type="local", sources=sources, context=context)

    for name in ("local_search", "global_search", "search_knowledge_graph"):
        server.add_tool(search, name)
    threading.Thread(target=server.run, args=("streamable-http",), daemon=True).start()
    time.sleep(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--limit", default="50")
    parser.add_argument("--budget", default="600", help="Tokens for the whole prompt.")
    parser.add_argument("--port", type=int, default=8019, help="For the BM25 server.")
    parser.add_argument(
        "--work", type=Path, default=Path(".graphcrew/reader"), help="Kept, so a run resumes."
    )
    arguments = parser.parse_args()

    folder = arguments.data.resolve() / "2wiki"
    arguments.work.mkdir(parents=True, exist_ok=True)
    config = CONFIG.format(budget=arguments.budget, model=arguments.model, instructions=INSTRUCTIONS)
    (arguments.work / "graphcrew.toml").write_text(config)
    serve_bm25(folder / "corpus.jsonl", arguments.port)
    sources = {
        "BM25": ["--mcp-url", f"http://127.0.0.1:{arguments.port}/mcp"],
        "graphcrew": ["--docs", str(folder / "corpus.jsonl")],
    }
    command = [sys.executable, "-m", "graphcrew", "eval", str(folder / "questions.jsonl"), "--json"]
    command += ["--workflow", "handoff", "--limit", arguments.limit, "--concurrency", "1"]
    columns = ("f1", "exact_match", "contains", "wrong_abstentions", "failed")
    print(f"| passages | {' | '.join(columns)} | tokens |\n|---|{'---|' * len(columns)}---|")
    scores = []
    for name, source in sources.items():
        report = json.loads(
            subprocess.run([*command, *source], cwd=arguments.work, stdout=subprocess.PIPE, check=True).stdout
        )
        figures = report["workflows"]["handoff"]
        cells = " | ".join(f"{100 * figures[column]:.1f}" for column in columns)
        print(f"| {name} | {cells} | {figures['tokens']:.0f} |", flush=True)
        scores.append([100 * row["scores"]["f1"] for row in report["rows"]])
    gain, low, high, _ = resampled([ours - theirs for theirs, ours in zip(*scores, strict=True)])
    print(f"\nF1 gain with {arguments.model}: {gain:+.1f} (95% interval {low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()

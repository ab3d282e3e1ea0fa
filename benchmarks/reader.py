"""F1 of a real model on 2wiki, reading our passages against reading BM25's.

Both go through `graphcrew eval` with the same workflow, prompt and budget: BM25 is served as an MCP server
in the place of ours. The model is named on the command line and reached through OPENAI_BASE_URL.
"""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Literal

from harness import arguments, print_table, read_rows, stemmed_bm25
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
temperature = 0
model_timeout = 1800
[agents.EntityExpert]
model = "{model}"
instructions = "{instructions}"
[agents.ThemesExpert]
model = "{model}"
instructions = "{instructions}"
"""


def serve_bm25(corpus: Path, port: int) -> None:
    rows = {row["id"]: row for row in read_rows(corpus)}
    best_ids = stemmed_bm25(list(rows.values()))
    server = FastMCP(port=port, stateless_http=True, json_response=True, log_level="ERROR")

    def search(query: str, search_type: Literal["local", "global"] = "local") -> SearchResult:
        sources = [
            Passage(
                passage_id=row["id"],
                document=f"#{row['id']}",
                location="",
                title=row["title"],
                text=row["text"],
                score=1 / rank,
            )
            for rank, row in enumerate(map(rows.get, best_ids([query], PASSAGES)[0]), 1)
        ]
        context = SearchContext(term_weights=dict.fromkeys(terms(query), 1.0))
        return SearchResult(query=query, search_type="local", sources=sources, context=context)

    for name in ("local_search", "global_search", "search_knowledge_graph"):
        server.add_tool(search, name)
    threading.Thread(target=server.run, args=("streamable-http",), daemon=True).start()
    time.sleep(2)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--limit", default="50")
    parser.add_argument("--budget", default="600", help="Tokens for the whole prompt.")
    parser.add_argument("--port", type=int, default=8019, help="For the BM25 server.")
    parser.add_argument(
        "--work", type=Path, default=Path(".graphcrew/reader"), help="Kept, so a run resumes."
    )
    given = parser.parse_args()

    folder = given.data.resolve() / "2wiki"
    given.work.mkdir(parents=True, exist_ok=True)
    config = CONFIG.format(budget=given.budget, model=given.model, instructions=INSTRUCTIONS)
    (given.work / "graphcrew.toml").write_text(config)
    serve_bm25(folder / "corpus.jsonl", given.port)
    sources = {
        "BM25": ["--mcp-url", f"http://127.0.0.1:{given.port}/mcp"],
        "graphcrew": ["--docs", str(folder / "corpus.jsonl")],
    }
    command = [sys.executable, "-m", "graphcrew", "eval", str(folder / "questions.jsonl"), "--json"]
    command += ["--workflow", "handoff", "--limit", given.limit, "--concurrency", "1"]
    columns = ("f1", "exact_match", "contains", "wrong_abstentions", "failed")
    table, scores = [], []
    for name, source in sources.items():
        report = json.loads(
            subprocess.run([*command, *source], cwd=given.work, stdout=subprocess.PIPE, check=True).stdout
        )
        figures = report["workflows"]["handoff"]
        table.append([name, *(f"{100 * figures[each]:.1f}" for each in columns), f"{figures['tokens']:.0f}"])
        scores.append([100 * row["scores"]["f1"] for row in report["rows"]])
    print_table(["passages", *columns, "tokens"], table)
    gain, low, high, _ = resampled([ours - theirs for theirs, ours in zip(*scores, strict=True)])
    print(f"\nF1 gain with {given.model}: {gain:+.1f} (95% interval {low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()

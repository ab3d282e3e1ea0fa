"""The question sets of the answers benchmark, their halves, and the corpora that they ask about."""

import json
from dataclasses import dataclass
from pathlib import Path

from graphcrew import Workflow

ROOT = Path(__file__).resolve().parents[1]
HALVES = ("tune", "report")


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def share(verdicts: list[bool]) -> str:
    return f"{sum(verdicts) / len(verdicts):.1%} ({sum(verdicts)}/{len(verdicts)})"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


@dataclass(frozen=True)
class Sets:
    data: Path
    work: Path
    half: str

    def own(self, name: str) -> list[dict]:
        """This half of one of the model-labelled sets."""
        rows = read_rows(ROOT / "benchmarks" / "questions" / f"{name}.jsonl")
        return [row for row in rows if row["half"] == self.half]

    def public(self, name: str) -> list[dict]:
        """This half of a public set's questions: every other one."""
        return read_rows(self.data / name / "questions.jsonl")[HALVES.index(self.half) :: 2]

    def source(self, corpus: str) -> Path:
        folders = {
            "examples": ROOT / "examples" / "docs",
            "techventure": self.data / "techventure" / "documents",
        }
        return folders.get(corpus, self.data / corpus / "corpus.jsonl")

    def workflow(self, corpus: str, name: str = "handoff") -> Workflow:
        return Workflow(name, docs=self.source(corpus), home=self.work)

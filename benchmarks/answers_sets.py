"""The question sets of the answers benchmark, their halves, and the corpora that they ask about."""

from dataclasses import dataclass
from pathlib import Path

from harness import read_rows

from graphcrew import Workflow

ROOT = Path(__file__).resolve().parents[1]
HALVES = ("tune", "report")


def share(verdicts: list[bool]) -> str:
    return f"{sum(verdicts) / len(verdicts):.1%} ({sum(verdicts)}/{len(verdicts)})"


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

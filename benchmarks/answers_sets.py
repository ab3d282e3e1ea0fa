"""The question sets of the answers benchmark, their halves, and the corpora that they ask about."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import read_rows

from graphcrew import Workflow
from graphcrew.answers.quoting import PASSAGES_TO_QUOTE
from graphcrew.answers.routing import route
from graphcrew.evidence import SearchResult
from graphcrew.knowledge.library import open_library
from graphcrew.knowledge.retrieval.local import local_search
from graphcrew.knowledge.retrieval.themes import global_search
from graphcrew.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
QUESTIONS = ROOT / "benchmarks" / "questions"
HALVES = ("tune", "report")
LOCAL = partial(local_search, k=PASSAGES_TO_QUOTE)
SEARCHES = {"entity": [LOCAL], "themes": [global_search], "both": [LOCAL, global_search]}


def share(verdicts: list[bool]) -> str:
    return f"{sum(verdicts) / len(verdicts):.1%} ({sum(verdicts)}/{len(verdicts)})"


def contains(text: str, references: list[str]) -> bool:
    return any(reference.casefold() in text.casefold() for reference in references)


@dataclass(frozen=True)
class Sets:
    data: Path
    work: Path
    half: str
    indexes: dict = field(default_factory=dict)

    def own(self, name: str) -> list[dict]:
        """This half of one of the model-labelled sets."""
        return [row for row in read_rows(QUESTIONS / f"{name}.jsonl") if row["half"] == self.half]

    def public(self, name: str) -> list[dict]:
        """This half of a public set's questions: every other one."""
        return read_rows(self.data / name / "questions.jsonl")[HALVES.index(self.half) :: 2]

    def facts(self, corpus: str) -> list[dict]:
        """The questions with a short reference, but for yes/no ones and those that contain it."""
        rows = self.own(corpus) if corpus in ("techventure", "examples") else self.public(corpus)
        return [
            row
            for row in rows
            if row["answers"][0].lower() not in ("yes", "no")
            and not contains(row["question"], row["answers"])
        ]

    def source(self, corpus: str) -> Path:
        folders = {
            "examples": ROOT / "examples" / "docs",
            "techventure": self.data / "techventure" / "documents",
        }
        return folders.get(corpus, self.data / corpus / "corpus.jsonl")

    def workflow(self, corpus: str, name: str = "handoff") -> Workflow:
        return Workflow(name, docs=self.source(corpus), home=self.work)

    def search(self, corpus: str, question: str, chosen: str = "") -> list[SearchResult]:
        """What a workflow's searches would bring, without the workflow."""
        if corpus not in self.indexes:
            self.indexes[corpus] = open_library(Settings(docs=self.source(corpus), home=self.work)).current()
        return [search(self.indexes[corpus], question) for search in SEARCHES[chosen or route(question)]]


def sets_from(parser: ArgumentParser, half: str = "") -> tuple[Namespace, Sets]:
    parser.add_argument("--work", type=Path, default=Path(".graphcrew/answers"), help="Keeps the indexes.")
    given = parser.parse_args()
    return given, Sets(given.data.resolve(), given.work.resolve(), half or given.half)

"""The sets that local search is fitted and measured on, each indexed once in a working folder."""

from dataclasses import dataclass
from pathlib import Path

from harness import arguments, indexed, read_rows, write_rows

UNTITLED = "-untitled"
MULTI_HOP = [name + form for name in ("2wiki", "hotpotqa", "musique") for form in ("", UNTITLED)]
# Their first hundred questions are reported, and never fitted on.
ONE_PASSAGE = ["covidqa", "mtrag", "scifact", "xquad/ar", "xquad/de", "xquad/zh"]
REPORTED = 100


@dataclass
class Set:
    data: Path
    work: Path
    name: str

    @property
    def folder(self):
        return self.data / self.name.removesuffix(UNTITLED)

    def rows(self):
        fields = ("id", "text") if self.name.endswith(UNTITLED) else ("id", "title", "text")
        rows = read_rows(self.folder / "corpus.jsonl")
        return [{field: row[field] for field in fields if field in row} for row in rows]

    def questions(self):
        """The answerable ones."""
        asked = read_rows(self.folder / "questions.jsonl")
        if self.name.startswith("real/"):
            asked = [q for q in asked if q["answers"] and not q.get("follows_previous")]
            return [q for q in asked if q.get("evidence") or q.get("pages")]
        return [q for q in asked if q["gold_ids"] and q.get("answerable", True)]

    def library(self, vectors):
        place = self.work / self.name.replace("/", "-")
        place.mkdir(parents=True, exist_ok=True)
        docs = self.folder / "documents"
        if not docs.exists():
            docs = write_rows(place / "corpus.jsonl", self.rows())
        options = {"index": place / "index", "home": self.work, **({} if vectors else {"embedder": "none"})}
        return indexed(docs, **options)


def set_arguments(description):
    parser = arguments(description)
    parser.add_argument("--work", type=Path, help="keep the indexes in this folder")
    return parser


def row_id(document):
    return document.partition("#")[2]

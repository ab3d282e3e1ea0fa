"""What an update costs against a full build, on about 10,000 passages in 1,000 Markdown files.

Start-up is left out, so all builds run in one process that has already indexed a small folder.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import harness

from graphcrew.ingest.build import build_index
from graphcrew.settings import Settings

FILES = 1000


def write_folder(docs: Path, rows: list[dict], files: int) -> list[Path]:
    paths = [docs / f"part-{number % 20}" / f"{number}.md" for number in range(files)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        sections = (f"# {row['title']}\n\n{row['text']}\n\n" for row in rows[number::files])
        path.write_text("".join(sections), encoding="utf-8")
    return paths


def timed(docs: Path, home: Path, changed: bool) -> tuple[float, float, int]:
    settings = Settings.load(docs=docs, home=home)
    clock, cpu = time.perf_counter(), time.process_time()
    summary = build_index(settings)
    assert summary.written == changed
    return time.perf_counter() - clock, time.process_time() - cpu, summary.passages


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rows = harness.read_rows(arguments.data / "hotpotqa" / "corpus.jsonl")

    runs: dict[str, list] = {"full build": [], "nothing changed": [], "one file changed": []}
    with tempfile.TemporaryDirectory() as scratch:
        small, docs = Path(scratch, "small"), Path(scratch, "docs")
        write_folder(small, rows[:20], 2)
        timed(small, Path(scratch, "home"), changed=True)
        paths = write_folder(docs, rows, FILES)
        for number in range(arguments.rounds):
            home = Path(scratch, f"home-{number}")
            runs["full build"].append(timed(docs, home, changed=True))
            runs["nothing changed"].append(timed(docs, home, changed=False))
            with paths[number].open("a", encoding="utf-8") as file:
                file.write("# Addendum\n\nMaren Holt checked these notes for the Oban Ferry Company.\n")
            runs["one file changed"].append(timed(docs, home, changed=True))

    medians = {name: [median(column) for column in zip(*each, strict=True)] for name, each in runs.items()}
    full_clock, full_cpu, passages = medians["full build"]
    targets = {"nothing changed": "5%", "one file changed": "25%"}
    print(f"{passages:,} passages in {FILES:,} files; medians of {arguments.rounds} rounds.\n")
    print("| run | seconds | share | CPU seconds | share | target |\n|---|---|---|---|---|---|")
    for name, (clock, cpu, _) in medians.items():
        figures = f"{clock:.2f} | {clock / full_clock:.1%} | {cpu:.2f} | {cpu / full_cpu:.1%}"
        print(f"| {name} | {figures} | {targets.get(name, '')} |")


if __name__ == "__main__":
    main()

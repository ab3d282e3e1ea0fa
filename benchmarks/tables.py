"""Prints the tables of docs/benchmarks.md: those named, or all that need no chat model or other program."""

import subprocess
import sys
from pathlib import Path

from harness import arguments

SELF_CONTAINED = (
    "real",
    "reading",
    "recall",
    "breadth",
    "answers",
    "answers_citations",
    "scale",
    "faults",
    "languages",
    "entities",
    "explorer",
    "queries",
    "rights",
    "against_graphrag",
    "latency",
    "load",
    "peers",
)
WITHOUT_DATA = ("load", "queries")


def main():
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", default=SELF_CONTAINED, help=", ".join(SELF_CONTAINED))
    given = parser.parse_args()
    if unknown := set(given.names) - set(SELF_CONTAINED):
        parser.error(f"no table is named {min(unknown)}; choose from {', '.join(SELF_CONTAINED)}")
    for name in given.names:
        print(f"\n## {name}\n", flush=True)
        data = [] if name in WITHOUT_DATA else ["--data", given.data]
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *data], check=True)


if __name__ == "__main__":
    main()

"""Every question of `faults`: small folders made after public bug reports, answered with no chat model.

An answer passes if it holds all of `must_contain` and none of `must_not_contain`. Exits with 1 if one fails.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from harness import arguments, indexed, print_table

from graphcrew import Workflow


def problems(case, result):
    lacks = [f"lacks {each!r}" for each in case["must_contain"] if each not in result.answer]
    has = [f"has {each!r}" for each in case["must_not_contain"] if each in result.answer]
    return lacks + has


async def main(given, work):
    rows, passed, completed = [], [], []
    for path in sorted((given.data / "faults").glob("*/case.json")):
        name, case = path.parent.name, json.loads(path.read_text(encoding="utf-8"))
        if given.names and name not in given.names:
            continue
        await asyncio.to_thread(indexed, path.parent / "docs", index=work / name, home=work)
        async with Workflow("handoff", index=work / name, home=work, model=None, store=False) as workflow:
            for asked in [case, *case.get("more_questions", ())]:
                result = await workflow.run(asked["question"])
                wrong = problems(asked, result)
                passed.append(not wrong)
                completed.append(not wrong and result.status == "completed")
                if not completed[-1]:
                    rows.append([name, asked["question"], result.status, "; ".join(wrong)])
                if given.show:
                    print(f"## {name}: {asked['question']}\n{result.answer}\n")
    if rows:
        print_table(["case", "question", "status", "the answer"], rows)
    print(f"\n{sum(passed)} of {len(passed)} pass, {sum(completed)} of them as `completed`.")
    return all(passed)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", help="only these cases")
    parser.add_argument("--show", action="store_true", help="print each answer")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(given, Path(scratch))))

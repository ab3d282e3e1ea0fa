"""Search and answers on real folders: a manual, filings, a team's folder, terms of service and German law.

The rules are in the data's README. No chat model is used unless --model names one.
"""

import asyncio
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from harness import arguments, indexed, print_table, read_rows

from graphcrew import Workflow
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.settings import Settings

FOLDERS = ("manual", "filings", "team", "terms", "german")
TOP = 5
ANSWER_CHARS = 1_000
PAGES = re.compile(r"pages? (\d+)(?:[-–](\d+))?")
MEASURES = {
    "found": f"right passage in the top {TOP}",
    "answered": f"answer in {ANSWER_CHARS:,} characters",
    "followed": "of those, follow-ups",
    "shown": "the same, declined or not",
    "right": "right among completed",
    "wrongly declined": "wrongly declined",
    "rightly declined": "rightly declined",
}


def is_right_passage(question, passage):
    names = {passage.document, passage.document.partition("#")[0]}
    if question["gold_ids"] and not names & set(question["gold_ids"]):
        return False
    if question.get("evidence") and re.search(question["evidence"], f"{passage.title}\n{passage.text}"):
        return True
    pages = PAGES.search(passage.location)
    return bool(pages) and any(
        int(pages[1]) <= page <= int(pages[2] or pages[1]) for page in question.get("pages", ())
    )


def is_right_answer(question, answer):
    start = " ".join(answer[:ANSWER_CHARS].casefold().split())
    accepted = [*question["answers"], *question.get("also_accept", ())]
    return any(" ".join(each.casefold().split()) in start for each in accepted)


async def judged(questions, index, given):
    """Each question with its answer, and whether each measure that applies to it holds."""
    client = KnowledgeClient(Settings.load(index=index))
    async with Workflow(
        given.workflow, index=index, home=index.parent / "home", model=given.model
    ) as workflow:
        thread = None
        for question in questions:
            text, follows, marks = question["question"], question.get("follows_previous", False), {}
            if not follows and question["answers"] and (question.get("evidence") or question.get("pages")):
                found = await client.search(text, "local", limit=TOP)
                marks["found"] = any(is_right_passage(question, passage) for passage in found.sources)
            result = await workflow.run(text, thread_id=thread if follows else None)
            thread, declined = result.thread_id, result.status == "no_evidence"
            if question["answers"]:
                marks["shown"] = is_right_answer(question, result.answer)
                marks["answered"] = marks["shown"] and not declined
                marks["wrongly declined"] = declined
                if follows:
                    marks["followed"] = marks["answered"]
            else:
                marks["rightly declined"] = declined
            if result.status == "completed":
                marks["right"] = marks.get("answered", False)
            yield {
                **question,
                **marks,
                "read as": result.question,
                "answer": result.answer,
                "status": result.status,
            }


def shares(rows):
    asked = Counter(name for row in rows for name in MEASURES if name in row)
    held = Counter(name for row in rows for name in MEASURES if row.get(name))
    return [f"{held[name]} of {asked[name]} ({held[name] / max(asked[name], 1):.0%})" for name in MEASURES]


async def main(given, work):
    rows = {}
    for folder in given.folders:
        source, index = given.data / "real" / folder, work / folder
        await asyncio.to_thread(indexed, source / "documents", index=index, home=work)
        rows[folder] = [row async for row in judged(read_rows(source / "questions.jsonl"), index, given)]
    rows["all"] = [row for each in rows.values() for row in each]
    if given.answers:
        given.answers.write_text("".join(json.dumps(row) + "\n" for row in rows["all"]), encoding="utf-8")
    print_table(["folder", *MEASURES.values()], [[name, *shares(each)] for name, each in rows.items()])


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--folders", nargs="+", default=FOLDERS, help="of DATA/real")
    parser.add_argument("--workflow", default="handoff")
    parser.add_argument("--model", help="a chat model to write the answers")
    parser.add_argument("--work", type=Path, help="keep the indexes and their vectors in this folder")
    parser.add_argument("--answers", type=Path, help="write each answer and its marks to this file")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(given, given.work or Path(scratch)))

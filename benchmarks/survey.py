"""Surveys: cells against CUAD's labels, their cost, whole-document summaries, routing, and 10,000 documents.

python benchmarks/survey.py cells --model NAME   # a real model: extract, then plain `ask`
python benchmarks/survey.py routing [--model NAME]
python benchmarks/survey.py quotes               # no model
python benchmarks/survey.py tokens summaries scale   # a scripted model, which shows cost and no quality
"""

import asyncio
import json
import re
import resource
import shutil
import tempfile
import time
from pathlib import Path

from harness import arguments, print_table, read_rows
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from graphcrew import KnowledgeBase, Workflow
from graphcrew.language.tokens import count_tokens

WHICH = "Which contracts can be ended without cause?"
NO_SEARCH_MODELS = {"embedder": "none", "reranker": "none"}


class Scripted(BaseChatModel):
    """Finds nothing in a long document, so all of it is read, and quotes a short one's last line."""

    prompts: list[str] = Field(default_factory=list)
    keeps_prompts: bool = True

    @property
    def _llm_type(self):
        return "scripted"

    async def _agenerate(self, messages, stop=None, run_manager=None, **options):
        return self._generate(messages)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        prompt = "\n".join(message.text for message in messages)
        self.prompts += [prompt] * self.keeps_prompts
        if "You plan how" in prompt:
            reply = json.dumps({"kind": "summary"})
        elif "<document>\nDocument 1" in prompt:
            columns = re.findall(r"^- (\w+) \(", messages[0].text, re.MULTILINE)
            texts = re.findall(r"<document>\n(.*?)\n</document>", prompt, re.DOTALL)
            quotes = [
                t.splitlines()[-1][:200] if len(t) < 500 or columns == ["points"] else None for t in texts
            ]
            cells = [
                {"document": number, "column": column, "quote": quote, "value": quote}
                for number, quote in enumerate(quotes, 1)
                for column in columns
            ]
            reply = json.dumps({"cells": cells})
        else:
            reply = "It begins [1]."
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])


def contracts(given):
    """A folder of contracts, evenly spaced by length from the shortest to the longest, and their labels."""
    every = sorted(
        (given.data / "cuad/documents").iterdir(), key=lambda path: (path.stat().st_size, path.name)
    )
    count = min(given.documents, len(every))
    folder = given.work / f"contracts-{count}"
    folder.mkdir(parents=True, exist_ok=True)
    for at in range(count):
        shutil.copy2(every[at * (len(every) - 1) // (count - 1)], folder)
    labels = read_rows(given.data / "cuad/labels.jsonl")
    columns = read_rows(given.data / "cuad/columns.jsonl")
    return folder, columns, {(label["document"], label["column"]): label for label in labels}


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def holds(text, clauses):
    """Twelve words in a row of a clause's part, or all of a shorter one."""
    held = f" {' '.join(words(text))} "
    parts = [own for clause in clauses for part in clause.split("<omitted>") if (own := words(part))]
    return any(f" {' '.join(p[at : at + 12])} " in held for p in parts for at in range(max(len(p) - 11, 1)))


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


async def cells(given):
    folder, columns, labels = contracts(given)
    options = {"model_concurrency": 100, "survey_tokens": 10**7, "model_timeout": 7200, "home": given.work}
    async with Workflow("handoff", docs=folder, model=given.model, **options) as workflow:
        extracted, asked = await asyncio.gather(workflow.run(columns=columns), workflow.run(WHICH))
        again = await workflow.run(columns=columns)
    for name, result in (("extract", extracted), ("ask", asked)):
        (given.work / f"{name}.json").write_text(result.model_dump_json(indent=1), encoding="utf-8")
        yield f"{name}: status, calls", f"{result.status}, {result.usage.model_calls} {result.error or ''}"
    rows = extracted.table.rows
    pairs = [
        (row.values[column["name"]] is True, bool(labels[row.document, column["name"]]["clauses"]))
        for row in rows
        for column in columns
        if column["type"] == "boolean"
    ]
    right, wrong, missed = (pairs.count(pair) for pair in ((True, True), (True, False), (False, True)))
    f1 = 2 * right / (2 * right + wrong + missed)
    yield "yes-or-no cells: right yes, wrong yes, missed", f"{right}, {wrong}, {missed} (F1 {f1:.3f})"
    laws = [(row.values["governing_law"], labels[row.document, "governing_law"]["answer"]) for row in rows]
    laws = [(words(value or ""), words(re.split("[;,]", label)[0])) for value, label in laws if label]
    yield "governing law", share(sum(set(label) <= set(value) for value, label in laws), len(laws))
    every = [cell for row in rows for cell in row.cells.values()]
    yield "cells unverified or not read", share(sum(not cell.is_known for cell in every), len(every))
    wanted = {row.document for row in rows if labels[row.document, "ends_without_cause"]["clauses"]}
    listed = {row.document for row in asked.table.rows if row.matches} if asked.table else set()
    yield f"{WHICH} Listed", f"{share(len(wanted & listed), len(wanted))}, and {len(listed - wanted)} others"
    yield (
        "prompt tokens: estimated, billed",
        f"{extracted.estimate.input_tokens:,}, {extracted.usage.input_tokens:,}",
    )
    yield "calls of a second run", again.usage.model_calls


async def tokens(given):
    folder, columns, _ = contracts(given)
    text = sum(count_tokens(" ".join(path.read_text(encoding="utf-8").split())) for path in folder.iterdir())
    with tempfile.TemporaryDirectory() as home:
        model = Scripted()
        async with Workflow("survey", docs=folder, model=model, home=home, **NO_SEARCH_MODELS) as workflow:
            for run in ("first", "second"):
                result = await workflow.run(columns=columns)
                spent, estimate = result.usage, result.estimate
                yield (
                    f"{run} run: prompt tokens over the text's",
                    f"{sum(map(count_tokens, model.prompts)) / text:.3f}",
                )
                yield "  calls: estimated, made", f"{estimate.model_calls}, {spent.model_calls}"
                model.prompts.clear()


async def quotes(given):
    folder, columns, labels = contracts(given)
    columns = [column for column in columns if column["type"] != "list"]
    began, hits, shown = time.process_time(), [], []
    base = KnowledgeBase(folder, home=given.work)
    async with Workflow("survey", docs=base) as workflow:
        for column in columns:
            # A cell with no labelled clause cannot be scored, so it is not searched for.
            names = [path.name for path in folder.iterdir() if labels[path.name, column["name"]]["clauses"]]
            for row in (await workflow.run(columns=[column], documents=names)).table.rows if names else ():
                clauses, cited = (
                    labels[row.document, column["name"]]["clauses"],
                    row.cells[column["name"]].citations,
                )
                hits.append(any(holds(each.text, clauses) for each in cited))
                shown.append(any(holds(each.quote, clauses) for each in cited))
    yield "the clause is in one of a cell's three passages", share(sum(hits), len(hits))
    yield "  and in one of their quoted sentences", share(sum(shown), len(shown))
    yield "  CPU seconds, with indexing", round(time.process_time() - began)


async def summaries(given):
    folder = given.data / "squality/documents"
    base = KnowledgeBase(folder, home=given.work, **NO_SEARCH_MODELS)
    for context_tokens in (12_000, 3_000):
        shares, calls = [], 0
        model = Scripted(name=f"at {time.time()}")
        agents = {"SurveyReader": {"instructions": model.name}}  # So that no earlier run's cells are used.
        async with Workflow(
            "survey", docs=base, model=model, context_tokens=context_tokens, agents=agents
        ) as workflow:
            for path in sorted(folder.iterdir()):
                calls += (await workflow.run(f"Summarize {path.name}")).usage.model_calls
                seen = " ".join(words(" ".join(model.prompts)))
                model.prompts.clear()
                pieces = [
                    own
                    for piece in re.split(r"[.?!\n]", path.read_text(encoding="utf-8"))
                    if (own := words(piece))
                ]
                shares.append(
                    sum(len(own) for own in pieces if " ".join(own) in seen) / sum(map(len, pieces))
                )
        label = f"least share of a story shown, in {context_tokens:,} tokens"
        yield label, f"{min(shares):.1%}, with {calls / len(shares):.1f} calls a story"


async def routing(given):
    """Only the Router runs, and a follow-up is left out."""
    questions = [
        (folder, row["question"])
        for folder in sorted((given.data / "real").glob("*/documents"))
        for row in read_rows(folder.parent / "questions.jsonl")
        if not row.get("follows_previous")
    ]
    routes, calls = {}, []

    async def route(workflow, question):
        result = await workflow.run(
            question, pause_before=["EntityExpert", "GeneralExpert", "ThemesExpert", "SurveyPlanner"]
        )
        routes[question] = result.steps[0].metadata["route"]
        calls.append(result.usage.model_calls)

    async def ask_all(folder):
        index = given.work / folder.parent.name
        options = {"home": given.work, "index": index, "docs": None if index.exists() else folder}
        options |= {"model_timeout": 7200, **NO_SEARCH_MODELS} if given.model else {}
        async with Workflow("handoff", model=given.model, store=False, **options) as workflow:
            await asyncio.gather(*(route(workflow, question) for own, question in questions if own == folder))

    await asyncio.gather(*map(ask_all, dict(questions)))
    surveyed = [question for question, chosen in routes.items() if chosen == "survey"]
    yield "look-ups routed to a survey", share(len(surveyed), len(routes))
    yield "the Router's most calls", max(calls)
    for question in surveyed:
        yield "  routed", question


async def scale(given):
    for count in (given.rows // 10, given.rows):
        with tempfile.TemporaryDirectory() as home:
            notes = Path(home, "notes.jsonl")
            lines = ({"id": n, "text": f"Order {n} left the depot on day {n % 365}."} for n in range(count))
            notes.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
            base = KnowledgeBase(notes, home=home, **NO_SEARCH_MODELS)
            began = time.process_time()
            async with Workflow("survey", docs=base, model=Scripted(keeps_prompts=False)) as workflow:
                result = await workflow.run(columns=["order=Which order is it?", "day=When did it leave?"])
            seconds = time.process_time() - began
            stored = sum(path.stat().st_size for path in Path(home).glob("runs*") if path.is_file())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        read = f"{result.coverage.read:,} read in {len(result.steps) - 2} batches"
        yield (
            f"{count:,} documents",
            f"{read}, {seconds:.0f} s of CPU, {stored / 2**20:.0f} MB stored, peak {peak:.0f} MB",
        )


async def main():
    parts = {each.__name__: each for each in (cells, tokens, quotes, summaries, routing, scale)}
    parser = arguments(__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", help="a chat model, which `cells` needs")
    parser.add_argument("--documents", type=int, default=30, help="how many contracts")
    parser.add_argument("--rows", type=int, default=10_000, help="how many documents for `scale`")
    parser.add_argument("--work", type=Path, help="keep indexes, cells and results here")
    given = parser.parse_args()
    if "cells" in given.parts and not given.model:
        parser.error("cells needs --model")
    with tempfile.TemporaryDirectory() as work:
        given.work = (given.work or Path(work)).absolute()
        print_table(["figure", "value"], [row for part in given.parts async for row in parts[part](given)])


if __name__ == "__main__":
    asyncio.run(main())

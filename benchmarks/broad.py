"""Broad questions on A Christmas Carol: our default `ask` against GraphRAG's global search, judged blind.

python benchmarks/broad.py graphrag ours --work DIR --model NAME
python benchmarks/broad.py judge --work DIR --model OTHER
python benchmarks/broad.py --work DIR    # print what has been judged

We get the plain text, and GraphRAG the index that a model built of it, whose cost is not counted. The model
is one at OPENAI_BASE_URL, and tokens are what that server reports. Each result is a file in DIR/PART, and
only those that are missing are made: delete that folder to run a part again.
"""

import asyncio
import hashlib
import json
import os
import re
import sys
from collections import Counter
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pyarrow.parquet as parquet
from harness import arguments, print_table

# Written before any answer was seen. Nothing is tuned on them.
QUESTIONS = [
    "How does the book portray poverty, and what does it say the comfortable owe to the poor?",
    "What part do memory and regret play in the story?",
    "How do the different households and families in the book compare with one another?",
    "How is death treated over the course of the story?",
    "What do food, music and games contribute to the book's meaning?",
    "How do the supernatural visitors differ in their methods, and what does each achieve?",
    "What picture does the story give of work, business and the treatment of employees?",
    "How are children and childhood depicted, and why do they matter to the outcome?",
]
SIDES = ("ours", "graphrag")
CRITERIA = {
    "comprehensive": "covers more of what the question asks, across the whole book",
    "faithful": "has fewer claims that the book does not bear out",
    "overall": "a reader who asked this question would rather have",
}
JUDGE = (
    "Two answers to a question on Dickens's A Christmas Carol follow, with their references removed. Neither "
    "order nor length is a merit. Reply with a JSON object alone: first `reason`, in two or three sentences, "
    'and then these keys, each with "A", "B" or "tie".\n'
) + "\n".join(f"{name}: the one that {meaning}" for name, meaning in CRITERIA.items())
TIMEOUT = 7200
# Either side's would give it away.
REFERENCE = re.compile(r" ?\[(?:Data:[^\]]*|\d+(?:, ?\d+)*)\]")


def path_of(given, part, *about):
    """A result is named by what it was made from, so a verdict does not outlive an answer."""
    return given.work / part / f"{hashlib.sha256(json.dumps(about).encode()).hexdigest()[:12]}.json"


def saved(given, part, *about):
    path = path_of(given, part, *about)
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


async def make_missing(given, part, make, tasks):
    """All at once. One that fails is not saved, and does not stop the others."""

    async def save(about):
        made = {"question": about[0], "model": given.model} | await make(*about)
        path_of(given, part, *about).write_text(json.dumps(made, indent=1), encoding="utf-8")

    (given.work / part).mkdir(parents=True, exist_ok=True)
    missing = [about for about in tasks if not saved(given, part, *about)]
    for about, error in zip(
        missing, await asyncio.gather(*map(save, missing), return_exceptions=True), strict=True
    ):
        if error:
            print(f"{part} failed on {about[0]!r}: {error!r}", file=sys.stderr)


async def ours(given):
    from graphcrew import Workflow

    (novel,) = parquet.read_table(given.carol / "documents.parquet").to_pylist()
    path = given.work / "docs" / novel["title"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(novel["text"], encoding="utf-8")
    options = {"home": given.work / "home", "model_timeout": TIMEOUT, "mcp_timeout": TIMEOUT}

    async with Workflow("handoff", docs=path.parent, model=given.model, **options) as workflow:

        async def answer(question):
            result = await workflow.run(question)
            if result.status == "failed":
                raise RuntimeError(result.error)
            whole = result.model_dump(mode="json")
            return {"answer": result.answer, **result.usage.model_dump(), "result": whole}

        await make_missing(given, "ours", answer, [(question,) for question in given.questions])


async def graphrag(given):
    """The call that `graphrag query --method global` makes, with that command's defaults."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    from graphrag import api
    from graphrag.config.models.graph_rag_config import GraphRagConfig
    from graphrag.query import factory

    model = {
        "model_provider": "openai",
        "model": given.model,
        "api_base": os.environ.get("OPENAI_BASE_URL"),
        "api_key": os.environ["OPENAI_API_KEY"],
        "call_args": {"timeout": TIMEOUT},
    }
    config = GraphRagConfig(
        completion_models={"default_completion_model": model},
        reporting={"base_dir": str(given.work / "logs")},
    )
    names = ("entities", "communities", "community_reports")
    tables = {name: parquet.read_table(given.carol / f"{name}.parquet").to_pandas() for name in names}
    defaults = {"community_level": 2, "dynamic_community_selection": False}
    calls, create_completion = ContextVar("calls"), factory.create_completion

    def metered(settings):
        """A stream reports no usage, so its reply is fetched whole."""
        model = create_completion(settings)

        async def streamed(reply):
            yield SimpleNamespace(choices=[SimpleNamespace(delta=reply.choices[0].message)])

        async def complete(stream=False, **request):
            calls.get().append(call := {})
            reply = await model.completion_async(**request)
            call.update(input_tokens=reply.usage.prompt_tokens, output_tokens=reply.usage.completion_tokens)
            return streamed(reply) if stream else reply

        return SimpleNamespace(tokenizer=model.tokenizer, completion_async=complete)

    async def answer(question):
        calls.set(own := [])
        text, _ = await api.global_search(
            config, **tables, **defaults, response_type="Multiple Paragraphs", query=question
        )
        if not all(own):  # GraphRAG would answer without them.
            raise RuntimeError(f"{own.count({})} of {len(own)} calls failed; see {given.work / 'logs'}")
        return {"answer": text, "model_calls": len(own), **sum(map(Counter, own), Counter())}

    with patch.object(factory, "create_completion", metered):
        await make_missing(given, "graphrag", answer, [(question,) for question in given.questions])


def pairings(given, question):
    """What the judge sees with our answer first, and with it second; nothing while an answer is missing."""
    answers = [saved(given, side, question) for side in SIDES]
    texts = [REFERENCE.sub("", each["answer"]) for each in answers if each]
    return [(question, *texts), (question, *texts[::-1])] if all(answers) else []


async def judge(given):
    from openai import AsyncOpenAI

    async with AsyncOpenAI(timeout=TIMEOUT) as client:

        async def verdict(question, first, second):
            shown = (
                f"Question: {question}\n\n<answer A>\n{first}\n</answer>\n\n<answer B>\n{second}\n</answer>"
            )
            messages = [{"role": "system", "content": JUDGE}, {"role": "user", "content": shown}]
            reply = await client.chat.completions.create(model=given.model, messages=messages)
            text = reply.choices[0].message.content
            said = json.loads(text[text.find("{") : text.rfind("}") + 1])
            if any(said.get(name) not in ("A", "B", "tie") for name in CRITERIA):
                raise ValueError(text)
            return said

        tasks = [pairing for question in given.questions for pairing in pairings(given, question)]
        await make_missing(given, "judge", verdict, tasks)


def preferred(verdicts, criterion):
    """A side is preferred only if it wins in both orders."""
    choices = tuple(each and each[criterion] for each in verdicts)
    return (
        {("A", "B"): "ours", ("B", "A"): "graphrag"}.get(choices, "neither")
        if any(choices) and all(choices)
        else "-"
    )


def report(given):
    rows, wins, tokens = [], Counter(), Counter()
    for number, question in enumerate(given.questions, 1):
        verdicts = [saved(given, "judge", *pairing) for pairing in pairings(given, question)]
        choices = {name: preferred(verdicts, name) for name in CRITERIA}
        wins.update(choices.items())
        costs = []
        for side in SIDES:
            if made := saved(given, side, question):
                tokens[side] += (spent := made["input_tokens"] + made["output_tokens"])
                costs.append(f"{spent:,} ({made['model_calls']}), {len(made['answer'].split())}")
            else:
                costs.append("-")
        rows.append([number, *choices.values(), *costs])
    totals = [f"{wins[name, 'ours']} to {wins[name, 'graphrag']}" for name in CRITERIA]
    rows.append(["ours to GraphRAG's", *totals, *(f"{tokens[side]:,}" for side in SIDES)])
    print_table(["question", *CRITERIA, *(f"{side}: tokens (calls), words" for side in SIDES)], rows)


async def run(given):
    parts = {"ours": ours, "graphrag": graphrag}
    await asyncio.gather(*(parts[side](given) for side in SIDES if side in given.parts))
    if "judge" in given.parts:
        await judge(given)


def main():
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", help="any of ours, graphrag and judge")
    parser.add_argument("--work", type=Path, required=True, help="the folder of the results")
    parser.add_argument("--model", help="the chat model that writes, or judges")
    parser.add_argument("--first", type=int, help="only so many of the questions")
    given = parser.parse_args()
    if unknown := set(given.parts) - {*SIDES, "judge"}:
        parser.error(f"no part is called {unknown.pop()}")
    if given.parts and not (given.model and os.environ.get("OPENAI_API_KEY")):
        parser.error("give --model, and set OPENAI_API_KEY")
    given.work, given.questions = given.work.resolve(), QUESTIONS[: given.first]
    given.carol = given.data / "graphrag-indexes" / "v3-carol"
    asyncio.run(run(given))
    report(given)


if __name__ == "__main__":
    main()

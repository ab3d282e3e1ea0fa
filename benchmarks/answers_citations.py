"""What the citation check flags: planted errors, faithful rewordings, and the kinds that are hard for it."""

import random
import re
from collections import defaultdict

from answers_sets import HALVES, Sets, share
from harness import print_table, read_rows

from graphcrew.answers.citations import check_citations
from graphcrew.evidence import Passage
from graphcrew.knowledge.reading.documents import name_documents
from graphcrew.knowledge.reading.formats import read_contents
from graphcrew.language.sentences import sentence_spans

WIKIPEDIA_SAMPLE = 400
MOST_GOLD_PASSAGES = 8
PLANTED = {
    "name": re.compile(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+\b"),
    "number": re.compile(r"(?<= )\d{1,3}(?= [a-z])"),
    "date": re.compile(r"\b(?:1[89]|20)\d\d\b"),
}


def is_flagged(sentence: str, passages: list[Passage], question: str = "") -> bool:
    return bool(check_citations(f"{sentence} [1-{len(passages)}]", passages, question=question).unsupported)


def as_passage(row: dict) -> Passage:
    return Passage(passage_id=row["id"], document="corpus", location="", title=row["title"], text=row["text"])


async def citations(sets: Sets) -> None:
    flagged = defaultdict(list)
    example = [
        Passage(
            passage_id=unit.id,
            document=unit.document,
            location=unit.location,
            title=unit.title,
            text=unit.text,
        )
        for file in sorted(sets.source("examples").rglob("*.md"))
        for document in name_documents(file.name, read_contents(file.name, file.read_bytes()))
        for unit in document.units
    ]
    for row in sets.own("sentences"):
        passage = next(passage for passage in example if row["passage_with"] in passage.text)
        flagged[f"Model-written: {row['type']}"].append(is_flagged(row["sentence"], [passage]))

    for kind, sentence, passage in planted_in_wikipedia(sets):
        flagged[f"`hotpotqa` sentences: {kind}"].append(is_flagged(sentence, [passage]))

    transcripts = {row["id"]: as_passage(row) for row in read_rows(sets.source("qmsum-committee"))}
    for row in sets.public("qmsum-committee"):
        if 0 < len(row["gold_ids"]) <= MOST_GOLD_PASSAGES:
            summary, gold = row["answers"][0], [transcripts[key] for key in row["gold_ids"]]
            flagged["`qmsum-committee` reference answers, written by people"] += [
                is_flagged(summary[start:end], gold, row["question"])
                for start, end in sentence_spans(summary)
            ]
    print_table(["Sentences", "Flagged"], [[kind, share(flagged[kind])] for kind in sorted(flagged)])


def planted_in_wikipedia(sets: Sets):
    """Real sentences, as they are and with a name, number or year from another article put in."""
    chance = random.Random(0)
    rows = read_rows(sets.source("hotpotqa"))[HALVES.index(sets.half) :: 2]
    stock = {
        kind: [each for row in rows for each in form.findall(row["text"])] for kind, form in PLANTED.items()
    }
    for row in chance.sample(rows, WIKIPEDIA_SAMPLE):
        sentence = row["text"][slice(*chance.choice(sentence_spans(row["text"])))]
        yield "unchanged", sentence, as_passage(row)
        for kind, form in PLANTED.items():
            wrong = chance.choice(stock[kind])
            if (right := form.search(sentence)) and right.group() != wrong:
                yield f"wrong {kind}", form.sub(wrong, sentence, count=1), as_passage(row)

"""How often the default workflow says that the documents do not hold the answer, and how often it should."""

import random
from collections import defaultdict

from answers_sets import Sets, share
from harness import print_table

PUBLIC = ("hotpotqa", "2wiki", "qmsum-committee", "podcast")
CORPORA = (*PUBLIC, "techventure", "examples")
OWN_SAMPLE = 60
FROM_EACH_OTHER = 10
LOOSE = "Answerable: typos, lower case, few words in common"
KINDS = {
    "absent name": "A plausible name that is not there",
    "off topic": "Everyday questions with no capitalised name",
    "missing fact": "A missing fact about a known entity",
    "answerable": LOOSE,
}


async def abstention(sets: Sets) -> None:
    sample = random.Random(0).sample
    questions = {name: [row["question"] for row in sets.public(name)] for name in PUBLIC}
    questions["techventure"] = [row["question"] for row in sets.own("techventure")]
    questions["examples"] = []
    for row in sets.own("routing"):
        if row["corpus"] not in PUBLIC:
            questions[row["corpus"]].append(row["question"])

    abstained = defaultdict(list)
    for corpus in CORPORA:
        own = questions[corpus]
        asked = [
            ("Answerable: each corpus's own questions", each)
            for each in sample(own, min(len(own), OWN_SAMPLE))
        ]
        asked += [
            (KINDS[row["type"]], row["question"]) for row in sets.own("abstention") if row["corpus"] == corpus
        ]
        for other in CORPORA:
            if other != corpus:
                asked += [
                    (f"From another corpus: `{other}`", each)
                    for each in sample(questions[other], FROM_EACH_OTHER)
                ]
        async with sets.workflow(corpus) as workflow:
            for kind, question in asked:
                abstained[kind].append((await workflow.run(question)).status == "no_evidence")
    foreign = [each for kind, verdicts in abstained.items() if kind.startswith("From") for each in verdicts]
    abstained["From another corpus, in all"] = foreign
    print_table(["Questions", "Abstained"], [[kind, share(abstained[kind])] for kind in sorted(abstained)])

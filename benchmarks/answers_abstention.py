"""How often the default workflow says that the documents do not hold the answer, and how often it should."""

import random
from collections import defaultdict

from answers_sets import Sets, share
from harness import print_table

PUBLIC = ("hotpotqa", "2wiki", "qmsum-committee", "podcast")
CORPORA = (*PUBLIC, "techventure", "examples")
OWN_SAMPLE = 60
FROM_EACH_OTHER = 10
OWN = "Answerable: each corpus's own questions"
FOREIGN = "From another corpus"
LOOSE = "Answerable: typos, lower case, few words in common"
KINDS = {
    "absent name": "A plausible name that is not there",
    "off topic": "Everyday questions with no capitalised name",
    "missing fact": "A missing fact about a known entity",
    "answerable": LOOSE,
}


def questions_for(sets: Sets) -> dict[str, list[tuple[str, str]]]:
    """For each corpus, the (kind, question) pairs that it is asked."""
    sample = random.Random(0).sample
    own = {name: [row["question"] for row in sets.public(name)] for name in PUBLIC}
    own |= {"techventure": [row["question"] for row in sets.own("techventure")], "examples": []}
    for row in sets.own("routing"):
        if row["corpus"] not in PUBLIC:
            own[row["corpus"]].append(row["question"])
    # "What is the big picture?" is at home in any corpus.
    general = {row["question"] for row in sets.own("routing") if row["expected_route"] != "entity"}
    asked = {}
    for corpus in CORPORA:
        asked[corpus] = [(OWN, each) for each in sample(own[corpus], min(len(own[corpus]), OWN_SAMPLE))]
        asked[corpus] += [
            (KINDS[row["type"]], row["question"]) for row in sets.own("abstention") if row["corpus"] == corpus
        ]
        for other in CORPORA:
            if other != corpus:
                foreign = sample([each for each in own[other] if each not in general], FROM_EACH_OTHER)
                asked[corpus] += [(f"{FOREIGN}: `{other}`", each) for each in foreign]
    return asked


async def abstention(sets: Sets) -> None:
    abstained = defaultdict(list)
    for corpus, asked in questions_for(sets).items():
        async with sets.workflow(corpus) as workflow:
            for kind, question in asked:
                verdict = (await workflow.run(question)).status == "no_evidence"
                abstained[kind].append(verdict)
                if kind.startswith((FOREIGN, "Answerable")):
                    abstained[f"{kind.partition(':')[0]}, in all"].append(verdict)
    print_table(["Questions", "Abstained"], [[kind, share(abstained[kind])] for kind in sorted(abstained)])

"""The metrics by name. The command line reads these before it loads anything heavy."""

JUDGED = ("correctness", "faithfulness", "comprehensiveness")
# Scores from 0 to 1 where higher is better, so that a floor makes sense.
GOOD = {
    "exact_match": "The whole answer equals a reference. A sentence or a quotation almost never does.",
    "f1": "Overlap of the answer's words with a reference's. A long answer scores low even when right.",
    "contains": "The answer contains a reference, word for word. The best guide for short references.",
    "correctness": "The judge says that the answer gives what a reference gives.",
    "faithfulness": "The judge says that the cited passages support every claim.",
    "comprehensiveness": "On broad questions, the share of the judge's comparisons that it won.",
    "evidence_recall": "The share of the expected documents (gold_ids) that its searches found.",
    "citation_recall": "The share of the expected documents that the answer cites.",
    "supported": "The share of sentences that pass the citation check. It does not say that they are right.",
    "routing_accuracy": "It chose the expected kind of search: entity, themes or both.",
    "tool_choice": "It used a tool, and only expected ones.",
    "right_abstentions": "The share of unanswerable questions that it declined.",
}
BAD = {
    "wrong_abstentions": "The share of answerable questions that it declined. Lower is better.",
    "failed": "The share of runs that failed, hit a limit or gave no answer. Lower is better.",
    "cut_short": "The share of runs with a reply that was cut off, or work left undone. Lower is better.",
}
SURVEY = ("accuracy", "precision", "recall")
SHARES = GOOD | BAD
COSTS = {
    "model_calls": "Calls to the chat model, for each question.",
    "tokens": "Tokens sent to the chat model and written by it, for each question.",
}
TIMES = {"median_seconds": 50, "p95_seconds": 95}
MEANINGS = SHARES | COSTS | {name: f"{p}% of the questions took no longer." for name, p in TIMES.items()}

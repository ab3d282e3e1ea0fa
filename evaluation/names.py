"""The metrics by name. The command line reads these before it loads anything heavy."""

JUDGED = ("correctness", "faithfulness", "comprehensiveness")
# Scores from 0 to 1 where higher is better, so that a floor makes sense.
GOOD = (
    "exact_match",
    "f1",
    "contains",
    *JUDGED,
    "evidence_recall",
    "citation_recall",
    "supported",
    "routing_accuracy",
    "tool_choice",
    "right_abstentions",
)
SHARES = (*GOOD, "wrong_abstentions", "failed")
COSTS = ("model_calls", "tokens")
TIMES = {"median_seconds": 50, "p95_seconds": 95}
